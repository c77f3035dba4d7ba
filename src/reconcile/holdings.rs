//! Which sources hold which documents: what a store's plain records say of that, and how a load changes them.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use foldhash::HashMap;

use super::changes::{Action, Outcome};
use super::incoming::{Fingerprint, IncomingId, SourceIndex};
use super::policy::Mode;
use super::stored::{DocumentId, Holding, Membership, SourceId, StoredSnapshot};
use crate::base::error::Result;
use crate::rows::assembler::Runs;
use crate::rules::document::identity::NaturalHash;

/// Bounds the memory of the new holdings that wait.
const STRETCH: usize = 4096;

/// The snapshots of some documents' sources, and for each document the position of each one that has it.
pub type Holders = (Vec<StoredSnapshot>, Vec<(DocumentId, usize)>);

/// `held` is in the order of its documents. `read_source` gives all that a source holds, and whether its ids are unique.
pub fn holders(
    held: &[Membership],
    mut read_source: impl FnMut(SourceId) -> Result<(Vec<Holding>, bool)>,
) -> Result<Holders> {
    let mut snapshots = Vec::new();
    let mut positions = HashMap::default();
    let mut holders = Vec::new();
    for membership in held {
        let source = membership.source;
        let holding = membership.holding;
        if !positions.contains_key(&(source, holding.left_in)) {
            let (holdings, has_unique_ids) = read_source(source)?;
            for (left_in, snapshot) in snapshots_of(source, &holdings, has_unique_ids) {
                positions.insert((source, left_in), snapshots.len());
                snapshots.push(snapshot);
            }
        }
        holders.push((holding.document, positions[&(source, holding.left_in)]));
    }
    Ok((snapshots, holders))
}

/// By the load in which their documents left the source.
fn snapshots_of(
    source: SourceId,
    holdings: &[Holding],
    has_unique_ids: bool,
) -> BTreeMap<Option<NonZeroU32>, StoredSnapshot> {
    let mut snapshots = BTreeMap::new();
    for holding in holdings {
        let snapshot = snapshots.entry(holding.left_in).or_insert(StoredSnapshot {
            source,
            is_current: holding.is_current(),
            has_unique_ids,
            size: 0,
            last: holding.document,
        });
        snapshot.size += 1;
        snapshot.last = holding.document;
    }
    snapshots
}

/// These documents, as the first and last of each stretch of adjacent numbers. One statement can reach each.
pub fn document_ranges(
    documents: impl IntoIterator<Item = DocumentId>,
) -> impl Iterator<Item = [DocumentId; 2]> {
    let mut runs = Runs::default();
    for document in documents {
        runs.add(document.0);
    }
    let runs = runs.into_sorted().into_iter();
    runs.map(|(first, last)| [DocumentId(first), DocumentId(last)])
}

#[derive(Clone)]
pub enum HoldingChange {
    /// One that is there already only takes the new fingerprint, if there is one.
    Add(Vec<Membership>),
    /// For the holdings of one source, or of all, in the documents from one number to another.
    Edit(Option<SourceId>, [DocumentId; 2], HoldingEdit),
}

#[derive(Clone, Copy)]
pub enum HoldingEdit {
    Release,
    /// The next load then parses the document.
    ForgetFingerprint,
    /// The load in which the document left its source, or `None` if it is back.
    SetLeft(Option<NonZeroU32>),
    SetKept(bool),
    SetNatural(Option<NaturalHash>),
    /// The source holds this other document in its place, unless it does already. The first is about to be removed.
    MoveTo(DocumentId),
}

/// Carries changes out.
pub type ChangeHoldings<'a> = dyn FnMut(HoldingChange) -> Result<()> + 'a;

impl HoldingEdit {
    /// Makes this edit for some documents.
    pub fn make(
        self,
        source: Option<SourceId>,
        documents: impl IntoIterator<Item = DocumentId>,
        change: &mut ChangeHoldings,
    ) -> Result<()> {
        document_ranges(documents)
            .try_for_each(|range| change(HoldingChange::Edit(source, range, self)))
    }
}

impl Outcome<'_> {
    /// Gives the changes that a load makes to the holdings. Those of removed documents go with them.
    pub fn change_holdings(self, load: i64, change: &mut ChangeHoldings) -> Result<()> {
        let changes = self.changes;
        HoldingEdit::Release.make(None, changes.replaced_documents(), change)?;
        if self.policy.is_keyed() {
            HoldingEdit::ForgetFingerprint.make(None, changes.updated_documents(), change)?;
        }
        for (source, stored) in self.stored.sources.iter_enumerated() {
            let id = Some(stored.id);
            let own = &changes.sources[source];
            let released = own.released.iter().copied();
            let staying = released.filter(|&document| !changes.removed.has(document));
            HoldingEdit::Release.make(id, staying, change)?;
            let left_in = NonZeroU32::new(load as u32);
            HoldingEdit::SetLeft(left_in).make(id, own.left.clone(), change)?;
            HoldingEdit::SetLeft(None).make(id, own.returned.clone(), change)?;
            let mode = self.policy.mode_of(source);
            if matches!(mode, Mode::Append | Mode::Replace) {
                let is_kept = mode == Mode::Append;
                let others = stored.held.iter().filter(|held| held.is_kept != is_kept);
                HoldingEdit::SetKept(is_kept).make(id, others.map(|held| held.document), change)?;
            }
            self.add_holdings(source, change)?;
        }
        Ok(())
    }

    /// Gives a source's new holdings in stored order, so that a store which packs neighbours meets each pack once.
    pub fn add_holdings(self, source: SourceIndex, change: &mut ChangeHoldings) -> Result<()> {
        let fates = &self.changes.fates;
        let arrivals = self.incoming.sources[source].ids();
        let mut arrivals =
            Vec::from_iter(arrivals.filter(|&arrival| fates[arrival].action != Action::Nothing));
        arrivals.sort_unstable_by_key(|&arrival| (fates[arrival].document, arrival));
        for stretch in arrivals.chunks(STRETCH) {
            let new = stretch
                .iter()
                .filter_map(|&one| self.new_holding(source, one));
            change(HoldingChange::Add(new.collect()))?;
        }
        Ok(())
    }

    /// What the fates of a source's documents make it hold. A document may come more than once.
    pub fn new_holdings(self, source: SourceIndex) -> impl Iterator<Item = Membership> {
        let arrivals = self.incoming.sources[source].ids();
        arrivals.filter_map(move |arrival| self.new_holding(source, arrival))
    }

    #[inline]
    fn new_holding(self, source: SourceIndex, arrival: IncomingId) -> Option<Membership> {
        let stored = self.stored;
        let incoming = self.incoming;
        let fate = self.changes.fates[arrival];
        let fingerprint = match fate.action {
            Action::Nothing | Action::Remove => return None,
            Action::HoldKey => Fingerprint::default(),
            Action::HoldText | Action::Add | Action::Update(_) => {
                stored.fingerprint(incoming, source, arrival)
            }
        };
        let natural = stored.natural(incoming, source, arrival);
        let holding = Holding {
            document: fate.document,
            natural: natural.filter(|_| !self.policy.is_keyed()),
            fingerprint,
            ..Holding::default()
        };
        Some(Membership {
            source: stored.sources[source].id,
            line: incoming.lines[arrival],
            holding,
        })
    }
}
