//! The tables to make in PostgreSQL: their names, and the parts of one that is too wide.

use super::column_type::{end_of, end_of_largest, narrowest};
use crate::base::error::{Error, Result};
use crate::commands::convert::job::ConvertJob;
use crate::commands::convert::rows::each_row;
use crate::commands::convert::summary::{ColumnSummary, TableSummary};
use crate::commands::convert::tables::SourceTable;
use crate::schema::plan::{Namespace, PostgresName, StoredType, ValueType};
use crate::store::catalog::WholeTables;

const MOST_COLUMNS: usize = 1600;
/// A row must fit a page: 8,160 bytes, less a header with a bit for each of `MOST_COLUMNS`.
const MOST_ROW_BYTES: usize = 8160 - 224;
pub const ID: &str = "__id__";

const MIXED: &str = "columns whose values fit no one type are text";
const SPLIT: &str = "tables too wide for PostgreSQL are split into parts that join on __id__";

/// A table in PostgreSQL.
pub struct PostgresTable {
    pub name: String,
    /// Positions in the source table.
    pub columns: Vec<usize>,
}

pub struct PostgresLayout<'t> {
    pub source: &'t SourceTable,
    /// The summary, name and type of each of the source's columns.
    pub summaries: Vec<ColumnSummary>,
    pub names: Vec<String>,
    pub types: Vec<StoredType>,
    /// Nearly always one.
    pub parts: Vec<PostgresTable>,
}

pub fn lay_out<'t>(
    job: &mut ConvertJob,
    summaries: Vec<TableSummary<'t>>,
) -> Result<Vec<PostgresLayout<'t>>> {
    let mut table_names = Namespace::new(PostgresName::Table.into());
    let first_names = table_names.claim_all(job.tables.iter().map(|table| table.name.as_str()));
    let mut layouts = Vec::new();
    for (summary, first_name) in summaries.into_iter().zip(first_names) {
        let source = summary.table;
        job.table_named(source, &first_name);
        let names = Namespace::new(PostgresName::Column.into())
            .claim_all(source.columns.iter().map(|column| column.name.as_str()));
        let types: Vec<_> = summary.columns.iter().map(narrowest).collect();
        for (column, name) in names.iter().enumerate() {
            job.column_named(source, column, name);
            let mut kinds = summary.columns[column].types.iter();
            if types[column] == StoredType::Text && kinds.any(|kind| kind != ValueType::Text) {
                job.note(MIXED, source.place(column));
            }
        }
        let mut parts = Vec::new();
        for columns in split(job.db, source, &types)? {
            let name = if parts.is_empty() {
                first_name.clone()
            } else {
                job.note(SPLIT, source.name.clone());
                table_names.claim(&source.name)
            };
            parts.push(PostgresTable { name, columns });
        }
        layouts.push(PostgresLayout {
            source,
            summaries: summary.columns,
            names,
            types,
            parts,
        });
    }
    Ok(layouts)
}

/// The columns of each part.
fn split(
    db: &dyn WholeTables,
    table: &SourceTable,
    types: &[StoredType],
) -> Result<Vec<Vec<usize>>> {
    let id = (table.columns[0].name == ID).then_some(0);
    let mut parts = pack(types, id, MOST_ROW_BYTES);
    // Wide tables are mostly sparse, so their real rows may fit where the largest possible would not.
    if parts.len() > 1 {
        let fewest = pack(types, id, usize::MAX);
        if rows_fit(db, table, types, &fewest)? {
            parts = fewest;
        }
    }
    if parts.len() > 1 && id.is_none() {
        return Err(Error::database(format!(
            "{} is too wide for PostgreSQL, and does not start with an {ID} on which its parts could join",
            table.name
        ))
        .hint("convert a view that has fewer columns"));
    }
    Ok(parts)
}

/// Fills one part after another, allowing for the largest value in every column. Each starts with the id.
fn pack(types: &[StoredType], id: Option<usize>, most_bytes: usize) -> Vec<Vec<usize>> {
    let mut parts = Vec::new();
    let mut part = Vec::new();
    let mut size = 0;
    for (column, &own_type) in types.iter().enumerate() {
        if part.len() == MOST_COLUMNS || end_of_largest(own_type, size) > most_bytes {
            parts.push(std::mem::replace(&mut part, Vec::from_iter(id)));
            size = id.map_or(0, |id| end_of_largest(types[id], 0));
        }
        part.push(column);
        size = end_of_largest(own_type, size);
    }
    parts.push(part);
    parts
}

fn rows_fit(
    db: &dyn WholeTables,
    table: &SourceTable,
    types: &[StoredType],
    parts: &[Vec<usize>],
) -> Result<bool> {
    let mut largest = 0;
    each_row(db, table, |cells| {
        for part in parts {
            let mut size = 0;
            for &column in part {
                size = end_of(types[column], cells[column], size);
            }
            largest = largest.max(size);
        }
        Ok(())
    })?;
    Ok(largest <= MOST_ROW_BYTES)
}
