//! Adds the columns that are needed to a table, names them and puts them in order.

use foldhash::HashSet;

use super::need::{Need, TableNeeds};
use crate::rules::{Path, Rules, Step};
use crate::schema::plan::{
    Census, Column, ColumnRole, Limits, Namespace, Table, TimeKind, ValueType, WantedColumn,
};

type WantedName<'a> = &'a dyn Fn(&ColumnRole) -> WantedColumn;

pub fn with_names_of(table: &Table, mut names: Namespace) -> Namespace {
    for column in &table.columns {
        names.reserve(&column.name);
    }
    for name in &table.user_columns {
        names.reserve(name);
    }
    names
}

pub fn ensure_bookkeeping(table: &mut Table, role: ColumnRole) {
    if table.column(&role).is_none() {
        // Format 1 did not reserve `__parent_table__`, so a key or a column of the user's may have that name.
        let mut names = with_names_of(table, Namespace::default());
        let mut column = Column::new(names.claim_bookkeeping(&role), role);
        if column.role == ColumnRole::Key {
            column.types = column.types.with(ValueType::Text);
        }
        if column.role == ColumnRole::LoadedAt {
            column.types = column.types.with(ValueType::Time(TimeKind::Utc));
        }
        table.push_column(column);
    }
}

pub fn add_columns(
    table: &mut Table,
    needs: &TableNeeds,
    rules: &Rules,
    wanted: WantedName,
    limits: &Limits,
) {
    let mut names = with_names_of(table, limits.column_names.clone());
    let mut fields: Vec<(&Path, &Need)> = needs.fields.iter().collect();
    fields.sort_by_cached_key(|(keys, need)| need.precedence(keys));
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
    let mut columns = name_columns(new_fields, wanted, &mut names);
    columns.sort_by_cached_key(|(need, column)| column_order(need, &column.role));
    for (_, column) in columns {
        table.push_column(column);
    }

    let mut is_inexact = needs.has_inexact_key;
    for (keys, need) in fields {
        match table.column(&ColumnRole::field(keys)) {
            Some(column) => {
                add_types(&mut table.columns[column], &need.census, rules, limits);
                is_inexact |= need.is_inexact;
            }
            None => ensure_bookkeeping(table, ColumnRole::Spill),
        }
    }
    if is_inexact {
        ensure_bookkeeping(table, ColumnRole::Exact);
    }
    if table.key.takes_carried() {
        add_carried(table, needs, rules, wanted, &mut names, limits);
    }
}

/// Where a column stands. Two flattened objects may have one position, so their keys keep the columns of each together.
fn column_order(need: &Need, role: &ColumnRole) -> Vec<(u32, Option<Step>)> {
    let steps = role.path().map_or(&[][..], |path| &path.steps);
    let objects = &steps[..steps.len().saturating_sub(1)];
    let mut order = Vec::new();
    for (level, &position) in need.position.iter().enumerate() {
        order.push((position, objects.get(level).cloned()));
    }
    order
}

/// Every name that is free is given before any substitute, so that `a_2` is never `A` while there is a key `a_2`.
/// The names that rules give come first.
fn name_columns<'n>(
    fields: Vec<(&'n Need, ColumnRole)>,
    wanted: WantedName,
    names: &mut Namespace,
) -> Vec<(&'n Need, Column)> {
    let mut columns = Vec::new();
    let mut unnamed = Vec::new();
    for (need, role) in fields {
        unnamed.push((columns.len(), wanted(&role)));
        columns.push((need, Column::new(String::new(), role)));
    }
    unnamed.sort_by_key(|(_, wanted)| !wanted.is_given);
    let mut clashing = Vec::new();
    for (position, wanted) in unnamed {
        if names.can_take(&wanted.name) {
            columns[position].1.name = names.claim(&wanted.name);
        } else {
            clashing.push((position, wanted));
        }
    }
    for (position, wanted) in clashing {
        columns[position].1.name = names.claim(&wanted.name);
    }
    columns
}

fn add_carried(
    table: &mut Table,
    needs: &TableNeeds,
    rules: &Rules,
    wanted: WantedName,
    names: &mut Namespace,
    limits: &Limits,
) {
    for (&rule, census) in &needs.carried {
        let role = ColumnRole::Carried(rules.carry[rule].clone());
        let column = match table.column(&role) {
            Some(column) => column,
            None => table.push_column(Column::new(names.claim(&wanted(&role).name), role)),
        };
        add_types(&mut table.columns[column], census, rules, limits);
    }
}

fn add_types(column: &mut Column, census: &Census, rules: &Rules, limits: &Limits) {
    // For a pinned schema, pass 1 also finds the times that the destination has no type for.
    let is_typed = |kind| rules.pinned.is_none() || limits.time_types.has(kind);
    let detects_times = rules.detects_times() && census.times.only_kind().is_some_and(is_typed);
    column.types = census.added_to(column.types, detects_times);
}
