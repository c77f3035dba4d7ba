//! `--newest`: the field that says which of two versions is the later one.

use std::cmp::Ordering;

use jiff::Timestamp;

use super::debezium::{LOG_POSITION, log_position};
use super::identity::required;
use crate::base::error::{Error, Result};
use crate::json::{Kind, NodeId, ROOT, Tree, mongo, number, string};
use crate::rules::choices::Envelope;
use crate::rules::path::Path;
use crate::rules::set::Rules;

/// The fields that an Elasticsearch bulk action gives its document.
const VERSION: &str = "_version";
const VERSION_TYPE: &str = "_version_type";

/// What orders the versions of a key.
pub enum VersionField<'r> {
    Newest(&'r Path),
    /// The version of a bulk action, where it has an external one.
    External,
}

impl<'r> VersionField<'r> {
    pub fn of(rules: &'r Rules) -> Option<Self> {
        let is_bulk = rules.envelope == Some(Envelope::Elasticsearch) && !rules.key.is_empty();
        let newest = rules.newest.as_ref().map(Self::Newest);
        newest.or(is_bulk.then_some(Self::External))
    }

    pub fn name(&self) -> String {
        match self {
            Self::Newest(path) => path.to_string(),
            Self::External => VERSION.to_owned(),
        }
    }

    pub fn read(&self, tree: &Tree) -> Result<Option<Recency>> {
        match self {
            Self::Newest(path) => Recency::of(tree, path).map(Some),
            Self::External => external_type(tree)
                .map(|_| Recency::of(tree, &Path::of_keys([VERSION])))
                .transpose(),
        }
    }
}

/// The fields of an envelope that order the versions of a key, though no rule names them.
pub(super) fn ordering_fields(rules: &Rules) -> Vec<Path> {
    match (rules.envelope, VersionField::of(rules)) {
        (Some(Envelope::Debezium), Some(_)) => {
            Vec::from(LOG_POSITION.map(|name| Path::of_keys(["source", name])))
        }
        (Some(Envelope::Elasticsearch), Some(_)) => {
            Vec::from([VERSION, VERSION_TYPE].map(|name| Path::of_keys([name])))
        }
        _ => Vec::new(),
    }
}

/// `external`, `external_gt` or `external_gte`.
fn external_type(tree: &Tree) -> Option<NodeId> {
    let node = tree.get(ROOT, VERSION_TYPE.as_bytes())?;
    tree.raw(node).starts_with(b"\"external").then_some(node)
}

/// The value of a version's `newest` field, and after it what settles a tie, each as a tab and `name=value`.
#[derive(Clone, Debug, PartialEq)]
pub struct Recency {
    text: Box<str>,
    value_length: u32,
    /// The value is a number, or a string that spells one.
    is_number: bool,
}

impl Recency {
    fn of(tree: &Tree, path: &Path) -> Result<Self> {
        let mut text = value_at(tree, path)?;
        let value_length = text.len();
        let version_type = external_type(tree).map(|node| (VERSION_TYPE, node));
        for (name, node) in log_position(tree).chain(version_type) {
            if let Some(value) = scalar_text(tree, node) {
                text.extend(["\t", name, "=", &string::readable(value)]);
            }
        }
        Ok(Self::new(text, value_length))
    }

    fn new(text: String, value_length: usize) -> Self {
        Self {
            is_number: number::kind_of(&text.as_bytes()[..value_length]).is_some(),
            value_length: value_length as u32,
            text: text.into(),
        }
    }

    pub fn from_text(text: &str) -> Self {
        let mut value = text;
        while let Some((before, detail)) = value.rsplit_once('\t')
            && let Some((name, _)) = detail.split_once('=')
            && (name == VERSION_TYPE || LOG_POSITION.contains(&name))
        {
            value = before;
        }
        Self::new(text.to_owned(), value.len())
    }

    /// What `from_text` takes.
    pub fn text(&self) -> &str {
        &self.text
    }

    fn value(&self) -> &str {
        &self.text[..self.value_length as usize]
    }

    fn detail(&self, name: &str) -> Option<&str> {
        let mut details = self.text[self.value_length as usize..].split('\t');
        details.find_map(|detail| detail.strip_prefix(name)?.strip_prefix('='))
    }

    /// Whether a version that comes later takes the place of an earlier one. It does unless the `newest`
    /// field says that it is older, and one that lacks the field is older than any that has it.
    ///
    /// As in Elasticsearch, an `external` version must be higher, and an action with no version always counts.
    pub fn supersedes(later: Option<&Self>, earlier: Option<&Self>) -> Result<bool> {
        match (later, earlier) {
            (Some(later), Some(earlier)) => Ok(match later.compare(earlier)? {
                Ordering::Equal => {
                    matches!(later.detail(VERSION_TYPE), None | Some("external_gte"))
                }
                order => order.is_gt(),
            }),
            (None, Some(earlier)) => Ok(earlier.detail(VERSION_TYPE).is_some()),
            (_, None) => Ok(true),
        }
    }

    fn compare(&self, other: &Self) -> Result<Ordering> {
        let order = self.compare_values(other)?;
        Ok(order.then_with(|| self.compare_positions(other)))
    }

    /// Numbers compare by value, timestamps with an offset by their instant, and other text by its bytes.
    fn compare_values(&self, other: &Self) -> Result<Ordering> {
        let (a, b) = (self.value(), other.value());
        match (self.is_number, other.is_number) {
            (true, true) => Ok(number::compare(a.as_bytes(), b.as_bytes())),
            (false, false) => Ok(match (a.parse::<Timestamp>(), b.parse::<Timestamp>()) {
                (Ok(a), Ok(b)) => a.cmp(&b),
                _ => a.cmp(b),
            }),
            _ => Err(Error::input(format!(
                "--newest cannot order a number and a text: {a} here, and {b} in the other version"
            ))),
        }
    }

    /// Each part of a position is a counter, such as `96` or `binlog.000003`, so the longer is the higher.
    fn compare_positions(&self, other: &Self) -> Ordering {
        let order = |name: &&str| {
            let (a, b) = (self.detail(name)?, other.detail(name)?);
            Some((a.len(), a).cmp(&(b.len(), b))).filter(|order| order.is_ne())
        };
        LOG_POSITION
            .iter()
            .find_map(order)
            .unwrap_or(Ordering::Equal)
    }
}

fn value_at(tree: &Tree, path: &Path) -> Result<String> {
    let mut node = required(tree, path.find(tree), path, "--newest field")?;
    // MongoDB wraps dates and long numbers in objects of one `$` key.
    while tree.kind(node) == Kind::Object
        && tree.children(node).count() == 1
        && tree.key(node + 1).starts_with(b"$")
    {
        node += 1;
        if tree.key(node) == b"$date"
            && let Some(date) = mongo::sortable_date(tree, node)
        {
            return Ok(date);
        }
    }
    let text = scalar_text(tree, node).ok_or_else(|| {
        Error::input(format!(
            "the --newest field {path} is neither a number nor a string"
        ))
    })?;
    Ok(string::readable(text).to_string())
}

fn scalar_text(tree: &Tree, node: NodeId) -> Option<&[u8]> {
    match tree.kind(node) {
        Kind::Integer | Kind::Decimal => Some(tree.raw(node)),
        Kind::String => Some(tree.string(node)),
        _ => None,
    }
}
