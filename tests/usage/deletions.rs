//! `--deleted`, and the envelopes that rest on it.

use crate::support::{Scratch, assert_mentions};

const RULES: &str = "--table t --key id --deleted gone";

fn ids(scratch: &Scratch) -> String {
    scratch.query("SELECT id FROM t ORDER BY 1").join(" ")
}

#[test]
fn the_last_word_on_a_key_counts_and_a_second_load_changes_nothing() {
    let scratch = Scratch::new();
    let feed = r#"{"id":1,"tags":["a"]} {"id":2} {"id":1,"gone":true} {"id":3,"gone":1} {"id":3,"gone":false}"#;
    scratch.write("feed.json", feed);
    assert_eq!(
        scratch.counts(format!("load db feed.json {RULES}")),
        [2, 0, 0, 0]
    );
    assert_eq!(scratch.counts("load db feed.json"), [0, 0, 2, 0]);
    scratch.write(
        "feed.json",
        format!(r#"{feed} {{"id":2,"gone":"2026-01-01"}} null"#),
    );
    assert_mentions(
        &scratch.run("verify db feed.json").stdout,
        &["still stored"],
    );
    assert_eq!(scratch.counts("load db feed.json --history"), [0, 0, 1, 1]);
    for mode in ["", "--sync", "--append", "--replace"] {
        assert_eq!(
            scratch.counts(format!("load db feed.json {mode}")),
            [0, 0, 1, 0]
        );
    }
    assert_eq!(ids(&scratch), "3");
    assert_eq!(
        scratch.query("SELECT ended_by, json FROM _denest_history"),
        [r#"removed|{"id":2}"#]
    );
    scratch.ok("verify db feed.json");
}

#[test]
fn a_deletion_takes_the_child_rows_and_adds_no_column() {
    let scratch = Scratch::new();
    scratch.write("1.json", r#"{"id":1,"tags":["a"]} {"id":2,"tags":["b"]}"#);
    scratch.write("2.json", r#"{"id":1,"gone":true,"by":"Ada"}"#);
    scratch.ok(format!("load db 1.json {RULES} --schema freeze"));
    assert_eq!(scratch.counts("load db 2.json --table t"), [0, 0, 0, 1]);
    assert_eq!(scratch.query("SELECT value FROM tags"), ["b"]);
    scratch.assert_sound();
}

#[test]
fn under_newest_any_order_and_division_of_a_feed_gives_one_state() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..6 {
        let mut state = std::collections::BTreeMap::new();
        let mut events = Vec::new();
        for rev in 0..24 {
            let id = random.u32(0..6);
            let is_gone = random.bool();
            state.insert(id, (!is_gone).then_some(format!("{id}|{rev}")));
            events.push(format!(r#"{{"id":{id},"rev":{rev},"gone":{is_gone}}}"#));
        }
        events.push(r#"{"id":9,"rev":0}"#.to_owned());
        state.insert(9, Some("9|0".to_owned()));
        random.shuffle(&mut events);
        let scratch = Scratch::new();
        for (number, part) in events.chunks(7).enumerate() {
            scratch.write(&format!("{number}.json"), part.join("\n"));
            scratch.ok(format!("load db {number}.json {RULES} --newest rev"));
        }
        let expected: Vec<String> = state.into_values().flatten().collect();
        assert_eq!(scratch.query("SELECT id, rev FROM t ORDER BY 1"), expected);
        for files in ["0.json", "2.json 1.json", "0.json 1.json 2.json 3.json"] {
            let [added, updated, _, removed] = scratch.counts(format!("load db {files}"));
            assert_eq!([added, updated, removed], [0; 3]);
        }
        scratch.ok("verify db 0.json");
    }
}

#[test]
fn the_rule_can_come_later_and_needs_a_key() {
    let scratch = Scratch::new();
    scratch.write("in.csv", "id,state\n1,new\n2,old\n");
    assert_mentions(
        &scratch.fails(2, "load db in.csv --deleted state=old"),
        &["needs --key"],
    );
    scratch.ok("load db in.csv --table t --key id");
    assert_eq!(
        scratch.counts("load db in.csv --deleted state=old"),
        [0, 0, 1, 1]
    );
}

fn event(op: &str, table: &str, before: &str, after: &str, time: u32) -> String {
    format!(
        r#"{{"before":{before},"after":{after},"source":{{"table":"{table}"}},"op":"{op}","ts_ms":{time}}}"#
    )
}

#[test]
fn an_exclusion_follows_a_field_that_moves_under_after() {
    let scratch = Scratch::new();
    let row = r#"{"id":1,"source":{"ip":"10.1.2.3","app":"web"},"before":"secret"}"#;
    scratch.write("1.json", event("c", "a", "null", row, 1));
    let rules = "--envelope debezium --exclude source.ip --exclude before";
    let report = scratch.report(format!("load db 1.json --table t {rules}"));
    assert!(!report.to_string().contains("matched nothing"), "{report}");
    scratch.assert_exports(
        r#"{"id":1,"after":{"source":{"app":"web"}},"source":{"table":"a"},"op":"c","ts_ms":1}"#,
    );
}

#[test]
fn debezium_events_may_have_the_wrapper_or_not() {
    let events = [
        event("r", "a", "null", r#"{"id":1,"source":"web","note":"x"}"#, 1),
        event("c", "a", "null", r#"{"id":2,"source":"app"}"#, 2),
        event(
            "u",
            "a",
            r#"{"id":1,"source":"web","note":"x"}"#,
            r#"{"id":1,"source":"shop"}"#,
            3,
        ),
        event("d", "a", r#"{"id":2}"#, "null", 4),
        "null".to_owned(),
    ];
    let wrapped = events
        .clone()
        .map(|event| format!(r#"{{"schema":{{"type":"struct"}},"payload":{event}}}"#));
    for [first, later] in [[&events, &wrapped], [&wrapped, &events]] {
        let scratch = Scratch::new();
        scratch.write("1.json", first[..2].join("\n"));
        scratch.write("2.json", later[2..].join("\n"));
        scratch.ok("load db 1.json --table t --tidy");
        assert_eq!(scratch.counts("load db 2.json --table t"), [0, 1, 0, 1]);
        assert_eq!(scratch.counts("load db 1.json")[..2], [0, 0]);
        scratch.assert_exports(
            r#"{"id":1,"after":{"source":"shop"},"source":{"table":"a"},"op":"u","ts_ms":3}"#,
        );
    }
}

#[test]
fn the_rows_of_two_tables_are_not_merged() {
    let scratch = Scratch::new();
    let events = ["a", "b"].map(|table| event("c", table, "null", r#"{"id":1}"#, 1));
    scratch.write("in.json", events.join("\n"));
    assert_mentions(
        &scratch.fails(2, "load db in.json --tidy --key id"),
        &["--key source.table"],
    );
    assert_eq!(scratch.counts("load db in.json --tidy"), [2, 0, 0, 0]);
}

#[test]
fn a_feed_with_no_evident_key_stays_events() {
    let scratch = Scratch::new();
    let json = event("c", "a", "null", r#"{"sku":"A"}"#, 1);
    scratch.write("in.json", &json);
    assert_mentions(&scratch.ok("load db in.json --tidy"), &["--key FIELD"]);
    scratch.assert_exports(&json);
}

#[test]
fn a_rule_for_the_events_keeps_them_and_says_how_to_get_the_rows() {
    let scratch = Scratch::new();
    let json = event("c", "a", "null", r#"{"id":1,"email":"ada@x"}"#, 1);
    scratch.write("in.json", json);
    let report = scratch.ok("load db in.json --tidy --exclude after.email");
    assert_mentions(&report, &["lists change events", "email for after.email"]);
    let report = scratch.ok("load db in.json --tidy --exclude email --table current");
    assert!(!report.contains("lists change events"), "{report}");
    assert_eq!(scratch.query("SELECT id FROM current"), ["1"]);
    assert!(!scratch.ok("export db current").contains("ada@x"));
}

#[test]
fn bulk_actions_replace_and_delete_but_a_script_is_bad() {
    let scratch = Scratch::new();
    let action = |name: &str, id: u32| format!(r#"{{"{name}":{{"_id":"{id}"}}}}"#);
    let write = |name: &str, lines: &[&str]| _ = scratch.write(name, lines.join("\n"));
    write(
        "1.json",
        &[
            &action("index", 1),
            r#"{"id":1}"#,
            &action("create", 2),
            r#"{"id":2}"#,
        ],
    );
    scratch.ok("load db 1.json --table t --tidy");
    write(
        "2.json",
        &[&action("delete", 1), &action("index", 2), r#"{"id":20}"#],
    );
    assert_eq!(scratch.counts("load db 2.json --table t"), [0, 1, 0, 1]);
    write(
        "3.json",
        &[&action("update", 2), r#"{"script":"ctx._source.n++"}"#],
    );
    assert_mentions(
        &scratch.fails(1, "load db 3.json --table t"),
        &["3.json:2", "only Elasticsearch"],
    );
    write("4.json", &[&action("index", 4)]);
    assert_mentions(
        &scratch.fails(1, "load db 4.json --table t"),
        &["4.json:1", "cut off"],
    );
    assert_eq!(ids(&scratch), "20");
}

#[test]
#[cfg(feature = "delta")]
fn delta_tables_remember_deletions_too() {
    let scratch = Scratch::new();
    scratch.write(
        "1.json",
        event("c", "a", "null", r#"{"id":1,"pos":[1,2]}"#, 1),
    );
    let kept = event("c", "a", "null", r#"{"id":2,"pos":[3,4.5]}"#, 2);
    scratch.write("2.json", kept + &event("d", "a", r#"{"id":1}"#, "null", 3));
    assert_mentions(
        &scratch.ok("load db 1.json --to delta --table t --tidy"),
        &["--spread pos"],
    );
    assert_eq!(scratch.counts("load db 2.json --table t"), [1, 0, 0, 1]);
    assert_eq!(scratch.counts("load db 1.json"), [0; 4]);
    scratch.assert_exports(r#"{"id":2,"pos":[3,4.5],"source":{"table":"a"},"op":"c","ts_ms":2}"#);
    scratch.ok("verify db 1.json 2.json");
}
