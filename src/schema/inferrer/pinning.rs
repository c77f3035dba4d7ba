//! The first tables of a plan: those that its rules pin, or else only the root's own.

use std::collections::BTreeMap;

use super::columns::{ensure_bookkeeping, with_names_of};
use super::grow::{add_link, complete_bookkeeping, ensure_table, name_tables};
use crate::base::error::{Error, Result};
use crate::rules::{MapChoice, OptionalColumn, PinnedSchema, PinnedType, Rules};
use crate::schema::plan::{
    Column, ColumnId, ColumnRole, KeyedTable, Limits, Link, Namespace, PinnedTables, Plan, Schema,
    Table, TableId, TableKey, ValueTypes, WantedNames, WantedTable, role_of,
};

impl Plan {
    /// The plan of a root table that has only the tables that its rules pin. [`Plan::extend`] makes the others.
    pub fn new(table: &str, rules: &Rules) -> Result<Self> {
        let plan = Self::with_any_ids(table, rules)?;
        plan.rules
            .refuse_integer_ids("a Shredder, which keeps no counter")?;
        if plan.rules.pinned.is_none() {
            return Ok(plan);
        }
        plan.with_first_tables(&mut Limits::sqlite())
    }

    /// This plan with its first tables named, so that no child table of another root takes their names. A pinned
    /// schema is fixed from the start.
    pub(crate) fn with_first_tables(&self, limits: &mut Limits) -> Result<Self> {
        let mut plan = self.clone();
        if self.schema.tables.is_empty() {
            plan = self.with_pinned(limits)?;
        }
        let mut schema = plan.schema.clone();
        ensure_table(&mut schema, &TableKey::root(), limits);
        let wanted = WantedNames::new(&self.rules, &schema);
        name_tables(&mut schema, &wanted, limits);
        let plan = plan.extended(schema, plan.maps.clone());
        let is_fixed = plan.is_fixed || plan.rules.pinned.is_some();
        Ok(plan.for_input(is_fixed, self.key_encodings.clone()))
    }

    /// This plan with all that its rules pin and it lacks. `limits` have none of its tables, and get them.
    pub(crate) fn with_pinned(&self, limits: &mut Limits) -> Result<Self> {
        let Some(pinned) = &self.rules.pinned else {
            return Ok(self.clone());
        };
        let tables = PinnedTables::checked(&self.rules)?.tables;
        let mut schema = self.schema.clone();
        limits.occupy(&schema);
        let ensure = |table: &KeyedTable| ensure_table(&mut schema, &table.key, limits);
        let ids: Vec<TableId> = tables.iter().map(ensure).collect();
        name_pinned_tables(&mut schema, pinned, &ids, &mut limits.names)?;
        let wanted = WantedNames::new(&self.rules, &schema);
        name_tables(&mut schema, &wanted, limits);
        for (table, &id) in tables.iter().zip(&ids) {
            for (child, &position) in table.pinned.children.iter().zip(&table.children) {
                let link = Link {
                    path: child.field.clone(),
                    nesting: child.holds,
                    table: ids[position],
                };
                add_link(&mut schema, id, link);
            }
            add_columns(&mut schema.tables[id], table, limits)
                .map_err(|cause| pinned.fault(table.pinned, &cause))?;
        }
        schema.is_full |= pinned.full;
        complete_bookkeeping(&mut schema, &self.rules);

        let mut maps = self.maps.clone();
        for (site, choice) in pinned.maps() {
            if maps.get(&site).is_none_or(|own| *own == MapChoice::Open) {
                maps.insert(site, choice);
            }
        }
        let kinds = self.column_kinds.clone().with_pinned(&self.rules)?;
        Ok(self.extended(schema, maps).with_column_kinds(kinds))
    }
}

pub fn pinned_types(
    schema: &Schema,
    rules: &Rules,
) -> BTreeMap<(TableId, ColumnId), Vec<PinnedType>> {
    let pinned = PinnedTables::of(rules);
    let mut lists = BTreeMap::new();
    for own in &pinned.tables {
        let Some(table) = schema.table_of(&own.key) else {
            continue;
        };
        for column in &own.pinned.columns {
            let position = schema.tables[table].column(&role_of(column));
            lists.extend(position.map(|position| ((table, position), column.types.clone())));
        }
    }
    lists
}

/// A name that the destination cannot take gets a substitute, once all the others are given. A root table that was
/// asked for by another name is left for `name_tables`.
fn name_pinned_tables(
    schema: &mut Schema,
    pinned: &PinnedSchema,
    ids: &[TableId],
    names: &mut Namespace,
) -> Result<()> {
    let skipped = usize::from(!pinned.is_for(&schema.root));
    let mut unnamed = Vec::from_iter(pinned.tables.iter().zip(ids).skip(skipped));
    unnamed.retain(|&(_, &id)| schema.tables[id].name.is_empty());
    if let Some((table, _)) = unnamed
        .iter()
        .find(|(table, _)| !names.is_free(&table.name))
    {
        let message = format!(
            "the pinned table {}: something else in the destination has its name",
            table.name
        );
        let hint = "give it another name in the rules file, also where it is a child";
        return Err(pinned.locate(Error::database(message)).hint(hint));
    }
    unnamed.sort_by_key(|(table, _)| !names.can_take(&table.name));
    for (table, &id) in unnamed {
        let wanted = WantedTable::given(&table.name, &schema.root, schema.tables[id].key.role);
        schema.tables[id].name = names.claim_table(&wanted);
    }
    Ok(())
}

/// Fails with the cause.
fn add_columns(table: &mut Table, own: &KeyedTable, limits: &Limits) -> Result<(), String> {
    let mut new = Vec::new();
    for pinned in &own.pinned.columns {
        let role = role_of(pinned);
        let types = ValueTypes::of_pinned(&pinned.types);
        match table.column(&role) {
            Some(known) => table.columns[known].types = table.columns[known].types.union(types),
            None => {
                let name = pinned.name();
                new.push(Column { name, role, types });
            }
        }
    }
    // SQLite's own limit. A plan stays below it by spilling, and has a few columns more for bookkeeping.
    if table.columns.len() + new.len() > 2000 {
        return Err("it has more than 2,000 columns".into());
    }
    let in_table = with_names_of(table, Namespace::default());
    if let Some(column) = new.iter().find(|column| !in_table.is_free(&column.name)) {
        return Err(format!("another column has the name {}", column.name));
    }
    let mut names = with_names_of(table, limits.column_names.clone());
    let mut unnamed = Vec::from_iter(&mut new);
    unnamed.sort_by_key(|column| !names.can_take(&column.name));
    for column in unnamed {
        column.name = names.claim(&column.name);
    }
    for column in new {
        table.push_column(column);
    }
    for bookkeeping in &own.pinned.bookkeeping {
        let role = match bookkeeping {
            OptionalColumn::Exact => ColumnRole::Exact,
            OptionalColumn::Spill => ColumnRole::Spill,
        };
        ensure_bookkeeping(table, role);
    }
    table.is_full |= own.pinned.full;
    Ok(())
}
