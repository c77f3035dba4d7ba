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
    let incoming = contents.incoming;
    let recency = |arrival, key| contents.recency(arrival, key);
    let version = |arrival, key| {
        let identity = contents.version(arrival, key);
        identity.filter(|_| !incoming.is_deletion(arrival))
    };
    let is_as_new = |a, b| matches!(Recency::supersedes(a, b), Ok(true));

    let mut winners: Vec<Option<(SourceIndex, IncomingId)>> = vec![None; contents.limit()];
    // The last version of a key in a source, where a later source has one that is no older.
    let mut outdone = Vec::new();
    for (source, arrival) in incoming.all_good() {
        let Some(key) = contents.contested(source, arrival) else {
            continue;
        };
        if let Some((best_source, best)) = winners[key.index()] {
            if !is_as_new(recency(arrival, key), recency(best, key)) {
                continue;
            }
            if best_source != source {
                outdone.push((best_source, best, key));
            }
        }
        winners[key.index()] = Some((source, arrival));
    }
    let mut compared = HashSet::default();
    for (earlier_source, earlier, key) in outdone {
        let Some((later_source, later)) = winners[key.index()] else {
            continue;
        };
        let is_decided_by_order = version(earlier, key) != version(later, key)
            && is_as_new(recency(earlier, key), recency(later, key))
            && is_as_new(recency(later, key), contents.stored_recency(key));
        let [first, second] = [earlier_source, later_source].map(|source| &ages[source.index()]);
        if is_decided_by_order
            && compared.insert((earlier_source, later_source))
            && first.unclear(second).is_some()
        {
            return Err(Ambiguity::FileOrder { earlier, later });
        }
    }
    Ok(())
}
