//! `--table-by` and `--records` more than once: one input for several root tables.

use std::fmt::Write;

use crate::support::{Scratch, assert_mentions};

fn with_case(name: &str, file: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.copy(&format!("cases/{name}.jsonl"), file);
    scratch
}

fn roots(scratch: &Scratch) -> String {
    let sql = "SELECT name || ':' || row_count FROM _denest_tables WHERE number = 0 ORDER BY name";
    scratch.query(sql).join(" ")
}

/// A document of each type in turn, with the ids from 1 on.
fn lines(types: &[&str], count: usize) -> String {
    let mut text = String::new();
    for (id, kind) in (1..=count).zip(types.iter().cycle()) {
        writeln!(text, r#"{{"id":{id},"type":"{kind}","name":"n{id}"}}"#).unwrap();
    }
    text
}

#[test]
fn each_type_has_its_own_columns_and_children_and_the_rule_is_remembered() {
    let scratch = with_case("71-table-per-type", "events-1.jsonl");
    scratch.ok("load db events-1.jsonl --table-by type");
    assert_eq!(roots(&scratch), "purchase:2 search:1 signup:1");
    assert_eq!(
        scratch.query("SELECT value FROM purchase_data"),
        ["12.5", "3.0"]
    );
    assert_eq!(
        scratch.query("SELECT sku FROM purchase_items"),
        ["TEA", "CUP"]
    );
    assert_eq!(scratch.query("SELECT url FROM search_items"), ["/tea"]);
    assert_eq!(scratch.counts("load db events-1.jsonl"), [0, 0, 4, 0]);

    let later = r#"{"id":"e5","type":"refund"} {"id":"e6"} {"id":"e7","type":null}"#;
    scratch.write("events-2.jsonl", later);
    let verdict = scratch.run("verify db events-2.jsonl").stdout;
    assert_mentions(&verdict, &["events-2.jsonl:1", "no table refund"]);
    assert_eq!(scratch.counts("load db events-2.jsonl"), [3, 0, 0, 0]);
    assert_eq!(
        roots(&scratch),
        "events:2 purchase:2 refund:1 search:1 signup:1"
    );
    scratch.ok("verify db events-1.jsonl events-2.jsonl");
    scratch.ok("verify db events-1.jsonl --table purchase");
    scratch.assert_sound();

    let refusal = scratch.fails(2, "load db events-2.jsonl --table refund");
    assert_mentions(&refusal, &["--table events"]);
}

#[test]
fn odd_values_get_plain_and_distinct_names() {
    let scratch = Scratch::new();
    let long = "x".repeat(5000);
    let text = format!(
        r#"{{"t":"Click"}} {{"t":"click"}} {{"t":404}} {{"t":true}} {{"t":"a/../b\"; DROP"}} {{"t":""}} {{"t":"?"}}
           {{"t":"sqlite_master"}} {{"t":"{long}1"}} {{"t":"{long}2"}} {{"t":["list"]}} {{"t":"log"}}"#
    );
    scratch.write("log.json", text);
    scratch.ok("load db log.json --table-by t");
    let long = &long[..40];
    assert_eq!(
        roots(&scratch),
        format!(
            "Click:1 a_b_DROP:1 log:2 log_2:1 log_click:1 log_{long}:1 root_sqlite_master:1 t:1 t_404:1 t_true:1 {long}:1"
        )
    );
    assert_eq!(scratch.counts("load db log.json --sync"), [0, 0, 12, 0]);
}

#[test]
fn too_many_values_and_withheld_ones_are_refused() {
    let scratch = Scratch::new();
    scratch.write("a.jsonl", lines(&["a"], 300));
    let refusal = scratch.fails(1, "load db a.jsonl --table-by id");
    assert_mentions(&refusal, &["a.jsonl:201", "more than 200 values"]);
    for rule in [
        "--mask type",
        "--exclude **.type",
        "--only id",
        "--patch --key id",
        "--deleted type=gone --key id",
    ] {
        let refusal = scratch.fails(2, format!("load db a.jsonl --table-by type {rule}"));
        assert_mentions(&refusal, &["--table-by"]);
    }
    assert!(!scratch.path("db").exists());
}

#[test]
fn a_new_type_takes_the_rules_of_all_and_not_those_of_one_table() {
    let scratch = Scratch::new();
    scratch.write(
        "a.jsonl",
        r#"{"type":"pen","sku":1,"email":"x"} {"type":"ink","id":1}"#,
    );
    let load = "load db a.jsonl --table-by type --exclude email --answer";
    let report = scratch.ok(Vec::from_iter(
        load.split(' ').chain(["pen: --key sku"]).map(String::from),
    ));
    assert!(!report.contains("matched nothing"), "{report}");
    scratch.write(
        "a.jsonl",
        r#"{"type":"pen","sku":1,"n":2} {"type":"cup","email":"y"}"#,
    );
    assert_eq!(scratch.counts("load db a.jsonl"), [1, 1, 0, 0]);
    assert_eq!(scratch.ok("export db cup"), "{\"type\":\"cup\"}\n");
    assert_mentions(&scratch.ok("rebuild db pen --exclude n"), &["ink, cup"]);
    scratch.fails(2, "rebuild db pen --exclude type");
    assert_eq!(scratch.counts("load db a.jsonl"), [0, 0, 2, 0]);
}

#[test]
fn a_document_whose_type_changes_moves() {
    for (rules, file) in [("", "t-1"), ("--key id", "t-1"), ("--key id", "t-2")] {
        let scratch = Scratch::new();
        scratch.write("t-1.jsonl", lines(&["draft"], 2));
        scratch.ok(format!(
            "load db t-1.jsonl --table-by type --history {rules}"
        ));
        scratch.write(&format!("{file}.jsonl"), lines(&["final"], 1));
        let preview = scratch.ok(format!("load db {file}.jsonl --dry-run"));
        assert_mentions(&preview, &["removed: draft id=1"]);
        assert_eq!(
            scratch.counts(format!("load db {file}.jsonl")),
            [1, 0, 0, 1]
        );
        assert_eq!(roots(&scratch), "draft:1 final:1");
        scratch.assert_sound();

        scratch.ok("restore db --as-of 1");
        assert_eq!(roots(&scratch), "draft:2 final:0");
        assert_eq!(
            scratch.counts(format!("load db {file}.jsonl")),
            [1, 0, 0, 1]
        );
        assert_eq!(roots(&scratch), "draft:1 final:1");
    }
}

#[test]
fn an_older_version_does_not_move_a_document_back() {
    let scratch = Scratch::new();
    scratch.write(
        "t-1.jsonl",
        r#"{"id":1,"type":"draft","rev":1,"name":"a"} {"id":2,"type":"draft","rev":1}"#,
    );
    scratch.write("t-2.jsonl", r#"{"id":1,"type":"final","rev":2,"name":"a"}"#);
    scratch.ok("load db t-2.jsonl --table-by type --key id --newest rev");
    for added in [1, 0] {
        let report = scratch.report("load db t-1.jsonl");
        assert_eq!([&report["added"], &report["outdated"]], [added, 1]);
    }
    assert_eq!(roots(&scratch), "draft:1 final:1");
    scratch.assert_sound();
}

#[test]
fn an_id_alone_removes_nothing_from_another_type() {
    for (answer, expected) in [
        ("--append", "book:1 shelf:1"),
        ("--allow-removal", "book:0 shelf:1"),
    ] {
        let scratch = Scratch::new();
        scratch.write("out.jsonl", r#"{"id":1,"type":"book","name":"Moss"}"#);
        scratch.ok("load db out.jsonl --table-by type --key id");
        scratch.write("out.jsonl", r#"{"id":1,"type":"shelf","name":"North"}"#);
        scratch.paste(&scratch.fails(3, "load db out.jsonl"), answer);
        assert_eq!(roots(&scratch), expected);
    }
    // Types that have shared an id count their own, so there is no question.
    let scratch = Scratch::new();
    scratch.write("out.jsonl", lines(&["book"], 3) + &lines(&["shelf"], 1));
    scratch.ok("load db out.jsonl --table-by type --key id");
    scratch.write("out.jsonl", lines(&["shelf"], 3));
    assert_eq!(scratch.counts("load db out.jsonl"), [2, 0, 1, 0]);
}

#[test]
fn a_natural_id_in_the_same_place_removes_nothing_unasked() {
    let scratch = Scratch::new();
    let others = lines(&["user"], 4);
    scratch.write(
        "t.jsonl",
        others.clone() + r#"{"type":"user","id":9,"name":"Ada"}"#,
    );
    scratch.ok("load db t.jsonl --table-by type");
    scratch.write(
        "t.jsonl",
        others + r#"{"type":"invoice","id":9,"total":99}"#,
    );
    scratch.paste(&scratch.fails(3, "load db t.jsonl"), "--append");
    assert_eq!(roots(&scratch), "invoice:1 user:5");
}

#[test]
fn values_that_all_documents_have_make_no_two_alike() {
    let scratch = Scratch::new();
    for (kind, field) in [("team", "title"), ("user", "name")] {
        let line = |id| {
            format!(
                r#"{{"type":"{kind}","id":{id},"active":true,"org":"a","{field}":"{kind}{id}"}}"#
            )
        };
        scratch.write(&format!("{kind}s.jsonl"), [1, 2].map(line).join("\n"));
    }
    let rules = "--table t --table-by type --key id";
    scratch.ok(format!("load db teams.jsonl users.jsonl {rules}"));
    assert_eq!(roots(&scratch), "team:2 user:2");
    scratch.ok(format!("load later teams.jsonl {rules}"));
    scratch.fails(3, format!("load later users.jsonl {rules}"));
}

#[test]
fn sync_empties_a_type_that_has_gone_and_guards_the_whole_input() {
    let scratch = Scratch::new();
    let all = lines(&["a", "b", "c"], 90);
    scratch
        .write("t.jsonl", &all)
        .ok("load db t.jsonl --table-by type");
    let without = |kinds: &str| -> String {
        let is_kept = |line: &&str| {
            !kinds
                .chars()
                .any(|kind| line.contains(&format!(":\"{kind}\"")))
        };
        all.split_inclusive('\n').filter(is_kept).collect()
    };
    for (text, status, message) in [
        (
            r#"{"message":"rate limit"}"#.to_owned() + "\n",
            1,
            "failed download",
        ),
        (String::new(), 1, "failed download"),
        (lines(&["a", "b", "c"], 70), 3, "cut off"),
        (without("bc"), 3, "60 of the 90 documents in t"),
    ] {
        scratch.write("t.jsonl", text);
        assert_mentions(&scratch.fails(status, "load db t.jsonl --sync"), &[message]);
    }
    scratch.write("t.jsonl", without("c"));
    assert_eq!(scratch.counts("load db t.jsonl --sync"), [0, 0, 60, 30]);

    std::fs::rename(scratch.path("t.jsonl"), scratch.path("renamed.jsonl")).unwrap();
    assert_eq!(
        scratch.counts("load db renamed.jsonl --sync"),
        [0, 0, 60, 0]
    );
    scratch.write("t-2.jsonl", lines(&["d"], 2));
    assert_eq!(scratch.counts("load db t-2.jsonl --replace"), [2, 0, 0, 60]);
}

#[test]
fn a_stored_table_is_divided_only_with_replace() {
    let scratch = Scratch::new();
    scratch
        .write("t.jsonl", lines(&["a", "b"], 4))
        .ok("load db t.jsonl");
    let question = scratch.fails(3, "load db t.jsonl --table-by type");
    assert_mentions(&question, &["without --table-by", "removes 4 documents"]);
    scratch.paste(&question, "--replace");
    assert_eq!(roots(&scratch), "a:2 b:2 t:0");
    assert_eq!(scratch.counts("load db t.jsonl"), [0, 0, 4, 0]);
}

#[test]
fn bad_documents_keep_their_places_and_can_be_skipped() {
    let scratch = Scratch::new();
    scratch.write(
        "t.jsonl",
        lines(&["a", "b"], 2) + "{\"id\":3,]\n{\"id\":2,\"gone\":1}\n",
    );
    let rules = "--table-by type --key id --deleted gone";
    let error = scratch.fails(1, format!("load db t.jsonl {rules}"));
    assert_mentions(&error, &["t.jsonl:3:9", "--skip-bad"]);
    assert_eq!(
        scratch.report(format!("load db t.jsonl {rules} --skip-bad"))["skipped"],
        2
    );
    assert_eq!(roots(&scratch), "a:1 b:1");
}

#[test]
fn csv_files_pinned_schemas_and_snapshots_are_divided_too() {
    let scratch = Scratch::new();
    scratch.write("t-2026-01-01.csv", "id,type,zip\n1,a,007\n2,b,12\n");
    scratch.write("t-2026-01-02.csv", "id,type,zip\n1,b,007\n2,b,12\n");
    let load = "load db t-2026-01-01.csv t-2026-01-02.csv --snapshots --table-by type";
    scratch.ok(load);
    assert_eq!(scratch.counts(load), [0; 4]);
    assert_eq!(scratch.query("SELECT typeof(zip) FROM b"), ["text", "text"]);
    assert_eq!(
        scratch.ok("export db a --as-of 2026-01-01").lines().count(),
        1
    );

    scratch.write("pin.toml", scratch.ok("schema db --format rules"));
    scratch.ok("load other t-2026-01-02.csv --rules pin.toml");
    scratch.ok("load other t-2026-01-01.csv --rules pin.toml --replace");
    assert_eq!(scratch.ok("export other a").lines().count(), 1);
}

#[cfg(feature = "parquet")]
#[test]
fn a_parquet_snapshot_is_divided_again_when_it_is_replaced() {
    let scratch = Scratch::new();
    scratch.write("t.jsonl", lines(&["a", "b"], 4));
    scratch.ok("load lake t.jsonl --to parquet --table-by type");
    scratch.write("t.jsonl", lines(&["a", "c"], 4));
    assert_eq!(scratch.counts("load lake t.jsonl --replace"), [2, 0, 2, 2]);
    assert_eq!(scratch.ok("export lake b"), "");
    scratch.ok("verify lake t.jsonl");
}

#[test]
fn commands_without_a_database_have_the_same_tables() {
    let scratch = Scratch::new();
    scratch.write("old.jsonl", lines(&["a", "b"], 2));
    scratch.write("new.jsonl", lines(&["a", "c"], 2));
    let tables = &scratch.report("inspect old.jsonl --table-by type")["tables"];
    assert_eq!([&tables[0]["name"], &tables[1]["name"]], ["a", "b"]);
    let rows = scratch.pipe(lines(&["a", "b"], 2), "rows - --table-by type");
    assert_mentions(&rows.stdout, &[r#""__name__":"a""#, r#""__name__":"b""#]);
    let diff = scratch
        .run("diff old.jsonl new.jsonl --table-by type")
        .stdout;
    assert_mentions(&diff, &["b id=2", "c id=2"]);
    let misspelled = scratch.ok("inspect old.jsonl --table-by typ");
    assert_mentions(&misspelled, &["the nearest path is type"]);
}

#[test]
fn singers_streams_have_their_own_keys() {
    let scratch = with_case("72-singer-messages", "tap.jsonl");
    assert_mentions(
        &scratch.ok("load db tap.jsonl --tidy"),
        &["--envelope singer", "STATE"],
    );
    assert_eq!(
        scratch.query("SELECT id, site FROM hives"),
        ["1|orchard", "2|roof"]
    );
    assert_eq!(
        scratch.query("SELECT id, hive, kg FROM harvests"),
        ["1|2|11.5"]
    );
    let later = r#"{"type":"RECORD","stream":"hives","record":{"id":1,"site":"field"}}
                   {"type":"RECORD","stream":"harvests","record":{"id":2,"hive":2,"kg":1.5}}"#;
    scratch.write("tap-2.jsonl", later);
    assert_eq!(scratch.counts("load db tap-2.jsonl"), [1, 1, 0, 0]);
    assert_eq!(roots(&scratch), "harvests:2 hives:2");
}

#[test]
fn tidy_divides_only_where_the_types_differ_widely() {
    let documents = |field: &str, own_fields: usize| {
        let document = |id: usize| {
            let kind = ["Patient", "Claim"][id % 2];
            let own = String::from_iter((0..own_fields).map(|n| format!(r#","{kind}{n}":1"#)));
            format!(r#"{{"id":{id},"{field}":"{kind}"{own}}}"#)
        };
        Vec::from_iter((0..12).map(document))
    };
    let entries = documents("resourceType", 9).join(r#"},{"resource":"#);
    let bundle = format!(r#"{{"resourceType":"Bundle","entry":[{{"resource":{entries}}}]}}"#);
    let page = format!(r#"{{"results":[{}]}}"#, documents("kind", 9).join(","));
    for (text, expected) in [
        (bundle, "Claim:6 Patient:6"),
        (page, "Claim:6 Patient:6"),
        (documents("type", 9).join("\n"), "Claim:6 Patient:6"),
        (documents("type", 2).join("\n"), "t:12"),
        (documents("title", 9).join("\n"), "t:12"),
    ] {
        let scratch = Scratch::new();
        scratch.write("t.json", text).ok("load db t.json --tidy");
        assert_eq!(roots(&scratch), expected);
        assert_eq!(scratch.counts("load db t.json --tidy"), [0, 0, 12, 0]);
    }

    let scratch = Scratch::new();
    let page = format!(r#"{{"results":[{}]}}"#, documents("kind", 9).join(","));
    scratch.write("t.json", page);
    scratch.ok("load db t.json --tidy --table-by .");
    assert_eq!(roots(&scratch), "t:12");
    scratch.ok("load db t.json --table-by kind --replace");
    scratch.paste(
        &scratch.fails(3, "load db t.json --table-by ."),
        "--replace",
    );
    assert_eq!(scratch.counts("load db t.json"), [0, 0, 12, 0]);
    assert_eq!(roots(&scratch), "Claim:0 Patient:0 t:12");
}

#[test]
fn each_list_of_records_has_a_root_table() {
    let scratch = with_case("75-side-loaded", "pages.jsonl");
    scratch.write(
        "rules.toml",
        "records = ['data', 'included']\nkey = ['type', 'id']",
    );
    scratch.ok("load db pages.jsonl --rules rules.toml");
    assert_eq!(roots(&scratch), "data:3 included:3");
    // A page may lack one of its lists.
    scratch.write(
        "pages.jsonl",
        r#"{"data":[{"type":"loans","id":"3"},{"type":"loans","id":"4"}]}"#.to_owned() + "\n",
    );
    assert_eq!(scratch.counts("load db pages.jsonl --sync"), [1, 1, 0, 5]);
    scratch.write("pages.jsonl", "{\"errors\":[]}\n");
    scratch.fails(1, "load db pages.jsonl --sync");

    let scratch = with_case("75-side-loaded", "pages.jsonl");
    scratch.ok("load db pages.jsonl --records data --records included --table-by type --key id");
    assert_eq!(roots(&scratch), "books:2 branches:1 loans:3");
}

#[test]
fn a_second_list_joins_a_stored_one() {
    let scratch = with_case("75-side-loaded", "pages.jsonl");
    scratch.ok("load db pages.jsonl --records data --key type --key id");
    let report =
        scratch.ok("load db pages.jsonl --records included --records data --records inculded");
    assert_mentions(&report, &["--records inculded matched nothing"]);
    assert_eq!(roots(&scratch), "included:3 inculded:0 pages:3");
    assert_eq!(scratch.counts("load db pages.jsonl"), [0, 0, 6, 0]);
}

#[test]
fn files_loaded_together_leave_what_they_leave_one_by_one() {
    let both = "t-1.jsonl t-2.jsonl";
    for loads in [
        &[both, both][..],
        &["t-1.jsonl", both],
        &["t-1.jsonl", "t-2.jsonl", both],
    ] {
        let scratch = Scratch::new();
        scratch.write("t-1.jsonl", lines(&["draft"], 3));
        scratch.write("t-2.jsonl", lines(&["final"], 1));
        for files in loads {
            scratch.ok(format!("load db {files} --table-by type --key id"));
        }
        assert_eq!(roots(&scratch), "draft:2 final:1");
        scratch.ok(format!("verify db {both}"));
        assert_eq!(
            scratch.counts(format!("load db {both} --sync")),
            [0, 0, 3, 0]
        );

        // The advice of the note holds for later loads.
        assert_mentions(&scratch.ok(format!("load db {both}")), &["--append"]);
        scratch.ok(format!("load db {both} --append"));
        scratch.ok(format!("load db {both} --sync"));
        assert_eq!(roots(&scratch), "draft:3 final:1");
    }
}

#[test]
fn a_key_that_one_input_has_under_two_types_is_one_document_only_on_evidence() {
    let draft = r#"{"id":1,"type":"draft","rev":1,"name":"a"}"#;
    let edited = r#"{"id":1,"type":"final","rev":2,"name":"a"}"#;
    let other = r#"{"id":1,"type":"final","rev":2,"name":"b"}"#;
    for (first, second, flags, expected) in [
        ([edited, draft].join("\n"), "", "--newest rev", "final:1"),
        (edited.to_owned(), draft, "--newest rev", "final:1"),
        (
            [draft, edited].join("\n"),
            "",
            "--exclude rev",
            "draft:1 final:1",
        ),
        (draft.to_owned(), other, "--newest rev", "draft:1 final:1"),
        (
            draft.to_owned(),
            edited,
            "--newest rev --seed-filename",
            "draft:1 final:1",
        ),
    ] {
        let scratch = Scratch::new();
        scratch.write("t/t-1.json", first);
        if !second.is_empty() {
            scratch.write("t/t-2.json", second);
        }
        scratch.ok(format!("load db t --table-by type --key id {flags}"));
        assert_eq!(roots(&scratch), expected, "{flags}");
    }
}

#[test]
fn an_excluded_field_stays_out_of_the_tables_to_come() {
    let document =
        |kind: &str| format!("{{\"type\":\"{kind}\",\"email\":\"{kind}@example.org\"}}\n");
    for is_rebuilt in [true, false] {
        let scratch = Scratch::new();
        scratch.write("t.jsonl", document("a") + &document("b"));
        if is_rebuilt {
            scratch.ok("load db t.jsonl --table-by type");
            scratch.ok("rebuild db a --exclude email");
            scratch.ok("rebuild db b --exclude email");
        } else {
            let question = scratch.fails(3, "load db t.jsonl --table-by type --exclude emial");
            scratch.paste(&question, "--exclude email");
        }
        scratch
            .write("t-2.jsonl", document("c"))
            .ok("load db t-2.jsonl");
        scratch.assert_exports(r#"{"type":"a"} {"type":"b"} {"type":"c"}"#);
    }
}

#[test]
fn notes_are_about_all_the_tables() {
    let scratch = with_case("75-side-loaded", "pages-1.jsonl");
    let lists = "--records data --records included";
    let report = scratch.ok(format!(
        "load db pages-1.jsonl {lists} --tidy --rename attributes.due=due"
    ));
    assert_mentions(&report, &["--records data leaves out links"]);
    assert!(!report.contains("matched nothing"), "{report}");

    scratch.write("t-1.jsonl", lines(&["a", "b"], 4));
    scratch.write("t-2.jsonl", lines(&["a", "b"], 6));
    scratch.ok("load db t-1.jsonl --table-by type");
    assert_mentions(
        &scratch.ok("load db t-2.jsonl"),
        &["4 documents already stored"],
    );
    assert_mentions(&scratch.fails(1, "rebuild db t"), &["divided among: a, b"]);

    let nested = |kind| format!("{{\"type\":\"{kind}\",\"owner\":{{\"age\":1}}}}\n");
    scratch.write("u.jsonl", nested("c") + &nested("d"));
    let report = scratch.ok("load db u.jsonl --table-by type --tidy");
    assert_mentions(&report, &["--tidy chose for c, d: --flatten"]);
}

#[test]
fn the_name_of_a_divided_input_stands_for_all_its_tables() {
    let typed = "{\"id\":1,\"type\":\"a\"}\n{\"id\":2,\"type\":\"b\",\"name\":\"x\"}\n";
    let scratch = Scratch::new();
    scratch.write("other.jsonl", "{}").ok("load db other.jsonl");
    scratch.write("t.jsonl", typed);
    scratch.ok("load db t.jsonl --table-by type --key id --history");
    assert_eq!(scratch.ok("export db t"), typed);

    // A document without a type makes a table of that very name.
    let all = format!("{typed}{{\"id\":3}}\n");
    scratch.write("t.jsonl", &all);
    let findings = scratch.run("verify db t.jsonl --table t").stdout;
    assert_mentions(&findings, &["t.jsonl:3"]);
    scratch.ok("load db t.jsonl");
    scratch.ok("verify db t.jsonl --table t");
    assert_eq!(scratch.ok("export db t"), all);

    scratch.write("t.jsonl", typed.replace("\"b\"", "\"a\""));
    scratch.ok("load db t.jsonl");
    assert_mentions(
        &scratch.ok("diff db t"),
        &["added a id=2", "removed b id=2"],
    );
    scratch.ok("restore db t --as-of 2");
    assert_eq!(scratch.ok("export db t"), typed);
}

#[test]
fn a_rules_file_from_inspect_has_what_tidy_chose_for_each_table() {
    let scratch = with_case("72-singer-messages", "tap.jsonl");
    scratch.ok("inspect tap.jsonl --tidy --rules-out rules.toml");
    scratch.ok("load db tap.jsonl --rules rules.toml");
    assert_eq!(roots(&scratch), "harvests:1 hives:2");
}
