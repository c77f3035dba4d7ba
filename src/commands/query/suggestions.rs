//! What the statement may have meant: the names nearest to an unknown one.

use std::collections::{BTreeSet, VecDeque};

use crate::base::error::{Error, Result};
use crate::base::words::some_of;
use crate::schema::plan::{ROOT_TABLE, Schema, TableId};
use crate::store::catalog::Catalog;
use crate::store::sqlite::Transaction;
use crate::store::sqlite::read::examples::join_to_root;
use crate::store::sqlite::read::whole_tables;
use crate::store::sqlite::user_sql::SqlMentions;

const MOST_SUGGESTIONS: usize = 3;
const LEAST_LIKENESS: f64 = 0.6;
/// A suggestion that is so much less alike than the best is left out.
const WIDEST_GAP: f64 = 0.15;

/// A table, or a column of it.
struct NearName {
    likeness: f64,
    table: String,
    column: Option<String>,
}

/// Adds hints to the error about an `unknown` table or column.
pub fn with_suggestions(
    mut error: Error,
    unknown: &str,
    db: &Transaction,
    catalog: &Catalog,
    mentions: &SqlMentions,
) -> Result<Error> {
    let wants_table = error.message().starts_with("no such table");
    let tables = whole_tables::names(db)?;
    let mut near = Vec::new();
    let mut own_columns = Vec::new();
    for table in &tables {
        let is_used = mentions.selects_from(table);
        near.push(NearName {
            likeness: likeness(last_part(unknown), table) - if wants_table { 0.0 } else { 0.2 },
            table: table.clone(),
            column: None,
        });
        // A view may name what is gone.
        for (column, _) in whole_tables::columns(db, table).unwrap_or_default() {
            if is_used && !column.starts_with("__") {
                own_columns.push(column.clone());
            }
            let bonus = if is_used { 0.05 } else { 0.0 } - if wants_table { 0.3 } else { 0.0 };
            near.push(NearName {
                likeness: column_likeness(unknown, table, &column) + bonus,
                table: table.clone(),
                column: Some(column),
            });
        }
    }
    near.sort_by(|a, b| b.likeness.total_cmp(&a.likeness));
    let best = near.first().map_or(0.0, |best| best.likeness);
    near.retain(|name| name.likeness >= LEAST_LIKENESS.max(best - WIDEST_GAP));
    for name in near.iter().take(MOST_SUGGESTIONS) {
        error = error.hint(match &name.column {
            Some(column) => format!("did you mean the column {column} of {}?", name.table),
            None => format!("did you mean the table {}?", name.table),
        });
        if let Some(join) = join_to(&name.table, catalog, mentions) {
            error = error.hint(format!("  {join}"));
        }
    }
    Ok(match near[..] {
        [] if tables.is_empty() => error.hint("there are no tables"),
        [] if wants_table || own_columns.is_empty() => {
            error.hint(format!("the tables are: {}", some_of(&tables)))
        }
        [] => error.hint(format!("the columns are: {}", some_of(&own_columns))),
        _ => error,
    })
}

fn last_part(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

/// From 0 to 1. A name that is the start or the end of the other, as under `--flatten`, is near however short it is.
fn likeness(wanted: &str, known: &str) -> f64 {
    let [wanted, known] = [wanted, known].map(|name| name.to_lowercase().replace(['.', ' '], "_"));
    let is_part = |part: &str, whole: &str| {
        whole.ends_with(&format!("_{part}")) || whole.starts_with(&format!("{part}_"))
    };
    let by_edits = strsim::normalized_damerau_levenshtein(&wanted, &known);
    if is_part(&wanted, &known) || is_part(&known, &wanted) {
        0.7 + by_edits * 0.2
    } else {
        by_edits
    }
}

/// `customer.name` and `customer_name` are both the column `name` of `customer`, and a column of that whole name.
fn column_likeness(wanted: &str, table: &str, column: &str) -> f64 {
    let spelled = |name: &str| name.to_lowercase().replace('.', "_");
    let whole = format!("_{}", spelled(wanted));
    if whole.ends_with(&spelled(&format!("_{table}_{column}"))) || whole[1..] == spelled(column) {
        return if wanted == column { 1.0 } else { 1.2 };
    }
    likeness(last_part(wanted), column)
}

/// A query that reaches a child table which the statement does not use, from one that it does, or else from the root.
fn join_to(name: &str, catalog: &Catalog, mentions: &SqlMentions) -> Option<String> {
    if mentions.selects_from(name) {
        return None;
    }
    let (schema, goal) = catalog.state.schemas.values().find_map(|schema| {
        let goal = schema.tables.position(|table| table.name == name)?;
        Some((schema, goal))
    })?;
    let is_used = |table: &TableId| mentions.selects_from(&schema.tables[*table].name);
    let used = Vec::from_iter(schema.tables.indices().filter(is_used));
    let route = route_down(schema, &used, &[goal])
        .or_else(|| route_down(schema, &[goal], &used))
        .or_else(|| route_down(schema, &[ROOT_TABLE], &[goal]))?;
    let route = Vec::from_iter(route.into_iter().map(|table| &schema.tables[table]));
    (route.len() > 1).then(|| join_to_root(&route).replace('\n', " "))
}

/// The tables on a shortest way from one of the `starts` to one of the `goals` below it.
fn route_down(schema: &Schema, starts: &[TableId], goals: &[TableId]) -> Option<Vec<TableId>> {
    let mut reached = BTreeSet::from_iter(starts.iter().copied());
    let mut routes = VecDeque::from_iter(starts.iter().map(|&start| vec![start]));
    while let Some(route) = routes.pop_front() {
        let last = *route.last()?;
        if goals.contains(&last) {
            return Some(route);
        }
        for link in &schema.tables[last].links {
            if reached.insert(link.table) {
                routes.push_back([&route[..], &[link.table]].concat());
            }
        }
    }
    None
}
