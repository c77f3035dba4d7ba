//! Tells after a large first load how much of the database its hashed ids take.

use super::options::LoadOptions;
use super::report::Report;
use crate::json::hash::digest_length;
use crate::schema::notes::Note;

const LEAST_NOTED_BYTES: u64 = 100_000_000;
const LEAST_NOTED_GROWTH: u64 = 3;

/// About what an integer id takes.
const NUMBER_BYTES: u64 = 3;
/// What an entry of an index takes beside the id.
const ENTRY_BYTES: u64 = 9;

/// `written` and `input` are in bytes.
pub fn id_cost_note(
    report: &Report,
    options: &LoadOptions,
    written: u64,
    input: u64,
) -> Option<Note> {
    let is_large = written > LEAST_NOTED_BYTES && written > LEAST_NOTED_GROWTH * input;
    let mut rules = options
        .answers
        .iter()
        .map(|answer| &answer.rules)
        .chain([&options.rules]);
    if !report.is_first || !is_large || rules.any(|rules| rules.ids.is_some()) {
        return None;
    }
    let hex = 2 * digest_length(options.rules.hash.unwrap_or_default()) as u64;
    let mut saved = 0;
    for table in &report.tables {
        // An id stands in its row and in an index. As a rowid it needs neither.
        let own = 2 * hex + ENTRY_BYTES;
        let other = match table.parent {
            Some(_) => 2 * (hex - NUMBER_BYTES),
            // The ledger keeps the hash, as bytes.
            None => hex / 2 - NUMBER_BYTES,
        };
        saved += table.rows * (own + other);
    }
    Some(Note::IntegerIdsWouldSave {
        written,
        saved: saved.min(written),
    })
}
