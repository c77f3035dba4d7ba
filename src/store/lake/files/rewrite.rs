//! Takes the rows of some documents out of a file, or changes its types, by writing another in its place.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, RecordBatch, new_null_array};
use arrow_schema::{Schema, SchemaRef};
use arrow_select::filter::filter_record_batch;
use foldhash::HashSet;

use super::read::{Scan, with_types};
use super::staging::Staging;
use super::table::{DataFile, Edit};
use super::write::{Output, format_for};
use crate::base::error::Result;
use crate::base::monitor::Monitor;
use crate::rows::columnar::{Cells, ColumnBuffer, FieldPositions, Recast, TypedValue};
use crate::schema::plan::StoredType;

pub type Ids = HashSet<Box<[u8]>>;

#[derive(Clone, Copy)]
pub struct FileRewrite<'a> {
    pub staging: &'a Staging,
    pub folder: &'a str,
    pub edit: &'a Edit,
    pub gone: &'a Ids,
    pub monitor: &'a Monitor,
}

impl FileRewrite<'_> {
    /// The files that take the place of one: itself if it needs no change, and none if no row stays.
    pub fn apply(&self, file: &DataFile) -> Result<Vec<DataFile>> {
        let scan = Scan::open(&*self.staging.storage, self.folder, file)?;
        let staying = self.count_staying(&scan)?;
        let is_whole = scan
            .groups()
            .all(|group| staying[group] == scan.rows_in(group));
        if is_whole
            && !self
                .edit
                .recasts
                .iter()
                .any(|recast| is_due(recast, scan.schema()))
        {
            return Ok(vec![file.clone()]);
        }
        let types = &self.edit.user_types;
        let no_rows = RecordBatch::new_empty(Arc::new(scan.schema().clone()));
        let schema = self.schema_for(with_types(no_rows, types)?.schema_ref());
        let format = format_for(self.folder, schema.clone())?;
        let mut output = Output::new(self.staging, self.folder, &format);
        for group in scan.groups().filter(|&group| staying[group] > 0) {
            self.monitor.check()?;
            let mut batches = Vec::new();
            scan.read(group, None, |mut batch| {
                if staying[group] < scan.rows_in(group) {
                    batch = filter_record_batch(&batch, &self.stays(&batch)?)?;
                }
                batches.push(self.recast(&with_types(batch, types)?, &schema)?);
                Ok(())
            })?;
            output.append(format.encode_batches(&batches)?)?;
        }
        output.finish()
    }

    /// For each row group.
    fn count_staying(&self, scan: &Scan) -> Result<Vec<usize>> {
        let mut counts = Vec::new();
        for group in scan.groups() {
            self.monitor.check()?;
            let mut count = scan.rows_in(group);
            if !self.gone.is_empty() {
                scan.read(group, Some(&[&self.edit.key]), |batch| {
                    count -= self.stays(&batch)?.false_count();
                    Ok(())
                })?;
            }
            counts.push(count);
        }
        Ok(counts)
    }

    fn stays(&self, batch: &RecordBatch) -> Result<BooleanArray> {
        let keys = Cells::of(batch, &self.edit.key)?;
        let stays = (0..batch.num_rows()).map(|row| !self.gone.contains(keys.bytes(row)));
        Ok(BooleanArray::new(stays.collect(), None))
    }

    /// Our fields, and then any that the user has added.
    fn schema_for(&self, old: &Schema) -> SchemaRef {
        let ours: HashSet<&str> = self
            .edit
            .fields
            .iter()
            .map(|field| field.name.as_str())
            .collect();
        let theirs = old
            .fields()
            .iter()
            .filter(|field| !ours.contains(field.name().as_str()));
        let fields = self
            .edit
            .fields
            .iter()
            .map(|field| Arc::new(field.arrow()))
            .chain(theirs.cloned());
        Arc::new(Schema::new(fields.collect::<Vec<_>>()))
    }

    fn recast(&self, batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
        let rows = batch.num_rows();
        let mut arrays: Vec<ArrayRef> = Vec::new();
        for field in schema.fields() {
            let old = batch.column_by_name(field.name()).cloned();
            arrays.push(old.unwrap_or_else(|| new_null_array(field.data_type(), rows)));
        }
        for recast in self
            .edit
            .recasts
            .iter()
            .filter(|recast| is_due(recast, batch.schema_ref()))
        {
            match recast {
                Recast::Fill { field, text } => {
                    let mut column = ColumnBuffer::new(StoredType::Text);
                    (0..rows).for_each(|row| column.push(row, TypedValue::Text(text.as_bytes())));
                    arrays[schema.index_of(field)?] = column.into_array(rows)?;
                }
                Recast::Retype { field, exact } => {
                    let old = Cells::of(batch, &field.name)?;
                    let mut columns = [
                        ColumnBuffer::new(field.kind),
                        ColumnBuffer::new(StoredType::Integer),
                    ];
                    let set = FieldPositions {
                        number: Some(0),
                        exact: exact.as_ref().map(|_| 1),
                        ..FieldPositions::default()
                    };
                    (0..rows).try_for_each(|row| set.push(row, old.get(row), &mut columns))?;
                    for (name, column) in std::iter::once(&field.name).chain(exact).zip(columns) {
                        arrays[schema.index_of(name)?] = column.into_array(rows)?;
                    }
                }
            }
        }
        Ok(RecordBatch::try_new(schema.clone(), arrays)?)
    }
}

fn is_due(recast: &Recast, schema: &Schema) -> bool {
    match recast {
        Recast::Retype { field, .. } => schema
            .field_with_name(&field.name)
            .is_ok_and(|old| *old.data_type() != field.kind.arrow()),
        Recast::Fill { field, .. } => schema.field_with_name(field).is_err(),
    }
}
