//! `--only` keeps what it names, and leaves no trace of the rest.

use crate::exclusions::files_with;
use crate::support::{DATA_TABLES, Scratch, assert_mentions};

const THREE_FIELDS: &str = "--only id --only name --only site.town";
const SELECTED: &str =
    r#"{"id":1,"name":"Oak","site":{"town":"Oslo"}} {"id":2,"name":"Elm","site":{"town":"Turku"}}"#;

fn trees() -> Scratch {
    let scratch = Scratch::new();
    scratch.copy("cases/93-only-some-fields.jsonl", "t.jsonl");
    scratch
}

#[test]
fn nothing_else_is_stored() {
    for to in ["sqlite", "parquet"] {
        let scratch = trees();
        scratch.ok(format!("load db t.jsonl {THREE_FIELDS} --to {to}"));
        scratch.assert_exports(SELECTED);
        assert_eq!(files_with(&scratch, b"photos"), [""; 0]);
        scratch.ok("verify db t.jsonl");
    }
    let scratch = trees();
    assert!(
        scratch
            .ok("flatten t.jsonl --only name")
            .starts_with("__id__,name\n")
    );
    #[cfg(feature = "delta")]
    {
        let load = "t.jsonl --only=id --only=name --only=site.town";
        crate::in_process::load_on_cluster(&scratch, "db", load).unwrap();
        scratch.assert_exports(SELECTED);
    }
}

