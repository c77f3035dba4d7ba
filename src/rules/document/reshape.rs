//! The walk that applies the rules which change a document before it gets its id.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use super::rewrite::{Fit, Rewrite};
use super::unopened::{IfUnopened, Mention, unopened_error};
use super::writing::close;
use crate::base::error::{Error, Result};
use crate::json::{Fault, Kind, MAX_DEPTH, NodeId, ROOT, SyntaxError, Tree};
use crate::rules::matcher::{Matcher, Progress};
use crate::rules::path::Path;
use crate::rules::set::{PathRule, Rules};
use crate::rules::setting::Setting;

/// What the rules have met in some documents.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RuleHits {
    /// The patterns that matched.
    pub matched: BTreeSet<Path>,
    /// For each rule, given as its flag, how many values did not fit it and stayed as they were.
    pub unfit: BTreeMap<String, u64>,
}

impl RuleHits {
    pub fn merge(&mut self, other: Self) {
        self.matched.extend(other.matched);
        for (rule, count) in other.unfit {
            self.add_unfit(&rule, count);
        }
    }

    pub fn add_unfit(&mut self, rule: &str, count: u64) {
        match self.unfit.get_mut(rule) {
            Some(sum) => *sum += count,
            None => _ = self.unfit.insert(rule.to_owned(), count),
        }
    }
}

#[derive(Debug)]
pub struct Reshaper {
    /// The documents have been through those that are marked. They apply only inside what is parsed now.
    matcher: Matcher<(Rewrite, bool)>,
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
        let mut rewrites = Rewrite::all(new);
        if rewrites == spent {
            rewrites.clear();
        }
        let spent: HashSet<String> = spent.into_iter().map(|rewrite| rewrite.flag).collect();
        Self::of(rewrites, &spent)
    }

    /// For a `--header` alone. The exclusions are applied later, to the records that it makes.
    pub fn of_header(rule: Setting, exclusions: &[Path]) -> Self {
        let rewrite = Rewrite::new(rule, PathRule::Header, exclusions);
        Self::of(vec![rewrite], &HashSet::new())
    }

    fn of(rewrites: Vec<Rewrite>, spent_flags: &HashSet<String>) -> Self {
        let patterns = rewrites.into_iter().map(|rewrite| {
            let is_spent = !rewrite.is(PathRule::Exclude) && spent_flags.contains(&rewrite.flag);
            (rewrite.pattern(), (rewrite, is_spent))
        });
        Self {
            matcher: Matcher::new(patterns),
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

    pub fn is_idle(&self) -> bool {
        self.matcher.is_empty()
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
        let mut writer = Writer {
            matcher: &self.matcher,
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
        };
        writer.write(tree, ROOT, at, out)
    }
}

struct Writer<'a> {
    matcher: &'a Matcher<(Rewrite, bool)>,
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
}

impl<'a> Writer<'a> {
    /// Of two rules that do the same at one place, the later counts.
    fn rewrites_at(&mut self, progress: &Progress, is_fresh: bool) -> Vec<&'a Rewrite> {
        let mut found: Vec<&Rewrite> = Vec::new();
        for (_, (rewrite, is_spent)) in self.matcher.matches(progress) {
            if *is_spent && !is_fresh {
                continue;
            }
            if !self.hits.matched.contains(&rewrite.path) {
                self.hits.matched.insert(rewrite.path.clone());
            }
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
        self.write_inside(tree, node, at, out)?;
        let may_hide = unfit_rule.is_some()
            || (!at.progress.is_dead()
                && tree.kind(node) == Kind::String
                && starts_as_json(tree.string(node)));
        if may_hide && self.must_drop(&out[start..], at, unfit_rule)? {
            replace_with_null(start, out);
        }
        Ok(())
    }

    /// Looks for excluded fields in the text of a value that is a string, or does not fit `rule`.
    #[cold]
    fn must_drop(&mut self, text: &[u8], at: At, rule: Option<&Rewrite>) -> Result<bool> {
        let rows = rule.and_then(Rewrite::rows_key);
        let at_rows = rows.map(|key| self.matcher.step(at.progress, key));
        let below = self.matcher.below(at_rows.as_ref().unwrap_or(at.progress));
        let exclusions = below
            .into_iter()
            .filter_map(|(path, (rewrite, _))| rewrite.is(PathRule::Exclude).then_some(path));
        let mention = rule.map_or(Mention::Key, Rewrite::mention);
        let Some(exclusion) = mention.find(exclusions, text) else {
            return Ok(false);
        };
        match self.if_unopened {
            IfUnopened::Refuse => Err(unopened_error(exclusion, rule.map(|rule| &*rule.flag))),
            IfUnopened::Keep => Ok(false),
            IfUnopened::Drop => {
                self.hits.matched.insert(exclusion.clone());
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
        let mut inner = self.spare_trees.pop().unwrap_or_default();
        let parsed = inner.parse(&out[start..]);
        parsed.map_err(|error| Error::input(error.cause))?;
        out.truncate(start);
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
                continue;
            }
            tree.write_key(member, out);
            out.push(b':');
            let at = At {
                progress: &progress,
                rewrites: &rewrites,
                ..at
            };
            self.write(tree, member, at, out)?;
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
