//! Rows of a SQLite table or query as documents.

use crate::support::{Scratch, assert_mentions};

const EVENTS: &str =
    r#"{"id":1,"code":"7","size":1.5,"data":{"a":[1]}} {"id":2,"code":"","size":null,"data":null}"#;

/// The table `events` in the file `db`.
fn with_events() -> Scratch {
    let scratch = Scratch::new();
    scratch.execute(
        r#"CREATE TABLE events (id INTEGER, code TEXT, size REAL, data TEXT);
           INSERT INTO events VALUES (1, '7', 1.5, '{"a": [1]}'), (2, '', NULL, NULL)"#,
    );
    scratch
}

#[test]
fn rows_of_another_database_keep_their_types() {
    for flags in [
        ["--from-table", "events"],
        ["--query", "SELECT * FROM events;"],
    ] {
        let scratch = with_events();
        std::fs::rename(scratch.path("db"), scratch.path("app.db")).unwrap();
        let before = scratch.bytes("app.db");
        scratch.ok(["load", "db", "app.db", flags[0], flags[1]]);
        scratch.assert_exports(EVENTS);
        scratch.assert_sound();
        assert!(scratch.bytes("app.db") == before);
        assert_mentions(
            &scratch.ok(["flatten", "app.db", flags[0], flags[1]]),
            &["data_a_0"],
        );
    }
}

#[test]
fn the_target_may_be_its_own_input() {
    for mode in ["DELETE", "WAL"] {
        let scratch = with_events();
        scratch.execute(&format!("PRAGMA journal_mode = {mode}"));
        assert_eq!(
            scratch.counts("load db db --from-table events"),
            [2, 0, 0, 0]
        );
        scratch.assert_exports(EVENTS);
        scratch.execute("UPDATE events SET data = '[2]' WHERE id = 2");
        assert_eq!(
            scratch.counts("load db db --from-table events"),
            [0, 1, 1, 0]
        );
        assert_eq!(
            scratch.query("SELECT data FROM events"),
            [r#"{"a": [1]}"#, "[2]"]
        );
        scratch.ok("verify db db --from-table events");
    }
}

#[test]
fn reading_the_target_does_not_block_writing_it() {
    // The carried copies outgrow SQLite's cache, so the writer needs the file to itself before the commit.
    let scratch = Scratch::new();
    scratch.execute(
        "CREATE TABLE events AS WITH RECURSIVE n (id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n LIMIT 1500)
         SELECT id, hex(zeroblob(2500)) AS note, json_array(0, 1, 2, 3, 4, 5, 6, 7, 8, 9) AS data FROM n",
    );
    assert_eq!(
        scratch.counts("load db db --from-table events --carry note --wait 0"),
        [1500, 0, 0, 0]
    );
    assert_eq!(
        scratch.query("SELECT sum(length(note)) FROM data"),
        ["75000000"]
    );
}

#[test]
fn two_tables_of_one_file_are_two_sources() {
    let scratch = with_events();
    scratch.execute(r#"CREATE TABLE "odd ""name" (id); INSERT INTO "odd ""name" VALUES (1)"#);
    scratch.ok("load db db --from-table events");
    assert_eq!(
        scratch.counts(["load", "db", "db", "--from-table", "odd \"name", "--sync"]),
        [1, 0, 0, 0]
    );
    scratch.assert_exports(&format!("{EVENTS} {{\"id\":1}}"));
}

#[test]
fn a_query_that_writes_is_refused() {
    let scratch = with_events();
    let before = scratch.bytes("db");
    for sql in [
        "DELETE FROM events",
        "UPDATE events SET id = 9 RETURNING *",
        "DROP TABLE events",
        "SELECT 1; DELETE FROM events",
        "PRAGMA user_version = 3",
        "PRAGMA journal_mode = WAL",
        "VACUUM INTO 'copy.db'",
        "ATTACH 'new.db' AS new",
    ] {
        for target in ["db", "out.db"] {
            let output = scratch.run(["load", target, "db", "--query", sql]);
            assert!(matches!(output.status, Some(1 | 2)), "{sql}: {output:#?}");
            assert!(scratch.bytes("db") == before, "{sql}");
            assert_eq!(scratch.files(), ["db"], "{sql}");
        }
    }
}

#[test]
fn a_wrong_table_query_or_file_is_named() {
    let scratch = with_events();
    scratch.write("t.json", "{}");
    assert_mentions(
        &scratch.fails_untouched(1, "load db db --from-table evnts"),
        &["evnts"],
    );
    assert_mentions(
        &scratch.fails(
            1,
            ["load", "db", "db", "--query", "SELECT nope FROM events"],
        ),
        &["nope"],
    );
    assert_mentions(
        &scratch.fails_untouched(1, "load db t.json --from-table events"),
        &["t.json", "database"],
    );
    assert_mentions(
        &scratch.fails_untouched(1, "load db absent.db --from-table events"),
        &["absent.db"],
    );
}

#[test]
fn a_query_that_fails_halfway_loads_nothing() {
    let scratch = with_events();
    let sql = "SELECT id, json(iif(id = 2, '{', '{}')) AS data FROM events";
    assert_mentions(
        &scratch.fails(1, ["load", "out.db", "db", "--skip-bad", "--query", sql]),
        &["malformed JSON"],
    );
    assert_eq!(scratch.files(), ["db"]);
}

#[test]
fn a_broken_cell_is_named_by_row_and_column() {
    let scratch = with_events();
    scratch.execute(r#"INSERT INTO events (id, data) VALUES (3, '{"a":'), (4, '[]')"#);
    assert_mentions(
        &scratch.fails_untouched(1, "load db db --from-table events"),
        &[":3:", "column data"],
    );
    assert_eq!(
        scratch.counts("load db db --from-table events --skip-bad"),
        [3, 0, 0, 0]
    );
    assert_eq!(scratch.query("SELECT line FROM _denest_rejects"), ["3"]);
}

#[test]
fn extreme_values_and_repeated_names_survive_a_query() {
    let scratch = with_events();
    let sql =
        "SELECT 9223372036854775807 AS a, 0.1 + 0.2 AS a, -1e999 AS b, 'x' || char(0, 10, 34) AS c";
    scratch.ok(["load", "db", "db", "--query", sql]);
    scratch.assert_exports(
        r#"{"a":9223372036854775807,"a_2":0.30000000000000004,"b":-Infinity,"c":"x\u0000\n\""}"#,
    );
}
