//! The signs that a file of lines or rows is a download that was cut off.

use super::ambiguity::Ambiguity;
use super::changes::{Action, Outcome};
use super::incoming::SourceIndex;
use super::policy::Mode;
use super::stored::{DocumentId, SourceEnd, StoredSource};

/// So many documents in a row are seldom deleted by chance.
const TAIL: usize = 5;
/// A missing tail is sizeable if it is a tenth of its source, or has this many documents.
const LONG_TAIL: usize = 1000;

impl SourceEnd {
    /// For a table of this size whose end was not recorded. Programs that write tables end every row.
    pub fn assumed(length: u64) -> Self {
        Self {
            length,
            has_line_end: true,
            last_documents: Vec::new(),
        }
    }

    pub fn last_document(&self) -> Option<DocumentId> {
        self.last_documents.first().copied().map(DocumentId)
    }

    /// `None` if a cut in the source would be a fault of syntax.
    pub fn after(outcome: Outcome, source: SourceIndex) -> Option<Self> {
        let incoming = outcome.incoming;
        let changes = outcome.changes;
        let end = incoming.sources[source].end?;
        let arrivals = incoming.sources[source].arrivals.clone();
        let fates = changes.fates.raw[arrivals].iter().rev();
        let documents = fates.map(|fate| fate.document);
        let documents = documents.filter(|&document| document != DocumentId::default());
        let mut last_documents = Vec::from_iter(documents.take(TAIL));
        // A load that removes nothing has not accepted the loss of a tail, so the next `--sync` must still see it.
        let old_tail = tail(&outcome.stored.sources[source]);
        let is_missing = |document: &DocumentId| !changes.brought.contains(*document);
        let mode = outcome.policy.mode_of(source);
        if mode == Mode::Merge && !old_tail.is_empty() && old_tail.iter().all(is_missing) {
            last_documents = old_tail;
        }
        Some(Self {
            length: end.length,
            has_line_end: end.has_line_end,
            last_documents: last_documents.iter().map(|document| document.0).collect(),
        })
    }
}

/// The last few documents that a source had and still answers for. Where those were not recorded, the latest stored.
fn tail(source: &StoredSource) -> Vec<DocumentId> {
    let recorded = source.end.iter().flat_map(|end| &end.last_documents);
    let mut tail = Vec::from_iter(recorded.map(|&number| DocumentId(number)));
    tail.retain(|&document| source.position(document).is_some());
    if tail.is_empty() {
        let latest = source.current().rev().take(TAIL);
        tail.extend(latest.map(|holding| holding.document));
    }
    tail
}

pub fn is_sizeable_tail(gone: usize, held: usize) -> bool {
    gone >= LONG_TAIL || (gone >= TAIL && gone * 10 >= held)
}

pub fn check_cut_off(outcome: Outcome, source: SourceIndex) -> Result<(), Ambiguity> {
    let stored = outcome.stored;
    let incoming = outcome.incoming;
    let changes = outcome.changes;
    let mode = outcome.policy.mode_of(source);
    let (Some(end), old) = (incoming.sources[source].end, &stored.sources[source]) else {
        return Ok(());
    };
    let is_removed = |document: &DocumentId| changes.removed.has(*document);
    let held = old.held.len();
    let documents = old.held.iter().map(|holding| holding.document);
    let gone = documents.filter(is_removed).count();
    let last = incoming.sources[source].ids().last();

    let has_fewer = incoming.good(source).count() < old.current().count();
    let has_lost_line_end = old.end.as_ref().is_some_and(|old| {
        old.has_line_end && !end.has_line_end && (has_fewer || end.length < old.length)
    });
    // Unlike a line of JSON, a row that is cut inside its last cell looks whole. A log's is mended by its next load.
    let does_harm = match last.map(|last| changes.fates[last].action) {
        Some(Action::Update(_)) => end.is_of_table,
        Some(Action::Add) => end.is_of_table && mode != Mode::Append,
        _ => gone > 0,
    };
    if has_lost_line_end && does_harm {
        return Err(Ambiguity::CutOff { source });
    }

    if mode != Mode::Sync || outcome.policy.has_one_type || !is_sizeable_tail(gone, held) {
        return Ok(());
    }
    let is_tail = tail(old).iter().all(is_removed);
    let mut whole = incoming
        .good(source)
        .filter(|&arrival| end.has_line_end || Some(arrival) != last);
    if is_tail && whole.all(|arrival| changes.fates[arrival].document < stored.next) {
        return Err(Ambiguity::EndMissing {
            source,
            gone: gone as u64,
            held: held as u64,
        });
    }
    Ok(())
}
