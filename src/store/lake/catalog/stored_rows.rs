//! Reads the data tables of a lake.

use std::rc::Rc;

use foldhash::HashSet;

use super::columns::ColumnCells;
use super::sorting::SortedRows;
use super::window::{IndexedRows, RowWindow};
use crate::base::error::Result;
use crate::base::value::Value;
use crate::rows::columnar::{Cells, Field};
use crate::schema::plan::{ColumnId, Part, ROOT_TABLE, Schema, StoredType, TableId};
use crate::store::catalog::{
    ColumnProfile, DocumentReader, Documents, Entry, Ledger, Root, RootId, StoredColumn,
    StoredRows, Visit, example,
};
use crate::store::lake::catalog_files::Shapes;
use crate::store::lake::state::LakeFormat;
use crate::store::lake::transaction::Lake;

const MOST_SAMPLED_VALUES: usize = 200;

impl StoredRows for Lake {
    fn schema(&self, root: &Root) -> Result<Schema> {
        Ok(self.root(root.id).schema.clone())
    }

    fn used_parts(&self, root: RootId, table: TableId, mut parts: Vec<Part>) -> Result<Vec<Part>> {
        let shapes = Shapes::read(&self.tables, root)?;
        parts.retain(|part| shapes.with_part(part).next().is_some());
        // The list does not say which table a shape is of. If one part is used, it is by this table or does no harm.
        if parts.len() > 1 {
            let name = self.root(root).schema.tables[table].name.clone();
            let mut numbers = HashSet::default();
            self.tables.read(&name, Some(&["__shape__"]), |batch| {
                let cells = Cells::of(&batch, "__shape__")?;
                numbers.extend((0..batch.num_rows()).map(|row| cells.integer(row)));
                Ok(())
            })?;
            parts.retain(|part| shapes.with_part(part).any(|shape| numbers.contains(&shape)));
        }
        Ok(parts)
    }

    fn lost_tables(&self, schema: &Schema) -> Result<Vec<String>> {
        let open = self.tables.open.borrow();
        let is_whole = |name: &str| match (open.get(name), self.format) {
            (Some(table), LakeFormat::Parquet) => !table.files.found.is_empty(),
            (Some(table), LakeFormat::Delta) => table.version.as_ref().is_some_and(|version| {
                // A column that a RESTORE has taken reads as NULL, which is damage to the documents that had a value.
                self.state.borrow().restored.contains(name)
                    || table
                        .files
                        .edit
                        .fields
                        .iter()
                        .all(|field| version.columns.contains(&field.name))
            }),
            (None, _) => false,
        };
        Ok(schema
            .tables
            .iter()
            .map(|table| table.name.clone())
            .filter(|name| !is_whole(name))
            .collect())
    }

    fn is_lost(&self, entry: &Entry) -> bool {
        entry.is_damaged
    }

    fn read(
        &self,
        root: RootId,
        schema: &Schema,
        documents: Documents,
        visit: &mut Visit,
    ) -> Result<()> {
        let ledger = self.ledger(root)?;
        let documents = match documents {
            Documents::All => &self.documents(root)?,
            Documents::These(documents) => documents,
        };
        if documents.is_empty() {
            return Ok(());
        }
        let layouts = self.root(root).layouts.clone();
        let mut sorted = SortedRows::new(&self.tables, schema, &layouts, &ledger, documents)?;
        let shapes = Rc::new(Shapes::read(&self.tables, root)?);
        let shared = IndexedRows::of_all(sorted.shared_rows()?, schema);
        let mut reader = DocumentReader::new(RowWindow::default(), schema);
        for (window, stretch) in sorted.windows.clone().into_iter().enumerate() {
            self.tables.monitor.check()?;
            let mut tables = IndexedRows::of_all(sorted.rows(window)?, schema);
            for (table, _) in schema
                .tables
                .iter_enumerated()
                .filter(|(_, table)| table.is_in_shared())
            {
                tables[table] = Rc::clone(&shared[table]);
            }
            reader.assembler.source = Box::new(RowWindow::new(tables, Rc::clone(&shapes)));
            for &document in &documents[stretch] {
                self.tables.monitor.advance(1);
                visit(self.entry(document)?, &mut reader)?;
            }
        }
        Ok(())
    }

