//! Reads a root's documents on the caller's thread, and checks them on the others.

use foldhash::HashSet;
use index_vec::{IndexVec, index_vec};
use xxhash_rust::xxh3::xxh3_64;

use super::check::{Assembled, Checker};
use super::huge::{check_huge, is_huge};
use super::verdict::Verdict;
use crate::base::error::Result;
use crate::base::parallel::{Submit, map_in_order};
use crate::reconcile::{DocumentId, DocumentSet};
use crate::rows::assembler::{Runs, StoredId};
use crate::schema::plan::{Schema, TableId};
use crate::store::catalog::{Documents, Root, RowIds, Store};

const CHUNK_BYTES: usize = 512 << 10;

#[derive(Default)]
pub struct Audit {
    pub verdict: Verdict,
    pub damaged: Vec<DocumentId>,
    /// Rows that belong to no document, each with its rowid.
    pub strays: Vec<(TableId, i64)>,
}

/// Finds nothing about the documents that are `gone`, nor about the rows that they have left.
pub fn audit(
    db: &dyn Store,
    root: &Root,
    schema: &Schema,
    gone: &DocumentSet,
    threads: usize,
) -> Result<Audit> {
    let plan = root.plan(schema).for_stored(&root.rules);
    let earlier = plan.earlier_forms();
    let mut audit = Audit::default();
    let mut documents = 0;
    let mut gone_ids = HashSet::default();
    let mut visited: IndexVec<TableId, Runs> = index_vec![Runs::default(); schema.tables.len()];
    let assemble = |submit: &mut Submit<Vec<Assembled>>| {
        let mut chunk = Vec::new();
        let mut bytes = 0;
        db.read(root.id, schema, Documents::All, &mut |entry, reader| {
            documents += 1;
            let is_gone = gone.contains(entry.document);
            let state = if is_gone || !is_huge(&entry, &plan) {
                reader.next(&entry)?
            } else if let Some(rowids) = check_huge(reader, &entry, &plan)? {
                for (visited, rowids) in visited.iter_mut().zip(rowids) {
                    visited.append(rowids);
                }
                return Ok(());
            } else {
                reader.find(&entry)?
            };
            for (table, row) in &reader.assembler.trail {
                visited[*table].add(row.rowid());
                bytes += row.size();
            }
            if is_gone {
                let id = StoredId::from(entry.root_id()).to_string();
                gone_ids.insert(xxh3_64(id.as_bytes()));
                return Ok(());
            }
            bytes += reader.text.len();
            let assembler = &mut reader.assembler;
            chunk.push(Assembled {
                entry,
                state,
                text: reader.text.clone(),
                trail: assembler.trail.split_off(0),
                gaps: assembler.gaps.split_off(0),
            });
            if bytes >= CHUNK_BYTES {
                submit(std::mem::take(&mut chunk), std::mem::take(&mut bytes))?;
            }
            Ok(())
        })?;
        submit(chunk, bytes)
    };
    let total = schema.tables.first().map(|table| table.row_count as u64);
    db.monitor().begin("verifying", total);
    // The chunk comes back, so that the thread which allocated it frees it.
    let check = |checker: &mut Checker, chunk: Vec<Assembled>| (checker.check(&chunk), chunk);
    let start = || Checker::new(&plan, &earlier);
    map_in_order(threads, start, check, assemble, |(damaged, _)| {
        for (document, problems) in damaged {
            audit.damaged.push(document);
            for (table, problem) in problems {
                audit.verdict.find(&schema.tables[table].name, problem);
            }
        }
        Ok(())
    })?;
    audit.verdict.documents = documents;
    let visited = visited.into_iter().map(Runs::into_sorted).collect();
    let strays = StraySearch {
        db,
        schema,
        visited,
    };
    strays.find(gone_ids, &mut audit)?;
    Ok(audit)
}

struct StraySearch<'a> {
    db: &'a dyn Store,
    schema: &'a Schema,
    /// The runs of rows that some document has.
    visited: IndexVec<TableId, Vec<(i64, i64)>>,
}

impl StraySearch<'_> {
    /// `gone` has the hashes of the ids of the documents that are gone.
    fn find(&self, mut gone: HashSet<u64>, audit: &mut Audit) -> Result<()> {
        let has_gone = !gone.is_empty();
        // A row below a stray one goes with that, which is either a finding or left by a document that is gone.
        for table in self.schema.tables.indices().filter(|_| has_gone) {
            self.each_stray(table, |row| _ = gone.insert(xxh3_64(row.id.as_bytes())))?;
        }
        for (id, table) in self.schema.tables.iter_enumerated() {
            let count = self.db.count_rows(self.schema, id)?;
            audit.verdict.rows += count as u64;
            let written = table.row_count;
            if count < written && !has_gone {
                let missing = written - count;
                let problem =
                    format!("{missing} of the {written} rows that were written are missing");
                audit.verdict.find(&table.name, problem);
            }
            let visited = self.visited[id]
                .iter()
                .map(|(first, last)| last - first + 1);
            if count == visited.sum::<i64>() || (has_gone && table.is_shared()) {
                continue;
            }
            self.each_stray(id, |row| {
                let parent = row.parent_id.map(|id| xxh3_64(id.as_bytes()));
                if parent.is_some_and(|parent| gone.contains(&parent)) {
                    return;
                }
                let problem = if row.is_orphan {
                    "is an orphan"
                } else {
                    "belongs to no document"
                };
                audit.strays.push((id, row.number));
                let problem = format!("row {} {problem}", row.id);
                audit.verdict.find(&table.name, problem);
            })?;
        }
        Ok(())
    }

    fn each_stray(&self, table: TableId, mut visit: impl FnMut(RowIds)) -> Result<()> {
        let runs = &self.visited[table];
        self.db.each_row_id(self.schema, table, &mut |row| {
            let run = runs.get(runs.partition_point(|run| run.1 < row.number));
            if run.is_none_or(|run| run.0 > row.number) {
                visit(row);
            }
        })
    }
}
