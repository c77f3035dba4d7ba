//! Compares the rules that a load brings with those that its table has.

use crate::base::error::{Question, Result};
use crate::reconcile::Mode;
use crate::reconcile::routing::other_table;
use crate::rules::{Path, PathRule, Rules};
use crate::schema::plan::{Nesting, Schema, StoredAs, changed_name};

/// What must happen to the stored documents before the load.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuleChange {
    None,
    /// They get ids from a key.
    Rekey,
    /// They all go, and the tables start afresh.
    Restart,
}

/// The path rules of `new` that `old` does not have.
pub fn added_rules(old: &Rules, new: &Rules) -> Vec<(Path, PathRule)> {
    let known = foldhash::HashSet::from_iter(old.by_path());
    let mut added = new.by_path();
    added.retain(|rule| !known.contains(rule));
    added
}

pub fn assess(
    old: &Rules,
    new: &Rules,
    schema: &Schema,
    has_documents: bool,
    mode: Mode,
) -> Result<RuleChange> {
    let is_rekeyed = old.key.is_empty() && !new.key.is_empty();
    let contradiction = contradiction(old, new, schema);
    // `--tidy` chooses under stored documents only if they are all to be replaced.
    let is_tidied_now = new.marks.tidied
        && !old.marks.tidied
        && mode == Mode::Replace
        && old.flags() != new.flags();
    let is_other_kind = old.document_flags() != new.document_flags() || is_tidied_now;
    if !has_documents {
        let must_restart = !schema.tables.is_empty() && (is_other_kind || contradiction.is_some());
        if must_restart {
            return Ok(RuleChange::Restart);
        }
        return Ok(RuleChange::None);
    }
    if is_other_kind && mode == Mode::Replace {
        return Ok(RuleChange::Restart);
    }
    let table = schema.root.clone();
    if is_other_kind {
        let other_table = other_table(&table, &new.records.clone().unwrap_or_default());
        return Err(Question::OtherRecords {
            table,
            was: old.records.as_ref().map(Path::to_string),
            other_table,
        }
        .into());
    }
    match contradiction {
        Some(rule) => Err(Question::RuleContradicts {
            rule,
            table,
            rebuild_flags: new.rebuild_flags(),
        }
        .into()),
        None if is_rekeyed => Ok(RuleChange::Rekey),
        None => Ok(RuleChange::None),
    }
}

/// The first new rule under which something stored would look different.
fn contradiction(old: &Rules, new: &Rules, schema: &Schema) -> Option<String> {
    let keys: Vec<String> = new.key.iter().map(|path| format!("--key {path}")).collect();
    let other_key = (!old.key.is_empty() && old.key != new.key).then(|| keys.join(" "));
    // What is inside JSON text does not show in the schema.
    let has_hidden = !old.keep_json.is_empty()
        || old.max_depth.is_some()
        || schema.is_full
        || schema.tables.iter().any(|table| table.is_full);
    let changes_rows = |(path, action): &(Path, PathRule)| {
        // Only the first list drops anything. A longer one keeps more of the documents to come.
        let widens = *action == PathRule::Only && !old.only.is_empty();
        let may_be_hidden = has_hidden && !matches!(action, PathRule::Type(_));
        !widens && (may_be_hidden || changes_stored(path, *action, schema))
    };
    let by_path = added_rules(old, new)
        .into_iter()
        .find(changes_rows)
        .map(|(path, action)| action.flag(&path).join(" "));
    let renaming = changed_name(old, new, schema).map(|rule| format!("--rename {rule}"));
    let for_all = new.changed_for_all_rows(old);
    let lineage = (new.lineage && !old.lineage).then(|| "--lineage".to_owned());
    let partitions = new
        .partition_by
        .as_ref()
        .filter(|_| new.partition_by != old.partition_by);
    let partitions = partitions.map(|rule| format!("--partition-by {rule}"));
    for_all
        .or(partitions)
        .or(lineage)
        .or(other_key)
        .or(by_path)
        .or(renaming)
}

fn changes_stored(path: &Path, action: PathRule, schema: &Schema) -> bool {
    let stored = schema.matches(path);
    let is_container = |stored: &StoredAs| !matches!(stored, StoredAs::Column { .. });
    let has_map = stored.contains(&StoredAs::Rows(Nesting::Map));
    match action {
        PathRule::Exclude | PathRule::KeepJson | PathRule::Carry => !stored.is_empty(),
        PathRule::Parse | PathRule::TryParse | PathRule::AsNumber | PathRule::AsObject => {
            !stored.iter().all(is_container) || (path.steps.is_empty() && action != PathRule::Parse)
        }
        PathRule::Unwrap
        | PathRule::Pivot
        | PathRule::Header
        | PathRule::Transpose
        | PathRule::Spread
        | PathRule::FlattenList
        | PathRule::MapOfLists
        | PathRule::AsList => !stored.is_empty() || path.steps.is_empty(),
        PathRule::Mask => schema.may_hold(path),
        PathRule::Only => true,
        PathRule::NoFlatten => stored.contains(&StoredAs::Inline),
        PathRule::Flatten => {
            stored.contains(&StoredAs::Rows(Nesting::Object)) || (has_map && path.ends_in_key())
        }
        PathRule::Share => stored.iter().any(is_container),
        PathRule::NoMap => has_map,
        PathRule::Map => {
            stored.contains(&StoredAs::Rows(Nesting::Object))
                || (!has_map && (path.steps.is_empty() || stored.iter().any(is_container)))
        }
        PathRule::Type(to) => stored.iter().any(|stored| {
            let StoredAs::Column { table, column } = *stored else {
                return false;
            };
            let types = schema.tables[table].columns[column].types;
            !types.is_empty() && !types.are_as_asked(to)
        }),
    }
}
