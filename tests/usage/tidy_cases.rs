//! What `--tidy` makes of each kind of export. Every case is also re-loaded, verified, and made again from the
//! printed flags.

use crate::manual::words;
use crate::support::{DATA_TABLES, Scratch, assert_mentions};

/// The flags that a report says `--tidy` chose.
pub fn chosen(report: &str) -> &str {
    let mut lines = report.lines();
    let line = lines.find_map(|line| line.strip_prefix("note: --tidy chose for t: "));
    line.unwrap_or_default()
}

/// Every row of every table, with its id.
pub fn contents(scratch: &Scratch) -> Vec<String> {
    let mut rows = Vec::new();
    for table in scratch.query(DATA_TABLES) {
        rows.extend(scratch.query(&format!(
            "SELECT sql FROM sqlite_schema WHERE name = '{table}'"
        )));
        rows.extend(scratch.query(&format!("SELECT * FROM \"{table}\" ORDER BY __id__")));
    }
    rows
}

/// Loads the file `name` of a scratch folder with `--tidy`, and checks what must hold for any input.
#[track_caller]
pub fn tidied(fill: impl Fn(&Scratch), name: &str, flags: &str) -> Scratch {
    let load = format!("load db {name} --table t {flags}");
    let scratch = Scratch::new();
    fill(&scratch);
    let report = scratch.ok(format!("{load} --tidy"));
    let rows = contents(&scratch);
    scratch.assert_sound();
    scratch.ok(format!("verify db {name}"));
    for again in ["", "--tidy", "--tidy --sync"] {
        let [added, updated, _, removed] = scratch.counts(format!("{load} {again}"));
        assert_eq!([added, updated, removed], [0; 3], "{again}");
    }
    assert_eq!(contents(&scratch), rows);

    let pasted = Scratch::new();
    fill(&pasted);
    let mut command = words(&format!("{load} {}", chosen(&report))).unwrap();
    command.retain(|word| !word.is_empty());
    pasted.ok(command);
    assert_eq!(contents(&pasted), rows);

    let inspection = pasted.ok(format!(
        "inspect {name} --table t {flags} --tidy --rules-out rules.toml"
    ));
    assert_eq!(chosen(&inspection), chosen(&report));
    std::fs::remove_file(pasted.path("db")).unwrap();
    pasted.ok(format!("{load} --rules rules.toml"));
    assert_eq!(contents(&pasted), rows);
    scratch
}

#[track_caller]
pub fn case(name: &str, flags: &str) -> Scratch {
    tidied(
        |scratch| _ = scratch.copy(&format!("cases/{name}"), name),
        name,
        flags,
    )
}

#[track_caller]
pub fn text(json: &str) -> Scratch {
    tidied(|scratch| _ = scratch.write("in.json", json), "in.json", "")
}

pub fn count(scratch: &Scratch, table: &str) -> usize {
    scratch.query(&format!("SELECT 1 FROM {table}")).len()
}

#[test]
fn dynamodb_values_are_plain() {
    let scratch = case("36-dynamodb-typed.jsonl", "");
    assert_eq!(
        scratch.query("SELECT count(*), max(weight) FROM t"),
        ["3|100.0"]
    );
    assert_eq!(scratch.query(DATA_TABLES), ["labels", "scans", "t"]);
    assert_eq!(
        [count(&scratch, "labels"), count(&scratch, "scans")],
        [3, 3]
    );
    assert_eq!(
        scratch.query(
            "SELECT group_concat(name) FROM pragma_table_info('t') WHERE name NOT GLOB '__*'"
        ),
        ["id,weight,fragile,note,dest_city,dest_zip"]
    );
    assert_eq!(
        scratch.query("SELECT dest_zip FROM t WHERE id = 'p1'"),
        ["0150"]
    );
}

#[test]
fn firestore_values_are_plain() {
    let scratch = case("37-firestore-typed.json", "");
    assert_eq!(
        scratch.query("SELECT count(*), sum(fields_price) FROM t"),
        ["3|36.75"]
    );
    assert_eq!(count(&scratch, "pests"), 3);
}

#[test]
fn a_bulk_file_has_a_row_for_each_document() {
    let scratch = case("41-es-bulk.ndjson", "");
    assert_eq!(
        scratch.query("SELECT _id, pages FROM t ORDER BY 1"),
        ["b1|120", "b2|80", "b3|200"]
    );
}

