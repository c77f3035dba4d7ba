//! One source's pass over its root table: what it held, and what it has brought so far.

use foldhash::HashSet;

use super::Mode;
use super::replacing::Pending;
use super::target::Target;
use super::unkeyed::Natural;
use crate::destructure::Rows;
use crate::error::Result;
use crate::pipeline::{Batch, Item};
use crate::store::{DocumentNumber, Entry, Fingerprint, Held, SourceRecord, Version};

pub struct Pass<'a> {
    pub label: &'a str,
    pub source: &'a SourceRecord,
    pub mode: Mode,
    load: i64,
    /// What the source held when the load began, in stored order, and which of it has come again.
    pub held: &'a [Held],
    pub is_seen: Vec<bool>,
    /// Stored documents that the source has brought and did not hold.
    taken_up: HashSet<DocumentNumber>,
    /// The documents from this one on were added by this source.
    pub first_new: DocumentNumber,
    pub added_before: u64,
    pub natural: Natural,
}

impl<'a> Pass<'a> {
    pub fn begin(label: &'a str, source: &'a SourceRecord, held: &'a [Held], mode: Mode, target: &Target) -> Self {
        let (is_seen, first_new) = (vec![false; held.len()], target.ledger.next());
        Self {
            label,
            source,
            mode,
            load: target.load,
            held,
            is_seen,
            taken_up: HashSet::default(),
            first_new,
            added_before: target.counts.added,
            natural: Natural::default(),
        }
    }

    pub fn version<'r>(&self, rows: &'r Rows, number: usize, line: u64) -> Version<'r>
    where
        'a: 'r,
    {
        Version { rows, number, seed: self.source.seed.as_deref(), source: self.source.id, line, load: self.load }
    }

    /// Whether the source still holds a document: an earlier source of this load may have replaced it.
    #[inline]
    pub fn still_holds(&self, position: usize, target: &Target) -> bool {
        !target.replaced.contains(target.ledger.ordinal(self.held[position].document()))
    }

    fn position(&self, document: DocumentNumber, target: &Target) -> Option<usize> {
        self.held
            .binary_search_by_key(&document, |held| held.document())
            .ok()
            .filter(|&position| self.still_holds(position, target))
    }

    pub fn has_seen(&self, document: DocumentNumber, target: &Target) -> bool {
        document >= self.first_new
            || self.taken_up.contains(&document)
            || self.position(document, target).is_some_and(|position| self.is_seen[position])
    }

    /// Adds a new document, which this source then holds. Without a `place` it comes last.
    pub fn add(
        &mut self,
        version: Version,
        fingerprint: Option<Fingerprint>,
        place: Option<DocumentNumber>,
        target: &mut Target,
    ) -> Result<DocumentNumber> {
        let document = place.unwrap_or_else(|| target.ledger.reserve());
        target.add(document, version)?;
        target.ledger.hold(self.source.id, version.line, Held::new(document, version.natural_hash(), fingerprint));
        Ok(document)
    }

    /// Notes that the source has brought a stored document, and returns whether it did not hold it before.
    /// A fingerprint is given only if the text is that of the stored version.
    pub fn bring(
        &mut self,
        entry: &Entry,
        line: u64,
        fingerprint: Option<Fingerprint>,
        target: &mut Target,
    ) -> Result<bool> {
        let Some(position) = self.position(entry.document, target) else {
            let is_new = entry.document < self.first_new && self.taken_up.insert(entry.document);
            if is_new {
                target.ledger.hold(self.source.id, line, Held::new(entry.document, entry.natural_hash(), fingerprint));
            }
            return Ok(is_new);
        };
        let is_first = !std::mem::replace(&mut self.is_seen[position], true);
        if is_first && fingerprint.is_some() && fingerprint.as_ref() != self.held[position].fingerprint() {
            target.ledger.set_fingerprint(self.source.id, entry.document, fingerprint)?;
        }
        Ok(false)
    }

    pub fn set_aside(
        &self,
        batch: &Batch,
        item: &Item,
        number: usize,
        document: DocumentNumber,
        target: &mut Target,
    ) -> Result<Pending> {
        let (ticket, repeat) =
            (target.stash.put(batch.text(item), self.source.seed.as_deref())?, batch.rows.document(number).repeat);
        Ok(Pending {
            ticket,
            document,
            place: None,
            job: item.job,
            line: item.line,
            repeat,
            fingerprint: item.fingerprint.filter(|_| repeat == 0),
        })
    }

    /// What the source held and has not brought.
    pub fn gone<'p>(&'p self, target: &'p Target) -> impl Iterator<Item = &'a Held> + 'p {
        (0..self.held.len())
            .filter(|&position| !self.is_seen[position] && self.still_holds(position, target))
            .map(|position| &self.held[position])
    }

    /// Deals with what the source no longer has.
    pub fn end(self, target: &mut Target) -> Result<()> {
        let gone: Vec<DocumentNumber> = self
            .gone(target)
            .filter(|held| !held.is_kept() || self.mode == Mode::Replace)
            .map(|held| held.document())
            .collect();
        if self.mode == Mode::Append {
            self.held
                .iter()
                .filter(|held| !held.is_kept())
                .try_for_each(|held| target.ledger.keep(self.source.id, held.document()))?;
        }
        if self.mode.removes() && !gone.is_empty() {
            target.ledger.flush()?;
            gone.iter().try_for_each(|&document| target.ledger.release(self.source.id, document))?;
        }
        if self.mode == Mode::Replace {
            target.ledger.keep_nothing(self.source.id)?;
        }
        target.gone.extend(gone);
        Ok(())
    }
}
