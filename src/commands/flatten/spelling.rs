//! Wide rows as CSV or JSON Lines.

use std::io::Write;
use std::ops::Range;

use crate::base::error::Result;
use crate::json::string;

/// A run of empty columns whose text is longer than this is not copied into the lines.
const LONG_GAP: usize = 256;

/// How wide rows are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum FlatFormat {
    /// With a header. A text that a spreadsheet would run as a formula gets an apostrophe in front.
    #[default]
    #[cfg_attr(feature = "cli", value(help = None))]
    Csv,
    /// One object a line, with every column.
    #[cfg_attr(feature = "cli", value(help = None, aliases = ["json", "ndjson"]))]
    Jsonl,
}

/// The line of a row that has no values. Every other line is this one, with some cells filled in.
pub struct BlankLine {
    pub format: FlatFormat,
    text: Vec<u8>,
    cells: Vec<Range<usize>>,
}

impl BlankLine {
    pub fn width(&self) -> usize {
        self.cells.len()
    }

    pub fn new(format: FlatFormat, columns: &[String]) -> Self {
        let is_json = format == FlatFormat::Jsonl;
        let mut text = Vec::new();
        let mut cells = Vec::new();
        for name in columns {
            if !cells.is_empty() {
                text.push(b',');
            } else if is_json {
                text.push(b'{');
            }
            let mut null: &[u8] = b"";
            if is_json {
                string::write_quoted(name.as_bytes(), &mut text);
                text.push(b':');
                null = b"null";
            }
            cells.push(text.len()..text.len() + null.len());
            text.extend_from_slice(null);
        }
        text.extend_from_slice(if is_json { b"}\n" } else { b"\n" });
        Self {
            format,
            text,
            cells,
        }
    }
}

/// The lines of some rows. They take little memory even if there are very many columns and most are empty.
#[derive(Default)]
pub struct Lines {
    text: Vec<u8>,
    /// Where in `text` a stretch of the blank line belongs.
    gaps: Vec<(usize, Range<usize>)>,
}

impl Lines {
    /// Takes a row's cells by ascending column, each as it is to be written.
    pub fn push<'c>(&mut self, blank: &BlankLine, cells: impl Iterator<Item = (usize, &'c [u8])>) {
        let mut done = 0;
        for (column, cell) in cells {
            self.push_gap(blank, done..blank.cells[column].start);
            self.text.extend_from_slice(cell);
            done = blank.cells[column].end;
        }
        self.push_gap(blank, done..blank.text.len());
    }

    fn push_gap(&mut self, blank: &BlankLine, gap: Range<usize>) {
        if gap.len() > LONG_GAP {
            self.gaps.push((self.text.len(), gap));
        } else {
            self.text.extend_from_slice(&blank.text[gap]);
        }
    }

    pub fn write(&self, blank: &BlankLine, out: &mut dyn Write) -> Result<()> {
        let mut done = 0;
        for (place, gap) in &self.gaps {
            out.write_all(&self.text[done..*place])?;
            out.write_all(&blank.text[gap.clone()])?;
            done = *place;
        }
        Ok(out.write_all(&self.text[done..])?)
    }
}
