//! Within a load, neither the order of the documents nor their division into partitions matters.

use denest::{Limits, NeedsEveryKey, Plan, Rules, Shredder, Survey, Surveyor};
use proptest::collection::vec;
use proptest::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::random_documents::document;

fn rules() -> impl Strategy<Value = Rules> {
    let choices = [
        "{}",
        r#"{"flatten":["a"],"carry":["id"]}"#,
        r#"{"names":"path","share":["items"]}"#,
        r#"{"max-depth":2,"keep-json":["b"]}"#,
    ];
    prop::sample::select(choices.to_vec()).prop_map(|rules| serde_json::from_str(rules).unwrap())
}

/// As it would arrive on another machine.
fn sent<T: Serialize + DeserializeOwned>(value: &T) -> T {
    serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap()
}

fn extended(
    plan: &Plan,
    start: &Survey,
    partitions: &[Vec<&str>],
    limits: &Limits,
) -> Result<Plan, NeedsEveryKey> {
    let mut whole = start.clone();
    for partition in partitions {
        let plan = sent(plan);
        let mut surveyor = Surveyor::new(&plan, sent(start));
        for document in partition {
            surveyor.observe(document.as_bytes(), None).unwrap();
        }
        whole.merge(sent(&surveyor.finish()));
    }
    Ok(plan.extend(&whole, limits)?.0)
}

/// The plan, and every row with its table, ids and values, sorted.
fn outcome(rules: &Rules, limits: &Limits, partitions: &[Vec<&str>]) -> (Plan, Vec<String>) {
    let empty = Plan::new("t", rules).unwrap();
    let plan = extended(&empty, &Survey::new(&empty), partitions, limits)
        .or_else(|NeedsEveryKey| {
            extended(
                &empty,
                &Survey::new(&empty).with_every_key(),
                partitions,
                limits,
            )
        })
        .unwrap();
    let mut rows = Vec::new();
    for partition in partitions {
        let plan = sent(&plan);
        let mut shredder = Shredder::new(&plan);
        for document in partition {
            shredder.push(document.as_bytes(), None, 0).unwrap();
        }
        for row in shredder.finish().rows(&plan) {
            rows.push(format!(
                "{} {:?}",
                row.table(),
                row.values().collect::<Vec<_>>()
            ));
        }
    }
    rows.sort();
    (plan, rows)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, failure_persistence: None, max_shrink_iters: 200, ..Default::default() })]

    #[test]
    fn any_shuffle_and_division_gives_the_same_tables_and_rows(
        // Each with its place in the shuffle, and its partition.
        documents in vec((document(), any::<u32>(), 0..4usize), 1..14),
        rules in rules(),
        is_cramped in prop::bool::weighted(0.3),
    ) {
        let mut limits = Limits::sqlite();
        if is_cramped {
            limits.columns = 7;
            limits.tables = 5;
        }
        let in_order = documents.iter().map(|(text, ..)| text.as_str()).collect();
        let mut shuffled: Vec<_> = documents.iter().collect();
        shuffled.sort_by_key(|(_, place, _)| place);
        let mut partitions = vec![Vec::new(); 4];
        for (text, _, partition) in shuffled {
            partitions[*partition].push(text.as_str());
        }

        let (expected_plan, expected_rows) = outcome(&rules, &limits, &[in_order]);
        let (plan, rows) = outcome(&rules, &limits, &partitions);
        prop_assert_eq!(plan.tables(), expected_plan.tables());
        prop_assert!(plan == expected_plan, "the map choices or links differ");
        prop_assert!(rows == expected_rows, "the rows differ");
    }
}
