//! The rules that change the tables, and leave the documents as they are.

use std::collections::{BTreeMap, BTreeSet};

use super::arrays::{ArrayUse, use_of};
use super::lists::wants_list;
use super::look::{Look, plan_for_looking};
use super::places::{SurveyedPath, places};
use super::times::TimestampSpellings;
use crate::rules::{ColumnType, Name, Names, Path, Rules, Step};
use crate::schema::inferrer::Inference;
use crate::schema::plan::{Limits, Schema, TimeTypes};

/// Past so many paths that end in one key, one pattern stands for them all, if they all agree.
const FEW_PATHS: usize = 3;
/// More rules for one key than this would be of no use to read.
const MOST_PATHS: usize = 12;
/// Data in which more keys than this hold themselves is a tree, whose paths never end.
const MOST_RECURSIVE_KEYS: usize = 3;
/// Half of what SQLite allows, so that later loads have room.
const MOST_COLUMNS: usize = 1000;

/// The name of a table needs the keys before one of these.
const VAGUE: &str =
    "data items item values value list nodes edges results entries elements rows records content";

pub struct ChosenLayout {
    pub rules: Rules,
    /// What a load would make under them.
    pub outcome: Option<Inference>,
}

pub fn choose_layout(look: &Look, given: Rules) -> ChosenLayout {
    let mut places = places(&look.folded.root, &given);
    let mut timestamps = Vec::new();
    // A destination with a type for them detects them, and needs no rule.
    if given.detects_times() && look.plan.time_types == TimeTypes::None {
        let spellings = TimestampSpellings::of(&places, &given);
        timestamps = patterns(&places, |place| spellings.want_rule(place));
    }
    places.retain(|place| !place.is_ruled);
    let with_use = |wanted| patterns(&places, |place| Some(use_of(place)? == wanted));
    let rules = given.merged(&Rules {
        types: timestamps
            .into_iter()
            .map(|path| (path, ColumnType::TryTimestamp))
            .collect(),
        keep_json: with_use(ArrayUse::Vector),
        spread: with_use(ArrayUse::Point),
        as_list: patterns(&places, wants_list),
        ..Rules::default()
    });
    let outcome = tables_under(look, &rules);
    let flat = outcome
        .as_ref()
        .and_then(|outcome| flattened(look, &places, &rules, &outcome.plan.schema));
    flat.unwrap_or(ChosenLayout { rules, outcome })
}

/// The paths of the places that want a rule. `wants` gives `None` where the rule would have no effect.
fn patterns(places: &[SurveyedPath], wants: impl Fn(&SurveyedPath) -> Option<bool>) -> Vec<Path> {
    let mut by_key: BTreeMap<Path, [BTreeSet<&Path>; 2]> = BTreeMap::new();
    for place in places {
        if let Some(is_wanted) = wants(place) {
            by_key.entry(place.path.last()).or_default()[usize::from(is_wanted)]
                .insert(&place.path);
        }
    }
    let mut patterns = Vec::new();
    for (key, [unwanted, wanted]) in by_key {
        if wanted.len() > FEW_PATHS && unwanted.is_empty() && key.ends_in_key() {
            patterns.push(anywhere(&key));
        } else if wanted.len() <= MOST_PATHS {
            patterns.extend(wanted.into_iter().cloned());
        }
    }
    patterns
}

fn anywhere(key: &Path) -> Path {
    Path::default().with(Step::AnyDepth).join(key)
}

/// The rules with one-to-one objects as columns, if that gives fewer tables, and none too wide.
fn flattened(
    look: &Look,
    places: &[SurveyedPath],
    rules: &Rules,
    before: &Schema,
) -> Option<ChosenLayout> {
    let mut recursive_keys = BTreeSet::new();
    for place in places.iter().filter(|place| place.node.counts.objects > 0) {
        if let Some((key @ Step::Key(_), outer)) = place.path.steps.split_last()
            && outer.ends_with(std::slice::from_ref(key))
        {
            recursive_keys.insert(anywhere(&place.path.last()));
        }
    }
    if recursive_keys.len() > MOST_RECURSIVE_KEYS {
        return None;
    }
    let mut flat = rules.clone().merged(&Rules {
        flatten: vec![anywhere(&Path::default())],
        no_flatten: recursive_keys.into_iter().collect(),
        ..Rules::default()
    });
    let outcome = tables_under(look, &flat)?;
    let after = &outcome.plan.schema;
    if after.tables.len() >= before.tables.len() || widest(after) > widest(before).max(MOST_COLUMNS)
    {
        return None;
    }
    if flat.names.is_none() && has_clear_last_keys(after) {
        flat.names = Some(Names::Short);
    }
    Some(ChosenLayout {
        rules: flat,
        outcome: Some(outcome),
    })
}

/// What a load of the documents would make under other layout rules.
fn tables_under(look: &Look, rules: &Rules) -> Option<Inference> {
    let plan = plan_for_looking(&look.plan.schema.root, rules, &look.plan.column_kinds);
    plan.infer(&look.survey, &Limits::sqlite()).ok()
}

fn widest(schema: &Schema) -> usize {
    let widths = schema.tables.iter().map(|table| table.columns.len());
    widths.max().unwrap_or(0)
}

/// Whether some tables have a prefix, and each would be told by its last key alone.
fn has_clear_last_keys(schema: &Schema) -> bool {
    let mut names = BTreeSet::new();
    let mut has_prefix = false;
    for keys in schema
        .tables
        .iter()
        .filter_map(|table| table.key.steps.last())
    {
        let name = Name::of(keys.last().joined("").as_bytes());
        let is_prefixed = keys.steps.len() > 1;
        if !names.insert(name.joined()) || (is_prefixed && name.is(VAGUE)) {
            return false;
        }
        has_prefix |= is_prefixed;
    }
    has_prefix
}
