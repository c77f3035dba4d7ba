//! The tables of a database, for someone who wants to query them.

use rusqlite::Connection;
use serde::Serialize;

use crate::destructure::{NestRole, Nesting};
use crate::error::{Error, Result};
use crate::monitor::Monitor;
use crate::places::{MorePaths, Survey, survey};
use crate::rules::Path;
use crate::schema::{Schema, Table};
use crate::store::{ColumnProfile, LoadRecord, Store, join_to_parent, join_to_root};

#[derive(Debug, Serialize)]
pub struct ColumnDescription {
    pub name: String,
    #[serde(rename = "type")]
    pub declared: &'static str,
    /// The keys from the row; `None` for bookkeeping.
    pub key: Option<Path>,
    /// A path at which some document has this field.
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
    /// What follows `FROM` and the child table.
    pub clause: String,
}

#[derive(Debug, Serialize)]
pub struct TableDescription {
    pub name: String,
    pub root: String,
    pub role: NestRole,
    pub rows: u64,
    /// The parent that it hangs under in the tree.
    pub parent: Option<String>,
    /// The shortest paths at which it has rows.
    pub paths: Vec<Path>,
    pub more_paths: MorePaths,
    /// Only those that return rows.
    pub joins: Vec<Join>,
    /// `None` if no document has rows in it.
    pub join_to_root: Option<String>,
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
        if schema.tables.is_empty() {
            continue;
        }
        monitor.begin("counting", Some(schema.tables.len() as u64));
        let survey = survey(&store, root.id, &schema)?;
        for (number, parent) in survey.tree() {
            let table = &schema.tables[number];
            let profiles = if with_profiles { store.profile(table)? } else { Vec::new() };
            let rows = store.count_rows(table)? as u64;
            let (paths, more_paths) = survey.paths(number);
            let route: Vec<&Table> = survey.route(number).into_iter().map(|step| &schema.tables[step]).collect();
            description.tables.push(TableDescription {
                name: table.name.clone(),
                root: root.name.clone(),
                role: table.nest.role,
                rows,
                parent: parent.map(|parent| schema.tables[parent].name.clone()),
                paths,
                more_paths,
                joins: joins(&schema, &survey, number),
                join_to_root: (rows > 0 && !route.is_empty()).then(|| join_to_root(&route)),
                columns: columns(table, number, &survey, &profiles),
            });
            monitor.advance(1);
        }
        description.definitions.extend(store.definitions(&schema)?);
    }
    Ok(description)
}

fn columns(table: &Table, number: usize, survey: &Survey, profiles: &[ColumnProfile]) -> Vec<ColumnDescription> {
    let mut columns: Vec<_> = table.columns.iter().enumerate().collect();
    columns.sort_by_key(|(_, column)| column.purpose.rank());
    let described = columns.into_iter().map(|(position, column)| ColumnDescription {
        name: column.name.clone(),
        declared: column.declared().sql(),
        key: column.purpose.path().cloned(),
        path: survey.column_path(number, position),
        profile: profiles.get(position).cloned(),
    });
    described.collect()
}

fn joins(schema: &Schema, survey: &Survey, child: usize) -> Vec<Join> {
    let mut joins = Vec::new();
    for (number, parent) in schema.tables.iter().enumerate() {
        if survey.has_join(number, child) {
            let mut links = parent.links.iter().filter(|link| link.table == child);
            let is_many = links.any(|link| matches!(link.nesting, Nesting::Array | Nesting::Map));
            let (clause, on) = join_to_parent(parent, &schema.tables[child]);
            joins.push(Join { parent: parent.name.clone(), is_many, on, clause });
        }
    }
    joins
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
