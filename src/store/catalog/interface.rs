//! What a destination must do. It finds and keeps records, and decides nothing.

use std::path::PathBuf;

use foldhash::{HashMap, HashSet};

use super::commit::{Applied, Commit, Healing};
use super::ledger::Entry;
use super::log::LoadRecord;
use super::past::Past;
use super::profile::StoredColumn;
use super::reader::DocumentReader;
use crate::base::error::{Error, Result};
use crate::base::monitor::Monitor;
use crate::base::value::Value;
use crate::json::hash::ShortDigest;
use crate::reconcile::records::{Root, RootId, SourceRecord};
use crate::reconcile::{DocumentId, Holding, Membership};
use crate::rules::document::Recency;
use crate::rules::document::identity::NaturalHash;
use crate::schema::inferrer::TypeNamer;
use crate::schema::plan::{ColumnId, Limits, Part, Schema, TableId, TimeTypes};

/// A destination that is open, as one snapshot or one transaction. Only `apply` writes.
pub trait Store {
    fn monitor(&self) -> &Monitor;

    fn state(&self) -> Result<State>;

    /// With the table names that are in use.
    fn limits(&self) -> Result<Limits>;

    fn past_loads(&self) -> Result<Vec<LoadRecord>>;

    /// The numbers of a root's documents, in stored order.
    fn documents(&self, root: RootId) -> Result<Vec<DocumentId>>;

    /// The number that the next new document gets. That of a removed one stays taken while the history speaks of it.
    fn next_document(&self, root: RootId) -> Result<DocumentId>;

    /// Visits the ledger's entries in stored order, and passes over numbers that have none.
    fn entries(
        &self,
        root: RootId,
        documents: Documents,
        visit: &mut dyn FnMut(Entry) -> Result<()>,
    ) -> Result<()>;

    /// The documents that may have one of these ids or natural ids. `None` if only reading them all can tell.
    fn look_up(
        &self,
        root: RootId,
        ids: &[ShortDigest],
        naturals: &[NaturalHash],
    ) -> Result<Option<Vec<DocumentId>>>;

    /// In stored order.
    fn holdings_of(&self, source: &SourceRecord) -> Result<Vec<Holding>>;

    fn holds_any(&self, source: &SourceRecord) -> Result<bool>;

    /// One for each source that holds the document.
    fn memberships(&self, document: DocumentId) -> Result<Vec<Membership>>;

    /// The keys that a change feed has deleted, among some sorted ids or among all, each with the value that its
    /// deletion had in the `newest` field. They are kept so that an older version does not bring its key back.
    fn deletions(
        &self,
        root: RootId,
        field: &str,
        ids: Option<&[ShortDigest]>,
    ) -> Result<HashMap<ShortDigest, Recency>>;

