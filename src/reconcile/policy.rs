//! What the user has said about a re-load.

use foldhash::HashMap;
use index_vec::IndexVec;
use serde::{Deserialize, Serialize};

use super::incoming::SourceIndex;
use super::tally::WholeSource;
use crate::input::naming::FileAge;
use crate::rules::{Duplicates, Rules};

/// What a load does about stored documents that it does not bring.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Mode {
    /// They stay. A load that could mean two things fails as a decision.
    #[default]
    Merge,
    /// Nothing without a declared key is replaced, and a later `Sync` leaves the earlier documents alone.
    Append,
    /// Those that these sources held and hold no longer are removed, unless another source has them.
    Sync,
    /// All are removed.
    Replace,
}

impl Mode {
    pub(crate) fn removes(self) -> bool {
        matches!(self, Mode::Sync | Mode::Replace)
    }
}

/// Who has chosen a table's key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyKind {
    Declared,
    /// `--tidy` has, so two documents that share it may be different things.
    Guessed,
    /// `--tidy` has, for a change feed. Its events are versions of one another, whatever their files.
    GuessedForFeed,
}

impl KeyKind {
    /// `None` if there is no key.
    pub fn of(rules: &Rules) -> Option<Self> {
        let kind = match (rules.marks.guessed_key, rules.envelope) {
            (false, _) => Self::Declared,
            (true, None) => Self::Guessed,
            (true, Some(_)) => Self::GuessedForFeed,
        };
        (!rules.key.is_empty()).then_some(kind)
    }
}

/// The part of a [`Policy`] that can differ between the sources of a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourcePolicy {
    pub mode: Mode,
    pub allows_removal: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// That of the table. A source may have another, unless this is `Replace`.
    pub mode: Mode,
    pub key: Option<KeyKind>,
    pub allows_removal: bool,
    /// The table has only the documents of one type, so a loss says little until all the types are added up.
    pub has_one_type: bool,
    pub duplicates: Option<Duplicates>,
    /// One for each file, unless their order is not to be questioned.
    pub ages: Vec<FileAge>,
    /// The root table's name, which tells its own key from that of another table.
    pub table: String,
    /// The sources for which the user has said something else.
    pub exceptions: HashMap<SourceIndex, SourcePolicy>,
    /// Set where the documents are only one partition's. The questions are then left to whoever adds up the counts.
    pub whole_sources: Option<IndexVec<SourceIndex, WholeSource>>,
    /// Set once `wanted::latest_holder_may_do` has proved wrong.
    pub needs_all_holders: bool,
}

impl Policy {
    /// That of a load which says nothing but its rules.
    pub fn new(table: &str, rules: &Rules) -> Self {
        Self {
            key: KeyKind::of(rules),
            has_one_type: rules.type_field().is_some(),
            duplicates: rules.duplicates,
            table: table.to_owned(),
            ..Self::default()
        }
    }

    pub fn is_keyed(&self) -> bool {
        self.key.is_some()
    }

    pub fn is_partition(&self) -> bool {
        self.whole_sources.is_some()
    }

    pub fn whole_source(&self, source: SourceIndex) -> Option<WholeSource> {
        Some(self.whole_sources.as_ref()?[source])
    }

    pub fn mode_of(&self, source: SourceIndex) -> Mode {
        match self.exceptions.get(&source) {
            Some(own) if self.mode != Mode::Replace => own.mode,
            _ => self.mode,
        }
    }

    pub fn allows_removal_by(&self, source: SourceIndex) -> bool {
        let own = self.exceptions.get(&source);
        self.allows_removal || own.is_some_and(|own| own.allows_removal)
    }

    /// Whether the table or any source has this mode.
    pub fn has_mode(&self, mode: Mode) -> bool {
        self.mode == mode || self.exceptions.values().any(|own| own.mode == mode)
    }

    /// Makes these sources only add.
    pub fn append_from(&mut self, sources: Vec<SourceIndex>) {
        let own = SourcePolicy {
            mode: Mode::Append,
            allows_removal: false,
        };
        for source in sources {
            self.exceptions.insert(source, own);
        }
    }
}
