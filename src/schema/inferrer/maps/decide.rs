//! The rules by which evidence makes a map.

use super::codes::are_codes;
use super::evidence::{KeyStatistics, Values};
use super::generated::{are_generated, is_generated};
use super::keys::{
    digits, is_name_of_a_thing, is_number_or_hash, is_plain_word, is_scoped_package,
};
use crate::schema::survey::Node;

const NEVER: usize = usize::MAX;

/// Whether the objects of one site are maps. `nodes` are the paths that lead to it.
pub fn is_map(nodes: &[&Node], is_root: bool) -> bool {
    let evidence = KeyStatistics::of(nodes);
    if is_root {
        return is_root_map(&evidence);
    }
    has_data_keys(&evidence)
        || has_id_keys(&evidence)
        || has_code_keys(&evidence)
        || has_package_keys(&evidence)
        || has_many_keys(&evidence)
}

/// A document that is a map leaves its table with no columns, so it takes more.
fn is_root_map(evidence: &KeyStatistics) -> bool {
    let is_id = |key: &[u8]| matches!(key, b"id" | b"_id");
    let has_id = evidence
        .uses
        .iter()
        .any(|(key, &uses)| uses == evidence.objects && is_id(key));
    // `id` is also the code for Indonesian, and a word. Among many objects that are alike it is an entry.
    let is_id_an_entry = evidence.values == Values::AlikeObjects;
    if (has_id && !is_id_an_entry) || evidence.is_repeated() {
        return false;
    }
    if has_id_keys(evidence) {
        return true;
    }
    let is_new = !evidence.keys_come_again();
    let least = match evidence.values {
        _ if data_share(evidence) == 1.0 => 8,
        _ if is_new && (has_code_keys(evidence) || has_package_keys(evidence)) => 8,
        Values::AlikeObjects => 30,
        Values::Arrays => 100,
        Values::Scalars if is_new && !is_numbered(evidence) => {
            if evidence.share(is_plain_word) >= 0.8 {
                100
            } else {
                200
            }
        }
        _ => NEVER,
    };
    evidence.keys >= least
}

/// Fields can be named like `group/question` or `B01001_001E`, but then they come again, or differ in type.
fn data_share(evidence: &KeyStatistics) -> f64 {
    let trusts_names = !evidence.is_repeated() && evidence.values != Values::Mixed;
    evidence.share(|key| is_number_or_hash(key) || (trusts_names && is_name_of_a_thing(key)))
}

/// Whether most keys are numbered, such as `q1` to `q300`.
fn is_numbered(evidence: &KeyStatistics) -> bool {
    evidence.share(|key| digits(key) >= 1) >= 0.5
}

/// A lone key must be long, or a year.
fn has_data_keys(evidence: &KeyStatistics) -> bool {
    data_share(evidence) >= 0.8
        && (evidence.keys >= 2 || evidence.share(|key| key.len() >= 5 || digits(key) == 4) == 1.0)
}

/// Form builders name their fields with generated ids, but then those come again.
fn has_id_keys(evidence: &KeyStatistics) -> bool {
    !evidence.is_repeated()
        && (evidence.share(is_generated) >= 0.8 || are_generated(&evidence.key_list()))
}

/// Codes do come again. If they do so beside another key, they are the columns of a table of translations or prices.
fn has_code_keys(evidence: &KeyStatistics) -> bool {
    evidence.values != Values::Mixed && are_codes(&evidence.key_list(), !evidence.is_repeated())
}

/// One or two version ranges may be the fields `version`, or `from` and `to`.
fn has_package_keys(evidence: &KeyStatistics) -> bool {
    let has_scopes = evidence.values != Values::Mixed && evidence.share(is_scoped_package) >= 0.1;
    has_scopes
        || (evidence.values == Values::Scalars && evidence.has_version_ranges && evidence.keys >= 3)
}

/// The more alike the values are, the fewer keys it takes.
fn has_many_keys(evidence: &KeyStatistics) -> bool {
    let is_new = !evidence.keys_come_again();
    // If the keys vary between objects, if they are not repeated, and if some are plainly data.
    let (if_varied, if_unrepeated, if_data) = match evidence.values {
        Values::AlikeObjects if evidence.keys >= 50 => return true,
        Values::AlikeObjects if evidence.share(|key| digits(key) >= 3) >= 0.8 => (4, 3, 4),
        Values::AlikeObjects if is_new && evidence.common_fields >= 2 => (4, 8, 4),
        Values::AlikeObjects => (4, 20, 4),
        Values::Arrays => (30, 40, 4),
        Values::UnlikeObjects => (30, 60, 4),
        Values::Scalars if is_numbered(evidence) => (24, 1000, 8),
        Values::Scalars if is_new && evidence.share(is_plain_word) >= 0.8 => (24, 40, 8),
        Values::Scalars => (24, 150, 8),
        Values::Mixed => (200, NEVER, 200),
    };
    (evidence.keys >= if_varied && evidence.is_varied())
        || (evidence.keys >= if_unrepeated && !evidence.is_repeated())
        || (evidence.keys >= if_data && data_share(evidence) >= 0.2)
}
