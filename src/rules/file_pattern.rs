//! `--from-path`: a pattern for the end of a file's path, whose names in braces become fields.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize};

use crate::base::error::{Error, Result};

/// A pattern such as `{channel}/{day}.json`, or `messages:{channel}/*.json` with the root table in front.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct FilePattern {
    text: String,
    pub(crate) table: Option<String>,
    /// It starts with `**/`.
    pub(crate) is_at_any_depth: bool,
    /// The pieces of each folder's name, and of the file's.
    names: Vec<Vec<PatternPiece>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum PatternPiece {
    Text(String),
    Field(String),
    Anything,
}

impl FilePattern {
    /// How many names of a path it matches.
    pub(crate) fn depth(&self) -> usize {
        self.names.len()
    }

    pub(crate) fn fields(&self) -> impl Iterator<Item = &str> {
        self.names.iter().flatten().filter_map(|piece| match piece {
            PatternPiece::Field(name) => Some(name.as_str()),
            _ => None,
        })
    }

    /// What every path that it matches has.
    pub(crate) fn fixed_text(&self) -> String {
        let mut fixed = String::new();
        for name in &self.names {
            fixed.push('/');
            for piece in name {
                if let PatternPiece::Text(text) = piece {
                    fixed += text;
                }
            }
        }
        fixed
    }

    /// Each field with its value, if the last of these names match.
    pub(crate) fn values(&self, names: &[impl AsRef<str>]) -> Option<Vec<(String, String)>> {
        let ending = &names[names.len().checked_sub(self.depth())?..];
        let mut values = Vec::new();
        for (pieces, name) in self.names.iter().zip(ending) {
            if !match_name(pieces, name.as_ref(), &mut values) {
                return None;
            }
        }
        Some(values)
    }

    /// For a rules file, where one pattern needs no brackets.
    pub(super) fn one_or_many<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Self>, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected a pattern, or a list of them")]
        enum OneOrMany {
            One(String),
            Many(Vec<String>),
        }
        let texts = match OneOrMany::deserialize(input)? {
            OneOrMany::One(text) => vec![text],
            OneOrMany::Many(texts) => texts,
        };
        let parse = |text: &String| text.parse().map_err(serde::de::Error::custom);
        texts.iter().map(parse).collect()
    }
}

/// A field takes as few characters as it can, but at least one.
fn match_name(pieces: &[PatternPiece], name: &str, values: &mut Vec<(String, String)>) -> bool {
    let Some((piece, later)) = pieces.split_first() else {
        return name.is_empty();
    };
    if let PatternPiece::Text(text) = piece {
        return name
            .strip_prefix(text.as_str())
            .is_some_and(|rest| match_name(later, rest, values));
    }
    let count = values.len();
    let shortest = usize::from(*piece != PatternPiece::Anything);
    for end in (shortest..=name.len()).filter(|&end| name.is_char_boundary(end)) {
        if match_name(later, &name[end..], values) {
            if let PatternPiece::Field(field) = piece {
                values.insert(count, (field.clone(), name[..end].to_owned()));
            }
            return true;
        }
    }
    false
}

fn pieces_of(mut name: &str) -> Result<Vec<PatternPiece>, &'static str> {
    let mut pieces = Vec::new();
    while !name.is_empty() {
        let text_length = name.find(['{', '}', '*']).unwrap_or(name.len());
        let (piece, rest) = if text_length > 0 {
            let (text, rest) = name.split_at(text_length);
            (PatternPiece::Text(text.into()), rest)
        } else if let Some(rest) = name.strip_prefix('*') {
            (PatternPiece::Anything, rest)
        } else {
            let (field, rest) = name
                .strip_prefix('{')
                .and_then(|inner| inner.split_once('}'))
                .filter(|(field, _)| !field.is_empty() && !field.contains('{'))
                .ok_or("braces enclose the name of a field, as in {day}.json")?;
            (PatternPiece::Field(field.into()), rest)
        };
        if text_length == 0
            && matches!(
                pieces.last(),
                Some(PatternPiece::Field(_) | PatternPiece::Anything)
            )
        {
            return Err(
                "text must stand between any two fields or stars, and `**/` only at the start",
            );
        }
        pieces.push(piece);
        name = rest;
    }
    Ok(pieces)
}

impl FromStr for FilePattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (table, path) = match text.split_once(':') {
            Some((table, path)) if !table.is_empty() && !table.contains(['/', '{', '*']) => {
                (Some(table.to_owned()), path)
            }
            _ => (None, text),
        };
        let mut names = Vec::new();
        for name in path.trim_start_matches("**/").split('/') {
            if !matches!(name, "" | ".") {
                names.push(pieces_of(name).map_err(Error::usage)?);
            }
        }
        if names.is_empty() || path.ends_with('/') {
            return Err(Error::usage(
                "a pattern ends with the name of a file, as in {channel}/*.json",
            ));
        }
        let pattern = Self {
            text: text.to_owned(),
            table,
            is_at_any_depth: path.starts_with("**/"),
            names,
        };
        for field in pattern.fields() {
            if pattern.fields().filter(|other| *other == field).count() > 1 {
                return Err(Error::usage(format!("the field {field} is named twice")));
            }
        }
        Ok(pattern)
    }
}

impl TryFrom<String> for FilePattern {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<FilePattern> for String {
    fn from(pattern: FilePattern) -> Self {
        pattern.text
    }
}

impl fmt::Display for FilePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
