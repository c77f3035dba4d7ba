//! What a dry run lists in place of stopping at the first bad document.

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

use super::failure::{Error, ErrorKind};
use super::question::Question;
use crate::base::words::counted;

/// Each way in which documents are bad, in the order in which they were met.
#[derive(Default, Serialize, Deserialize)]
pub struct Violations(IndexMap<String, Occurrences>);

#[derive(Serialize, Deserialize)]
struct Occurrences {
    documents: u64,
    /// The source and the line.
    first: Option<(String, u64)>,
}

impl Violations {
    /// Whether an error is the fault of a document, so that the others can still be checked.
    pub fn can_list(error: &Error) -> bool {
        error.kind() == ErrorKind::Input
            || matches!(
                error.question(),
                Some(Question::SchemaFrozen | Question::ListHasSeveral { .. })
            )
    }

    /// The ways in which the document behind an error is bad.
    pub fn causes_of(error: &Error) -> IndexSet<String> {
        match error.violations() {
            [] => IndexSet::from([without_value(error.message())]),
            causes => causes.iter().cloned().collect(),
        }
    }

    /// Counts one bad document.
    pub fn add(&mut self, error: &Error) {
        for cause in Self::causes_of(error) {
            let occurrences = self.0.entry(cause).or_insert_with(|| Occurrences {
                documents: 0,
                first: error.place().map(|at| (at.source.clone(), at.line)),
            });
            occurrences.documents += 1;
        }
    }

    #[cfg(feature = "delta")]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds those of a later part of the input, whose lines count from `lines_before`.
    #[cfg(feature = "delta")]
    pub fn append(&mut self, later: Self, lines_before: u64) {
        for (cause, Occurrences { documents, first }) in later.0 {
            let occurrences = self.0.entry(cause).or_insert(Occurrences {
                documents: 0,
                first: first.map(|(source, line)| (source, line + lines_before)),
            });
            occurrences.documents += documents;
        }
    }

    /// Of two errors, the one that is to head the list. A question has choices, and an exit status of its own.
    pub fn head(earlier: Option<Error>, later: Error) -> Error {
        let leads = |earlier: &Error| earlier.question().is_some() || later.question().is_none();
        earlier.filter(leads).unwrap_or(later)
    }

    /// The error of one document, with the list in place of its hints.
    pub fn under(self, head: Error) -> Error {
        let line = |(cause, Occurrences { documents, first }): (String, Occurrences)| {
            let count = counted(documents, "document", "documents");
            match first {
                Some((source, line)) => format!("{cause}: {count}, first at {source}:{line}"),
                None => format!("{cause}: {count}"),
            }
        };
        listing(head, self.0.into_iter().map(line).collect())
    }

    /// One error for two that `under` has made.
    pub fn join(earlier: Option<Error>, later: Error) -> Error {
        let lists = earlier.iter().chain([&later]);
        let lines = lists.flat_map(Error::violations).cloned().collect();
        listing(Self::head(earlier, later), lines)
    }
}

fn listing(head: Error, lines: Vec<String>) -> Error {
    head.with_hints(lines.clone()).with_violations(lines)
}

/// The values that one `--type` cannot convert are one violation.
fn without_value(message: &str) -> String {
    let parts = message
        .split_once(": ")
        .zip(message.rsplit_once(" will not convert"));
    match parts {
        Some(((field, _), (_, to))) => format!("{field} will not convert{to}"),
        None => message.to_owned(),
    }
}
