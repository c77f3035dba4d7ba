//! `--parse` and `--exclude`: the rules that change a document before it gets its id.

use std::collections::{BTreeSet, HashSet};

use crate::error::{Error, Result};
use crate::json::{Fault, Kind, MAX_DEPTH, NodeId, ROOT, SyntaxError, Tree};
use crate::rules::{Action, Matcher, Path, Progress, Rules};

#[derive(Clone, Debug)]
pub struct Reshaper {
    matcher: Matcher<Action>,
    /// The `parse` patterns that the documents have been through. They apply only inside what is parsed now.
    spent: Vec<Path>,
}

impl Reshaper {
    pub fn new(rules: &Rules) -> Self {
        Self {
            matcher: rules.matcher(Action::reshapes),
            spent: Vec::new(),
        }
    }

    /// For documents that are stored under the `old` rules.
    pub fn after(old: &Rules, new: &Rules) -> Self {
        let is_same = (&old.parse, &old.exclude) == (&new.parse, &new.exclude);
        Self {
            spent: old.parse.clone(),
            ..Self::new(&if is_same {
                Rules::default()
            } else {
                new.clone()
            })
        }
    }

    pub fn is_idle(&self) -> bool {
        self.matcher.is_empty()
    }

    /// Replaces the tree with what the rules leave of it, and notes the patterns that matched.
    #[inline]
    pub fn apply(&self, tree: &mut Tree, matched: &mut BTreeSet<Path>) -> Result<()> {
        if self.is_idle() {
            return Ok(());
        }
        let (mut writer, start, mut text) = (
            Writer {
                matcher: &self.matcher,
                spent: &self.spent,
                matched,
            },
            self.matcher.start(),
            Vec::new(),
        );
        let parse = writer.rule(&start, Action::Parse);
        writer.write(
            tree,
            ROOT,
            At {
                progress: &start,
                parse,
                depth: 0,
            },
            &mut text,
        )?;
        tree.parse(&text).map_err(|error| Error::input(error.cause))
    }
}

struct Writer<'a> {
    matcher: &'a Matcher<Action>,
    spent: &'a [Path],
    matched: &'a mut BTreeSet<Path>,
}

impl<'a> Writer<'a> {
    fn rule(&mut self, progress: &Progress, wanted: Action) -> Option<&'a Path> {
        let mut found = None;
        for (path, _) in self.matcher.matches(progress).filter(|(path, action)| {
            *action == wanted && (wanted == Action::Exclude || !self.spent.contains(path))
        }) {
            found = Some(path);
            if !self.matched.contains(path) {
                self.matched.insert(path.clone());
            }
        }
        found
    }

    fn write(&mut self, tree: &Tree, node: NodeId, at: At, out: &mut Vec<u8>) -> Result<()> {
        match (tree.kind(node), at.parse) {
            (Kind::String, Some(rule)) => return self.write_parsed(tree, node, rule, at, out),
            (kind, _) if at.progress.is_dead() || !kind.is_container() => {
                out.extend_from_slice(tree.raw(node))
            }
            _ if at.depth == MAX_DEPTH => {
                return Err(Error::input(
                    SyntaxError::ahead(None, b"", Fault::TooDeep).cause,
                ));
            }
            (Kind::Array, _) => {
                out.push(b'[');
                for element in tree.children(node) {
                    self.write(
                        tree,
                        element,
                        At {
                            depth: at.depth + 1,
                            ..at
                        },
                        out,
                    )?;
                    out.push(b',');
                }
                close(b']', out);
            }
            _ => {
                out.push(b'{');
                for member in tree.written_children(node) {
                    let progress = self.matcher.step(at.progress, tree.key(member));
                    if self.rule(&progress, Action::Exclude).is_none() {
                        tree.write_key(member, out);
                        out.push(b':');
                        let parse = self.rule(&progress, Action::Parse);
                        self.write(
                            tree,
                            member,
                            At {
                                progress: &progress,
                                parse,
                                depth: at.depth + 1,
                            },
                            out,
                        )?;
                        out.push(b',');
                    }
                }
                close(b'}', out);
            }
        }
        Ok(())
    }

    /// A pattern that ends in a wildcard takes only the strings that hold an object or an array.
    fn write_parsed(
        &mut self,
        tree: &Tree,
        node: NodeId,
        rule: &Path,
        at: At,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let mut inner = Tree::default();
        match inner.parse(tree.string(node)) {
            Ok(()) if rule.ends_in_key() || inner.kind(ROOT).is_container() => {
                return Writer {
                    matcher: self.matcher,
                    spent: &[],
                    matched: self.matched,
                }
                .write(&inner, ROOT, At { parse: None, ..at }, out);
            }
            Err(error) if rule.ends_in_key() && !tree.string(node).is_empty() => {
                return Err(Error::input(format!(
                    "--parse {rule}: the string is not JSON: {}",
                    error.within("it")
                )));
            }
            _ => out.extend_from_slice(tree.raw(node)),
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
struct At<'a> {
    progress: &'a Progress,
    parse: Option<&'a Path>,
    depth: usize,
}

fn close(closer: u8, out: &mut Vec<u8>) {
    out.pop_if(|last| *last == b',');
    out.push(closer);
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
