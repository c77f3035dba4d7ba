//! Several processes at one database.

use std::io::Read;

use denest::{Input, LoadOptions, ReadOptions, Selection};

use crate::checks::loaded;
use crate::process::{Running, orders, stalled_load};
use crate::support::json::{sorted_values, values};
use crate::support::{Scratch, assert_mentions, query};

const MODES: [&str; 2] = ["delete", "wal"];

fn stored(text: &str, mode: &str) -> Scratch {
    let scratch = loaded("t.jsonl", text, "--key id");
    scratch.execute(&format!("PRAGMA journal_mode = {mode}"));
    scratch
}

#[test]
fn a_second_load_waits_and_then_fails() {
    for mode in MODES {
        let scratch = stored(&orders(0..1, 1, 0), mode);
        let first = scratch.connection();
        first.execute_batch("BEGIN IMMEDIATE").unwrap();
        let options = LoadOptions {
            table: Some("t".into()),
            ..LoadOptions::default()
        };
        denest::load(
            &first,
            [Input::reader(orders(1..2, 1, 0).as_bytes())],
            &options,
        )
        .unwrap();
        scratch.write("u.jsonl", orders(2..3, 1, 0));
        for command in ["load db u.jsonl --table t", "rebuild db t", "views db"] {
            let message = scratch.fails(1, format!("{command} --wait 0.1"));
            assert_mentions(&message, &["locked", "0.1 seconds", "--wait"]);
        }
        // Readers go on, and see nothing of the open transaction.
        scratch.assert_exports(&orders(0..1, 1, 0));
        scratch.ok("verify db");

        let second = Running::start(&mut scratch.command("load db u.jsonl --table t --wait 600"));
        first.execute_batch("COMMIT").unwrap();
        assert_eq!(second.finish().status, Some(0));
        scratch.assert_exports(&orders(0..3, 1, 0));
        scratch.assert_sound();
    }
}

#[test]
fn first_loads_that_race_all_land() {
    for _ in 0..5 {
        let scratch = Scratch::new();
        let start = |n: usize| {
            // The first one fails, and must not remove the file from under the others.
            scratch.write(
                &format!("{n}.jsonl"),
                if n == 0 {
                    "?".into()
                } else {
                    orders(n..n + 1, 1, 0)
                },
            );
            Running::start(&mut scratch.command(format!("load db {n}.jsonl --table t --wait 600")))
        };
        let outputs = [0, 1, 2, 3].map(start).map(Running::finish);
        assert_eq!(
            outputs.each_ref().map(|output| output.status),
            [1, 0, 0, 0].map(Some),
            "{outputs:#?}"
        );
        assert_eq!(
            sorted_values(&scratch.ok("export db")),
            sorted_values(&orders(1..4, 1, 0))
        );
        scratch.assert_sound();
    }
}

#[test]
fn a_load_that_waits_for_its_pipe_holds_no_lock() {
    let scratch = stored(&orders(0..1, 1, 0), "delete");
    let mut stalled = stalled_load(&scratch, &orders(2..3, 1, 0));
    scratch
        .write("t.jsonl", orders(0..2, 1, 0))
        .ok("load db t.jsonl --wait 0");
    drop(stalled.child().stdin.take());
    assert_eq!(stalled.finish().status, Some(0));
    scratch.assert_exports(&orders(0..3, 1, 0));
}

#[test]
fn ctrl_c_ends_the_wait_for_a_lock() {
    let scratch = stored(&orders(0..1, 1, 0), "delete");
    let holder = scratch.connection();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    let mut waiting = Running::start(&mut scratch.command("load db t.jsonl --wait 600"));
    scratch.fails(1, "load db t.jsonl --wait 0.2");
    waiting.signal(libc::SIGINT);
    assert_eq!(waiting.finish().status, None);
}

#[test]
fn a_reader_can_block_the_commit() {
    let old = orders(0..5, 1, 0);
    let scratch = stored(&old, "delete");
    let reader = scratch.connection();
    reader.execute_batch("BEGIN").unwrap();
    assert_eq!(query(&reader, "SELECT count(*) FROM t"), ["5"]);
    let message = scratch
        .write("t.jsonl", orders(0..9, 2, 0))
        .fails(1, "load db t.jsonl --wait 0.1");
    assert_mentions(&message, &["locked"]);
    drop(reader);
    scratch.assert_exports(&old);
    scratch.assert_sound();
}

