//! What the rules and map choices make of a value at each path, worked out once a path.
//!
//! The inferrer walks a survey with this, and the shredder a document, so the two cannot disagree.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use index_vec::IndexVec;
use indexmap::IndexSet;

use super::definition::Plan;
use super::scalar::DateForm;
use super::spread::short_length;
use super::state::{KeyId, PathState, ROOT_STATE, Site, StateId};
use super::table_key::{Nesting, TableKey, TableRole};
use super::treatment::{Treatment, ValueKind};
use crate::base::value::is_same;
use crate::json::{NodeId, Tree, string};
use crate::rules::{
    ColumnType, MapChoices, Matcher, Names, Path, PathRule, Progress, Step, site_name,
};

/// No key is this byte, so only a wildcard matches it.
pub const NO_KEY: &[u8] = b"\xFF";

pub struct PathStates {
    pub maps: MapChoices,
    matcher: Matcher<PathRule>,
    naming: Names,
    max_depth: Option<usize>,
    dates: DateForm,
    numeric_columns: foldhash::HashSet<Vec<u8>>,
    /// For each `carry` rule.
    carried_types: Vec<Option<ColumnType>>,
    states: IndexVec<StateId, PathState>,
    members: HashTable<(StateId, Box<[u8]>, StateId)>,
    entries: HashMap<(StateId, Progress), StateId>,
    hasher: RandomState,
    table_keys: IndexSet<TableKey, RandomState>,
}

impl std::ops::Index<StateId> for PathStates {
    type Output = PathState;

    fn index(&self, state: StateId) -> &PathState {
        &self.states[state]
    }
}

impl PathStates {
    pub fn new(plan: &Plan) -> Self {
        let types = plan.types();
        let carried = plan.rules.carry.iter();
        let mut states = Self {
            carried_types: carried.map(|path| types.get(path).copied()).collect(),
            maps: plan.maps.clone(),
            matcher: plan.matcher(|action| !action.reshapes() && action != PathRule::Carry),
            naming: plan.rules.names.unwrap_or_default(),
            max_depth: plan.rules.max_depth,
            dates: plan.dates,
            numeric_columns: plan.column_kinds.columns_with_missing_marks(),
            states: IndexVec::new(),
            members: HashTable::new(),
            entries: HashMap::default(),
            hasher: RandomState::default(),
            table_keys: IndexSet::default(),
        };
        let table = states.key_id(TableKey::root());
        let start = states.matcher.start();
        let root = PathState::new(&states.matcher, start, Site::default(), table);
        states.states.push(PathState {
            keeps_json: false,
            is_list: false,
            flattens_list: false,
            record: Treatment::Record,
            ..root
        });
        states
    }

    pub fn count(&self) -> usize {
        self.states.len()
    }

    pub fn table_key(&self, table: KeyId) -> &TableKey {
        &self.table_keys[table.index()]
    }

    fn key_id(&mut self, key: TableKey) -> KeyId {
        KeyId::new(self.table_keys.insert_full(key).0)
    }

    fn child_table(&mut self, holder: KeyId, keys: &Path, role: TableRole) -> KeyId {
        self.key_id(self.table_key(holder).child(keys, role, self.naming))
    }

    /// The table of the shared rows that the rows at a state point to.
    pub fn shared_table(&mut self, state: StateId) -> KeyId {
        self.key_id(self.table_key(self.states[state].table).shared())
    }

    /// Whether every scalar member of the object here is stored as it is.
    #[inline]
    pub fn is_unruled(&self, state: StateId) -> bool {
        self.states[state].progress.is_dead()
            && (state != ROOT_STATE || self.numeric_columns.is_empty())
    }

    #[inline]
    pub fn member(&mut self, object: StateId, key: &[u8]) -> StateId {
        let hash = self.hasher.hash_one((object, key));
        match self.members.find(hash, |(parent, known, _)| {
            *parent == object && is_same(known, key)
        }) {
            Some(&(_, _, state)) => state,
            None => self.new_member(object, key, hash),
        }
    }

    #[cold]
    fn new_member(&mut self, object: StateId, key: &[u8], hash: u64) -> StateId {
        let holder = match self.states[object].record {
            Treatment::Inline => self.states[object].holder,
            Treatment::Shared => self.shared_table(object),
            _ => self.states[object].table,
        };
        let parent = &self.states[object];
        let site = Site {
            outer: parent.site.key.clone(),
            key: Some(key.to_vec()),
            depth: 0,
        };
        let progress = self.matcher.step(&parent.progress, key);
        let mut state = PathState::new(&self.matcher, progress, site, holder);
        if parent.record == Treatment::Inline {
            state.keys = parent.keys.clone();
            state.key_list = [&parent.key_list[..], b","].concat();
            if state.record == Treatment::Record && !state.refuses_flattening {
                state.record = Treatment::Inline;
            }
        }
        state.keys.steps.push(Step::Key(key.to_vec()));
        string::write_quoted(key, &mut state.key_list);
        state.level = parent.level + 1;
        state.conversion.has_missing_marks = object == ROOT_STATE && self.is_numeric_column(key);
        let below = self.matcher.step(&state.progress, NO_KEY);
        let shares_entries = self
            .matcher
            .matches(&below)
            .any(|(_, action)| *action == PathRule::Share);
        let role = if state.record == Treatment::Shared || shares_entries {
            TableRole::Link
        } else {
            TableRole::Child
        };
        state.table = self.child_table(state.holder, &state.keys, role);
        let state = self.states.push(state);
        let hasher = &self.hasher;
        self.members
            .insert_unique(hash, (object, key.into(), state), |(parent, key, _)| {
                hasher.hash_one((*parent, &**key))
            });
        state
    }

