//! A survey as a list of paths, with what the rules say about each.

use crate::rules::{Matcher, Name, Path, PathRule, Progress, Rules, Step};
use crate::schema::plan::NO_KEY;
use crate::schema::survey::Node;

/// The values at one path.
pub struct SurveyedPath<'s> {
    pub path: Path,
    /// The outermost; the elements of its arrays have the same path.
    pub node: &'s Node,
    /// A rule already says what these values are.
    pub is_ruled: bool,
    /// A key comes twice on the way, as in a tree that goes on and on.
    pub is_recursive: bool,
}

impl<'s> SurveyedPath<'s> {
    /// The last key; empty for the document and for a map's entries.
    pub fn name(&self) -> Name {
        match self.path.steps.last() {
            Some(Step::Key(key)) => Name::of(key),
            _ => Name::of(b""),
        }
    }

    /// The node at this path that has objects, if just one has.
    pub fn objects(&self) -> Option<&'s Node> {
        let mut nodes = self
            .node
            .through_arrays()
            .filter(|node| node.counts.objects > 0);
        nodes.next().filter(|_| nodes.next().is_none())
    }

    pub fn is_in(&self, outer: &SurveyedPath) -> bool {
        self.path.steps.starts_with(&outer.path.steps)
    }
}

/// Every path, each before those inside it, in an order that the order of the documents does not change.
/// What the rules keep as JSON text is left out.
pub fn places<'s>(root: &'s Node, rules: &Rules) -> Vec<SurveyedPath<'s>> {
    let mut patterns = rules.by_path();
    patterns.retain(|(_, action)| !action.reshapes() && *action != PathRule::Flatten);
    // Like a carried field, one that identifies a document must keep its value.
    let identifying = rules.key.iter().chain(&rules.newest);
    patterns.extend(identifying.map(|path| (path.clone(), PathRule::Carry)));
    let mut listing = Listing {
        matcher: Matcher::new(patterns),
        max_depth: rules.max_depth.unwrap_or(usize::MAX),
        found: Vec::new(),
    };
    listing.add(root, Path::default(), &listing.matcher.start(), false);
    listing.found
}

struct Listing<'s> {
    matcher: Matcher<PathRule>,
    max_depth: usize,
    found: Vec<SurveyedPath<'s>>,
}

impl<'s> Listing<'s> {
    fn add(&mut self, node: &'s Node, path: Path, at: &Progress, is_recursive: bool) {
        let is_too_deep = path.steps.len() > self.max_depth && node.counts.containers() > 0;
        let is_kept = |(_, action): &(Path, PathRule)| *action == PathRule::KeepJson;
        if is_too_deep || self.matcher.matches(at).any(is_kept) {
            return;
        }
        self.found.push(SurveyedPath {
            path: path.clone(),
            node,
            is_ruled: self.matcher.matches(at).next().is_some(),
            is_recursive,
        });
        for (step, member) in node.through_arrays().flat_map(Node::steps_below) {
            let (key, is_repeated) = match &step {
                Step::Key(key) => (key.as_slice(), path.steps.contains(&step)),
                _ => (NO_KEY, false),
            };
            let below = self.matcher.step(at, key);
            self.add(member, path.with(step), &below, is_recursive || is_repeated);
        }
    }
}

/// Whether a rule names something inside the values at a path.
pub fn has_rule_inside(outer: &Path, rules: &Rules) -> bool {
    let is_inside = |path: &Path| path != outer && path.steps.starts_with(&outer.steps);
    rules.by_path().iter().any(|(path, _)| is_inside(path))
}

/// The node at these keys, passing through no array.
pub fn at<'s>(node: &'s Node, keys: &[&str]) -> Option<&'s Node> {
    keys.iter()
        .try_fold(node, |node, key| node.members.get(key.as_bytes()))
}

/// Whether all the values are objects, and there are some.
pub fn is_objects(node: &Node) -> bool {
    node.counts.objects > 0 && node.counts.objects == node.counts.total()
}

/// Whether all the values are arrays, and there are some.
pub fn is_arrays(node: &Node) -> bool {
    node.counts.arrays > 0 && node.counts.arrays == node.counts.total()
}

/// How many elements the arrays have in all.
pub fn element_count(node: &Node) -> u64 {
    node.elements
        .as_ref()
        .map_or(0, |elements| elements.counts.total())
}

/// Whether all the values but for nulls are numbers, and there are some.
pub fn is_numbers(node: &Node) -> bool {
    let numbers = node.counts.integers + node.counts.reals;
    numbers > 0 && numbers + node.counts.nulls == node.counts.total()
}
