//! Writes each row as a JSON object.

use super::row::{Table, TableRow};
use crate::error::{Error, Result};
use crate::input::columns::{Cell, CellType, Column, ColumnKind, Tally, columns_of};
use crate::input::reading::{Frame, ReadSummary, Reading, Sink};
use crate::input::split::emit_composed;
use crate::json::{Fault, SyntaxError, Tree, number, string};

const BLOCK_ROWS: usize = 1000;
const BLOCK_BYTES: usize = 4 << 20;

/// Passes on a document for each row.
pub fn emit_documents(mut table: Table, reading: &Reading, sink: &mut Sink) -> Result<ReadSummary> {
    let kinds = reading.column_kinds;
    let mut columns = columns_of(&table.header, kinds, reading.rules);
    if !table.has_rows() {
        // A lone line such as "Service Unavailable" is not the header of an empty table.
        table.summary.is_blank |= kinds.names().next().is_some()
            && !kinds.names().any(|name| columns.iter().any(|column| column.name == name));
    }
    let mut tree = Tree::default();
    let mut text = Vec::new();
    while table.has_rows() {
        let block = next_block(&mut table)?;
        settle_kinds(&mut columns, &block, &mut tree);
        for row in &block {
            text.clear();
            match compose(&columns, row, &mut tree, &mut text) {
                Ok(()) => emit_composed(&text, row.line, table.label, reading, &mut table.summary, sink)?,
                Err(error) => emit_bad_row(row, table.delimiter, error.at(table.label, row.line, None), sink)?,
            }
        }
    }
    Ok(table.summary)
}

fn next_block(table: &mut Table) -> Result<Vec<TableRow>> {
    let mut block = Vec::new();
    let mut bytes = 0;
    while block.len() < BLOCK_ROWS && bytes < BLOCK_BYTES {
        let Some(row) = table.rows.next().transpose()? else { break };
        bytes += row.size();
        block.push(row);
    }
    Ok(block)
}

/// A stream could not be counted beforehand, so its columns take their kinds from the first block that fills them.
fn settle_kinds(columns: &mut [Column], block: &[TableRow], tree: &mut Tree) {
    if columns.iter().all(|column| column.kind.is_some()) {
        return;
    }
    let mut tallies: Vec<Tally> = columns.iter().map(|_| Tally::default()).collect();
    for row in block {
        row.count_cells(columns, &mut tallies, tree);
    }
    for (column, tally) in columns.iter_mut().zip(tallies) {
        column.kind = column.kind.or(tally.kind());
    }
}

fn emit_bad_row(row: &TableRow, delimiter: u8, fault: Error, sink: &mut Sink) -> Result<()> {
    let mut text = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
    text.write_record(row.cells().map(|cell| cell.text)).map_err(std::io::Error::from)?;
    text.flush()?;
    sink(Frame { text: text.get_ref().trim_ascii_end(), line: row.line, column: None, fault: Some(fault) })
}

fn compose(columns: &[Column], row: &TableRow, tree: &mut Tree, text: &mut Vec<u8>) -> Result<()> {
    row.check_width(columns)?;
    text.push(b'{');
    for (column, cell) in columns.iter().zip(row.cells()) {
        if column.is_unnamed && cell.text.is_empty() {
            continue;
        }
        if text.len() > 1 {
            text.push(b',');
        }
        string::write_quoted(column.name.as_bytes(), text);
        text.push(b':');
        write_cell(column.kind, cell, tree, text).map_err(|error| error.about(format!("column {}", column.name)))?;
    }
    text.push(b'}');
    Ok(())
}

fn write_cell(kind: Option<ColumnKind>, cell: Cell, tree: &mut Tree, out: &mut Vec<u8>) -> Result<()> {
    let text = cell.text;
    match (cell.cell_type, kind) {
        (CellType::Literal, _) => out.extend_from_slice(text),
        (CellType::Untyped, _) if text.is_empty() => out.extend_from_slice(b"null"),
        (_, Some(ColumnKind::Json)) if text.trim_ascii().is_empty() => out.extend_from_slice(b"null"),
        (_, Some(ColumnKind::Json)) => {
            tree.parse(text)
                .map_err(|error| Error::input(format!("broken JSON: {}", error.within("the cell"))).caused_by(error))?;
            out.extend_from_slice(text);
        }
        (CellType::Untyped, Some(ColumnKind::Number)) if number::kind_of(text).is_some() => out.extend_from_slice(text),
        _ if str::from_utf8(text).is_err() => {
            return Err(Error::input(SyntaxError::ahead(None, b"", Fault::NotUtf8).cause));
        }
        _ => string::write_quoted(text, out),
    }
    Ok(())
}
