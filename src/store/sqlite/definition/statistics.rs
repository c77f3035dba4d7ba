//! Tells SQLite's query planner how large the tables are. Without that it may start a join at the wrong end.

use rusqlite::params;

use super::indexes;
use super::objects::Objects;
use crate::base::error::Result;
use crate::schema::plan::{ColumnRole, Schema, Table};
use crate::store::sqlite::sql::to_json;
use crate::store::sqlite::transaction::Transaction;

/// Fills `sqlite_stat1` for our indexes from the counts of rows, with no scan. The user's own entries stay.
pub fn write_statistics(db: &Transaction, schema: &Schema) -> Result<()> {
    let objects = Objects::read(db)?;
    if objects.on("sqlite_stat1").is_empty() {
        // It makes the table, and analyses nothing.
        db.connection.execute_batch("ANALYZE main.sqlite_schema")?;
    }
    let mut names = Vec::new();
    let mut entries = Vec::new();
    for table in &schema.tables {
        for index in indexes::of_table(&objects, table) {
            let Some(object) = index.object else { continue };
            names.push(&object.name);
            if table.row_count > 0 {
                let rows_per_key = (table.row_count as u64)
                    .div_ceil(distinct_keys(schema, table, &index.role).max(1) as u64);
                entries.push((
                    &table.name,
                    &object.name,
                    format!("{} {rows_per_key}", table.row_count),
                ));
            }
        }
    }
    db.run(
        "DELETE FROM main.sqlite_stat1 WHERE idx IN (SELECT value FROM json_each(?))",
        [to_json(&names)?],
    )?;
    for (table, index, statistics) in entries {
        db.run(
            "INSERT INTO main.sqlite_stat1 VALUES (?, ?, ?)",
            params![table, index, statistics],
        )?;
    }
    // The same statement makes this connection read them.
    Ok(db.connection.execute_batch("ANALYZE main.sqlite_schema")?)
}

/// At most; an index is never thought worse than it is.
fn distinct_keys(schema: &Schema, table: &Table, role: &ColumnRole) -> i64 {
    match role {
        ColumnRole::ParentId => table
            .parents
            .iter()
            .map(|&parent| schema.tables[parent].row_count)
            .sum(),
        ColumnRole::ChildId => table
            .shared_table()
            .map_or(0, |shared| schema.tables[shared].row_count),
        _ => table.row_count,
    }
}
