//! Looks at the stored data, and writes queries for the user to copy.

use rusqlite::types::{Value, ValueRef};
use serde::Serialize;

use super::{Store, quote};
use crate::destructure::{Holds, Nesting};
use crate::error::{Result, excerpt};
use crate::schema::{Column, Declared, Link, Purpose, ROOT_TABLE, ROWID, Schema, Table};

#[derive(Clone, Debug, Default, Serialize)]
pub struct ColumnProfile {
    /// The rows in which it is not NULL.
    pub filled: i64,
    pub examples: Vec<String>,
}

impl Store<'_> {
    /// One profile a column, in the schema's order. Examples come from the first rows.
    pub fn profile(&self, table: &Table) -> Result<Vec<ColumnProfile>> {
        let counts: Vec<String> =
            table.columns.iter().map(|column| format!("count({})", quote(&column.name))).collect();
        let filled = |row: &rusqlite::Row| {
            (0..counts.len())
                .map(|column| Ok(ColumnProfile { filled: row.get(column)?, examples: Vec::new() }))
                .collect::<Result<Vec<_>>>()
        };
        let mut profiles: Vec<ColumnProfile> =
            self.all(&format!("SELECT {} FROM {}", counts.join(", "), quote(&table.name)), [], filled)?.concat();
        for (column, profile) in table.columns.iter().zip(&mut profiles).filter(|(_, profile)| profile.filled > 0) {
            let (name, from) = (quote(&column.name), quote(&table.name));
            let sql = format!(
                "SELECT DISTINCT {name} FROM (SELECT {name} FROM {from} NOT INDEXED WHERE {name} IS NOT NULL LIMIT 100) LIMIT 3"
            );
            profile.examples = self.all(&sql, [], |row| {
                let mut text = Vec::new();
                let holds = if column.declared() == Declared::Boolean { Holds::Bool } else { Holds::Text };
                holds.write(row.get_ref(0)?, &mut text);
                Ok(excerpt(&text))
            })?;
        }
        Ok(profiles)
    }

    /// A column of the root table that is unique among the rows that were there before the last
    /// `added` ones, unique among those too, and has values in both. Only a sample is looked at.
    pub fn likely_key(&self, table: &Table, added: u64) -> Result<Option<String>> {
        let from = quote(&table.name);
        let rows = |order: &str, offset: u64, most: u64| {
            self.rows_where(table, &format!("1 ORDER BY {ROWID} {order} LIMIT {most} OFFSET {offset}"), [])
        };
        let stored_count = (table.row_count as u64).saturating_sub(added);
        let (new, old) =
            (rows("DESC", added.saturating_sub(200), added.min(200))?, rows("ASC", 0, stored_count.min(500))?);
        let Some(first_new) = new.last().map(|row| row.rowid()) else { return Ok(None) };
        let is_unique = |rows: &[super::StoredRow], column: usize| {
            let mut seen = foldhash::HashSet::default();
            rows.iter().all(|row| row.get(column) != ValueRef::Null && seen.insert(format!("{:?}", row.get(column))))
        };
        let is_candidate = |&(position, column): &(usize, &Column)| {
            matches!(&column.purpose, Purpose::Field(path) if path.steps.len() == 1)
                && matches!(column.declared(), Declared::Text | Declared::Integer)
                && (old.len() >= 20 || is_named_like_key(&column.name))
                && is_unique(&new, position)
                && is_unique(&old, position)
        };
        let mut candidates: Vec<_> = table.columns.iter().enumerate().filter(is_candidate).collect();
        candidates.sort_by_key(|(_, column)| !is_named_like_key(&column.name));
        for (position, column) in candidates.into_iter().take(3) {
            let (name, marks) = (quote(&column.name), vec!["?"; new.len()].join(","));
            let (earlier, most) = (
                format!("SELECT {name} FROM {from} WHERE {ROWID} < {first_new}"),
                added.saturating_mul(20).max(10_000),
            );
            let sql = format!(
                "SELECT count(*), count(DISTINCT {name}) FROM (SELECT * FROM ({earlier} LIMIT {most})) WHERE {name} IN ({marks})"
            );
            let values = rusqlite::params_from_iter(new.iter().map(|row| row.get(position)));
            if let [(Value::Integer(shared @ 1..), Value::Integer(distinct))] =
                self.all(&sql, values, |row| Ok((row.get(0)?, row.get(1)?)))?[..]
                && shared == distinct
                && (is_named_like_key(&column.name) || shared * 2 >= new.len().min(old.len()) as i64)
            {
                return Ok(column.purpose.path().map(ToString::to_string));
            }
        }
        Ok(None)
    }
}

