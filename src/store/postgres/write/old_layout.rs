//! Lays a root out afresh in the tables that it has. They are emptied and altered, not dropped, so all that the user
//! has put on them stays.

use std::cell::RefCell;

use foldhash::HashMap;
use postgres::types::Type;

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::value::Value;
use crate::rows::assembler::StoredId;
use crate::schema::plan::{Column, Schema, Table};
use crate::store::postgres::relations::Relations;
use crate::store::postgres::statements::literal;
use crate::store::postgres::transaction::PostgresTransaction;
use crate::store::sql::user_values::WaitingValues;
use crate::store::sqlite::quote;

/// The values in the user's columns of one table, which wait in a temporary one.
struct KeptValues {
    waiting: String,
    columns: Vec<String>,
    /// The same hash is the same row, but the same number need not be.
    has_integer_ids: bool,
    /// The old ids of rows, and their new ones.
    moves: RefCell<(Vec<String>, Vec<Option<String>>)>,
}

pub struct OldLayout<'t> {
    db: &'t PostgresTransaction,
    schema: Schema,
    /// By the name of their table.
    values: HashMap<String, KeptValues>,
    /// The user's foreign keys that point to the tables: what each is called, and the statement that adds it.
    foreign_keys: RefCell<Vec<(String, String)>>,
}

fn no_place(what: &str, cause: &str) -> Error {
    Error::database(format!(
        "your {what} has no place in the new layout: {cause}"
    ))
    .hint("drop it, and try again")
}

impl<'t> OldLayout<'t> {
    /// Takes the tables' lock, and copies the values of the user's columns.
    pub fn keep(db: &'t PostgresTransaction, root: i64, schema: &Schema) -> Result<Self> {
        let relations = db.relations()?;
        let mut layout = Self {
            db,
            schema: schema.clone(),
            values: HashMap::default(),
            foreign_keys: RefCell::default(),
        };
        if let Some(names) = layout.names(&relations) {
            db.queue(&format!("LOCK TABLE {}", names.join(", ")));
        }
        for (id, table) in schema.tables.iter_enumerated() {
            let own = relations
                .of(table)
                .map(|own| own.user_columns(table))
                .unwrap_or_default();
            let stored = own
                .into_iter()
                .filter(|(_, attribute)| !attribute.is_generated);
            let columns = Vec::from_iter(stored.map(|(name, _)| name.clone()));
            if columns.is_empty() {
                continue;
            }
            let waiting = format!("pg_temp._denest_kept_{root}_{}", id.raw());
            let list = Vec::from_iter(columns.iter().map(|name| quote(name))).join(", ");
            db.queue(&format!(
                "CREATE TEMP TABLE {waiting} AS SELECT __id__::text, {list} FROM {}",
                db.table(&table.name)
            ));
            let kept = KeptValues {
                waiting,
                columns,
                has_integer_ids: table.has_integer_ids(),
                moves: RefCell::default(),
            };
            layout.values.insert(table.name.clone(), kept);
        }
        Ok(layout)
    }

    /// Of the tables that are there, as SQL.
    fn names(&self, relations: &Relations) -> Option<Vec<String>> {
        let tables = self
            .schema
            .tables
            .iter()
            .filter(|table| relations.of(table).is_some());
        Some(Vec::from_iter(
            tables.map(|table| self.db.table(&table.name)),
        ))
        .filter(|names| !names.is_empty())
    }

