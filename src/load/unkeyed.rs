//! Documents that their content identifies, and the natural ids that tell an edit from a new one.

use foldhash::{HashMap, HashSet};

use super::Mode;
use super::conflicts::{self, Clash, Sample};
use super::pass::Pass;
use super::replacing::{Pending, always};
use super::target::Target;
use crate::destructure::Rows;
use crate::error::Result;
use crate::pipeline::{Batch, Item};
use crate::store::{DocumentNumber, Held, Version};

/// Whether a source has natural ids is known only at its end. This is what waits for the answer.
#[derive(Default)]
pub struct Natural {
    /// The natural id of every document brought that has one.
    brought: Vec<i64>,
    /// In place of that, where the ledger does not know the document by it yet.
    unlisted: Vec<(i64, DocumentNumber)>,
    /// For each natural id that the source held, the position of the document that an edit replaces.
    held: Option<HashMap<i64, u32>>,
    /// How many times each document has come again, by its id.
    twins: HashMap<Box<[u8]>, u64>,
    edits: Vec<Pending>,
    edit_ids: HashSet<Box<[u8]>>,
    /// Stored documents whose rows are to be written again.
    damaged: Vec<Pending>,
    clashes: Vec<Clash>,
    /// The first new document with a natural id, and the first without.
    first_new: [Option<Sample>; 2],
    new_without_id: u64,
}

