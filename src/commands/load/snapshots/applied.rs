//! What the log says of the snapshots that one table has had.

use foldhash::HashMap;

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::monitor::Monitor;
use crate::input::Source;
use crate::input::naming::without_compression;
use crate::store::catalog::{LoadRecord, LoadTime, SnapshotRecord};

#[derive(Default)]
pub struct AppliedSnapshots<'a> {
    /// By their as-of time, in the order of the log.
    by_time: HashMap<&'a str, Vec<(&'a LoadRecord, &'a SnapshotRecord)>>,
    /// The size of each file that was broken, by its own name.
    passed_over: HashMap<&'a str, u64>,
    /// The last load of the table that was given a time.
    pub latest: Option<&'a LoadRecord>,
}

pub enum Recognition {
    New,
    Applied,
    /// This load applied a file of its name and time, with other content.
    Changed(i64),
}

/// What stays of a name when the file is moved or compressed.
fn own_name(name: &str) -> &str {
    without_compression(name.rsplit('/').next().unwrap_or(name))
}

impl<'a> AppliedSnapshots<'a> {
    /// `loads` are those of the table.
    pub fn of(loads: &'a [LoadRecord], source: &str) -> Self {
        let mut applied = Self::default();
        for load in loads {
            if load.is_dated() || load.snapshot.is_some() {
                applied.latest = Some(load);
            }
            if let Some(snapshot) = load.snapshot.as_ref().filter(|own| own.source == source) {
                let of_time = applied.by_time.entry(&load.as_of).or_default();
                of_time.push((load, snapshot));
                let broken = snapshot.passed_over.iter();
                let broken = broken.map(|(name, size)| (own_name(name), *size));
                applied.passed_over.extend(broken);
            }
        }
        applied
    }

    /// The size that a file had when it was passed over as broken.
    pub fn size_when_broken(&self, name: &str) -> Option<u64> {
        self.passed_over.get(own_name(name)).copied()
    }

    /// A file whose size and time of modification are what they were is not read.
    pub fn recognise(
        &self,
        file: &Source,
        name: &str,
        time: &LoadTime,
        monitor: &Monitor,
    ) -> Result<Recognition> {
        let Some(of_time) = self.by_time.get(time.as_str()) else {
            return Ok(Recognition::New);
        };
        let has_name = |load: &LoadRecord| {
            load.sources
                .iter()
                .any(|own| own_name(own) == own_name(name))
        };
        let namesake = of_time.iter().rfind(|(load, _)| has_name(load));
        if let Some((_, known)) = namesake
            && known.modified.is_some()
            && (Some(known.size), known.modified) == (file.size, file.modified())
        {
            return Ok(Recognition::Applied);
        }
        let hash = match file.content_hash(monitor) {
            Err(error) if error.kind() == ErrorKind::Input => String::new(),
            hash => hash?,
        };
        // Under another name, a file of the latest time may go back to the content of an earlier one.
        let is_latest_time = self.latest.is_some_and(|load| load.as_of == time.as_str());
        let candidates = &of_time[if is_latest_time { of_time.len() - 1 } else { 0 }..];
        Ok(match namesake {
            Some((_, known)) if known.hash == hash => Recognition::Applied,
            Some((load, _)) => Recognition::Changed(load.load),
            None if candidates.iter().any(|(_, known)| known.hash == hash) => Recognition::Applied,
            None => Recognition::New,
        })
    }
}

/// For a file that comes before the `latest` load of its table.
pub fn too_late(label: &str, time: &LoadTime, known: &Recognition, latest: &LoadRecord) -> Error {
    let what = match known {
        Recognition::Changed(load) => {
            format!("has changed since load {load} applied it, and comes")
        }
        _ => format!("is of {time}, and so comes"),
    };
    let table = latest.tables.first().map_or("the table", String::as_str);
    let message = format!(
        "this snapshot {what} before the latest that the table has, of {} in load {}",
        latest.as_of, latest.load
    );
    Error::input(message)
        .about(label)
        .hint("to go on without it, move it away or leave it out of the command")
        .hint("to have it in the history, load all the snapshots into a new database, or with another --table")
.hint(format!("or restore {table} alone to a time before it (`denest restore DB TABLE --as-of TIME`), and run this again with all the later snapshots"))
}
