//! What `schema` and the load report offer is really in the data.

use std::collections::BTreeSet;

use denest::rusqlite::Connection;
use serde_json::{Value, json};

use crate::support::{Scratch, assert_mentions, fixture};

fn items<'v>(value: &'v Value, key: &str) -> &'v [Value] {
    value[key].as_array().unwrap()
}

fn table<'v>(schema: &'v Value, name: &str) -> &'v Value {
    items(schema, "tables")
        .iter()
        .find(|table| table["name"] == name)
        .unwrap()
}

fn column<'v>(table: &'v Value, name: &str) -> &'v Value {
    items(table, "columns")
        .iter()
        .find(|column| column["name"] == name)
        .unwrap()
}

/// Whether the steps of a path lead to a value. Arrays are passed through.
fn exists(value: &Value, steps: &[Option<String>]) -> bool {
    match (value, steps) {
        (_, []) => true,
        (Value::Array(elements), _) => elements.iter().any(|element| exists(element, steps)),
        (Value::Object(members), [None, rest @ ..]) => {
            members.values().any(|member| exists(member, rest))
        }
        (Value::Object(members), [Some(key), rest @ ..]) => {
            members.get(key).is_some_and(|member| exists(member, rest))
        }
        _ => false,
    }
}

/// The keys of a path, with `None` for `*`.
fn steps(path: &str) -> Vec<Option<String>> {
    let mut steps = Vec::new();
    let mut rest = path.trim_start_matches('.');
    while !rest.is_empty() {
        let mut length = rest.find('.').unwrap_or(rest.len());
        if rest.starts_with('"') {
            let mut strings = serde_json::Deserializer::from_str(rest).into_iter::<String>();
            steps.push(Some(strings.next().unwrap().unwrap()));
            length = strings.byte_offset();
        } else {
            steps.push(Some(rest[..length].to_owned()).filter(|key| key != "*"));
        }
        rest = rest[length..].trim_start_matches('.');
    }
    steps
}

#[track_caller]
fn assert_has_rows(connection: &Connection, sql: &str) {
    assert!(
        connection.prepare(sql).unwrap().exists([]).unwrap(),
        "no rows: {sql}"
    );
}

/// Checks that every offered query returns rows, and returns the schema.
fn assert_queries_work(scratch: &Scratch, report: &Value) -> Value {
    let connection = scratch.connection();
    assert_has_rows(&connection, report["example_query"].as_str().unwrap());
    let schema = scratch.report("schema db");
    for table in items(&schema, "tables") {
        assert_eq!(
            table["join_to_root"].is_null(),
            table["rows"] == 0,
            "{}",
            table["name"]
        );
        if let Some(sql) = table["join_to_root"].as_str() {
            assert_has_rows(&connection, sql);
        }
        let name = table["name"].as_str().unwrap().replace('"', "\"\"");
        for join in items(table, "joins") {
            assert_has_rows(
                &connection,
                &format!(
                    "SELECT 1 FROM \"{name}\" {}",
                    join["clause"].as_str().unwrap()
                ),
            );
        }
    }
    schema
}

/// Also checks every path against the exported documents.
fn assert_all_is_real(scratch: &Scratch, report: &Value) -> Value {
    let schema = assert_queries_work(scratch, report);
    let documents: Value = serde_json::from_str(&scratch.ok("export db --array")).unwrap();
    for table in items(&schema, "tables") {
        let mut paths: BTreeSet<&str> = items(table, "paths")
            .iter()
            .filter_map(Value::as_str)
            .collect();
        for column in items(table, "columns") {
            assert!(
                column["key"].is_null() || column["filled"] == 0 || !column["path"].is_null(),
                "{column}"
            );
            paths.extend(column["path"].as_str());
        }
        for path in paths {
            assert!(exists(&documents, &steps(path)), "no document has {path}");
        }
    }
    schema
}

fn checked(text: &str, flags: &str) -> (Scratch, Value) {
    let scratch = Scratch::new();
    let report = scratch
        .write("t.jsonl", text)
        .report(format!("load db t.jsonl {flags}"));
    let schema = assert_all_is_real(&scratch, &report);
    (scratch, schema)
}

