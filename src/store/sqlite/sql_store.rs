//! A transaction as a `SqlStore`.

use rusqlite::params_from_iter;

use super::sql::value_of;
use super::transaction::Transaction;
use crate::base::error::Result;
use crate::base::value::Value;
use crate::store::sql::interface::{CatalogCaches, SqlDialect, SqlStore, VisitRow};
use crate::store::sql::values::CatalogRow;

const DIALECT: SqlDialect = SqlDialect {
    is_remote: false,
    has_untyped_columns: true,
    root_id: "coalesce(root_row, id)",
    keep_version: "INSERT INTO main._denest_history (document, root_table, __id__, from_load, ended_load, ended_by, json,
                     key_1, key_2, key_3, cells)
                   SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, key_1, key_2, key_3, cells
                   FROM (SELECT 1) LEFT JOIN main._denest_current ON document = ?1",
};

impl SqlStore for Transaction<'_> {
    fn dialect(&self) -> &'static SqlDialect {
        &DIALECT
    }

    fn caches(&self) -> &CatalogCaches {
        &self.caches
    }

    fn predates(&self, format: usize) -> bool {
        self.format < format
    }

    fn has_deletions(&self) -> Result<bool> {
        self.has_table("_denest_deletions")
    }

    fn run(&self, sql: &str, values: Vec<Value>) -> Result<()> {
        Transaction::run(self, sql, params_from_iter(values))
    }

    fn each_for(&self, sql: &str, sets: &[Vec<Value>], visit: &mut VisitRow) -> Result<()> {
        if sets.is_empty() {
            return Ok(());
        }
        let mut statement = self.connection.prepare_cached(sql)?;
        let width = statement.column_count();
        for set in sets {
            let mut rows = statement.query(params_from_iter(set.iter().copied()))?;
            while let Some(row) = rows.next()? {
                let mut values = Vec::with_capacity(width);
                for column in 0..width {
                    values.push(value_of(row, column)?);
                }
                visit(&CatalogRow(&values))?;
            }
        }
        Ok(())
    }
}
