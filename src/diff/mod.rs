//! What differs between two sets of documents: which are versions of each other, and how those differ.

mod alignment;
mod change;
mod elements;
mod pairing;
mod records;
mod table;
mod texts;
mod values;

pub use change::{ChangeKind, ChangedDocument, ValueChange};
pub use pairing::{Candidate, DocumentPair, NEW, OLD, Pairing};
pub use records::{DiffFormat, RecordWriter};
pub use table::{PairedDocuments, TableDiff};
pub use texts::DocumentTexts;
