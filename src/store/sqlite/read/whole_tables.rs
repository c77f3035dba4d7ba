//! Reads tables and views whole, with the columns that the user has added.

use crate::base::error::Result;
use crate::base::value::Value;
use crate::schema::plan::ROWID;
use crate::store::sqlite::sql::{in_main, quote, quote_all, value_of};
use crate::store::sqlite::transaction::Transaction;

/// The tables and views that the user may name: all but the catalog and SQLite's own.
pub fn names(db: &Transaction) -> Result<Vec<String>> {
    let sql = "SELECT name FROM main.sqlite_schema WHERE type IN ('table', 'view')
               AND name NOT GLOB '_denest_*' AND name NOT GLOB 'sqlite_*' ORDER BY rowid";
    db.column(sql, [])
}

/// The name and declared type of each column that `SELECT *` gives.
pub fn columns(db: &Transaction, table: &str) -> Result<Vec<(String, String)>> {
    let sql = "SELECT name, type FROM pragma_table_xinfo(?, 'main') WHERE hidden != 1 ORDER BY cid";
    db.tuples(sql, [table])
}

/// A row, which lasts until the next is read.
pub struct RowValues<'r>(&'r rusqlite::Row<'r>);

impl RowValues<'_> {
    #[inline]
    pub fn get(&self, column: usize) -> Result<Value<'_>> {
        value_of(self.0, column)
    }
}

/// With `is_ours`, the rows come in the order in which they were written, whatever indexes there are.
pub fn each_row(
    db: &Transaction,
    table: &str,
    is_ours: bool,
    columns: &[&str],
    mut visit: impl FnMut(RowValues) -> Result<()>,
) -> Result<()> {
    let columns = quote_all(columns.iter().copied());
    let mut sql = format!("SELECT {columns} FROM {}", in_main(table));
    if is_ours {
        sql += &format!(" ORDER BY {ROWID}");
    }
    db.each(&sql, [], |row| visit(RowValues(row)))
}

/// Whether a value in this column is the `__id__` of no row of `target`.
pub fn has_broken_links(db: &Transaction, table: &str, column: &str, target: &str) -> Result<bool> {
    let column = quote(column);
    let sql = format!(
        "SELECT EXISTS (SELECT 1 FROM {} AS this WHERE this.{column} IS NOT NULL
         AND NOT EXISTS (SELECT 1 FROM {} AS target WHERE target.\"__id__\" = this.{column}))",
        in_main(table),
        in_main(target)
    );
    db.one(&sql, [])
}
