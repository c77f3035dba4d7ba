//! Reads the state, and saves what a commit says besides its documents.

use super::interface::SqlStore;
use super::values::{to_json, values};
use super::{deletions, history, ledger, log, roots, schemas, set_aside, sources, undo};
use crate::base::error::Result;
use crate::schema::plan::{Part, TableId};
use crate::store::catalog::{InputChanges, Purge, RestoredRecords, RootId, SourceRecord, State};

/// Completes a state that has only what is the store's own.
pub fn read_state(db: &dyn SqlStore, mut state: State) -> Result<State> {
    if db.predates(1) {
        return Ok(state);
    }
    state.last_load = log::last_load(db)?;
    state.roots = roots::all(db)?;
    state.sources = sources::all(db)?;
    for root in &state.roots {
        state.schemas.insert(root.id, schemas::read(db, root)?);
        if ledger::has_documents(db, root.id)? {
            state.filled.insert(root.id);
        }
    }
    Ok(state)
}

/// The inputs' documents must be in the ledger.
pub fn save_inputs(db: &dyn SqlStore, root: RootId, inputs: &InputChanges) -> Result<()> {
    undo::keep_sources(db, root, &inputs.records)?;
    for record in &inputs.records {
        sources::save(db, record)?;
    }
    if let Some((field, deleted)) = inputs.deletions() {
        deletions::keep(db, root, &field, deleted)?;
    }
    set_aside::keep_overruled(db, &inputs.overruled)?;
    inputs
        .rejects
        .each(|reject| set_aside::keep_reject(db, reject))
}

pub fn save_restored(db: &dyn SqlStore, root: RootId, records: &RestoredRecords) -> Result<()> {
    undo::keep_sources(db, root, &records.sources)?;
    // One may get a name back that another has by now.
    for record in &records.sources {
        let unnamed = SourceRecord {
            name: None,
            ..record.clone()
        };
        sources::save(db, &unnamed)?;
    }
    for record in &records.sources {
        sources::save(db, record)?;
    }
    match &records.deletions {
        Some((field, deleted)) => deletions::keep(db, root, field, deleted),
        None => Ok(()),
    }
}

/// Takes what is withheld out of all that the catalog keeps beside the documents.
pub fn purge(db: &dyn SqlStore, purge: &mut Purge) -> Result<()> {
    history::purge(db, purge)?;
    undo::purge(db, purge.root)?;
    set_aside::purge_rejects(db, purge)?;
    set_aside::purge_overruled(db, purge)
}

/// The numbers of a table's shapes that have a part. `most` bounds how many.
pub fn shapes_with(
    db: &dyn SqlStore,
    root: RootId,
    table: TableId,
    part: &Part,
    most: i64,
) -> Result<Vec<i64>> {
    let sql = "SELECT id FROM main._denest_shapes
               WHERE root = ? AND table_number = ? AND replace(shape, ?, '') <> shape LIMIT ?";
    db.column(sql, values![root, table, to_json(part)?, most])
}

pub fn used_parts(
    db: &dyn SqlStore,
    root: RootId,
    table: TableId,
    parts: Vec<Part>,
) -> Result<Vec<Part>> {
    let mut used = Vec::new();
    for part in parts {
        if !shapes_with(db, root, table, &part, 1)?.is_empty() {
            used.push(part);
        }
    }
    Ok(used)
}
