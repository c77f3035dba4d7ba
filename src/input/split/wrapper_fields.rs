//! `--wrapper-field`: values beside a list of records join each of them.

use crate::base::error::{Error, Result};
use crate::input::fields::{FieldAdder, free_names, write_with_values};
use crate::input::reading::{Frame, Sink};
use crate::json::{ROOT, Tree};
use crate::rules::document::unopened::IfUnopened;
use crate::rules::document::writing::{close, write_member};
use crate::rules::document::{Reshaper, RuleHits};
use crate::rules::{Path, Rules};

/// A record that came before one of the fields.
struct WaitingRecord {
    text: Vec<u8>,
    line: u64,
    column: Option<u64>,
    fault: Option<Error>,
}

/// The fields of one top-level value, as far as it has been read.
pub struct WrapperFields<'a> {
    paths: &'a [Path],
    /// The JSON text for each path.
    values: Vec<Option<Vec<u8>>>,
    /// What the exclusions leave of each. It is for records that have the field's name, since they miss it under another.
    redacted: Vec<Option<Vec<u8>>>,
    exclusions: Reshaper,
    waiting: Vec<WaitingRecord>,
    adder: FieldAdder,
}

impl<'a> WrapperFields<'a> {
    pub fn new(rules: &'a Rules) -> Self {
        let paths = &rules.wrapper_field;
        let exclusions = Reshaper::new(&Rules {
            exclude: rules.exclude.clone(),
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
        let mut text = vec![b'{'];
        write_member(
            self.paths[position].last().joined("").as_bytes(),
            value,
            &mut text,
        );
        close(b'}', &mut text);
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
        self.waiting.push(WaitingRecord {
            text: record.text.to_vec(),
            line: record.line,
            column: record.column,
            fault: record.fault,
        });
        Ok(())
    }

    /// Call it at the end of each top-level value.
    pub fn finish(&mut self, sink: &mut Sink) -> Result<()> {
        for WaitingRecord {
            text,
            line,
            column,
            fault,
        } in std::mem::take(&mut self.waiting)
        {
            self.pass_with_fields(
                Frame {
                    text: &text,
                    line,
                    column,
                    fault,
                },
                sink,
            )?;
        }
        self.values.fill(None);
        self.redacted.fill(None);
        Ok(())
    }

    fn pass_with_fields(&mut self, record: Frame, sink: &mut Sink) -> Result<()> {
        let Self {
            paths,
            values,
            redacted,
            adder,
            ..
        } = self;
        adder.pass(record, sink, &mut |tree, out| {
            let mut fields: Vec<(String, &[u8])> = Vec::new();
            for ((path, whole), redacted) in paths.iter().zip(&*values).zip(&*redacted) {
                let is_free = |name: &String| fields.iter().all(|(taken, _)| taken != name);
                let wanted = path.last().joined("");
                let name = free_names(&wanted, tree).find(is_free);
                let value = if name.as_ref() == Some(&wanted) {
                    whole
                } else {
                    redacted
                };
                fields.extend(name.zip(value.as_deref()));
            }
            let fields = fields.iter().map(|(name, value)| (name.as_str(), *value));
            write_with_values(
                fields,
                |json, out| out.extend_from_slice(json),
                tree,
                ROOT,
                out,
            );
        })
    }
}
