//! Rows as documents: each row of a CSV file or a query becomes an object.

mod delimited;
mod header;
mod kinds;
mod quotes;
mod spooled;

pub use kinds::ColumnKinds;
pub use spooled::write_row;

use super::{Frame, Outcome, Reading, Sink, split};
use crate::error::{Error, Result};
use crate::json::{Fault, SyntaxError, Tree, number, string};
use crate::rules::{ColumnType, Path, Step};
use kinds::ColumnKind;

const SAMPLE_ROWS: usize = 1000;
const SAMPLE_BYTES: usize = 4 << 20;

#[derive(Clone, Debug, PartialEq)]
enum Cell {
    /// From a text file, where numbers and nulls are text too.
    Untyped(Vec<u8>),
    Text(Vec<u8>),
    /// A number or null from a database, as JSON.
    Literal(Vec<u8>),
}

impl Cell {
    fn bytes(&self) -> &[u8] {
        let (Cell::Untyped(bytes) | Cell::Text(bytes) | Cell::Literal(bytes)) = self;
        bytes
    }
}

struct Row {
    line: u64,
    cells: Vec<Cell>,
}

struct Column {
    name: String,
    /// The header gives no name, as after a trailing separator, so an empty cell is no field.
    is_unnamed: bool,
    kind: Option<ColumnKind>,
}

pub struct TableReader<'a> {
    label: &'a str,
    reading: Reading<'a>,
    delimiter: u8,
    tree: Tree,
    outcome: Outcome,
}

impl<'a> TableReader<'a> {
    pub fn new(label: &'a str, reading: Reading<'a>) -> Self {
        Self { label, reading, delimiter: b'\t', tree: Tree::default(), outcome: Outcome::default() }
    }

    fn emit_rows(
        mut self,
        header: &[String],
        rows: impl Iterator<Item = Result<Row>>,
        sink: &mut Sink,
    ) -> Result<Outcome> {
        let (mut columns, mut rows) = (self.columns(header), rows.peekable());
        if rows.peek().is_none() {
            // A lone line such as "Service Unavailable" is not the header of an empty table.
            let kinds = &self.reading.column_kinds;
            self.outcome.is_blank |= kinds.names().next().is_some()
                && !kinds.names().any(|name| columns.iter().any(|column| column.name == name));
            return Ok(self.outcome);
        }
        for column in columns.iter().filter(|column| !column.is_unnamed) {
            self.reading.column_kinds.remember(&column.name, column.kind);
        }
        loop {
            let mut block = Vec::new();
            let mut bytes = 0;
            while block.len() < SAMPLE_ROWS && bytes < SAMPLE_BYTES {
                let Some(row) = rows.next().transpose()? else { break };
                bytes += row.cells.iter().map(|cell| cell.bytes().len()).sum::<usize>();
                block.push(row);
            }
            if block.is_empty() {
                return Ok(self.outcome);
            }
            for (position, column) in columns.iter_mut().enumerate().filter(|(_, column)| column.kind.is_none()) {
                column.kind = ColumnKind::of(block.iter().filter_map(|row| row.cells.get(position)), &mut self.tree);
                self.reading.column_kinds.remember(&column.name, column.kind);
            }
            block.iter().try_for_each(|row| self.emit_row(&columns, row, sink))?;
        }
    }

    /// Names the columns. A header in another letter case takes the spelling already in use.
    fn columns(&mut self, header: &[String]) -> Vec<Column> {
        let rules = self.reading.rules;
        let by_path = rules.by_path();
        let paths = by_path.iter().map(|(path, _)| path).chain(&rules.key).chain(&rules.newest).chain(&rules.records);
        let in_rules = paths.filter_map(|path| match path.steps.first()? {
            Step::Key(key) => str::from_utf8(key).ok(),
            _ => None,
        });
        let known: Vec<&str> = self.reading.column_kinds.names().chain(in_rules).collect();
        let names = header::column_names(header, &known);
        let columns = names.into_iter().zip(header).map(|(name, written)| {
            let stays_text = rules.types.get(&Path::of_keys([&name])) == Some(&ColumnType::Text);
            let kind = self.reading.column_kinds.get(&name).or(stays_text.then_some(ColumnKind::Text));
            let is_unnamed = written.trim().is_empty();
            Column { name, is_unnamed, kind }
        });
        columns.collect()
    }

    fn emit_row(&mut self, columns: &[Column], row: &Row, sink: &mut Sink) -> Result<()> {
        match self.compose(columns, row) {
            Ok(text) => split::composed(&text, row.line, self.label, &self.reading, &mut self.outcome, sink),
            Err(error) => {
                let mut text = csv::WriterBuilder::new().delimiter(self.delimiter).from_writer(Vec::new());
                text.write_record(row.cells.iter().map(Cell::bytes)).map_err(std::io::Error::from)?;
                text.flush()?;
                let fault = Some(error.at(self.label, row.line, None));
                sink(Frame { text: text.get_ref().trim_ascii_end(), line: row.line, column: None, fault })
            }
        }
    }

    fn compose(&mut self, columns: &[Column], row: &Row) -> Result<Vec<u8>> {
        let needed = columns.iter().rposition(|column| !column.is_unnamed).map_or(0, |last| last + 1);
        let used = row.cells.iter().rposition(|cell| !cell.bytes().is_empty()).map_or(0, |last| last + 1);
        if row.cells.len() < needed || used > columns.len() {
            let cause = format!(
                "this row has {} cell{}, and the header has {needed}",
                row.cells.len(),
                if row.cells.len() == 1 { "" } else { "s" }
            );
            return Err(Error::input(cause).hint(if used > columns.len() {
                "a cell that holds the separator needs quotes; --delimiter names another separator, \
                    and --skip-rows passes over a title"
            } else {
                "the file may be cut off, or this row may be a note below the table"
            }));
        }
        let mut text = vec![b'{'];
        for (column, cell) in
            columns.iter().zip(&row.cells).filter(|(column, cell)| !(column.is_unnamed && cell.bytes().is_empty()))
        {
            if text.len() > 1 {
                text.push(b',');
            }
            string::write_quoted(column.name.as_bytes(), &mut text);
            text.push(b':');
            self.write_cell(column.kind, cell, &mut text)
                .map_err(|error| Error::input(format!("column {}: {}", column.name, error.cause)))?;
        }
        text.push(b'}');
        Ok(text)
    }

    fn write_cell(&mut self, kind: Option<ColumnKind>, cell: &Cell, out: &mut Vec<u8>) -> Result<(), SyntaxError> {
        match (cell, kind) {
            (Cell::Literal(json), _) => out.extend_from_slice(json),
            (Cell::Untyped(text), _) if text.is_empty() => out.extend_from_slice(b"null"),
            (_, Some(ColumnKind::Json)) if cell.bytes().trim_ascii().is_empty() => out.extend_from_slice(b"null"),
            (_, Some(ColumnKind::Json)) => {
                self.tree.parse(cell.bytes()).map_err(|error| SyntaxError {
                    cause: format!("broken JSON: {}", error.within("the cell")),
                    ..error
                })?;
                out.extend_from_slice(cell.bytes());
            }
            (Cell::Untyped(text), Some(ColumnKind::Number)) if number::kind_of(text).is_some() => {
                out.extend_from_slice(text)
            }
            _ if str::from_utf8(cell.bytes()).is_err() => return Err(SyntaxError::ahead(None, b"", Fault::NotUtf8)),
            _ => string::write_quoted(cell.bytes(), out),
        }
        Ok(())
    }
}
