//! `diff DB`, in each destination that keeps earlier versions, and what a dry run shows.

use std::collections::BTreeMap;

use crate::generate::{for_each_seed, pick};
use crate::support::{Output, Scratch, assert_mentions, available};

/// The flags of a first load.
const KEEPERS: &[&str] = &[
    "--history",
    "--history --ids integer",
    "--history --to postgres",
    #[cfg(feature = "delta")]
    "--to delta",
];

fn load(scratch: &Scratch, documents: &str, flags: &str) {
    scratch.write("t.jsonl", documents);
    scratch.ok(format!("load db t.jsonl {flags}"));
}

/// The records as CSV, without the header, sorted.
fn records(scratch: &Scratch, arguments: &str) -> Vec<String> {
    let csv = scratch.ok(format!("diff {arguments} --format csv"));
    let mut lines = Vec::from_iter(csv.lines().skip(1).map(str::to_owned));
    lines.sort();
    lines
}

#[test]
fn any_two_loads_differ_as_their_files_do() {
    for_each_seed(3, |rng| {
        for keeper in available(KEEPERS) {
            let scratch = Scratch::new();
            scratch.write("0.jsonl", "[]");
            let key = pick(rng, &["", "--key id"]);
            let mut documents = BTreeMap::new();
            for number in 1..=5 {
                for _ in 0..5 {
                    match rng.u8(..8) {
                        id if rng.u8(..3) == 0 => documents.remove(&id),
                        id => documents.insert(id, rng.u8(..2)),
                    };
                }
                documents.insert(9, number);
                let line = |(id, n)| format!("{{\"id\":{id},\"l\":[{{\"n\":{n}}}]}}\n");
                let text = String::from_iter(documents.iter().map(line));
                let mode = pick(rng, &["--sync", "--sync", "--replace"]);
                load(&scratch, &text, &format!("{keeper} {key} {mode}"));
                scratch.write(&format!("{number}.jsonl"), text);
            }
            for _ in 0..6 {
                let (from, to) = (rng.u8(0..=5), rng.u8(1..=5));
                assert_eq!(
                    records(&scratch, &format!("db --from {from} --to {to}")),
                    records(&scratch, &format!("{from}.jsonl {to}.jsonl --table t")),
                    "{keeper} {key}: {from} to {to}"
                );
            }
        }
    });
}

#[test]
fn documents_that_a_restore_brings_back_count_as_added_only_by_it() {
    let states = [
        "1 2 3 4 5 6",
        "5 6",
        "5 6 7",
        "1 2 3 4 5 6",
        "1 2 3 4 5 6 8",
        "2 6 8 9",
    ];
    for keeper in available(KEEPERS) {
        let scratch = Scratch::new();
        scratch.write("0.jsonl", "[]");
        for (ids, number) in states.into_iter().zip(1..) {
            let text = String::from_iter(ids.split(' ').map(|id| format!("{{\"id\":{id}}}\n")));
            match number {
                4 => _ = scratch.ok("restore db --as-of 1"),
                _ => load(&scratch, &text, &format!("{keeper} --sync")),
            }
            scratch.write(&format!("{number}.jsonl"), text);
        }
        for to in 1..=states.len() {
            for from in 0..to {
                assert_eq!(
                    records(&scratch, &format!("db --from {from} --to {to}")),
                    records(&scratch, &format!("{from}.jsonl {to}.jsonl --table t")),
                    "{keeper}: {from} to {to}"
                );
            }
        }
    }
}

