//! Adds the tables, links and columns that are needed to a schema, within a destination's limits.
//!
//! Where two want one name or the last place, the more frequent wins, then the one whose key stands first,
//! then the shorter and lower name. So nothing depends on the order of the documents.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

use super::needs::{Need, Needs, TableNeeds};
use crate::plan::{
    Column, ColumnRole, KeyId, Limits, Link, Namespace, Nesting, ROOT_STATE, Schema, Table,
    TableId, TableKey, ValueType, ValueTypes,
};
use crate::rules::{Names, Path};

type Precedence = (Reverse<u64>, Vec<u32>, usize, Path);

fn precedence(need: &Need, keys: &Path) -> Precedence {
    (
        Reverse(need.uses),
        need.position.clone(),
        keys.to_string().len(),
        keys.clone(),
    )
}

/// Returns how many rows the documents have in each table, counting a shared object wherever it occurs.
pub fn grow(
    schema: &mut Schema,
    needs: &Needs,
    naming: Names,
    limits: &mut Limits,
) -> BTreeMap<TableId, u64> {
    let admitted = add_tables(schema, needs, naming, limits);
    let nothing = TableNeeds::default();
    let mut in_order: Vec<(TableId, &TableNeeds)> = admitted
        .iter()
        .map(|(key, &table)| (table, needs.tables.get(key).unwrap_or(&nothing)))
        .collect();
    in_order.sort_by_key(|&(table, _)| table);
    for &(table, table_needs) in &in_order {
        add_links(schema, table, table_needs, &admitted);
    }
    for &(table, table_needs) in &in_order {
        add_columns(
            &mut schema.tables[table],
            table_needs,
            &needs.carried,
            limits,
        );
    }
    for table in schema
        .tables
        .iter_mut()
        .filter(|table| table.parents.len() > 1)
    {
        ensure_bookkeeping(table, ColumnRole::ParentTable);
    }
    in_order
        .into_iter()
        .map(|(table, table_needs)| (table, table_needs.rows))
        .collect()
}

/// Adds a table with the columns that every row has, unless it is there.
pub fn ensure_table(
    schema: &mut Schema,
    key: &TableKey,
    naming: Names,
    limits: &mut Limits,
) -> TableId {
    if let Some(table) = schema.table_of(key) {
        return table;
    }
    let mut table = Table::new(
        limits.names.claim_table(&schema.root, key, naming),
        key.clone(),
    );
    ensure_bookkeeping(&mut table, ColumnRole::Id);
    ensure_bookkeeping(&mut table, ColumnRole::Shape);
    if key.has_parent() {
        ensure_bookkeeping(&mut table, ColumnRole::ParentId);
        ensure_bookkeeping(&mut table, ColumnRole::Index);
    }
    schema.push_table(table)
}

fn ensure_bookkeeping(table: &mut Table, role: ColumnRole) {
    if table.column(&role).is_none() {
        let types = if role == ColumnRole::Key {
            ValueTypes::default().with(ValueType::Text)
        } else {
            Default::default()
        };
        // Format 1 did not reserve `__parent_table__`, so a key or a column of the user's may have that name.
        let mut names = Namespace::default();
        for name in table
            .columns
            .iter()
            .map(|column| &column.name)
            .chain(&table.user_columns)
        {
            names.reserve(name);
        }
        table.push_column(Column {
            name: names.claim_column(&role),
            role,
            types,
        });
    }
}

