//! Looks at the stored data: fill rates and examples.

use crate::base::error::Result;
use crate::base::value::Value;
use crate::schema::plan::{ColumnId, ROWID, StoredType, Table};
use crate::store::catalog::{ColumnProfile, RootId, example};
use crate::store::sql::ledger::root_id_sql;
use crate::store::sqlite::sql::{in_main, quote, sampling_order, value_of};
use crate::store::sqlite::transaction::Transaction;

const MOST_SAMPLED_ROWS: usize = 1000;
const MOST_SAMPLED_VALUES: usize = 100_000;

/// One profile a column, in the schema's order. The examples are the most common values of a sample.
pub fn profile(db: &Transaction, table: &Table) -> Result<Vec<ColumnProfile>> {
    let from = in_main(&table.name);
    let names = Vec::from_iter(table.columns.iter().map(|column| quote(&column.name)));
    let counts: Vec<String> = names.iter().map(|name| format!("count({name})")).collect();
    let filled: Vec<i64> = db.connection.query_row(
        &format!("SELECT {} FROM {from}", counts.join(", ")),
        [],
        |row| (0..names.len()).map(|column| row.get(column)).collect(),
    )?;
    let example_of = |position: usize, value: Value| {
        let is_boolean = table.columns[position].declared() == Some(StoredType::Boolean);
        example(value, is_boolean)
    };
    let order = sampling_order(table);
    let sample = format!(
        "SELECT {} FROM {from} WHERE {ROWID} IN (SELECT {ROWID} FROM {from} ORDER BY {order} LIMIT {})",
        names.join(", "),
        MOST_SAMPLED_ROWS.min(MOST_SAMPLED_VALUES / names.len())
    );
    let mut sampled = vec![Vec::new(); names.len()];
    db.each(&sample, [], |row| {
        for (position, values) in sampled.iter_mut().enumerate() {
            values.extend(example_of(position, value_of(row, position)?));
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
            values.clear();
            db.each(&first, [filled[position].min(100)], |row| {
                values.extend(example_of(position, value_of(row, 0)?));
                Ok(())
            })?;
        }
        profiles.push(ColumnProfile::new(filled[position], &values));
    }
    Ok(profiles)
}

/// Visits a column of a root table's latest rows. With `repeats_of`, it leaves out that root's documents that equal others.
pub fn latest_values(
    db: &Transaction,
    table: &Table,
    column: ColumnId,
    limit: usize,
    repeats_of: Option<RootId>,
    visit: &mut dyn FnMut(Value),
) -> Result<()> {
    let column = quote(&table.columns[column].name);
    let mut sql = format!("SELECT {column} FROM {}", db.rows_of(&table.name));
    if let Some(root) = repeats_of {
        let [first, last] = root.documents().map(|document| document.0);
        let root_id = root_id_sql(db);
        sql += &format!(
            " WHERE __id__ NOT IN (SELECT id FROM (
               SELECT {root_id} AS id, repeat FROM main._denest_ledger WHERE document BETWEEN {first} AND {last}
               ORDER BY document DESC LIMIT {limit}) WHERE repeat > 0)"
        );
    }
    sql += &format!(" ORDER BY {ROWID} DESC LIMIT {limit}");
    db.each(&sql, [], |row| value_of(row, 0).map(&mut *visit))
}
