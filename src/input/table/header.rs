//! Finds a table's header, and reads its names.

use std::collections::HashSet;

use super::known_names::KnownNames;
use super::row::TableRow;
use crate::base::error::{Error, InputQuestion, Result};
use crate::input::columns::{CellType, DecimalSign, InputCell, is_missing_mark};
use crate::json::{Fault, SyntaxError};

fn is_blank(cell: InputCell) -> bool {
    cell.text.trim_ascii().is_empty()
}

fn filled(row: &TableRow) -> usize {
    row.cells().filter(|&cell| !is_blank(cell)).count()
}

fn width(row: &TableRow) -> usize {
    row.cells()
        .rposition(|cell| !is_blank(cell))
        .map_or(0, |last| last + 1)
}

/// Whether a cell looks like data, and not like a name.
pub fn is_value(cell: InputCell) -> bool {
    cell.cell_type == CellType::Literal
        || DecimalSign::of(cell.text).is_some()
        || matches!(cell.text.trim_ascii(), [b'{' | b'[', ..])
}

fn is_prose(row: &TableRow) -> bool {
    row.cells()
        .any(|cell| cell.text.trim_ascii().contains(&b' ') || is_value(cell))
}

/// The position of the header among the first rows that are not empty. Rows before it are titles.
pub fn find_header(
    rows: &[TableRow],
    delimiter: u8,
    known: &KnownNames,
    label: &str,
) -> Result<usize> {
    let by_shape = header_by_shape(rows, delimiter);
    let furthest = by_shape
        .clone()
        .unwrap_or_else(|_| first_full_row(rows).max(1));
    if let Some(position) = rows
        .iter()
        .take(furthest + 1)
        .position(|row| known.has_all(row.cells().map(|cell| cell.text)))
    {
        return Ok(position);
    }
    let start = by_shape.clone().unwrap_or(0);
    if is_header_of_two_rows(&rows[start..]) {
        let question = InputQuestion::HeaderOfTwoRows {
            upper_line: rows[start].line,
            lower_line: rows[start + 1].line,
        };
        return Err(Error::from(question).at(label, rows[start].line, None));
    }
    by_shape.map_err(|question| Error::from(question).at(label, rows[0].line, None))
}

fn table_width(rows: &[TableRow]) -> usize {
    let mut widths: Vec<usize> = rows.iter().map(width).collect();
    widths.sort_unstable();
    widths[widths.len() * 3 / 4]
}

fn first_full_row(rows: &[TableRow]) -> usize {
    let table_width = table_width(rows);
    rows.iter()
        .position(|row| width(row) >= table_width)
        .unwrap_or(0)
}

fn header_by_shape(rows: &[TableRow], delimiter: u8) -> Result<usize, InputQuestion> {
    let candidate = first_full_row(rows);
    if candidate == 0 {
        return check_first_row(rows).map(|()| 0);
    }
    let titles = &rows[..candidate];
    let header = &rows[candidate];
    let first = &rows[0];
    let unclear = InputQuestion::TitleOrHeader {
        header_line: header.line,
    };
    if header.cells().any(is_value) || filled(header) + 1 < width(header) {
        return if first.cells().len() == 1 {
            Err(unclear)
        } else {
            Ok(0)
        };
    }
    let is_set_off = header.line > rows[candidate - 1].line + 1
        || titles.iter().all(|title| title.cells().len() > 1);
    // Lists such as `red|green` fill many a file of one column.
    let could_be_one_column = b";|".contains(&delimiter) && !is_prose(first);
    let stands_out = !could_be_one_column
        && rows[candidate + 1..]
            .iter()
            .any(|row| row.cells().any(is_value));
    if titles.iter().all(|title| filled(title) == 1) && (is_set_off || stands_out) {
        Ok(candidate)
    } else {
        Err(unclear)
    }
}

