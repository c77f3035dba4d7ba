//! What `DataFrame.to_json()` writes by default: an object for each column, keyed by the numbers of the rows.

use super::look::Look;
use super::places::is_objects;
use super::proposal::Proposal;
use crate::rules::Path;
use crate::schema::survey::Node;

pub fn recognise(look: &Look) -> Option<Proposal> {
    let root = &look.survey.root;
    let first = root.members.values().next()?;
    let is_frame = look.has_whole_files()
        && is_objects(root)
        && root.members.len() >= 2
        && root.folded.is_none()
        && cell_count(first) >= 2
        && root
            .members
            .values()
            .all(|column| is_column(column) && cell_count(column) == cell_count(first));
    is_frame.then(|| {
        Proposal::new("turn its columns into rows", |rules| {
            rules.transpose.push(Path::default())
        })
    })
}

/// The labels of the rows are their numbers, or times in milliseconds, or times as ISO 8601 has them.
fn is_column(column: &Node) -> bool {
    let is_label = |key: &[u8]| {
        key.first().is_some_and(u8::is_ascii_digit)
            && key
                .iter()
                .all(|byte| byte.is_ascii_digit() || b"-:.TZ".contains(byte))
    };
    is_objects(column) && column.key_uses().all(|(key, _)| is_label(key))
}

fn cell_count(column: &Node) -> u64 {
    column.children().map(|cell| cell.counts.total()).sum()
}
