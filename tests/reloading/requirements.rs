//! `--require`, and the list of violations that a dry run gives.

use crate::support::{Scratch, assert_mentions};

const GOOD: &str = r#"{"id":1,"n":1,"items":[{"sku":"a"}]}"#;

const VIOLATING: &str = r#"{"id":2,"n":2,"items":[]}
{"n":2,"items":[{"sku":"a"},{"qty":1}],"a":1,"b":1,"c":1,"d":1,"e":1,"f":1}
{"id":null,"n":"two","items":[],"a":2}
{"id":5,
{"n":3,"items":[]}
"#;

const LISTED: [&str; 7] = [
    "new field t.a: 2 documents, first at ",
    "new field t.f: 1 document, first at ",
    "new field items.qty: 1 document",
    "new type in t.n: 1 document",
    "the required field id is missing: 2 documents",
    "the required field id is null: 1 document",
    "the required field items.sku is missing: 1 document",
];

#[test]
fn a_document_without_the_field_is_bad() {
    let scratch = Scratch::new();
    scratch.write("t.jsonl", "{\"k\":1,\"a\":{\"b\":0}}\n{\"k\":2,\"a\":{\"b\":null}}\n{\"k\":3,\"a\":1}\n{\"k\":4,\"gone\":true}\n");
    for command in ["load db", "rows", "flatten", "inspect"] {
        let refused = scratch.fails(1, format!("{command} t.jsonl --require a.b"));
        assert_mentions(
            &refused,
            &["t.jsonl:2", "the required field a.b is null", "--skip-bad"],
        );
    }
    let report = scratch.report("load db t.jsonl --require a.b --key k --deleted gone --skip-bad");
    assert_eq!([&report["added"], &report["skipped"]], [1, 2]);
    scratch.fails(1, "load db t.jsonl");
    scratch.fails(2, "load other t.jsonl --require a.b --exclude a");
}

#[test]
fn a_later_requirement_holds_for_unchanged_documents_too() {
    let scratch = Scratch::new();
    scratch
        .write("t.jsonl", "{\"a\":1}\n{\"b\":1}\n")
        .ok("load db t.jsonl");
    assert_mentions(
        &scratch.fails(1, "load db t.jsonl --require a"),
        &["t.jsonl:2"],
    );
    assert_mentions(
        &scratch.fails(1, "rebuild db t --require a"),
        &["t.jsonl:2", "stored document"],
    );
    scratch.ok("load db t.jsonl --require a --skip-bad");
    scratch.assert_sound();
    scratch.ok("rebuild db t --require a");
    assert_mentions(&scratch.ok("rebuild db t"), &["--require a"]);
    assert_eq!(scratch.counts("load db t.jsonl"), [0, 0, 2, 0]);
}

#[test]
fn a_dry_run_lists_every_violation_of_every_table() {
    let scratch = Scratch::new();
    scratch.write("t.jsonl", GOOD).write("u.jsonl", GOOD);
    scratch.ok("load db t.jsonl u.jsonl --schema freeze --require id --require items.sku");
    scratch.ok("load db t.jsonl u.jsonl --dry-run");
    scratch
        .write("t.jsonl", VIOLATING)
        .write("u.jsonl", r#"{"items":[]}"#);
    let listed = scratch.fails(3, "load db u.jsonl t.jsonl --dry-run");
    assert_mentions(&listed, &LISTED);
    assert_mentions(
        &listed,
        &[
            "1 document, first at u.jsonl:1",
            "null: 1 document, first at t.jsonl:3",
            "first at t.jsonl:4",
        ],
    );
    assert_mentions(
        &scratch.fails(1, "load db u.jsonl --dry-run"),
        &["first at u.jsonl:1"],
    );
    assert!(!scratch.fails(3, "load db t.jsonl").contains("first at"));
}

#[test]
fn values_that_do_not_convert_are_one_violation() {
    let scratch = Scratch::new();
    scratch.write("t.jsonl", "{\"n\":1}\n{\"n\":\"a\"}\n{\"n\":\"b\"}\n");
    let check = "load db t.jsonl --require n --type n=integer --dry-run";
    assert_mentions(
        &scratch.fails(1, check),
        &["n will not convert to integer: 2 documents, first at t.jsonl:2"],
    );
    scratch.ok(format!("{check} --skip-bad"));
}

#[cfg(feature = "delta")]
#[test]
fn a_cluster_lists_the_same() {
    use crate::in_process::load_on_cluster;

    let scratch = Scratch::new();
    scratch.write("t.jsonl", GOOD);
    let first = "t.jsonl --table=t --schema=freeze --require=id --require=items.sku";
    load_on_cluster(&scratch, "db", first).unwrap();
    scratch.write("t.jsonl", VIOLATING);
    let error = load_on_cluster(&scratch, "db", "t.jsonl --table=t --dry-run").unwrap_err();
    assert_mentions(&error.hints().join("\n"), &LISTED);
}

#[test]
fn a_pinned_schema_is_checked_with_no_database() {
    for to in ["sqlite", "parquet"] {
        let scratch = Scratch::new();
        scratch.write("t.jsonl", GOOD);
        scratch.ok(format!(
            "load db t.jsonl --to {to} --schema freeze --require id --require items.sku --lineage"
        ));
        let pinned = scratch.ok("schema db --format rules");
        scratch.write("t.toml", &pinned);
        scratch.ok(format!("load same t.jsonl --to {to} --rules t.toml"));
        assert_eq!(
            scratch.ok("schema same --format sql"),
            scratch.ok("schema db --format sql")
        );
        scratch.ok("verify same");

        scratch.write("t.jsonl", VIOLATING);
        let listed = scratch.fails(
            3,
            format!("load new t.jsonl --to {to} --rules t.toml --dry-run"),
        );
        assert_mentions(&listed, &LISTED);
        assert!(!scratch.path("new").exists());
    }
}

#[test]
fn a_dry_run_lists_every_way_in_which_one_document_is_bad() {
    let scratch = Scratch::new();
    scratch
        .write("1.jsonl", "{\"id\":1,\"v\":1}")
        .ok("load db 1.jsonl --key id --type t=date --schema freeze");
    scratch.write(
        "1.jsonl",
        "{\"t\":\"no\",\"w\":1}\n{\"id\":2,\"t\":\"never\"}",
    );
    let error = scratch.fails(3, "load db 1.jsonl --require v --dry-run");
    let lines = [
        ".w: 1 document",
        "the required field v is missing: 2 documents",
        "t will not convert to date: 2 documents",
        "the key id is missing: 1 document",
    ];
    assert_mentions(&error, &lines);
}
