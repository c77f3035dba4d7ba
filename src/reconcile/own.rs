//! The documents that a source brings again, which need no evidence.

use foldhash::HashSet;

use super::contents::Contents;
use super::copies::Candidates;
use super::incoming::{IncomingId, SourceIndex};
use super::policy::{Mode, Policy};
use super::stored::{DocumentId, DocumentSet, Holding};

/// What one source held, waiting to be matched with what it brings.
pub struct OwnDocuments<'a> {
    contents: &'a Contents<'a>,
    source: SourceIndex,
    fetched: Candidates,
}

impl<'a> OwnDocuments<'a> {
    pub fn of(
        contents: &'a Contents<'a>,
        policy: &Policy,
        source: SourceIndex,
        has_ids: bool,
    ) -> Self {
        let is_log = policy.mode_of(source) == Mode::Append;
        let has_grown = match policy.whole_source(source) {
            Some(whole) => whole.has_only_grown,
            None => is_log && contents.stored.has_only_grown(contents.incoming, source),
        };
        let is_known = |arrival| {
            contents
                .stored
                .known(contents.incoming, source, arrival)
                .is_some()
        };
        let may_be_unchanged = contents.stored.sources[source].is_from_format_1
            && contents.incoming.good(source).all(is_known);
        // A log may have been rotated, and then a line like an earlier one is another line.
        let may_return = |holding: &&Holding| {
            !is_log
                || may_be_unchanged
                || (has_grown && holding.is_current())
                || (has_ids && holding.natural.is_some())
        };
        let held = &contents.stored.sources[source].held;
        let current_first = held
            .iter()
            .filter(|held| held.is_current())
            .chain(held.iter().filter(|held| !held.is_current()));
        let fetched = current_first.filter(may_return).filter_map(|holding| {
            Some((contents.of_document(holding.document)?, holding.document))
        });
        Self {
            contents,
            source,
            fetched: Candidates::new(fetched),
        }
    }

    /// The document that an arrival is, if the source held it.
    #[inline]
    pub fn take(&mut self, arrival: IncomingId, replaced: &DocumentSet) -> Option<DocumentId> {
        let Contents {
            stored, incoming, ..
        } = self.contents;
        match self.contents.of_arrival(self.source, arrival) {
            Some(content) => self
                .fetched
                .take(content, |document| !replaced.contains(document)),
            None => stored
                .known(incoming, self.source, arrival)
                .map(|holding| holding.document),
        }
    }
}

/// The documents that a source which held them brings again, or that one outside the load goes on holding.
pub fn staying_documents(
    contents: &Contents,
    policy: &Policy,
    replaced: &DocumentSet,
) -> DocumentSet {
    let stored = contents.stored;
    let incoming = contents.incoming;
    let mut staying = DocumentSet::default();
    for source in incoming.sources.indices() {
        let mut own = OwnDocuments::of(contents, policy, source, true);
        for arrival in incoming.good(source) {
            if let Some(document) = own.take(arrival, replaced) {
                staying.insert(document);
            }
        }
    }
    let loaded: HashSet<_> = stored.sources.iter().map(|source| source.id).collect();
    for &(document, snapshot) in &stored.holders {
        if policy.mode != Mode::Replace && !loaded.contains(&stored.snapshots[snapshot].source) {
            staying.insert(document);
        }
    }
    staying
}
