//! Bad documents: they fail the load, or are counted and kept.

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_128;

use super::LoadOptions;
use super::target::Target;
use crate::error::{Error, ErrorKind, Result};
use crate::pipeline::{Batch, Item};
use crate::store::{Reject, SourceRecord};

/// How often one source has brought each bad text.
#[derive(Default)]
pub struct Rejects(HashMap<u128, u64>);

/// Fails unless the options allow skipping a document with this fault.
pub fn require_skipping(fault: &Error, batch: &Batch, options: &LoadOptions) -> Result<()> {
    let advice = match fault.kind() {
        ErrorKind::Input if options.mode.removes() => {
            "--sync and --replace skip nothing, since a skipped document counts as gone"
        }
        ErrorKind::Input if options.read.skip_bad => return Ok(()),
        ErrorKind::Input if !batch.is_cut_short => "--skip-bad loads the other documents",
        _ => return Err(fault.clone()),
    };
    Err(fault.clone().hint(format!("nothing was written; {advice}")))
}

impl Rejects {
    pub fn keep(
        &mut self,
        fault: &Error,
        batch: &Batch,
        item: &Item,
        source: &SourceRecord,
        target: &mut Target,
    ) -> Result<()> {
        let (text, source) = (batch.text(item), source.name.as_deref().unwrap_or("-"));
        let text_hash = xxh3_128(text);
        let before = self.0.entry(text_hash).and_modify(|count| *count += 1).or_default();
        let hash = xxh3_128(&[&text_hash.to_le_bytes()[..], &before.to_le_bytes(), source.as_bytes()].concat());
        target.counts.skipped += 1;
        target.findings.rejects.add(|| fault.to_string());
        let line = fault.place().map_or(item.line, |place| place.line);
        target
            .store
            .keep_reject(&Reject { source, line, error: fault.message(), text, hash: &hash.to_le_bytes() }, target.load)
    }
}
