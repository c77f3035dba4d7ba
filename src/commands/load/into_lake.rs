//! Loads and rebuilds in a folder of Parquet or Delta tables.

use std::cell::Cell;

use super::format::Format;
use super::gather::{dialect_in, gather, spool};
use super::options::LoadOptions;
use super::rebuild::run_rebuild;
use super::report::Report;
use super::run::{count_load, run_load, write_each};
use crate::base::error::{Error, ErrorKind, Question, Result};
use crate::input::{Input, Sources};
use crate::reconcile::{Counts, Mode};
use crate::rules::Rules;
use crate::store::catalog::{LoadLog, LoadRecord, Root, Roots, StoredRows};
use crate::store::lake::{Lake, LakeFormat, LakeTables, Opening, begin_reading, change};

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
    change(opening, options.dry_run, |lake| {
        refuse_rules(lake.format, &options.rules)?;
        let (report, record) = if lake.format == LakeFormat::Delta {
            run_load(
                lake,
                &mut found,
                options,
                &|root| LakeTables::open(lake, root),
                write_each,
            )?
        } else {
            replace_snapshot(opening, lake, &mut found, options)?
        };
        Ok((
            Report {
                to: lake.format.into(),
                notes: [lake.notes.clone(), report.notes].concat(),
                ..report
            },
            (!options.dry_run).then_some(record),
        ))
    })
}

pub fn rebuild_lake(opening: &Opening, table: &str, options: &LoadOptions) -> Result<Report> {
    change(opening, options.dry_run, |lake| {
        refuse_rules(lake.format, &options.rules)?;
        let (report, record) =
            run_rebuild(lake, table, options, &|root| LakeTables::open(lake, root))?;
        Ok((
            Report {
                to: lake.format.into(),
                notes: [lake.notes.clone(), report.notes].concat(),
                ..report
            },
            (!options.dry_run).then_some(record),
        ))
    })
}

pub fn refuse_rules(format: LakeFormat, rules: &Rules) -> Result<()> {
    if rules.history {
        return Err(Error::usage(format!("--history does not work with {format} tables")).hint("a SQLite database keeps old versions of documents, and a Delta table those of its rows"));
    }
    if format == LakeFormat::Delta && !rules.share.is_empty() {
        return Err(Error::usage("--share does not work with Delta tables, where a re-load must know the document of every row").hint("leave it out, or load into SQLite or Parquet"));
    }
    Ok(())
}

pub fn refuse_second_snapshot(lake: &Lake, mode: Mode) -> Result<()> {
    if lake.last_load()? == 0 || mode == Mode::Replace {
        return Ok(());
    }
    let mut stored = 0;
    for root in lake.roots()? {
        stored += lake
            .schema(&root)?
            .tables
            .first()
            .map_or(0, |table| table.row_count);
    }
    Err(Error::from(Question::Snapshot)
        .losing("--replace", "replaces up to", stored as u64)
        .hint("for tables that take re-loads, load into another folder with --to delta"))
}

fn replace_snapshot(
    opening: &Opening,
    lake: &Lake,
    found: &mut Sources<'static>,
    options: &LoadOptions,
) -> Result<(Report, LoadRecord)> {
    refuse_second_snapshot(lake, options.mode)?;
    let counts = match lake.last_load()? {
        0 => None,
        _ => compare_with_snapshot(opening, found, options)?,
    };
    let dropped = Cell::new(0);
    let afresh = |root: &mut Root| {
        let stored = lake
            .schema(root)?
            .tables
            .first()
            .map_or(0, |table| table.row_count);
        dropped.set(dropped.get() + stored as u64);
        LakeTables::afresh(lake, root)
    };
    let (mut report, record) = run_load(lake, found, options, &afresh, write_each)?;
    report.counts.removed += dropped.get();
    report.counts = counts.unwrap_or(report.counts);
    let record = report.record(&record.command, record.sources);
    Ok((report, record))
}

/// Decides the load against the stored documents, which alone can show that an input is an error message, and what
/// is updated or removed. `None` if they are damaged or under other rules, which is no obstacle to replacing them.
fn compare_with_snapshot(
    opening: &Opening,
    found: &mut Sources<'static>,
    options: &LoadOptions,
) -> Result<Option<Counts>> {
    change(opening, true, |stored| {
        stored.recalls_sources.set(true);
        let open = |root: &mut Root| LakeTables::open(stored, root);
        match count_load(stored, found, options, &open) {
            Err(error) if error.kind() == ErrorKind::Input => Err(error),
            counts => Ok((counts.ok(), None)),
        }
    })
}