    /// The replaced and removed versions that stood after a load, in stored order. Only a history has any.
    fn old_versions(&self, _root: RootId, _load: i64) -> Result<OldVersions<'_>> {
        Ok(Box::new(std::iter::empty()))
    }

    /// Visits those of them that some sorted documents had. `visit` must not use the store.
    fn each_old_version(
        &self,
        _documents: &[DocumentId],
        _load: i64,
        _visit: &mut VisitText,
    ) -> Result<()> {
        Ok(())
    }

    /// The documents that the loads after `from` and up to `to` have added, replaced or removed, in stored order.
    fn changed_between(&self, _root: RootId, _from: i64, _to: i64) -> Result<Vec<DocumentId>> {
        Err(Error::internal("only a history lists what loads changed"))
    }

    /// Whether it keeps how a root stood after a load. `past` may still find that gone.
    fn reaches(&self, root: &Root, load: i64) -> bool;

    /// For a restore. Ask for it before anything else of the root is read.
    fn past(&self, root: &Root, load: i64) -> Result<Box<dyn Past + '_>>;

    /// Visits documents in stored order. A call may cost a pass over the tables, so ask for all that is wanted at once.
    fn read(
        &self,
        root: RootId,
        schema: &Schema,
        documents: Documents,
        visit: &mut Visit,
    ) -> Result<()>;

    /// Visits a column of the latest `limit` rows of a root table; with `skips_repeats`, not of documents that equal others.
    fn latest_values(
        &self,
        root: RootId,
        schema: &Schema,
        column: ColumnId,
        limit: usize,
        skips_repeats: bool,
        visit: &mut dyn FnMut(Value),
    ) -> Result<()>;

    /// Those of some parts that are in the shapes of a table's rows, or have been.
    fn used_parts(&self, root: RootId, table: TableId, parts: Vec<Part>) -> Result<Vec<Part>>;

    fn count_rows(&self, schema: &Schema, table: TableId) -> Result<i64>;

    fn each_row_id(
        &self,
        schema: &Schema,
        table: TableId,
        visit: &mut dyn FnMut(RowIds),
    ) -> Result<()>;

    /// What joins first, then data, then bookkeeping. `with_profiles` reads every row.
    fn columns(
        &self,
        root: RootId,
        schema: &Schema,
        table: TableId,
        with_profiles: bool,
    ) -> Result<Vec<StoredColumn>>;

    /// What a report calls the columns' types.
    fn type_namer(&self) -> Result<Box<TypeNamer>> {
        Ok(Box::new(|_, column| column.reported_type()))
    }

    /// The tables that the user has dropped, or taken a column from.
    fn lost_tables(&self, schema: &Schema) -> Result<Vec<String>>;

    /// What other programs have done to a root's tables. Only `is_thorough` always looks at every row. From here on,
    /// what is lost reads as empty.
    fn outside_changes(
        &self,
        root: &Root,
        schema: &Schema,
        is_thorough: bool,
    ) -> Result<OutsideChanges>;

    /// Carries out what a command has decided. Nothing of it shows before the transaction ends.
    fn apply(&mut self, commit: &Commit) -> Result<Vec<Applied>>;
}

/// The part of a catalog that does not grow with the documents, and so is read whole.
#[derive(Default)]
pub struct State {
    /// Files are named by their path from the folder that this is in; without one, from the working folder.
    pub path: Option<PathBuf>,
    /// 0 before the first.
    pub last_load: i64,
    /// In the order of their numbers, as are the sources.
    pub roots: Vec<Root>,
    pub sources: Vec<SourceRecord>,
    pub schemas: HashMap<RootId, Schema>,
    /// The roots that have documents.
    pub filled: HashSet<RootId>,
    /// It cannot tell which source holds which document, as a Parquet snapshot cannot.
    pub lacks_holdings: bool,
    /// It is loaded once, for one query.
    pub is_temporary: bool,
    /// That query cannot read what is recorded of the documents, so nothing is.
    pub lacks_ledger: bool,
    /// Its tables can be partitioned.
    pub has_partitions: bool,
    pub time_types: TimeTypes,
}

#[derive(Clone, Copy)]
pub enum Documents<'a> {
    All,
    /// In stored order.
    These(&'a [DocumentId]),
    /// At most so many from the end.
    Latest(usize),
}

/// Takes a document's entry, and a reader that can give it.
pub type Visit<'a> = dyn FnMut(Entry, &mut DocumentReader) -> Result<()> + 'a;

/// Takes a document's JSON.
pub type VisitText<'a> = dyn FnMut(DocumentId, &[u8]) -> Result<()> + 'a;

/// Each with its JSON.
pub type OldVersions<'a> = Box<dyn Iterator<Item = Result<(DocumentId, Vec<u8>)>> + 'a>;

/// What ties a row to others.
pub struct RowIds {
    /// Its rowid, or its position in its table.
    pub number: i64,
    pub id: String,
    pub parent_id: Option<String>,
    /// It is known that no row leads to it.
    pub is_orphan: bool,
}

pub struct OutsideChanges {
    /// With the present number of root rows, the names of the user's columns, and a free name for a lost table.
    pub schema: Schema,
    pub healing: Healing,
    /// Set if rows of replaced or removed documents are back, as after a `RESTORE`.
    pub old_rows: Option<Error>,
    /// Set if the user has something on the tables that a new layout would lose.
    pub layout_obstacle: Option<Error>,
}
