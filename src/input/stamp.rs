//! What a file is recognised by when it comes again.

use std::io::Read;
use std::time::UNIX_EPOCH;

use xxhash_rust::xxh3::Xxh3;

use super::source::Source;
use crate::base::error::{Error, Result};
use crate::base::monitor::Monitor;

impl Source<'_> {
    /// In nanoseconds since 1970. That of a file in an archive is the archive's.
    pub fn modified(&self) -> Option<u64> {
        let mut paths = self.path.as_ref()?.ancestors();
        let modified = paths.find_map(|path| path.metadata().ok())?.modified();
        let since_1970 = modified.ok()?.duration_since(UNIX_EPOCH).ok()?;
        since_1970.as_nanos().try_into().ok()
    }

    /// A hash of its bytes after decompression, in hex.
    pub fn content_hash(&self, monitor: &Monitor) -> Result<String> {
        self.with_bytes(monitor, |mut bytes| {
            let mut hasher = Xxh3::new();
            let mut buffer = vec![0; 1 << 16];
            loop {
                let read = bytes.read(&mut buffer);
                match read.map_err(|error| Error::from(error).about(&self.label))? {
                    0 => return Ok(format!("{:032x}", hasher.digest128())),
                    length => hasher.update(&buffer[..length]),
                }
            }
        })
    }
}
