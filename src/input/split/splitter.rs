//! Decides what the documents of a JSON text are.

use std::io::{BufRead, BufReader};

use super::cursor::Cursor;
use super::lines;
use super::prefixed::{self, LineCounts};
use super::records::{RecordFinder, emit_composed};
use super::script;
use super::sequence::{self, RECORD_SEPARATOR};
use super::window::Window;
use crate::base::error::{Error, InputQuestion, Result};
use crate::input::bytes::Bytes;
use crate::input::naming::LINE_FORMATS;
use crate::input::options::Dialect;
use crate::input::reading::{ReadSummary, Reading, Sink};
use crate::json::{Fault, is_space};
use crate::rules::Arrays;

/// Passes on the documents of a file's text.
pub fn split_text(
    text: Bytes,
    label: &str,
    dialect: &Dialect,
    extension: Option<&str>,
    reading: &Reading,
    sink: &mut Sink,
) -> Result<ReadSummary> {
    let mut summary = ReadSummary::default();
    let window = Window::new(text, label);
    let mut cursor = Cursor::new(window, reading.options.skip_bad, &mut summary, sink);
    let records = reading.rules.records.as_ref();
    let mut splitter = Splitter {
        dialect,
        extension,
        reading,
        records: records.map(|path| RecordFinder::new(path, reading.rules)),
    };
    splitter.split(&mut cursor)?;
    drop(cursor);
    Ok(summary)
}

/// Passes on the values that `ValueLines` wrote.
pub fn split_values(
    lines: Bytes,
    label: &str,
    reading: &Reading,
    sink: &mut Sink,
) -> Result<ReadSummary> {
    let mut summary = ReadSummary::default();
    for (text, line) in BufReader::new(lines).split(b'\n').zip(1..) {
        emit_composed(&text?, line, label, reading, &mut summary, sink)?;
    }
    Ok(summary)
}

struct Splitter<'a> {
    dialect: &'a Dialect,
    extension: Option<&'a str>,
    reading: &'a Reading<'a>,
    records: Option<RecordFinder<'a>>,
}

