//! Takes what a load has excluded out of `_denest` and the tables' logs, where `VACUUM` does not look.

use super::state::{
    FORMAT, LakeState, TableVersions, load_path, read_decided, read_json, to_json, versions_path,
};
use super::transaction::Lake;
use crate::base::error::{Error, ErrorKind, Result};
use crate::rules::Rules;

/// Call it once the load is in all tables: until then readers need the state before it.
pub fn purge_catalog(lake: &Lake, state: &LakeState, names: &[String]) -> Result<()> {
    // The ledger has natural ids, and the state and the shapes have keys.
    oldest_clean_state(lake, state)
        .and_then(|(load, oldest)| {
            lake.discard_catalogs_before(load, &oldest)?;
            forget_statistics(lake, state, load)
        })
        .and_then(|()| forget_names(lake, names))
        .map_err(|error| {
            let message = format!(
                "the tables have changed, but _denest or their logs may still have excluded or masked values: {error}"
            );
            Error::new(ErrorKind::Unfinished, message).caused_by(error)
        })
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

/// Clears the versions before a load from the logs, except those of roots that withhold nothing.
fn forget_statistics(lake: &Lake, state: &LakeState, load: i64) -> Result<()> {
    let Some(log) = &lake.log else {
        return Ok(());
    };
    let mut versions: TableVersions =
        read_json(lake.storage(), &versions_path(load))?.unwrap_or_default();
    for root in &state.roots {
        if !root.root.rules.hides_more_than(&Rules::default()) {
            for table in &root.schema.tables {
                versions.remove(&table.name);
            }
        }
    }
    let mut versions = versions.iter();
    versions.try_for_each(|(table, &version)| log.forget_before(table, version))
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
