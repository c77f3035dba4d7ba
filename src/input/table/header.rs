//! Finds a table's separator and header.

use std::collections::HashMap;

use super::row::TableRow;
use crate::error::{Error, InputQuestion, Result};
use crate::input::columns::Cell;
use crate::json::number;

/// The separator that gives most of the first rows the same several cells. The comma wins a tie.
pub fn guess_delimiter(head: &[u8]) -> u8 {
    let regular_rows = |delimiter: &u8| {
        let mut reader =
            csv::ReaderBuilder::new().delimiter(*delimiter).has_headers(false).flexible(true).from_reader(head);
        let mut rows_by_width: HashMap<usize, usize> = HashMap::new();
        for record in reader.byte_records().take(100).flatten().filter(|record| record.len() > 1) {
            *rows_by_width.entry(record.len()).or_default() += 1;
        }
        rows_by_width.into_values().max()
    };
    b"|\t;,".iter().copied().max_by_key(regular_rows).unwrap_or(b',')
}

fn filled(row: &TableRow) -> usize {
    row.cells().filter(|cell| !cell.text.trim_ascii().is_empty()).count()
}

fn width(row: &TableRow) -> usize {
    row.cells().rposition(|cell| !cell.text.trim_ascii().is_empty()).map_or(0, |last| last + 1)
}

fn is_value(cell: Cell) -> bool {
    let text = cell.text.trim_ascii();
    number::kind_of(text).is_some() || matches!(text.first(), Some(b'{' | b'['))
}

/// The position of the header among the first rows that are not empty. Rows before it are titles.
pub fn find_header(rows: &[TableRow], label: &str) -> Result<usize> {
    let Some(first) = rows.first() else { return Ok(0) };
    let mut widths: Vec<usize> = rows.iter().map(width).collect();
    widths.sort_unstable();
    let table_width = widths[widths.len() * 3 / 4];
    let candidate = rows.iter().position(|row| width(row) >= table_width).unwrap_or(0);
    let (titles, header) = (&rows[..candidate], &rows[candidate]);
    let unclear = |header: &TableRow| {
        Error::from(InputQuestion::TitleOrHeader { header_line: header.line }).at(label, first.line, None)
    };
    if titles.is_empty() {
        let is_set_off = rows.len() > 2 && rows[1].line > first.line + 1 && rows[2].line == rows[1].line + 1;
        let is_prose = first.cells().any(|cell| cell.text.trim_ascii().contains(&b' ')) || first.cells().any(is_value);
        let next_has_names = rows.get(1).is_some_and(|next| filled(next) == table_width && !next.cells().any(is_value));
        let has_values = |column: usize| rows[2..].iter().all(|row| row.cells().nth(column).is_some_and(is_value));
        let next_stands_out = rows.len() > 2 && (0..table_width).any(has_values);
        if next_has_names && ((is_set_off && (is_prose || table_width == 1)) || (is_prose && next_stands_out)) {
            return Err(unclear(&rows[1]));
        }
        if first.cells().next().is_some_and(is_value)
            || first.cells().any(|cell| cell.text.starts_with(b"{\"") || cell.text.starts_with(b"[{"))
        {
            return Err(
                Error::from(InputQuestion::HeaderMissing { columns: first.cells().len() }).at(label, first.line, None)
            );
        }
        return Ok(0);
    }
    if header.cells().any(is_value) || filled(header) + 1 < width(header) {
        return if filled(first) == 1 && first.cells().len() == 1 { Err(unclear(header)) } else { Ok(0) };
    }
    let stands_apart = rows[candidate + 1..].iter().any(|row| row.cells().any(is_value))
        || header.line > rows[candidate - 1].line + 1
        || titles.iter().all(|title| title.cells().len() > 1);
    if titles.iter().all(|title| filled(title) == 1) && stands_apart { Ok(candidate) } else { Err(unclear(header)) }
}
