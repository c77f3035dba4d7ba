//! The evidence that a file is a known one under a new name: after it or the database was moved, after it was
//! compressed, or behind a link that has changed.

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64;

use crate::base::error::Result;
use crate::input::naming;
use crate::reconcile::records::SourceRecord;
use crate::reconcile::stored::SourceId;

/// How many known files one clue leads to.
const MOST_CANDIDATES: usize = 4;
/// So many documents in common are no coincidence, even without ids.
const MANY: usize = 8;

/// What a known file can be found by, the strongest first.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Clue {
    Location,
    /// The last two parts of its name or the last one, without the extension of an archive.
    Ending,
    Size,
    /// A file that was both renamed and changed has only its documents to show, and may be a selection of them.
    Folder,
}

/// Those of one file, each with a hash of its value.
type MoveClues = Vec<(Clue, i64)>;

pub fn clues(name: &str, location: Option<i64>, size: Option<i64>) -> MoveClues {
    let hash = |text: &str| xxh3_64(text.as_bytes()) as i64;
    let plain = naming::without_compression(name);
    let mut clues = Vec::from_iter(location.map(|location| (Clue::Location, location)));
    for folders in [1, 0] {
        let slash = plain.rmatch_indices('/').nth(folders);
        let ending = &plain[slash.map_or(0, |(at, _)| at + 1)..];
        clues.push((Clue::Ending, hash(ending)));
    }
    clues.extend(size.map(|size| (Clue::Size, size)));
    clues.push((Clue::Folder, hash(&name[..name.rfind('/').unwrap_or(0)])));
    clues
}

/// The known files that a load does not name.
pub struct KnownFiles<'a> {
    /// For each clue, the last loaded first.
    by_clue: HashMap<(Clue, i64), Vec<&'a SourceRecord>>,
    /// Those that a file of the load has turned out to be.
    pub taken: HashSet<SourceId>,
}

impl<'a> KnownFiles<'a> {
    pub fn new(files: &'a [SourceRecord]) -> Self {
        let mut by_clue: HashMap<_, Vec<_>> = HashMap::default();
        for file in files {
            for clue in clues(file.file_name(), file.location, file.size) {
                by_clue.entry(clue).or_default().push(file);
            }
        }
        let taken = HashSet::default();
        Self { by_clue, taken }
    }

    /// The files that a new one's clues lead to, each with the first clue that does, as far as one could be preferred.
    /// `compare` gives `None` for a file that cannot have moved. Only a file that `starts_table` is held against its
    /// whole folder.
    pub fn lookalikes(
        &self,
        clues: MoveClues,
        starts_table: bool,
        mut compare: impl FnMut(&SourceRecord) -> Result<Option<Overlap>>,
    ) -> Result<Vec<Lookalike<'a>>> {
        let mut found: Vec<Lookalike> = Vec::new();
        let mut seen = HashSet::default();
        for (clue, hash) in clues {
            let files = self.by_clue.get(&(clue, hash)).into_iter().flatten();
            for &known in files.take(MOST_CANDIDATES) {
                if self.taken.contains(&known.id) || !seen.insert(known.id) {
                    continue;
                }
                let is_outranked = found.iter().any(|earlier| earlier.outranks(clue));
                if is_outranked || (clue == Clue::Folder && !starts_table) {
                    return Ok(found);
                }
                let overlap = match clue {
                    Clue::Location => Some(Overlap::default()),
                    _ => compare(known)?,
                };
                found.extend(overlap.map(|overlap| Lookalike {
                    known,
                    clue,
                    overlap,
                }));
            }
        }
        Ok(found)
    }
}

/// Whether a known file has this name, but for the extension of a compression.
pub fn has_plain_name(known: &SourceRecord, name: &str) -> bool {
    naming::without_compression(known.file_name()) == naming::without_compression(name)
}

/// Whether a file that does not look like data is one of `files`, under its own name or after a rotation or a move.
pub fn is_any_of(
    files: &[&SourceRecord],
    name: &str,
    location: Option<i64>,
    mut compare: impl FnMut(&SourceRecord) -> Result<Overlap>,
) -> Result<bool> {
    let has_its_path = |file: &&SourceRecord| {
        has_plain_name(file, name) || (location.is_some() && file.location == location)
    };
    if files.iter().any(has_its_path) {
        return Ok(true);
    }
    let last_load = files.iter().map(|file| file.last_load).max();
    for file in files {
        if Some(file.last_load) == last_load && compare(file)?.shared > 0 {
            return Ok(true);
        }
    }
    Ok(false)
}

/// How the first documents of a file compare with those of a known source.
#[derive(Default)]
pub struct Overlap {
    pub read: usize,
    pub shared: usize,
    /// Whether a shared one has neither a key nor a natural id.
    pub lacks_ids: bool,
    /// How many documents the source holds, and how many of them it had when it was last loaded.
    pub held: usize,
    pub current: usize,
}

impl Overlap {
    fn is_most(&self) -> bool {
        let possible = self.current.min(self.read);
        self.shared * 2 > possible && (self.shared >= possible.min(MANY) || !self.lacks_ids)
    }
}

/// A known file that has a new one's location, or is gone and has another clue in common with it.
pub struct Lookalike<'a> {
    pub known: &'a SourceRecord,
    pub clue: Clue,
    pub overlap: Overlap,
}

impl Lookalike<'_> {
    pub fn is_certain(&self) -> bool {
        match self.clue {
            Clue::Location => true,
            Clue::Ending | Clue::Size => self.overlap.is_most(),
            Clue::Folder => false,
        }
    }

    pub fn is_possible(&self) -> bool {
        matches!(self.clue, Clue::Location | Clue::Ending) || self.overlap.is_most()
    }

    /// Whether no file that a later clue leads to can be preferred to this one, and so none need be read.
    fn outranks(&self, later: Clue) -> bool {
        self.is_certain() || (self.is_possible() && later == Clue::Folder)
    }
}
