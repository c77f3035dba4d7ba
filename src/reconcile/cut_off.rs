//! The signs that a file of lines or rows is a download that was cut off.

use super::ambiguity::Ambiguity;
use super::changes::Changes;
use super::incoming::{Incoming, SourceIndex};
use super::policy::Mode;
use super::stored::{DocumentId, SourceEnd, Stored};

/// So many documents in a row are seldom deleted by chance.
const TAIL: usize = 5;
/// A missing tail is sizeable if it is a tenth of its source, or has this many documents.
const LONG_TAIL: usize = 1000;

impl SourceEnd {
    /// `None` if a cut in the source would be a fault of syntax.
    pub fn after(incoming: &Incoming, source: SourceIndex, changes: &Changes) -> Option<Self> {
        let end = incoming.sources[source].end?;
        let arrivals = incoming.sources[source].arrivals.clone();
        let fates = changes.fates.raw[arrivals].iter().rev();
        let documents = fates.map(|fate| fate.document);
        let stored = documents.filter(|&document| document != DocumentId::default());
        Some(Self {
            length: end.length,
            has_line_end: end.has_line_end,
            last_documents: stored.take(TAIL).map(|document| document.0).collect(),
        })
    }
}

pub fn check_cut_off(
    stored: &Stored,
    incoming: &Incoming,
    source: SourceIndex,
    mode: Mode,
    changes: &Changes,
) -> Result<(), Ambiguity> {
    let (Some(end), old) = (incoming.sources[source].end, &stored.sources[source]) else {
        return Ok(());
    };
    let current = old.held.iter().filter(|holding| holding.is_current());
    let held = Vec::from_iter(current.map(|holding| holding.document));
    let is_removed = |document: &DocumentId| changes.removed.binary_search(document).is_ok();
    let gone = held.iter().filter(|document| is_removed(document)).count();
    let last = incoming.sources[source].ids().last();

    let has_fewer = incoming.good(source).count() < held.len();
    let has_lost_line_end = match &old.end {
        _ if end.has_line_end => false,
        Some(old) => old.has_line_end && (has_fewer || end.length < old.length),
        // Programs that write tables end every row.
        None => end.is_of_table && has_fewer,
    };
    // Unlike a line of JSON, a row that is cut inside its last cell looks whole.
    let stores_last = last.is_some_and(|last| changes.fates[last].is_written());
    let does_harm = if stores_last {
        end.is_of_table
    } else {
        gone > 0
    };
    if has_lost_line_end && mode != Mode::Append && does_harm {
        return Err(Ambiguity::CutOff { source });
    }

    let is_sizeable = gone >= LONG_TAIL || (gone >= TAIL && gone * 10 >= held.len());
    if mode != Mode::Sync || !is_sizeable {
        return Ok(());
    }
    let is_tail = match &old.end {
        Some(old) => (old.last_documents.iter()).all(|&number| is_removed(&DocumentId(number))),
        None => held.iter().rev().take(TAIL).all(is_removed),
    };
    let mut whole = incoming
        .good(source)
        .filter(|&arrival| end.has_line_end || Some(arrival) != last);
    if is_tail && whole.all(|arrival| changes.fates[arrival].document < stored.next) {
        return Err(Ambiguity::EndMissing {
            source,
            gone: gone as u64,
            held: held.len() as u64,
        });
    }
    Ok(())
}
