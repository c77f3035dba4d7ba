//! A key that `--tidy` chose updates a document only within its source, as a natural id does.

use foldhash::{HashMap, HashSet};

use super::ambiguity::{Ambiguity, Example};
use super::changes::{Action, Changes};
use super::contents::Contents;
use super::incoming::{IncomingId, SourceIndex};
use super::policy::{Mode, Policy};
use super::stored::{DocumentId, SourceId};

/// Fails if two different incoming documents share the key.
pub fn check_incoming(contents: &Contents, policy: &Policy) -> Result<(), Ambiguity> {
    let Contents {
        stored, incoming, ..
    } = *contents;
    let mut firsts = HashMap::default();
    for source in incoming.sources.indices() {
        let mut clashes = Vec::new();
        for second in incoming.good(source) {
            let Some(key) = contents.of_arrival(source, second) else {
                continue;
            };
            // A known text is the stored version.
            let stored_version = stored.documents.get(key.index());
            let identity = |arrival| {
                let known = stored_version.map(|document| &document.identity);
                incoming.identity(arrival).or(known)
            };
            let first = *firsts.entry(key).or_insert(second);
            if identity(first) == identity(second) {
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

/// Fails if a source would replace a document that is another's, or would replace any although it only adds.
pub fn check_updates(
    contents: &Contents,
    policy: &Policy,
    changes: &Changes,
) -> Result<(), Ambiguity> {
    let Contents {
        stored, incoming, ..
    } = *contents;
    if policy.mode == Mode::Replace || changes.counts.updated == 0 {
        return Ok(());
    }
    let loaded = stored.sources.iter_enumerated();
    let modes: HashMap<SourceId, Mode> = loaded
        .map(|(index, source)| (source.id, policy.mode_of(index)))
        .collect();
    let mut edited_by_holder = HashSet::default();
    for source in incoming.sources.indices() {
        let brought = incoming
            .good(source)
            .map(|arrival| changes.fates[arrival].document);
        edited_by_holder.extend(
            brought.filter(|&document| stored.sources[source].position(document).is_some()),
        );
    }
    let is_anothers = |document: DocumentId| {
        let is_edit = edited_by_holder.contains(&document);
        stored
            .holders_of(document)
            .any(|holder| match modes.get(&holder.source) {
                Some(&mode) => !is_edit && mode != Mode::Sync,
                None => !is_edit || holder.is_current,
            })
    };
    for source in incoming.sources.indices() {
        let only_adds = policy.mode_of(source) == Mode::Append;
        let mut clashes = Vec::new();
        for arrival in incoming.good(source) {
            let fate = changes.fates[arrival];
            let old = stored
                .position(fate.document)
                .map(|at| &stored.documents[at].identity);
            let is_other = incoming
                .identity(arrival)
                .is_some_and(|new| Some(new) != old);
            if fate.action == Action::Update
                && is_other
                && (only_adds || is_anothers(fate.document))
            {
                clashes.push((Example::Stored(fate.document), arrival));
            }
        }
        refuse(clashes, source, policy)?;
    }
    Ok(())
}

fn refuse(
    mut pairs: Vec<(Example, IncomingId)>,
    source: SourceIndex,
    policy: &Policy,
) -> Result<(), Ambiguity> {
    if pairs.is_empty() {
        return Ok(());
    }
    if policy.mode_of(source) == Mode::Append {
        return Err(Ambiguity::GuessedKeyFails);
    }
    let count = pairs.len() as u64;
    pairs.truncate(2);
    Err(Ambiguity::SameId {
        count,
        pairs,
        could_be_key: true,
    })
}
