//! What the user added to our tables, carried across a rebuild.

use rusqlite::params;
use rusqlite::types::ValueRef;

use super::ddl::creating_in_main;
use super::{Root, Store, in_main, quote, quote_all};
use crate::error::{Error, Result};
use crate::schema::Schema;

struct Keepsake {
    table: String,
    /// The statements that make the user's columns, indexes and triggers, each with what it makes.
    columns: Vec<(String, String)>,
    objects: Vec<(String, String)>,
    /// The user's columns that hold values, which wait in a temporary table.
    valued: Vec<String>,
}

pub struct Keepsakes<'s> {
    store: &'s Store<'s>,
    kept: Vec<Keepsake>,
}

fn waiting_table(position: usize) -> String {
    format!("temp._denest_kept_{position}")
}

impl<'s> Keepsakes<'s> {
    pub fn collect(store: &'s Store<'s>, schema: &Schema) -> Result<Self> {
        let objects = store.objects()?;
        let mut kept = Vec::new();
        for table in &schema.tables {
            let Some(sql) = objects.our_table(&table.name) else { continue };
            store.alterations(table, &sql)?.refuse_rebuild(table)?;
            let (name, user_columns) = (in_main(&table.name), sql.user_columns(table));
            let stored: Vec<String> =
                store.column("SELECT name FROM pragma_table_xinfo(?, 'main') WHERE hidden = 0", [&table.name])?;
            let valued: Vec<String> = user_columns
                .iter()
                .map(|(column, _)| column.clone())
                .filter(|column| stored.contains(column))
                .collect();
            if !valued.is_empty() {
                let (waiting, columns) = (waiting_table(kept.len()), quote_all(valued.iter().map(String::as_str)));
                store.connection.execute_batch(&format!(
                    "CREATE TABLE {waiting} AS SELECT \"__id__\", \"__id__\" AS \"__child_id__\", {columns} FROM {name};
                     CREATE INDEX {waiting}_id ON _denest_kept_{} (\"__id__\")",
                    kept.len()
                ))?;
            }
            let theirs = objects
                .on(&table.name)
                .iter()
                .filter(|object| object.kind != "table" && !object.name.starts_with("_denest_"));
            kept.push(Keepsake {
                table: table.name.clone(),
                columns: user_columns
                    .iter()
                    .map(|(column, definition)| {
                        (format!("column {column}"), format!("ALTER TABLE {name} ADD COLUMN {definition}"))
                    })
                    .collect(),
                objects: theirs
                    .map(|object| (format!("{} {}", object.kind, object.name), creating_in_main(&object.sql)))
                    .collect(),
                valued,
            });
        }
        Ok(Self { store, kept })
    }

    /// Whether rows of this table carry values of the user's.
    pub fn has_values(&self, table: &str) -> bool {
        self.kept.iter().any(|keepsake| keepsake.table == table && !keepsake.valued.is_empty())
    }

    /// Says which new row the values of an old one go to. Without it they go to the row with the same id;
    /// with `None` they go nowhere.
    pub fn follow(&self, table: &str, old_id: &[u8], new_id: Option<&[u8]>) -> Result<()> {
        let Some(position) = self.kept.iter().position(|keepsake| keepsake.table == table) else { return Ok(()) };
        let sql = format!("UPDATE {} SET \"__child_id__\" = ? WHERE \"__id__\" = ?", waiting_table(position));
        self.store.run(&sql, params![new_id.map(ValueRef::Text), ValueRef::Text(old_id)]).map(drop)
    }

    /// Drops a root's tables and views, and forgets its schema.
    pub fn drop_tables(&self, root: &mut Root) -> Result<()> {
        self.store.drop_views(root)?;
        for keepsake in &self.kept {
            self.store.connection.execute(&format!("DROP TABLE {}", in_main(&keepsake.table)), [])?;
        }
        self.store.forget_schema(root.id)?;
        self.store.read_names()
    }

    /// Puts everything back on the new tables. What has no place there fails the rebuild.
    pub fn restore(self, schema: &Schema) -> Result<()> {
        for (position, keepsake) in self.kept.iter().enumerate() {
            let no_place = |what: &str, cause: &str| {
                let message = format!("your {what} on {} has no place in the new layout: {cause}", keepsake.table);
                Error::database(message).hint("drop it, and try again")
            };
            let is_still_ours = schema.tables.iter().any(|table| table.name.eq_ignore_ascii_case(&keepsake.table));
            let make = |(what, sql): &(String, String)| {
                if !is_still_ours {
                    return Err(no_place(what, "the table is gone"));
                }
                self.store.connection.execute(sql, []).map(drop).map_err(|error| no_place(what, &error.to_string()))
            };
            keepsake.columns.iter().try_for_each(make)?;
            if let Some(first) = keepsake.valued.first()
                && !self.restore_values(keepsake, position)?
            {
                return Err(no_place(
                    &format!("column {first}"),
                    "it has values in rows that are gone or cannot be told apart",
                ));
            }
            keepsake.objects.iter().try_for_each(make)?;
        }
        self.store.read_names()
    }

    /// Returns whether every value has found its row.
    fn restore_values(&self, keepsake: &Keepsake, position: usize) -> Result<bool> {
        let (table, waiting) = (in_main(&keepsake.table), waiting_table(position));
        let for_each =
            |text: &str| keepsake.valued.iter().map(|column| text.replace('?', &quote(column))).collect::<Vec<_>>();
        let (settings, is_filled) = (for_each("? = kept.?").join(", "), for_each("kept.? IS NOT NULL").join(" OR "));
        let sql = format!(
            "UPDATE {table} AS this SET {settings} FROM {waiting} AS kept WHERE kept.__child_id__ = this.__id__"
        );
        self.store.connection.execute(&sql, [])?;
        let is_homeless = format!(
            "kept.__child_id__ IS NOT NULL AND NOT EXISTS (SELECT 1 FROM {table} AS this WHERE this.__id__ = \
                kept.__child_id__)"
        );
        let any_lost: bool = self.store.one(
            &format!("SELECT EXISTS (SELECT 1 FROM {waiting} AS kept WHERE ({is_filled}) AND {is_homeless})"),
            [],
        )?;
        self.store.connection.execute(&format!("DROP TABLE {waiting}"), [])?;
        Ok(!any_lost)
    }
}
