//! The PATH syntax: dotted keys, `*`, `**`, `.` and `"quoted keys"`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::json::{Kind, NodeId, ROOT, Tree, string};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Step {
    Key(Vec<u8>),
    AnyKey,
    AnyDepth,
}

/// A place in a document: dotted keys, with arrays passed through.
///
/// `*` is any one key, `**` any depth, `.` the document itself, and `"a.b"` a key with a dot.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Path {
    pub(crate) steps: Vec<Step>,
}

impl Path {
    pub(crate) fn of_keys<K: AsRef<[u8]>>(keys: impl IntoIterator<Item = K>) -> Self {
        Self {
            steps: keys
                .into_iter()
                .map(|key| Step::Key(key.as_ref().to_vec()))
                .collect(),
        }
    }

    pub(crate) fn with(&self, step: Step) -> Self {
        Self {
            steps: self.steps.iter().cloned().chain([step]).collect(),
        }
    }

    pub(crate) fn join(&self, below: &Path) -> Self {
        Self {
            steps: [&self.steps[..], &below.steps].concat(),
        }
    }

    /// The last step alone.
    pub(crate) fn last(&self) -> Self {
        Self {
            steps: Vec::from_iter(self.steps.last().cloned()),
        }
    }

    /// The keys, unless the path has a wildcard.
    pub(crate) fn keys(&self) -> Option<Vec<&[u8]>> {
        self.steps
            .iter()
            .map(|step| match step {
                Step::Key(key) => Some(key.as_slice()),
                _ => None,
            })
            .collect()
    }

    /// Whether the last step is a key, so that the path names its target and does not just sweep it up.
    pub(crate) fn ends_in_key(&self) -> bool {
        matches!(self.steps.last(), None | Some(Step::Key(_)))
    }

    pub(crate) fn starts_with_key(&self, key: &[u8]) -> bool {
        matches!(self.steps.first(), Some(Step::Key(first)) if first == key)
    }

    /// The keys as the name of a column or table.
    pub(crate) fn joined(&self, separator: &str) -> String {
        self.keys()
            .unwrap_or_default()
            .into_iter()
            .map(string::readable)
            .collect::<Vec<_>>()
            .join(separator)
    }

    /// The one value at a path that has no wildcard and passes through no array.
    pub(crate) fn find(&self, tree: &Tree) -> Option<NodeId> {
        self.find_below(tree, ROOT)
    }

    /// Like `find`, for a path that starts at a value inside the document.
    pub(crate) fn find_below(&self, tree: &Tree, start: NodeId) -> Option<NodeId> {
        self.steps.iter().try_fold(start, |node, step| match step {
            Step::Key(key) => tree.get(node, key),
            _ => None,
        })
    }

    /// The keys that lead to a node.
    pub(crate) fn of_node(tree: &Tree, node: NodeId) -> Self {
        let mut path = Self::default();
        let mut outer = ROOT;
        while let Some(inner) = tree
            .written_children(outer)
            .find(|&inner| tree.subtree(inner).contains(&node))
        {
            if tree.kind(outer) == Kind::Object {
                path.steps.push(Step::Key(tree.key(inner).to_vec()));
            }
            outer = inner;
        }
        path
    }

    /// How many values other than null a path with no wildcard has, passing through arrays.
    pub(crate) fn count_values(&self, tree: &Tree) -> usize {
        fn count(steps: &[Step], tree: &Tree, node: NodeId) -> usize {
            match (tree.kind(node), steps.split_first()) {
                (Kind::Array, _) => tree
                    .children(node)
                    .map(|element| count(steps, tree, element))
                    .sum(),
                (kind, None) => usize::from(kind != Kind::Null),
                (_, Some((Step::Key(key), rest))) => tree
                    .get(node, key)
                    .map_or(0, |inner| count(rest, tree, inner)),
                _ => 0,
            }
        }
        count(&self.steps, tree, ROOT)
    }

    /// The known path that is most like this one.
    pub(crate) fn nearest<'a>(
        &self,
        known: impl IntoIterator<Item = &'a Path>,
    ) -> Option<&'a Path> {
        let wanted = self.to_string().to_lowercase();
        let likeness = |path: &Path| {
            let text = path.to_string().to_lowercase();
            strsim::normalized_damerau_levenshtein(&wanted, &text)
                + f64::from(text.ends_with(&format!(".{wanted}")))
        };
        let short = known
            .into_iter()
            .filter(|path| path.to_string().len() < 400);
        short
            .map(|path| (likeness(path), path))
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .map(|(_, path)| path)
    }
}

impl FromStr for Path {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text == "." {
            return Ok(Self::default());
        }
        let invalid = |why: &str| Error::usage(format!("`{text}` is not a path: {why}"));
        // jq users write a leading dot.
        let mut rest = text.strip_prefix('.').unwrap_or(text);
        let mut steps = Vec::new();
        loop {
            let length = if rest.starts_with('"') {
                let mut tree = Tree::default();
                tree.parse_first(rest.as_bytes())
                    .map_err(|_| invalid("a quoted key must be a whole JSON string"))?;
                steps.push(Step::Key(tree.string(ROOT).to_vec()));
                tree.raw(ROOT).len()
            } else {
                let word = rest.split('.').next().unwrap_or_default();
                steps.push(match word {
                    "" => return Err(invalid("an empty key is written \"\"")),
                    "*" => Step::AnyKey,
                    "**" => Step::AnyDepth,
                    key => Step::Key(key.into()),
                });
                word.len()
            };
            if length == rest.len() {
                return Ok(Self { steps });
            }
            rest = rest[length..]
                .strip_prefix('.')
                .ok_or_else(|| invalid("a dot must follow a quoted key"))?;
        }
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.steps.is_empty() {
            return f.write_str(".");
        }
        for (position, step) in self.steps.iter().enumerate() {
            if position > 0 {
                f.write_str(".")?;
            }
            match step {
                Step::AnyKey => f.write_str("*")?,
                Step::AnyDepth => f.write_str("**")?,
                Step::Key(key) => match str::from_utf8(key) {
                    Ok(word) if needs_no_quotes(word) => f.write_str(word)?,
                    _ => f.write_str(&string::quoted(key))?,
                },
            }
        }
        Ok(())
    }
}

/// The keys without case and punctuation, for telling whether one path is a slip for another.
pub(crate) fn letters(steps: &[Step]) -> String {
    let mut letters = String::new();
    for step in steps {
        if let Step::Key(key) = step {
            let key = String::from_utf8_lossy(key).to_lowercase();
            letters.extend(key.chars().filter(|letter| letter.is_alphanumeric()));
        }
    }
    letters
}

fn needs_no_quotes(word: &str) -> bool {
    !matches!(word, "" | "*" | "**")
        && !word.contains(|c: char| c == '.' || c == '"' || c.is_control())
}

impl TryFrom<String> for Path {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Path> for String {
    fn from(path: Path) -> Self {
        path.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_prints_as_it_parses() {
        for text in [
            ".",
            "a",
            "a.*.b",
            "**",
            r#""a.b".c"#,
            r#""*""#,
            r#""""#,
            r#""\ud83c""#,
            "é x",
        ] {
            assert_eq!(text.parse::<Path>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn malformed_paths_are_refused() {
        for text in ["", "a..b", "a.", r#""a"b"#, r#""a"#] {
            assert!(text.parse::<Path>().is_err(), "{text}");
        }
    }
}
