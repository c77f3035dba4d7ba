//! From the inputs that the user named to a list of sources.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::{Body, Input, ReadOptions, Source, naming};
use crate::error::{Error, ErrorKind, Result};

#[derive(Default)]
pub struct Found<'a> {
    pub sources: Vec<Source<'a>>,
    pub folders: Vec<PathBuf>,
    /// Files in the folders whose extension is not that of data.
    pub passed_over: Vec<PathBuf>,
}

/// Lists the sources in order. A file named twice counts once.
pub fn discover<'a>(inputs: Vec<Input<'a>>, options: &ReadOptions) -> Result<Found<'a>> {
    let mut found = Found::default();
    for input in inputs {
        let label = match &input {
            Input::Path(path) if path.is_dir() => {
                found.add_folder(path, options)?;
                continue;
            }
            Input::Path(path) => {
                found.sources.push(file(path, None, options)?);
                continue;
            }
            Input::Stdin => "-",
            Input::Reader(_) | Input::Values(_) => "input",
        };
        let (dialect, body) = (options.dialect.clone(), Body::Input(input));
        found.sources.push(Source { label: label.into(), path: None, folder: None, size: None, dialect, body });
    }
    let mut seen = HashSet::new();
    found.sources.retain(|source| {
        source.path.as_ref().is_none_or(|path| seen.insert(path.canonicalize().unwrap_or(path.clone())))
    });
    Ok(found)
}

impl Found<'_> {
    fn add_folder(&mut self, folder: &Path, options: &ReadOptions) -> Result<()> {
        let count_before = self.sources.len();
        let is_visible =
            |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
        for entry in WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_visible) {
            match entry {
                Ok(entry) if !entry.file_type().is_file() => {}
                Ok(entry) if naming::data_extension(entry.path()).is_none() => self.passed_over.push(entry.into_path()),
                Ok(entry) => self.sources.push(file(entry.path(), Some(folder), options)?),
                Err(error) if is_harmless(&error) => {}
                Err(error) => {
                    let cause = error.io_error().map_or(error.to_string(), ToString::to_string);
                    return Err(Error::new(ErrorKind::Io, cause).about(error.path().unwrap_or(folder).display()));
                }
            }
        }
        if self.sources.len() == count_before {
            return Err(Error::input("this folder holds no data file")
                .about(folder.display())
                .hint(
                    "data files end in .json, .jsonl, .ndjson, .geojson, .csv or .tsv, compressed or not; \
                    name others one by one",
                )
                .hint("to empty a table on purpose, load a file that holds [] with --table and --replace"));
        }
        self.folders.push(folder.to_owned());
        Ok(())
    }
}

/// A link that loops, or a dead link that is not named like data, hides no document.
fn is_harmless(error: &walkdir::Error) -> bool {
    error.loop_ancestor().is_some()
        || error
            .path()
            .is_some_and(|path| path.is_symlink() && !path.exists() && naming::data_extension(path).is_none())
}

fn file<'a>(path: &Path, folder: Option<&Path>, options: &ReadOptions) -> Result<Source<'a>> {
    let metadata = path.metadata().map_err(|error| Error::from(error).about(path.display()))?;
    // `/dev/fd/63` names another stream every time, so it is as nameless as standard input.
    let is_descriptor = ["/dev/fd", "/proc/self/fd", "/dev/stdin"].iter().any(|start| path.starts_with(start));
    Ok(Source {
        label: path.display().to_string(),
        path: (!is_descriptor).then(|| path.to_owned()),
        folder: folder.map(Path::to_owned),
        size: metadata.is_file().then_some(metadata.len()),
        dialect: options.dialect.clone(),
        body: Body::Input(Input::Path(path.to_owned())),
    })
}
