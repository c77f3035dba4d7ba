//! The user's full-text indexes that have one of our tables as their content. They know rows by rowid.

use super::table_sql::option_value;
use crate::error::{Error, Result};
use crate::plan::Schema;
use crate::sqlite::sql::{in_main, quote};
use crate::sqlite::transaction::Transaction;

/// Rebuilds the indexes that the changes to a schema's rows have outdated. Triggers keep an index
/// current, unless the rows have been renumbered behind their back.
pub fn refresh_full_text(db: &Transaction, schema: &Schema, is_renumbered: bool) -> Result<()> {
    let sql =
        "SELECT name, sql FROM main.sqlite_schema WHERE sql LIKE 'CREATE VIRTUAL TABLE%USING%fts%'";
    let indexes: Vec<(String, String)> = db.all(sql, [], |row| Ok((row.get(0)?, row.get(1)?)))?;
    for (name, definition) in indexes {
        let Some(content) = option_value(&definition, "content") else {
            continue;
        };
        let is_ours = schema
            .tables
            .iter()
            .any(|table| table.name.eq_ignore_ascii_case(&content));
        if !is_ours && !is_view_on(db, &content, schema)? {
            continue;
        }
        let sql = "SELECT EXISTS (SELECT 1 FROM main.sqlite_schema
                       WHERE type = 'trigger' AND instr(lower(sql), lower(?)))";
        if !is_renumbered && db.one(sql, [&name])? {
            continue;
        }
        let rebuild = format!(
            "INSERT INTO {} ({}) VALUES ('rebuild')",
            in_main(&name),
            quote(&name)
        );
        db.connection.execute(&rebuild, []).map_err(|error| {
            Error::from(error).about(format!("your full-text index {name} cannot be rebuilt"))
        })?;
    }
    Ok(())
}

fn is_view_on(db: &Transaction, name: &str, schema: &Schema) -> Result<bool> {
    let sql =
        "SELECT lower(sql) FROM main.sqlite_schema WHERE type = 'view' AND name = ? COLLATE NOCASE";
    let Some(query) = db.column::<String>(sql, [name])?.pop() else {
        return Ok(false);
    };
    Ok(schema
        .tables
        .iter()
        .any(|table| query.contains(&table.name.to_ascii_lowercase())))
}
