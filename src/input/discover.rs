//! From the inputs that the user named to a list of sources.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::bytes::{MemberReader, Spool, distinct_path};
use super::naming;
use super::note::InputNote;
use super::options::{Input, InputFormat, ReadOptions};
use super::source::Source;
use super::split::{LineCounts, is_wrapped_json};
use super::spooling::Remembered;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::monitor::Monitor;
use crate::base::password::resembles_postgres_address;

/// What the inputs stand for.
#[derive(Default)]
pub struct Sources<'a> {
    pub sources: Vec<Source<'a>>,
    /// What a load has dealt those sources into whose documents go to several root tables.
    pub shares: Vec<Source<'static>>,
    /// The folders, and the archives that stand for one.
    pub folders: Vec<PathBuf>,
    /// The `folders` that have a file which looks like data.
    with_data: HashSet<PathBuf>,
    /// The archives among the `folders`, each with the paths in it of all its files.
    pub archives: Vec<(PathBuf, Vec<PathBuf>)>,
    /// Files in the folders that hold no data.
    pub passed_over: Vec<PathBuf>,
    /// The logs, scripts and Parquet files in the folders that do not look like their data, until `pass_over_unlikely`.
    pub unlikely: Vec<Source<'a>>,
    /// What was left out for another reason.
    pub notes: Vec<InputNote>,
}

/// Lists the sources, those of a folder by name. A file named twice counts once.
pub fn discover<'a>(
    inputs: Vec<Input<'a>>,
    options: &ReadOptions,
    monitor: &Monitor,
) -> Result<Sources<'a>> {
    let mut found = Sources::default();
    let spool = Spool::default();
    for (argument, input) in inputs.into_iter().enumerate() {
        let before = [found.sources.len(), found.unlikely.len()];
        match input {
            Input::Path(path) if path.is_dir() => found.add_folder(&path, options, &spool)?,
            Input::Path(path)
                if resembles_postgres_address(&path.to_string_lossy()) && !path.exists() =>
            {
                return Err(Error::usage(
                    "PostgreSQL can be a destination, which comes first, but not an input",
                )
                .about(path.display()));
            }
            Input::Path(path) if naming::is_archive(&path) && options.selection.is_none() => {
                found.add_archive(&path, options, &spool, monitor)?
            }
            input => found
                .sources
                .push(Source::new(input, &options.dialect, &spool)?),
        }
        let new = found.sources[before[0]..].iter_mut();
        for source in new.chain(&mut found.unlikely[before[1]..]) {
            source.argument = argument;
        }
    }
    let mut positions: HashMap<PathBuf, usize> = HashMap::new();
    for source in std::mem::take(&mut found.sources) {
        let next = found.sources.len();
        match real_path(&source).map(|path| *positions.entry(path).or_insert(next)) {
            Some(first) if first < next => {
                found.sources[first].later_argument = Some(source.argument);
            }
            _ => found.sources.push(source),
        }
    }
    let mut seen: HashSet<PathBuf> = positions.into_keys().collect();
    let is_first = |source: &Source| real_path(source).is_none_or(|path| seen.insert(path));
    found.unlikely.retain(is_first);
    Ok(found)
}

fn real_path(source: &Source) -> Option<PathBuf> {
    let path = source.distinct_path()?;
    Some(path.canonicalize().unwrap_or(path))
}

