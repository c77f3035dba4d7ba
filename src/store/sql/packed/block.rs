//! The holdings of a block of adjacent documents, in memory.
//!
//! Holdings are runs of documents, and sources that agree on a document's text share its hash. So one more dump costs
//! a row for each block, and a few bytes for each document that changed.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use super::runs::{BLOCK_BITS, BLOCK_SIZE, HeldLine};
use super::text_hashes::{BlockHashes, TextHashes};
use crate::reconcile::{DocumentId, Fingerprint, Holding, Membership, SourceId};

#[inline]
pub fn block_of(document: DocumentId) -> i64 {
    document.0 >> BLOCK_BITS
}

#[inline]
fn slot_of(document: DocumentId) -> u16 {
    (document.place() % BLOCK_SIZE) as u16
}

/// The blocks that a transaction has read lately, by their numbers.
#[derive(Default)]
pub struct BlockCache {
    pub blocks: BTreeMap<i64, HoldingBlock>,
    /// About how many holdings and hashes they have.
    pub weight: usize,
}

#[derive(Default)]
pub struct HoldingBlock {
    pub number: i64,
    pub hashes: BlockHashes,
    /// Of the sources that have been read, each in the order of its slots. The methods see no others.
    pub held: BTreeMap<SourceId, Vec<HeldLine>>,
    pub has_all_sources: bool,
    pub changed_sources: BTreeSet<SourceId>,
    pub has_changed_hashes: bool,
}

impl HoldingBlock {
    /// The slots of those documents of a range that are in this block. There must be some.
    pub fn slots(&self, [first, last]: [DocumentId; 2]) -> RangeInclusive<u16> {
        let start = DocumentId(self.number << BLOCK_BITS);
        let end = DocumentId(start.0 + BLOCK_SIZE as i64 - 1);
        slot_of(first.max(start))..=slot_of(last.min(end))
    }

    #[inline]
    fn membership(&self, source: SourceId, held: &HeldLine) -> Membership {
        let hashes = self.hashes.get(held.slot, source);
        Membership {
            source,
            line: held.line,
            holding: Holding {
                document: DocumentId((self.number << BLOCK_BITS) + i64::from(held.slot)),
                natural: hashes.natural,
                fingerprint: hashes.fingerprint,
                left_in: held.left_in,
                is_kept: held.is_kept,
            },
        }
    }

    /// Of one source or of all, in the order of sources and then of documents.
    pub fn memberships(
        &self,
        source: Option<SourceId>,
        slots: RangeInclusive<u16>,
    ) -> impl Iterator<Item = Membership> {
        let sources = self.held.range(sources_meant(source));
        sources.flat_map(move |(&source, held)| {
            let within = held[positions(held, &slots)].iter();
            within.map(move |own| self.membership(source, own))
        })
    }

    /// A holding that is there already only takes the new fingerprint, if there is one.
    #[inline]
    pub fn add(&mut self, new: &Membership) {
        let holding = &new.holding;
        let slot = slot_of(holding.document);
        let held = self.held.entry(new.source).or_default();
        let mut hashes = TextHashes {
            fingerprint: holding.fingerprint,
            natural: holding.natural,
        };
        let found = match held.last() {
            Some(last) if last.slot >= slot => held.binary_search_by_key(&slot, |own| own.slot),
            _ => Err(held.len()),
        };
        match found {
            Ok(_) if holding.fingerprint == Fingerprint::default() => return,
            Ok(_) => hashes.natural = self.hashes.get(slot, new.source).natural,
            Err(position) => {
                let line = HeldLine {
                    slot,
                    line: new.line,
                    left_in: holding.left_in,
                    is_kept: holding.is_kept,
                };
                held.insert(position, line);
                self.changed_sources.insert(new.source);
            }
        }
        self.hashes.set(slot, new.source, hashes);
        self.has_changed_hashes = true;
    }

    pub fn release(&mut self, source: Option<SourceId>, slots: RangeInclusive<u16>) {
        for (&source, held) in self.held.range_mut(sources_meant(source)) {
            if held.drain(positions(held, &slots)).len() > 0 {
                self.changed_sources.insert(source);
            }
        }
        if source.is_none() {
            slots.for_each(|slot| self.hashes.vacate(slot));
            self.has_changed_hashes = true;
        }
    }

    pub fn change_lines(
        &mut self,
        source: Option<SourceId>,
        slots: RangeInclusive<u16>,
        change: impl Fn(&mut HeldLine),
    ) {
        for (&source, held) in self.held.range_mut(sources_meant(source)) {
            let within = positions(held, &slots);
            held[within].iter_mut().for_each(&change);
            self.changed_sources.insert(source);
        }
    }

    /// For all sources, this reaches those that have not been read too.
    pub fn change_hashes(
        &mut self,
        source: Option<SourceId>,
        slots: RangeInclusive<u16>,
        change: impl Fn(&mut TextHashes),
    ) {
        self.has_changed_hashes = true;
        let Some(source) = source else {
            return slots.for_each(|slot| self.hashes.change(slot, &change));
        };
        let held = self.held.get(&source).map_or(&[][..], Vec::as_slice);
        for own in &held[positions(held, &slots)] {
            let mut hashes = self.hashes.get(own.slot, source);
            change(&mut hashes);
            self.hashes.set(own.slot, source, hashes);
        }
    }
}

fn sources_meant(source: Option<SourceId>) -> RangeInclusive<SourceId> {
    source.unwrap_or(SourceId(i64::MIN))..=source.unwrap_or(SourceId(i64::MAX))
}

fn positions(held: &[HeldLine], slots: &RangeInclusive<u16>) -> std::ops::Range<usize> {
    held.partition_point(|own| own.slot < *slots.start())
        ..held.partition_point(|own| own.slot <= *slots.end())
}
