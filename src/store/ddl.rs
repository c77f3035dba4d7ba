//! Makes the database's tables agree with the schema.
//!
//! Columns are added and retyped in the text of `sqlite_schema`, by the procedure that SQLite
//! documents under ALTER TABLE. No row moves, the user's indexes, triggers and columns stay, and the
//! schema is parsed once for any number of changes, where each `ALTER TABLE` would parse it again.

use foldhash::{HashMap, HashSet};
use rusqlite::config::DbConfig;
use rusqlite::params;

use super::alterations::Alterations;
use super::table_sql::{MARK, TableSql, definition};
use super::{Root, Store, in_main, quote};
use crate::destructure::Holds;
use crate::error::{Error, Result};
use crate::schema::{Declared, Part, Schema, Table};

/// A row of `sqlite_schema`.
pub struct Object {
    pub kind: String,
    pub name: String,
    pub sql: String,
}

/// The tables, indexes and triggers of a database, by the lower-case name of their table.
pub struct Objects(HashMap<String, Vec<Object>>);

impl Objects {
    pub fn on(&self, table: &str) -> &[Object] {
        self.0.get(&table.to_ascii_lowercase()).map_or(&[], Vec::as_slice)
    }

    /// The definition of a table, if it exists and we made it.
    pub fn our_table(&self, name: &str) -> Option<TableSql> {
        self.on(name)
            .iter()
            .find(|object| object.kind == "table" && object.sql.contains(MARK))
            .map(|object| TableSql::parse(&object.sql))
    }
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

impl TableSql {
    /// The columns that the user added, with their definitions.
    pub fn user_columns(&self, table: &Table) -> Vec<(String, String)> {
        let ours: HashSet<String> = table.columns.iter().map(|column| column.name.to_ascii_lowercase()).collect();
        self.columns.iter().filter(|(name, _)| !ours.contains(&name.to_ascii_lowercase())).cloned().collect()
    }

    /// For each column that is defined, its position in the schema, if it is ours.
    pub fn positions(&self, table: &Table) -> Vec<Option<usize>> {
        let positions: HashMap<String, usize> =
            table.columns.iter().map(|column| column.name.to_ascii_lowercase()).zip(0..).collect();
        self.columns.iter().map(|(name, _)| positions.get(&name.to_ascii_lowercase()).copied()).collect()
    }

    /// The positions in the schema of our columns, in the order that they are defined.
    pub fn order(&self, table: &Table) -> Vec<usize> {
        self.positions(table).into_iter().flatten().collect()
    }

    pub fn lacks_columns(&self, table: &Table) -> bool {
        self.columns.len() - self.user_columns(table).len() < table.columns.len()
    }
}

impl Store<'_> {
    pub(super) fn objects(&self) -> Result<Objects> {
        let mut objects: HashMap<String, Vec<Object>> = HashMap::default();
        self.all("SELECT lower(tbl_name), type, name, sql FROM main.sqlite_schema WHERE sql IS NOT NULL", [], |row| {
            objects.entry(row.get(0)?).or_default().push(Object {
                kind: row.get(1)?,
                name: row.get(2)?,
                sql: row.get(3)?,
            });
            Ok(())
        })?;
        Ok(Objects(objects))
    }

    /// The tables of a schema that the user has dropped, or dropped a column of.
    pub fn lost_tables(&self, schema: &Schema) -> Result<Vec<String>> {
        let objects = self.objects()?;
        let lost = schema
            .tables
            .iter()
            .filter(|table| objects.our_table(&table.name).is_none_or(|sql| sql.lacks_columns(table)));
        Ok(lost.map(|table| table.name.clone()).collect())
    }

    /// A root's schema, if all its tables and columns are there to be read.
    pub fn whole_schema(&self, root: &Root) -> Result<Schema> {
        let schema = self.schema(root)?;
        match self.lost_tables(&schema)?.first() {
            Some(table) => Err(Error::database(format!("the table {table}, or a column of it, has been dropped"))
                .hint("loading the files again puts it back")),
            None => Ok(schema),
        }
    }

    /// The statements that make a schema's tables and their indexes.
    pub fn definitions(&self, schema: &Schema) -> Result<Vec<String>> {
        let objects = self.objects()?;
        let of_table = |&(table, _): &(usize, _)| {
            objects.on(&schema.tables[table].name).iter().filter(|object| object.kind != "trigger")
        };
        Ok(schema.tree().iter().flat_map(of_table).map(|object| object.sql.clone()).collect())
    }

