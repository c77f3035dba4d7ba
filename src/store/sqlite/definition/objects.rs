//! What is in `sqlite_schema`.

use foldhash::HashMap;

use super::table_sql::{MARK, TableSql};
use crate::base::error::{Error, Result};
use crate::schema::plan::{Namespace, Schema};
use crate::store::sqlite::transaction::Transaction;

/// A row of `sqlite_schema`.
#[derive(Clone)]
pub struct Object {
    pub rowid: i64,
    pub kind: String,
    pub name: String,
    /// Empty for the index of a constraint.
    pub sql: String,
    pub root_page: u32,
}

impl Object {
    pub fn is_user_index(&self) -> bool {
        self.kind == "index" && !self.name.starts_with("_denest_")
    }

    pub fn with_sql(&self, sql: String) -> Self {
        Self {
            sql,
            ..self.clone()
        }
    }
}

#[derive(Default)]
pub struct Objects {
    /// The tables, indexes and triggers that have a statement, by the lower-case name of their table.
    by_table: HashMap<String, Vec<Object>>,
    /// The indexes that SQLite has made for constraints, by their lower-case name.
    constraint_indexes: HashMap<String, Object>,
}

impl Objects {
    pub fn read(db: &Transaction) -> Result<Self> {
        let mut objects = Self::default();
        let sql = "SELECT lower(tbl_name), rowid, type, name, ifnull(sql, ''), rootpage FROM main.sqlite_schema";
        db.each(sql, [], |row| {
            let object = Object {
                rowid: row.get(1)?,
                kind: row.get(2)?,
                name: row.get(3)?,
                sql: row.get(4)?,
                root_page: row.get(5).unwrap_or(0),
            };
            if object.sql.is_empty() {
                let name = object.name.to_ascii_lowercase();
                objects.constraint_indexes.insert(name, object);
            } else {
                let on_table = objects.by_table.entry(row.get(0)?).or_default();
                on_table.push(object);
            }
            Ok(())
        })?;
        Ok(objects)
    }

    pub fn on(&self, table: &str) -> &[Object] {
        self.by_table
            .get(&table.to_ascii_lowercase())
            .map_or(&[], Vec::as_slice)
    }

    /// Where the b-tree of a table, or of an index on it, starts.
    pub fn root_page(&self, table: &str, name: &str) -> Result<u32> {
        let object = self
            .on(table)
            .iter()
            .find(|object| object.name.eq_ignore_ascii_case(name));
        object
            .map(|object| object.root_page)
            .ok_or_else(|| Error::internal("a b-tree is missing"))
    }

    pub fn constraint_index(&self, name: &str) -> Option<&Object> {
        self.constraint_indexes.get(&name.to_ascii_lowercase())
    }

    /// The index that we have created on a column, whose name is quoted.
    pub fn our_index(&self, table: &str, column: &str) -> Option<&Object> {
        let end = format!("({column})");
        self.on(table).iter().find(|object| {
            object.kind == "index" && !object.is_user_index() && object.sql.ends_with(&end)
        })
    }

    /// A table, if it exists and we made it.
    pub fn table_object(&self, name: &str) -> Option<&Object> {
        let is_ours = |object: &&Object| object.kind == "table" && object.sql.contains(MARK);
        self.on(name).iter().find(is_ours)
    }

    /// The definition of a table, if it exists and we made it.
    pub fn our_table(&self, name: &str) -> Option<TableSql> {
        Some(TableSql::parse(&self.table_object(name)?.sql))
    }

    /// The tables of a schema that the user has dropped, or dropped a column of.
    pub fn lost_tables(&self, schema: &Schema) -> Vec<String> {
        let lost = schema.tables.iter().filter(|table| {
            self.our_table(&table.name)
                .is_none_or(|sql| sql.order(table).len() < table.columns.len())
        });
        lost.map(|table| table.name.clone()).collect()
    }

    /// The statements that make a schema's tables and their indexes.
    pub fn definitions(&self, schema: &Schema) -> Vec<String> {
        let objects = schema
            .tree()
            .into_iter()
            .flat_map(|(table, _)| self.on(&schema.tables[table].name));
        objects
            .filter(|object| object.kind != "trigger")
            .map(|object| object.sql.clone())
            .collect()
    }
}

/// Gives objects these names and statements, then has this and every other connection read `sqlite_schema` afresh.
/// The procedure is in SQLite's documentation of ALTER TABLE. Nothing checks that they still fit their b-trees.
pub fn rewrite_objects(db: &Transaction, objects: &[Object]) -> Result<()> {
    if objects.is_empty() {
        return Ok(());
    }
    let version: i64 = db.one("PRAGMA schema_version", [])?;
    db.set_pragma("writable_schema", 1)?;
    let sql = "UPDATE main.sqlite_schema SET name = ?, sql = nullif(?, '') WHERE rowid = ?";
    let edited = objects
        .iter()
        .try_for_each(|object| db.run(sql, (&object.name, &object.sql, object.rowid)));
    let counted = db.set_pragma("schema_version", version + 1);
    db.connection
        .execute_batch("PRAGMA writable_schema = RESET")?;
    db.forget_statements();
    edited.and(counted)
}

/// The names that are taken: by anything in the database, or by a table of ours that is missing.
pub fn taken_names(db: &Transaction) -> Result<Namespace> {
    let mut names = Namespace::default();
    let sql = "SELECT name, type = 'table' FROM main.sqlite_schema UNION SELECT name, 1 FROM main._denest_tables";
    db.each(sql, [], |row| {
        names.reserve(&row.get::<_, String>(0)?);
        names.table_count += usize::from(row.get::<_, bool>(1)?);
        Ok(())
    })?;
    Ok(names)
}

/// A `CREATE INDEX` or `CREATE TRIGGER` as `sqlite_schema` has it, made to bind to the database's own table.
pub fn creating_in_main(sql: &str) -> String {
    for start in ["CREATE INDEX ", "CREATE UNIQUE INDEX ", "CREATE TRIGGER "] {
        if let Some(rest) = sql.strip_prefix(start) {
            return format!("{start}main.{rest}");
        }
    }
    sql.to_owned()
}
