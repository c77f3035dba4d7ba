//! The result of a diff, whose changes can be visited or written.

use std::io::Write;
use std::num::NonZeroUsize;

use serde::Serialize;

use crate::base::error::Result;
use crate::base::monitor::Monitor;
use crate::base::parallel::thread_count;
use crate::diff::{ChangedDocument, DiffFormat, PairedDocuments, Pairing, RecordWriter, TableDiff};

/// The two states of a root table that were compared.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ComparedLoads {
    /// The root table.
    pub table: String,
    /// The load after which it had the old documents; 0 for before the first.
    pub from_load: i64,
    /// That load's as-of time.
    pub from_time: Option<String>,
    /// The load after which it had the new documents.
    pub to_load: i64,
    /// That load's as-of time.
    pub to_time: Option<String>,
}

/// What differs between two sets of documents. It has copies of those that differ, and keeps no database open.
#[derive(Serialize)]
#[non_exhaustive]
pub struct Diff {
    /// The counts of each root table that was compared.
    pub tables: Vec<TableDiff>,
    /// One for each of those tables, if they are stored ones.
    pub loads: Vec<ComparedLoads>,
    /// What was assumed or left out. They quote user data.
    pub notes: Vec<String>,
    #[serde(skip)]
    versions: Vec<PairedDocuments>,
    #[serde(skip)]
    threads: usize,
    #[serde(skip)]
    monitor: Monitor,
}

impl Diff {
    pub(super) fn new(threads: Option<NonZeroUsize>, monitor: &Monitor) -> Self {
        Self {
            tables: Vec::new(),
            loads: Vec::new(),
            notes: Vec::new(),
            versions: Vec::new(),
            threads: thread_count(threads),
            monitor: monitor.clone(),
        }
    }

    pub(super) fn add(&mut self, versions: PairedDocuments) {
        self.tables.push(versions.counts());
        self.versions.push(versions);
    }

    /// `remedy` says how to give them a key.
    pub(super) fn note_hidden_edits(&mut self, table: &str, pairing: &Pairing, remedy: &str) {
        if pairing.may_hide_edits() {
            self.notes.push(format!(
                "where no id tells the documents of {table} apart, an edit shows as one added and one removed; {remedy}"
            ));
        }
    }

    /// Whether no document differs.
    pub fn is_empty(&self) -> bool {
        self.versions.iter().all(|table| table.pairs.is_empty())
    }

    /// Visits the documents that differ, table by table: the added and changed ones in their new order, and then the
    /// removed ones.
    pub fn each(&mut self, mut visit: impl FnMut(&ChangedDocument) -> Result<()>) -> Result<()> {
        for table in &mut self.versions {
            table.each(self.threads, &self.monitor, &mut visit)?;
        }
        Ok(())
    }

    /// Writes a record for each change. An added or removed document is one, and has no path.
    pub fn write(&mut self, format: DiffFormat, out: &mut dyn Write) -> Result<()> {
        let mut records = RecordWriter::begin(format, out)?;
        self.each(|document| records.write(document))
    }
}
