//! Matches a partition's documents by their content, where there is no key, and counts what the driver must weigh.
//!
//! A partition sees too little of a file to tell whether it is a copy of another. So equal documents of two files are
//! one, unless the driver has said that a file's are separate.

use foldhash::{HashMap, HashSet};
use index_vec::{IndexSlice, IndexVec, index_vec};

use super::bundle::{Held, StoredEntry};
use super::evidence::{MatchCounts, Owner};
use super::job::Job;
use crate::json::hash::ShortDigest;
use crate::reconcile::{
    Action, Counts, DocumentId, Fate, Incoming, IncomingId, SourceId, SourceIndex,
};
use crate::schema::survey::Identity;

/// What becomes of a partition's documents.
#[derive(Default)]
pub struct Matched {
    pub fates: IndexVec<IncomingId, Fate>,
    pub removed: Vec<DocumentId>,
    pub counts: Counts,
    pub evidence: MatchCounts,
    /// The first new document with the natural id of another source's.
    pub clash: Option<IncomingId>,
}

/// The stored and new documents with one content, by their places.
#[derive(Default)]
struct CopyPlaces {
    places: Vec<usize>,
    /// All repeats below it are taken.
    next_repeat: u32,
    /// The last file that looked for a copy, and how many it has used up.
    cursor: (usize, usize),
}

pub struct PartitionMatching<'a> {
    job: &'a Job,
    incoming: &'a Incoming,
    /// For each source its position in `Job::names`.
    files: &'a IndexSlice<SourceIndex, [usize]>,
    stored: Vec<&'a StoredEntry>,
    loaded: HashSet<SourceId>,
    copies: HashMap<ShortDigest, CopyPlaces>,
    stored_repeats: HashSet<(ShortDigest, u32)>,
    /// For each document the first file that has brought it.
    bringers: Vec<Option<usize>>,
    /// The stored documents that a file held and brings again.
    own: HashSet<(usize, usize)>,
    matched: Matched,
}

impl<'a> PartitionMatching<'a> {
    pub fn new(
        job: &'a Job,
        incoming: &'a Incoming,
        files: &'a IndexSlice<SourceIndex, [usize]>,
        stored: Vec<&'a StoredEntry>,
    ) -> Self {
        let mut copies: HashMap<ShortDigest, CopyPlaces> = HashMap::default();
        for (place, entry) in stored.iter().enumerate() {
            let places = &mut copies.entry(entry.identity.id).or_default().places;
            places.push(place);
        }
        let repeats = stored.iter().map(|entry| (entry.identity.id, entry.repeat));
        Self {
            job,
            incoming,
            files,
            loaded: job.sources.all().collect(),
            copies,
            stored_repeats: repeats.collect(),
            bringers: vec![None; stored.len()],
            own: HashSet::default(),
            stored,
            matched: Matched {
                fates: index_vec![Fate::default(); incoming.seen.len()],
                ..Matched::default()
            },
        }
    }

    pub fn run(mut self) -> Matched {
        for (file, arrival, identity) in self.match_own() {
            match self.match_other(file, identity) {
                Some(place) => self.claim(file, arrival, place),
                None => self.add(file, arrival, identity),
            }
        }
        self.count_ids();
        self.count_stored();
        self.matched
    }

