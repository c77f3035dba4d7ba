//! What the rules did, or failed to do.

use std::collections::BTreeSet;

use super::note::{Note, Notes};
use crate::input::ReadSummary;
use crate::plan::{RuleEffects, Schema};
use crate::rules::{Action, Path, Rules};

/// A folder may have something to say about each of thousands of files.
const MOST_SOURCE_NOTES: usize = 5;

pub struct RuleOutcome<'a> {
    pub effects: &'a RuleEffects,
    /// The `type` rules whose column was made although no document has it.
    pub typed_unseen: &'a BTreeSet<Path>,
    pub schema: &'a Schema,
}

impl RuleOutcome<'_> {
    /// Names those of `rules` that found nothing to act on, and the fields that were dropped.
    pub fn notes(&self, rules: &[(Path, Action)]) -> Vec<Note> {
        let mut notes = Vec::new();
        for (path, action) in rules {
            let rule = action.flag(path).join(" ");
            if self.is_unmatched(path, *action) {
                let mut known = self.schema.known_paths();
                known.retain(|known| known != path);
                notes.push(Note::RuleUnmatched {
                    rule,
                    nearest: path.nearest(&known).cloned(),
                });
            } else if let Some(reason) = self.schema.why_ineffective(path, *action) {
                notes.push(Note::RuleIneffective { rule, reason });
            }
        }
        notes.add_list(
            self.effects.ignored.clone().into_iter().collect(),
            Note::ValuesIgnored,
        );
        notes
    }

    fn is_unmatched(&self, path: &Path, action: Action) -> bool {
        if action.reshapes() {
            return !self.effects.matched.contains(path);
        }
        let always_matches = path.steps.is_empty() || path.to_string() == "**";
        !always_matches
            && (self.typed_unseen.contains(path) || self.schema.matches(path).is_empty())
    }
}

/// Says where `--records` found nothing in a source.
pub fn unmatched_records(label: &str, rules: &Rules, summary: &ReadSummary) -> Option<Note> {
    let path = rules.records.clone()?;
    let (line, count) = summary.without_records?;
    let source = label.to_owned();
    if summary.records_matched {
        return Some(Note::RecordsPartlyUnmatched {
            source,
            line,
            path,
            count,
        });
    }
    Some(Note::RecordsUnmatched {
        source,
        nearest: path.nearest(&summary.paths_seen).cloned(),
        path,
    })
}

/// Adds what reading a source found to the notes on those before it, up to a few in all.
pub fn add_source_notes(label: &str, rules: &Rules, summary: &ReadSummary, notes: &mut Vec<Note>) {
    notes.extend(unmatched_records(label, rules, summary));
    notes.extend(summary.notes.iter().cloned().map(Note::Input));
    notes.truncate(MOST_SOURCE_NOTES);
}
