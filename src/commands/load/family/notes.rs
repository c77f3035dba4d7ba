//! A family's notes say nothing of one table that is only to be expected among many.

use crate::rules::Rules;
use crate::schema::notes::Note;

/// Keeps that a rule has matched nothing only if that goes for every table that has the rule, and says each thing once.
/// `tables` has the rules of each root table that the notes are about.
pub fn drop_partial_notes(tables: &[Rules], notes: &mut Vec<Note>) {
    if tables.iter().all(|rules| rules.family_name().is_none()) {
        return;
    }
    let by_path = tables.iter().flat_map(Rules::by_path);
    let in_force = Vec::from_iter(by_path.map(|(path, action)| action.flag(&path).join(" ")));
    let all = std::mem::take(notes);
    let has_flags = |note: &Note| matches!(note, Note::Tidied { flags, .. } if !flags.is_empty());
    let has_tidied = all.iter().any(has_flags);
    for note in &all {
        let is_kept = match note {
            Note::RuleUnmatched { rule, .. } => {
                let is_same = |other: &&Note| unmatched_rule(other) == Some(rule);
                let uses = in_force.iter().filter(|own| *own == rule).count();
                all.iter().filter(is_same).count() >= uses && !notes.iter().any(|own| is_same(&own))
            }
            Note::Tidied { .. } => has_flags(note) || !has_tidied,
            Note::TidyWouldHelp(_) | Note::RuleIneffective { .. } => !notes.contains(note),
            _ => true,
        };
        notes.extend(is_kept.then(|| note.clone()));
    }
}

fn unmatched_rule(note: &Note) -> Option<&String> {
    match note {
        Note::RuleUnmatched { rule, .. } => Some(rule),
        _ => None,
    }
}
