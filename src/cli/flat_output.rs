//! The rows of `flatten` as CSV or JSON Lines.

use std::io::Write;

use super::args::FlatFormat;
use crate::error::{Error, Result};
use crate::json::{Kind, ROOT, Tree, number, string};
use crate::preview::{Flattened, Leaf};

pub fn print(flattened: &Flattened, format: FlatFormat, out: &mut dyn Write) -> Result<()> {
    if format == FlatFormat::Jsonl {
        let keys: Vec<String> = flattened
            .columns
            .iter()
            .enumerate()
            .map(|(position, name)| {
                format!("{}{}:", if position == 0 { '{' } else { ',' }, string::quoted(name.as_bytes()))
            })
            .collect();
        return flattened.each_row(|row| {
            keys.iter().zip(row).try_for_each(|(key, value)| {
                out.write_all(key.as_bytes()).and_then(|()| out.write_all(value.unwrap_or(b"null")))
            })?;
            Ok(out.write_all(b"}\n")?)
        });
    }
    let (mut writer, mut tree) = (csv::Writer::from_writer(out), Tree::default());
    writer.write_record(flattened.columns.iter().map(|name| inert(name.as_bytes()))).map_err(write_error)?;
    flattened
        .each_row(|row| writer.write_record(row.iter().map(|&value| cell(value, &mut tree))).map_err(write_error))?;
    Ok(writer.flush()?)
}

fn write_error(error: csv::Error) -> Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error.into(),
        other => std::io::Error::other(format!("{other:?}")).into(),
    }
}

fn cell(value: Leaf, tree: &mut Tree) -> Vec<u8> {
    match value {
        None | Some(b"null") => Vec::new(),
        Some(json) if json.starts_with(b"\"") && tree.parse(json).is_ok() && tree.kind(ROOT) == Kind::String => {
            inert(tree.string(ROOT))
        }
        Some(json) => inert(json),
    }
}

/// Puts an apostrophe before a text that a spreadsheet would run as a formula.
fn inert(text: &[u8]) -> Vec<u8> {
    let is_formula = matches!(text.first(), Some(b'\t' | b'\r'))
        || matches!(text.trim_ascii_start().first(), Some(b'=' | b'+' | b'-' | b'@'));
    if is_formula && number::kind_of(text).is_none() { [b"'", text].concat() } else { text.to_vec() }
}
