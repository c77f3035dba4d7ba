//! Recognises a known file under a new name: after it or the database was moved, after it was compressed, or
//! behind a link that has changed.

use std::path::Path;

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64;

use super::options::LoadOptions;
use super::source_names::Namer;
use crate::base::error::{Error, Result};
use crate::input::{Reading, Selection, Source, naming};
use crate::passes::KnownTexts;
use crate::reconcile::SourceId;
use crate::store::catalog::{Catalog, Root, SourceRecord};

/// How many known sources are compared with one file, and how many of its documents.
const MOST_CANDIDATES: usize = 4;
const SAMPLE_SIZE: usize = 200;
/// So many documents in common are no coincidence, even without ids.
const MANY: usize = 8;

/// A hash of the file's path as it was given, made absolute.
pub fn location(source: &Source, options: &LoadOptions) -> Option<i64> {
    location_of(&source.distinct_path()?, options)
}

pub fn location_of(path: &Path, options: &LoadOptions) -> Option<i64> {
    let path = std::path::absolute(path).ok()?;
    let selection = match &options.read.selection {
        Some(Selection::Table(text) | Selection::Query(text)) => text.as_bytes(),
        None => &[],
    };
    Some(xxh3_64(&[path.as_os_str().as_encoded_bytes(), selection].concat()) as i64)
}

pub enum Likeness {
    Same,
    /// It has the name of one that is gone and few of its documents, or most of those under another name.
    Unclear {
        shares_documents: bool,
    },
}

/// What a known file can be found by.
#[derive(PartialEq, Eq, Hash)]
enum Clue<'a> {
    Location(i64),
    /// The last one or two parts of its name, without the extension of an archive.
    Ending(&'a str),
    Size(i64),
    Folder(&'a str),
}

fn folder_of(name: &str) -> Clue<'_> {
    Clue::Folder(name.rsplit_once('/').map_or("", |(folder, _)| folder))
}

fn endings(name: &str) -> impl Iterator<Item = &str> {
    let name = naming::without_compression(name);
    [1, 0].into_iter().map(move |folders| {
        name.rmatch_indices('/')
            .nth(folders)
            .map_or(name, |(slash, _)| &name[slash + 1..])
    })
}

pub struct KnownFiles<'a> {
    db: &'a dyn Catalog,
    namer: &'a Namer,
    roots: &'a [Root],
    /// For each clue, the last loaded first.
    by_clue: HashMap<Clue<'a>, Vec<&'a SourceRecord>>,
    taken: HashSet<SourceId>,
}

impl<'a> KnownFiles<'a> {
    /// The known files that the load does not name, in the root `only` if that is given.
    pub fn list(
        db: &dyn Catalog,
        named: &HashSet<&str>,
        only: Option<&Root>,
    ) -> Result<Vec<SourceRecord>> {
        let mut files = db.file_sources()?;
        files.retain(|file| {
            only.is_none_or(|root| root.id == file.root)
                && !named.contains(file.name.as_deref().unwrap_or_default())
        });
        Ok(files)
    }

    pub fn new(
        db: &'a dyn Catalog,
        namer: &'a Namer,
        roots: &'a [Root],
        files: &'a [SourceRecord],
    ) -> Self {
        let mut by_clue: HashMap<Clue, Vec<&SourceRecord>> = HashMap::default();
        for file in files {
            let name = file.name.as_deref().unwrap_or_default();
            for clue in endings(name)
                .map(Clue::Ending)
                .chain([folder_of(name)])
                .chain(file.location.map(Clue::Location))
                .chain(file.size.map(Clue::Size))
            {
                by_clue.entry(clue).or_default().push(file);
            }
        }
        Self {
            db,
            namer,
            roots,
            by_clue,
            taken: HashSet::default(),
        }
    }

