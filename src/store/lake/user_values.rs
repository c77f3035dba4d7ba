//! Keeps the values in columns that the user has added to a Delta table, for rows that an update writes again.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, RecordBatch, new_null_array};
use arrow_schema::{FieldRef, Schema};
use arrow_select::interleave::interleave;
use foldhash::HashMap;

use super::files::{DataFile, Ids, Output, Scan, with_types};
use super::table_set::TableSet;
use crate::base::error::Result;
use crate::rows::columnar::{Cells, FileFormat};

struct UserColumn {
    field: FieldRef,
    /// The first has one NULL.
    arrays: Vec<ArrayRef>,
    /// For a row's id, the array and the position of its value.
    places: HashMap<Box<[u8]>, (usize, usize)>,
}

pub struct UserColumns {
    table: String,
    columns: indexmap::IndexMap<String, UserColumn>,
}

impl UserColumns {
    /// Takes the values in `names` from the rows whose field `key` has one of these ids.
    pub fn collect(
        tables: &TableSet,
        table: &str,
        names: &[String],
        key: &str,
        ids: &Ids,
    ) -> Result<Self> {
        let mut columns = indexmap::IndexMap::new();
        let wanted: Vec<&str> = names
            .iter()
            .map(String::as_str)
            .chain(["__id__", key])
            .collect();
        let types = tables.change(table, |files| files.edit.user_types.clone());
        tables.read(table, Some(&wanted), |batch| {
            let batch = with_types(batch, &types)?;
            let keys = Cells::of(&batch, key)?;
            let row_ids = Cells::of(&batch, "__id__")?;
            for (field, array) in batch.schema_ref().fields().iter().zip(batch.columns()) {
                let has_value = |&row: &usize| array.is_valid(row) && ids.contains(keys.bytes(row));
                let mut rows = (0..batch.num_rows()).filter(has_value).peekable();
                if !names.contains(field.name()) || rows.peek().is_none() {
                    continue;
                }
                let column: &mut UserColumn =
                    columns
                        .entry(field.name().clone())
                        .or_insert_with(|| UserColumn {
                            field: Arc::new(field.as_ref().clone().with_nullable(true)),
                            arrays: vec![new_null_array(field.data_type(), 1)],
                            places: HashMap::default(),
                        });
                column.places.extend(
                    rows.map(|row| (row_ids.bytes(row).into(), (column.arrays.len(), row))),
                );
                column.arrays.push(array.clone());
            }
            Ok(())
        })?;
        Ok(Self {
            table: table.to_owned(),
            columns,
        })
    }

    /// Puts them into the rows of this load that have the same ids.
    pub fn restore(&self, tables: &TableSet) -> Result<()> {
        if self.columns.is_empty() {
            return Ok(());
        }
        let mut restored = Vec::new();
        for file in tables.change(&self.table, |files| files.edit.added.clone()) {
            restored.extend(self.with_values(tables, &file)?);
        }
        tables.change(&self.table, |files| files.edit.added = restored);
        Ok(())
    }

    fn with_values(&self, tables: &TableSet, file: &DataFile) -> Result<Vec<DataFile>> {
        let scan = Scan::open(&*tables.staging.storage, &self.table, file)?;
        if self
            .columns
            .keys()
            .any(|name| scan.schema().field_with_name(name).is_ok())
        {
            // An earlier step of this load has given them back already.
            return Ok(vec![file.clone()]);
        }
        let fields = scan
            .schema()
            .fields()
            .iter()
            .chain(self.columns.values().map(|column| &column.field));
        let schema = Arc::new(Schema::new(fields.cloned().collect::<Vec<_>>()));
        let format = FileFormat::new(schema.clone())?;
        let mut output = Output::new(&tables.staging, &self.table, &format);
        for group in scan.groups() {
            let mut batches = Vec::new();
            scan.read(group, None, |batch| {
                let ids = Cells::of(&batch, "__id__")?;
                let mut arrays = batch.columns().to_vec();
                for column in self.columns.values() {
                    let place = |row| {
                        column
                            .places
                            .get(ids.bytes(row))
                            .copied()
                            .unwrap_or_default()
                    };
                    let sources: Vec<&dyn Array> =
                        column.arrays.iter().map(AsRef::as_ref).collect();
                    arrays.push(interleave(
                        &sources,
                        &(0..batch.num_rows()).map(place).collect::<Vec<_>>(),
                    )?);
                }
                batches.push(RecordBatch::try_new(schema.clone(), arrays)?);
                Ok(())
            })?;
            output.append(format.encode_batches(&batches)?)?;
        }
        output.finish()
    }
}
