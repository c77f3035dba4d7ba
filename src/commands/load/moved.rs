//! Looks on disk and into files for the evidence that a file is a known one under a new name.

use std::ops::ControlFlow;
use std::path::Path;

use foldhash::HashSet;
use xxhash_rust::xxh3::xxh3_64;

use super::options::LoadOptions;
use super::route_facts::FactFinder;
use crate::base::error::Result;
use crate::input::{Selection, Sink, Source, read_until};
use crate::passes::KnownTexts;
use crate::reconcile::records::root_of;
use crate::reconcile::routing::{FileFacts, KnownFiles, Lookalike, Overlap, clues, has_plain_name};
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
        let Some(name) = file.name.as_deref().filter(|_| file.may_have_moved()) else {
            return Ok(Vec::new());
        };
        let table = file.table_if_new();
        let starts_table = !self.roots.iter().any(|root| root.is_named(table));
        let size = source.size.map(|size| size as i64);
        let clues = clues(name, location(source, self.options), size);
        known_files.lookalikes(clues, starts_table, |known| {
            if !self.could_have_moved(known, source, name) || !self.holds_any(known)? {
                return Ok(None);
            }
            self.overlap(source, known).map(Some)
        })
    }

    /// A file that is still there has been copied, unless the new one is its archive.
    fn could_have_moved(&self, known: &SourceRecord, source: &Source, name: &str) -> bool {
        let is_linked = |path: &Path| std::path::absolute(path).ok() != path.canonicalize().ok();
        let folder = source.path.as_deref().and_then(Path::parent);
        // Format 1 has no location, which would show a changed link.
        let may_be_relinked = known.location.is_none()
            && folder.is_some_and(|folder| folder.exists() && is_linked(folder));
        may_be_relinked || has_plain_name(known, name) || !self.namer.exists(known.file_name())
    }

    /// Reads the start of the source as the known one was read, and looks for its documents there.
    pub fn overlap(&self, source: &mut Source, known: &SourceRecord) -> Result<Overlap> {
        let Some(root) = root_of(self.roots, known) else {
            return Ok(Overlap::default());
        };
        let held = self.holdings_of(known)?;
        let mut overlap = Overlap {
            held: held.len(),
            current: held.iter().filter(|holding| holding.is_current()).count(),
            ..Overlap::default()
        };
        let texts = KnownTexts::new(held, &root.rules, known.seed.as_deref())?;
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
        let mut read = 0;
        let frames = |sink: &mut Sink| source.read(&self.options.reading(root), sink);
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
