//! What the rules did, or failed to do.

use std::collections::BTreeSet;

use super::note::{Note, Notes};
use crate::input::ReadSummary;
use crate::rules::{Path, PathRule, Rules};
use crate::schema::plan::{RuleEffects, Schema};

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
    pub fn notes(&self, rules: &[(Path, PathRule)]) -> Vec<Note> {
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
        for (rule, &count) in &self.effects.hits.unfit {
            notes.push(Note::ValuesUnfit {
                rule: rule.clone(),
                count,
            });
        }
        notes.add_count(self.effects.deletions, Note::Deletions);
        notes.add_list(
            self.effects.ignored.clone().into_iter().collect(),
            Note::ValuesIgnored,
        );
        notes
    }

    fn is_unmatched(&self, path: &Path, action: PathRule) -> bool {
        if action.reshapes() {
            return !self.effects.hits.matched.contains(path);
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
    for (rule, count) in &summary.unfit {
        notes.push(Note::ValuesUnfit {
            rule: format!("{rule} in {label}"),
            count: *count,
        });
    }
    if let Some(records) = &rules.records {
        add_left_out(records, &summary.left_out, notes);
    }
    notes.extend(summary.notes.iter().cloned().map(Note::Input));
    notes.truncate(MOST_SOURCE_NOTES);
}

/// One note has what was left out of all the sources. It comes first, so that it is never cut off.
fn add_left_out(records: &Path, left_out: &[Path], notes: &mut Vec<Note>) {
    let mut all = left_out.to_vec();
    let is_ours =
        |note: &Note| matches!(note, Note::LeftOut { records: known, .. } if known == records);
    if let Some(position) = notes.iter().position(is_ours)
        && let Note::LeftOut { paths, .. } = notes.remove(position)
    {
        all.retain(|path| !paths.contains(path));
        all.splice(..0, paths);
    }
    if !all.is_empty() {
        let records = records.clone();
        notes.insert(
            0,
            Note::LeftOut {
                records,
                paths: all,
            },
        );
    }
}
