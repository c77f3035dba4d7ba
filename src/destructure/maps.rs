//! Tells maps, whose keys are data, from records, whose keys are field names.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::Plan;
use super::cell::mongo_member;
use super::spots::{ROOT_SPOT, SpotId, Spots, Treatment};
use crate::json::{Kind, NodeId, ROOT, Tree};

/// How many keys of one site are looked at.
const SAMPLE_KEYS: usize = 20_000;

/// What the objects at a site are. Ids depend on it, so an object that is stored keeps what it was taken for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MapChoice {
    Record,
    Map,
    /// Only empty ones have come. They are records, and the first with keys will decide for the rest.
    Open,
    MapUnlessEmpty,
}

impl MapChoice {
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

/// The choice for each site met so far.
#[derive(Clone, Debug, Default)]
pub struct MapChoices(pub BTreeMap<String, MapChoice>);

impl MapChoices {
    pub fn get(&self, site: &str) -> Option<MapChoice> {
        self.0.get(site).copied()
    }

    /// A rebuild chooses afresh, but knows from the start the maps that began with empty ones.
    pub fn for_rebuild(&self) -> Self {
        let late = self.0.iter().filter(|(_, choice)| **choice == MapChoice::MapUnlessEmpty);
        Self(late.map(|(site, _)| (site.clone(), MapChoice::Map)).collect())
    }

    /// `None` while it is not settled what an object with keys is.
    pub fn has_maps(&self, site: &str) -> Option<bool> {
        self.get(site)?.is_map(false)
    }
}

type Value<'a> = (&'a Tree, NodeId);

/// Makes a choice for every site in these documents that has none. It goes level by level, since
/// what an object is decides the sites inside it.
pub fn detect_maps(plan: &Arc<Plan>, known: &MapChoices, documents: &[Tree]) -> MapChoices {
    let mut spots = Spots::new(Arc::clone(plan), Arc::new(known.clone()));
    let mut level: BTreeMap<SpotId, Vec<Value>> =
        BTreeMap::from([(ROOT_SPOT, documents.iter().map(|tree| (tree, ROOT)).collect())]);
    while !level.is_empty() {
        let mut samples: BTreeMap<String, (bool, Vec<Value>)> = BTreeMap::new();
        for (&spot, values) in &level {
            if values.iter().any(|&(tree, node)| spots.settled_treatment(spot, tree, node).is_none()) {
                let objects = values.iter().filter(|&&(tree, node)| is_object(tree, node));
                samples.entry(spots.site(spot)).or_insert((spot == ROOT_SPOT, Vec::new())).1.extend(objects);
            }
        }
        for (site, (is_root, objects)) in samples {
            let evidence = Evidence::of(&objects);
            let choice = match (evidence.objects > 0, evidence.is_map(is_root)) {
                (false, _) => MapChoice::Open,
                (true, false) => MapChoice::Record,
                (true, true) if spots.maps.get(&site).is_some() => MapChoice::MapUnlessEmpty,
                (true, true) => MapChoice::Map,
            };
            Arc::make_mut(&mut spots.maps).0.insert(site, choice);
        }
        let mut next: BTreeMap<SpotId, Vec<Value>> = BTreeMap::new();
        for (spot, (tree, node)) in
            level.into_iter().flat_map(|(spot, values)| values.into_iter().map(move |value| (spot, value)))
        {
            let treatment = spots.treatment(spot, tree, node);
            for child in tree.children(node).filter(|&child| tree.kind(child).is_container()) {
                let inner = match treatment {
                    Treatment::Array => spots.element(spot),
                    Treatment::Map => spots.entry(spot, tree.key(child)),
                    Treatment::Record | Treatment::Inline | Treatment::Shared => spots.member(spot, tree.key(child)),
                    _ => break,
                };
                next.entry(inner).or_default().push((tree, child));
            }
        }
        level = next;
    }
    Arc::unwrap_or_clone(spots.maps)
}

fn is_object(tree: &Tree, node: NodeId) -> bool {
    tree.kind(node) == Kind::Object && mongo_member(tree, node).is_none()
}

/// What the values of a site's objects are, nulls aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Values {
    Scalars,
    Arrays,
    /// Objects that mostly share their keys, or are maps themselves.
    AlikeObjects,
    UnlikeObjects,
    Mixed,
}

struct Evidence<'a> {
    /// The objects that have any key.
    objects: usize,
    /// How many of them have each key.
    uses: HashMap<&'a [u8], usize>,
    values: Values,
}

