//! Keys and file names are data: never SQL, and never commands to a terminal.

use serde_json::{Map, Value, json};

use crate::checks::{assert_reads, loaded, quoted};
use crate::support::{DATA_TABLES, Output, Scratch, assert_mentions};

const SQL: [&str; 12] = [
    "a\"b",
    "a'b",
    "[a]`b`",
    "x\"); DROP TABLE mine; --",
    "x'); DROP TABLE mine; --",
    "*/ a /*",
    "select",
    "sqlite_master",
    "?1 :a $b %s {}",
    "a\\",
    "a\n.quit\n",
    "",
];

/// Colour, a window title, the one-byte CSI, and ways to overwrite what was printed.
const TERMINAL: &str = "k\u{1b}[31m\u{1b}]0;title\u{7}\u{9b}2J\r\u{8}z";

/// Each key as a field, an object and an array.
fn document(keys: &[&str], version: u32) -> String {
    let each = |value: &dyn Fn(&str) -> Value| -> Map<_, _> {
        keys.iter().map(|&key| (key.into(), value(key))).collect()
    };
    json!({
        "id": 1,
        "fields": each(&|key| json!(format!("{key}{version}"))),
        "objects": each(&|key| json!({key: version})),
        "arrays": each(&|key| json!([key, version])),
    })
    .to_string()
}

#[track_caller]
fn assert_inert(output: &Output, status: i32) {
    assert_eq!(output.status, Some(status), "{output:#?}");
    for text in [&output.stdout, &output.stderr] {
        let line = text
            .split('\n')
            .find(|line| line.contains(char::is_control));
        assert_eq!(line, None, "a raw control character");
    }
}

#[test]
fn keys_stay_text_in_every_statement() {
    for flags in [
        "--no-map **",
        "--no-map ** --names path",
        "--flatten **",
        "--map *",
        "--no-map ** --share objects.*",
    ] {
        let scratch = Scratch::new();
        scratch.execute("CREATE TABLE mine (a)");
        scratch
            .write("t.json", document(&SQL, 1))
            .ok(format!("load db t.json --key id {flags}"));
        scratch.ok("views db");
        // An update, and then a change of every column's type.
        for text in [
            document(&SQL, 2),
            document(&SQL, 2).replace(":2", ":\"two\""),
        ] {
            assert_eq!(
                scratch.write("t.json", &text).counts("load db t.json"),
                [0, 1, 0, 0]
            );
            scratch.assert_exports(&text);
        }
        scratch.ok("rebuild db t");
        for view in scratch.query("SELECT name FROM sqlite_schema WHERE type = 'view'") {
            scratch.query(&format!("SELECT * FROM {}", quoted(&view)));
        }
        scratch.assert_sound();
        assert_eq!(
            scratch
                .write("t.json", "[]")
                .counts("load db t.json --sync"),
            [0, 0, 0, 1]
        );
        assert_eq!(scratch.query("SELECT count(*) FROM mine"), ["0"]);
    }
}

#[test]
fn a_column_is_named_as_its_key_is_written() {
    let text = document(&SQL[..10], 1);
    let scratch = assert_reads("t.json", &text, "--no-map **", &text);
    for key in &SQL[..10] {
        assert_eq!(
            scratch.query(&format!("SELECT fields.{} FROM fields", quoted(key))),
            [format!("{key}1")]
        );
    }
}

#[test]
fn printed_sql_runs() {
    for key in SQL {
        let scratch = Scratch::new();
        let report = scratch
            .write("t.json", json!({key: {key: 1}}).to_string())
            .report("load db t.json --no-map **");
        assert_eq!(
            scratch
                .query(report["example_query"].as_str().unwrap())
                .len(),
            1
        );
        let copy = Scratch::new();
        copy.execute(&scratch.ok("schema db --format sql"));
        assert_eq!(copy.query(DATA_TABLES), scratch.query(DATA_TABLES));
    }
}

#[test]
#[cfg(unix)]
fn a_suggested_command_survives_the_shell() {
    let (scratch, name) = (Scratch::new(), "it's $(touch x) `touch y` \"a\";.json");
    let message = scratch
        .write(name, "[1] [2]")
        .fails(3, ["load", "db", name]);
    let command = message
        .lines()
        .find(|line| line.ends_with("--arrays pages"))
        .unwrap();
    let script = format!("denest() {{ printf '%s\\n' \"$@\"; }}; {command}");
    let output = std::process::Command::new("sh")
        .args(["-c", &script])
        .current_dir(scratch.path(""))
        .output()
        .unwrap();
    assert_eq!(
        Output::from(output).stdout,
        format!("load\ndb\n{name}\n--arrays\npages\n")
    );
}

