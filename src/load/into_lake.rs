//! Loads and rebuilds in a folder of Parquet or Delta tables.

use super::gather::gather_for_lake;
use super::options::LoadOptions;
use super::rebuild::run_rebuild;
use super::report::Report;
use super::run::{run_load, write_each};
use crate::catalog::LoadLog;
use crate::error::{Error, ErrorKind, Question, Result};
use crate::input::{Input, Sources};
use crate::lake::{Lake, LakeFormat, LakeTables, Opening, change};
use crate::reconcile::Mode;
use crate::rules::Rules;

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
            check_snapshot(opening, lake, &mut found, options)?;
            run_load(
                lake,
                &mut found,
                options,
                &|root| LakeTables::afresh(lake, root),
                write_each,
            )?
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
    Err(Error::from(Question::Snapshot)
        .hint("for tables that take re-loads, load into another folder with --to delta"))
}

/// Inputs this small may be an error message that was saved in place of the data.
const SMALL_INPUT: u64 = 64 << 10;

fn check_snapshot(
    opening: &Opening,
    lake: &Lake,
    found: &mut Sources<'static>,
    options: &LoadOptions,
) -> Result<()> {
    refuse_second_snapshot(lake, options.mode)?;
    if lake.last_load()? == 0
        || options.allow_removal
        || found
            .sources
            .iter()
            .all(|source| source.size.is_some_and(|size| size > SMALL_INPUT))
    {
        return Ok(());
    }
    // Only the stored documents can show that, so the load is decided against them first. Other rules than theirs
    // are no obstacle to a snapshot.
    let decided = change(opening, true, |stored| {
        Ok((
            run_load(
                stored,
                found,
                options,
                &|root| LakeTables::open(stored, root),
                |_, _| Err(Error::interrupted()),
            )
            .err(),
            None,
        ))
    })?;
    decided
        .filter(|error| error.kind() == ErrorKind::Input)
        .map_or(Ok(()), Err)
}
