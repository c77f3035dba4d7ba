//! The catalog of row shapes.

use rusqlite::params;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Store, from_json, to_json};
use crate::error::Result;
use crate::schema::Shape;

impl Store<'_> {
    /// The number of a shape, which is added if it is new.
    pub(super) fn shape_id(&self, root: i64, table: usize, shape: &Shape) -> Result<i64> {
        let text = to_json(shape)?;
        let hash = xxh3_64_with_seed(text.as_bytes(), (root as u64) << 32 | table as u64) as i64;
        let values = params![root, table as u32, hash, text];
        let known = self.column(
            "SELECT id FROM main._denest_shapes WHERE (root, table_number, hash, shape) = (?, ?, ?, ?)",
            values,
        )?;
        if let Some(&id) = known.first() {
            return Ok(id);
        }
        self.run("INSERT INTO main._denest_shapes (root, table_number, hash, shape) VALUES (?, ?, ?, ?)", values)?;
        Ok(self.connection.last_insert_rowid())
    }

    /// `None` if the table has no shape of this number.
    pub fn shape(&self, root: i64, table: usize, id: i64) -> Result<Option<Shape>> {
        let sql = "SELECT shape FROM main._denest_shapes WHERE (id, root, table_number) = (?, ?, ?)";
        self.column::<String>(sql, params![id, root, table as u32])?.first().map(|text| from_json(text)).transpose()
    }

    pub(super) fn each_shape(&self, root: i64, table: usize, mut visit: impl FnMut(i64, Shape)) -> Result<()> {
        let sql = "SELECT id, shape FROM main._denest_shapes WHERE root = ? AND table_number = ?";
        self.all(sql, params![root, table as u32], |row| {
            visit(row.get(0)?, from_json(&row.get::<_, String>(1)?)?);
            Ok(())
        })?;
        Ok(())
    }
}
