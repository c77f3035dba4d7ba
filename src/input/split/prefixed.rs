//! Logs in which text, such as a time and a level, stands before the JSON of each line.

use super::cursor::Cursor;
use super::records::emit_composed;
use crate::base::error::{Choice, Error, InputQuestion, Result};
use crate::input::fields::{FieldAdder, free_field_name, write_with_fields};
use crate::input::options::Dialect;
use crate::input::reading::{Frame, Reading};
use crate::json::{Fault, ROOT, SyntaxError, Tree, position_after, skip_space, string};

const SAMPLE_LINES: usize = 50;

/// Where a line's JSON starts: at its first object with a key, or the list that this opens, or else at a final `{}`.
///
/// A later object is never tried, since it may be a part of one that is broken.
fn json_start(line: &[u8]) -> Option<usize> {
    let has_key = |&at: &usize| line.get(skip_space(line, at + 1)) == Some(&b'"');
    let Some(object) = memchr::memchr_iter(b'{', line).find(has_key) else {
        return line.strip_suffix(b"{}").map(<[u8]>::len);
    };
    let before = line[..object].trim_ascii_end();
    Some(before.strip_suffix(b"[").map_or(object, <[u8]>::len))
}

/// Whether a text starts as a file of objects, arrays or strings does, and not as `[INFO]` or `{main}` do.
pub fn opens_as_json(text: &[u8]) -> bool {
    let second = text.get(skip_space(text, 1));
    matches!(
        (text.first(), second),
        (Some(b'{'), Some(b'"' | b'}' | b'/'))
            | (Some(b'['), Some(b'{' | b'[' | b'"' | b']' | b'/'))
    )
}

/// What the first lines of a text are.
#[derive(Default)]
pub struct LineCounts {
    pub all: usize,
    pub plain: usize,
    pub prefixed: usize,
    pub is_first_prefixed: bool,
}

impl LineCounts {
    /// Of no more than `most` lines. The last one of `head` may be cut off.
    pub fn of(head: &[u8], most: usize) -> Self {
        let mut counts = Self::default();
        let mut tree = Tree::default();
        let lines = head.split_inclusive(|&byte| byte == b'\n');
        for line in lines
            .filter(|line| !line.trim_ascii().is_empty())
            .take(most)
        {
            let is_whole = line.ends_with(b"\n");
            let line = line.trim_ascii_end();
            let start = if line.starts_with(b"{") && opens_as_json(line) {
                Some(0)
            } else {
                json_start(line)
            };
            counts.all += 1;
            match start.map(|start| (start, tree.check_sequence(&line[start..]))) {
                Some((0, checked)) if line.starts_with(b"{") => {
                    counts.plain += usize::from(checked.is_ok() || !is_whole)
                }
                Some((0, _)) => {}
                Some((_, Ok(()))) => {
                    counts.prefixed += 1;
                    counts.is_first_prefixed |= counts.all == 1;
                }
                _ => {}
            }
        }
        counts
    }
}

/// Fails, with the flag that reads them, if the text is no JSON from its first line on but has prefixed lines.
pub fn refuse_prefixed(cursor: &mut Cursor, dialect: &Dialect, head_length: usize) -> Result<()> {
    let text = cursor.window.text();
    let head = &text[..text.len().min(head_length)];
    if opens_as_json(head) || head[0] == b'{' {
        return Ok(());
    }
    let counts = LineCounts::of(head, SAMPLE_LINES);
    // `--skip-bad` is a way to load only the lines that are plain JSON.
    if counts.prefixed <= counts.plain || (cursor.skip_bad && counts.plain > 0) {
        return Ok(());
    }
    let first_line = head.split(|&byte| byte == b'\n').next().unwrap_or(head);
    match cursor.tree.check_sequence(first_line.trim_ascii_end()) {
        // Such as `1700000000 {"a":1}`, which is also two values. The last line may be cut off.
        Ok(())
            if counts.is_first_prefixed
                && counts.prefixed >= 2.max(counts.all - 1)
                && dialect.format.is_none()
                && dialect.arrays.is_none() =>
        {
            let question = Error::from(InputQuestion::PrefixOrDocument);
            return Err(question.at(cursor.window.label, cursor.window.line, Some(1)));
        }
        Err(_) if head[0] == b'"' => return Ok(()),
        Err(error) if !error.is_cut_off() || !head.starts_with(b"[") => {}
        _ => return Ok(()),
    }
    let mut flags = vec!["--line-prefix", "prefix"];
    let mut effect = "keep that text in a column named prefix".to_owned();
    if counts.prefixed + counts.plain < counts.all && !cursor.skip_bad {
        flags.push("--skip-bad");
        effect += ", and skip the lines that have no JSON";
    }
    let error = Error::input("text stands before the JSON of these lines")
        .at(cursor.window.label, cursor.window.line, Some(1))
        .with_choice(Choice::new(&flags, effect));
    Err(error)
}

