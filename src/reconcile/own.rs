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
        let stored = contents.stored;
        let incoming = contents.incoming;
        let is_log = policy.mode_of(source) == Mode::Append;
        let has_grown = match policy.whole_source(source) {
            Some(whole) => whole.has_only_grown,
            None => is_log && stored.has_only_grown(incoming, source),
        };
        let is_known = |arrival| stored.known(incoming, source, arrival).is_some();
        let own = &stored.sources[source];
        let may_be_unchanged = own.is_from_format_1 && incoming.good(source).all(is_known);
        // A log may have been rotated, and then a line like an earlier one is another line.
        let may_return = |holding: &&Holding| {
            !is_log
                || may_be_unchanged
                || (has_grown && holding.is_current())
                || (has_ids && holding.natural.is_some())
        };
        let current_first = own.current().chain(own.departed());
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
        let contents = self.contents;
        let Some(content) = contents.of_arrival(self.source, arrival) else {
            let known = contents
                .stored
                .known(contents.incoming, self.source, arrival);
            return known.map(|holding| holding.document);
        };
        let is_free = |document| !replaced.contains(document);
        self.fetched.take(content, is_free)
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
