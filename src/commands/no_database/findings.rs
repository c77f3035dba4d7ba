//! What reading came across, as notes.

use crate::base::error::{Error, ErrorKind, Result};
use crate::passes::{BadDocument, Feed, Surveyed};
use crate::rules::Rules;
use crate::schema::notes::{Note, add_source_notes};

/// The bad documents that were passed over.
#[derive(Default)]
pub struct Skipped {
    count: u64,
    first: Option<Error>,
}

impl Skipped {
    /// Fails unless the options allow skipping this document.
    pub fn add(&mut self, bad: BadDocument, feed: &Feed, rules: &Rules) -> Result<()> {
        if bad.error.kind() != ErrorKind::Input {
            return Err(bad.error);
        }
        if !feed.reader.skips_bad(bad.source) {
            if bad.could_be_skipped {
                let remedy = "--skip-bad goes on past bad documents";
                return Err(bad.error.with_remedy(remedy));
            }
            return Err(bad.to_error(rules));
        }
        self.count += 1;
        self.first.get_or_insert(bad.error);
        Ok(())
    }
}

/// What the surveys of all the root tables came across.
#[derive(Default)]
pub struct Findings {
    source_notes: Vec<Note>,
    good_documents: u64,
    skipped: Skipped,
    /// The documents with a repeated key, and where the first is.
    repeating: u64,
    first_repeating: Option<String>,
}

impl Findings {
    pub fn add(&mut self, feed: &Feed, rules: &Rules, surveyed: &Surveyed, skipped: Skipped) {
        for (job, summary) in feed.jobs.iter().zip(&surveyed.summaries) {
            add_source_notes(&job.label, rules, summary, &mut self.source_notes);
        }
        self.good_documents += surveyed.incoming.identities.len() as u64;
        self.skipped.count += skipped.count;
        self.skipped.first = self.skipped.first.take().or(skipped.first);
        self.repeating += surveyed.overruled.len() as u64;
        if let Some((arrival, values)) = surveyed.overruled.first() {
            let label = &feed.jobs[surveyed.incoming.source_of(*arrival)].label;
            let line = surveyed.incoming.lines[*arrival];
            self.first_repeating
                .get_or_insert_with(|| format!("{} at {label}:{line}", values[0].0));
        }
    }

    /// Fails if every document was skipped.
    pub fn into_notes(self) -> Result<Vec<Note>> {
        let mut notes = self.source_notes;
        if let Some(first) = self.skipped.first {
            if self.good_documents == 0 {
                return Err(first.hint("every document is bad, so skipping them leaves nothing"));
            }
            notes.push(Note::Skipped {
                count: self.skipped.count,
                first: first.to_string(),
                are_kept: false,
            });
        }
        if let Some(first) = self.first_repeating {
            notes.push(Note::RepeatedKeys {
                count: self.repeating,
                first,
                are_kept: false,
            });
        }
        Ok(notes)
    }
}
