//! What `--tidy` has to say to a command that makes no tables.

use super::roots::InputRoot;
use crate::base::advice::shell_words;
use crate::rules::Rules;
use crate::schema::notes::Note;

impl InputRoot<'_> {
    /// The notes, without the flags that only lay out tables. Such a command would refuse them if they were pasted.
    pub fn notes_without_tables(&self) -> Vec<Note> {
        let all = &self.inputs.plan.rules;
        let applied = Rules {
            keep_json: all.keep_json.clone(),
            types: all.types.clone(),
            ..all.without_layout()
        };
        let mut notes = self.notes.clone();
        for note in &mut notes {
            if let Note::Tidied { flags, .. } = note {
                let chosen = format!(" {flags} ");
                let mut kept = Vec::from_iter(applied.flags().iter().map(|flag| shell_words(flag)));
                kept.retain(|flag| chosen.contains(&format!(" {flag} ")));
                *flags = kept.join(" ");
            }
        }
        notes
    }
}
