//! Many documents in one value, so that a shuffle has few rows to move.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::job::unpack;
use crate::base::error::{Error, Result};
use crate::reconcile::Membership;
use crate::schema::survey::Identity;

#[derive(Serialize, Deserialize)]
pub struct IncomingEntry {
    /// Its position in the whole input.
    pub order: u64,
    /// Its position in `Job::names`.
    pub name: usize,
    pub line: u64,
    /// Set if it is bad.
    pub fault: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct StoredEntry {
    pub number: i64,
    pub identity: Identity,
    pub repeat: u32,
    pub held: Vec<Membership>,
}

#[derive(Serialize, Deserialize)]
pub enum Item {
    /// Its bytes are its text.
    Incoming(IncomingEntry),
    /// Its bytes are its id.
    Stored(StoredEntry),
}

/// Each with its bucket. All bundles of one bucket must reach one partition.
pub type Bundles = BTreeMap<u64, Vec<u8>>;

pub fn push(bundles: &mut Bundles, bucket: u64, item: &Item, bytes: &[u8]) -> Result<()> {
    let bundle = bundles.entry(bucket).or_default();
    let head = rmp_serde::to_vec(item)
        .map_err(|error| Error::internal("a bundle cannot be written").caused_by(error))?;
    for part in [&head, bytes] {
        bundle.extend_from_slice(&(part.len() as u32).to_le_bytes());
        bundle.extend_from_slice(part);
    }
    Ok(())
}

fn take<'b>(bundle: &mut &'b [u8]) -> Result<&'b [u8]> {
    let cut_off = || Error::internal("a bundle is cut off");
    let (length, rest) = bundle.split_first_chunk().ok_or_else(cut_off)?;
    *bundle = rest;
    let length = u32::from_le_bytes(*length) as usize;
    bundle.split_off(..length).ok_or_else(cut_off)
}

pub fn read<'b>(mut bundle: &'b [u8], mut visit: impl FnMut(Item, &'b [u8])) -> Result<()> {
    while !bundle.is_empty() {
        visit(unpack(take(&mut bundle)?)?, take(&mut bundle)?);
    }
    Ok(())
}
