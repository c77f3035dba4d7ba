//! A struct that is mostly null has room in each of its fields for every row, so a table of many kinds of documents
//! can be several times as large as their text. As a dense union with null, it has only the structs that are there.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, BooleanArray, GenericListArray, NullArray, OffsetSizeTrait, RecordBatch,
    RecordBatchOptions, StructArray, UnionArray,
};
use arrow_buffer::BooleanBuffer;
use arrow_schema::{
    ArrowError, DataType, Field, FieldRef, Fields, Schema, SchemaRef, UnionFields, UnionMode,
};
use arrow_select::filter::filter;

use crate::arrow_nulls::inner_types;

/// Arrow's IPC reader takes about 60 levels, and each union adds one.
const MOST_LEVELS: usize = 28;

/// The schema that suits batches like this one.
pub fn packed_schema(batch: &RecordBatch) -> SchemaRef {
    let fields = batch.schema_ref().fields();
    if fields
        .iter()
        .any(|own| levels(own.data_type()) > MOST_LEVELS)
    {
        return batch.schema();
    }
    let packed = packed_fields(fields, batch.columns(), batch.num_rows());
    Arc::new(Schema::new(packed))
}

fn levels(of: &DataType) -> usize {
    let inner = inner_types(of).into_iter();
    inner.map(|own| 1 + levels(own)).max().unwrap_or(0)
}

/// The same rows in that schema.
pub fn packed_batch(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch, ArrowError> {
    let columns = packed_columns(batch.columns(), schema.fields())?;
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    RecordBatch::try_new_with_options(Arc::clone(schema), columns, &options)
}

/// Only `count` of their rows are left once the structs above them are packed.
fn packed_fields(fields: &Fields, columns: &[ArrayRef], count: usize) -> Fields {
    let pairs = fields.iter().zip(columns);
    pairs
        .map(|(field, column)| packed_field(field, column, count))
        .collect()
}

fn packed_field(field: &FieldRef, column: &ArrayRef, count: usize) -> FieldRef {
    let of_elements = |field, elements: &ArrayRef| packed_field(field, elements, elements.len());
    let packed = match column.data_type() {
        DataType::Struct(fields) => {
            let columns = column.as_struct().columns();
            let present = column.len() - column.null_count();
            if 2 * present < count && fields.len() > 1 {
                or_null(packed_fields(fields, columns, present))
            } else {
                DataType::Struct(packed_fields(fields, columns, count))
            }
        }
        DataType::List(of) => DataType::List(of_elements(of, column.as_list::<i32>().values())),
        DataType::LargeList(of) => {
            DataType::LargeList(of_elements(of, column.as_list::<i64>().values()))
        }
        _ => return Arc::clone(field),
    };
    if packed == *field.data_type() {
        return Arc::clone(field);
    }
    Arc::new(Field::new(field.name(), packed, true))
}

/// A value's type id is whether it is there.
fn or_null(fields: Fields) -> DataType {
    let variants = [
        Field::new("null", DataType::Null, true),
        Field::new_struct("present", fields, true),
    ];
    DataType::Union(UnionFields::from_fields(variants), UnionMode::Dense)
}

fn packed_columns(columns: &[ArrayRef], fields: &Fields) -> Result<Vec<ArrayRef>, ArrowError> {
    let pairs = columns.iter().zip(fields);
    pairs
        .map(|(column, field)| packed(column, field.data_type()))
        .collect()
}

fn packed(column: &ArrayRef, to: &DataType) -> Result<ArrayRef, ArrowError> {
    match to {
        _ if column.data_type() == to => Ok(Arc::clone(column)),
        DataType::Struct(fields) => {
            let columns = packed_columns(column.as_struct().columns(), fields)?;
            let structs = StructArray::try_new(fields.clone(), columns, column.nulls().cloned())?;
            Ok(Arc::new(structs))
        }
        DataType::List(element) => packed_lists::<i32>(column, element),
        DataType::LargeList(element) => packed_lists::<i64>(column, element),
        DataType::Union(variants, _) => packed_structs(column, variants),
        _ => unreachable!("no other type is changed"),
    }
}

fn packed_lists<O: OffsetSizeTrait>(
    column: &ArrayRef,
    element: &FieldRef,
) -> Result<ArrayRef, ArrowError> {
    let (_, offsets, elements, nulls) = column.as_list::<O>().clone().into_parts();
    // A slice of a list still has all the elements.
    let (first, last) = (offsets[0], offsets[offsets.len() - 1]);
    let listed = elements.slice(first.as_usize(), (last - first).as_usize());
    let elements = packed(&listed, element.data_type())?;
    let offsets = offsets.subtract(first);
    let lists = GenericListArray::try_new(Arc::clone(element), offsets, elements, nulls)?;
    Ok(Arc::new(lists))
}

fn packed_structs(structs: &ArrayRef, variants: &UnionFields) -> Result<ArrayRef, ArrowError> {
    let are_present = match structs.nulls() {
        Some(nulls) => nulls.inner().clone(),
        None => BooleanBuffer::new_set(structs.len()),
    };
    let type_ids = are_present.iter().map(i8::from).collect();
    let mut counts = [0; 2];
    let mut offsets = Vec::with_capacity(structs.len());
    for is_present in &are_present {
        offsets.push(counts[usize::from(is_present)]);
        counts[usize::from(is_present)] += 1;
    }
    let present = filter(structs, &BooleanArray::from(are_present))?;
    let children = vec![
        Arc::new(NullArray::new(structs.null_count())),
        packed(&present, variants[1].1.data_type())?,
    ];
    let union = UnionArray::try_new(variants.clone(), type_ids, Some(offsets.into()), children)?;
    Ok(Arc::new(union))
}
