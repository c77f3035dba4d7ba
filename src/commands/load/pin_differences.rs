//! How the stored tables of a root differ from those that a rules file pins.

use std::collections::BTreeMap;

use crate::base::advice::shell_words;
use crate::base::error::Result;
use crate::rules::{MapChoice, PinnedType, Rules, site_of};
use crate::schema::plan::{
    Column, ColumnId, ColumnRole, PinnedTables, Plan, Schema, Table, TableId, ValueTypes,
};
use crate::store::catalog::{Root, RootId, Store};

/// Each is a phrase about the stored tables. What they only lack is no difference, since a load can add it.
#[derive(Default)]
pub struct PinDifferences {
    /// What only a new layout can change.
    pub conflicts: Vec<String>,
    /// The tables, columns and types that they have beyond the pinned ones.
    pub extras: Vec<String>,
    /// The tables whose columns would end up in another order.
    pub reordered: Vec<String>,
}

/// The types of each column in the order of its fields. It is empty where a column holds values of any type.
pub fn stored_types(
    store: &dyn Store,
    root: RootId,
    schema: &Schema,
    table: TableId,
) -> Result<BTreeMap<ColumnId, Vec<PinnedType>>> {
    let columns = store.columns(root, schema, table, false)?.into_iter();
    Ok(columns
        .filter_map(|stored| stored.column.zip(stored.field_types))
        .collect())
}

impl PinDifferences {
    /// `pinned` is the plan that an empty destination would start with.
    pub fn find(store: &dyn Store, root: &Root, schema: &Schema, pinned: &Plan) -> Result<Self> {
        let mut found = Self::default();
        found.compare_rules(&root.rules, &pinned.rules);
        found.compare_maps(root, pinned)?;
        let lists = PinnedTables::of(&pinned.rules);
        let pinned = &pinned.schema;
        let names = foldhash::HashSet::from_iter(pinned.tables.iter().map(|table| &table.name));
        for (id, table) in schema.tables.iter_enumerated() {
            let name = &table.name;
            let Some(wanted) = pinned.table_of(&table.key).map(|id| &pinned.tables[id]) else {
                if names.contains(name) {
                    found.conflict(format!("the table {name} is for other keys"));
                }
                found.extras.push(format!("the table {name}"));
                continue;
            };
            if wanted.name != *name {
                found.conflict(format!("the table {} is called {name}", wanted.name));
            }
            for link in &table.links {
                let child = pinned.table_of(&schema.tables[link.table].key);
                if child.is_some_and(|child| !wanted.has_link(&link.path, link.nesting, child)) {
                    found
                        .extras
                        .push(format!("the rows below {name}.{}", link.path));
                }
            }
            let typed = stored_types(store, root.id, schema, id)?;
            for (id, column) in table.columns.iter_enumerated() {
                let list = lists.column(table, column).map(|pinned| &pinned.types[..]);
                found.compare_column(table, column, wanted);
                if let Some(list) = list {
                    let place = format!("{name}.{}", column.name);
                    found.compare_types(&place, column, typed.get(&id), list);
                }
            }
            if !is_in_order(table, wanted) {
                found
                    .reordered
                    .push(format!("another order of columns in {name}"));
            }
        }
        Ok(found)
    }

    fn conflict(&mut self, phrase: String) {
        self.conflicts.push(phrase);
    }

    /// A pinned schema comes with all its layout rules. The stored rows may rest on one that it lacks.
    fn compare_rules(&mut self, stored: &Rules, given: &Rules) {
        let kept = [given.flags(), stored.without_layout().flags()].concat();
        let kept = foldhash::HashSet::from_iter(kept);
        for flag in stored.flags().iter().filter(|flag| !kept.contains(*flag)) {
            self.conflict(format!("they have the rule {}", shell_words(flag)));
        }
    }

    fn compare_maps(&mut self, root: &Root, pinned: &Plan) -> Result<()> {
        for (site, &stored) in &root.maps {
            let is_settled = match (stored, pinned.maps.get(site)) {
                (_, None | Some(MapChoice::Open)) => true,
                (MapChoice::Open, Some(MapChoice::Record)) => true,
                (stored, Some(&wanted)) => stored == wanted,
            };
            if !is_settled {
                let (keys, _) = site_of(site)?;
                self.conflict(format!(
                    "the objects at {keys} are of the kind \"{stored}\""
                ));
            }
        }
        Ok(())
    }

    fn compare_column(&mut self, table: &Table, column: &Column, wanted: &Table) {
        let Some(field) = column.role.path() else {
            return;
        };
        let name = &column.name;
        let place = format!("{}.{name}", table.name);
        match wanted.counterpart(column) {
            Some(pinned) if pinned.name == *name => {}
            Some(pinned) => {
                let wanted = format!("{}.{}", table.name, pinned.name);
                self.conflict(format!("the column {wanted} is called {name}"));
            }
            None if wanted
                .data_columns()
                .any(|other| other.name.eq_ignore_ascii_case(name)) =>
            {
                self.conflict(format!("the column {place} has the field {field}"));
            }
            None => self.extras.push(format!("the column {place}")),
        }
    }

    fn compare_types(
        &mut self,
        place: &str,
        column: &Column,
        typed: Option<&Vec<PinnedType>>,
        list: &[PinnedType],
    ) {
        let own = typed.cloned().unwrap_or_else(|| column.types.pinned());
        let [stored, pinned] = [&own[..], list].map(ValueTypes::of_pinned);
        let first = |list: &[PinnedType]| ValueTypes::of_pinned(&list[..list.len().min(1)]);
        let are_alike = |a: ValueTypes, b: ValueTypes| a.covers(b) || b.covers(a);
        let names = Vec::from_iter(own.iter().map(ToString::to_string)).join(" and ");
        if !are_alike(stored, pinned) || (typed.is_some() && !are_alike(first(&own), first(list))) {
            self.conflict(format!("the column {place} is {names}"));
        } else if !pinned.covers(stored) {
            self.extras.push(format!("{names} in {place}"));
        }
    }
}

/// Whether the pinned order is that of the stored columns, with the missing ones after them.
fn is_in_order(table: &Table, wanted: &Table) -> bool {
    let stored = data_roles(table).filter(|role| wanted.column(role).is_some());
    stored
        .zip(data_roles(wanted))
        .all(|(ours, theirs)| ours == theirs)
}

fn data_roles(table: &Table) -> impl Iterator<Item = &ColumnRole> {
    let ranked = table.ranked_columns().into_iter();
    let roles = ranked.map(|column| &table.columns[column].role);
    roles.filter(|role| role.path().is_some())
}