#[test]
fn a_table_shared_by_two_places_has_its_children_and_fields_where_they_are() {
    let (scratch, schema) = checked(r#"{"a":{"meta":{}},"b":{"meta":{"z":2,"x":{"y":1}}}}"#, "");
    assert_eq!(table(&schema, "x")["paths"], json!(["b.meta.x"]));
    assert_eq!(table(&schema, "x")["more_paths"], "no");
    assert_eq!(column(table(&schema, "meta"), "z")["path"], "b.meta.z");
    assert!(!scratch.ok("schema db").contains("a.meta."));
}

#[test]
fn awkward_nestings_offer_only_what_is_there() {
    for text in [
        r#"{"id":1,"tags":[],"order":{"tags":[{"p":1,"q":2}]},"none":[]}"#,
        r#"{"a":{"a":{"a":{"x":{"y":1}}}},"a_2":{"a":{}}}"#,
        r#"{"parent":{"parent":{"n":1}}}"#,
        r#"{"a":[[[{"b":{"c":1}}]],1,{"value":2}],"b":[]}"#,
        r#"{"a":{"m":{"2026-01-01":{"k":{"n":1}},"2026-01-02":{"k":{"n":2}}}},"b":{"m":{"k":{"o":1}}}}"#,
        r#"[{"a":1},[2]] {"a":{"b":1}} 3"#,
    ] {
        for flags in [
            "",
            "--names path",
            "--share **.a",
            "--share **.b",
            "--flatten a",
        ] {
            checked(text, &format!("--arrays documents {flags}"));
        }
    }
}

#[test]
fn a_place_whose_rows_were_removed_is_not_offered() {
    let (scratch, _) = checked(r#"{"id":1,"x":{"old":1},"b":{"x":{"n":1}}}"#, "--key id");
    let report = scratch
        .write("t.jsonl", r#"{"id":1,"b":{"x":{"n":1}}}"#)
        .report("load db t.jsonl");
    let schema = assert_all_is_real(&scratch, &report);
    assert_eq!(table(&schema, "x")["parent"], "b");
}

#[test]
fn more_places_than_are_listed_are_mentioned() {
    let members: Vec<String> = (0..6)
        .map(|n| format!(r#""part{n}":{{"f{n}":1,"x":{{"n":1}}}}"#))
        .collect();
    let (scratch, schema) = checked(&format!("{{{}}}", members.join(",")), "--no-map **");
    assert_eq!(table(&schema, "x")["more_paths"], "yes");
    assert_mentions(&scratch.ok("schema db"), &["part4.x and more\n"]);
}

#[test]
fn rare_places_among_many_rows_are_found() {
    let mut text: String = (0..12_000)
        .map(|n| format!(r#"{{"n":{n},"a":{{"meta":{{}}}},"b":{{"meta":{{"k":1}}}}}}"#) + "\n")
        .collect();
    text += r#"{"b":{"meta":{"x":{"y":1}}}} {"b":{"meta":{"late":1}}} {"c":{"meta":{}}}"#;
    let (scratch, schema) = checked(&text, "--no-map **");
    assert_eq!(
        table(&schema, "meta")["paths"],
        json!(["b.meta", "a.meta", "c.meta"])
    );
    assert_eq!(table(&schema, "meta")["more_paths"], "no");
    assert_eq!(
        column(table(&schema, "meta"), "late")["path"],
        "b.meta.late"
    );
    assert_mentions(
        &scratch.ok("schema db"),
        &["from b.meta.x and maybe more\n"],
    );
}

#[test]
fn joins_keep_within_sqlites_limits() {
    let mut deep = json!({"n": 1});
    for level in 0..70 {
        deep = json!({format!("level{level}"): deep});
    }
    checked(&deep.to_string(), "--no-map **");
    checked(&deep.to_string(), "--no-map ** --share **.level30");
    let wide: Vec<String> = (0..1100).map(|n| format!("\"f{n}\":{n}")).collect();
    checked(
        &format!(r#"{{{0},"child":{{{0}}}}}"#, wide.join(",")),
        "--no-map . --no-map **",
    );
}

#[test]
fn edited_ids_do_not_stop_the_description() {
    let (scratch, _) = checked(r#"{"a":{"a":{"b":{"n":1}}}}"#, "");
    scratch.execute("UPDATE a SET __parent_id__ = __id__; INSERT INTO t DEFAULT VALUES");
    let schema = scratch.report("schema db");
    assert_eq!(table(&schema, "b")["paths"], json!([]));
    assert_eq!(table(&schema, "b")["join_to_root"], Value::Null);
}

#[test]
fn examples_are_the_common_values() {
    let status = |n: usize| match n {
        0..1200 => format!("early {n}"),
        _ if n.is_multiple_of(4) => "new".to_owned(),
        _ => "paid".to_owned(),
    };
    let mut text: String = (0..3000)
        .map(|n| json!({"n": n, "status": status(n)}).to_string())
        .collect();
    text += r#"{"rare":1} {"rare":2} {"rare":2}"#;
    let (_, schema) = checked(&text, "");
    assert_eq!(
        items(column(table(&schema, "t"), "status"), "examples")[..2],
        ["\"paid\"", "\"new\""]
    );
    assert_eq!(
        items(column(table(&schema, "t"), "rare"), "examples"),
        ["2", "1"]
    );
}

#[test]
fn the_fixtures_offer_only_queries_that_return_rows() {
    for name in [
        "orders.jsonl",
        "recipes/posts.json",
        "cases/01-case-only-keys.jsonl",
        "cases/03-separator-in-key.jsonl",
        "cases/04-bookkeeping-names.jsonl",
        "cases/06-same-name-many-paths.jsonl",
        "cases/07-too-many-columns.jsonl",
        "cases/08-data-as-keys.jsonl",
        "cases/15-empty-null-missing.jsonl",
        "cases/17-mixed-array-items.jsonl",
        "cases/19-deep-200.jsonl",
    ] {
        let scratch = Scratch::new();
        let report = scratch.report(["load", "db", fixture(name).to_str().unwrap()]);
        assert_queries_work(&scratch, &report);
    }
}

/// `DENEST_TEST_DATA` names a folder of JSON files, too large or not ours to commit.
#[test]
#[ignore = "needs DENEST_TEST_DATA"]
fn real_files_offer_only_what_is_there() {
    for entry in std::fs::read_dir(std::env::var("DENEST_TEST_DATA").unwrap()).unwrap() {
        let file = entry.unwrap().path().display().to_string();
        if file.ends_with("json") || file.ends_with("jsonl") {
            let scratch = Scratch::new();
            assert_all_is_real(&scratch, &scratch.report(["load", "db", &file]));
        }
    }
}
