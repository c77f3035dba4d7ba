//! Wide rows as CSV or JSON Lines.

use std::io::Write;
use std::ops::Range;

use crate::base::error::Result;
use crate::json::string;

/// A run of empty or repeated columns whose text is longer than this is not copied into the lines.
const LONGEST_COPY: usize = 256;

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

    /// Where so many columns end in the text.
    fn end_of_first(&self, columns: usize) -> usize {
        self.cells[..columns].last().map_or(0, |cell| cell.end)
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

/// The lines of some rows. They take little memory even if there are very many columns and most are empty, or if
/// many rows repeat a large ancestor.
#[derive(Default)]
pub struct Lines {
    text: Vec<u8>,
    /// Each with its place in `text`.
    inserts: Vec<(usize, LongStretch)>,
}

/// A place in the lines.
#[derive(Clone, Copy, Default)]
pub struct LineMark {
    text: usize,
    inserts: usize,
}

enum LongStretch {
    OfBlankLine(Range<usize>),
    OfEarlierLine(Range<LineMark>),
}

impl Lines {
    /// Adds adjacent columns. It takes their cells by ascending column, each as it is to be written.
    pub fn push<'c>(
        &mut self,
        blank: &BlankLine,
        columns: Range<usize>,
        cells: impl Iterator<Item = (usize, &'c [u8])>,
    ) {
        let mut done = blank.end_of_first(columns.start);
        for (column, cell) in cells {
            self.push_gap(blank, done..blank.cells[column].start);
            self.text.extend_from_slice(cell);
            done = blank.cells[column].end;
        }
        self.push_gap(blank, done..blank.end_of_first(columns.end));
    }

    /// Ends a line that has all its columns.
    pub fn end(&mut self, blank: &BlankLine) {
        self.push_gap(blank, blank.end_of_first(blank.width())..blank.text.len());
    }

    fn push_gap(&mut self, blank: &BlankLine, gap: Range<usize>) {
        if gap.len() > LONGEST_COPY {
            self.insert(LongStretch::OfBlankLine(gap));
        } else {
            self.text.extend_from_slice(&blank.text[gap]);
        }
    }

    pub fn mark(&self) -> LineMark {
        LineMark {
            text: self.text.len(),
            inserts: self.inserts.len(),
        }
    }

    /// Adds again what was added between two marks.
    pub fn repeat(&mut self, earlier: Range<LineMark>) {
        let text = earlier.start.text..earlier.end.text;
        if text.len() > LONGEST_COPY || earlier.start.inserts < earlier.end.inserts {
            self.insert(LongStretch::OfEarlierLine(earlier));
        } else {
            self.text.extend_from_within(text);
        }
    }

    fn insert(&mut self, stretch: LongStretch) {
        self.inserts.push((self.text.len(), stretch));
    }

    pub fn write(&self, blank: &BlankLine, out: &mut dyn Write) -> Result<()> {
        self.write_between(&(LineMark::default()..self.mark()), blank, out)
    }

    fn write_between(
        &self,
        marks: &Range<LineMark>,
        blank: &BlankLine,
        out: &mut dyn Write,
    ) -> Result<()> {
        let mut done = marks.start.text;
        for (place, stretch) in &self.inserts[marks.start.inserts..marks.end.inserts] {
            out.write_all(&self.text[done..*place])?;
            match stretch {
                LongStretch::OfBlankLine(gap) => out.write_all(&blank.text[gap.clone()])?,
                LongStretch::OfEarlierLine(earlier) => self.write_between(earlier, blank, out)?,
            }
            done = *place;
        }
        Ok(out.write_all(&self.text[done..marks.end.text])?)
    }
}
