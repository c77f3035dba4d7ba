//! `--records`: streams down to the values at a path, checking what it passes over.

use super::cursor::Cursor;
use super::scan::{self, ValueExtent};
use super::window::Window;
use super::wrapper_fields::WrapperFields;
use crate::base::error::{Error, InputQuestion, Result};
use crate::input::fields::{free_field_name, write_with_fields};
use crate::input::reading::{Frame, ReadSummary, Reading, Sink};
use crate::json::{Fault, Kind, MAX_DEPTH, NodeId, ROOT, Tree, is_space, string};
use crate::rules::{Matcher, Path, Progress, Rules, Step, free_name};

/// A value longer than this is checked piece by piece.
const LONG_VALUE: usize = 1 << 20;
const MOST_PATHS: usize = 1000;

pub struct RecordFinder<'a> {
    path: &'a Path,
    matcher: Matcher<()>,
    /// The keys from the top-level value to the place being read.
    keys: Vec<Vec<u8>>,
    /// Whether the top-level value has had its list of records.
    has_list: bool,
    /// How many arrays lie on the way to the place being read.
    arrays_passed: usize,
    /// The user has not chosen the path, and so is told what it leaves out.
    lists_left_out: bool,
    /// The user has not confirmed the path either, and so is asked before it passes over a whole value.
    is_guessed: bool,
    /// Whether the top-level value has had `null` in place of its list.
    has_null: bool,
    fields: WrapperFields<'a>,
    masks: Matcher<()>,
}

impl<'a> RecordFinder<'a> {
    pub fn new(path: &'a Path, rules: &'a Rules) -> Self {
        let matcher = Matcher::new([(path.clone(), ())]);
        Self {
            path,
            matcher,
            keys: Vec::new(),
            has_list: false,
            arrays_passed: 0,
            lists_left_out: rules.marks.tidied,
            is_guessed: rules.marks.guessed_documents,
            has_null: false,
            fields: WrapperFields::new(rules),
            masks: Matcher::of_paths(&rules.mask),
        }
    }

    /// Passes on the records of the top-level value at the cursor.
    pub fn emit_records(&mut self, cursor: &mut Cursor) -> Result<()> {
        let line = cursor.window.line;
        self.has_list = false;
        self.has_null = false;
        self.seek(cursor, &self.matcher.start())?;
        self.fields.finish(cursor.sink)?;
        if self.has_list {
            return Ok(());
        }
        if self.is_guessed && !self.has_null {
            let path = self.path.to_string();
            let question = InputQuestion::GuessedRecordsMissing { path };
            return Err(Error::from(question).at(cursor.window.label, line, None));
        }
        cursor.summary.without_records.get_or_insert((line, 0)).1 += 1;
        Ok(())
    }

    fn seek(&mut self, cursor: &mut Cursor, at: &Progress) -> Result<()> {
        let first = cursor.window.text()[0];
        if self.matcher.matches(at).next().is_some() {
            // `"data": null` is how an API says that there is no list; it is no record.
            if first == b'n' && self.arrays_passed == 0 && !self.path.steps.contains(&Step::AnyKey)
            {
                self.has_null = true;
                let end = cursor.value_end()?;
                return self.pass_over(cursor, end);
            }
            self.has_list = true;
            cursor.summary.records_matched = true;
            if first == b'[' {
                return cursor.each_item(b']', |cursor| self.record(cursor));
            }
            if self.arrays_passed == 0 {
                cursor
                    .summary
                    .single_record
                    .get_or_insert(cursor.window.line);
            }
            return self.record(cursor);
        }
        // An empty list on the way, as in `{"entry": []}` for `entry.resource`, is empty on purpose.
        if !at.is_dead()
            && matches!(first, b'[' | b'{')
            && matches!(cursor.window.look_past(1, is_space)?.1, Some(b']' | b'}'))
        {
            self.has_list |=
                first == b'[' || self.path.steps.get(self.keys.len()) == Some(&Step::AnyKey);
        }
        let has_field = first == b'{' && self.fields.is_below(&self.keys);
        if (at.is_dead() && !has_field) || !matches!(first, b'{' | b'[') {
            let max_length = if first == b'"' {
                usize::MAX
            } else {
                LONG_VALUE
            };
            match scan::extent(&mut cursor.window, 0, MAX_DEPTH, max_length)? {
                ValueExtent::Whole(end) => return self.pass_over(cursor, end),
                ValueExtent::Broken => return Err(cursor.broken()),
                ValueExtent::Long => {}
            }
        }
        if first == b'{' {
            return cursor.each_item(b'}', |cursor| self.member(cursor, at));
        }
        self.arrays_passed += 1;
        cursor.each_item(b']', |cursor| self.seek(cursor, at))?;
        self.arrays_passed -= 1;
        Ok(())
    }

