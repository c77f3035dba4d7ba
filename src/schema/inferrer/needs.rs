//! Walks a survey as the shredder will walk its documents, and lists what their rows need.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::carried::{Carried, find_carried};
use super::maps::is_map;
use super::need::{TableNeeds, stored_values};
use crate::rules::{Path, SchemaMode, Step};
use crate::schema::plan::{
    Census, KeyId, MapChoice, MapChoices, Nesting, PathStates, Plan, ROOT_STATE, StateId,
    Treatment, ValueKind, element_keys,
};
use crate::schema::survey::{Node, Survey};

pub struct Needs {
    /// The states of the paths, with the map choices that the walk has made.
    pub states: PathStates,
    pub tables: HashMap<KeyId, TableNeeds>,
    /// A node whose keys were only sampled is a record.
    pub lacks_keys: bool,
    /// Where the plan has records and these documents have maps, each with the table of the records' fields.
    pub mistaken_maps: Vec<(Path, KeyId)>,
}

struct NodeVisit<'s> {
    state: StateId,
    node: &'s Node,
    path: Path,
    position: Vec<u32>,
    /// The node's nulls and arrays are not meant: the rest stand in for lists, and this is their elements' state.
    is_single: bool,
    /// What the rows that hang below it get a copy of.
    carried: Vec<&'s Carried<'s>>,
}

impl<'s> NodeVisit<'s> {
    /// The visit of a node inside this one. Elements have the path of their array, and so no step.
    fn below(&self, state: StateId, node: &'s Node, step: Option<Step>) -> Self {
        let mut path = self.path.clone();
        path.steps.extend(step);
        Self {
            state,
            node,
            path,
            position: Vec::new(),
            is_single: false,
            carried: self.carried.clone(),
        }
    }
}

impl Needs {
    /// Goes level by level, since what an object is decides the sites inside it.
    pub fn of(plan: &Plan, survey: &Survey) -> Self {
        let carried = find_carried(plan, survey);
        let mut needs = Self {
            states: PathStates::new(plan),
            tables: HashMap::default(),
            lacks_keys: false,
            mistaken_maps: Vec::new(),
        };
        let mut level = vec![NodeVisit {
            state: ROOT_STATE,
            node: &survey.root,
            path: Path::default(),
            position: Vec::new(),
            is_single: false,
            carried: Vec::new(),
        }];
        let are_rows = plan.column_kinds.names().next().is_some() && plan.rules.records.is_none();
        // A pinned record is as good as declared.
        let mut detected = plan.maps.clone();
        for site in plan
            .rules
            .pinned
            .iter()
            .flat_map(|pinned| pinned.maps().into_keys())
        {
            detected.remove(&site);
        }
        while !level.is_empty() {
            if plan.schema_mode() == SchemaMode::Evolve {
                needs.choose_maps(plan, &level, are_rows);
                needs.find_mistaken_maps(plan, &detected, &level, are_rows);
            }
            let mut next = Vec::new();
            for visit in &mut level {
                let begins_here = |carried: &&Carried| std::ptr::eq(carried.scope, visit.node);
                visit.carried.extend(carried.iter().filter(begins_here));
                needs.visit(visit, &mut next);
            }
            level = next;
        }
        needs
    }

    /// `are_rows` says that the documents are the rows of a table, whose columns are fields whatever their names.
    fn choose_maps(&mut self, plan: &Plan, level: &[NodeVisit], are_rows: bool) {
        let mut sites: BTreeMap<String, (bool, Vec<&Node>)> = BTreeMap::new();
        let mut declared = BTreeMap::new();
        for visit in level {
            let NodeVisit { state, node, .. } = *visit;
            let kind = if node.counts.objects > 0 {
                ValueKind::Object
            } else {
                ValueKind::EmptyObject
            };
            let has_objects = node.counts.objects + node.counts.empty_objects > 0;
            if has_objects && self.states.settled_treatment(state, kind).is_none() {
                let is_map = plan.column_kinds.declared.is_map(&visit.path);
                declared.extend(is_map.map(|is_map| (self.states.site(state), is_map)));
                sites
                    .entry(self.states.site(state))
                    .or_insert((state == ROOT_STATE, Vec::new()))
                    .1
                    .push(node);
            }
        }
        for (site, (is_root, nodes)) in sites {
            let declared = declared.get(&site).copied();
            let is_map = || declared.unwrap_or_else(|| is_map(&nodes, is_root));
            let choice = if declared.is_none() && nodes.iter().all(|node| node.counts.objects == 0)
            {
                MapChoice::Open
            } else if (is_root && are_rows) || !is_map() {
                MapChoice::Record
            } else if self.states.maps.contains_key(&site) {
                MapChoice::MapUnlessEmpty
            } else {
                MapChoice::Map
            };
            self.states.maps.insert(site, choice);
        }
    }

