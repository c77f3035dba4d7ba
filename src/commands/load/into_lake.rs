//! Loads and rebuilds in a folder of Parquet or Delta tables.

use super::format::Format;
use super::gather::{dialect_in, gather, spool};
use super::lineage::{KeptStamps, kept_stamps};
use super::options::LoadOptions;
use super::rebuild::run_rebuild;
use super::report::Report;
use super::restore::{RestoreOptions, run_restore};
use super::run::{decide_load, heal, run_load, write_load};
use super::snapshots::{PendingSnapshots, Replay, SnapshotFate};
use super::target::Target;
use crate::base::error::{Error, ErrorKind, Question, Result};
use crate::base::words::counted;
use crate::input::{Input, Sources};
use crate::reconcile::{Counts, Mode};
use crate::rules::Rules;
use crate::schema::notes::Note;
use crate::store::catalog::{AsOf, Catalog, LoadRecord, Store};
use crate::store::lake::{Lake, LakeFormat, Opening, begin_reading, change};

impl From<LakeFormat> for Format {
    fn from(format: LakeFormat) -> Self {
        match format {
            LakeFormat::Parquet => Self::Parquet,
            LakeFormat::Delta => Self::Delta,
        }
    }
}

/// Like `gather_spooled`, for a load into a lake.
pub fn gather_for_lake<'a>(
    inputs: impl IntoIterator<Item = Input<'a>>,
    opening: &Opening,
    options: &LoadOptions,
) -> Result<Sources<'static>> {
    spool(gather(inputs, options)?, options, &|source| {
        // There is nothing to read before the first load.
        begin_reading(opening).map_or(Ok(None), |lake| dialect_in(&lake, source, options))
    })
}

pub fn load_lake<'a>(
    opening: &Opening,
    inputs: impl IntoIterator<Item = Input<'a>>,
    options: &LoadOptions,
) -> Result<Report> {
    let mut found = gather_for_lake(inputs, opening, options)?;
    if options.snapshots {
        return load_snapshots(opening, &mut found, options);
    }
    change(opening, options.dry_run, |lake| {
        refuse_rules(lake.format, options)?;
        let loaded = match lake.format {
            LakeFormat::Delta => run_load(lake, &mut found, options, heal)?,
            LakeFormat::Parquet => replace_snapshot(opening, lake, &mut found, options)?,
        };
        Ok(lake_report(lake, loaded))
    })
}

/// Each snapshot must be a version of the tables, and so a commit. A rehearsal of them all comes first, so that a
/// fault in a late one stops the command before the first is written.
fn load_snapshots(
    opening: &Opening,
    found: &mut Sources<'static>,
    options: &LoadOptions,
) -> Result<Report> {
    let (pending, rehearsed) = change(opening, true, |lake| {
        if lake.format == LakeFormat::Parquet {
            return Err(Error::usage(
                "--snapshots does not work with Parquet tables, which keep no versions",
            )
            .hint("load into a SQLite database, or into another folder with --to delta"));
        }
        refuse_rules(lake.format, options)?;
        let pending = PendingSnapshots::find(lake, found, options)?;
        let mut rehearsed = None;
        if options.dry_run || pending.snapshots.len() > 1 {
            let report =
                Replay::new(&pending, options, false).run(lake, found, |lake, record| {
                    lake.last_load = record.load;
                    Ok(())
                })?;
            rehearsed = Some(lake_report(lake, (report, LoadRecord::default())).0);
        }
        Ok(((pending, rehearsed), None))
    })?;
    if let Some(report) = rehearsed.filter(|_| options.dry_run) {
        return Ok(report);
    }
    let mut replay = Replay::new(&pending, options, false);
    let mut last_load = pending.last_load;
    for snapshot in &pending.snapshots {
        let fate = change(opening, false, |lake| {
            if lake.last_load != last_load {
                return Err(Error::new(
                    ErrorKind::Locked,
                    "another load has changed the tables meanwhile",
                ));
            }
            Ok(match replay.apply(lake, found, snapshot)? {
                SnapshotFate::Applied(applied) => {
                    let record = applied.1.clone();
                    let (report, to_log) = lake_report(lake, *applied);
                    (SnapshotFate::Applied(Box::new((report, record))), to_log)
                }
                skipped => (skipped, None),
            })
        });
        let fate = fate.map_err(|error| match (last_load - pending.last_load) as u64 {
            0 => error,
            done => Error::new(ErrorKind::Unfinished, error.to_string())
                .hint(format!(
                    "{} applied; run the command again for the rest",
                    counted(done, "snapshot is", "snapshots are")
                ))
                .caused_by(error),
        })?;
        last_load += i64::from(matches!(fate, SnapshotFate::Applied(_)));
        replay.count(snapshot, fate);
    }
    replay.finish()
}

