//! What may replace or remove a stored document. Either takes a [`Warrant`], and only [`warrant`] makes one of evidence.

use std::ops::Deref;

use super::policy::{KeyKind, Mode};
use super::stored::DocumentId;

/// Why a stored document is thought to be out of date.
#[derive(Clone, Copy, Debug)]
pub enum Evidence {
    Declared(Declared),
    Guessed(Guessed),
}

/// What follows from the user's own words.
#[derive(Clone, Copy, Debug)]
pub enum Declared {
    /// Another version has its `--key`.
    Key,
    /// A document that `--deleted` marks has its key.
    Deletion,
    /// It is a row that `--totals skip` leaves out.
    Totals,
    /// `--allow-removal` has answered the question about it.
    Removal,
    /// `restore` names a load after which it was another, or was not there.
    Restore,
    /// The input lacks it, which counts if the mode says that the input is complete.
    Absence {
        /// `--append` has put it out of reach of `--sync`.
        is_kept: bool,
    },
}

/// What denest has concluded from the data.
#[derive(Clone, Copy, Debug)]
pub enum Guessed {
    /// Its source has another document with its natural id, and no id there repeats.
    NaturalId {
        /// The values of the two can be read, to see whether the ids have only started again.
        can_compare: bool,
    },
    /// Another document has the key that `--tidy` chose.
    Key {
        /// The stored one is another source's.
        is_anothers: bool,
    },
    /// A later event of its change feed has the key that `--tidy` chose.
    FeedKey,
    /// It was the last row of a log, which now goes on within that row.
    CutRow,
    /// It has come again under another type, and is added to that type's table.
    TypeChange,
}

/// Proof that a replacement or a removal has been weighed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Warrant(());

impl Warrant {
    /// For a document that gives way to its own content, as when it is mended.
    pub const NOTHING_LOST: Self = Self(());
}

/// Whether a load in this mode may act on the evidence.
#[inline]
pub fn warrant(evidence: Evidence, mode: Mode) -> Option<Warrant> {
    let is_enough = match evidence {
        Evidence::Declared(Declared::Absence { is_kept }) => {
            mode == Mode::Replace || (mode == Mode::Sync && !is_kept)
        }
        Evidence::Declared(_) => true,
        Evidence::Guessed(Guessed::NaturalId { can_compare }) => {
            can_compare && mode != Mode::Append
        }
        Evidence::Guessed(Guessed::Key { is_anothers }) => {
            mode == Mode::Replace || (mode != Mode::Append && !is_anothers)
        }
        Evidence::Guessed(Guessed::FeedKey | Guessed::TypeChange) => true,
        Evidence::Guessed(Guessed::CutRow) => mode == Mode::Append,
    };
    is_enough.then_some(Warrant(()))
}

impl Evidence {
    /// That the input lacks a document which nothing protects.
    pub const ABSENCE: Self = Self::Declared(Declared::Absence { is_kept: false });

    /// That two documents have the same key.
    pub fn of_key(kind: KeyKind, is_anothers: bool) -> Self {
        match kind {
            KeyKind::Declared => Self::Declared(Declared::Key),
            KeyKind::GuessedForFeed => Self::Guessed(Guessed::FeedKey),
            KeyKind::Guessed => Self::Guessed(Guessed::Key { is_anothers }),
        }
    }
}

/// Documents that may go. None gets in without a warrant.
#[derive(Clone, Debug, Default)]
pub struct Removals(Vec<DocumentId>);

impl Removals {
    /// Empty if the evidence is not enough.
    pub fn of(documents: Vec<DocumentId>, evidence: Evidence, mode: Mode) -> Self {
        warrant(evidence, mode).map_or_else(Self::default, |_| Self(documents))
    }

    pub fn push(&mut self, document: DocumentId, _: Warrant) {
        self.0.push(document);
    }

    /// Adds the others, and leaves them all in stored order.
    pub fn join<'a>(&mut self, others: impl IntoIterator<Item = &'a Self>) {
        self.0.extend(others.into_iter().flat_map(|other| &other.0));
        self.0.sort_unstable();
        self.0.dedup();
    }

    pub fn retain(&mut self, goes: impl Fn(DocumentId) -> bool) {
        self.0.retain(|&document| goes(document));
    }

    /// They must be in stored order.
    pub fn has(&self, document: DocumentId) -> bool {
        self.0.binary_search(&document).is_ok()
    }
}

impl Deref for Removals {
    type Target = [DocumentId];

    fn deref(&self) -> &[DocumentId] {
        &self.0
    }
}
