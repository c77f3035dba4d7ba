//! Between the passes: gives a change event the values that it lacks, from the earlier versions of its key.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::feed::Feed;
use crate::base::error::{Error, Result};
use crate::json::hash::{ShortDigest, digest};
use crate::json::{ROOT, Tree, canonical};
use crate::reconcile::{Incoming, IncomingId, Stored};
use crate::rules::Path;
use crate::rules::document::unavailable::{
    is_change_feed, is_placeholder, placeholders, with_values,
};
use crate::rules::document::{Recency, Reshaper, finished};
use crate::schema::plan::{Plan, Preparer};
use crate::schema::survey::Identity;

/// The latest version of a key, where it has placeholders.
struct Gaps {
    /// The latest of the key's arrivals. The completed version takes its place.
    carrier: IncomingId,
    text: Vec<u8>,
    recency: Option<Recency>,
    values: Vec<Gap>,
}

/// One placeholder, and the real values that have been found for it.
#[derive(Default)]
struct Gap {
    path: Path,
    stored: Option<Found>,
    /// The latest among the arrivals.
    arrived: Option<Found>,
    /// The event behind the stored version has arrived again, and has a placeholder here.
    is_stored_borrowed: bool,
    /// An arrival has the stored value.
    is_lender_here: bool,
}

struct Found {
    json: Vec<u8>,
    recency: Option<Recency>,
}

impl Gap {
    fn found_in(&self, version: &Tree, recency: Option<&Recency>) -> Option<Found> {
        let node = self.path.find(version)?;
        (!is_placeholder(version, node)).then(|| {
            let mut json = Vec::new();
            version.write_compact(node, &mut json);
            let recency = recency.cloned();
            Found { json, recency }
        })
    }

    fn take_arrival(&mut self, version: &Tree, recency: Option<&Recency>) {
        let stored = self.stored.as_ref();
        let Some(found) = self.found_in(version, recency) else {
            self.is_stored_borrowed |= stored.is_some_and(|old| old.recency.as_ref() == recency);
            return;
        };
        self.is_lender_here |= stored.is_some_and(|old| old.json == found.json);
        if self.arrived.as_ref().is_none_or(|old| found.follows(old)) {
            self.arrived = Some(found);
        }
    }

    /// A stored value that was itself taken from one of the arrivals is no newer than that one.
    fn value(&self) -> Option<&Found> {
        let is_outdone = |stored: &&Found| {
            (self.is_stored_borrowed && self.is_lender_here)
                || self.arrived.as_ref().is_some_and(|new| new.follows(stored))
        };
        let stored = self.stored.as_ref().filter(|stored| !is_outdone(stored));
        stored.or(self.arrived.as_ref())
    }
}

impl Found {
    fn follows(&self, earlier: &Self) -> bool {
        is_later(self.recency.as_ref(), earlier.recency.as_ref())
    }
}

impl Gaps {
    fn new(tree: &Tree, carrier: IncomingId, recency: Option<&Recency>) -> Option<Self> {
        let values = Vec::from_iter(placeholders(tree).map(|node| Gap {
            path: Path::of_node(tree, node),
            ..Gap::default()
        }));
        (!values.is_empty()).then(|| Self {
            carrier,
            text: tree.raw(ROOT).to_vec(),
            recency: recency.cloned(),
            values,
        })
    }

    /// `None` if no version has any of the values.
    fn completed(&self, tree: &mut Tree) -> Result<Option<Vec<u8>>> {
        let values = self.values.iter();
        let values: Vec<(&Path, &[u8])> = values
            .filter_map(|gap| Some((&gap.path, gap.value()?.json.as_slice())))
            .collect();
        parse(tree, &self.text)?;
        Ok((!values.is_empty()).then(|| with_values(tree, &values)))
    }
}

/// Versions that cannot be compared are for `reconcile` to report.
fn is_later(later: Option<&Recency>, earlier: Option<&Recency>) -> bool {
    Recency::supersedes(later, earlier).unwrap_or(true)
}

fn parse(tree: &mut Tree, text: &[u8]) -> Result<()> {
    tree.parse(text).map_err(|error| Error::input(error.cause))
}

/// The versions of the keys that have an incomplete one.
struct IncompleteVersions<'a> {
    stored: HashMap<ShortDigest, (&'a [u8], Option<&'a Recency>)>,
    /// Each incoming version, with its key. One that is known by its text has the recency of the stored version.
    arrivals: BTreeMap<IncomingId, (ShortDigest, Option<&'a Recency>)>,
}