    /// What the field of a `carry` rule is converted to.
    pub fn carried_type(&self, rule: usize) -> Option<ColumnType> {
        self.carried_types[rule]
    }

    /// Whether a member of the document is a table's column of numbers.
    pub fn is_numeric_column(&self, key: &[u8]) -> bool {
        self.numeric_columns.contains(key)
    }

    /// The state of an array's elements or a map's entries. They are rows, so they are never inline.
    fn inner(&mut self, container: StateId, progress: Progress) -> StateId {
        let mut table = self.states[container].table;
        if container == ROOT_STATE {
            table = self.child_table(table, &Path::default(), TableRole::Child);
        }
        let outer = &self.states[container];
        let mut state = PathState::new(&self.matcher, progress, outer.site.clone(), table);
        state.site.depth += 1;
        if state.record == Treatment::Inline {
            state.record = Treatment::Record;
        }
        state.is_list = false;
        state.flattens_list = false;
        state.level = outer.level + usize::from(outer.site.depth > 0 || container == ROOT_STATE);
        self.states.push(state)
    }

    #[inline]
    pub fn element(&mut self, array: StateId) -> StateId {
        if let Some(state) = self.states[array].element {
            return state;
        }
        let state = if self.states[array].flattens_list {
            // The one element takes the place of its list.
            self.states.push(PathState {
                flattens_list: false,
                ..self.states[array].clone()
            })
        } else {
            self.inner(array, self.states[array].progress.clone())
        };
        self.states[array].element = Some(state);
        state
    }

    pub fn entry(&mut self, map: StateId, key: &[u8]) -> StateId {
        if let Some(state) = self.states[map].entry {
            return state;
        }
        let place = (map, self.matcher.step(&self.states[map].progress, key));
        if let Some(&state) = self.entries.get(&place) {
            return state;
        }
        let state = self.inner(map, place.1.clone());
        self.states[state].is_keyed_list = self.states[map].has_keyed_lists;
        self.entries.insert(place, state);
        if self.states[map].progress.is_dead() {
            self.states[map].entry = Some(state);
        }
        state
    }

    /// The state of a map's entries whose key no rule names.
    pub fn any_entry(&mut self, map: StateId) -> StateId {
        self.entry(map, NO_KEY)
    }

    /// The table of the rows for a container's elements or entries.
    pub fn inner_table(&mut self, container: StateId) -> KeyId {
        let element = self.element(container);
        self.states[element].table
    }

    /// How a row leads to the rows of a container, and their table. The container is a member of the row, or else
    /// the row's own value.
    #[inline]
    pub fn link(
        &mut self,
        state: StateId,
        treatment: Treatment,
        is_member: bool,
    ) -> (Nesting, KeyId) {
        match treatment {
            Treatment::Single => (Nesting::Object, self.inner_table(state)),
            Treatment::Array => (Nesting::Array, self.inner_table(state)),
            Treatment::Map => (Nesting::Map, self.inner_table(state)),
            Treatment::Shared if !is_member => (Nesting::Shared, self.shared_table(state)),
            _ => (Nesting::Object, self.states[state].table),
        }
    }

    /// What becomes of a value, or `None` for an object that could yet be a map or a record.
    #[inline]
    pub fn settled_treatment(&mut self, state: StateId, kind: ValueKind) -> Option<Treatment> {
        let here = &self.states[state];
        if here.keeps_json && kind != ValueKind::Null {
            return Some(Treatment::Json);
        }
        if here.is_list
            && !matches!(kind, ValueKind::Null | ValueKind::Array)
            && self.max_depth.is_none_or(|most| here.level <= most)
        {
            return Some(Treatment::Single);
        }
        if matches!(kind, ValueKind::Null | ValueKind::Scalar) {
            return Some(Treatment::Column(here.conversion));
        }
        // An array directly inside an array or a map puts its elements one level further down.
        let level =
            here.level + usize::from(kind == ValueKind::Array && here.keys.steps.is_empty());
        if state != ROOT_STATE && self.max_depth.is_some_and(|most| level > most) {
            return Some(Treatment::Json);
        }
        if kind == ValueKind::Array {
            return Some(if here.flattens_list {
                Treatment::FlattenedList
            } else if here.is_keyed_list {
                Treatment::KeyedList
            } else if here.spreads {
                Treatment::Spread
            } else {
                Treatment::Array
            });
        }
        let is_empty = kind == ValueKind::EmptyObject;
        if here
            .choice
            .and_then(|choice| choice.is_map(is_empty))
            .is_none()
        {
            self.states[state].choice = self.maps.get(&self.site(state)).copied();
        }
        let here = &self.states[state];
        Some(if here.choice?.is_map(is_empty)? {
            Treatment::Map
        } else {
            here.record
        })
    }

    /// What becomes of a value. An object that nothing has been decided about is a record.
    #[inline]
    pub fn treatment(&mut self, state: StateId, kind: ValueKind) -> Treatment {
        self.settled_treatment(state, kind)
            .unwrap_or(self.states[state].record)
    }

    /// What becomes of one value of a document. Unlike its kind, that tells whether an array is short.
    #[inline(always)]
    pub fn treatment_of(&mut self, state: StateId, tree: &Tree, node: NodeId) -> Treatment {
        match self.treatment(state, ValueKind::of(tree, node, self.dates)) {
            Treatment::Spread if short_length(tree, node).is_none() => Treatment::Array,
            treatment => treatment,
        }
    }

    /// The last keys on the way to a state.
    pub fn name(&self, state: StateId) -> Path {
        let Site { outer, key, .. } = &self.states[state].site;
        Path::of_keys(outer.iter().chain(key))
    }

    pub fn site(&self, state: StateId) -> String {
        site_name(&self.name(state), self.states[state].site.depth)
    }
}
