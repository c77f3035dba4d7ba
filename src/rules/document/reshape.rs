//! The walk that applies the rules which change a document before it gets its id.

use std::collections::HashSet;
use std::ops::Range;

use super::finished;
use super::hits::RuleHits;
use super::mask::Masker;
use super::rewrite::{Fit, Rewrite};
use super::select::Selector;
use super::unopened::{IfUnopened, Mention, unopened_error};
use super::writing::close;
use crate::base::error::{Error, Result};
use crate::json::{Fault, Kind, MAX_DEPTH, NodeId, ROOT, SyntaxError, Tree};
use crate::rules::matcher::{Matcher, Progress};
use crate::rules::path::Path;
use crate::rules::set::{PathRule, Rules};
use crate::rules::setting::Setting;

pub struct Reshaper {
    /// The documents have been through those that are marked. They apply only inside what is parsed now.
    matcher: Matcher<(Rewrite, bool)>,
    masker: Masker,
    /// It takes what the others leave.
    selector: Option<Selector>,
    /// For the values that the rules write, so that each needs no new buffers.
    spare_trees: Vec<Tree>,
    if_unopened: IfUnopened,
}

impl Reshaper {
    pub fn new(rules: &Rules) -> Self {
        Self::after(&Rules::default(), rules)
    }

    /// For documents that are stored under the `old` rules.
    pub fn after(old: &Rules, new: &Rules) -> Self {
        let spent = Rewrite::all(old);
        let rewrites = Rewrite::all(new);
        if rewrites == spent && old.only == new.only {
            return Self::of(Vec::new(), &HashSet::new());
        }
        let spent: HashSet<String> = spent.into_iter().map(|rewrite| rewrite.flag).collect();
        Self {
            masker: Masker::new(new, &old.mask_patterns()),
            selector: Selector::new(new),
            ..Self::of(rewrites, &spent)
        }
    }

    /// For a `--header` alone. The `private` paths are excluded or masked later, in the records that it makes.
    pub fn of_header(rule: Setting, private: &[Path]) -> Self {
        let rewrite = Rewrite::new(rule, PathRule::Header, private);
        Self::of(vec![rewrite], &HashSet::new())
    }

    /// For `--only` alone.
    pub fn selecting(rules: &Rules) -> Self {
        Self {
            selector: Selector::new(rules),
            ..Self::of(Vec::new(), &HashSet::new())
        }
    }

    fn of(rewrites: Vec<Rewrite>, spent_flags: &HashSet<String>) -> Self {
        let patterns = rewrites.into_iter().map(|rewrite| {
            let is_spent = !rewrite.withholds() && spent_flags.contains(&rewrite.flag);
            (rewrite.pattern(), (rewrite, is_spent))
        });
        Self {
            matcher: Matcher::new(patterns),
            masker: Masker::hiding(),
            selector: None,
            spare_trees: Vec::new(),
            if_unopened: IfUnopened::Refuse,
        }
    }

    pub fn if_unopened(self, if_unopened: IfUnopened) -> Self {
        Self {
            if_unopened,
            ..self
        }
    }

    /// A masked value gets a fixed word and no digest, which takes no key.
    pub fn hiding(self) -> Self {
        Self {
            masker: Masker::hiding(),
            ..self
        }
    }

    /// For texts that have digests at the `earlier` patterns.
    pub fn masked_at(self, earlier: &[Path], rules: &Rules) -> Self {
        Self {
            masker: Masker::new(rules, earlier),
            ..self
        }
    }

    pub fn is_idle(&self) -> bool {
        self.matcher.is_empty() && self.selector.is_none()
    }

    /// Replaces the tree with what the rules leave of it.
    #[inline]
    pub fn apply(&mut self, tree: &mut Tree, hits: &mut RuleHits) -> Result<()> {
        if self.is_idle() {
            return Ok(());
        }
        let mut text = Vec::with_capacity(tree.text().len());
        self.write(tree, hits, &mut text)?;
        tree.parse(&text).map_err(|error| Error::input(error.cause))
    }

    /// Appends what the rules leave of a document.
    pub fn write(&mut self, tree: &Tree, hits: &mut RuleHits, out: &mut Vec<u8>) -> Result<()> {
        if let Some(document) = finished::inside(tree) {
            out.extend_from_slice(tree.raw(document));
            return Ok(());
        }
        if let Some(selector) = self.selector.as_mut().filter(|_| self.matcher.is_empty()) {
            selector.write(tree, hits, out);
            return Ok(());
        }
        let start = out.len();
        self.rewrite(tree, hits, out)?;
        if let Some(selector) = &mut self.selector {
            let rewritten = take_back(start, out, &mut self.spare_trees)?;
            selector.write(&rewritten, hits, out);
            self.spare_trees.push(rewritten);
        }
        Ok(())
    }

