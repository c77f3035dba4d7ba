//! Rebuilds every document, destructures it again, and compares the result with what is stored.

use std::sync::Arc;

use serde::Serialize;

use crate::assemble::{Assembler, State};
use crate::destructure::{DateForm, Plan, Rows};
use crate::error::Result;
use crate::json::{Tree, string};
use crate::rules::{Names, Rules};
use crate::schema::{Namespace, Placements, Purpose, ROOT_TABLE, Schema};
use crate::store::{DocumentNumber, Entry, Root, Runs, Store, StoredRow};

/// Past this many, findings are only counted.
const MOST_FINDINGS: usize = 1000;

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// A table, or a place in an input.
    pub place: String,
    pub problem: String,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Verdict {
    pub documents: u64,
    pub rows: u64,
    pub input_documents: u64,
    pub finding_count: u64,
    pub findings: Vec<Finding>,
}

impl Verdict {
    pub fn find(&mut self, place: impl Into<String>, problem: String) {
        self.finding_count += 1;
        if self.findings.len() < MOST_FINDINGS {
            self.findings.push(Finding { place: place.into(), problem });
        }
    }
}

#[derive(Default)]
pub struct Audit {
    pub verdict: Verdict,
    pub damaged: Vec<DocumentNumber>,
    /// Rows that belong to no document: (table, rowid).
    pub strays: Vec<(usize, i64)>,
}

/// A document that waits for its ids, which are quicker to compute for many at once.
struct Rebuilt {
    entry: Entry,
    number: usize,
    trail: Vec<(usize, StoredRow)>,
    is_whole: bool,
}

struct Auditor<'a> {
    schema: &'a Schema,
    /// A copy that edited rows may grow.
    scratch: Schema,
    naming: Names,
    rows: Rows,
    waiting: Vec<Rebuilt>,
    /// For each table, the rows that some document has.
    visited: Vec<Runs>,
    audit: Audit,
}

/// Rows keep the form of date that they were written with, so a document is sound if either form gives its rows.
pub fn audit(store: &Store, root: &Root, schema: &Schema) -> Result<Audit> {
    let first = audit_in(store, root, schema, |_| DateForm::Sortable)?;
    if first.damaged.is_empty() {
        return Ok(first);
    }
    let suspects: foldhash::HashSet<DocumentNumber> = first.damaged.into_iter().collect();
    audit_in(
        store,
        root,
        schema,
        |document| if suspects.contains(&document) { DateForm::Format1 } else { DateForm::Sortable },
    )
}

fn audit_in(store: &Store, root: &Root, schema: &Schema, form: impl Fn(DocumentNumber) -> DateForm) -> Result<Audit> {
    let plans = [DateForm::Sortable, DateForm::Format1].map(|dates| {
        let mut plan = Plan::new(&root.name, &Rules { newest: None, ..root.rules.clone() });
        plan.dates = dates;
        Arc::new(plan)
    });
    let maps = Arc::new(root.maps.clone());
    let mut plan = &plans[0];
    let mut auditor = Auditor {
        schema,
        scratch: schema.clone(),
        naming: root.rules.names.unwrap_or_default(),
        rows: Rows::new(Arc::clone(plan), Arc::clone(&maps)),
        waiting: Vec::new(),
        visited: vec![Runs::default(); schema.tables.len()],
        audit: Audit::default(),
    };
    let (mut assembler, mut text, mut tree, mut bytes) =
        (Assembler::new(store, root.id, schema), Vec::new(), Tree::default(), 0);
    store.monitor.begin("verifying", Some(schema.tables[ROOT_TABLE].row_count as u64));
    store.each_entry(root.id, |entry| {
        let dates = form(entry.document);
        if bytes > 256 << 10 || dates != plan.dates {
            auditor.compare_waiting()?;
            plan = &plans[dates as usize];
            auditor.rows.reset(Arc::clone(plan), Arc::clone(&maps));
            bytes = 0;
        }
        text.clear();
        let state = assembler.next(&entry, &mut text)?;
        auditor.take(entry, state, &mut assembler, tree.parse(&text).ok().map(|()| &tree));
        bytes += text.len();
        Ok(())
    })?;
    auditor.compare_waiting()?;
    (0..schema.tables.len()).try_for_each(|table| auditor.find_strays(store, table))?;
    Ok(auditor.audit)
}

