//! Tells SQLite's query planner how large the tables are. Without that it may start a join at the wrong end.

use super::indexes;
use super::objects::Objects;
use crate::base::error::Result;
use crate::schema::plan::{ColumnRole, Schema, Table, TableId};
use crate::store::sql::values::to_json;
use crate::store::sqlite::sql::row_count;
use crate::store::sqlite::transaction::Transaction;

const INSERT: &str = "INSERT INTO main.sqlite_stat1 VALUES (?, ?, ?)";

/// Fills `sqlite_stat1` for our indexes from the counts of rows, with no scan. The user's own entries stay.
pub fn write_statistics(db: &Transaction, schema: &Schema) -> Result<()> {
    let objects = Objects::read(db)?;
    create_table(db)?;
    let mut names = Vec::new();
    let mut unindexed = Vec::new();
    let mut entries = Vec::new();
    for table in &schema.tables {
        let rows = row_count(table);
        let indexes = indexes::of_table(&objects, table);
        // A table with no index has an entry of its own.
        if indexes.is_empty() {
            unindexed.push(&table.name);
            entries.extend((rows > 0).then(|| (&table.name, None, rows.to_string())));
        }
        for index in indexes {
            let Some(object) = index.object else { continue };
            names.push(&object.name);
            if rows > 0 {
                let keys = distinct_keys(schema, table, &index.role).max(1) as u64;
                entries.push((&table.name, Some(&object.name), index_entry(rows, keys)));
            }
        }
    }
    let sql = "DELETE FROM main.sqlite_stat1 WHERE idx IN (SELECT value FROM json_each(?))
               OR idx IS NULL AND tbl IN (SELECT value FROM json_each(?))";
    db.run(sql, [to_json(&names)?, to_json(&unindexed)?])?;
    for entry in entries {
        db.run(INSERT, entry)?;
    }
    // The same statement makes this connection read them.
    Ok(db.connection.execute_batch("ANALYZE main.sqlite_schema")?)
}

/// For an index that is not among a table's usual ones. `write_statistics` must follow.
pub fn write_index_statistics(
    db: &Transaction,
    table: &str,
    index: &str,
    rows: u64,
    keys: u64,
) -> Result<()> {
    create_table(db)?;
    db.run(INSERT, (table, index, index_entry(rows, keys)))?;
    Ok(())
}

fn create_table(db: &Transaction) -> Result<()> {
    if !db.has_table("sqlite_stat1")? {
        // It makes the table, and analyses nothing.
        db.connection.execute_batch("ANALYZE main.sqlite_schema")?;
    }
    Ok(())
}

fn index_entry(rows: u64, keys: u64) -> String {
    format!("{rows} {}", rows.div_ceil(keys))
}

/// How many keys an index has at most, so that it is never thought worse than it is.
fn distinct_keys(schema: &Schema, table: &Table, role: &ColumnRole) -> i64 {
    let rows_of = |table: TableId| schema.tables[table].row_count;
    match role {
        ColumnRole::ParentId => table.parents.iter().copied().map(rows_of).sum(),
        ColumnRole::ChildId => table.shared_table().map_or(0, rows_of),
        _ => table.row_count,
    }
}
