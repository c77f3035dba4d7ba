//! A stream that is bad and never ends is refused before it fills the disk.

use std::io::Write;
use std::process::Stdio;

use crate::process::{Cap, Running, capped};
use crate::support::{Output, Scratch, assert_mentions};

/// Feeds a command `head`, and then `piece` until it stops reading. No file may grow past `megabytes`.
fn endless(scratch: &Scratch, megabytes: u64, command: &str, head: &str, piece: &str) -> Output {
    let mut command = capped(scratch.command(command), Cap::FileBytes(megabytes << 20));
    let mut running = Running::start(command.stdin(Stdio::piped()).stdout(Stdio::null()));
    let mut stdin = running.child().stdin.take().unwrap();
    let pieces = piece.repeat((1 << 16) / piece.len());
    let mut parts = std::iter::once(head).chain(std::iter::repeat(&*pieces));
    parts
        .try_for_each(|part| stdin.write_all(part.as_bytes()))
        .ok();
    running.finish()
}

#[test]
fn every_command_refuses_endless_prose() {
    let scratch = Scratch::new();
    scratch.pipe("{}", "load db - --source known");
    for command in [
        "load new -",
        "load new - --source name",
        "load db - --source known",
        "load db - --tidy --table t",
        "load lake - --to parquet --source name",
        "verify db -",
        "inspect -",
        "rows -",
        "flatten -",
    ] {
        let output = endless(&scratch, 8, command, "", "not json\n");
        assert_eq!(output.status, Some(1), "{command}: {output:#?}");
        assert_mentions(&output.stderr, &["-:1:"]);
    }
}

#[test]
fn so_is_other_text_that_goes_bad() {
    let good = format!("{{\"a\":\"{}\"}}\n", "x".repeat(1000)).repeat(2000);
    for (flags, head, piece, place) in [
        ("", &*good, "not json\n", "-:2001:"),
        ("", "", "{\"a\":}\n", "-:1:"),
        ("", "[1,\n", "not json\n", "-:2:"),
        ("", "{\"data\":[\n", "not json\n", "-:2:"),
        ("", "", "\0", "-:1:"),
        ("--line-prefix p", "", "not json\n", "-:1:"),
        ("--input-format csv", "a,b\n1,2\n3,4\n", "5,6,7\n", "-:"),
    ] {
        let output = endless(
            &Scratch::new(),
            8,
            &format!("load db - {flags}"),
            head,
            piece,
        );
        assert!(matches!(output.status, Some(1 | 3)), "{piece}: {output:#?}");
        assert_mentions(&output.stderr, &[place]);
    }
}

#[test]
fn an_endless_row_is_refused_at_its_limit() {
    let output = endless(
        &Scratch::new(),
        1200,
        "load db - --input-format csv",
        "a,b\n1,",
        "x",
    );
    assert_eq!(output.status, Some(1), "{output:#?}");
    assert_mentions(&output.stderr, &["-:2:", "limit"]);
}

#[test]
fn a_long_wrapper_is_not_taken_for_a_fault() {
    let record = format!("{{\"a\":\"{}\"}},", "é".repeat(1000));
    let scratch = Scratch::new();
    let output = scratch.pipe(
        format!("{{\"data\":[{}]}}", record.repeat(700)),
        "load db - --records data",
    );
    assert_eq!(output.status, Some(0), "{output:#?}");
    assert_eq!(scratch.row_counts(), ["root 700"]);
}

#[test]
fn a_long_stream_is_read_as_its_source_was_before() {
    let rows = |count| {
        format!(
            "id,text\n{}",
            crate::checks::lines(0..count, |id| format!("{id},{}", "x".repeat(2000)))
        )
    };
    for to in [
        "",
        if cfg!(feature = "delta") {
            "--to delta"
        } else {
            ""
        },
    ] {
        let scratch = Scratch::new();
        for (count, flags) in [(2, "--input-format csv"), (700, "")] {
            let output = scratch.pipe(rows(count), format!("load db - --source s {flags} {to}"));
            assert_eq!(output.status, Some(0), "{output:#?}");
        }
        assert_eq!(scratch.ok("export db").lines().count(), 700);
    }
}