impl Auditor<'_> {
    fn find(&mut self, table: usize, problem: String) {
        self.audit.verdict.find(&self.schema.tables[table].name, problem);
    }

    fn take(&mut self, entry: Entry, state: State, assembler: &mut Assembler, tree: Option<&Tree>) {
        self.audit.verdict.documents += 1;
        for (table, row) in &assembler.trail {
            self.visited[*table].add(row.rowid());
        }
        let problem = match tree
            .filter(|_| assembler.gaps.is_empty())
            .map(|tree| self.rows.add(tree, entry.seed.as_deref()))
        {
            _ if state == State::Missing => Some(format!("row {} is missing", entry.id)),
            Some(Ok(number)) => {
                return self.waiting.push(Rebuilt {
                    entry,
                    number,
                    trail: std::mem::take(&mut assembler.trail),
                    is_whole: state == State::Whole,
                });
            }
            Some(Err(error)) => Some(format!("document {} has been edited: {error}", entry.id)),
            None => assembler.gaps.is_empty().then(|| format!("the rows of document {} no longer make JSON", entry.id)),
        };
        problem.into_iter().for_each(|problem| self.find(ROOT_TABLE, problem));
        assembler
            .gaps
            .drain(..)
            .for_each(|gap| self.find(gap.table, format!("{}, in document {}", gap.problem, entry.id)));
        self.audit.damaged.push(entry.document);
    }

    fn compare_waiting(&mut self) -> Result<()> {
        self.rows.assign_ids();
        let mut placements = Placements::default();
        for rebuilt in std::mem::take(&mut self.waiting) {
            if rebuilt.entry.repeat > 0 {
                self.rows.set_repeat(rebuilt.number, rebuilt.entry.repeat);
            }
            let mut problems = self.compare(&rebuilt, &mut placements)?;
            if problems.is_empty() && !rebuilt.is_whole {
                problems.push((
                    ROOT_TABLE,
                    format!("document {} has other rows than it was stored with", rebuilt.entry.id),
                ));
            }
            self.audit.damaged.extend((!problems.is_empty()).then_some(rebuilt.entry.document));
            problems.into_iter().for_each(|(table, problem)| self.find(table, problem));
        }
        Ok(())
    }

    fn compare(&mut self, rebuilt: &Rebuilt, placements: &mut Placements) -> Result<Vec<(usize, String)>> {
        let (rows, mut trail) = (&self.rows, rebuilt.trail.iter());
        let document = rows.document(rebuilt.number);
        let is_content_changed =
            document.digest.as_ref().map(|digest| digest.bytes()) != rebuilt.entry.digest.as_deref();
        // An edit spoils the id of every row above it, so only the lowest of those is named.
        let (mut spoiled, mut problems): (Vec<(usize, usize, String)>, _) = (Vec::new(), Vec::new());
        let mut row = document.root;
        while row < rows.row(document.root).end() {
            let Some(placement) = placements
                .of(rows, row, |form| Ok(self.scratch.place(rows, form, self.naming, &mut Namespace::default())))?
            else {
                row = rows.row(row).end();
                continue;
            };
            let Some((number, stored)) = trail.next().filter(|(table, _)| *table == placement.table) else {
                return Ok(vec![(
                    ROOT_TABLE,
                    format!("document {} no longer gives the rows that are stored", rebuilt.entry.id),
                )]);
            };
            let table = &self.schema.tables[*number];
            let [id, parent] = [Purpose::Id, Purpose::ParentId].map(|purpose| stored.text(table.column(&purpose)));
            if (rows.id(row) != id && rows.id_under(row, parent).as_bytes() != id)
                || (row == document.root && is_content_changed)
            {
                spoiled.pop_if(|(above, _, _)| rows.row(*above).end() > row);
                spoiled.push((row, *number, string::readable(id).into_owned()));
            }
            // This finds what export passes over, such as a value in a column that the row should leave empty.
            let nothing = Default::default();
            let is_compared = |&column: &usize| {
                matches!(table.columns[column].purpose, Purpose::Field(_) | Purpose::Carried(_) | Purpose::Key)
            };
            if let Some(column) = (0..table.columns.len())
                .filter(is_compared)
                .find(|&column| !stored.has(column, placement.value(column, rows, row, &nothing), table))
            {
                problems.push((
                    *number,
                    format!("row {} has been edited in {}", string::readable(id), table.columns[column].name),
                ));
            }
            row += 1;
        }
        let cause = if rebuilt.is_whole { "has been edited" } else { "has lost or gained a row below it" };
        problems.extend(
            spoiled
                .into_iter()
                .map(|(_, table, id)| (table, format!("row {id} {cause}: its content no longer gives its id"))),
        );
        Ok(problems)
    }

    fn find_strays(&mut self, store: &Store, number: usize) -> Result<()> {
        let runs = std::mem::take(&mut self.visited[number]).into_sorted();
        let (table, visited) =
            (&self.schema.tables[number], runs.iter().map(|(first, last)| last - first + 1).sum::<i64>());
        let count = store.count_rows(table)?;
        self.audit.verdict.rows += count as u64;
        if count < table.row_count {
            self.find(
                number,
                format!("{} of the {} rows that were written are missing", table.row_count - count, table.row_count),
            );
        }
        if count == visited {
            return Ok(());
        }
        store.each_row_id(self.schema, number, |rowid, id, is_orphan| {
            if runs.get(runs.partition_point(|run| run.1 < rowid)).is_none_or(|run| run.0 > rowid) {
                self.audit.strays.push((number, rowid));
                self.find(
                    number,
                    format!("row {id} {}", if is_orphan { "is an orphan" } else { "belongs to no document" }),
                );
            }
        })
    }
}
