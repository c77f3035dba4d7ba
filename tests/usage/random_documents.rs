//! Random documents, with clashing names, maps and awkward numbers.

use proptest::collection::vec;
use proptest::prelude::*;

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

pub fn document() -> impl Strategy<Value = String> {
    let members = (
        vec((field(), value()), 0..6),
        prop::option::weighted(0.15, crowded()),
    );
    prop_oneof![
        9 => members.prop_map(|(members, crowded)| object(members.into_iter().chain(crowded))),
        1 => value(),
    ]
}
