//! The user's full-text indexes that have one of our tables as their content. They know rows by rowid.

use super::table_sql::{option_value, unquote, words};
use crate::base::error::Result;
use crate::schema::plan::Schema;
use crate::store::sqlite::sql::quote;
use crate::store::sqlite::transaction::Transaction;

const EVENTS: [&str; 3] = ["insert", "update", "delete"];

/// Rebuilds the indexes that the changes to a schema's rows have outdated. Triggers keep an index
/// current, unless the rows have been renumbered behind their back.
pub fn refresh_full_text(db: &Transaction, schema: &Schema, is_renumbered: bool) -> Result<()> {
    let sql = "SELECT name, sql FROM main.sqlite_schema WHERE sql LIKE 'CREATE VIRTUAL TABLE%'";
    for (name, definition) in db.tuples::<(String, String)>(sql, [])? {
        let Some(content) = content_of(&definition) else {
            continue;
        };
        let mut is_outdated = false;
        for table in our_tables_behind(db, &content, schema)? {
            is_outdated |= is_renumbered || !has_triggers(db, table, &name)?;
        }
        if !is_outdated {
            continue;
        }
        let index = quote(&name);
        let rebuild = format!("INSERT INTO main.{index} ({index}) VALUES ('rebuild')");
        db.run_once(&rebuild).map_err(|error| {
            error.about(format!("your full-text index {name} cannot be rebuilt"))
        })?;
    }
    Ok(())
}

/// A statement's words as SQLite compares names: unquoted, and in lower case.
fn names_in(sql: &str) -> Vec<String> {
    words(sql)
        .into_iter()
        .map(|word| unquote(word).to_ascii_lowercase())
        .collect()
}

/// The table or view that a virtual table indexes, if it is a full-text index.
fn content_of(definition: &str) -> Option<String> {
    let is_full_text = names_in(definition)
        .windows(2)
        .any(|pair| pair[0] == "using" && ["fts4", "fts5"].contains(&pair[1].as_str()));
    option_value(definition, "content").filter(|_| is_full_text)
}

/// The schema's tables that `content` is, or that it reads through any number of views.
fn our_tables_behind<'s>(
    db: &Transaction,
    content: &str,
    schema: &'s Schema,
) -> Result<Vec<&'s str>> {
    let sql = "SELECT lower(name), sql FROM main.sqlite_schema WHERE type = 'view'";
    let mut views: Vec<(String, String)> = db.tuples(sql, [])?;
    let mut named = foldhash::HashSet::from_iter([content.to_ascii_lowercase()]);
    while let Some(position) = views.iter().position(|(name, _)| named.contains(name)) {
        named.extend(names_in(&views.swap_remove(position).1));
    }
    let tables = schema.tables.iter().map(|table| table.name.as_str());
    Ok(tables
        .filter(|table| named.contains(&table.to_ascii_lowercase()))
        .collect())
}

/// Whether every kind of change to this table fires a trigger that writes to this index.
fn has_triggers(db: &Transaction, table: &str, index: &str) -> Result<bool> {
    let sql =
        "SELECT sql FROM main.sqlite_schema WHERE type = 'trigger' AND tbl_name = ? COLLATE NOCASE";
    let mut unheard = EVENTS.to_vec();
    for trigger in db.column::<String>(sql, [table])? {
        let names = names_in(&trigger);
        let event = names.iter().find(|name| EVENTS.contains(&name.as_str()));
        if writes_to(&names, index) {
            unheard.retain(|unheard| event.is_none_or(|event| event != unheard));
        }
    }
    Ok(unheard.is_empty())
}

fn writes_to(names: &[String], table: &str) -> bool {
    names.windows(3).any(|words| {
        let is_target = matches!(
            (words[0].as_str(), words[1].as_str()),
            (_, "into" | "update") | ("delete", "from")
        );
        is_target && words[2].eq_ignore_ascii_case(table)
    })
}
