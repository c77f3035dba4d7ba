//! The order of change events, their placeholders, and the spellings of a key, in SQLite and in Delta.

use serde_json::{Value, json};

use crate::support::{Scratch, assert_mentions};

const PLACEHOLDER: &str = "__debezium_unavailable_value";

/// Runs a test in an empty folder for each kind of destination, with the flags that choose it.
fn in_each_destination(test: impl Fn(&Scratch, &str)) {
    test(&Scratch::new(), "--table t");
    if cfg!(feature = "delta") {
        test(&Scratch::new(), "--table t --to delta");
    }
}

fn write(scratch: &Scratch, name: &str, documents: &[Value]) {
    let lines: Vec<String> = documents.iter().map(Value::to_string).collect();
    scratch.write(name, lines.join("\n") + "\n");
}

/// One field of every stored document.
fn stored(scratch: &Scratch, field: &str) -> Vec<Value> {
    let value = |line| serde_json::from_str::<Value>(line).unwrap()[field].take();
    scratch.ok("export db").lines().map(value).collect()
}

fn event(op: &str, row: Value, time: u32, source: &Value) -> Value {
    let side = if op == "d" { "before" } else { "after" };
    json!({side: row, "source": source, "op": op, "ts_ms": time})
}

fn update(time: u32, body: &Value) -> Value {
    let row = json!({"id": 1, "n": time, "body": body});
    event("u", row, time, &json!({"table": "a"}))
}

#[test]
fn a_placeholder_of_any_type_keeps_the_real_value() {
    let forms = [
        (json!("long text"), json!(PLACEHOLDER)),
        (
            json!("AAEC"),
            json!("X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="),
        ),
        (json!(["a", "b"]), json!([PLACEHOLDER])),
        (json!([1, 2]), json!(PLACEHOLDER.as_bytes())),
        (
            json!(["x"]),
            json!(["b68a35a7-17ad-35b3-af2a-ae46edb4545a"]),
        ),
        (json!({"a": "b"}), json!({PLACEHOLDER: PLACEHOLDER})),
    ];
    in_each_destination(|scratch, to| {
        let row = |op, time, side: fn(&(Value, Value)) -> &Value| {
            let mut row = json!({"id": 1, "op": side(&forms[0])});
            for (number, form) in forms.iter().enumerate() {
                row[format!("c{number}")] = side(form).clone();
            }
            event(op, row, time, &json!({"table": "a"}))
        };
        let lacking = |time| row("u", time, |form| &form.1);
        write(
            scratch,
            "1.jsonl",
            &[row("c", 1, |form| &form.0), lacking(2)],
        );
        write(scratch, "2.jsonl", &[lacking(4), lacking(3)]);
        for (load, counts) in [("1.jsonl --tidy", [1, 0, 0, 0]), ("2.jsonl", [0, 1, 0, 0])] {
            assert_eq!(scratch.counts(format!("load db {load} {to}")), counts);
            for (number, (real, _)) in forms.iter().enumerate() {
                assert_eq!(stored(scratch, &format!("c{number}"))[0], *real);
            }
            assert_eq!(stored(scratch, "after"), [json!({"op": "long text"})]);
        }
        assert_eq!(scratch.counts("load db 2.jsonl"), [0, 0, 1, 0]);
        assert_eq!(scratch.counts("load db 1.jsonl 2.jsonl"), [0, 0, 1, 0]);
        assert_eq!(stored(scratch, "ts_ms"), [4]);
        scratch.ok("verify db 1.jsonl 2.jsonl");
    });
}

#[test]
fn a_placeholder_takes_the_latest_value_before_it_whichever_file_comes_first() {
    let events = [
        update(1, &json!("first")),
        update(2, &json!("second")),
        update(3, &json!(PLACEHOLDER)),
    ];
    for loads in [
        &["3 2 1"][..],
        &["3", "1 2"],
        &["2", "1", "3"],
        &["1", "3 2"],
        &["1 3", "1 2 3"],
        &["1 2 3", "1 3"],
    ] {
        in_each_destination(|scratch, to| {
            for (event, number) in events.iter().zip(1..) {
                write(scratch, &number.to_string(), std::slice::from_ref(event));
            }
            for files in loads {
                scratch.ok(format!("load db {files} {to} --tidy --key id"));
            }
            assert_eq!(stored(scratch, "body"), ["second"], "{loads:?}");
            assert_eq!(stored(scratch, "n"), [3]);
        });
    }
}

