//! A query's rows, set aside in a file: one JSON array a line, the column names first.
//!
//! They are read to the end before a load starts, since they may come from the database it writes.

use std::io::{BufRead, BufReader, Write};

use super::row::{InputTable, RowIterator, TableRow};
use crate::base::error::{Error, Result};
use crate::base::value::Value;
use crate::input::bytes::Bytes;
use crate::input::columns::{CellType, Notation};
use crate::input::options::Totals;
use crate::input::reading::ReadSummary;
use crate::json::{Kind, ROOT, Tree, printing, string};
use crate::rules::document::writing::close;

/// Sets one row aside. A blob is text if it is UTF-8 that looks like JSON, and otherwise its hex digits.
pub fn write_row<'a>(values: impl Iterator<Item = Value<'a>>, out: &mut dyn Write) -> Result<()> {
    let mut line = vec![b'['];
    for value in values {
        match value {
            Value::Null => line.extend_from_slice(b"null"),
            Value::Integer(integer) => printing::write_integer(integer, &mut line),
            Value::Real(real) => printing::write_real(real, &mut line),
            Value::Text(text) if str::from_utf8(text).is_ok() => {
                string::write_quoted(text, &mut line)
            }
            Value::Blob(text @ [b'{' | b'[', ..]) if str::from_utf8(text).is_ok() => {
                string::write_quoted(text, &mut line)
            }
            Value::Blob(bytes) => string::write_quoted(hex::encode(bytes).as_bytes(), &mut line),
            // Wrapped, so that the reader can name its row and column.
            Value::Text(bytes) => line.extend(format!("[\"{}\"]", hex::encode(bytes)).bytes()),
        }
        line.push(b',');
    }
    close(b']', &mut line);
    line.push(b'\n');
    Ok(out.write_all(&line)?)
}

fn read_row(text: &[u8], label: &str, line: u64, tree: &mut Tree) -> Result<TableRow> {
    tree.parse(text).map_err(|error| {
        Error::input(error.to_string())
            .at(label, line, None)
            .caused_by(error)
    })?;
    let mut row = TableRow::new(line, text.len(), tree.node_count());
    for node in tree.children(ROOT) {
        match tree.kind(node) {
            Kind::String => row.push(tree.string(node), CellType::Text),
            Kind::Array => row.push(
                &hex::decode(tree.string(node + 1)).unwrap_or_default(),
                CellType::Text,
            ),
            _ => row.push(tree.raw(node), CellType::Literal),
        }
    }
    Ok(row)
}

pub fn open_query_rows<'a>(lines: Bytes<'a>, label: &'a str) -> Result<InputTable<'a>> {
    let mut tree = Tree::default();
    let lines = BufReader::new(lines).split(b'\n').zip(0..);
    let mut rows: RowIterator =
        Box::new(lines.map(move |(text, line)| read_row(&text?, label, line, &mut tree)));
    let mut header = Vec::new();
    if let Some(names) = rows.next().transpose()? {
        header.extend(
            names
                .cells()
                .map(|cell| String::from_utf8_lossy(cell.text).into_owned()),
        );
    }
    Ok(InputTable {
        label,
        header,
        header_line: 0,
        rows: rows.peekable(),
        notation: Notation::of_file(b'\t', None),
        totals: Some(Totals::Keep),
        summary: ReadSummary::default(),
    })
}
