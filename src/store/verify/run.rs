//! Reads a root's documents on the caller's thread, and checks them on the others.

use index_vec::{IndexVec, index_vec};

use super::check::{Assembled, Checker};
use super::huge::{check_huge, is_huge};
use super::verdict::Verdict;
use crate::base::error::Result;
use crate::base::parallel::{Submit, map_in_order};
use crate::reconcile::DocumentId;
use crate::rows::assembler::Runs;
use crate::schema::plan::{Schema, TableId};
use crate::store::catalog::{Catalog, Documents, Root};

const CHUNK_BYTES: usize = 512 << 10;

#[derive(Default)]
pub struct Audit {
    pub verdict: Verdict,
    pub damaged: Vec<DocumentId>,
    /// Rows that belong to no document, each with its rowid.
    pub strays: Vec<(TableId, i64)>,
}

pub fn audit(db: &dyn Catalog, root: &Root, schema: &Schema, threads: usize) -> Result<Audit> {
    let plan = root.plan(schema).for_stored(&root.rules);
    let earlier = plan.earlier_forms();
    let mut audit = Audit::default();
    let mut documents = 0;
    let mut visited: IndexVec<TableId, Runs> = index_vec![Runs::default(); schema.tables.len()];
    let assemble = |submit: &mut Submit<Vec<Assembled>>| {
        let mut chunk = Vec::new();
        let mut bytes = 0;
        db.read(root.id, schema, Documents::All, &mut |entry, reader| {
            documents += 1;
            let state = if !is_huge(&entry, &plan) {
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
    db.monitor().begin(
        "verifying",
        schema.tables.first().map(|table| table.row_count as u64),
    );
    // The chunk comes back, so that the thread which allocated it frees it.
    let check = |checker: &mut Checker, chunk: Vec<Assembled>| (checker.check(&chunk), chunk);
    map_in_order(
        threads,
        || Checker::new(&plan, &earlier),
        check,
        assemble,
        |(damaged, _)| {
            for (document, problems) in damaged {
                audit.damaged.push(document);
                for (table, problem) in problems {
                    audit.verdict.find(&schema.tables[table].name, problem);
                }
            }
            Ok(())
        },
    )?;
    audit.verdict.documents = documents;
    for (table, runs) in visited.into_iter_enumerated() {
        audit.find_strays(db, schema, table, &runs.into_sorted())?;
    }
    Ok(audit)
}

impl Audit {
    /// `runs` are the rows that some document has.
    fn find_strays(
        &mut self,
        db: &dyn Catalog,
        schema: &Schema,
        table_id: TableId,
        runs: &[(i64, i64)],
    ) -> Result<()> {
        let table = &schema.tables[table_id];
        let count = db.count_rows(schema, table_id)?;
        self.verdict.rows += count as u64;
        if count < table.row_count {
            self.verdict.find(
                &table.name,
                format!(
                    "{} of the {} rows that were written are missing",
                    table.row_count - count,
                    table.row_count
                ),
            );
        }
        if count
            == runs
                .iter()
                .map(|(first, last)| last - first + 1)
                .sum::<i64>()
        {
            return Ok(());
        }
        db.each_row_id(schema, table_id, &mut |rowid, id, is_orphan| {
            if runs
                .get(runs.partition_point(|run| run.1 < rowid))
                .is_none_or(|run| run.0 > rowid)
            {
                self.strays.push((table_id, rowid));
                self.verdict.find(
                    &table.name,
                    format!(
                        "row {id} {}",
                        if is_orphan {
                            "is an orphan"
                        } else {
                            "belongs to no document"
                        }
                    ),
                );
            }
        })
    }
}
