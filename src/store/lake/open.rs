//! Opens a lake as its last finished load left it.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::delta_commit::Completion;
use super::files::{
    CATALOG, DataFile, FileNames, FileTable, Listed, Scan, Staging, Storage, count_rows, load_of,
};
use super::location::Location;
use super::log::{OutsideChange, TableLog};
use super::state::{
    LakeFormat, LakeState, SeenVersion, TableVersions, last_decided, read_decided, read_json,
    require_json, versions_path,
};
use super::table_set::{OpenTable, TableSet};
use super::transaction::Lake;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::monitor::Monitor;
use crate::base::parallel::map_waiting;
use crate::rows::columnar::Field;
use crate::schema::notes::Note;
use crate::schema::plan::ROOT_TABLE;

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
    let mut lake = opening.open(
        storage,
        &found,
        found.last_decided - i64::from(!is_finished),
    )?;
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
        let stored = (last > 0)
            .then(|| read_decided(storage, last))
            .transpose()?
            .map(|decided| decided.to);
        let format = match (stored, self.format) {
            (Some(stored), Some(asked)) if stored != asked => {
                return Err(Error::database(format!(
                    "it has {stored} tables, so {asked} ones need another folder"
                ))
                .about(label));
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
        let completion = Completion::new(storage, &**log, load);
        completion.run(&read_state(&**storage, load)?, BTreeMap::new())?;
        let sources = read_decided(&**storage, load)?.record.sources;
        Ok(Some(Note::LoadFinished {
            load,
            lost_sources: if completion.has_lost_files() {
                sources
            } else {
                Vec::new()
            },
        }))
    }

    pub(super) fn open(
        &self,
        storage: Arc<dyn Storage>,
        found: &FolderContents,
        load: i64,
    ) -> Result<Lake> {
        let mut state = read_state(&*storage, load)?;
        let versions: TableVersions =
            read_json(&*storage, &versions_path(load))?.unwrap_or_default();
        let opened = map_waiting(state.tables.iter().collect(), |(name, fields)| {
            let Some(log) = &found.log else {
                return Ok((
                    name.clone(),
                    OpenTable {
                        files: FileTable::new(
                            snapshot_files(&*storage, name, &state)?,
                            fields.clone(),
                        ),
                        version: None,
                    },
                ));
            };
            Ok((
                name.clone(),
                open_delta_table(&*storage, &**log, name, fields, load, &versions)?,
            ))
        })?;
        let mut open: BTreeMap<String, OpenTable> = opened.into_iter().collect();
        if let Some(log) = &found.log {
            note_outside_changes(&mut state, &open, &**log, load)?;
            find_user_columns(&mut state, &mut open);
        }
        state.edits.clear();
        for (name, files) in &state.lists {
            open.insert(
                name.clone(),
                OpenTable {
                    files: FileTable::new(files.clone(), Vec::new()),
                    version: None,
                },
            );
        }
        Ok(Lake {
            format: found.format,
            has_unfinished_load: false,
            recalls_sources: found.format == LakeFormat::Delta,
            notes: Vec::new(),
            location: self.location.clone(),
            path: self.location.resolved()?,
            last_load: load,
            state: RefCell::new(state),
            tables: TableSet {
                staging: Staging::new(storage, FileNames::new(load + 1, 0)),
                monitor: self.monitor.clone(),
                threads: self.threads,
                records_removals: found.log.is_some(),
                open: RefCell::new(open),
            },
            cache: Default::default(),
        })
    }
}

fn open_delta_table(
    storage: &dyn Storage,
    log: &dyn TableLog,
    name: &str,
    fields: &[Field],
    load: i64,
    versions: &TableVersions,
) -> Result<OpenTable> {
    loop {
        // The latest has the user's own deletions, and its files outlive a VACUUM. It serves unless a later load is in it.
        let mut version = log.read(name, None)?;
        let latest = version.as_ref().map(|latest| (latest.number, latest.load));
        if let Some((_, later)) = latest.filter(|&(_, latest)| latest > load) {
            if later > last_decided(storage)? {
                let error = Error::database(format!(
                    "this table has load {later}, which `_denest` knows nothing of"
                ));
                return Err(error
                    .about(storage.label(name))
                    .hint("the tables and `_denest` must come from one copy of the folder"));
            }
            version = log.read(name, versions.get(name).copied())?;
        }
        let mut files = FileTable::new(
            version
                .as_ref()
                .map(|version| version.files.clone())
                .unwrap_or_default(),
            fields.to_vec(),
        );
        // The rows of a file that has been deleted are damage like any other, unless a VACUUM has just taken it.
        let listed: BTreeSet<String> = storage
            .list(name)?
            .into_iter()
            .map(|file| file.name)
            .collect();
        files
            .kept
            .retain(|file| file.name.contains('/') || listed.contains(&file.name));
        if !files.has_other_files()
            || log.read(name, None)?.map(|now| (now.number, now.load)) == latest
        {
            return Ok(OpenTable { files, version });
        }
    }
}

