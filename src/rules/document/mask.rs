//! `--mask`: a value becomes its keyed digest.

use foldhash::HashSet;

use super::identity::is_missing;
use super::mask_key::MaskKey;
use super::unavailable::is_placeholder;
use super::writing::close;
use crate::base::error::{Error, Result};
use crate::json::{Kind, NodeId, ROOT, Tree, canonical, string};
use crate::rules::matcher::{Matcher, Progress};
use crate::rules::path::Path;
use crate::rules::set::Rules;

/// Stands for a masked value in a reject or a message.
const HIDDEN: &[u8] = br#""(masked)""#;

pub struct Masker {
    /// `None` to hide the values. An error counts only once a value needs the key.
    key: Option<Result<MaskKey>>,
    /// The masks that the documents have been through.
    earlier: Matcher<()>,
    /// What those have left in the present document. Other rules may move these, so their paths do not tell.
    digests: HashSet<Vec<u8>>,
}

impl Masker {
    pub fn new(rules: &Rules, earlier: &[Path]) -> Self {
        Self {
            key: (!rules.mask.is_empty()).then(|| MaskKey::read(rules)),
            earlier: Matcher::of_paths(earlier),
            digests: HashSet::default(),
        }
    }

    pub fn hiding() -> Self {
        Self::new(&Rules::default(), &[])
    }

    /// Call it with each document, before any rule has changed that.
    #[inline]
    pub fn begin(&mut self, document: &Tree) {
        if !self.earlier.is_empty() {
            self.digests.clear();
            self.find_digests(document, ROOT, &self.earlier.start());
        }
    }

    fn find_digests(&mut self, tree: &Tree, node: NodeId, at: &Progress) {
        match tree.kind(node) {
            _ if at.is_dead() => {}
            Kind::String if self.earlier.is_match(at) => {
                self.digests.insert(tree.string(node).to_vec());
            }
            Kind::Array => {
                for element in tree.children(node) {
                    self.find_digests(tree, element, at);
                }
            }
            Kind::Object => {
                for member in tree.written_children(node) {
                    let below = self.earlier.step(at, tree.key(member));
                    self.find_digests(tree, member, &below);
                }
            }
            _ => {}
        }
    }

    /// Appends a value with its mask on, and returns whether that has changed it.
    pub fn write(&self, tree: &Tree, node: NodeId, out: &mut Vec<u8>) -> Result<bool> {
        let kind = tree.kind(node);
        let is_digest = kind == Kind::String && self.digests.contains(tree.string(node));
        if is_digest || is_missing(tree, node) || is_placeholder(tree, node) {
            out.extend_from_slice(tree.raw(node));
            return Ok(false);
        }
        if kind == Kind::Array {
            let mut is_changed = false;
            out.push(b'[');
            for element in tree.children(node) {
                is_changed |= self.write(tree, element, out)?;
                out.push(b',');
            }
            close(b']', out);
            return Ok(is_changed);
        }
        let Some(key) = &self.key else {
            out.extend_from_slice(HIDDEN);
            return Ok(true);
        };
        let key = key.as_ref().map_err(Error::clone)?;
        match kind {
            Kind::String => key.write_digest(tree.string(node), out),
            Kind::Object => key.write_digest(&self.masked_members(tree, node)?, out),
            _ => key.write_digest(&canonical(tree, node), out),
        }
        Ok(true)
    }

    /// An object is hashed with its members masked, so that its digest is the same if some of them were masked earlier.
    fn masked_members(&self, tree: &Tree, object: NodeId) -> Result<Vec<u8>> {
        let mut text = vec![b'{'];
        for member in tree.sorted_members(object) {
            string::write_quoted(tree.key(member), &mut text);
            text.push(b':');
            self.write(tree, member, &mut text)?;
            text.push(b',');
        }
        close(b'}', &mut text);
        Ok(text)
    }
}
