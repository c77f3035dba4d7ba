//! The documents that pass 2 is to write, each with what the ledger is to say of it.

use index_vec::IndexSlice;

use super::entries::Version;
use crate::passes::{SourceJob, Wanted};
use crate::reconcile::{Action, Fate, Incoming, IncomingId, SourceId, SourceIndex};
use crate::schema::plan::Plan;

/// Where a version of a document came from, and when.
#[derive(Clone, Copy)]
pub struct Provenance {
    pub source: SourceId,
    pub line: u64,
    pub load: i64,
}

/// Workers can share it, which they cannot a `Feed`.
#[derive(Clone, Copy)]
pub struct DocumentsToWrite<'a> {
    pub plan: &'a Plan,
    pub incoming: &'a Incoming,
    pub jobs: &'a IndexSlice<SourceIndex, [SourceJob]>,
    pub fates: &'a IndexSlice<IncomingId, [Fate]>,
    pub provenance: &'a (dyn Fn(&Wanted) -> Provenance + Sync),
}

impl<'a> DocumentsToWrite<'a> {
    /// For `Feed::shred`: the repeat of a document that is wanted for one of these actions.
    pub fn repeat_of(&self, arrival: IncomingId, actions: &[Action]) -> Option<u32> {
        let fate = self.fates[arrival];
        actions.contains(&fate.action).then_some(fate.repeat)
    }

    pub fn versions(&self, documents: &[Wanted]) -> Vec<Version<'a>> {
        let mut versions = Vec::with_capacity(documents.len());
        for wanted in documents {
            let fate = self.fates[wanted.arrival];
            let Provenance { source, line, load } = (self.provenance)(wanted);
            versions.push(Version {
                document: fate.document,
                is_update: fate.action == Action::Update,
                repeat: fate.repeat,
                source,
                seed: self.jobs[wanted.source].seed.as_deref(),
                line,
                load,
            });
        }
        versions
    }
}