impl Pass<'_> {
    /// Returns false if the document must be parsed after all.
    #[inline]
    pub fn unkeyed_known(&mut self, position: usize, target: &mut Target) -> bool {
        if self.is_seen[position] || !self.still_holds(position, target) {
            return false;
        }
        self.is_seen[position] = true;
        target.meet(self.held[position].document());
        target.counts.unchanged += 1;
        self.note_natural(self.held[position].natural_hash(), self.held[position].document(), self.source.ids_unique);
        true
    }

    #[inline]
    fn note_natural(&mut self, hash: Option<i64>, document: DocumentNumber, is_listed: bool) {
        if is_listed {
            self.natural.brought.extend(hash);
        } else {
            self.natural.unlisted.extend(hash.map(|hash| (hash, document)));
        }
    }

    pub fn unkeyed(&mut self, batch: &mut Batch, item: &Item, number: usize, target: &mut Target) -> Result<()> {
        let root = batch.rows.document(number).root;
        let mut found = target.ledger.find(batch.rows.id(root))?;
        let is_twin = match &found {
            Some(entry) => self.has_seen(entry.document, target),
            None => !self.natural.edit_ids.is_empty() && self.natural.edit_ids.contains(batch.rows.id(root)),
        };
        if is_twin {
            let repeat =
                self.natural.twins.entry(batch.rows.id(root).into()).and_modify(|count| *count += 1).or_insert(1);
            batch.rows.set_repeat(number, *repeat);
            found = target.ledger.find(batch.rows.id(root))?;
        }
        let (version, fingerprint) =
            (self.version(&batch.rows, number, item.line), item.fingerprint.filter(|_| !is_twin));
        let Some(entry) = found else { return self.new_content(batch, item, version, target) };
        let is_taken_up = self.bring(&entry, item.line, fingerprint.filter(|_| !entry.is_damaged), target)?;
        self.note_natural(version.natural_hash(), entry.document, self.source.ids_unique && !is_taken_up);
        target.meet(entry.document);
        if entry.is_damaged {
            let pending = self.set_aside(batch, item, number, entry.document, target)?;
            self.natural.damaged.push(pending);
            return Ok(());
        }
        target.counts.unchanged += 1;
        target.counts.held_elsewhere += u64::from(is_taken_up);
        target.store.keep_overruled(entry.document, version)
    }

    fn new_content(&mut self, batch: &Batch, item: &Item, version: Version, target: &mut Target) -> Result<()> {
        let hash = version.natural_hash();
        if !self.held.is_empty() {
            self.natural.first_new[usize::from(hash.is_none())].get_or_insert_with(|| Sample::new(batch, item));
        }
        self.natural.new_without_id += u64::from(hash.is_none());
        let may_be_edit = self.mode != Mode::Append && self.source.ids_unique;
        if let Some(old) =
            hash.filter(|_| may_be_edit).map(|hash| self.edited_document(hash, version, target)).transpose()?.flatten()
        {
            let pending = self.set_aside(batch, item, version.number, old, target)?;
            self.natural.edits.push(Pending { place: Some(target.ledger.reserve()), ..pending });
            self.natural.edit_ids.insert(version.id().into());
            self.note_natural(hash, old, true);
            return Ok(());
        }
        let others = if may_be_edit && self.mode != Mode::Replace {
            target.ledger.find_natural_elsewhere(version)?
        } else {
            Vec::new()
        };
        for stored in others {
            let sample = (self.natural.clashes.len() < 2).then(|| Box::new(Sample::new(batch, item)));
            self.natural.clashes.push(Clash { stored, job: item.job, line: item.line, sample });
        }
        let fingerprint = item.fingerprint.filter(|_| version.rows.document(version.number).repeat == 0);
        let document = self.add(version, fingerprint, None, target)?;
        self.note_natural(hash, document, false);
        Ok(())
    }

    /// The document of this source that has the same natural id. Of several, as after `--append`, the latest.
    fn edited_document(&mut self, hash: i64, version: Version, target: &mut Target) -> Result<Option<DocumentNumber>> {
        let held = self.held;
        let by_natural = self.natural.held.get_or_insert_with(|| {
            let positions = [true, false]
                .into_iter()
                .flat_map(|is_kept| held.iter().zip(0..).filter(move |(held, _)| held.is_kept() == is_kept));
            positions.filter_map(|(held, position)| Some((held.natural_hash()?, position))).collect()
        });
        let Some(position) = by_natural.get(&hash).map(|&position| position as usize) else { return Ok(None) };
        let document = held[position].document();
        // `--replace` must leave every document that the load has brought.
        if !self.still_holds(position, target) || (self.mode == Mode::Replace && target.has_met(document)) {
            return Ok(None);
        }
        let entry = target.ledger.entry(document)?;
        Ok(entry
            .filter(|entry| entry.natural_id.as_ref().map(String::as_bytes) == version.natural_id())
            .map(|entry| entry.document))
    }

    /// Settles what waited for the source's end. Returns whether its natural ids are unique now.
    pub fn end_unkeyed(&mut self, queued: &Rows, target: &mut Target) -> Result<bool> {
        let Natural { mut brought, mut unlisted, edits, damaged, clashes, first_new, new_without_id, .. } =
            std::mem::take(&mut self.natural);
        brought.sort_unstable();
        unlisted.sort_unstable();
        let repeats = brought.windows(2).filter(|pair| pair[0] == pair[1]).count()
            + unlisted.windows(2).filter(|pair| pair[0].0 == pair[1].0).count()
            + unlisted.iter().filter(|(hash, _)| brought.binary_search(hash).is_ok()).count();
        let is_unique = repeats == 0;
        let has_ids = is_unique && self.source.ids_unique;
        let new_count = if has_ids { new_without_id } else { (target.ledger.next() - self.first_new) as u64 };
        if !(edits.is_empty() && damaged.is_empty()) || (new_count > 0 && !self.held.is_empty()) {
            target.tables.flush(queued)?;
        }
        if self.mode == Mode::Merge && new_count > 0 {
            let gone: Vec<&Held> = self
                .gone(target)
                .filter(|held| !held.is_kept() && (!has_ids || held.natural_hash().is_none()))
                .collect();
            if !gone.is_empty() {
                let [with_id, without_id] = first_new;
                return Err(conflicts::edited_or_new(self, &gone, new_count, without_id.or(with_id), has_ids, target)?);
            }
        }
        target.findings.added_without_id += new_count;
        if new_count > 0 && !is_unique && repeats * 10 <= brought.len() + unlisted.len() {
            target.findings.spoiled_ids.add(|| self.label.to_owned());
        }
        target.replay(&damaged, false, always, |target, waiting, rows, number, old| {
            let Some(entry) = target.ledger.entry(waiting.document)? else { return Ok(()) };
            target.counts.updated += 1;
            target.replace(&entry, self.version(rows, number, waiting.line), old)
        })?;
        target.replay(&edits, has_ids, always, |target, waiting, rows, number, old| {
            let version = self.version(rows, number, waiting.line);
            let Some(entry) = target.ledger.entry(waiting.document)?.filter(|_| has_ids) else {
                return self.add(version, waiting.fingerprint, waiting.place, target).map(drop);
            };
            target.replace(&entry, version, old)?;
            target.ledger.release_everywhere(entry.document)?;
            target.ledger.hold(
                self.source.id,
                waiting.line,
                Held::new(entry.document, version.natural_hash(), waiting.fingerprint),
            );
            target.replaced.insert(target.ledger.ordinal(entry.document));
            target.meet(entry.document);
            target.counts.updated += 1;
            Ok(())
        })?;
        if is_unique {
            target.ledger.add_natural_ids(unlisted);
        }
        target.clashes.extend(clashes.into_iter().filter(|_| has_ids));
        Ok(is_unique)
    }
}
