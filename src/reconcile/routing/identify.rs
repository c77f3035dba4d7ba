//! The order of precedence among everything that says which source a file is and where it goes.

use foldhash::HashSet;

use super::folders::FolderFacts;
use super::moves::Lookalike;
use super::series::NAMELESS;
use crate::base::error::{Error, Question, Result};
use crate::reconcile::records::{Root, RootId, SourceRecord, root_of};

const MOST_NEW_ROOTS: usize = 10;

/// What the command, the catalog and the disk say of one file or stream.
#[derive(Default)]
pub struct FileFacts<'a> {
    /// As the catalog would call it. `None` for an unnamed stream.
    pub name: Option<String>,
    /// `--table`, with its root if that exists.
    pub asked: Option<(&'a str, Option<RootId>)>,
    /// Likewise the table that an `--answer` gives this file.
    pub answered: Option<(&'a str, Option<RootId>)>,
    /// `--moved`, and whether `--sync`, `--seed` and `--table-per-name` hold for this file.
    pub moved: Option<bool>,
    pub is_synced: bool,
    pub has_seed: bool,
    pub table_per_name: bool,

    /// The known sources of its name, the last loaded first.
    pub namesakes: Vec<SourceRecord>,
    /// The known files that it could be after a move, the best clue first.
    pub lookalikes: Vec<Lookalike<'a>>,
    pub folder: Option<&'a FolderFacts<'a>>,
    /// A `--from-path` pattern has selected it.
    pub has_pattern: bool,

    /// Where the known files with its pattern are.
    pub pattern_table: Option<String>,
    /// Where the log is that it was rotated from.
    pub log_root: Option<&'a Root>,
    /// Where the earlier files of its series are, unless that is the table of their name.
    pub series_root: Option<&'a Root>,
    /// The table that its path gives.
    pub own_table: String,
}

/// The root table of a file, and the known source that it is, if any. The first rule that applies decides.
pub fn identify<'f>(
    file: &'f FileFacts,
    roots: &'f [Root],
) -> Result<(&'f str, Option<&'f SourceRecord>)> {
    // 1. An answer about this very file.
    if let Some((table, root)) = file.answered {
        return Ok((table, file.namesake_in(root)));
    }
    let known = match file.namesake() {
        // 2. The source of its name.
        Some(known) => Some(known),
        // 3. A source that has moved here.
        None => file.moved_from(roots)?,
    };
    match known.and_then(|known| root_of(roots, known)) {
        Some(root) => Ok((&root.name, known)),
        // 4. A new source.
        None => Ok((file.table_if_new(), None)),
    }
}

impl FileFacts<'_> {
    /// The first of these that gives a table decides.
    pub fn table_if_new(&self) -> &str {
        let asked = self.asked.map(|(table, _)| table);
        let folder = self.folder.filter(|_| !self.has_pattern);
        asked
            .or(name_of(folder.and_then(|folder| folder.merged_into)))
            .or(self.pattern_table.as_deref())
            .or(name_of(self.log_root))
            .or(name_of(self.series_root))
            .unwrap_or(&self.own_table)
    }

    /// The source of its name in the table that is asked for, or else the one that was loaded last.
    fn namesake(&self) -> Option<&SourceRecord> {
        match self.asked {
            Some((_, root)) => self.namesake_in(root),
            None => self.namesakes.first(),
        }
    }

    fn namesake_in(&self, root: Option<RootId>) -> Option<&SourceRecord> {
        self.namesakes.iter().find(|known| Some(known.root) == root)
    }

    /// Whether [`identify`] gets as far as the lookalikes, which are slow to find.
    pub fn may_have_moved(&self) -> bool {
        self.name.is_some() && self.answered.is_none() && self.namesake().is_none()
    }

    /// Asks if a move is unclear, and matters for `--sync`, the table or the seed.
    fn moved_from(&self, roots: &[Root]) -> Result<Option<&SourceRecord>> {
        let all = || self.lookalikes.iter();
        let certain = all().find(|lookalike| lookalike.is_certain());
        let Some(best) = certain.or(all().find(|lookalike| lookalike.is_possible())) else {
            return Ok(None);
        };
        let (known, overlap) = (best.known, &best.overlap);
        if let Some(has_moved) = self.moved.or(certain.map(|_| true)) {
            return Ok(has_moved.then_some(known));
        }
        // What a folder's deleted files held is removed in any case.
        let has_left_folder = self.folder.is_some_and(|folder| folder.contains(known));
        let would_be_synced = self.is_synced && !has_left_folder;
        let has_other_table = self.asked.is_none()
            && !has_left_folder
            && root_of(roots, known).is_some_and(|root| !root.is_named(self.table_if_new()));
        let would_lose_seed = overlap.shared > 0 && known.seed.is_some() && !self.has_seed;
        if !(would_be_synced || has_other_table || would_lose_seed) {
            return Ok(None);
        }
        let at_risk = if would_be_synced { overlap.held } else { 0 };
        let known_as = known.file_name().to_owned();
        let error = Error::from(Question::SourceUnclear { known_as });
        Err(error.losing("yes", "replaces or removes up to", at_risk as u64))
    }
}

fn name_of(root: Option<&Root>) -> Option<&str> {
    root.map(|root| root.name.as_str())
}

/// Asks before a new folder fills several tables, or a load very many.
pub fn refuse_several_tables(
    files: &[FileFacts],
    folders: &[FolderFacts],
    roots: &[Root],
) -> Result<()> {
    let mut open = Vec::new();
    for file in files {
        if file.asked.is_none() && file.answered.is_none() && !file.table_per_name {
            let (table, known) = identify(file, roots)?;
            open.push((file.folder.map(|folder| &folder.path), table, known));
        }
    }
    let has_patterns = files.iter().any(|file| file.has_pattern);
    for folder in folders {
        // An archive is one export, whose files are of several kinds as a rule. Patterns name their tables.
        if folder.is_archive || has_patterns || !folder.known.is_empty() {
            continue;
        }
        let inside = Vec::from_iter(open.iter().filter(|(path, ..)| *path == Some(&folder.path)));
        let names = distinct(inside.iter().map(|&&(_, table, _)| table));
        if names.len() > 1 && inside.iter().all(|(.., known)| known.is_none()) {
            let label = folder.path.display().to_string();
            let scope = (inside.len() < files.len()).then_some(&label);
            let question = Question::SeveralTables {
                names,
                merged_table: folder.own_table.clone().unwrap_or(NAMELESS.into()),
            };
            return Err(Error::from(question)
                .about(&label)
                .confined_to(scope.as_slice()));
        }
    }
    let mut new = Vec::from_iter(open.iter().map(|&(_, table, _)| table));
    new.retain(|table| !roots.iter().any(|root| root.is_named(table)));
    let names = distinct(new.iter().copied());
    if names.len() <= MOST_NEW_ROOTS {
        return Ok(());
    }
    let scopes = (new.len() < files.len()).then(|| names.clone());
    let question = Question::SeveralTables {
        names,
        merged_table: NAMELESS.into(),
    };
    Err(Error::from(question).confined_to(&scopes.unwrap_or_default()))
}

fn distinct<'a>(tables: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut seen = HashSet::default();
    let first = tables.filter(|table| seen.insert(table.to_ascii_lowercase()));
    first.map(str::to_owned).collect()
}
