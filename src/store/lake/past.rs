//! Opens a lake as an earlier load left it, from the versions of its Delta tables.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::catalog_files::{Numbering, deletions, journal, ledger_list};
use super::files::{FileTable, Staging, Storage, names_present};
use super::log::{TableLog, TableVersion};
use super::state::{
    LakeState, RootState, SeenVersion, TableVersions, read_decided, read_json, require_json,
    versions_path,
};
use super::table_set::{OpenTable, TableSet};
use super::transaction::Lake;
use crate::base::error::{Error, Result};
use crate::base::parallel::map_waiting;
use crate::store::catalog::{Root, RootId};

/// Why the tables of an earlier load cannot be read any more.
pub(super) enum VersionLoss {
    Catalog,
    DataFiles(String),
    LogEntry(String),
    Table(String),
}

impl VersionLoss {
    fn explain(&self, load: i64) -> Error {
        let cause = match self {
            Self::Catalog => "_denest no longer has their catalog".to_owned(),
            Self::DataFiles(table) => format!("a VACUUM has taken files of {table}"),
            Self::LogEntry(table) => format!("the log of {table} has been cleaned"),
            Self::Table(table) => format!("{table} has been dropped or replaced"),
        };
        let error = Error::database(format!(
            "the tables as they stood after load {load} are gone: {cause}"
        ));
        match self {
            Self::Catalog => error.hint(
                "it goes after a VACUUM, and with a new --exclude, --mask or --only; earlier releases kept none",
            ),
            _ => error.hint("a later load may still be there; `denest log` lists them"),
        }
    }
}

impl Lake {
    /// The lake as it stood after one of its loads, or before the first for 0. It is only to be read, and of its root
    /// tables only `roots`. One that a later load has made is there, with no tables.
    pub fn as_of(&self, load: i64, roots: &[Root]) -> Result<Lake> {
        let is_wanted = |root: RootId| roots.iter().any(|wanted| wanted.id == root);
        let opened = self.open_past(load, is_wanted)?;
        opened.map_err(|loss| loss.explain(load).about(self.location.label()))
    }

    pub(super) fn open_past(
        &self,
        load: i64,
        is_wanted: impl Fn(RootId) -> bool,
    ) -> Result<Result<Lake, VersionLoss>> {
        let Some(log) = self.log.as_deref() else {
            let error = Error::database("a Parquet folder has only the tables of its last load");
            return Err(error
                .about(self.location.label())
                .hint("Delta tables (--to delta) keep earlier versions, and so does SQLite with --history"));
        };
        let mut state = LakeState::default();
        let mut versions = TableVersions::new();
        if load > 0 {
            let storage = self.storage();
            let Some(found) = read_json(storage, &read_decided(storage, load)?.state)? else {
                return Ok(Err(VersionLoss::Catalog));
            };
            state = found;
            versions = require_json(storage, &versions_path(load))?;
        }
        let mut names = BTreeSet::new();
        for own in state.roots.iter().filter(|own| is_wanted(own.root.id)) {
            names.extend(own.schema.tables.iter().map(|table| table.name.as_str()));
            names.extend(own.root.rules.deleted.as_ref().map(|_| deletions::TABLE));
        }
        let mut tables = Vec::from_iter(&state.tables);
        tables.retain(|(name, _)| names.contains(name.as_str()));
        let present = self.state.borrow();
        let search = PastVersions {
            storage: self.storage(),
            log,
            load,
            state: &state,
            numbers: versions,
            latest: &present.seen,
        };
        let opened = map_waiting(tables, |(name, fields)| {
            Ok(search.find(name)?.map(|version| {
                let files = FileTable::new(version.files.clone(), fields.clone());
                let version = Some(version);
                (name.clone(), OpenTable { files, version })
            }))
        })?;
        let mut open: BTreeMap<_, _> = match opened.into_iter().collect() {
            Ok(open) => open,
            Err(loss) => return Ok(Err(loss)),
        };
        for (name, files) in state.lists.clone() {
            open.insert(name, OpenTable::without_log(files, Vec::new()));
        }
        for later in present.roots.iter().skip(state.roots.len()) {
            state.roots.push(RootState::new(&later.root));
        }
        let tables = TableSet {
            staging: Staging::new(Arc::clone(&self.tables.staging.storage), load + 1, 0),
            monitor: self.tables.monitor.clone(),
            threads: self.tables.threads,
            records_removals: false,
            open: open.into(),
        };
        journal::read(&tables, &mut state)?;
        Ok(Ok(Lake {
            format: self.format,
            has_unfinished_load: false,
            recalls_sources: true,
            notes: Vec::new(),
            location: self.location.clone(),
            path: self.path.clone(),
            log: None,
            last_load: load,
            state: state.into(),
            tables,
            cache: Default::default(),
        }))
    }

    /// Gives two states of a lake the same `DocumentId` for each document of a root. Call it before either is read.
    pub fn number_alike(&self, other: &Lake, root: RootId) -> Result<()> {
        let next = (self.root(root).next_number).max(other.root(root).next_number);
        let states = [&self.tables, &other.tables];
        let numbering = Numbering::of(&states, root, &ledger_list(root), next)?;
        let numbering = Arc::new(numbering);
        self.set_numbering(root, Arc::clone(&numbering));
        other.set_numbering(root, numbering);
        Ok(())
    }
}

/// The search for a table's version after a load. Threads share it, which they cannot a `Lake`.
struct PastVersions<'a> {
    storage: &'a dyn Storage,
    log: &'a dyn TableLog,
    load: i64,
    state: &'a LakeState,
    numbers: TableVersions,
    latest: &'a BTreeMap<String, SeenVersion>,
}

impl PastVersions<'_> {
    fn find(&self, table: &str) -> Result<Result<TableVersion, VersionLoss>> {
        let replaced = || Ok(Err(VersionLoss::Table(table.to_owned())));
        let number = self.numbers.get(table);
        let latest = self.latest.get(table).map(|latest| &latest.number);
        let Some(&number) = number.filter(|_| number <= latest) else {
            return replaced();
        };
        let version = match self.log.read(table, Some(number)) {
            Ok(Some(version)) => version,
            _ if self.log.is_cleaned(table)? => {
                return Ok(Err(VersionLoss::LogEntry(table.to_owned())));
            }
            Ok(None) => return replaced(),
            Err(error) => return Err(error),
        };
        let seen = self.state.seen.get(table);
        let is_same_table = if self.state.edits.contains_key(table) {
            version.load == self.load
        } else {
            seen.is_none_or(|seen| seen.table_id == version.table_id)
        };
        if !is_same_table {
            return replaced();
        }
        let listed = names_present(self.storage, table, &version.files)?;
        if version
            .files
            .iter()
            .any(|file| !listed.contains(&file.name))
        {
            return Ok(Err(VersionLoss::DataFiles(table.to_owned())));
        }
        Ok(Ok(version))
    }
}
