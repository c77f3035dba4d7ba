//! Brings a decided load into its Delta tables, a commit each, and then records their versions.
//!
//! Delta has no transaction across tables. But the decision lists each table's edit, and each commit names its load,
//! so whoever finds a load unfinished can finish it, and two who try at once do no harm.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::files::{Edit, FileRewrite, FileTable, Staging, Storage, names_present};
use super::log::{TableLog, TableVersion};
use super::state::{LakeState, TableVersions, read_json, to_json, versions_path};
use super::table_set::{OpenTable, read_lists};
use crate::base::error::{Error, Result};
use crate::base::monitor::Monitor;
use crate::base::parallel::map_waiting;

/// `prepared` has the tables on which this process has made the edits already. Returns whether files of the load
/// have been lost.
pub fn complete_load(
    storage: &Arc<dyn Storage>,
    log: &dyn TableLog,
    load: i64,
    state: &LakeState,
    mut prepared: BTreeMap<String, OpenTable>,
) -> Result<bool> {
    let completion = Completion {
        storage,
        log,
        load,
        has_lost_files: AtomicBool::new(false),
    };
    let mut versions: TableVersions =
        read_json(&**storage, &versions_path(load - 1))?.unwrap_or_default();
    let mut tasks = Vec::new();
    for (table, edit) in &state.edits {
        tasks.push((table, edit, prepared.remove(table)));
    }
    for (table, unchanged) in prepared {
        versions.extend(unchanged.version.map(|version| (table, version.number)));
    }
    versions.extend(map_waiting(tasks, |(table, edit, prepared)| {
        Ok((table.clone(), completion.commit(table, edit, prepared)?))
    })?);
    storage.create(&versions_path(load), &to_json(&versions)?)?;
    Ok(completion.has_lost_files.into_inner())
}

struct Completion<'a> {
    storage: &'a Arc<dyn Storage>,
    log: &'a dyn TableLog,
    load: i64,
    has_lost_files: AtomicBool,
}

impl Completion<'_> {
    fn commit(&self, table: &str, edit: &Edit, prepared: Option<OpenTable>) -> Result<u64> {
        if let Some(OpenTable { files, version }) = prepared
            && let Some(number) = self
                .log
                .commit(table, version.as_ref(), &files, self.load)?
        {
            return Ok(number);
        }
        let mut lost_on = None;
        loop {
            let base = self.log.read(table, None)?;
            let number = base.as_ref().map(|base| base.number);
            if lost_on.replace(number) == Some(number) {
                let error = Error::database("its next commit exists, and its log does not list it");
                return Err(error.about(self.storage.label(table)));
            }
            if let Some(base) = base.as_ref().filter(|base| base.load >= self.load) {
                return Ok(base.number);
            }
            let staging = Staging::new(Arc::clone(self.storage), self.load, 0);
            let files = self.edit_again(table, edit, base.as_ref(), &staging)?;
            // After a failure it is not known whether the commit was made, so its files must stay.
            let committed = self.log.commit(table, base.as_ref(), &files, self.load);
            if !matches!(committed, Ok(None)) {
                staging.release();
            }
            if let Some(number) = committed? {
                return Ok(number);
            }
        }
    }

    fn edit_again(
        &self,
        table: &str,
        edit: &Edit,
        base: Option<&TableVersion>,
        staging: &Staging,
    ) -> Result<FileTable> {
        let mut files = FileTable {
            found: base.map(|base| base.files.clone()).unwrap_or_default(),
            edit: edit.clone(),
            ..FileTable::default()
        };
        if let Some(base) = base.filter(|_| !edit.clears) {
            let required = base.require_partitions(edit.partition.as_ref());
            required.map_err(|error| error.about(self.storage.label(table)))?;
            files.edit.user_types = base.user_types(edit);
        }
        // A VACUUM may have taken them. The next load then finds their documents damaged, and writes them again.
        let listed = names_present(&**self.storage, table, &edit.added)?;
        let added = &mut files.edit.added;
        added.retain(|added| listed.contains(&added.name));
        if added.len() < edit.added.len() {
            self.has_lost_files.store(true, Relaxed);
        }
        let rewrite = FileRewrite {
            staging,
            folder: table,
            edit: &files.edit,
            gone: &read_lists(staging, &edit.gone)?,
            monitor: &Monitor::default(),
        };
        for file in files.found.iter().filter(|_| !edit.clears) {
            files.kept.extend(rewrite.apply(file)?);
        }
        base.map_or(Ok(()), |base| self.log.check(table, base, &files))?;
        Ok(files)
    }
}
