//! Which table a file's documents and their parts go to, over several loads.

use crate::checks::numbered;
use crate::support::{Scratch, assert_mentions};

#[test]
fn numbered_files_take_their_folders_name() {
    let scratch = Scratch::new();
    for file in [
        "all/events/7.json",
        "all/users/2026-01-01.json",
        "all/History0.json",
        "all/History1.json",
    ] {
        scratch.write(file, format!(r#"{{"from":"{file}"}}"#));
    }
    let message = scratch.refuses(3, "load db all");
    assert_mentions(&message, &["--table all"]);
    scratch.paste(&message, "--table-per-name");
    scratch.load("all/events/8.json", r#"{"n":8}"#, "");
    assert_eq!(scratch.counts("load db all"), [0, 0, 5, 0]);
    assert_eq!(
        ["events", "users", "History"].map(|table| scratch.rows(table)),
        [2, 1, 2]
    );
}

#[test]
fn a_root_is_named_before_a_child_and_asks_if_it_comes_later() {
    let scratch = Scratch::new();
    scratch
        .write("teams.json", r#"{"users":[{"n":1}]}"#)
        .write("users-1.json", numbered(0..2, r#"{"id":#}"#));
    let report = scratch.ok("load db teams.json users-1.json --dry-run");
    assert_mentions(&report, &["teams_users"]);
    assert!(
        !report.contains("--replace"),
        "it would empty the other table"
    );

    scratch.ok("load db teams.json");
    scratch.paste(
        &scratch.refuses(3, "load db teams.json users-1.json"),
        "--table users_2",
    );
    scratch.load("users-2.json", r#"{"id":2}"#, "");
    assert_eq!([scratch.rows("users"), scratch.rows("users_2")], [1, 3]);
}

#[test]
fn a_second_parent_table_is_named_in_older_rows_too() {
    let scratch = Scratch::new();
    scratch.load("orders-1.json", r#"{"id":1,"items":[{"price":2}]}"#, "");
    scratch.write(
        "orders-2.json",
        r#"{"id":2,"refund":{"items":[{"price":3}]}}"#,
    );
    assert_mentions(
        &scratch.ok("load db orders-2.json"),
        &["under orders, refund", "new table refund\n"],
    );
    assert_eq!(
        scratch.query("SELECT __parent_table__, price FROM items ORDER BY 2"),
        ["orders|2", "refund|3"]
    );
    scratch.assert_sound();
}

#[test]
fn a_record_that_turns_out_to_be_a_map_asks() {
    for (answer, rows) in [("rebuild", 199), ("--no-map", 100)] {
        let scratch = Scratch::new();
        scratch.load("packages-1.json", r#"{"id":0,"deps":{"react":"1"}}"#, "");
        scratch.write(
            "packages-2.json",
            numbered(1..100, r#"{"id":#,"deps":{"liba#":"1","libb#":"2"}}"#),
        );
        scratch.paste(&scratch.refuses(3, "load db packages-2.json"), answer);
        assert_eq!(scratch.rows("deps"), rows);
        scratch.load("packages-3.json", r#"{"id":100,"deps":{"vue":"3"}}"#, "");
        scratch.assert_sound();
    }
}

#[test]
fn a_map_first_seen_empty_leaves_no_row() {
    let scratch = Scratch::new();
    scratch.load("shops-1.json", r#"{"id":1,"stock":{}}"#, "");
    scratch.load(
        "shops-2.json",
        r#"{"id":2,"stock":{"2026-01-01":4,"2026-01-02":5}}"#,
        "",
    );
    assert_eq!(
        scratch.query("SELECT __key__ FROM stock ORDER BY 1"),
        ["2026-01-01", "2026-01-02"]
    );
    scratch.ok("verify db shops-1.json shops-2.json");
}

#[test]
fn a_date_in_front_of_a_name_is_no_part_of_the_table() {
    let scratch = Scratch::new();
    for day in 10..22 {
        scratch.load(
            &format!("in/2018-11-{day}-events.json"),
            &format!(r#"{{"day":{day}}}"#),
            "",
        );
    }
    assert_eq!(scratch.rows("events"), 12);
    assert_eq!(scratch.counts("load db in --sync"), [0, 0, 12, 0]);
}

#[test]
fn a_table_with_a_date_in_front_keeps_its_file_and_gets_no_others() {
    let scratch = Scratch::new();
    let first = numbered(0..3, r#"{"n":#}"#);
    scratch.load(
        "in/2018-11-01-events.json",
        &first,
        "--table 2018_11_01_events",
    );
    assert_eq!(
        scratch.load("copy/2018-11-01-events.json", &first, ""),
        [0, 0, 3, 0]
    );
    scratch
        .write("in/2018-11-02-events.json", r#"{"n":9}"#)
        .write("in/users.json", r#"{"name":"Ada"}"#);
    assert_eq!(scratch.counts("load db in --sync"), [2, 0, 3, 0]);
    let tables = [r#""2018_11_01_events""#, "events", "users"];
    assert_eq!(tables.map(|table| scratch.rows(table)), [3, 1, 1]);
}
