//! Puts into words what a load came across, and what the user may want to do about it.

use super::target::Target;
use crate::advice::{flag_with, shell_words};
use crate::document::{identity, wrapped_records};
use crate::error::Result;
use crate::json::Tree;
use crate::pipeline::{Batch, Effects, Item};
use crate::rules::{Action, Path};
use crate::schema::{ROOT_TABLE, decisions};
use crate::words::counted;

/// How often something happened, and the first time in words.
#[derive(Default)]
pub struct Tally {
    pub count: u64,
    pub first: String,
}

impl Tally {
    pub fn add(&mut self, describe: impl FnOnce() -> String) {
        if self.count == 0 {
            self.first = describe();
        }
        self.count += 1;
    }
}

/// What a load has come across in one root table.
#[derive(Default)]
pub struct Findings {
    pub effects: Effects,
    /// The path rules that this load is the first to give.
    pub new_rules: Vec<(Path, Action)>,
    pub changed_fields: Vec<String>,
    pub added_without_id: u64,
    /// How many documents the last source to add any has added.
    pub added_last: u64,
    /// Sources in which a few documents share a natural id, so that none has one.
    pub spoiled_ids: Tally,
    pub repeated_keys: Tally,
    pub rejects: Tally,
    /// Stored documents that gave way to another when they got a key.
    pub rekeyed_away: Tally,
    pub deleted_by_user: u64,
    pub damaged: u64,
    pub mended: u64,
    wrapped_records: Option<Path>,
}

impl Findings {
    pub fn note_first_document(&mut self, batch: &Batch, item: &Item) {
        let mut tree = Tree::default();
        // Parsing a huge document once more would double the memory, for a mere hint.
        let is_parsed = batch.text(item).len() <= 16 << 20 && batch.parse(item, &mut tree).is_ok();
        if is_parsed && identity::natural_id(&tree).is_none() {
            self.wrapped_records = wrapped_records(&tree);
        }
    }
}

impl Target<'_> {
    pub fn notes(&self) -> Result<Vec<String>> {
        let (Target { counts, findings, root, .. }, schema) = (self, &self.tables.schema);
        let Findings { rejects, repeated_keys, rekeyed_away, spoiled_ids, .. } = findings;
        let mut notes = decisions(&self.before, schema, &root.rules);
        notes.extend(findings.effects.notes(&findings.new_rules, schema));
        let mut note = |count: u64, what: &str| {
            notes.extend((count > 0).then(|| format!("{} {what}", counted(count, "document", "documents"))));
        };
        note(rejects.count, &format!("skipped as bad, and kept in _denest_rejects; the first: {}", rejects.first));
        let overruled = "the last value counts, and the earlier ones are in _denest_repeated_keys";
        note(repeated_keys.count, &format!("with a repeated key, such as {}; {overruled}", repeated_keys.first));
        note(rekeyed_away.count, &format!("superseded among the stored ones, such as {}", rekeyed_away.first));
        note(counts.held_elsewhere, "already stored from another source; --seed-filename gives each its own rows");
        note(counts.gone, "no longer in the source, and still in the table; --sync removes them");
        note(findings.deleted_by_user, "found deleted from the root table; those in this load are back");
        note(findings.mended, "mended");
        let still_damaged = findings.damaged.saturating_sub(findings.mended + counts.removed);
        note(still_damaged, "still damaged; the next load to bring such a document mends it");
        if spoiled_ids.count > 0 {
            notes.push(format!("{} repeats an id, so an edit will not be recognised by it", spoiled_ids.first));
        }
        if let Some(path) =
            findings.wrapped_records.as_ref().filter(|_| counts.added == 1 && root.rules.records.is_none())
        {
            notes.push(format!(
                "the input is one document; to keep only the values at {path}, add {} --replace",
                shell_words(&flag_with("--records", path))
            ));
        }
        if let Some(key) = self.likely_key()? {
            notes.push(format!(
                "new documents share their {key} with stored ones; if they are updates, use {}",
                shell_words(&flag_with("--key", &key))
            ));
        }
        Ok(notes)
    }

    /// Compares the last source's new documents with all before them, then all the load's with the stored ones.
    fn likely_key(&self) -> Result<Option<String>> {
        let table = &self.tables.schema.tables[ROOT_TABLE];
        if self.findings.added_without_id == 0 || self.findings.spoiled_ids.count > 0 {
            return Ok(None);
        }
        let mut counts = vec![self.findings.added_last, self.counts.added];
        counts.dedup();
        counts.retain(|&added| added < table.row_count as u64);
        counts.into_iter().find_map(|added| self.store.likely_key(table, added).transpose()).transpose()
    }
}
