//! Tells maps, whose keys are data, from records, whose keys are field names.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::Plan;
use super::cell::mongo_member;
use super::spots::{ROOT_SPOT, SpotId, Spots, Treatment};
use crate::json::{Kind, NodeId, ROOT, Tree};

/// How many keys of one site are looked at.
const SAMPLE_KEYS: usize = 20_000;

/// For each site met so far, whether its objects are maps. Ids depend on it, so a choice is for good.
#[derive(Clone, Debug, Default)]
pub struct MapChoices(pub BTreeMap<String, bool>);

impl MapChoices {
    pub fn get(&self, site: &str) -> Option<bool> {
        self.0.get(site).copied()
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
            let Some(&(tree, node)) = values.iter().find(|&&(tree, node)| is_object(tree, node)) else { continue };
            if spots.settled_treatment(spot, tree, node).is_none() {
                let objects = values.iter().filter(|&&(tree, node)| is_object(tree, node));
                samples.entry(spots.site(spot)).or_insert((spot == ROOT_SPOT, Vec::new())).1.extend(objects);
            }
        }
        for (site, (is_root, objects)) in samples {
            Arc::make_mut(&mut spots.maps).0.insert(site, Evidence::of(&objects).is_map(is_root));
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
        let keys = self.uses.len();
        let data_share = self.share(|key, _| is_data(key));
        // A record repeats its keys from one object to the next; a map keeps bringing new ones.
        let is_repeated = self.objects >= 3 && self.share(|_, uses| uses * 2 > self.objects) > 0.5;
        let has_steady_key = self.uses.values().any(|&uses| uses * 10 > self.objects * 9);
        let is_varied = self.objects >= 3
            && !has_steady_key
            && self.share(|_, uses| uses == 1 || uses * 500 <= self.objects) >= 0.4;
        if is_root {
            let has_field = self.uses.iter().any(|(key, &uses)| uses == self.objects && matches!(*key, b"id" | b"_id"));
            let are_entries = self.values == Values::AlikeObjects && !is_repeated && keys >= 30;
            return !has_field && (are_entries || (data_share == 1.0 && keys >= 8 && !is_repeated));
        }
        if keys > 0 && data_share >= 0.8 && (keys >= 2 || self.uses.keys().all(|key| key.len() >= 4)) {
            return true;
        }
        let is_numbered = self.share(|key, _| is_code(key)) >= 0.8;
        match self.values {
            Values::AlikeObjects => {
                (is_varied && keys >= 4)
                    || (!is_repeated && (keys >= 20 || (is_numbered && keys >= 3)))
                    || keys >= 50
                    || (data_share >= 0.2 && keys >= 4)
            }
            Values::Arrays | Values::UnlikeObjects => {
                (is_varied && keys >= 30) || (!is_repeated && keys >= 100) || (data_share >= 0.2 && keys >= 4)
            }
            Values::Scalars => {
                (is_varied && keys >= 12) || (!is_repeated && (keys > 1000 || (data_share >= 0.15 && keys >= 5)))
            }
            Values::Mixed => (is_varied && keys >= 200) || (data_share >= 0.5 && keys >= 20),
        }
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
            if has_common_key || (!uses.is_empty() && uses.keys().all(|key| is_data(key))) {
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

/// A number, date, version, hash, UUID, path, URL or address: nobody names a field so.
fn is_data(key: &[u8]) -> bool {
    let digits = key.iter().filter(|byte| byte.is_ascii_digit()).count();
    let is_numeric = digits > 0 && key.iter().all(|byte| byte.is_ascii_digit() || b"-+.:_ TZ".contains(byte));
    let is_hash =
        digits > 0 && key.len() >= 12 && key.iter().all(|byte| byte.is_ascii_hexdigit() || b"-:".contains(byte));
    let has_space = key.contains(&b' ');
    let is_address =
        !has_space && (key.contains(&b'/') || (key.iter().skip(1).any(|&byte| byte == b'@') && key.contains(&b'.')));
    is_numeric || is_hash || is_address || digits >= 6
}

/// Such as `s1000` or `SKU-17`. Fields are numbered too, so this alone proves nothing.
fn is_code(key: &[u8]) -> bool {
    key.iter().filter(|byte| byte.is_ascii_digit()).count() >= 3
}