#[test]
fn the_html_page_holds_keys_as_text() {
    let scratch = loaded(
        "t.json",
        document(&["</script><img src=x>", "<!--<script>"], 1),
        "--no-map **",
    );
    let page = scratch.ok("schema db --format html");
    assert!(page.contains("img src") && !page.contains("<img") && !page.contains("<!--<script"));
}

#[test]
fn keys_and_values_reach_no_terminal_raw_in_reports() {
    let scratch = Scratch::new();
    scratch
        .write("t.json", document(&[TERMINAL], 1))
        .write("u.json", document(&[TERMINAL], 2));
    scratch.write(
        "twice.json",
        format!("{{{0}:1,{0}:2}} {{{0}:\"a\"}}", json!(TERMINAL)),
    );
    for command in [
        "inspect t.json",
        "load db t.json --key id --no-map **",
        "load db u.json --table t --exclude fields.kz",
        "load db twice.json",
        "views db",
        "schema db",
        "schema db --format mermaid",
        "log db",
        "rebuild db t --flatten **",
    ] {
        assert_inert(&scratch.run(command), 0);
    }
    assert_inert(&scratch.run("verify db t.json"), 1);
    scratch.execute("DELETE FROM twice");
    assert_inert(&scratch.run("verify db"), 1);
}

#[test]
fn keys_and_values_reach_no_terminal_raw_in_messages() {
    let scratch = loaded("t.json", r#"{"id":1}"#, "");
    let text = json!(TERMINAL);
    for (name, content, flags, status) in [
        (
            "u.json",
            format!("{{{text}:{text}}}"),
            "--table t --schema freeze",
            3,
        ),
        (
            "u.json",
            format!("{{{text}:{text}}}"),
            "--type *=integer",
            1,
        ),
        ("u.json", TERMINAL.to_owned(), "", 1),
        ("u.json", TERMINAL[1..].to_owned(), "", 1),
        ("u.jsonl", format!("{TERMINAL}\n1\n"), "--skip-bad", 0),
        ("u.csv", format!("id,\"{TERMINAL}\"\n1,[]\n2,[\n"), "", 1),
        ("v.json", format!("{{{text}:[1]}}"), "--records kz", 0),
    ] {
        assert_inert(
            &scratch
                .write(name, content)
                .run(format!("load db {name} {flags}")),
            status,
        );
    }
}

#[test]
#[cfg(unix)]
fn file_names_stay_text() {
    for stem in [TERMINAL, SQL[3], SQL[4], "a\nerror: forged"] {
        let (scratch, name) = (Scratch::new(), format!("{stem}.json"));
        let mut outputs = vec![
            (scratch.run(["load", "db", &name]), 1),
            (scratch.run(["export", &name]), 1),
        ];
        for (content, status) in [
            ("?", 1),
            ("[1] [2]", 3),
            (r#"{"a":1,"a":2}"#, 0),
            (r#"{"a":3}"#, 3),
        ] {
            outputs.push((
                scratch.write(&name, content).run(["load", "db", &name]),
                status,
            ));
        }
        outputs.extend([
            (scratch.run(["verify", "db", &name]), 1),
            (scratch.run(["inspect", &name]), 0),
        ]);
        outputs.extend(["log db", "schema db"].map(|command| (scratch.run(command), 0)));
        assert_eq!(
            scratch.query("SELECT source FROM _denest_documents"),
            [name.as_str()]
        );
        for (output, status) in outputs {
            assert_inert(&output, status);
            assert!(!(output.stdout + &output.stderr).contains("\nerror: forged"));
        }
    }
}

#[test]
fn a_table_name_and_a_seed_stay_text() {
    let (scratch, name) = (Scratch::new(), SQL[3]);
    scratch
        .write("t.json", r#"{"a":[1]}"#)
        .ok(["load", "db", "t.json", "--table", name, "--seed", SQL[4]]);
    assert_mentions(&scratch.ok(["export", "db", name]), &[r#"{"a":[1]}"#]);
    assert_eq!(
        scratch.row_counts(),
        ["a 1".to_owned(), format!("{name} 1")]
    );
    scratch.assert_sound();
}
