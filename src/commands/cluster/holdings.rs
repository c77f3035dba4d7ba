//! Which sources hold a partition's documents after the load, as far as the catalog does not say so yet.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use foldhash::HashSet;

use super::bundle::{Held, StoredEntry};
use super::job::Job;
use crate::reconcile::SourceId;

/// The holdings of each document for which they have changed, by its place.
/// `brought` has a place, a source and a line for each time that a document has come.
pub fn changed_holdings(
    job: &Job,
    stored: &[&StoredEntry],
    mut brought: Vec<(usize, SourceId, u64)>,
) -> BTreeMap<usize, Vec<Held>> {
    let mut changed = BTreeMap::new();
    if !job.lake.keeps_holdings {
        return changed;
    }
    brought.sort_unstable();
    brought.dedup_by_key(|&mut (place, source, _)| (place, source));
    let before = |place: usize| stored.get(place).map_or(&[][..], |entry| &entry.held);
    if job.appends {
        let loaded: HashSet<SourceId> = job.sources.all().collect();
        for place in 0..stored.len() {
            let mut holdings = before(place).to_vec();
            for held in holdings
                .iter_mut()
                .filter(|held| loaded.contains(&held.source))
            {
                held.is_kept = true;
                let found =
                    brought.binary_search_by_key(&(place, held.source), |&(at, by, _)| (at, by));
                if found.is_err() && held.left_in.is_none() {
                    held.left_in = NonZeroU32::new(job.lake.load as u32);
                }
            }
            if holdings != before(place) {
                changed.insert(place, holdings);
            }
        }
    }
    for bringers in brought.chunk_by(|a, b| a.0 == b.0) {
        let place = bringers[0].0;
        if place >= stored.len() && bringers.len() == 1 && job.lake.implies_holdings() {
            continue;
        }
        // No stream is ever synced, so one keeps a document as well as many.
        let is_stream = |source| job.lake.streams.contains(&source);
        for &(_, source, line) in bringers {
            let is_same = |held: &Held| {
                held.source == source || (is_stream(source) && is_stream(held.source))
            };
            if !before(place).iter().any(is_same) {
                let holdings = changed
                    .entry(place)
                    .or_insert_with(|| before(place).to_vec());
                holdings.push(Held {
                    source,
                    line,
                    left_in: None,
                    is_kept: false,
                });
            }
        }
    }
    changed
}