#[test]
fn by_default_it_is_the_latest_load_that_changed_the_table() {
    for keeper in available(KEEPERS) {
        let scratch = Scratch::new();
        for (n, day) in [(1, "01"), (2, "03"), (3, "05")] {
            let flags = format!("{keeper} --as-of 2026-05-{day}");
            load(&scratch, &format!(r#"{{"id":1,"n":{n}}}"#), &flags);
        }
        scratch.write("u.jsonl", r#"{"id":7}"#);
        scratch.ok(format!("load db u.jsonl {keeper} --as-of 2026-05-06"));
        scratch.ok("load db t.jsonl");
        assert_mentions(&scratch.ok("diff db"), &["added u id=7"]);
        assert_eq!(
            scratch.ok("diff db t"),
            "t, from load 2 (2026-05-03) to load 3 (2026-05-05): 0 added, 1 changed, 0 removed\n\
             changed t id=1\n  n: 2 → 3\n"
        );
        for (range, expected) in [
            ("t --to 2026-05-04", "t,1,changed,n,1,2"),
            ("t --from 2026-05-02", "t,1,changed,n,1,3"),
            ("--from 3 --to 1", "t,1,changed,n,3,1"),
            (
                "--from 2020-01-01 --to 1",
                r#"t,1,added,,,"{""id"":1,""n"":1}""#,
            ),
        ] {
            assert_eq!(records(&scratch, &format!("db {range}")), [expected]);
        }
        assert_eq!(records(&scratch, "db --from 1").len(), 2);
        assert_mentions(&scratch.fails(1, "diff db --to 9"), &["no load 9"]);
        assert_mentions(&scratch.fails(1, "diff db v"), &["no root table v"]);
    }
}

#[test]
fn a_rebuild_or_a_new_key_between_the_loads_shows_only_what_it_changed() {
    for keeper in available(KEEPERS) {
        let scratch = Scratch::new();
        let first =
            "{\"sku\":\"a\",\"c\":{\"n\":1}}\n{\"sku\":\"b\",\"c\":{\"n\":1},\"j\":\"[1]\"}";
        load(&scratch, first, keeper);
        scratch.ok("rebuild db t --flatten c");
        assert_eq!(records(&scratch, "db --from 1"), [""; 0]);
        load(&scratch, &first.replacen('1', "2", 1), "--key sku");
        assert_eq!(records(&scratch, "db --from 1"), ["t,a,changed,c.n,1,2"]);
        scratch.ok("rebuild db t --parse j");
        assert_eq!(records(&scratch, "db"), [r#"t,b,changed,j,"""[1]""",[1]"#]);
        assert_eq!(records(&scratch, "db --from 1").len(), 2);
    }
}

#[test]
fn documents_with_no_id_and_ids_under_two_seeds_are_not_confused() {
    for keeper in available(KEEPERS) {
        let scratch = Scratch::new();
        load(&scratch, "{\"a\":1}\n{\"a\":2}\n", keeper);
        load(&scratch, "{\"a\":1}\n{\"a\":3}\n", "--sync");
        let output = scratch.run("diff db");
        assert_mentions(&output.stdout, &["1 added, 0 changed, 1 removed"]);
        assert_mentions(&output.stderr, &["--key FIELD"]);
        load(&scratch, "{\"a\":2}\n{\"a\":1}\n", "--sync");
        assert_eq!(records(&scratch, "db --from 1"), [""; 0]);

        let scratch = Scratch::new();
        for numbers in [[1, 2], [3, 4]] {
            for (name, n) in ["in/t-1.jsonl", "in/t-2.jsonl"].into_iter().zip(numbers) {
                scratch.write(name, format!(r#"{{"id":1,"n":{n}}}"#));
            }
            scratch.ok(format!("load db in --table t --seed-filename {keeper}"));
        }
        let expected = ["t,1,changed,n,1,3", "t,1,changed,n,2,4"];
        assert_eq!(records(&scratch, "db"), expected);
    }
}

#[test]
fn without_a_history_it_names_the_flag() {
    let scratch = Scratch::new();
    load(&scratch, r#"{"id":1,"n":1}"#, "");
    assert_mentions(&scratch.fails(1, "diff db"), &["no history", "--history"]);
    load(&scratch, r#"{"id":1,"n":2}"#, "");
    load(&scratch, r#"{"id":1,"n":3}"#, "--history");
    assert_eq!(records(&scratch, "db"), ["t,1,changed,n,2,3"]);
    assert_mentions(&scratch.fails(1, "diff db --from 1"), &["only to load 2"]);

    scratch.write("u.jsonl", "{}").ok("load db u.jsonl");
    let output = scratch.run("diff db --from 2");
    assert_mentions(&output.stdout, &["n: 2 → 3"]);
    assert_mentions(&output.stderr, &["u keeps no history", "--history"]);
    scratch.ok("load folder t.jsonl --to parquet");
    assert_mentions(&scratch.fails(1, "diff folder"), &["--to delta"]);
}

#[test]
fn a_damaged_document_is_left_out_and_counted() {
    let scratch = Scratch::new();
    let both = |n: u8| format!("{{\"id\":1,\"l\":[{n}]}}\n{{\"id\":2,\"l\":[1{n}]}}");
    load(&scratch, &both(1), "--history");
    load(&scratch, &both(2), "");
    scratch.execute("DELETE FROM l WHERE value = 2");
    assert_eq!(records(&scratch, "db"), ["t,2,changed,l[0],11,12"]);
    assert_mentions(
        &scratch.run("diff db").stderr,
        &["1 document of t", "verify"],
    );
}

#[test]
fn no_withheld_value_shows_in_a_dry_run_or_a_diff() {
    for keeper in available(KEEPERS) {
        for rule in ["--exclude", "--mask"] {
            let scratch = Scratch::new();
            let run = |arguments: String| {
                let mut command = scratch.command(arguments);
                let output = Output::from(command.env("DENEST_MASK_KEY", "k").output().unwrap());
                assert!(!format!("{output:?}").contains("@x"), "{output:?}");
                output.stdout
            };
            let first = "{\"id\":1,\"n\":1,\"mail\":\"a@x\"}\n{\"mail\":\"b@x\"}\n";
            load(&scratch, first, keeper);
            scratch.write("t.jsonl", "{\"id\":1,\"n\":2,\"mail\":\"a@x\"}\n");
            run(format!("rebuild db t {rule} mail"));
            let dry = run("load db t.jsonl --sync --dry-run".into());
            assert_mentions(&dry, &["n: 1 → 2", "removed: t"]);
            run("load db t.jsonl --sync".into());
            assert_mentions(&run("diff db".into()), &["n: 1 → 2", "removed t"]);
            for range in ["--to 1", "--to 2", "--from 1"] {
                run(format!("diff db {range}"));
            }
        }
    }
}

#[test]
fn a_dry_run_says_what_it_leaves_out() {
    let documents = |ids: std::ops::Range<u32>, n: u32| {
        String::from_iter(ids.map(|id| format!("{{\"id\":{id},\"a\":{n},\"b\":{n}}}\n")))
    };
    for keeper in available(KEEPERS) {
        let scratch = Scratch::new();
        load(
            &scratch,
            &documents(0..42, 1),
            &format!("{keeper} --key id"),
        );
        scratch.write("t.jsonl", documents(12..53, 2));
        let text = scratch.ok("load db t.jsonl --sync --dry-run");
        let expected = [
            "added: t id=42\n",
            "changed: t id=12: a: 1 → 2\n",
            "removed: t id=0\n",
            "not shown: 1 added document, 10 changed fields, 2 removed documents",
        ];
        assert_mentions(&text, &expected);
        let report = scratch.report("load db t.jsonl --sync --dry-run");
        assert_eq!(report["changed_field_count"], 60);
        scratch.ok("load db t.jsonl --sync");
        assert_eq!(records(&scratch, "db").len(), 11 + 60 + 12);
    }
}
