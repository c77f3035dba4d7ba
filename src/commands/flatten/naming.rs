//! The names of the columns.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::places::LeafStep;
use crate::json::string;
use crate::rules::Path;
use crate::schema::plan::{ColumnRole, Namespace, Speller};

/// Which columns a list has, and how the names and positions on the way to a leaf make its column's name.
///
/// Later versions add fields, so end a literal with `..FlatNaming::default()`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(clippy::exhaustive_structs, reason = "built by literal")]
pub struct FlatNaming {
    /// Put before the name of every column of the documents' own.
    pub prefix: String,
    /// Put between the parts of a name; `_` by default.
    pub separator: String,
    /// Use only the last field's name, where no other column would have the same.
    pub leaf_names: bool,
    /// A row for each element of the list there, and of those on the way to it, with the fields of its ancestors.
    /// Of several paths, each must lead to the longest.
    pub unwind: Vec<Path>,
    /// Put the scalars of a list in one cell, with this between them. One that holds it is quoted, as in CSV.
    pub join_lists: Option<String>,
}

impl Default for FlatNaming {
    fn default() -> Self {
        Self {
            prefix: String::new(),
            separator: "_".into(),
            leaf_names: false,
            unwind: Vec::new(),
            join_lists: None,
        }
    }
}

/// The keys and positions on the way to a leaf, as the rules spell them.
#[derive(Default)]
struct LeafWords {
    words: Vec<String>,
    /// Its position among the words.
    last_key: usize,
    is_renamed: bool,
}

impl LeafWords {
    /// A `rename` rule stands for the keys since the last position, as it does for those of a row.
    fn of(steps: &[LeafStep], speller: &Speller) -> Self {
        let mut leaf = Self::default();
        let mut at = speller.matcher.start();
        for run in steps.split_inclusive(|step| matches!(step, LeafStep::Position(_))) {
            let keys = run.iter().filter_map(|step| match step {
                LeafStep::Key(key) => Some(*key),
                LeafStep::Position(_) => None,
            });
            let path = Path::of_keys(keys.clone());
            let renamings = speller.renamings(std::slice::from_ref(&at), &path);
            leaf.is_renamed |= !renamings.is_empty();
            let words = speller.words(&path, renamings.first());
            for word in words.keys().unwrap_or_default() {
                leaf.last_key = leaf.words.len();
                leaf.words.push(string::readable(word).into_owned());
            }
            if let Some(LeafStep::Position(position)) = run.last() {
                leaf.words.push(position.to_string());
            }
            at = keys.fold(at, |at, key| speller.matcher.step(&at, key));
        }
        leaf
    }
}

impl FlatNaming {
    /// The columns before those of the leaves.
    pub(super) fn first_names(&self) -> &'static [&'static str] {
        if self.unwind.is_empty() {
            &["__id__"]
        } else {
            &["__id__", "__index__"]
        }
    }

    /// The first names, then one for each leaf, and then those of the lineage if there is one.
    pub(super) fn names(
        &self,
        leaves: &[Vec<LeafStep>],
        speller: &Speller,
        has_lineage: bool,
    ) -> Vec<String> {
        let leaves = Vec::from_iter(leaves.iter().map(|steps| LeafWords::of(steps, speller)));
        let mut names: Vec<String> = leaves.iter().map(|leaf| self.join(&leaf.words)).collect();
        if self.leaf_names {
            self.shorten(&leaves, &mut names);
        }
        // Every name that is free is taken before any substitute, one that a rule gives first, and then the shortest.
        let mut taken = Namespace::default();
        let mut lineage = Vec::new();
        if has_lineage {
            lineage.extend(ColumnRole::LINEAGE.map(|(_, name)| name));
        }
        for name in self.first_names().iter().chain(&lineage) {
            taken.reserve(name);
        }
        let mut clashing = Vec::from_iter(0..leaves.len());
        clashing.sort_by_key(|&leaf| (!leaves[leaf].is_renamed, leaves[leaf].words.len()));
        clashing.retain(|&leaf| !taken.reserve(&names[leaf]));
        for leaf in clashing {
            names[leaf] = taken.claim(&names[leaf]);
        }
        names.splice(..0, self.first_names().iter().map(|&name| name.into()));
        names.extend(lineage.into_iter().map(Into::into));
        names
    }

    fn join(&self, words: &[String]) -> String {
        let name = if words.is_empty() {
            "value".to_owned()
        } else {
            words.join(&self.separator)
        };
        let needs_gap =
            self.prefix.ends_with(char::is_alphanumeric) && !self.prefix.ends_with(&self.separator);
        let gap = if needs_gap { &self.separator } else { "" };
        format!("{}{gap}{name}", self.prefix)
    }

    fn shorten(&self, leaves: &[LeafWords], names: &mut [String]) {
        let mut short_names = Vec::new();
        let mut uses: HashMap<String, usize> = HashMap::default();
        for (leaf, long) in leaves.iter().zip(&*names) {
            let short = self.join(&leaf.words[leaf.last_key..]);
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
