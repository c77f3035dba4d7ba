//! Whether a source is a copy, a renaming or a continuation of what another held. Only then, or where an id
//! says so, are equal documents in the two the same documents.

use foldhash::{HashMap, HashSet};
use index_vec::IndexVec;
use xxhash_rust::xxh3::xxh3_64;

use super::contents::{ContentId, Contents};
use super::stored::{DocumentId, DocumentSet};

/// So many different documents in common, hardly any of them repeated, are no coincidence.
pub const MANY: usize = 8;
/// Nor are so many, where they end one source and begin the next in the same order.
pub const OVERLAP: usize = 3;
/// Nor are so many in a row at either end of a source, in whatever order the two have them.
const LONG_RUN: usize = 100;
/// How many of the latest snapshots with a content are looked at, so that a line in every file costs little.
const RECENT: usize = 4;

/// What one source held at one time.
struct Snapshot {
    size: usize,
    /// Those of its documents whose content also occurs elsewhere, in order.
    members: Vec<(ContentId, DocumentId)>,
    /// Whether the last member is its last document.
    has_end: bool,
    /// Its members are all equal, or just one.
    is_uniform: bool,
}

/// Their positions plus one, newest first, and then zeros.
type RecentSnapshots = [u32; RECENT];

#[derive(Default)]
pub struct Snapshots {
    snapshots: Vec<Snapshot>,
    /// Those that a source could start with, by their size and the sum of their contents' hashes.
    by_signature: HashMap<(usize, u64), Vec<usize>>,
    by_content: IndexVec<ContentId, RecentSnapshots>,
}

/// How much a source must share with a snapshot to be another version of it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SharingNeeded {
    /// It never is: sharing most documents leaves a question.
    Unknown,
    /// The user has said to add what is new, so sharing most documents is enough.
    ByShare,
    /// The same, and the source has a key of its own, so that few documents are enough.
    ByKey,
}

/// What else bears on whether a source derives from a snapshot.
pub struct Terms<'a> {
    pub versions: SharingNeeded,
    /// The user has said that this table's documents are equal by chance.
    pub keeps_duplicates: bool,
    /// The documents that earlier sources of the load have brought.
    pub brought: &'a DocumentSet,
}

impl Terms<'_> {
    fn is_log(&self) -> bool {
        self.versions != SharingNeeded::Unknown
    }
}

fn mix(content: ContentId) -> u64 {
    xxh3_64(&content.raw().to_le_bytes())
}

impl Snapshots {
    pub fn of(contents: &Contents) -> Self {
        let stored = contents.stored;
        let mut members = vec![Vec::new(); stored.snapshots.len()];
        for &(document, snapshot) in &stored.holders {
            let content = contents.of_document(document);
            members[snapshot].extend(content.map(|content| (content, document)));
        }
        let mut in_order: Vec<_> = stored.snapshots.iter().zip(members).collect();
        in_order.sort_by_key(|(snapshot, _)| (snapshot.last, snapshot.is_current));
        let mut snapshots = Self::default();
        for (snapshot, members) in in_order {
            let has_end = members.last().map(|&(_, last)| last) == Some(snapshot.last);
            snapshots.add(snapshot.size, members, has_end);
        }
        snapshots
    }

    pub fn add(&mut self, size: usize, members: Vec<(ContentId, DocumentId)>, has_end: bool) {
        let position = self.snapshots.len();
        let mut sum = 0u64;
        for &(content, _) in &members {
            sum = sum.wrapping_add(mix(content));
            if self.by_content.len() <= content.index() {
                self.by_content.resize(content.index() + 1, [0; RECENT]);
            }
            let recent = &mut self.by_content[content];
            if recent[0] != position as u32 + 1 {
                recent.copy_within(..RECENT - 1, 1);
                recent[0] = position as u32 + 1;
            }
        }
        if size > 0 && members.len() == size {
            let alike = self.by_signature.entry((size, sum)).or_default();
            alike.push(position);
        }
        self.snapshots.push(Snapshot {
            size,
            is_uniform: members.windows(2).all(|pair| pair[0].0 == pair[1].0),
            members,
            has_end,
        });
    }

    /// The documents of the snapshots that a source with these contents derives from. `None` is a content that
    /// nothing else has.
    pub fn related(
        &mut self,
        source: &[Option<ContentId>],
        terms: &Terms,
    ) -> Vec<(ContentId, DocumentId)> {
        let mut related = Vec::from_iter(self.take_continued(source, terms));
        let mut votes: HashMap<usize, usize> = HashMap::default();
        for &content in source.iter().flatten() {
            let recent = self.by_content.get(content).into_iter().flatten();
            for snapshot in recent.map_while(|number| number.checked_sub(1)) {
                *votes.entry(snapshot as usize).or_default() += 1;
            }
        }
        let mut likeliest = Vec::from_iter(votes);
        likeliest.sort_unstable_by_key(|&(snapshot, votes)| (votes, snapshot));
        for &(position, _) in likeliest.iter().rev().take(RECENT) {
            let snapshot = &self.snapshots[position];
            if !related.contains(&position)
                && (snapshot.runs_into(source)
                    || snapshot.has_an_end_of(source)
                    || snapshot.shares_enough(source, terms.versions))
            {
                related.push(position);
            }
        }
        related
            .into_iter()
            .flat_map(|position| self.snapshots[position].members.iter().copied())
            .collect()
    }

