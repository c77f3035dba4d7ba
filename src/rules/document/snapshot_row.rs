//! The events with which Debezium starts a feed: one for each row that the table has.

use xxhash_rust::xxh3::xxh3_64;

use crate::json::{ROOT, Tree, write_canonical};

/// What a row takes over from its event. These differ when a snapshot is taken again.
const EVENT_FIELDS: [&[u8]; 6] = [
    b"op",
    b"source",
    b"transaction",
    b"ts_ms",
    b"ts_us",
    b"ts_ns",
];

/// A test of an event's text that spares parsing most others.
pub fn could_be_snapshot_row(event: &[u8]) -> bool {
    memchr::memmem::find(event, br#""r""#).is_some()
}

/// A hash of the own fields of a row that is out of its envelope, if it is from a snapshot.
pub fn hash_snapshot_row(row: &Tree) -> Option<u64> {
    if row.raw(row.get(ROOT, b"op")?) != br#""r""# {
        return None;
    }
    let mut text = Vec::new();
    for member in row
        .sorted_members(ROOT)
        .filter(|&member| !EVENT_FIELDS.contains(&row.key(member)))
    {
        row.write_key(member, &mut text);
        write_canonical(row, member, &mut text);
    }
    Some(xxh3_64(&text))
}