fn read_state(storage: &dyn Storage, load: i64) -> Result<LakeState> {
    if load == 0 {
        return Ok(LakeState::default());
    }
    require_json(storage, &read_decided(storage, load)?.state)
}

/// Marks the roots whose rows other programs may have changed since `load` found them.
fn note_outside_changes(
    state: &mut LakeState,
    open: &BTreeMap<String, OpenTable>,
    log: &dyn TableLog,
    load: i64,
) -> Result<()> {
    let change_of = |name: &str, table: &OpenTable| -> Result<OutsideChange> {
        let Some(version) = &table.version else {
            return Ok(OutsideChange::Edit);
        };
        let seen = state.seen.get(name);
        let is_another_copy = (state.edits.contains_key(name) && version.load < load)
            || seen.is_some_and(|seen| {
                seen.table_id != version.table_id || seen.number > version.number
            });
        if is_another_copy {
            return Ok(OutsideChange::Restore);
        }
        let first = seen.map_or(0, |seen| seen.number + 1);
        let logged = log.outside_change(name, first..=version.number)?;
        if table.files.has_other_files() {
            return Ok(logged.max(OutsideChange::Edit));
        }
        Ok(logged)
    };
    let changes = map_waiting(open.iter().collect(), |(name, table)| {
        Ok((name, change_of(name, table)?))
    })?;
    let changes: BTreeMap<&String, OutsideChange> = changes.into_iter().collect();
    for root in &mut state.roots {
        for (id, table) in root.schema.tables.iter_enumerated() {
            let change = changes.get(&table.name).copied();
            root.needs_audit |= change > Some(OutsideChange::Nothing);
            if change == Some(OutsideChange::Restore) {
                root.was_restored |= id == ROOT_TABLE;
                state.restored.insert(table.name.clone());
            }
        }
    }
    state.seen.clear();
    for (name, table) in open {
        if let Some(version) = &table.version {
            let seen = SeenVersion {
                table_id: version.table_id.clone(),
                number: version.number,
            };
            state.seen.insert(name.clone(), seen);
        }
    }
    Ok(())
}

/// Tells the user's columns from those of an earlier layout.
fn find_user_columns(state: &mut LakeState, open: &mut BTreeMap<String, OpenTable>) {
    for (name, OpenTable { files, version }) in open {
        let Some(version) = version else {
            continue;
        };
        if let Some(retired) = state.retired.get_mut(name) {
            for column in version.user_types(&files.edit).keys() {
                if !state.restored.contains(name) {
                    // The user has taken the name.
                    retired.remove(column);
                } else if retired.has(column) {
                    files.edit.dropped.insert(column);
                }
            }
        }
        files.edit.user_types = version.user_types(&files.edit);
    }
}

/// What a reader's `*.parquet` finds.
pub(super) fn parquet_files(storage: &dyn Storage, table: &str) -> Result<Vec<DataFile>> {
    let listed = storage
        .list(table)?
        .into_iter()
        .filter(|file| file.name.ends_with(".parquet") && !file.name.starts_with('.'));
    Ok(listed
        .filter_map(|file| {
            Some(DataFile {
                size: file.size?,
                name: file.name,
                rows: None,
            })
        })
        .collect())
}

/// The files of a Parquet table. Those that denest did not write are the user's, unless they have plainly been written
/// in the place of its own: with the table's columns, and as many rows as are missing.
fn snapshot_files(storage: &dyn Storage, table: &str, state: &LakeState) -> Result<Vec<DataFile>> {
    let (ours, mut others): (Vec<_>, Vec<_>) = parquet_files(storage, table)?
        .into_iter()
        .partition(|file| load_of(&file.name).is_some());
    let columns = || state.tables[table].iter().map(|field| &field.name);
    others.retain(|file| {
        Scan::open(storage, table, file).is_ok_and(|scan| {
            let fields = scan.schema().fields().iter();
            fields.map(|field| field.name()).eq(columns())
        })
    });
    let mut planned = state.roots.iter().flat_map(|root| &root.schema.tables);
    let Some(planned) = planned.find(|planned| planned.name == table && !others.is_empty()) else {
        return Ok(ours);
    };
    let rows_in = |files: &[DataFile]| -> Result<u64> {
        let counts = files.iter().map(|file| count_rows(storage, table, file));
        counts.sum()
    };
    let missing = (planned.row_count as u64).saturating_sub(rows_in(&ours)?);
    if (missing > 0 || ours.is_empty()) && rows_in(&others)? == missing {
        return Ok([ours, others].concat());
    }
    Ok(ours)
}

/// Whether there is nothing but what a first load leaves if it is killed.
fn has_only_leftovers(storage: &dyn Storage) -> Result<bool> {
    for entry in storage
        .list("")?
        .iter()
        .filter(|entry| entry.name != CATALOG)
    {
        if !is_leftover(storage, entry)? {
            return Ok(false);
        }
    }
    Ok(true)
}

pub(super) fn is_leftover(storage: &dyn Storage, entry: &Listed) -> Result<bool> {
    Ok(entry.size.is_none()
        && storage
            .list(&entry.name)?
            .iter()
            .all(|file| load_of(&file.name).is_some()))
}
