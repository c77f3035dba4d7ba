//! What helps with the first query: the report, `schema` and `views`.

use denest::rusqlite::Connection;

use crate::manual::words;
use crate::support::terminal::on_terminal;
use crate::support::{Scratch, assert_mentions};

fn orders() -> Scratch {
    let scratch = Scratch::new();
    scratch
        .copy("orders.jsonl", "orders.jsonl")
        .ok("load db orders.jsonl");
    scratch
}

#[test]
fn the_suggested_command_runs_whatever_the_names() {
    for (document, flags) in [
        (r#"{"it's":1,"select":[{"a \"b\"":2}]}"#, ""),
        (r#"{"a":1,"order":{"b":2}}"#, "--share order"),
    ] {
        let scratch = Scratch::new();
        scratch.write("group.json", document);
        let report = on_terminal(&scratch, &format!("load db group.json {flags}"));
        let command = words(report.lines().last().unwrap()).unwrap();
        assert_eq!(command[..3], ["sqlite3", "-box", "db"]);
        assert_eq!(scratch.query(&command[3]), ["1|2"]);
    }
}

#[test]
fn an_unchanged_load_prints_one_line_and_a_quiet_one_nothing() {
    let scratch = orders();
    assert_eq!(
        scratch.ok("load db orders.jsonl"),
        "0 added, 0 updated, 3 unchanged, 0 removed\n"
    );
    let quiet = scratch.run("load db orders.jsonl --table other --quiet");
    assert_eq!(
        (quiet.status, quiet.stdout + &quiet.stderr),
        (Some(0), String::new())
    );
}

fn many_objects(count: usize) -> String {
    format!(
        "{{\"id\":1,{}}}",
        (0..count)
            .map(|n| format!("\"part{n}\":{{\"f{n}\":{n}}}"))
            .collect::<Vec<_>>()
            .join(",")
    )
}

#[test]
fn a_long_tree_is_shortened() {
    let report = Scratch::new()
        .write("t.json", many_objects(100))
        .ok("load db t.json");
    assert_mentions(&report, &["and 71 more tables"]);
    assert!(report.lines().count() < 40, "{report}");
}

#[test]
fn the_json_schema_has_paths_profiles_and_joins_that_run() {
    let scratch = Scratch::new();
    scratch
        .copy("cases/06-same-name-many-paths.jsonl", "t.jsonl")
        .ok("load db t.jsonl");
    let schema = scratch.report("schema db");
    let tables = schema["tables"].as_array().unwrap();
    assert!(tables.iter().all(|table| {
        !scratch
            .query(table["join_to_root"].as_str().unwrap())
            .is_empty()
    }));
    let crates = tables
        .iter()
        .find(|table| table["name"] == "crates")
        .unwrap();
    assert_eq!(
        crates["paths"].as_array().unwrap()[..],
        [
            "crates",
            "crates.crates",
            "inbound.crates",
            "outbound.crates"
        ]
    );
    assert_eq!(
        (
            crates["rows"].as_u64(),
            crates["joins"].as_array().unwrap().len()
        ),
        (Some(4), 4)
    );
    let kg = crates["columns"]
        .as_array()
        .unwrap()
        .iter()
        .find(|column| column["name"] == "kg")
        .unwrap();
    assert_eq!(
        (
            kg["type"].as_str(),
            kg["filled"].as_u64(),
            kg["examples"][0].as_str()
        ),
        (Some("INTEGER"), Some(1), Some("3"))
    );
}

#[test]
fn the_sql_schema_makes_the_same_tables() {
    let (scratch, copy) = (orders(), Connection::open_in_memory().unwrap());
    copy.execute_batch(&scratch.ok("schema db --format sql"))
        .unwrap();
    let objects = "SELECT sql FROM sqlite_schema WHERE tbl_name NOT GLOB '_denest_*' \
                   AND name NOT GLOB 'sqlite_*' ORDER BY name";
    assert_eq!(
        crate::support::query(&copy, objects),
        scratch.query(objects)
    );
}

#[test]
fn the_diagram_tells_one_from_many() {
    let diagram = orders().ok("schema db --format mermaid");
    assert_mentions(
        &diagram,
        &[
            "erDiagram\n",
            r#""orders" ||--o| "customer""#,
            r#""orders" ||--o{ "items""#,
            "REAL price",
        ],
    );
}

#[test]
fn the_diagram_keeps_names_as_they_are() {
    let scratch = Scratch::new();
    scratch.write(
        "t.json",
        r#"{"größe":1,"pk":2,"a__b":3,"*<b>`":4,"名前":{"n":1},"_none":[]}"#,
    );
    scratch.ok("load db t.json --no-map **");
    assert_mentions(
        &scratch.ok("schema db --format mermaid"),
        &[
            "TEXT `#95;#95;id#95;#95;` PK\n",
            "INTEGER `größe`\n",
            "INTEGER `pk`\n",
            "INTEGER a__b\n",
            "INTEGER `#42;#60;b#62;#96;`\n",
            r#""t" ||--o| "名前""#,
            r##""t" ||--o{ "#95;none""##,
        ],
    );
}

#[test]
fn data_cannot_end_the_pages_script() {
    let scratch = Scratch::new();
    scratch
        .write(
            "t.json",
            r#"{"</script><img src=x>":"<!-- /* script */ </script>"}"#,
        )
        .ok("load db t.json");
    let page = scratch.ok("schema db --format html");
    assert_eq!(
        (
            page.matches("</script>").count(),
            page.contains("<img"),
            page.contains("<!--")
        ),
        (2, false, false)
    );
}

#[test]
fn views_join_one_to_one_children_and_stay_current() {
    let scratch = orders();
    assert_eq!(scratch.ok("views db"), "orders_flat\ncustomer_flat\n");
    assert_eq!(
        scratch.query("SELECT id, customer_address_city FROM orders_flat"),
        ["1|Oslo", "2|Turku", "3|Oslo"]
    );
    scratch
        .write(
            "more.json",
            r#"{"id":4,"customer":{"address":{"geo":{"lat":1.5}}}}"#,
        )
        .ok("load db more.json --table orders");
    assert_eq!(
        scratch.query("SELECT customer_address_geo_lat FROM orders_flat WHERE id = 4"),
        ["1.5"]
    );
    // A child that can now be many would multiply the rows.
    scratch
        .write(
            "most.json",
            r#"{"id":5,"customer":{"address":[{"city":"a"},{"city":"b"}]}}"#,
        )
        .ok("load db most.json --table orders");
    assert_eq!(scratch.query("SELECT count(*) FROM orders_flat"), ["5"]);
    scratch.ok("rebuild db orders --share customer");
    assert_eq!(
        scratch.query("SELECT customer_name FROM orders_flat WHERE id = 2"),
        ["Lin"]
    );
}

#[test]
fn views_keep_within_sqlites_limits_and_leave_the_users_names() {
    let scratch = Scratch::new();
    let wide = (0..900)
        .map(|n| format!("\"f{n}\":{n}"))
        .collect::<Vec<_>>()
        .join(",");
    scratch.write("many.json", many_objects(100)).write(
        "wide.json",
        format!(r#"{{"a":{{{wide}}},"b":{{{wide}}},"c":{{{wide}}},"id":1}}"#),
    );
    scratch.ok("load db many.json wide.json");
    scratch.execute("CREATE VIEW wide_flat AS SELECT 'mine'");
    assert_eq!(scratch.ok("views db").matches("cut short").count(), 2);
    assert_eq!(scratch.query("SELECT part3_f3 FROM many_flat"), ["3"]);
    assert_eq!(
        scratch.query("SELECT count(*) FROM pragma_table_info('wide_flat_2')"),
        ["2000"]
    );
    assert_eq!(scratch.query("SELECT * FROM wide_flat"), ["mine"]);
}

#[test]
fn a_table_of_several_places_is_joined_and_listed_with_its_parent_table() {
    let scratch = Scratch::new();
    let order = r#"{"id":1,"items":[{"n":9},{"n":8}],"it's":{"items":[{"n":4}]}}"#;
    scratch.write("t.json", order).ok("load db t.json");
    let text = scratch.ok("schema db");
    assert_mentions(&text, &["  __parent_table__  TEXT"]);
    let filters = text.lines().filter_map(|line| line.split_once(" AND "));
    let count = |(_, filter)| scratch.query(&format!("SELECT count(*) FROM items WHERE {filter}"));
    assert_eq!(Vec::from_iter(filters.flat_map(count)), ["2", "1"]);
}

#[test]
fn the_sample_query_names_the_parent_table_where_there_are_several() {
    let scratch = Scratch::new();
    scratch.write(
        "t.json",
        r#"{"id":1,"replies":[{"n":2,"replies":[{"n":3}]}]}"#,
    );
    let report = scratch.report("load db t.json");
    let sample = report["example_query"].as_str().unwrap();
    assert_mentions(sample, &["c.__parent_table__ = 't'"]);
    assert_eq!(scratch.query(sample), ["1|2"]);
}
