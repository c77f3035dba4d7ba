//! The queries by which `schema` finds where in the documents a table's rows are.

use rusqlite::{Params, params};

use crate::base::error::Result;
use crate::schema::plan::{ColumnRole, ROWID, Table};
use crate::store::sql::healing::join_columns;
use crate::store::sql::values::to_json;
use crate::store::sqlite::sql::{quote, sampling_order};
use crate::store::sqlite::transaction::Transaction;

/// What ties a row to others.
#[derive(Clone, Debug)]
pub struct LinkedRow {
    pub rowid: i64,
    pub id: String,
    pub shape: i64,
    pub parent_id: Option<String>,
    pub child_id: Option<String>,
}

fn linked_rows(
    db: &Transaction,
    table: &Table,
    clauses: &str,
    parameters: impl Params,
) -> Result<Vec<LinkedRow>> {
    let or_null = |role, name| table.column(&role).map_or("NULL", |_| name);
    let parent_id = or_null(ColumnRole::ParentId, "__parent_id__");
    let child_id = or_null(ColumnRole::ChildId, "__child_id__");
    // Rows that the user added may have anything in these columns.
    let sql = format!(
        "SELECT {ROWID}, CAST(ifnull(__id__, '') AS TEXT), CAST(ifnull(__shape__, 0) AS INTEGER),
                    CAST({parent_id} AS TEXT), CAST({child_id} AS TEXT)
             FROM main.{} {clauses}",
        quote(&table.name)
    );
    db.all(&sql, parameters, |row| {
        Ok(LinkedRow {
            rowid: row.get(0)?,
            id: row.get(1)?,
            shape: row.get(2)?,
            parent_id: row.get(3)?,
            child_id: row.get(4)?,
        })
    })
}

pub fn sample_rows(db: &Transaction, table: &Table, most: usize) -> Result<Vec<LinkedRow>> {
    let clauses = format!("ORDER BY {} LIMIT ?", sampling_order(table));
    linked_rows(db, table, &clauses, [most as i64])
}

/// Rows that have one of these ids in a column.
pub fn rows_with_ids(
    db: &Transaction,
    table: &Table,
    column: &str,
    ids: &[&str],
    most: usize,
) -> Result<Vec<LinkedRow>> {
    let clauses = format!("WHERE {column} IN (SELECT value FROM json_each(?)) LIMIT ?");
    linked_rows(db, table, &clauses, params![to_json(&ids)?, most as i64])
}

/// The first row past a rowid that has one of these shapes.
pub fn next_row_with_shape(
    db: &Transaction,
    table: &Table,
    after: i64,
    shapes: &[i64],
) -> Result<Option<LinkedRow>> {
    let clauses = format!(
        "WHERE {ROWID} > ? AND __shape__ IN (SELECT value FROM json_each(?)) ORDER BY {ROWID} LIMIT 1"
    );
    Ok(linked_rows(db, table, &clauses, params![after, to_json(&shapes)?])?.pop())
}

/// A row of `child` that joins a row of `parent`. At worst it takes one pass over the smaller table's index.
pub fn joined_row(db: &Transaction, parent: &Table, child: &Table) -> Result<Option<LinkedRow>> {
    let (own, parents) = join_columns(child);
    let mut sides = [(child, own), (parent, parents)];
    sides.sort_by_key(|(table, _)| table.row_count);
    let [(small, small_column), (large, large_column)] = sides;
    let clauses = format!(
        "WHERE {own} = (SELECT s.{small_column} FROM main.{} s
                            CROSS JOIN main.{} l ON l.{large_column} = s.{small_column} ORDER BY 1 LIMIT 1) LIMIT 1",
        quote(&small.name),
        quote(&large.name)
    );
    Ok(linked_rows(db, child, &clauses, [])?.pop())
}
