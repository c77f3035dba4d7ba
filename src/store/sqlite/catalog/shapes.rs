//! The numbered shapes of each table's rows.

use rusqlite::params;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::base::error::Result;
use crate::schema::plan::{Shape, TableId};
use crate::store::catalog::RootId;
use crate::store::sql::values::to_json;
use crate::store::sqlite::sql::json_in;
use crate::store::sqlite::transaction::Transaction;

/// The number of a shape, which is added if it is new.
pub fn number(db: &Transaction, root: RootId, table: TableId, shape: &Shape) -> Result<i64> {
    number_text(db, root, table, &to_json(shape)?)
}

/// The number of a shape that is given as JSON.
pub fn number_text(db: &Transaction, root: RootId, table: TableId, text: &str) -> Result<i64> {
    let seed = (root.0 as u64) << 32 | u64::from(table.raw());
    let hash = xxh3_64_with_seed(text.as_bytes(), seed) as i64;
    let values = params![root, table, hash, text];
    let sql =
        "SELECT id FROM main._denest_shapes WHERE (root, table_number, hash, shape) = (?, ?, ?, ?)";
    if let Some(number) = db.column(sql, values)?.pop() {
        return Ok(number);
    }
    let sql =
        "INSERT INTO main._denest_shapes (root, table_number, hash, shape) VALUES (?, ?, ?, ?)";
    db.run(sql, values)?;
    Ok(db.connection.last_insert_rowid())
}

/// `None` if the table has no shape of this number.
pub fn get(db: &Transaction, root: RootId, table: TableId, number: i64) -> Result<Option<Shape>> {
    let sql = "SELECT shape FROM main._denest_shapes WHERE (id, root, table_number) = (?, ?, ?)";
    let mut found = db.all(sql, params![number, root, table], |row| json_in(row, 0))?;
    Ok(found.pop())
}

/// Every shape that a table's rows have had, with its number.
pub fn all(db: &Transaction, root: RootId, table: TableId) -> Result<Vec<(i64, Shape)>> {
    let sql = "SELECT id, shape FROM main._denest_shapes WHERE root = ? AND table_number = ?";
    db.all(sql, params![root, table], |row| {
        Ok((row.get(0)?, json_in(row, 1)?))
    })
}
