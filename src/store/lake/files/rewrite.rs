//! Takes the rows of some documents out of a file, or changes its types, by writing another in its place.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, RecordBatch, new_null_array};
use arrow_schema::{Schema, SchemaRef};
use arrow_select::filter::filter_record_batch;
use foldhash::HashSet;

use super::output::{Output, format_for};
use super::read::{Scan, with_types};
use super::staging::Staging;
use super::table::{DataFile, Edit};
use crate::base::error::Result;
use crate::base::monitor::Monitor;
use crate::rows::columnar::{
    Cells, ColumnBuffer, ColumnCells, FieldPositions, Recast, TypedValue, conform, to_rich,
};
use crate::schema::plan::StoredType;

pub type RootIds = HashSet<Box<[u8]>>;

#[derive(Clone, Copy)]
pub struct FileRewrite<'a> {
    pub staging: &'a Staging,
    pub folder: &'a str,
    pub edit: &'a Edit,
    pub gone: &'a RootIds,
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
        if is_whole && !self.is_outdated(scan.schema()) {
            return Ok(vec![file.clone()]);
        }
        let types = &self.edit.user_types;
        let no_rows = RecordBatch::new_empty(Arc::new(scan.schema().clone()));
        let schema = self.schema_for(with_types(no_rows, types)?.schema_ref());
        let format = format_for(self.folder, schema.clone())?;
        let mut output = Output::new(self.staging, self.folder, &format).in_place_of(file);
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
            output.append_batches(&batches)?;
        }
        output.finish()
    }

    fn is_outdated(&self, schema: &Schema) -> bool {
        let edit = self.edit;
        let is_dropped = |name: &str| edit.dropped.has(name) && edit.field(name).is_none();
        edit.recasts
            .iter()
            .any(|recast| self.is_due(recast, schema))
            || schema.fields().iter().any(|old| is_dropped(old.name()))
    }

    fn is_due(&self, recast: &Recast, schema: &Schema) -> bool {
        match recast {
            // One load may change a type twice, and only the last counts.
            Recast::Retype { field, .. } => {
                let old = schema.field_with_name(&field.name).ok();
                old.zip(self.edit.field(&field.name))
                    .is_some_and(|(old, new)| *old.data_type() != new.kind.arrow())
            }
            Recast::Fill { field, .. } => schema.field_with_name(field).is_err(),
        }
    }

    /// How many rows of each row group stay.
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
        let edit = self.edit;
        let ours = edit.fields.iter().chain(&edit.partition);
        let ours: HashSet<&String> = ours.map(|field| &field.name).collect();
        let is_theirs = |name: &String| !ours.contains(name) && !edit.dropped.has(name);
        let theirs = old.fields().iter().filter(|field| is_theirs(field.name()));
        let mut fields = Vec::from_iter(edit.fields.iter().map(|field| Arc::new(field.arrow())));
        fields.extend(theirs.cloned());
        Arc::new(Schema::new(fields))
    }

    fn recast(&self, batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
        let rows = batch.num_rows();
        let mut arrays: Vec<ArrayRef> = Vec::new();
        for field in schema.fields() {
            let old = batch.column_by_name(field.name());
            let old = old.map(|old| conform(old, field.data_type()));
            arrays.push(old.unwrap_or_else(|| new_null_array(field.data_type(), rows)));
        }
        for recast in &self.edit.recasts {
            match recast {
                _ if !self.is_due(recast, batch.schema_ref()) => {}
                Recast::Fill { field, text } => {
                    let mut column = ColumnBuffer::new(StoredType::Text);
                    (0..rows).for_each(|row| column.push(row, TypedValue::Text(text.as_bytes())));
                    arrays[schema.index_of(field)?] = column.into_array(rows)?;
                }
                Recast::Retype { field, exact } => {
                    for (name, array) in self.retype(batch, &field.name, exact.as_deref())? {
                        arrays[schema.index_of(name)?] = array;
                    }
                }
            }
        }
        Ok(RecordBatch::try_new(schema.clone(), arrays)?)
    }

    /// Deals a column's values out to the field of its name, and to those of its siblings that the file lacks.
    fn retype(
        &self,
        batch: &RecordBatch,
        name: &str,
        exact: Option<&str>,
    ) -> Result<Vec<(&str, ArrayRef)>> {
        let (Some(main), Some(array)) = (self.edit.field(name), batch.column_by_name(name)) else {
            return Ok(Vec::new());
        };
        if main.kind.is_rich() {
            return Ok(vec![(&main.name, to_rich(array, main)?)]);
        }
        let siblings = ["boolean", "number", "text"].map(|suffix| format!("{name}__{suffix}"));
        let lacking = siblings.iter().map(String::as_str);
        let lacking = lacking.filter(|sibling| batch.column_by_name(sibling).is_none());
        let names = [name].into_iter().chain(lacking).chain(exact);
        let fields: Vec<_> = names.filter_map(|name| self.edit.field(name)).collect();
        let position = |kinds: &[StoredType]| {
            fields
                .iter()
                .position(|field| kinds.contains(&field.kind) && Some(&*field.name) != exact)
        };
        let set = FieldPositions {
            boolean: position(&[StoredType::Boolean]),
            number: position(&[StoredType::Integer, StoredType::Real]),
            text: position(&[StoredType::Text]),
            exact: exact.map(|_| fields.len() - 1),
            ..FieldPositions::default()
        };
        let old = ColumnCells::of_field(batch, main)?;
        let mut columns = Vec::from_iter(fields.iter().map(|field| ColumnBuffer::new(field.kind)));
        for row in 0..batch.num_rows() {
            // Only a value that a RESTORE has brought back can lack a field. Its document is then found damaged.
            let _ = set.push(row, old.get(row), &mut columns);
        }
        let filled = fields.into_iter().zip(columns);
        filled
            .map(|(field, column)| Ok((field.name.as_str(), column.into_array(batch.num_rows())?)))
            .collect()
    }
}
