//! Writes each row as a JSON object.

use super::keys::KeyGuard;
use super::row::{InputTable, RowEnd, TableRow};
use crate::base::error::{Error, ErrorKind, Result};
use crate::input::columns::{
    CellType, ColumnKind, FileNumbers, HeaderColumn, Notation, OtherMeaning, Spellings, Tally,
    UnclearNumbers, choose_kinds, columns_of, write_cell,
};
use crate::input::note::InputNote;
use crate::input::reading::{Frame, ReadSummary, Reading, Sink};
use crate::input::split::emit_composed;
use crate::json::{Tree, string};

const BLOCK_ROWS: usize = 1000;
const BLOCK_BYTES: usize = 4 << 20;

/// Passes on a document for each row.
pub fn emit_documents(
    table: InputTable,
    reading: &Reading,
    sink: &mut Sink,
) -> Result<ReadSummary> {
    let mut table = table.watching_totals();
    let label = table.label;
    let kinds = reading.column_kinds;
    let mut columns = columns_of(&table.header, kinds, reading.rules, reading.monitor)?;
    if !table.has_rows() {
        // A lone line such as "Service Unavailable" is not the header of an empty table.
        table.summary.is_blank |= kinds.names().next().is_some()
            && !columns.iter().any(|column| kinds.has_name(&column.name));
    }
    table
        .summary
        .notes
        .extend(kinds.notes.get(label).into_iter().flatten().cloned());
    let mut tree = Tree::default();
    let mut text = Vec::new();
    let mut keys = KeyGuard::default();
    let mut spellings: Vec<Spellings> = columns.iter().map(|_| Spellings::default()).collect();
    let mut totals = Vec::new();
    while table.has_rows() {
        reading.monitor.check()?;
        let block = next_block(&mut table)?;
        settle_kinds(&mut columns, &block, &table, &mut tree)?;
        let mut notation = table.notation;
        notation.doubts_points |= columns
            .iter()
            .any(|column| column.kind == Some(ColumnKind::NumericComma));
        for row in &block {
            if row.is_totals {
                totals.push(row.line);
                continue;
            }
            text.clear();
            let composed = compose(&columns, row, notation, &mut tree, &mut text)
                .and_then(|()| keys.check(&columns, row))
                .map_err(|error| error.at(label, row.line, None));
            let is_unfinished = match row.end {
                RowEnd::LineEnd => false,
                RowEnd::EndOfText => {
                    ends_before_key(&columns, row)
                        || composed
                            .as_ref()
                            .is_err_and(|error| error.kind() == ErrorKind::Input)
                }
                RowEnd::OpenQuote => true,
            };
            if is_unfinished && reading.options.waits_for_last_line {
                table.summary.leave_last_line(label, row.line);
                continue;
            }
            if composed.is_ok() {
                add_spellings(&mut spellings, &columns, row, label);
                if row.end == RowEnd::EndOfText {
                    let last = columns.get(row.cells().len() - 1);
                    table.summary.open_column = last.map(|column| column.name.clone());
                }
            }
            match composed {
                Ok(()) => emit_composed(&text, row.line, label, reading, &mut table.summary, sink)?,
                Err(error) if error.kind() == ErrorKind::Input => {
                    emit_bad_row(row, notation.separator, error, sink)?
                }
                Err(question) => return Err(question),
            }
        }
    }
    if let Some(&line) = totals.first() {
        table.summary.notes.push(InputNote::TotalsSkipped {
            source: label.to_owned(),
            line,
            rows: totals.len() as u64,
        });
    }
    table.summary.numbers = FileNumbers::of(table.notation, &columns, &spellings);
    table.summary.unclear_numbers = unclear_numbers(&spellings, &columns);
    Ok(table.summary)
}

fn ends_before_key(columns: &[HeaderColumn], row: &TableRow) -> bool {
    let last = columns.iter().zip(row.cells()).next_back();
    last.is_some_and(|(column, cell)| column.is_key && cell.text.is_empty())
}

