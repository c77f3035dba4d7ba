//! What the partitions of a load on many machines have counted, and what that says of each file.
//!
//! Each partition runs `reconcile`, and assumes what only a whole file can show, such as that its ids are unique. The
//! driver adds the counts up and asks the questions, and runs the partitions again if an assumption gave a wrong
//! result.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use index_vec::IndexSlice;
use serde::{Deserialize, Serialize};

use super::changes::{Action, Outcome};
use super::incoming::SourceIndex;
use super::policy::Mode;
use super::snapshots::{MANY, OVERLAP};
use super::stored::SourceId;
use super::tally::{Owner, SourceCounts, WholeSource, could_be_edits};
use crate::base::error::Question;
use crate::rules::Duplicates;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct InputCounts {
    /// By the file's number.
    pub files: BTreeMap<usize, SourceCounts>,
    /// Of the load's sources that bring nothing.
    emptied: SourceCounts,
    /// How many documents each stored source had when it was last loaded.
    held: BTreeMap<SourceId, u64>,
    /// The stored documents that the input lacks.
    pub absent: u64,
}

/// What numbers alone tell of whether a file comes from the owner of the documents that it shares.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kinship {
    Copy,
    Unrelated,
    Unknown,
}

impl Kinship {
    fn of(shared: u64, documents: u64, owners_documents: u64) -> Self {
        let whole = [documents, owners_documents].map(|size| shared >= size);
        if whole == [true; 2] || (whole.contains(&true) && shared >= MANY as u64) {
            Self::Copy
        } else if shared == 1 || (shared < OVERLAP as u64 && !whole[1]) {
            Self::Unrelated
        } else {
            Self::Unknown
        }
    }
}

impl InputCounts {
    /// Those of one partition. `files` has the number of each source that is a file with documents.
    pub fn of(outcome: Outcome, files: &IndexSlice<SourceIndex, [Option<usize>]>) -> Self {
        let stored = outcome.stored;
        let changes = outcome.changes;
        let mut all = Self::default();
        if outcome.policy.is_keyed() {
            return all;
        }
        for snapshot in stored.snapshots.iter().filter(|one| one.is_current) {
            all.held.insert(snapshot.source, snapshot.size as u64);
        }
        let documents = stored.documents.iter();
        all.absent = documents
            .filter(|document| !changes.brought.contains(document.id))
            .count() as u64;
        for (source, &file) in files.iter_enumerated() {
            let current = stored.sources[source].current();
            let counts = SourceCounts {
                held: current.count() as u64,
                left: changes.sources[source].left.len() as u64,
                ..changes.sources[source].counts.clone()
            };
            match file {
                Some(file) => all.files.entry(file).or_default().add(&counts),
                None => all.emptied.add(&counts),
            }
        }
        all.count_equals(outcome, files);
        all
    }

    fn count_equals(&mut self, outcome: Outcome, files: &IndexSlice<SourceIndex, [Option<usize>]>) {
        let stored = outcome.stored;
        let incoming = outcome.incoming;
        let only_adds = outcome.policy.mode == Mode::Append;
        let loaded: HashSet<SourceId> = stored.sources.iter().map(|source| source.id).collect();
        let mut arrivals = Vec::new();
        // A document is the file's that has held it and brings it again, or else the first's to bring it.
        let mut owners = HashMap::default();
        for (source, file) in files.iter_enumerated() {
            let Some(file) = *file else { continue };
            for arrival in incoming.good(source) {
                let document = outcome.changes.fates[arrival].document;
                let is_held = stored.sources[source].position(document).is_some();
                if is_held {
                    owners.entry(document).or_insert(file);
                }
                arrivals.push((file, arrival, is_held));
            }
        }
        for (file, arrival, is_held) in arrivals {
            let fate = outcome.changes.fates[arrival];
            let counts = self.files.entry(file).or_default();
            counts.documents += 1;
            counts.added += u64::from(fate.action == Action::Add);
            let first = *owners.entry(fate.document).or_insert(file);
            let owner = if is_held {
                only_adds.then_some(Owner::Itself)
            } else if first != file {
                Some(Owner::File(first))
            } else {
                // What no source goes on holding has only moved.
                let mut holders = stored.holders_of(fate.document).map(|holder| holder.source);
                let staying = holders.find(|holder| only_adds || !loaded.contains(holder));
                staying.map(Owner::Source)
            };
            if let (Some(owner), Some(identity)) = (owner, incoming.identity(arrival)) {
                let equals = counts.equals.entry(owner).or_default();
                equals.all += 1;
                equals.without_id += u64::from(identity.natural().is_none());
            }
        }
    }

