//! Finds the columns that have had only nulls, and that an input's schema calls dates or timestamps.
//!
//! A destination makes them of that type, in place of text. Their first values still decide, since a schema may only
//! guess: pandas gives an empty column of times no zone. It calls any other empty column one of doubles, and DuckDB one
//! of integers, so those types are not taken at all.

use std::collections::BTreeMap;

use crate::input::ColumnKinds;
use crate::rules::Rules;
use crate::schema::plan::{ColumnId, ColumnRole, Schema, StoredAs, StoredType, TableId, TimeTypes};

pub fn awaited_times(
    schema: &Schema,
    kinds: &ColumnKinds,
    rules: &Rules,
    time_types: TimeTypes,
) -> BTreeMap<(TableId, ColumnId), StoredType> {
    let mut awaited = BTreeMap::new();
    if !rules.detects_times() {
        return awaited;
    }
    let tables = &schema.tables;
    for (path, declared) in kinds.declared.times(rules) {
        let time = StoredType::from(declared);
        if !matches!(time, StoredType::Time(kind) if time_types.has(kind)) {
            continue;
        }
        for stored in schema.matches(&path) {
            if let StoredAs::Column { table, column } = stored {
                awaited.insert((table, column), time);
            }
        }
        let copy = ColumnRole::Carried(path);
        for (id, table) in tables.iter_enumerated() {
            awaited.extend(table.column(&copy).map(|column| ((id, column), time)));
        }
    }
    awaited.retain(|&(table, column), _| tables[table].columns[column].types.is_empty());
    awaited
}
