//! Reads tables and views whole, with the columns that the user has added.

use std::path::Path;

use crate::base::error::Result;
use crate::base::value::Value;
use crate::schema::plan::{ROWID, TableId, ValueType};
use crate::store::catalog::{RootId, ShapeFinder, WholeTables};
use crate::store::sqlite::catalog::shapes;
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

impl WholeTables for Transaction<'_> {
    fn local_path(&self) -> Option<&Path> {
        self.path()
    }

    fn table_names(&self) -> Result<Vec<String>> {
        names(self)
    }

    fn declared_columns(&self, table: &str) -> Result<Vec<(String, ValueType)>> {
        let typed = |(name, declared): (String, String)| {
            let value_type = match declared.to_ascii_uppercase().as_str() {
                "BOOLEAN" | "BOOL" => ValueType::Boolean,
                "INTEGER" | "INT" => ValueType::Integer,
                "REAL" => ValueType::Real,
                _ => ValueType::Nothing,
            };
            (name, value_type)
        };
        Ok(columns(self, table)?.into_iter().map(typed).collect())
    }

    fn each_row(
        &self,
        table: &str,
        is_ours: bool,
        columns: &[&str],
        visit: &mut dyn FnMut(&[Value]) -> Result<()>,
    ) -> Result<()> {
        let names = quote_all(columns.iter().copied());
        let mut sql = format!("SELECT {names} FROM {}", in_main(table));
        // Or else an index could decide the order.
        if is_ours {
            sql += &format!(" ORDER BY {ROWID}");
        }
        self.each(&sql, [], |row| {
            let mut values = Vec::with_capacity(columns.len());
            for column in 0..columns.len() {
                values.push(value_of(row, column)?);
            }
            visit(&values)
        })
    }

    fn shape_finder(&self, root: RootId, table: TableId) -> Result<ShapeFinder<'_>> {
        Ok(Box::new(move |number| {
            shapes::get(self, root, table, number)
        }))
    }

    fn has_broken_links(&self, table: &str, column: &str, target: &str) -> Result<bool> {
        let column = quote(column);
        let sql = format!(
            "SELECT EXISTS (SELECT 1 FROM {} AS this WHERE this.{column} IS NOT NULL
             AND NOT EXISTS (SELECT 1 FROM {} AS target WHERE target.\"__id__\" = this.{column}))",
            in_main(table),
            in_main(target)
        );
        self.one(&sql, [])
    }
}
