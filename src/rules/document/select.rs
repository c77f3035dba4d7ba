//! `--only`: a document keeps the values at some paths, and the objects and arrays that lead to them.

use foldhash::HashMap;

use super::hits::RuleHits;
use super::newest::ordering_fields;
use super::unavailable::is_placeholder;
use super::writing::close;
use crate::json::{Kind, NodeId, ROOT, Tree};
use crate::rules::choices::{Envelope, SINGER_STREAM};
use crate::rules::matcher::{Matcher, Progress};
use crate::rules::path::{Path, Step, letters};
use crate::rules::set::Rules;

/// The keys of a map may be countless.
const MOST_LOOKALIKES: usize = 1000;
const MOST_JUDGED_KEYS: usize = 10_000;

#[derive(Clone, Copy, PartialEq)]
enum Selected {
    Whole,
    /// A pattern names this object or array, so it stays even if nothing in it does.
    Way,
}

pub struct Selector {
    patterns: Vec<Path>,
    wanted: Matcher<()>,
    wanted_and_ways: Matcher<Selected>,
    /// Whether a key is like that of an unmatched pattern.
    judged_keys: HashMap<Vec<u8>, bool>,
}

impl Selector {
    /// `None` if the rules keep everything.
    pub fn new(rules: &Rules) -> Option<Self> {
        if rules.only.is_empty() {
            return None;
        }
        let mut wanted = [rules.only.clone(), ordering_fields(rules)].concat();
        // Without it a deletion would pass for a row.
        match rules.envelope {
            Some(Envelope::Debezium) => wanted.push(Path::of_keys(["op"])),
            Some(Envelope::Elasticsearch) => wanted.push(Path::of_keys(["_action"])),
            Some(Envelope::Singer) => wanted.push(Path::of_keys([SINGER_STREAM])),
            None => {}
        }
        let mut all = Vec::new();
        for path in &wanted {
            let mut way = Path::default();
            let above = &path.steps[..path.steps.len().saturating_sub(1)];
            for step in above.iter().take_while(|step| matches!(step, Step::Key(_))) {
                way.steps.push(step.clone());
                all.push((way.clone(), Selected::Way));
            }
            all.push((path.clone(), Selected::Whole));
        }
        Some(Self {
            patterns: rules.only.clone(),
            wanted: Matcher::of_paths(&wanted),
            wanted_and_ways: Matcher::new(all),
            judged_keys: HashMap::default(),
        })
    }

    /// Whether all of the value at a path stays.
    pub fn keeps(&self, path: &Path) -> bool {
        self.wanted.covering(path).is_some()
    }

    /// Whether nothing of the value at a path can stay.
    pub fn drops(&self, path: &Path) -> bool {
        !self.keeps(path) && self.wanted.along(path).any(|at| at.is_dead())
    }

    /// Appends what is left of a document.
    pub fn write(&mut self, tree: &Tree, hits: &mut RuleHits, out: &mut Vec<u8>) {
        let start = self.wanted_and_ways.start();
        if self.keep_at(&start, hits) == Some(Selected::Whole) {
            return out.extend_from_slice(tree.raw(ROOT));
        }
        self.write_part(tree, ROOT, &start, hits, out);
        if !self.patterns.iter().all(|path| hits.matched.contains(path)) {
            self.find_lookalikes(tree, ROOT, &mut Vec::new(), hits);
        }
    }

    fn keep_at(&self, at: &Progress, hits: &mut RuleHits) -> Option<Selected> {
        let mut found = None;
        for (pattern, keep) in self.wanted_and_ways.matches(at) {
            if *keep == Selected::Whole {
                hits.add_match(pattern);
            }
            found = found
                .filter(|&found| found == Selected::Whole)
                .or(Some(*keep));
        }
        found
    }

