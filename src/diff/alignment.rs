//! Lines up two lists by the hashes of their elements, in O(n log n).
//!
//! It is the patience method: elements that occur once in each list are the anchors. The usual libraries look for the
//! shortest edit, which takes quadratic time on a long list of few different values.

use std::ops::Range;

use foldhash::HashMap;

/// How often the stretch between two anchors is searched for anchors of its own.
const MOST_LEVELS: usize = 8;

/// Positions in the old list and in the new one.
type PositionPair = [usize; 2];

/// The elements that are equal, or that stand in each other's place. Both positions rise.
pub fn align(old: &[u64], new: &[u64]) -> Vec<PositionPair> {
    let mut links = Vec::new();
    let whole = [0..old.len(), 0..new.len()];
    link_stretch([old, new], whole, MOST_LEVELS, &mut links);
    if old.len() != new.len() {
        return links;
    }
    // In a list such as a point's coordinates, a value that turns up in another place has not moved there.
    let unequal = links.iter().filter(|&&[from, to]| old[from] != new[to]);
    let changes = unequal.count() + 2 * (old.len() - links.len());
    let changes_in_place = old.iter().zip(new).filter(|(old, new)| old != new).count();
    if changes_in_place <= changes {
        return (0..old.len()).map(|position| [position; 2]).collect();
    }
    links
}

fn link_stretch(
    lists: [&[u64]; 2],
    [mut old, mut new]: [Range<usize>; 2],
    levels: usize,
    links: &mut Vec<PositionPair>,
) {
    let is_equal = |&(from, to): &(usize, usize)| lists[0][from] == lists[1][to];
    let head = old.clone().zip(new.clone()).take_while(is_equal).count();
    links.extend((0..head).map(|offset| [old.start + offset, new.start + offset]));
    old.start += head;
    new.start += head;
    let from_end = old.clone().rev().zip(new.clone().rev());
    let tail = from_end.take_while(is_equal).count();
    old.end -= tail;
    new.end -= tail;

    let mut anchors = Vec::new();
    if levels > 0 && !old.is_empty() && !new.is_empty() {
        anchors = longest_rising(&unique_in_both(lists, old.clone(), new.clone()));
    }
    for &[from, to] in &anchors {
        link_stretch(lists, [old.start..from, new.start..to], levels - 1, links);
        links.push([from, to]);
        old.start = from + 1;
        new.start = to + 1;
    }
    if anchors.is_empty() {
        links.extend(old.clone().zip(new.clone()).map(PositionPair::from));
    } else {
        link_stretch(lists, [old.clone(), new.clone()], levels - 1, links);
    }
    links.extend((0..tail).map(|offset| [old.end + offset, new.end + offset]));
}

/// In the order of the old list.
fn unique_in_both(lists: [&[u64]; 2], old: Range<usize>, new: Range<usize>) -> Vec<PositionPair> {
    let only_places = |list: &[u64], stretch: Range<usize>| {
        let mut places: HashMap<u64, Option<usize>> = HashMap::default();
        for position in stretch {
            let place = places.entry(list[position]);
            place.and_modify(|at| *at = None).or_insert(Some(position));
        }
        places
    };
    let in_old = only_places(lists[0], old.clone());
    let in_new = only_places(lists[1], new);
    let link = |from: usize| Some([in_old[&lists[0][from]]?, (*in_new.get(&lists[0][from])?)?]);
    old.filter_map(link).collect()
}

/// As many of the links as can be kept with their new positions rising too.
fn longest_rising(links: &[PositionPair]) -> Vec<PositionPair> {
    // For each length, the link that ends the best chain so far.
    let mut ends: Vec<usize> = Vec::new();
    let mut predecessors = Vec::with_capacity(links.len());
    for (position, link) in links.iter().enumerate() {
        let length = ends.partition_point(|&end| links[end][1] < link[1]);
        predecessors.push(length.checked_sub(1).map(|shorter| ends[shorter]));
        match ends.get_mut(length) {
            Some(end) => *end = position,
            None => ends.push(position),
        }
    }
    let chain = std::iter::successors(ends.last().copied(), |&link| predecessors[link]);
    let mut kept = Vec::from_iter(chain.map(|link| links[link]));
    kept.reverse();
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_rise_on_both_sides_and_one_insertion_leaves_the_rest_equal() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let values = random.u64(1..12);
            let mut list = || Vec::from_iter((0..random.usize(..12)).map(|_| random.u64(..values)));
            let (old, other) = (list(), list());
            let rises = |a: &PositionPair, b: &PositionPair| a[0] < b[0] && a[1] < b[1];
            assert!(align(&old, &other).is_sorted_by(rises), "{old:?} {other:?}");

            let mut new = old.clone();
            new.insert(random.usize(..=old.len()), random.u64(..values));
            let links = align(&old, &new);
            assert_eq!(links.len(), old.len());
            assert!(links.iter().all(|&[from, to]| old[from] == new[to]));
        }
    }
}
