//! Both sides of each limit, with memory capped.

use std::io::Write;
use std::process::Stdio;

use crate::checks::lines;
use crate::process::{Cap, Running, capped};
use crate::support::json::values;
use crate::support::{Output, Scratch, assert_mentions};

/// The threads are fixed since each one's stack counts as memory.
fn within(megabytes: u64, scratch: &Scratch, arguments: &str) -> std::process::Command {
    let threads = if arguments.starts_with("export") {
        ""
    } else {
        "--threads 2"
    };
    capped(
        scratch.command(format!("{arguments} {threads}")),
        Cap::MemoryMegabytes(megabytes),
    )
}

#[track_caller]
fn run_within(megabytes: u64, status: i32, scratch: &Scratch, arguments: &str) -> Output {
    let output: Output = within(megabytes, scratch, arguments)
        .output()
        .unwrap()
        .into();
    assert_eq!(
        output.status,
        Some(status),
        "{arguments}: {:.2000}",
        output.stderr
    );
    output
}

/// Feeds a load `head`, then `piece` this many times or until it stops reading, then `tail`.
fn stream(
    megabytes: u64,
    scratch: &Scratch,
    flags: &str,
    [head, piece, tail]: [&str; 3],
    times: usize,
) -> Output {
    let mut load = Running::start(
        within(megabytes, scratch, &format!("load db - {flags}")).stdin(Stdio::piped()),
    );
    let mut stdin = load.child().stdin.take().unwrap();
    let mut parts = [head]
        .into_iter()
        .chain(std::iter::repeat_n(piece, times))
        .chain([tail]);
    parts
        .try_for_each(|part| stdin.write_all(part.as_bytes()))
        .ok();
    drop(stdin);
    load.finish()
}

/// An object of this many levels in all.
fn nested(levels: usize, [open, close]: [&str; 2]) -> String {
    format!(
        "{{\"a\":{}1{}}}",
        open.repeat(levels - 1),
        close.repeat(levels - 1)
    )
}

const NESTINGS: [[&str; 2]; 2] = [["[", "]"], ["{\"a\":", "}"]];

#[test]
fn every_command_takes_256_levels() {
    for nesting in NESTINGS {
        let text = nested(256, nesting);
        for flags in [
            "",
            "--flatten **",
            "--names path",
            "--map **",
            "--max-depth 1",
        ] {
            let scratch = Scratch::new();
            scratch.write("t.json", &text);
            for command in ["load db t.json", "inspect t.json", "rows t.json"] {
                run_within(256, 0, &scratch, &format!("{command} {flags}"));
            }
            for command in ["flatten t.json", "verify db t.json", "rebuild db t"] {
                run_within(256, 0, &scratch, command);
            }
            assert!(values(&run_within(256, 0, &scratch, "export db").stdout) == values(&text));
        }
    }
}

#[test]
fn the_array_around_the_documents_is_not_one_of_their_levels() {
    // Otherwise `export --array` could write a file that does not load.
    let (scratch, text) = (Scratch::new(), nested(256, NESTINGS[0]));
    run_within(
        256,
        0,
        scratch.write("t.json", format!("[{text}]")),
        "load db t.json",
    );
    scratch.assert_exports(&text);
}

#[test]
fn deeper_nesting_is_refused_by_name() {
    let scratch = Scratch::new();
    for nesting in NESTINGS {
        for levels in [257, 1_000_000] {
            scratch.write("t.json", nested(levels, nesting));
            for command in [
                "load db",
                "load db --exclude a",
                "load db --keep-json a",
                "inspect",
                "rows",
                "flatten",
            ] {
                let output = run_within(256, 1, &scratch, &format!("{command} t.json"));
                assert_mentions(
                    &output.stderr,
                    &[&format!("t.json:1:{}:", 6 + 255 * nesting[0].len()), "256"],
                );
            }
        }
        for path in ["**.b", "b"] {
            let output = run_within(
                256,
                1,
                &scratch,
                &format!("load db t.json --records {path}"),
            );
            assert_mentions(&output.stderr, &["256"]);
        }
    }
    assert_eq!(scratch.files(), ["t.json"]);
}

