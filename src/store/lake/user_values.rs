//! Keeps the values in columns that the user has added to a Delta table, for rows that an update writes again.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, RecordBatch, new_null_array};
use arrow_schema::{FieldRef, Schema};
use arrow_select::interleave::interleave;
use foldhash::HashMap;

use super::files::{DataFile, Output, RootIds, Whereabouts, with_types};
use super::table_set::TableSet;
use super::transaction::Lake;
use crate::base::error::Result;
use crate::reconcile::DocumentId;
use crate::rows::columnar::{Cells, FileFormat};
use crate::store::catalog::RootId;

struct UserColumn {
    field: FieldRef,
    /// The first has one NULL.
    arrays: Vec<ArrayRef>,
    /// For a row's id, the array and the position of its value.
    places: HashMap<Box<[u8]>, (usize, usize)>,
}

/// What the user's columns have in some rows of one table.
pub struct UserColumns {
    table: String,
    columns: indexmap::IndexMap<String, UserColumn>,
}

/// One for each of a root's tables that has such columns, with their values in the rows of these documents.
pub fn user_values(
    lake: &Lake,
    root: RootId,
    documents: &[DocumentId],
) -> Result<Vec<UserColumns>> {
    let mut kept = Vec::new();
    let state = lake.root(root);
    for (table, layout) in state.schema.tables.iter().zip(&state.layouts) {
        let names = lake.foreign_columns(&table.name);
        if let Some(key) = layout.document_key(table)
            && !names.is_empty()
            && !documents.is_empty()
        {
            let ids = lake.ledger_of(root, documents)?.ids(documents);
            let at = lake.whereabouts(root, documents)?;
            let values = UserColumns::collect(&lake.tables, &table.name, &names, key, &ids, &at)?;
            kept.push(values);
        }
    }
    Ok(kept)
}

impl UserColumn {
    fn new(field: &FieldRef) -> Self {
        Self {
            field: Arc::new(field.as_ref().clone().with_nullable(true)),
            arrays: vec![new_null_array(field.data_type(), 1)],
            places: HashMap::default(),
        }
    }

    /// Its values for the rows that have these ids.
    fn values(&self, ids: &Cells, rows: usize) -> Result<ArrayRef> {
        let place = |row| self.places.get(ids.bytes(row)).copied().unwrap_or_default();
        let sources: Vec<&dyn Array> = self.arrays.iter().map(AsRef::as_ref).collect();
        Ok(interleave(&sources, &Vec::from_iter((0..rows).map(place)))?)
    }
}

impl UserColumns {
    /// Takes the values in `names` from the rows whose field `key` has one of these ids.
    fn collect(
        tables: &TableSet,
        table: &str,
        names: &[String],
        key: &str,
        ids: &RootIds,
        at: &Whereabouts,
    ) -> Result<Self> {
        let mut columns = indexmap::IndexMap::new();
        let mut wanted = vec!["__id__", key];
        wanted.extend(names.iter().map(String::as_str));
        let types = tables.change(table, |files| files.edit.user_types.clone());
        tables.read_at(table, at, Some(&wanted), |batch| {
            let batch = with_types(batch, &types)?;
            let keys = Cells::of(&batch, key)?;
            let row_ids = Cells::of(&batch, "__id__")?;
            for (field, array) in batch.schema_ref().fields().iter().zip(batch.columns()) {
                let has_value = |&row: &usize| array.is_valid(row) && ids.contains(keys.bytes(row));
                let mut rows = (0..batch.num_rows()).filter(has_value).peekable();
                if !names.contains(field.name()) || rows.peek().is_none() {
                    continue;
                }
                let column = columns.entry(field.name().clone());
                let column = column.or_insert_with(|| UserColumn::new(field));
                for row in rows {
                    let place = (column.arrays.len(), row);
                    column.places.insert(row_ids.bytes(row).into(), place);
                }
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
        let scan = tables.scan(&self.table, file)?;
        let is_there = |name: &String| scan.schema().field_with_name(name).is_ok();
        if self.columns.keys().any(is_there) {
            // An earlier step of this load has given them back already.
            return Ok(vec![file.clone()]);
        }
        let mut fields = scan.schema().fields().to_vec();
        fields.extend(self.columns.values().map(|column| column.field.clone()));
        let schema = Arc::new(Schema::new(fields));
        let format = FileFormat::new(schema.clone())?;
        let mut output = Output::new(&tables.staging, &self.table, &format).in_place_of(file);
        for group in scan.groups() {
            let mut batches = Vec::new();
            scan.read(group, None, |batch| {
                let ids = Cells::of(&batch, "__id__")?;
                let mut arrays = batch.columns().to_vec();
                for column in self.columns.values() {
                    arrays.push(column.values(&ids, batch.num_rows())?);
                }
                batches.push(RecordBatch::try_new(schema.clone(), arrays)?);
                Ok(())
            })?;
            output.append_batches(&batches)?;
        }
        output.finish()
    }
}
