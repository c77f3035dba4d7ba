//! The rules for re-loads, as plainly as they can be put.

use std::collections::{BTreeMap, BTreeSet};

pub const SOURCES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Document {
    pub id: Option<u32>,
    pub version: u32,
}

impl Document {
    /// Versions have children in common, and differ at every depth.
    pub fn text(self) -> String {
        let Self { id, version } = self;
        let id = id.map_or(String::new(), |id| format!(r#""id":{id},"#));
        let items = (0..version % 4)
            .map(|n| format!(r#"{{"n":{},"tags":["t",{}]}}"#, n / 2, (version + n) % 3));
        format!(
            r#"{{{id}"version":{version},"items":[{}]}}"#,
            items.collect::<Vec<_>>().join(",")
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Plain,
    Append,
    Sync,
    Replace,
}

#[derive(Clone, Debug)]
pub struct Stored {
    pub document: Document,
    repeat: usize,
    /// The sources that hold it, each with whether `--append` shielded it.
    holders: BTreeMap<usize, bool>,
    /// The sources that had it when they were last loaded.
    is_in: BTreeSet<usize>,
    /// The sources that brought it in the current load.
    brought_by: BTreeSet<usize>,
    /// It has lost rows, and no load has brought it since.
    pub is_damaged: bool,
}

#[derive(Debug, Default, PartialEq)]
pub struct Counts {
    pub added: u64,
    pub updated: u64,
    pub unchanged: u64,
    pub removed: u64,
    pub superseded: u64,
}

#[derive(Debug, PartialEq)]
pub enum Stop {
    NeedsDecision,
    /// The rules allow more than one result, so the load is not tried.
    Unspecified,
}

#[derive(Clone, Debug, Default)]
pub struct Model {
    is_keyed: bool,
    /// In stored order.
    pub stored: Vec<Stored>,
    /// Whether different documents of the source shared an id when it was last loaded.
    shared_an_id: [bool; SOURCES],
    ever_shared_an_id: [bool; SOURCES],
}

impl Stored {
    fn bring(&mut self, source: usize) {
        self.holders.entry(source).or_insert(false);
        self.brought_by.insert(source);
        self.is_in.insert(source);
    }

    fn is_gone_from(&self, source: usize) -> bool {
        self.holders.get(&source) == Some(&false) && !self.brought_by.contains(&source)
    }
}

impl Model {
    pub fn new(is_keyed: bool) -> Self {
        Self {
            is_keyed,
            ..Self::default()
        }
    }

    pub fn load(&mut self, inputs: &[(usize, &[Document])], mode: Mode) -> Result<Counts, Stop> {
        let mut counts = Counts::default();
        let before = self.stored.len();
        for stored in &mut self.stored {
            stored.brought_by.clear();
            for (source, is_shielded) in &mut stored.holders {
                *is_shielded |=
                    mode == Mode::Append && inputs.iter().any(|input| input.0 == *source);
            }
        }
        let mut newcomers = Vec::new();
        if self.is_keyed {
            self.load_keyed(inputs, &mut counts);
        } else {
            for (source, documents) in inputs {
                newcomers.extend(self.load_unkeyed(*source, documents, mode, &mut counts)?);
            }
        }
        counts.removed = self.remove(inputs, mode);
        if mode == Mode::Sync && before >= 20 && self.stored.len() * 2 < before {
            return Err(Stop::NeedsDecision);
        }

        let is_rival = |old: &&Stored| {
            newcomers
                .iter()
                .any(|(source, new)| old.document.id == new.id && !old.holders.contains_key(source))
        };
        let rivals: Vec<_> = self.stored.iter().filter(is_rival).collect();
        if matches!(mode, Mode::Plain | Mode::Sync) && !rivals.is_empty() {
            // A stored id may or may not be a natural one if its source has repeated ids at some time.
            let is_sure = |old: &&Stored| {
                old.holders
                    .keys()
                    .all(|source| !self.ever_shared_an_id[*source])
            };
            return Err(if rivals.iter().any(is_sure) {
                Stop::NeedsDecision
            } else {
                Stop::Unspecified
            });
        }
        Ok(counts)
    }

    fn add(&mut self, document: Document, repeat: usize) -> usize {
        let (holders, is_in, brought_by) = Default::default();
        self.stored.push(Stored {
            document,
            repeat,
            holders,
            is_in,
            brought_by,
            is_damaged: false,
        });
        self.stored.len() - 1
    }

    fn load_keyed(&mut self, inputs: &[(usize, &[Document])], counts: &mut Counts) {
        let before: Vec<_> = self.stored.iter().map(|stored| stored.document).collect();
        for (source, documents) in inputs {
            for document in *documents {
                let found = self
                    .stored
                    .iter()
                    .position(|stored| stored.document.id == document.id);
                let place = found.unwrap_or_else(|| self.add(*document, 0));
                counts.superseded += u64::from(!self.stored[place].brought_by.is_empty());
                self.stored[place].document = *document;
                self.stored[place].bring(*source);
            }
        }
        for (place, stored) in self
            .stored
            .iter_mut()
            .enumerate()
            .filter(|(_, stored)| !stored.brought_by.is_empty())
        {
            let was_damaged = std::mem::take(&mut stored.is_damaged);
            match before.get(place) {
                None => counts.added += 1,
                Some(old) if *old == stored.document && !was_damaged => counts.unchanged += 1,
                Some(_) => counts.updated += 1,
            }
        }
    }

    /// For each document the equal one that the source held, and of several first one that it had last time.
    fn claim_own(&mut self, source: usize, documents: &[Document]) -> Vec<Option<usize>> {
        let mut held: Vec<_> = (0..self.stored.len())
            .filter(|&place| self.stored[place].holders.contains_key(&source))
            .collect();
        held.sort_by_key(|&place| !self.stored[place].is_in.contains(&source));
        for stored in &mut self.stored {
            stored.is_in.remove(&source);
        }
        let mut claim = |document: &Document| {
            let position = held
                .iter()
                .position(|&place| self.stored[place].document == *document)?;
            Some(held.remove(position))
        };
        documents.iter().map(&mut claim).collect()
    }

    /// Returns the added documents that have a natural id.
    fn load_unkeyed(
        &mut self,
        source: usize,
        documents: &[Document],
        mode: Mode,
        counts: &mut Counts,
    ) -> Result<Vec<(usize, Document)>, Stop> {
        let ids: Vec<_> = documents
            .iter()
            .filter_map(|document| document.id)
            .collect();
        let versions: BTreeSet<_> = documents
            .iter()
            .filter(|document| document.id.is_some())
            .collect();
        let namesakes = versions.len() - ids.iter().collect::<BTreeSet<_>>().len();
        let shares_an_id = namesakes * 10 > ids.len();
        let is_known = self
            .stored
            .iter()
            .any(|old| old.holders.contains_key(&source));
        // Lines without ids that are appended again may be those of a rotated log, as in `model_origins.rs`.
        let is_log =
            mode == Mode::Append && is_known && (ids.len() < documents.len() || shares_an_id);
        if is_log {
            return Err(Stop::Unspecified);
        }
        let ids_count =
            !std::mem::replace(&mut self.shared_an_id[source], shares_an_id) && !shares_an_id;
        self.ever_shared_an_id[source] |= shares_an_id;
        let has_id = |document: &Document| ids_count && document.id.is_some();
        let has_natural_id = |document: &Document| {
            has_id(document) && ids.iter().filter(|&&id| Some(id) == document.id).count() == 1
        };

        let mut added = Vec::new();
        // A repeated line is no other version of anything.
        let mut versions_added = Vec::new();
        let own = self.claim_own(source, documents);
        for (document, own) in documents.iter().zip(own) {
            let twins =
                || (0..self.stored.len()).filter(|&place| self.stored[place].document == *document);
            let is_taken =
                |repeat: &usize| twins().any(|place| self.stored[place].repeat == *repeat);
            let repeat = (0..).find(|repeat| !is_taken(repeat)).unwrap();
            let mut others =
                twins().filter(|&place| !self.stored[place].holders.contains_key(&source));
            let equal = own.or_else(|| others.next());
            // Nothing says which of several equal documents of other sources it is.
            if own.is_none() && others.next().is_some() {
                return Err(Stop::Unspecified);
            }
            // `--replace` leaves all of this load's documents, so one that an earlier source brought stays.
            let stays = |old: &Stored| mode == Mode::Replace && !old.brought_by.is_empty();
            let is_version = |old: &Stored| {
                old.document.id == document.id && old.holders.contains_key(&source) && !stays(old)
            };
            let versions: Vec<_> = (0..self.stored.len())
                .filter(|place| is_version(&self.stored[*place]))
                .collect();
            let place = if let Some(place) = equal {
                if std::mem::take(&mut self.stored[place].is_damaged) {
                    counts.updated += 1;
                } else {
                    counts.unchanged += 1;
                }
                place
            } else if has_natural_id(document) && mode != Mode::Append && !versions.is_empty() {
                // Nothing says which of several versions gives way, or whether a shielded one does.
                if versions.len() > 1 || self.stored[versions[0]].holders[&source] {
                    return Err(Stop::Unspecified);
                }
                counts.updated += 1;
                self.add(*document, repeat);
                self.stored.swap_remove(versions[0]);
                versions[0]
            } else {
                counts.added += 1;
                added.push(*document);
                versions_added.extend((repeat == 0).then_some(*document));
                self.add(*document, repeat)
            };
            self.stored[place].bring(source);
        }

        let unvouched: Vec<_> = added.iter().filter(|new| !has_natural_id(new)).collect();
        let could_be_edited =
            |old: &Document| !has_id(old) || unvouched.iter().any(|new| new.id == old.id);
        let some_are_gone = self
            .stored
            .iter()
            .any(|old| old.is_gone_from(source) && could_be_edited(&old.document));
        if mode == Mode::Plain && some_are_gone && !unvouched.is_empty() {
            return Err(Stop::NeedsDecision);
        }
        Ok(versions_added
            .into_iter()
            .filter(has_id)
            .map(|document| (source, document))
            .collect())
    }

    fn remove(&mut self, inputs: &[(usize, &[Document])], mode: Mode) -> u64 {
        for stored in &mut self.stored {
            if mode == Mode::Replace {
                stored.holders = stored
                    .brought_by
                    .iter()
                    .map(|source| (*source, false))
                    .collect();
            }
            for (source, _) in inputs {
                if mode == Mode::Sync && stored.is_gone_from(*source) {
                    stored.holders.remove(source);
                }
            }
        }
        let before = self.stored.len();
        self.stored.retain(|stored| !stored.holders.is_empty());
        (before - self.stored.len()) as u64
    }
}
