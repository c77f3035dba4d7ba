//! Views, such as polars' strings, are written with all that they could point to. For part of a table that is too much.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, OffsetSizeTrait, RecordBatch, RecordBatchOptions, UInt64Array};
use arrow_buffer::Buffer;
use arrow_schema::{ArrowError, DataType, FieldRef};

pub fn without_unused_bytes(batch: &RecordBatch) -> Result<RecordBatch, ArrowError> {
    let columns = batch
        .columns()
        .iter()
        .map(trimmed)
        .collect::<Result<_, _>>()?;
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    RecordBatch::try_new_with_options(batch.schema(), columns, &options)
}

fn trimmed(column: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    let plain = without_views(column.data_type());
    if plain == *column.data_type() || !has_unused_bytes(column) {
        return Ok(Arc::clone(column));
    }
    // A slice of a list still has all the elements, and a cast would copy them.
    let all = UInt64Array::from_iter_values(0..column.len() as u64);
    let taken = arrow_select::take::take(column, &all, None)?;
    arrow_cast::cast(&arrow_cast::cast(&taken, &plain)?, column.data_type())
}

fn has_unused_bytes(array: &dyn Array) -> bool {
    match array.data_type() {
        DataType::Utf8View => {
            let texts = array.as_string_view();
            are_sparse(texts.views(), texts.data_buffers())
        }
        DataType::BinaryView => {
            let values = array.as_binary_view();
            are_sparse(values.views(), values.data_buffers())
        }
        DataType::Struct(_) => {
            let mut columns = array.as_struct().columns().iter();
            columns.any(|column| has_unused_bytes(column))
        }
        DataType::List(_) => {
            let lists = array.as_list::<i32>();
            has_unused_bytes(&listed_elements(lists.values(), lists.offsets()))
        }
        DataType::LargeList(_) => {
            let lists = array.as_list::<i64>();
            has_unused_bytes(&listed_elements(lists.values(), lists.offsets()))
        }
        DataType::Map(..) => {
            let maps = array.as_map();
            has_unused_bytes(&listed_elements(maps.entries(), maps.offsets()))
        }
        DataType::FixedSizeList(..) => has_unused_bytes(array.as_fixed_size_list().values()),
        DataType::ListView(_) => has_unviewed_elements::<i32>(array),
        DataType::LargeListView(_) => has_unviewed_elements::<i64>(array),
        _ => false,
    }
}

fn has_unviewed_elements<O: OffsetSizeTrait>(array: &dyn Array) -> bool {
    let lists = array.as_list_view::<O>();
    let viewed: usize = lists.sizes().iter().map(|size| size.as_usize()).sum();
    2 * viewed < lists.values().len() || has_unused_bytes(lists.values())
}

fn listed_elements<O: OffsetSizeTrait>(elements: &dyn Array, offsets: &[O]) -> ArrayRef {
    let [first, last] = [offsets[0], offsets[offsets.len() - 1]].map(O::as_usize);
    elements.slice(first, last - first)
}

/// Whether most of what would be written is unused. A few of the views, which start with their length, often tell.
fn are_sparse(views: &[u128], buffers: &[Buffer]) -> bool {
    let all: usize = buffers.iter().map(Buffer::len).sum();
    let seems_sparse = |step: usize| {
        let lengths = views.iter().step_by(step).map(|&view| view as u32 as usize);
        2 * step * lengths.sum::<usize>() + size_of_val(views) < all
    };
    seems_sparse((views.len() / 256).clamp(1, 61)) && seems_sparse(1)
}

fn without_views(of: &DataType) -> DataType {
    let change = |field: &FieldRef| {
        let plain = without_views(field.data_type());
        Arc::new(field.as_ref().clone().with_data_type(plain))
    };
    match of {
        DataType::Utf8View => DataType::LargeUtf8,
        DataType::BinaryView => DataType::LargeBinary,
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(change).collect()),
        DataType::List(of) | DataType::ListView(of) => DataType::List(change(of)),
        DataType::LargeList(of) | DataType::LargeListView(of) => DataType::LargeList(change(of)),
        DataType::FixedSizeList(of, length) => DataType::FixedSizeList(change(of), *length),
        DataType::Map(of, is_sorted) => DataType::Map(change(of), *is_sorted),
        _ => of.clone(),
    }
}
