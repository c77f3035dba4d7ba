//! How a schema has changed, and what was decided for the user on the way, in words.

use super::{Column, Link, Schema, Table};
use crate::destructure::{Class, Nesting};
use crate::rules::{Path, Rules};
use crate::words::some_of;

/// With more child tables than this under one, the keys are likely to be data.
const MANY_TABLES: usize = 100;

fn type_name(column: &Column) -> &'static str {
    Some(column.declared().sql()).filter(|name| !name.is_empty()).unwrap_or("no type")
}

fn data_columns(table: &Table) -> impl Iterator<Item = &Column> {
    table.columns.iter().filter(|column| column.purpose.path().is_some())
}

/// The tables of a schema, each with the table of the same name in an earlier one.
fn paired<'a>(before: &'a Schema, after: &'a Schema) -> impl Iterator<Item = (Option<&'a Table>, &'a Table)> {
    after.tables.iter().map(|table| {
        (before.table_of(&table.nest).map(|number| &before.tables[number]).filter(|old| old.name == table.name), table)
    })
}

fn earlier<'a>(old: Option<&'a Table>, column: &Column) -> Option<&'a Column> {
    old.and_then(|old| Some(&old.columns[old.column(&column.purpose)?]))
}

pub fn changes(before: &Schema, after: &Schema) -> Vec<String> {
    let mut changes = Vec::new();
    for (old, table) in paired(before, after) {
        if old.is_none() {
            let columns: Vec<&str> = data_columns(table).map(|column| column.name.as_str()).collect();
            changes.push(format!("new table {} ({})", table.name, columns.join(", ")));
            continue;
        }
        changes.extend(data_columns(table).filter_map(|column| match earlier(old, column) {
            None => Some(format!("new column {}.{} ({})", table.name, column.name, type_name(column))),
            Some(old) if old.declared() == column.declared() => None,
            Some(old) => {
                Some(format!("new type for {}.{}: {} → {}", table.name, column.name, type_name(old), type_name(column)))
            }
        }));
    }
    let dropped = paired(after, before).filter(|(new, _)| new.is_none());
    changes.extend(dropped.map(|(_, table)| format!("dropped table {}", table.name)));
    changes
}

fn is_map(link: &&Link) -> bool {
    link.nesting == Nesting::Map
}

/// What was decided since `before`.
pub fn decisions(before: &Schema, after: &Schema, rules: &Rules) -> Vec<String> {
    let [mut maps, mut renamed, mut mixed, mut huge, mut full, mut crowded]: [Vec<String>; 6] = Default::default();
    for ((old, table), paths) in paired(before, after).zip(after.table_paths(1)) {
        let path = paths.into_iter().next().unwrap_or_default();
        let has_become = |test: fn(&Table) -> bool| test(table) && !old.is_some_and(test);
        let wanted = table.nest.wanted_name(&after.root, rules.names.unwrap_or_default());
        if old.is_none() && wanted != table.name {
            renamed.push(format!("table {wanted} is {}", table.name));
        }
        if has_become(|table| table.is_full) {
            full.push(table.name.clone());
        }
        if has_become(|table| table.links.len() > MANY_TABLES) {
            crowded.push(path.to_string());
        }
        let known_maps: foldhash::HashSet<&Path> =
            old.iter().flat_map(|old| &old.links).filter(is_map).map(|link| &link.path).collect();
        let new_maps = table.links.iter().filter(is_map).filter(|link| !known_maps.contains(&link.path));
        maps.extend(
            new_maps.map(|link| path.join(&link.path)).filter(|path| !rules.map.contains(path)).map(String::from),
        );
        for column in data_columns(table) {
            let (old, name) = (earlier(old, column), format!("{}.{}", table.name, column.name));
            let has_become = |test: fn(&Column) -> bool| test(column) && !old.is_some_and(test);
            if has_become(Column::is_substitute) {
                renamed.extend(column.purpose.path().map(|path| format!("{path} is {name}")));
            }
            if has_become(|column| column.classes.is_mixed()) {
                mixed.push(format!("{name} ({})", column.classes.names().join(", ")));
            }
            if has_become(|column| column.classes.has(Class::Digits)) {
                huge.push(name);
            }
        }
    }
    let spilling = Vec::from_iter((after.is_full && !before.is_full).then(|| after.root.clone()));
    let lists = [
        (maps, "maps, stored as a row an entry with the key in __key__ (--no-map PATH overrules)"),
        (crowded, "very many tables; if the keys at this path are data, `rebuild --map PATH` gives one"),
        (renamed, "renamed, since the name is taken or SQLite cannot take it"),
        (mixed, "mixed types, so no declared type"),
        (huge, "integers beyond 64 bits, stored as TEXT"),
        (full, "at SQLite's limit of 2,000 columns, so further keys spill as JSON into the column __spill__"),
        (spilling, "at the limit of 1,000 tables, so further nested values spill into their parent's __spill__"),
    ];
    lists.iter().filter(|(list, _)| !list.is_empty()).map(|(list, what)| format!("{what}: {}", some_of(list))).collect()
}
