//! What `schema` shows of a column.

use serde::Serialize;

use crate::base::value::Value;
use crate::base::words::excerpt;
use crate::rules::PinnedType;
use crate::schema::plan::{ColumnId, Encoding};

/// A column as the destination has it.
pub struct StoredColumn {
    pub name: String,
    pub declared: &'static str,
    /// The column of the plan whose values it holds.
    pub column: Option<ColumnId>,
    /// Where a column of the plan has fields of one type each, its types in their order. Only its first field has them.
    pub field_types: Option<Vec<PinnedType>>,
    pub profile: Option<ColumnProfile>,
}

/// What a column holds.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct ColumnProfile {
    /// The rows in which it is not NULL.
    pub filled: i64,
    /// A few common values, as JSON.
    pub examples: Vec<String>,
}

impl ColumnProfile {
    pub(crate) fn new(filled: i64, sample: &[String]) -> Self {
        Self {
            filled,
            examples: most_common(sample),
        }
    }
}

/// A value as JSON, cut short.
pub fn example(value: Value, is_boolean: bool) -> Option<String> {
    if value == Value::Null {
        return None;
    }
    let mut text = Vec::new();
    let encoding = if is_boolean {
        Encoding::Bool
    } else {
        Encoding::Text
    };
    encoding.write(value, &mut text);
    Some(excerpt(&text))
}

/// Up to three; of equally common ones, the earliest.
fn most_common(values: &[String]) -> Vec<String> {
    let mut counts: foldhash::HashMap<&str, usize> = Default::default();
    let mut distinct = Vec::new();
    for value in values {
        let count = counts.entry(value).or_default();
        if *count == 0 {
            distinct.push(value);
        }
        *count += 1;
    }
    distinct.sort_by_key(|value| std::cmp::Reverse(counts[value.as_str()]));
    distinct.into_iter().take(3).cloned().collect()
}
