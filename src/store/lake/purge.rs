//! Takes what a load has excluded out of `_denest` and the tables' logs, where `VACUUM` does not look.

use std::collections::BTreeSet;

use super::state::{
    FORMAT, LakeState, TableVersions, load_path, read_decided, read_json, to_json, versions_path,
};
use super::transaction::Lake;
use crate::base::error::{Error, ErrorKind, Result};

/// Call it once the load is in all tables: until then readers need the state before it.
pub fn purge_catalog(lake: &Lake, state: &LakeState, names: &[String]) -> Result<()> {
    // The ledger has natural ids, and the state and the shapes have keys.
    discard_earlier_loads(lake, state)
        .and_then(|()| forget_names(lake, names))
        .map_err(|error| {
            let message = format!(
                "the tables have changed, but _denest or their logs may still have excluded or masked values: {error}"
            );
            Error::new(ErrorKind::Unfinished, message).caused_by(error)
        })
}

fn discard_earlier_loads(lake: &Lake, state: &LakeState) -> Result<()> {
    let spared = unaffected_tables(lake, state)?;
    let (load, oldest) = oldest_clean_state(lake, state)?;
    lake.discard_catalogs_before(load, &oldest)?;
    let Some(log) = &lake.log else {
        return Ok(());
    };
    let mut versions: TableVersions =
        read_json(lake.storage(), &versions_path(load))?.unwrap_or_default();
    versions.retain(|table, _| !spared.contains(table));
    let mut versions = versions.iter();
    versions.try_for_each(|(table, &version)| log.forget_before(table, version))
}

/// A purge that only repeats an earlier one leaves the loads since then within reach.
fn oldest_clean_state(lake: &Lake, present: &LakeState) -> Result<(i64, LakeState)> {
    let withholds_as_much = |earlier: &LakeState| {
        let mut pairs = present.roots.iter().zip(&earlier.roots);
        pairs.all(|(now, then)| !now.root.rules.hides_more_than(&then.root.rules))
    };
    let mut oldest = (lake.last_load + 1, present.clone());
    for load in (1..=lake.last_load).rev().filter(|_| lake.log.is_some()) {
        let decided = read_decided(lake.storage(), load)?;
        match read_json(lake.storage(), &decided.state)? {
            // A release that wrote an earlier format left traces.
            Some(state) if decided.format == FORMAT && withholds_as_much(&state) => {
                oldest = (load, state)
            }
            _ => break,
        }
    }
    Ok(oldest)
}

/// The tables that keep their whole logs: those of roots that withhold nothing, or that this load has left alone.
/// A table that no root has any more may have been anyone's.
fn unaffected_tables(lake: &Lake, state: &LakeState) -> Result<BTreeSet<String>> {
    let storage = lake.storage();
    let before: Option<LakeState> = match lake.last_load {
        0 => None,
        load => read_json(storage, &read_decided(storage, load)?.state)?,
    };
    let mut unaffected = BTreeSet::new();
    for (position, now) in state.roots.iter().enumerate() {
        let rules = &now.root.rules;
        let names = now.schema.tables.iter().map(|table| table.name.clone());
        let then = before.as_ref().and_then(|state| state.roots.get(position));
        let is_left_alone = then.is_some_and(|then| !rules.hides_more_than(&then.root.rules))
            && !names.clone().any(|name| state.edits.contains_key(&name));
        if is_left_alone || !rules.withholds_values() {
            unaffected.extend(names);
        }
    }
    Ok(unaffected)
}

fn forget_names(lake: &Lake, names: &[String]) -> Result<()> {
    let storage = lake.storage();
    for load in (1..=lake.last_load).filter(|_| !names.is_empty()) {
        let mut decided = read_decided(storage, load)?;
        if decided.record.forget_names(names) {
            let content = to_json(&decided)?;
            storage.discard(&load_path(load));
            storage.create(&load_path(load), &content)?;
        }
    }
    Ok(())
}
