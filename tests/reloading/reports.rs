//! `--dry-run`, `denest log` and the view of documents.

use serde_json::json;

use crate::support::{Scratch, assert_mentions};

const MONDAY: &str = "{\"id\":1,\"name\":\"Ada\"}\n{\"id\":2}\n{\"id\":3}\n";
const TUESDAY: &str =
    "{\"id\":2}\n\n{\"id\":1,\"name\":\"Grace\",\"age\":36}\n{\"id\":4,\"tags\":[1]}\n";

#[test]
fn a_dry_run_gives_the_real_report_and_writes_nothing() {
    for key in ["", "--key id"] {
        let scratch = Scratch::new();
        scratch.load("docs.jsonl", MONDAY, "");
        let before = scratch.write("docs.jsonl", TUESDAY).database_bytes();
        let dry = scratch.report(format!("load db docs.jsonl --sync --dry-run {key}"));
        assert!(scratch.database_bytes() == before);
        assert_mentions(&dry["schema_changes"].to_string(), &["age", "tags"]);
        assert_mentions(
            &dry["changed_fields"].to_string(),
            &["name", "Ada", "Grace"],
        );

        let real = scratch.report(format!("load db docs.jsonl --sync {key}"));
        for field in [
            "added",
            "updated",
            "unchanged",
            "removed",
            "tables",
            "schema_changes",
        ] {
            assert_eq!(dry[field], real[field], "{field}");
        }
    }
}

#[test]
fn a_first_dry_run_makes_no_file() {
    let scratch = Scratch::new();
    assert_eq!(
        scratch.load("docs.jsonl", MONDAY, "--dry-run"),
        [3, 0, 0, 0]
    );
    assert_eq!(std::fs::read_dir(scratch.path("")).unwrap().count(), 1);
}

#[test]
fn a_dry_run_of_rebuild_writes_nothing() {
    let scratch = Scratch::new();
    scratch.load("docs.json", r#"{"a":{"b":1}}"#, "");
    let before = scratch.database_bytes();
    let report = scratch.report("rebuild db docs --flatten a --dry-run");
    assert_eq!(report["tables"].as_array().unwrap().len(), 1);
    assert!(scratch.database_bytes() == before);
}

#[test]
fn the_log_lists_the_loads_that_took_effect() {
    let scratch = Scratch::new();
    scratch.load("docs.jsonl", MONDAY, "");
    scratch.load("docs.jsonl", TUESDAY, "--dry-run");
    scratch
        .write("docs-2.jsonl", "{")
        .refuses(1, "load db docs-2.jsonl");
    scratch
        .write("docs-2.jsonl", r#"{"id":5}"#)
        .ok("load db docs.jsonl docs-2.jsonl --sync");

    let log = scratch.report("log db");
    assert_eq!(log.as_array().unwrap().len(), 2);
    let last = &log[1];
    assert_eq!(last["sources"], json!(["docs.jsonl", "docs-2.jsonl"]));
    assert_eq!(
        ["load", "added", "updated", "unchanged", "removed"].map(|field| &last[field]),
        [2, 2, 1, 1, 1]
    );
    assert_mentions(&last["schema_changes"].to_string(), &["age", "tags"]);
    let at = last["at"].as_str().unwrap();
    assert_eq!(
        scratch.query(&format!("SELECT datetime('{at}') IS NOT NULL")),
        ["1"]
    );
    assert_mentions(
        &scratch.ok("log db"),
        &[
            at,
            "docs-2.jsonl",
            "2 added, 1 updated, 1 unchanged, 1 removed",
            "age",
        ],
    );
}

#[test]
fn the_view_says_where_a_document_came_from_and_when_it_changed() {
    let sql = "SELECT id, root_table, source, added_load, changed_load, changed_at IS NOT NULL
               FROM _denest_documents JOIN docs USING (__id__) ORDER BY id";
    let expected = [
        "1|docs|docs.jsonl|1|2|1",
        "2|docs|docs.jsonl|1|1|1",
        "3|docs|docs.jsonl|1|1|1",
        "4|docs|docs.jsonl|2|2|1",
    ];
    let changed_lines = "SELECT line FROM _denest_documents WHERE changed_load = 2 ORDER BY line";
    for key in ["", "--key id"] {
        let scratch = Scratch::new();
        scratch.load("docs.jsonl", MONDAY, key);
        scratch.load("docs.jsonl", TUESDAY, "");
        // Neither of the later commands changes a document.
        for command in [
            "verify db",
            "load db docs.jsonl",
            "rebuild db docs --names path",
        ] {
            scratch.ok(command);
            assert_eq!(scratch.query(sql), expected, "{command} {key}");
            assert_eq!(scratch.query(changed_lines), ["3", "4"], "{command} {key}");
        }
    }
}
