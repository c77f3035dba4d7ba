//! `schema --format rules`: the rules of a destination, with all that was chosen from its data pinned.

use super::load::{stored_families, stored_types};
use crate::base::error::{Error, Result};
use crate::base::monitor::Monitor;
use crate::rules::{
    OptionalColumn, Path, PinnedChild, PinnedColumn, PinnedFamily, PinnedObjects, PinnedSchema,
    PinnedTable, Rules, site_of,
};
use crate::schema::plan::{ColumnRole, PinnedTables, Schema, TableId, TableRole, ValueTypes};
use crate::store::catalog::{Catalog, Root, Store};
use crate::store::sqlite::{Connection, begin_reading};

/// The rules under which a load into an empty destination makes the tables that this database has, whatever its
/// documents. Without `table` they are for every root table.
///
/// ```
/// use denest::{Input, LoadOptions, Monitor, SchemaMode, rusqlite::Connection};
/// use serde_json::json;
///
/// let development = Connection::open_in_memory()?;
/// let mut options = LoadOptions { table: Some("people".into()), ..LoadOptions::default() };
/// denest::load(&development, [Input::values([json!({"name": "Ada", "tags": ["math"]})])], &options)?;
///
/// options.rules = denest::pinned_rules(&development, None, &Monitor::default())?;
/// options.rules.schema = Some(SchemaMode::Freeze);
/// let production = Connection::open_in_memory()?;
/// assert!(denest::load(&production, [Input::values([json!({"age": 36})])], &options).is_err());
/// let report = denest::load(&production, [Input::values([json!({"name": "Lin"})])], &options)?;
/// assert_eq!(report.tables[1].name, "tags");
/// # Ok::<(), denest::Error>(())
/// ```
pub fn pinned_rules(
    connection: &Connection,
    table: Option<&str>,
    monitor: &Monitor,
) -> Result<Rules> {
    pinned_rules_in(&begin_reading(connection, monitor)?, table)
}

pub fn pinned_rules_in(store: &dyn Store, table: Option<&str>) -> Result<Rules> {
    let db = Catalog::open(store)?;
    let mut all = Rules::default();
    for root in db.select_roots(table)? {
        let rules = Rules {
            pinned: Some(pin(store, &root, &db.whole_schema(&root)?)?),
            marks: Default::default(),
            ..root.rules
        };
        all.root.insert(root.name, rules);
    }
    // A file goes to its family by name, and must find there what divides it.
    for family in stored_families(&db.state.roots)
        .iter()
        .filter(|_| table.is_none())
    {
        let rules = family.rules()?;
        let own = all
            .root
            .entry(family.name.to_owned())
            .or_insert_with(|| Rules {
                marks: Default::default(),
                ..rules.clone()
            });
        own.set_record_lists(rules.record_lists());
    }
    if all.root.len() > 1 {
        return Ok(all);
    }
    let only = all.root.into_values().next();
    only.ok_or_else(|| Error::database("nothing has been loaded into it"))
}

fn pin(store: &dyn Store, root: &Root, schema: &Schema) -> Result<PinnedSchema> {
    let earlier = PinnedTables::of(&root.rules);
    let mut tables = Vec::new();
    for table in schema.tables.indices() {
        tables.push(pin_table(store, root, schema, table, &earlier)?);
    }
    let mut objects = Vec::new();
    for (site, &kind) in &root.maps {
        let (keys, depth) = site_of(site)?;
        objects.push(PinnedObjects { keys, depth, kind });
    }
    let has_own_name = tables.first().is_some_and(|table| table.name == root.name);
    Ok(PinnedSchema {
        root: (!has_own_name).then(|| root.name.clone()),
        family: root.rules.marks.family.as_ref().map(|mark| PinnedFamily {
            name: mark.name.clone(),
            holds: mark.role.clone(),
        }),
        full: schema.is_full,
        objects,
        input_columns: root.column_kinds.pinned(),
        tables,
        origin: None,
    })
}

fn pin_table(
    store: &dyn Store,
    root: &Root,
    schema: &Schema,
    id: TableId,
    earlier: &PinnedTables,
) -> Result<PinnedTable> {
    let table = &schema.tables[id];
    let mut typed = stored_types(store, root.id, schema, id)?;
    let mut columns = Vec::new();
    let mut bookkeeping = Vec::new();
    for id in table.ranked_columns() {
        let column = &table.columns[id];
        match &column.role {
            ColumnRole::Exact => bookkeeping.push(OptionalColumn::Exact),
            ColumnRole::Spill => bookkeeping.push(OptionalColumn::Spill),
            _ => {}
        }
        let Some(field) = column.role.path() else {
            continue;
        };
        // SQLite does not show all that a list says, such as which type comes first.
        let listed = earlier.column(table, column).map(|pinned| &pinned.types);
        let listed = listed.filter(|list| ValueTypes::of_pinned(list).covers(column.types));
        let types = typed.remove(&id).or(listed.cloned());
        let has_name_of_key = *field == Path::of_keys([&column.name]);
        columns.push(PinnedColumn {
            field: field.clone(),
            name: (!has_name_of_key).then(|| column.name.clone()),
            types: types.unwrap_or_else(|| column.types.pinned()),
            carried: matches!(column.role, ColumnRole::Carried(_)),
        });
    }
    let children = table.links.iter().map(|link| PinnedChild {
        field: link.path.clone(),
        holds: link.nesting,
        table: schema.tables[link.table].name.clone(),
    });
    Ok(PinnedTable {
        name: table.name.clone(),
        links: table.key.role == TableRole::Link,
        full: table.is_full,
        columns,
        bookkeeping,
        children: children.collect(),
    })
}
