//! Finds a table's separator and header, and names its columns.

use std::collections::{HashMap, HashSet};

use super::{Cell, Row};
use crate::error::{Error, Result};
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

fn filled(row: &Row) -> usize {
    row.cells.iter().filter(|cell| !cell.bytes().trim_ascii().is_empty()).count()
}

fn width(row: &Row) -> usize {
    row.cells.iter().rposition(|cell| !cell.bytes().trim_ascii().is_empty()).map_or(0, |last| last + 1)
}

fn is_value(cell: &Cell) -> bool {
    let text = cell.bytes().trim_ascii();
    number::kind_of(text).is_some() || matches!(text.first(), Some(b'{' | b'['))
}

/// The position of the header among the first rows that are not empty. Rows before it are titles.
pub fn find_header(rows: &[Row], label: &str) -> Result<usize> {
    let Some(first) = rows.first() else { return Ok(0) };
    let mut widths: Vec<usize> = rows.iter().map(width).collect();
    widths.sort_unstable();
    let table_width = widths[widths.len() * 3 / 4];
    let candidate = rows.iter().position(|row| width(row) >= table_width).unwrap_or(0);
    let (titles, header) = (&rows[..candidate], &rows[candidate]);
    let unclear = |header: &Row| {
        let skipped = (header.line - 1).to_string();
        Error::decision(format!("this row could be a title or the header; the table may start at line {}", header.line))
            .at(label, first.line, None)
            .choice(&["--skip-rows", &skipped], format!("the header is line {}", header.line))
            .choice(&["--skip-rows", "0"], "the first row is the header")
    };
    if titles.is_empty() {
        let is_set_off = rows.len() > 2 && rows[1].line > first.line + 1 && rows[2].line == rows[1].line + 1;
        let is_prose = first.cells.iter().any(|cell| cell.bytes().trim_ascii().contains(&b' '))
            || first.cells.iter().any(is_value);
        let next_has_names =
            rows.get(1).is_some_and(|next| filled(next) == table_width && !next.cells.iter().any(is_value));
        let has_values = |column: usize| rows[2..].iter().all(|row| row.cells.get(column).is_some_and(is_value));
        let next_stands_out = rows.len() > 2 && (0..table_width).any(has_values);
        if next_has_names && ((is_set_off && (is_prose || table_width == 1)) || (is_prose && next_stands_out)) {
            return Err(unclear(&rows[1]));
        }
        if first.cells.first().is_some_and(is_value)
            || first.cells.iter().any(|cell| cell.bytes().starts_with(b"{\"") || cell.bytes().starts_with(b"[{"))
        {
            let names: Vec<String> = (1..=first.cells.len()).map(|number| format!("c{number}")).collect();
            return Err(Error::decision("the first row holds values, so the file may have no header")
                .at(label, first.line, None)
                .choice(&["--columns", &names.join(",")], "it has none: give the columns these names, or better ones")
                .choice(&["--skip-rows", "0"], "the first row is the header"));
        }
        return Ok(0);
    }
    if header.cells.iter().any(is_value) || filled(header) + 1 < width(header) {
        return if filled(first) == 1 && first.cells.len() == 1 { Err(unclear(header)) } else { Ok(0) };
    }
    let stands_apart = rows[candidate + 1..].iter().any(|row| row.cells.iter().any(is_value))
        || header.line > rows[candidate - 1].line + 1
        || titles.iter().all(|title| title.cells.len() > 1);
    if titles.iter().all(|title| filled(title) == 1) && stands_apart { Ok(candidate) } else { Err(unclear(header)) }
}

/// Distinct names for the columns, in the `known` spelling where only letter case differs.
pub fn column_names(header: &[String], known: &[&str]) -> Vec<String> {
    let written: HashSet<&str> = header.iter().map(|name| name.trim()).collect();
    let exact: HashSet<&str> = known.iter().copied().collect();
    let by_folded: HashMap<String, &str> =
        known.iter().rev().filter(|name| !written.contains(*name)).map(|name| (name.to_lowercase(), *name)).collect();
    let mut taken = HashSet::new();
    let names = header.iter().zip(1..).map(|(name, position)| {
        let wanted = match name.trim() {
            "" => format!("column_{position}"),
            name if exact.contains(name) => name.to_owned(),
            name => by_folded.get(&name.to_lowercase()).copied().unwrap_or(name).to_owned(),
        };
        let mut name = wanted.clone();
        let mut number = 1;
        while taken.contains(&name) || (name != header[position - 1].trim() && written.contains(name.as_str())) {
            number += 1;
            name = format!("{wanted}_{number}");
        }
        taken.insert(name.clone());
        name
    });
    names.collect()
}
