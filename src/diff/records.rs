//! A record for each change, as JSON Lines or CSV.

use std::io::Write;

use super::change::{ChangedDocument, ValueChange};
use crate::base::error::Result;
use crate::input::csv_cell::write_csv_cell;
use crate::json::{ROOT, Tree, string};

/// How to write the records of a diff. Each has `table`, `key`, `change`, `path`, `old` and `new`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DiffFormat {
    /// An object a line, whose `key` is an object too. What does not apply is null.
    Jsonl,
    /// With a header. A cell is empty, JSON, or a string that is neither. A text that a spreadsheet would run as a
    /// formula gets an apostrophe in front.
    Csv,
}

pub struct RecordWriter<'o> {
    format: DiffFormat,
    out: &'o mut dyn Write,
    line: Vec<u8>,
    /// A cell's value, and what a reader would make of it if it were written bare.
    trees: [Tree; 2],
}

impl<'o> RecordWriter<'o> {
    pub fn begin(format: DiffFormat, out: &'o mut dyn Write) -> Result<Self> {
        if format == DiffFormat::Csv {
            out.write_all(b"table,key,change,path,old,new\n")?;
        }
        Ok(Self {
            format,
            out,
            line: Vec::new(),
            trees: Default::default(),
        })
    }

    pub fn write(&mut self, document: &ChangedDocument) -> Result<()> {
        let key = match (self.format, &document.key[..]) {
            (_, []) => None,
            (DiffFormat::Csv, [(_, value)]) => Some(value.clone()),
            (_, fields) => Some(as_object(fields)),
        };
        for change in &document.changes {
            self.line.clear();
            match self.format {
                DiffFormat::Jsonl => self.compose_json(&document.table, key.as_deref(), change),
                DiffFormat::Csv => self.compose_csv(&document.table, key.as_deref(), change),
            }
            self.out.write_all(&self.line)?;
        }
        Ok(())
    }

    fn compose_json(&mut self, table: &str, key: Option<&str>, change: &ValueChange) {
        let line = &mut self.line;
        line.extend_from_slice(b"{\"table\":");
        string::write_quoted(table.as_bytes(), line);
        let path = change.path.as_ref();
        let path = path.map(|path| string::quoted(path.as_bytes()));
        let kind = string::quoted(<&str>::from(change.kind()).as_bytes());
        for (start, json) in [
            (",\"key\":", key),
            (",\"change\":", Some(&kind)),
            (",\"path\":", path.as_deref()),
            (",\"old\":", change.old.as_deref()),
            (",\"new\":", change.new.as_deref()),
        ] {
            line.extend_from_slice(start.as_bytes());
            line.extend_from_slice(json.unwrap_or("null").as_bytes());
        }
        line.extend_from_slice(b"}\n");
    }

    fn compose_csv(&mut self, table: &str, key: Option<&str>, change: &ValueChange) {
        write_csv_cell(table.as_bytes(), &mut self.line);
        self.add_value_cell(key);
        for text in [change.kind().into(), change.path.as_deref().unwrap_or("")] {
            self.line.push(b',');
            write_csv_cell(text.as_bytes(), &mut self.line);
        }
        self.add_value_cell(change.old.as_deref());
        self.add_value_cell(change.new.as_deref());
        self.line.push(b'\n');
    }

    /// A string loses its quotes, unless it would then read as another value, as `"5"`, `"null"` and `""` would.
    fn add_value_cell(&mut self, json: Option<&str>) {
        let [value, bare] = &mut self.trees;
        let mut cell = json.unwrap_or("").as_bytes();
        if cell.starts_with(b"\"")
            && value.parse(cell).is_ok()
            && !value.has_lone_surrogate(ROOT)
            && !value.string(ROOT).is_empty()
            && bare.parse(value.string(ROOT)).is_err()
        {
            cell = value.string(ROOT);
        }
        self.line.push(b',');
        write_csv_cell(cell, &mut self.line);
    }
}

fn as_object(fields: &[(String, String)]) -> String {
    let member =
        |(name, json): &(String, String)| format!("{}:{json}", string::quoted(name.as_bytes()));
    format!(
        "{{{}}}",
        Vec::from_iter(fields.iter().map(member)).join(",")
    )
}
