//! What the user has said about a re-load.

use foldhash::HashMap;

use super::incoming::SourceIndex;
use crate::input::naming::FileAge;
use crate::rules::Duplicates;

/// What a load does about stored documents that it does not bring.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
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
    pub is_keyed: bool,
    /// `--tidy` chose the key, so two documents that share it may be different things.
    pub is_key_guessed: bool,
    pub allows_removal: bool,
    pub duplicates: Option<Duplicates>,
    /// One for each file, unless their order is not to be questioned.
    pub ages: Vec<FileAge>,
    /// The root table's name, which tells its own key from that of another table.
    pub table: String,
    /// The sources for which the user has said something else.
    pub exceptions: HashMap<SourceIndex, SourcePolicy>,
}

impl Policy {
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

    /// Makes a source only add.
    pub fn append_from(&mut self, source: SourceIndex) {
        let own = SourcePolicy {
            mode: Mode::Append,
            allows_removal: false,
        };
        self.exceptions.insert(source, own);
    }
}
