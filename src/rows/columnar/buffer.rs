//! Collects rows by column. A NULL takes no room until its column becomes an Arrow array, so that a wide table of
//! narrow rows stays small.

use std::iter::repeat_n;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{
    ArrayRef, BinaryArray, BooleanArray, Date32Array, Decimal128Array, Float64Array, Int64Array,
    StringArray, TimestampMicrosecondArray,
};
use arrow_buffer::{BooleanBufferBuilder, NullBuffer, OffsetBuffer};

use super::cell::{Field, TypedValue};
use super::id_runs::IdRuns;
use crate::base::error::{Error, Result};
use crate::base::value::{append, append_range};
use crate::schema::plan::{StoredType, TimeKind};

/// The most memory that small buffers take once they are joined.
const JOINED_BYTES: usize = 1 << 20;
/// A column that is joined gets room for so many parts at once.
const JOINED_PARTS: usize = 8;

pub struct ColumnBuffer {
    kind: StoredType,
    /// The rows that have a value; the last run is kept apart, since nearly every value extends it.
    runs: Vec<Range<usize>>,
    last_run: Range<usize>,
    /// The bits of each number or boolean, or where the bytes of each text or decimal end.
    words: Vec<u64>,
    bytes: Vec<u8>,
    /// In place of all those.
    ids: Vec<Arc<IdRuns>>,
}

impl ColumnBuffer {
    pub fn new(kind: StoredType) -> Self {
        Self {
            kind,
            runs: Vec::new(),
            last_run: 0..0,
            words: Vec::new(),
            bytes: Vec::new(),
            ids: Vec::new(),
        }
    }

    /// A whole column, which takes no further cell.
    pub(super) fn of_ids(ids: Arc<IdRuns>) -> Self {
        Self {
            ids: vec![ids],
            ..Self::new(StoredType::Text)
        }
    }

    pub(super) fn ids(&self) -> &[Arc<IdRuns>] {
        &self.ids
    }

    /// Makes room for a value in each of so many rows, unless it has ids. It must have no value yet.
    fn reserve(&mut self, rows: usize) {
        if !self.ids.is_empty() {
            return;
        }
        assert!(self.words.is_empty(), "the sweep would erase its values");
        // Filling memory in one sweep brings it into the cache sooner than the writes to many columns in turn do.
        self.words.resize(rows, 0);
        self.words.clear();
        if self.kind == StoredType::Text {
            self.bytes.reserve_exact(32 * rows);
            self.bytes.resize(20 * rows, 0);
            self.bytes.clear();
        }
    }

    pub fn kind(&self) -> StoredType {
        self.kind
    }

    /// Rows must come in order. The cell must be of the column's kind: for a time its days or microseconds, and for a
    /// decimal the bytes of its `i128`.
    #[inline(always)]
    pub fn push(&mut self, row: usize, cell: TypedValue) {
        let word = match cell {
            TypedValue::Null => return,
            TypedValue::Boolean(boolean) => boolean.into(),
            TypedValue::Integer(integer) => integer as u64,
            TypedValue::Real(real) => real.to_bits(),
            TypedValue::Text(bytes) | TypedValue::Binary(bytes) => {
                append(&mut self.bytes, bytes);
                self.bytes.len() as u64
            }
        };
        self.push_word(row, word);
    }

    /// Like `push`, for a text that is a stretch of these bytes.
    #[inline(always)]
    pub(super) fn push_range(&mut self, row: usize, bytes: &[u8], range: Range<usize>) {
        append_range(&mut self.bytes, bytes, range);
        self.push_word(row, self.bytes.len() as u64);
    }

    #[inline(always)]
    fn push_word(&mut self, row: usize, word: u64) {
        self.words.push(word);
        if row != self.last_run.end {
            self.runs
                .push(std::mem::replace(&mut self.last_run, row..row));
        }
        self.last_run.end += 1;
    }

    /// The other's rows count from `first_row`.
    fn append(&mut self, first_row: usize, other: Self) {
        self.ids.extend(other.ids);
        if self.words.len() + other.words.len() > self.words.capacity() {
            self.words.reserve(JOINED_PARTS * other.words.len());
        }
        if self.bytes.len() + other.bytes.len() > self.bytes.capacity() {
            self.bytes.reserve(JOINED_PARTS * other.bytes.len());
        }
        // Words that are numbers have no bytes before them.
        let bytes_before = self.bytes.len() as u64;
        self.words
            .extend(other.words.iter().map(|word| word + bytes_before));
        self.bytes.extend_from_slice(&other.bytes);
        for run in other.runs.iter().chain([&other.last_run]) {
            let Range { start, end } = run;
            let previous =
                std::mem::replace(&mut self.last_run, first_row + start..first_row + end);
            self.runs.push(previous);
        }
    }

