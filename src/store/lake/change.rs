//! One change to a lake, from opening it to its commit. Whoever loses the race for a load's number starts again.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::catalog_files::{journal, merge_small_lists};
use super::delta_commit::complete_load;
use super::draft_folder::DraftFolder;
use super::files::{LocalFolder, Output, is_list, load_of};
use super::location::Location;
use super::open::Opening;
use super::purge::purge_catalog;
use super::state::{
    Decided, FORMAT, GONE, LakeFormat, LakeState, STATES, last_decided, load_path, to_json,
};
use super::transaction::Lake;
use crate::base::error::{Error, ErrorKind, Result};
use crate::rows::columnar::{FileFormat, arrow_schema};
use crate::store::catalog::LoadRecord;

/// Runs `work` and commits what it did, unless it gives no record for the log.
pub fn change<T>(
    opening: &Opening,
    is_dry_run: bool,
    mut work: impl FnMut(&mut Lake) -> Result<(T, Option<LoadRecord>)>,
) -> Result<T> {
    let opening = &Opening {
        is_dry_run,
        ..opening.clone()
    };
    loop {
        let attempt = opening.unless_overtaken(|| {
            let mut change = Change::begin(opening)?;
            match work(&mut change.lake)? {
                (outcome, Some(record)) => Ok(change.commit(record)?.then_some(outcome)),
                (outcome, None) => Ok(Some(outcome)),
            }
        });
        if let Some(outcome) = attempt? {
            return Ok(outcome);
        }
    }
}

/// Dropping it without a commit leaves the lake as it was.
struct Change {
    lake: Lake,
    found_state: LakeState,
    /// Where a Parquet folder is built.
    draft: Option<DraftFolder>,
    _new_folder: Option<NewFolder>,
}

/// A folder that was not there, and goes again if nothing is left in it.
struct NewFolder(std::path::PathBuf);

impl Drop for NewFolder {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir(&self.0);
    }
}

impl Change {
    fn begin(opening: &Opening) -> Result<Self> {
        let location = &opening.location;
        let mut storage = location.storage()?;
        let mut found = opening.find(&*storage)?;
        let path = location.resolved()?;
        let mut draft = None;
        if found.format == LakeFormat::Parquet {
            if std::env::current_dir().is_ok_and(|current| current.starts_with(&path)) {
                return Err(Error::usage(
                    "a Parquet folder is replaced whole, so run this from outside it",
                )
                .about(location.label()));
            }
            let folder = DraftFolder::beside(&path).map_err(|error| {
                Error::from(error)
                    .about(location.label())
                    .hint("the tables are built in the folder above, so that must be writable")
            })?;
            storage = Arc::new(LocalFolder {
                path: folder.path.clone(),
                label: location.label(),
            });
            found.last_decided = last_decided(&*storage)?;
            draft = Some(folder);
        }
        let note = opening.finish_last_load(&storage, &found)?;
        let is_new_folder = matches!(location, Location::Folder(_)) && !path.exists();
        let mut lake = opening.open(storage, found.last_decided, found)?;
        lake.notes.extend(note);
        let found_state = lake.state.borrow().clone();
        Ok(Self {
            lake,
            found_state,
            draft,
            _new_folder: is_new_folder.then(|| NewFolder(path)),
        })
    }

    /// Returns false if another has changed the lake meanwhile.
    fn commit(&self, record: LoadRecord) -> Result<bool> {
        let lake = &self.lake;
        lake.tables.monitor.begin("committing", None);
        lake.write_catalog()?;
        let mut state = self.new_state()?;
        // That nothing had changed by a given time is worth knowing, and so is that loads are undone.
        if self.draft.is_none()
            && !record.is_dated()
            && !record.is_restore()
            && state.edits.is_empty()
            && without_times(&state)? == without_times(&self.found_state)?
        {
            return Ok(true);
        }
        if lake.log.is_some() {
            journal::write(&lake.tables, &mut state, record.purged_names.is_some())?;
        }
        merge_small_lists(&lake.tables)?;
        self.note_lists(&mut state);
        let storage = &lake.tables.staging.storage;
        let load = lake.last_load + 1;
        let (_, state_path) = lake.tables.staging.new_file(STATES, "json");
        storage.create(&state_path, &to_json(&state)?)?;
        let mut at = record.at.clone();
        if at.is_empty() {
            at = jiff::Timestamp::now()
                .strftime("%Y-%m-%dT%H:%M:%SZ")
                .to_string();
        }
        let purged_names = record.purged_names.clone();
        let decided = to_json(&Decided {
            format: FORMAT,
            to: lake.format,
            record: LoadRecord { at, ..record },
            state: state_path.clone(),
        })?;
        lake.tables.monitor.check()?;

        // After a failure it is not known whether the load was decided, so its files must stay.
        let has_won = storage.create(&load_path(load), &decided);
        if matches!(has_won, Ok(false)) {
            return Ok(false);
        }
        let staged = lake.tables.staging.release();
        has_won.map_err(|error| match lake.format {
            LakeFormat::Parquet => error,
            LakeFormat::Delta => unfinished(error, "may be"),
        })?;
        self.discard_unused(&state, state_path, staged);
        // A failure costs only room, and a later load tries again.
        let _ = lake.discard_vacuumed();
        if let Some(log) = &lake.log {
            complete_load(storage, &**log, load, &state, lake.tables.open.take())
                .map_err(|error| unfinished(error, "is"))?;
        }
        if let Some(names) = purged_names {
            purge_catalog(lake, &state, &names)?;
        }
        let Some(draft) = &self.draft else {
            return Ok(true);
        };
        draft
            .publish(|| Ok(last_decided(&*lake.location.storage()?)? == lake.last_load))
            .map_err(|error: Error| error.about(lake.location.label()))
    }

