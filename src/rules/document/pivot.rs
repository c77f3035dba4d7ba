//! `--pivot`: a list of name and value pairs becomes an object.

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::writing::{close, copy_member, repeats_a_key};
use crate::json::{Kind, NodeId, Tree, string};
use crate::rules::path::{Path, Step};
use crate::rules::setting::Setting;

/// Appends a value. `None` if it is not as expected.
pub type WriteValue = fn(&Tree, NodeId, &mut Vec<u8>) -> Option<()>;

/// The two fields of a pair.
#[derive(Clone, Debug, PartialEq)]
pub struct PairFields {
    pub name: Vec<u8>,
    pub value: Vec<u8>,
}

impl PairFields {
    /// Reads the `NAME:VALUE` of a rule. A field with a colon or a dot in its name is quoted.
    pub fn of(rule: &Setting) -> Option<Self> {
        let field = |text: &str| match text.parse::<Path>().ok()?.steps.as_slice() {
            [Step::Key(key)] if text.starts_with('"') || !text.contains(':') => Some(key.clone()),
            _ => None,
        };
        let text = rule.value.as_ref()?;
        text.match_indices(':').find_map(|(at, _)| {
            let name = field(&text[..at])?;
            let value = field(&text[at + 1..])?;
            (name != value).then_some(Self { name, value })
        })
    }

    pub fn are_in(&self, tree: &Tree, object: NodeId) -> bool {
        tree.get(object, &self.name).is_some() && tree.get(object, &self.value).is_some()
    }

    /// Writes a list of pairs as an object, in which a name that comes twice has a list of its values. `None` if an
    /// element is no pair.
    pub fn write_object(
        &self,
        tree: &Tree,
        list: NodeId,
        write_value: WriteValue,
        out: &mut Vec<u8>,
    ) -> Option<()> {
        let mut by_name: IndexMap<&[u8], Vec<NodeId>, RandomState> = IndexMap::default();
        for pair in tree.children(list) {
            let name = self.name_of(tree, pair)?;
            by_name.entry(name).or_default().push(pair);
        }
        out.push(b'{');
        for (name, pairs) in by_name {
            string::write_quoted(name, out);
            out.push(b':');
            if let [pair] = pairs[..] {
                self.write_rest(tree, pair, write_value, out)?;
            } else {
                out.push(b'[');
                for pair in pairs {
                    self.write_rest(tree, pair, write_value, out)?;
                    out.push(b',');
                }
                close(b']', out);
            }
            out.push(b',');
        }
        close(b'}', out);
        Some(())
    }

    fn name_of<'t>(&self, tree: &'t Tree, pair: NodeId) -> Option<&'t [u8]> {
        let name = tree.get(pair, &self.name)?;
        match tree.kind(name) {
            _ if repeats_a_key(tree, pair) => None,
            Kind::String => Some(tree.string(name)),
            Kind::Integer => Some(tree.raw(name)),
            _ => None,
        }
    }

    /// Writes what a pair has beside its name: its value, or an object if it has other fields.
    fn write_rest(
        &self,
        tree: &Tree,
        pair: NodeId,
        write_value: WriteValue,
        out: &mut Vec<u8>,
    ) -> Option<()> {
        let rest = tree
            .children(pair)
            .filter(|&field| tree.key(field) != self.name);
        if rest.clone().any(|field| tree.key(field) != self.value) {
            out.push(b'{');
            rest.for_each(|field| copy_member(tree, field, out));
            close(b'}', out);
        } else if let Some(value) = tree.get(pair, &self.value) {
            write_value(tree, value, out)?;
        } else {
            out.extend_from_slice(b"null");
        }
        Some(())
    }
}

pub fn copy_value(tree: &Tree, value: NodeId, out: &mut Vec<u8>) -> Option<()> {
    out.extend_from_slice(tree.raw(value));
    Some(())
}
