//! Finds the files of each table when a lake is opened, and what other programs have done to them since its last load.

use std::collections::BTreeMap;

use super::files::{
    DataFile, FileTable, Listed, Scan, Storage, count_rows, load_of, names_present,
};
use super::log::{OutsideChange, TableLog};
use super::state::{LakeState, SeenVersion, TableVersions, last_decided, read_json, versions_path};
use super::table_set::OpenTable;
use crate::base::error::{Error, Result};
use crate::base::parallel::map_waiting;
use crate::rows::columnar::Field;
use crate::schema::plan::ROOT_TABLE;

/// The tables and the catalog's lists, by folder. `state` is what `load` left, and becomes what the next starts from.
pub fn open_tables(
    storage: &dyn Storage,
    log: Option<&dyn TableLog>,
    load: i64,
    state: &mut LakeState,
) -> Result<BTreeMap<String, OpenTable>> {
    let versions: TableVersions = read_json(storage, &versions_path(load))?.unwrap_or_default();
    let opened = map_waiting(state.tables.iter().collect(), |(name, fields)| {
        let mut table = match log {
            Some(log) => open_delta_table(storage, log, name, fields, load, &versions)?,
            None => OpenTable::without_log(snapshot_files(storage, name, state)?, fields.clone()),
        };
        let partition = state.partitions.get(name);
        if let Some(version) = &table.version {
            let required = version.require_partitions(partition);
            required.map_err(|error| error.about(storage.label(name)))?;
        }
        table.files.edit.partition = partition.cloned();
        Ok((name.clone(), table))
    })?;
    let mut open = BTreeMap::from_iter(opened);
    if let Some(log) = log {
        note_outside_changes(state, &open, log, load)?;
        find_user_columns(state, &mut open);
    }
    state.edits.clear();
    for (name, files) in state.lists.clone() {
        open.insert(name, OpenTable::without_log(files, Vec::new()));
    }
    Ok(open)
}

fn open_delta_table(
    storage: &dyn Storage,
    log: &dyn TableLog,
    name: &str,
    fields: &[Field],
    load: i64,
    versions: &TableVersions,
) -> Result<OpenTable> {
    loop {
        // The latest has the user's own deletions, and its files outlive a VACUUM. It serves unless a later load is in it.
        let mut version = log.read(name, None)?;
        let latest = version.as_ref().map(|latest| (latest.number, latest.load));
        if let Some((_, later)) = latest.filter(|&(_, latest)| latest > load) {
            if later > last_decided(storage)? {
                let error = Error::database(format!(
                    "this table has load {later}, which `_denest` knows nothing of"
                ));
                return Err(error
                    .about(storage.label(name))
                    .hint("the tables and `_denest` must come from one copy of the folder"));
            }
            version = log.read(name, versions.get(name).copied())?;
        }
        let logged = version.as_ref().map(|version| version.files.clone());
        let mut files = FileTable::new(logged.unwrap_or_default(), fields.to_vec());
        // The rows of a file that has been deleted are damage like any other, unless a VACUUM has just taken it.
        let listed = names_present(storage, name, &files.found)?;
        files.kept.retain(|file| listed.contains(&file.name));
        if !files.has_other_files()
            || log.read(name, None)?.map(|now| (now.number, now.load)) == latest
        {
            return Ok(OpenTable { files, version });
        }
    }
}

