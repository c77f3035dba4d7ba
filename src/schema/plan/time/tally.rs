//! Whether all the strings at a path are times of one kind.

use serde::{Deserialize, Serialize};

use super::iso::{IsoSpelling, fraction};
use super::moment::TimeKind;

/// The kinds of time that a destination has a type for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum TimeTypes {
    #[default]
    None,
    /// As in Delta, where a local timestamp needs a protocol that old readers refuse.
    WithoutLocal,
    All,
}

impl TimeTypes {
    pub fn has(self, kind: TimeKind) -> bool {
        self == Self::All || (self == Self::WithoutLocal && kind != TimeKind::Local)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
enum SeenTimes {
    /// Empty strings do not count.
    #[default]
    Nothing,
    Only(TimeKind),
    Other,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TimeTally {
    seen: SeenTimes,
    /// A string may be a timestamp that microseconds do not hold.
    pub has_nanoseconds: bool,
}

impl TimeTally {
    /// After one string that is no time, it parses no other.
    #[inline]
    pub fn add(&mut self, text: &[u8], wanted: TimeTypes) {
        if let Some(finest) = fraction(text).get(6..) {
            self.has_nanoseconds |= finest.iter().any(|&digit| digit != b'0');
        }
        if self.seen == SeenTimes::Other || text.is_empty() {
            return;
        }
        match IsoSpelling::read(text) {
            Some((moment, _)) if wanted.has(moment.kind) => self.see(SeenTimes::Only(moment.kind)),
            _ => self.add_other(),
        }
    }

    #[inline(always)]
    pub fn add_other(&mut self) {
        self.seen = SeenTimes::Other;
    }

    fn see(&mut self, seen: SeenTimes) {
        if self.seen == SeenTimes::Nothing {
            self.seen = seen;
        } else if seen != self.seen && seen != SeenTimes::Nothing {
            self.add_other();
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.see(other.seen);
        self.has_nanoseconds |= other.has_nanoseconds;
    }

    /// The kind that all the strings have, if there are any.
    pub fn only_kind(self) -> Option<TimeKind> {
        match self.seen {
            SeenTimes::Only(kind) => Some(kind),
            SeenTimes::Nothing | SeenTimes::Other => None,
        }
    }

    /// Whether a column of this kind holds all the strings.
    pub fn fits(self, kind: TimeKind) -> bool {
        self.seen == SeenTimes::Nothing || self.seen == SeenTimes::Only(kind)
    }
}
