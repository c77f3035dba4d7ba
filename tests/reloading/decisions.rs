//! Loads that could mean two things stop, show why, and offer commands that work.

use crate::checks::offered;
use crate::support::{Scratch, assert_mentions};

/// A database with `before`, and the message for loading `after` from the file `second`.
fn asked(before: &str, second: &str, after: &str) -> (Scratch, String) {
    let scratch = Scratch::new();
    scratch
        .write("docs-1.json", before)
        .ok("load db docs-1.json --table docs");
    let message = scratch
        .write(second, after)
        .refuses(3, ["load", "db", second, "--table", "docs"]);
    (scratch, message)
}

#[test]
fn a_natural_id_from_another_source() {
    let (old, new) = (r#"{"uuid":"u","v":"old"}"#, r#"{"uuid":"u","v":"new"}"#);
    for (flag, result) in [
        ("--key uuid", new.to_owned()),
        ("--append", format!("{old} {new}")),
    ] {
        let (scratch, message) = asked(old, "docs-2.json", new);
        assert_mentions(&message, &[old, new, "docs-1.json:1", "docs-2.json:1"]);
        scratch.ok(offered(&message, flag));
        scratch.assert_exports(&result);
        assert_eq!(scratch.counts("load db docs-2.json"), [0, 0, 1, 0]);
    }
}

#[test]
fn some_gone_and_others_new() {
    for (flag, result) in [
        ("--sync", r#""same" "new""#),
        ("--append", r#""same" "old" "same" "new""#),
    ] {
        let (scratch, message) = asked(r#""same" "old""#, "docs-1.json", r#""same" "new""#);
        assert_mentions(&message, &[r#""old""#, r#""new""#]);
        assert!(
            !message.contains("--records") && !message.contains(r#""same""#),
            "{message}"
        );
        scratch.ok(offered(&message, flag));
        scratch.assert_exports(result);
        assert_eq!(scratch.counts("load db docs-1.json"), [0, 0, 2, 0]);
    }
}

#[test]
fn sources_of_one_load_count_as_loaded_in_turn() {
    let scratch = Scratch::new();
    scratch
        .write("docs-1.json", r#"{"id":1,"v":1}"#)
        .write("docs-2.json", r#"{"id":1,"v":2}"#);
    let message = scratch.refuses(3, "load db docs-1.json docs-2.json");
    scratch.ok(offered(&message, "--key id"));
    scratch.assert_exports(r#"{"id":1,"v":2}"#);
}

#[test]
fn an_id_that_repeats_now_or_did_last_time_is_no_natural_id() {
    let (repeated, unique) = (
        r#"{"id":1,"v":1} {"id":1,"v":2} {"id":2,"v":1}"#,
        r#"{"id":1,"v":1} {"id":2,"v":2}"#,
    );
    for (before, after) in [(repeated, unique), (unique, repeated)] {
        assert_mentions(
            &asked(before, "docs-1.json", after).1,
            &["--sync", "--append"],
        );
    }
}

#[test]
fn a_nested_id_is_no_natural_id() {
    let (_, message) = asked(
        r#"{"a":{"id":1},"v":1}"#,
        "docs-1.json",
        r#"{"a":{"id":1},"v":2}"#,
    );
    assert_mentions(&message, &["--sync", "--append"]);
}

#[test]
fn a_wrapper_is_offered_records() {
    let (scratch, message) = asked(
        r#"{"at":1,"data":[{"id":1},{"id":2}]}"#,
        "docs-1.json",
        r#"{"at":2,"data":[{"id":1},{"id":3}]}"#,
    );
    assert_eq!(scratch.counts(offered(&message, "--records data"))[0], 2);
    assert_mentions(&scratch.ok("export db"), &["{\"id\":1}\n{\"id\":3}\n"]);
}

#[test]
fn other_records_name_table_and_replace() {
    for (flag, documents) in [("--table", 3), ("--replace", 2)] {
        let scratch = Scratch::new();
        scratch.load(
            "docs.json",
            r#"{"a":[{"n":1}],"b":[{"n":2},{"n":3}]}"#,
            "--records a",
        );
        let message = scratch.refuses(3, "load db docs.json --records b");
        scratch.ok(offered(&message, flag));
        assert_eq!(scratch.ok("export db").lines().count(), documents);
    }
}

#[test]
fn rules_that_contradict_the_layout_name_rebuild() {
    let scratch = Scratch::new();
    scratch.load("docs.json", r#"{"a":{"b":1}}"#, "");
    let message = scratch.refuses(3, "load db docs.json --flatten a");
    scratch.paste(&message, "rebuild");
    assert_eq!(
        scratch.counts("load db docs.json --flatten a"),
        [0, 0, 1, 0]
    );
    assert_eq!(scratch.query("SELECT a_b FROM docs"), ["1"]);
}

#[test]
fn an_offered_command_quotes_what_a_shell_would_split() {
    let (scratch, message) = asked(
        r#"{"id":1,"v":1}"#,
        "Ada's new docs.json",
        r#"{"id":1,"v":2}"#,
    );
    let command = offered(&message, "--append");
    assert!(
        command.iter().any(|word| word == "Ada's new docs.json"),
        "{message}"
    );
    assert_eq!(scratch.counts(command), [1, 0, 0, 0]);
}

#[test]
fn an_offered_command_works_when_the_load_had_a_mode() {
    for flag in ["--key id", "--append"] {
        let scratch = Scratch::new();
        scratch.load("docs-1.json", r#"{"id":1,"v":1}"#, "");
        let message = scratch
            .write("docs-2.json", r#"{"id":1,"v":2}"#)
            .refuses(3, "load db docs-2.json --sync");
        scratch.ok(offered(&message, flag));
    }
}

#[test]
fn a_message_stays_short_however_much_is_concerned() {
    let batch = |word: &str| {
        (0..200)
            .map(|n| format!("\"{word} {n} {}\"\n", "x".repeat(900)))
            .collect::<String>()
    };
    let (_, message) = asked(&batch("old"), "docs-1.json", &batch("new"));
    assert_mentions(&message, &["200", "\"old ", "\"new "]);
    assert!(message.len() < 2000, "{message}");
}
