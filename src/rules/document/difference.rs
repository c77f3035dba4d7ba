//! What differs between two versions of a document, in words.

use std::collections::BTreeMap;

use crate::base::words::excerpt;
use crate::json::{Kind, NodeId, ROOT, Tree, canonical};
use crate::rules::path::{Path, Step};

const MOST: usize = 4;

/// The first few fields that differ, each as `path: old → new`.
pub fn differences(old: &Tree, new: &Tree) -> Vec<String> {
    let mut found = Vec::new();
    compare([old, new], [Some(ROOT); 2], &Path::default(), &mut found);
    found
}

/// Each pair has the old version first. A node is `None` where its version lacks the path.
fn compare(trees: [&Tree; 2], nodes: [Option<NodeId>; 2], path: &Path, found: &mut Vec<String>) {
    let texts = [0, 1].map(|side| Some(canonical(trees[side], nodes[side]?)));
    if found.len() == MOST || texts[0] == texts[1] {
        return;
    }
    let children = |side: usize| {
        let node = nodes[side].into_iter();
        node.flat_map(move |node| trees[side].children(node))
    };
    match [0, 1].map(|side| Some(trees[side].kind(nodes[side]?))) {
        [Some(Kind::Object), Some(Kind::Object)] => {
            let mut members: BTreeMap<&[u8], [Option<NodeId>; 2]> = BTreeMap::new();
            for (side, tree) in trees.into_iter().enumerate() {
                for member in children(side) {
                    members.entry(tree.key(member)).or_default()[side] = Some(member);
                }
            }
            for (key, values) in members {
                compare(trees, values, &path.with(Step::Key(key.to_vec())), found);
            }
        }
        [Some(Kind::Array), Some(Kind::Array)] if children(0).count() == children(1).count() => {
            for (before, after) in children(0).zip(children(1)) {
                compare(trees, [Some(before), Some(after)], path, found);
            }
        }
        _ => {
            let [before, after] =
                texts.map(|text| text.map_or("(absent)".into(), |text| excerpt(&text)));
            found.push(format!("{path}: {before} → {after}"));
        }
    }
}
