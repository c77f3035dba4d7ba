//! What the rules say about the values at one path.

use index_vec::define_index_type;

use super::scalar::Conversion;
use super::treatment::Treatment;
use crate::rules::{MapChoice, Matcher, Path, PathRule, Progress};

define_index_type! {
    pub struct StateId = u32;
}

define_index_type! {
    /// A `TableKey` that these states have met.
    #[derive(Default)]
    pub struct KeyId = u32;
}

pub const ROOT_STATE: StateId = StateId::from_raw_unchecked(0);

/// Objects at one site are all maps or all records. A site is a key, the key around it, and the
/// number of arrays and maps since, so that a recursive structure has few.
#[derive(Clone, Debug, Default)]
pub(super) struct Site {
    pub(super) outer: Option<Vec<u8>>,
    pub(super) key: Option<Vec<u8>>,
    pub(super) depth: usize,
}

#[derive(Clone, Debug, Default)]
pub struct PathState {
    /// The keys from the row that holds the value; empty for the document, an element or an entry.
    pub keys: Path,
    /// A line feed, and `keys` as a JSON array without its closing bracket.
    pub key_list: Vec<u8>,
    /// The table of the row that holds it.
    pub holder: KeyId,
    /// The table of its own rows.
    pub table: KeyId,
    pub(super) progress: Progress,
    pub(super) site: Site,
    pub(super) level: usize,
    pub(super) keeps_json: bool,
    pub(super) spreads: bool,
    pub(super) is_list: bool,
    pub(super) flattens_list: bool,
    /// Its maps have a row for each element of their lists.
    pub has_keyed_lists: bool,
    /// It is that of the entries of such a map.
    pub(super) is_keyed_list: bool,
    pub(super) refuses_flattening: bool,
    pub(super) conversion: Conversion,
    /// What an object that is no map becomes.
    pub(super) record: Treatment,
    pub(super) choice: Option<MapChoice>,
    /// A rule says whether its objects are maps.
    pub has_map_rule: bool,
    pub(super) element: Option<StateId>,
    /// Stands for every entry, where no rule could tell their keys apart.
    pub(super) entry: Option<StateId>,
}

impl PathState {
    /// A state with the rules that match at it. A rule that names its target overrules map detection.
    pub(super) fn new(
        matcher: &Matcher<PathRule>,
        progress: Progress,
        site: Site,
        table: KeyId,
    ) -> Self {
        let mut state = Self {
            key_list: b"\n[".to_vec(),
            holder: table,
            table,
            progress: progress.clone(),
            site,
            ..Self::default()
        };
        let mut as_map = false;
        let mut as_record = false;
        for (path, action) in matcher.matches(&progress) {
            match action {
                PathRule::KeepJson => state.keeps_json = true,
                PathRule::Spread => state.spreads = true,
                PathRule::AsList => state.is_list = true,
                PathRule::NoFlatten => state.refuses_flattening = true,
                PathRule::Type(to) => state.conversion.to = Some(*to),
                PathRule::Map => as_map = true,
                PathRule::MapOfLists => {
                    as_map = true;
                    state.has_keyed_lists = true;
                }
                PathRule::NoMap => as_record = true,
                PathRule::Share => state.record = Treatment::Shared,
                PathRule::Flatten | PathRule::FlattenList if state.record == Treatment::Record => {
                    state.record = Treatment::Inline
                }
                _ => {}
            }
            state.flattens_list |= *action == PathRule::FlattenList;
            if matches!(action, PathRule::Share | PathRule::Flatten) && path.ends_in_key() {
                state.choice = Some(MapChoice::Record);
            }
        }
        state.is_list &= !state.flattens_list;
        if state.refuses_flattening && state.record == Treatment::Inline {
            state.record = Treatment::Record;
        }
        if as_record {
            state.choice = Some(MapChoice::Record);
        } else if as_map {
            state.choice = Some(MapChoice::Map);
        }
        state.has_map_rule = state.choice.is_some();
        state
    }
}
