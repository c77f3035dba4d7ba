//! What the catalog's statements need of a database.

use std::cell::{Cell, RefCell};

use foldhash::HashMap;

use super::packed::block::BlockCache;
use super::packed::mirror::BlockMirror;
use super::values::{CatalogRow, FromValue, damaged_catalog};
use crate::base::error::Result;
use crate::base::value::Value;
use crate::store::catalog::{RootId, Store};

pub type VisitRow<'a> = dyn FnMut(&CatalogRow) -> Result<()> + 'a;

/// Its statements are in the SQL that SQLite and PostgreSQL share. Their parameters are `?` or `?1`, and the catalog's
/// tables are in `main`.
pub trait SqlStore: Store {
    fn dialect(&self) -> &'static SqlDialect;

    fn caches(&self) -> &CatalogCaches;

    /// Whether the catalog lacks what this format of SQLite's brought. Without a catalog it lacks all.
    fn predates(&self, format: usize) -> bool;

    /// Only some databases have `_denest_deletions`.
    fn has_deletions(&self) -> Result<bool>;

    /// It may wait, and go to the database with others before the next query.
    fn run(&self, sql: &str, values: Vec<Value>) -> Result<()>;

    /// Runs a query for each set of parameters, in order. `visit` must not use the database.
    fn each_for(&self, sql: &str, sets: &[Vec<Value>], visit: &mut VisitRow) -> Result<()>;
}

/// Where the databases differ.
pub struct SqlDialect {
    /// Each query is a round trip, so it pays to read much at once.
    pub is_remote: bool,
    /// A column takes both texts and blobs.
    pub has_untyped_columns: bool,
    /// The id of a document's root row, from the columns of `_denest_ledger`.
    pub root_id: &'static str,
    /// Adds a row to `_denest_history`, given its first seven columns.
    pub keep_version: &'static str,
}

/// What a transaction remembers.
#[derive(Default)]
pub struct CatalogCaches {
    pub(super) blocks: RefCell<BlockCache>,
    pub(super) mirror: RefCell<BlockMirror>,
    /// The roots whose replaced records the present commit keeps, each with the load.
    pub(super) undoable: RefCell<HashMap<RootId, i64>>,
    /// The counter behind integer ids, which the roots of one commit share.
    pub last_row: Cell<i64>,
}

impl dyn SqlStore + '_ {
    pub fn each(
        &self,
        sql: &str,
        values: Vec<Value>,
        mut visit: impl FnMut(&CatalogRow) -> Result<()>,
    ) -> Result<()> {
        self.each_for(sql, &[values], &mut visit)
    }

    pub fn all_for<T>(
        &self,
        sql: &str,
        sets: &[Vec<Value>],
        mut read: impl FnMut(&CatalogRow) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        self.each_for(sql, sets, &mut |row| read(row).map(|one| all.push(one)))?;
        Ok(all)
    }

    pub fn all<T>(
        &self,
        sql: &str,
        values: Vec<Value>,
        read: impl FnMut(&CatalogRow) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.all_for(sql, &[values], read)
    }

    /// The first column of every row.
    pub fn column<T: FromValue>(&self, sql: &str, values: Vec<Value>) -> Result<Vec<T>> {
        self.all(sql, values, |row| row.get(0))
    }

    pub fn one<T: FromValue>(&self, sql: &str, values: Vec<Value>) -> Result<T> {
        let found = self.column(sql, values)?.pop();
        found.ok_or_else(|| damaged_catalog("a row is missing"))
    }
}

/// The parameters for `document BETWEEN ? AND ?`, to reach all of a root's.
pub fn range_of(root: RootId) -> Vec<Value<'static>> {
    Vec::from(root.documents().map(|document| Value::Integer(document.0)))
}

/// A set of parameters for each of some numbers.
pub fn sets_of(numbers: impl IntoIterator<Item = i64>) -> Vec<Vec<Value<'static>>> {
    let set = |number| vec![Value::Integer(number)];
    numbers.into_iter().map(set).collect()
}
