//! What one source holds of a block. A file that has the documents in stored order takes one run.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

use super::encoding::{pack, unpack};
use crate::base::error::Result;
use crate::store::sql::values::damaged_catalog;

pub const BLOCK_BITS: u32 = 10;
pub const BLOCK_SIZE: usize = 1 << BLOCK_BITS;

/// A holding without its hashes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HeldLine {
    /// The document's position in its block.
    pub slot: u16,
    pub line: u64,
    pub left_in: Option<NonZeroU32>,
    pub is_kept: bool,
}

/// Adjacent documents at evenly spaced lines. Slots and lines count from the last holding of the run before.
#[derive(Serialize, Deserialize)]
struct HeldRun {
    skipped: u16,
    length: u16,
    jump: i64,
    spacing: i64,
    left_in: Option<NonZeroU32>,
    is_kept: bool,
}

/// `held` is in the order of its slots.
pub fn encode(held: &[HeldLine]) -> Result<Vec<u8>> {
    let mut runs: Vec<HeldRun> = Vec::new();
    let mut next_slot = 0;
    let mut line = 0;
    for own in held {
        let skipped = own.slot - next_slot;
        let jump = own.line.wrapping_sub(line) as i64;
        if let Some(run) = runs.last_mut()
            && (skipped, own.left_in, own.is_kept) == (0, run.left_in, run.is_kept)
            && (run.length == 1 || run.spacing == jump)
        {
            run.length += 1;
            run.spacing = jump;
        } else {
            runs.push(HeldRun {
                skipped,
                length: 1,
                jump,
                spacing: 0,
                left_in: own.left_in,
                is_kept: own.is_kept,
            });
        }
        next_slot = own.slot + 1;
        line = own.line;
    }
    pack(&runs)
}

pub fn decode(bytes: &[u8]) -> Result<Vec<HeldLine>> {
    let mut held = Vec::new();
    let mut end = 0;
    let mut line = 0_u64;
    for run in unpack::<Vec<HeldRun>>(bytes)? {
        let start = end + usize::from(run.skipped);
        end = start + usize::from(run.length);
        if end > BLOCK_SIZE {
            return Err(damaged_catalog("a run of holdings leaves its block"));
        }
        for slot in start..end {
            line = line.wrapping_add_signed(if slot == start { run.jump } else { run.spacing });
            held.push(HeldLine {
                slot: slot as u16,
                line,
                left_in: run.left_in,
                is_kept: run.is_kept,
            });
        }
    }
    Ok(held)
}
