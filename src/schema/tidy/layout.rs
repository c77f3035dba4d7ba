//! The rules that change the tables, and leave the documents as they are.

use std::collections::{BTreeMap, BTreeSet};

use super::arrays::{ArrayUse, use_of};
use super::lists::{lists_of_one, wants_keyed_lists, wants_list};
use super::look::{Look, plan_for_looking};
use super::places::{SurveyedPath, places};
use super::times::TimestampSpellings;
use crate::rules::{ColumnType, Names, Path, Rules, Step};
use crate::schema::inferrer::Inference;
use crate::schema::plan::{Limits, Link, Schema, TimeTypes};

/// Past so many paths that end in one key, one pattern stands for them all, if they all agree.
const FEW_PATHS: usize = 3;
/// More rules for one key than this would be of no use to read.
const MOST_PATHS: usize = 12;
/// Data in which more keys than this hold themselves is a tree, whose paths never end.
const MOST_RECURSIVE_KEYS: usize = 3;
/// Half of what SQLite allows, so that later loads have room.
const MOST_COLUMNS: usize = 1000;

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
    let flatten_list = lists_of_one(&places, &given);
    places.retain(|place| !place.is_ruled);
    let with_use = |wanted| patterns(&places, |place| Some(use_of(place)? == wanted));
    let map_of_lists = patterns(&places, |place| wants_keyed_lists(place, &given));
    let rules = given.merged(&Rules {
        as_list: patterns(&places, wants_list),
        map_of_lists,
        flatten_list,
        types: timestamps
            .into_iter()
            .map(|path| (path, ColumnType::TryTimestamp))
            .collect(),
        keep_json: with_use(ArrayUse::Vector),
        spread: with_use(ArrayUse::Point),
        ..Rules::default()
    });
    if rules.names.is_some() {
        return flat_if_better(look, &places, rules);
    }
    let mut by_place = rules.clone();
    by_place.names = Some(Names::Place);
    let mut apart = flat_if_better(look, &places, by_place);
    match apart.outcome.as_ref().map(|outcome| &outcome.plan.schema) {
        Some(schema) if is_tree(schema) => return flat_if_better(look, &places, rules),
        Some(schema) if schema.tables.len() > 1 => {}
        _ => apart.rules.names = None,
    }
    apart
}

fn flat_if_better(look: &Look, places: &[SurveyedPath], rules: Rules) -> ChosenLayout {
    let outcome = tables_under(look, &rules);
    let flat = outcome
        .as_ref()
        .and_then(|outcome| flattened(look, places, &rules, &outcome.plan.schema));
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
    let flat = rules.clone().merged(&Rules {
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

/// Whether many different names nest in themselves. The places in such data never end.
fn is_tree(schema: &Schema) -> bool {
    let recursive = schema.tables.iter_enumerated().filter(|(id, table)| {
        let leads_back = |link: &Link| link.table == *id && !link.path.steps.is_empty();
        table.links.iter().any(leads_back)
            || table.parents.iter().filter(|&parent| parent != id).count() > 1
    });
    let names = recursive.map(|(_, table)| table.key.keys_upwards().next());
    schema.is_full || BTreeSet::from_iter(names).len() > MOST_RECURSIVE_KEYS
}
