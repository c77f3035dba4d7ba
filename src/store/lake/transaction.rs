//! An open lake: the state that a command found, and what it has changed since.

use std::cell::{Ref, RefCell, RefMut};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::catalog_files::{
    Numbering, Rejects, RepeatedKeys, RootLedger, StoredHoldings, holdings_list,
};
use super::files::Storage;
use super::location::Location;
use super::log::TableLog;
use super::state::{LakeFormat, LakeState, RootState, last_decided};
use super::table_set::TableSet;
use crate::base::error::{Error, ErrorKind, Result};
use crate::reconcile::DocumentId;
use crate::rows::columnar::FieldLayout;
use crate::schema::notes::Note;
use crate::schema::plan::{Limits, Schema, Spelling, Table};
use crate::store::catalog::{RootId, SourceRecord};

/// The catalog's lists in memory. Each is read when it is first needed.
#[derive(Default)]
pub(super) struct CatalogCache {
    pub numberings: RefCell<HashMap<RootId, Arc<Numbering>>>,
    pub ledgers: RefCell<HashMap<RootId, Rc<RootLedger>>>,
    pub holdings: RefCell<HashMap<RootId, StoredHoldings>>,
    rejects: RefCell<Option<Rejects>>,
    repeated_keys: RefCell<Option<RepeatedKeys>>,
    /// What an audit has found.
    pub damaged: RefCell<HashSet<DocumentId>>,
}

pub struct Lake {
    pub format: LakeFormat,
    /// A later load than `last_load` is decided, and not yet in all tables.
    pub has_unfinished_load: bool,
    /// Whether it knows which source holds which document. A snapshot keeps no list of that, but where nothing is to be
    /// committed its ledger can stand in.
    pub recalls_sources: bool,
    /// What the report is to say of an earlier load that had to be finished first.
    pub notes: Vec<Note>,
    pub(super) location: Location,
    pub(super) path: PathBuf,
    /// Only for Delta.
    pub(super) log: Option<Box<dyn TableLog>>,
    pub last_load: i64,
    pub(super) state: RefCell<LakeState>,
    pub(super) tables: TableSet,
    pub(super) cache: CatalogCache,
}

impl Lake {
    pub(super) fn storage(&self) -> &dyn Storage {
        &*self.tables.staging.storage
    }

    /// Stores the records of sources, which may be new.
    pub fn save_sources<'r>(&self, records: impl IntoIterator<Item = &'r SourceRecord>) {
        let sources = &mut self.state.borrow_mut().sources;
        for record in records {
            let position = record.id.0 as usize - 1;
            sources.resize(sources.len().max(position + 1), SourceRecord::default());
            sources[position] = record.clone();
        }
    }

    /// Whether a table is there, with all its columns.
    pub(super) fn is_whole(&self, name: &str) -> bool {
        let open = self.tables.open.borrow();
        let Some(table) = open.get(name) else {
            return false;
        };
        let Some(version) = &table.version else {
            return self.format == LakeFormat::Parquet && !table.files.found.is_empty();
        };
        // A column that a RESTORE has taken reads as NULL, which is damage to the documents that had a value.
        self.state.borrow().restored.contains(name) || version.has_all(&table.files.edit.fields)
    }

    /// The limits of the lake's format, with no name taken.
    pub(super) fn table_limits(&self) -> Limits {
        Limits::columnar(Spelling {
            is_folder: true,
            suits_spark: self.format == LakeFormat::Delta,
            in_postgres: None,
        })
    }

    /// The columns that someone else has added to a Delta table.
    pub(super) fn foreign_columns(&self, table: &str) -> Vec<String> {
        let open = self.tables.open.borrow();
        let types = open.get(table).map(|open| &open.files.edit.user_types);
        types.map_or(Vec::new(), |types| types.keys().cloned().collect())
    }

    /// The names that no key may take: the siblings, the partition's columns, and the user's columns.
    pub(super) fn taken_names(&self, table: &str, layout: &FieldLayout) -> Vec<String> {
        [
            layout.extra_names(),
            layout.partition_names(),
            self.foreign_columns(table),
        ]
        .concat()
    }

    /// A foreign column in a root's tables, as `table.column`.
    pub fn a_foreign_column(&self, schema: &Schema) -> Option<String> {
        let first = |table: &Table| {
            let column = self.foreign_columns(&table.name).into_iter().next()?;
            Some(format!("{}.{column}", table.name))
        };
        schema.tables.iter().find_map(first)
    }

    /// Says so if a failure to read may come from loads that have run meanwhile.
    pub fn explain(&self, error: Error) -> Error {
        if error.kind() == ErrorKind::Io
            && last_decided(self.storage()).is_ok_and(|now| now > self.last_load)
        {
            return error
                .hint("a load has changed the tables while they were read; run this again");
        }
        error
    }

    /// Roots are numbered from 1.
    pub(super) fn root(&self, root: RootId) -> Ref<'_, RootState> {
        let position = root.0 as usize - 1;
        Ref::map(self.state.borrow(), |state| &state.roots[position])
    }

    pub(super) fn root_mut(&self, root: RootId) -> RefMut<'_, RootState> {
        let position = root.0 as usize - 1;
        RefMut::map(self.state.borrow_mut(), |state| &mut state.roots[position])
    }

    /// Drops the holdings and the known damage of a root that loses all its documents.
    pub(super) fn forget_documents(&self, root: RootId) {
        self.cache.holdings.borrow_mut().remove(&root);
        let mut damaged = self.cache.damaged.borrow_mut();
        damaged.retain(|&document| RootId::of(document) != root);
        self.tables.clear(&holdings_list(root), Vec::new());
    }

    pub(super) fn with_rejects(&self, work: impl FnOnce(&mut Rejects) -> Result<()>) -> Result<()> {
        match &mut *self.cache.rejects.borrow_mut() {
            Some(rejects) => work(rejects),
            unread => work(unread.insert(Rejects::read(&self.tables)?)),
        }
    }

    pub(super) fn with_repeated_keys(&self, work: impl FnOnce(&mut RepeatedKeys)) -> Result<()> {
        match &mut *self.cache.repeated_keys.borrow_mut() {
            Some(kept) => work(kept),
            unread => work(unread.insert(RepeatedKeys::read(&self.tables)?)),
        }
        Ok(())
    }

    /// Writes what has changed only in memory.
    pub(super) fn write_catalog(&self) -> Result<()> {
        for (root, holdings) in self.cache.holdings.take() {
            if holdings.has_changed() {
                holdings.write(&self.tables, self.count_documents(root)?)?;
                self.root_mut(root).has_whole_holdings = true;
                self.root_mut(root).holdings_load = self.last_load + 1;
            }
        }
        if let Some(mut rejects) = self.cache.rejects.take() {
            rejects.write(&self.tables)?;
        }
        let kept = self.cache.repeated_keys.take();
        let Some(kept) = kept.filter(|kept| kept.has_changed) else {
            return Ok(());
        };
        let roots = HashSet::from_iter(kept.values.iter().map(|&(root, ..)| root));
        for root in roots {
            let numbering = self.numbering(RootId(root))?;
            let own = kept.values.iter().filter(|value| value.0 == root);
            let documents = own.filter_map(|&(_, number, ..)| numbering.document(number));
            self.ledger_of(RootId(root), &Vec::from_iter(documents))?;
        }
        kept.write(&self.tables, |root, number| {
            Ok(self.ledger_of(root, &[])?.id_of_number(number))
        })
    }
}
