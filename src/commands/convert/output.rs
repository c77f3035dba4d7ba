//! The output is made under a temporary name, and takes its place when it is complete.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use walkdir::WalkDir;

use crate::base::error::{Choice, Error, ErrorKind, Result};
use crate::base::publish::{folder_of, publish, sync_name};
use crate::store::sqlite::is_part_of_database;

/// Lists what a conversion put into a folder, so that a later one replaces nothing else.
const MANIFEST: &str = ".denest-convert";
const SQLITE_HEADER: &[u8] = b"SQLite format 3\0";

#[derive(Clone, Copy)]
pub enum OutputKind {
    Folder,
    /// A file is taken for one of this kind if it has the extension, or starts with the signature.
    File {
        extension: &'static str,
        signature: Option<&'static str>,
    },
}

pub struct StagedOutput {
    /// Beside the target, so that a rename can move the output. Dropping it removes all that is unfinished.
    temporary: TempDir,
    target: PathBuf,
    kind: OutputKind,
    may_replace: bool,
}

fn refusal(why: impl Into<String>) -> Error {
    Error::new(ErrorKind::Io, why).hint("name another output")
}

impl StagedOutput {
    /// Fails at once if the output could not take its place in the end.
    pub fn new(
        path: &Path,
        kind: OutputKind,
        may_replace: bool,
        database: Option<&Path>,
    ) -> Result<Self> {
        let target = resolve(path)?;
        if database.is_some_and(|database| is_part_of_database(database, &target)) {
            return Err(refusal("this is the database itself, or a file of its own"));
        }
        if database.is_some_and(|lake| target.starts_with(lake)) {
            return Err(refusal("this is inside the folder that is being converted"));
        }
        if std::env::current_dir().is_ok_and(|current| current == target) {
            return Err(refusal("the current folder cannot be the output"));
        }
        is_occupied(&target, kind, may_replace)?;
        let temporary = tempfile::Builder::new()
            .prefix(".denest-convert-")
            .tempdir_in(folder_of(&target))
            .map_err(|error| {
                Error::new(ErrorKind::Io, "it cannot be made; may you write there?")
                    .caused_by(error)
            })?;
        Ok(Self {
            temporary,
            target,
            kind,
            may_replace,
        })
    }

    /// Where the file or folder is to be made.
    pub fn path(&self) -> PathBuf {
        self.temporary.path().join("new")
    }

    /// For files that are needed only on the way.
    pub fn scratch_folder(&self) -> &Path {
        self.temporary.path()
    }

    pub fn publish(self) -> Result<()> {
        let new = self.path();
        if matches!(self.kind, OutputKind::Folder) {
            let written = entries(&new).collect::<io::Result<Vec<_>>>()?;
            fs::write(new.join(MANIFEST), written.join("\n") + "\n")?;
        }
        for entry in WalkDir::new(&new) {
            let entry = entry.map_err(io::Error::from)?;
            if entry.file_type().is_file() {
                File::options().write(true).open(entry.path())?.sync_all()?;
            }
        }
        // Something may have been put there since the start.
        let is_replacing = is_occupied(&self.target, self.kind, self.may_replace)?;
        if is_replacing {
            fs::set_permissions(&new, self.target.metadata()?.permissions())?;
        }
        publish(&new, &self.target, is_replacing)?;
        sync_name(&self.target);
        Ok(())
    }
}

/// The path with its links followed, so that a link stays one and no spelling hides the database.
fn resolve(path: &Path) -> Result<PathBuf> {
    if path.symlink_metadata().is_ok() {
        return path
            .canonicalize()
            .map_err(|error| refusal("this link leads to no file or folder").caused_by(error));
    }
    let path = std::path::absolute(path)?;
    let folder = path.parent().and_then(|folder| folder.canonicalize().ok());
    match (folder, path.file_name()) {
        (Some(folder), Some(name)) => Ok(folder.join(name)),
        _ => Err(Error::new(ErrorKind::Io, "its folder does not exist")),
    }
}

/// Whether something is there that the output will replace. Fails if it may not.
fn is_occupied(target: &Path, kind: OutputKind, may_replace: bool) -> Result<bool> {
    let metadata = match target.metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(false),
        other => other?,
    };
    let is_empty_folder = match kind {
        OutputKind::Folder if metadata.is_dir() => {
            refuse_other_contents(target)?;
            fs::read_dir(target)?.next().is_none()
        }
        OutputKind::Folder => return Err(refusal("this is a file, and the output is a folder")),
        OutputKind::File {
            extension,
            signature,
        } if metadata.is_file() => {
            refuse_other_file(target, extension, signature)?;
            false
        }
        OutputKind::File { .. } => {
            return Err(refusal(
                "this is a folder or a device, and the output is a file",
            ));
        }
    };
    if is_empty_folder || may_replace {
        return Ok(true);
    }
    Err(Error::new(ErrorKind::Decision, "it exists already")
        .with_choice(Choice::new(&["--replace"], "write it again")))
}

fn refuse_other_file(path: &Path, extension: &str, signature: Option<&str>) -> Result<()> {
    let mut start = Vec::new();
    File::open(path)?.take(256).read_to_end(&mut start)?;
    if start.starts_with(SQLITE_HEADER) {
        return Err(refusal(
            "this is a SQLite database, which is never replaced",
        ));
    }
    let has_extension = path
        .extension()
        .is_some_and(|own| own.eq_ignore_ascii_case(extension));
    let has_signature = signature.is_some_and(|signature| start.starts_with(signature.as_bytes()));
    if has_extension || has_signature || start.is_empty() {
        return Ok(());
    }
    Err(refusal(format!(
        "this is no .{extension} file, so it is not replaced"
    )))
}

fn refuse_other_contents(folder: &Path) -> Result<()> {
    let manifest = fs::read_to_string(folder.join(MANIFEST)).unwrap_or_default();
    let ours: foldhash::HashSet<&str> = manifest.lines().chain([MANIFEST]).collect();
    for entry in entries(folder) {
        let entry = entry?;
        if !ours.contains(entry.as_str()) {
            return Err(refusal(format!(
                "this folder holds {entry}, which `denest convert` did not write"
            )));
        }
    }
    Ok(())
}

/// The paths of all that is below a folder, from that folder.
fn entries(folder: &Path) -> impl Iterator<Item = io::Result<String>> {
    let walk = WalkDir::new(folder).min_depth(1).sort_by_file_name();
    walk.into_iter().map(move |entry| {
        let path = entry?.into_path();
        let below = path.strip_prefix(folder).unwrap_or(&path);
        Ok(below.to_string_lossy().into_owned())
    })
}
