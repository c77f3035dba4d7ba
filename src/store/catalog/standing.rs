//! What the log says of going back: which loads a restore has undone, and when a table last changed.

use super::as_of::AsOf;
use super::log::LoadRecord;
use super::state::Catalog;
use crate::base::error::{Error, Result};
use crate::reconcile::records::Root;

const RESTORE: &str = "restore --as-of ";

/// As the log shows it.
pub fn restore_command(as_of: &AsOf) -> String {
    match as_of {
        AsOf::Load(number) => format!("{RESTORE}{number}"),
        AsOf::Time(time) => format!("{RESTORE}{time}"),
    }
}

/// The loads that a table owes its state to, in order: neither the restores, nor the loads that those have undone.
pub fn standing_loads(log: &[LoadRecord], table: &str) -> Vec<LoadRecord> {
    let mut standing = Vec::new();
    let mut last = i64::MAX;
    for (position, load) in log.iter().enumerate().rev() {
        if load.load > last || !load.went_into(table) {
            continue;
        }
        let as_of = load.command.strip_prefix(RESTORE);
        let Some(as_of) = as_of.and_then(|text| text.parse::<AsOf>().ok()) else {
            standing.push(load.clone());
            continue;
        };
        // It fails if the table had had no load by that time.
        let resolved = as_of.resolve(&log[..position], [table]);
        last = resolved.map_or(0, |loads| loads[0]);
    }
    standing.reverse();
    standing
}

/// The last load after which a table had the documents that it had after `load`, as far as the log tells.
fn last_before_change(log: &[LoadRecord], table: &str, load: i64) -> i64 {
    let leaves_alone =
        |later: &&LoadRecord| !later.may_have_changed_documents() || !later.went_into(table);
    let later = log.iter().filter(|later| later.load > load);
    later
        .take_while(leaves_alone)
        .last()
        .map_or(load, |last| last.load)
}

impl Catalog<'_> {
    /// A load after which a root had the documents that it had after `load`, and whose state the store can give. One
    /// that has not changed since needs no history.
    pub fn reachable(&self, log: &[LoadRecord], root: &Root, load: i64) -> Result<i64> {
        let is_known = |&load: &i64| load == self.state.last_load || self.store.reaches(root, load);
        let mut same = load..=last_before_change(log, &root.name, load);
        same.find(is_known).ok_or_else(|| root.lacks_history())
    }
}

impl LoadRecord {
    pub(crate) fn may_have_changed_documents(&self) -> bool {
        let counts = &self.counts;
        counts.added + counts.updated + counts.removed + counts.superseded > 0
    }

    #[cfg(feature = "parquet")]
    pub(crate) fn is_restore(&self) -> bool {
        self.command.starts_with(RESTORE)
    }
}

impl Root {
    /// Whether its history has the versions that stood after this load.
    pub fn has_history_of(&self, load: i64) -> bool {
        self.history_since.is_some_and(|since| load >= since - 1)
    }

    pub fn lacks_history(&self) -> Error {
        let name = &self.name;
        match self.history_since {
            Some(since) => Error::database(format!(
                "the history of {name} reaches back only to load {}",
                since - 1
            )),
            None => Error::database(format!("{name} keeps no history"))
                .hint("add --history to its next load, and it keeps old versions from then on"),
        }
    }
}
