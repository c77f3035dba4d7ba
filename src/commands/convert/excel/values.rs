//! What a value becomes in a cell of a sheet.

use std::borrow::Cow;

use jiff::civil::DateTime;

use crate::commands::convert::cell::OutputCell;
use crate::commands::convert::summary::ColumnSummary;
use crate::schema::plan::{TimeKind, ValueType};

/// Excel keeps 15 digits of a number.
const FIRST_LONG_INTEGER: u64 = 1_000_000_000_000_000;
const LARGEST_NUMBER: f64 = 9.999_999_999_999_99e307;
const SMALLEST_NUMBER: f64 = 2.225_1e-308;
/// In UTF-16 units.
const LONGEST_TEXT: usize = 32_767;

const LONG_INTEGERS: &str = "whole numbers are text where one has more than Excel's 15 digits";
const OUT_OF_RANGE: &str = "infinities and other numbers outside Excel's range are text";
const LONG_DECIMALS: &str = "decimals of more than Excel's 15 digits are text";
const EARLY_TIMES: &str = "dates before 1900, which Excel does not have, are text";
const FINE_TIMES: &str =
    "timestamps are cut to Excel's milliseconds; --dates text keeps every digit";
const CONTROL_CHARACTERS: &str =
    "control characters are in Excel's notation, such as _x0001_, which other programs may show";

pub enum SheetValue<'a> {
    Blank,
    Boolean(bool),
    Integer(i64),
    Real(f64),
    /// With the digits to show after its point.
    Decimal(f64, u8),
    Time(DateTime, TimeKind),
    Text(Cow<'a, str>),
}

/// The value, and what to note if it is a substitute.
pub fn sheet_value<'a>(
    cell: OutputCell<'a>,
    column: &ColumnSummary,
) -> (SheetValue<'a>, Option<&'static str>) {
    let as_text = |note| (SheetValue::Text(cell.text()), note);
    match column.typed(cell) {
        OutputCell::Null => (SheetValue::Blank, None),
        OutputCell::Boolean(boolean) => (SheetValue::Boolean(boolean), None),
        OutputCell::Integer(integer) if integer.unsigned_abs() >= FIRST_LONG_INTEGER => {
            as_text(Some(LONG_INTEGERS))
        }
        OutputCell::Integer(_) if holds_long_ids(column) => as_text(Some(LONG_INTEGERS)),
        OutputCell::Integer(integer) => (SheetValue::Integer(integer), None),
        OutputCell::Digits(_) => as_text(Some(LONG_INTEGERS)),
        OutputCell::Real(real)
            if real == 0.0 || (SMALLEST_NUMBER..=LARGEST_NUMBER).contains(&real.abs()) =>
        {
            (SheetValue::Real(real), None)
        }
        OutputCell::Real(_) => as_text(Some(OUT_OF_RANGE)),
        OutputCell::Decimal(number, size) => match number.as_real() {
            Some(real) => (SheetValue::Decimal(real, size.scale()), None),
            None => as_text(Some(LONG_DECIMALS)),
        },
        OutputCell::Time(moment) if moment.civil().year() < 1900 => as_text(Some(EARLY_TIMES)),
        OutputCell::Time(moment) => {
            let cut = moment.truncated(3);
            (
                SheetValue::Time(cut.civil(), moment.kind),
                (cut != moment).then_some(FINE_TIMES),
            )
        }
        OutputCell::Text(text) if text.contains(is_escaped) => as_text(Some(CONTROL_CHARACTERS)),
        OutputCell::Text(_) | OutputCell::Blob(_) => as_text(None),
    }
}

/// Ids sort and match only if the short ones are text too.
fn holds_long_ids(column: &ColumnSummary) -> bool {
    !column.types.has(ValueType::Real)
        && (column.largest_integer >= FIRST_LONG_INTEGER || column.types.has(ValueType::Digits))
}

/// Whether XML cannot hold it as it is.
fn is_escaped(c: char) -> bool {
    (c < ' ' && c != '\t' && c != '\n') || matches!(c, '\u{fffe}' | '\u{ffff}')
}

/// A text in pieces that each fit a cell; nothing if it fits one whole.
pub fn pieces_of_long_text(text: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    if text.len() <= LONGEST_TEXT {
        return pieces;
    }
    let mut start = 0;
    let mut units = 0;
    for (position, c) in text.char_indices() {
        if units + c.len_utf16() > LONGEST_TEXT {
            pieces.push(&text[start..position]);
            start = position;
            units = 0;
        }
        units += c.len_utf16();
    }
    if start > 0 {
        pieces.push(&text[start..]);
    }
    pieces
}

/// In characters.
pub fn column_width(name: &str, column: &ColumnSummary) -> f64 {
    let digits = column.largest_integer.to_string().len() + 1;
    let has_timestamps = column
        .types
        .time_kind()
        .is_some_and(|kind| kind != TimeKind::Date);
    // Excel shows a time that is too wide for its column as ####.
    let text = if has_timestamps {
        19
    } else {
        column.longest_text
    };
    // A heading is bold, and is shown whole where a long text is not. Bytes make room for wide characters.
    let heading = (name.len() + name.len() / 8).min(80);
    (text.max(digits).clamp(10, 40).max(heading) + 2) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_measured_and_cut_in_utf_16_units() {
        assert!(pieces_of_long_text(&"é".repeat(LONGEST_TEXT)).is_empty());
        let faces = "😀".repeat(16_384);
        assert_eq!(pieces_of_long_text(&faces), [&faces[4..], "😀"]);
    }
}
