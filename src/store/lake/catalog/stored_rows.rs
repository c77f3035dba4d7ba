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
    ColumnProfile, DocumentReader, Documents, RootId, RowIds, StoredColumn, Visit, example,
};
use crate::store::lake::catalog_files::Shapes;
use crate::store::lake::transaction::Lake;

const MOST_SAMPLED_VALUES: usize = 200;

pub fn used_parts(
    lake: &Lake,
    root: RootId,
    table: TableId,
    mut parts: Vec<Part>,
) -> Result<Vec<Part>> {
    let shapes = Shapes::read(&lake.tables, root)?;
    parts.retain(|part| shapes.with_part(part).next().is_some());
    // The list does not say which table a shape is of. If one part is used, it is by this table or does no harm.
    if parts.len() > 1 {
        let name = lake.root(root).schema.tables[table].name.clone();
        let mut numbers = HashSet::default();
        lake.tables.read(&name, Some(&["__shape__"]), |batch| {
            let cells = Cells::of(&batch, "__shape__")?;
            numbers.extend((0..batch.num_rows()).map(|row| cells.integer(row)));
            Ok(())
        })?;
        parts.retain(|part| shapes.with_part(part).any(|shape| numbers.contains(&shape)));
    }
    Ok(parts)
}

pub fn read_documents(
    lake: &Lake,
    root: RootId,
    schema: &Schema,
    documents: Documents,
    visit: &mut Visit,
) -> Result<()> {
    let ledger = lake.ledger(root)?;
    let documents = &ledger.select(documents);
    if documents.is_empty() {
        return Ok(());
    }
    let layouts = lake.root(root).layouts.clone();
    let mut sorted = SortedRows::new(&lake.tables, schema, &layouts, &ledger, documents)?;
    let shapes = Rc::new(Shapes::read(&lake.tables, root)?);
    let shared = IndexedRows::of_all(sorted.shared_rows()?, schema);
    let mut reader = DocumentReader::new(RowWindow::default(), schema);
    for (window, stretch) in sorted.windows.clone().into_iter().enumerate() {
        lake.tables.monitor.check()?;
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
            lake.tables.monitor.advance(1);
            if let Some(entry) = lake.entry(&ledger, document) {
                visit(entry, &mut reader)?;
            }
        }
    }
    Ok(())
}

pub fn latest_values(
    lake: &Lake,
    root: RootId,
    column: ColumnId,
    limit: usize,
    skips_repeats: bool,
    visit: &mut dyn FnMut(Value),
) -> Result<()> {
    let ledger = lake.ledger(root)?;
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
    let state = lake.root(root);
    let layout = &state.layouts[ROOT_TABLE];
    let set = &layout.columns[column];
    let names: Vec<&str> = set
        .all()
        .map(|field| layout.fields[field].name.as_str())
        .chain(["__id__"])
        .collect();
    lake.tables.read(
        &state.schema.tables[ROOT_TABLE].name,
        Some(&names),
        |batch| {
            let ids = Cells::of(&batch, "__id__")?;
            let cells = ColumnCells::new(&batch, set, &layout.fields)?;
            for row in (0..batch.num_rows()).filter(|&row| latest.contains(ids.bytes(row))) {
                visit(cells.get(row).value());
            }
            Ok(())
        },
    )
}

pub fn each_row_id(lake: &Lake, table: &str, visit: &mut dyn FnMut(RowIds)) -> Result<()> {
    let names = ["__id__", "__parent_id__"];
    let mut number = 0;
    lake.tables.read(table, Some(&names), |batch| {
        let [ids, parent_ids] = Cells::of_each(&batch, names)?;
        for row in 0..batch.num_rows() {
            visit(RowIds {
                number,
                id: ids.string(row).unwrap_or_default(),
                parent_id: parent_ids.string(row),
                is_orphan: false,
            });
            number += 1;
        }
        Ok(())
    })
}

pub fn columns(
    lake: &Lake,
    root: RootId,
    table: TableId,
    with_profiles: bool,
) -> Result<Vec<StoredColumn>> {
    let state = lake.root(root);
    let layout = &state.layouts[table];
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
    lake.tables
        .read(&state.schema.tables[table].name, None, |batch| {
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