    fn new_state(&self) -> Result<LakeState> {
        let lake = &self.lake;
        let mut state = lake.state.borrow().clone();
        let planned = state.roots.iter().flat_map(|root| &root.schema.tables);
        let live: BTreeSet<&str> = planned.map(|table| table.name.as_str()).collect();
        for (name, open) in lake.tables.open.borrow_mut().iter_mut() {
            let files = &mut open.files;
            if is_list(name) {
                continue;
            }
            let has_files = files.files().next().is_some();
            let old_fields = state.tables.insert(name.clone(), files.edit.fields.clone());
            let old_partition = match files.edit.partition.clone() {
                Some(column) => state.partitions.insert(name.clone(), column),
                None => state.partitions.remove(name),
            };
            let has_other_fields = old_fields.as_ref() != Some(&files.edit.fields)
                || old_partition != files.edit.partition;
            match (&lake.log, &open.version) {
                (None, _) if has_files => {}
                (None, _) if live.contains(name.as_str()) => {
                    // A reader needs a file to learn the columns from.
                    let format = FileFormat::new(arrow_schema(&files.edit.fields))?;
                    let mut output = Output::new(&lake.tables.staging, name, &format)
                        .in_partition(files.edit.partition.as_ref(), None);
                    output.append_batches(&[])?;
                    files.edit.added = output.finish()?;
                }
                (None, _) => _ = state.tables.remove(name),
                (Some(_), None) => _ = state.edits.insert(name.clone(), files.edit.clone()),
                (Some(log), Some(version)) => {
                    let earlier = self.found_state.tables.get(name);
                    let earlier = earlier.into_iter().flatten().chain(&old_partition);
                    for field in earlier.filter(|_| files.edit.clears) {
                        let retired = state.retired.entry(name.clone()).or_default();
                        retired.insert(&field.name);
                    }
                    // A restored table waits for a load of its own root.
                    let lacks_fields =
                        !state.restored.contains(name) && !version.has_all(&files.edit.fields);
                    if files.has_other_files() || has_other_fields || lacks_fields {
                        log.check(name, version, files)?;
                        state.edits.insert(name.clone(), files.edit.clone());
                    }
                }
            }
        }
        self.note_lists(&mut state);
        Ok(state)
    }

    fn note_lists(&self, state: &mut LakeState) {
        for (name, open) in self.lake.tables.open.borrow().iter() {
            if is_list(name) {
                let listed = open.files.files().cloned().collect();
                state.lists.insert(name.clone(), listed);
            }
        }
        state.lists.retain(|_, files| !files.is_empty());
    }

    /// Delta's data files are left to VACUUM, and the catalogs of earlier loads stay with them.
    fn discard_unused(&self, state: &LakeState, state_path: String, staged: Vec<String>) {
        let storage = self.lake.storage();
        let open = self.lake.tables.open.borrow();
        let is_delta = self.lake.log.is_some();
        let mut used = BTreeSet::from([state_path]);
        used.extend(state.edits.values().flat_map(|edit| edit.gone.clone()));
        let mut unused = BTreeSet::from_iter(staged);
        for (folder, table) in open.iter() {
            used.extend(table.files.files().map(|file| file.path_in(folder)));
            let found = table.files.found.iter().map(|file| file.path_in(folder));
            if is_delta {
                used.extend(found);
            } else {
                // Whoever wrote them, their rows were the table's.
                unused.extend(found);
            }
        }
        let folders = open
            .keys()
            .map(String::as_str)
            .filter(|folder| !is_delta || is_list(folder));
        for folder in folders.chain([STATES, GONE]) {
            let last_load = self.lake.last_load;
            let first_kept = if folder == GONE { last_load } else { 1 };
            let stays = |load| is_delta && (first_kept..=last_load).contains(&load);
            for file in storage.list(folder).unwrap_or_default() {
                if load_of(&file.name).is_some_and(|load| load <= last_load + 1 && !stays(load)) {
                    unused.insert(format!("{folder}/{}", file.name));
                }
            }
        }
        for path in unused.difference(&used) {
            storage.discard(path);
        }
    }
}

/// When a source was last read is not worth a commit of its own. Which root it last went to is.
fn without_times(state: &LakeState) -> Result<Vec<u8>> {
    let mut latest = BTreeMap::new();
    for source in state.sources.iter().filter(|source| source.name.is_some()) {
        let load = latest.entry(source.name.clone()).or_insert(0);
        *load = source.last_load.max(*load);
    }
    let mut state = state.clone();
    for source in &mut state.sources {
        source.last_load = (latest.get(&source.name) == Some(&source.last_load)).into();
    }
    to_json(&state)
}

fn unfinished(error: Error, certainty: &str) -> Error {
    Error::new(ErrorKind::Unfinished, error.to_string())
        .hint(format!(
            "the load {certainty} recorded, and is not yet in all tables; run it again to finish it"
        ))
        .caused_by(error)
}
