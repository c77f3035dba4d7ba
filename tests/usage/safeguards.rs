//! Nightly loads that could remove, duplicate or misread documents unnoticed.

use crate::support::{Scratch, assert_mentions};

#[test]
fn a_failed_download_does_not_empty_the_table() {
    let scratch = Scratch::new();
    scratch
        .write(
            "t.jsonl",
            "{\"data\":[{\"id\":1}]}\n{\"data\":[{\"id\":2}]}\n",
        )
        .ok("load db t.jsonl --records data");
    for download in [
        r#"{"data":null,"errors":[{"message":"busy"}]}"#,
        "{\"data\":[{\"id\":1}]}\n{\"error\":\"busy\"}\n",
    ] {
        assert_mentions(
            &scratch
                .write("t.jsonl", download)
                .fails(1, "load db t.jsonl --sync"),
            &["matched nothing"],
        );
        assert_mentions(
            &scratch.ok("load db t.jsonl"),
            &["0 added", "matched nothing"],
        );
    }
    assert_mentions(
        &scratch
            .write("t.jsonl", r#"{"data":{"error":"busy"}}"#)
            .fails(1, "load db t.jsonl --sync"),
        &["single value"],
    );
    scratch.write("c.csv", "id,v\n1,a\n").ok("load db c.csv");
    scratch
        .write("c.csv", "Service Unavailable\n")
        .fails(1, "load db c.csv --sync");
    assert_eq!(
        scratch
            .write("c.csv", "id,v\n")
            .counts("load db c.csv --sync"),
        [0, 0, 0, 1]
    );
}

#[test]
fn an_input_can_be_empty_on_purpose_under_records() {
    for empty in ["[]", r#"{"entry":[]}"#] {
        let scratch = Scratch::new();
        scratch
            .write("t.json", r#"{"entry":[{"resource":{"id":1}}]}"#)
            .ok("load db t.json --records entry.resource");
        assert_eq!(
            scratch
                .write("t.json", empty)
                .counts("load db t.json --sync"),
            [0, 0, 0, 1],
            "{empty}"
        );
    }
}

#[test]
fn syncing_a_nameless_stream_says_why_nothing_goes() {
    let scratch = Scratch::new();
    scratch.pipe("1 2", "load db -");
    assert_mentions(
        &scratch.pipe("3", "load db - --sync").stdout,
        &["0 removed", "--source"],
    );
}

#[test]
fn a_bad_first_line_that_opens_an_array_takes_no_neighbour() {
    let scratch = Scratch::new();
    let report = scratch
        .write("t.jsonl", "[1,\n{\"a\":3}\n{\"a\":4}\n")
        .report("load db t.jsonl --skip-bad");
    assert_eq!([&report["added"], &report["skipped"]], [2, 1]);
}

#[test]
fn a_key_that_repeats_is_not_recommended() {
    let dump = |version: u32| {
        (0..100)
            .map(|n| format!("{{\"id\":{},\"v\":{}}}\n", n.max(1), version + n))
            .collect::<String>()
    };
    let scratch = Scratch::new();
    assert_mentions(
        &scratch.write("a-1.jsonl", dump(1)).ok("load db a-1.jsonl"),
        &["different documents with one id"],
    );
    assert!(
        !scratch
            .write("a-2.jsonl", dump(5))
            .fails(3, "load db a-2.jsonl")
            .contains("--key")
    );
}

#[test]
fn gone_counts_what_a_sync_would_remove() {
    let scratch = Scratch::new();
    scratch
        .write("in/a-1.json", "1")
        .write("in/b.json", "2")
        .ok("load db in/a-1.json in/b.json");
    std::fs::rename(scratch.path("in/a-1.json"), scratch.path("in/a-2.json")).unwrap();
    std::fs::remove_file(scratch.path("in/b.json")).unwrap();
    assert_eq!(scratch.report("load db in")["gone"], 1);
    assert_eq!(scratch.counts("load db in --sync"), [0, 0, 1, 1]);
}

#[test]
fn stray_quotes_in_a_tsv_merge_no_rows_and_change_no_earlier_one() {
    let scratch = Scratch::new();
    scratch
        .write("raw.tsv", "id\tt\n1\t\"open\n2\tplain\n3\t5\"\n4\tz\n")
        .ok("load db raw.tsv");
    assert_eq!(
        scratch.query("SELECT t FROM raw"),
        ["\"open", "plain", "5\"", "z"]
    );
    scratch
        .write("quoted.tsv", "id\tt\n1\t\"two\nlines\"\n")
        .ok("load db quoted.tsv");
    assert_eq!(scratch.query("SELECT t FROM quoted"), ["two\nlines"]);
    scratch.write("quoted.tsv", "id\tt\n1\t\"Hello\"\n2\t\"Foo\" bar\n");
    assert_mentions(
        &scratch.fails(1, "load db quoted.tsv"),
        &["quoted.tsv:3", "--no-quoting"],
    );
    scratch.ok("load db quoted.tsv --no-quoting");
    assert_eq!(
        scratch.query("SELECT t FROM quoted WHERE id = 2"),
        ["\"Foo\" bar"]
    );
}
