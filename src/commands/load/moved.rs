//! Looks on disk and into files for the evidence that a file is a known one under a new name.

use std::ops::ControlFlow;
use std::path::Path;

use foldhash::HashSet;
use xxhash_rust::xxh3::xxh3_64;

use super::options::LoadOptions;
use super::route_facts::FactFinder;
use crate::base::error::Result;
use crate::input::{Reading, Selection, Sink, Source, naming, read_until};
use crate::passes::KnownTexts;
use crate::reconcile::records::root_of;
use crate::reconcile::routing::{Clue, FileFacts, KnownFiles, Lookalike, Overlap};
use crate::store::catalog::{Root, SourceRecord};

/// How many of a file's documents are compared with those of a known source.
const SAMPLE_SIZE: usize = 200;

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

impl FactFinder<'_> {
    /// The known files that the load does not name. They are listed only if it has a new one.
    pub fn files_that_could_move(&self, files: &[FileFacts]) -> Vec<SourceRecord> {
        let is_table_new = self.options.table.is_some() && self.asked.is_none();
        if self.options.source.is_some()
            || is_table_new
            || !files.iter().any(FileFacts::may_have_moved)
        {
            return Vec::new();
        }
        let names: HashSet<_> = files.iter().map(|file| &file.name).collect();
        let mut others = self.db.file_sources();
        others.retain(|known| self.is_in_asked_table(known) && !names.contains(&known.name));
        others
    }

    pub fn lookalikes<'k>(
        &self,
        file: &FileFacts,
        source: &mut Source,
        known_files: &KnownFiles<'k>,
    ) -> Result<Vec<Lookalike<'k>>> {
        let mut found: Vec<Lookalike> = Vec::new();
        let Some(name) = file.name.as_deref().filter(|_| file.may_have_moved()) else {
            return Ok(found);
        };
        let table = file.table_if_new();
        let starts_table = !self.roots.iter().any(|root| root.is_named(table));
        let size = source.size.map(|size| size as i64);
        for (clue, known) in known_files.candidates(name, location(source, self.options), size) {
            let is_outranked = found.iter().any(|earlier| earlier.outranks(clue));
            if is_outranked || (clue == Clue::Folder && !starts_table) {
                break;
            }
            let overlap = if clue == Clue::Location {
                Overlap::default()
            } else if self.could_have_moved(known, source, name)
                && self.db.store.holds_any(known)?
            {
                self.overlap(source, known)?
            } else {
                continue;
            };
            found.push(Lookalike {
                known,
                clue,
                overlap,
            });
        }
        Ok(found)
    }

    /// A file that is still there has been copied, unless the new one is its archive.
    fn could_have_moved(&self, known: &SourceRecord, source: &Source, name: &str) -> bool {
        let is_linked = |path: &Path| std::path::absolute(path).ok() != path.canonicalize().ok();
        let folder = source.path.as_deref().and_then(Path::parent);
        // Format 1 has no location, which would show a changed link.
        let may_be_relinked = known.location.is_none()
            && folder.is_some_and(|folder| folder.exists() && is_linked(folder));
        may_be_relinked
            || naming::without_compression(known.file_name()) == naming::without_compression(name)
            || !self.namer.exists(known.file_name())
    }

    /// Whether a file that does not look like data is a known one, under its own name or after a rotation or a move.
    pub fn is_any_of(
        &self,
        files: &[&SourceRecord],
        source: &mut Source,
        name: &str,
    ) -> Result<bool> {
        let place = location(source, self.options);
        let has_its_path = |file: &&SourceRecord| {
            naming::without_compression(file.file_name()) == naming::without_compression(name)
                || (place.is_some() && file.location == place)
        };
        if files.iter().any(has_its_path) {
            return Ok(true);
        }
        let last_load = files.iter().map(|file| file.last_load).max();
        for file in files {
            if Some(file.last_load) == last_load && self.overlap(source, file)?.shared > 0 {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Reads the start of the source as the known one was read, and looks for its documents there.
    fn overlap(&self, source: &mut Source, known: &SourceRecord) -> Result<Overlap> {
        let Some(root) = root_of(self.roots, known) else {
            return Ok(Overlap::default());
        };
        let held = self.db.store.holdings_of(known)?;
        let mut overlap = Overlap {
            held: held.len(),
            current: held.iter().filter(|holding| holding.is_current()).count(),
            ..Overlap::default()
        };
        let hash = root.rules.hash.unwrap_or_default();
        let texts = KnownTexts::new(held, hash, known.seed.as_deref());
        let given = source.dialect.clone();
        source.dialect = given.clone().or(known.dialect.clone());
        self.read_start(source, root, SAMPLE_SIZE, |text| {
            overlap.read += 1;
            if let Some(holding) = texts.holding_of(text) {
                overlap.shared += 1;
                overlap.lacks_ids |= holding.natural.is_none() && root.rules.key.is_empty();
            }
        });
        source.dialect = given;
        Ok(overlap)
    }

    /// Visits the first `count` documents as `root` would get them, or those before a fault, which the load reports.
    pub fn read_start(
        &self,
        source: &Source,
        root: &Root,
        count: usize,
        mut visit: impl FnMut(&[u8]),
    ) {
        let reading = Reading {
            options: &self.options.read,
            rules: &root.rules,
            column_kinds: &root.column_kinds,
            monitor: &self.options.monitor,
        };
        let mut read = 0;
        let frames = |sink: &mut Sink| source.read(&reading, sink);
        let _ = read_until(frames, |frame| {
            visit(frame.text);
            read += 1;
            if read < count {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        });
    }
}