    fn size(&self) -> usize {
        size_of::<Self>()
            + self.bytes.len()
            + size_of_val(&self.words[..])
            + size_of_val(&self.runs[..])
            + self.ids.iter().map(|ids| ids.size()).sum::<usize>()
    }

    pub fn into_array(mut self, rows: usize) -> Result<ArrayRef> {
        if !self.ids.is_empty() {
            let ids = std::mem::take(&mut self.ids);
            self.reserve(rows);
            let runs = ids.iter().flat_map(|part| part.iter());
            let each_row = runs.flat_map(|(id, count)| repeat_n(id, count));
            for (row, id) in each_row.enumerate() {
                self.push(row, TypedValue::Text(id));
            }
        }
        self.runs.push(self.last_run.clone());
        let nulls = (self.words.len() < rows).then(|| self.spread(rows));
        let words = self.words.into_iter();
        Ok(match self.kind {
            StoredType::Boolean => Arc::new(BooleanArray::new(
                words.map(|word| word != 0).collect(),
                nulls,
            )),
            StoredType::Integer => Arc::new(Int64Array::new(
                words.map(|word| word as i64).collect(),
                nulls,
            )),
            StoredType::Real => Arc::new(Float64Array::new(
                words.map(f64::from_bits).collect(),
                nulls,
            )),
            StoredType::Time(TimeKind::Date) => Arc::new(Date32Array::new(
                words.map(|word| word as i32).collect(),
                nulls,
            )),
            StoredType::Time(_) => {
                let values = words.map(|word| word as i64).collect();
                let array = TimestampMicrosecondArray::new(values, nulls);
                Arc::new(array.with_data_type(self.kind.arrow()))
            }
            StoredType::Decimal(_) => {
                let before = |end: u64| self.bytes[..end as usize].last_chunk().copied();
                let values = words.map(|end| before(end).map_or(0, i128::from_le_bytes));
                let array = Decimal128Array::new(values.collect(), nulls);
                Arc::new(array.with_data_type(self.kind.arrow()))
            }
            StoredType::Text | StoredType::Numeric | StoredType::Binary => {
                if i32::try_from(self.bytes.len()).is_err() {
                    return Err(Error::input(
                        "one document has more than 2 GiB of text in one column",
                    ));
                }
                let offsets = OffsetBuffer::new(
                    std::iter::once(0)
                        .chain(words.map(|end| end as i32))
                        .collect(),
                );
                if self.kind == StoredType::Binary {
                    Arc::new(BinaryArray::try_new(offsets, self.bytes.into(), nulls)?)
                } else {
                    Arc::new(strings(offsets, self.bytes, nulls)?)
                }
            }
        })
    }

    /// Gives every row a word. A NULL repeats the one before, which for a text makes it empty.
    fn spread(&mut self, rows: usize) -> NullBuffer {
        let mut is_valid = BooleanBufferBuilder::new(rows);
        let mut words = Vec::with_capacity(rows);
        let mut rest = &self.words[..];
        for run in self.runs.iter().chain([&(rows..rows)]) {
            is_valid.append_n(run.start - words.len(), false);
            is_valid.append_n(run.len(), true);
            words.resize(run.start, words.last().copied().unwrap_or_default());
            words.extend_from_slice(&rest[..run.len()]);
            rest = &rest[run.len()..];
        }
        self.words = words;
        NullBuffer::new(is_valid.finish())
    }
}

/// Arrow's own check of the text takes several times as long.
fn strings(
    offsets: OffsetBuffer<i32>,
    bytes: Vec<u8>,
    nulls: Option<NullBuffer>,
) -> Result<StringArray> {
    let are_whole = |text: &str| {
        offsets
            .iter()
            .all(|&offset| text.is_char_boundary(offset as usize))
    };
    if !simdutf8::basic::from_utf8(&bytes).is_ok_and(are_whole) {
        return Err(Error::database("a text is not UTF-8"));
    }
    // SAFETY: every offset lies between two characters of valid text, and `spread` gives each row one bit.
    Ok(unsafe { StringArray::new_unchecked(offsets, bytes.into(), nulls) })
}

/// Some rows of one table.
pub struct RowBuffer {
    pub rows: usize,
    pub columns: Vec<ColumnBuffer>,
}

