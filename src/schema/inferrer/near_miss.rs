//! Finds the path that a pattern which matches nothing may have been meant for.

use crate::rules::{Path, Step, letters};
use crate::schema::plan::Schema;
use crate::schema::survey::{Node, Survey};

/// The path of the documents or the schema that is most like the pattern, if a slip could explain the difference:
/// letter case, punctuation, a letter or two, or other keys before the last.
pub fn near_miss(
    pattern: &Path,
    survey: &Survey,
    schema: &Schema,
    is_eligible: impl Fn(&Path) -> bool,
) -> Option<Path> {
    let is_key = |step: &Step| matches!(step, Step::Key(_));
    let (named, wildcards) = pattern
        .steps
        .split_at(pattern.steps.iter().rposition(is_key)? + 1);
    let keys = named.rsplit(|step| !is_key(step)).next()?;
    let mut near = Vec::new();
    let mut consider = |path: &Path| {
        if path.steps != named
            && let Some(distance) = distance(keys, &path.steps)
        {
            let meant = Path {
                steps: [&path.steps, wildcards].concat(),
            };
            near.push((distance, path.steps.len().abs_diff(named.len()), meant));
        }
    };
    each_path(&survey.root, &mut Path::default(), &mut consider);
    let dropped = &survey.effects.hits.dropped_lookalikes;
    dropped.iter().for_each(&mut consider);
    schema.known_paths().iter().for_each(consider);
    near.sort();
    near.into_iter().map(|(.., path)| path).find(is_eligible)
}

fn each_path(node: &Node, path: &mut Path, visit: &mut impl FnMut(&Path)) {
    for (step, member) in node.through_arrays().flat_map(Node::steps_below) {
        path.steps.push(step);
        if path.ends_in_key() {
            visit(path);
        }
        each_path(member, path, visit);
        path.steps.pop();
    }
}

/// Whether only the last keys are alike, and then the slips of one letter. `None` if those are too many.
fn distance(wanted: &[Step], known: &[Step]) -> Option<(bool, usize)> {
    let shared = wanted.len().min(known.len());
    let ends = (
        &wanted[wanted.len() - shared..],
        &known[known.len() - shared..],
    );
    let slips = |(wanted, known): (&[Step], &[Step])| {
        let last_length = letters(&wanted[wanted.len() - 1..]).chars().count();
        let allowed = match last_length {
            0..3 => 0,
            3..8 => 1,
            _ => 2,
        };
        let (wanted, known) = (letters(wanted), letters(known));
        (!wanted.is_empty() && wanted.chars().count().abs_diff(known.chars().count()) <= allowed)
            .then(|| strsim::osa_distance(&wanted, &known))
            .filter(|&slips| slips <= allowed)
    };
    let last_keys = (&wanted[wanted.len() - 1..], &known[known.len() - 1..]);
    match [(wanted, known), ends].into_iter().filter_map(slips).min() {
        Some(slips) => Some((false, slips)),
        None => Some((true, slips(last_keys)?)),
    }
}