/// Fails if a first row that is as wide as the table could be a title, or data.
fn check_first_row(rows: &[TableRow]) -> Result<(), InputQuestion> {
    let first = &rows[0];
    let table_width = table_width(rows);
    if let [_, next, rest @ ..] = rows
        && !rest.is_empty()
        && filled(next) == table_width
        && !next
            .cells()
            .any(|cell| is_value(cell) || is_missing_mark(cell.text))
    {
        let is_set_off = next.line > first.line + 1 && rest[0].line == next.line + 1;
        let stands_out = (0..table_width).any(|column| holds_values(rest, column));
        if (is_set_off && (is_prose(first) || table_width == 1)) || (is_prose(first) && stands_out)
        {
            return Err(InputQuestion::TitleOrHeader {
                header_line: next.line,
            });
        }
    }
    let is_json = |cell: InputCell| cell.text.starts_with(b"{\"") || cell.text.starts_with(b"[{");
    if first.cells().next().is_some_and(is_value) || first.cells().any(is_json) {
        return Err(InputQuestion::HeaderMissing {
            columns: first.cells().len(),
        });
    }
    Ok(())
}

fn holds_values(rows: &[TableRow], column: usize) -> bool {
    let cells = || rows.iter().filter_map(|row| row.cell(column));
    cells().any(is_value) && cells().all(|cell| is_value(cell) || is_missing_mark(cell.text))
}

/// Whether the second row looks like the parts of the first row's groups, or like its units.
fn is_header_of_two_rows(rows: &[TableRow]) -> bool {
    let [upper, lower, data @ ..] = rows else {
        return false;
    };
    if data.is_empty()
        || lower.line != upper.line + 1
        || upper.cells().len() < 2
        || upper.cells().next().is_some_and(is_value)
    {
        return false;
    }
    let mut names = HashSet::new();
    // The first cell is blank above an index, too.
    let has_groups = upper
        .cells()
        .take(width(lower))
        .enumerate()
        .any(|(column, cell)| {
            if is_blank(cell) {
                column > 0
            } else {
                !names.insert(cell.text)
            }
        });
    let is_always_filled = |column| {
        data.iter()
            .all(|row| row.cell(column).is_some_and(|cell| !is_blank(cell)))
    };
    let has_gap = lower
        .cells()
        .enumerate()
        .any(|(column, cell)| is_blank(cell) && is_always_filled(column));
    if lower.cells().any(is_value) {
        return has_groups && has_gap && lower.cells().next().is_some_and(is_blank);
    }
    let names_above_values = lower
        .cells()
        .enumerate()
        .filter(|&(column, cell)| !is_missing_mark(cell.text) && holds_values(data, column))
        .count();
    match names_above_values {
        0 => has_groups && has_gap,
        1 => has_groups || has_gap || data.len() >= 3,
        _ => true,
    }
}

/// The names in the rows of a header, joined from top to bottom.
pub fn read_names(rows: &[TableRow], label: &str) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for row in rows.iter().rev() {
        names.resize(names.len().max(row.cells().len()), String::new());
        let mut group = "";
        for (column, name) in names.iter_mut().enumerate() {
            let text = name_text(row.cell(column).map_or(b"", |cell| cell.text))
                .map_err(|error| error.at(label, row.line, None))?;
            if !text.trim().is_empty() {
                group = text.trim();
            }
            // A cell that spans columns is written in the first of them.
            if name.trim().is_empty() {
                *name = text.to_owned();
            } else if !group.is_empty() {
                *name = format!("{group}_{}", name.trim());
            }
        }
    }
    Ok(names)
}

fn name_text(cell: &[u8]) -> Result<&str> {
    let text = str::from_utf8(cell).map_err(|error| {
        Error::input(SyntaxError::ahead(None, b"", Fault::NotUtf8).cause).caused_by(error)
    })?;
    if text.contains('\0') {
        return Err(Error::input(
            "the header holds NUL bytes, as UTF-16 with no byte-order mark does; try --encoding utf-16le",
        ));
    }
    Ok(text)
}