#[test]
fn a_placeholder_is_filled_in_a_parsed_field_and_in_a_flattened_feed() {
    let events = [
        update(1, &json!(r#"{"a":[1]}"#)),
        update(2, &json!(PLACEHOLDER)),
    ];
    let rows = events.clone().map(|mut event| event["after"].take());
    for (documents, rules) in [(events, "--envelope debezium"), (rows, "--newest n")] {
        let scratch = Scratch::new();
        for document in documents {
            write(&scratch, "t.jsonl", &[document]);
            scratch.ok(format!("load db t.jsonl --key id --parse body {rules}"));
        }
        assert_eq!(stored(&scratch, "body"), [json!({"a": [1]})]);
        assert_eq!(stored(&scratch, "n"), [2]);
    }
}

#[test]
fn the_log_position_orders_events_of_one_millisecond() {
    let binlog = |file, pos, row| json!({"file": file, "pos": pos, "row": row});
    let change = |lsn| json!({"commit_lsn": "00000027:00000758:0005", "change_lsn": lsn});
    let positions = [
        [json!({"lsn": 96}), json!({"lsn": 104})],
        [binlog("bin.999999", 900, 0), binlog("bin.1000000", 4, 0)],
        [binlog("bin.000001", 4, 9), binlog("bin.000001", 4, 10)],
        [
            change("00000027:00000758:0009"),
            change("00000027:00000758:000a"),
        ],
        [json!({"scn": "99"}), json!({"scn": "100"})],
    ];
    let side = |side: usize, op: &str| {
        let each = positions.iter().enumerate();
        let row = |id| json!({"id": id, "side": side});
        Vec::from_iter(each.map(|(id, at)| event(op, row(id), 7, &at[side])))
    };
    for loads in [&["new old"][..], &["new", "old"]] {
        in_each_destination(|scratch, to| {
            write(scratch, "old", &side(0, "u"));
            write(scratch, "new", &side(1, "u"));
            write(scratch, "deleted-early", &side(0, "d"));
            write(scratch, "deleted-late", &side(1, "d"));
            for files in loads {
                scratch.ok(format!("load db {files} {to} --tidy --key id"));
            }
            scratch.ok("load db deleted-early --table t");
            assert_eq!(stored(scratch, "side"), [1; 5]);
            scratch.ok("load db deleted-late --table t");
            assert_eq!(scratch.counts("load db old"), [0; 4]);
        });
    }
}

fn bulk(action: &str, id: Value, version: Option<(u32, &str)>, text: &str) -> Vec<Value> {
    let mut target = json!({"_index": "i", "_id": id});
    if let Some((version, kind)) = version {
        target["version"] = version.into();
        target["version_type"] = kind.into();
    }
    let document = (action != "delete").then(|| json!({"text": text}));
    [json!({action: target})]
        .into_iter()
        .chain(document)
        .collect()
}

/// An action, its version with that version's type, and its document.
type BulkAction<'a> = (&'a str, Option<(u32, &'a str)>, &'a str);

#[test]
fn external_versions_count_as_in_elasticsearch() {
    in_each_destination(|scratch, to| {
        let load = |actions: &[BulkAction]| {
            let lines = actions
                .iter()
                .flat_map(|&(action, version, text)| bulk(action, json!("a"), version, text));
            write(scratch, "in.ndjson", &Vec::from_iter(lines));
            scratch.ok(format!("load db in.ndjson {to} --tidy"));
            stored(scratch, "text")
        };
        let external = |version| Some((version, "external"));
        let shuffled = [
            ("index", external(10), "ten"),
            ("index", external(9), "nine"),
        ];
        assert_eq!(load(&shuffled), ["ten"]);
        assert_eq!(load(&[("index", external(10), "again")]), ["ten"]);
        assert_eq!(
            load(&[("index", Some((10, "external_gte")), "gte")]),
            ["gte"]
        );
        assert_eq!(load(&[("delete", external(3), "")]), ["gte"]);
        assert_eq!(load(&[("delete", external(12), "")]), [""; 0]);
        assert_eq!(load(&[("index", external(11), "late")]), [""; 0]);
        assert_eq!(load(&[("index", external(13), "back")]), ["back"]);
        assert_eq!(load(&[("index", None, "plain")]), ["plain"]);
    });
}

#[test]
fn a_bulk_id_is_the_same_as_a_number_and_as_a_string() {
    for [first, later] in [[json!(2), json!("2")], [json!("2"), json!(2)]] {
        in_each_destination(|scratch, to| {
            let actions = [
                bulk("index", json!(1), None, "gone"),
                bulk("delete", json!("1"), None, ""),
                bulk("index", json!("02"), None, "other"),
                bulk("index", first.clone(), None, "old"),
            ];
            write(scratch, "1.ndjson", &actions.concat());
            write(
                scratch,
                "2.ndjson",
                &bulk("index", later.clone(), None, "new"),
            );
            write(
                scratch,
                "3.ndjson",
                &bulk("delete", first.clone(), None, ""),
            );
            scratch.ok(format!("load db 1.ndjson {to} --tidy"));
            assert_eq!(stored(scratch, "text"), ["other", "old"]);
            assert_eq!(scratch.counts("load db 2.ndjson --table t"), [0, 1, 0, 0]);
            assert_eq!(scratch.counts("load db 3.ndjson --table t"), [0, 0, 0, 1]);
        });
    }
}

#[test]
fn a_number_is_one_key_in_any_wrapper_and_its_id_follows_the_manual() {
    let spellings = [
        json!({"$numberLong": "5"}),
        json!(5),
        json!({"$numberInt": "5"}),
    ];
    in_each_destination(|scratch, to| {
        // Among so many, a key is looked up and not searched for.
        let others = (100..200).map(|id| json!({"id": {"$numberLong": id.to_string()}, "a": [1]}));
        let within = spellings.iter().rev().map(|id| json!({"id": id}));
        write(scratch, "0.jsonl", &Vec::from_iter(others.chain(within)));
        assert_eq!(
            scratch.counts(format!("load db 0.jsonl {to} --key id")),
            [101, 0, 0, 0]
        );
        for (id, night) in spellings.iter().cycle().zip(1..6) {
            write(scratch, "1.jsonl", &[json!({"id": id, "a": [night]})]);
            assert_eq!(scratch.counts("load db 1.jsonl --table t"), [0, 1, 0, 0]);
            scratch.ok("verify db 1.jsonl");
        }
    });
    let scratch = Scratch::new();
    write(&scratch, "t.jsonl", &[json!({"id": spellings[0]})]);
    scratch.ok("load db t.jsonl --key id");
    assert_eq!(
        scratch.query("SELECT __id__ FROM t"),
        ["178624ecc88e186f561cd30a8323fbdc"]
    );
}

#[test]
fn nan_is_no_key_no_id_no_version_and_no_mark_of_deletion() {
    let scratch = Scratch::new();
    for nan in ["NaN", r#"{"$numberDouble":"NaN"}"#] {
        let rows = format!("{{\"k\":\"a\",\"v\":1}}\n{{\"k\":{nan},\"v\":{nan},\"n\":1}}\n");
        scratch.write("in.jsonl", rows);
        for (rules, field) in [("--key k", "key k"), ("--key k --newest v", "field v")] {
            let message = scratch.fails(1, format!("load db in.jsonl {rules}"));
            assert_mentions(&message, &["in.jsonl:2", field, "is NaN"]);
        }
    }
    scratch.ok("load db in.jsonl");
    assert_mentions(&scratch.fails(1, "rebuild db in --key k"), &["is NaN"]);

    scratch.write("ids.jsonl", r#"{"id":1} {"id":NaN,"name":"Ada"}"#);
    scratch.ok("load db ids.jsonl");
    scratch.write("ids.jsonl", r#"{"id":1} {"id":NaN,"name":"Lin"}"#);
    assert_mentions(&scratch.fails(3, "load db ids.jsonl"), &["no id"]);

    scratch.write("marks.jsonl", r#"{"id":1,"deleted_at":NaN}"#);
    let load = "load db marks.jsonl --key id --deleted deleted_at";
    assert_eq!(scratch.counts(load), [1, 0, 0, 0]);
}

const FEED: &str = "--key id --newest rev --deleted gone";

fn write_feed(scratch: &Scratch) {
    let record = |id: &str| json!({"id": id, "sku": format!("s{id}"), "rev": 1, "at": 1});
    write(scratch, "old.jsonl", &[record("1"), record("2")]);
    write(
        scratch,
        "new.jsonl",
        &[json!({"id": "1", "rev": 2, "gone": true})],
    );
}

#[test]
fn deletions_outlast_another_hash() {
    in_each_destination(|scratch, to| {
        write_feed(scratch);
        scratch.ok(format!("load db old.jsonl new.jsonl {to} {FEED}"));
        for hash in ["sha256", "md5"] {
            scratch.ok(format!("rebuild db t --hash {hash}"));
            assert_eq!(scratch.counts("load db old.jsonl")[0], 0);
        }
        scratch.ok("rebuild db t --hash sha256");
        write(scratch, "new.jsonl", &[json!({"id": "1", "rev": 3})]);
        assert_eq!(scratch.counts("load db new.jsonl"), [1, 0, 0, 0]);
    });
}

#[test]
fn rules_that_would_forget_deletions_ask_once() {
    let commands = [
        "rebuild db t --key sku",
        "rebuild db t --as-number id",
        "load db old.jsonl --newest at",
    ];
    for command in commands {
        in_each_destination(|scratch, to| {
            write_feed(scratch);
            scratch.ok(format!("load db old.jsonl new.jsonl {to} {FEED}"));
            write(
                scratch,
                "u.jsonl",
                &[json!({"id": 1, "rev": 2, "gone": true})],
            );
            scratch.ok(format!("load db u.jsonl {FEED}"));
            let message = scratch.fails(3, command);
            assert_mentions(&message, &["1 deletion"]);
            assert_eq!(scratch.counts("load db old.jsonl")[0], 0);
            scratch.paste(&message, "--allow-removal");
            scratch.ok("rebuild db t --key id --key sku");
            write(scratch, "u.jsonl", &[json!({"id": 1, "rev": 1})]);
            assert_eq!(scratch.counts("load db u.jsonl"), [0; 4]);
        });
    }
}

#[test]
fn a_load_asks_before_it_re_keys_a_table_that_has_only_deletions() {
    in_each_destination(|scratch, to| {
        write_feed(scratch);
        scratch.ok(format!("load db new.jsonl {to} {FEED}"));
        let message = scratch.fails(3, "load db old.jsonl --table t --key sku");
        assert_mentions(&message, &["1 deletion"]);
        assert_eq!(
            scratch.counts("load db old.jsonl --table t --hash sha256"),
            [1, 0, 0, 0]
        );
    });
}

#[test]
fn a_new_key_asks_about_any_two_documents_that_a_source_has_held_together() {
    let first = json!({"id": 1, "k": 1});
    let second = json!({"id": 2, "k": 1});
    let third = json!({"id": 3, "k": 2});
    let edited = json!({"id": 2, "k": 1, "edited": true});
    let histories = [
        vec![
            (
                "a.jsonl --append",
                vec![first.clone(), second.clone(), third.clone()],
            ),
            ("a.jsonl", vec![first.clone(), edited, third]),
        ],
        vec![("a.jsonl", vec![second.clone()])],
        vec![("b.jsonl", vec![json!({"id": 4, "k": 1})])],
    ];
    for history in &histories {
        in_each_destination(|scratch, to| {
            write(scratch, "a.jsonl", &[first.clone(), second.clone()]);
            scratch.ok(format!("load db a.jsonl {to}"));
            for (load, documents) in history {
                write(scratch, &load[..7], documents);
                scratch.ok(format!("load db {load} --table t"));
            }
            let message = scratch.fails(3, "rebuild db t --key k");
            assert_mentions(&message, &["a.jsonl:1", "a.jsonl:2"]);
        });
    }
}

#[test]
fn a_new_key_merges_versions_that_followed_one_another_in_a_source() {
    in_each_destination(|scratch, to| {
        for version in [1, 2] {
            write(scratch, "a.jsonl", &[json!({"k": 1, "v": version})]);
            scratch.ok(format!("load db a.jsonl {to} --append"));
        }
        scratch.ok("rebuild db t --key k");
        assert_eq!(stored(scratch, "v"), [2]);
    });
}