impl<'a> Evidence<'a> {
    fn of(objects: &[Value<'a>]) -> Self {
        let mut evidence = Self { objects: 0, uses: HashMap::default(), values: Values::Mixed };
        let mut members = Vec::new();
        for &(tree, object) in objects {
            let before = members.len();
            members.extend(tree.children(object).take(SAMPLE_KEYS - before).map(|member| (tree, member)));
            evidence.objects += usize::from(members.len() > before);
        }
        members.iter().for_each(|&(tree, member)| *evidence.uses.entry(tree.key(member)).or_default() += 1);
        evidence.values = values_of(&members);
        evidence
    }

    fn share(&self, is_counted: impl Fn(&[u8], usize) -> bool) -> f64 {
        self.uses.iter().filter(|&(key, &uses)| is_counted(key, uses)).count() as f64 / self.uses.len().max(1) as f64
    }

    fn is_map(&self, is_root: bool) -> bool {
        let (keys, objects) = (self.uses.len(), self.objects);
        // A record repeats its keys from one object to the next; a map keeps bringing new ones.
        let is_repeated = objects >= 3 && self.share(|_, uses| uses * 2 > objects) > 0.5;
        let has_steady_key = self.uses.values().any(|&uses| uses * 10 > objects * 9);
        let is_varied =
            objects >= 3 && !has_steady_key && self.share(|_, uses| uses == 1 || uses * 500 <= objects) >= 0.4;
        // Fields can be named like `group/question` or `B01001_001E`, but then they come again, or differ in type.
        let trusts_names = !is_repeated && self.values != Values::Mixed;
        let data_share = self.share(|key, _| is_number_or_hash(key) || (trusts_names && is_name_of_a_thing(key)));
        let unrepeated_keys = if is_repeated { 0 } else { keys };
        if is_root {
            let has_id = self.uses.iter().any(|(key, &uses)| uses == objects && matches!(*key, b"id" | b"_id"));
            let least = match self.values {
                _ if data_share == 1.0 => 8,
                Values::AlikeObjects => 30,
                Values::Arrays => 100,
                _ => usize::MAX,
            };
            return !has_id && unrepeated_keys >= least;
        }
        if data_share >= 0.8 && (keys >= 2 || self.uses.keys().all(|key| key.len() >= 5 || digits(key) == 4)) {
            return true;
        }
        let digit_share = |least: usize| self.share(|key, _| digits(key) >= least);
        // The keys that it takes: if they vary between objects, if they do not repeat, and if some are plainly data.
        let (if_varied, if_unrepeated, if_data) = match self.values {
            Values::AlikeObjects if keys >= 50 => return true,
            Values::AlikeObjects => (4, if digit_share(3) >= 0.8 { 3 } else { 20 }, 4),
            Values::Arrays => (30, 40, 4),
            Values::UnlikeObjects => (30, 60, 4),
            Values::Scalars => (24, if digit_share(1) >= 0.5 { 1000 } else { 150 }, 8),
            Values::Mixed => (200, usize::MAX, 200),
        };
        (is_varied && keys >= if_varied) || unrepeated_keys >= if_unrepeated || (data_share >= 0.2 && keys >= if_data)
    }
}

fn values_of(members: &[Value]) -> Values {
    let kinds: HashSet<u8> = members
        .iter()
        .filter_map(|&(tree, node)| match tree.kind(node) {
            Kind::Null => None,
            Kind::Object if is_object(tree, node) => Some(b'{'),
            Kind::Array => Some(b'['),
            Kind::True | Kind::False => Some(b't'),
            Kind::String | Kind::Object => Some(b'"'),
            Kind::Integer | Kind::Decimal | Kind::NonFinite => Some(b'0'),
        })
        .collect();
    match kinds.into_iter().collect::<Vec<_>>()[..] {
        [b'{'] => {
            let inner = members
                .iter()
                .flat_map(|&(tree, node)| tree.children(node).take(100).map(move |member| tree.key(member)));
            let mut uses: HashMap<&[u8], usize> = HashMap::default();
            inner.for_each(|key| *uses.entry(key).or_default() += 1);
            let has_common_key = uses.values().any(|&uses| uses * 10 >= members.len() * 7);
            if has_common_key
                || (!uses.is_empty() && uses.keys().all(|key| is_number_or_hash(key) || is_name_of_a_thing(key)))
            {
                Values::AlikeObjects
            } else {
                Values::UnlikeObjects
            }
        }
        [b'['] => Values::Arrays,
        [_] => Values::Scalars,
        _ => Values::Mixed,
    }
}

fn digits(key: &[u8]) -> usize {
    key.iter().filter(|byte| byte.is_ascii_digit()).count()
}

/// A number, date, version, hash or UUID: nobody names a field so.
fn is_number_or_hash(key: &[u8]) -> bool {
    let is_numeric = key.iter().all(|byte| byte.is_ascii_digit() || b"-+.:_ TZ".contains(byte));
    let is_hash = key.len() >= 12 && key.iter().all(|byte| byte.is_ascii_hexdigit() || b"-:".contains(byte));
    digits(key) > 0 && (is_numeric || is_hash)
}

/// A path, URL, address or long code.
fn is_name_of_a_thing(key: &[u8]) -> bool {
    let is_email = key.iter().skip(1).any(|&byte| byte == b'@') && key.contains(&b'.');
    (!key.contains(&b' ') && (key.contains(&b'/') || is_email)) || digits(key) >= 6
}