    fn rewrite(&mut self, tree: &Tree, hits: &mut RuleHits, out: &mut Vec<u8>) -> Result<()> {
        self.masker.begin(tree);
        let mut writer = Writer {
            matcher: &self.matcher,
            masker: &self.masker,
            masked_members: Vec::new(),
            spare_trees: &mut self.spare_trees,
            hits,
            if_unopened: self.if_unopened,
        };
        let progress = self.matcher.start();
        let at = At {
            rewrites: &writer.rewrites_at(&progress, false),
            progress: &progress,
            depth: 0,
            is_fresh: false,
            is_masked: false,
        };
        // `**` also matches the document, which keeps its keys if it has any.
        if at.starts_mask() && tree.kind(ROOT) != Kind::Object {
            return writer.write_masked(tree, ROOT, at, out);
        }
        writer.write(tree, ROOT, at, out)
    }
}

/// Parses the value that has been written from `start` on, and takes it out of the output.
fn take_back(start: usize, out: &mut Vec<u8>, spare_trees: &mut Vec<Tree>) -> Result<Tree> {
    let mut tree = spare_trees.pop().unwrap_or_default();
    let parsed = tree.parse(&out[start..]);
    parsed.map_err(|error| Error::input(error.cause))?;
    out.truncate(start);
    Ok(tree)
}

struct Writer<'a> {
    matcher: &'a Matcher<(Rewrite, bool)>,
    masker: &'a Masker,
    /// Where the output has them, in order.
    masked_members: Vec<Range<usize>>,
    spare_trees: &'a mut Vec<Tree>,
    hits: &'a mut RuleHits,
    if_unopened: IfUnopened,
}

#[derive(Clone, Copy)]
struct At<'a> {
    progress: &'a Progress,
    /// The rules that match here, and that the value has yet to go through.
    rewrites: &'a [&'a Rewrite],
    depth: usize,
    /// The value comes out of a string that is parsed now, so no earlier load has seen into it.
    is_fresh: bool,
    /// It is in a value that is masked as a whole once it is written.
    is_masked: bool,
}

impl At<'_> {
    fn starts_mask(&self) -> bool {
        !self.is_masked && self.rewrites.iter().any(|rule| rule.is(PathRule::Mask))
    }
}

