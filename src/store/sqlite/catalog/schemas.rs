//! The tables, columns and links of each root table.

use rusqlite::{Row, params};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::base::error::Result;
use crate::schema::plan::{Column, Link, Schema, Table, TableId, TableKey, ValueTypes};
use crate::store::catalog::{Root, RootId};
use crate::store::sqlite::sql::{damaged_catalog, from_json, json_in, to_json};
use crate::store::sqlite::transaction::Transaction;

/// An enum as its word in the catalog.
fn word(value: &impl Serialize) -> Result<String> {
    Ok(match from_json(&to_json(value)?)? {
        Value::Object(tagged) => tagged
            .into_iter()
            .next()
            .map(|(tag, _)| tag)
            .unwrap_or_default(),
        plain => plain.as_str().unwrap_or_default().to_owned(),
    })
}

fn from_word<T: DeserializeOwned>(word: String, content: Option<String>) -> Result<T> {
    let value = match content {
        Some(content) => json!({ word: content }),
        None => Value::String(word),
    };
    serde_json::from_value(value).map_err(damaged_catalog)
}

fn table_in(row: &Row, column: usize, schema: &Schema) -> Result<TableId> {
    let number = row.get::<_, u32>(column)? as usize;
    if number < schema.tables.len() {
        Ok(TableId::new(number))
    } else {
        Err(damaged_catalog("a table is not listed"))
    }
}

pub fn read(db: &Transaction, root: &Root) -> Result<Schema> {
    let mut schema = Schema::new(&root.name);
    schema.is_full = db.one(
        "SELECT is_full FROM main._denest_roots WHERE id = ?",
        [root.id],
    )?;
    let sql = "SELECT name, role, keys, shared_keys, is_full, row_count FROM main._denest_tables WHERE root = ? ORDER BY number";
    db.each(sql, [root.id], |row| {
        let key = TableKey {
            role: from_word(row.get(1)?, None)?,
            steps: json_in(row, 2)?,
            within: json_in(row, 3)?,
        };
        let mut table = Table::new(row.get(0)?, key);
        table.is_full = row.get(4)?;
        table.row_count = row.get(5)?;
        schema.push_table(table);
        Ok(())
    })?;
    let sql =
        "SELECT table_number, name, purpose, path, classes FROM main._denest_columns WHERE root = ?
               ORDER BY table_number, position";
    db.each(sql, [root.id], |row| {
        let table = table_in(row, 0, &schema)?;
        let column = Column {
            name: row.get(1)?,
            role: from_word(row.get(2)?, row.get(3)?)?,
            types: ValueTypes(row.get(4)?),
        };
        schema.tables[table].push_column(column);
        Ok(())
    })?;
    let sql =
        "SELECT table_number, path, nesting, child_number FROM main._denest_links WHERE root = ?
               ORDER BY table_number, position";
    db.each(sql, [root.id], |row| {
        let link = Link {
            path: row.get::<_, String>(1)?.parse()?,
            nesting: from_word(row.get(2)?, None)?,
            table: table_in(row, 3, &schema)?,
        };
        schema.add_link(table_in(row, 0, &schema)?, link);
        Ok(())
    })?;
    Ok(schema)
}

/// Writes what differs between a schema and the one that was read.
pub fn save(db: &Transaction, root: RootId, schema: &Schema, saved: &Schema) -> Result<()> {
    db.run(
        "UPDATE main._denest_roots SET is_full = ?2 WHERE id = ?1 AND is_full != ?2",
        params![root, schema.is_full],
    )?;
    for (number, table) in schema.tables.iter_enumerated() {
        let before = saved.tables.get(number);
        if before.is_none_or(|before| {
            (&before.name, before.is_full, before.row_count)
                != (&table.name, table.is_full, table.row_count)
        }) {
            let TableKey {
                role,
                steps,
                within,
            } = &table.key;
            let values = params![
                root,
                number,
                table.name,
                word(role)?,
                to_json(steps)?,
                to_json(within)?,
                table.is_full,
                table.row_count
            ];
            db.run(
                "INSERT OR REPLACE INTO main._denest_tables VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                values,
            )?;
        }
        for (position, column) in table.columns.iter_enumerated() {
            if before.and_then(|before| before.columns.get(position)) != Some(column) {
                let path = column.role.path().map(ToString::to_string);
                let values = params![
                    root,
                    number,
                    position.raw(),
                    column.name,
                    word(&column.role)?,
                    path,
                    column.types.0
                ];
                db.run(
                    "INSERT OR REPLACE INTO main._denest_columns VALUES (?, ?, ?, ?, ?, ?, ?)",
                    values,
                )?;
            }
        }
        for (link, position) in table
            .links
            .iter()
            .zip(0u32..)
            .skip(before.map_or(0, |before| before.links.len()))
        {
            let values = params![
                root,
                number,
                position,
                link.path.to_string(),
                word(&link.nesting)?,
                link.table
            ];
            db.run(
                "INSERT INTO main._denest_links VALUES (?, ?, ?, ?, ?, ?)",
                values,
            )?;
        }
    }
    Ok(())
}

pub fn forget(db: &Transaction, root: RootId) -> Result<()> {
    for table in [
        "_denest_tables",
        "_denest_columns",
        "_denest_links",
        "_denest_shapes",
    ] {
        db.run(&format!("DELETE FROM main.{table} WHERE root = ?"), [root])?;
    }
    db.run(
        "UPDATE main._denest_roots SET is_full = 0 WHERE id = ?",
        [root],
    )
    .map(drop)
}
