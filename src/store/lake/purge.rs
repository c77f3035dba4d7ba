//! Takes what a load has excluded out of `_denest`, where `VACUUM` does not look.

use super::state::{LakeState, load_path, read_decided, to_json};
use super::transaction::Lake;
use crate::base::error::{Error, ErrorKind, Result};

/// Call it once the load is in all tables: until then readers need the state before it.
pub fn purge_catalog(lake: &Lake, state: &LakeState, names: &[String]) -> Result<()> {
    // The ledger has natural ids, and the state and the shapes have keys.
    lake.discard_catalogs_before(lake.last_load + 1, state)
        .and_then(|()| forget_names(lake, names))
        .map_err(|error| {
            let message = format!(
                "the tables have changed, but _denest may still have excluded or masked values: {error}"
            );
            Error::new(ErrorKind::Unfinished, message).caused_by(error)
        })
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
