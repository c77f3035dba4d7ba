//! The tables of a database, for someone who wants to query them.

use serde::Serialize;

use crate::base::error::{Error, Result};
use crate::base::monitor::Monitor;
use crate::commands::places::{MorePaths, Places, find_places};
use crate::rules::Path;
use crate::schema::plan::{Nesting, Schema, Table, TableId, TableRole};
use crate::store::catalog::{Catalog, ColumnProfile, LoadRecord, RootId, Store, StoredColumn};
use crate::store::sqlite::definition::objects::Objects;
use crate::store::sqlite::definition::views;
use crate::store::sqlite::read::examples::{join_to_parent, join_to_root};
use crate::store::sqlite::{Connection, begin_reading, begin_writing};

/// A column, and the field that it holds.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct ColumnDescription {
    /// Its name in the table.
    pub name: String,
    /// Empty if it has none.
    #[serde(rename = "type")]
    pub declared: &'static str,
    /// The keys from the row; `None` for bookkeeping.
    pub key: Option<Path>,
    /// A path at which some document has this field.
    pub path: Option<Path>,
    /// Only if profiles were asked for.
    #[serde(flatten)]
    pub profile: Option<ColumnProfile>,
}

/// How a table joins one of its parents.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Join {
    /// The parent table.
    pub parent: String,
    /// Whether a parent row can have several of these.
    pub is_many: bool,
    /// The condition.
    pub on: String,
    /// What follows `FROM` and the child table.
    pub clause: String,
}

/// A table, and where in the documents its rows are.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct TableDescription {
    /// Its name in the database.
    pub name: String,
    /// The root table that it belongs to.
    pub root: String,
    /// What its rows are.
    pub role: TableRole,
    /// How many it has.
    pub rows: u64,
    /// The parent that it hangs under in the tree.
    pub parent: Option<String>,
    /// The shortest paths at which it has rows.
    pub paths: Vec<Path>,
    /// Whether it has rows at others too.
    pub more_paths: MorePaths,
    /// Only those that return rows.
    pub joins: Vec<Join>,
    /// A query that joins it to the root table; `None` if no document has rows in it.
    pub join_to_root: Option<String>,
    /// What joins first, then data, then bookkeeping.
    pub columns: Vec<ColumnDescription>,
}

/// The schema of a database.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Description {
    /// Each root table, followed by its descendants.
    pub tables: Vec<TableDescription>,
    /// The statements that make the tables and their indexes.
    #[serde(skip)]
    pub definitions: Vec<String>,
}

/// Describes one root table and its descendants, or all. `with_profiles` reads every row, for fill rates and examples.
pub fn describe(
    connection: &Connection,
    table: Option<&str>,
    with_profiles: bool,
    monitor: &Monitor,
) -> Result<Description> {
    let db = begin_reading(connection, monitor)?;
    describe_with(
        &db,
        table,
        with_profiles,
        &|root, schema| find_places(&db, root, schema),
        &|_, schema| Ok(Objects::read(&db)?.definitions(schema)),
    )
}

pub fn describe_with(
    store: &dyn Store,
    table: Option<&str>,
    with_profiles: bool,
    find_places: &dyn Fn(RootId, &Schema) -> Result<Places>,
    definitions: &dyn Fn(RootId, &Schema) -> Result<Vec<String>>,
) -> Result<Description> {
    let db = Catalog::open(store)?;
    let monitor = db.monitor();
    let mut description = Description::default();
    for root in db.select_roots(table)? {
        let schema = db.whole_schema(&root)?;
        if schema.tables.is_empty() {
            continue;
        }
        let places = find_places(root.id, &schema)?;
        monitor.begin("counting", Some(schema.tables.len() as u64));
        for (number, parent) in places.tree() {
            let table = &schema.tables[number];
            let stored = store.columns(root.id, &schema, number, with_profiles)?;
            let rows = store.count_rows(&schema, number)? as u64;
            let (paths, more_paths) = places.paths(number);
            let steps = places.route(number).into_iter();
            let route: Vec<&Table> = steps.map(|step| &schema.tables[step]).collect();
            description.tables.push(TableDescription {
                name: table.name.clone(),
                root: root.name.clone(),
                role: table.key.role,
                rows,
                parent: parent.map(|parent| schema.tables[parent].name.clone()),
                paths,
                more_paths,
                joins: joins(&schema, &places, number),
                join_to_root: (rows > 0 && !route.is_empty()).then(|| join_to_root(&route)),
                columns: columns(table, number, &places, stored),
            });
            monitor.advance(1);
        }
        description
            .definitions
            .extend(definitions(root.id, &schema)?);
    }
    Ok(description)
}

fn columns(
    table: &Table,
    number: TableId,
    places: &Places,
    stored: Vec<StoredColumn>,
) -> Vec<ColumnDescription> {
    let described = stored.into_iter().map(|stored| ColumnDescription {
        name: stored.name,
        declared: stored.declared,
        key: stored
            .column
            .and_then(|column| table.columns[column].role.path().cloned()),
        path: stored
            .column
            .and_then(|column| places.column_path(number, column)),
        profile: stored.profile,
    });
    described.collect()
}

fn joins(schema: &Schema, places: &Places, child: TableId) -> Vec<Join> {
    let mut joins = Vec::new();
    for (number, parent) in schema.tables.iter_enumerated() {
        if places.has_join(number, child) {
            let mut links = parent.links.iter().filter(|link| link.table == child);
            let is_many = links.any(|link| matches!(link.nesting, Nesting::Array | Nesting::Map));
            let (clause, on) = join_to_parent(parent, &schema.tables[child]);
            joins.push(Join {
                parent: parent.name.clone(),
                is_many,
                on,
                clause,
            });
        }
    }
    joins
}

/// A wide view: a table joined with its one-to-one children.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct View {
    /// Its name in the database.
    pub name: String,
    /// SQLite's limit on joins or columns has cut it short.
    pub is_cut: bool,
}

/// Makes the wide views of one root table or of all, which later loads then keep current.
pub fn make_views(
    connection: &Connection,
    table: Option<&str>,
    monitor: &Monitor,
) -> Result<Vec<View>> {
    let db = begin_writing(connection, monitor, 1)?;
    let catalog = Catalog::open(&db)?;
    let roots = catalog.select_roots(table)?;
    if roots.is_empty() {
        return Err(Error::database("nothing has been loaded into it"));
    }
    let mut made = Vec::new();
    for mut root in roots {
        let schema = catalog.whole_schema(&root)?;
        let cut = views::make_views(&db, &mut root, &schema)?;
        made.extend(root.views.into_iter().flatten().map(|name| View {
            is_cut: cut.contains(&name),
            name,
        }));
    }
    db.commit().map(|()| made)
}

/// The log of the database, the earliest load first.
pub fn past_loads(connection: &Connection, monitor: &Monitor) -> Result<Vec<LoadRecord>> {
    begin_reading(connection, monitor)?.past_loads()
}
