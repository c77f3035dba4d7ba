//! A guess replaces no document of another source, and stores none twice.

use crate::checks::{lines, numbered};
use crate::support::{Scratch, assert_mentions};

fn page(beside: &str, town: &str) -> String {
    format!(r#"{{{beside}"data":[{{"id":1,"town":"{town}"}},{{"id":2,"town":"{town}"}}]}}"#)
}

#[test]
fn a_guessed_key_asks_before_it_replaces_another_sources_documents() {
    for (answer, rows) in [("--append", 4), ("--key id", 2)] {
        let scratch = Scratch::new();
        scratch.load("oslo/orders.json", &page("", "Oslo"), "--tidy");
        assert_eq!(
            scratch.load("oslo/orders.json", &page("", "OSLO"), "--tidy"),
            [0, 2, 0, 0]
        );
        scratch.write("turku/orders.json", page("", "Turku"));
        for inputs in ["oslo turku", "turku/orders.json --sync"] {
            scratch.refuses(3, format!("load db {inputs} --tidy"));
        }
        let question = scratch.refuses(3, "load db turku/orders.json --tidy");
        assert_mentions(&question, &["replaces 2 documents"]);
        scratch.paste(&question, answer);
        assert_eq!(scratch.rows("orders"), rows);
        assert_eq!(
            scratch.load("turku/orders.json", &page("", "Åbo"), "--tidy"),
            [0, 2, 0, 0]
        );
        assert_eq!(scratch.rows("orders"), rows);
        scratch.assert_sound();
    }
}

#[test]
fn under_append_a_guessed_key_replaces_nothing() {
    for later in ["oslo/orders.json", "turku/orders.json"] {
        let scratch = Scratch::new();
        scratch.load("oslo/orders.json", &page("", "Oslo"), "--tidy");
        assert_eq!(
            scratch.load(later, &page("", "Turku"), "--append"),
            [2, 0, 0, 0]
        );
        assert_eq!(
            scratch.query("SELECT count(*) FROM orders GROUP BY town"),
            ["2", "2"]
        );
        scratch.assert_sound();
    }
}

#[test]
fn a_field_in_which_wrappers_may_differ_is_a_column() {
    for field in ["date", "type", "customer"] {
        let wrappers = [
            page(&format!(r#""{field}":"a","total":2,"#), "Oslo"),
            format!(r#"{{"data":[{{"id":3,"town":"Turku"}}],"{field}":"b"}}"#),
        ];
        for loads in [&["t-1.json", "t-2.json"][..], &["t-1.json t-2.json"]] {
            let scratch = Scratch::new();
            scratch
                .write("t-1.json", &wrappers[0])
                .write("t-2.json", &wrappers[1]);
            for inputs in loads {
                scratch.ok(format!("load db {inputs} --tidy"));
            }
            assert_eq!(
                scratch.query(&format!("SELECT id, {field} FROM t ORDER BY 1")),
                ["1|a", "2|a", "3|b"]
            );
            assert_eq!(scratch.counts("load db t-1.json t-2.json"), [0, 0, 3, 0]);
        }
    }
}

#[test]
fn a_wrapper_field_overwrites_nothing_and_stays_with_its_own_records() {
    let scratch = Scratch::new();
    let pages = [
        r#"{"at":{"day":1},"data":[{"day":9},5]}"#,
        r#"{"data":[{"n":1}]}"#,
    ];
    scratch.load(
        "t.jsonl",
        &lines(pages),
        "--records data --wrapper-field at.day",
    );
    scratch.assert_exports(r#"{"day_2":1,"day":9} {"day":1,"value":5} {"n":1}"#);
}

#[test]
fn snapshot_rows_that_share_a_guessed_id_ask() {
    let event = |op: &str, shop: &str, time: u32| {
        format!(
            r#"{{"after":{{"id":1,"shop":"{shop}"}},"source":{{"table":"t"}},"op":"{op}","ts_ms":{time}}}"#
        )
    };
    let scratch = Scratch::new();
    scratch.write("t.json", lines([event("r", "a", 1), event("r", "b", 1)]));
    scratch.paste(&scratch.refuses(3, "load db t.json --tidy"), "--key id");
    assert_eq!(scratch.counts("load db t.json --tidy")[..2], [0, 0]);

    let scratch = Scratch::new();
    scratch.load(
        "t-1.json",
        &lines([event("r", "a", 1), event("r", "a", 2)]),
        "--tidy",
    );
    scratch.write("t-2.json", event("r", "b", 3));
    scratch.paste(
        &scratch.refuses(3, "load db t-2.json --tidy"),
        "--table t_2",
    );
    assert_eq!(
        scratch.load("t-3.json", &event("u", "c", 4), "--tidy"),
        [0, 1, 0, 0]
    );
    assert_eq!(
        scratch.query("SELECT shop FROM t UNION ALL SELECT shop FROM after"),
        ["c", "b"]
    );
}

fn batch(letter: char) -> String {
    numbered(
        1..31,
        &format!(
            r#"{{"id":#,"name":"{letter}#","town":"{letter}","note":null,"box":{{"n":"{letter}"}}}}"#
        ),
    )
}

#[test]
fn ids_that_start_again_ask_once() {
    for (answer, rows) in [("--append", 90), ("--key id", 30)] {
        let scratch = Scratch::new();
        scratch.load("export.jsonl", &batch('a'), "");
        let question = scratch
            .write("export.jsonl", batch('b'))
            .refuses(3, "load db export.jsonl");
        assert_mentions(&question, &["started again", "replaces 30 documents"]);
        scratch.paste(&question, answer);
        assert_eq!(scratch.counts("load db export.jsonl"), [0, 0, 30, 0]);
        scratch.load("export.jsonl", &batch('c'), "");
        assert_eq!(scratch.rows("export"), rows);
    }
}

#[test]
fn updates_that_keep_a_value_or_are_few_or_are_declared_do_not_ask() {
    let one_rewritten = batch('a').replacen(
        r#""a1","town":"a","note":null,"box":{"n":"a"}"#,
        r#""x","town":"x","box":{"n":"x"}"#,
        1,
    );
    for (later, flags, updated) in [
        (batch('b').replace(r#""town":"b""#, r#""town":"a""#), "", 30),
        (one_rewritten, "", 1),
        (batch('b'), "--sync", 30),
    ] {
        let scratch = Scratch::new();
        scratch.load("export.jsonl", &batch('a'), "");
        assert_eq!(scratch.load("export.jsonl", &later, flags)[1], updated);
    }
}

#[test]
fn dated_wrappers_with_two_lists_ask_once() {
    let list = |pattern| numbered(0..4, pattern).trim_end().replace('\n', ",");
    let dump = |day: u32| {
        let (users, teams) = (
            list(r#"{"id":#,"name":"u#"}"#),
            list(r#"{"id":#,"name":"t#"}"#),
        );
        format!(r#"{{"generated":{day},"users":[{users}],"teams":[{teams}]}}"#)
    };
    for (answer, users) in [("--append", 8), ("--replace", 4)] {
        let scratch = Scratch::new();
        scratch.load("dump-01.json", &dump(1), "");
        let question = scratch
            .write("dump-02.json", dump(2))
            .refuses(3, "load db dump-02.json");
        assert_mentions(&question, &["and leave out teams", "(removes 1 document)"]);
        scratch.paste(&question, answer);
        assert_eq!(scratch.rows("users"), users);
        if answer == "--append" {
            assert_eq!(scratch.load("dump-03.json", &dump(3), ""), [1, 0, 0, 0]);
        }
    }
}

#[test]
fn dated_dumps_whose_other_fields_agree_ask_for_their_key() {
    for field in ["customer_id", "who"] {
        let dump = |day: u32| {
            numbered(
                0..12,
                &format!(r#"{{"{field}":#,"town":"t#","exported_at":{day}}}"#),
            )
        };
        for first in [Some("accounts-1.json"), None] {
            let scratch = Scratch::new();
            scratch
                .write("accounts-1.json", dump(1))
                .write("accounts-2.json", dump(2));
            first.inspect(|first| _ = scratch.ok(format!("load db {first}")));
            let question = scratch.refuses(3, "load db accounts-1.json accounts-2.json");
            scratch.paste(&question, "--key");
            assert_eq!(scratch.load("accounts-3.json", &dump(3), ""), [0, 12, 0, 0]);
        }
    }
}

#[test]
fn duplicates_keep_keeps_the_rows_of_a_file_that_seems_to_come_from_another() {
    let sales = |count| numbered(0..count, r#"{"item":"tea","sold":#}"#);
    for later in [3, 5] {
        let scratch = Scratch::new();
        scratch.load("sales-1.json", &sales(3), "");
        assert_eq!(
            scratch.load("sales-2.json", &sales(later), "--duplicates keep"),
            [later.into(), 0, 0, 0]
        );
        assert_eq!(scratch.counts("load db sales-1.json sales-2.json")[0], 0);
    }
    let scratch = Scratch::new();
    scratch.load("app.log", &sales(3), "--duplicates keep --append");
    scratch.rename("app.log", "app.log.1");
    scratch.write("app.log", r#"{"item":"new"}"#);
    assert_eq!(scratch.counts("load db app.log.1 --append")[0], 0);
}

#[test]
fn the_key_of_dated_dumps_is_found_whichever_records_are_missing() {
    let dump = |day: u32, ids: std::ops::Range<u32>, other: &str| {
        let record =
            format!(r#"{{"customer_id":#,"{other}":"n#","exported_at":{day},"export":"e{day}"}}"#);
        numbered(ids, &record)
    };
    for (later, other) in [(40..200, "town"), (0..160, "town"), (0..200, "name")] {
        for first in ["dump-1.json", "dump-1.json --dry-run"] {
            let scratch = Scratch::new();
            scratch.write("dump-1.json", dump(1, 0..200, other));
            scratch.write("dump-2.json", dump(2, later.clone(), other));
            scratch.ok(format!("load db {first}"));
            let question = scratch.refuses(3, "load db dump-1.json dump-2.json");
            scratch.paste(&question, "--key customer_id");
            assert_eq!(scratch.rows("dump"), 200);
        }
    }
}

#[test]
fn wrappers_that_differ_can_be_told_apart_by_the_offered_key() {
    for field in ["customer", "status"] {
        let scratch = Scratch::new();
        scratch.write("t-1.json", page(&format!(r#""{field}":"a","#), "Oslo"));
        scratch.write("t-2.json", page(&format!(r#""{field}":"b","#), "Turku"));
        let question = scratch.refuses(3, "load db t-1.json t-2.json --tidy");
        scratch.paste(&question, &format!("--key {field} --key id"));
        assert_eq!(
            scratch.query(&format!("SELECT count(*) FROM t GROUP BY {field}")),
            ["2", "2"]
        );
    }
}
