//! What the stored documents are to one another once new rules have given them new identities.

use std::collections::BTreeMap;

use foldhash::HashMap;
use index_vec::IndexVec;

use super::changes::{Action, Fate};
use super::contents::{ContentId, Contents};
use super::copies::Copies;
use super::incoming::{Incoming, IncomingId};
use super::stored::{DocumentId, Membership, SourceId, Stored};
use crate::base::error::Error;
use crate::rules::document::Recency;
use crate::schema::survey::Identity;

/// What the ledger says of a document that is being laid out again.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    pub document: DocumentId,
    pub source: SourceId,
    pub line: u64,
    pub repeat: u32,
    pub changed_load: i64,
}

#[derive(Default)]
pub struct Renumbering {
    /// Those that stay are added, each with its new repeat.
    pub fates: IndexVec<IncomingId, Fate>,
    /// For each document that others are the same as, or older versions of, those others in stored order.
    pub losers: BTreeMap<IncomingId, Vec<IncomingId>>,
}

impl Renumbering {
    fn give_way(&mut self, loser: IncomingId, winner: IncomingId) {
        self.fates[loser].action = Action::Nothing;
        self.fates[loser].repeat = 0;
        self.losers.entry(winner).or_default().push(loser);
    }
}

/// Fails where `--newest` cannot compare a document with another version.
pub fn renumber(
    incoming: &Incoming,
    origins: &IndexVec<IncomingId, Origin>,
    is_keyed: bool,
) -> Result<Renumbering, (IncomingId, Error)> {
    let nothing = Stored::default();
    let contents = Contents::new(&nothing, incoming);
    let mut outcome = Renumbering::default();
    let mut equals: HashMap<ContentId, Vec<IncomingId>> = HashMap::default();
    for (source, arrival) in incoming.all_good() {
        outcome.fates.push(Fate {
            action: Action::Add,
            document: origins[arrival].document,
            repeat: if is_keyed { 0 } else { origins[arrival].repeat },
        });
        if let Some(content) = contents.contested(source, arrival) {
            equals.entry(content).or_default().push(arrival);
        }
    }
    for (content, arrivals) in equals {
        if is_keyed {
            let mut versions = arrivals.clone();
            versions.sort_by_key(|&arrival| origins[arrival].changed_load);
            let winner = last_version(incoming, &versions)?;
            for loser in arrivals.into_iter().filter(|&arrival| arrival != winner) {
                outcome.give_way(loser, winner);
            }
        } else {
            number_equals(incoming, origins, content, &arrivals, &mut outcome);
        }
    }
    Ok(outcome)
}

fn last_version(
    incoming: &Incoming,
    versions: &[IncomingId],
) -> Result<IncomingId, (IncomingId, Error)> {
    let mut winner = versions[0];
    for &arrival in &versions[1..] {
        let is_later = Recency::supersedes(incoming.recency(arrival), incoming.recency(winner));
        if is_later.map_err(|error| (arrival, error))? {
            winner = arrival;
        }
    }
    Ok(winner)
}

/// `exclude` can make documents equal. They all stay, but where two sources have one natural id.
fn number_equals(
    incoming: &Incoming,
    origins: &IndexVec<IncomingId, Origin>,
    content: ContentId,
    equals: &[IncomingId],
    outcome: &mut Renumbering,
) {
    let mut copies = Copies::default();
    let mut firsts: HashMap<u32, IncomingId> = HashMap::default();
    let mut displaced = Vec::new();
    for &arrival in equals {
        let origin = origins[arrival];
        let first = *firsts.entry(origin.repeat).or_insert(arrival);
        let natural = incoming.identity(arrival).and_then(Identity::natural);
        if first == arrival {
            copies.insert(content, origin.repeat, origin.document);
        } else if natural.is_some() && origins[first].source != origin.source {
            outcome.give_way(arrival, first);
        } else {
            displaced.push(arrival);
        }
    }
    for arrival in displaced {
        outcome.fates[arrival].repeat = copies.add(content, origins[arrival].document);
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
        let left_in = at.holding.left_in;
        let end = left_in.map_or(i64::MAX, |load| load.get().into());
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
