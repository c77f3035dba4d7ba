//! Stands for the rows of a document that has too many to keep.

use xxhash_rust::xxh3::xxh3_128;

use super::stored_row::comparable;
use crate::base::value::Value;
use crate::schema::plan::{ColumnId, ColumnRole, Table, TableId};

#[derive(Default)]
pub struct RowChecksum {
    /// The sum of the hashes of the rows.
    pub sum: u128,
    bytes: Vec<u8>,
}

impl RowChecksum {
    /// A row counts the same as it is made and as it is read back. What only a store or a load gives does not count.
    pub fn add<'v>(
        &mut self,
        id: TableId,
        table: &Table,
        value_of: impl Fn(ColumnId) -> Value<'v>,
    ) {
        self.bytes.clear();
        self.bytes.extend_from_slice(&id.index().to_le_bytes());
        for (position, column) in table.columns.iter_enumerated() {
            let value = comparable(value_of(position), column.types);
            let is_given_by_store = match column.role {
                ColumnRole::Id | ColumnRole::ParentId => column.holds_row_numbers(),
                _ => column.role == ColumnRole::Shape || column.role.is_lineage(),
            };
            let (tag, number, text): (u8, u64, &[u8]) = match value {
                _ if is_given_by_store => continue,
                Value::Null => (0, 0, &[]),
                Value::Integer(integer) => (1, integer as u64, &[]),
                Value::Real(real) => (2, real.to_bits(), &[]),
                Value::Text(text) => (3, text.len() as u64, text),
                Value::Blob(blob) => (4, blob.len() as u64, blob),
            };
            self.bytes.push(tag);
            self.bytes.extend_from_slice(&number.to_le_bytes());
            self.bytes.extend_from_slice(text);
        }
        self.sum = self.sum.wrapping_add(xxh3_128(&self.bytes));
    }
}
