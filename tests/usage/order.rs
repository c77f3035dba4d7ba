//! Within a load, neither the order of the documents nor their division into partitions matters.

use denest::{Limits, NeedsEveryKey, Plan, Rules, Shredder, Survey, Surveyor};
use proptest::collection::vec;
use proptest::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Field names that clash in letter case, with each other's substitutes, and with bookkeeping.
const FIELDS: &[&str] = &[
    "id", "sku", "SKU", "Sku", "sku_2", "items", "Items", "t", "value", "__id__", "a_b", "a", "b",
];
const SCALARS: &[&str] = &[
    "null",
    "true",
    "1",
    "2",
    "2.5",
    "9007199254740993",
    "123456789012345678901234567890",
    "0.10000000000000001",
    r#""x""#,
    r#"{"$oid":"a1"}"#,
];

fn object(members: impl IntoIterator<Item = (String, String)>) -> String {
    let members: Vec<String> = members
        .into_iter()
        .map(|(key, value)| format!("\"{key}\":{value}"))
        .collect();
    format!("{{{}}}", members.join(","))
}

fn field() -> impl Strategy<Value = String> + Clone {
    prop::sample::select(FIELDS).prop_map(str::to_owned)
}

/// A key that is data: a date, a language, a word or a generated id.
fn data_key(style: usize, number: usize) -> String {
    let letters = |mut seed: usize, length: usize| -> String {
        let mut next = || {
            seed = seed.wrapping_mul(1_103_515_245).wrapping_add(12_345);
            char::from(b"aBcDeFgHiJkLmNoPqRsTuVwXyZ"[(seed >> 16) % 26])
        };
        (0..length).map(|_| next()).collect()
    };
    match style {
        0 => format!("2026-01-{number:02}"),
        1 => ["en", "de", "fi", "sv", "fr", "ja", "pt", "nl"][number % 8].to_owned(),
        2 => letters(number, 6).to_lowercase(),
        _ => letters(number, 20),
    }
}

fn value() -> impl Strategy<Value = String> + Clone {
    prop::sample::select(SCALARS)
        .prop_map(str::to_owned)
        .prop_recursive(3, 16, 4, |inner| {
            let map = (0..4usize, vec((0..40usize, inner.clone()), 0..5));
            prop_oneof![
                vec(inner.clone(), 0..4).prop_map(|elements| format!("[{}]", elements.join(","))),
                vec((field(), inner), 0..5).prop_map(object),
                map.prop_map(|(style, entries)| object(
                    entries
                        .into_iter()
                        .map(|(n, value)| (data_key(style, n), value))
                )),
            ]
        })
}

/// One of these may have too many keys for a survey to keep, or only several together.
fn crowded() -> impl Strategy<Value = (String, String)> {
    (0..3usize, 0..900usize, 400..1100usize).prop_map(|(kind, first, count)| {
        let member = |number: usize| match kind {
            0 => (data_key(3, number), format!(r#"{{"n":{number}}}"#)),
            1 => (
                format!("field_{number}"),
                SCALARS[number % SCALARS.len()].to_owned(),
            ),
            _ => (data_key(2, number), number.to_string()),
        };
        (
            ["by_id", "wide", "by_word"][kind].to_owned(),
            object((first..first + count).map(member)),
        )
    })
}

fn document() -> impl Strategy<Value = String> {
    let members = (
        vec((field(), value()), 0..6),
        prop::option::weighted(0.15, crowded()),
    );
    prop_oneof![
        9 => members.prop_map(|(members, crowded)| object(members.into_iter().chain(crowded))),
        1 => value(),
    ]
}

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