#[test]
fn elements_keep_their_positions_and_wildcards_leave_no_empty_objects() {
    let document =
        r#"{"a":[{"x":1,"y":2},{"y":3},4],"b":{"c":{"x":5},"d":{"y":6}},"s":"{\"x\":7,\"y\":8}"}"#;
    for (rules, expected) in [
        ("--only a.x", r#"{"a":[{"x":1},{},null]}"#),
        (
            "--only **.x",
            r#"{"a":[{"x":1},{},null],"b":{"c":{"x":5}}}"#,
        ),
        ("--only b.d.x --only b.c", r#"{"b":{"c":{"x":5},"d":{}}}"#),
        ("--only s.x --parse s", r#"{"s":{"x":7}}"#),
        ("--only b --exclude b.c", r#"{"b":{"d":{"y":6}}}"#),
    ] {
        let scratch = Scratch::new();
        scratch.write("t.jsonl", document);
        scratch.ok(format!("load db t.jsonl {rules} --allow-unmatched"));
        scratch.assert_exports(expected);
    }
}

#[test]
fn a_field_that_another_rule_needs_is_not_dropped() {
    let scratch = trees();
    for (rules, field) in [
        ("--key id", "id"),
        ("--key name --newest id", "id"),
        ("--key name --deleted extra", "extra"),
        ("--require site.town", "site.town"),
    ] {
        let refused = scratch.fails(2, format!("load db t.jsonl --only name {rules}"));
        assert_mentions(&refused, &[&format!("add --only {field}")]);
    }
}

#[test]
fn a_slip_is_asked_about() {
    let scratch = trees();
    for (slip, meant) in [("nmae", "name"), ("town", "site.town")] {
        let asked = scratch.fails(
            3,
            format!("load db t.jsonl --only id --only {slip} --dry-run"),
        );
        assert_mentions(&asked, &[&format!("{meant} would be dropped")]);
        scratch.paste(&asked, &format!("--only {meant}"));
    }
    scratch.ok("load db t.jsonl");
    scratch.fails(3, "rebuild db t --only id --only nmae");
    assert_mentions(&scratch.fails(2, "rebuild db t --only zebra"), &["emptied"]);
}

#[test]
fn the_first_list_takes_a_rebuild_which_purges() {
    let scratch = Scratch::new();
    for version in [1, 2] {
        let lines = format!(
            "{{\"id\":1,\"v\":{version},\"x\":\"secret0\",\"x\":{{\"secret1\":\"secret2\"}}}}\n{{\"v\":3,\"x\":\"secret3\"}}\n{{secret4\n"
        );
        scratch.write("t.jsonl", lines);
        scratch.ok("load db t.jsonl --key id --history --skip-bad");
    }
    let asked = scratch.fails(3, "load db t.jsonl --skip-bad --only id --only v");
    scratch.paste(&asked, "rebuild");
    assert_eq!(files_with(&scratch, b"secret"), [""; 0]);
    assert_eq!(scratch.query(DATA_TABLES), ["t"]);
    assert_eq!(scratch.ok("export db --as-of 1"), "{\"id\":1,\"v\":1}\n");
    assert_eq!(scratch.counts("load db t.jsonl --skip-bad"), [0, 0, 1, 0]);
    assert_eq!(files_with(&scratch, b"secret"), [""; 0]);

    assert_mentions(
        &scratch.fails(2, "rebuild db t --only id"),
        &["--exclude v"],
    );
    scratch.ok("rebuild db t --only id --only v --exclude v");
    scratch.assert_exports(r#"{"id":1}"#);
}

#[test]
fn a_longer_list_updates_documents_and_never_doubles_them() {
    let scratch = trees();
    scratch.ok("load db t.jsonl --only id");
    for command in ["load db t.jsonl --append", "rebuild db t --only id"] {
        let refused = scratch.fails(2, format!("{command} --only name"));
        assert_mentions(&refused, &["a second time"]);
    }
    scratch.ok("load db t.jsonl --only name --replace");
    assert_eq!(scratch.counts("load db t.jsonl --key id"), [0, 0, 2, 0]);
    assert_eq!(
        scratch.counts("load db t.jsonl --only site.town"),
        [0, 2, 0, 0]
    );
    scratch.assert_exports(SELECTED);
}

#[test]
fn a_column_gets_its_kind_once_it_is_wanted() {
    let scratch = Scratch::new();
    scratch.write("t.csv", "id,n,unclear\n1,5,\"1,234\"\n");
    scratch.ok("load db t.csv --key id --only id");
    scratch.ok("load db t.csv --only n");
    scratch.assert_exports(r#"{"id":1,"n":5}"#);
}

#[test]
fn tidy_finds_the_records_that_the_paths_start_in() {
    let scratch = Scratch::new();
    scratch.write(
        "t.json",
        r#"{"count":3,"results":[{"id":1,"a":1,"b":1},{"id":2,"a":2,"b":1},{"id":3,"a":2,"b":1}]}"#,
    );
    scratch.ok("load db t.json --tidy --only id --only a");
    scratch.assert_exports(r#"{"id":1,"a":1} {"id":2,"a":2} {"id":3,"a":2}"#);
}

#[test]
fn a_change_feed_keeps_its_order() {
    let scratch = Scratch::new();
    let event = |lsn: u32| {
        format!(
            r#"{{"op":"u","ts_ms":1,"source":{{"db":"x","lsn":{lsn}}},"after":{{"id":1,"v":{lsn},"w":0}}}}"#
        )
    };
    scratch.write("t.jsonl", event(9) + "\n" + &event(8));
    scratch.ok("load db t.jsonl --envelope debezium --key id --newest ts_ms --only id --only v --only ts_ms");
    scratch.assert_exports(r#"{"id":1,"v":9,"op":"u","ts_ms":1,"source":{"lsn":9}}"#);
}

#[test]
fn a_list_that_was_meant_for_the_wrapper_does_not_empty_its_records() {
    let scratch = Scratch::new();
    scratch.write("1.json", r#"{"total":1,"users":[{"id":1,"email":"a"}]}"#);
    scratch.ok("load db 1.json --only users.id");
    let error = scratch.fails(
        3,
        "load db 1.json --only users.id --records users --replace",
    );
    scratch.paste(&error, "--only id");
    scratch.assert_exports(r#"{"id":1}"#);
}
