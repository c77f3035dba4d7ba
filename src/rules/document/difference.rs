//! What differs between two versions of a document, in words.

use crate::base::words::excerpt;
use crate::json::{Kind, NodeId, ROOT, Tree, canonical};
use crate::rules::path::{Path, Step};

const MOST: usize = 4;

/// The first few fields that differ, each as `path: old → new`.
pub fn differences(old: &Tree, new: &Tree) -> Vec<String> {
    let mut found = Vec::new();
    compare(
        (old, Some(ROOT)),
        (new, Some(ROOT)),
        &Path::default(),
        &mut found,
    );
    found
}

type Side<'a> = (&'a Tree, Option<NodeId>);

fn compare(old: Side, new: Side, path: &Path, found: &mut Vec<String>) {
    let text = |(tree, node): Side| node.map(|node| canonical(tree, node));
    if found.len() == MOST || text(old) == text(new) {
        return;
    }
    let children = |(tree, node): Side| {
        node.into_iter()
            .flat_map(|node| tree.children(node))
            .collect::<Vec<_>>()
    };
    let (old_children, new_children) = (children(old), children(new));
    match [old, new].map(|(tree, node)| node.map(|node| tree.kind(node))) {
        [Some(Kind::Object), Some(Kind::Object)] => {
            let mut members: std::collections::BTreeMap<&[u8], [Option<NodeId>; 2]> =
                Default::default();
            old_children
                .into_iter()
                .for_each(|member| members.entry(old.0.key(member)).or_default()[0] = Some(member));
            new_children
                .into_iter()
                .for_each(|member| members.entry(new.0.key(member)).or_default()[1] = Some(member));
            for (key, [before, after]) in members {
                compare(
                    (old.0, before),
                    (new.0, after),
                    &path.with(Step::Key(key.to_vec())),
                    found,
                );
            }
        }
        [Some(Kind::Array), Some(Kind::Array)] if old_children.len() == new_children.len() => {
            old_children
                .into_iter()
                .zip(new_children)
                .for_each(|(before, after)| {
                    compare((old.0, Some(before)), (new.0, Some(after)), path, found)
                });
        }
        _ => {
            let [before, after] =
                [old, new].map(|side| text(side).map_or("(absent)".into(), |text| excerpt(&text)));
            found.push(format!("{path}: {before} → {after}"));
        }
    }
}