    fn latest_values(
        &self,
        root: RootId,
        schema: &Schema,
        column: ColumnId,
        limit: usize,
        skips_repeats: bool,
        visit: &mut dyn FnMut(Value),
    ) -> Result<()> {
        let ledger = self.ledger(root)?;
        let is_wanted = |document: &_| {
            !skips_repeats
                || ledger
                    .entry(*document)
                    .is_some_and(|entry| entry.repeat == 0)
        };
        let latest: HashSet<&[u8]> = ledger
            .documents()
            .rev()
            .filter(is_wanted)
            .take(limit)
            .map(|document| ledger.id(document))
            .collect();
        let layout = self.root(root).layouts[ROOT_TABLE].clone();
        let set = &layout.columns[column];
        let names: Vec<&str> = set
            .all()
            .map(|field| layout.fields[field].name.as_str())
            .chain(["__id__"])
            .collect();
        self.tables
            .read(&schema.tables[ROOT_TABLE].name, Some(&names), |batch| {
                let ids = Cells::of(&batch, "__id__")?;
                let cells = ColumnCells::new(&batch, set, &layout.fields)?;
                for row in (0..batch.num_rows()).filter(|&row| latest.contains(ids.bytes(row))) {
                    visit(cells.get(row).value());
                }
                Ok(())
            })
    }

    fn count_rows(&self, schema: &Schema, table: TableId) -> Result<i64> {
        Ok(self.tables.count_rows(&schema.tables[table].name)? as i64)
    }

    fn each_row_id(
        &self,
        schema: &Schema,
        table: TableId,
        visit: &mut dyn FnMut(i64, String, bool),
    ) -> Result<()> {
        let mut number = 0;
        self.tables
            .read(&schema.tables[table].name, Some(&["__id__"]), |batch| {
                let ids = Cells::of(&batch, "__id__")?;
                for row in 0..batch.num_rows() {
                    visit(number, ids.string(row).unwrap_or_default(), false);
                    number += 1;
                }
                Ok(())
            })
    }

    fn columns(
        &self,
        root: RootId,
        schema: &Schema,
        table: TableId,
        with_profiles: bool,
    ) -> Result<Vec<StoredColumn>> {
        let layout = self.root(root).layouts[table].clone();
        let stored = |field: &Field| StoredColumn {
            name: field.name.clone(),
            declared: field.kind.sql(),
            column: None,
            profile: None,
        };
        let mut columns: Vec<StoredColumn> = layout.fields.iter().map(stored).collect();
        for (column, set) in layout.columns.iter_enumerated() {
            for field in set.all().chain([set.main]) {
                columns[field].column = Some(column);
            }
        }
        if !with_profiles {
            return Ok(columns);
        }
        let mut seen = vec![(0, Vec::new()); columns.len()];
        self.tables
            .read(&schema.tables[table].name, None, |batch| {
                for (field, (filled, examples)) in layout.fields.iter().zip(&mut seen) {
                    let Some(array) = batch.column_by_name(&field.name) else {
                        continue;
                    };
                    *filled += (array.len() - array.logical_null_count()) as i64;
                    let cells = Cells::new(array, &field.name)?;
                    let values = (0..array.len()).filter_map(|row| {
                        example(cells.get(row).value(), field.kind == StoredType::Boolean)
                    });
                    let room = MOST_SAMPLED_VALUES - examples.len();
                    examples.extend(values.take(room));
                }
                Ok(())
            })?;
        for (column, (filled, examples)) in columns.iter_mut().zip(seen) {
            column.profile = Some(ColumnProfile::new(filled, &examples));
        }
        Ok(columns)
    }
}
