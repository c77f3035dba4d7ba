//! Writes each row as a JSON object.

use super::keys::KeyGuard;
use super::row::{RowEnd, Table, TableRow};
use crate::error::{Error, ErrorKind, Result};
use crate::input::columns::{
    Column, ColumnKind, Notation, Tally, choose_kinds, columns_of, write_cell,
};
use crate::input::note::InputNote;
use crate::input::reading::{Frame, ReadSummary, Reading, Sink};
use crate::input::split::emit_composed;
use crate::json::{Tree, string};

const BLOCK_ROWS: usize = 1000;
const BLOCK_BYTES: usize = 4 << 20;

/// Passes on a document for each row.
pub fn emit_documents(mut table: Table, reading: &Reading, sink: &mut Sink) -> Result<ReadSummary> {
    let kinds = reading.column_kinds;
    let mut columns = columns_of(&table.header, kinds, reading.rules);
    if !table.has_rows() {
        // A lone line such as "Service Unavailable" is not the header of an empty table.
        table.summary.is_blank |= kinds.names().next().is_some()
            && !kinds
                .names()
                .any(|name| columns.iter().any(|column| column.name == name));
    }
    table
        .summary
        .notes
        .extend(kinds.notes.get(table.label).into_iter().flatten().cloned());
    let mut tree = Tree::default();
    let mut text = Vec::new();
    let mut keys = KeyGuard::default();
    while table.has_rows() {
        let block = next_block(&mut table)?;
        settle_kinds(&mut columns, &block, table.notation, &mut tree);
        let mut notation = table.notation;
        notation.doubts_points |= columns
            .iter()
            .any(|column| column.kind == Some(ColumnKind::NumericComma));
        for row in &block {
            text.clear();
            let composed = compose(&columns, row, notation, &mut tree, &mut text)
                .and_then(|()| keys.check(&columns, row))
                .map_err(|error| error.at(table.label, row.line, None));
            let is_unfinished = match row.end {
                RowEnd::LineEnd => false,
                RowEnd::EndOfText => composed
                    .as_ref()
                    .is_err_and(|error| error.kind() == ErrorKind::Input),
                RowEnd::OpenQuote => true,
            };
            if is_unfinished && reading.options.waits_for_last_line {
                table.summary.notes.push(InputNote::LastLineWaits {
                    source: table.label.to_owned(),
                    line: row.line,
                });
                continue;
            }
            match composed {
                Ok(()) => emit_composed(
                    &text,
                    row.line,
                    table.label,
                    reading,
                    &mut table.summary,
                    sink,
                )?,
                Err(error) if error.kind() == ErrorKind::Input => {
                    emit_bad_row(row, table.delimiter, error, sink)?
                }
                Err(question) => return Err(question),
            }
        }
    }
    Ok(table.summary)
}

fn next_block(table: &mut Table) -> Result<Vec<TableRow>> {
    let mut block = Vec::new();
    let mut bytes = 0;
    while block.len() < BLOCK_ROWS && bytes < BLOCK_BYTES {
        let Some(row) = table.rows.next().transpose()? else {
            break;
        };
        bytes += row.size();
        block.push(row);
    }
    Ok(block)
}

/// A stream could not be counted beforehand, so its columns take their kinds from the first block that fills them.
fn settle_kinds(columns: &mut [Column], block: &[TableRow], notation: Notation, tree: &mut Tree) {
    if columns.iter().all(|column| column.kind.is_some()) {
        return;
    }
    let mut tallies: Vec<Tally> = columns.iter().map(Tally::new).collect();
    for row in block {
        for (position, cell) in row.cells_without_kind(columns) {
            tallies[position].add(cell, notation, tree);
        }
    }
    for (column, kind) in columns
        .iter_mut()
        .zip(choose_kinds(&tallies.iter().collect::<Vec<_>>()))
    {
        column.kind = column.kind.or(kind);
    }
}

fn emit_bad_row(row: &TableRow, delimiter: u8, fault: Error, sink: &mut Sink) -> Result<()> {
    let mut text = csv::WriterBuilder::new()
        .delimiter(delimiter)
        .from_writer(Vec::new());
    text.write_record(row.cells().map(|cell| cell.text))
        .map_err(std::io::Error::from)?;
    text.flush()?;
    sink(Frame {
        text: text.get_ref().trim_ascii_end(),
        line: row.line,
        column: None,
        fault: Some(fault),
    })
}

fn compose(
    columns: &[Column],
    row: &TableRow,
    notation: Notation,
    tree: &mut Tree,
    text: &mut Vec<u8>,
) -> Result<()> {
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
        write_cell(&column.name, column.kind, cell, notation, tree, text)?;
    }
    text.push(b'}');
    Ok(())
}