/// Marks the roots whose rows other programs may have changed since `load` found them.
fn note_outside_changes(
    state: &mut LakeState,
    open: &BTreeMap<String, OpenTable>,
    log: &dyn TableLog,
    load: i64,
) -> Result<()> {
    let change_of = |name: &str, table: &OpenTable| -> Result<OutsideChange> {
        let Some(version) = &table.version else {
            return Ok(OutsideChange::Edit);
        };
        let seen = state.seen.get(name);
        let is_another_copy = (state.edits.contains_key(name) && version.load < load)
            || seen.is_some_and(|seen| {
                seen.table_id != version.table_id || seen.number > version.number
            });
        if is_another_copy {
            return Ok(OutsideChange::Restore);
        }
        let first = seen.map_or(0, |seen| seen.number + 1);
        let logged = log.outside_change(name, first..=version.number)?;
        if table.files.has_other_files() {
            return Ok(logged.max(OutsideChange::Edit));
        }
        Ok(logged)
    };
    let changes = map_waiting(open.iter().collect(), |(name, table)| {
        Ok((name, change_of(name, table)?))
    })?;
    let changes: BTreeMap<&String, OutsideChange> = changes.into_iter().collect();
    for root in &mut state.roots {
        for (id, table) in root.schema.tables.iter_enumerated() {
            let change = changes.get(&table.name).copied();
            root.needs_audit |= change > Some(OutsideChange::Nothing);
            if change == Some(OutsideChange::Restore) {
                root.was_restored |= id == ROOT_TABLE;
                state.restored.insert(table.name.clone());
            }
        }
    }
    state.seen.clear();
    for (name, table) in open {
        if let Some(version) = &table.version {
            let seen = SeenVersion {
                table_id: version.table_id.clone(),
                number: version.number,
            };
            state.seen.insert(name.clone(), seen);
        }
    }
    Ok(())
}

/// Tells the user's columns from those of an earlier layout.
fn find_user_columns(state: &mut LakeState, open: &mut BTreeMap<String, OpenTable>) {
    for (name, OpenTable { files, version }) in open {
        let Some(version) = version else {
            continue;
        };
        if let Some(retired) = state.retired.get_mut(name) {
            for column in version.user_types(&files.edit).keys() {
                if !state.restored.contains(name) {
                    // The user has taken the name.
                    retired.remove(column);
                } else if retired.has(column) {
                    files.edit.dropped.insert(column);
                }
            }
        }
        files.edit.user_types = version.user_types(&files.edit);
    }
}

/// What a reader's `*.parquet` finds, in the table's folder and in those of partitions.
pub fn parquet_files(storage: &dyn Storage, table: &str) -> Result<Vec<DataFile>> {
    let mut files = Vec::new();
    for Listed { name, size } in storage.list(table)? {
        match size {
            _ if name.starts_with('.') => {}
            Some(size) if name.ends_with(".parquet") => files.push(DataFile {
                name,
                size,
                ..DataFile::default()
            }),
            None if name.contains('=') => {
                for mut file in parquet_files(storage, &format!("{table}/{name}"))? {
                    file.name = format!("{name}/{}", file.name);
                    files.push(file);
                }
            }
            _ => {}
        }
    }
    Ok(files)
}

/// The files of a Parquet table. Those that denest did not write are the user's, unless they have plainly been written
/// in the place of its own: with the table's columns, and as many rows as are missing.
fn snapshot_files(storage: &dyn Storage, table: &str, state: &LakeState) -> Result<Vec<DataFile>> {
    let (ours, mut others): (Vec<_>, Vec<_>) = parquet_files(storage, table)?
        .into_iter()
        .partition(|file| load_of(&file.name[file.subfolder().len()..]).is_some());
    let columns = || state.tables[table].iter().map(|field| &field.name);
    others.retain(|file| {
        Scan::open(storage, table, file).is_ok_and(|scan| {
            let fields = scan.schema().fields().iter();
            fields.map(|field| field.name()).eq(columns())
        })
    });
    let mut planned = state.roots.iter().flat_map(|root| &root.schema.tables);
    let Some(planned) = planned.find(|planned| planned.name == table && !others.is_empty()) else {
        return Ok(ours);
    };
    let missing = (planned.row_count as u64).saturating_sub(count_rows(storage, table, &ours)?);
    if (missing > 0 || ours.is_empty()) && count_rows(storage, table, &others)? == missing {
        return Ok([ours, others].concat());
    }
    Ok(ours)
}
