//! From a cell's text to its JSON value.

use super::cell::{CellType, InputCell, Notation, is_missing_mark};
use super::kind::ColumnKind;
use super::numeral::{DecimalSign, is_canonical, write_number};
use super::spellings::decimal_unclear;
use crate::base::advice::{flag_with, shell_words};
use crate::base::error::{Error, Result};
use crate::input::options::Decimal;
use crate::json::{Fault, SyntaxError, Tree, number, python_to_json, string};
use crate::rules::Path;

/// Writes the value of a cell in the column `name`, or fails having written nothing.
pub fn write_cell(
    name: &str,
    kind: Option<ColumnKind>,
    cell: InputCell,
    notation: Notation,
    tree: &mut Tree,
    out: &mut Vec<u8>,
) -> Result<()> {
    let text = cell.text;
    match (cell.cell_type, kind) {
        (CellType::Literal, _) => out.extend_from_slice(text),
        (CellType::Untyped, _) if text.is_empty() => out.extend_from_slice(b"null"),
        (_, Some(ColumnKind::Nested | ColumnKind::OldJson))
            if matches!(text.trim_ascii(), b"" | b"null") =>
        {
            out.extend_from_slice(b"null")
        }
        (_, Some(ColumnKind::Nested)) if is_missing_mark(text) => string::write_quoted(text, out),
        (_, Some(ColumnKind::Nested | ColumnKind::OldJson)) => {
            tree.parse(text)
                .map_err(|error| broken_json(name, text, error))?;
            out.extend_from_slice(text);
        }
        (CellType::Untyped, Some(ColumnKind::OldNumber)) if number::kind_of(text).is_some() => {
            out.extend_from_slice(text)
        }
        (CellType::Untyped, Some(ColumnKind::NumericKey)) if is_canonical(text) => {
            out.extend_from_slice(text)
        }
        (CellType::Untyped, Some(kind)) if kind.is_numeric() => {
            let decimal =
                decimal_of(text, kind, notation).ok_or_else(|| decimal_unclear(name, text))?;
            if !write_number(text, decimal, out) {
                write_text(name, text, out)?;
            }
        }
        _ => write_text(name, text, out)?,
    }
    Ok(())
}

fn broken_json(name: &str, text: &[u8], error: SyntaxError) -> Error {
    let message = format!("column {name}: broken JSON: {}", error.within("the cell"));
    let broken = Error::input(message).caused_by(error);
    if python_to_json(text).is_err() {
        return broken;
    }
    let flag = shell_words(&flag_with("--parse", Path::of_keys([name])));
    broken.hint(format!("if it is a Python literal, {flag} reads it"))
}

fn write_text(name: &str, text: &[u8], out: &mut Vec<u8>) -> Result<()> {
    if str::from_utf8(text).is_err() {
        let error = SyntaxError::ahead(None, b"", Fault::NotUtf8);
        return Err(Error::input(format!("column {name}: {error}")).caused_by(error));
    }
    string::write_quoted(text, out);
    Ok(())
}

/// The mark to read a cell with. `None` if only the user can tell.
fn decimal_of(text: &[u8], kind: ColumnKind, notation: Notation) -> Option<Decimal> {
    let settled = notation.decimal.or(kind.decimal());
    match DecimalSign::of(text) {
        None | Some(DecimalSign::Whole | DecimalSign::Point) => Some(Decimal::Point),
        Some(DecimalSign::Comma) if notation.decimal.is_some() => notation.decimal,
        Some(DecimalSign::Comma) if notation.doubts_commas && kind != ColumnKind::NumericComma => {
            None
        }
        Some(DecimalSign::Comma) => Some(Decimal::Comma),
        Some(DecimalSign::UnclearPoint) if !notation.doubts_points => {
            settled.or(Some(Decimal::Point))
        }
        Some(DecimalSign::UnclearPoint | DecimalSign::Unclear) => settled,
    }
}
