//! A survey as a list of paths, with arrays passed through.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::Serialize;

use crate::rules::{Path, Step};
use crate::schema::survey::{KindCounts, Node, Survey};

/// What the documents of one root table have at one path.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PathStatistics {
    /// The root table.
    pub table: String,
    /// The entries of a map are `*`.
    pub path: Path,
    /// How many values of each type there are, an array's elements included.
    pub types: BTreeMap<&'static str, u64>,
    /// The documents that have the path.
    pub documents: u64,
    /// Their share of all, from 0 to 1.
    pub present: f64,
    /// The share of documents that have something other than null there.
    pub filled: f64,
    /// The start of the first scalar, as JSON.
    pub example: Option<String>,
}

impl PathStatistics {
    /// Whether the path is one or more keys, none of them a map's.
    pub fn is_field(&self) -> bool {
        self.path.keys().is_some_and(|keys| !keys.is_empty())
    }

    /// The path of the map, if these are its entries.
    pub fn map(&self) -> Option<Path> {
        Some(Path {
            steps: self.path.steps.strip_suffix(&[Step::AnyKey])?.to_vec(),
        })
    }
}

/// Every path, each before those inside it. The survey has details, and its maps are folded.
pub fn path_statistics(table: &str, survey: &Survey) -> Vec<PathStatistics> {
    let total = survey.documents();
    let mut found = Vec::new();
    let mut waiting = vec![(Path::default(), vec![&survey.root], total)];
    while let Some((path, outermost, most_documents)) = waiting.pop() {
        let mut documents = 0;
        let mut filled = 0;
        for details in outermost.iter().filter_map(|node| node.details.as_ref()) {
            documents = most_documents.min(documents + details.documents);
            filled = most_documents.min(filled + details.filled_documents);
        }
        let nodes: Vec<&Node> = outermost
            .into_iter()
            .flat_map(Node::through_arrays)
            .collect();
        for (step, inner) in steps_below(&nodes).into_iter().rev() {
            waiting.push((path.with(step), inner, documents));
        }
        let types = types(&nodes);
        let is_plain_root = path.steps.is_empty() && types.keys().eq([&"object"]);
        if types.is_empty() || is_plain_root {
            continue;
        }
        let example = nodes
            .iter()
            .filter_map(|node| node.details.as_ref()?.example.as_ref())
            .min();
        found.push(PathStatistics {
            table: table.to_owned(),
            path,
            types,
            documents,
            present: documents as f64 / total as f64,
            filled: filled as f64 / total as f64,
            example: example.map(|(_, text)| text.clone()),
        });
    }
    found
}

/// In the order in which the input first has them.
fn steps_below<'s>(nodes: &[&'s Node]) -> IndexMap<Step, Vec<&'s Node>> {
    let mut steps: IndexMap<Step, Vec<&Node>> = IndexMap::new();
    for node in nodes {
        for (key, member) in &node.members {
            steps
                .entry(Step::Key(key.to_vec()))
                .or_default()
                .push(member);
        }
        if let Some(folded) = &node.folded {
            steps.entry(Step::AnyKey).or_default().push(&folded.entries);
        }
    }
    steps.sort_by_cached_key(|_, nodes| nodes.iter().map(|node| node.first_seen()).min());
    steps
}

fn types(nodes: &[&Node]) -> BTreeMap<&'static str, u64> {
    let mut counts = KindCounts::default();
    for node in nodes {
        counts.add(&node.counts);
    }
    let types = [
        ("null", counts.nulls),
        ("boolean", counts.booleans),
        ("integer", counts.integers),
        ("real", counts.reals),
        ("string", counts.strings),
        ("mongo", counts.wrappers),
        ("array", counts.arrays),
        ("object", counts.objects + counts.empty_objects),
    ];
    types.into_iter().filter(|&(_, count)| count > 0).collect()
}