    pub fn add(&mut self, other: &Self) {
        for (&file, counts) in &other.files {
            self.files.entry(file).or_default().add(counts);
        }
        for (&source, held) in &other.held {
            *self.held.entry(source).or_default() += held;
        }
        self.emptied.add(&other.emptied);
        self.absent += other.absent;
    }

    /// The files for which what the partitions assumed has given a wrong result. Asks where numbers cannot tell,
    /// about the first such file.
    pub fn corrections(
        &self,
        mode: Mode,
        answer: Option<Duplicates>,
    ) -> Result<BTreeMap<usize, WholeSource>, (usize, Question)> {
        let mut corrections = BTreeMap::new();
        let mut unexplained = Vec::new();
        for (&file, counts) in &self.files {
            let has_unique_ids = counts.has_unique_ids();
            let mut has_only_grown = true;
            let mut kinships = Vec::new();
            let mut doubtful = 0;
            for (&owner, equals) in &counts.equals {
                let owners_documents = match owner {
                    Owner::File(other) => self.files[&other].documents,
                    Owner::Source(other) => self.held.get(&other).copied().unwrap_or(0),
                    Owner::Itself => counts.held,
                };
                let kinship = Kinship::of(equals.all, counts.documents, owners_documents);
                let without_id = if has_unique_ids {
                    equals.without_id
                } else {
                    equals.all
                };
                let is_same_log =
                    owner == Owner::Itself && (counts.left == 0 || kinship == Kinship::Copy);
                if without_id > 0 && !is_same_log {
                    kinships.push(kinship);
                    has_only_grown &= owner != Owner::Itself;
                    doubtful += without_id;
                }
            }
            let are_all = |kinship| kinships.iter().all(|&other| other == kinship);
            let duplicates = match answer {
                Some(answer) => answer,
                None if are_all(Kinship::Copy) => Duplicates::Merge,
                None if mode == Mode::Append && are_all(Kinship::Unrelated) => Duplicates::Keep,
                None => {
                    unexplained.push((file, doubtful));
                    continue;
                }
            };
            if duplicates == Duplicates::Keep && doubtful > 0 {
                let whole = WholeSource {
                    has_unique_ids,
                    has_only_grown,
                    duplicates,
                };
                corrections.insert(file, whole);
            }
        }
        match total(&unexplained) {
            None => Ok(corrections),
            Some((file, count)) => Err((file, Question::EqualDocuments { count })),
        }
    }

    /// Asks about the first file with added documents that could be edits. `id_field` is the name of the natural id.
    ///
    /// No partition can tell that a file has been renamed, so an input that has some of the stored documents counts as
    /// having lost the rest.
    pub fn refuse_edits(
        &self,
        unchanged: u64,
        id_field: Option<String>,
    ) -> Result<(), (usize, Question)> {
        let lost_by_input = self.emptied.missing + if unchanged > 0 { self.absent } else { 0 };
        let mut same_ids = Vec::new();
        let mut edits = Vec::new();
        for (&file, counts) in &self.files {
            let mut new = counts.added;
            let mut gone = counts.missing;
            if counts.has_unique_ids() {
                same_ids.push((file, counts.same_id));
                new = counts.new;
                gone = counts.gone;
            }
            if could_be_edits(new, gone + lost_by_input) {
                edits.push((file, new));
            }
        }
        let (file, count, field) = match (total(&same_ids), total(&edits)) {
            (Some((file, count)), _) => (file, count, id_field),
            (None, Some((file, count))) => (file, count, None),
            (None, None) => return Ok(()),
        };
        Err((file, Question::KeyNeeded { count, field }))
    }
}

/// The first file that counts any, and the sum.
fn total(counts: &[(usize, u64)]) -> Option<(usize, u64)> {
    let &(first, _) = counts.iter().find(|&&(_, count)| count > 0)?;
    Some((first, counts.iter().map(|&(_, count)| count).sum()))
}
