//! Which sources hold which documents, worked out from a store's plain records.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use foldhash::HashMap;

use super::relayout::Whereabouts;
use super::stored::{DocumentId, Holding, SourceId, StoredSnapshot};

/// The snapshots of some documents' sources, and for each document the position of each one that has it.
pub type Holders = (Vec<StoredSnapshot>, Vec<(DocumentId, usize)>);

/// `held` is in the order of its documents. `read_source` gives all that a source holds, and whether its ids are unique.
pub fn holders<E>(
    held: &[(DocumentId, Whereabouts)],
    mut read_source: impl FnMut(SourceId) -> Result<(Vec<Holding>, bool), E>,
) -> Result<Holders, E> {
    let mut snapshots = Vec::new();
    let mut positions = HashMap::default();
    let mut holders = Vec::new();
    for &(
        document,
        Whereabouts {
            source, left_in, ..
        },
    ) in held
    {
        if !positions.contains_key(&(source, left_in)) {
            let (holdings, has_unique_ids) = read_source(source)?;
            for (left_in, snapshot) in snapshots_of(source, &holdings, has_unique_ids) {
                positions.insert((source, left_in), snapshots.len());
                snapshots.push(snapshot);
            }
        }
        holders.push((document, positions[&(source, left_in)]));
    }
    Ok((snapshots, holders))
}

/// By the load in which their documents left the source.
fn snapshots_of(
    source: SourceId,
    holdings: &[Holding],
    has_unique_ids: bool,
) -> BTreeMap<Option<NonZeroU32>, StoredSnapshot> {
    let mut snapshots = BTreeMap::new();
    for holding in holdings {
        let snapshot = snapshots.entry(holding.left_in).or_insert(StoredSnapshot {
            source,
            is_current: holding.is_current(),
            has_unique_ids,
            size: 0,
            last: holding.document,
        });
        snapshot.size += 1;
        snapshot.last = holding.document;
    }
    snapshots
}
