//! What the stored documents are to one another once new rules have given them new identities.

use foldhash::HashMap;
use index_vec::IndexVec;

use super::contents::{ContentId, Contents};
use super::copies::Copies;
use super::incoming::{Incoming, IncomingId};
use super::stored::{DocumentId, Membership, SourceId, Stored};
use crate::base::error::Error;
use crate::rules::document::Recency;

/// What the ledger says of a document that is being laid out again.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    pub document: DocumentId,
    pub source: SourceId,
    pub line: u64,
    pub repeat: u32,
    pub changed_load: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Renumbered {
    /// It stays, with this repeat.
    Stays(u32),
    /// It is the same document as this one, or an older version of it.
    GivesWayTo(IncomingId),
}

/// Fails where `--newest` cannot compare a document with another version.
pub fn renumber(
    incoming: &Incoming,
    origins: &IndexVec<IncomingId, Origin>,
    is_keyed: bool,
) -> Result<IndexVec<IncomingId, Renumbered>, (IncomingId, Error)> {
    let nothing = Stored::default();
    let contents = Contents::new(&nothing, incoming);
    let mut outcome = IndexVec::new();
    let mut equals: HashMap<ContentId, Vec<IncomingId>> = HashMap::default();
    for source in incoming.sources.indices() {
        for arrival in incoming.sources[source].ids() {
            outcome.push(Renumbered::Stays(if is_keyed {
                0
            } else {
                origins[arrival].repeat
            }));
            if let Some(content) = contents
                .of_arrival(source, arrival)
                .filter(|&content| contents.is_contested(content))
            {
                equals.entry(content).or_default().push(arrival);
            }
        }
    }
    for (content, mut arrivals) in equals {
        if is_keyed {
            arrivals.sort_by_key(|&arrival| origins[arrival].changed_load);
            keep_last_version(incoming, &arrivals, &mut outcome)?;
        } else {
            number_equals(incoming, origins, content, &arrivals, &mut outcome);
        }
    }
    Ok(outcome)
}

fn keep_last_version(
    incoming: &Incoming,
    versions: &[IncomingId],
    outcome: &mut IndexVec<IncomingId, Renumbered>,
) -> Result<(), (IncomingId, Error)> {
    let mut winner = versions[0];
    for &arrival in &versions[1..] {
        let is_later = Recency::supersedes(incoming.recency(arrival), incoming.recency(winner));
        if is_later.map_err(|error| (arrival, error))? {
            winner = arrival;
        }
    }
    for &arrival in versions.iter().filter(|&&arrival| arrival != winner) {
        outcome[arrival] = Renumbered::GivesWayTo(winner);
    }
    Ok(())
}

/// `exclude` can make documents equal. They all stay, but where two sources have one natural id.
fn number_equals(
    incoming: &Incoming,
    origins: &IndexVec<IncomingId, Origin>,
    content: ContentId,
    equals: &[IncomingId],
    outcome: &mut IndexVec<IncomingId, Renumbered>,
) {
    let mut copies = Copies::default();
    let mut firsts: HashMap<u32, IncomingId> = HashMap::default();
    let mut displaced = Vec::new();
    for &arrival in equals {
        let Origin {
            document,
            source,
            repeat,
            ..
        } = origins[arrival];
        let first = *firsts.entry(repeat).or_insert(arrival);
        let has_id = incoming
            .identity(arrival)
            .is_some_and(|identity| identity.natural().is_some());
        if first == arrival {
            copies.insert(content, repeat, document);
        } else if has_id && origins[first].source != source {
            outcome[arrival] = Renumbered::GivesWayTo(first);
        } else {
            displaced.push(arrival);
        }
    }
    for arrival in displaced {
        outcome[arrival] = Renumbered::Stays(copies.add(content, origins[arrival].document));
    }
}

/// Two different documents that one source has held at the same time, and so are no versions of each other.
/// `held` has every holding of the documents that share a key.
pub fn side_by_side(
    incoming: &Incoming,
    origins: &IndexVec<IncomingId, Origin>,
    mut held: Vec<(IncomingId, Membership)>,
) -> Option<[(IncomingId, Membership); 2]> {
    // The loads after which the source had the document. A rebuild may have changed it since it left.
    let loads = |(arrival, at): (IncomingId, Membership)| {
        let end = at
            .holding
            .left_in
            .map_or(i64::MAX, |load| load.get().into());
        origins[arrival].changed_load.min(end - 1)..end
    };
    held.sort_by_key(|&one| (one.1.source, loads(one).start));
    let mut lasting = *held.first()?;
    for next in held {
        let is_beside = next.1.source == lasting.1.source && loads(next).start < loads(lasting).end;
        if is_beside && incoming.identity(next.0) != incoming.identity(lasting.0) {
            return Some([lasting, next]);
        }
        if !is_beside || loads(next).end > loads(lasting).end {
            lasting = next;
        }
    }
    None
}
