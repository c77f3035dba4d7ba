//! What a load is to do.

use index_vec::{IndexVec, index_vec};
use serde::{Deserialize, Serialize};

use super::ambiguity::Example;
use super::contents::Contents;
use super::evidence::{Declared, Evidence, Removals, Warrant, warrant};
use super::incoming::{Incoming, IncomingId, SourceIndex};
use super::policy::{Mode, Policy};
use super::stored::{DocumentId, DocumentSet, Stored};
use super::tally::SourceCounts;
use crate::json::hash::ShortDigest;
use crate::rules::Path;
use crate::rules::document::Recency;

/// Numbers of documents.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Counts {
    /// New to the table.
    pub added: u64,
    /// Replaced a stored version.
    pub updated: u64,
    /// Stored already.
    pub unchanged: u64,
    /// Taken out of the table.
    pub removed: u64,
    /// Bad, and passed over.
    pub skipped: u64,
    /// Gave way to another document with the same key.
    pub superseded: u64,
    /// Not stored, because the stored version is newer by the `newest` rule.
    pub outdated: u64,
    /// Among the unchanged, those that only another source held.
    pub held_elsewhere: u64,
    /// No longer in their source, and still in the table.
    pub gone: u64,
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.added += other.added;
        self.updated += other.updated;
        self.unchanged += other.unchanged;
        self.removed += other.removed;
        self.skipped += other.skipped;
        self.superseded += other.superseded;
        self.outdated += other.outdated;
        self.held_elsewhere += other.held_elsewhere;
        self.gone += other.gone;
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Action {
    #[default]
    Nothing,
    /// Its source is to hold the document, which has this very text.
    HoldText,
    /// Its source is to hold the document, which is another version.
    HoldKey,
    Add,
    /// It takes the place of the stored version, or mends that.
    Update(Warrant),
    /// It deletes the stored version, which is among the removed documents.
    Remove,
}

/// What becomes of one incoming document.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Fate {
    pub action: Action,
    pub document: DocumentId,
    /// Where it is written, the number that tells it from equal documents.
    pub repeat: u32,
}

impl Fate {
    pub fn is_written(&self) -> bool {
        self.is_added() || self.is_update()
    }

    pub fn is_added(&self) -> bool {
        self.action == Action::Add
    }

    pub fn is_update(&self) -> bool {
        matches!(self.action, Action::Update(_))
    }
}

/// What changes in the list of the documents that one source holds, besides what the fates say.
#[derive(Clone, Debug, Default)]
pub struct SourceChanges {
    /// It holds them no longer.
    pub released: Removals,
    /// They have left it, and it still answers for them.
    pub left: Vec<DocumentId>,
    /// They had left it, and are back.
    pub returned: Vec<DocumentId>,
    pub has_unique_ids: bool,
    pub counts: SourceCounts,
}

impl SourceChanges {
    /// Whether a few of its documents share a natural id.
    pub fn repeats_an_id(&self) -> bool {
        self.has_unique_ids && self.counts.namesakes > 0
    }
}

/// A field that is unique in a new source and before it, and shares its values, but whose name proves nothing.
#[derive(Debug)]
pub struct PossibleKey {
    pub source: SourceIndex,
    pub field: Path,
    /// How many of the source's documents have an earlier one's value, and the first of them.
    pub count: u64,
    pub first: IncomingId,
}

#[derive(Debug, Default)]
pub struct Changes {
    pub fates: IndexVec<IncomingId, Fate>,
    pub sources: IndexVec<SourceIndex, SourceChanges>,
    /// In stored order.
    pub removed: Removals,
    /// The deletions to remember, so that a later load of an older version does not bring the key back.
    pub deletions: Vec<(ShortDigest, Recency)>,
    pub counts: Counts,
    /// The damaged documents that are written again.
    pub mended: u64,
    /// The documents that the load has brought.
    pub(super) brought: DocumentSet,
    /// Those without a key whose content it replaces, so that no other source holds them any more.
    pub(super) replaced: DocumentSet,
    /// Fields that could be keys, if the documents that share their values prove to be alike.
    pub possible_keys: Vec<PossibleKey>,
    /// The documents that a source with no mode held, within reach of `--sync`, and has not brought.
    pub(super) gone: Vec<DocumentId>,
    /// The first document that a partition has added although another has its natural id.
    pub same_id: Option<IncomingId>,
    pub(super) next: DocumentId,
}

/// What a load has decided for one root, with all that it was decided from.
#[derive(Clone, Copy)]
pub struct Outcome<'a> {
    pub stored: &'a Stored,
    pub incoming: &'a Incoming,
    pub policy: &'a Policy,
    pub changes: &'a Changes,
}

