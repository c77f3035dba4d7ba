//! From a document's text to its value, its canonical text and what identifies it.

mod canon;
mod difference;
mod duplicates;
pub mod hash;
pub mod identity;
#[cfg(target_arch = "x86_64")]
mod md5_lanes;
mod newest;
mod overruled;
mod reshape;

pub use canon::{Canon, canonical, write_canonical};
pub use difference::differences;
pub use duplicates::DuplicateCounter;
pub use newest::Recency;
pub use overruled::{Overruled, overruled_values};
pub use reshape::{Reshaper, write_without};

use crate::json::{Kind, NodeId, ROOT, Tree};
use crate::rules::{Path, Step};

/// The path of the longest array of objects in a document that is little more than its wrapper.
pub fn wrapped_records(tree: &Tree) -> Option<Path> {
    let mut path = Path::default();
    let mut node = ROOT;
    while tree.kind(node) == Kind::Object {
        let holds_records = |&member: &NodeId| {
            tree.subtree(member).any(|inner| {
                tree.kind(inner) == Kind::Array
                    && tree.children(inner).next().is_some_and(|first| tree.kind(first) == Kind::Object)
            })
        };
        node = tree.children(node).filter(holds_records).max_by_key(|&member| tree.raw(member).len())?;
        path.steps.push(Step::Key(tree.key(node).to_vec()));
    }
    (node != ROOT && tree.raw(node).len() * 4 >= tree.raw(ROOT).len()).then_some(path)
}
