//! Everyday work, which must neither ask nor store anything twice.

use crate::checks::numbered;
use crate::support::Scratch;

const PERSON: &str = r#"{"id":#,"name":"n#"}"#;
const LINE: &str = r#"{"at":#,"text":"up"}"#;

#[test]
fn a_copy_a_longer_copy_and_a_sliding_window_add_only_what_is_new() {
    // In the large table, stored documents are looked up one by one.
    for size in [1, 400] {
        let scratch = Scratch::new();
        scratch.load("log-0.json", &numbered(1000..1000 + size, LINE), "");
        scratch.load("log-1.json", &numbered(0..3, LINE), "");
        assert_eq!(
            scratch.load("log-2.json", &numbered(0..3, LINE), ""),
            [0, 0, 3, 0]
        );
        assert_eq!(
            scratch.load("log-3.json", &numbered(0..6, LINE), ""),
            [3, 0, 3, 0]
        );
        assert_eq!(
            scratch.load("log-4.json", &numbered(3..8, LINE), ""),
            [2, 0, 3, 0]
        );
        assert_eq!(
            scratch.load("log-4.json", &numbered(3..9, LINE), ""),
            [1, 0, 5, 0]
        );
    }
}

#[test]
fn a_dump_in_which_every_record_changes_or_gains_fields() {
    for flags in ["", "--sync", "--key id"] {
        let scratch = Scratch::new();
        scratch.load("users.json", &numbered(0..30, r#"{"id":#}"#), flags);
        for record in [
            PERSON,
            r#"{"id":#,"name":"m#"}"#,
            r#"{"id":#,"name":"m#","a":1,"b":2,"c":3,"d":4}"#,
        ] {
            assert_eq!(
                scratch.load("users.json", &numbered(0..30, record), flags),
                [0, 30, 0, 0]
            );
        }
    }
}

#[test]
fn daily_events_that_share_user_ids() {
    for field in [
        "user_id",
        "userId",
        "user_uuid",
        "from_user_id",
        "username",
        "user",
    ] {
        let scratch = Scratch::new();
        for day in 1..4 {
            let events = numbered(0..25, &format!(r#"{{"{field}":"u#","day":{day}}}"#));
            assert_eq!(
                scratch.load(&format!("events-{day}.json"), &events, ""),
                [25, 0, 0, 0]
            );
        }
    }
}

#[test]
fn a_file_for_each_order_with_the_same_goods() {
    let scratch = Scratch::new();
    for order in 1..4 {
        let items = format!(r#"[{{"sku":"PEN","n":{order}}},{{"sku":"INK","n":{order}}}]"#);
        let text = format!(r#"{{"order_id":{order},"items":{items}}}"#);
        assert_eq!(
            scratch.load(&format!("order-{order}.json"), &text, ""),
            [1, 0, 0, 0]
        );
    }
}

#[test]
fn a_folder_of_logs_with_a_half_written_line() {
    let scratch = Scratch::new();
    scratch.write("logs/app.log", numbered(0..2, LINE) + r#"{"at":2,"te"#);
    assert_eq!(scratch.counts("load db logs --append"), [2, 0, 0, 0]);
    scratch
        .write("logs/app.log", numbered(0..3, LINE))
        .gzip("logs/app.log", "logs/app.log.1.gz");
    scratch.write("logs/app.log", numbered([3, 0], LINE));
    assert_eq!(scratch.counts("load db logs --append"), [3, 0, 2, 0]);
    assert_eq!(scratch.rows("app"), 5);
}

#[test]
fn a_row_that_was_cut_off_does_not_make_a_grown_log_a_new_one() {
    let scratch = Scratch::new();
    let log = |rows| format!("at,level\n{}", numbered(0..rows, "#,25"));
    scratch.load("levels.csv", log(20).trim_end_matches("5\n"), "--append");
    assert_eq!(
        scratch.load("levels.csv", &log(60), "--append"),
        [41, 0, 19, 1]
    );
}

#[test]
fn a_moved_source_keeps_its_table_its_seed_and_its_sync() {
    type Move = fn(&Scratch);
    let moves: [(Move, &str); 3] = [
        (
            |scratch| scratch.rename("db", "elsewhere/db"),
            "elsewhere/db in/users.json",
        ),
        (|scratch| scratch.rename("in", "out"), "db out"),
        (
            |scratch| scratch.gzip("in/users.json", "in/users.json.gz"),
            "db in/users.json.gz",
        ),
    ];
    for (change, arguments) in moves {
        for flags in ["--table people", "--seed-filename"] {
            let scratch = Scratch::new();
            scratch.load("in/users.json", &numbered(0..10, PERSON), flags);
            change(scratch.write("in/users.json", numbered(0..9, PERSON)));
            assert_eq!(
                scratch.counts(format!("load {arguments} --sync")),
                [0, 0, 9, 1]
            );
        }
    }
}

#[cfg(unix)]
#[test]
fn a_link_to_tonights_folder_is_one_source() {
    let scratch = Scratch::new();
    for (night, count, counts) in [("monday", 10, [10, 0, 0, 0]), ("tuesday", 9, [0, 0, 9, 1])] {
        scratch.write(&format!("{night}/users.json"), numbered(0..count, PERSON));
        std::os::unix::fs::symlink(night, scratch.path("link")).unwrap();
        assert_eq!(scratch.counts("load db link/users.json --sync"), counts);
        std::fs::remove_file(scratch.path("link")).unwrap();
    }
}
