//! The fingerprints and natural hashes of a block's documents, for all the sources that hold them.
//!
//! Sources are numbered as they come, and a dump mostly agrees with the one before. So a document has one set of hashes
//! for each range of source numbers, and most have a single range. What a range says of a source that does not hold the
//! document means nothing, and is overwritten when the source comes to hold it.

use std::collections::BTreeMap;
use std::num::NonZeroI64;

use serde::{Deserialize, Serialize};

use super::encoding::{pack, unpack};
use super::runs::BLOCK_SIZE;
use crate::base::error::Result;
use crate::reconcile::{Fingerprint, SourceId};
use crate::rules::document::identity::NaturalHash;
use crate::store::sql::values::damaged_catalog;

/// What a source knows of one document's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TextHashes {
    pub fingerprint: Fingerprint,
    pub natural: Option<NaturalHash>,
}

/// Whether a fingerprint is written, and whether a natural hash is.
type Presence = (bool, bool);

impl TextHashes {
    #[inline]
    fn write(&self, out: &mut Vec<u8>) -> Presence {
        let fingerprint = self.fingerprint.bytes();
        if let Some(bytes) = fingerprint {
            out.extend_from_slice(bytes);
        }
        if let Some(natural) = self.natural {
            out.extend_from_slice(&natural.0.get().to_le_bytes());
        }
        (fingerprint.is_some(), self.natural.is_some())
    }

    #[inline]
    fn read((has_fingerprint, has_natural): Presence, bytes: &mut &[u8]) -> Result<Self> {
        let mut hashes = Self::default();
        if has_fingerprint {
            hashes.fingerprint = Fingerprint(take(bytes)?);
        }
        if has_natural {
            hashes.natural = NonZeroI64::new(i64::from_le_bytes(take(bytes)?)).map(NaturalHash);
        }
        Ok(hashes)
    }
}

#[inline]
fn take<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N]> {
    let Some((first, rest)) = bytes.split_first_chunk() else {
        return Err(damaged_catalog("the hashes of a block are cut off"));
    };
    *bytes = rest;
    Ok(*first)
}

/// Says whose the hashes are, in the order in which they are written.
#[derive(Serialize, Deserialize)]
struct HashesLayout {
    sources: Option<[SourceId; 2]>,
    /// Each with the number of adjacent slots that are like it.
    latest: Vec<(Option<Presence>, u16)>,
    earlier: Vec<(u16, SourceId, Presence)>,
}

#[derive(Default)]
pub struct BlockHashes {
    /// The lowest and the highest source that has held any of the documents.
    sources: Option<[SourceId; 2]>,
    /// By slot, those of the last range. `None` where no source holds the document.
    latest: Vec<Option<TextHashes>>,
    /// By slot, the ranges before the last, each with its highest source.
    earlier: BTreeMap<u16, Vec<(SourceId, TextHashes)>>,
}

impl BlockHashes {
    pub fn is_empty(&self) -> bool {
        self.latest.iter().all(Option::is_none)
    }

    #[inline]
    pub fn get(&self, slot: u16, source: SourceId) -> TextHashes {
        if let Some(ranges) = self.earlier.get(&slot)
            && let Some(&(_, hashes)) = ranges.iter().find(|&&(end, _)| source <= end)
        {
            return hashes;
        }
        let latest = self.latest.get(usize::from(slot));
        latest.copied().flatten().unwrap_or_default()
    }

    /// Every other source keeps the hashes that it has.
    #[inline]
    pub fn set(&mut self, slot: u16, source: SourceId, hashes: TextHashes) {
        let [lowest, highest] = self.sources.unwrap_or([source; 2]);
        let bounds = [lowest.min(source), highest.max(source)];
        self.sources = Some(bounds);
        let position = usize::from(slot);
        if self.latest.len() <= position {
            self.latest.resize(position, None);
            return self.latest.push(Some(hashes));
        }
        if self.latest[position].is_none() || bounds == [source; 2] {
            self.latest[position] = Some(hashes);
        } else if self.get(slot, source) != hashes {
            self.split(slot, source, hashes, bounds);
        }
    }

