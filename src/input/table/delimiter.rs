//! Finds a table's separator.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::known_names::KnownNames;
use super::quotes::Syntax;
use crate::base::error::{InputQuestion, Result};
use crate::input::options::{Dialect, Escapes, InputFormat};

const DELIMITERS: [u8; 4] = *b",;\t|";
const SAMPLE_ROWS: usize = 100;

/// How many rows are searched for the header.
pub const HEADER_ROWS: usize = 20;

/// The first rows, as one separator splits them.
struct Trial {
    delimiter: u8,
    rows: Vec<csv::ByteRecord>,
}

/// How well a separator fits. The earlier fields count more.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct DelimiterFit {
    /// How many rows have the most common number of cells.
    regular_rows: usize,
    /// In `Preis, netto` the comma is punctuation.
    is_no_punctuation: bool,
    width: usize,
}

pub fn find_delimiter(
    sample: &[u8],
    format: InputFormat,
    dialect: &Dialect,
    known: &KnownNames,
) -> Result<u8> {
    if format == InputFormat::Tsv {
        let first_line = sample
            .split(|byte| b"\r\n".contains(byte))
            .next()
            .unwrap_or_default();
        if sample.contains(&b'\t')
            || dialect.columns.is_some()
            || !first_line.iter().any(|byte| b",;".contains(byte))
        {
            return Ok(b'\t');
        }
    }
    if dialect
        .columns
        .as_ref()
        .is_some_and(|columns| columns.len() == 1)
    {
        return Ok(b',');
    }
    let trials = DELIMITERS.map(|delimiter| Trial::new(sample, delimiter, dialect.escapes));
    let mut ranked: Vec<(DelimiterFit, &Trial)> = trials
        .iter()
        .filter_map(|trial| Some((trial.fit(dialect)?, trial)))
        .collect();
    ranked.sort_by_key(|&(fit, _)| Reverse(fit));
    // A file is split as the table's earlier files were.
    let by_preference = ranked.iter().map(|&(_, trial)| trial).chain(&trials);
    for trial in by_preference.filter(|_| dialect.columns.is_none()) {
        match trial.known_header_width(known) {
            Some(1) => return Ok(unused_delimiter(&trials)),
            Some(_) => return Ok(trial.delimiter),
            None => {}
        }
    }
    match ranked[..] {
        [] if dialect.skip_rows == Some(0) => Ok(unused_delimiter(&trials)),
        [] => Ok(b','),
        [(best, first), (next, second), ..] if best == next => {
            Err(InputQuestion::DelimiterUnclear {
                delimiters: [first.delimiter, second.delimiter],
            }
            .into())
        }
        [(_, best), ..] => Ok(best.delimiter),
    }
}

/// For a table of one column.
fn unused_delimiter(trials: &[Trial]) -> u8 {
    trials
        .iter()
        .find(|trial| trial.rows.iter().all(|row| row.len() == 1))
        .map_or(b',', |trial| trial.delimiter)
}

/// Whether each separator of the header is followed by a space, as in `id, name, city`.
pub fn is_spaced(sample: &[u8], delimiter: u8) -> bool {
    if !b",;|".contains(&delimiter) {
        return false;
    }
    // A title may be prose, so the row after it must agree.
    let trial = Trial::new(sample, delimiter, None);
    let mut rows = trial
        .rows
        .iter()
        .filter(|row| row.iter().skip(1).any(|cell| !cell.is_empty()))
        .take(2);
    rows.next().is_some_and(has_spaces) && rows.all(has_spaces)
}

fn has_spaces(row: &csv::ByteRecord) -> bool {
    row.iter()
        .skip(1)
        .all(|cell| matches!(cell, [] | [b' ', ..]))
}

impl Trial {
    fn new(sample: &[u8], delimiter: u8, escapes: Option<Escapes>) -> Self {
        let syntax = Syntax {
            delimiter,
            is_quoted: escapes != Some(Escapes::Postgres),
            escapes,
            is_spaced: false,
        };
        let rows = syntax
            .csv_reader(sample)
            .into_byte_records()
            .take(SAMPLE_ROWS)
            .flatten()
            .collect();
        Self { delimiter, rows }
    }

    /// `None` if it looks like text inside the cells.
    fn fit(&self, dialect: &Dialect) -> Option<DelimiterFit> {
        let titles = self.rows.iter().position(|row| row.len() > 1)?;
        let mut rows_by_width: HashMap<usize, usize> = HashMap::new();
        for row in self.rows.iter().filter(|row| row.len() > 1) {
            *rows_by_width.entry(row.len()).or_default() += 1;
        }
        let (regular_rows, width) = rows_by_width
            .into_iter()
            .map(|(width, rows)| (rows, width))
            .max()?;
        let is_no_punctuation = !has_spaces(&self.rows[titles]);
        let is_separator = if titles == 0 {
            is_no_punctuation || regular_rows > 1 || self.rows.len() == 1
        } else {
            dialect.skip_rows != Some(0)
                && regular_rows * 2 > self.rows.len() - titles
                && titles <= self.rows.len().min(HEADER_ROWS) * 3 / 4
        };
        is_separator.then_some(DelimiterFit {
            regular_rows,
            is_no_punctuation,
            width,
        })
    }

    fn known_header_width(&self, known: &KnownNames) -> Option<usize> {
        self.rows
            .iter()
            .take(HEADER_ROWS)
            .find(|row| known.has_all(row.iter()))
            .map(csv::ByteRecord::len)
    }
}
