//! A folder of Parquet for each table, with the types and the settings of a load into Parquet.

use std::fs;
use std::path::Path;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use super::cell::OutputCell;
use super::job::ConvertJob;
use super::names::file_names;
use super::rows::each_row;
use super::summary::{TableSummary, summarize};
use crate::base::error::Result;
use crate::rows::columnar::{
    Field, FieldPositions, FileFormat, ParquetFile, RowBuffer, TypedValue, arrow_schema,
};
use crate::schema::plan::{Namespace, TimeTypes};

/// The rows of a row group wait in memory.
const GROUP_ROWS: usize = 128 << 10;
const GROUP_BYTES: usize = 16 << 20;

const SIBLINGS: &str = "a column has one type, so values of other kinds are in columns beside it";
const NANOSECONDS: &str =
    "a timestamp has microseconds, so the nanoseconds after those are in a column beside it";

pub fn write(job: &mut ConvertJob, folder: &Path) -> Result<()> {
    fs::create_dir(folder)?;
    for (summary, name) in summarize(job)?.iter().zip(file_names(job.tables)) {
        let table = summary.table;
        job.table_named(table, &name);
        fs::create_dir(folder.join(&name))?;
        let rows = write_table(job, summary, &folder.join(&name).join("part-0.parquet"))?;
        job.wrote(table, &name, rows);
    }
    Ok(())
}

/// Writes the job's one table as a file.
pub fn write_file(job: &mut ConvertJob, path: &Path) -> Result<()> {
    let summary = &summarize(job)?[0];
    let rows = write_table(job, summary, path)?;
    job.wrote(summary.table, &summary.table.name, rows);
    Ok(())
}

/// What `write_file` writes, in memory.
pub fn record_batches(job: &mut ConvertJob) -> Result<(SchemaRef, Vec<RecordBatch>)> {
    let summary = &summarize(job)?[0];
    let (fields, sets) = lay_out(job, summary);
    let schema = arrow_schema(&fields);
    let mut batches = Vec::new();
    let rows = each_group(job, summary, &fields, &sets, |group| {
        batches.push(group.into_batch(schema.clone())?);
        Ok(())
    })?;
    job.wrote(summary.table, &summary.table.name, rows);
    Ok((schema, batches))
}

fn write_table(job: &mut ConvertJob, summary: &TableSummary, path: &Path) -> Result<u64> {
    let (fields, sets) = lay_out(job, summary);
    let format = FileFormat::new(arrow_schema(&fields))?;
    let mut file = ParquetFile::create(path.to_owned(), &format)?;
    let rows = each_group(job, summary, &fields, &sets, |group| {
        file.append(format.encode(vec![group])?)
    })?;
    file.finish()?;
    Ok(rows)
}

/// Calls `visit` with the rows of each row group, and returns the number of rows.
fn each_group(
    job: &ConvertJob,
    summary: &TableSummary,
    fields: &[Field],
    sets: &[FieldPositions],
    mut visit: impl FnMut(RowBuffer) -> Result<()>,
) -> Result<u64> {
    let mut buffer = RowBuffer::new(fields);
    let rows = each_row(job.db, summary.table, |cells| {
        for (&cell, set) in cells.iter().zip(sets) {
            push(cell, set, &mut buffer)?;
        }
        buffer.rows += 1;
        if buffer.rows == GROUP_ROWS || buffer.size() >= GROUP_BYTES {
            visit(std::mem::replace(&mut buffer, RowBuffer::new(fields)))?;
        }
        Ok(())
    })?;
    visit(buffer)?;
    Ok(rows)
}

/// The file's fields, and those that hold each of the table's columns.
fn lay_out(job: &mut ConvertJob, summary: &TableSummary) -> (Vec<Field>, Vec<FieldPositions>) {
    let table = summary.table;
    let mut names = Namespace::default();
    for column in &table.columns {
        names.reserve(&column.name);
    }
    let mut fields = Vec::new();
    let mut sets = Vec::new();
    for (column, held) in table.columns.iter().zip(&summary.columns) {
        let mut set = FieldPositions::new(&column.name, &mut fields);
        set.grow(
            held.types,
            &held.census,
            TimeTypes::All,
            &mut fields,
            &mut names,
        );
        for sibling in set.siblings() {
            let what = if Some(sibling) == set.nanoseconds {
                NANOSECONDS
            } else {
                SIBLINGS
            };
            job.note(what, format!("{}.{}", table.name, fields[sibling].name));
        }
        sets.push(set);
    }
    (fields, sets)
}

fn push(cell: OutputCell, set: &FieldPositions, buffer: &mut RowBuffer) -> Result<()> {
    let is_decimal = matches!(cell, OutputCell::Decimal(..));
    let text;
    let cell = match cell {
        OutputCell::Null => return Ok(()),
        OutputCell::Boolean(boolean) => TypedValue::Boolean(boolean),
        OutputCell::Integer(integer) => TypedValue::Integer(integer),
        OutputCell::Real(real) => TypedValue::Real(real),
        OutputCell::Text("") if set.rich.is_some() && set.text.is_none() => return Ok(()),
        OutputCell::Digits(_)
        | OutputCell::Decimal(..)
        | OutputCell::Time(_)
        | OutputCell::Text(_)
        | OutputCell::Blob(_) => {
            text = cell.text();
            TypedValue::Text(text.as_bytes())
        }
    };
    let columns = &mut buffer.columns;
    if set
        .push_time(buffer.rows, cell.value().text(), columns)
        .is_some()
        || (is_decimal && set.push_decimal(buffer.rows, cell, columns).is_some())
    {
        return Ok(());
    }
    let number = set
        .numeral(cell)
        .map(|numeral| TypedValue::of(numeral.value(), false));
    set.push(buffer.rows, number.unwrap_or(cell), columns)
}
