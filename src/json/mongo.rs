//! MongoDB's wrappers, such as `{"$oid": ...}`, which stand for scalars.

use jiff::SignedDuration;
use jiff::civil::{DateTime, date};
use jiff::fmt::temporal::Pieces;

use super::number::{self, is_any_number};
use super::tree::{Kind, NodeId, Tree};

/// The one member of a wrapper, if the object is a well-formed one.
#[inline]
pub fn member(tree: &Tree, object: NodeId) -> Option<NodeId> {
    let member = object + 1;
    let size = tree.subtree(object).len();
    if !(2..=3).contains(&size)
        || tree.subtree(member).len() != size - 1
        || !tree.key(member).starts_with(b"$")
    {
        return None;
    }
    let is_text = tree.kind(member) == Kind::String && !tree.has_lone_surrogate(member);
    let is_valid = match tree.key(member) {
        b"$oid" => is_text,
        b"$date" => is_text || moment(tree, member).is_some(),
        b"$numberLong" | b"$numberInt" => is_text && plain_integer(tree.string(member)).is_some(),
        b"$numberDouble" | b"$numberDecimal" => is_text && is_any_number(tree.string(member)),
        _ => false,
    };
    is_valid.then_some(member)
}

/// The value of digits that are spelled as printing it would spell them.
pub fn plain_integer(text: &[u8]) -> Option<i64> {
    (number::kind_of(text) == Some(Kind::Integer) && text != b"-0")
        .then(|| number::to_integer(text))?
}

/// The milliseconds since 1970 of a `$date` that is given as a number.
pub fn milliseconds(tree: &Tree, date: NodeId) -> Option<i64> {
    if tree.kind(date) == Kind::Integer {
        return plain_integer(tree.raw(date));
    }
    let long = tree
        .get(date, b"$numberLong")
        .filter(|&long| tree.kind(long) == Kind::String)?;
    plain_integer(tree.string(long))
}

/// A `$date` in UTC. It is a civil time because a `Timestamp` ends a day before 9999-12-31, a common "never".
fn moment(tree: &Tree, value: NodeId) -> Option<DateTime> {
    if tree.kind(value) != Kind::String {
        let since_1970 = SignedDuration::from_millis(milliseconds(tree, value)?);
        return date(1970, 1, 1).at(0, 0, 0, 0).checked_add(since_1970).ok();
    }
    let pieces = Pieces::parse(tree.string(value)).ok()?;
    let offset = pieces
        .to_numeric_offset()
        .map_or(0, |offset| offset.seconds());
    let local = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    local
        .checked_sub(SignedDuration::from_secs(offset.into()))
        .ok()
}

/// The value of a `$date` as text that sorts by time, and that SQLite's date functions read.
pub fn sortable_date(tree: &Tree, value: NodeId) -> Option<String> {
    moment(tree, value).map(|moment| format!("{moment:.3}Z"))
}
