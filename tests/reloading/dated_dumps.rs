//! `--snapshots`, and the as-of time of a load.

use std::io::Write;

use crate::support::{Scratch, assert_mentions, available, json};

const DAYS: [&str; 3] = [
    r#"[{"id":1,"acres":10},{"id":2,"acres":5}]"#,
    r#"[{"id":1,"acres":40},{"id":2,"acres":5},{"id":3,"crews":["a"]}]"#,
    r#"[{"id":1,"acres":90},{"id":3,"crews":["a","b"]}]"#,
];
const LOAD: &str = "load db in --snapshots";

/// The flags of a first load, for each kind of destination.
fn destinations() -> Vec<&'static str> {
    let mut all = available(&[
        "",
        "--key id",
        "--key id --ids integer",
        "--key id --to postgres",
    ]);
    all.extend(cfg!(feature = "delta").then_some("--key id --to delta"));
    all
}

fn with_days(days: &[usize]) -> Scratch {
    let scratch = Scratch::new();
    std::fs::create_dir(scratch.path("in")).unwrap();
    for &day in days {
        scratch.write(&name(day), DAYS[day - 1]);
    }
    scratch
}

fn name(day: usize) -> String {
    format!("in/fires-2025-05-0{day}.json")
}

fn logged_times(scratch: &Scratch) -> Vec<String> {
    let log: Vec<serde_json::Value> =
        serde_json::from_str(&scratch.ok("log db --format json")).unwrap();
    log.iter()
        .map(|load| load["as_of"].as_str().unwrap().to_owned())
        .collect()
}

#[track_caller]
fn assert_state(scratch: &Scratch, flags: &str, day: &str) {
    let exported = scratch.ok(format!("export db --array {flags}"));
    assert!(
        json::values(&exported) == json::values(day),
        "{flags}: {exported}"
    );
}

#[test]
fn each_snapshot_is_a_load_and_tomorrow_only_new_ones_are() {
    for flags in destinations() {
        let scratch = with_days(&[1, 2]);
        assert_eq!(
            scratch.counts(format!("{LOAD} {flags} --dry-run")),
            [3, 1, 1, 0]
        );
        assert!(!scratch.path("db").exists());
        assert_eq!(
            scratch.counts(format!("{LOAD} {flags}")),
            [3, 1, 1, 0],
            "{flags}"
        );
        assert_mentions(
            &scratch.ok(LOAD),
            &["no new snapshot; 2 were applied before"],
        );
        scratch.write(&name(3), DAYS[2]).write(&name(4), DAYS[2]);
        assert_eq!(scratch.counts(LOAD), [0, 2, 2, 1], "{flags}");
        assert_eq!(
            logged_times(&scratch),
            ["2025-05-01", "2025-05-02", "2025-05-03", "2025-05-04"]
        );
        assert_state(&scratch, "", DAYS[2]);
        assert_state(&scratch, "--as-of 2025-05-01", DAYS[0]);
        assert_state(&scratch, "--as-of 2025-05-02T12:00", DAYS[1]);
        assert_mentions(
            &scratch.fails(1, "export db --as-of 2025-04-30"),
            &["earliest is as of 2025-05-01"],
        );
        scratch.ok("verify db");
    }
}

#[test]
fn a_dry_run_counts_the_changes_of_all_snapshots() {
    let scratch = with_days(&[1, 2, 3]);
    let report = scratch.report(format!("{LOAD} --dry-run"));
    assert_eq!(report["compared_documents"], 3);
    assert_eq!(report["changed_field_count"], 3);
}

#[test]
fn a_broken_snapshot_stops_all_of_them_or_is_passed_over_whole() {
    let broken = [
        &DAYS[1][..30],
        "",
        r#"{"message":"rate limit"}"#,
        "{\"id\":1,\"acres\":0}\n{oops}\n",
    ];
    for (flags, text) in destinations()
        .into_iter()
        .flat_map(|flags| broken.map(|text| (flags, text)))
    {
        let scratch = with_days(&[1, 3]);
        scratch.write(&name(2), text);
        let error = scratch.fails(1, format!("{LOAD} {flags}"));
        assert_mentions(&error, &["fires-2025-05-02.json"]);
        assert!(!scratch.path("db").exists(), "{flags} {text}");
        let report = scratch.ok(format!("{LOAD} {flags} --skip-bad"));
        assert_mentions(
            &report,
            &["passed over a snapshot whole: in/fires-2025-05-02.json"],
        );
        assert_eq!(logged_times(&scratch), ["2025-05-01", "2025-05-03"]);
        assert_mentions(&scratch.ok(LOAD), &["left out", "fires-2025-05-02.json"]);
        scratch.write(&name(2), DAYS[1]);
        assert_mentions(
            &scratch.fails(1, LOAD),
            &["before the latest", "new database"],
        );
        assert_mentions(&scratch.ok(format!("{LOAD} --skip-bad")), &["left out"]);
        assert_state(&scratch, "", DAYS[2]);
    }
}

