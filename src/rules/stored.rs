//! Rules as a catalog or a plan stores them: the keys of a rules file, and beside them the marks of `--tidy`.
//!
//! `Rules` alone leaves out its marks, so each stored field of that type has `#[serde(with = "stored")]`.

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::marks::TidyMarks;
use super::path::Path;
use super::set::Rules;

/// For a column that holds nothing else.
#[derive(Serialize, Deserialize)]
#[serde(transparent)]
pub struct StoredRules(#[serde(with = "self")] pub Rules);

/// The fields of one object. `First` takes its keys out before `Second` sees the rest.
#[derive(Serialize, Deserialize)]
struct MergedFields<First, Second> {
    #[serde(flatten)]
    first: First,
    #[serde(flatten)]
    second: Second,
    /// The mark of that name. It is there whenever `unwrap` is, unless 0.2.0 has stored the rules.
    #[serde(rename = "narrow-unwrap", skip_serializing_if = "Option::is_none")]
    narrow_unwrap: Option<Vec<Path>>,
}

pub fn serialize<S: Serializer>(rules: &Rules, output: S) -> Result<S::Ok, S::Error> {
    let joined = MergedFields {
        first: rules,
        second: &rules.marks,
        narrow_unwrap: (!rules.unwrap.is_empty()).then(|| rules.marks.narrow_unwrap.clone()),
    };
    joined.serialize(output)
}

pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Rules, D::Error> {
    // Flattened itself, `Rules` would pass over a rule that it does not know.
    let joined = MergedFields::<TidyMarks, Value>::deserialize(input)?;
    let mut rules = Rules::deserialize(joined.second).map_err(serde::de::Error::custom)?;
    rules.marks = joined.first;
    rules.marks.narrow_unwrap = joined.narrow_unwrap.unwrap_or_else(|| rules.unwrap.clone());
    Ok(rules)
}
