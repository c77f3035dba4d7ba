//! An index on the column that a query groups by, in the database made for that query. It spares SQLite its sort.

use crate::base::error::Result;
use crate::schema::plan::{ColumnId, Projection, Table};
use crate::store::sqlite::definition::statistics::write_index_statistics;
use crate::store::sqlite::sql::{in_main, quote, row_count};
use crate::store::sqlite::transaction::Transaction;

/// The column of a table that the query may group by.
pub fn grouped_column(projection: &Projection, table: &Table) -> Option<ColumnId> {
    let name = &projection.grouped_by.as_ref()?.name;
    let mut columns = table.columns.iter_enumerated();
    let (id, column) = columns.find(|(_, column)| column.name.eq_ignore_ascii_case(name))?;
    (projection.has_name(&table.name) && !column.role.holds_ids()).then_some(id)
}

/// An index that SQLite read backwards would give each group its rows in reverse, as `group_concat` shows.
pub fn is_descending(projection: &Projection) -> bool {
    projection
        .grouped_by
        .as_ref()
        .is_some_and(|own| own.is_descending)
}

/// Our other indexes have other endings.
pub fn index_name(table: &Table) -> String {
    format!("_denest_{}_groups", table.name)
}

/// The table must be empty.
pub fn create_index(db: &Transaction, projection: &Projection, table: &Table) -> Result<()> {
    let Some(column) = grouped_column(projection, table) else {
        return Ok(());
    };
    let index = in_main(&index_name(table));
    let (table, column) = (quote(&table.name), quote(&table.columns[column].name));
    let direction = if is_descending(projection) {
        "DESC"
    } else {
        "ASC"
    };
    db.run_once(&format!(
        "CREATE INDEX {index} ON {table} ({column} {direction})"
    ))?;
    Ok(())
}

/// What has become of one index while its table was written.
pub struct WrittenGroups {
    table: String,
    index: String,
    rows: u64,
    groups: u64,
}

impl WrittenGroups {
    pub fn new(table: &Table, groups: usize) -> Self {
        Self {
            table: table.name.clone(),
            index: index_name(table),
            rows: row_count(table),
            groups: groups as u64,
        }
    }

    /// Drops an index that was left empty. The planner must know of any other that a key has many rows.
    pub fn settle(&self, db: &Transaction) -> Result<()> {
        if self.groups == 0 {
            db.run_once(&format!("DROP INDEX {}", in_main(&self.index)))?;
            return Ok(());
        }
        write_index_statistics(db, &self.table, &self.index, self.rows, self.groups)
    }
}