#[test]
fn a_fault_undoes_the_earlier_snapshots_in_a_database_that_exists() {
    let scratch = with_days(&[1]);
    scratch.ok(LOAD);
    scratch.write(&name(2), DAYS[1]).write(&name(3), "[");
    assert_mentions(
        &scratch.fails(1, LOAD),
        &["--skip-bad passes over this snapshot whole"],
    );
    assert_eq!(logged_times(&scratch).len(), 1);
    // The latest can be mended in time.
    scratch.ok(format!("{LOAD} --skip-bad"));
    scratch.write(&name(3), DAYS[2]);
    assert_eq!(scratch.counts(LOAD), [0, 2, 0, 1]);
}

#[test]
fn a_known_file_may_move_or_be_compressed_and_only_the_latest_may_change() {
    let scratch = with_days(&[1, 3]);
    scratch.ok(format!("{LOAD} --table blazes"));
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    packed.write_all(DAYS[0].as_bytes()).unwrap();
    std::fs::remove_file(scratch.path(&name(1))).unwrap();
    scratch.write(&(name(1) + ".gz"), packed.finish().unwrap());
    scratch.write(&name(3), DAYS[1]);
    assert_mentions(
        &scratch.ok(LOAD),
        &["1 snapshot, as load 3; 1 was applied before"],
    );
    std::fs::rename(scratch.path("in"), scratch.path("moved")).unwrap();
    let load = "load db moved --snapshots --table blazes";
    assert_mentions(&scratch.ok(load), &["no new snapshot"]);
    scratch.write("moved/fires-2025-05-02.json", DAYS[1]);
    assert_mentions(
        &scratch.fails(1, load),
        &[
            "fires-2025-05-02.json",
            "of 2025-05-03 in load 3",
            "move it away",
        ],
    );
    scratch.write("moved/fires-2025-05-01.json", DAYS[2]);
    let error = scratch.fails(
        1,
        "load db moved/fires-2025-05-01.json --snapshots --table blazes",
    );
    assert_mentions(&error, &["has changed since load 1"]);
}

#[test]
fn the_names_must_tell_the_time_and_the_order() {
    for (names, status, part) in [
        (["f-2025-05-01.json", "f-latest.json"], 1, "no date"),
        (
            ["f-2025-05-01-part-1.json", "f-2025-05-01-part-2.json"],
            1,
            "parts of one dump",
        ),
        (
            ["f-2025-05-01-east.json", "f-2025-05-01-west.json"],
            3,
            "--file-order name",
        ),
        (
            ["f-01-02-2025.json", "f-01-03-2025.json"],
            3,
            "--file-order day-first",
        ),
    ] {
        let scratch = Scratch::new();
        scratch.write(names[0], DAYS[0]).write(names[1], DAYS[1]);
        let error = scratch.fails(
            status,
            format!("load db {} --snapshots --table f", names.join(" ")),
        );
        assert_mentions(&error, &[part]);
        if status == 3 {
            scratch.paste(&error, part);
            assert_state(&scratch, "", DAYS[1]);
        }
    }
    let scratch = Scratch::new();
    scratch
        .write("f-2025-05-01-1.json", DAYS[0])
        .write("f-2025-05-01-2.json", DAYS[1]);
    scratch.ok("load db f-2025-05-01-1.json f-2025-05-01-2.json --snapshots");
    scratch
        .write("f-2025-05-01-3.json", DAYS[0])
        .write("f-2025-05-01T12-30+0200.json", DAYS[2]);
    scratch.ok("load db f-2025-05-01T12-30+0200.json f-2025-05-01-3.json --snapshots --table f");
    assert_eq!(
        logged_times(&scratch)[2..],
        ["2025-05-01", "2025-05-01T10:30:00Z"]
    );
}

#[test]
fn the_hash_of_a_commit_is_no_part_of_the_table() {
    for (start, table) in [("in/fires-", "fires"), ("in/", "in")] {
        let scratch = with_days(&[]);
        for (day, hash) in ["d437212", "0c87377", "1234567"].iter().enumerate() {
            scratch.write(
                &format!("{start}2025-05-0{}T10-00-00Z-{hash}.json", day + 1),
                DAYS[day],
            );
        }
        assert_eq!(scratch.counts(LOAD), [3, 3, 1, 1]);
        assert_eq!(scratch.query("SELECT name FROM _denest_roots"), [table]);
    }
}

