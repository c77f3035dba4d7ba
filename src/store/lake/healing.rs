//! Finds what other tools have done to a root's tables in a lake, and brings the ledger in line.

use foldhash::HashSet;

use super::files::{Ids, Scan};
use super::open::parquet_files;
use super::root_tables::LakeTables;
use super::state::LakeFormat;
use super::transaction::Lake;
use crate::base::error::{Error, Result};
use crate::base::words::counted;
use crate::reconcile::DocumentId;
use crate::rows::columnar::{Cells, Field, Recast};
use crate::schema::plan::{ROOT_TABLE, StoredType, TableId};
use crate::store::catalog::{
    Healing, Holdings, Root, RootTables, Roots, StoredRows, document_ranges,
};
use crate::store::verify::{Verdict, audit};

/// Where a root's tables differ from its ledger.
struct Differences {
    damaged: HashSet<DocumentId>,
    /// The user has deleted their root row.
    missing: Vec<DocumentId>,
    /// The documents that rows claim to belong to, and that the ledger does not list.
    stray_ids: Ids,
}

impl Lake {
    /// Marks the documents that other programs have damaged, so that an export does not take them for whole.
    pub fn audit_changed_roots(&self, table: Option<&str>, salvages: bool) -> Result<()> {
        for root in self.select_roots(table)? {
            let tables = LakeTables::open(self, &root)?;
            if !self.root(root.id).needs_audit || !self.lost_tables(&tables.schema)?.is_empty() {
                continue;
            }
            let differences = tables.compare(&root)?;
            if !salvages {
                tables
                    .refuse_old_versions(&root, &differences)
                    .map_err(|error| {
                        error.hint("--salvage prints what is left of the stored documents")
                    })?;
            }
            self.cache.damaged.borrow_mut().extend(differences.damaged);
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
                if !ours.contains(&file)
                    && Scan::open(self.storage(), table, &file).is_ok_and(has_ids)
                {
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

impl LakeTables<'_> {
    pub(super) fn may_have_been_changed(&self) -> Result<bool> {
        let lake = self.lake;
        let mut has_changed =
            lake.root(self.root).needs_audit || !lake.lost_tables(&self.schema)?.is_empty();
        for table in &self.schema.tables {
            has_changed |= lake.tables.count_rows(&table.name)? as i64 != table.row_count;
        }
        Ok(has_changed)
    }

    pub(super) fn audit_and_heal(&mut self, root: &Root, is_thorough: bool) -> Result<Healing> {
        let lake = self.lake;
        let differences = self.compare(root)?;
        if !is_thorough {
            self.refuse_old_versions(root, &differences)?;
        }
        let Differences {
            damaged,
            missing,
            stray_ids,
        } = differences;
        document_ranges(damaged.iter().copied())
            .try_for_each(|range| lake.forget_fingerprints(range))?;
        let healing = Healing {
            missing: missing.len() as u64,
            damaged: damaged.len() as u64,
        };
        lake.cache.damaged.borrow_mut().extend(damaged);
        if is_thorough {
            self.remove_ids(&stray_ids)?;
        }
        self.remove(root, &missing)?;
        Ok(healing)
    }

    /// To keep them would double documents. But they may be just what the user wanted back, so only a repair removes them.
    fn refuse_old_versions(&self, root: &Root, differences: &Differences) -> Result<()> {
        let ids = differences.stray_ids.iter();
        let count = ids.filter(|id| is_our_id(id)).count() as u64;
        if count == 0 || self.lake.format != LakeFormat::Delta {
            return Ok(());
        }
        let message = format!(
            "the tables of {} have rows of {} that denest has replaced, removed or never stored, as after a RESTORE",
            root.name,
            counted(count, "document", "documents")
        );
        Err(Error::database(message)
            .about(self.lake.location.label())
            .hint("`denest verify` names the rows")
            .hint("a load with --repair deletes them, and writes the documents of its files again; to have old versions back, give it the old files"))
    }

    /// Gives restored tables the columns of the present layout, with the present types.
    pub(super) fn update_restored_columns(&mut self) -> Result<()> {
        let lake = self.lake;
        let layouts = lake.root(self.root).layouts.clone();
        let mut is_any_restored = false;
        for (id, table) in self.schema.tables.iter_enumerated() {
            let is_restored = lake.state.borrow_mut().restored.remove(&table.name);
            let Some(layout) = layouts.get(id).filter(|_| is_restored) else {
                continue;
            };
            is_any_restored = true;
            let mut recasts = Vec::new();
            for set in &layout.columns {
                let holders = set.siblings().chain([set.main]);
                let fields = holders.map(|field| &layout.fields[field]);
                for field in fields.filter(|field| self.has_other_type(&table.name, field)) {
                    recasts.push(Recast::Retype {
                        field: field.clone(),
                        exact: set.exact.map(|exact| layout.fields[exact].name.clone()),
                    });
                }
            }
            let is_outdated = lake.tables.change(&table.name, |files| {
                files.edit.recasts.extend(recasts);
                files.needs_recasting()
            });
            if is_outdated {
                // The fields that are on record are not the table's, so it needs a commit even if it has no rows.
                lake.state.borrow_mut().tables.remove(&table.name);
            }
        }
        if is_any_restored {
            self.remove_ids(&Ids::default())?;
        }
        Ok(())
    }

    fn has_other_type(&self, table: &str, field: &Field) -> bool {
        let open = self.lake.tables.open.borrow();
        let version = open.get(table).and_then(|open| open.version.as_ref());
        let found = version.and_then(|version| version.types.get(&field.name)?.as_str());
        let kind = match found {
            Some("boolean") => StoredType::Boolean,
            Some("long") => StoredType::Integer,
            Some("double") => StoredType::Real,
            Some("string") => StoredType::Text,
            _ => return false,
        };
        kind != field.kind
    }

    fn compare(&self, root: &Root) -> Result<Differences> {
        let lake = self.lake;
        let audit = audit(lake, root, &self.schema, lake.tables.threads)?;
        let strays: HashSet<(TableId, i64)> = audit.strays.into_iter().collect();
        let mut stray_ids = Ids::default();
        for table in strays
            .iter()
            .map(|&(table, _)| table)
            .collect::<HashSet<_>>()
        {
            stray_ids.extend(self.claimed_ids(table, |number| strays.contains(&(table, number)))?);
        }
        let present = self.claimed_ids(ROOT_TABLE, |_| true)?;
        let ledger = lake.ledger(self.root)?;
        let mut damaged: HashSet<DocumentId> = audit.damaged.into_iter().collect();
        let mut missing = Vec::new();
        let was_restored = lake.root(self.root).was_restored;
        for document in ledger.documents() {
            if stray_ids.remove(ledger.id(document)) {
                damaged.insert(document);
            }
            if !present.contains(ledger.id(document)) && !was_restored {
                damaged.remove(&document);
                missing.push(document);
            }
        }
        Ok(Differences {
            damaged,
            missing,
            stray_ids,
        })
    }

    /// The documents that the rows of a table say they belong to, but for the rows that `is_wanted` turns down.
    fn claimed_ids(&self, table: TableId, is_wanted: impl Fn(i64) -> bool) -> Result<Ids> {
        let mut ids = Ids::default();
        let layout = self.lake.root(self.root).layouts[table].clone();
        let table = &self.schema.tables[table];
        let Some(key) = layout.document_key(table) else {
            return Ok(ids);
        };
        let mut numbers = 0..;
        self.lake.tables.read(&table.name, Some(&[key]), |batch| {
            let cells = Cells::of(&batch, key)?;
            let rows = (0..batch.num_rows()).zip(numbers.by_ref());
            ids.extend(
                rows.filter(|&(_, number)| is_wanted(number))
                    .map(|(row, _)| cells.bytes(row).into()),
            );
            Ok(())
        })?;
        Ok(ids)
    }
}
