//! Looks at the stored data: fill rates, examples, and likely keys.

use rusqlite::types::{Value, ValueRef};
use serde::Serialize;

use super::{Store, quote};
use crate::destructure::Holds;
use crate::error::Result;
use crate::schema::{Column, Declared, Purpose, ROWID, Table};
use crate::words::excerpt;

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
                "SELECT DISTINCT {name} FROM (SELECT {name} FROM {from} NOT INDEXED
                 WHERE {name} IS NOT NULL LIMIT 100) LIMIT 3"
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
    /// `added` ones, unique among those too, and has values in both. Only a sample is looked at, and
    /// a few repeats are forgiven.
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
            let is_new = |row: &&super::StoredRow| {
                row.get(column) != ValueRef::Null && seen.insert(format!("{:?}", row.get(column)))
            };
            rows.iter().filter(is_new).count() * 10 >= rows.len() * 9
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
                "SELECT count(*), count(DISTINCT {name}) FROM (SELECT * FROM ({earlier} LIMIT {most}))
                 WHERE {name} IN ({marks})"
            );
            let values = rusqlite::params_from_iter(new.iter().map(|row| row.get(position)));
            if let [(Value::Integer(shared @ 1..), Value::Integer(distinct))] =
                self.all(&sql, values, |row| Ok((row.get(0)?, row.get(1)?)))?[..]
                && shared * 9 <= distinct * 10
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
