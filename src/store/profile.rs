//! Looks at the stored data: fill rates, examples, and likely keys.

use rusqlite::types::{Value, ValueRef};
use serde::Serialize;

use super::{Store, in_main, quote};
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

const MOST_SAMPLED_ROWS: usize = 1000;
const MOST_SAMPLED_VALUES: usize = 100_000;

/// A value as JSON, cut short.
fn example(column: &Column, value: ValueRef) -> Option<String> {
    if value == ValueRef::Null {
        return None;
    }
    let mut text = Vec::new();
    let holds = if column.declared() == Declared::Boolean { Holds::Bool } else { Holds::Text };
    holds.write(value, &mut text);
    Some(excerpt(&text))
}

/// Up to three; of equally common ones, the earliest.
fn most_common(values: &[String]) -> Vec<String> {
    let mut counts: foldhash::HashMap<&str, usize> = Default::default();
    let mut distinct = Vec::new();
    for value in values {
        let count = counts.entry(value).or_default();
        if *count == 0 {
            distinct.push(value);
        }
        *count += 1;
    }
    distinct.sort_by_key(|value| std::cmp::Reverse(counts[value.as_str()]));
    distinct.into_iter().take(3).cloned().collect()
}

impl Store<'_> {
    /// One profile a column, in the schema's order. The examples are the most common values of a sample.
    pub fn profile(&self, table: &Table) -> Result<Vec<ColumnProfile>> {
        let from = format!("main.{}", quote(&table.name));
        let names: Vec<String> = table.columns.iter().map(|column| quote(&column.name)).collect();
        let counts: Vec<String> = names.iter().map(|name| format!("count({name})")).collect();
        let filled: Vec<i64> =
            self.connection.query_row(&format!("SELECT {} FROM {from}", counts.join(", ")), [], |row| {
                (0..names.len()).map(|column| row.get(column)).collect()
            })?;
        // Ids are hashes, so the first in their order are a fair sample.
        let sample = format!(
            "SELECT {} FROM {from} WHERE {ROWID} IN (SELECT {ROWID} FROM {from} ORDER BY __id__ LIMIT {})",
            names.join(", "),
            MOST_SAMPLED_ROWS.min(MOST_SAMPLED_VALUES / names.len())
        );
        let mut sampled = vec![Vec::new(); names.len()];
        self.all(&sample, [], |row| {
            for (position, column) in table.columns.iter().enumerate() {
                sampled[position].extend(example(column, row.get_ref(position)?));
            }
            Ok(())
        })?;
        let mut profiles = Vec::new();
        for (position, mut values) in sampled.into_iter().enumerate() {
            // The sample says little about a column that is seldom filled.
            if (values.len() as i64) < filled[position].min(20) {
                let name = &names[position];
                let first = format!("SELECT {name} FROM {from} NOT INDEXED WHERE {name} IS NOT NULL LIMIT ?");
                let read = |row: &rusqlite::Row| Ok(example(&table.columns[position], row.get_ref(0)?));
                values = self.all(&first, [filled[position].min(100)], read)?.into_iter().flatten().collect();
            }
            profiles.push(ColumnProfile { filled: filled[position], examples: most_common(&values) });
        }
        Ok(profiles)
    }

    /// A column of the root table that is unique among the rows that were there before the last
    /// `added` ones, unique among those too, and has values in both. Only a sample is looked at.
    pub fn likely_key(&self, table: &Table, added: u64) -> Result<Option<String>> {
        let from = in_main(&table.name);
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
            rows.iter().filter(is_new).count() == rows.len()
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
