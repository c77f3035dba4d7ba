//! A transaction as a `SqlStore`.

use std::fmt::Write;

use super::statements::{write_literal, write_statement};
use super::transaction::PostgresTransaction;
use crate::base::error::Result;
use crate::base::value::Value;
use crate::store::sql::interface::{CatalogCaches, SqlDialect, SqlStore, VisitRow};

const DIALECT: SqlDialect = SqlDialect {
    is_remote: true,
    has_untyped_columns: false,
    root_id: "coalesce(root_row::text, encode(id, 'hex'))",
    keep_version: "INSERT INTO main._denest_history VALUES (?, ?, ?, ?, ?, ?, ?)",
};

impl SqlStore for PostgresTransaction {
    fn dialect(&self) -> &'static SqlDialect {
        &DIALECT
    }

    fn caches(&self) -> &CatalogCaches {
        &self.caches
    }

    fn predates(&self, _: usize) -> bool {
        false
    }

    fn has_deletions(&self) -> Result<bool> {
        Ok(true)
    }

    fn run(&self, sql: &str, values: Vec<Value>) -> Result<()> {
        self.queue_template(sql, &values)
    }

    fn each_for(&self, template: &str, sets: &[Vec<Value>], visit: &mut VisitRow) -> Result<()> {
        let mut sql = String::new();
        match sets {
            [] => return Ok(()),
            [values] => write_statement(template, &self.schema, &mut sql, |position, out| {
                write_literal(values[position], out)
            })?,
            _ => {
                sql.push_str("SELECT found.* FROM (VALUES ");
                for values in sets {
                    sql.push('(');
                    for &value in values {
                        write_literal(value, &mut sql)?;
                        sql.push(',');
                    }
                    sql.pop();
                    sql.push_str("),");
                }
                sql.pop();
                sql.push_str(") AS wanted, LATERAL (");
                write_statement(template, &self.schema, &mut sql, |position, out| {
                    _ = write!(out, "wanted.column{}", position + 1);
                    Ok(())
                })?;
                // The offset keeps it a query of its own, which runs for one set after the other.
                sql.push_str(" OFFSET 0) AS found");
            }
        }
        self.each_row(&sql, visit)
    }
}
