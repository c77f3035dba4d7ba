//! What is in `sqlite_schema`.

use foldhash::HashMap;

use super::table_sql::{MARK, TableSql};
use crate::base::error::{Error, Result};
use crate::schema::plan::{Namespace, Schema};
use crate::store::sqlite::transaction::Transaction;

/// A row of `sqlite_schema`.
pub struct Object {
    pub kind: String,
    pub name: String,
    pub sql: String,
    pub root_page: u32,
}

impl Object {
    pub fn is_user_index(&self) -> bool {
        self.kind == "index" && !self.name.starts_with("_denest_")
    }
}

/// The tables, indexes and triggers of a database, by the lower-case name of their table.
pub struct Objects(HashMap<String, Vec<Object>>);

impl Objects {
    pub fn read(db: &Transaction) -> Result<Self> {
        let mut objects: HashMap<String, Vec<Object>> = HashMap::default();
        let sql = "SELECT lower(tbl_name), type, name, sql, rootpage FROM main.sqlite_schema WHERE sql IS NOT NULL";
        db.each(sql, [], |row| {
            let object = Object {
                kind: row.get(1)?,
                name: row.get(2)?,
                sql: row.get(3)?,
                root_page: row.get(4).unwrap_or(0),
            };
            objects.entry(row.get(0)?).or_default().push(object);
            Ok(())
        })?;
        Ok(Self(objects))
    }

    pub fn on(&self, table: &str) -> &[Object] {
        self.0
            .get(&table.to_ascii_lowercase())
            .map_or(&[], Vec::as_slice)
    }

    /// Where the b-tree of a table, or of an index on it, starts.
    pub fn root_page(&self, table: &str, name: &str) -> Result<u32> {
        let object = self.on(table).iter().find(|object| object.name == name);
        object
            .map(|object| object.root_page)
            .ok_or_else(|| Error::internal("a b-tree is missing"))
    }

    /// The definition of a table, if it exists and we made it.
    pub fn our_table(&self, name: &str) -> Option<TableSql> {
        let is_ours = |object: &&Object| object.kind == "table" && object.sql.contains(MARK);
        let object = self.on(name).iter().find(is_ours)?;
        Some(TableSql::parse(&object.sql))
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
