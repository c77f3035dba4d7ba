//! About how much text the rows of a batch make, so that a thread takes neither too few at once nor too many.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::ByteViewType;
use arrow_array::{
    Array, GenericByteViewArray, OffsetSizeTrait, RecordBatch, UnionArray,
    downcast_dictionary_array, downcast_run_array,
};
use arrow_schema::DataType;

use super::row::LARGE_ROW_BYTES;
use crate::base::error::Result;
use crate::base::parallel::map_all;

/// For a key, and a value that is no text.
const VALUE_BYTES: usize = 12;
const ROWS_FOR_A_THREAD: usize = 4096;

#[derive(Clone)]
pub struct SizedBatch {
    pub batch: RecordBatch,
    pub stretches: Arc<[RowStretch]>,
}

/// Only a single row has more than `LARGE_ROW_BYTES`.
pub struct RowStretch {
    pub rows: Range<usize>,
    pub bytes: usize,
}

impl SizedBatch {
    pub fn of(batch: RecordBatch, threads: usize) -> Result<Self> {
        let count = batch.num_rows();
        let starts = (0..count).step_by(ROWS_FOR_A_THREAD);
        let parts = starts.map(|start| start..count.min(start + ROWS_FOR_A_THREAD));
        let parts = map_all(threads, parts.collect(), |part| {
            Ok(stretches_of(&batch, part))
        })?;
        let stretches = parts.into_iter().flatten().collect();
        Ok(Self { batch, stretches })
    }
}

fn stretches_of(batch: &RecordBatch, Range { mut start, end }: Range<usize>) -> Vec<RowStretch> {
    let mut stretches = Vec::new();
    let mut length = 16;
    while start < end {
        let rows = start..end.min(start + length);
        let columns = batch.columns().iter();
        let bytes = columns.map(|column| bytes_in(column, rows.clone()));
        let bytes = bytes.sum::<usize>() + VALUE_BYTES * rows.len();
        length = (rows.len() * (LARGE_ROW_BYTES / 2) / bytes).max(1);
        if bytes <= LARGE_ROW_BYTES || rows.len() == 1 {
            start = rows.end;
            stretches.push(RowStretch { rows, bytes });
        }
    }
    stretches
}

fn bytes_in(array: &dyn Array, rows: Range<usize>) -> usize {
    let count = rows.len();
    bytes_of_some(array, rows, count)
}

fn bytes_of_one(array: &dyn Array, row: usize) -> usize {
    bytes_in(array, row..row + 1)
}

/// Only `count` of the rows are written, since the others are in structs that are null.
fn bytes_of_some(array: &dyn Array, rows: Range<usize>, count: usize) -> usize {
    let own = VALUE_BYTES * count;
    own + match array.data_type() {
        DataType::Utf8 => spanned(array.as_string::<i32>().offsets(), rows).len(),
        DataType::LargeUtf8 => spanned(array.as_string::<i64>().offsets(), rows).len(),
        DataType::Binary => spanned(array.as_binary::<i32>().offsets(), rows).len(),
        DataType::LargeBinary => spanned(array.as_binary::<i64>().offsets(), rows).len(),
        DataType::Utf8View => viewed_bytes(array.as_string_view(), rows),
        DataType::BinaryView => viewed_bytes(array.as_binary_view(), rows),
        &DataType::FixedSizeBinary(length) => length as usize * rows.len(),
        DataType::Struct(_) => {
            let valid = array
                .nulls()
                .map(|all| all.inner().slice(rows.start, rows.len()));
            let count = valid.map_or(count, |valid| valid.count_set_bits().min(count));
            let columns = array.as_struct().columns().iter().take_while(|_| count > 0);
            columns
                .map(|column| bytes_of_some(column, rows.clone(), count))
                .sum()
        }
        DataType::List(_) => list_bytes::<i32>(array, rows),
        DataType::LargeList(_) => list_bytes::<i64>(array, rows),
        DataType::ListView(_) => list_view_bytes::<i32>(array, rows),
        DataType::LargeListView(_) => list_view_bytes::<i64>(array, rows),
        &DataType::FixedSizeList(_, length) => {
            let elements = rows.start * length as usize..rows.end * length as usize;
            bytes_in(array.as_fixed_size_list().values(), elements)
        }
        DataType::Map(..) => {
            let map = array.as_map();
            bytes_in(map.entries(), spanned(map.offsets(), rows))
        }
        DataType::Union(..) => union_bytes(array.as_union(), rows),
        DataType::RunEndEncoded(..) => downcast_run_array!(
            array => rows.map(|row| bytes_of_one(array.values(), array.get_physical_index(row))).sum(),
            _ => 0
        ),
        _ => downcast_dictionary_array!(
            array => {
                let keys = rows.filter_map(|row| array.key(row));
                keys.map(|key| bytes_of_one(array.values(), key)).sum()
            },
            _ => 0
        ),
    }
}

fn spanned<O: OffsetSizeTrait>(offsets: &[O], rows: Range<usize>) -> Range<usize> {
    offsets[rows.start].as_usize()..offsets[rows.end].as_usize()
}

/// A view starts with its length. That of a null may be anything.
fn viewed_bytes<T: ByteViewType>(array: &GenericByteViewArray<T>, rows: Range<usize>) -> usize {
    let views = &array.views()[rows.clone()];
    let length = |view: u128| view as u32 as usize;
    let Some(nulls) = array.nulls().filter(|nulls| nulls.null_count() > 0) else {
        return views.iter().map(|&view| length(view)).sum();
    };
    let valid = nulls.inner().slice(rows.start, rows.len());
    valid.set_indices().map(|at| length(views[at])).sum()
}

/// A variant may have hundreds of fields, so its values that lie side by side are measured together.
fn union_bytes(union: &UnionArray, rows: Range<usize>) -> usize {
    let mut bytes = 0;
    for (id, _) in union.fields().iter() {
        let own = rows.clone().filter(|&row| union.type_id(row) == id);
        let mut offsets = own.map(|row| union.value_offset(row)).peekable();
        while let Some(start) = offsets.next() {
            let mut end = start + 1;
            while offsets.next_if_eq(&end).is_some() {
                end += 1;
            }
            bytes += bytes_in(union.child(id), start..end);
        }
    }
    bytes
}

fn list_bytes<O: OffsetSizeTrait>(array: &dyn Array, rows: Range<usize>) -> usize {
    let lists = array.as_list::<O>();
    bytes_in(lists.values(), spanned(lists.offsets(), rows))
}

fn list_view_bytes<O: OffsetSizeTrait>(array: &dyn Array, rows: Range<usize>) -> usize {
    let lists = array.as_list_view::<O>();
    let of_row = |row| {
        let start = lists.value_offset(row).as_usize();
        bytes_in(
            lists.values(),
            start..start + lists.value_size(row).as_usize(),
        )
    };
    rows.map(of_row).sum()
}
