//! Compares assembled documents with the rows that they were assembled from.

use index_vec::IndexVec;

use crate::json::hash::Digest;
use crate::reconcile::DocumentId;
use crate::rows::assembler::{Completeness, StoredId, Trail};
use crate::rows::destructurer::{Batch, Document, RowId, Shredder};
use crate::schema::plan::{ColumnId, ColumnRole, Plan, ROOT_TABLE, Schema, TableId};
use crate::store::catalog::Entry;

pub type Problems = Vec<(TableId, String)>;

pub struct Assembled {
    pub entry: Entry,
    pub state: Completeness,
    pub text: Vec<u8>,
    pub trail: Trail,
    pub gaps: Problems,
}

pub struct Checker<'p> {
    schema: &'p Schema,
    shredder: Shredder<'p>,
    /// Rows keep the form that they were written with, so a document is also sound if an earlier form gives them.
    earlier: Vec<Shredder<'p>>,
    spare: Batch,
}

impl<'p> Checker<'p> {
    pub fn new(plan: &'p Plan, earlier: &'p [Plan]) -> Self {
        Self {
            schema: &plan.schema,
            shredder: Shredder::new(plan),
            earlier: earlier.iter().map(Shredder::new).collect(),
            spare: Batch::default(),
        }
    }

    /// The documents that have problems.
    pub fn check(&mut self, documents: &[Assembled]) -> Vec<(DocumentId, Problems)> {
        let mut damaged = Vec::new();
        let all = check_all(&mut self.shredder, &mut self.spare, self.schema, documents);
        for (document, problems) in documents.iter().zip(all) {
            let alone = std::slice::from_ref(document);
            let gives_its_rows = |earlier: &mut Shredder| {
                check_all(earlier, &mut self.spare, self.schema, alone)[0].is_empty()
            };
            if !problems.is_empty() && !self.earlier.iter_mut().any(gives_its_rows) {
                damaged.push((document.entry.document, problems));
            }
        }
        damaged
    }
}

fn check_all(
    shredder: &mut Shredder,
    spare: &mut Batch,
    schema: &Schema,
    documents: &[Assembled],
) -> Vec<Problems> {
    let mut all = Vec::from_iter(documents.iter().map(|document| shred(shredder, document)));
    let batch = shredder.finish_into(std::mem::take(spare));
    let shredded = documents
        .iter()
        .zip(&mut all)
        .filter(|(_, problems)| problems.is_empty());
    for ((assembled, problems), document) in shredded.zip(&batch.documents) {
        *problems = compare(schema, &batch, document, assembled);
    }
    *spare = batch;
    all
}

/// Returns what keeps the document from being shredded.
fn shred(shredder: &mut Shredder, assembled: &Assembled) -> Problems {
    let entry = &assembled.entry;
    if assembled.state == Completeness::Missing {
        let id = entry.label();
        return vec![(ROOT_TABLE, format!("row {id} is missing"))];
    }
    let mut problems = Problems::new();
    for (table, problem) in &assembled.gaps {
        problems.push((*table, format!("{problem}, in document {}", entry.label())));
    }
    if problems.is_empty()
        && let Err(error) =
            shredder.push(&assembled.text, entry.seed.as_deref(), entry.repeat.into())
    {
        return of_document(entry, &format!("has been edited: {error}"));
    }
    problems
}

/// A problem that no single row has.
fn of_document(entry: &Entry, problem: &str) -> Problems {
    vec![(ROOT_TABLE, format!("document {} {problem}", entry.label()))]
}

/// Whether the document has the hashes that only the ledger keeps.
pub fn has_listed_content(batch: &Batch, document: &Document, entry: &Entry) -> bool {
    let is_listed = |digest: Digest| Some(digest.bytes()) == entry.digest.as_deref();
    document.digest.is_none_or(is_listed)
        && (!batch.is_numbered || batch.content_hash(document.root).hex() == entry.id.as_bytes())
}

fn compare(schema: &Schema, batch: &Batch, document: &Document, assembled: &Assembled) -> Problems {
    let Assembled { entry, trail, .. } = assembled;
    let is_whole = assembled.state == Completeness::Whole;
    let rows = batch.rows_from(document.root);
    let tables = rows.clone().map(|row| batch.table(row));
    if !tables.eq(trail.iter().map(|(table, _)| *table)) {
        return of_document(entry, "no longer gives the rows that are stored");
    }
    for (row, (table, stored)) in rows.clone().zip(trail) {
        batch.set_number(row, stored.number(&schema.tables[*table]));
    }
    let is_content_changed = !has_listed_content(batch, document, entry);
    let mut problems = Vec::new();
    // An edit spoils the id of every row above it, so only the lowest of those is named.
    let mut spoiled: Vec<(RowId, StoredId)> = Vec::new();
    let mut values = IndexVec::new();
    for (row, (table_id, stored)) in rows.zip(trail) {
        let table = &schema.tables[*table_id];
        batch.fill(row, 0, table.columns.len(), &mut values);
        let mut is_id_changed = row == document.root && is_content_changed;
        let mut edited: Option<ColumnId> = None;
        // This also finds what export passes over, such as a value in a column that the row should leave empty.
        let differs = |&column: &ColumnId| !stored.has_equal(column, values[column], table);
        for column in values.indices().filter(differs) {
            match table.columns[column].role {
                ColumnRole::Id => {
                    let parent = stored.text(table.column(&ColumnRole::ParentId));
                    let id = batch.id_under(row, parent);
                    is_id_changed |= id.as_bytes() != stored.get(column).text();
                }
                ColumnRole::Field(_)
                | ColumnRole::Carried(_)
                | ColumnRole::Key
                | ColumnRole::ParentTable => edited = edited.or(Some(column)),
                _ => {}
            }
        }
        let id = || StoredId::from(stored.id(table.column(&ColumnRole::Id)));
        if is_id_changed {
            spoiled.pop_if(|(above, _)| batch.end(*above) > row);
            spoiled.push((row, id()));
        }
        if let Some(column) = edited {
            let id = id();
            let name = &table.columns[column].name;
            problems.push((*table_id, format!("row {id} has been edited in {name}")));
        }
    }
    let cause = if is_whole {
        "has been edited"
    } else {
        "has lost or gained a row below it"
    };
    for (row, id) in spoiled {
        // Numbered rows have no hashes of their own, so which of them it is cannot be told.
        let problem = if batch.is_numbered {
            format!(
                "document {} {cause}: its rows no longer give its hash",
                entry.label()
            )
        } else {
            format!("row {id} {cause}: its content no longer gives its id")
        };
        problems.push((batch.table(row), problem));
    }
    if problems.is_empty() && !is_whole {
        return of_document(entry, "has other rows than it was stored with");
    }
    problems
}
