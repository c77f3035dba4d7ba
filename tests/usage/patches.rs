//! `--patch`, and Elasticsearch's `update`, in SQLite and in Delta.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{Scratch, assert_mentions};

fn destinations() -> Vec<&'static str> {
    let mut all = vec!["--table t", "--table t --ids integer"];
    all.extend(cfg!(feature = "delta").then_some("--table t --to delta"));
    all
}

fn write(scratch: &Scratch, name: &str, documents: &[Value]) {
    let lines = Vec::from_iter(documents.iter().map(Value::to_string));
    scratch.write(name, lines.join("\n") + "\n");
}

fn exported(scratch: &Scratch) -> Vec<Value> {
    let parse = |line| serde_json::from_str(line).unwrap();
    let mut documents: Vec<Value> = scratch.ok("export db").lines().map(parse).collect();
    documents.sort_by_key(|document| document["id"].as_u64());
    documents
}

#[test]
fn a_patch_updates_only_its_fields_and_only_once() {
    // The key may come with the patch.
    for (to, first) in destinations().into_iter().zip(["", "--key id", "--key id"]) {
        let scratch = Scratch::new();
        scratch.copy("recipes/wares-1.jsonl", "1.jsonl");
        scratch.copy("recipes/wares-2.jsonl", "2.jsonl");
        scratch.ok(format!("load db 1.jsonl {to} {first}"));
        let patch = "load db 2.jsonl --table t --key id --patch";
        assert_eq!(scratch.counts(patch), [0, 2, 0, 0]);
        assert_eq!(
            scratch.ok("export db"),
            r#"{"id":1,"name":"Kettle","price":22,"colour":"red","dims":{"h":25,"w":18},"tags":["steel"]}
{"id":2,"name":"Pan","price":35,"colour":null,"dims":{"h":6,"w":30},"tags":["iron"]}
"#
        );
        assert_eq!(scratch.counts(patch), [0, 0, 2, 0]);
        scratch.ok("verify db 2.jsonl");
        assert_mentions(
            &scratch.fails(2, "load db 2.jsonl --repair"),
            &["add --patch"],
        );
        scratch.fails(1, "verify db 1.jsonl --patch");
        // The first file is known by its text no longer.
        assert_eq!(scratch.counts("load db 1.jsonl"), [0, 2, 0, 0]);
    }
}

fn random_value(random: &mut Rng, depth: u8) -> Value {
    match random.u8(..if depth == 0 { 3 } else { 6 }) {
        0 => Value::Null,
        1 => json!(random.u8(..3)),
        2 => json!(Vec::from_iter(
            (0..random.u8(..3)).map(|_| json!({"e": random.u8(..3)}))
        )),
        _ => random_object(random, depth - 1),
    }
}

fn random_object(random: &mut Rng, depth: u8) -> Value {
    let mut object = json!({});
    for key in ["a", "b", "c"] {
        if random.bool() {
            object[key] = random_value(random, depth);
        }
    }
    object
}

fn merge(onto: &mut Value, patch: &Value) {
    match patch.as_object().filter(|_| onto.is_object()) {
        Some(fields) => fields
            .iter()
            .for_each(|(key, value)| merge(&mut onto[key], value)),
        None => onto.clone_from(patch),
    }
}

#[test]
fn patches_and_deletions_apply_in_order_as_a_model_does() {
    let random = &mut Rng::with_seed(7);
    for to in destinations() {
        for order in ["", "--newest rev"] {
            let scratch = Scratch::new();
            let mut model = BTreeMap::new();
            let mut revisions = 0..;
            for night in 0..5 {
                let mut patches = Vec::new();
                for revision in revisions.by_ref().take(14) {
                    let id = random.u64(..6);
                    let mut patch = random_object(random, 2);
                    merge(&mut patch, &json!({"id": id, "rev": revision}));
                    if random.u8(..8) == 0 {
                        patch["gone"] = json!(true);
                        model.remove(&id);
                    } else {
                        merge(model.entry(id).or_default(), &patch);
                    }
                    patches.push(patch);
                }
                if !order.is_empty() {
                    random.shuffle(&mut patches);
                }
                write(&scratch, &format!("{night}.jsonl"), &patches);
                let load =
                    format!("load db {night}.jsonl {to} --key id --deleted gone --patch {order}");
                scratch.ok(load.as_str());
                let expected = Vec::from_iter(model.values().cloned());
                assert_eq!(exported(&scratch), expected, "{load}");
                let [added, updated, _, removed] = scratch.counts(load.as_str());
                assert_eq!([added, updated, removed], [0; 3], "{load}");
            }
            scratch.ok("verify db");
        }
    }
}

