//! What inferring a schema has decided for the user.

use foldhash::HashSet;

use super::note::{Note, Notes};
use crate::rules::{Path, PinnedChild, PinnedColumn};
use crate::schema::plan::{
    Column, Nesting, PinnedTables, Plan, ROOT_TABLE, Schema, Table, ValueType, ValueTypes,
    WantedNames,
};

/// An object with more nested values than this may be a map that was not detected.
const MANY_TABLES: usize = 100;

#[derive(Default)]
struct Decisions {
    maps: Vec<Path>,
    crowded: Vec<Path>,
    renamed: Vec<(String, String)>,
    unpinned: Vec<String>,
    mixed: Vec<(String, Vec<&'static str>)>,
    huge: Vec<String>,
    long_decimals: Vec<String>,
    full: Vec<String>,
}

/// Notes on what the plan has, and the schema `before` it had not.
pub fn layout_notes(before: &Schema, plan: &Plan) -> Vec<Note> {
    let after = &plan.schema;
    let mut decisions = Decisions::default();
    let wanted = WantedNames::new(&plan.rules, after);
    let pinned = PinnedTables::of(&plan.rules);
    for ((id, table), paths) in after.tables.iter_enumerated().zip(after.table_paths(1)) {
        let old = before.counterpart(table);
        let pinned_table = pinned.table(table);
        if old.is_none() && pinned_table.is_none() && plan.rules.pinned.is_some() {
            decisions.unpinned.push(format!("the table {}", table.name));
        }
        let is_pinned_root = plan
            .rules
            .pinned
            .as_ref()
            .is_some_and(|pin| pin.is_for(&after.root));
        let name = match pinned_table.filter(|_| id != ROOT_TABLE || is_pinned_root) {
            Some(pinned) => pinned.name.clone(),
            None => wanted.table(after, id).name(),
        };
        if old.is_none() && name != table.name {
            let renamed = (format!("table {name}"), table.name.clone());
            decisions.renamed.push(renamed);
        }
        let path = paths.into_iter().next().unwrap_or_default();
        let children = pinned_table.map_or(&[][..], |pinned| &pinned.children);
        decisions.add_table(old, table, &path, plan, children);
        for column in table.data_columns() {
            let old = old.and_then(|old| old.counterpart(column));
            let pinned = pinned.column(table, column);
            if old.is_none() && pinned.is_none() && pinned_table.is_some() {
                decisions
                    .unpinned
                    .push(format!("the column {}.{}", table.name, column.name));
            }
            let listed = pinned.map(|pinned| ValueTypes::of_pinned(&pinned.types));
            if listed.is_some_and(|listed| {
                !listed.covers(column.types) && old.is_none_or(|old| listed.covers(old.types))
            }) {
                let place = format!("another type in {}.{}", table.name, column.name);
                decisions.unpinned.push(place);
            }
            if old.is_none_or(|old| old.name != column.name)
                && let (Some(path), Some(wanted)) =
                    (column.role.path(), wanted.column(id, &column.role))
                && pinned.map_or(wanted.name, PinnedColumn::name) != column.name
            {
                let name = format!("{}.{}", table.name, column.name);
                decisions.renamed.push((path.to_string(), name));
            }
            decisions.add_column(old, column, table);
        }
    }
    let mut notes = Vec::new();
    notes.add_list(decisions.maps, Note::MapsDetected);
    notes.add_list(decisions.crowded, Note::ManyTables);
    notes.add_list(decisions.renamed, Note::Renamed);
    notes.add_list(decisions.unpinned, Note::Unpinned);
    notes.add_list(decisions.mixed, Note::MixedTypes);
    notes.add_list(decisions.huge, Note::HugeIntegers);
    notes.add_list(decisions.long_decimals, Note::LongDecimals);
    notes.add_list(decisions.full, Note::ColumnsSpill);
    if after.is_full && !before.is_full {
        notes.push(Note::TablesSpill(after.root.clone()));
    }
    notes
}

fn map_keys(table: &Table) -> impl Iterator<Item = &Path> {
    table
        .links
        .iter()
        .filter(|link| link.nesting == Nesting::Map)
        .map(|link| &link.path)
}

impl Decisions {
    fn add_table(
        &mut self,
        old: Option<&Table>,
        table: &Table,
        path: &Path,
        plan: &Plan,
        pinned: &[PinnedChild],
    ) {
        let has_become = |test: fn(&Table) -> bool| test(table) && !old.is_some_and(test);
        if has_become(|table| table.is_full) {
            self.full.push(table.name.clone());
        }
        if has_become(|table| table.links.len() > MANY_TABLES) {
            self.crowded.push(path.clone());
        }
        let known_maps: HashSet<&Path> = old.into_iter().flat_map(map_keys).collect();
        for keys in map_keys(table).filter(|keys| !known_maps.contains(keys)) {
            let map = path.join(keys);
            let is_pinned =
                |child: &PinnedChild| child.holds == Nesting::Map && child.field == *keys;
            let is_ruled = plan.rules.map.contains(&map) || plan.rules.map_of_lists.contains(&map);
            if !is_ruled && !pinned.iter().any(is_pinned) {
                self.maps.push(map);
            }
        }
    }

    fn add_column(&mut self, old: Option<&Column>, column: &Column, table: &Table) {
        let has_become = |test: fn(&Column) -> bool| test(column) && !old.is_some_and(test);
        let name = || format!("{}.{}", table.name, column.name);
        if has_become(|column| column.types.is_mixed()) {
            self.mixed.push((name(), column.types.names()));
        }
        if has_become(|column| column.types.has(ValueType::Digits)) {
            self.huge.push(name());
        }
        if has_become(|column| column.types.decimal().is_some() && column.declared().is_none()) {
            self.long_decimals.push(name());
        }
    }
}
