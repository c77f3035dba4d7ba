//! Data on a real terminal is spelled out, and in a pipe it is exact.

use serde_json::{Value, json};

use crate::checks::loaded;
use crate::support::terminal::on_terminal;
use crate::support::{Scratch, assert_mentions};

/// Colour, a window title, the one-byte CSI, ways to overwrite what was printed, and a change of direction.
const ACTIVE: &str = "é\u{1b}[31m\u{1b}]0;title\u{7}\u{9b}2J\r\u{8}\u{7f}\u{202e}z";

fn stored() -> Scratch {
    // Longer than the CSV writer's buffer, which then ends inside a character.
    let long = "\u{9b}é€".repeat(9000);
    loaded(
        "t.json",
        json!({ACTIVE: [{ACTIVE: ACTIVE}], "long": long}).to_string(),
        "--no-map **",
    )
}

#[test]
fn no_data_reaches_a_terminal_raw() {
    let scratch = stored();
    for command in [
        "schema db --format sql",
        "schema db --format json",
        "schema db --format html",
        "schema db --format mermaid",
        "flatten t.json",
        "flatten t.json --format jsonl",
        "rows t.json",
        "export db",
        "export db --array",
        "inspect t.json --format json",
        "log db --format json",
        "load other.db t.json --format json",
    ] {
        let shown = on_terminal(&scratch, command);
        let raw = shown
            .chars()
            .find(|&c| c != '\n' && c.is_control() || matches!(c, '\u{202e}' | '\u{fffd}'));
        assert_eq!(raw, None, "{command}");
        assert_mentions(&shown, &["é", "title"]);
    }
}

#[test]
fn json_on_a_terminal_has_the_same_values() {
    let scratch = stored();
    for command in [
        "export db",
        "export db --array",
        "flatten t.json --format jsonl",
        "schema db --format json",
    ] {
        let shown: Value = serde_json::from_str(&on_terminal(&scratch, command)).unwrap();
        assert!(
            shown == serde_json::from_str::<Value>(&scratch.ok(command)).unwrap(),
            "{command}"
        );
    }
}

#[test]
fn piped_data_is_exact() {
    let scratch = stored();
    for command in ["schema db --format sql", "flatten t.json"] {
        assert_mentions(&scratch.ok(command), &[ACTIVE]);
    }
    for command in ["export db", "rows t.json", "flatten t.json --format jsonl"] {
        assert_mentions(&scratch.ok(command), &["\u{9b}2J", "\u{202e}z"]);
    }
}

#[test]
fn only_a_first_load_on_a_terminal_prints_a_sample_query() {
    let scratch = Scratch::new();
    scratch.write("t.json", r#"{"id":1}"#);
    assert!(!scratch.ok("load piped t.json").contains("SELECT"));
    let first = on_terminal(&scratch, "load db t.json");
    assert_mentions(&first, &["SELECT id FROM t"]);
    scratch.write("t.json", r#"{"id":1} {"id":2}"#);
    let second = on_terminal(&scratch, "load db t.json");
    assert!(second.contains("1 added") && !second.contains("SELECT"));
}
