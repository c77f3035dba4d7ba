//! `--wrapper-field`: values beside a list of records join each of them.

use crate::base::error::Result;
use crate::input::fields::{FieldAdder, free_field_name, write_with_fields};
use crate::input::reading::{Frame, Sink};
use crate::json::{ROOT, Tree};
use crate::rules::document::unopened::IfUnopened;
use crate::rules::document::writing::write_wrapped;
use crate::rules::document::{Reshaper, RuleHits};
use crate::rules::{Path, Rules};

/// The fields of one top-level value, as far as it has been read.
pub struct WrapperFields<'a> {
    paths: &'a [Path],
    /// The JSON text for each path.
    values: Vec<Option<Vec<u8>>>,
    /// Each without what is excluded or masked. It is for records that have the field's name, since they miss it under another.
    redacted: Vec<Option<Vec<u8>>>,
    exclusions: Reshaper,
    /// The records that came before one of the fields: the text of each, and the rest of its frame.
    waiting: Vec<(Vec<u8>, Frame<'static>)>,
    adder: FieldAdder,
}

impl<'a> WrapperFields<'a> {
    pub fn new(rules: &'a Rules) -> Self {
        let paths = &rules.wrapper_field;
        let exclusions = Reshaper::new(&Rules {
            exclude: rules.private_paths(),
            ..Rules::default()
        });
        Self {
            paths,
            values: vec![None; paths.len()],
            redacted: vec![None; paths.len()],
            exclusions: exclusions.if_unopened(IfUnopened::Drop),
            waiting: Vec::new(),
            adder: FieldAdder::default(),
        }
    }

    /// Which field is at these keys, if any.
    pub fn position(&self, keys: &[Vec<u8>]) -> Option<usize> {
        let is_there = |wanted: Vec<&[u8]>| wanted == keys;
        self.paths
            .iter()
            .position(|path| path.keys().is_some_and(is_there))
    }

    /// Whether a field is inside the value at these keys.
    pub fn is_below(&self, keys: &[Vec<u8>]) -> bool {
        let is_inside =
            |wanted: Vec<&[u8]>| wanted.len() > keys.len() && wanted[..keys.len()] == *keys;
        self.paths
            .iter()
            .any(|path| path.keys().is_some_and(is_inside))
    }

    pub fn set(&mut self, position: usize, value: Vec<u8>) {
        self.redacted[position] = self.redact(position, &value);
        self.values[position] = Some(value);
    }

    fn redact(&mut self, position: usize, value: &[u8]) -> Option<Vec<u8>> {
        if self.exclusions.is_idle() {
            return Some(value.to_vec());
        }
        let name = self.paths[position].last().joined("");
        let mut text = Vec::new();
        write_wrapped(name.as_bytes(), value, &mut text);
        let mut tree = Tree::default();
        tree.parse(&text).ok()?;
        self.exclusions
            .apply(&mut tree, &mut RuleHits::default())
            .ok()?;
        Some(tree.raw(tree.children(ROOT).next()?).to_vec())
    }

    /// Passes a record on, or holds it back while a field may still follow.
    #[inline]
    pub fn pass(&mut self, record: Frame, sink: &mut Sink) -> Result<()> {
        if self.paths.is_empty() {
            return sink(record);
        }
        if self.waiting.is_empty() && self.values.iter().all(Option::is_some) {
            return self.pass_with_fields(record, sink);
        }
        let text = record.text.to_vec();
        self.waiting.push((
            text,
            Frame {
                text: b"",
                ..record
            },
        ));
        Ok(())
    }

    /// Call it at the end of each top-level value.
    pub fn finish(&mut self, sink: &mut Sink) -> Result<()> {
        for (text, frame) in std::mem::take(&mut self.waiting) {
            let text = &text;
            self.pass_with_fields(Frame { text, ..frame }, sink)?;
        }
        self.values.fill(None);
        self.redacted.fill(None);
        Ok(())
    }

    fn pass_with_fields(&mut self, record: Frame, sink: &mut Sink) -> Result<()> {
        self.adder.pass(record, sink, &mut |tree, out| {
            let mut fields = Vec::new();
            for (position, path) in self.paths.iter().enumerate() {
                let wanted = path.last().joined("");
                let name = free_field_name(&wanted, tree, &fields);
                let value = if name == wanted.as_bytes() {
                    &self.values[position]
                } else {
                    &self.redacted[position]
                };
                fields.extend(value.as_deref().map(|value| (name, value)));
            }
            let copy = |json: &[u8], out: &mut Vec<u8>| out.extend_from_slice(json);
            write_with_fields(&fields, copy, tree, ROOT, out);
        })
    }
}