impl<'a> Sources<'a> {
    /// Copies the streams, so that every source can be read twice.
    pub fn into_spooled(
        self,
        remembered: &Remembered,
        options: &ReadOptions,
        monitor: &Monitor,
    ) -> Result<Sources<'static>> {
        let sources = self.sources.into_iter();
        Ok(Sources {
            sources: sources
                .map(|source| source.into_spooled(remembered, options, monitor))
                .collect::<Result<_>>()?,
            unlikely: self.unlikely.into_iter().map(Source::into_owned).collect(),
            ..self
        })
    }

    /// Makes sources of those unlikely files for which `is_known` is true, each among those of its folder.
    pub fn adopt_unlikely(
        &mut self,
        mut is_known: impl FnMut(&mut Source) -> Result<bool>,
    ) -> Result<()> {
        for mut source in std::mem::take(&mut self.unlikely) {
            if is_known(&mut source)? {
                self.sources.push(source);
            } else {
                self.unlikely.push(source);
            }
        }
        self.sources.sort_by_key(|source| source.argument);
        Ok(())
    }

    /// Passes over the files that are still `unlikely`. Fails if that leaves a folder with nothing.
    pub fn pass_over_unlikely(&mut self) -> Result<()> {
        self.pass_over_parquet()?;
        for source in std::mem::take(&mut self.unlikely) {
            if let Some(folder) = source
                .folder
                .filter(|folder| !self.with_data.contains(folder))
                && !self
                    .sources
                    .iter()
                    .any(|other| other.folder.as_ref() == Some(&folder))
            {
                return Err(no_data_file(&folder));
            }
            self.passed_over.extend(source.path);
        }
        self.passed_over.sort();
        Ok(())
    }

    fn add_folder(&mut self, folder: &Path, options: &ReadOptions, spool: &Spool) -> Result<()> {
        let count_before = self.sources.len() + self.unlikely.len();
        let is_visible = |entry: &walkdir::DirEntry| {
            // The catalog and the logs of our own Parquet and Delta tables are JSON too.
            !(entry.file_type().is_dir() && is_lake(entry.path()))
                && (entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b"."))
        };
        for entry in WalkDir::new(folder)
            .follow_links(true)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(is_visible)
        {
            match entry {
                Ok(entry) if !entry.file_type().is_file() => {}
                Ok(entry) if naming::data_extension(entry.path()).is_none() => {
                    self.passed_over.push(entry.into_path())
                }
                Ok(entry) => {
                    let source = Source::new(Input::path(entry.path()), &options.dialect, spool)?;
                    self.add_if_data(source, folder, options)?;
                }
                Err(error) if is_harmless(&error) => {}
                Err(error) => {
                    let cause = error
                        .io_error()
                        .map_or(error.to_string(), ToString::to_string);
                    let failure = Error::new(ErrorKind::Io, cause)
                        .about(error.path().unwrap_or(folder).display());
                    return Err(failure.caused_by(error));
                }
            }
        }
        self.finish_folder(folder, count_before)
    }

    fn add_archive(
        &mut self,
        archive: &Path,
        options: &ReadOptions,
        spool: &Spool,
        monitor: &Monitor,
    ) -> Result<()> {
        let count_before = self.sources.len() + self.unlikely.len();
        let is_wanted = |path: &Path| {
            let is_hidden = |name: &std::ffi::OsStr| {
                name == "__MACOSX" || name.as_encoded_bytes().starts_with(b".")
            };
            naming::data_extension(path).is_some() && !path.iter().any(is_hidden)
        };
        let reader = MemberReader {
            is_wanted: &is_wanted,
            spool,
            monitor,
        };
        monitor.begin_reading("receiving", None);
        let members = match archive.extension() {
            Some(extension) if extension.eq_ignore_ascii_case("zip") => reader.read_zip(archive),
            _ => reader.read_tar(archive),
        };
        let members = members.map_err(|error| error.about(archive.display()))?;
        let mut paths = Vec::new();
        for (inner, copies) in members {
            if copies.is_empty() {
                self.passed_over.push(archive.join(&inner));
            }
            paths.extend((0..copies.len().max(1)).map(|repeat| distinct_path(&inner, repeat)));
            for (repeat, copy) in copies.into_iter().enumerate() {
                let source =
                    Source::member(archive.join(&inner), repeat, copy, &options.dialect, spool);
                self.add_if_data(source, archive, options)?;
            }
        }
        self.archives.push((archive.to_owned(), paths));
        self.finish_folder(archive, count_before)
    }

    /// Most logs are prose and most scripts are programs, so only their first bytes show whether they hold data.
    fn add_if_data(
        &mut self,
        mut source: Source<'a>,
        folder: &Path,
        options: &ReadOptions,
    ) -> Result<()> {
        if let Some(path) = source.path.as_ref().filter(|_| source.is_arrow())
            && naming::is_writers_own(path, folder)
        {
            self.passed_over.push(path.clone());
            return Ok(());
        }
        let sample = || {
            let sample = source.body.sample(64 << 10, options.encoding.as_deref());
            sample.map_err(|error| error.about(&source.label))
        };
        let is_data = match source.extension() {
            Some("log" | "js")
                if !matches!(options.dialect.format, None | Some(InputFormat::Json)) =>
            {
                false
            }
            Some("log") => {
                let lines = LineCounts::of(&sample()?, usize::MAX);
                let is_enough = |count: usize| count > 0 && count * 2 >= lines.all;
                source.needs_line_prefix = !is_enough(lines.plain);
                is_enough(lines.plain + lines.prefixed)
            }
            Some("js") => is_wrapped_json(&sample()?),
            _ => true,
        };
        source.folder = Some(folder.to_owned());
        if is_data {
            self.with_data.insert(folder.to_owned());
            self.sources.push(source);
        } else {
            source.needs_line_prefix = false;
            self.unlikely.push(source);
        }
        Ok(())
    }

    fn finish_folder(&mut self, folder: &Path, count_before: usize) -> Result<()> {
        if self.sources.len() + self.unlikely.len() == count_before {
            return Err(no_data_file(folder));
        }
        self.folders.push(folder.to_owned());
        Ok(())
    }
}

fn is_lake(folder: &Path) -> bool {
    folder.join("_denest/loads").is_dir()
}

fn no_data_file(folder: &Path) -> Error {
    if is_lake(folder) {
        return Error::input("this folder holds tables that denest has written")
            .about(folder.display())
            .hint("`denest export` gives back its documents, which any command can read");
    }
    let kind = if folder.is_dir() { "folder" } else { "archive" };
    Error::input(format!("this {kind} holds no data file"))
        .about(folder.display())
        .hint(
            "data files end in .json, .jsonl, .ndjson, .geojson, .har, .csv, .tsv, .parquet or, if they hold JSON, .log \
            or .js; name others one by one",
        )
        .hint("to empty a table on purpose, load a file that holds [] with --table and --replace")
}

/// A link that loops, or a dead link that is not named like data, hides no document.
fn is_harmless(error: &walkdir::Error) -> bool {
    error.loop_ancestor().is_some()
        || error.path().is_some_and(|path| {
            path.is_symlink()
                && !path.exists()
                && matches!(naming::data_extension(path), None | Some("log" | "js"))
        })
}
