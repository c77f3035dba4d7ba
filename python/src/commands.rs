//! The functions that Python calls. Each has a child process do the work, and gives its result as JSON.

use std::ffi::OsString;
use std::path::PathBuf;

use denest::{Report, cli};
use pyo3::exceptions::PyRuntimeWarning;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrow_copies::TableCopies;
use crate::errors::raise;
use crate::inputs::{Given, Streams};
use crate::jobs;
use crate::keywords::{INPUTS, UnparsedCall};
use crate::messages::{FromChild, Function, Job, ToChild};
use crate::process::Process;
use crate::table::Table;
use crate::table_transfer::IncomingTable;

type Keywords<'py> = Bound<'py, PyDict>;
type Progress<'py> = Bound<'py, PyAny>;

/// What `denest.Report.from_json` takes.
pub fn report_json(report: &Report) -> PyResult<String> {
    jobs::report_json(report).map_err(raise)
}

pub fn warn_of_commit(py: Python<'_>) -> PyResult<()> {
    let message = c"the interruption came too late to stop denest: its work is committed";
    PyErr::warn(py, &py.get_type::<PyRuntimeWarning>(), message, 2)
}

struct Results {
    json: String,
    tables: Vec<IncomingTable>,
}

/// Whatever Python raises meanwhile, in an input, in `progress` or for a signal, cancels the work.
fn run<'py>(
    function: Function,
    call: UnparsedCall,
    inputs: Vec<Given<'py>>,
    progress: &Progress<'py>,
) -> PyResult<Results> {
    let py = progress.py();
    let for_job = inputs.iter().map(Given::for_job).collect();
    let mut streams = Streams::new(inputs)?;
    let job = Job {
        function,
        call,
        inputs: for_job,
        table_copies: streams.tables.as_ref().map(|copies| copies.path().into()),
    };
    let mut process = Process::start(py, &job)?;
    let attended = attend(&mut process, &mut streams, progress);
    let outcome = process.finish(py);
    if let Some(copies) = streams.tables {
        copies.close();
    }
    let attended = attended.and_then(|tables| py.check_signals().map(|()| tables));
    match (attended, outcome) {
        (Ok(tables), Ok(finished)) => Ok(Results {
            json: finished.json,
            tables,
        }),
        (Err(raised), Ok(finished)) if finished.is_committed => {
            warn_of_commit(py)?;
            Err(raised)
        }
        // What Python raised comes first, unless the work has left something half done.
        (Err(_), Err(failure)) if failure.is_unfinished => Err(failure.into()),
        (Err(raised), _) => Err(raised),
        (Ok(_), Err(failure)) => Err(failure.into()),
    }
}

fn copy_some(copies: &mut TableCopies, progress: &Progress) -> PyResult<()> {
    copies.write_some()?;
    progress.py().check_signals()?;
    if !progress.is_none() {
        progress.call1(("receiving", copies.written_bytes()?, None::<u64>, true))?;
    }
    Ok(())
}

/// Feeds the child until its work has ended, and returns the tables that it has sent.
fn attend<'py>(
    process: &mut Process,
    streams: &mut Streams<'py>,
    progress: &Progress<'py>,
) -> PyResult<Vec<IncomingTable>> {
    // The child takes a while to start.
    while let Some(copies) = &mut streams.tables
        && copies.can_write_ahead()
        && !process.has_spoken()
    {
        copy_some(copies, progress)?;
    }
    let mut tables = Vec::new();
    while let Some((message, payload)) = process.receive(progress)? {
        match (message, tables.last_mut()) {
            (FromChild::WantsChunk { stream }, _) => {
                if let Some(chunk) = streams.next_chunk(stream)? {
                    process.send(progress.py(), &ToChild::Chunk { stream }, &chunk);
                }
            }
            (FromChild::WantsTable { stream }, _) => {
                if let Some(copies) = &mut streams.tables {
                    let place = loop {
                        match copies.place_of(stream) {
                            Some(place) => break place,
                            None => copy_some(copies, progress)?,
                        }
                    };
                    process.send(progress.py(), &ToChild::Chunk { stream }, &place);
                }
            }
            (FromChild::Table { name, parent }, _) => tables.push(IncomingTable::new(name, parent)),
            (FromChild::TablePart, Some(table)) => {
                let added = progress.py().detach(|| table.add(payload));
                added.map_err(raise)?;
            }
            _ => {}
        }
    }
    Ok(tables)
}

#[pyfunction]
pub fn main(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| cli::main(arguments))
}

#[pyfunction]
pub fn load<'py>(
    destination: PathBuf,
    inputs: Vec<Given<'py>>,
    keywords: &Keywords<'py>,
    progress: &Progress<'py>,
) -> PyResult<String> {
    let call = UnparsedCall::new("load", vec![destination.into(), INPUTS.into()], keywords)?;
    Ok(run(Function::Load, call, inputs, progress)?.json)
}