/// Passes on the JSON of each line, or its records, with the text before it as the field `name`.
///
/// More JSON after the first value, such as the `[]` that Monolog ends a line with, is text in `name_rest`.
pub fn emit_prefixed(cursor: &mut Cursor, name: &str, reading: &Reading) -> Result<()> {
    let mut adder = FieldAdder::default();
    let rest_name = format!("{name}_rest");
    while cursor.window.look_past(0, |_| false)?.1.is_some() {
        let end = cursor.window.line_end(0, usize::MAX)?.unwrap_or_default();
        let has_line_end = end < cursor.window.text().len();
        let Cursor {
            window,
            sink,
            summary,
            tree,
            ..
        } = cursor;
        let label = window.label;
        let text = window.text()[..end].trim_ascii_end();
        let start = match json_start(text) {
            Some(start) if !opens_as_json(text) => start,
            _ => 0,
        };
        let (prefix, json) = text.split_at(start);
        let (line, column) = position_after(prefix, window.line, window.column);
        let mut values = Vec::new();
        let checked = tree.split_sequence(json).map(|found| values = found);
        let fault = match (str::from_utf8(prefix), checked) {
            (Err(invalid), _) => Some(window.error(&SyntaxError::new(
                text,
                invalid.valid_up_to(),
                Fault::NotUtf8,
            ))),
            (_, Ok(())) => None,
            (_, Err(_)) if start == 0 && !opens_as_json(text) => {
                Some(Error::input("this line has no JSON object").at(label, line, None))
            }
            (_, Err(error)) => {
                let column = position_after(&json[..error.offset], line, column).1;
                Some(Error::input(error.within("the line")).at(label, line, Some(column)))
            }
        };
        let prefix = prefix.trim_ascii();
        let mut documents = json;
        let mut rest: &[u8] = b"";
        if start > 0
            && let Some(first) = values.first()
        {
            (documents, rest) = json.split_at(first.end);
            values.truncate(1);
        }
        let mut with_prefix = |frame: Frame| {
            adder.pass(frame, sink, &mut |document, out| {
                let mut fields = Vec::new();
                for (name, text) in [(name, prefix), (&rest_name, rest.trim_ascii())] {
                    if !text.is_empty() {
                        fields.push((free_field_name(name, document, &fields), text));
                    }
                }
                write_with_fields(&fields, string::write_quoted, document, ROOT, out);
            })
        };
        if text.is_empty() {
            // A blank line is no document.
        } else if fault.is_some() && !has_line_end && reading.options.waits_for_last_line {
            summary.leave_last_line(label, line);
        } else if fault.is_none() && reading.rules.records.is_some() {
            for value in values {
                emit_composed(
                    &json[value],
                    line,
                    label,
                    reading,
                    summary,
                    &mut with_prefix,
                )?;
            }
        } else {
            with_prefix(Frame {
                text: if fault.is_some() { text } else { documents },
                line,
                column: Some(column),
                fault,
            })?;
        }
        window.consume_line(end + usize::from(has_line_end));
    }
    Ok(())
}
