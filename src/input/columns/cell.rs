//! One cell of a table.

use crate::input::options::Decimal;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CellType {
    /// From a text file, where numbers and nulls are text too.
    Untyped,
    /// A string from a database.
    Text,
    /// A number or null from a database, as JSON.
    Literal,
}

#[derive(Clone, Copy, Debug)]
pub struct InputCell<'a> {
    pub text: &'a [u8],
    pub cell_type: CellType,
}

/// What a file says about the way that it writes numbers.
#[derive(Clone, Copy, Debug, Default)]
pub struct Notation {
    pub separator: u8,
    /// What `--decimal` says.
    pub decimal: Option<Decimal>,
    /// In a comma-separated file, `"1,5"` may as well be a list.
    pub doubts_commas: bool,
    /// Beside semicolons or decimal commas, `1.200` may as well be a whole number.
    pub doubts_points: bool,
}

impl Notation {
    pub fn of_file(delimiter: u8, decimal: Option<Decimal>) -> Self {
        Self {
            separator: delimiter,
            decimal,
            doubts_commas: delimiter == b',',
            doubts_points: delimiter == b';',
        }
    }
}

const MISSING_MARKS: [&str; 22] = [
    "", "NA", "N/A", "N.A.", "#N/A", "<NA>", "NULL", "NaN", "None", "\\N", "-", "--", "–", "—",
    ".", "?", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!",
];

/// Whether a text, in a column of numbers, says that the value is missing.
pub fn is_missing_mark(text: &[u8]) -> bool {
    let text = text.trim_ascii();
    MISSING_MARKS
        .iter()
        .any(|mark| mark.as_bytes().eq_ignore_ascii_case(text))
}