#[test]
fn the_rules_touch_each_value_once_and_require_holds_for_the_result() {
    let scratch = Scratch::new();
    let inner = json!(json!("text").to_string()).to_string();
    write(
        &scratch,
        "1.jsonl",
        &[json!({"id": 1, "name": "Ada", "raw": inner})],
    );
    scratch.ok("load db 1.jsonl --table t --key id --parse raw --require name");
    let mut expected = exported(&scratch);

    write(&scratch, "2.jsonl", &[json!({"id": 1, "n": 2})]);
    let finding = scratch.run("verify db 2.jsonl --table t --patch").stdout;
    assert_mentions(&finding, &[r#"is stored: {"id":1,"name""#]);
    scratch.ok("load db 2.jsonl --table t --patch");
    expected[0]["n"] = json!(2);
    assert_eq!(exported(&scratch), expected);

    for bad in [json!({"id": 1, "name": null}), json!({"id": 2})] {
        write(&scratch, "3.jsonl", &[bad]);
        let error = scratch.fails(1, "load db 3.jsonl --table t --patch");
        assert_mentions(&error, &["3.jsonl:1", "the required field name"]);
    }
    assert_eq!(exported(&scratch), expected);
}

#[test]
fn a_patch_needs_a_key_and_a_whole_document_under_it() {
    let scratch = Scratch::new();
    write(&scratch, "1.jsonl", &[json!({"id": 1, "tags": ["a", "b"]})]);
    write(&scratch, "2.jsonl", &[json!({"id": 1, "n": 2})]);
    assert_mentions(
        &scratch.fails(2, "load db 1.jsonl --patch"),
        &["--patch needs --key"],
    );

    scratch.ok("load snapshot 1.jsonl --table t --key id --to parquet");
    let error = scratch.fails(2, "load snapshot 2.jsonl --table t --patch --replace");
    assert_mentions(&error, &["--to delta"]);

    scratch.ok("load db 1.jsonl --table t --key id");
    for damage in [
        "DELETE FROM tags WHERE value = 'a'",
        "UPDATE tags SET value = 'x'",
    ] {
        scratch.execute(damage);
        let error = scratch.fails(1, "load db 2.jsonl --table t --patch");
        assert_mentions(&error, &["2.jsonl:1", "damaged", "--repair"]);
        scratch.ok("load db 1.jsonl --repair");
    }
    scratch.ok("load db 2.jsonl --table t --patch");
    assert_eq!(
        exported(&scratch),
        [json!({"id": 1, "tags": ["a", "b"], "n": 2})]
    );
}

#[test]
fn tidy_applies_bulk_updates_as_patches() {
    let action = |name: &str, id: &str| json!({name: {"_index": "books", "_id": id}});
    let actions = [
        action("index", "a"),
        json!({"id": 1, "title": "Moss", "size": {"pages": 90, "mm": 8}}),
        action("update", "a"),
        json!({"doc": {"size": {"pages": 96}}}),
        action("update", "b"),
        json!({"doc": {"id": 2, "title": "Fern"}, "doc_as_upsert": true}),
    ];
    for to in destinations() {
        let scratch = Scratch::new();
        write(&scratch, "1.json", &actions);
        scratch.ok(format!("load db 1.json {to} --tidy"));
        write(
            &scratch,
            "2.json",
            &[action("update", "b"), json!({"doc": {"title": "Ferns"}})],
        );
        assert_eq!(scratch.counts("load db 2.json --table t"), [0, 1, 0, 0]);
        let books = exported(&scratch);
        assert_eq!(books[0]["title"], "Moss");
        assert_eq!(books[0]["size"], json!({"pages": 96, "mm": 8}));
        assert_eq!(
            [&books[1]["id"], &books[1]["title"]],
            [&json!(2), &json!("Ferns")]
        );
    }
}

#[test]
fn a_patched_document_still_leaves_with_its_dump() {
    for to in destinations() {
        let scratch = Scratch::new();
        write(
            &scratch,
            "dump.jsonl",
            &[json!({"id": 1, "a": 1}), json!({"id": 2, "a": 1})],
        );
        write(
            &scratch,
            "patches.jsonl",
            &[json!({"id": 1, "a": 2}), json!({"id": 3, "a": 3})],
        );
        scratch.ok(format!("load db dump.jsonl {to} --key id"));
        scratch.ok("load db patches.jsonl --table t --patch");
        write(&scratch, "dump.jsonl", &[json!({"id": 2, "a": 1})]);
        assert_eq!(scratch.counts("load db dump.jsonl --sync"), [0, 0, 1, 1]);
        assert_eq!(
            exported(&scratch),
            [json!({"id": 2, "a": 1}), json!({"id": 3, "a": 3})]
        );
        scratch.ok("verify db");
    }
}
