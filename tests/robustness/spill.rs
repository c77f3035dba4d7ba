//! Keys past SQLite's 2,000 columns, or past 1,000 tables, spill into JSON that SQL still reaches.

use crate::checks::{lines, loaded};
use crate::support::{Scratch, assert_mentions};

fn wide(id: usize, fields: std::ops::Range<usize>) -> String {
    let fields: String = fields.map(|n| format!(r#","c{n}":{n}"#)).collect();
    format!("{{\"id\":{id}{fields}}}\n")
}

#[test]
fn a_wide_record_below_the_limit_has_a_column_a_key() {
    let scratch = loaded("t.jsonl", wide(1, 0..1900), "");
    assert_eq!(scratch.fields("t").len(), 1901);
    assert_eq!(scratch.query("SELECT c1899 FROM t"), ["1899"]);
}

#[test]
fn columns_spill_in_a_later_load_and_stay_current() {
    let scratch = loaded("t.jsonl", wide(1, 0..1500), "--key id --no-map .");
    let text = wide(1, 0..1500) + &wide(2, 1000..2500);
    assert_mentions(
        &scratch.write("t.jsonl", &text).notes("load db t.jsonl"),
        &["2,000 columns", "__spill__"],
    );
    assert_eq!(
        scratch.query("SELECT c1000, __spill__ ->> 'c2499' FROM t WHERE id = 2"),
        ["1000|2499"]
    );
    scratch.assert_exports(&text);

    let edited = text
        .replace(":2499", r#":"\ud83c""#)
        .replace(":2498", ":1.00000000000000000001");
    let edited = edited
        .replace(r#","c2497":2497"#, "")
        .replace(":2496", ":null")
        .replace(":2495", ":NaN");
    assert_eq!(
        scratch.write("t.jsonl", &edited).counts("load db t.jsonl"),
        [0, 1, 1, 0]
    );
    assert_eq!(
        scratch.query("SELECT __spill__ ->> 'c2494', json_valid(__spill__) FROM t WHERE id = 2"),
        ["2494|1"]
    );
    scratch.assert_exports(&edited);
    scratch.assert_sound();
}

#[test]
fn a_full_child_table_still_takes_new_kinds_of_row() {
    let first = format!(r#"{{"id":1,"parts":[{}]}}"#, wide(1, 0..2100).trim_end());
    let second = r#"{"id":2,"parts":[7,[8],{"c0":0.10000000000000000001,"late":{"n":1}}]}"#;
    let scratch = loaded("t.jsonl", &first, "--no-map parts");
    scratch
        .write("u.jsonl", second)
        .ok("load db u.jsonl --table t");
    scratch.ok("views db");
    scratch.assert_exports(&(first + second));
    scratch.assert_sound();
}

#[test]
fn tables_spill_past_a_thousand() {
    let text = lines(0..1100, |n| {
        format!(r#"{{"id":{n},"part{n}":{{"n":{n}}}}}"#)
    });
    let scratch = Scratch::new();
    assert_mentions(
        &scratch
            .write("t.jsonl", &text)
            .notes("load db t.jsonl --no-map ."),
        &["1,000 tables", "spill"],
    );
    assert_eq!(
        scratch
            .query("SELECT count(*) BETWEEN 900 AND 1000 FROM sqlite_schema WHERE type = 'table'"),
        ["1"]
    );
    assert_eq!(
        scratch.query("SELECT __spill__ ->> '$.part1099.n' FROM t WHERE id = 1099"),
        ["1099"]
    );

    // The limit is the database's, and another root table still finds room.
    let other = r#"{"nested":{"list":[1]}}"#;
    assert_mentions(
        &scratch.write("u.json", other).notes("load db u.json"),
        &["spill"],
    );
    assert_eq!(scratch.counts("load db t.jsonl"), [0, 0, 1100, 0]);
    scratch.assert_exports(&(text + other));
    scratch.assert_sound();
}

#[test]
fn spilled_keys_keep_their_order() {
    let scratch = loaded("t.jsonl", wide(1, 0..2100), "--flatten o");
    let late = r#"{"x":1,"id":2,"y":[1],"z":2,"o":{"p":3,"q":{"r":4}},"w":5,"c0":0,"v":6}"#
        .to_owned()
        + "\n";
    scratch
        .write("u.jsonl", &late)
        .ok("load db u.jsonl --table t");
    assert!(scratch.ok("export db") == wide(1, 0..2100) + &late);
    scratch.assert_sound();
}