impl Changes {
    pub(super) fn new(stored: &Stored, incoming: &Incoming) -> Self {
        let source = SourceChanges {
            has_unique_ids: true,
            ..SourceChanges::default()
        };
        Self {
            fates: index_vec![Fate::default(); incoming.seen.len()],
            sources: index_vec![source; incoming.sources.len()],
            next: stored.next,
            ..Self::default()
        }
    }

    /// What it takes for a source to hold a document that has an arrival's text.
    #[inline]
    pub(super) fn hold(
        &mut self,
        contents: &Contents,
        source: SourceIndex,
        arrival: IncomingId,
        document: DocumentId,
    ) -> Action {
        let stored = contents.stored;
        let is_replaced = self.replaced.contains(document);
        let known = stored.known(contents.incoming, source, arrival);
        if !is_replaced && known.is_some_and(|holding| holding.document == document) {
            return Action::Nothing;
        }
        let position = stored.sources[source].position(document);
        let Some(position) = position.filter(|_| !is_replaced) else {
            self.counts.held_elsewhere += 1;
            return Action::HoldText;
        };
        let fingerprint = stored.fingerprint(contents.incoming, source, arrival);
        let is_news = fingerprint.bytes().is_some()
            && fingerprint != stored.sources[source].held[position].fingerprint;
        if is_news {
            Action::HoldText
        } else {
            Action::Nothing
        }
    }

    /// Deals with what a source held, given what it has brought.
    pub(super) fn note_absences(
        &mut self,
        stored: &Stored,
        source: SourceIndex,
        mode: Mode,
        brought: &DocumentSet,
    ) {
        let changes = &mut self.sources[source];
        for holding in &stored.sources[source].held {
            let document = holding.document;
            if brought.contains(document) {
                if !holding.is_current() {
                    changes.returned.push(document);
                }
                continue;
            }
            if mode == Mode::Merge && !holding.is_kept {
                self.gone.push(document);
            }
            let is_kept = holding.is_kept;
            if let Some(warrant) = warrant(Evidence::Declared(Declared::Absence { is_kept }), mode)
            {
                changes.released.push(document, warrant);
            } else if holding.is_current() {
                changes.left.push(document);
            }
        }
    }

    /// What a source brought may since have been replaced by a later one's edit, which is the last update.
    pub(super) fn drop_overtaken_fates(&mut self) {
        let mut is_edited = DocumentSet::default();
        for fate in self.fates.iter_mut().rev() {
            if fate.action == Action::Nothing || !self.replaced.contains(fate.document) {
                continue;
            }
            if is_edited.contains(fate.document) {
                fate.action = Action::Nothing;
            } else if fate.is_update() {
                is_edited.insert(fate.document);
            }
        }
    }

    pub(super) fn note_same_id(&mut self, source: SourceIndex, arrival: IncomingId) {
        self.sources[source].counts.same_id += 1;
        self.same_id.get_or_insert(arrival);
    }

    /// A stored document, or the arrival that adds it.
    pub(super) fn example(&self, stored: &Stored, document: DocumentId) -> Example {
        let is_writing_it = |fate: &Fate| fate.is_written() && fate.document == document;
        match self.fates.position(is_writing_it) {
            Some(arrival) if document >= stored.next || self.replaced.contains(document) => {
                Example::Incoming(arrival)
            }
            _ => Example::Stored(document),
        }
    }

    pub fn has_brought(&self, document: DocumentId) -> bool {
        self.brought.contains(document)
    }

    /// Removes documents that the load has added to another table.
    pub fn move_out(&mut self, documents: &Removals) {
        self.removed.join([documents]);
        self.gone.retain(|&document| !self.removed.has(document));
        self.counts.removed = self.removed.len() as u64;
        self.counts.gone = self.gone.len() as u64;
    }

    /// Leaves out documents that it was to add, since another table has a newer version of each.
    pub fn outdate(&mut self, documents: &DocumentSet) {
        let is_one = |fate: &&mut Fate| documents.contains(fate.document);
        for fate in self.fates.iter_mut().filter(is_one) {
            self.counts.added -= u64::from(fate.is_added());
            self.counts.outdated += u64::from(fate.is_added());
            *fate = Fate::default();
        }
    }

    pub fn updated_documents(&self) -> impl Iterator<Item = DocumentId> {
        let updates = self.fates.iter().filter(|fate| fate.is_update());
        updates.map(|fate| fate.document)
    }

    /// Those of the updated ones that get another id, since they have no key.
    pub fn replaced_documents(&self) -> impl Iterator<Item = DocumentId> {
        let updated = self.updated_documents();
        updated.filter(|&document| self.replaced.contains(document))
    }

    pub fn writes_documents(&self) -> bool {
        self.counts.added + self.counts.updated > 0
    }
}