pub fn is_named_like_key(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["id", "key", "code", "sku", "email", "slug", "number", "_no", "isbn", "url", "login", "name", "serial", "ref"]
        .iter()
        .any(|ending| name.ends_with(ending))
}

/// A name as a person would write it: quoted only if it must be.
fn readable(name: &str) -> String {
    let is_word = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_word && !super::system::is_keyword(name) { name.to_owned() } else { quote(name) }
}

/// Where a table is its own parent, the parent goes by the alias `parent`.
pub fn join_condition(schema: &Schema, parent: usize, child: usize) -> String {
    let (theirs, ours) =
        if schema.tables[child].is_shared() { ("__id__", "__child_id__") } else { ("__parent_id__", "__id__") };
    let parent_name = if parent == child { "parent".into() } else { readable(&schema.tables[parent].name) };
    format!("{}.{theirs} = {parent_name}.{ours}", readable(&schema.tables[child].name))
}

/// The `FROM` clause that joins a table up to the root, along `Schema::tree`.
pub fn join_to_root(schema: &Schema, tree: &[(usize, Option<usize>)], table: usize) -> String {
    let parent_of = |table: usize| tree.iter().find(|&&(known, _)| known == table).and_then(|&(_, parent)| parent);
    let mut joins = Vec::new();
    let mut child = table;
    while let Some(parent) = parent_of(child) {
        joins.push(format!(
            "\nJOIN {} ON {}",
            readable(&schema.tables[child].name),
            join_condition(schema, parent, child)
        ));
        child = parent;
    }
    joins.reverse();
    format!("FROM {}{}", readable(&schema.tables[child].name), joins.concat())
}

/// Up to `most` of a table's columns that are worth a first look, each with the table's alias.
fn telling_columns(table: &Table, alias: &str, most: usize) -> Vec<String> {
    let is_shown = |column: &&Column| {
        matches!(column.purpose, Purpose::Field(_) | Purpose::Key)
            && column.classes.0 != 0
            && !column.name.contains(char::is_control)
    };
    let mut shown: Vec<&Column> = table.columns.iter().filter(is_shown).collect();
    shown.sort_by_key(|column| (column.purpose.rank(), column.name.to_ascii_lowercase().ends_with("url")));
    shown.into_iter().take(most).map(|column| format!("{alias}{}", readable(&column.name))).collect()
}

/// A first query on the data: the root table joined with its most telling child.
pub fn example_query(schema: &Schema) -> String {
    let root = &schema.tables[ROOT_TABLE];
    let holder = |link: &Link| &schema.tables[schema.tables[link.table].shared_table().unwrap_or(link.table)];
    let is_usable = |link: &&Link| holder(link).row_count > 0 && !holder(link).name.contains(char::is_control);
    let worth = |link: &&Link| {
        (
            telling_columns(holder(link), "", 2).len(),
            link.nesting != Nesting::Object,
            holder(link).row_count,
            std::cmp::Reverse(link.table),
        )
    };
    let (columns, joins) = match root.links.iter().filter(is_usable).max_by_key(worth) {
        None => (telling_columns(root, "", 5), String::new()),
        Some(link) => {
            let (child, holder) = (readable(&schema.tables[link.table].name), holder(link));
            let joins = if holder.is_shared() {
                format!(
                    " r JOIN {child} l ON l.__parent_id__ = r.__id__ JOIN {} c ON c.__id__ = l.__child_id__",
                    readable(&holder.name)
                )
            } else {
                format!(" r JOIN {child} c ON c.__parent_id__ = r.__id__")
            };
            ([telling_columns(root, "r.", 2), telling_columns(holder, "c.", 3)].concat(), joins)
        }
    };
    let columns = if columns.is_empty() { "*".to_owned() } else { columns.join(", ") };
    format!("SELECT {columns} FROM {}{joins} LIMIT 5", readable(&root.name))
}
