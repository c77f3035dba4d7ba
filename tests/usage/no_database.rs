//! `rows`, `flatten` and `inspect`.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Scratch, assert_mentions};

fn lines(text: &str) -> Vec<Value> {
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[test]
fn rows_are_those_of_a_load() {
    for flags in [
        "",
        "--key id --seed eu",
        "--share customer --map items --hash sha256",
        "--flatten ** --names path --seed-filename",
    ] {
        let scratch = Scratch::new();
        let orders = std::fs::read_to_string(crate::support::fixture("orders.jsonl")).unwrap();
        let report = scratch
            .write(
                "orders.jsonl",
                orders.repeat(if flags.contains("--key") { 1 } else { 2 }),
            )
            .report(format!("load db orders.jsonl {flags}"));
        let mut stored = Vec::new();
        for name in report["tables"]
            .as_array()
            .unwrap()
            .iter()
            .map(|table| table["name"].as_str().unwrap())
        {
            let has_parent = !scratch
                .query(&format!(
                    "SELECT 1 FROM pragma_table_info('{name}') WHERE name = '__index__'"
                ))
                .is_empty();
            let links = if has_parent {
                "__parent_id__, __index__"
            } else {
                "NULL, NULL"
            };
            stored.extend(scratch.query(&format!("SELECT '{name}', __id__, {links} FROM {name}")));
        }
        let shown = |row: &Value| {
            ["__name__", "__id__", "__parent_id__", "__index__"]
                .map(|key| {
                    row[key]
                        .to_string()
                        .replace('"', "")
                        .replace("null", "NULL")
                })
                .join("|")
        };
        let mut printed: Vec<String> = lines(&scratch.ok(format!("rows orders.jsonl {flags}")))
            .iter()
            .map(shown)
            .collect();
        stored.sort();
        printed.sort();
        assert_eq!(printed, stored, "{flags}");
    }
}

#[test]
fn a_row_has_its_scalar_fields_and_its_key() {
    let scratch = Scratch::new();
    let text = scratch
        .pipe(
            r#"{"ok":true,"n":0.10000000000000001,"m":{"a":null}}"#,
            "rows - --map m",
        )
        .stdout;
    assert_mentions(
        &text,
        &[r#""__table__":{"ok":true,"n":0.10000000000000001}"#],
    );
    let entry = &lines(&text)[1];
    assert_eq!(
        [&entry["__name__"], &entry["__key__"], &entry["__table__"]],
        [&json!("m"), &json!("a"), &json!({"value": null})]
    );
}

/// The CSV without its first column, which is the id.
fn flat(input: &str, flags: &str) -> Vec<String> {
    let output = Scratch::new().pipe(input, format!("flatten - {flags}"));
    assert_eq!(output.status, Some(0), "{output:#?}");
    output
        .stdout
        .lines()
        .map(|line| line.split_once(',').unwrap().1.to_owned())
        .collect()
}

#[test]
fn flatten_has_a_column_for_every_leaf_of_any_document() {
    for (input, flags, expected) in [
        (
            r#"{"t":["a"],"n":1} {"t":["b","c"],"o":{"p":true}} {"t":[]}"#,
            "",
            &["t_0,t_1,n,o_p", "a,,1,", "b,c,,true", ",,,"][..],
        ),
        (
            r#"{"a":{"b":1}}"#,
            "--prefix in --separator .",
            &["in.a.b", "1"],
        ),
        (
            r#"{"a":{"id":1,"city":"x"},"b":{"id":2,"t":[3]}}"#,
            "--leaf-names",
            &["a_id,city,b_id,t_0", "1,x,2,3"],
        ),
        (
            r#"{"a":{"b":1},"a_b":2,"a_b_2":3,"A_B":4,"__id__":5}"#,
            "",
            &["a_b_4,a_b,a_b_2,A_B_3,__id___2", "1,2,3,4,5"],
        ),
        (
            r#"{"a":{"b":[1]},"z":"07","x":1}"#,
            "--keep-json a.b --type z=integer --exclude x",
            &["a_b,z", "[1],7"],
        ),
        (
            r#"{"a":{"b":{"c":1}},"e":{}}"#,
            "--max-depth 1",
            &["a_b,e", r#""{""c"":1}",{}"#],
        ),
        (
            r#"{"_id":{"$oid":"a1"},"big":123456789012345678901234567890}"#,
            "",
            &["_id,big", "a1,123456789012345678901234567890"],
        ),
    ] {
        assert_eq!(flat(input, flags), expected, "{input}");
    }
}

#[test]
fn a_formula_stays_text_in_csv_and_is_untouched_in_json() {
    let input = r#"{"=h":"=1+1","b":"@x","c":"-2+3","d":" +y","e":-4}"#;
    assert_eq!(flat(input, ""), ["'=h,b,c,d,e", "'=1+1,'@x,'-2+3,' +y,-4"]);
    assert_eq!(
        lines(
            &Scratch::new()
                .pipe(input, "flatten - --format jsonl")
                .stdout
        )[0]["=h"],
        "=1+1"
    );
}

#[test]
fn a_flat_row_has_the_id_of_its_root_row() {
    let scratch = Scratch::new();
    scratch
        .write("t.json", r#"{"a":1} {"a":1} {"b":2}"#)
        .ok("load db t.json");
    let rows = lines(&scratch.ok("flatten t.json --format jsonl"));
    assert_eq!(
        rows.iter()
            .map(|row| row["__id__"].as_str().unwrap())
            .collect::<Vec<_>>(),
        scratch.query("SELECT __id__ FROM t ORDER BY rowid")
    );
    assert_eq!(rows[2].as_object().unwrap().get("a"), Some(&Value::Null));
}

#[test]
fn inspect_reads_the_whole_input() {
    let scratch = Scratch::new();
    let report = scratch
        .copy("cases/11-late-key.jsonl", "t.jsonl")
        .report("inspect t.jsonl");
    let late = report["paths"]
        .as_array()
        .unwrap()
        .iter()
        .find(|path| path["path"] == "extra.k")
        .unwrap();
    assert_eq!(
        [&late["documents"], &late["types"], &late["example"]],
        [&json!(1), &json!({"integer": 1}), &json!("1")]
    );
    assert_eq!(report["likely_keys"], json!(["n"]));
    assert_eq!(
        report["tables"],
        scratch.report("load db t.jsonl")["tables"]
    );
}

#[test]
fn inspect_finds_records_and_shows_a_map_as_one_path() {
    let scratch = Scratch::new();
    assert_eq!(
        scratch
            .copy("cases/25-wrapped-records.json", "t.json")
            .report("inspect t.json")["record_paths"],
        json!(["hits.hits"])
    );
    let text = scratch
        .copy("cases/08-data-as-keys.jsonl", "m.jsonl")
        .ok("inspect m.jsonl");
    assert!(
        text.contains("by_serial.*.n") && !text.contains("s1000"),
        "{text}"
    );
}

#[test]
fn a_written_rules_file_loads_as_it_is_and_with_its_suggestions_taken() {
    let scratch = Scratch::new();
    scratch
        .copy("orders.jsonl", "orders.jsonl")
        .ok("inspect orders.jsonl --keep-json tags --type id=text --rules-out rules.toml");
    assert_eq!(
        scratch.ok("rows orders.jsonl --rules rules.toml"),
        scratch.ok("rows orders.jsonl --keep-json tags --type id=text")
    );
    let written = std::fs::read_to_string(scratch.path("rules.toml")).unwrap();
    scratch.write(
        "rules.toml",
        written
            .replace("# key =", "key =")
            .replace("# flatten =", "flatten ="),
    );
    scratch.ok("load db orders.jsonl --rules rules.toml");
    assert_eq!(
        scratch.query("SELECT customer_name FROM orders WHERE id = '2'"),
        ["Lin"]
    );
    assert_mentions(
        &scratch.fails(1, "inspect orders.jsonl --rules-out rules.toml"),
        &["exists"],
    );
}

/// Several chunks of documents, with duplicates far apart, and a map and a field that come late.
fn long_input() -> String {
    let pad = "x".repeat(500);
    let line = |n: usize| match n {
        2900.. => format!(
            r#"{{"late":[{n}],"days":{{"2026-01-{:02}":{{"n":1}},"2026-02-01":{{}}}}}}"#,
            n % 28
        ),
        _ => format!(
            r#"{{"n":{},"pad":"{pad}","owner":{{"name":"o{}"}}}}"#,
            n % 2500,
            n % 5
        ),
    };
    (0..3000).map(|n| line(n) + "\n").collect()
}

#[test]
fn neither_the_threads_nor_a_pipe_change_the_output() {
    let scratch = Scratch::new();
    let input = long_input();
    scratch.write("t.jsonl", &input);
    for command in [
        "rows --share owner",
        "flatten",
        "inspect --share owner --format json",
    ] {
        let expected = scratch.ok(format!("{command} t.jsonl --threads 1"));
        assert!(
            scratch.ok(format!("{command} t.jsonl --threads 3")) == expected,
            "{command}"
        );
        assert!(
            scratch
                .pipe(&input, format!("{command} - --table t"))
                .stdout
                == expected,
            "{command}"
        );
    }
}

#[test]
fn rows_come_before_a_pipe_ends() {
    let scratch = Scratch::new();
    let mut child = scratch
        .command("rows -")
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let stdout = BufReader::new(child.stdout.take().unwrap());
    let (sender, lines) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        stdout
            .lines()
            .try_for_each(|line| sender.send(line.unwrap()))
    });
    stdin.write_all(long_input().as_bytes()).unwrap();
    let first = lines.recv_timeout(Duration::from_secs(60));
    drop(stdin);
    assert!(child.wait().unwrap().success());
    assert_mentions(&first.unwrap(), &[r#""n":0"#]);
}

#[test]
fn inspect_counts_a_document_once_below_a_map_and_a_shared_object_once() {
    let scratch = Scratch::new();
    let report = scratch
        .write("t.jsonl", long_input())
        .report("inspect t.jsonl --share owner");
    let entries = report["paths"]
        .as_array()
        .unwrap()
        .iter()
        .find(|path| path["path"] == "days.*")
        .unwrap();
    assert_eq!(
        [&entries["documents"], &entries["types"]],
        [&json!(100), &json!({"object": 200})]
    );
    assert_eq!(report["note_codes"], json!(["maps-detected"]));
    let rows = |name: &str| {
        &report["tables"]
            .as_array()
            .unwrap()
            .iter()
            .find(|table| table["name"] == name)
            .unwrap()["rows"]
    };
    assert_eq!(
        [rows("owner_links"), rows("owner"), rows("days")],
        [2900, 5, 200]
    );
}

#[test]
fn flatten_has_every_column_of_a_very_wide_input() {
    let list: Vec<usize> = (0..1500).collect();
    let rows = flat(&format!(r#"{{"a":{list:?},"z":1}} {{"z":2}}"#), "");
    assert!(
        rows[0].ends_with("a_1498,a_1499,z") && rows[1].ends_with("1498,1499,1"),
        "{rows:?}"
    );
    assert_eq!(rows[2], ",".repeat(1500) + "2");
}

#[test]
fn flatten_keeps_the_order_of_files_for_different_tables() {
    let scratch = Scratch::new();
    scratch
        .write("a/x.json", r#"{"n":1}"#)
        .write("y.json", r#"{"m":0,"n":2}"#)
        .write("b/x.json", r#"{"n":3}"#);
    let text = scratch.ok("flatten a/x.json y.json b/x.json");
    let rows: Vec<&str> = text
        .lines()
        .map(|line| line.split_once(',').unwrap().1)
        .collect();
    assert_eq!(rows, ["n,m", "1,", "2,0", "3,"]);
}

#[test]
fn skipping_is_offered_only_where_it_leaves_something() {
    let scratch = Scratch::new();
    scratch
        .write("some.jsonl", "{\"n\":1}\n{\"n\":?}\n")
        .write("all.jsonl", "{\"n\":?}\n{\"n\":?}\n");
    for command in ["inspect", "rows", "flatten"] {
        assert_mentions(
            &scratch.fails(1, format!("{command} some.jsonl")),
            &["--skip-bad"],
        );
        assert!(
            !scratch
                .fails(1, format!("{command} all.jsonl"))
                .contains("--skip-bad")
        );
        assert_mentions(
            &scratch.fails(1, format!("{command} all.jsonl --skip-bad")),
            &["all.jsonl:1:", "every document"],
        );
    }
}

/// The shared object is so wide that a first survey only samples its keys.
#[test]
fn a_wide_shared_record_gives_the_same_tables_everywhere() {
    let fields = Vec::from_iter((0..1500).map(|n| format!(r#""c{n}":1"#))).join(",");
    let document = |n: usize| format!(r#"{{"n":{n},"owner":{{{fields},"tags":[{},9]}}}}"#, n % 2);
    let scratch = Scratch::new();
    scratch.write("t.jsonl", Vec::from_iter((0..40).map(document)).join("\n"));
    let expected = json!({"t": 40, "owner": 2, "owner_links": 40, "tags": 4});

    for command in ["load db", "load lake --to parquet", "inspect"] {
        let report = scratch.report(format!("{command} t.jsonl --share owner"));
        let tables = report["tables"].as_array().unwrap().iter();
        let counts = tables.map(|table| (table["name"].as_str().unwrap(), table["rows"].clone()));
        assert_eq!(Value::from_iter(counts), expected, "{command}");
    }
    assert_eq!(lines(&scratch.ok("rows t.jsonl --share owner")).len(), 86);

    let mut options = denest::LoadOptions::default();
    options.rules.share.push("owner".parse().unwrap());
    let made = denest::arrow_tables([denest::Input::path(scratch.path("t.jsonl"))], &options);
    let counts = made.unwrap().tables.into_iter().map(|table| {
        let rows: usize = table.batches.iter().map(|batch| batch.num_rows()).sum();
        (table.name, rows)
    });
    assert_eq!(Value::from_iter(counts), expected);
}
