//! Which objects are maps, whose keys are data, and which are records, whose keys are field names.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// What the objects at a site are. Ids depend on it, so an object that is stored keeps what it was taken for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MapChoice {
    Record,
    Map,
    /// Only empty ones have come. They are records, and the first load with keys there decides for the rest.
    Open,
    MapUnlessEmpty,
}

impl MapChoice {
    /// `None` while that is not settled.
    #[inline]
    pub fn is_map(self, is_empty: bool) -> Option<bool> {
        match self {
            Self::Record => Some(false),
            Self::Map => Some(true),
            Self::Open => is_empty.then_some(false),
            Self::MapUnlessEmpty => Some(!is_empty),
        }
    }
}

/// The choice for each site met so far, by the site's name.
pub type MapChoices = BTreeMap<String, MapChoice>;
