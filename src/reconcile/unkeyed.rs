//! Documents that their content identifies. Sources count as loaded in turn.

use foldhash::{HashMap, HashSet};

use super::ambiguity::Ambiguity;
use super::changes::{Action, Changes, Fate};
use super::contents::{ContentId, Contents};
use super::copies::{Candidates, Copies};
use super::evidence::{Evidence, Guessed, Warrant, warrant};
use super::incoming::{Incoming, IncomingId, SourceIndex};
use super::likely_key::{KeySearch, has_own_key};
use super::natural_ids::{EditableDocuments, NaturalIds};
use super::own::{OwnDocuments, staying_documents};
use super::policy::{Mode, Policy};
use super::snapshots::{SharingNeeded, Snapshots, Terms};
use super::stored::{DocumentId, DocumentSet, Stored};
use super::tally::could_be_edits;
use crate::rules::Duplicates;

pub struct Matching<'a> {
    stored: &'a Stored,
    incoming: &'a Incoming,
    contents: &'a Contents<'a>,
    policy: &'a Policy,
    changes: &'a mut Changes,
    copies: Copies,
    snapshots: Snapshots,
    keys: KeySearch<'a>,
    /// The documents that the current source has brought.
    claimed: DocumentSet,
    /// The documents that their own source brings again. Worked out when it is first needed.
    staying: Option<DocumentSet>,
    mended: DocumentSet,
}

/// One source's turn.
struct Turn {
    source: SourceIndex,
    mode: Mode,
    ids: NaturalIds,
    are_ids_unique: bool,
    /// They are, and were when it was last loaded.
    has_ids: bool,
    duplicates: Option<Duplicates>,
    /// For each content, the first repeat whose copy may still be free.
    cursors: HashMap<ContentId, u32>,
    /// The documents that equal one of another source, with nothing to say that they are that one.
    unexplained: Vec<(DocumentId, IncomingId)>,
    /// What became of an arrival depended on its equal being in no source that this one comes from.
    has_unrelated_copies: bool,
}

impl<'a> Matching<'a> {
    pub fn new(contents: &'a Contents, policy: &'a Policy, changes: &'a mut Changes) -> Self {
        let stored = contents.stored;
        let incoming = contents.incoming;
        Self {
            stored,
            incoming,
            contents,
            policy,
            changes,
            copies: Copies::of(contents),
            snapshots: Snapshots::of(contents),
            keys: KeySearch::new(stored, incoming, policy),
            claimed: DocumentSet::default(),
            staying: None,
            mended: DocumentSet::default(),
        }
    }

    pub fn run(mut self) -> Result<(), Ambiguity> {
        for source in self.incoming.sources.indices() {
            self.load_source(source)?;
        }
        self.changes.drop_overtaken_fates();
        Ok(())
    }

    fn load_source(&mut self, source: SourceIndex) -> Result<(), Ambiguity> {
        let ids = NaturalIds::of(self.contents, source);
        let whole = self.policy.whole_source(source);
        let own = &mut self.changes.sources[source];
        own.counts.with_id = ids.count;
        own.counts.namesakes = ids.namesakes;
        own.has_unique_ids =
            whole.map_or(own.counts.has_unique_ids(), |whole| whole.has_unique_ids);
        let mut turn = Turn {
            source,
            mode: self.policy.mode_of(source),
            ids,
            are_ids_unique: own.has_unique_ids,
            has_ids: own.has_unique_ids && self.stored.sources[source].had_unique_ids,
            duplicates: whole
                .map(|whole| whole.duplicates)
                .or(self.policy.duplicates),
            cursors: HashMap::default(),
            unexplained: Vec::new(),
            has_unrelated_copies: false,
        };

        let mut rest = Vec::new();
        let mut own = OwnDocuments::of(self.contents, self.policy, source, turn.are_ids_unique);
        for arrival in self.incoming.good(source) {
            match own.take(arrival, &self.changes.replaced) {
                Some(document) => self.claim(source, arrival, document),
                None => rest.push(arrival),
            }
        }
        self.match_others(&mut turn, &mut rest);
        if turn.has_unrelated_copies && self.stored.lacks_other_holders {
            return Err(Ambiguity::OtherHoldersMatter);
        }
        let new = self.edit_or_add(&turn, rest);
        self.check_gone(&turn, &new)?;
        let possible = self.keys.check(source, &new, turn.unexplained.is_empty())?;
        self.changes.possible_keys.extend(possible);
        if let Some(&(earlier, first)) = turn.unexplained.first() {
            let earlier = self.changes.example(self.stored, earlier);
            return Err(Ambiguity::EqualDocuments {
                count: turn.unexplained.len() as u64,
                earlier,
                first,
            });
        }
        self.end_turn(source, turn.mode);
        Ok(())
    }

