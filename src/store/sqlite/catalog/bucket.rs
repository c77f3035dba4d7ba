//! A stretch of the lookup's keys, each with its document.

use crate::base::error::Result;
use crate::reconcile::DocumentId;
use crate::store::catalog::RootId;
use crate::store::sql::packed::encoding::{pack, unpack};

/// A key, and the number of a document that it finds.
pub type ListedKey = [i64; 2];

/// A dozen buckets fit on a page, so little of it stays empty.
const USUAL_SIZE: usize = 64;

/// The ledger has the whole ids, so a hash only has to keep the false candidates few.
#[inline]
pub fn key(root: RootId, hash: i64) -> i64 {
    (root.0 << 32) | (hash as u64 >> 32) as i64
}

/// The first and the last key that a root can have.
pub fn keys_of(root: RootId) -> [i64; 2] {
    [key(root, 0), key(root, -1)]
}

pub fn root_of(key: i64) -> RootId {
    RootId(key >> 32)
}

/// For each listing: how far its key is from the one before, and its document's place in the root.
pub fn encode(root: RootId, listings: &[ListedKey]) -> Result<Vec<u8>> {
    let [mut previous, _] = keys_of(root);
    let mut steps = Vec::with_capacity(listings.len());
    for &[key, document] in listings {
        steps.push(((key - previous) as u32, DocumentId(document).place() as u64));
        previous = key;
    }
    pack(&steps)
}

pub fn decode(root: RootId, bytes: &[u8]) -> Result<Vec<ListedKey>> {
    let [mut key, _] = keys_of(root);
    let [origin, _] = root.documents();
    let mut listings = Vec::new();
    for (step, place) in unpack::<Vec<(u32, u64)>>(bytes)? {
        key += i64::from(step);
        listings.push([key, origin.0 | place as i64]);
    }
    Ok(listings)
}

/// How many of some sorted listings go in the first bucket. Those of one key stay together.
pub fn first_size(listings: &[ListedKey]) -> usize {
    if listings.len() < 2 * USUAL_SIZE {
        return listings.len();
    }
    let [last_key, _] = listings[USUAL_SIZE - 1];
    listings.partition_point(|&[key, _]| key <= last_key)
}
