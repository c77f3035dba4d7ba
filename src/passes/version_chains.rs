//! For each key that has a partial version: which versions make up its latest one, and in what order.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};

use crate::json::hash::ShortDigest;
use crate::reconcile::{DocumentId, Incoming, IncomingId, Stored};
use crate::rules::document::Recency;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ChainLink {
    Stored(DocumentId),
    Arrived(IncomingId),
}

pub struct VersionChain<'a> {
    pub key: ShortDigest,
    /// From the oldest to the latest, each with its `newest` field.
    pub links: VecDeque<(ChainLink, Option<&'a Recency>)>,
    /// The latest arrival, whose place the completed version takes.
    pub carrier: IncomingId,
    /// The stored version, if the partial event behind it has come again. Some of its values were then borrowed.
    pub borrower: Option<DocumentId>,
}

/// Versions that cannot be compared are for `reconcile` to report.
fn is_later(later: Option<&Recency>, earlier: Option<&Recency>) -> bool {
    Recency::supersedes(later, earlier).unwrap_or(true)
}

/// The chains that leave something to complete, in the order of their first arrivals.
pub fn version_chains<'a>(
    stored: &'a Stored,
    incoming: &'a Incoming,
    are_patches: bool,
) -> Vec<VersionChain<'a>> {
    let key_of = |document| Some(stored.document(document)?.identity.id);
    let keyed = |&document| Some((key_of(document)?, document));
    let documents: HashMap<_, _> = stored.texts.keys().filter_map(keyed).collect();
    let mut keys: HashSet<ShortDigest> = incoming.incomplete_keys();
    keys.extend(documents.keys());
    let mut positions = HashMap::default();
    let mut chains = Vec::new();
    for (source, arrival) in incoming.all_good() {
        // One that is known by its text is the stored version.
        let (key, recency) = match stored.known(incoming, source, arrival) {
            Some(held) => (key_of(held.document), stored.recencies.get(&held.document)),
            None => (
                incoming.identity(arrival).map(|own| own.id),
                incoming.recency(arrival),
            ),
        };
        let Some(key) = key.filter(|key| keys.contains(key)) else {
            continue;
        };
        let position = *positions.entry(key).or_insert_with(|| {
            let link = |document: &DocumentId| {
                (ChainLink::Stored(*document), stored.recencies.get(document))
            };
            chains.push(VersionChain {
                key,
                links: documents.get(&key).map(link).into_iter().collect(),
                carrier: arrival,
                borrower: None,
            });
            chains.len() - 1
        });
        chains[position].insert(arrival, recency);
    }
    for chain in &mut chains {
        if !are_patches {
            chain.borrower = chain.find_borrower(incoming);
        }
        chain.drop_outdone(stored, incoming);
    }
    chains.retain(|chain| !chain.links.is_empty());
    chains
}

fn is_partial(incoming: &Incoming, arrival: IncomingId) -> bool {
    incoming.incomplete.binary_search(&arrival).is_ok()
}

impl<'a> VersionChain<'a> {
    fn insert(&mut self, arrival: IncomingId, recency: Option<&'a Recency>) {
        let is_earlier = |&(_, other): &(_, Option<&Recency>)| is_later(recency, other);
        let position = match self.links.back() {
            Some(last) if !is_earlier(last) => self.links.partition_point(is_earlier),
            _ => self.links.len(),
        };
        self.links
            .insert(position, (ChainLink::Arrived(arrival), recency));
        let mut later = self.links.range(position + 1..).take(2);
        if later.all(|(link, _)| matches!(link, ChainLink::Stored(_))) {
            self.carrier = arrival;
        }
    }

    fn find_borrower(&self, incoming: &Incoming) -> Option<DocumentId> {
        let mut pairs = self.links.iter().zip(self.links.iter().skip(1));
        pairs.find_map(|pair| match pair {
            (&(ChainLink::Stored(document), own), &(ChainLink::Arrived(next), other)) => {
                (own.is_some() && own == other && is_partial(incoming, next)).then_some(document)
            }
            _ => None,
        })
    }

    /// Nothing counts of what came before a deletion, or before a version that lacks nothing. Only a borrower needs
    /// the latter, to find its lender.
    fn drop_outdone(&mut self, stored: &Stored, incoming: &Incoming) {
        let deleted_at = stored.deletions.get(&self.key);
        let is_gone = |&(link, recency): &(ChainLink, Option<&Recency>)| match link {
            ChainLink::Stored(_) => false,
            ChainLink::Arrived(arrival) => {
                incoming.is_deletion(arrival) || !is_later(recency, deleted_at)
            }
        };
        let first_living = self
            .links
            .iter()
            .rposition(is_gone)
            .map_or(0, |last| last + 1);
        self.links.drain(..first_living);
        let is_whole = |&(link, _): &(ChainLink, _)| match link {
            ChainLink::Stored(_) => false,
            ChainLink::Arrived(arrival) => {
                incoming.identity(arrival).is_some() && !is_partial(incoming, arrival)
            }
        };
        if self.borrower.is_none() {
            let last_whole = self.links.iter().rposition(is_whole);
            self.links.drain(..last_whole.unwrap_or(0));
        }
    }
}