impl Splitter<'_> {
    fn is_named_as_lines(&self) -> bool {
        LINE_FORMATS.contains(&self.extension.unwrap_or_default())
    }

    fn split(&mut self, cursor: &mut Cursor) -> Result<()> {
        // A look of `--tidy` may try an answer that the source does not have.
        let arrays = self.dialect.arrays.or(self.reading.options.dialect.arrays);
        let is_named_as_lines = self.is_named_as_lines();
        let Some(first) = cursor.window.next_byte()? else {
            cursor.summary.is_blank = true;
            return Ok(());
        };
        let is_lines = lines::is_json_lines(&mut cursor.window, is_named_as_lines)?;
        if first == RECORD_SEPARATOR {
            cursor.summary.end.get_or_insert_default();
            return self.sequence(cursor);
        }
        let is_script = self.extension == Some("js");
        if let Some(name) = &self.dialect.line_prefix
            && !is_script
            && (is_named_as_lines || !prefixed::opens_as_json(cursor.window.text()))
        {
            cursor.summary.end.get_or_insert_default();
            return prefixed::emit_prefixed(cursor, name, self.reading);
        }
        if let Some(opening) = script::opening_length(cursor.window.text())
            && (is_script || !is_log(cursor, opening, is_lines))
        {
            return script::read_wrapped(cursor, opening, |cursor| {
                let is_page = arrays != Some(Arrays::Documents) && cursor.window.text()[0] == b'[';
                self.page_or_document(cursor, is_page)
            });
        }
        // A syslog line starts with `<34>`.
        let is_markup =
            first == b'<' && !cursor.window.text().get(1).is_some_and(u8::is_ascii_digit);
        // `--line-prefix` does not apply to a script, so it is no advice for one.
        if !is_script && !is_markup {
            prefixed::refuse_prefixed(cursor, self.dialect, lines::SAMPLE)?;
        }
        if first == b'<' {
            return Err(cursor.unexpected(None, Fault::ExpectedValue));
        }
        if !is_lines && looks_like_table(cursor) {
            let error = match cursor.tree.check_sequence(cursor.window.text()) {
                Ok(()) => Error::input("this is not JSON"),
                Err(error) => cursor.window.error(&error),
            };
            return Err(error.hint(
                "this looks like a table; --input-format csv or --input-format tsv reads one",
            ));
        }
        let skips_bad_lines = is_lines && cursor.skip_bad;
        if first == b'['
            && arrays.is_none()
            && !self.opens_with_header(cursor)
            && !(skips_bad_lines && lines::opens_with_bad_line(cursor)?)
        {
            return self.sole_array(cursor);
        }
        self.back_to_back(cursor, is_lines)
    }

    /// Whether the first array is the row of names that `--header .` expects, and so no list of rows.
    fn opens_with_header(&self, cursor: &Cursor) -> bool {
        let mut headers = self.reading.rules.header.iter();
        self.records.is_none()
            && headers.any(|header| header.path.steps.is_empty())
            && cursor.window.text()[1..]
                .trim_ascii_start()
                .starts_with(b"\"")
    }

    /// Reads values that follow one another.
    fn back_to_back(&mut self, cursor: &mut Cursor, is_lines: bool) -> Result<()> {
        let is_named_as_lines = self.is_named_as_lines();
        let waits_for_last_line = self.reading.options.waits_for_last_line;
        let skips_bad_lines = is_lines && cursor.skip_bad;
        // A line is checked as a whole before any of its records is passed on.
        let mut checked_line = 0;
        let mut has_values = false;
        while let Some(first) = cursor.window.next_byte()? {
            let starts_line = cursor.window.line != checked_line;
            checked_line = cursor.window.line;
            // One line that is cut off is more likely a failed download than a log, unless its name says so.
            let could_be_log = is_lines && (is_named_as_lines || checked_line > 1);
            if could_be_log || (has_values && starts_line) {
                cursor.summary.end.get_or_insert_default();
            }
            has_values = true;
            if waits_for_last_line && could_be_log && starts_line && lines::is_half_written(cursor)?
            {
                cursor.leave_last_line();
                break;
            }
            let is_page = first == b'[' && self.dialect.arrays == Some(Arrays::Pages);
            if is_lines && !is_page && self.records.is_none() {
                lines::emit_line(cursor)?;
                continue;
            }
            if skips_bad_lines
                && starts_line
                && let Some((end, fault)) = lines::bad_line(cursor)?
            {
                cursor.emit(end, Some(fault))?;
            } else if is_page || self.records.is_some() {
                self.page_or_document(cursor, is_page)?;
            } else {
                emit_if_end_is_plain(cursor)?;
            }
        }
        Ok(())
    }

    fn sequence(&mut self, cursor: &mut Cursor) -> Result<()> {
        let waits_for_last_line = self.reading.options.waits_for_last_line;
        cursor.summary.is_blank = true;
        while let Some(first) = sequence::next_value(cursor)? {
            cursor.summary.is_blank = false;
            let is_page = first == b'[' && self.dialect.arrays == Some(Arrays::Pages);
            if !sequence::emit_element(
                cursor,
                !is_page && self.records.is_none(),
                waits_for_last_line,
            )? {
                self.page_or_document(cursor, is_page)?;
            }
        }
        Ok(())
    }

    fn page_or_document(&mut self, cursor: &mut Cursor, is_page: bool) -> Result<()> {
        if is_page {
            cursor.each_item(b']', |cursor| self.document(cursor))
        } else {
            self.document(cursor)
        }
    }

    /// Reads a value as a document, or as the holder of records.
    fn document(&mut self, cursor: &mut Cursor) -> Result<()> {
        if let Some(records) = &mut self.records {
            return records.emit_records(cursor);
        }
        let end = cursor.value_end()?;
        cursor.emit(end, None)
    }

    fn sole_array(&mut self, cursor: &mut Cursor) -> Result<()> {
        cursor.each_item(b']', |cursor| self.document(cursor))?;
        let Some(next) = cursor.window.next_byte()? else {
            return Ok(());
        };
        if !matches!(next, b'[' | b'{')
            && cursor
                .value_end()
                .and_then(|end| cursor.validate(end))
                .is_err()
        {
            return Err(cursor.unexpected(Some(b']'), Fault::Trailing));
        }
        Err(cursor.window.place(InputQuestion::ArraysUnclear))
    }
}

/// Whether a first line such as `payload={"a":1}` only looks like an assignment: it has words, or is one of many.
fn is_log(cursor: &Cursor, opening: usize, is_lines: bool) -> bool {
    let text = cursor.window.text();
    if !script::is_code(&text[..opening]) {
        return true;
    }
    if is_lines {
        return !text[..opening].contains(&b'\n');
    }
    let counts = LineCounts::of(text, 2);
    counts.is_first_prefixed && counts.prefixed == 2
}

fn looks_like_table(cursor: &mut Cursor) -> bool {
    let first_line = cursor
        .window
        .text()
        .split(|&byte| byte == b'\n')
        .next()
        .unwrap_or_default();
    (first_line[0].is_ascii_alphanumeric() || first_line[0] == b'"')
        && first_line.iter().any(|byte| b",;\t".contains(byte))
        && !first_line.contains(&b'{')
        && first_line.len() < cursor.window.text().len()
        && cursor.tree.check_sequence(first_line).is_err()
}

/// Outside JSON Lines, a bad value can be skipped only if it is plain where the next one starts.
/// Any other fails the read, so that it is never passed on as a document that `--skip-bad` would mend.
fn emit_if_end_is_plain(cursor: &mut Cursor) -> Result<()> {
    let end = cursor.value_end()?;
    let next = cursor.window.look_past(end, is_space)?.1;
    if cursor.window.text()[0] != b'{' || !matches!(next, Some(b'{') | None) {
        cursor.validate(end)?;
    }
    cursor.emit(end, None)
}
