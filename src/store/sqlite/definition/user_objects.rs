//! What the user added to our tables, carried across a rebuild.

use super::alterations::find_alterations;
use super::objects::{Objects, creating_in_main};
use super::table_sql::{KEY, MARK, OWN_SEQUENCE, TableSql};
use super::views::drop_views;
use crate::base::error::{Error, Result};
use crate::base::value::Value;
use crate::schema::plan::{Schema, Table};
use crate::store::catalog::Root;
use crate::store::sql::schemas;
use crate::store::sql::user_values::WaitingValues;
use crate::store::sqlite::sql::{in_main, quote, quote_all};
use crate::store::sqlite::transaction::Transaction;

#[derive(Default)]
struct TableObjects {
    table: String,
    /// The statements that make the user's columns, indexes and triggers, each with what it makes.
    columns: Vec<(String, String)>,
    objects: Vec<(String, String)>,
    /// The user's columns that hold values, which wait in a temporary table.
    valued: Vec<String>,
}

pub struct UserObjects<'s> {
    db: &'s Transaction<'s>,
    kept: Vec<TableObjects>,
}

/// Where the user's values wait. It is named after their table, since several roots may be waiting at once.
fn waiting_table(table: &str) -> String {
    quote(&format!("_denest_kept_{table}"))
}

impl TableObjects {
    /// Also copies the values of the user's columns to the table where they wait.
    fn collect(db: &Transaction, objects: &Objects, table: &Table, sql: &TableSql) -> Result<Self> {
        find_alterations(db, table, sql)?.refuse_rebuild(table)?;
        let name = in_main(&table.name);
        let query = "SELECT name FROM pragma_table_xinfo(?, 'main') WHERE hidden = 0";
        let stored: Vec<String> = db.column(query, [&table.name])?;
        let mut kept = Self {
            table: table.name.clone(),
            ..Self::default()
        };
        for (column, definition) in sql.user_columns(table) {
            // If it is our `__id__` under another name, the key goes to the new one.
            let definition = definition
                .replace(KEY, MARK)
                .replace(&format!("{MARK}{OWN_SEQUENCE}"), MARK);
            let statement = format!("ALTER TABLE {name} ADD COLUMN {definition}");
            kept.columns.push((format!("column {column}"), statement));
            if stored.contains(&column) {
                kept.valued.push(column);
            }
        }
        for object in objects.on(&table.name) {
            if object.kind != "table" && !object.name.starts_with("_denest_") {
                let what = format!("{} {}", object.kind, object.name);
                kept.objects.push((what, creating_in_main(&object.sql)));
            }
        }
        if !kept.valued.is_empty() {
            let waiting = waiting_table(&table.name);
            let index = quote(&format!("_denest_ids_kept_{}", table.name));
            let columns = quote_all(kept.valued.iter().map(String::as_str));
            // The same hash is the same row, but the same number need not be. Neither expression has an
            // affinity, which would convert new ids of the other kind.
            let new_id = if table.has_integer_ids() {
                "x''"
            } else {
                "+__id__"
            };
            db.connection.execute_batch(&format!(
                "CREATE TEMP TABLE {waiting} AS SELECT __id__, {new_id} AS __child_id__, {columns} FROM {name};
                 CREATE INDEX temp.{index} ON {waiting} (__id__)"
))?;
        }
        Ok(kept)
    }

    /// Returns whether every value has found its row.
    fn restore_values(&self, db: &Transaction) -> Result<bool> {
        let table = in_main(&self.table);
        let waiting = format!("temp.{}", waiting_table(&self.table));
        let for_each = |text: &str| {
            let filled_in = |column: &String| text.replace('?', &quote(column));
            Vec::from_iter(self.valued.iter().map(filled_in))
        };
        let settings = for_each("? = kept.?").join(", ");
        db.run_once(&format!(
            "UPDATE {table} AS this SET {settings} FROM {waiting} AS kept WHERE kept.__child_id__ = this.__id__"
))?;
        let is_filled = for_each("kept.? IS NOT NULL").join(" OR ");
        let sql = format!(
            "SELECT EXISTS (SELECT 1 FROM {waiting} AS kept WHERE ({is_filled}) AND kept.__child_id__ IS NOT NULL
             AND NOT EXISTS (SELECT 1 FROM {table} AS this WHERE this.__id__ = kept.__child_id__))"
);
        let any_lost: bool = db.one(&sql, [])?;
        db.run_once(&format!("DROP TABLE {waiting}"))?;
        Ok(!any_lost)
    }
}

impl<'s> UserObjects<'s> {
    pub fn collect(db: &'s Transaction<'s>, schema: &Schema) -> Result<Self> {
        let objects = Objects::read(db)?;
        let mut kept = Vec::new();
        for table in &schema.tables {
            if let Some(sql) = objects.our_table(&table.name) {
                kept.push(TableObjects::collect(db, &objects, table, &sql)?);
            }
        }
        Ok(Self { db, kept })
    }

    /// Drops a root's tables and views, and forgets its schema.
    pub fn drop_tables(&self, root: &mut Root) -> Result<()> {
        drop_views(self.db, root)?;
        for kept in &self.kept {
            self.db
                .run_once(&format!("DROP TABLE {}", in_main(&kept.table)))?;
        }
        schemas::forget(self.db, root.id)
    }

    /// Puts everything back on the new tables. What has no place there fails the rebuild.
    pub fn restore(self, schema: &Schema) -> Result<()> {
        for kept in &self.kept {
            let no_place = |what: &str, cause: &str| {
                let message = format!(
                    "your {what} on {} has no place in the new layout: {cause}",
                    kept.table
                );
                Error::database(message).hint("drop it, and try again")
            };
            let is_still_ours = schema
                .tables
                .iter()
                .any(|table| table.name.eq_ignore_ascii_case(&kept.table));
            let make = |(what, sql): &(String, String)| {
                if !is_still_ours {
                    return Err(no_place(what, "the table is gone"));
                }
                let made = self.db.connection.execute(sql, []).map(drop);
                made.map_err(|error| no_place(what, &error.to_string()).caused_by(error))
            };
            kept.columns.iter().try_for_each(make)?;
            if let Some(first) = kept.valued.first()
                && !kept.restore_values(self.db)?
            {
                let cause = "it has values in rows that are gone or cannot be told apart";
                return Err(no_place(&format!("column {first}"), cause));
            }
            kept.objects.iter().try_for_each(make)?;
        }
        Ok(())
    }
}

impl WaitingValues for UserObjects<'_> {
    fn has_values(&self, table: &str) -> bool {
        self.kept
            .iter()
            .any(|kept| kept.table == table && !kept.valued.is_empty())
    }

    fn follow(&self, table: &str, old_id: Value, new_id: Value) -> Result<()> {
        let waiting = waiting_table(table);
        let sql = format!("UPDATE temp.{waiting} SET __child_id__ = ? WHERE __id__ = ?");
        self.db.run(&sql, [new_id, old_id])
    }
}
