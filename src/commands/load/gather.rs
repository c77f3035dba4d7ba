//! Makes the inputs ready, before any lock is taken.

use std::path::Path;
use std::time::Duration;

use super::answers::SourceAnswers;
use super::options::LoadOptions;
use super::route_facts::default_table;
use super::snapshots::refuse_contradictions;
use super::source_names::Namer;
use crate::base::error::{Error, Result};
use crate::input::{self, Dialect, Input, Remembered, Source, Sources};
use crate::store::catalog::{Catalog, Store};
use crate::store::sqlite::{self, DatabaseFile, refuse_as_input, spool_selection};

/// Lists the sources, and reads those that are queries.
pub fn gather<'a>(
    inputs: impl IntoIterator<Item = Input<'a>>,
    options: &LoadOptions,
) -> Result<Sources<'a>> {
    let options = &*options.with_rules_applied()?;
    if options.snapshots {
        refuse_contradictions(options)?;
    }
    options.monitor.restart_waiting();
    let inputs = inputs.into_iter().collect();
    let mut found = input::discover(inputs, &options.read, &options.monitor)?;
    let has_one_source = options.source.is_some() && !options.snapshots;
    if has_one_source && (found.sources.len() != 1 || !found.folders.is_empty()) {
        return Err(Error::usage(
            "--source names one source, so it takes one file or stream",
        ));
    }
    if options.table.as_deref() == Some("") {
        return Err(Error::usage("--table needs a name"));
    }
    let patterns = &options.rules.from_path;
    if options.table.is_some() && patterns.iter().any(|pattern| pattern.table.is_some()) {
        return Err(Error::usage(
            "a --from-path pattern names its table, so it does not go with --table",
        ));
    }
    found.set_parquet_aside(patterns);
    found.select(patterns)?;
    // A folder's deleted files are sources too.
    let is_alone = found.sources.len() == 1 && found.folders.is_empty();
    for source in &mut found.sources {
        source.threads = options.threads;
        source.is_alone = is_alone && options.answers.is_empty();
        SourceAnswers::of(source, &[], options).set_reading(source, options);
    }
    if let Some(selection) = &options.read.selection {
        for source in &mut found.sources {
            let path = source.path.clone().ok_or_else(|| {
                Error::usage("--from-table and --query read a database file, not a stream")
            })?;
            let wait = options.wait.unwrap_or(Duration::from_secs(10));
            source
                .spool_rows(|out| spool_selection(&path, selection, wait, &options.monitor, out))?;
        }
    }
    Ok(found)
}

/// Like `gather`, and copies the streams, so that every source can be read twice.
pub fn gather_spooled<'a>(
    inputs: impl IntoIterator<Item = Input<'a>>,
    database: Option<&Path>,
    options: &LoadOptions,
) -> Result<Sources<'static>> {
    let found = gather(inputs, options)?;
    if let Some(database) = database.filter(|_| options.read.selection.is_none()) {
        let sources = found.sources.iter();
        refuse_as_input(database, sources.filter_map(|own| own.path.as_deref()))?;
    }
    spool(found, options, &|source| match database {
        Some(path) if path.exists() => DatabaseFile::new(path).with_connection(|connection| {
            let db = sqlite::begin_reading(connection, &options.monitor)?;
            dialect_in(&db, source, options)
        }),
        _ => Ok(None),
    })
}

pub fn spool(
    mut found: Sources,
    options: &LoadOptions,
    remembered: &Remembered,
) -> Result<Sources<'static>> {
    options.monitor.begin_reading("receiving", None);
    // Copying a stream includes a trial of its start.
    for source in found.sources.iter_mut().filter(|source| source.is_stream()) {
        let table = default_table(source, options);
        SourceAnswers::of(source, &[&table], options).set_reading(source, options);
    }
    let if_named = |source: &Source| match (&options.source, &source.path) {
        (None, None) => Ok(None),
        _ => remembered(source),
    };
    found.into_spooled(&if_named, &options.read, &options.monitor)
}

pub fn dialect_in(
    store: &dyn Store,
    source: &Source,
    options: &LoadOptions,
) -> Result<Option<Dialect>> {
    let db = Catalog::open(store)?;
    let name = Namer::new(db.state.path.as_deref())?.source(source, options)?;
    let known = db.sources_named(&name.unwrap_or_default());
    Ok(known.into_iter().next().map(|known| known.dialect))
}
