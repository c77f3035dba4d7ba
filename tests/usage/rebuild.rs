//! What a rebuild, or a load that lays the tables out again, must not lose.

use crate::support::{Scratch, assert_mentions};

fn loaded(documents: &str, flags: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch
        .write("t.json", documents)
        .ok(format!("load db t.json {flags}"));
    scratch
}

#[test]
fn an_edited_value_does_not_become_the_original() {
    let scratch = loaded(r#"{"id":1,"n":1}"#, "");
    scratch.execute("UPDATE t SET n = 5");
    for command in ["rebuild db t", "load db t.json --key id"] {
        assert_mentions(&scratch.fails(1, command), &["edited", "--repair"]);
    }
    scratch.ok("load db t.json --repair");
    scratch.ok("load db t.json --key id");
    scratch.assert_exports(r#"{"id":1,"n":1}"#);
}

#[test]
fn stored_rules_reach_into_what_is_newly_parsed_and_nowhere_twice() {
    let document = r#"{"p":"{\"x\":1,\"q\":\"[2]\"}","once":"\"text\""}"#;
    let scratch = loaded(document, "--parse p.q --parse once");
    assert_eq!(
        scratch.counts("rebuild db t --parse p --exclude p.x"),
        [0, 1, 0, 0]
    );
    scratch.assert_exports(r#"{"p":{"q":[2]},"once":"text"}"#);
    assert_eq!(scratch.counts("load db t.json"), [0, 0, 1, 0]);
}

#[test]
fn documents_that_become_equal_all_stay() {
    let scratch = loaded(r#"{"a":1,"at":1} {"a":1,"at":2} {"a":1,"at":2}"#, "");
    scratch
        .write("u.json", r#"{"a":1,"at":3} {"a":1,"at":4}"#)
        .ok("load db u.json --table t");
    assert_eq!(scratch.counts("rebuild db t --exclude at"), [0, 5, 0, 0]);
    assert_eq!(scratch.counts("load db t.json u.json --sync"), [0, 0, 5, 0]);
    scratch.assert_sound();
}

#[test]
fn replacing_under_a_new_key_or_new_records_keeps_the_users_objects() {
    let scratch = loaded(r#"{"id":1,"v":1} {"v":2}"#, "");
    scratch.execute("CREATE INDEX mine ON t (v); ALTER TABLE t ADD note; UPDATE t SET note = 'kept' WHERE id = 1");
    assert_eq!(
        scratch
            .write("t.json", r#"{"id":1,"v":3}"#)
            .counts("load db t.json --replace --key id"),
        [0, 1, 0, 1]
    );
    assert_eq!(
        scratch.query("SELECT note FROM t INDEXED BY mine WHERE v = 3"),
        ["kept"]
    );
    scratch
        .write("t.json", r#"{"list":[{"id":1,"v":4}]}"#)
        .ok("load db t.json --replace --records list");
    assert_eq!(
        scratch.query("SELECT id, note FROM t INDEXED BY mine WHERE v = 4"),
        ["1|NULL"]
    );
}

#[test]
fn a_value_of_the_users_that_would_lose_its_row_stops_the_rebuild() {
    let scratch = loaded(r#"{"id":1,"z":{"ad":{"c":"Z"}},"a":{"ad":{"c":"A"}}}"#, "");
    scratch.execute("ALTER TABLE ad ADD note; UPDATE ad SET note = 'n' || c");
    assert_mentions(
        &scratch.fails(1, "rebuild db t --key id --keep-json z"),
        &["your column note on ad"],
    );
    scratch.ok("rebuild db t --key id");
    assert_eq!(scratch.query("SELECT c, note FROM ad"), ["Z|nZ", "A|nA"]);
}

#[test]
fn freed_space_goes_back_and_the_rows_of_the_user_keep_their_numbers() {
    let document = |id| {
        format!(
            "{{\"id\":{id},\"parts\":[{{\"pad\":\"{}\"}}]}}\n",
            "x".repeat(3000)
        )
    };
    for has_own_table in [false, true] {
        let scratch = Scratch::new();
        scratch
            .write("t.jsonl", (0..300).map(document).collect::<String>())
            .ok("load db t.jsonl");
        if has_own_table {
            scratch.execute("CREATE TABLE mine (a); INSERT INTO mine (rowid, a) VALUES (7, 1)");
        }
        let size = || scratch.path("db").metadata().unwrap().len();
        let before = size();
        scratch.ok("rebuild db t --exclude parts");
        assert!(size() < before / 3);
        if has_own_table {
            assert_eq!(scratch.query("SELECT rowid FROM mine"), ["7"]);
        }
        scratch.assert_sound();
    }
}