/// Goes down from the root, so that what lies in a value that spills gets no table.
fn add_tables(
    schema: &mut Schema,
    needs: &Needs,
    naming: Names,
    limits: &mut Limits,
) -> HashMap<KeyId, TableId> {
    let mut admitted = HashMap::default();
    let mut waiting = BTreeMap::new();
    let root = needs.states[ROOT_STATE].table;
    waiting.insert(
        (
            precedence(&Need::default(), &Path::default()),
            TableKey::root(),
        ),
        root,
    );
    while let Some((((.., keys), key), key_id)) = waiting.pop_first() {
        // Only a member has a key to be spilled under.
        if !keys.steps.is_empty() && schema.table_of(&key).is_none() {
            schema.is_full |= limits.names.table_count >= limits.tables;
            if schema.is_full {
                continue;
            }
        }
        if admitted
            .insert(key_id, ensure_table(schema, &key, naming, limits))
            .is_some()
        {
            continue;
        }
        for ((keys, _, child), need) in needs
            .tables
            .get(&key_id)
            .iter()
            .flat_map(|table| &table.links)
        {
            waiting.insert(
                (
                    precedence(need, keys),
                    needs.states.table_key(*child).clone(),
                ),
                *child,
            );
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
        match admitted.get(child) {
            Some(&table) => {
                _ = links.insert((
                    &need.position,
                    Link {
                        path: path.clone(),
                        nesting: *nesting,
                        table,
                    },
                ))
            }
            None => ensure_bookkeeping(&mut schema.tables[parent], ColumnRole::Spill),
        }
    }
    for (_, link) in links {
        match link.nesting {
            Nesting::Shared => ensure_bookkeeping(&mut schema.tables[parent], ColumnRole::ChildId),
            Nesting::Map => ensure_bookkeeping(&mut schema.tables[link.table], ColumnRole::Key),
            Nesting::Object | Nesting::Array => {}
        }
        schema.add_link(parent, link);
    }
}

fn add_columns(
    table: &mut Table,
    needs: &TableNeeds,
    carried: &[(ColumnRole, ValueTypes)],
    limits: &Limits,
) {
    let mut names = Namespace::for_columns();
    for name in table
        .columns
        .iter()
        .map(|column| &column.name)
        .chain(&table.user_columns)
    {
        names.reserve(name);
    }
    let mut fields: Vec<(&Path, &Need)> = needs.fields.iter().collect();
    fields.sort_by_cached_key(|(keys, need)| precedence(need, keys));
    let mut new_roles = HashSet::default();
    let mut new_fields = Vec::new();
    for &(keys, need) in &fields {
        let role = ColumnRole::field(keys);
        if table.column(&role).is_some() || new_roles.contains(&role) {
            continue;
        }
        table.is_full |=
            table.columns.len() + table.user_columns.len() + new_fields.len() >= limits.columns;
        if !table.is_full || keys.steps.is_empty() {
            new_roles.insert(role.clone());
            new_fields.push((need, role));
        }
    }
    let mut columns = name_columns(new_fields, &mut names);
    columns.sort_by_key(|(need, _)| &need.position);
    for (_, column) in columns {
        table.push_column(column);
    }

    let mut is_inexact = needs.has_inexact_key;
    for (keys, need) in fields {
        match table.column(&ColumnRole::field(keys)) {
            Some(column) => {
                table.columns[column].types = table.columns[column].types.union(need.types);
                is_inexact |= need.is_inexact;
            }
            None => ensure_bookkeeping(table, ColumnRole::Spill),
        }
    }
    if is_inexact {
        ensure_bookkeeping(table, ColumnRole::Exact);
    }
    if table.key.takes_carried() {
        add_carried(table, carried, &mut names);
    }
}

/// Every name that is free is given before any substitute, so that `a_2` is never `A` while there is a key `a_2`.
fn name_columns<'n>(
    fields: Vec<(&'n Need, ColumnRole)>,
    names: &mut Namespace,
) -> Vec<(&'n Need, Column)> {
    let mut columns = Vec::new();
    for (need, role) in fields {
        let wanted = role.path().map(|path| path.joined("_")).unwrap_or_default();
        let name = if names.is_free(&wanted) {
            names.claim_column(&role)
        } else {
            String::new()
        };
        columns.push((
            need,
            Column {
                name,
                role,
                types: ValueTypes::default(),
            },
        ));
    }
    for (_, column) in columns
        .iter_mut()
        .filter(|(_, column)| column.name.is_empty())
    {
        column.name = names.claim_column(&column.role);
    }
    columns
}

fn add_carried(table: &mut Table, carried: &[(ColumnRole, ValueTypes)], names: &mut Namespace) {
    for (role, types) in carried {
        match table.column(role) {
            Some(column) => table.columns[column].types = table.columns[column].types.union(*types),
            None => {
                _ = table.push_column(Column {
                    name: names.claim_column(role),
                    role: role.clone(),
                    types: *types,
                })
            }
        }
    }
}
