//! Rows copied out of a destination, many to one buffer.

use std::sync::Arc;

use crate::base::value::{Value, append, is_same};
use crate::schema::plan::{
    ColumnId, ColumnRole, IsoSpelling, Numeral, StoredType, Table, ValueType, ValueTypes,
};

/// Rows of more columns than this keep only the cells that are not NULL.
const MOST_DENSE: usize = 64;

#[derive(Clone, Copy)]
enum PackedValue {
    Null,
    Integer(i64),
    Real(f64),
    Text { start: usize, length: u32 },
    Blob { start: usize, length: u32 },
}

/// For each row its rowid, then its columns in the schema's order.
#[derive(Default)]
pub struct RowBlock {
    is_sparse: bool,
    cells: Vec<PackedValue>,
    /// If it is sparse, the column of each cell.
    columns: Vec<u16>,
    bytes: Vec<u8>,
    /// Where the cells of each row end.
    ends: Vec<u32>,
}

impl RowBlock {
    pub fn new(columns: usize) -> Self {
        Self {
            is_sparse: columns > MOST_DENSE,
            ..Self::default()
        }
    }

    #[inline(always)]
    pub fn push_row<'v>(&mut self, rowid: i64, values: impl Iterator<Item = Value<'v>>) {
        self.push_cell(0, PackedValue::Integer(rowid));
        for (column, value) in values.enumerate() {
            let start = self.bytes.len();
            let cell = match value {
                Value::Null if self.is_sparse => continue,
                Value::Null => PackedValue::Null,
                Value::Integer(integer) => PackedValue::Integer(integer),
                Value::Real(real) => PackedValue::Real(real),
                Value::Text(text) => PackedValue::Text {
                    start,
                    length: self.push_bytes(text),
                },
                Value::Blob(blob) => PackedValue::Blob {
                    start,
                    length: self.push_bytes(blob),
                },
            };
            self.push_cell(column, cell);
        }
        self.ends.push(self.cells.len() as u32);
    }

    #[inline(always)]
    fn push_cell(&mut self, column: usize, cell: PackedValue) {
        self.cells.push(cell);
        if self.is_sparse {
            self.columns.push(column as u16);
        }
    }

    #[inline(always)]
    fn push_bytes(&mut self, bytes: &[u8]) -> u32 {
        append(&mut self.bytes, bytes);
        bytes.len() as u32
    }

    pub fn size(&self) -> usize {
        self.bytes.len() + size_of_val(&self.cells[..])
    }

    pub fn into_rows(self) -> Vec<StoredRow> {
        let block = Arc::new(self);
        let mut rows = Vec::with_capacity(block.ends.len());
        let mut first = 0;
        for &end in &block.ends {
            rows.push(StoredRow {
                block: Arc::clone(&block),
                first,
                end,
            });
            first = end;
        }
        rows
    }
}

#[derive(Clone)]
pub struct StoredRow {
    block: Arc<RowBlock>,
    first: u32,
    end: u32,
}

impl StoredRow {
    #[inline]
    pub fn rowid(&self) -> i64 {
        if let PackedValue::Integer(rowid) = self.block.cells[self.first as usize] {
            rowid
        } else {
            0
        }
    }

    /// The memory that its cells take, text aside.
    pub fn size(&self) -> usize {
        (self.end - self.first) as usize * size_of::<PackedValue>()
    }

    #[inline(always)]
    pub fn get(&self, column: ColumnId) -> Value<'_> {
        let RowBlock {
            cells,
            bytes,
            is_sparse,
            ..
        } = &*self.block;
        let cell = if *is_sparse {
            self.find(column)
        } else {
            cells[self.first as usize + 1 + column.index()]
        };
        match cell {
            PackedValue::Null => Value::Null,
            PackedValue::Integer(integer) => Value::Integer(integer),
            PackedValue::Real(real) => Value::Real(real),
            PackedValue::Text { start, length } => Value::Text(&bytes[start..][..length as usize]),
            PackedValue::Blob { start, length } => Value::Blob(&bytes[start..][..length as usize]),
        }
    }

    fn find(&self, column: ColumnId) -> PackedValue {
        let first = self.first as usize + 1;
        let columns = &self.block.columns[first..self.end as usize];
        let found = columns.binary_search(&(column.index() as u16));
        found.map_or(PackedValue::Null, |position| {
            self.block.cells[first + position]
        })
    }

    /// Empty if the column is absent or holds no text.
    #[inline]
    pub fn text(&self, column: Option<ColumnId>) -> &[u8] {
        column.map_or(&[], |column| self.get(column).text())
    }

    /// The value of a column of ids; NULL if the table has no such column.
    #[inline]
    pub fn id(&self, column: Option<ColumnId>) -> Value<'_> {
        column.map_or(Value::Null, |column| self.get(column))
    }

    /// Its integer id. That is not its rowid where the user has given the table another primary key.
    #[inline]
    pub fn number(&self, table: &Table) -> i64 {
        let id = self.id(table.column(&ColumnRole::Id));
        id.integer().unwrap_or_default()
    }

    #[inline]
    pub fn has_id(&self, column: Option<ColumnId>, id: Value) -> bool {
        match (self.id(column), id) {
            (Value::Text(own), Value::Text(id)) => is_same(own, id),
            (Value::Integer(own), Value::Integer(id)) => own == id,
            _ => false,
        }
    }

    /// Whether the column holds what storing `value` there would give.
    #[inline(always)]
    pub fn has(&self, column: ColumnId, value: Value, table: &Table) -> bool {
        match (self.get(column), value) {
            (Value::Real(real), Value::Integer(integer)) => {
                real == integer as f64 && table.columns[column].declared() == Some(StoredType::Real)
            }
            (Value::Text(stored), Value::Text(text)) => is_same(stored, text),
            (stored, _) => stored == value,
        }
    }

    /// Like `has`, for any destination and any release.
    #[inline(always)]
    pub fn has_equal(&self, column: ColumnId, value: Value, table: &Table) -> bool {
        let types = table.columns[column].types;
        self.has(column, value, table)
            || comparable(self.get(column), types) == comparable(value, types)
            // Up to 0.2.0, `--type PATH=text` spelled it out.
            || (value == Value::Null && self.get(column) == Value::Text(b"NaN"))
    }
}

/// One form for all that a value may be stored as. A column of one type may have a numeral as its number, and a
/// whole number as a double. One of times gives them back in another spelling, and an empty string as NULL.
#[inline]
pub fn comparable(value: Value<'_>, types: ValueTypes) -> Value<'_> {
    let value = match value {
        Value::Text(b"") if types.has_times() => Value::Null,
        Value::Text(text) if types.has_times() && text.get(4) == Some(&b'-') => {
            IsoSpelling::read(text).map_or(value, |(moment, _)| {
                Value::Integer(moment.as_microseconds())
            })
        }
        Value::Text(text) if types.is_mixed() => Numeral::of(text).map_or(value, Numeral::value),
        _ => value,
    };
    match value {
        Value::Integer(integer) if ValueType::of_integer(integer) == ValueType::Integer => {
            Value::Real(integer as f64)
        }
        _ => value,
    }
}
