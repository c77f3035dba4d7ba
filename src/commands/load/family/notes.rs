//! A family's notes say nothing of one table that is only to be expected among many.

use crate::base::advice::flag_with;
use crate::rules::{Path, Rules};
use crate::schema::notes::Note;

/// Keeps that a rule has matched nothing only if that goes for every table that has the rule, and says each thing once.
/// `tables` has the rules of each root table that the notes are about.
pub fn drop_partial_notes(tables: &[Rules], notes: &mut Vec<Note>) {
    if tables.iter().all(|rules| rules.family_name().is_none()) {
        return;
    }
    let by_path = tables.iter().flat_map(Rules::by_path);
    let mut in_force = Vec::from_iter(by_path.map(|(path, action)| action.flag(&path).join(" ")));
    let renamings = tables.iter().flat_map(|rules| &rules.rename);
    in_force.extend(renamings.map(|setting| flag_with("--rename", setting).join(" ")));
    let lists = Vec::from_iter(tables.iter().flat_map(Rules::record_lists));
    let mut all = combined(std::mem::take(notes));
    for note in &mut all {
        if let Note::LeftOut { paths, .. } = note {
            let is_read =
                |path: &Path| lists.iter().any(|list| list.steps.starts_with(&path.steps));
            paths.retain(|path| !is_read(path));
        }
    }
    let has_flags = |note: &Note| matches!(note, Note::Tidied { flags, .. } if !flags.is_empty());
    let has_tidied = all.iter().any(has_flags);
    for note in &all {
        let is_kept = match note {
            Note::RuleUnmatched { rule, .. } => {
                let is_same = |other: &&Note| unmatched_rule(other) == Some(rule);
                let uses = in_force.iter().filter(|own| *own == rule).count();
                all.iter().filter(is_same).count() >= uses && !notes.iter().any(|own| is_same(&own))
            }
            Note::LeftOut { paths, .. } => !paths.is_empty(),
            Note::Tidied { .. } => has_flags(note) || !has_tidied,
            Note::TidyWouldHelp(_) | Note::RuleIneffective { .. } => !notes.contains(note),
            _ => true,
        };
        notes.extend(is_kept.then(|| note.clone()));
    }
}

fn combined(notes: Vec<Note>) -> Vec<Note> {
    let mut combined: Vec<Note> = Vec::new();
    for mut note in notes {
        if !combined.iter_mut().any(|own| take_in(own, &mut note)) {
            combined.push(note);
        }
    }
    combined
}

/// Makes the `earlier` note say what the `later` does too, if the two differ only in a count or a table.
fn take_in(earlier: &mut Note, later: &mut Note) -> bool {
    if earlier.code() != later.code() {
        return false;
    }
    if let Some((sum, count)) = count_in(earlier).zip(count_in(later)) {
        *sum += *count;
        return true;
    }
    match (earlier, later) {
        (
            Note::Tidied { table, flags },
            Note::Tidied {
                table: other,
                flags: same,
            },
        ) if flags == same => {
            *table = format!("{table}, {other}");
            true
        }
        _ => false,
    }
}

fn count_in(note: &mut Note) -> Option<&mut u64> {
    match note {
        Note::HeldElsewhere(count)
        | Note::Gone(count)
        | Note::TypeChanged(count)
        | Note::Deletions(count)
        | Note::DeletedByUser(count)
        | Note::Mended(count) => Some(count),
        _ => None,
    }
}

fn unmatched_rule(note: &Note) -> Option<&String> {
    match note {
        Note::RuleUnmatched { rule, .. } => Some(rule),
        _ => None,
    }
}
