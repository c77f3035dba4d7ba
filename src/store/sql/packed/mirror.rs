//! A copy of the holdings' rows as they are stored, for a database that is too far away to ask for each block.

use std::collections::{BTreeMap, BTreeSet};

use crate::reconcile::SourceId;

#[derive(Default)]
pub struct BlockMirror {
    /// Whether `_denest_holding_runs` has been read. It takes a few bytes for a block, so it is read whole.
    pub has_runs: bool,
    pub runs: BTreeMap<(i64, SourceId), Vec<u8>>,
    pub blocks_by_source: BTreeSet<(SourceId, i64)>,
    /// The first blocks of the stretches of `_denest_text_hashes` that have been read.
    pub stretches: BTreeSet<i64>,
    pub hashes: BTreeMap<i64, [Vec<u8>; 2]>,
}

impl BlockMirror {
    pub fn set_runs(&mut self, source: SourceId, block: i64, runs: Option<Vec<u8>>) {
        if let Some(runs) = runs {
            self.runs.insert((block, source), runs);
            self.blocks_by_source.insert((source, block));
        } else {
            self.runs.remove(&(block, source));
            self.blocks_by_source.remove(&(source, block));
        }
    }
}
