//! The names of the columns.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::places::LeafStep;
use crate::json::string;
use crate::schema::plan::Namespace;

const ID: &str = "__id__";

/// How the keys and positions on the way to a leaf make its column's name.
///
/// Later versions add fields, so end a literal with `..FlatNaming::default()`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(clippy::exhaustive_structs, reason = "built by literal")]
pub struct FlatNaming {
    /// Put before every name but `__id__`.
    pub prefix: String,
    /// Put between keys; `_` by default.
    pub separator: String,
    /// Use only the last key, where no other column would have the same.
    pub leaf_names: bool,
}

impl Default for FlatNaming {
    fn default() -> Self {
        Self {
            prefix: String::new(),
            separator: "_".into(),
            leaf_names: false,
        }
    }
}

impl FlatNaming {
    /// `__id__`, then a name for each leaf.
    pub(super) fn names(&self, leaves: &[Vec<LeafStep>]) -> Vec<String> {
        let mut names: Vec<String> = leaves.iter().map(|steps| self.join(steps)).collect();
        if self.leaf_names {
            self.shorten(leaves, &mut names);
        }
        // Every name that is free is taken before any substitute, the shortest path first.
        let mut taken = Namespace::default();
        taken.reserve(ID);
        let mut clashing = Vec::from_iter(0..leaves.len());
        clashing.sort_by_key(|&leaf| leaves[leaf].len());
        clashing.retain(|&leaf| !taken.reserve(&names[leaf]));
        for leaf in clashing {
            names[leaf] = taken.claim(&names[leaf]);
        }
        names.insert(0, ID.into());
        names
    }

    fn join(&self, steps: &[LeafStep]) -> String {
        let words = steps.iter().map(|step| match step {
            LeafStep::Key(key) => string::readable(key).into_owned(),
            LeafStep::Position(position) => position.to_string(),
        });
        let name = if steps.is_empty() {
            "value".to_owned()
        } else {
            words.collect::<Vec<_>>().join(&self.separator)
        };
        let needs_gap =
            self.prefix.ends_with(char::is_alphanumeric) && !self.prefix.ends_with(&self.separator);
        let gap = if needs_gap { &self.separator } else { "" };
        format!("{}{gap}{name}", self.prefix)
    }

    fn shorten(&self, leaves: &[Vec<LeafStep>], names: &mut [String]) {
        let mut short_names = Vec::new();
        let mut uses: HashMap<String, usize> = HashMap::default();
        for (steps, long) in leaves.iter().zip(&*names) {
            let last_key = steps
                .iter()
                .rposition(|step| matches!(step, LeafStep::Key(_)))
                .unwrap_or(0);
            let short = self.join(&steps[last_key..]);
            for name in BTreeSet::from([short.to_ascii_lowercase(), long.to_ascii_lowercase()]) {
                *uses.entry(name).or_default() += 1;
            }
            short_names.push(short);
        }
        for (name, short) in names.iter_mut().zip(short_names) {
            if uses[&short.to_ascii_lowercase()] == 1 {
                *name = short;
            }
        }
    }
}