#[pyfunction]
pub fn rebuild<'py>(
    destination: PathBuf,
    table: String,
    keywords: &Keywords<'py>,
    progress: &Progress<'py>,
) -> PyResult<String> {
    let arguments = vec![destination.into(), table.clone().into()];
    let call = UnparsedCall::new("rebuild", arguments, keywords)?;
    Ok(run(Function::Rebuild { table }, call, Vec::new(), progress)?.json)
}

#[pyfunction]
pub fn restore<'py>(
    destination: PathBuf,
    table: Option<String>,
    keywords: &Keywords<'py>,
    progress: &Progress<'py>,
) -> PyResult<String> {
    let mut arguments = vec![destination.into()];
    arguments.extend(table.map(Into::into));
    let call = UnparsedCall::new("restore", arguments, keywords)?;
    Ok(run(Function::Restore, call, Vec::new(), progress)?.json)
}

#[pyfunction]
pub fn verify<'py>(
    destination: PathBuf,
    inputs: Vec<Given<'py>>,
    keywords: &Keywords<'py>,
    progress: &Progress<'py>,
) -> PyResult<String> {
    let call = UnparsedCall::new("verify", vec![destination.into()], keywords)?;
    Ok(run(Function::Verify, call, inputs, progress)?.json)
}

/// Two `inputs` take the place of what the `arguments` name.
#[pyfunction]
pub fn diff<'py>(
    arguments: Vec<OsString>,
    inputs: Vec<Given<'py>>,
    keywords: &Keywords<'py>,
    progress: &Progress<'py>,
) -> PyResult<String> {
    let call = UnparsedCall::new("diff", arguments, keywords)?;
    Ok(run(Function::Diff, call, inputs, progress)?.json)
}

#[pyfunction]
pub fn inspect<'py>(
    inputs: Vec<Given<'py>>,
    keywords: &Keywords<'py>,
    progress: &Progress<'py>,
) -> PyResult<String> {
    let call = UnparsedCall::new("inspect", vec![INPUTS.into()], keywords)?;
    Ok(run(Function::Inspect, call, inputs, progress)?.json)
}

#[pyfunction]
pub fn schema<'py>(
    destination: PathBuf,
    table: Option<String>,
    with_profiles: bool,
    keywords: &Keywords<'py>,
    progress: &Progress<'py>,
) -> PyResult<String> {
    let call = UnparsedCall::new("schema", vec![destination.into()], keywords)?;
    let function = Function::Schema {
        table,
        with_profiles,
    };
    Ok(run(function, call, Vec::new(), progress)?.json)
}

/// The text of the rules file, as a JSON string.
#[pyfunction]
pub fn pinned_rules<'py>(
    destination: PathBuf,
    table: Option<String>,
    keywords: &Keywords<'py>,
    progress: &Progress<'py>,
) -> PyResult<String> {
    let call = UnparsedCall::new("schema", vec![destination.into()], keywords)?;
    Ok(run(Function::PinnedRules { table }, call, Vec::new(), progress)?.json)
}

#[pyfunction]
pub fn log<'py>(
    destination: PathBuf,
    keywords: &Keywords<'py>,
    progress: &Progress<'py>,
) -> PyResult<String> {
    let call = UnparsedCall::new("log", vec![destination.into()], keywords)?;
    Ok(run(Function::Log, call, Vec::new(), progress)?.json)
}

#[pyfunction]
pub fn convert<'py>(
    source: PathBuf,
    out: PathBuf,
    tables: Vec<OsString>,
    keywords: &Keywords<'py>,
    progress: &Progress<'py>,
) -> PyResult<String> {
    let arguments = [vec![source.into(), out.into()], tables].concat();
    let call = UnparsedCall::new("convert", arguments, keywords)?;
    Ok(run(Function::Convert, call, Vec::new(), progress)?.json)
}

/// Spells out the characters that a terminal would act on.
#[pyfunction]
pub fn clean(text: &str) -> String {
    cli::clean(text)
}

/// The tables, and the notes as JSON.
#[pyfunction]
pub fn tables<'py>(
    inputs: Vec<Given<'py>>,
    keywords: &Keywords<'py>,
    progress: &Progress<'py>,
) -> PyResult<(Vec<Table>, String)> {
    let call = UnparsedCall::new("rows", vec![INPUTS.into()], keywords)?;
    with_tables(run(Function::Tables, call, inputs, progress)?)
}

/// The result as the one table, and the notes as JSON.
#[pyfunction]
pub fn query<'py>(
    sql: String,
    inputs: Vec<Given<'py>>,
    keywords: &Keywords<'py>,
    progress: &Progress<'py>,
) -> PyResult<(Vec<Table>, String)> {
    let call = UnparsedCall::new("query", vec![sql.into(), INPUTS.into()], keywords)?;
    with_tables(run(Function::Query, call, inputs, progress)?)
}

fn with_tables(Results { json, tables }: Results) -> PyResult<(Vec<Table>, String)> {
    let tables: denest::Result<_> = tables.into_iter().map(IncomingTable::finish).collect();
    Ok((tables.map_err(raise)?, json))
}
