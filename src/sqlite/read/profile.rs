//! Looks at the stored data: fill rates and examples.

use serde::Serialize;

use crate::error::Result;
use crate::plan::{Column, Declared, Encoding, ROWID, Table};
use crate::sqlite::sql::{quote, value_of};
use crate::sqlite::transaction::Transaction;
use crate::value::Value;
use crate::words::excerpt;

/// What a column holds.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct ColumnProfile {
    /// The rows in which it is not NULL.
    pub filled: i64,
    /// A few common values, as JSON.
    pub examples: Vec<String>,
}

const MOST_SAMPLED_ROWS: usize = 1000;
const MOST_SAMPLED_VALUES: usize = 100_000;

/// A value as JSON, cut short.
fn example(column: &Column, value: Value) -> Option<String> {
    if value == Value::Null {
        return None;
    }
    let mut text = Vec::new();
    let encoding = if column.declared() == Declared::Boolean {
        Encoding::Bool
    } else {
        Encoding::Text
    };
    encoding.write(value, &mut text);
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

/// One profile a column, in the schema's order. The examples are the most common values of a sample.
pub fn profile(db: &Transaction, table: &Table) -> Result<Vec<ColumnProfile>> {
    let from = format!("main.{}", quote(&table.name));
    let names: Vec<String> = table
        .columns
        .iter()
        .map(|column| quote(&column.name))
        .collect();
    let counts: Vec<String> = names.iter().map(|name| format!("count({name})")).collect();
    let filled: Vec<i64> = db.connection.query_row(
        &format!("SELECT {} FROM {from}", counts.join(", ")),
        [],
        |row| (0..names.len()).map(|column| row.get(column)).collect(),
    )?;
    // Ids are hashes, so the first in their order are a fair sample.
    let sample = format!(
        "SELECT {} FROM {from} WHERE {ROWID} IN (SELECT {ROWID} FROM {from} ORDER BY __id__ LIMIT {})",
        names.join(", "),
        MOST_SAMPLED_ROWS.min(MOST_SAMPLED_VALUES / names.len())
    );
    let mut sampled = vec![Vec::new(); names.len()];
    db.all(&sample, [], |row| {
        for (position, column) in table.columns.iter().enumerate() {
            sampled[position].extend(example(column, value_of(row, position)?));
        }
        Ok(())
    })?;
    let mut profiles = Vec::new();
    for (position, mut values) in sampled.into_iter().enumerate() {
        // The sample says little about a column that is seldom filled.
        if (values.len() as i64) < filled[position].min(20) {
            let name = &names[position];
            let first =
                format!("SELECT {name} FROM {from} NOT INDEXED WHERE {name} IS NOT NULL LIMIT ?");
            let read =
                |row: &rusqlite::Row| Ok(example(&table.columns[position], value_of(row, 0)?));
            values = db
                .all(&first, [filled[position].min(100)], read)?
                .into_iter()
                .flatten()
                .collect();
        }
        profiles.push(ColumnProfile {
            filled: filled[position],
            examples: most_common(&values),
        });
    }
    Ok(profiles)
}
