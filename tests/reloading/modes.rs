//! Re-loads without a key that need no decision, and `--append`, `--sync` and `--replace`.

use crate::support::{Scratch, assert_mentions};

#[test]
fn a_document_from_two_sources_is_stored_once() {
    let scratch = Scratch::new();
    scratch.load("page-1.json", r#"{"n":1} {"n":2}"#, "");
    let report = scratch
        .write("page-2.json", r#"{"n":2.0} {"n":3}"#)
        .report("load db page-2.json --duplicates merge");
    assert_eq!(
        [
            &report["added"],
            &report["unchanged"],
            &report["held_elsewhere"]
        ],
        [1, 1, 1]
    );
    assert_eq!(report["note_codes"], serde_json::json!(["held-elsewhere"]));
    scratch.assert_exports(r#"{"n":1} {"n":2} {"n":3}"#);
    assert_eq!(scratch.report("load db page-2.json")["held_elsewhere"], 0);
}

#[test]
fn a_growing_log_adds_its_new_lines_and_keeps_twins() {
    let scratch = Scratch::new();
    scratch.load("log.json", r#"{"e":"up"} {"e":"down"}"#, "");
    let grown = r#"{"e":"up"} {"e":"down"} {"e":"up"} {"e":"up"}"#;
    assert_eq!(scratch.load("log.json", grown, ""), [2, 0, 2, 0]);
    scratch.assert_exports(grown);
    assert_eq!(
        scratch.load("log.json", r#"{"e":"down"} {"e":"up"}"#, "--sync"),
        [0, 0, 2, 2]
    );
    scratch.assert_exports(r#"{"e":"up"} {"e":"down"}"#);
}

#[test]
fn a_field_that_looks_like_a_key_is_named() {
    let scratch = Scratch::new();
    let products = |price| {
        (0..30)
            .map(|n| format!(r#"{{"sku":"A-{n}","price":{price}}}"#))
            .collect::<String>()
    };
    scratch.load("products-1.json", &products(1), "");
    let message = scratch
        .write("products-2.json", products(2))
        .refuses(3, "load db products-2.json");
    scratch.paste(&message, "--key sku");
    scratch.assert_exports(&products(2));
}

#[test]
fn a_natural_id_makes_an_edit_an_update() {
    for field in ["id", "ID", "_id", "Uuid", "GUID"] {
        let scratch = Scratch::new();
        let version = |tag| {
            format!(r#"{{"{field}":"x","a":{{"tags":["{tag}"]}}}} {{"{field}":"y"}} {{"n":1}}"#)
        };
        scratch.load("docs.json", &version("old"), "");
        assert_eq!(
            scratch.load("docs.json", &version("new"), ""),
            [0, 1, 2, 0],
            "{field}"
        );
        scratch.assert_exports(&version("new"));
        assert_eq!(scratch.query("SELECT value FROM tags"), ["new"]);
    }
}

#[test]
fn a_mongodb_object_id_is_a_natural_id() {
    let scratch = Scratch::new();
    let version = |n| format!(r#"{{"_id":{{"$oid":"507f1f77bcf86cd799439011"}},"n":{n}}}"#);
    scratch.load("docs.json", &version(1), "");
    assert_eq!(scratch.load("docs.json", &version(2), ""), [0, 1, 0, 0]);
}

#[test]
fn only_its_own_source_holds_an_updated_document() {
    let scratch = Scratch::new();
    scratch.load("docs-1.json", r#"{"id":1,"v":1}"#, "");
    scratch.load("docs-2.json", r#"{"id":1,"v":1}"#, "");
    assert_eq!(
        scratch.load("docs-1.json", r#"{"id":1,"v":2}"#, ""),
        [0, 1, 0, 0]
    );
    assert_eq!(scratch.load("docs-1.json", "[]", "--sync"), [0, 0, 0, 1]);
    scratch.assert_exports("");
}

#[test]
fn documents_that_are_gone_stay_until_sync() {
    let scratch = Scratch::new();
    scratch.load(
        "docs.json",
        r#"{"id":1,"t":[1]} {"id":2,"t":[2]} {"n":1}"#,
        "",
    );
    let report = scratch
        .write("docs.json", r#"{"id":2,"t":[2]} {"id":3}"#)
        .report("load db docs.json");
    assert_eq!(
        [&report["added"], &report["removed"], &report["gone"]],
        [1, 0, 2]
    );
    assert_mentions(&report["notes"].to_string(), &["--sync"]);
    assert_eq!(scratch.counts("load db docs.json --sync"), [0, 0, 2, 2]);
    scratch.assert_exports(r#"{"id":2,"t":[2]} {"id":3}"#);
    assert_eq!(scratch.query("SELECT value FROM t"), ["2"]);
}

#[test]
fn append_keeps_both_versions_and_shields_the_earlier_from_sync() {
    let scratch = Scratch::new();
    scratch.load("docs.json", r#"{"id":1,"v":1}"#, "");
    assert_eq!(
        scratch.load("docs.json", r#"{"id":1,"v":2}"#, "--append"),
        [1, 0, 0, 0]
    );
    assert_eq!(scratch.load("docs.json", "[]", "--sync"), [0, 0, 0, 1]);
    scratch.assert_exports(r#"{"id":1,"v":1}"#);
}

#[test]
fn append_still_updates_by_a_declared_key() {
    let scratch = Scratch::new();
    scratch.load("docs.json", r#"{"id":1,"v":1}"#, "--key id");
    assert_eq!(
        scratch.load("docs.json", r#"{"id":1,"v":2}"#, "--append"),
        [0, 1, 0, 0]
    );
}

#[test]
fn sync_spares_what_another_source_has() {
    let scratch = Scratch::new();
    scratch.load("docs-1.json", "1 2", "");
    scratch.load("docs-2.json", "2 3", "--duplicates merge");
    assert_eq!(scratch.load("docs-1.json", "[]", "--sync"), [0, 0, 0, 1]);
    scratch.assert_exports("2 3");
    assert_eq!(scratch.load("docs-2.json", "3", "--sync"), [0, 0, 1, 1]);
}

#[test]
fn replace_leaves_this_load_in_its_table_and_other_tables_alone() {
    let scratch = Scratch::new();
    scratch.load("other.json", "9", "");
    scratch.load("docs-1.json", "1 2", "");
    scratch.load("docs-1.json", "3", "--append");
    assert_eq!(
        scratch.load("docs-2.json", "2 4", "--replace"),
        [1, 0, 1, 2]
    );
    assert_eq!(scratch.ok("export db docs"), "2\n4\n");
    assert_eq!(scratch.ok("export db other"), "9\n");
}

#[test]
fn no_mode_is_remembered() {
    for mode in ["--append", "--sync", "--replace"] {
        let scratch = Scratch::new();
        scratch.load("docs.json", "1 2", mode);
        scratch
            .write("docs.json", "2 3")
            .refuses(3, "load db docs.json");
    }
}

#[test]
fn modes_exclude_each_other() {
    let scratch = Scratch::new();
    for modes in ["--append --sync", "--sync --replace", "--replace --append"] {
        scratch
            .write("docs.json", "1")
            .refuses(2, format!("load db docs.json {modes}"));
    }
}

#[test]
fn removal_refuses_an_empty_input_or_a_load_that_skipped() {
    for mode in ["--sync", "--replace"] {
        let scratch = Scratch::new();
        scratch.load("docs.jsonl", "{\"id\":1}\n{\"id\":2}\n", "");
        let message = scratch
            .write("docs.jsonl", "")
            .refuses(1, format!("load db docs.jsonl {mode}"));
        assert_mentions(&message, &["docs.jsonl", "[]"]);

        scratch.write("docs.jsonl", "{\"id\":1}\n{\"id\":2,,}\n");
        let before = scratch.database_bytes();
        let output = scratch.run(format!("load db docs.jsonl --skip-bad {mode}"));
        assert!(
            matches!(output.status, Some(1 | 2)) && scratch.database_bytes() == before,
            "{output:#?}"
        );

        assert_eq!(scratch.load("docs.jsonl", "[]", mode), [0, 0, 0, 2]);
    }
}

#[test]
fn loading_a_bad_line_again_keeps_one_reject() {
    let scratch = Scratch::new();
    for _ in 0..2 {
        scratch.load(
            "docs.jsonl",
            "{\"id\":1}\n{oops}\n{\"id\":2}\n",
            "--skip-bad",
        );
        assert_eq!(
            scratch.query("SELECT source, line, text FROM _denest_rejects"),
            ["docs.jsonl|2|{oops}"]
        );
    }
}