impl<'a> IncompleteVersions<'a> {
    fn new(stored: &'a Stored, incoming: &'a Incoming) -> Self {
        let id_of = |document| Some(stored.documents[stored.position(document)?].identity.id);
        let texts = stored.texts.iter().filter_map(|(document, text)| {
            let version = (text.as_slice(), stored.recencies.get(document));
            Some((id_of(*document)?, version))
        });
        let mut versions = Self {
            stored: texts.collect(),
            arrivals: BTreeMap::new(),
        };
        let mut keys: HashSet<ShortDigest> = incoming.incomplete_keys();
        keys.extend(versions.stored.keys());
        for source in incoming.sources.indices() {
            for arrival in incoming.good(source) {
                let version = match stored.known(incoming, source, arrival) {
                    Some(held) => {
                        id_of(held.document).map(|id| (id, stored.recencies.get(&held.document)))
                    }
                    None => incoming
                        .identity(arrival)
                        .map(|identity| (identity.id, incoming.recency(arrival))),
                };
                if let Some(version) = version.filter(|(key, _)| keys.contains(key)) {
                    versions.arrivals.insert(arrival, version);
                }
            }
        }
        versions
    }

    /// The latest arrival of each key.
    fn latest(&self) -> HashMap<ShortDigest, IncomingId> {
        let mut latest = HashMap::default();
        for (&arrival, &(key, recency)) in &self.arrivals {
            let best = latest.entry(key).or_insert(arrival);
            if is_later(recency, self.arrivals[&*best].1) {
                *best = arrival;
            }
        }
        latest
    }
}

impl Feed<'_> {
    /// Completes the latest version of each key, be that an arrival or the stored one. Call it before `reconcile`.
    pub fn complete(&self, plan: &Plan, stored: &Stored, incoming: &mut Incoming) -> Result<()> {
        if !is_change_feed(&plan.rules)
            || (incoming.incomplete.is_empty() && stored.texts.is_empty())
        {
            return Ok(());
        }
        let is_reshaped = !Reshaper::new(&plan.rules).is_idle();
        let mut tree = Tree::default();
        for (key, gaps) in self.fill_gaps(plan, stored, incoming)? {
            let Some(mut text) = gaps.completed(&mut tree)? else {
                continue;
            };
            parse(&mut tree, &text)?;
            let content = digest(plan.hash(), &[&canonical(&tree, ROOT)]).short();
            if is_reshaped {
                text = finished::wrap(&text);
            }
            incoming.deletions.grow(gaps.carrier.index() + 1);
            incoming.deletions.remove(gaps.carrier.index());
            let identity = Identity::keyed(key, content);
            incoming.substitute(gaps.carrier, text, identity, gaps.recency);
        }
        Ok(())
    }

    fn fill_gaps(
        &self,
        plan: &Plan,
        stored: &Stored,
        incoming: &Incoming,
    ) -> Result<BTreeMap<ShortDigest, Gaps>> {
        let versions = IncompleteVersions::new(stored, incoming);
        let mut all = BTreeMap::new();
        let mut winners = HashSet::default();
        let mut tree = Tree::default();
        for (key, arrival) in versions.latest() {
            match versions.stored.get(&key) {
                Some(&(text, recency)) if !is_later(versions.arrivals[&arrival].1, recency) => {
                    parse(&mut tree, text)?;
                    all.extend(Gaps::new(&tree, arrival, recency).map(|gaps| (key, gaps)));
                }
                _ if incoming.is_deletion(arrival) => {}
                _ => _ = winners.insert(arrival),
            }
        }
        let is_winner = |arrival| winners.contains(&arrival);
        self.each_prepared(plan, incoming, &is_winner, &mut |arrival, tree| {
            let (key, recency) = versions.arrivals[&arrival];
            all.extend(Gaps::new(tree, arrival, recency).map(|gaps| (key, gaps)));
        })?;

        for (key, gaps) in &mut all {
            if let Some(&(text, recency)) = versions.stored.get(key) {
                parse(&mut tree, text)?;
                for gap in &mut gaps.values {
                    gap.stored = gap.found_in(&tree, recency);
                }
            }
        }
        let keys: HashSet<ShortDigest> = all.keys().copied().collect();
        let may_have_values = |arrival| {
            let version = versions.arrivals.get(&arrival);
            version.is_some_and(|(key, _)| keys.contains(key)) && !incoming.is_deletion(arrival)
        };
        self.each_prepared(plan, incoming, &may_have_values, &mut |arrival, tree| {
            let (key, recency) = versions.arrivals[&arrival];
            if let Some(gaps) = all.get_mut(&key) {
                for gap in &mut gaps.values {
                    gap.take_arrival(tree, recency);
                }
            }
        })?;
        Ok(all)
    }

    /// Visits the wanted documents in order, as the rules leave them.
    fn each_prepared(
        &self,
        plan: &Plan,
        incoming: &Incoming,
        is_wanted: &dyn Fn(IncomingId) -> bool,
        visit: &mut dyn FnMut(IncomingId, &Tree),
    ) -> Result<()> {
        let mut preparer = Preparer::new(plan);
        let wanted = |arrival| is_wanted(arrival).then_some(0);
        for source in incoming.sources.indices() {
            if incoming.good(source).any(is_wanted) {
                self.read_again(incoming, source, &wanted, &mut |text, wanted| {
                    self.monitor.check()?;
                    preparer.prepare(text)?;
                    visit(wanted.arrival, &preparer.tree);
                    Ok(())
                })?;
            }
        }
        Ok(())
    }
}
