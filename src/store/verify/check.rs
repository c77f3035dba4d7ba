//! Compares assembled documents with the rows that they were assembled from.

use index_vec::IndexVec;

use crate::json::string;
use crate::reconcile::DocumentId;
use crate::rows::assembler::{Completeness, Trail};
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
        for (document, problems) in documents.iter().zip(check_all(
            &mut self.shredder,
            &mut self.spare,
            self.schema,
            documents,
        )) {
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
    let mut all: Vec<Problems> = documents
        .iter()
        .map(|document| shred(shredder, document))
        .collect();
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
fn shred(
    shredder: &mut Shredder,
    Assembled {
        entry,
        state,
        text,
        gaps,
        ..
    }: &Assembled,
) -> Problems {
    if *state == Completeness::Missing {
        return vec![(ROOT_TABLE, format!("row {} is missing", entry.id))];
    }
    if !gaps.is_empty() {
        return gaps
            .iter()
            .map(|(table, problem)| (*table, format!("{problem}, in document {}", entry.id)))
            .collect();
    }
    match shredder.push(text, entry.seed.as_deref(), entry.repeat.into()) {
        Ok(()) => Vec::new(),
        Err(error) => vec![(
            ROOT_TABLE,
            format!("document {} has been edited: {error}", entry.id),
        )],
    }
}

fn compare(
    schema: &Schema,
    batch: &Batch,
    document: &Document,
    Assembled {
        entry,
        state,
        trail,
        ..
    }: &Assembled,
) -> Problems {
    let rows = (document.root.index()..batch.end(document.root).index()).map(RowId::new);
    if !rows
        .clone()
        .map(|row| batch.table(row))
        .eq(trail.iter().map(|(table, _)| *table))
    {
        return vec![(
            ROOT_TABLE,
            format!(
                "document {} no longer gives the rows that are stored",
                entry.id
            ),
        )];
    }
    let is_content_changed = document
        .digest
        .is_some_and(|digest| Some(digest.bytes()) != entry.digest.as_deref());
    let mut problems = Vec::new();
    // An edit spoils the id of every row above it, so only the lowest of those is named.
    let mut spoiled: Vec<(RowId, &[u8])> = Vec::new();
    let mut values = IndexVec::new();
    for (row, (table_id, stored)) in rows.zip(trail) {
        let table = &schema.tables[*table_id];
        batch.fill(row, 0, table.columns.len(), &mut values);
        let mut is_id_changed = row == document.root && is_content_changed;
        let mut edited: Option<ColumnId> = None;
        // This also finds what export passes over, such as a value in a column that the row should leave empty.
        for column in values
            .indices()
            .filter(|&column| !stored.has_equal(column, values[column], table))
        {
            match table.columns[column].role {
                ColumnRole::Id => {
                    is_id_changed |= batch
                        .id_under(row, stored.text(table.column(&ColumnRole::ParentId)))
                        .as_bytes()
                        != stored.get(column).text()
                }
                ColumnRole::Field(_)
                | ColumnRole::Carried(_)
                | ColumnRole::Key
                | ColumnRole::ParentTable => edited = edited.or(Some(column)),
                _ => {}
            }
        }
        let id = || stored.text(table.column(&ColumnRole::Id));
        if is_id_changed {
            spoiled.pop_if(|(above, _)| batch.end(*above) > row);
            spoiled.push((row, id()));
        }
        if let Some(column) = edited {
            problems.push((
                *table_id,
                format!(
                    "row {} has been edited in {}",
                    string::readable(id()),
                    table.columns[column].name
                ),
            ));
        }
    }
    let cause = if *state == Completeness::Whole {
        "has been edited"
    } else {
        "has lost or gained a row below it"
    };
    for (row, id) in spoiled {
        problems.push((
            batch.table(row),
            format!(
                "row {} {cause}: its content no longer gives its id",
                string::readable(id)
            ),
        ));
    }
    if problems.is_empty() && *state != Completeness::Whole {
        problems.push((
            ROOT_TABLE,
            format!(
                "document {} has other rows than it was stored with",
                entry.id
            ),
        ));
    }
    problems
}
