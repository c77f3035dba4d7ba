//! The tables, columns and links of each root table.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::interface::SqlStore;
use super::values::{CatalogRow, damaged_catalog, from_json, to_json, values};
use crate::base::error::Result;
use crate::schema::plan::{Column, Link, Schema, Table, TableId, TableKey, ValueTypes};
use crate::store::catalog::{Root, RootId};

/// An enum as its word in the catalog.
fn word(value: &impl Serialize) -> Result<String> {
    let value: Value = from_json(to_json(value)?)?;
    let tagged = value.as_object().and_then(|tagged| tagged.keys().next());
    let word = tagged.map(String::as_str).or(value.as_str());
    Ok(word.unwrap_or_default().to_owned())
}

fn from_word<T: DeserializeOwned>(word: String, content: Option<String>) -> Result<T> {
    let value = match content {
        Some(content) => json!({ word: content }),
        None => Value::String(word),
    };
    serde_json::from_value(value).map_err(damaged_catalog)
}

fn table_in(row: &CatalogRow, column: usize, schema: &Schema) -> Result<TableId> {
    let number = row.get::<u32>(column)? as usize;
    if number < schema.tables.len() {
        Ok(TableId::new(number))
    } else {
        Err(damaged_catalog("a table is not listed"))
    }
}

pub fn read(db: &dyn SqlStore, root: &Root) -> Result<Schema> {
    let mut schema = Schema::new(&root.name);
    let sql = "SELECT is_full FROM main._denest_roots WHERE id = ?";
    schema.is_full = db.one(sql, values![root.id])?;
    let sql = "SELECT name, role, keys, shared_keys, is_full, row_count FROM main._denest_tables WHERE root = ? ORDER BY number";
    db.each(sql, values![root.id], |row| {
        let key = TableKey {
            role: from_word(row.get(1)?, None)?,
            steps: row.json(2)?,
            within: row.json(3)?,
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
    db.each(sql, values![root.id], |row| {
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
    db.each(sql, values![root.id], |row| {
        let link = Link {
            path: row.get::<String>(1)?.parse()?,
            nesting: from_word(row.get(2)?, None)?,
            table: table_in(row, 3, &schema)?,
        };
        schema.add_link(table_in(row, 0, &schema)?, link);
        Ok(())
    })?;
    Ok(schema)
}

/// Writes what differs between a schema and the one that was read.
pub fn save(db: &dyn SqlStore, root: RootId, schema: &Schema, saved: &Schema) -> Result<()> {
    let sql = "UPDATE main._denest_roots SET is_full = ?2 WHERE id = ?1 AND is_full != ?2";
    db.run(sql, values![root, schema.is_full])?;
    for (number, table) in schema.tables.iter_enumerated() {
        let before = saved.tables.get(number);
        if before.is_none_or(|before| {
            (&before.name, before.is_full, before.row_count)
                != (&table.name, table.is_full, table.row_count)
        }) {
            let sql = "INSERT INTO main._denest_tables VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
                       ON CONFLICT (root, number) DO UPDATE
                       SET (name, role, keys, shared_keys, is_full, row_count) = (?3, ?4, ?5, ?6, ?7, ?8)";
            db.run(
                sql,
                values![
                    root,
                    number,
                    table.name,
                    word(&table.key.role)?,
                    to_json(&table.key.steps)?,
                    to_json(&table.key.within)?,
                    table.is_full,
                    table.row_count
                ],
            )?;
        }
        for (position, column) in table.columns.iter_enumerated() {
            if before.and_then(|before| before.columns.get(position)) != Some(column) {
                let sql = "INSERT INTO main._denest_columns VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
                           ON CONFLICT (root, table_number, position)
                           DO UPDATE SET (name, purpose, path, classes) = (?4, ?5, ?6, ?7)";
                let path = column.role.path().map(ToString::to_string);
                db.run(
                    sql,
                    values![
                        root,
                        number,
                        position.raw(),
                        column.name,
                        word(&column.role)?,
                        path,
                        column.types.0
                    ],
                )?;
            }
        }
        let saved_links = before.map_or(0, |before| before.links.len());
        for (link, position) in table.links.iter().zip(0u32..).skip(saved_links) {
            let sql = "INSERT INTO main._denest_links VALUES (?, ?, ?, ?, ?, ?)";
            let path = link.path.to_string();
            let nesting = word(&link.nesting)?;
            db.run(
                sql,
                values![root, number, position, path, nesting, link.table],
            )?;
        }
    }
    Ok(())
}

pub fn forget(db: &dyn SqlStore, root: RootId) -> Result<()> {
    for table in ["tables", "columns", "links", "shapes", "shared"] {
        let sql = format!("DELETE FROM main._denest_{table} WHERE root = ?");
        db.run(&sql, values![root])?;
    }
    let sql = "UPDATE main._denest_roots SET is_full = 0 WHERE id = ?";
    db.run(sql, values![root])
}