    fn find_mistaken_maps(
        &mut self,
        plan: &Plan,
        detected: &MapChoices,
        level: &[NodeVisit],
        are_rows: bool,
    ) {
        for visit in level {
            let NodeVisit { state, node, .. } = *visit;
            let is_detected_record = node.counts.objects > 0
                && !(are_rows && state == ROOT_STATE)
                && !self.states[state].has_map_rule
                && plan.column_kinds.declared.is_map(&visit.path) != Some(false)
                && detected.get(&self.states.site(state)) == Some(&MapChoice::Record);
            let table = match self.states.treatment(state, ValueKind::Object) {
                Treatment::Record => self.states[state].table,
                Treatment::Inline => self.states[state].holder,
                _ => continue,
            };
            if is_detected_record && is_map(&[node], state == ROOT_STATE) {
                self.mistaken_maps.push((visit.path.clone(), table));
            }
        }
    }

    fn table(&mut self, table: KeyId) -> &mut TableNeeds {
        self.tables.entry(table).or_default()
    }

    fn visit<'s>(&mut self, visit: &NodeVisit<'s>, next: &mut Vec<NodeVisit<'s>>) {
        let NodeVisit { state, node, .. } = *visit;
        let mut counts = node.counts;
        if visit.is_single {
            counts.nulls = 0;
            counts.arrays = 0;
        }
        if self.states[state].keys.steps.is_empty() {
            self.table(self.states[state].table).rows += counts.total();
        }
        let kinds = [
            (ValueKind::Null, counts.nulls),
            (ValueKind::Scalar, counts.scalars()),
            (ValueKind::Array, counts.arrays),
            (ValueKind::EmptyObject, counts.empty_objects),
            (ValueKind::Object, counts.objects),
        ];
        let mut has_singles = false;
        for (kind, count) in kinds.into_iter().filter(|&(_, count)| count > 0) {
            let treatment = self.states.treatment(state, kind);
            match treatment {
                Treatment::Column(conversion) => {
                    self.add_field(visit, count, stored_values(node, kind, conversion.to))
                }
                Treatment::Json => {
                    let is_inexact = node.any(&|node| node.has_non_finite);
                    self.add_field(visit, count, (Census::of_json(count), is_inexact));
                }
                Treatment::Array => self.add_arrays(visit, count, next),
                Treatment::Spread => self.add_spread(visit, next),
                Treatment::FlattenedList => {
                    next.extend(self.elements(visit).map(|element| NodeVisit {
                        position: visit.position.clone(),
                        ..element
                    }))
                }
                Treatment::KeyedList => {
                    self.table(self.states[state].table).rows -= count;
                    next.extend(self.elements(visit));
                }
                Treatment::Single => {
                    self.add_link(visit, count, treatment);
                    has_singles = true;
                }
                Treatment::Map => {
                    let table = self.add_link(visit, count, treatment);
                    if kind == ValueKind::Object {
                        self.add_entries(visit, table, next);
                    }
                }
                Treatment::Record | Treatment::Shared | Treatment::Inline => {
                    self.add_objects(visit, count, treatment);
                    if kind == ValueKind::Object {
                        self.add_members(visit, treatment, next);
                    }
                }
            }
        }
        if has_singles {
            next.push(NodeVisit {
                is_single: true,
                ..visit.below(self.states.element(state), node, None)
            });
        }
    }

    fn add_arrays<'s>(&mut self, visit: &NodeVisit<'s>, count: u64, next: &mut Vec<NodeVisit<'s>>) {
        self.add_link(visit, count, Treatment::Array);
        next.extend(self.elements(visit));
    }

    fn elements<'s>(&mut self, visit: &NodeVisit<'s>) -> Option<NodeVisit<'s>> {
        let elements = visit.node.elements.as_ref()?;
        Some(visit.below(self.states.element(visit.state), elements, None))
    }

    /// The survey has the elements of short and long arrays together, so each place gets the types of all.
    fn add_spread<'s>(&mut self, visit: &NodeVisit<'s>, next: &mut Vec<NodeVisit<'s>>) {
        let NodeVisit { state, node, .. } = *visit;
        if node.short_arrays < node.counts.arrays {
            self.add_arrays(visit, node.counts.arrays - node.short_arrays, next);
            let table = self.states.inner_table(state);
            self.table(table).spread_elements += node.short_elements;
        }
        let element = self.states.element(state);
        let treatment = self.states.treatment(element, ValueKind::Scalar);
        let (Some(elements), Treatment::Column(conversion)) = (&node.elements, treatment) else {
            return;
        };
        let values = stored_values(elements, ValueKind::Scalar, conversion.to);
        for position in 0..node.short_length {
            let keys = element_keys(&self.states[state].keys, position.into());
            let position = [&visit.position[..], &[position.into()]].concat();
            let holder = self.table(self.states[state].holder);
            holder.add_field(keys, node.short_arrays, &position, values);
        }
    }

    fn add_field(&mut self, visit: &NodeVisit, count: u64, values: (Census, bool)) {
        let keys = self.states[visit.state].keys.clone();
        let holder = self.table(self.states[visit.state].holder);
        holder.add_field(keys, count, &visit.position, values);
    }

    /// Returns the table of the linked rows.
    fn add_link(&mut self, visit: &NodeVisit, count: u64, treatment: Treatment) -> KeyId {
        let (nesting, child) = self.states.link(visit.state, treatment, true);
        let link = (self.states[visit.state].keys.clone(), nesting, child);
        let holder = self.table(self.states[visit.state].holder);
        holder.add_link(link, count, &visit.position);
        for carried in &visit.carried {
            let copies = self.table(child).carried.entry(carried.rule).or_default();
            copies.merge(&carried.census);
        }
        child
    }

    fn add_objects(&mut self, visit: &NodeVisit, count: u64, treatment: Treatment) {
        let table = self.states[visit.state].table;
        if treatment != Treatment::Inline && !self.states[visit.state].keys.steps.is_empty() {
            self.add_link(visit, count, treatment);
            self.table(table).rows += count;
        }
        if treatment == Treatment::Shared {
            let shared = self.states.shared_table(visit.state);
            let link = (Path::default(), Nesting::Shared, shared);
            self.table(table).add_link(link, count, &[]);
            self.table(shared).rows += count;
        }
    }

    fn add_members<'s>(
        &mut self,
        visit: &NodeVisit<'s>,
        treatment: Treatment,
        next: &mut Vec<NodeVisit<'s>>,
    ) {
        self.lacks_keys |= visit.node.folded.is_some();
        let outer: &[u32] = if treatment == Treatment::Inline {
            &visit.position
        } else {
            &[]
        };
        for (key, node) in &visit.node.members {
            let state = self.states.member(visit.state, key);
            next.push(NodeVisit {
                position: [outer, &[node.position]].concat(),
                ..visit.below(state, node, Some(Step::Key(key.to_vec())))
            });
        }
    }

    fn add_entries<'s>(
        &mut self,
        visit: &NodeVisit<'s>,
        table: KeyId,
        next: &mut Vec<NodeVisit<'s>>,
    ) {
        let mut entries = Vec::new();
        for (key, node) in &visit.node.members {
            entries.push((self.states.entry(visit.state, key), node));
        }
        if let Some(folded) = &visit.node.folded {
            entries.push((self.states.any_entry(visit.state), &folded.entries));
        }
        for (state, node) in entries {
            self.table(table).has_inexact_key |= node.has_inexact_key;
            next.push(visit.below(state, node, Some(Step::AnyKey)));
        }
    }
}