impl<'a> Writer<'a> {
    /// Of two rules that do the same at one place, the later counts.
    fn rewrites_at(&mut self, progress: &Progress, is_fresh: bool) -> Vec<&'a Rewrite> {
        let mut found: Vec<&Rewrite> = Vec::new();
        for (_, (rewrite, is_spent)) in self.matcher.matches(progress) {
            if *is_spent && !is_fresh {
                continue;
            }
            self.hits.add_match(&rewrite.path);
            found.retain(|earlier| !earlier.does_the_same_as(rewrite));
            found.push(rewrite);
        }
        found
    }

    fn write(&mut self, tree: &Tree, node: NodeId, at: At, out: &mut Vec<u8>) -> Result<()> {
        let start = out.len();
        let mut unfit_rule = None;
        for (position, rewrite) in at.rewrites.iter().enumerate() {
            match rewrite.apply(tree, node, out)? {
                Fit::Passed => out.truncate(start),
                Fit::Unfit => {
                    out.truncate(start);
                    self.hits.add_unfit(&rewrite.flag, 1);
                    unfit_rule = Some(*rewrite);
                }
                Fit::Written { unfit } => {
                    if unfit > 0 {
                        self.hits.add_unfit(&rewrite.flag, unfit);
                        if self.must_drop(tree.raw(node), at, Some(rewrite))? {
                            replace_with_null(start, out);
                            return Ok(());
                        }
                    }
                    let others = [&at.rewrites[..position], &at.rewrites[position + 1..]].concat();
                    let at = At {
                        rewrites: &others,
                        is_fresh: at.is_fresh || tree.kind(node) == Kind::String,
                        ..at
                    };
                    return self.write_again(start, at, out);
                }
            }
        }
        if unfit_rule.is_some_and(Rewrite::is_pivot) {
            // The list has been counted, and its pairs are no further misfits.
            let mut others = at.rewrites.to_vec();
            others.retain(|rewrite| !rewrite.is_pivot());
            let rewrites = &others;
            self.write_inside(tree, node, At { rewrites, ..at }, out)?;
        } else {
            self.write_inside(tree, node, at, out)?;
        }
        let may_hide = unfit_rule.is_some()
            || (!at.progress.is_dead()
                && tree.kind(node) == Kind::String
                && starts_as_json(tree.string(node)));
        if may_hide && self.must_drop(&self.unmasked(start, out), at, unfit_rule)? {
            self.masked_members.retain(|member| member.start < start);
            replace_with_null(start, out);
        }
        Ok(())
    }

    /// The other rules come first, so that equal values get one digest however they were spelled.
    fn write_masked(&mut self, tree: &Tree, node: NodeId, at: At, out: &mut Vec<u8>) -> Result<()> {
        if at.rewrites.len() == 1 && !tree.kind(node).is_container() {
            self.hits.has_withheld |= self.masker.write(tree, node, out)?;
            return Ok(());
        }
        let start = out.len();
        let inside = At {
            is_masked: true,
            ..at
        };
        self.write(tree, node, inside, out)?;
        let value = take_back(start, out, self.spare_trees)?;
        self.hits.has_withheld |= self.masker.write(&value, ROOT, out)?;
        self.spare_trees.push(value);
        Ok(())
    }

    /// The output from `start` on, without the masked members, whose names give nothing away.
    fn unmasked(&self, mut start: usize, out: &[u8]) -> Vec<u8> {
        let members = &self.masked_members;
        let mut text = Vec::new();
        for member in &members[members.partition_point(|member| member.start < start)..] {
            text.extend_from_slice(&out[start..member.start]);
            start = member.end;
        }
        text.extend_from_slice(&out[start..]);
        text
    }

    /// Looks for excluded and masked fields in the text of a value that is a string, or does not fit `rule`.
    #[cold]
    fn must_drop(&mut self, text: &[u8], at: At, rule: Option<&Rewrite>) -> Result<bool> {
        let rows = rule.and_then(Rewrite::rows_key);
        let at_rows = rows.map(|key| self.matcher.step(at.progress, key));
        let below = self.matcher.below(at_rows.as_ref().unwrap_or(at.progress));
        let mention = rule.map_or(Mention::Key, Rewrite::mention);
        let is_mentioned = |(path, (rewrite, _)): &&(Path, (Rewrite, bool))| {
            rewrite.withholds() && !at.is_masked && mention.find([path], text).is_some()
        };
        let Some((path, (private, _))) = below.into_iter().find(is_mentioned) else {
            return Ok(false);
        };
        match self.if_unopened {
            IfUnopened::Refuse => {
                let unfit = rule.map(|rule| &*rule.flag);
                Err(unopened_error(path, private.is(PathRule::Mask), unfit))
            }
            IfUnopened::Keep => Ok(false),
            IfUnopened::Drop => {
                self.hits.has_withheld = true;
                Ok(true)
            }
        }
    }

    /// Writes a value that no rule changes as a whole.
    #[inline]
    fn write_inside(&mut self, tree: &Tree, node: NodeId, at: At, out: &mut Vec<u8>) -> Result<()> {
        if at.progress.is_dead() || !tree.kind(node).is_container() {
            out.extend_from_slice(tree.raw(node));
            return Ok(());
        }
        if at.depth == MAX_DEPTH {
            return Err(Error::input(
                SyntaxError::ahead(None, b"", Fault::TooDeep).cause,
            ));
        }
        let inside = At {
            depth: at.depth + 1,
            ..at
        };
        if tree.kind(node) == Kind::Object {
            return self.write_members(tree, node, inside, out);
        }
        out.push(b'[');
        for element in tree.children(node) {
            self.write(tree, element, inside, out)?;
            out.push(b',');
        }
        close(b']', out);
        Ok(())
    }

    /// Puts the value that a rule has just written, from `start` on, through the other rules.
    fn write_again(&mut self, start: usize, at: At, out: &mut Vec<u8>) -> Result<()> {
        let value = &out[start..];
        if at.rewrites.is_empty() && !starts_as_json(value.strip_prefix(b"\"").unwrap_or(value)) {
            return Ok(());
        }
        let inner = take_back(start, out, self.spare_trees)?;
        self.write(&inner, ROOT, at, out)?;
        self.spare_trees.push(inner);
        Ok(())
    }

    fn write_members(
        &mut self,
        tree: &Tree,
        object: NodeId,
        at: At,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        out.push(b'{');
        for member in tree.written_children(object) {
            let progress = self.matcher.step(at.progress, tree.key(member));
            let rewrites = self.rewrites_at(&progress, at.is_fresh);
            if rewrites.iter().any(|rewrite| rewrite.is(PathRule::Exclude)) {
                self.hits.has_withheld = true;
                continue;
            }
            let start = out.len();
            tree.write_key(member, out);
            out.push(b':');
            let at = At {
                progress: &progress,
                rewrites: &rewrites,
                ..at
            };
            if at.starts_mask() {
                self.write_masked(tree, member, at, out)?;
                self.masked_members.push(start..out.len());
            } else {
                self.write(tree, member, at, out)?;
            }
            out.push(b',');
        }
        close(b'}', out);
        Ok(())
    }
}

fn starts_as_json(text: &[u8]) -> bool {
    matches!(text.trim_ascii_start(), [b'{' | b'[' | b'"', ..])
}

fn replace_with_null(start: usize, out: &mut Vec<u8>) {
    out.truncate(start);
    out.extend_from_slice(b"null");
}

/// Writes a value with the `dropped` members and elements left out.
pub fn write_without(tree: &Tree, node: NodeId, dropped: &HashSet<NodeId>, out: &mut Vec<u8>) {
    if !tree.kind(node).is_container() {
        return out.extend_from_slice(tree.raw(node));
    }
    let is_object = tree.kind(node) == Kind::Object;
    out.push(if is_object { b'{' } else { b'[' });
    for child in tree
        .written_children(node)
        .filter(|child| !dropped.contains(child))
    {
        if is_object {
            tree.write_key(child, out);
            out.push(b':');
        }
        write_without(tree, child, dropped, out);
        out.push(b',');
    }
    close(if is_object { b'}' } else { b']' }, out);
}