#[test]
fn wrapped_snapshots_need_their_records_and_a_key() {
    for flags in ["--records data", "--tidy"] {
        let scratch = with_days(&[]);
        for day in 1..=3 {
            let rows =
                Vec::from_iter((1..=9).map(|id| format!(r#"{{"id":{id},"n":{}}}"#, id / 9 * day)));
            scratch.write(
                &name(day),
                format!(r#"{{"count":9,"data":[{}]}}"#, rows.join(",")),
            );
        }
        assert_mentions(&scratch.fails(1, LOAD), &["needs a key", "--records"]);
        assert_mentions(
            &scratch.fails(1, format!("{LOAD} --skip-bad")),
            &["needs a key"],
        );
        assert_eq!(
            scratch.counts(format!("{LOAD} {flags}")),
            [9, 2, 16, 0],
            "{flags}"
        );
    }
}

#[test]
fn the_question_about_a_mass_removal_is_answered_for_one_snapshot() {
    for (answer, loads) in [("--skip-bad", 2), ("--allow-removal", 3)] {
        let scratch = with_days(&[]);
        for (day, count) in [(1, 30), (2, 3), (3, 30)] {
            let rows = (0..count).map(|id| format!(r#"{{"id":{id}}}"#));
            scratch.write(&name(day), format!("[{}]", Vec::from_iter(rows).join(",")));
        }
        let question = scratch.fails(3, LOAD);
        assert!(!question.contains("without"), "{question}");
        scratch.paste(&question, &format!("{}: {answer}", name(2)));
        assert_eq!(logged_times(&scratch).len(), loads);
    }
}

#[test]
fn what_contradicts_snapshots_is_refused() {
    let scratch = with_days(&[1]);
    for flags in [
        "--append",
        "--replace",
        "--as-of 2025-01-01",
        "--to parquet",
    ] {
        assert_mentions(
            &scratch.fails(2, format!("{LOAD} {flags}")),
            &["--snapshots does not"],
        );
    }
    scratch.ok("load db in");
    assert_mentions(&scratch.fails(1, LOAD), &["without --snapshots"]);
}

#[test]
fn a_time_means_the_right_load_of_each_table() {
    let scratch = with_days(&[1, 2, 3]);
    scratch.ok(LOAD);
    for (day, time) in [(0, "2025-05-01T08:00+02:00"), (1, "2025-05-02")] {
        scratch.write("other.json", DAYS[day]);
        scratch.ok(format!("load db other.json --history --as-of {time}"));
    }
    assert_mentions(&scratch.ok("log db"), &["as of 2025-05-01T06:00:00Z"]);
    assert_state(&scratch, "fires --as-of 2025-05-01", DAYS[0]);
    assert_state(&scratch, "other --as-of 2025-05-01", DAYS[0]);
    assert_mentions(
        &scratch.fails(1, "load db other.json --as-of 2025-05-01"),
        &["cannot go back"],
    );
    assert_mentions(
        &scratch.fails(2, "export db --as-of May"),
        &["a date or time"],
    );
}

#[test]
fn a_repair_or_an_exclusion_is_not_dropped_for_want_of_a_new_snapshot() {
    let scratch = with_days(&[1, 2]);
    scratch.ok(LOAD);
    assert_mentions(
        &scratch.fails(2, format!("{LOAD} --exclude acres")),
        &["denest rebuild"],
    );
    scratch.execute("UPDATE fires SET acres = 0");
    scratch.ok(format!("{LOAD} --repair"));
    assert_state(&scratch, "", DAYS[1]);
    assert_eq!(scratch.query("SELECT count(*) FROM fires_versions"), ["4"]);
}

#[test]
fn a_restore_makes_room_for_a_snapshot_that_came_late() {
    for flags in destinations() {
        let scratch = with_days(&[1, 3]);
        scratch.ok(format!("{LOAD} {flags}"));
        scratch.write(&name(2), DAYS[1]);
        assert_mentions(&scratch.fails(1, LOAD), &["denest restore"]);
        scratch.ok("restore db --as-of 2025-05-01");
        assert_mentions(&scratch.ok(LOAD), &["2 snapshots, as loads 4 to 5"]);
        for day in 1..=3 {
            let date = format!("2025-05-0{day}");
            assert_state(&scratch, &format!("--as-of {date}"), DAYS[day - 1]);
            if !flags.contains("--to") {
                let valid = scratch.query(&format!(
                    "SELECT '[' || group_concat(json) || ']' FROM (SELECT json FROM fires_versions
                     WHERE valid_from <= '{date}' AND coalesce(valid_to > '{date}', 1) ORDER BY id)"
                ));
                assert_eq!(valid, [DAYS[day - 1]], "{flags}");
            }
        }
    }
}

#[test]
fn two_series_in_one_folder_are_asked_about_once_and_diffed_together() {
    let scratch = Scratch::new();
    for day in 1..=3 {
        for table in ["apples", "boats"] {
            scratch.write(
                &format!("s/{table}-2026-01-0{day}.jsonl"),
                format!(r#"{{"id":1,"{table}":{day}}}"#),
            );
        }
    }
    scratch.fails(3, "load db s --snapshots");
    let preview = scratch.ok("load db s --snapshots --table-per-name --dry-run");
    assert_mentions(&preview, &["not shown:"]);
    scratch.ok("load db s --snapshots --table-per-name");
    assert_eq!(scratch.counts("load db s --snapshots"), [0; 4]);
    assert_mentions(
        &scratch.ok("diff db --to 2026-01-02"),
        &["apples: 1 → 2", "boats: 1 → 2"],
    );

    scratch
        .write("people.jsonl", r#"{"id":1}"#)
        .ok("load db people.jsonl --history");
    let error = scratch.fails(2, "restore db --as-of 2026-01-01");
    assert_mentions(&error, &["people has no load", "would empty it"]);
    scratch.ok("restore db apples --as-of 2026-01-01");
    assert_eq!(
        scratch.query("SELECT apples, count(*) FROM apples, people"),
        ["1|1"]
    );
}
