//! `--records`: streams down to the values at a path, checking what it passes over.

use super::Frame;
use super::scan::{self, Extent};
use super::split::Splitter;
use crate::error::Result;
use crate::json::{Fault, Kind, MAX_DEPTH, NodeId, ROOT, Tree, is_space, string};
use crate::rules::{Path, Progress, Step};

/// A value longer than this is checked piece by piece.
const LONG_VALUE: usize = 1 << 20;
const MOST_PATHS: usize = 1000;

impl Splitter<'_, '_> {
    pub(super) fn records_of_value(&mut self, start: &Progress) -> Result<()> {
        let line = self.window.line;
        self.seek_records(start)?;
        if !std::mem::take(&mut self.has_list) {
            self.outcome.without_records.get_or_insert((line, 0)).1 += 1;
        }
        Ok(())
    }

    fn seek_records(&mut self, at: &Progress) -> Result<()> {
        let first = self.window.text()[0];
        if let Some((path, _)) = self.records.as_ref().and_then(|(_, matcher)| matcher.matches(at).next()) {
            // `"data": null` is how an API says that there is no list; it is no record.
            if first == b'n' && self.arrays_passed == 0 && !path.steps.contains(&Step::AnyKey) {
                return self.value_end().and_then(|end| self.pass_over(end));
            }
            (self.has_list, self.outcome.records_matched) = (true, true);
            if first == b'[' {
                return self.elements(Self::record);
            }
            if self.arrays_passed == 0 {
                self.outcome.single_record.get_or_insert(self.window.line);
            }
            return self.record();
        }
        // An empty list on the way, as in `{"entry": []}` for `entry.resource`, is empty on purpose.
        if !at.is_dead()
            && matches!(first, b'[' | b'{')
            && matches!(self.window.look_past(1, is_space)?.1, Some(b']' | b'}'))
        {
            self.has_list |= first == b'['
                || self
                    .records
                    .as_ref()
                    .is_some_and(|(path, _)| path.steps.get(self.keys.len()) == Some(&Step::AnyKey));
        }
        if at.is_dead() || !matches!(first, b'{' | b'[') {
            let max_length = if first == b'"' { usize::MAX } else { LONG_VALUE };
            match scan::extent(&mut self.window, 0, MAX_DEPTH, max_length)? {
                Extent::Whole(end) => return self.pass_over(end),
                Extent::Broken(_) => return Err(self.broken()),
                Extent::Long => {}
            }
        }
        if first == b'{' {
            return self.items(b'}', |this| this.member(at));
        }
        self.arrays_passed += 1;
        self.elements(|this| this.seek_records(at))?;
        self.arrays_passed -= 1;
        Ok(())
    }

    fn member(&mut self, at: &Progress) -> Result<()> {
        if self.window.text()[0] != b'"' {
            return Err(self.unexpected(Some(b'{'), Fault::ExpectedKey));
        }
        let end = self.value_end()?;
        self.validate(end)?;
        self.window.consume(end);
        if self.window.next_byte()? != Some(b':') {
            return Err(self.unexpected(Some(b'"'), Fault::ExpectedColon));
        }
        self.window.consume(1);
        self.require_value(b':')?;
        let key = self.tree.string(ROOT).to_vec();
        let inner = self.records.as_ref().map(|(_, matcher)| matcher.step(at, &key)).unwrap_or_default();
        self.keys.push(key);
        if !self.outcome.records_matched {
            remember(&self.keys, &mut self.outcome.paths_seen);
        }
        self.seek_records(&inner)?;
        self.keys.pop();
        Ok(())
    }

    fn pass_over(&mut self, end: usize) -> Result<()> {
        self.validate(end)?;
        self.window.consume(end);
        if !self.outcome.records_matched && self.window.line < MOST_PATHS as u64 {
            remember_containers(&self.tree, ROOT, &mut self.keys, &mut self.outcome.paths_seen);
        }
        Ok(())
    }

    /// Emits a record, with the keys that `*` matched as its first fields.
    fn record(&mut self) -> Result<()> {
        let steps = self.records.as_ref().map_or(&[][..], |&(path, _)| &path.steps);
        if !steps.contains(&Step::AnyKey) {
            return self.emit_value();
        }
        let end = self.value_end()?;
        if let Err(fault) = self.validate(end) {
            return self.emit(end, Some(fault));
        }
        let (mut text, value) = (key_fields(steps, &self.keys, &self.tree), &self.window.text()[..end]);
        if self.tree.kind(ROOT) != Kind::Object {
            text.extend([br#","value":"#, value, b"}"].concat());
        } else {
            text.extend(self.tree.children(ROOT).next().map(|_| b','));
            text.extend_from_slice(&value[1..]);
        }
        (self.sink)(Frame { text: &text, line: self.window.line, column: None, fault: None })?;
        self.window.consume(end);
        Ok(())
    }
}

/// An unclosed object with the innermost matched key as `_key`, the next one out as `_key_2`, and so on.
/// A name that the record has itself is passed over.
fn key_fields(steps: &[Step], keys: &[Vec<u8>], record: &Tree) -> Vec<u8> {
    // Steps line up with the keys from the front until a `**`, and from the back after it.
    let any_depth = steps.iter().position(|step| *step == Step::AnyDepth).unwrap_or(steps.len());
    let stars = (0..steps.len()).rev().filter(|&position| steps[position] == Step::AnyKey);
    let names = (1..).map(|number| if number == 1 { "_key".to_owned() } else { format!("_key_{number}") });
    let mut text = Vec::new();
    for (position, name) in stars.zip(names.filter(|name| record.get(ROOT, name.as_bytes()).is_none())) {
        let following = steps[position..].iter().filter(|step| **step != Step::AnyDepth).count();
        let key = &keys[if position < any_depth { position } else { keys.len() - following }];
        text.extend(format!("{}\"{name}\":", if text.is_empty() { '{' } else { ',' }).bytes());
        string::write_quoted(key, &mut text);
    }
    text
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
    for member in tree.children(node).filter(|&member| tree.kind(member).is_container()).take(20) {
        keys.push(tree.key(member).to_vec());
        remember(keys, seen);
        remember_containers(tree, member, keys, seen);
        keys.pop();
    }
}
