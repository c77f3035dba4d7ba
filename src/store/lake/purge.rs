//! Takes what a load has excluded out of `_denest`, where `VACUUM` does not look.

use super::files::load_of;
use super::state::{LakeState, STATES, load_path, read_decided, to_json};
use super::transaction::Lake;
use crate::base::error::{Error, ErrorKind, Result};

/// Call it once the load is in all tables: until then readers need the `earlier` state.
pub fn purge_catalog(
    lake: &Lake,
    earlier: &LakeState,
    state: &LakeState,
    names: &[String],
) -> Result<()> {
    discard_earlier(lake, earlier, state)
        .and_then(|()| forget_names(lake, names))
        .map_err(|error| {
            let message = format!(
                "the tables have changed, but _denest may still have excluded values: {error}"
            );
            Error::new(ErrorKind::Unfinished, message).caused_by(error)
        })
}

/// The ledger has natural ids, and the state and the shapes have keys.
fn discard_earlier(lake: &Lake, earlier: &LakeState, state: &LakeState) -> Result<()> {
    let storage = lake.storage();
    for (folder, files) in &earlier.lists {
        let used = state.lists.get(folder).map_or(&[][..], Vec::as_slice);
        for file in files.iter().filter(|file| !used.contains(file)) {
            storage.discard(&file.path_in(folder));
        }
    }
    for file in storage.list(STATES)? {
        if load_of(&file.name).is_some_and(|load| load <= lake.last_load) {
            storage.discard(&format!("{STATES}/{}", file.name));
        }
    }
    Ok(())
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