    /// Gives a source a range of its own.
    fn split(&mut self, slot: u16, source: SourceId, hashes: TextHashes, bounds: [SourceId; 2]) {
        let [lowest, highest] = bounds;
        let mut ranges = self.earlier.remove(&slot).unwrap_or_default();
        ranges.extend(self.latest[usize::from(slot)].map(|latest| (highest, latest)));
        let position = ranges.partition_point(|&(end, _)| end < source);
        let (end, others) = ranges[position];
        let before = SourceId(source.0 - 1);
        let starts_earlier = match position {
            0 => lowest < source,
            _ => ranges[position - 1].0 < before,
        };
        let pieces = [
            starts_earlier.then_some((before, others)),
            Some((source, hashes)),
            (source < end).then_some((end, others)),
        ];
        ranges.splice(position..=position, pieces.into_iter().flatten());
        self.put(slot, ranges);
    }

    /// Changes a document's hashes for every source.
    pub fn change(&mut self, slot: u16, change: impl Fn(&mut TextHashes)) {
        let Some(Some(latest)) = self.latest.get_mut(usize::from(slot)) else {
            return;
        };
        change(latest);
        if let Some(mut ranges) = self.earlier.remove(&slot) {
            ranges.iter_mut().for_each(|(_, hashes)| change(hashes));
            ranges.push((SourceId(i64::MAX), *latest));
            self.put(slot, ranges);
        }
    }

    /// Joins the neighbours that agree.
    fn put(&mut self, slot: u16, mut ranges: Vec<(SourceId, TextHashes)>) {
        ranges.reverse();
        ranges.dedup_by_key(|&mut (_, hashes)| hashes);
        ranges.reverse();
        self.latest[usize::from(slot)] = ranges.pop().map(|(_, hashes)| hashes);
        if !ranges.is_empty() {
            self.earlier.insert(slot, ranges);
        }
    }

    /// For a document that no source holds any more.
    pub fn vacate(&mut self, slot: u16) {
        self.earlier.remove(&slot);
        if let Some(latest) = self.latest.get_mut(usize::from(slot)) {
            *latest = None;
        }
    }

    /// The layout, and the hashes.
    pub fn encode(&self) -> Result<[Vec<u8>; 2]> {
        let mut bytes = Vec::new();
        let mut layout = HashesLayout {
            sources: self.sources,
            latest: Vec::new(),
            earlier: Vec::new(),
        };
        for hashes in &self.latest {
            let presence = hashes.map(|hashes| hashes.write(&mut bytes));
            match layout.latest.last_mut() {
                Some((last, count)) if *last == presence => *count += 1,
                _ => layout.latest.push((presence, 1)),
            }
        }
        for (&slot, ranges) in &self.earlier {
            for (end, hashes) in ranges {
                layout.earlier.push((slot, *end, hashes.write(&mut bytes)));
            }
        }
        Ok([pack(&layout)?, bytes])
    }

    pub fn decode(layout: &[u8], mut bytes: &[u8]) -> Result<Self> {
        let layout: HashesLayout = unpack(layout)?;
        let mut latest = Vec::new();
        for (presence, count) in layout.latest {
            if latest.len() + usize::from(count) > BLOCK_SIZE {
                return Err(damaged_catalog("a block has too many hashes"));
            }
            for _ in 0..count {
                let hashes = presence.map(|presence| TextHashes::read(presence, &mut bytes));
                latest.push(hashes.transpose()?);
            }
        }
        let mut earlier: BTreeMap<u16, Vec<_>> = BTreeMap::new();
        for (slot, end, presence) in layout.earlier {
            let hashes = TextHashes::read(presence, &mut bytes)?;
            earlier.entry(slot).or_default().push((end, hashes));
        }
        Ok(Self {
            sources: layout.sources,
            latest,
            earlier,
        })
    }
}
