//! A change to a document or to a value in it, and its wording.

use std::fmt;

/// How many characters of a value a sentence shows.
const LONGEST: usize = 120;
/// How many of them stand before the first difference, where the start is left out.
const CONTEXT: usize = 30;

/// What has happened to a document, or to a value in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
#[expect(clippy::exhaustive_enums, reason = "in one version, or in both")]
pub enum ChangeKind {
    /// Only the new version has it.
    Added,
    /// Both have it, and it differs.
    Changed,
    /// Only the old version has it.
    Removed,
}

impl ChangeKind {
    pub(super) fn of<T>(old: &Option<T>, new: &Option<T>) -> Self {
        match (old, new) {
            (None, _) => Self::Added,
            (_, None) => Self::Removed,
            _ => Self::Changed,
        }
    }
}

/// One difference. It prints as `path: old → new`, with long values cut short.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ValueChange {
    /// Such as `customer.name`, `items[id=7].price` or `tags[0]`. `None` for a whole document.
    pub path: Option<String>,
    /// As JSON text; `None` where it is absent.
    pub old: Option<String>,
    /// As JSON text; `None` where it is absent.
    pub new: Option<String>,
}

impl ValueChange {
    /// Whether the value was added, changed or removed.
    pub fn kind(&self) -> ChangeKind {
        ChangeKind::of(&self.old, &self.new)
    }
}

impl fmt::Display for ValueChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let versions = [self.old.as_deref(), self.new.as_deref()];
        let start = match versions {
            [Some(old), Some(new)] => start_of_excerpts(old, new),
            _ => 0,
        };
        let [old, new] = versions.map(|text| text.map(|text| cut(text, start)));
        let Some(path) = &self.path else {
            return f.write_str(&old.or(new).unwrap_or_default());
        };
        let [old, new] = [old, new].map(|text| text.unwrap_or("(absent)".into()));
        write!(f, "{path}: {old} → {new}")
    }
}

/// Two long values are shown from shortly before their first difference.
fn start_of_excerpts(old: &str, new: &str) -> usize {
    if [old, new].map(|text| text.chars().nth(LONGEST)) == [None, None] {
        return 0;
    }
    let pairs = old.chars().zip(new.chars());
    match pairs.take_while(|(old, new)| old == new).count() {
        common if common > 2 * CONTEXT => common - CONTEXT,
        _ => 0,
    }
}

/// `start` counts characters.
fn cut(text: &str, start: usize) -> String {
    let mut rest = text.chars().skip(start);
    let mut shown = String::from(if start > 0 { "…" } else { "" });
    shown.extend(rest.by_ref().take(LONGEST));
    shown.extend(rest.next().map(|_| '…'));
    shown
}

/// A document that is added, changed or removed. Its texts are user data, so escape them for a terminal.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChangedDocument {
    /// Its root table.
    pub table: String,
    /// The fields of its key or its natural id, each with its value as JSON text. Empty if it has neither.
    pub key: Vec<(String, String)>,
    /// What has happened to it as a whole.
    pub kind: ChangeKind,
    /// An added or removed document has one, which holds all of it.
    pub changes: Vec<ValueChange>,
}

impl ChangedDocument {
    /// Its table and key, such as `orders id=2`.
    pub fn label(&self) -> String {
        let mut label = self.table.clone();
        for (field, value) in &self.key {
            label.extend([" ", field, "=", &cut(value, 0)]);
        }
        label
    }
}