    fn candidates(&self, clue: &Clue<'a>) -> Vec<&'a SourceRecord> {
        let latest = self
            .by_clue
            .get(clue)
            .into_iter()
            .flatten()
            .take(MOST_CANDIDATES);
        latest
            .copied()
            .filter(|file| !self.taken.contains(&file.id))
            .collect()
    }

    /// The known source that a file with a new name is, or could be. `is_new_table` says that it would start one.
    pub fn find(
        &self,
        source: &mut Source,
        name: &'a str,
        is_new_table: bool,
        options: &LoadOptions,
    ) -> Result<Option<(&'a SourceRecord, Likeness)>> {
        if let Some(&file) = location(source, options)
            .and_then(|location| self.candidates(&Clue::Location(location)).first().copied())
            .as_ref()
        {
            return Ok(Some((file, Likeness::Same)));
        }
        let by_name: Vec<_> = endings(name)
            .flat_map(|ending| self.candidates(&Clue::Ending(ending)))
            .collect();
        let by_size = source
            .size
            .map(|size| self.candidates(&Clue::Size(size as i64)))
            .unwrap_or_default();
        let mut unclear = None;
        let mut seen = HashSet::default();
        for (position, &file) in by_name.iter().chain(&by_size).enumerate() {
            if !seen.insert(file.id)
                || !self.could_have_moved(file, source, name)
                || !self.db.holds_any(file.id)?
            {
                continue;
            }
            match self.compare(source, file, options)? {
                Likeness::Same => return Ok(Some((file, Likeness::Same))),
                likeness if position < by_name.len() => _ = unclear.get_or_insert((file, likeness)),
                Likeness::Unclear { .. } => {}
            }
        }
        // A file that was both renamed and changed has only its documents to show, and may be a selection of them.
        for file in self.candidates(&folder_of(name)) {
            if is_new_table
                && unclear.is_none()
                && seen.insert(file.id)
                && self.could_have_moved(file, source, name)
                && matches!(self.compare(source, file, options)?, Likeness::Same)
            {
                unclear = Some((
                    file,
                    Likeness::Unclear {
                        shares_documents: true,
                    },
                ));
            }
        }
        Ok(unclear)
    }

    pub fn take(&mut self, file: &SourceRecord) {
        self.taken.insert(file.id);
    }

    /// A file that is still there has been copied, unless the new one is its archive.
    fn could_have_moved(&self, file: &SourceRecord, source: &Source, name: &str) -> bool {
        let old_name = file.name.as_deref().unwrap_or_default();
        let is_linked = |path: &Path| std::path::absolute(path).ok() != path.canonicalize().ok();
        // Format 1 has no location, which would show a changed link.
        let may_be_relinked = file.location.is_none()
            && source
                .path
                .as_deref()
                .and_then(Path::parent)
                .is_some_and(|folder| folder.exists() && is_linked(folder));
        may_be_relinked
            || naming::without_compression(old_name) == naming::without_compression(name)
            || !self.namer.exists(old_name)
    }

    /// Whether a file that does not look like data is a known one, under its own name or after a rotation or a move.
    pub fn is_any_of(
        &self,
        files: &[&SourceRecord],
        source: &mut Source,
        name: &str,
        options: &LoadOptions,
    ) -> Result<bool> {
        let plain = naming::without_compression(name);
        let place = location(source, options);
        let has_its_path = |file: &&SourceRecord| {
            file.name.as_deref().map(naming::without_compression) == Some(plain)
                || (place.is_some() && file.location == place)
        };
        if files.iter().any(has_its_path) {
            return Ok(true);
        }
        let last_load = files.iter().map(|file| file.last_load).max();
        for file in files
            .iter()
            .filter(|file| Some(file.last_load) == last_load)
        {
            if let Likeness::Same
            | Likeness::Unclear {
                shares_documents: true,
            } = self.compare(source, file, options)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Reads the start of the source as the known one was read, and looks for its documents there.
    fn compare(
        &self,
        source: &mut Source,
        file: &SourceRecord,
        options: &LoadOptions,
    ) -> Result<Likeness> {
        let Some(root) = self.roots.iter().find(|root| root.id == file.root) else {
            return Ok(Likeness::Unclear {
                shares_documents: false,
            });
        };
        let known = KnownTexts::new(
            self.db.holdings_of(file.id)?,
            root.rules.hash.unwrap_or_default(),
            file.seed.as_deref(),
        );
        let reading = Reading {
            options: &options.read,
            rules: &root.rules,
            column_kinds: &root.column_kinds,
            monitor: &options.monitor,
        };
        let given = source.dialect.clone();
        source.dialect = given.clone().or(file.dialect.clone());
        let mut read = 0;
        let mut shared = 0;
        let mut have_ids = true;
        // A file that cannot be read so shares nothing; the load itself reports a bad one.
        let _ = source.read(&reading, &mut |frame| {
            if let Some(holding) = known.holding_of(frame.text) {
                shared += 1;
                have_ids &= holding.natural.is_some() || !root.rules.key.is_empty();
            }
            read += 1;
            if read < SAMPLE_SIZE {
                Ok(())
            } else {
                Err(Error::interrupted())
            }
        });
        source.dialect = given;
        let possible = known
            .held
            .iter()
            .filter(|holding| holding.is_current())
            .count()
            .min(read);
        let is_same = shared * 2 > possible && (shared >= possible || shared >= MANY || have_ids);
        Ok(if is_same {
            Likeness::Same
        } else {
            Likeness::Unclear {
                shares_documents: shared > 0,
            }
        })
    }
}
