//! Lays a root out afresh in the tables that it has. They are emptied and altered, not dropped, so all that the user
//! has put on them stays.

use std::cell::RefCell;

use foldhash::HashMap;
use postgres::types::Type;

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::value::Value;
use crate::rows::assembler::StoredId;
use crate::schema::plan::{Column, Schema, Table, TableId};
use crate::store::postgres::relations::{Relation, Relations};
use crate::store::postgres::statements::literal;
use crate::store::postgres::transaction::PostgresTransaction;
use crate::store::sql::user_values::WaitingValues;
use crate::store::sqlite::quote;

/// The values in the user's columns of one table, which wait in a temporary one.
struct KeptValues {
    waiting: String,
    columns: Vec<String>,
    /// Those of them that no statement can set as they are declared.
    identities: Vec<String>,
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

fn has_table(schema: &Schema, name: &str) -> bool {
    schema.tables.iter().any(|table| table.name == name)
}

fn has_column(table: &Table, name: &str) -> bool {
    table.columns.iter().any(|column| column.name == name)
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
            let identities = own.iter().filter(|(_, attribute)| attribute.is_identity);
            let identities = Vec::from_iter(identities.map(|(name, _)| quote(name)));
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
                identities,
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

    /// Whether a table of the new schema goes on in an old one.
    pub fn has_place_for(&self, table: &Table, schema: &Schema) -> bool {
        let is_renamed = |old: TableId| !has_table(schema, &self.schema.tables[old].name);
        has_table(&self.schema, &table.name)
            || self.schema.table_of(&table.key).is_some_and(is_renamed)
    }

    /// The table of the same name, or else the same one under a name that is new.
    fn successor<'s>(&self, old: &Table, schema: &'s Schema) -> Option<&'s Table> {
        let renamed = || {
            let same = schema.table_of(&old.key).map(|id| &schema.tables[id]);
            same.filter(|new| !has_table(&self.schema, &new.name))
        };
        schema
            .tables
            .iter()
            .find(|new| new.name == old.name)
            .or_else(renamed)
    }

    /// Renames the tables and columns that the new schema has under other names, and drops those that it does not
    /// have. Fails if anything of the user's needs them.
    pub fn make_way_for(&self, schema: &Schema) -> Result<()> {
        let db = self.db;
        let relations = db.relations()?;
        let mut statements = Vec::new();
        for old in &self.schema.tables {
            let Some(relation) = relations.of(old) else {
                continue;
            };
            let new = self.successor(old, schema);
            for (column, _) in relation.user_columns(old) {
                let what = format!("column {column} on {}", old.name);
                match new.filter(|new| new.name == old.name) {
                    None => return Err(no_place(&what, "the table is gone")),
                    Some(new) if has_column(new, column) => {
                        return Err(no_place(&what, "a field needs its name"));
                    }
                    Some(_) => {}
                }
            }
            if let Some(new) = new {
                statements.extend(self.adapt(old, relation, new)?);
                continue;
            }
            let name = db.table(&old.name);
            let data = old.columns.iter().filter(|column| !column.role.holds_ids());
            self.refuse_dependents(&name, &Vec::from_iter(data.map(|own| &own.name)), true)?;
            let listed = db.table("_denest_relations");
            statements.push(format!(
                "DELETE FROM {listed} WHERE relation = {}::regclass; DROP TABLE {name}",
                literal(&name)
            ));
        }
        statements.iter().for_each(|statement| db.define(statement));
        Ok(())
    }

    /// The statements that leave a table only columns of the new one, and give it that one's name.
    fn adapt(&self, old: &Table, relation: &Relation, new: &Table) -> Result<Vec<String>> {
        let name = self.db.table(&old.name);
        let is_there = |column: &Column| relation.attributes.contains_key(&column.name);
        let mut changes = Vec::new();
        let mut gone = Vec::new();
        for column in old
            .columns
            .iter()
            .filter(|own| is_there(own) && !has_column(new, &own.name))
        {
            match new.counterpart(column).filter(|same| !is_there(same)) {
                Some(same) => changes.push(format!(
                    "RENAME {} TO {}",
                    quote(&column.name),
                    quote(&same.name)
                )),
                None => gone.push(column),
            }
        }
        let data = gone.iter().filter(|column| !column.role.holds_ids());
        let siblings = relation.sibling_names(old);
        let data = data.map(|column| &column.name).chain(&siblings);
        self.refuse_dependents(&name, &Vec::from_iter(data), false)?;
        changes.splice(
            ..0,
            siblings.iter().map(|own| format!("DROP {}", quote(own))),
        );
        changes.extend(
            gone.iter()
                .map(|column| format!("DROP {}", quote(&column.name))),
        );
        if new.name != old.name {
            changes.push(format!("RENAME TO {}", quote(&new.name)));
        }
        Ok(Vec::from_iter(
            changes
                .iter()
                .map(|change| format!("ALTER TABLE {name} {change}")),
        ))
    }

    /// PostgreSQL would drop an index or a trigger without a word.
    fn refuse_dependents(&self, table: &str, columns: &[&String], is_dropped: bool) -> Result<()> {
        if columns.is_empty() {
            return Ok(());
        }
        let names = Vec::from_iter(columns.iter().map(|name| literal(name)));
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
        let generate = |when: &str| {
            for column in &self.identities {
                db.queue(&format!(
                    "ALTER TABLE {table} ALTER {column} SET GENERATED {when}"
                ));
            }
        };
        generate("BY DEFAULT");
        db.each_with(
            &sql,
            &[(&old, Type::TEXT_ARRAY), (&new, Type::TEXT_ARRAY)],
            |row| row.get(0).map(|found| any_lost = found),
        )?;
        generate("ALWAYS");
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
