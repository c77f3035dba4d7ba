//! Opens a lake as its last finished load left it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::catalog_files::journal;
use super::delta_commit::complete_load;
use super::files::{CATALOG, Listed, Staging, Storage, load_of};
use super::found_tables::open_tables;
use super::location::Location;
use super::log::TableLog;
use super::state::{
    LakeFormat, LakeState, last_decided, read_decided, require_json, versions_path,
};
use super::table_set::TableSet;
use super::transaction::Lake;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::monitor::Monitor;
use crate::schema::notes::Note;

#[derive(Clone)]
pub struct Opening {
    pub location: Location,
    /// `None` takes the lake for what it is.
    pub format: Option<LakeFormat>,
    pub monitor: Monitor,
    pub threads: usize,
    pub is_dry_run: bool,
}

/// What is there, before any of it is read.
pub(super) struct FolderContents {
    pub format: LakeFormat,
    pub last_decided: i64,
    pub log: Option<Box<dyn TableLog>>,
}

pub fn begin_reading(opening: &Opening) -> Result<Lake> {
    opening.unless_overtaken(|| open_finished(opening))
}

fn open_finished(opening: &Opening) -> Result<Lake> {
    let storage = opening.location.storage()?;
    let found = opening.find(&*storage)?;
    let is_finished =
        found.log.is_none() || storage.read(&versions_path(found.last_decided))?.is_some();
    if found.last_decided == 1 && !is_finished {
        return Err(Error::database("its first load is not finished")
            .about(opening.location.label())
            .hint("if that has been stopped, run it again"));
    }
    let load = found.last_decided - i64::from(!is_finished);
    let mut lake = opening.open(storage, load, found)?;
    lake.has_unfinished_load = !is_finished;
    Ok(lake)
}

impl Opening {
    /// Tries again where other loads have come between, since they may have cleared away files that `work` needed.
    pub(super) fn unless_overtaken<T>(&self, mut work: impl FnMut() -> Result<T>) -> Result<T> {
        if matches!(&self.location, Location::Folder(path) if path.is_file()) {
            let error =
                Error::database("this is a file, and Parquet and Delta tables need a folder");
            return Err(error.about(self.location.label()));
        }
        if matches!(self.location, Location::Address(_)) && self.format == Some(LakeFormat::Parquet)
        {
            let error = Error::usage(
                "plain Parquet needs a local folder, since only that can appear whole",
            );
            return Err(error.hint("--to delta writes to an object store"));
        }
        let storage = self.location.storage()?;
        loop {
            let before = last_decided(&*storage)?;
            match work() {
                Err(error)
                    if matches!(error.kind(), ErrorKind::Io | ErrorKind::Database)
                        && last_decided(&*storage).is_ok_and(|now| now != before) => {}
                result => return result,
            }
        }
    }

    pub(super) fn find(&self, storage: &dyn Storage) -> Result<FolderContents> {
        let label = self.location.label();
        let last = last_decided(storage)?;
        let stored = match last {
            0 => None,
            _ => Some(read_decided(storage, last)?.to),
        };
        let format = match (stored, self.format) {
            (Some(stored), Some(asked)) if stored != asked => {
                let message =
                    format!("it has {stored} tables, so {asked} ones need another folder");
                return Err(Error::database(message).about(label));
            }
            (Some(format), _) => format,
            (None, Some(format)) if has_only_leftovers(storage)? => format,
            (None, Some(_)) => {
                let error = Error::database(
                    "this folder has files that denest did not write, so it is left alone",
                );
                return Err(error
                    .about(label)
                    .hint("name a new or empty folder; it comes first, before the inputs"));
            }
            (None, None) => {
                let error = Error::database(
                    "this is not a SQLite database, nor a folder of tables that denest wrote",
                );
                return Err(error.about(label).hint("the destination comes first, as in `denest load shop.db orders.json`; are the arguments swapped?").hint("a first load with --to parquet or --to delta makes a folder of tables"));
            }
        };
        let log = (format == LakeFormat::Delta)
            .then(|| self.location.delta_log())
            .transpose()?;
        Ok(FolderContents {
            format,
            last_decided: last,
            log,
        })
    }

    /// Finishes a load that has been decided, and then stopped or not yet got that far.
    pub(super) fn finish_last_load(
        &self,
        storage: &Arc<dyn Storage>,
        found: &FolderContents,
    ) -> Result<Option<Note>> {
        let load = found.last_decided;
        let Some(log) = &found.log else {
            return Ok(None);
        };
        if load == 0 || storage.read(&versions_path(load))?.is_some() {
            return Ok(None);
        }
        if self.is_dry_run {
            let error = Error::database(format!(
                "load {load} is running or was stopped, and a dry run cannot finish it"
            ));
            return Err(error
                .about(self.location.label())
                .hint("a load without --dry-run does"));
        }
        self.monitor.begin("finishing an earlier load", None);
        let state = read_state(&**storage, load)?;
        let has_lost_files = complete_load(storage, &**log, load, &state, BTreeMap::new())?;
        let mut lost_sources = Vec::new();
        if has_lost_files {
            lost_sources = read_decided(&**storage, load)?.record.sources;
        }
        Ok(Some(Note::LoadFinished { load, lost_sources }))
    }

    pub(super) fn open(
        &self,
        storage: Arc<dyn Storage>,
        load: i64,
        found: FolderContents,
    ) -> Result<Lake> {
        let mut state = read_state(&*storage, load)?;
        let open = open_tables(&*storage, found.log.as_deref(), load, &mut state)?;
        let tables = TableSet {
            staging: Staging::new(storage, load + 1, 0),
            monitor: self.monitor.clone(),
            threads: self.threads,
            records_removals: found.log.is_some(),
            open: RefCell::new(open),
        };
        journal::read(&tables, &mut state)?;
        Ok(Lake {
            format: found.format,
            has_unfinished_load: false,
            recalls_sources: found.format == LakeFormat::Delta,
            notes: Vec::new(),
            location: self.location.clone(),
            path: self.location.resolved()?,
            last_load: load,
            state: RefCell::new(state),
            tables,
            log: found.log,
            cache: Default::default(),
        })
    }
}

fn read_state(storage: &dyn Storage, load: i64) -> Result<LakeState> {
    if load == 0 {
        return Ok(LakeState::default());
    }
    require_json(storage, &read_decided(storage, load)?.state)
}

/// Whether there is nothing but what a first load leaves if it is killed.
fn has_only_leftovers(storage: &dyn Storage) -> Result<bool> {
    for entry in storage.list("")? {
        if entry.name != CATALOG && !is_leftover(storage, &entry)? {
            return Ok(false);
        }
    }
    Ok(true)
}

pub(super) fn is_leftover(storage: &dyn Storage, entry: &Listed) -> Result<bool> {
    if entry.size.is_some() {
        return Ok(false);
    }
    for mut inner in storage.list(&entry.name)? {
        if load_of(&inner.name).is_some() {
            continue;
        }
        let is_partition = inner.name.contains('=');
        inner.name = format!("{}/{}", entry.name, inner.name);
        if !is_partition || !is_leftover(storage, &inner)? {
            return Ok(false);
        }
    }
    Ok(true)
}