    /// Each with its file, in order.
    fn arrivals(&self) -> impl Iterator<Item = (usize, IncomingId, &'a Identity)> + use<'a> {
        let incoming = self.incoming;
        self.files
            .iter_enumerated()
            .flat_map(move |(source, &file)| {
                let arrivals = incoming.good(source);
                arrivals
                    .filter_map(move |arrival| Some((file, arrival, incoming.identity(arrival)?)))
            })
    }

    /// Gives each file the documents that it holds, and returns the other arrivals.
    fn match_own(&mut self) -> Vec<(usize, IncomingId, &'a Identity)> {
        let job = self.job;
        let mut waiting: HashMap<(SourceId, ShortDigest), Vec<usize>> = HashMap::default();
        // Those that have left come last, and to a log they are other lines.
        for is_current in [false, true] {
            for (place, entry) in self.stored.iter().enumerate().rev() {
                let may_return = is_current || !job.appends || entry.identity.natural().is_some();
                let is_due = |held: &&Held| may_return && held.left_in.is_none() == is_current;
                for held in entry.held.iter().filter(is_due) {
                    let key = (held.source, entry.identity.id);
                    waiting.entry(key).or_default().push(place);
                }
            }
        }
        let mut rest = Vec::new();
        for (file, arrival, identity) in self.arrivals() {
            let mut place = None;
            let separate = job.separate.get(&file);
            if !separate.is_some_and(|how| how.from_itself && how.covers(identity)) {
                let sources = [job.source_of(file), job.sources.whole];
                place = sources.into_iter().find_map(|source| {
                    let places = waiting.get_mut(&(source, identity.id))?;
                    std::iter::from_fn(|| places.pop()).find(|&at| self.own.insert((file, at)))
                });
            }
            let Some(place) = place else {
                rest.push((file, arrival, identity));
                continue;
            };
            if job.appends {
                self.count_equal(file, Owner::Itself, identity);
            }
            self.claim(file, arrival, place);
        }
        rest
    }

    /// The place of an equal document that this arrival is taken for.
    fn match_other(&mut self, file: usize, identity: &Identity) -> Option<usize> {
        let copies = self.copies.get_mut(&identity.id)?;
        let used = if copies.cursor.0 == file {
            copies.cursor.1
        } else {
            0
        };
        let mut places = copies.places.iter().enumerate().skip(used);
        let free = places.find(|&(_, &place)| !self.own.contains(&(file, place)));
        // The copy that the file is about to add must not be the next one's match.
        copies.cursor = (file, free.map_or(copies.places.len() + 1, |(at, _)| at));
        let place = *free?.1;

        let held = self.stored.get(place).map_or(&[][..], |entry| &entry.held);
        let is_moving =
            !self.job.appends && held.iter().all(|held| self.loaded.contains(&held.source));
        let owner = match (self.bringers[place], held.first()) {
            (Some(other), _) => Some(Owner::File(other)),
            (None, Some(first)) if !is_moving => Some(Owner::Source(first.source)),
            (None, _) => None,
        };
        let separate = self.job.separate.get(&file);
        if owner.is_some() && separate.is_some_and(|how| how.covers(identity)) {
            return None;
        }
        copies.cursor.1 += 1;
        if let Some(owner) = owner {
            self.count_equal(file, owner, identity);
        }
        Some(place)
    }

    fn claim(&mut self, file: usize, arrival: IncomingId, place: usize) {
        self.bringers[place].get_or_insert(file);
        self.matched.counts.unchanged += 1;
        self.matched.fates[arrival] = Fate {
            action: Action::HoldText,
            document: DocumentId(place as i64),
            repeat: 0,
        };
    }

    fn add(&mut self, file: usize, arrival: IncomingId, identity: &Identity) {
        let place = self.bringers.len();
        self.bringers.push(Some(file));
        let copies = self.copies.entry(identity.id).or_insert(CopyPlaces {
            cursor: (file, 1),
            ..CopyPlaces::default()
        });
        copies.places.push(place);
        while self
            .stored_repeats
            .contains(&(identity.id, copies.next_repeat))
        {
            copies.next_repeat += 1;
        }
        self.matched.counts.added += 1;
        self.matched.fates[arrival] = Fate {
            action: Action::Add,
            document: DocumentId(place as i64),
            repeat: copies.next_repeat,
        };
        copies.next_repeat += 1;
    }

    fn count_equal(&mut self, file: usize, owner: Owner, identity: &Identity) {
        let file = self.matched.evidence.files.entry(file).or_default();
        let equals = file.equals.entry(owner).or_default();
        match identity.natural() {
            Some(_) => equals.with_id += 1,
            None => equals.without_id += 1,
        }
    }

    fn count_ids(&mut self) {
        // For each natural id, the file that last had it and its first content there; `None` for the stored documents.
        let naturals = self
            .stored
            .iter()
            .filter_map(|entry| entry.identity.natural());
        let mut holders: HashMap<_, _> = naturals.map(|natural| (natural, None)).collect();
        let mut namesakes = HashSet::default();
        for (name, arrival, identity) in self.arrivals() {
            let is_new = self.matched.fates[arrival].action == Action::Add;
            let file = self.matched.evidence.files.entry(name).or_default();
            file.documents += 1;
            file.added += u64::from(is_new);
            let Some(natural) = identity.natural() else {
                file.added_without_id += u64::from(is_new);
                continue;
            };
            file.with_id += 1;
            if let Some(&Some((holder, first))) = holders.get(&natural)
                && holder == name
            {
                let is_namesake = first != identity.id && namesakes.insert((name, identity.id));
                file.namesakes += u64::from(is_namesake);
            } else if holders.insert(natural, Some((name, identity.id))).is_some() && is_new {
                file.same_id += 1;
                self.matched.clash.get_or_insert(arrival);
            }
        }
    }

    fn count_stored(&mut self) {
        let own = self.own.iter();
        let returned: HashSet<_> = own
            .map(|&(file, at)| (self.job.source_of(file), at))
            .collect();
        let files = (0..self.job.names.len()).map(|file| (self.job.source_of(file), file));
        let mut file_of: HashMap<SourceId, usize> = files.collect();
        file_of.remove(&self.job.sources.whole);
        let evidence = &mut self.matched.evidence;
        for (place, entry) in self.stored.iter().enumerate() {
            let is_loaded = |held: &Held| self.loaded.contains(&held.source);
            for held in entry.held.iter().filter(|held| held.left_in.is_none()) {
                let source = evidence.sources.entry(held.source).or_default();
                source.held += 1;
                source.gone +=
                    u64::from(is_loaded(held) && !returned.contains(&(held.source, place)));
            }
            for held in entry.held.iter().filter(|held| !held.is_kept) {
                if let Some(&file) = file_of.get(&held.source)
                    && !returned.contains(&(held.source, place))
                {
                    let file = evidence.files.entry(file).or_default();
                    file.left += 1;
                    file.left_with_repeats +=
                        u64::from(self.job.sources.had_repeats.contains(&held.source));
                }
            }
            if self.bringers[place].is_none() {
                evidence.absent += 1;
                let is_left = |held: &Held| is_loaded(held) && !held.is_kept;
                evidence.left_source += u64::from(entry.held.iter().any(is_left));
            }
        }
    }
}