impl RowBuffer {
    pub fn new(fields: &[Field]) -> Self {
        Self {
            rows: 0,
            columns: fields
                .iter()
                .map(|field| ColumnBuffer::new(field.kind))
                .collect(),
        }
    }

    /// Makes room for its first rows, unless the table is so wide that most cells are likely to be NULL.
    pub fn reserve(&mut self, rows: usize) {
        if self.columns.len() <= 64 {
            self.columns.iter_mut().for_each(|own| own.reserve(rows));
        }
    }

    /// Adds rows to a list of buffers, as part of the last one if both are small. Every array costs its writer some time,
    /// and memory that is freed at once is still in the cache when it is used again.
    pub fn add_to(self, buffers: &mut Vec<Self>) {
        let fits = |last: &&mut Self| self.size() + last.size() <= JOINED_BYTES;
        let Some(last) = buffers.last_mut().filter(fits) else {
            return buffers.push(self);
        };
        for (column, more) in last.columns.iter_mut().zip(self.columns) {
            column.append(last.rows, more);
        }
        last.rows += self.rows;
    }

    /// One cell for each column.
    pub fn push_row(&mut self, cells: &[TypedValue]) {
        for (column, &cell) in self.columns.iter_mut().zip(cells) {
            column.push(self.rows, cell);
        }
        self.rows += 1;
    }

    /// The memory that it takes.
    pub fn size(&self) -> usize {
        self.columns.iter().map(ColumnBuffer::size).sum()
    }

    pub fn into_batch(self, schema: arrow_schema::SchemaRef) -> Result<arrow_array::RecordBatch> {
        let arrays = self
            .columns
            .into_iter()
            .map(|column| column.into_array(self.rows));
        Ok(arrow_array::RecordBatch::try_new(
            schema,
            arrays.collect::<Result<_>>()?,
        )?)
    }
}

#[cfg(test)]
mod tests {
    use super::super::cell::{Cells, arrow_schema};
    use super::*;

    #[test]
    fn cells_come_back_whatever_the_gaps() {
        let kinds = [
            StoredType::Boolean,
            StoredType::Integer,
            StoredType::Real,
            StoredType::Text,
            StoredType::Binary,
        ];
        let fields: Vec<Field> = kinds
            .iter()
            .map(|kind| Field::new(kind.sql(), *kind))
            .collect();
        let full = [
            TypedValue::Boolean(true),
            TypedValue::Integer(-7),
            TypedValue::Real(0.5),
            TypedValue::Text("é".as_bytes()),
            TypedValue::Binary(b"\xff"),
        ];
        for pattern in 0..64 {
            let rows: Vec<[TypedValue; 5]> = (0..6)
                .map(|row| {
                    if pattern >> row & 1 == 1 {
                        full
                    } else {
                        [TypedValue::Null; 5]
                    }
                })
                .collect();
            let mut buffer = RowBuffer::new(&fields);
            rows.iter().for_each(|row| buffer.push_row(row));
            let batch = buffer.into_batch(arrow_schema(&fields)).unwrap();
            for (column, field) in fields.iter().enumerate() {
                let cells = Cells::of(&batch, &field.name).unwrap();
                for (position, row) in rows.iter().enumerate() {
                    assert_eq!(cells.get(position), row[column]);
                }
            }
        }
    }

    #[test]
    fn joined_parts_have_the_cells_of_each() {
        for (kind, cells) in [
            (StoredType::Integer, [-1, 7].map(TypedValue::Integer)),
            (StoredType::Text, [&b""[..], b"text"].map(TypedValue::Text)),
        ] {
            for pattern in 0..512 {
                let cell = |row: usize| match pattern >> row & 1 {
                    0 => TypedValue::Null,
                    _ => cells[row % 2],
                };
                let mut buffers = Vec::new();
                for first in [0, 3, 6] {
                    let mut part = RowBuffer::new(&[Field::new("", kind)]);
                    (first..first + 3).for_each(|row| part.push_row(&[cell(row)]));
                    part.add_to(&mut buffers);
                }
                let RowBuffer { rows, mut columns } = buffers.pop().unwrap();
                assert_eq!((rows, buffers.len()), (9, 0));
                let column = columns.remove(0);
                let found = Cells::new(&column.into_array(rows).unwrap(), "").unwrap();
                assert!(
                    (0..rows).all(|row| found.get(row) == cell(row)),
                    "{pattern:b}"
                );
            }
        }
    }
}
