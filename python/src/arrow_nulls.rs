//! pyarrow lets a nested field have nulls although its schema allows none, and Arrow's kernels panic at those.
//! So every field is made to allow them.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions, make_array};
use arrow_schema::{ArrowError, DataType, Field, FieldRef, Fields, Schema, SchemaRef};

pub fn nullable_schema(schema: &Schema) -> SchemaRef {
    let fields = schema.fields().iter().map(nullable_field);
    Arc::new(Schema::new(Fields::from_iter(fields)))
}

/// The same rows in that schema.
pub fn nullable_batch(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch, ArrowError> {
    let pairs = batch.columns().iter().zip(schema.fields());
    let columns = pairs.map(|(column, field)| retyped(column, field.data_type()));
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    RecordBatch::try_new_with_options(Arc::clone(schema), columns.collect(), &options)
}

/// Those of an array's children.
pub fn inner_types(of: &DataType) -> Vec<&DataType> {
    match of {
        DataType::Struct(fields) => fields.iter().map(|field| field.data_type()).collect(),
        DataType::Union(variants, _) => variants.iter().map(|(_, own)| own.data_type()).collect(),
        DataType::List(inner)
        | DataType::LargeList(inner)
        | DataType::ListView(inner)
        | DataType::LargeListView(inner)
        | DataType::FixedSizeList(inner, _)
        | DataType::Map(inner, _) => vec![inner.data_type()],
        DataType::RunEndEncoded(ends, values) => vec![ends.data_type(), values.data_type()],
        DataType::Dictionary(_, values) => vec![values],
        _ => Vec::new(),
    }
}

fn retyped(array: &ArrayRef, to: &DataType) -> ArrayRef {
    if array.data_type() == to {
        return Arc::clone(array);
    }
    let data = array.to_data();
    let children = data.child_data().iter().zip(inner_types(to));
    let children = children.map(|(child, to)| retyped(&make_array(child.clone()), to).to_data());
    let children = children.collect();
    let builder = data.into_builder().data_type(to.clone());
    // SAFETY: the types differ only in which fields may be null, which changes no buffer.
    make_array(unsafe { builder.child_data(children).build_unchecked() })
}

fn nullable_field(field: &FieldRef) -> FieldRef {
    let inner = nullable_type(field.data_type());
    Arc::new(
        Field::clone(field)
            .with_data_type(inner)
            .with_nullable(true),
    )
}

fn nullable_type(of: &DataType) -> DataType {
    match of {
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(nullable_field).collect()),
        DataType::Union(variants, mode) => {
            let variants = variants.iter().map(|(id, own)| (id, nullable_field(own)));
            DataType::Union(variants.collect(), *mode)
        }
        DataType::List(of) => DataType::List(nullable_field(of)),
        DataType::LargeList(of) => DataType::LargeList(nullable_field(of)),
        DataType::ListView(of) => DataType::ListView(nullable_field(of)),
        DataType::LargeListView(of) => DataType::LargeListView(nullable_field(of)),
        DataType::FixedSizeList(of, length) => DataType::FixedSizeList(nullable_field(of), *length),
        // Arrow allows no null among a map's entries and keys.
        DataType::Map(entries, is_sorted) => {
            let DataType::Struct(pair) = entries.data_type() else {
                return of.clone();
            };
            let pair = DataType::Struct([pair[0].clone(), nullable_field(&pair[1])].into());
            DataType::Map(
                Field::clone(entries).with_data_type(pair).into(),
                *is_sorted,
            )
        }
        DataType::RunEndEncoded(ends, of) => {
            DataType::RunEndEncoded(ends.clone(), nullable_field(of))
        }
        DataType::Dictionary(keys, of) => {
            DataType::Dictionary(keys.clone(), nullable_type(of).into())
        }
        _ => of.clone(),
    }
}