    /// Creates or changes the tables with these numbers, and returns the order of each one's columns.
    pub(super) fn define_tables(
        &self,
        root: i64,
        schema: &Schema,
        numbers: &[(usize, &Alterations)],
    ) -> Result<Vec<Vec<usize>>> {
        let objects = self.objects()?;
        let mut edits = Vec::new();
        let mut orders = Vec::new();
        let mut retyped = Vec::new();
        for &(number, alterations) in numbers {
            let table = &schema.tables[number];
            let Some(mut sql) = objects.our_table(&table.name) else {
                let sql = TableSql::new(schema, table);
                self.connection.execute(&sql.text(), [])?;
                orders.push(sql.order(table));
                continue;
            };
            alterations.refuse_conversions(table)?;
            let before = sql.text();
            let positions: HashMap<String, usize> =
                sql.columns.iter().map(|(name, _)| name.to_ascii_lowercase()).zip(0..).collect();
            for (number_in_table, column) in table.columns.iter().enumerate() {
                let wanted = definition(schema, table, column);
                match positions.get(&column.name.to_ascii_lowercase()).map(|&position| &mut sql.columns[position].1) {
                    None if alterations.is_strict => {
                        sql.columns.push((column.name.clone(), format!("{} ANY", quote(&column.name))));
                    }
                    None => sql.columns.push((column.name.clone(), wanted)),
                    Some(current) if *current != wanted && alterations.may_edit(number_in_table) => {
                        let has_user_index = objects
                            .on(&table.name)
                            .iter()
                            .any(|object| object.kind == "index" && !object.name.starts_with("_denest_"));
                        retyped.push((
                            number,
                            number_in_table,
                            current.ends_with(" REAL"),
                            has_user_index && column.purpose.path().is_some(),
                        ));
                        *current = wanted;
                    }
                    Some(_) => {}
                }
            }
            orders.push(sql.order(table));
            edits.extend(Some((&table.name, sql.text())).filter(|(_, after)| *after != before));
        }
        if !edits.is_empty() {
            let sql = "UPDATE main.sqlite_schema SET sql = ? WHERE type = 'table' AND name = ? COLLATE NOCASE";
            self.edit_schema(|| {
                edits.iter().try_for_each(|(name, text)| self.run(sql, params![text, name]).map(drop))
            })?;
        }
        let mut reindexed = HashSet::default();
        for (number, column, was_real, has_user_index) in retyped {
            let table = &schema.tables[number];
            // An index on an expression may see other values under the new type.
            if has_user_index && reindexed.insert(number) {
                self.connection.execute(&format!("REINDEX {}", in_main(&table.name)), [])?;
            }
            if was_real && table.columns[column].declared() == Declared::Untyped {
                self.restore_number_kinds(root, table, number, column)?;
            }
        }
        Ok(orders)
    }

    /// Runs `edit` with `sqlite_schema` writable, then has this and every other connection read it afresh.
    pub(super) fn edit_schema(&self, edit: impl FnOnce() -> Result<()>) -> Result<()> {
        let version: i64 = self.one("PRAGMA schema_version", [])?;
        self.connection.pragma_update(None, "writable_schema", true)?;
        let edited = edit();
        let counted = self.connection.pragma_update(None, "schema_version", version + 1);
        self.connection.execute_batch("PRAGMA writable_schema = RESET")?;
        self.forget_statements();
        edited.and(counted.map_err(Into::into))
    }

    /// A REAL column keeps 3 and 3.0 alike on disk. Once it has no type, the shapes tell them apart.
    fn restore_number_kinds(&self, root: i64, table: &Table, number: usize, column: usize) -> Result<()> {
        let mut integers = Vec::new();
        self.each_shape(root, number, |id, shape| {
            let integer_parts =
                [Holds::Int, Holds::MongoLong, Holds::MongoInt].map(|holds| Part::Column(holds, column));
            integers.extend(shape.1.iter().any(|part| integer_parts.contains(part)).then_some(id));
        })?;
        let (table, column) = (in_main(&table.name), quote(&table.columns[column].name));
        let is_integer = "\"__shape__\" IN (SELECT value FROM json_each(?1))";
        let sql = format!(
            "UPDATE {table} SET {column} = iif({is_integer}, CAST({column} AS INTEGER), CAST({column} AS REAL))
             WHERE typeof({column}) = iif({is_integer}, 'real', 'integer')"
        );
        // No value changes, so the user's triggers have nothing to hear of.
        let had_triggers = self.connection.db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER)?;
        self.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)?;
        let updated = self.run(&sql, [super::to_json(&integers)?]);
        self.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, had_triggers)?;
        updated.map(drop)
    }
}
