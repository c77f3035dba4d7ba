//! What the child does for each function. A result is the command's JSON report, with its printed form under `text`.

use std::sync::atomic::Ordering::Relaxed;

use denest::cli::{self, Call};
use denest::{DiffFormat, Error, ErrorKind, Input, Monitor, Report, Result};
use serde::Serialize;

use crate::errors::Failure;
use crate::keywords::UnparsedCall;
use crate::messages::{CHUNK_BYTES, Finished, FromChild, Function, tell_parent};
use crate::table_transfer::send_table;

pub fn run(
    function: Function,
    call: &UnparsedCall,
    inputs: Vec<Input<'static>>,
    monitor: &Monitor,
) -> Result<Finished, Failure> {
    let call = call.parse().map_err(|error| Failure::new(&error, None))?;
    run_parsed(function, &call, inputs, monitor).map_err(|error| Failure::new(&error, Some(&call)))
}

fn run_parsed(
    function: Function,
    call: &Call,
    inputs: Vec<Input<'static>>,
    monitor: &Monitor,
) -> Result<Finished> {
    let options = || call.load_options(monitor);
    let json = match function {
        Function::Load => return changed(&call.destination()?.load(inputs, &options()?)?),
        Function::Rebuild { table } => {
            return changed(&call.destination()?.rebuild(&table, &options()?)?);
        }
        Function::Restore => {
            let (as_of, options) = call.restore_options(monitor)?;
            return changed(&call.destination()?.restore(&as_of, &options)?);
        }
        Function::Verify => {
            let verdict = call.destination()?.verify(inputs, &options()?)?;
            with_text(&verdict, cli::verdict_text(&verdict)?)?
        }
        Function::Diff => diff(call, inputs, monitor)?,
        Function::Inspect => {
            let options = options()?;
            let inspection = denest::inspect(inputs, &options)?;
            with_text(&inspection, call.finish_inspection(&inspection, &options)?)?
        }
        Function::Schema {
            table,
            with_profiles,
        } => {
            let destination = call.destination()?;
            let description = destination.describe(table.as_deref(), with_profiles, monitor)?;
            with_text(&description, cli::schema_text(&description)?)?
        }
        Function::PinnedRules { table } => {
            let rules = call
                .destination()?
                .pinned_rules(table.as_deref(), monitor)?;
            to_json(&cli::rules_text(&rules))?
        }
        Function::Tables => {
            let made = denest::arrow_tables(inputs, &options()?)?;
            made.tables.into_iter().try_for_each(send_table)?;
            let notes = made.notes.iter().map(|note| cli::clean(&note.to_string()));
            to_json(&Vec::from_iter(notes))?
        }
        Function::Query => {
            let query = call.query(inputs, monitor)?;
            let (table, converted) = query.to_arrow()?;
            send_table(table)?;
            let notes = query.notes().iter().chain(&converted.notes);
            to_json(&Vec::from_iter(notes.map(|note| cli::clean(note))))?
        }
        Function::Log => to_json(&call.destination()?.past_loads(monitor)?)?,
        Function::Convert => {
            let (converted, text) = call.convert(monitor)?;
            return Ok(Finished {
                json: with_text(&converted, text)?,
                is_committed: true,
            });
        }
        Function::Export => to_json(&export(call, monitor)?)?,
    };
    Ok(Finished {
        json,
        is_committed: false,
    })
}

fn changed(report: &Report) -> Result<Finished> {
    Ok(Finished {
        json: report_json(report)?,
        is_committed: !report.dry_run,
    })
}

/// What `denest.Report.from_json` takes.
pub fn report_json(report: &Report) -> Result<String> {
    with_text(report, cli::report_text(report)?)
}

fn with_text<T: Serialize>(fields: &T, text: String) -> Result<String> {
    #[derive(Serialize)]
    struct WithText<'a, T> {
        #[serde(flatten)]
        fields: &'a T,
        text: String,
    }
    to_json(&WithText { fields, text })
}

fn to_json(value: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string(value).map_err(std::io::Error::from)?)
}

/// The changes are one text of JSON Lines, since only Python's parser may read their values.
fn diff(call: &Call, inputs: Vec<Input<'static>>, monitor: &Monitor) -> Result<String> {
    let mut diff = call.diff(inputs.try_into().ok(), monitor)?;
    let mut records = Vec::new();
    diff.write(DiffFormat::Jsonl, &mut records)?;
    let text = cli::diff_text(&mut diff)?;
    to_json(&(&diff, text, String::from_utf8_lossy(&records)))
}

/// Returns how many documents were damaged.
fn export(call: &Call, monitor: &Monitor) -> Result<u64> {
    let mut texts = Vec::new();
    let mut lengths = Vec::new();
    let is_cancelled = monitor.cancel_flag();
    let options = call.export_options(monitor)?;
    let exported = call.destination()?.export(&options, |text| {
        if is_cancelled.load(Relaxed) {
            return Err(Error::new(ErrorKind::Interrupted, "interrupted"));
        }
        texts.extend_from_slice(text.as_bytes());
        lengths.push(text.len());
        if texts.len() >= CHUNK_BYTES {
            let lengths = std::mem::take(&mut lengths);
            tell_parent(&FromChild::Documents { lengths }, &texts)?;
            texts.clear();
        }
        Ok(())
    });
    // The good documents come before the error about the damaged ones.
    if !lengths.is_empty() {
        tell_parent(&FromChild::Documents { lengths }, &texts)?;
    }
    exported.map(|exported| exported.incomplete + exported.missing)
}
