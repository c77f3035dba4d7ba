//! Which objects are maps, whose keys are data, and which are records, whose keys are field names.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::path::Path;
use crate::base::error::{Error, Result};

/// What the objects at a site are. Ids depend on it, so an object that is stored keeps what it was taken for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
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

/// A site is a key after the key around it, and the number of arrays and maps since. Catalogs store these names.
pub fn site_name(keys: &Path, depth: usize) -> String {
    format!("{keys} {depth}")
}

pub fn site_of(name: &str) -> Result<(Path, usize)> {
    let parts = name.rsplit_once(' ');
    let site = parts.and_then(|(keys, depth)| keys.parse().ok().zip(depth.parse().ok()));
    site.ok_or_else(|| {
        Error::database(format!(
            "the catalog has a map at `{name}`, which is no place"
        ))
    })
}
