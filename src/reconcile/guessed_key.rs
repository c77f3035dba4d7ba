//! A key that `--tidy` chose updates a document only within its source, as a natural id does.

use foldhash::{HashMap, HashSet};

use super::ambiguity::{Ambiguity, Example};
use super::changes::Changes;
use super::contents::Contents;
use super::incoming::{Incoming, IncomingId, SourceIndex};
use super::policy::{Mode, Policy};
use super::stored::{DocumentId, SourceId, Stored};

/// Fails if two different incoming documents share the key.
pub fn check_incoming(contents: &Contents, policy: &Policy) -> Result<(), Ambiguity> {
    let incoming = contents.incoming;
    let mut firsts = HashMap::default();
    for source in incoming.sources.indices() {
        let mut clashes = Vec::new();
        for second in incoming.good(source) {
            let Some(key) = contents.of_arrival(source, second) else {
                continue;
            };
            let first = *firsts.entry(key).or_insert(second);
            if contents.version(first, key) == contents.version(second, key) {
                continue;
            }
            if incoming.source_of(first) == source && policy.mode_of(source) != Mode::Append {
                return Err(Ambiguity::GuessedKeyRepeats { first, second });
            }
            clashes.push((Example::Incoming(first), second));
        }
        refuse(clashes, source, policy)?;
    }
    Ok(())
}

/// Tells which stored documents are another source's than the one that brings a new version.
pub struct Ownership<'a> {
    stored: &'a Stored,
    modes: HashMap<SourceId, Mode>,
    /// The documents that a source which holds them brings again.
    edited_by_holder: HashSet<DocumentId>,
}

impl<'a> Ownership<'a> {
    /// The fates must have their documents.
    pub fn of(contents: &Contents<'a>, policy: &Policy, changes: &Changes) -> Self {
        let mut modes = HashMap::default();
        let mut edited_by_holder = HashSet::default();
        for (index, source) in contents.stored.sources.iter_enumerated() {
            modes.insert(source.id, policy.mode_of(index));
            let arrivals = contents.incoming.good(index);
            let brought = arrivals.map(|arrival| changes.fates[arrival].document);
            edited_by_holder
                .extend(brought.filter(|&document| source.position(document).is_some()));
        }
        Self {
            stored: contents.stored,
            modes,
            edited_by_holder,
        }
    }

    pub fn is_anothers(&self, document: DocumentId) -> bool {
        let is_edit = self.edited_by_holder.contains(&document);
        let mut holders = self.stored.holders_of(document);
        holders.any(|holder| match self.modes.get(&holder.source) {
            Some(&mode) => !is_edit && mode != Mode::Sync,
            None => !is_edit || holder.is_current,
        })
    }
}

/// Asks about the first source that has updates for which the key is not evidence enough.
pub fn refuse_updates(
    mut updates: Vec<(Example, IncomingId)>,
    incoming: &Incoming,
    policy: &Policy,
) -> Result<(), Ambiguity> {
    updates.sort_by_key(|&(_, arrival)| arrival);
    let Some(source) = updates.first().map(|&(_, first)| incoming.source_of(first)) else {
        return Ok(());
    };
    updates.retain(|&(_, arrival)| incoming.source_of(arrival) == source);
    refuse(updates, source, policy)
}

fn refuse(
    pairs: Vec<(Example, IncomingId)>,
    source: SourceIndex,
    policy: &Policy,
) -> Result<(), Ambiguity> {
    if pairs.is_empty() {
        return Ok(());
    }
    if policy.mode_of(source) == Mode::Append {
        return Err(Ambiguity::GuessedKeyFails);
    }
    Err(Ambiguity::same_id(pairs, true))
}