fn add_spellings(
    spellings: &mut [Spellings],
    columns: &[HeaderColumn],
    row: &TableRow,
    source: &str,
) {
    let place = row.place(source);
    for ((spellings, column), cell) in spellings.iter_mut().zip(columns).zip(row.cells()) {
        let reads_numbers = |kind: ColumnKind| kind.is_numeric() || kind == ColumnKind::OldNumber;
        if cell.cell_type == CellType::Untyped
            && !column.is_excluded
            && !column.is_masked
            && column.kind.is_some_and(reads_numbers)
        {
            spellings.add(cell.text, place);
        }
    }
}

fn unclear_numbers(spellings: &[Spellings], columns: &[HeaderColumn]) -> Vec<UnclearNumbers> {
    let judge = |(spellings, column): (&Spellings, &HeaderColumn)| {
        let unclear = spellings.judge(&column.name, column.kind)?;
        let is_open = match unclear.meaning {
            // Version 0.1 knew no decimal comma.
            OtherMeaning::MaybeThousands => column.kind != Some(ColumnKind::OldNumber),
            OtherMeaning::Code | OtherMeaning::MaybeCode => !column.is_typed,
        };
        (is_open && !column.is_key).then_some(unclear)
    };
    spellings.iter().zip(columns).filter_map(judge).collect()
}

fn next_block(table: &mut InputTable) -> Result<Vec<TableRow>> {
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
fn settle_kinds(
    columns: &mut [HeaderColumn],
    block: &[TableRow],
    table: &InputTable,
    tree: &mut Tree,
) -> Result<()> {
    if columns.iter().all(|column| column.kind.is_some()) {
        return Ok(());
    }
    let mut tallies: Vec<Tally> = columns.iter().map(Tally::new).collect();
    for row in block {
        let place = row.place(table.label);
        for (position, cell) in row.cells_without_kind(columns) {
            tallies[position].add(cell, table.notation, place, tree);
        }
    }
    if let Some(unclear) = tallies.iter().find_map(Tally::unclear_numbers) {
        return Err(unclear.question(None));
    }
    for (column, kind) in columns.iter_mut().zip(choose_kinds(tallies.iter())) {
        column.kind = column.kind.or(kind);
    }
    Ok(())
}

fn emit_bad_row(row: &TableRow, delimiter: u8, fault: Error, sink: &mut Sink) -> Result<()> {
    let mut text = csv::WriterBuilder::new()
        .delimiter(delimiter)
        .from_writer(Vec::new());
    text.write_record(row.cells().map(|cell| cell.text))
        .map_err(std::io::Error::from)?;
    text.flush()?;
    let text = text.get_ref().trim_ascii_end();
    sink(Frame::composed(text, row.line, Some(fault)))
}

fn compose(
    columns: &[HeaderColumn],
    row: &TableRow,
    notation: Notation,
    tree: &mut Tree,
    text: &mut Vec<u8>,
) -> Result<()> {
    row.check_width(columns)?;
    text.push(b'{');
    for (column, cell) in columns.iter().zip(row.cells()) {
        if column.is_excluded_repeat || (column.is_unnamed && cell.text.is_empty()) {
            continue;
        }
        if text.len() > 1 {
            text.push(b',');
        }
        string::write_quoted(column.name.as_bytes(), text);
        text.push(b':');
        if column.is_excluded {
            text.extend_from_slice(b"null");
            continue;
        }
        let mut write = |kind| write_cell(&column.name, kind, cell, notation, tree, text);
        match write(column.kind) {
            // What is no JSON is left to the rule, which also reads Python.
            Err(error) if column.is_parsed && error.kind() == ErrorKind::Input => {
                write(Some(ColumnKind::String))?
            }
            // A question would quote the cell.
            Err(_) if column.is_masked => write(Some(ColumnKind::String))?,
            written => written?,
        }
    }
    text.push(b'}');
    Ok(())
}
