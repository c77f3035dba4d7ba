//! Adds the tables, links and columns that are needed to a schema, within a destination's limits.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::columns::{add_columns, ensure_bookkeeping};
use super::need::{Need, TableNeeds};
use super::needs::Needs;
use crate::rules::{Path, Rules};
use crate::schema::plan::{
    ColumnRole, KeyId, Limits, Link, Nesting, ROOT_STATE, ROOT_TABLE, Schema, Table, TableId,
    TableKey, ValueType, WantedNames,
};

/// Returns how many rows the documents have in each table, counting a shared object wherever it occurs.
pub fn grow(
    schema: &mut Schema,
    needs: &Needs,
    rules: &Rules,
    limits: &mut Limits,
) -> BTreeMap<TableId, u64> {
    let admitted = add_tables(schema, needs, limits);
    for (role, _) in ColumnRole::LINEAGE.into_iter().filter(|_| rules.lineage) {
        ensure_bookkeeping(&mut schema.tables[ROOT_TABLE], role);
    }
    let nothing = TableNeeds::default();
    let mut in_order = BTreeMap::new();
    for (key, &table) in &admitted {
        in_order.insert(table, needs.tables.get(key).unwrap_or(&nothing));
    }
    for (&table, table_needs) in &in_order {
        add_links(schema, table, table_needs, &admitted);
    }
    let wanted = WantedNames::new(rules, schema);
    name_tables(schema, &wanted, limits);
    for (&id, table_needs) in &in_order {
        let table = &mut schema.tables[id];
        let wanted = |role: &ColumnRole| wanted.column(id, role).unwrap_or_default();
        add_columns(table, table_needs, rules, &wanted, limits);
    }
    complete_bookkeeping(schema, rules);
    in_order
        .into_iter()
        .map(|(table, table_needs)| (table, table_needs.rows - table_needs.spread_elements))
        .collect()
}

/// Call it once the tables have their links.
pub fn complete_bookkeeping(schema: &mut Schema, rules: &Rules) {
    for table in &mut schema.tables {
        if table.parents.len() > 1 {
            ensure_bookkeeping(table, ColumnRole::ParentTable);
        }
        if rules.has_integer_ids() {
            declare_integer_ids(table);
        }
    }
}

fn declare_integer_ids(table: &mut Table) {
    for column in &mut table.columns {
        if column.role.holds_ids() {
            column.types = column.types.with(ValueType::Integer);
        }
    }
}

/// Names the tables that have none yet: first those that a rule names, and then the others in their order.
pub fn name_tables(schema: &mut Schema, wanted: &WantedNames, limits: &mut Limits) {
    let mut unnamed = Vec::new();
    for (id, table) in schema.tables.iter_enumerated() {
        if table.name.is_empty() {
            unnamed.push((id, wanted.table(schema, id)));
        }
    }
    unnamed.sort_by_key(|(id, wanted)| (*id != ROOT_TABLE, !wanted.is_given));
    for (id, wanted) in unnamed {
        schema.tables[id].name = limits.names.claim_table(&wanted);
    }
}

/// Adds a table with the columns that every row has, unless it is there. Its name is left for `name_tables`.
pub fn ensure_table(schema: &mut Schema, key: &TableKey, limits: &mut Limits) -> TableId {
    if let Some(table) = schema.table_of(key) {
        return table;
    }
    limits.names.table_count += 1;
    let mut table = Table::new(String::new(), key.clone());
    ensure_bookkeeping(&mut table, ColumnRole::Id);
    ensure_bookkeeping(&mut table, ColumnRole::Shape);
    if key.has_parent() {
        ensure_bookkeeping(&mut table, ColumnRole::ParentId);
        ensure_bookkeeping(&mut table, ColumnRole::Index);
    }
    schema.push_table(table)
}

/// Goes down from the root, so that what lies in a value that spills gets no table.
fn add_tables(schema: &mut Schema, needs: &Needs, limits: &mut Limits) -> HashMap<KeyId, TableId> {
    let mut admitted = HashMap::default();
    let root = needs.states[ROOT_STATE].table;
    let precedence = Need::default().precedence(&Path::default());
    let mut waiting = BTreeMap::from([((precedence, TableKey::root()), root)]);
    while let Some((((.., keys), key), key_id)) = waiting.pop_first() {
        // Only a member has a key to be spilled under.
        if !keys.steps.is_empty() && schema.table_of(&key).is_none() {
            schema.is_full |= limits.names.table_count >= limits.tables;
            if schema.is_full {
                continue;
            }
        }
        let table = ensure_table(schema, &key, limits);
        if admitted.insert(key_id, table).is_none()
            && let Some(table_needs) = needs.tables.get(&key_id)
        {
            for ((keys, _, child), need) in &table_needs.links {
                let key = needs.states.table_key(*child).clone();
                waiting.insert((need.precedence(keys), key), *child);
            }
        }
    }
    admitted
}

fn add_links(
    schema: &mut Schema,
    parent: TableId,
    needs: &TableNeeds,
    admitted: &HashMap<KeyId, TableId>,
) {
    let mut links = BTreeSet::new();
    for ((path, nesting, child), need) in &needs.links {
        let Some(&table) = admitted.get(child) else {
            ensure_bookkeeping(&mut schema.tables[parent], ColumnRole::Spill);
            continue;
        };
        let link = Link {
            path: path.clone(),
            nesting: *nesting,
            table,
        };
        links.insert((&need.position, link));
    }
    for (_, link) in links {
        add_link(schema, parent, link);
    }
}

/// With the column that it needs.
pub fn add_link(schema: &mut Schema, parent: TableId, link: Link) {
    match link.nesting {
        Nesting::Shared => ensure_bookkeeping(&mut schema.tables[parent], ColumnRole::ChildId),
        Nesting::Map => ensure_bookkeeping(&mut schema.tables[link.table], ColumnRole::Key),
        Nesting::Object | Nesting::Array => {}
    }
    schema.add_link(parent, link);
}