    fn member(&mut self, cursor: &mut Cursor, at: &Progress) -> Result<()> {
        if cursor.window.text()[0] != b'"' {
            return Err(cursor.unexpected(Some(b'{'), Fault::ExpectedKey));
        }
        let end = cursor.value_end()?;
        cursor.validate(end)?;
        cursor.window.consume(end);
        if !cursor.window.take(b':')? {
            return Err(cursor.unexpected(Some(b'"'), Fault::ExpectedColon));
        }
        cursor.require_value(b':')?;
        let key = cursor.tree.string(ROOT).to_vec();
        let inner = self.matcher.step(at, &key);
        self.keys.push(key);
        if !cursor.summary.records_matched {
            remember(&self.keys, &mut cursor.summary.paths_seen);
        }
        if let Some(position) = self.fields.position(&self.keys) {
            let end = cursor.value_end()?;
            cursor.validate(end)?;
            let mut value = Vec::new();
            cursor.tree.write_compact(ROOT, &mut value);
            self.fields.set(position, value);
        } else if self.lists_left_out && inner.is_dead() && !self.fields.is_below(&self.keys) {
            remember(&self.keys, &mut cursor.summary.left_out);
        }
        self.seek(cursor, &inner)?;
        self.keys.pop();
        Ok(())
    }

    fn pass_over(&mut self, cursor: &mut Cursor, end: usize) -> Result<()> {
        cursor.validate(end)?;
        cursor.window.consume(end);
        if !cursor.summary.records_matched && cursor.window.line < MOST_PATHS as u64 {
            remember_containers(
                &cursor.tree,
                ROOT,
                &mut self.keys,
                &mut cursor.summary.paths_seen,
            );
        }
        Ok(())
    }

    /// Emits a record, with the keys that `*` matched as its first fields: `_key`, `_key_2` and so on.
    fn record(&mut self, cursor: &mut Cursor) -> Result<()> {
        let steps = &self.path.steps;
        let end = cursor.value_end()?;
        if !steps.contains(&Step::AnyKey) {
            let record = cursor.window.frame(end, None);
            self.fields.pass(record, cursor.sink)?;
            cursor.window.consume(end);
            return Ok(());
        }
        if let Err(fault) = cursor.validate(end) {
            return cursor.emit(end, Some(fault));
        }
        let mut fields = Vec::new();
        for key in matched_keys(steps, &self.keys) {
            fields.push((free_field_name("_key", &cursor.tree, &fields), key));
        }
        if let Some(fault) = self.escaped_mask(&fields) {
            let fault = cursor.window.place(fault);
            return cursor.emit(end, Some(fault));
        }
        let mut text = Vec::new();
        write_with_fields(&fields, string::write_quoted, &cursor.tree, ROOT, &mut text);
        let record = Frame::composed(&text, cursor.window.line, None);
        self.fields.pass(record, cursor.sink)?;
        cursor.window.consume(end);
        Ok(())
    }

    /// A record that has a `_key` of its own pushes the keys that it stood under to names which a mask may miss.
    fn escaped_mask(&self, fields: &[(Vec<u8>, &[u8])]) -> Option<Error> {
        if self.masks.is_empty() {
            return None;
        }
        let mut usual_names: Vec<Vec<u8>> = Vec::new();
        for (name, _) in fields {
            let usual = free_name(b"_key", |name| {
                usual_names.iter().any(|taken| taken == name)
            });
            let actual = Path::of_keys([name]);
            if let Some(mask) = self.masks.covering(&Path::of_keys([&usual]))
                && self.masks.covering(&actual).is_none()
            {
                return Some(Error::input(format!(
                    "--mask {mask} would miss this record's key, which goes into {actual}; mask that too"
                )));
            }
            usual_names.push(usual);
        }
        None
    }
}

/// Passes on a document that was composed in memory, or its records.
pub fn emit_composed(
    text: &[u8],
    line: u64,
    label: &str,
    reading: &Reading,
    summary: &mut ReadSummary,
    sink: &mut Sink,
) -> Result<()> {
    let Some(path) = &reading.rules.records else {
        return sink(Frame::composed(text, line, None));
    };
    let mut placed = |frame: Frame| sink(Frame::composed(frame.text, line, frame.fault));
    let window = Window::new(Box::new(text), label);
    let mut cursor = Cursor::new(window, reading.options.skip_bad, summary, &mut placed);
    cursor.window.line = line;
    cursor.window.next_byte()?;
    RecordFinder::new(path, reading.rules).emit_records(&mut cursor)
}

/// The keys that each `*` has matched, the innermost first.
fn matched_keys<'k>(steps: &[Step], keys: &'k [Vec<u8>]) -> Vec<&'k [u8]> {
    // Steps line up with the keys from the front until a `**`, and from the back after it.
    let any_depth = steps
        .iter()
        .position(|step| *step == Step::AnyDepth)
        .unwrap_or(steps.len());
    let mut matched = Vec::new();
    for position in (0..steps.len()).rev() {
        if steps[position] != Step::AnyKey {
            continue;
        }
        let following = steps[position..]
            .iter()
            .filter(|step| **step != Step::AnyDepth)
            .count();
        let index = if position < any_depth {
            position
        } else {
            keys.len() - following
        };
        matched.push(keys[index].as_slice());
    }
    matched
}

fn remember(keys: &[Vec<u8>], seen: &mut Vec<Path>) {
    if seen.len() < MOST_PATHS {
        let path = Path::of_keys(keys);
        if !seen.contains(&path) {
            seen.push(path);
        }
    }
}

fn remember_containers(tree: &Tree, node: NodeId, keys: &mut Vec<Vec<u8>>, seen: &mut Vec<Path>) {
    if tree.kind(node) != Kind::Object {
        return;
    }
    for member in tree
        .children(node)
        .filter(|&member| tree.kind(member).is_container())
        .take(20)
    {
        keys.push(tree.key(member).to_vec());
        remember(keys, seen);
        remember_containers(tree, member, keys, seen);
        keys.pop();
    }
}
