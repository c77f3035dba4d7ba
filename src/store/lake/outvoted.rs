//! Finds the columns of Delta tables whose type no longer suits their values.

use super::transaction::Lake;
use crate::base::error::Result;
use crate::json::{Kind, number};
use crate::rows::columnar::{Cells, FieldLayout, FieldPositions, TypedValue};
use crate::schema::plan::{Census, Column, PinnedTables, Schema, Table, TimeTypes, ValueType};
use crate::store::catalog::{RootCommit, RootId};

/// Up to so many documents, the values are counted after every load.
const FEW_DOCUMENTS: u64 = 100_000;

/// Counting reads whole columns, so in a large table it waits until a fiftieth or so of the documents are new.
pub fn is_count_due(lake: &Lake, commit: &RootCommit) -> Result<bool> {
    let stored = lake.count_documents(commit.root.id)?;
    let Some(inputs) = commit.inputs.as_ref().filter(|_| stored > FEW_DOCUMENTS) else {
        return Ok(true);
    };
    let step = stored.next_power_of_two() / 64;
    let counts = inputs.changes.counts;
    let changed = counts.updated + counts.removed;
    Ok(changed >= step || stored.saturating_sub(counts.added) / step != stored / step)
}

/// The outvoted columns, as `table.column`. None if a table forbids writing its rows again.
pub fn find_outvoted(lake: &Lake, root: RootId) -> Result<Vec<String>> {
    let state = lake.root(root);
    let schema = &state.schema;
    let pinned = PinnedTables::of(&state.root.rules);
    let mut outvoted = Vec::new();
    for (table, layout) in schema.tables.iter().zip(&state.layouts) {
        let columns = table.columns.iter().zip(&layout.columns);
        let columns = columns.filter(|(_, set)| set.rich.is_none());
        let has_pinned_type = |column| {
            pinned
                .column(table, column)
                .is_some_and(|own| !own.types.is_empty())
        };
        let columns = columns.filter(|(column, _)| !has_pinned_type(column));
        let mixed = columns.filter(|(_, set)| set.siblings().any(|field| Some(field) != set.exact));
        let mixed: Vec<_> = mixed.collect();
        for ((column, set), census) in mixed.iter().zip(count_stored(lake, table, layout, &mixed)?)
        {
            if set.is_outvoted(&census) {
                outvoted.push(format!("{}.{}", table.name, column.name));
            }
        }
    }
    if !outvoted.is_empty() && !may_rewrite(lake, schema) {
        outvoted.clear();
    }
    Ok(outvoted)
}

fn may_rewrite(lake: &Lake, schema: &Schema) -> bool {
    let open = lake.tables.open.borrow();
    schema.tables.iter().all(|table| {
        let Some(open) = open.get(&table.name) else {
            return true;
        };
        let (Some(log), Some(version)) = (&lake.log, &open.version) else {
            return true;
        };
        let mut cleared = open.files.clone();
        cleared.clear(open.files.edit.fields.clone());
        log.check(&table.name, version, &cleared).is_ok()
    })
}

fn count_stored(
    lake: &Lake,
    table: &Table,
    layout: &FieldLayout,
    columns: &[(&Column, &FieldPositions)],
) -> Result<Vec<Census>> {
    let mut censuses = vec![Census::default(); columns.len()];
    let mut fields = Vec::new();
    for (position, (_, set)) in columns.iter().enumerate() {
        let holders = set.all().filter(|&field| Some(field) != set.exact);
        fields.extend(holders.map(|field| (position, layout.fields[field].name.as_str())));
    }
    if fields.is_empty() {
        return Ok(censuses);
    }
    let names: Vec<&str> = fields.iter().map(|&(_, name)| name).collect();
    lake.tables.read(&table.name, Some(&names), |batch| {
        for &(position, name) in &fields {
            let cells = Cells::of(&batch, name)?;
            for row in 0..batch.num_rows() {
                count(cells.get(row), columns[position].0, &mut censuses[position]);
            }
        }
        Ok(())
    })?;
    Ok(censuses)
}

fn count(cell: TypedValue, column: &Column, census: &mut Census) {
    let is_digits = |text| {
        column.types.has(ValueType::Digits)
            && number::kind_of(text) == Some(Kind::Integer)
            && number::to_integer(text).is_none()
    };
    match cell {
        TypedValue::Null | TypedValue::Binary(_) => {}
        TypedValue::Boolean(_) => census.add(ValueType::Boolean, 1),
        TypedValue::Integer(_) | TypedValue::Real(_) => census.add(ValueType::Integer, 1),
        TypedValue::Text(text) if is_digits(text) => census.add(ValueType::Digits, 1),
        TypedValue::Text(text) => census.add_string(text, TimeTypes::None),
    }
}