    /// Appends what is wanted inside a value, and returns whether there is any. An element keeps its position.
    fn write_part(
        &self,
        tree: &Tree,
        node: NodeId,
        at: &Progress,
        hits: &mut RuleHits,
        out: &mut Vec<u8>,
    ) -> bool {
        let mut has_wanted = false;
        match tree.kind(node) {
            Kind::Object => {
                out.push(b'{');
                for member in tree.written_children(node) {
                    has_wanted |= self.write_member(tree, member, at, hits, out);
                }
                close(b'}', out);
            }
            Kind::Array => {
                out.push(b'[');
                for element in tree.children(node) {
                    has_wanted |= self.write_part(tree, element, at, hits, out);
                    out.push(b',');
                }
                close(b']', out);
            }
            kind => {
                hits.has_withheld |= kind != Kind::Null;
                out.extend_from_slice(b"null");
            }
        }
        has_wanted
    }

    /// Returns whether the member stays.
    fn write_member(
        &self,
        tree: &Tree,
        member: NodeId,
        above: &Progress,
        hits: &mut RuleHits,
        out: &mut Vec<u8>,
    ) -> bool {
        let at = self.wanted_and_ways.step(above, tree.key(member));
        if at.is_dead() {
            hits.has_withheld = true;
            return false;
        }
        let keep = self.keep_at(&at, hits);
        let start = out.len();
        tree.write_key(member, out);
        out.push(b':');
        // A placeholder is replaced later, with what is stored of its value.
        if keep == Some(Selected::Whole) || (keep.is_some() && is_placeholder(tree, member)) {
            out.extend_from_slice(tree.raw(member));
        } else {
            let has_wanted = self.write_part(tree, member, &at, hits, out);
            let is_way = keep.is_some() && tree.kind(member).is_container();
            if !has_wanted && !is_way {
                hits.has_withheld = true;
                out.truncate(start);
                return false;
            }
        }
        out.push(b',');
        true
    }

    /// No survey sees what is dropped, so the paths that a slip could explain are noted here.
    fn find_lookalikes<'t>(
        &mut self,
        tree: &'t Tree,
        node: NodeId,
        keys: &mut Vec<&'t [u8]>,
        hits: &mut RuleHits,
    ) {
        let is_object = tree.kind(node) == Kind::Object;
        for child in tree.children(node) {
            if is_object {
                keys.push(tree.key(child));
                if hits.dropped_lookalikes.len() < MOST_LOOKALIKES
                    && self.is_alike(tree.key(child), hits)
                {
                    let path = Path::of_keys(&*keys);
                    let leads_on = |pattern: &Path| pattern.steps.starts_with(&path.steps);
                    if !self.keeps(&path) && !self.patterns.iter().any(leads_on) {
                        hits.dropped_lookalikes.insert(path);
                    }
                }
            }
            if tree.kind(child).is_container() {
                self.find_lookalikes(tree, child, keys, hits);
            }
            keys.truncate(keys.len() - usize::from(is_object));
        }
    }

    /// A generous first test. `near_miss` decides.
    fn is_alike(&mut self, key: &[u8], hits: &RuleHits) -> bool {
        if let Some(&is_alike) = self.judged_keys.get(key) {
            return is_alike;
        }
        let own = letters(&[Step::Key(key.to_vec())]);
        let is_like = |pattern: &Path| {
            let last_key = pattern
                .steps
                .iter()
                .rfind(|step| matches!(step, Step::Key(_)));
            let last_key = last_key.map_or(&[][..], std::slice::from_ref);
            [letters(last_key), letters(&pattern.steps)]
                .iter()
                .any(|wanted| {
                    own.len() <= 4 * wanted.len() + 8 && strsim::osa_distance(wanted, &own) <= 2
                })
        };
        let mut unmatched = self
            .patterns
            .iter()
            .filter(|path| !hits.matched.contains(path));
        let is_alike = unmatched.any(is_like);
        if self.judged_keys.len() == MOST_JUDGED_KEYS {
            self.judged_keys.clear();
        }
        self.judged_keys.insert(key.to_vec(), is_alike);
        is_alike
    }
}
