//! The tables of a database, for someone who wants to query them.

use rusqlite::Connection;
use serde::Serialize;

use crate::destructure::{NestRole, Nesting};
use crate::error::{Error, Result};
use crate::monitor::Monitor;
use crate::rules::Path;
use crate::schema::{Purpose, Schema};
use crate::store::{ColumnProfile, LoadRecord, Store, join_condition, join_to_root};

/// A name that occurs all over a document has very many.
const MOST_PATHS: usize = 5;

#[derive(Debug, Serialize)]
pub struct ColumnDescription {
    pub name: String,
    #[serde(rename = "type")]
    pub declared: &'static str,
    /// The keys from the row; `None` for bookkeeping.
    pub key: Option<Path>,
    /// The path from the document, by the table's first path.
    pub path: Option<Path>,
    #[serde(flatten)]
    pub profile: Option<ColumnProfile>,
}

#[derive(Debug, Serialize)]
pub struct Join {
    pub parent: String,
    /// Whether a parent row can have several of these.
    pub is_many: bool,
    pub on: String,
}

#[derive(Debug, Serialize)]
pub struct TableDescription {
    pub name: String,
    pub root: String,
    pub role: NestRole,
    pub rows: u64,
    /// The parent that it hangs under in the tree.
    pub parent: Option<String>,
    pub paths: Vec<Path>,
    pub joins: Vec<Join>,
    pub join_to_root: String,
    pub columns: Vec<ColumnDescription>,
}

#[derive(Debug, Default, Serialize)]
pub struct Description {
    /// Each root table, followed by its descendants.
    pub tables: Vec<TableDescription>,
    #[serde(skip)]
    pub definitions: Vec<String>,
}

/// `with_profiles` reads every row, for fill rates and examples.
pub fn describe(
    connection: &Connection,
    table: Option<&str>,
    with_profiles: bool,
    monitor: &Monitor,
) -> Result<Description> {
    let store = Store::read(connection, monitor)?;
    let mut description = Description::default();
    for root in store.select_roots(table)? {
        let schema = store.whole_schema(&root)?;
        let (tree, paths) = (schema.tree(), schema.table_paths(MOST_PATHS));
        monitor.begin("counting", Some(tree.len() as u64));
        for &(number, parent) in &tree {
            let table = &schema.tables[number];
            let mut profiles = if with_profiles { store.profile(table)? } else { Vec::new() }.into_iter();
            let mut columns: Vec<_> = table.columns.iter().map(|column| (column, profiles.next())).collect();
            columns.sort_by_key(|(column, _)| column.purpose.rank());
            let own_value = Purpose::Field(Path::of_keys(["value"]));
            let has_scalars = table.column(&own_value).is_some() && store.has_value_rows(root.id, number)?;
            let columns = columns.into_iter().map(|(column, profile)| {
                let path = match &column.purpose {
                    purpose if has_scalars && *purpose == own_value => paths[number].first().cloned(),
                    Purpose::Field(keys) => paths[number].first().map(|path| path.join(keys)),
                    other => other.path().cloned(),
                };
                ColumnDescription {
                    name: column.name.clone(),
                    declared: column.declared().sql(),
                    key: column.purpose.path().cloned(),
                    path,
                    profile,
                }
            });
            description.tables.push(TableDescription {
                name: table.name.clone(),
                root: root.name.clone(),
                role: table.nest.role,
                rows: store.count_rows(table)? as u64,
                parent: parent.map(|parent| schema.tables[parent].name.clone()),
                paths: paths[number].clone(),
                joins: joins(&schema, number),
                join_to_root: join_to_root(&schema, &tree, number),
                columns: columns.collect(),
            });
            monitor.advance(1);
        }
        description.definitions.extend(store.definitions(&schema)?);
    }
    Ok(description)
}

fn joins(schema: &Schema, child: usize) -> Vec<Join> {
    let joins = schema.tables.iter().enumerate().filter_map(|(number, parent)| {
        let is_many = parent
            .links
            .iter()
            .filter(|link| link.table == child)
            .map(|link| matches!(link.nesting, Nesting::Array | Nesting::Map))
            .max()?;
        Some(Join { parent: parent.name.clone(), is_many, on: join_condition(schema, number, child) })
    });
    joins.collect()
}

/// Makes the wide views, which later loads then keep current. Returns each with whether a limit cut it short.
pub fn make_views(connection: &Connection, table: Option<&str>, monitor: &Monitor) -> Result<Vec<(String, bool)>> {
    let store = Store::write(connection, monitor, 1)?;
    let (roots, mut views) = (store.select_roots(table)?, Vec::new());
    if roots.is_empty() {
        return Err(Error::database("nothing has been loaded into it"));
    }
    for mut root in roots {
        let schema = store.whole_schema(&root)?;
        let cut = store.make_views(&mut root, &schema)?;
        store.save_root(&root)?;
        views.extend(root.views.into_iter().flatten().map(|view| (view.clone(), cut.contains(&view))));
    }
    store.commit().map(|()| views)
}

pub fn past_loads(connection: &Connection, monitor: &Monitor) -> Result<Vec<LoadRecord>> {
    Store::read(connection, monitor)?.loads()
}
