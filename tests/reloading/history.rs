//! `--history` and `export --as-of`.

use crate::support::{Scratch, assert_mentions, json};

/// An edit, a removal, a return, and an edit undone.
const STATES: [&str; 5] = [
    r#"{"id":1,"t":[1e400,"\ud800"]} {"id":2,"n":0.10000000000000000001}"#,
    r#"{"id":1,"t":[]} {"id":2,"n":0.10000000000000000001} {"id":3}"#,
    r#"{"id":1,"t":[]} {"id":3}"#,
    r#"{"id":1,"t":[1e400,"\ud800"]} {"id":3} {"id":2,"n":0.10000000000000000001}"#,
    r#"{"id":3,"n":NaN}"#,
];

#[track_caller]
fn assert_states(scratch: &Scratch, states: &[&str]) {
    for (number, state) in states.iter().enumerate() {
        let exported = scratch.ok(format!("export db --as-of {}", number + 1));
        assert!(
            json::values(&exported) == json::values(state),
            "load {}:\n{exported}",
            number + 1
        );
    }
}

#[test]
fn every_past_state_can_be_exported() {
    for (key, mode) in [
        ("", "--sync"),
        ("--key id", "--sync"),
        ("--key id", "--replace"),
        ("", "--replace"),
    ] {
        let scratch = Scratch::new();
        scratch.load("docs.json", STATES[0], &format!("--history {key}"));
        for state in &STATES[1..] {
            scratch.load("docs.json", state, mode);
        }
        assert_states(&scratch, &STATES);
        assert_eq!(
            scratch.query("SELECT ended_load, ended_by FROM _denest_history ORDER BY 1, 2"),
            [
                "2|replaced",
                "3|removed",
                "4|replaced",
                "5|removed",
                "5|removed",
                "5|replaced"
            ]
        );
        scratch.refuses(1, "export db --as-of 6");
    }
}

#[test]
fn history_outlives_re_keying_and_rebuilding() {
    let scratch = Scratch::new();
    let states = [
        r#"{"k":1,"a":{"v":1}} {"k":1,"a":{"v":2}}"#,
        r#"{"k":1,"a":{"v":3}}"#,
    ];
    scratch.load("docs.json", states[0], "--history");
    scratch.load("docs.json", states[1], "--key k --allow-removal");
    scratch.ok("rebuild db docs --flatten a");
    scratch.load("docs.json", r#"{"k":1}"#, "");
    assert_states(&scratch, &[states[0], states[1], states[1], r#"{"k":1}"#]);
}

#[test]
fn a_state_from_before_history_began_is_refused() {
    let scratch = Scratch::new();
    scratch.load("docs.json", STATES[0], "");
    scratch.load("docs.json", STATES[1], "");
    assert_mentions(&scratch.refuses(1, "export db --as-of 1"), &["--history"]);
    scratch.load("docs.json", STATES[2], "--sync --history");
    scratch.load("docs.json", STATES[3], "--sync");
    scratch.refuses(1, "export db --as-of 1");
    assert_eq!(
        json::values(&scratch.ok("export db --as-of 3")),
        json::values(STATES[2])
    );
}

#[test]
fn without_history_no_old_version_is_reachable() {
    let old = r#"{"id":1,"a":"secret","t":[{"b":"secret"}],"m":{"secret":1},"r":"secret","r":0}
                 {"id":"secret","n":[0.50000000000000000001,"secret\ud800"]}"#;
    for flags in ["", "--key id", "--key id --share t --carry a"] {
        let scratch = Scratch::new();
        scratch.load("docs.json", old, &format!("--map m {flags}"));
        assert_eq!(
            scratch.query("SELECT value FROM _denest_repeated_keys"),
            [r#""secret""#]
        );
        assert_eq!(
            scratch.load("docs.json", r#"{"id":1,"m":{"x":1}}"#, "--sync"),
            [0, 1, 0, 1]
        );
        for table in scratch.query("SELECT name FROM sqlite_master WHERE type = 'table'") {
            let rows = scratch
                .query(&format!("SELECT * FROM \"{table}\""))
                .join("\n");
            assert!(!rows.contains("secret"), "{table} with {flags:?}:\n{rows}");
        }
    }
}
