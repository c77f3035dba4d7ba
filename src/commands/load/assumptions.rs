//! A load into a temporary database has no later load to decide for, so it makes a note where another would ask.

use crate::base::advice::shell_words;
use crate::base::error::{Choice, Error, Question, Result};
use crate::reconcile::{Mode, Policy, SourceIndex};
use crate::schema::notes::Note;

/// Changes the policy so that the question does not come again, or fails with it.
pub fn assume_answer(question: Error, policy: &mut Policy, source_count: usize) -> Result<Note> {
    let sources = Vec::from_iter((0..source_count).map(SourceIndex::new));
    let only_adds = |&source: &SourceIndex| policy.mode_of(source) == Mode::Append;
    let keeps_both = |choice: &&Choice| choice.gives("--append") || choice.gives("keep");
    let assumption = match question.question() {
        Some(Question::FileOrderUnclear { .. }) if !policy.ages.is_empty() => {
            policy.ages.clear();
            "the file that is read later wins, unless --file-order or --newest says otherwise"
                .into()
        }
        Some(
            Question::SameId { .. }
            | Question::SameKey { .. }
            | Question::EqualDocuments { .. }
            | Question::SameList { .. }
            | Question::GuessedKeyRepeats { .. },
        ) if !sources.iter().all(only_adds) => {
            policy.append_from(sources);
            match question.choices().iter().find(|choice| !keeps_both(choice)) {
                Some(other) => format!("both count, unless you add {}", shell_words(&other.flags)),
                None => "both count".to_owned(),
            }
        }
        _ => return Err(question),
    };
    Ok(Note::Assumed {
        question: question.to_string(),
        assumption,
    })
}
