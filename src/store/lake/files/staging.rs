//! The files that one attempt at a load has written, and that nothing refers to yet.

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use super::storage::Storage;
use crate::base::parallel::locked;

const PREFIX: &str = "part-denest-";

/// The load that wrote a file; `None` if denest did not.
pub fn load_of(name: &str) -> Option<i64> {
    // All of the name must fit, since that of a user's copy may start in the same way.
    let (stem, extension) = name.strip_prefix(PREFIX)?.split_once('.')?;
    let numbers: Vec<&str> = stem.split('-').collect();
    let is_ours = ["parquet", "json", "txt"].contains(&extension)
        && numbers.len() == 4
        && numbers
            .iter()
            .all(|number| u64::from_str_radix(number, 16).is_ok());
    numbers[0].parse().ok().filter(|_| is_ours)
}

/// Dropping it discards the files that have not been released.
pub struct Staging {
    pub storage: Arc<dyn Storage>,
    /// How its files' names begin, as those of no other attempt do. They sort in the order in which they were given.
    stem: String,
    /// The serial of the first document that it writes. Where two writers' serials meet, look-ups only open more files.
    pub first_serial: i64,
    next: AtomicU32,
    paths: Mutex<Vec<String>>,
}

impl Staging {
    /// `part` orders the writers of one load.
    pub fn new(storage: Arc<dyn Storage>, load: i64, part: u32) -> Self {
        let attempt = RandomState::new().hash_one((std::process::id(), SystemTime::now()));
        Self {
            storage,
            stem: format!("{PREFIX}{load:06}-{part:05}-{attempt:016x}"),
            first_serial: (load << 40) ^ (i64::from(part) << 24),
            next: AtomicU32::new(0),
            paths: Mutex::default(),
        }
    }

    /// Returns the name, and the path.
    pub fn new_file(&self, folder: &str, extension: &str) -> (String, String) {
        let number = self.next.fetch_add(1, Relaxed);
        let name = format!("{}-{number:05}.{extension}", self.stem);
        let path = format!("{folder}/{name}");
        self.adopt(path.clone());
        (name, path)
    }

    /// Answers for a file from now on.
    pub fn adopt(&self, path: String) {
        locked(&self.paths).push(path);
    }

    /// Gives up answering for the files so far, and returns their paths.
    pub fn release(&self) -> Vec<String> {
        std::mem::take(&mut locked(&self.paths))
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        for path in self.release() {
            self.storage.discard(&path);
        }
    }
}
