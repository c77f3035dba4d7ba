//! The places that a walk has met, each with what the rules make of it, worked out once.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::{MapChoice, MapChoices, Nest, NestRole, Plan};
use crate::json::{Kind, NodeId, Tree, string};
use crate::rules::{Action, ColumnType, Names, Path, Progress, Step};

pub type SpotId = usize;
pub const ROOT_SPOT: SpotId = 0;

/// What becomes of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Treatment {
    Scalar,
    Converted(ColumnType),
    Json,
    Array,
    Map,
    Record,
    Inline,
    Shared,
}

/// Objects at one site are all maps or all records. A site is a key, the key around it, and the
/// number of arrays and maps since, so that a recursive structure has few.
#[derive(Clone, Debug, Default)]
struct Site {
    outer: Option<Vec<u8>>,
    key: Option<Vec<u8>>,
    depth: usize,
}

#[derive(Clone, Debug)]
pub struct Spot {
    progress: Progress,
    site: Site,
    /// The keys from the row that holds the value; empty for the document, an element or an entry.
    pub keys: Path,
    /// The nest of the row that holds it.
    holder: u32,
    /// The nest of its own rows.
    pub nest: u32,
    level: usize,
    keeps_json: bool,
    converts: Option<ColumnType>,
    /// What an object that is no map becomes.
    record: Treatment,
    choice: Option<MapChoice>,
    element: Option<SpotId>,
    /// Stands for every entry, where no rule could tell their keys apart.
    entry: Option<SpotId>,
    /// `keys` as a JSON array without its closing bracket.
    pub key_list: Vec<u8>,
}

pub struct Spots {
    pub plan: Arc<Plan>,
    pub maps: Arc<MapChoices>,
    spots: Vec<Spot>,
    members: HashTable<(SpotId, Box<[u8]>, SpotId)>,
    entries: HashMap<(SpotId, Progress), SpotId>,
    hasher: RandomState,
    pub nests: Vec<Nest>,
    nest_numbers: HashMap<Nest, u32>,
    /// Sites that had no choice yet, and were taken for records.
    pub assumed: Vec<String>,
}

impl std::ops::Index<SpotId> for Spots {
    type Output = Spot;

    fn index(&self, spot: SpotId) -> &Spot {
        &self.spots[spot]
    }
}

impl Spots {
    pub fn new(plan: Arc<Plan>, maps: Arc<MapChoices>) -> Self {
        let progress = plan.layout.start();
        let mut spots = Self {
            plan,
            maps,
            spots: Vec::new(),
            members: HashTable::new(),
            entries: HashMap::default(),
            hasher: RandomState::default(),
            nests: Vec::new(),
            nest_numbers: HashMap::default(),
            assumed: Vec::new(),
        };
        let nest = spots.nest_number(Nest::root());
        let root =
            Spot { keeps_json: false, record: Treatment::Record, ..spots.ruled(progress, Site::default(), nest) };
        spots.spots.push(root);
        spots
    }

    pub fn count(&self) -> usize {
        self.spots.len()
    }

    fn nest_number(&mut self, nest: Nest) -> u32 {
        *self.nest_numbers.entry(nest).or_insert_with_key(|nest| {
            self.nests.push(nest.clone());
            self.nests.len() as u32 - 1
        })
    }

    /// A spot with the rules that match at it. A rule that names its target overrules map detection.
    fn ruled(&self, progress: Progress, site: Site, nest: u32) -> Spot {
        let (mut keeps_json, mut converts, mut record) = (false, None, Treatment::Record);
        let (mut as_map, mut as_record, mut is_named) = (false, false, false);
        for (path, action) in self.plan.layout.matches(&progress) {
            match action {
                Action::KeepJson => keeps_json = true,
                Action::Type(to) => converts = Some(*to),
                Action::Map => as_map = true,
                Action::NoMap => as_record = true,
                Action::Share => record = Treatment::Shared,
                Action::Flatten if record == Treatment::Record => record = Treatment::Inline,
                _ => {}
            }
            is_named |= matches!(action, Action::Share | Action::Flatten) && path.ends_in_key();
        }
        let ruled = if as_map && !as_record { MapChoice::Map } else { MapChoice::Record };
        let choice = (as_map || as_record || is_named).then_some(ruled);
        let (keys, key_list) = (Path::default(), b"\n[".to_vec());
        Spot {
            progress,
            site,
            keys,
            holder: nest,
            nest,
            level: 0,
            keeps_json,
            converts,
            record,
            choice,
            element: None,
            entry: None,
            key_list,
        }
    }

    fn push(&mut self, spot: Spot) -> SpotId {
        self.spots.push(spot);
        self.spots.len() - 1
    }

    fn child_nest(&mut self, holder: u32, keys: &Path, role: NestRole) -> u32 {
        let mut steps =
            if self.plan.names == Names::Path { self.nests[holder as usize].steps.clone() } else { Vec::new() };
        steps.push(keys.clone());
        let holder = &self.nests[holder as usize];
        let within = if holder.role == NestRole::Shared { &holder.steps } else { &holder.within }.clone();
        self.nest_number(Nest { role, steps, within })
    }

    /// The nest of the shared rows that the rows at a spot point to.
    pub fn shared_nest(&mut self, spot: SpotId) -> u32 {
        let steps = self.nests[self.spots[spot].nest as usize].steps.clone();
        self.nest_number(Nest { role: NestRole::Shared, steps, within: Vec::new() })
    }

    /// Whether no rule can touch a scalar member of the object here.
    #[inline]
    pub fn is_unruled(&self, spot: SpotId) -> bool {
        self.spots[spot].progress.is_dead()
    }

