//! Puts back what the sources held, their records, and the remembered deletions.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::documents::RestoredDocuments;
use crate::base::error::Result;
use crate::commands::load::target::Target;
use crate::reconcile::{
    DocumentId, Fingerprint, Holding, HoldingChange, HoldingEdit, Membership, SourceId,
};
use crate::rules::document::VersionField;
use crate::store::catalog::{CommitStep, Documents, Past, PastRoot, RestoredRecords, SourceRecord};

/// The steps for the documents must have been taken.
pub fn restore_records(
    target: &mut Target,
    past: &dyn Past,
    mut past_root: PastRoot,
    documents: &RestoredDocuments,
    load: i64,
) -> Result<()> {
    // A text may be another document under other rules.
    if target.root.differs_from(&target.stored.root) && target.stored.has_documents() {
        target.stored.take(CommitStep::ForgetFingerprints)?;
    }
    if past_root.root.is_none() {
        past_root.sources.clear();
    }
    let mut records = RestoredRecords {
        holdings: holding_changes(target, past, documents, load)?,
        sources: changed_sources(target, past_root),
        deletions: None,
    };
    let [field_now, field_then] = [&target.stored.root, &target.root]
        .map(|root| VersionField::of(&root.rules).map(|field| field.name()));
    let now = field_now
        .as_ref()
        .map(|field| target.stored.deletions(field, None));
    let now = now.transpose()?.unwrap_or_default();
    let then = field_then.as_ref().map(|field| past.deletions(field));
    let then = then.transpose()?.unwrap_or_default();
    if now != then || field_now != field_then {
        if !now.is_empty() {
            target.stored.take(CommitStep::ForgetDeletions)?;
        }
        let then = (!then.is_empty()).then(|| then.into_iter().collect());
        records.deletions = field_then.zip(then);
    }
    target.stored.take(CommitStep::Restore(Box::new(records)))
}

/// A source that a later load has brought keeps only its number, so that its file is new again.
fn changed_sources(target: &Target, past: PastRoot) -> Vec<SourceRecord> {
    let mut earlier = HashMap::from_iter(past.sources.into_iter().map(|own| (own.id, own)));
    let mut changed = Vec::new();
    for now in target.stored.db.sources_of(target.root.id) {
        let mut then = earlier.remove(&now.id).unwrap_or_else(|| SourceRecord {
            id: now.id,
            root: now.root,
            is_file: now.is_file,
            size: Some(0),
            ..SourceRecord::default()
        });
        if past.is_incomplete {
            then.end = None;
        }
        if then.differs_from(now) || then.last_load != now.last_load {
            changed.push(then);
        }
    }
    changed
}

fn holding_changes(
    target: &Target,
    past: &dyn Past,
    documents: &RestoredDocuments,
    load: i64,
) -> Result<Vec<HoldingChange>> {
    let stored = &target.stored;
    let mut changes = Vec::new();
    let mut added = Vec::new();
    let mut released = Vec::new();
    let mut unheld = BTreeMap::from_iter(
        (documents.guessed_holdings.iter()).map(|held| (held.holding.document, *held)),
    );
    for source in stored.db.sources_of(target.root.id).map(|own| own.id) {
        stored.db.monitor().check()?;
        let now = stored.holdings_of(source)?.into_iter();
        let mut now = BTreeMap::from_iter(now.map(|holding| (holding.document, holding)));
        for mut then in past.holdings_of(source)? {
            let document = then.holding.document;
            if !documents.standing.contains(document) {
                continue;
            }
            unheld.remove(&document);
            // Only where the past is incomplete can it have left later.
            then.holding
                .left_in
                .take_if(|left_in| i64::from(left_in.get()) > load);
            match now.remove(&document) {
                Some(now) => changes.extend(edits(source, &now, &then.holding)),
                None => added.push(then),
            }
        }
        released.push((source, Vec::from_iter(now.into_keys())));
    }
    added.extend(unheld.into_values());

    let mut push = |change| {
        changes.push(change);
        Ok(())
    };
    HoldingEdit::ForgetFingerprint.make(None, documents.written.keys().copied(), &mut push)?;
    for (&document, &natural) in &documents.written {
        HoldingEdit::SetNatural(natural).make(None, [document], &mut push)?;
    }
    // A release passes its documents on to the other sources that hold them, so those come first.
    push(HoldingChange::Add(with_hashes(target, added, documents)?))?;
    for (source, documents) in released {
        HoldingEdit::Release.make(Some(source), documents, &mut push)?;
    }
    Ok(changes)
}

fn edits(source: SourceId, now: &Holding, then: &Holding) -> impl Iterator<Item = HoldingChange> {
    let left = (now.left_in != then.left_in).then_some(HoldingEdit::SetLeft(then.left_in));
    let kept = (now.is_kept != then.is_kept).then_some(HoldingEdit::SetKept(then.is_kept));
    let documents = [now.document; 2];
    let edits = left.into_iter().chain(kept);
    edits.map(move |edit| HoldingChange::Edit(Some(source), documents, edit))
}

/// In stored order. They have no fingerprints, so the next load parses these documents.
fn with_hashes(
    target: &Target,
    mut added: Vec<Membership>,
    documents: &RestoredDocuments,
) -> Result<Vec<Membership>> {
    added.sort_by_key(|held| (held.holding.document, held.source));
    let mut unwritten: Vec<DocumentId> = added.iter().map(|held| held.holding.document).collect();
    unwritten.dedup();
    unwritten.retain(|document| !documents.written.contains_key(document));
    let mut naturals = HashMap::default();
    if target.root.rules.key.is_empty() {
        target
            .stored
            .each_entry(Documents::These(&unwritten), |entry| {
                naturals.insert(entry.document, entry.natural_hash());
            })?;
    }
    for Membership { holding, .. } in &mut added {
        let written = documents.written.get(&holding.document);
        holding.natural = written
            .or(naturals.get(&holding.document))
            .copied()
            .flatten();
        holding.fingerprint = Fingerprint::default();
    }
    Ok(added)
}