    /// Takes the arrivals that are documents of other sources out of `rest`.
    fn match_others(&mut self, turn: &mut Turn, rest: &mut Vec<IncomingId>) {
        let source = turn.source;
        let mut related = None;
        // The user has said that equal documents are separate things, whichever file they seem to come from.
        let keeps_copies = self.policy.duplicates == Some(Duplicates::Keep)
            && !self.incoming.sources[source].may_be_known;
        rest.retain(|&arrival| {
            let Some(content) = self.contents.contested(source, arrival) else {
                return true;
            };
            let has_id = turn.are_ids_unique && self.contents.natural(source, arrival).is_some();
            let mut document = None;
            // Only the order and the shares of a whole source show what it comes from.
            if !has_id && !self.policy.is_partition() {
                let related = related.get_or_insert_with(|| self.related_documents(source));
                document = related.take(content, |document| self.is_free(document));
                document = document.filter(|&copy| !keeps_copies || self.is_moving(copy));
            }
            if document.is_none()
                && let Some(copy) = self.free_copy(turn, content)
            {
                let merges = has_id || turn.duplicates == Some(Duplicates::Merge);
                turn.has_unrelated_copies |= !merges && copy < self.stored.next;
                if merges || (turn.mode != Mode::Append && self.is_moving(copy)) {
                    document = Some(copy);
                } else if turn.duplicates.is_none() && turn.mode != Mode::Append {
                    turn.unexplained.push((copy, arrival));
                    document = Some(copy);
                }
            }
            if let Some(document) = document {
                self.claim(source, arrival, document);
            }
            document.is_none()
        });
    }

    fn is_free(&self, document: DocumentId) -> bool {
        !self.claimed.contains(document) && !self.changes.replaced.contains(document)
    }

    fn related_documents(&mut self, source: SourceIndex) -> Candidates {
        let keeps_duplicates = self.policy.duplicates == Some(Duplicates::Keep);
        let versions = if self.policy.mode_of(source) != Mode::Append {
            SharingNeeded::Unknown
        } else if !keeps_duplicates && has_own_key(self.incoming, source, self.policy) {
            SharingNeeded::ByKey
        } else {
            SharingNeeded::ByShare
        };
        let content_of = |arrival| self.contents.of_arrival(source, arrival);
        let contents = Vec::from_iter(self.incoming.good(source).map(content_of));
        let terms = Terms {
            versions,
            keeps_duplicates,
            brought: &self.changes.brought,
        };
        Candidates::new(self.snapshots.related(&contents, &terms).into_iter())
    }

    /// A document with this content that the source neither holds nor has brought.
    fn free_copy(&self, turn: &mut Turn, content: ContentId) -> Option<DocumentId> {
        let is_held = |copy| {
            self.stored.sources[turn.source].position(copy).is_some()
                && !self.changes.replaced.contains(copy)
        };
        let first = turn.cursors.get(&content).copied().unwrap_or(0);
        for repeat in first..=self.copies.highest_repeat(content) {
            if repeat > 0 {
                turn.cursors.insert(content, repeat);
            }
            let copy = self.copies.get(content, repeat);
            if copy.is_some_and(|copy| !self.claimed.contains(copy) && !is_held(copy)) {
                return copy;
            }
        }
        None
    }

    /// Whether a document is leaving every source that held it, so that an equal one elsewhere is that document.
    fn is_moving(&mut self, document: DocumentId) -> bool {
        if self.changes.brought.contains(document) {
            return false;
        }
        let staying = self.staying.get_or_insert_with(|| {
            staying_documents(self.contents, self.policy, &self.changes.replaced)
        });
        !staying.contains(document)
    }

    /// Records that an arrival is a document that is there already.
    #[inline]
    fn claim(&mut self, source: SourceIndex, arrival: IncomingId, document: DocumentId) {
        self.claimed.insert(document);
        self.changes.brought.insert(document);
        let mut fate = Fate {
            document,
            ..Fate::default()
        };
        if let Some(stored) = self.stored.document(document)
            && stored.is_damaged
            && !self.changes.replaced.contains(document)
            && self.mended.insert(document)
        {
            fate.action = Action::Update(Warrant::NOTHING_LOST);
            fate.repeat = stored.repeat;
            self.changes.counts.updated += 1;
            self.changes.mended += 1;
        } else {
            fate.action = self.changes.hold(self.contents, source, arrival, document);
            self.changes.counts.unchanged += 1;
        }
        self.changes.fates[arrival] = fate;
    }

