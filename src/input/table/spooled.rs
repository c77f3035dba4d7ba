//! A query's rows, set aside in a file: one JSON array a line, the column names first.
//!
//! They are read to the end before a load starts, since they may come from the database it writes.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, Write};

use rusqlite::types::ValueRef;

use super::{Cell, Row, TableReader};
use crate::error::{Error, Result};
use crate::input::{Outcome, Sink};
use crate::json::{Kind, ROOT, Tree, number, string};

/// Sets one row aside. A blob is text if it is UTF-8 that looks like JSON, and otherwise its hex digits.
pub fn write_row<'a>(values: impl Iterator<Item = ValueRef<'a>>, out: &mut impl Write) -> Result<()> {
    let mut line = vec![b'['];
    for (position, value) in values.enumerate() {
        if position > 0 {
            line.push(b',');
        }
        match value {
            ValueRef::Null => line.extend_from_slice(b"null"),
            ValueRef::Integer(integer) => number::write_integer(integer, &mut line),
            ValueRef::Real(real) => number::write_real(real, &mut line),
            ValueRef::Text(text) if str::from_utf8(text).is_ok() => string::write_quoted(text, &mut line),
            ValueRef::Blob(text @ [b'{' | b'[', ..]) if str::from_utf8(text).is_ok() => {
                string::write_quoted(text, &mut line)
            }
            ValueRef::Blob(bytes) => string::write_quoted(hex::encode(bytes).as_bytes(), &mut line),
            // Wrapped, so that the reader can name its row and column.
            ValueRef::Text(bytes) => line.extend(format!("[\"{}\"]", hex::encode(bytes)).bytes()),
        }
    }
    line.extend_from_slice(b"]\n");
    Ok(out.write_all(&line)?)
}

impl TableReader<'_> {
    pub fn read_spooled(self, mut file: File, sink: &mut Sink) -> Result<Outcome> {
        file.rewind()?;
        let (mut tree, label, monitor) = (Tree::default(), self.label, self.reading.monitor);
        let mut rows = BufReader::new(file).split(b'\n').zip(0..).map(|(text, line)| {
            let text = text?;
            monitor.advance(text.len() as u64 + 1);
            tree.parse(&text).map_err(|error| Error::input(error.cause).at(label, line, None))?;
            let cells = tree.children(ROOT).map(|node| match tree.kind(node) {
                Kind::String => Cell::Text(tree.string(node).to_vec()),
                Kind::Array => Cell::Text(hex::decode(tree.string(node + 1)).unwrap_or_default()),
                _ => Cell::Literal(tree.raw(node).to_vec()),
            });
            Ok(Row { line, cells: cells.collect() })
        });
        let header = rows.next().transpose()?.map_or(Vec::new(), |row: Row| row.cells);
        let names: Vec<String> = header.iter().map(|cell| String::from_utf8_lossy(cell.bytes()).into_owned()).collect();
        self.emit_rows(&names, rows, sink)
    }
}
