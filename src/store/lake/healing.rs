//! Finds what other tools have done to a root's tables in a lake.

use foldhash::HashSet;

use super::files::{RootIds, Scan};
use super::found_tables::parquet_files;
use super::state::LakeFormat;
use super::transaction::Lake;
use crate::base::error::{Error, Result};
use crate::base::words::counted;
use crate::reconcile::{DocumentId, DocumentSet};
use crate::schema::plan::{ROOT_TABLE, Schema, TableId};
use crate::store::catalog::{Healing, OutsideChanges, Root, RootId, Store};
use crate::store::verify::{Verdict, audit};

pub fn find_outside_changes(
    lake: &Lake,
    root: &Root,
    mut schema: Schema,
    is_thorough: bool,
) -> Result<OutsideChanges> {
    for (table, layout) in schema.tables.iter_mut().zip(&lake.root(root.id).layouts) {
        table.user_columns = lake.taken_names(&table.name, layout);
    }
    let no_place = |column| {
        Error::database(format!(
            "your column {column} has no place in the new layout"
        ))
        .hint("a rebuild cannot carry it over; load the output of `denest export` into a new table with the new rules")
    };
    let mut changes = OutsideChanges {
        layout_obstacle: lake.a_foreign_column(&schema).map(no_place),
        schema,
        healing: Healing::default(),
        old_rows: None,
    };
    if is_thorough || lake.may_have_been_changed(root.id, &changes.schema)? {
        lake.compare(root, is_thorough, &mut changes)?;
    }
    Ok(changes)
}

impl Lake {
    fn may_have_been_changed(&self, root: RootId, schema: &Schema) -> Result<bool> {
        let mut has_changed = self.root(root).needs_audit;
        for table in &schema.tables {
            has_changed |= !self.is_whole(&table.name)
                || self.tables.count_rows(&table.name)? as i64 != table.row_count;
        }
        Ok(has_changed)
    }

    /// Finds where the tables differ from the ledger.
    fn compare(&self, root: &Root, is_thorough: bool, changes: &mut OutsideChanges) -> Result<()> {
        let none_gone = DocumentSet::default();
        let audit = audit(self, root, &changes.schema, &none_gone, self.tables.threads)?;
        let mut stray_ids = self.stray_ids(root.id, &audit.strays)?;
        let present = self.claimed_ids(root.id, ROOT_TABLE, |_| true)?;
        let ledger = self.ledger(root.id)?;
        let damaged: HashSet<DocumentId> = audit.damaged.into_iter().collect();
        let was_restored = self.root(root.id).was_restored;
        let healing = &mut changes.healing;
        for document in ledger.documents() {
            let has_strays = stray_ids.remove(ledger.id(document));
            if !present.contains(ledger.id(document)) && !was_restored {
                healing.missing.push(document);
            } else if has_strays || damaged.contains(&document) {
                healing.damaged.push(document);
            }
        }
        healing.strays = is_thorough.then_some(audit.strays);
        changes.schema.tables[ROOT_TABLE].row_count -= healing.missing.len() as i64;
        let old = stray_ids.iter().filter(|id| is_our_id(id)).count() as u64;
        if old > 0 && self.format == LakeFormat::Delta {
            let message = format!(
                "the tables of {} have rows of {} that denest has replaced, removed or never stored, as after a RESTORE",
                root.name,
                counted(old, "document", "documents")
            );
            let error = Error::database(message)
                .about(self.location.label())
                .hint("`denest verify` names the rows")
                .hint("a load with --repair deletes them, and writes the documents of its files again; to have old versions back, give it the old files");
            changes.old_rows = Some(error);
        }
        Ok(())
    }

    /// The documents that these rows say they belong to.
    pub(super) fn stray_ids(&self, root: RootId, strays: &[(TableId, i64)]) -> Result<RootIds> {
        let tables: HashSet<TableId> = strays.iter().map(|&(table, _)| table).collect();
        let strays: HashSet<_> = strays.iter().collect();
        let mut ids = RootIds::default();
        for table in tables {
            ids.extend(self.claimed_ids(root, table, |number| strays.contains(&(table, number)))?);
        }
        Ok(ids)
    }

    /// The documents that the rows of a table say they belong to, but for the rows that `is_wanted` turns down.
    fn claimed_ids(
        &self,
        root: RootId,
        table: TableId,
        is_wanted: impl Fn(i64) -> bool,
    ) -> Result<RootIds> {
        let mut ids = RootIds::default();
        let state = self.root(root);
        let layout = &state.layouts[table];
        let table = &state.schema.tables[table];
        let Some(key) = layout.document_key(table) else {
            return Ok(ids);
        };
        let mut number = 0;
        self.tables.each_row(&table.name, [key], |[keys], row| {
            if is_wanted(number) {
                ids.insert(keys.bytes(row).into());
            }
            number += 1;
        })?;
        Ok(ids)
    }

    /// Marks the documents that other programs have damaged, so that an export does not take them for whole.
    pub fn audit_changed(&self, roots: &[Root], salvages: bool) -> Result<()> {
        for root in roots {
            let schema = self.root(root.id).schema.clone();
            if !self.root(root.id).needs_audit || !self.lost_tables(&schema)?.is_empty() {
                continue;
            }
            let changes = find_outside_changes(self, root, schema, false)?;
            if let Some(error) = changes.old_rows.filter(|_| !salvages) {
                return Err(error.hint("--salvage prints what is left of the stored documents"));
            }
            let mut damaged = self.cache.damaged.borrow_mut();
            damaged.extend(changes.healing.damaged);
        }
        Ok(())
    }

    /// Adds the user's Parquet files that other programs would read as more rows of a table.
    pub fn find_copies(&self, verdict: &mut Verdict) -> Result<()> {
        if self.format != LakeFormat::Parquet {
            return Ok(());
        }
        for table in self.state.borrow().tables.keys() {
            let ours = self.tables.files(table);
            for file in parquet_files(self.storage(), table)? {
                let has_ids = |scan: Scan| scan.schema().field_with_name("__id__").is_ok();
                if !ours.contains(&file) && self.tables.scan(table, &file).is_ok_and(has_ids) {
                    let problem = format!(
                        "{} is not denest's, and a reader of *.parquet counts its rows too; move it elsewhere",
                        file.name
                    );
                    verdict.find_with_remedy(table, problem);
                }
            }
        }
        Ok(())
    }
}

/// Whether it is a hash, as opposed to what users put in rows of their own.
fn is_our_id(id: &[u8]) -> bool {
    matches!(id.len(), 32 | 64) && id.iter().all(u8::is_ascii_hexdigit)
}
