//! Our indexes. Hashed ids are random, so keeping an index up row by row costs several times as much as
//! sorting it once at the end.

use super::objects::{Object, Objects, taken_names};
use super::primary_key;
use crate::base::error::Result;
use crate::schema::plan::{ColumnRole, Table};
use crate::store::sqlite::sql::{explain_id_conflict, in_main, quote, row_count};
use crate::store::sqlite::transaction::Transaction;

const INDEXED: [(ColumnRole, &str); 3] = [
    (ColumnRole::Id, "id"),
    (ColumnRole::ParentId, "parent"),
    (ColumnRole::ChildId, "child"),
];

/// SQLite sorts in runs as large as its cache, and short runs stay in the processor's.
const SORTING_CACHE_MB: i64 = 2;
/// For random access through live indexes.
const SEEKING_CACHE_MB: i64 = 48;
/// For going through tables in order, until the indexes are built again. It leaves memory for the ids to be sorted.
pub const SWEEPING_CACHE_MB: i64 = 12;

pub struct Index<'a> {
    pub role: ColumnRole,
    suffix: &'static str,
    column: String,
    /// `None` while it is not there.
    pub object: Option<&'a Object>,
}

impl Index<'_> {
    /// `name` is as SQL takes it.
    pub fn definition(&self, name: &str, table: &Table) -> String {
        let is_unique = self.role == ColumnRole::Id;
        let kind = if is_unique { "UNIQUE INDEX" } else { "INDEX" };
        let table = quote(&table.name);
        format!("CREATE {kind} {name} ON {table} ({})", self.column)
    }
}

/// The indexes that a table is to have. An integer `__id__` needs none, since it is the rowid.
pub fn of_table<'a>(objects: &'a Objects, table: &Table) -> Vec<Index<'a>> {
    let mut indexes = Vec::new();
    for (role, suffix) in INDEXED {
        let Some(column) = table.column(&role) else {
            continue;
        };
        let column = quote(&table.columns[column].name);
        let mut object = objects.our_index(&table.name, &column);
        if role == ColumnRole::Id {
            if table.has_integer_ids() && primary_key::is_declared(objects, table) {
                continue;
            }
            object = primary_key::index(objects, table).or(object);
        }
        indexes.push(Index {
            role,
            suffix,
            column,
            object,
        });
    }
    indexes
}

pub fn create_missing<'t>(db: &Transaction, tables: impl Iterator<Item = &'t Table>) -> Result<()> {
    let objects = Objects::read(db)?;
    let mut missing = Vec::new();
    for table in tables {
        for index in of_table(&objects, table) {
            if index.object.is_none() {
                missing.push((table, index));
            }
        }
    }
    if !missing.is_empty() {
        let interrupted = db.monitor.progress();
        let rows = missing.iter().map(|(table, _)| row_count(table));
        db.monitor.begin("indexing", Some(rows.sum()));
        db.set_cache(SORTING_CACHE_MB)?;
        let mut names = taken_names(db)?;
        for (table, index) in missing {
            db.monitor.check()?;
            let name = names.claim(&format!("_denest_{}_{}", table.name, index.suffix));
            db.run_once(&index.definition(&in_main(&name), table))
                .map_err(explain_id_conflict)?;
            db.monitor.advance(row_count(table));
        }
        db.monitor.resume(interrupted);
    }
    db.set_cache(SEEKING_CACHE_MB)
}

/// Tables with integer ids keep theirs: those ids come nearly in order, so their indexes cost little to keep up.
pub fn drop_all<'t>(db: &Transaction, tables: impl Iterator<Item = &'t Table>) -> Result<()> {
    let tables = Vec::from_iter(tables.filter(|table| !table.has_integer_ids()));
    primary_key::suspend(db, &tables)?;
    let objects = Objects::read(db)?;
    let indexes = tables.iter().flat_map(|table| of_table(&objects, table));
    // A key that could not be suspended keeps its index, which has no statement.
    let created = indexes.filter_map(|index| index.object.filter(|object| !object.sql.is_empty()));
    for object in created {
        db.run_once(&format!("DROP INDEX {}", in_main(&object.name)))?;
    }
    Ok(())
}
