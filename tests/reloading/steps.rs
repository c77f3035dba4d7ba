//! Loads that heal, re-key or settle a late map on their way. They decide on what those steps will leave, with nothing written.

use std::sync::{Arc, Mutex};

use denest::rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use denest::{ErrorKind, Input, LoadOptions};

use crate::checks::{lines, numbered};
use crate::support::{Scratch, assert_mentions, available};

const ORDER: &str = r#"{"id":#,"tags":["a#"],"days":{}}"#;
const WITH_DAYS: &str = r#"{"id":90,"tags":[],"days":{"2026-01-01":{"a":1},"2026-01-02":{"a":2}}}"#;

const DESTINATIONS: &[&str] = &[
    "sqlite",
    "postgres",
    #[cfg(feature = "delta")]
    "delta",
];

/// What SQLite is asked to change while `a.jsonl` and `z.jsonl` are loaded, and how the load ends.
fn writes_of_load(scratch: &Scratch, options: &LoadOptions) -> (Vec<String>, Option<ErrorKind>) {
    let writes = Arc::new(Mutex::new(Vec::new()));
    let seen = Arc::clone(&writes);
    let watch = move |context: AuthContext| {
        use AuthAction::{Delete, Insert, Update};
        // A change of the schema shows as one of `sqlite_master`.
        if let Insert { table_name } | Delete { table_name } | Update { table_name, .. } =
            context.action
        {
            seen.lock().unwrap().push(table_name.to_owned());
        }
        Authorization::Allow
    };
    let mut connection = scratch.connection();
    connection.authorizer(Some(watch)).unwrap();
    let inputs = ["a.jsonl", "z.jsonl"].map(|name| Input::path(scratch.path(name)));
    let result = denest::load(&connection, inputs, options);
    let writes = writes.lock().unwrap().clone();
    (writes, result.err().map(|error| error.kind()))
}

#[test]
fn a_load_that_fails_in_its_last_table_has_written_nothing_for_the_first() {
    let changes = ["SELECT 1", "DELETE FROM a WHERE id = 3", "DROP TABLE tags"];
    for (change, key) in changes.into_iter().zip([true, true, false]) {
        let scratch = Scratch::new();
        scratch
            .write("a.jsonl", numbered(1..6, ORDER))
            .ok("load db a.jsonl");
        scratch.execute(change);
        scratch.write("a.jsonl", numbered(1..6, ORDER) + &lines([WITH_DAYS]));
        scratch.write("z.jsonl", "{\"id\":1}\n{oops\n{\"id\":2}\n");
        let mut options = LoadOptions::default();
        if key {
            options.rules.key = vec!["id".parse().unwrap()];
        }
        let (writes, failure) = writes_of_load(&scratch, &options);
        assert_eq!(
            (writes, failure),
            (Vec::new(), Some(ErrorKind::Input)),
            "{change}"
        );

        options.read.skip_bad = true;
        let (writes, failure) = writes_of_load(&scratch, &options);
        assert_eq!(failure, None, "{change}");
        assert!(writes.iter().any(|table| table == "_denest_rejects"));
        assert_eq!(scratch.query("SELECT count(*) FROM tags"), ["5"]);
        scratch.assert_sound();
    }
}

/// Two sources have versions of 2 and 3, which a key merges. The first then changes, and shows a map.
fn with_versions(to: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("1.jsonl", numbered(1..5, ORDER));
    scratch.write(
        "2.jsonl",
        numbered(2..4, r#"{"id":#,"tags":["b"],"days":{}}"#),
    );
    scratch.ok(format!("load db 1.jsonl --table t --to {to}"));
    scratch.ok("load db 2.jsonl --table t --append");
    scratch.write("1.jsonl", numbered([1, 3], ORDER) + &lines([WITH_DAYS]));
    scratch
}

#[test]
fn a_load_that_brings_a_key_ends_as_a_rebuild_and_then_that_load() {
    for to in available(DESTINATIONS) {
        let [at_once, in_turn] = [with_versions(to), with_versions(to)];
        let report = at_once.report("load db 1.jsonl --sync --key id");
        in_turn.ok("rebuild db t --key id");
        let expected = in_turn.report("load db 1.jsonl --sync");
        for part in ["added", "updated", "unchanged", "removed", "tables"] {
            assert_eq!(report[part], expected[part], "{to}: {part}");
        }
        // 4 goes, and 2 stays since the other source holds it.
        assert_eq!(
            (&report["removed"], &report["superseded"]),
            (&1.into(), &2.into())
        );
        assert_eq!(at_once.ok("export db"), in_turn.ok("export db"));
        at_once.ok("verify db 1.jsonl");
        assert_eq!(at_once.counts("load db 1.jsonl --sync"), [0, 0, 3, 0]);
        at_once.write("2.jsonl", "[]");
        assert_eq!(at_once.counts("load db 2.jsonl --sync"), [0, 0, 0, 1]);
    }
}

#[test]
fn a_rebuild_passes_over_what_a_deleted_document_has_left_but_not_over_a_row_of_the_users() {
    let scratch = Scratch::new();
    scratch.write(
        "t.jsonl",
        numbered(1..4, r#"{"id":#,"items":[{"tags":["a#"]}]}"#),
    );
    scratch.ok("load db t.jsonl");
    scratch.execute("DELETE FROM t WHERE id = 2");
    scratch.execute(
        "INSERT INTO tags (__id__, __parent_id__, __index__, __shape__, value)
                     SELECT 'mine', __parent_id__, 9, __shape__, 'x' FROM tags WHERE value = 'a1'",
    );
    assert_mentions(&scratch.refuses(1, "rebuild db t"), &["missing or edited"]);
    scratch.execute("DELETE FROM tags WHERE __id__ = 'mine'");
    scratch.ok("rebuild db t");
    assert_eq!(scratch.query("SELECT value FROM tags"), ["a1", "a3"]);
    scratch.assert_sound();
}

#[test]
fn a_load_puts_back_the_indexes_that_the_user_has_dropped() {
    let scratch = Scratch::new();
    scratch
        .write("t.jsonl", numbered(1..4, ORDER))
        .ok("load db t.jsonl");
    let sql = "SELECT name FROM sqlite_schema WHERE type = 'index' AND tbl_name IN ('t', 'tags') ORDER BY 1";
    let indexes = scratch.query(sql);
    // That of a primary key cannot be dropped.
    for index in indexes.iter().filter(|name| name.starts_with("_denest_")) {
        scratch.execute(&format!("DROP INDEX {index}"));
    }
    assert_eq!(scratch.counts("load db t.jsonl"), [0, 0, 3, 0]);
    assert_eq!(scratch.query(sql), indexes);
}
