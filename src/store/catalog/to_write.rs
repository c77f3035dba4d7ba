//! The documents that pass 2 is to write, each with what the ledger is to say of it.

use index_vec::IndexSlice;

use super::entries::Version;
use crate::passes::{SourceJob, Wanted};
use crate::reconcile::{DocumentId, Fate, Incoming, IncomingId, Origin, SourceIndex, StoredSource};
use crate::schema::plan::Plan;

/// Where the documents came from, and when.
#[derive(Clone, Copy)]
pub enum Provenance<'a> {
    /// In the load with this number, from these sources.
    Load(i64, &'a IndexSlice<SourceIndex, [StoredSource]>),
    /// They are stored already.
    Ledger(&'a IndexSlice<IncomingId, [Origin]>),
}

/// Workers can share it, which they cannot a `Feed`.
#[derive(Clone, Copy)]
pub struct DocumentsToWrite<'a> {
    pub plan: &'a Plan,
    pub incoming: &'a Incoming,
    pub jobs: &'a IndexSlice<SourceIndex, [SourceJob]>,
    pub fates: &'a IndexSlice<IncomingId, [Fate]>,
    pub provenance: Provenance<'a>,
}

impl<'a> DocumentsToWrite<'a> {
    /// For `Feed::shred`: the repeat of a document, if it is wanted.
    pub fn repeat_of(&self, arrival: IncomingId, is_wanted: fn(&Fate) -> bool) -> Option<u32> {
        let fate = &self.fates[arrival];
        is_wanted(fate).then_some(fate.repeat)
    }

    pub fn updated(&self) -> Vec<DocumentId> {
        let updates = self.fates.iter().filter(|fate| fate.is_update());
        updates.map(|fate| fate.document).collect()
    }

    pub fn versions(&self, documents: &[Wanted]) -> Vec<Version<'a>> {
        let mut versions = Vec::with_capacity(documents.len());
        for wanted in documents {
            let fate = self.fates[wanted.arrival];
            let origin = match self.provenance {
                Provenance::Load(load, sources) => Origin {
                    document: fate.document,
                    source: sources[wanted.source].id,
                    line: self.incoming.lines[wanted.arrival],
                    repeat: fate.repeat,
                    // A version that is written again keeps the load that its row names.
                    changed_load: self
                        .incoming
                        .stamp(wanted.arrival)
                        .map_or(load, |stamp| stamp.load),
                },
                Provenance::Ledger(origins) => Origin {
                    repeat: fate.repeat,
                    ..origins[wanted.arrival]
                },
            };
            versions.push(Version {
                origin,
                is_update: fate.is_update(),
                seed: self.jobs[wanted.source].seed.as_deref(),
            });
        }
        versions
    }
}