    /// Returns those that are added with no natural id to vouch for them.
    fn edit_or_add(&mut self, turn: &Turn, arrivals: Vec<IncomingId>) -> Vec<IncomingId> {
        let source = turn.source;
        let can_compare = !self.policy.is_partition();
        let evidence = Evidence::Guessed(Guessed::NaturalId { can_compare });
        let warrant = warrant(evidence, turn.mode);
        let may_edit = turn.has_ids && turn.mode != Mode::Append && !arrivals.is_empty();
        let held = &self.stored.sources[source].held;
        let editable = EditableDocuments::of(if may_edit { held } else { &[] });
        let mut unvouched = Vec::new();
        for arrival in arrivals {
            let natural = self.contents.natural(source, arrival);
            let id = natural.filter(|&id| turn.has_ids && !turn.ids.is_repeated(id));
            // `--replace` must leave every document that the load has brought.
            let stays = |old: DocumentId| {
                self.policy.mode == Mode::Replace && self.changes.brought.contains(old)
            };
            let old = id
                .and_then(|id| editable.get(id))
                .filter(|&old| self.is_free(old) && !stays(old));
            let (action, document) = match (old, warrant) {
                (Some(old), Some(warrant)) => (Action::Update(warrant), self.replace(old)),
                _ => {
                    if old.is_some() {
                        self.changes.note_same_id(source, arrival);
                    }
                    self.changes.counts.added += 1;
                    (Action::Add, self.changes.next.take())
                }
            };
            if id.is_none_or(|id| editable.is_shared(id)) {
                unvouched.push(arrival);
            }
            let content = self.contents.contested(source, arrival);
            let repeat = content.map_or(0, |content| self.copies.add(content, document));
            self.claimed.insert(document);
            self.changes.brought.insert(document);
            self.changes.fates[arrival] = Fate {
                action,
                document,
                repeat,
            };
        }
        unvouched
    }

    fn replace(&mut self, document: DocumentId) -> DocumentId {
        if let Some(position) = self.stored.position(document) {
            let repeat = self.stored.documents[position].repeat;
            self.copies.remove(self.contents.at(position), repeat);
        }
        self.changes.replaced.insert(document);
        self.changes.counts.updated += 1;
        document
    }

    /// Counts the documents that the new ones could be edits of, and asks if there are any.
    fn check_gone(&mut self, turn: &Turn, new: &[IncomingId]) -> Result<(), Ambiguity> {
        let is_partition = self.policy.is_partition();
        if turn.mode != Mode::Merge || (new.is_empty() && !is_partition) {
            return Ok(());
        }
        let natural = |&arrival| self.contents.natural(turn.source, arrival);
        let new_ids: HashSet<_> = new.iter().filter_map(natural).collect();
        let is_vouched_for = |id| turn.has_ids && !new_ids.contains(&id);
        let held = self.stored.sources[turn.source].held.iter();
        let missing =
            Vec::from_iter(held.filter(|held| !held.is_kept && self.is_free(held.document)));
        let mut gone = missing.clone();
        gone.retain(|holding| !holding.natural.is_some_and(is_vouched_for));
        let counts = &mut self.changes.sources[turn.source].counts;
        counts.new = new.len() as u64;
        counts.missing = missing.len() as u64;
        counts.gone = gone.len() as u64;
        if is_partition || !could_be_edits(counts.new, counts.gone) {
            return Ok(());
        }
        Err(Ambiguity::EditsOrBatch {
            gone: counts.gone,
            missing: missing.iter().map(|holding| holding.document).collect(),
            new: counts.new,
            ids_repeat: !new_ids.is_empty(),
            first_gone: gone[0].document,
            first_new: new[0],
        })
    }

    fn end_turn(&mut self, source: SourceIndex, mode: Mode) {
        self.changes
            .note_absences(self.stored, source, mode, &self.claimed);
        let has_successor = source != self.incoming.sources.last_idx();
        let mut members = Vec::new();
        let mut size = 0;
        let mut has_end = false;
        for arrival in self.incoming.good(source).filter(|_| has_successor) {
            let document = self.changes.fates[arrival].document;
            self.claimed.remove(document);
            let content = self.contents.contested(source, arrival);
            members.extend(content.map(|content| (content, document)));
            has_end = content.is_some();
            size += 1;
        }
        self.snapshots.add(size, members, has_end);
    }
}