pub fn rebuild_lake(opening: &Opening, table: &str, options: &LoadOptions) -> Result<Report> {
    change(opening, options.dry_run, |lake| {
        refuse_rules(lake.format, options)?;
        let rebuilt = run_rebuild(lake, table, options)?;
        Ok(lake_report(lake, rebuilt))
    })
}

pub fn restore_lake(opening: &Opening, as_of: &AsOf, options: &RestoreOptions) -> Result<Report> {
    change(opening, options.dry_run, |lake| {
        let restored = run_restore(lake, as_of, options)?;
        Ok(lake_report(lake, restored))
    })
}

/// Completes the report, and keeps the record if there is to be a commit.
pub fn lake_report(
    lake: &Lake,
    (mut report, record): (Report, LoadRecord),
) -> (Report, Option<LoadRecord>) {
    report.to = lake.format.into();
    // These are about SQLite. Of mixed types, the note on sibling columns says it.
    report
        .notes
        .retain(|note| !matches!(note, Note::MixedTypes(_) | Note::LongDecimals(_)));
    report.notes.splice(..0, lake.notes.clone());
    let record = (!report.dry_run).then_some(record);
    (report, record)
}

pub fn refuse_rules(format: LakeFormat, options: &LoadOptions) -> Result<()> {
    refuse_among(format, &options.rules)?;
    for own in options.rules.root.values() {
        refuse_among(format, own)?;
    }
    let mut answers = options.answers.iter();
    answers.try_for_each(|answer| refuse_among(format, &answer.rules))
}

fn refuse_among(format: LakeFormat, rules: &Rules) -> Result<()> {
    rules.refuse_integer_ids(format_args!("{format} tables"))?;
    if rules.history {
        return Err(Error::usage(format!("--history does not work with {format} tables")).hint("a SQLite database keeps old versions of documents, and a Delta table those of its rows"));
    }
    if format == LakeFormat::Delta && !rules.share.is_empty() {
        return Err(Error::usage("--share does not work with Delta tables, where a re-load must know the document of every row").hint("leave it out, or load into SQLite or Parquet"));
    }
    Ok(())
}

pub fn refuse_second_snapshot(lake: &Lake, mode: Mode) -> Result<()> {
    if lake.last_load == 0 || mode == Mode::Replace {
        return Ok(());
    }
    let schemas = lake.state()?.schemas;
    let root_tables = schemas.values().filter_map(|schema| schema.tables.first());
    let stored: i64 = root_tables.map(|table| table.row_count).sum();
    Err(Error::from(Question::Snapshot)
        .losing("--replace", "replaces up to", stored as u64)
        .hint("for tables that take re-loads, load into another folder with --to delta"))
}

fn replace_snapshot(
    opening: &Opening,
    lake: &mut Lake,
    found: &mut Sources<'static>,
    options: &LoadOptions,
) -> Result<(Report, LoadRecord)> {
    if options.patch && lake.last_load > 0 {
        return Err(Error::usage("--patch does not work with Parquet tables that exist, which are a snapshot")
            .hint("load the whole documents and then their patches in one command, into a new folder; or use --to delta"));
    }
    refuse_second_snapshot(lake, options.mode)?;
    let comparison = match lake.last_load {
        0 => None,
        _ => compare_with_snapshot(opening, found, options)?,
    };
    let afresh = |target: &mut Target, options: &LoadOptions| target.start_afresh(options);
    let mut load = decide_load(lake, found, options, afresh)?;
    for stamps in comparison.iter().flat_map(|own| &own.stamps) {
        for (commit, _) in &mut load.roots {
            stamps.put_on(commit);
        }
    }
    let (mut report, record) = write_load(lake, load, options)?;
    report.counts = comparison.map_or(report.counts, |own| own.counts);
    let record = report.record(&record.command, record.sources);
    Ok((report, record))
}

#[derive(Default)]
struct SnapshotComparison {
    counts: Counts,
    /// For each root table, those of the unchanged documents.
    stamps: Vec<KeptStamps>,
}

/// Decides the load against the stored documents, which alone can show that an input is an error message, and what
/// is updated or removed. `None` if they are damaged or under other rules, which is no obstacle to replacing them.
fn compare_with_snapshot(
    opening: &Opening,
    found: &mut Sources<'static>,
    options: &LoadOptions,
) -> Result<Option<SnapshotComparison>> {
    let mut stored = begin_reading(opening)?;
    stored.recalls_sources = true;
    let decided = match decide_load(&stored, found, options, heal) {
        Ok(decided) => decided,
        Err(error) if error.kind() == ErrorKind::Input => return Err(error),
        Err(_) => return Ok(None),
    };
    let db = Catalog::open(&stored)?;
    let mut comparison = SnapshotComparison::default();
    for (commit, summary) in decided.roots {
        comparison.counts += summary.counts;
        comparison.stamps.push(kept_stamps(&db, &commit, |_| true)?);
    }
    Ok(Some(comparison))
}
