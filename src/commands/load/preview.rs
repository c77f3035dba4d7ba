//! What a dry run shows of the documents that it would change.

use index_vec::IndexSlice;

use super::report::Report;
use super::target::Target;
use crate::base::error::Result;
use crate::diff::{ChangeKind, ChangedDocument, DocumentPair, DocumentTexts, PairedDocuments};
use crate::passes::Feed;
use crate::reconcile::{DocumentId, Fate, Incoming, IncomingId};
use crate::rows::assembler::Completeness;
use crate::schema::plan::Plan;
use crate::store::catalog::{Documents, InputChanges};

const MOST_FIELDS: usize = 50;
/// Of the added ones, and as many of the removed.
const MOST_DOCUMENTS: usize = 10;

/// The documents that a command is to write and to remove.
pub struct PendingChanges<'a> {
    pub plan: &'a Plan,
    pub feed: Feed<'a>,
    pub incoming: &'a Incoming,
    pub fates: &'a IndexSlice<IncomingId, [Fate]>,
    pub removed: &'a [DocumentId],
}

impl<'a> From<&'a InputChanges<'_>> for PendingChanges<'a> {
    fn from(inputs: &'a InputChanges) -> Self {
        Self {
            plan: &inputs.sources.plan,
            feed: inputs.sources.feed(),
            incoming: &inputs.incoming,
            fates: &inputs.changes.fates,
            removed: &inputs.changes.removed,
        }
    }
}

/// Compares every updated document, so that the report can say how much it leaves out.
pub fn preview_changes(
    target: &Target,
    pending: PendingChanges,
    report: &mut Report,
) -> Result<()> {
    if !target.stored.has_documents() {
        return Ok(());
    }
    let fates = pending.fates.iter_enumerated();
    let added = fates.clone().filter(|(_, fate)| fate.is_added());
    let updated = fates.filter(|(_, fate)| fate.is_update());
    let mut arrivals: Vec<(IncomingId, &Fate)> =
        added.take(MOST_DOCUMENTS).chain(updated).collect();
    arrivals.sort_unstable_by_key(|&(arrival, _)| arrival);
    let removed = Vec::from_iter(pending.removed.iter().take(MOST_DOCUMENTS).copied());

    let replaced = arrivals.iter().filter(|(_, fate)| fate.is_update());
    let mut documents = Vec::from_iter(replaced.map(|(_, fate)| fate.document));
    documents.extend(&removed);
    documents.sort_unstable();
    let (old_texts, found) = stored_texts(target, &documents)?;
    let position_of = |document| Some(found.binary_search(&document).ok()? as u32);
    let mut pairs: Vec<DocumentPair> = Vec::new();
    for (arrival, fate) in &arrivals {
        let old = position_of(fate.document);
        if old.is_some() || fate.is_added() {
            pairs.push([old, Some(arrival.raw())]);
        }
    }
    let removed = removed.into_iter().filter_map(position_of);
    pairs.extend(removed.map(|old| [Some(old), None]));

    let plan = pending.plan;
    let mut new_texts = DocumentTexts::under(plan.clone());
    let is_wanted = |arrival| {
        arrivals
            .binary_search_by_key(&arrival, |&(own, _)| own)
            .is_ok()
    };
    let keep = |arrival: IncomingId, text: &[u8]| new_texts.push(arrival.raw(), text);
    let feed = pending.feed;
    feed.each_text(pending.incoming, is_wanted, keep)?;
    let mut versions = PairedDocuments {
        table: target.root.name.clone(),
        key: plan.rules.key.clone(),
        texts: [old_texts, new_texts],
        pairs,
    };
    versions.each(feed.threads, feed.monitor, &mut |document| {
        add_to_report(document, report);
        Ok(())
    })
}

/// Returns also the documents that are whole, in the order of their positions.
fn stored_texts(
    target: &Target,
    documents: &[DocumentId],
) -> Result<(DocumentTexts, Vec<DocumentId>)> {
    let stored = &target.stored;
    let mut texts = DocumentTexts::finished(&target.root.name)?;
    let mut found = Vec::new();
    stored.read(Documents::These(documents), &mut |entry, reader| {
        stored.db.monitor().check()?;
        if reader.find(&entry)? == Completeness::Whole && reader.parsed().is_some() {
            texts.push(found.len() as u32, &reader.text)?;
            found.push(entry.document);
        }
        Ok(())
    })?;
    Ok((texts, found))
}

fn add_to_report(document: &ChangedDocument, report: &mut Report) {
    let listed = match document.kind {
        ChangeKind::Added => &mut report.added_documents,
        ChangeKind::Removed => &mut report.removed_documents,
        ChangeKind::Changed => {
            report.compared_documents += 1;
            report.changed_field_count += document.changes.len() as u64;
            let room = MOST_FIELDS - report.changed_fields.len();
            for change in document.changes.iter().take(room) {
                let line = format!("{}: {change}", document.label());
                report.changed_fields.push(line);
            }
            return;
        }
    };
    if listed.len() < MOST_DOCUMENTS {
        listed.push(match &document.key[..] {
            [] => format!("{}: {}", document.table, document.changes[0]),
            _ => document.label(),
        });
    }
}