    /// No foreign key may point to a table that is emptied.
    pub fn empty(&self) -> Result<()> {
        let db = self.db;
        let Some(names) = self.names(&*db.relations()?) else {
            return Ok(());
        };
        let sql = "SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
                     conrelid = ANY ($1::regclass[]) AND attname IN ('__parent_id__', '__child_id__'),
                     format('foreign key %s on %s', conname, conrelid::regclass),
                     format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname, pg_get_constraintdef(k.oid))
                   FROM pg_constraint k JOIN pg_attribute ON attrelid = conrelid AND attnum = conkey[1]
                   WHERE contype = 'f' AND confrelid = ANY ($1::regclass[]) AND conparentid = 0";
        db.each_with(sql, &[(&names, Type::TEXT_ARRAY)], |row| {
            db.define(&row.get::<String>(0)?);
            if !row.get::<bool>(1)? {
                self.foreign_keys
                    .borrow_mut()
                    .push((row.get(2)?, row.get(3)?));
            }
            Ok(())
        })?;
        db.define(&format!("TRUNCATE ONLY {}", names.join(", ONLY ")));
        Ok(())
    }

    pub fn table(&self, name: &str) -> Option<&Table> {
        self.schema.tables.iter().find(|table| table.name == name)
    }

    /// Drops the tables and columns that the new schema does not have. Fails if anything of the user's needs them.
    pub fn drop_unneeded(&self, schema: &Schema) -> Result<()> {
        let db = self.db;
        let relations = db.relations()?;
        let mut statements = Vec::new();
        for old in &self.schema.tables {
            let Some(relation) = relations.of(old) else {
                continue;
            };
            let name = db.table(&old.name);
            let new = schema.tables.iter().find(|new| new.name == old.name);
            let is_new = |column: &str| {
                new.is_some_and(|new| new.columns.iter().any(|own| own.name == column))
            };
            for (column, _) in relation.user_columns(old) {
                let what = format!("column {column} on {}", old.name);
                if new.is_none() {
                    return Err(no_place(&what, "the table is gone"));
                } else if is_new(column) {
                    return Err(no_place(&what, "a field needs its name"));
                }
            }
            let gone = Vec::from_iter(old.columns.iter().filter(|column| !is_new(&column.name)));
            self.refuse_dependents(&name, &gone, new.is_none())?;
            if new.is_none() {
                let listed = db.table("_denest_relations");
                db.queue(&format!(
                    "DELETE FROM {listed} WHERE relation = {}::regclass",
                    literal(&name)
                ));
                statements.push(format!("DROP TABLE {name}"));
            } else if !gone.is_empty() {
                let clauses = gone
                    .iter()
                    .map(|column| format!("DROP IF EXISTS {}", quote(&column.name)));
                statements.push(format!(
                    "ALTER TABLE {name} {}",
                    Vec::from_iter(clauses).join(", ")
                ));
            }
        }
        statements.iter().for_each(|statement| db.define(statement));
        Ok(())
    }

    /// PostgreSQL would drop an index or a trigger without a word.
    fn refuse_dependents(&self, table: &str, columns: &[&Column], is_dropped: bool) -> Result<()> {
        if columns.is_empty() {
            return Ok(());
        }
        let data = columns.iter().filter(|column| !column.role.holds_ids());
        let names = Vec::from_iter(data.map(|column| literal(&column.name)));
        let sql = format!(
            "SELECT coalesce((SELECT pg_describe_object('pg_class'::regclass, ev_class, 0) FROM pg_rewrite
                              WHERE classid = 'pg_rewrite'::regclass AND oid = objid AND ev_type = '1'),
                             pg_describe_object(classid, objid, objsubid)), attname
             FROM pg_depend LEFT JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid
             WHERE refclassid = 'pg_class'::regclass AND refobjid = {}::regclass AND deptype IN ('a', 'n')
             AND (attname = ANY (ARRAY[{}]::name[]) OR {is_dropped}
                  AND classid IN ('pg_trigger'::regclass, 'pg_rewrite'::regclass, 'pg_policy'::regclass)) LIMIT 1",
            literal(table),
            names.join(", ")
        );
        self.db.each_row(&sql, |row| {
            let cause = match row.get::<Option<String>>(1)? {
                Some(column) if !is_dropped => format!("the column {column} of {table} is gone"),
                _ => format!("the table {table} is gone"),
            };
            Err(no_place(&row.get::<String>(0)?, &cause))
        })
    }

    /// Puts the user's values and foreign keys back, once the tables have their rows and keys.
    pub fn restore(self) -> Result<()> {
        let db = self.db;
        for (table, kept) in &self.values {
            if !kept.restore(db, &db.table(table))? {
                let what = format!("column {} on {table}", kept.columns[0]);
                return Err(no_place(
                    &what,
                    "it has values in rows that are gone or cannot be told apart",
                ));
            }
        }
        for (what, statement) in &self.foreign_keys.take() {
            db.session()?;
            db.define(statement);
            db.session().map_err(|error| match error.kind() {
                ErrorKind::Database => no_place(what, error.message()).caused_by(error),
                _ => error,
            })?;
        }
        Ok(())
    }
}

impl KeptValues {
    /// Returns whether every value has found its row.
    fn restore(&self, db: &PostgresTransaction, table: &str) -> Result<bool> {
        let for_each = |text: &str| {
            let filled_in = |column: &String| text.replace('?', &quote(column));
            Vec::from_iter(self.columns.iter().map(filled_in))
        };
        let waiting = &self.waiting;
        let unmoved = if self.has_integer_ids {
            "''"
        } else {
            "waiting.__id__"
        };
        let sql = format!(
            "WITH kept AS (
               SELECT waiting.*, CASE WHEN moves.old IS NULL THEN {unmoved} ELSE moves.new END AS __child_id__
               FROM {waiting} AS waiting LEFT JOIN unnest($1, $2) AS moves (old, new) ON moves.old = waiting.__id__
             ), placed AS (UPDATE {table} AS this SET {} FROM kept WHERE kept.__child_id__ = this.__id__::text)
             SELECT EXISTS (SELECT FROM kept WHERE ({}) AND kept.__child_id__ IS NOT NULL
               AND NOT EXISTS (SELECT FROM {table} AS this WHERE this.__id__::text = kept.__child_id__))",
            for_each("? = kept.?").join(", "),
            for_each("kept.? IS NOT NULL").join(" OR ")
        );
        let (old, new) = self.moves.take();
        let mut any_lost = false;
        db.each_with(
            &sql,
            &[(&old, Type::TEXT_ARRAY), (&new, Type::TEXT_ARRAY)],
            |row| row.get(0).map(|found| any_lost = found),
        )?;
        db.queue(&format!("DROP TABLE {waiting}"));
        Ok(!any_lost)
    }
}

impl WaitingValues for OldLayout<'_> {
    fn has_values(&self, table: &str) -> bool {
        self.values.contains_key(table)
    }

    fn follow(&self, table: &str, old_id: Value, new_id: Value) -> Result<()> {
        let text = |id| StoredId::from(id).to_string();
        let mut moves = self.values[table].moves.borrow_mut();
        moves.0.push(text(old_id));
        moves.1.push((new_id != Value::Null).then(|| text(new_id)));
        Ok(())
    }
}
