//! The ledger's entries, as rows of a `COPY`.

use super::streams::{CopyStreams, CopyTarget};
use crate::rules::document::identity::NaturalHash;
use crate::store::catalog::NewEntry;
use crate::store::postgres::cells::{write_field, write_integer, write_null, write_small};

pub const ENTRY_COLUMNS: [&str; 14] = [
    "document",
    "id_key",
    "row_count",
    "line",
    "natural_key",
    "root_row",
    "source",
    "repeat",
    "added_load",
    "changed_load",
    "id",
    "digest",
    "natural_id",
    "seed",
];

/// What the ledger is searched by for an id.
pub fn id_key(id: &[u8]) -> i64 {
    i64::from_be_bytes(id.first_chunk().copied().unwrap_or_default())
}

pub fn write_entry(entry: &NewEntry, target: CopyTarget, streams: &mut CopyStreams) {
    let out = streams.row(target, ENTRY_COLUMNS.len());
    let origin = &entry.origin;
    let first_copy = entry.digest().filter(|_| origin.repeat > 0);
    let key = id_key(first_copy.unwrap_or(entry.packed_id));
    for integer in [
        origin.document.0,
        key,
        entry.row_count as i64,
        origin.line as i64,
    ] {
        write_integer(integer, out);
    }
    let natural = entry
        .natural_id
        .map(|id| NaturalHash::of(id, entry.seed).0.get());
    for integer in [natural, entry.root_row] {
        match integer {
            Some(integer) => write_integer(integer, out),
            None => write_null(out),
        }
    }
    for integer in [
        origin.source.0,
        origin.repeat.into(),
        origin.changed_load,
        origin.changed_load,
    ] {
        write_small(integer, out);
    }
    for bytes in [
        Some(entry.packed_id),
        entry.digest(),
        entry.natural_id,
        entry.seed.map(str::as_bytes),
    ] {
        match bytes {
            Some(bytes) => write_field(bytes, out),
            None => write_null(out),
        }
    }
}
