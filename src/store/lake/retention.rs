//! Clears the catalogs of earlier loads out of `_denest`, where `VACUUM` does not look.
//!
//! A Delta lake keeps the catalog of a load for as long as the tables keep their versions of it.

use std::collections::BTreeSet;

use super::catalog_files::{holdings_list, journal, ledger_list, shape_list};
use super::files::load_of;
use super::state::{LakeState, STATES, TableVersions, read_decided, read_json, versions_path};
use super::transaction::Lake;
use crate::base::error::Result;

/// Not every `VACUUM` leaves a commit in the log, so every so many loads look anyway.
const LOADS_BETWEEN_LOOKS: i64 = 10;

impl Lake {
    /// Lets go of the catalogs of the loads whose tables are gone. Call it before this load's commits.
    pub(super) fn discard_vacuumed(&self) -> Result<()> {
        if self.log.is_none() || !self.may_have_been_vacuumed()? {
            return Ok(());
        }
        let states = self.storage().list(STATES)?;
        let oldest = states.iter().filter_map(|file| load_of(&file.name)).min();
        let loads = Vec::from_iter(oldest.unwrap_or(self.last_load)..self.last_load);
        let is_gone = |&load: &i64| matches!(self.open_past(load, |_| true), Ok(Err(_)));
        // A VACUUM takes the oldest versions, though the files of a very old one may all still be in use.
        let Some(&gone) = loads[..loads.partition_point(is_gone)].last() else {
            return Ok(());
        };
        let first_kept = read_decided(self.storage(), gone + 1)?.state;
        match read_json(self.storage(), &first_kept)? {
            Some(state) => self.discard_catalogs_before(gone + 1, &state),
            None => Ok(()),
        }
    }

    fn may_have_been_vacuumed(&self) -> Result<bool> {
        if self.last_load % LOADS_BETWEEN_LOOKS == 0 {
            return Ok(true);
        }
        let left: Option<TableVersions> =
            read_json(self.storage(), &versions_path(self.last_load))?;
        let left = left.unwrap_or_default();
        let state = self.state.borrow();
        let mut found = state.seen.iter();
        Ok(found.any(|(table, seen)| left.get(table) != Some(&seen.number)))
    }

    /// `state` is the one that `load` left.
    pub(super) fn discard_catalogs_before(&self, load: i64, state: &LakeState) -> Result<()> {
        let storage = self.storage();
        let mut used = BTreeSet::new();
        for (folder, files) in &state.lists {
            used.extend(files.iter().map(|file| file.path_in(folder)));
        }
        // The states go first, so that none is left without its lists.
        let mut folders = vec![STATES.to_owned(), journal::LIST.to_owned()];
        for root in &state.roots {
            folders.extend([ledger_list, holdings_list, shape_list].map(|list| list(root.root.id)));
        }
        for folder in folders {
            for file in storage.list(&folder)? {
                let path = format!("{folder}/{}", file.name);
                if load_of(&file.name).is_some_and(|own| own < load) && !used.contains(&path) {
                    storage.discard(&path);
                }
            }
        }
        Ok(())
    }
}