#[test]
fn both_orientations_of_pandas_give_the_same_rows() {
    for name in ["42-pandas-split.json", "43-pandas-columns.json"] {
        let scratch = case(name, "");
        assert_eq!(
            scratch.query("SELECT sum(depth) FROM t WHERE frozen"),
            ["20.0"]
        );
        scratch.assert_exports(
            r#"{"lake":"Ash","depth":12.5,"frozen":true} {"lake":"Birch","depth":40.0,"frozen":false}
               {"lake":"Cedar","depth":null,"frozen":true} {"lake":"Dune","depth":7.5,"frozen":true}"#,
        );
    }
}

#[test]
fn the_labels_of_a_frames_rows_are_kept() {
    text(r#"{"columns":["a","b"],"index":["x","y"],"data":[[1,2],[3,4]]}"#)
        .assert_exports(r#"{"index":"x","a":1,"b":2} {"index":"y","a":3,"b":4}"#);
    text(r#"{"a":{"17":1,"25":3},"index":{"25":4,"17":2}}"#)
        .assert_exports(r#"{"index_2":"17","a":1,"index":2} {"index_2":"25","a":3,"index":4}"#);
}

#[test]
fn described_columns_name_the_cells() {
    let rows = r#"{"n":1,"city":"Oslo"} {"n":2,"city":"Turku"}"#;
    let data = r#""data":[[1,"Oslo"],[2,"Turku"]]"#;
    let clickhouse = r#""meta":[{"name":"n","type":"UInt8"},{"name":"city","type":"String"}],"rows":2,"statistics":{"elapsed":0.1}"#;
    let socrata = r#""meta":{"view":{"id":"a-1","columns":[{"name":"N","fieldName":"n"},{"name":"City","fieldName":"city"}]}}"#;
    for names in [clickhouse, socrata] {
        text(&format!("{{{data},{names}}}")).assert_exports(rows);
    }
}

#[test]
fn records_stand_alone_beside_their_schema_or_if_they_have_ids() {
    text(r#"{"schema":{"fields":[{"name":"n","type":"integer"}]},"data":[{"n":1},{"n":2}]}"#)
        .assert_exports(r#"{"n":1} {"n":2}"#);
    let books: Vec<String> = (0..10).map(|id| format!(r#"{{"id":{id}}}"#)).collect();
    text(&format!(
        r#"{{"library":"Central","books":[{}]}}"#,
        books.join(",")
    ))
    .assert_exports(&books.concat().replace('{', r#"{"library":"Central","#));
}

#[test]
fn a_table_beside_other_data_becomes_a_child_table() {
    let scratch = text(
        r#"{"host":"a","series":{"columns":["time","load"],"values":[[1,0.5],[2,0.25]]}}
           {"host":"b","series":{"columns":["time","load","free"],"values":[[1,1,7]]}}"#,
    );
    assert_eq!(
        scratch.query("SELECT sum(load), sum(free) FROM series_values"),
        ["1.75|7"]
    );
}

#[test]
fn a_header_row_names_the_cells() {
    let scratch = case("44-header-row-arrays.json", "");
    assert_eq!(count(&scratch, "t"), 4);
    assert_eq!(
        scratch.query("SELECT district FROM t WHERE NAME = 'Westby'"),
        ["001"]
    );
    text(r#"{"range":"A1:C3","majorDimension":"ROWS","values":[["item","n","note"],["pen","3"],["ink","4","blue"]]}"#)
        .assert_exports(r#"{"item":"pen","n":"3"} {"item":"ink","n":"4","note":"blue"}"#);
}

#[test]
fn parallel_arrays_are_rows() {
    let scratch = case("46-parallel-arrays.json", "");
    assert_eq!(count(&scratch, "hourly"), 4);
    assert_eq!(
        scratch.query("SELECT time, temp FROM hourly WHERE rain > 1"),
        ["2026-06-01T02:00|NULL"]
    );
    assert_eq!(
        scratch.query("SELECT latitude, hourly_units_rain FROM t"),
        ["60.1|mm"]
    );
    text(r#"{"s":"ok","t":[1,2],"c":[9.5,9.75]}"#)
        .assert_exports(r#"{"s":"ok","t":1,"c":9.5} {"s":"ok","t":2,"c":9.75}"#);
}

#[test]
fn python_literals_are_read() {
    let name = "47-python-repr-cells.csv";
    for flags in ["", "--parse ingredients"] {
        let scratch = case(name, flags);
        assert_eq!(
            scratch.query("SELECT count(*), sum(grams) FROM ingredients"),
            ["3|605"]
        );
    }
    let scratch = Scratch::new();
    scratch.copy(&format!("cases/{name}"), name);
    scratch.ok(format!("load db {name} --parse ingredients --parse info"));
    assert_eq!(
        scratch.query("SELECT count(*), sum(grams) FROM ingredients"),
        ["3|605"]
    );
    assert_eq!(
        scratch.query("SELECT sum(vegan), count(origin) FROM info"),
        ["2|1"]
    );
}

#[test]
fn plain_lines_stay_beside_json_ones() {
    let scratch = case("48-json-in-strings-mixed.jsonl", "");
    assert_eq!(
        scratch.query("SELECT count(*), count(log), sum(log_req_ms) FROM t"),
        ["4|2|352"]
    );
}

#[test]
fn strings_within_strings_are_parsed() {
    let scratch = case("49-json-in-strings-twice.json", "");
    assert_eq!(scratch.query("SELECT count(*), sum(n) FROM lines"), ["3|8"]);
    let scratch = case("65-double-encoded-lines.jsonl", "");
    assert_eq!(
        scratch.query("SELECT count(*), sum(hive_frames) FROM t"),
        ["3|30"]
    );
}

#[test]
fn rules_compose_in_either_order() {
    text(r#"{"Item":{"id":{"S":"a"},"doc":{"S":"{\"n\":1}"}}}"#)
        .assert_exports(r#"{"id":"a","doc":{"n":1}}"#);
    text(r#"{"id":1,"Item":"{\"n\":{\"N\":\"1\"}}"}"#).assert_exports(r#"{"id":1,"Item":{"n":1}}"#);
}

#[test]
fn one_value_and_a_list_are_in_one_place() {
    let scratch = case("56-xml-object-or-list.json", "");
    assert_eq!(count(&scratch, "jar"), 3);
    assert_eq!(
        scratch.query(r##"SELECT "#text" FROM label ORDER BY 1"##),
        ["dusty", "low", "middle", "top"]
    );
    let json = r#"{"id":1,"tag":"a"} {"id":2,"tag":["b","c"]}"#;
    let scratch = text(json);
    assert_eq!(
        scratch.query("SELECT value FROM tag ORDER BY 1"),
        ["a", "b", "c"]
    );
    scratch.assert_exports(json);
}

#[test]
fn numbers_in_strings_join_the_other_numbers() {
    let scratch = text(r#"{"price":2} {"price":"10.5"} {"price":"3"} {"price":null}"#);
    assert_eq!(
        scratch.query("SELECT max(price), sum(price) FROM t"),
        ["10.5|15.5"]
    );
}

#[test]
fn a_change_feed_gives_the_current_state() {
    case("57-debezium.jsonl", "--key id");
    for flags in ["--key id", "", "--append"] {
        let name = "57-debezium.jsonl";
        let scratch = Scratch::new();
        scratch.copy(&format!("cases/{name}"), name);
        scratch.ok(format!("load db {name} --table t --tidy {flags}"));
        assert_eq!(scratch.query("SELECT count(*), sum(qty) FROM t"), ["2|7"]);
    }
}

#[test]
fn vectors_and_shapes_are_one_value_and_points_are_columns() {
    let scratch = case("62-numeric-arrays.jsonl", "");
    assert_eq!(scratch.query(DATA_TABLES), ["t"]);
    assert_eq!(
        scratch.query("SELECT count(*), sum(json_array_length(embedding)) FROM t"),
        ["20|7680"]
    );
    let json = r#"{"id":1,"location":[60,40.5],"prices":[[1,2.5],[2,3.5],[3,4]]} {"id":2,"location":[1,2,3]}"#;
    let scratch = text(json);
    assert_eq!(
        scratch.query("SELECT location_0, location_1, location_2 FROM t ORDER BY id"),
        ["60.0|40.5|NULL", "1.0|2.0|3.0"]
    );
    assert_eq!(scratch.query("SELECT sum(value_1) FROM prices"), ["10.0"]);
    scratch.assert_exports(json);
}

#[test]
fn a_wrapper_gives_its_records_and_says_what_it_leaves_out() {
    let scratch = Scratch::new();
    scratch.write(
        "1.json",
        r#"{"next":"b","total":3,"users":[{"id":1,"name":"A"},{"id":2,"name":"B"}]}"#,
    );
    let report = scratch.ok("load db 1.json --table t --tidy");
    assert_eq!(chosen(&report), "--records users --key id");
    assert_mentions(&report, &["--records users leaves out next, total"]);
    scratch.write(
        "2.json",
        r#"{"errors":[{"n":1}],"users":[{"id":2,"name":"C"}]}"#,
    );
    assert_mentions(
        &scratch.ok("load db 2.json --table t --key id"),
        &["1 updated", "leaves out errors"],
    );
}

#[test]
fn the_hint_has_a_command_that_works() {
    for name in [
        "36-dynamodb-typed.jsonl",
        "41-es-bulk.ndjson",
        "44-header-row-arrays.json",
        "47-python-repr-cells.csv",
        "57-debezium.jsonl",
        "62-numeric-arrays.jsonl",
    ] {
        let scratch = Scratch::new();
        scratch.copy(&format!("cases/{name}"), name);
        for command in ["inspect", "load db"] {
            let report = scratch.ok(format!("{command} {name} --table t"));
            let hint = report
                .lines()
                .find(|line| line.starts_with("note: --tidy would"));
            let command = hint.expect(name).rsplit(": ").next().unwrap();
            assert_ne!(chosen(&scratch.paste(command, "--tidy")), "");
        }
        let direct = Scratch::new();
        direct.copy(&format!("cases/{name}"), name);
        direct.ok(format!("load db {name} --table t --tidy"));
        assert_eq!(scratch.query(DATA_TABLES), direct.query(DATA_TABLES));
        assert_eq!(scratch.ok("export db"), direct.ok("export db"));
    }
}

#[test]
fn parquet_files_have_the_same_documents() {
    for name in ["56-xml-object-or-list.json", "57-debezium.jsonl"] {
        let scratch = Scratch::new();
        scratch.copy(&format!("cases/{name}"), name);
        scratch.ok(format!("load db {name} --table t --tidy"));
        for mode in ["--to parquet", "--replace"] {
            scratch.ok(format!("load lake {name} --table t --tidy {mode}"));
            assert_eq!(scratch.ok("export lake"), scratch.ok("export db"));
            scratch.ok(format!("verify lake {name}"));
        }
    }
}

#[test]
fn the_json_after_a_lines_prefix_is_tidied() {
    let name = "50-log-prefix.log";
    let scratch = Scratch::new();
    scratch.copy(&format!("cases/{name}"), name);
    let refusal = scratch
        .run(format!("load db {name} --table t --tidy"))
        .stderr;
    scratch.paste(&refusal, "--line-prefix");
    assert_eq!(scratch.query("SELECT count(*), sum(ms) FROM t"), ["3|1050"]);
    assert_eq!(
        scratch.query("SELECT prefix FROM t WHERE ms = 900"),
        ["2026-03-01T10:00:05Z WARN"]
    );
}

#[test]
fn values_from_the_path_join_the_tidied_documents() {
    let event = r#"{"before":null,"after":{"id":1},"op":"c","ts_ms":1}"#;
    for (json, flags, documents) in [
        (
            r#"{"total":2,"users":[{"id":1},{"id":2}]}"#.to_owned(),
            "",
            r#"{"site":"a","id":1} {"site":"a","id":2}"#,
        ),
        (
            r#"{"x":{"0":1,"1":2},"y":{"0":3,"1":4}}"#.to_owned(),
            "",
            r#"{"site":"a","x":1,"y":3} {"site":"a","x":2,"y":4}"#,
        ),
        (
            format!(r#"{{"schema":null,"payload":{event}}} null"#),
            "--key id --key site",
            r#"{"id":1,"op":"c","ts_ms":1,"site":"a"}"#,
        ),
    ] {
        let scratch = Scratch::new();
        scratch.write("a.json", json);
        scratch.ok(format!(
            "load db a.json --table t --tidy --from-path {{site}}.json {flags}"
        ));
        scratch.assert_exports(documents);
    }
}

#[test]
fn comments_and_trailing_commas_are_no_obstacle() {
    text(
        "{\"columns\": [\"a\", \"b\",], // names\n \"data\": [[1, [2, /* two */],], [3, \"[]\"]],}",
    )
    .assert_exports(r#"{"a":1,"b":[2]} {"a":3,"b":[]}"#);
}
