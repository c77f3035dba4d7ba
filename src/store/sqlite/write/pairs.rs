//! Sorts pairs of numbers that can be listed again, without holding them all.

use crate::base::error::Result;

const MOST_RANGES: u64 = 8;

/// Visits the distinct pairs that `list` gives, a range at a time. More than `at_once` are listed once for each of several ranges.
pub fn each_in_order(
    list: impl Fn(&mut dyn FnMut([i64; 2])),
    at_once: u64,
    mut visit: impl FnMut(Vec<[i64; 2]>) -> Result<()>,
) -> Result<()> {
    let mut count = 0_u64;
    let mut least = i64::MAX;
    let mut most = i64::MIN;
    let mut pairs = Vec::new();
    list(&mut |pair| {
        count += 1;
        least = least.min(pair[0]);
        most = most.max(pair[0]);
        if count <= at_once {
            pairs.push(pair);
        }
    });
    let ranges = count.div_ceil(at_once).min(MOST_RANGES);
    for range in 0..ranges {
        if ranges > 1 {
            let width = (most.abs_diff(least) / ranges).saturating_add(1);
            pairs.clear();
            list(&mut |pair| {
                if (pair[0].abs_diff(least) / width).min(ranges - 1) == range {
                    pairs.push(pair);
                }
            });
        }
        pairs.sort_unstable();
        pairs.dedup();
        visit(std::mem::take(&mut pairs))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn any_number_of_ranges_gives_each_pair_once_and_in_order(
            pairs in prop::collection::vec([prop_oneof![any::<i64>(), -3..3_i64, Just(i64::MIN), Just(i64::MAX)].boxed(), (0..2_i64).boxed()], 0..40),
            at_once in 1..50_u64,
        ) {
            let mut visited = Vec::new();
            let visit = |range: Vec<[i64; 2]>| {
                visited.extend(range);
                Ok(())
            };
            each_in_order(|push| pairs.iter().copied().for_each(push), at_once, visit).unwrap();
            prop_assert_eq!(visited, Vec::from_iter(BTreeSet::from_iter(pairs)));
        }
    }
}
