//! `-h` is short, and a command takes only the flags that affect it.

use crate::manual::commands;
use crate::support::{Scratch, assert_mentions};

#[test]
fn the_short_help_fits_a_screen_and_leads_to_the_long_one() {
    let scratch = Scratch::new();
    for command in commands(&scratch) {
        let mut narrow = scratch.command([command.as_str(), "-h"]);
        let short = narrow.env("COLUMNS", "80").output().unwrap().stdout;
        let short = String::from_utf8(short).unwrap();
        assert!(short.lines().count() <= 45, "{short}");
        assert_mentions(&short, &["Examples:"]);
    }
    let short = scratch.ok("load -h");
    assert_mentions(&short, &["--tidy", "--key", "`denest load --help`"]);
    assert!(!short.contains("--header-rows"));
    assert_mentions(&scratch.ok("load --help"), &["--tidy", "--header-rows"]);
}

#[test]
fn a_flag_that_would_do_nothing_is_refused_with_the_commands_that_take_it() {
    let scratch = Scratch::new();
    for (command, flag) in [
        ("inspect t.json", "--hash=sha256"),
        ("rows t.json", "--moved=yes"),
        ("flatten t.json", "--ids=hash"),
        ("diff t.json u.json", "--flatten=a"),
        ("diff t.json u.json", "--history"),
        ("verify db", "--table-per-name"),
        ("rebuild db t", "--envelope=debezium"),
    ] {
        let message = scratch.fails(2, format!("{command} {flag}"));
        let name = flag.split('=').next().unwrap();
        assert_mentions(
            &message,
            &[&format!("does not take {name}; it is a flag of load")],
        );
    }
}

#[test]
fn the_rules_file_of_a_load_serves_every_command() {
    let scratch = Scratch::new();
    let rules = "records = 'data'\nkey = ['id']\nflatten = ['a']\nhash = 'sha256'\n\
                 history = true\nlineage = true\nduplicates = 'merge'\n";
    scratch
        .write("t.json", r#"{"data":[{"id":7,"a":{"b":1}}]}"#)
        .write("u.json", r#"{"data":[{"id":7,"a":{"b":2}}]}"#)
        .write("r.toml", rules)
        .ok("load db t.json --rules r.toml");
    for (command, shown) in [
        ("inspect t.json", "a.b"),
        ("rows t.json", r#""a_b":1"#),
        ("flatten t.json", ",id,a_b,"),
        ("diff t.json u.json", "a.b: 1 → 2"),
        ("rebuild db t", "1 unchanged"),
    ] {
        assert_mentions(&scratch.ok(format!("{command} --rules r.toml")), &[shown]);
    }
}
