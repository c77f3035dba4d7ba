//! A pinned schema in the terms of a plan: which nesting each table is for, and which role each column has.

use foldhash::HashMap;

use super::schema::{Column, Table};
use super::table_key::{ColumnRole, Nesting, TableKey, TableRole};
use crate::base::error::{Error, Result};
use crate::rules::{
    MapChoices, Names, PinnedChild, PinnedColumn, PinnedSchema, PinnedTable, Rules, site_name,
};

pub struct KeyedTable<'p> {
    pub key: TableKey,
    pub pinned: &'p PinnedTable,
    /// The position of each child's table.
    pub children: Vec<usize>,
}

/// It has no tables where the rules pin nothing.
#[derive(Default)]
pub struct PinnedTables<'p> {
    /// In the file's order.
    pub tables: Vec<KeyedTable<'p>>,
    by_key: HashMap<TableKey, (&'p PinnedTable, HashMap<ColumnRole, &'p PinnedColumn>)>,
}

impl<'p> PinnedTables<'p> {
    /// For the rules of a plan, whose tables have been found to fit together.
    pub fn of(rules: &'p Rules) -> Self {
        Self::checked(rules).unwrap_or_default()
    }

    pub fn checked(rules: &'p Rules) -> Result<Self> {
        let mut all = Self::default();
        let Some(schema) = &rules.pinned else {
            return Ok(all);
        };
        let children = find_children(schema)?;
        let keys = find_keys(schema, &children, rules.names.unwrap_or_default())?;
        for ((pinned, children), key) in schema.tables.iter().zip(children).zip(keys) {
            let key = key.ok_or_else(|| schema.fault(pinned, "no table has it as a child"))?;
            let columns = pinned
                .columns
                .iter()
                .map(|column| (role_of(column), column));
            if let Some((other, _)) = all.by_key.insert(key.clone(), (pinned, columns.collect())) {
                let cause = format!(
                    "it is for the same keys as {}, and only names = \"path\" keeps those apart",
                    other.name
                );
                return Err(schema.fault(pinned, &cause));
            }
            all.tables.push(KeyedTable {
                key,
                pinned,
                children,
            });
        }
        Ok(all)
    }

    pub fn table(&self, table: &Table) -> Option<&'p PinnedTable> {
        Some(self.by_key.get(&table.key)?.0)
    }

    pub fn column(&self, table: &Table, column: &Column) -> Option<&'p PinnedColumn> {
        self.by_key.get(&table.key)?.1.get(&column.role).copied()
    }
}

pub fn role_of(column: &PinnedColumn) -> ColumnRole {
    if column.carried {
        ColumnRole::Carried(column.field.clone())
    } else {
        ColumnRole::Field(column.field.clone())
    }
}

impl PinnedSchema {
    pub(crate) fn maps(&self) -> MapChoices {
        let objects = self.objects.iter();
        objects
            .map(|objects| (site_name(&objects.keys, objects.depth), objects.kind))
            .collect()
    }

    /// Names the file, if that is known.
    pub(crate) fn locate(&self, error: Error) -> Error {
        match &self.origin {
            Some(origin) => error.about(&origin.file),
            None => error,
        }
    }

    pub(crate) fn fault(&self, table: &PinnedTable, cause: &str) -> Error {
        let message = format!("the pinned table {}: {cause}", table.name);
        self.locate(Error::usage(message))
    }
}

fn find_children(schema: &PinnedSchema) -> Result<Vec<Vec<usize>>> {
    if schema.tables.is_empty() {
        return Err(schema.locate(Error::usage("a pinned schema needs a table")));
    }
    let mut positions = HashMap::default();
    for (position, table) in schema.tables.iter().enumerate() {
        let name = table.name.to_ascii_lowercase();
        if positions.insert(name, position).is_some() {
            return Err(schema.fault(table, "another table has its name"));
        }
    }
    let mut all = Vec::new();
    for table in &schema.tables {
        let find = |child: &PinnedChild| {
            let position = positions.get(&child.table.to_ascii_lowercase());
            position.copied().ok_or_else(|| {
                let PinnedChild {
                    field, table: name, ..
                } = child;
                schema.fault(
                    table,
                    &format!("{field} leads to {name}, which is no pinned table"),
                )
            })
        };
        all.push(table.children.iter().map(find).collect::<Result<_>>()?);
    }
    Ok(all)
}

/// Goes down from the root. `None` for a table that nothing leads to.
fn find_keys(
    schema: &PinnedSchema,
    children: &[Vec<usize>],
    naming: Names,
) -> Result<Vec<Option<TableKey>>> {
    let mut keys = vec![None; schema.tables.len()];
    keys[0] = Some(TableKey::root());
    let mut waiting = vec![(0, TableKey::root())];
    while let Some((parent, parent_key)) = waiting.pop() {
        let table = &schema.tables[parent];
        for (child, &position) in table.children.iter().zip(&children[parent]) {
            let role = match schema.tables[position].links {
                true => TableRole::Link,
                false => TableRole::Child,
            };
            let is_own_value = child.field.steps.is_empty();
            let key = match child.holds {
                Nesting::Shared if is_own_value && parent_key.has_parent() => parent_key.shared(),
                Nesting::Shared => {
                    let cause = "only the rows of a child table are shared, with field = \".\"";
                    return Err(schema.fault(table, cause));
                }
                _ if is_own_value && parent_key.role != TableRole::Root => parent_key.clone(),
                _ => parent_key.child(&child.field, role, naming),
            };
            match keys[position].replace(key.clone()) {
                None => waiting.push((position, key)),
                Some(earlier) if earlier == key => {}
                Some(_) => {
                    let PinnedChild {
                        field, table: name, ..
                    } = child;
                    let cause =
                        format!("{field} leads to {name}, which is the table of other keys");
                    return Err(schema.fault(table, &cause));
                }
            }
        }
    }
    Ok(keys)
}
