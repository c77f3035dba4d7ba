//! What the rules did to the documents, and the notes that follow from it.

use std::collections::{BTreeMap, BTreeSet};

use crate::input::ReadSummary;
use crate::rules::{Action, Path, Rules};
use crate::schema::Schema;
use crate::words::{counted, grouped, some_of};

#[derive(Clone, Debug, Default)]
pub struct Effects {
    /// The `parse` and `exclude` patterns that matched.
    pub matched: BTreeSet<Path>,
    /// The `type` patterns whose column was made although no document has it.
    pub typed_unseen: BTreeSet<Path>,
    /// How often each field was dropped under `--schema ignore`.
    pub ignored: BTreeMap<String, u64>,
}

impl Effects {
    pub fn absorb(&mut self, other: Effects) {
        self.matched.extend(other.matched);
        for (field, count) in other.ignored {
            *self.ignored.entry(field).or_default() += count;
        }
    }

    /// Names the fields that were dropped, and those of `rules` that found nothing to act on.
    pub fn notes(&self, rules: &[(Path, Action)], schema: &Schema) -> Vec<String> {
        let is_idle = |(path, action): &&(Path, Action)| match action {
            _ if action.reshapes() => !self.matched.contains(path),
            _ if path.steps.is_empty() || path.to_string() == "**" => false,
            _ => self.typed_unseen.contains(path) || schema.matches(path).is_empty(),
        };
        let idle = rules.iter().filter(is_idle).map(|(path, action)| {
            let known: Vec<Path> = schema.known_paths().into_iter().filter(|known| known != path).collect();
            unmatched(&action.flag(path).join(" "), path, &known)
        });
        let ineffective = rules.iter().filter(|rule| !is_idle(rule)).filter_map(|(path, action)| {
            let why = schema.why_ineffective(path, *action)?;
            Some(format!("{} has no effect: {why}", action.flag(path).join(" ")))
        });
        let idle = idle.chain(ineffective);
        let fields: Vec<String> =
            self.ignored.iter().map(|(field, &count)| format!("{field} ({})", grouped(count))).collect();
        let total = counted(self.ignored.values().sum(), "new value", "new values");
        idle.chain((!fields.is_empty()).then(|| format!("{total} dropped by --schema ignore: {}", some_of(&fields))))
            .collect()
    }
}

fn unmatched(rule: &str, path: &Path, known: &[Path]) -> String {
    let nearest = path.nearest(known).map(|nearest| format!("; the nearest path is {nearest}"));
    format!("{rule} matched nothing{}", nearest.unwrap_or_default())
}

/// Says where `--records` found nothing in a source.
pub fn unmatched_records(label: &str, rules: &Rules, outcome: &ReadSummary) -> Option<String> {
    let (path, (line, count)) = (rules.records.as_ref()?, outcome.without_records?);
    Some(if outcome.records_matched {
        format!("{label}:{line}: --records {path} matched nothing in {}", counted(count, "value", "values"))
    } else {
        unmatched(&format!("{label}: --records {path}"), path, &outcome.paths_seen)
    })
}

/// Adds a source's notes, up to a few: a folder may have something to say about each of thousands of files.
pub fn add_source_notes(label: &str, rules: &Rules, outcome: &ReadSummary, notes: &mut Vec<String>) {
    notes.extend(
        unmatched_records(label, rules, outcome).into_iter().chain(outcome.notes.iter().map(ToString::to_string)),
    );
    notes.truncate(5);
}