#[test]
fn the_journal_mode_stays_as_the_user_set_it() {
    for mode in MODES {
        let scratch = Scratch::new();
        scratch.execute(&format!(
            "PRAGMA journal_mode = {mode}; CREATE TABLE mine (a)"
        ));
        scratch
            .write("t.jsonl", orders(0..5, 1, 0))
            .write("bad.json", "?");
        let commands = [
            "load db t.jsonl",
            "load db t.jsonl --replace",
            "rebuild db t --names path",
            "views db",
            "export db",
        ];
        for (command, status) in [("load db bad.json", 1)]
            .into_iter()
            .chain(commands.map(|command| (command, 0)))
        {
            assert_eq!(scratch.run(command).status, Some(status), "{command}");
            assert_eq!(scratch.query("PRAGMA journal_mode"), [mode], "{command}");
        }
    }
}

#[test]
fn an_export_is_one_snapshot() {
    for (mode, load_status) in [("delete", 1), ("wal", 0)] {
        // Far more than a pipe holds, so the export stops in its first table until it is read.
        let [old, new] = [1, 2].map(|version| orders(0..200, version, 10_000));
        let scratch = stored(&old, mode);
        scratch
            .write("u.json", r#"{"id":1,"v":1}"#)
            .ok("load db u.json");
        let mut export = Running::start(&mut scratch.command("export db"));
        let (mut stdout, mut exported) = (export.child().stdout.take().unwrap(), String::new());
        stdout
            .by_ref()
            .take(1)
            .read_to_string(&mut exported)
            .unwrap();

        scratch
            .write("t.jsonl", new)
            .write("u.json", r#"{"id":1,"v":2}"#);
        assert_eq!(
            scratch.run("load db t.jsonl u.json --wait 0.1").status,
            Some(load_status)
        );
        stdout.read_to_string(&mut exported).unwrap();
        assert_eq!(export.finish().status, Some(0));
        assert!(values(&exported) == values(&(old + r#"{"id":1,"v":1}"#)));
    }
}

#[test]
fn verify_reads_past_an_open_transaction() {
    let scratch = stored(&orders(0..50, 1, 0), "wal");
    let writer = scratch.connection();
    writer
        .execute_batch("BEGIN IMMEDIATE; DELETE FROM items")
        .unwrap();
    scratch.ok("verify db t.jsonl --wait 0");
}

/// With a wait for each statement this would take hours, and `finish` would give up.
#[test]
fn the_wait_is_one_deadline() {
    let scratch = stored(&orders(0..5, 1, 0), "delete");
    scratch.write("t.jsonl", orders(0..4000, 1, 20_000));
    let reader = scratch.connection();
    reader.execute_batch("BEGIN").unwrap();
    query(&reader, "SELECT count(*) FROM t");
    let output = Running::start(&mut scratch.command("load db t.jsonl --wait 1")).finish();
    assert_eq!(output.status, Some(1));
    assert_mentions(&output.stderr, &["locked"]);
}

#[test]
fn a_database_that_is_an_input_heeds_the_wait() {
    let scratch = stored(&orders(0..5, 1, 0), "delete");
    let writer = scratch.connection();
    writer.execute_batch("BEGIN EXCLUSIVE").unwrap();
    for command in [
        "load other.db db --from-table items",
        "rows db --from-table items",
    ] {
        assert_mentions(
            &scratch.fails(1, format!("{command} --wait 0.1")),
            &["locked", "0.1 seconds"],
        );
    }
}

#[test]
fn a_database_that_is_an_input_keeps_its_write_ahead_log() {
    let scratch = stored(&orders(0..5, 1, 0), "wal");
    let writer = scratch.connection();
    writer
        .set_db_config(
            denest::rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE,
            true,
        )
        .unwrap();
    writer
        .execute_batch("CREATE TABLE late AS SELECT 7 AS n")
        .unwrap();
    drop(writer);
    let before = [scratch.bytes("db"), scratch.bytes("db-wal")];
    assert_mentions(&scratch.ok("rows db --from-table late"), &[r#""n":7"#]);
    assert!([scratch.bytes("db"), scratch.bytes("db-wal")] == before);
}

#[test]
fn the_library_leaves_the_callers_locks_in_place() {
    let scratch = stored(&orders(0..5, 1, 0), "delete");
    let connection = scratch.connection();
    connection.execute_batch("BEGIN EXCLUSIVE").unwrap();
    let read = ReadOptions {
        selection: Some(Selection::Table("items".into())),
        ..ReadOptions::default()
    };
    let from_table = LoadOptions {
        read,
        wait: Some(std::time::Duration::ZERO),
        ..LoadOptions::default()
    };
    for options in [from_table, LoadOptions::default()] {
        denest::load(&connection, [Input::path(scratch.path("db"))], &options).unwrap_err();
        assert_mentions(&scratch.fails(1, "export db --wait 0"), &["locked"]);
    }
}
