//! Of two versions of a key the later wins, so the order of their files must be more than a guess.

use foldhash::HashSet;

use super::ambiguity::Ambiguity;
use super::contents::Contents;
use super::incoming::{IncomingId, SourceIndex};
use crate::input::naming::FileAge;
use crate::rules::document::Recency;

/// `ages` has one for each file, or none if nothing is to be asked.
pub fn check_file_order(contents: &Contents, ages: &[FileAge]) -> Result<(), Ambiguity> {
    if ages.len() < 2 {
        return Ok(());
    }
    let stored = contents.stored;
    let incoming = contents.incoming;
    let arrivals = incoming.sources.indices().flat_map(|source| {
        incoming.good(source).filter_map(move |arrival| {
            let key = contents.of_arrival(source, arrival)?;
            contents
                .is_contested(key)
                .then_some((source, arrival, key.index()))
        })
    });
    let stored_recency = |key: usize| stored.recencies.get(&stored.documents.get(key)?.id);
    // A known text is the stored version.
    let recency = |arrival, key| match incoming.identity(arrival) {
        Some(_) => incoming.recency(arrival),
        None => stored_recency(key),
    };
    let version = |arrival, key: usize| {
        let known = stored.documents.get(key).map(|document| &document.identity);
        let identity = incoming.identity(arrival).or(known);
        identity.filter(|_| !incoming.is_deletion(arrival))
    };
    let is_as_new = |a, b| matches!(Recency::supersedes(a, b), Ok(true));

    let mut winners: Vec<Option<(SourceIndex, IncomingId)>> = vec![None; contents.limit()];
    // The last version of a key in a source, where a later source has one that is no older.
    let mut outdone = Vec::new();
    for (source, arrival, key) in arrivals {
        if let Some((best_source, best)) = winners[key] {
            if !is_as_new(recency(arrival, key), recency(best, key)) {
                continue;
            }
            if best_source != source {
                outdone.push((best_source, best, key));
            }
        }
        winners[key] = Some((source, arrival));
    }
    let mut compared = HashSet::default();
    for (earlier_source, earlier, key) in outdone {
        let Some((later_source, later)) = winners[key] else {
            continue;
        };
        let is_decided_by_order = version(earlier, key) != version(later, key)
            && is_as_new(recency(earlier, key), recency(later, key))
            && is_as_new(recency(later, key), stored_recency(key));
        if is_decided_by_order
            && compared.insert((earlier_source, later_source))
            && ages[earlier_source.index()]
                .unclear(&ages[later_source.index()])
                .is_some()
        {
            return Err(Ambiguity::FileOrder { earlier, later });
        }
    }
    Ok(())
}
