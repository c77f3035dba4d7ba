//! Tells which files may have a document's rows, without opening any.
//!
//! Documents get rising *serials* as they are written, one for each batch, and the ledger has each document's. A file
//! that denest has written covers a span of serials, and so does what is left of it after a rewrite. Any other file may
//! have any document.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// A short hash of a partition's value. Two that share one only cost a needless look into a file.
pub fn partition_tag(value: Option<&str>) -> u16 {
    value.map_or(0, |value| xxh3_64(value.as_bytes()) as u16)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SerialSpan {
    pub first: i64,
    pub last: i64,
    /// The tag that all its documents have, in a table with partitions.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub partition: Option<u16>,
}

impl SerialSpan {
    pub fn union(self, other: Self) -> Self {
        Self {
            first: self.first.min(other.first),
            last: self.last.max(other.last),
            partition: self.partition.filter(|_| self.partition == other.partition),
        }
    }
}

/// Where some documents were written. The default is anywhere.
#[derive(Default)]
pub struct Whereabouts(Option<Vec<(i64, u16)>>);

impl Whereabouts {
    /// Takes each document's serial and the tag of its partition.
    pub fn new(mut serials: Vec<(i64, u16)>) -> Self {
        serials.sort_unstable();
        serials.dedup();
        Self(Some(serials))
    }

    pub fn may_be_in(&self, span: Option<SerialSpan>) -> bool {
        let (Some(serials), Some(span)) = (&self.0, span) else {
            return true;
        };
        let from_first = &serials[serials.partition_point(|&(serial, _)| serial < span.first)..];
        let mut within = from_first
            .iter()
            .take_while(|&&(serial, _)| serial <= span.last);
        within.any(|&(_, tag)| span.partition.is_none_or(|own| own == tag))
    }
}