#[test]
fn json_inside_a_string_or_a_cell_counts_towards_the_depth() {
    let scratch = Scratch::new();
    for (levels, status) in [(255, 0), (256, 1), (1_000_000, 1)] {
        let inner = "[".repeat(levels) + &"]".repeat(levels);
        scratch
            .write("t.json", format!(r#"{{"a":"{inner}"}}"#))
            .write("u.tsv", format!("n\ta\n1\t[]\n2\t{inner}\n"));
        for input in ["t.json --parse a", "u.tsv"] {
            let output = run_within(256, status, &scratch, &format!("load db {input}"));
            assert_eq!(output.stderr.contains("256"), status == 1, "{output:#?}");
        }
    }
    scratch.assert_sound();
}

#[test]
fn endless_nesting_is_refused_without_reading_on() {
    for [open, _] in NESTINGS {
        let output = stream(
            256,
            &Scratch::new(),
            "",
            ["", &open.repeat(1000), ""],
            usize::MAX,
        );
        assert_eq!(output.status, Some(1), "{output:#?}");
        assert_mentions(&output.stderr, &["256"]);
    }
}

#[test]
fn an_endless_string_is_refused_by_name() {
    let scratch = Scratch::new();
    let output = stream(
        2560,
        &scratch,
        "",
        ["{\"a\":\"", &"x".repeat(1 << 20), ""],
        usize::MAX,
    );
    assert_eq!(output.status, Some(1), "{output:#?}");
    assert_mentions(&output.stderr, &["-:1:", "1 GiB", "--records"]);
    assert_eq!(scratch.files(), [""; 0]);
}

#[test]
fn a_long_string_costs_a_few_times_its_size() {
    let scratch = Scratch::new();
    let output = stream(
        384,
        &scratch,
        "",
        ["{\"a\":\"", &"x".repeat(1 << 20), "\"}"],
        32,
    );
    assert_eq!(output.status, Some(0), "{output:#?}");
    assert_eq!(
        run_within(384, 0, &scratch, "export db").stdout.len(),
        (32 << 20) + "{\"a\":\"\"}\n".len()
    );
}

#[test]
fn a_file_may_be_larger_than_memory() {
    let element = format!("{{\"n\":1,\"pad\":\"{}\"}}", "x".repeat(1 << 16));
    for (flags, head, separator, tail) in [
        ("", "", "\n", "0"),
        ("", "[", ",", "0]"),
        ("--records r", "{\"r\":[", ",", "0]}"),
    ] {
        let (scratch, piece) = (Scratch::new(), format!("{element}{separator}"));
        let output = stream(
            128,
            &scratch,
            &format!("--exclude pad {flags}"),
            [head, &piece, tail],
            2200,
        );
        assert_eq!(output.status, Some(0), "{output:#?}");
        assert_eq!(scratch.row_counts(), ["root 2201"]);
    }
}

#[test]
fn a_huge_exponent_is_never_written_out() {
    let (scratch, exponent) = (Scratch::new(), "123456789012345678901234567890");
    let numbers = [
        format!("1e{exponent}"),
        format!("-2.5E-{exponent}"),
        format!("0e{exponent}"),
        "9".repeat(100_000),
    ];
    let text = lines(0..4, |id| format!(r#"{{"id":{id},"n":{}}}"#, numbers[id]));
    run_within(256, 0, scratch.write("t.jsonl", &text), "load db t.jsonl");
    scratch.assert_exports(&text);
    assert_eq!(
        scratch.query("SELECT abs(n) FROM t WHERE id < 3 ORDER BY id"),
        ["inf", "0.0", "0.0"]
    );

    scratch.write(
        "t.jsonl",
        text.replace(
            "1e123456789012345678901234567890",
            "10e123456789012345678901234567889",
        ),
    );
    assert_eq!(scratch.counts("load db t.jsonl"), [0, 0, 4, 0]);
    assert_mentions(
        &run_within(256, 1, &scratch, "rows t.jsonl --type n=integer").stderr,
        &["t.jsonl:1:"],
    );
}

#[test]
fn an_object_of_a_million_keys_loads() {
    let (scratch, entries) = (
        Scratch::new(),
        lines(1..1_000_000, |n| format!(r#","k{n}":{n}"#)),
    );
    scratch.write("t.json", format!("{{\n\"m\":{{\"k0\":0{entries}}}}}"));
    run_within(1024, 0, &scratch, "load db t.json");
    assert_eq!(
        scratch.query("SELECT count(*) FROM m WHERE __key__ = 'k' || value"),
        ["1000000"]
    );
}

#[test]
fn a_million_equal_elements_all_survive() {
    let scratch = Scratch::new();
    scratch.write(
        "t.json",
        format!("{{\"list\":[{}7]}}", "7,".repeat(999_999)),
    );
    run_within(1024, 0, &scratch, "load db t.json");
    assert_eq!(
        scratch.query("SELECT count(DISTINCT __id__), max(__index__) FROM list"),
        ["1000000|999999"]
    );
}
