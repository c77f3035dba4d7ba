//! From the inputs that the user named to a list of sources.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::bytes::Spool;
use super::naming;
use super::options::{Input, InputFormat, ReadOptions};
use super::source::Source;
use crate::error::{Error, ErrorKind, Result};
use crate::json::Tree;

/// What the inputs stand for.
#[derive(Default)]
pub struct Sources<'a> {
    pub sources: Vec<Source<'a>>,
    pub folders: Vec<PathBuf>,
    /// Files in the folders that hold no data.
    pub passed_over: Vec<PathBuf>,
}

/// Lists the sources in order. A file named twice counts once.
pub fn discover<'a>(inputs: Vec<Input<'a>>, options: &ReadOptions) -> Result<Sources<'a>> {
    let mut found = Sources::default();
    let spool = Spool::default();
    for input in inputs {
        match input {
            Input::Path(path) if path.is_dir() => found.add_folder(&path, options, &spool)?,
            input => found
                .sources
                .push(Source::new(input, &options.dialect, &spool)?),
        }
    }
    let mut seen = HashSet::new();
    found.sources.retain(|source| {
        source
            .path
            .as_ref()
            .is_none_or(|path| seen.insert(path.canonicalize().unwrap_or(path.clone())))
    });
    Ok(found)
}

impl Sources<'_> {
    fn add_folder(&mut self, folder: &Path, options: &ReadOptions, spool: &Spool) -> Result<()> {
        let count_before = self.sources.len();
        let is_visible = |entry: &walkdir::DirEntry| {
            entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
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
                    let mut source =
                        Source::new(Input::path(entry.path()), &options.dialect, spool)?;
                    source.folder = Some(folder.to_owned());
                    if source.extension() == Some("log") && !is_json_log(&source, options)? {
                        self.passed_over.push(entry.into_path());
                    } else {
                        self.sources.push(source);
                    }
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
        if self.sources.len() == count_before {
            return Err(Error::input("this folder holds no data file")
                .about(folder.display())
                .hint(
                    "data files end in .json, .jsonl, .ndjson, .geojson, .csv, .tsv or, if they hold JSON, .log; \
                    name others one by one",
                )
                .hint("to empty a table on purpose, load a file that holds [] with --table and --replace"));
        }
        self.folders.push(folder.to_owned());
        Ok(())
    }
}

/// Most logs are prose, so one counts as data only if at least half of its first lines are JSON objects.
fn is_json_log(source: &Source, options: &ReadOptions) -> Result<bool> {
    if options
        .dialect
        .format
        .is_some_and(|format| format != InputFormat::Json)
    {
        return Ok(false);
    }
    let sample = source.sample(64 << 10, options.encoding.as_deref())?;
    let mut tree = Tree::default();
    let mut lines = 0;
    let mut objects = 0;
    for line in sample
        .split_inclusive(|&byte| byte == b'\n')
        .filter(|line| !line.trim_ascii().is_empty())
    {
        let is_cut_off = !line.ends_with(b"\n") && line.starts_with(b"{\"");
        lines += 1;
        objects += usize::from(
            is_cut_off || (line.starts_with(b"{") && tree.check_sequence(line).is_ok()),
        );
    }
    Ok(objects > 0 && objects * 2 >= lines)
}

/// A link that loops, or a dead link that is not named like data, hides no document.
fn is_harmless(error: &walkdir::Error) -> bool {
    error.loop_ancestor().is_some()
        || error.path().is_some_and(|path| {
            path.is_symlink()
                && !path.exists()
                && matches!(naming::data_extension(path), None | Some("log"))
        })
}
