//! Types the columns of dates and timestamps that have had only nulls, where an input's schema says what they are.
//!
//! Other types wait for a value: pandas calls any empty column one of doubles, and DuckDB one of integers.

use crate::schema::plan::{ColumnRole, Limits, Plan, Schema, StoredAs, ValueType, ValueTypes};

/// They become what the first such value would make them.
pub fn type_empty_columns(schema: &mut Schema, plan: &Plan, limits: &Limits) {
    for (path, to) in plan.column_kinds.declared.times(&plan.rules) {
        let types = ValueTypes::default().with(ValueType::from(to));
        if !types
            .time_kind()
            .is_some_and(|kind| limits.time_types.has(kind))
        {
            continue;
        }
        let mut columns = Vec::new();
        for stored in schema.matches(&path) {
            if let StoredAs::Column { table, column } = stored {
                columns.push((table, column));
            }
        }
        let copy = ColumnRole::Carried(path);
        for (id, table) in schema.tables.iter_enumerated() {
            columns.extend(table.column(&copy).map(|column| (id, column)));
        }
        for (table, column) in columns {
            let column = &mut schema.tables[table].columns[column];
            if column.types.is_empty() {
                column.types = types;
            }
        }
    }
}
