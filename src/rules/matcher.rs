//! Follows many path patterns at once while a walk descends, one key at a time.

use std::collections::BTreeMap;

use super::path::{Path, Step};

/// How far the patterns that can still match have come: positions in `Matcher::nodes`, sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Progress(Vec<usize>);

impl Progress {
    /// Whether no pattern can match here or below.
    pub fn is_dead(&self) -> bool {
        self.0.is_empty()
    }
}

/// Path patterns, each with what to do where it matches.
#[derive(Clone, Debug)]
pub struct Matcher<A> {
    patterns: Vec<(Path, A)>,
    /// The patterns as a trie, so that a step costs no more for a rule on each of many columns.
    nodes: Vec<MatcherNode>,
}

/// What follows the steps that some patterns start with.
#[derive(Clone, Debug, Default)]
struct MatcherNode {
    keys: BTreeMap<Vec<u8>, usize>,
    any_key: Option<usize>,
    any_depth: Option<usize>,
    /// Its last step is `**`, which takes further keys.
    repeats: bool,
    /// The patterns that end here.
    ends: Vec<usize>,
}

impl Matcher<()> {
    pub fn of_paths(patterns: &[Path]) -> Self {
        Self::new(patterns.iter().map(|path| (path.clone(), ())))
    }
}

impl<A> Matcher<A> {
    pub fn new(patterns: impl IntoIterator<Item = (Path, A)>) -> Self {
        let patterns: Vec<(Path, A)> = patterns.into_iter().collect();
        let mut nodes = vec![MatcherNode::default()];
        for (pattern, (path, _)) in patterns.iter().enumerate() {
            let mut at = 0;
            for step in &path.steps {
                let new = nodes.len();
                at = *match step {
                    Step::Key(key) => nodes[at].keys.entry(key.clone()).or_insert(new),
                    Step::AnyKey => nodes[at].any_key.get_or_insert(new),
                    Step::AnyDepth => nodes[at].any_depth.get_or_insert(new),
                };
                if at == new {
                    nodes.push(MatcherNode {
                        repeats: *step == Step::AnyDepth,
                        ..MatcherNode::default()
                    });
                }
            }
            nodes[at].ends.push(pattern);
        }
        Self { patterns, nodes }
    }

    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    /// The progress at the document itself.
    pub fn start(&self) -> Progress {
        let mut progress = Progress::default();
        if !self.is_empty() {
            self.reach(0, &mut progress);
        }
        progress
    }

    /// The progress one key further down.
    #[inline]
    pub fn step(&self, from: &Progress, key: &[u8]) -> Progress {
        self.step_by(from, |node| node.keys.get(key))
    }

    /// The progress below a key that could be any, as a stored map's keys could.
    pub fn step_any(&self, from: &Progress) -> Progress {
        self.step_by(from, |node| node.keys.values())
    }

    #[inline]
    fn step_by<'m, Next: IntoIterator<Item = &'m usize>>(
        &'m self,
        from: &Progress,
        by_key: impl Fn(&'m MatcherNode) -> Next,
    ) -> Progress {
        let mut next = Progress::default();
        for &at in &from.0 {
            let node = &self.nodes[at];
            if node.repeats {
                self.reach(at, &mut next);
            }
            for &below in by_key(node).into_iter().chain(&node.any_key) {
                self.reach(below, &mut next);
            }
        }
        next.0.sort_unstable();
        next.0.dedup();
        next
    }

    /// `**` may also take no key at all.
    fn reach(&self, node: usize, progress: &mut Progress) {
        let reached = std::iter::successors(Some(node), |&at| self.nodes[at].any_depth);
        progress.0.extend(reached);
    }

    /// The patterns that can match further down.
    pub fn below<'a>(&'a self, at: &Progress) -> Vec<&'a (Path, A)> {
        let mut found = Vec::new();
        let mut waiting = Vec::from_iter(at.0.iter().map(|&node| (node, false)));
        while let Some((node, is_below)) = waiting.pop() {
            let node = &self.nodes[node];
            if is_below {
                found.extend(node.ends.iter().map(|&pattern| &self.patterns[pattern]));
            }
            let next = node
                .keys
                .values()
                .chain(&node.any_key)
                .chain(&node.any_depth);
            waiting.extend(next.map(|&next| (next, true)));
        }
        found
    }

    /// The progress at the document, and after each step of a path.
    pub fn along<'a>(&'a self, path: &'a Path) -> impl Iterator<Item = Progress> {
        let mut steps = path.steps.iter();
        std::iter::successors(Some(self.start()), move |at| match steps.next()? {
            Step::Key(key) => Some(self.step(at, key)),
            Step::AnyKey | Step::AnyDepth => Some(self.step_any(at)),
        })
    }

    /// The first pattern that matches a path, or a value that it lies in.
    pub fn covering(&self, path: &Path) -> Option<&Path> {
        let mut ends = self.along(path).filter_map(|at| self.matches(&at).next());
        ends.next().map(|(pattern, _)| pattern)
    }

    pub fn is_match(&self, at: &Progress) -> bool {
        at.0.iter().any(|&node| !self.nodes[node].ends.is_empty())
    }

    /// The patterns that match exactly here, in the order in which they were given.
    #[inline]
    pub fn matches<'a>(&'a self, at: &Progress) -> impl Iterator<Item = &'a (Path, A)> {
        let mut ends = Vec::new();
        for &node in &at.0 {
            ends.extend_from_slice(&self.nodes[node].ends);
        }
        ends.sort_unstable();
        ends.into_iter().map(|pattern| &self.patterns[pattern])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_the_paths_they_describe() {
        for (pattern, path, expected) in [
            (".", "", true),
            ("a.b", "a b", true),
            ("a.b", "a", false),
            ("a.b", "a b c", false),
            ("*.b", "x b", true),
            ("*", "", false),
            ("**", "", true),
            ("**.b", "b", true),
            ("**.b", "b x b", true),
            ("a.**.**.c", "a x y c", true),
            ("**.b", "b x", false),
        ] {
            let matcher = Matcher::new([(pattern.parse().unwrap(), ())]);
            let end = path
                .split_whitespace()
                .fold(matcher.start(), |at, key| matcher.step(&at, key.as_bytes()));
            assert_eq!(
                matcher.matches(&end).count() == 1,
                expected,
                "{pattern} at {path}"
            );
        }
    }
}
