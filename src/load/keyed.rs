//! Documents that a declared key identifies.

use foldhash::HashMap;

use super::pass::Pass;
use super::replacing::{Old, Pending};
use super::target::{Marks, Target};
use crate::destructure::Rows;
use crate::document::Recency;
use crate::error::Result;
use crate::pipeline::{Batch, Item, Job};
use crate::store::{DocumentNumber, SourceRecord, Version};

/// For each key, the last version of the load that differs from the stored one. Only that one is
/// written, at the end, so that an input with several versions of a key is unchanged the second time.
#[derive(Default)]
pub struct Versions {
    waiting: HashMap<DocumentNumber, (Pending, Option<Recency>)>,
    /// The documents that the load has brought just as they are stored.
    confirmed: Marks,
}

impl Pass<'_> {
    /// Returns false if the document must be parsed after all.
    #[inline]
    pub fn keyed_known(&mut self, position: usize, target: &mut Target) -> bool {
        let is_first = target.meet(self.held[position].document());
        self.is_seen[position] |= is_first;
        target.keyed.confirmed.insert(target.ledger.ordinal(self.held[position].document()));
        target.counts.unchanged += u64::from(is_first);
        is_first
    }

    pub fn keyed(&mut self, batch: &Batch, item: &Item, number: usize, target: &mut Target) -> Result<()> {
        let version = self.version(&batch.rows, number, item.line);
        let Some(entry) = target.ledger.find(version.id())? else {
            return self.add(version, item.fingerprint, None, target).map(drop);
        };
        let is_same = entry.digest.as_deref() == version.digest() && !entry.is_damaged;
        let is_taken_up = self.bring(&entry, item.line, item.fingerprint.filter(|_| is_same), target)?;
        if is_same {
            target.keyed.confirmed.insert(target.ledger.ordinal(entry.document));
        }
        if target.meet(entry.document) {
            target.counts.unchanged += 1;
            target.counts.held_elsewhere += u64::from(is_same && is_taken_up);
        } else {
            target.counts.superseded += 1;
        }
        let recency = batch.rows.document(number).recency.clone();
        let is_overtaken = match (target.keyed.waiting.get(&entry.document), &recency) {
            (None, _) if is_same => return target.store.keep_overruled(entry.document, version),
            (Some((_, Some(waiting))), Some(recency)) => {
                recency.compare(waiting).map_err(|error| error.at(self.label, item.line, None))?.is_lt()
            }
            _ => false,
        };
        if !is_overtaken {
            let pending = self.set_aside(batch, item, number, entry.document, target)?;
            target.keyed.waiting.insert(entry.document, (pending, recency));
        }
        Ok(())
    }
}

impl Target<'_> {
    /// Writes the versions that were set aside.
    pub fn update_keyed(&mut self, jobs: &[Job], sources: &[SourceRecord]) -> Result<()> {
        let mut pending: Vec<Pending> =
            std::mem::take(&mut self.keyed.waiting).into_values().map(|(pending, _)| pending).collect();
        pending.sort_unstable_by_key(|pending| pending.ticket);
        let is_wanted = |target: &mut Self, waiting: &Pending, rows: &Rows, number, old: &mut Old| {
            target
                .takes_version(waiting.document, rows, number, old)
                .map_err(|error| error.at(&jobs[waiting.job].label, waiting.line, None))
        };
        self.replay(&pending, false, is_wanted, |target, waiting, rows, number, old| {
            let (source, load) = (&sources[waiting.job], target.load);
            let version =
                Version { rows, number, seed: source.seed.as_deref(), source: source.id, line: waiting.line, load };
            let Some(entry) = target.ledger.entry(waiting.document)? else { return Ok(()) };
            target.replace(&entry, version, old)?;
            target.ledger.forget_fingerprints(Some(entry.document))?;
            target.ledger.set_fingerprint(source.id, entry.document, waiting.fingerprint)
        })
    }

    /// Decides whether a version replaces the stored one, and counts the outcome.
    fn takes_version(&mut self, document: DocumentNumber, rows: &Rows, number: usize, old: &mut Old) -> Result<bool> {
        let (Some(entry), new) = (self.ledger.entry(document)?, rows.document(number)) else { return Ok(false) };
        let is_same = entry.digest.as_deref() == new.digest.as_ref().map(|digest| digest.bytes());
        if is_same && !entry.is_damaged {
            return Ok(false);
        }
        let is_outdated = !is_same && old.assembler.is_newer(&entry, &self.root.rules, new.recency.as_ref())?;
        // Each key was counted as unchanged when it was first met, unless it was new.
        let stays_unchanged = is_outdated && self.keyed.confirmed.contains(self.ledger.ordinal(document));
        if document < self.first_new && !stays_unchanged {
            self.counts.unchanged -= 1;
            *if is_outdated { &mut self.counts.outdated } else { &mut self.counts.updated } += 1;
        }
        Ok(!is_outdated)
    }
}
