//! `__id__` as the primary key of a table whose ids are hashes.
//!
//! SQLite can neither drop the index of a primary key nor add one later, and keeping it up for many random ids is slow.
//! But on disk it is an ordinary unique index, so a change of `sqlite_schema` turns the one into the other. A table
//! that is new, or is changed in bulk, has its key commented out until the end of the commit.

use super::objects::{Object, Objects, rewrite_objects};
use super::table_sql::{KEY, SUSPENDED_KEY, id_definition, words};
use crate::base::error::{Error, Result};
use crate::schema::plan::Table;
use crate::store::sqlite::sql::{in_main, quote};
use crate::store::sqlite::transaction::Transaction;

const ID: &str = "\"__id__\"";

/// Where `__id__` stands among the table's columns, if it has our definition with this constraint.
fn position(objects: &Objects, table: &Table, constraint: &str) -> Option<usize> {
    let wanted = id_definition(table.has_integer_ids(), constraint);
    let columns = objects.our_table(&table.name)?.columns;
    columns.iter().position(|(_, found)| *found == wanted)
}

/// It is not in the tables of formats 1 and 2, nor where the user has defined the column anew.
pub fn is_declared(objects: &Objects, table: &Table) -> bool {
    position(objects, table, KEY).is_some()
}

fn has_unique_constraint(sql: &str) -> bool {
    let is_unique = |word: &&str| word.eq_ignore_ascii_case("UNIQUE");
    words(sql).iter().any(is_unique)
}

/// SQLite numbers the indexes of a table's constraints in the order of its definition, from 1.
fn index_name(table: &Table, number: usize) -> String {
    format!("sqlite_autoindex_{}_{number}", table.name)
}

/// The index of our key, if that is declared and is not the rowid.
pub fn index<'a>(objects: &'a Objects, table: &Table) -> Option<&'a Object> {
    if table.has_integer_ids() {
        return None;
    }
    let position = position(objects, table, KEY)?;
    let columns = objects.our_table(&table.name)?.columns;
    let earlier = columns[..position]
        .iter()
        .filter(|(_, definition)| has_unique_constraint(definition));
    objects.constraint_index(&index_name(table, 1 + earlier.count()))
}

/// A table's object, with one constraint of `__id__` in the place of another.
fn with_constraint(table: &Object, old: &str, new: &str) -> Object {
    let [old, new] = [old, new].map(|constraint| id_definition(false, constraint));
    table.with_sql(table.sql.replacen(&old, &new, 1))
}

/// Drops the keys' indexes. `declare` must follow in the same transaction.
pub fn suspend(db: &Transaction, tables: &[&Table]) -> Result<()> {
    let objects = Objects::read(db)?;
    let mut edited = Vec::new();
    let mut names = Vec::new();
    for table in tables {
        let (Some(defined), Some(index)) =
            (objects.table_object(&table.name), index(&objects, table))
        else {
            continue;
        };
        // The index of a constraint of the user's would get another number, or may be this very index.
        if has_unique_constraint(&defined.sql) {
            continue;
        }
        edited.push(with_constraint(defined, KEY, SUSPENDED_KEY));
        let [name, table] = [&index.name, &table.name].map(|name| quote(name));
        edited.push(index.with_sql(format!("CREATE UNIQUE INDEX {name} ON {table} ({ID})")));
        names.push(&index.name);
    }
    rewrite_objects(db, &edited)?;
    for name in names {
        db.run_once(&format!("DROP INDEX {}", in_main(name)))?;
    }
    Ok(())
}

/// Makes each suspended key a real one. Its table must have our unique index, which becomes the key's.
pub fn declare<'t>(db: &Transaction, tables: impl Iterator<Item = &'t Table>) -> Result<()> {
    let objects = Objects::read(db)?;
    let mut edited = Vec::new();
    for table in tables.filter(|table| position(&objects, table, SUSPENDED_KEY).is_some()) {
        let defined = objects.table_object(&table.name);
        let (defined, index) = defined
            .zip(objects.our_index(&table.name, ID))
            .ok_or_else(|| Error::internal("a primary key has no index"))?;
        edited.push(with_constraint(defined, SUSPENDED_KEY, KEY));
        edited.push(Object {
            name: index_name(table, 1),
            ..index.with_sql(String::new())
        });
    }
    rewrite_objects(db, &edited)
}
