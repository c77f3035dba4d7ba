//! What the user added to our tables, carried across a rebuild.

use rusqlite::params;

use super::alterations::find_alterations;
use super::objects::{Objects, creating_in_main};
use super::views::drop_views;
use crate::base::error::{Error, Result};
use crate::base::value::Value;
use crate::schema::plan::Schema;
use crate::store::catalog::Root;
use crate::store::sqlite::catalog::{self};
use crate::store::sqlite::sql::{in_main, quote, quote_all};
use crate::store::sqlite::transaction::Transaction;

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

fn waiting_table(position: usize) -> String {
    format!("temp._denest_kept_{position}")
}

impl<'s> UserObjects<'s> {
    pub fn collect(db: &'s Transaction<'s>, schema: &Schema) -> Result<Self> {
        let objects = Objects::read(db)?;
        let mut kept = Vec::new();
        for table in &schema.tables {
            let Some(sql) = objects.our_table(&table.name) else {
                continue;
            };
            find_alterations(db, table, &sql)?.refuse_rebuild(table)?;
            let (name, user_columns) = (in_main(&table.name), sql.user_columns(table));
            let stored: Vec<String> = db.column(
                "SELECT name FROM pragma_table_xinfo(?, 'main') WHERE hidden = 0",
                [&table.name],
            )?;
            let valued: Vec<String> = user_columns
                .iter()
                .map(|(column, _)| column.clone())
                .filter(|column| stored.contains(column))
                .collect();
            if !valued.is_empty() {
                let (waiting, columns) = (
                    waiting_table(kept.len()),
                    quote_all(valued.iter().map(String::as_str)),
                );
                db.connection.execute_batch(&format!(
                    "CREATE TABLE {waiting} AS SELECT \"__id__\", \"__id__\" AS \"__child_id__\", {columns} FROM {name};
                     CREATE INDEX {waiting}_id ON _denest_kept_{} (\"__id__\")",
                    kept.len()
                ))?;
            }
            let theirs = objects
                .on(&table.name)
                .iter()
                .filter(|object| object.kind != "table" && !object.name.starts_with("_denest_"));
            kept.push(TableObjects {
                table: table.name.clone(),
                columns: user_columns
                    .iter()
                    .map(|(column, definition)| {
                        (
                            format!("column {column}"),
                            format!("ALTER TABLE {name} ADD COLUMN {definition}"),
                        )
                    })
                    .collect(),
                objects: theirs
                    .map(|object| {
                        (
                            format!("{} {}", object.kind, object.name),
                            creating_in_main(&object.sql),
                        )
                    })
                    .collect(),
                valued,
            });
        }
        Ok(Self { db, kept })
    }

    /// Whether rows of this table carry values of the user's.
    pub fn has_values(&self, table: &str) -> bool {
        self.kept
            .iter()
            .any(|kept| kept.table == table && !kept.valued.is_empty())
    }

    /// Says which new row the values of an old one go to. Without it they go to the row with the same id;
    /// with `None` they go nowhere.
    pub fn follow(&self, table: &str, old_id: &[u8], new_id: Option<&[u8]>) -> Result<()> {
        let Some(position) = self.kept.iter().position(|kept| kept.table == table) else {
            return Ok(());
        };
        let sql = format!(
            "UPDATE {} SET \"__child_id__\" = ? WHERE \"__id__\" = ?",
            waiting_table(position)
        );
        self.db
            .run(&sql, params![new_id.map(Value::Text), Value::Text(old_id)])
            .map(drop)
    }

    /// Drops a root's tables and views, and forgets its schema.
    pub fn drop_tables(&self, root: &mut Root) -> Result<()> {
        drop_views(self.db, root)?;
        for kept in &self.kept {
            self.db
                .connection
                .execute(&format!("DROP TABLE {}", in_main(&kept.table)), [])?;
        }
        catalog::schemas::forget(self.db, root.id)
    }

    /// Puts everything back on the new tables. What has no place there fails the rebuild.
    pub fn restore(self, schema: &Schema) -> Result<()> {
        for (position, kept) in self.kept.iter().enumerate() {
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
                self.db
                    .connection
                    .execute(sql, [])
                    .map(drop)
                    .map_err(|error| no_place(what, &error.to_string()).caused_by(error))
            };
            kept.columns.iter().try_for_each(make)?;
            if let Some(first) = kept.valued.first()
                && !self.restore_values(kept, position)?
            {
                return Err(no_place(
                    &format!("column {first}"),
                    "it has values in rows that are gone or cannot be told apart",
                ));
            }
            kept.objects.iter().try_for_each(make)?;
        }
        Ok(())
    }

    /// Returns whether every value has found its row.
    fn restore_values(&self, kept: &TableObjects, position: usize) -> Result<bool> {
        let (table, waiting) = (in_main(&kept.table), waiting_table(position));
        let for_each = |text: &str| {
            kept.valued
                .iter()
                .map(|column| text.replace('?', &quote(column)))
                .collect::<Vec<_>>()
        };
        let (settings, is_filled) = (
            for_each("? = kept.?").join(", "),
            for_each("kept.? IS NOT NULL").join(" OR "),
        );
        let sql = format!(
            "UPDATE {table} AS this SET {settings} FROM {waiting} AS kept WHERE kept.__child_id__ = this.__id__"
        );
        self.db.connection.execute(&sql, [])?;
        let is_homeless = format!(
            "kept.__child_id__ IS NOT NULL AND NOT EXISTS (SELECT 1 FROM {table} AS this WHERE this.__id__ = \
                kept.__child_id__)"
        );
        let any_lost: bool = self.db.one(
            &format!("SELECT EXISTS (SELECT 1 FROM {waiting} AS kept WHERE ({is_filled}) AND {is_homeless})"),
            [],
        )?;
        self.db
            .connection
            .execute(&format!("DROP TABLE {waiting}"), [])?;
        Ok(!any_lost)
    }
}
