//! What we advise is run by a real shell, and must do what it says and nothing else.

#![cfg(unix)]

use std::process::Command;

use crate::support::{Output, Scratch};

fn run_in_shell(scratch: &Scratch, command: &str) -> Output {
    let folder = std::path::Path::new(env!("CARGO_BIN_EXE_denest"))
        .parent()
        .unwrap();
    let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
    Command::new("bash")
        .args(["-c", command])
        .current_dir(scratch.path(""))
        .env("PATH", path)
        .output()
        .unwrap()
        .into()
}

const AWKWARD_KEYS: [&str; 6] = [
    "$(touch x)",
    "Line Items",
    "it's",
    "--sync",
    "a.b",
    "\\u001b[1m`touch x`",
];

#[test]
fn the_advice_to_take_a_wrapped_list_can_be_pasted() {
    for key in AWKWARD_KEYS {
        let scratch = Scratch::new();
        let report = scratch
            .write("docs.json", format!(r#"{{"{key}":[{{"a":1}},{{"a":2}}]}}"#))
            .ok("load db docs.json");
        let note = report
            .lines()
            .find(|line| line.contains("--records"))
            .unwrap();
        let flags = &note[note.find("--records").unwrap()..];
        let output = run_in_shell(&scratch, &format!("denest load db docs.json {flags}"));
        assert_eq!(output.status, Some(0), "{note}: {output:#?}");
        scratch.assert_exports(r#"{"a":1} {"a":2}"#);
        assert!(!scratch.path("x").exists());
    }
}

#[test]
fn the_rebuild_that_a_question_offers_can_be_pasted() {
    for key in AWKWARD_KEYS {
        let scratch = Scratch::new();
        scratch.load("docs.json", &format!(r#"{{"{key}":{{"n":1}}}}"#), "");
        let message = scratch.fails(
            3,
            ["load", "db", "docs.json", &format!(r#"--flatten="{key}""#)],
        );
        let command = message
            .lines()
            .find(|line| line.trim().starts_with("denest "))
            .unwrap();
        let output = run_in_shell(&scratch, command);
        assert_eq!(output.status, Some(0), "{command}: {output:#?}");
        assert_eq!(scratch.query("SELECT count(*) FROM _denest_tables"), ["1"]);
        assert!(!scratch.path("x").exists());
    }
}
