//! Which sources hold the documents of one root table, as far as that is in memory.

use fixedbitset::FixedBitSet;
use foldhash::HashMap;

use crate::reconcile::{
    DocumentId, Fingerprint, Holding, HoldingChange, HoldingEdit, Membership, SourceId,
};

/// A block of documents takes no room until one of them has a holding.
pub const BLOCK: usize = 8192;

#[derive(Default)]
pub struct RootHoldings {
    /// By the document's place, in blocks.
    blocks: Vec<Vec<Vec<Membership>>>,
    /// What each source has held at some time during the command.
    candidates: HashMap<SourceId, Vec<DocumentId>>,
    /// The places of the documents whose holdings have changed since they were read.
    pub(super) changed: FixedBitSet,
    /// Those of them for which more rows cannot say all, since a row takes nothing back.
    pub(super) retracted: FixedBitSet,
}

impl RootHoldings {
    /// Takes a stored row, which is no change.
    pub(super) fn take_row(&mut self, row: Membership) {
        let known = self.insert(row);
        known.left_in = row.holding.left_in;
        known.is_kept = row.holding.is_kept;
    }

    /// Each block, as the place and the holdings of each of its documents.
    pub(super) fn blocks(
        &self,
    ) -> impl Iterator<Item = impl Iterator<Item = (usize, &Vec<Membership>)>> {
        let blocks = self.blocks.iter().enumerate();
        blocks.map(|(block, documents)| (block * BLOCK..).zip(documents))
    }

    pub fn of_document(&self, document: DocumentId) -> &[Membership] {
        let block = self.blocks.get(document.place() / BLOCK);
        let holders = block.and_then(|block| block.get(document.place() % BLOCK));
        holders.map_or(&[], Vec::as_slice)
    }

    /// In no order, and maybe twice.
    pub fn of_source(&self, source: SourceId) -> impl Iterator<Item = Holding> {
        let candidates = self.candidates.get(&source).into_iter().flatten();
        candidates.filter_map(move |&document| {
            let mut all = self.of_document(document).iter();
            Some(all.find(|held| held.source == source)?.holding)
        })
    }

    pub fn add(&mut self, new: Membership) {
        self.changed.grow_and_insert(new.holding.document.place());
        self.insert(new);
    }

    /// One that is there already only takes the new fingerprint, if there is one. Returns the holding as it then is.
    fn insert(&mut self, new: Membership) -> &mut Holding {
        let document = new.holding.document;
        let place = document.place();
        if self.blocks.len() <= place / BLOCK {
            self.blocks.resize_with(place / BLOCK + 1, Vec::new);
        }
        let block = &mut self.blocks[place / BLOCK];
        if block.len() <= place % BLOCK {
            block.resize_with(place % BLOCK + 1, Vec::new);
        }
        let holders = &mut block[place % BLOCK];
        let known = holders.iter().position(|held| held.source == new.source);
        let position = known.unwrap_or(holders.len());
        if known.is_none() {
            // Most documents have one source, and a `Vec` would begin with room for four.
            holders.reserve_exact(usize::from(holders.is_empty()));
            holders.push(new);
            let candidates = self.candidates.entry(new.source).or_default();
            candidates.push(document);
        }
        let holding = &mut holders[position].holding;
        if new.holding.fingerprint.bytes().is_some() {
            holding.fingerprint = new.holding.fingerprint;
        }
        holding
    }

    pub fn change(&mut self, change: HoldingChange) {
        match change {
            HoldingChange::Add(holdings) => holdings.into_iter().for_each(|new| self.add(new)),
            HoldingChange::Edit(source, [first, last], edit) => {
                let end = (self.blocks.len() * BLOCK).min(last.place() + 1);
                let mut moved = Vec::new();
                for place in first.place()..end {
                    self.edit(place, source, edit, &mut moved);
                }
                moved.into_iter().for_each(|held| self.add(held));
            }
        }
    }

    fn edit(
        &mut self,
        place: usize,
        source: Option<SourceId>,
        edit: HoldingEdit,
        moved: &mut Vec<Membership>,
    ) {
        let holders = self.blocks[place / BLOCK].get_mut(place % BLOCK);
        let Some(holders) = holders.filter(|holders| !holders.is_empty()) else {
            return;
        };
        self.changed.grow_and_insert(place);
        if !matches!(edit, HoldingEdit::SetLeft(_) | HoldingEdit::SetKept(_)) {
            self.retracted.grow_and_insert(place);
        }
        holders.retain_mut(|held| {
            match edit {
                _ if source.is_some_and(|source| source != held.source) => {}
                HoldingEdit::Release => return false,
                HoldingEdit::ForgetFingerprint => held.holding.fingerprint = Fingerprint::default(),
                HoldingEdit::SetLeft(load) => held.holding.left_in = load,
                HoldingEdit::SetKept(is_kept) => held.holding.is_kept = is_kept,
                HoldingEdit::SetNatural(natural) => held.holding.natural = natural,
                HoldingEdit::MoveTo(heir) => {
                    held.holding.document = heir;
                    held.holding.fingerprint = Fingerprint::default();
                    moved.push(*held);
                    return false;
                }
            }
            true
        });
    }
}
