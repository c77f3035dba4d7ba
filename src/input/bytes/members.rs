//! The files in a zip or tar archive. One pass checks them all, and keeps a copy of those that may hold data.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use tar::EntryType;
use zip::ZipReadOptions;
use zip::result::ZipError;
use zip::unstable::read::ZipIterable;

use super::archive::{Archive, damaged, unpack};
use super::reader::Metered;
use super::spool::{Spool, Spooled};
use crate::base::error::{Error, Result};
use crate::base::monitor::Monitor;

const TAR_BLOCK: u64 = 512;

/// By their path in the archive, with the decompressed content of each of that path that was wanted.
pub type Members = BTreeMap<PathBuf, Vec<Spooled>>;

/// The second member of an archive with the path `data/a.json` is known as `data/#2/a.json`.
pub fn distinct_path(path: &Path, repeat: usize) -> PathBuf {
    match path.file_name() {
        Some(name) if repeat > 0 => path.with_file_name(format!("#{}", repeat + 1)).join(name),
        _ => path.to_owned(),
    }
}

pub struct MemberReader<'a> {
    pub is_wanted: &'a dyn Fn(&Path) -> bool,
    pub spool: &'a Spool,
    pub monitor: &'a Monitor,
}

impl MemberReader<'_> {
    pub fn read_zip(&self, archive: &Path) -> Result<Members> {
        let directory = BufReader::new(File::open(archive)?);
        let mut file = BufReader::new(File::open(archive)?);
        // `ZipArchive` keeps only one member of each name.
        let mut zip = ZipIterable::try_new(directory, Default::default()).map_err(zip_error)?;
        let mut members = Members::new();
        for entry in zip.files().map_err(zip_error)? {
            let entry = entry.map_err(zip_error)?;
            check_name(&mut file, entry.header_start(), entry.name_raw()).map_err(damaged)?;
            // Some Windows programs write backslashes.
            let name = entry.name().map_err(zip_error)?.replace('\\', "/");
            if name.ends_with('/') {
                continue;
            }
            let path = inner_path(name.as_bytes());
            let is_wanted = !entry.is_symlink() && (self.is_wanted)(&path);
            let is_encrypted = entry.encrypted();
            let content = match entry.with_reader(&mut file, ZipReadOptions::new()) {
                Ok(content) => self.take(content, is_wanted),
                Err(_) if is_encrypted && is_wanted => Err(Error::input("this file is encrypted")
                    .hint("unpack the archive with its password, and load the folder")),
                Err(_) if is_encrypted => Ok(None),
                Err(ZipError::CompressionMethodNotSupported(_)) if !is_wanted => Ok(None),
                Err(error) => Err(zip_error(error)),
            };
            let content = content.map_err(|error| error.about(path.display()))?;
            members.entry(path).or_default().extend(content);
        }
        Ok(members)
    }

    pub fn read_tar(&self, archive: &Path) -> Result<Members> {
        let file = File::open(archive)?;
        let plain = unpack(BufReader::with_capacity(64 << 10, file))?;
        // `take` counts what has been read.
        let mut tar = tar::Archive::new(plain.take(u64::MAX));
        // Reading on to the end finds archives that were joined with `cat`, and checks the compression's sum.
        tar.set_ignore_zeros(true);
        let mut members = Members::new();
        let mut content_end = 0;
        for entry in tar.entries().map_err(damaged)? {
            self.monitor.check()?;
            let entry = entry.map_err(damaged)?;
            let path = inner_path(&entry.path_bytes());
            let kind = entry.header().entry_type();
            let stored_size = match kind {
                EntryType::GNUSparse => entry.header().entry_size().map_err(damaged)?,
                _ => entry.size(),
            };
            content_end = entry.raw_file_position().saturating_add(stored_size);
            let is_wanted = (self.is_wanted)(&path);
            let content = match kind {
                EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => self
                    .take(entry, is_wanted)
                    .map_err(|error| error.about(path.display()))?,
                EntryType::Link if is_wanted => {
                    let target = inner_path(&entry.link_name_bytes().unwrap_or_default());
                    // tar writes a file that it is given twice as a link to itself.
                    let copies = members.get(&target).filter(|_| target != path);
                    copies.and_then(|copies| copies.last().cloned())
                }
                EntryType::Link | EntryType::Symlink => None,
                _ => continue,
            };
            members.entry(path).or_default().extend(content);
        }
        let length = u64::MAX - tar.into_inner().limit();
        if length.saturating_sub(content_end) < TAR_BLOCK {
            return Err(damaged(io::Error::other("it lacks the mark of its end")));
        }
        Ok(members)
    }

    fn take(&self, content: impl Read, is_wanted: bool) -> Result<Option<Spooled>> {
        let mut content = Metered {
            inner: Archive(content),
            monitor: self.monitor,
        };
        let mut kept = None;
        if is_wanted {
            kept = Some(self.spool.copy(unpack(&mut content)?)?);
        }
        // A zip's checksum is compared at the end of the file.
        io::copy(&mut content, &mut io::sink())?;
        Ok(kept)
    }
}

/// No checksum covers a zip's names, but each is written twice, and a damaged one could hide a data file.
///
/// The crate's own comparison takes in more, on which sound archives differ. So may a name that is not ASCII.
fn check_name(zip: &mut BufReader<File>, header_start: u64, listed: &[u8]) -> io::Result<()> {
    let mut header = [0; 30];
    zip.seek(SeekFrom::Start(header_start))?;
    zip.read_exact(&mut header)?;
    let mut name = vec![0; u16::from_le_bytes([header[26], header[27]]).into()];
    zip.read_exact(&mut name)?;
    let is_slash = |byte: &u8| b"/\\".contains(byte);
    if name.is_ascii() && listed.is_ascii() && !name.split(is_slash).eq(listed.split(is_slash)) {
        return Err(io::Error::other("a file has two different names"));
    }
    Ok(())
}

/// Nothing is written under this path, but it names a source, so it must stay inside the archive.
fn inner_path(name: &[u8]) -> PathBuf {
    let mut path = PathBuf::new();
    for part in name.split(|&byte| byte == b'/') {
        if !matches!(part, b"" | b"." | b"..") {
            path.push(spelled_out(part));
        }
    }
    path
}

/// Bytes that are not UTF-8 are spelled out, so that two such names stay two.
pub fn spelled_out(name: &[u8]) -> String {
    name.utf8_chunks()
        .map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii()))
        .collect()
}

fn zip_error(error: ZipError) -> Error {
    match error {
        ZipError::CompressionMethodNotSupported(_) | ZipError::UnsupportedArchive(_) => {
            Error::input(format!("this kind of zip archive cannot be read ({error})"))
                .hint("unpack it, and load the folder")
                .caused_by(error)
        }
        ZipError::Io(error) => damaged(error),
        error => damaged(io::Error::other(error)),
    }
}