    #[inline]
    pub fn member(&mut self, object: SpotId, key: &[u8]) -> SpotId {
        let hash = self.hasher.hash_one((object, key));
        match self.members.find(hash, |(parent, known, _)| *parent == object && **known == *key) {
            Some(&(_, _, spot)) => spot,
            None => self.new_member(object, key, hash),
        }
    }

    #[cold]
    fn new_member(&mut self, object: SpotId, key: &[u8], hash: u64) -> SpotId {
        let holder = match self.spots[object].record {
            Treatment::Inline => self.spots[object].holder,
            Treatment::Shared => self.shared_nest(object),
            _ => self.spots[object].nest,
        };
        let parent = &self.spots[object];
        let is_inline = parent.record == Treatment::Inline;
        let site = Site { outer: parent.site.key.clone(), key: Some(key.to_vec()), depth: 0 };
        let mut spot = self.ruled(self.plan.layout.step(&parent.progress, key), site, holder);
        if is_inline {
            spot.keys = parent.keys.clone();
            spot.key_list = [&parent.key_list[..], b","].concat();
            if spot.record == Treatment::Record {
                spot.record = Treatment::Inline;
            }
        }
        spot.keys.steps.push(Step::Key(key.to_vec()));
        string::write_quoted(key, &mut spot.key_list);
        spot.level = parent.level + 1;
        let shares_entries = self
            .plan
            .layout
            .matches(&self.plan.layout.step(&spot.progress, b"\xFF"))
            .any(|(_, action)| *action == Action::Share);
        let role = if spot.record == Treatment::Shared || shares_entries { NestRole::Link } else { NestRole::Child };
        spot.nest = self.child_nest(spot.holder, &spot.keys, role);
        let spot = self.push(spot);
        let hasher = &self.hasher;
        self.members
            .insert_unique(hash, (object, key.into(), spot), |(parent, key, _)| hasher.hash_one((*parent, &**key)));
        spot
    }

    /// The spot of an array's elements or a map's entries. They are rows, so they are never inline.
    fn inner(&mut self, container: SpotId, progress: Progress) -> SpotId {
        let Spot { site, nest, level, .. } = self.spots[container].clone();
        let nest = if container == ROOT_SPOT { self.child_nest(nest, &Path::default(), NestRole::Child) } else { nest };
        let mut spot = self.ruled(progress, Site { depth: site.depth + 1, ..site.clone() }, nest);
        if spot.record == Treatment::Inline {
            spot.record = Treatment::Record;
        }
        spot.level = level + usize::from(site.depth > 0 || container == ROOT_SPOT);
        self.push(spot)
    }

    #[inline]
    pub fn element(&mut self, array: SpotId) -> SpotId {
        self.spots[array].element.unwrap_or_else(|| {
            let spot = self.inner(array, self.spots[array].progress.clone());
            *self.spots[array].element.insert(spot)
        })
    }

    pub fn entry(&mut self, map: SpotId, key: &[u8]) -> SpotId {
        if let Some(spot) = self.spots[map].entry {
            return spot;
        }
        let place = (map, self.plan.layout.step(&self.spots[map].progress, key));
        let spot = self.entries.get(&place).copied().unwrap_or_else(|| {
            let spot = self.inner(map, place.1.clone());
            self.entries.insert(place, spot);
            spot
        });
        self.spots[map].entry = self.is_unruled(map).then_some(spot);
        spot
    }

    /// The nest of the rows for a container's elements or entries.
    pub fn inner_nest(&mut self, container: SpotId) -> u32 {
        let element = self.element(container);
        self.spots[element].nest
    }

    /// What becomes of a value, or `None` for an object that could yet be a map or a record.
    #[inline]
    pub fn settled_treatment(&mut self, spot: SpotId, tree: &Tree, node: NodeId) -> Option<Treatment> {
        let (kind, here) = (tree.kind(node), &self.spots[spot]);
        if here.keeps_json && kind != Kind::Null {
            return Some(Treatment::Json);
        }
        if !kind.is_container() || (kind == Kind::Object && self.plan.dates.is_scalar(tree, node)) {
            return Some(here.converts.map_or(Treatment::Scalar, Treatment::Converted));
        }
        // An array directly inside an array or a map puts its elements one level further down.
        let level = here.level + usize::from(kind == Kind::Array && here.keys.steps.is_empty());
        if spot != ROOT_SPOT && self.plan.rules.max_depth.is_some_and(|most| level > most) {
            return Some(Treatment::Json);
        }
        if kind == Kind::Array {
            return Some(Treatment::Array);
        }
        let is_empty = tree.subtree(node).len() == 1;
        if here.choice.and_then(|choice| choice.is_map(is_empty)).is_none() {
            self.spots[spot].choice = self.maps.get(&self.site(spot));
        }
        let here = &self.spots[spot];
        here.choice?.is_map(is_empty).map(|is_map| if is_map { Treatment::Map } else { here.record })
    }

    #[inline]
    pub fn treatment(&mut self, spot: SpotId, tree: &Tree, node: NodeId) -> Treatment {
        self.settled_treatment(spot, tree, node).unwrap_or_else(|| {
            self.assumed.push(self.site(spot));
            self.spots[spot].choice = Some(MapChoice::Record);
            self.spots[spot].record
        })
    }

    /// The last keys on the way to a spot.
    pub fn name(&self, spot: SpotId) -> Path {
        let Site { outer, key, .. } = &self.spots[spot].site;
        Path::of_keys(outer.iter().chain(key))
    }

    pub fn site(&self, spot: SpotId) -> String {
        format!("{} {}", self.name(spot), self.spots[spot].site.depth)
    }
}
