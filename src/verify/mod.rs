//! Checks the tables against the ids, and inputs against the tables.

mod inputs;
mod rows;

use rusqlite::Connection;
use serde::Serialize;

pub use rows::audit;

use crate::error::Result;
use crate::input::Found;
use crate::load::LoadOptions;
use crate::store::Store;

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
    fn find(&mut self, place: impl Into<String>, problem: String) {
        self.finding_count += 1;
        if self.findings.len() < MOST_FINDINGS {
            self.findings.push(Finding { place: place.into(), problem });
        }
    }
}

pub fn verify(connection: &Connection, found: Found, options: &LoadOptions) -> Result<Verdict> {
    let store = Store::read(connection, &options.monitor)?;
    let mut verdict = Verdict::default();
    let mut unsound = foldhash::HashSet::default();
    for root in store.select_roots(options.table.as_deref())? {
        let schema = store.schema(&root)?;
        let lost = store.lost_tables(&schema)?;
        lost.iter().for_each(|table| verdict.find(table, "the table, or a column of it, has been dropped".into()));
        if lost.is_empty() {
            let audit = audit(&store, &root, &schema)?;
            unsound.extend(audit.damaged);
            verdict.documents += audit.verdict.documents;
            verdict.rows += audit.verdict.rows;
            verdict.finding_count += audit.verdict.finding_count;
            verdict.findings.extend(audit.verdict.findings);
        }
    }
    inputs::check(&store, found, &unsound, options, &mut verdict)?;
    Ok(verdict)
}