    /// The longest snapshot that the source starts with. A log goes on in one file only, so no later source
    /// continues it too.
    fn take_continued(&mut self, source: &[Option<ContentId>], terms: &Terms) -> Option<usize> {
        let mut sum = 0u64;
        let mut longest = None;
        for (content, size) in source.iter().map_while(|content| *content).zip(1..) {
            sum = sum.wrapping_add(mix(content));
            let Some(alike) = self.by_signature.get(&(size, sum)) else {
                continue;
            };
            let is_telling = |&position: &usize| {
                self.snapshots[position].is_telling(size == source.len(), terms)
            };
            if let Some(place) = alike.iter().rposition(is_telling) {
                longest = Some(((size, sum), place));
            }
        }
        let (signature, place) = longest?;
        let alike = self.by_signature.get_mut(&signature)?;
        Some(if terms.is_log() {
            alike.remove(place)
        } else {
            alike[place]
        })
    }
}

impl Snapshot {
    fn contents(&self) -> impl DoubleEndedIterator<Item = ContentId> + ExactSizeIterator {
        self.members.iter().map(|&(content, _)| content)
    }

    /// Whether it says anything that a source starts with all of this one. Any two files may start with the same
    /// line, so one line counts only as a whole copy, or as a log that is not found where it was.
    fn is_telling(&self, is_whole: bool, terms: &Terms) -> bool {
        if !self.is_uniform || (is_whole && !terms.keeps_duplicates) {
            return true;
        }
        (is_whole || terms.is_log()) && !terms.brought.contains(self.members[0].1)
    }

    /// Whether the source starts with this one's last few documents, as a sliding window does.
    fn runs_into(&self, source: &[Option<ContentId>]) -> bool {
        let starts_source = |content| source.first() == Some(&Some(content));
        let Some(start) = self.contents().rposition(starts_source) else {
            return false;
        };
        let tail = Vec::from_iter(self.contents().skip(start).map(Some));
        let is_distinct = tail.iter().collect::<HashSet<_>>().len() == tail.len();
        self.has_end
            && tail.len() >= OVERLAP
            && source.starts_with(&tail)
            && is_distinct
            && self.is_varied()
    }

    /// Whether it has a long run of documents that begins or ends the source. An export that has the newest first
    /// ends with the start of the one before, and the order of the stored documents does not tell that.
    fn has_an_end_of(&self, source: &[Option<ContentId>]) -> bool {
        if source.len() < LONG_RUN || self.members.len() < LONG_RUN {
            return false;
        }
        let ours: HashSet<_> = self.contents().map(Some).collect();
        let is_shared = |run: &&[Option<ContentId>]| {
            let distinct: HashSet<_> = run.iter().collect();
            distinct.len() * 10 >= run.len() * 9 && run.iter().all(|one| ours.contains(one))
        };
        let ends = [&source[..LONG_RUN], &source[source.len() - LONG_RUN..]];
        ends.iter().any(is_shared) && self.is_varied()
    }

    /// Whether hardly any member repeats. Where lines do, as a heartbeat does, sharing them says nothing.
    fn is_varied(&self) -> bool {
        let distinct: HashSet<ContentId> = self.contents().collect();
        distinct.len() * 10 >= self.members.len() * 9
    }

    fn shares_enough(&self, source: &[Option<ContentId>], versions: SharingNeeded) -> bool {
        let ours: HashSet<ContentId> = self.contents().collect();
        let in_common = source
            .iter()
            .flatten()
            .filter(|content| ours.contains(content));
        let shared = in_common.clone().collect::<HashSet<_>>().len();
        if versions == SharingNeeded::ByKey && shared * 2 >= source.len() {
            return true;
        }
        if shared < MANY || !self.is_varied() || shared * 10 < in_common.clone().count() * 9 {
            return false;
        }
        let is_part = in_common.count() == source.len()
            || (shared == ours.len() && self.members.len() == self.size);
        // A log that has grown much may differ in the one row that was cut off when it was last loaded.
        let is_most =
            shared * 2 > source.len().max(self.size) || self.members.len() + 1 == self.size;
        is_part || (versions != SharingNeeded::Unknown && is_most)
    }
}
