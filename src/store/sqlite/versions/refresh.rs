//! Brings what is behind the view up to date at the end of a commit.

use rusqlite::params;

use super::cells::{CellFinder, version_columns};
use super::view;
use crate::base::error::Result;
use crate::base::value::Value;
use crate::json::strict;
use crate::reconcile::DocumentId;
use crate::schema::plan::{Plan, ROOT_TABLE};
use crate::store::catalog::{CommitStep, Documents, Root, RootCommit, RootId};
use crate::store::sql::ledger;
use crate::store::sqlite::read::rows::document_reader;
use crate::store::sqlite::transaction::Transaction;

/// Which current versions a commit has ended or begun.
pub enum WrittenVersions {
    Any,
    These {
        /// In stored order.
        written: Vec<DocumentId>,
        removed: Vec<DocumentId>,
    },
}

impl WrittenVersions {
    pub fn of(commit: &RootCommit) -> Self {
        let mut removed = Vec::new();
        for step in &commit.steps {
            match step {
                CommitStep::Heal(healing) => removed.extend(&healing.missing),
                CommitStep::Remove(documents) => removed.extend(documents.iter()),
                CommitStep::Release(..)
                | CommitStep::ForgetFingerprints
                | CommitStep::ForgetDeletions => {}
                _ => return Self::Any,
            }
        }
        if commit.purges {
            return Self::Any;
        }
        let mut written = Vec::new();
        if let Some(inputs) = &commit.inputs {
            removed.extend(inputs.changes.removed.iter());
            let fates = inputs.changes.fates.iter().filter(|fate| fate.is_written());
            written.extend(fates.map(|fate| fate.document));
        }
        written.sort_unstable();
        Self::These { written, removed }
    }
}

/// It costs what the load has changed, unless the root table has other columns now.
pub fn refresh_versions(
    db: &Transaction,
    root: &Root,
    plan: &Plan,
    changes: &WrittenVersions,
    load: i64,
) -> Result<()> {
    let columns = version_columns(plan);
    let table = &plan.schema.tables[ROOT_TABLE];
    let has_other_columns = view::define(db, root, &table.name, &columns)?;
    let mut finder = CellFinder::new(plan, &columns);
    let mut since = 0;
    match changes {
        WrittenVersions::These { written, removed } if !has_other_columns => {
            for document in removed {
                db.run(
                    "DELETE FROM main._denest_current WHERE document = ?",
                    [document],
                )?;
            }
            let in_order = written.len() as i64 > table.row_count / 16 && written.len() >= 1000;
            copy_current(
                db,
                root.id,
                plan,
                Documents::These(written),
                in_order,
                &mut finder,
            )?;
            // The history only grows at its end.
            let sql = "SELECT coalesce((SELECT rowid FROM main._denest_history WHERE ended_load < ?
                       ORDER BY rowid DESC LIMIT 1), 0)";
            since = db.one(sql, [load])?;
        }
        _ => {
            let sql = "DELETE FROM main._denest_current WHERE document BETWEEN ? AND ?";
            db.run(sql, root.id.documents())?;
            copy_current(db, root.id, plan, Documents::All, true, &mut finder)?;
        }
    }
    update_old_cells(db, root.id, since, &mut finder)
}

fn copy_current(
    db: &Transaction,
    root: RootId,
    plan: &Plan,
    documents: Documents,
    reads_in_order: bool,
    finder: &mut CellFinder,
) -> Result<()> {
    let mut reader = document_reader(db, root, &plan.schema);
    ledger::each(db, root, documents, &mut |entry| {
        db.monitor.check()?;
        if reads_in_order {
            reader.next(&entry)?;
        } else {
            reader.find(&entry)?;
        }
        if reader.text.is_empty() {
            return Ok(());
        }
        let json = strict::encode(&reader.text);
        let cells = finder.find(&json);
        let [first, second, third] = cells.keys;
        let sql = "INSERT OR REPLACE INTO main._denest_current VALUES (?, ?, ?, ?, ?, ?, ?, ?)";
        let id = entry.root_id();
        let json = Value::Text(&json);
        db.run(
            sql,
            params![
                entry.document,
                id,
                entry.changed_load,
                first,
                second,
                third,
                cells.others,
                json
            ],
        )
    })
}

/// Of the old versions after this rowid. One that was current has brought its cells along, and is not written.
fn update_old_cells(
    db: &Transaction,
    root: RootId,
    mut after: i64,
    finder: &mut CellFinder,
) -> Result<()> {
    let [first, last] = root.documents();
    loop {
        db.monitor.check()?;
        let sql = "SELECT rowid, CAST(json AS BLOB) FROM main._denest_history
                   WHERE rowid > ? AND +document BETWEEN ? AND ? ORDER BY rowid LIMIT 32";
        let versions: Vec<(i64, Vec<u8>)> = db.tuples(sql, params![after, first, last])?;
        if versions.is_empty() {
            return Ok(());
        }
        for (rowid, json) in versions {
            let cells = finder.find(&json);
            let [first, second, third] = cells.keys;
            let sql =
                "UPDATE main._denest_history SET (key_1, key_2, key_3, cells) = (?1, ?2, ?3, ?4)
                       WHERE rowid = ?5 AND (key_1, key_2, key_3, cells) IS NOT (?1, ?2, ?3, ?4)";
            db.run(sql, params![first, second, third, cells.others, rowid])?;
            after = rowid;
        }
    }
}
