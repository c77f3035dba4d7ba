//! Where a survey shows a list of records inside a wrapper.

use super::node::Node;
use super::whole::Survey;
use crate::rules::{Path, Step};

/// What a wrapper may have beside its list, in a timestamp and a page number or so, without it counting as data.
const WRAPPER_BYTES: u64 = 256;

const MOST_LISTS: usize = 8;

impl Survey {
    /// The path of a list of objects that holds most of the data, so that little is lost by taking only that.
    pub(crate) fn wrapped_list(&self) -> Option<Path> {
        let mut path = Path::default();
        let mut node = &self.root;
        let mut beside = 0;
        while node.counts.arrays == 0 {
            let (key, largest) = node
                .members
                .iter()
                .max_by_key(|&(key, member)| (member.bytes, key))?;
            let bytes: u64 = node.members.values().map(|member| member.bytes).sum();
            beside += bytes - largest.bytes;
            path.steps.push(Step::Key(key.to_vec()));
            node = largest;
        }
        let elements = node.elements.as_ref()?.counts;
        let is_most = node.bytes > beside
            && node.bytes * 2 + WRAPPER_BYTES * self.documents() >= self.root.bytes;
        (is_most
            && self.outweighs_other_lists(node)
            && !path.steps.is_empty()
            && elements.objects * 2 > elements.total())
        .then_some(path)
    }

    /// The paths of the lists of objects that make up most of each document, the largest first.
    pub(crate) fn wrapped_lists(&self) -> Vec<Path> {
        let mut lists = Vec::new();
        let mut waiting = vec![(Path::default(), &self.root)];
        while let Some((path, node)) = waiting.pop() {
            for (key, member) in &node.members {
                let path = path.with(Step::Key(key.to_vec()));
                match member.elements.as_ref().map(|elements| elements.counts) {
                    Some(counts) if counts.objects * 2 > counts.total() => {
                        lists.push((member.bytes, path))
                    }
                    Some(_) => {}
                    None => waiting.push((path, member)),
                }
            }
        }
        let bytes: u64 = lists.iter().map(|(bytes, _)| bytes).sum();
        if bytes * 2 + WRAPPER_BYTES * self.documents() < self.root.bytes {
            return Vec::new();
        }
        lists.sort_unstable_by(|a, b| b.cmp(a));
        lists.truncate(MOST_LISTS);
        lists.into_iter().map(|(_, path)| path).collect()
    }

    /// Long descriptions of columns can take more bytes than the rows that they describe, but have fewer values.
    fn outweighs_other_lists(&self, node: &Node) -> bool {
        count_values(node) >= most_values_in_rows(&self.root)
    }

    /// The lists of objects that make up much of a few documents, and the object that makes up most of each.
    pub(crate) fn record_paths(&self) -> Vec<Path> {
        let mut found = Vec::new();
        self.find_records(&self.root, &Path::default(), &mut found);
        found
    }

    fn find_records(&self, outer: &Node, path: &Path, found: &mut Vec<Path>) {
        let documents = self.documents();
        let least = if documents > 1 { 10 * documents } else { 2 };
        for (step, member) in outer.steps_below() {
            let objects = objects_at(member);
            if objects.counts.objects == 0 || objects.bytes * 5 < self.root.bytes {
                continue;
            }
            let path = path.with(step);
            if objects.counts.objects < least {
                self.find_records(objects, &path, found);
                continue;
            }
            if !self.outweighs_other_lists(member) {
                continue;
            }
            found.push(path.clone());
            for (step, inner) in objects.steps_below() {
                if inner.counts.objects == objects.counts.objects
                    && inner.bytes * 4 >= objects.bytes * 3
                {
                    found.push(path.with(step));
                }
            }
        }
    }
}

/// The number of scalars at and below a node.
fn count_values(node: &Node) -> u64 {
    let below: u64 = node.children().map(count_values).sum();
    node.counts.nulls + node.counts.scalars() + below
}

/// The most values in any one list of lists that is reached through objects alone.
fn most_values_in_rows(node: &Node) -> u64 {
    match &node.elements {
        Some(rows) if rows.counts.arrays > 0 => count_values(node),
        _ => node
            .members
            .values()
            .map(most_values_in_rows)
            .max()
            .unwrap_or(0),
    }
}

/// Of the nodes of one path, that with the most objects.
fn objects_at(node: &Node) -> &Node {
    node.through_arrays()
        .max_by_key(|node| node.counts.objects)
        .unwrap_or(node)
}
