//! `--pivot`, and the typed values of GA4 and OpenTelemetry.

use crate::support::{DATA_TABLES, Output, Scratch, assert_mentions};
use crate::tidy_cases::{case, chosen, text};

const TAGGED: &str = r#"{"id":1,"Tags":[{"Key":"Name","Value":"web"},{"Key":"Owner","Value":"ada@example.org"}]}
    {"id":2,"Tags":[{"Key":"Owner","Value":"lin@example.org"},{"Key":"Name","Value":"db"}]}"#;

fn loaded(json: &str, flags: &str) -> (Scratch, String) {
    let scratch = Scratch::new();
    scratch.write("t.json", json);
    let output = with_mask_key(&scratch, &format!("load db t.json {flags}"));
    assert_eq!(output.status, Some(0), "{output:#?}");
    (scratch, output.stdout)
}

fn with_mask_key(scratch: &Scratch, arguments: &str) -> Output {
    let mut command = scratch.command(arguments);
    command
        .env("DENEST_MASK_KEY", "key")
        .output()
        .unwrap()
        .into()
}

fn has_an_address(scratch: &Scratch) -> bool {
    String::from_utf8_lossy(&std::fs::read(scratch.path("db")).unwrap()).contains("@example.org")
}

#[test]
fn ga4_parameters_are_columns_of_numbers() {
    let scratch = case("73-ga4-params.jsonl", "");
    assert_eq!(scratch.query(DATA_TABLES), ["t"]);
    assert_eq!(
        scratch.query("SELECT event_params_engagement_time_msec, event_params_value FROM t ORDER BY event_timestamp"),
        ["900|NULL", "12000|12.5", "NULL|8.0"]
    );
}

#[test]
fn opentelemetry_attributes_are_columns() {
    let scratch = case("74-otlp-spans.jsonl", "");
    assert_eq!(
        scratch.query(r#"SELECT "attributes_http.status_code" + 0, typeof("attributes_http.status_code") FROM spans ORDER BY spanId"#),
        ["200|integer", "NULL|null", "503|integer"]
    );
    assert_eq!(
        scratch.query(
            r#"SELECT r."resource_attributes_service.name" FROM resourceSpans r ORDER BY 1"#
        ),
        ["stock", "till"]
    );
}

#[test]
fn every_typed_value_is_plain() {
    for (typed, plain) in [
        (
            r#"{"string_value":null,"int_value":"9","float_value":null,"double_value":null}"#,
            "9",
        ),
        (r#"{"string_value":null,"int_value":null}"#, "null"),
        ("{}", "{}"),
        (
            r#"{"string_value":"a","set_timestamp_micros":"17"}"#,
            r#"{"value":"a","set_timestamp_micros":17}"#,
        ),
        (
            r#"{"arrayValue":{"values":[{"intValue":"1"},{"boolValue":true},{}]}}"#,
            "[1,true,null]",
        ),
        (
            r#"{"kvlistValue":{"values":[{"key":"a","value":{"doubleValue":1.5}}]}}"#,
            r#"{"a":1.5}"#,
        ),
        (r#"{"kvlistValue":{}}"#, "{}"),
    ] {
        let (scratch, report) = loaded(&format!(r#"{{"v":{typed}}}"#), "--unwrap v");
        scratch.assert_exports(&format!(r#"{{"v":{plain}}}"#));
        assert!(!report.contains("did not fit"), "{report}");
    }
    for odd in [
        r#"{"v":{"string_value":"a","int_value":"1"}}"#,
        r#"{"v":{"intValue":"many"}}"#,
    ] {
        let (scratch, report) = loaded(odd, "--unwrap v");
        scratch.assert_exports(odd);
        assert_mentions(&report, &["1 value did not fit"]);
    }
}

#[test]
fn repeated_names_other_fields_and_odd_pairs_lose_nothing() {
    let odd =
        r#"{"p":[{"k":"a","v":1},{"k":"b","v":2},{"v":3}]} {"p":[{"k":"a","v":1},7]} {"p":"none"}"#;
    let given = r#"{"p":[{"k":"a","v":1},{"k":"b","v":2,"unit":"m"},{"k":"a","v":3},{"k":4}]} {"p":[]} {"p":null}"#;
    let pivoted = r#"{"p":{"a":[1,3],"b":{"v":2,"unit":"m"},"4":null}} {"p":{}} {"p":null}"#;
    let (scratch, report) = loaded(&format!("{given} {odd}"), "--pivot p=k:v");
    scratch.assert_exports(&format!("{pivoted} {odd}"));
    assert_mentions(&report, &["3 values did not fit --pivot p=k:v"]);
    scratch.assert_sound();
}

#[test]
fn names_that_are_data_make_a_map() {
    let json = r#"{"id":1,"p":[{"k":"2026-01-01","v":1},{"k":"2026-01-02","v":2}]}"#;
    let (scratch, _) = loaded(json, "--pivot p=k:v --tidy");
    scratch.write(
        "more.json",
        r#"{"id":2,"p":[{"k":"2026-01-01","v":3},{"k":"2026-01-01","v":4}]}"#,
    );
    scratch.ok("load db more.json --table t");
    assert_eq!(
        scratch.query("SELECT __key__, sum(value) FROM p GROUP BY 1"),
        ["2026-01-01|8", "2026-01-02|2"]
    );
}

#[test]
fn tags_are_columns_where_their_names_recur() {
    assert_eq!(
        text(TAGGED).query("SELECT Tags_Name FROM t ORDER BY id"),
        ["web", "db"]
    );
    for json in [
        r#"{"Tags":[{"Key":"a","Value":"1"},{"Key":"b","Value":"2"}]} {"Tags":[{"Key":"c","Value":"3"}]}"#,
        r#"{"Tags":[{"Key":"a","Value":"1"},{"Key":"a","Value":"2"},{"Key":"a","Value":"3"}],"id":1}"#,
        &TAGGED.replace("Tags", "headers"),
    ] {
        let (scratch, _) = loaded(json, "--tidy");
        scratch.assert_exports(json);
    }
}

#[test]
fn other_rules_name_a_pair_as_a_field() {
    // One document gives no evidence, so only the other rule makes `--tidy` pivot it.
    let json = TAGGED.lines().next().unwrap();
    for pivot in ["--pivot Tags=Key:Value", "--tidy"] {
        for rule in [
            "--mask Tags.Owner",
            "--exclude Tags.Owner",
            "--only id --only Tags.Name",
        ] {
            let (scratch, _) = loaded(json, &format!("{pivot} {rule}"));
            assert!(!has_an_address(&scratch), "{pivot} {rule}");
            assert_mentions(&scratch.ok("export db"), &[r#""Name":"web""#]);
        }
        let (scratch, _) = loaded(json, &format!("{pivot} --key Tags.Name"));
        scratch.write("t.json", json.replace("ada", "sam"));
        assert_eq!(scratch.counts("load db t.json"), [0, 1, 0, 0]);
    }
}

#[test]
fn a_rule_for_the_fields_of_pairs_is_never_passed_by() {
    for rule in [
        "--mask Tags.Value",
        "--mask **.Value",
        "--exclude Tags.Value",
        "--only Tags.Key",
        "--mask Tags.*",
    ] {
        let (scratch, report) = loaded(TAGGED, &format!("--tidy {rule}"));
        assert!(
            !chosen(&report).contains("--pivot") && !has_an_address(&scratch),
            "{report}"
        );
    }
    let scratch = Scratch::new();
    scratch.write("t.json", TAGGED);
    for rule in [
        "--mask Tags.Value",
        "--exclude **.Value",
        "--only Tags.Key",
        "--unwrap Tags.* --mask Tags.Owner.string_value",
    ] {
        let refusal = scratch.fails(2, format!("load db t.json --pivot Tags=Key:Value {rule}"));
        assert_mentions(&refusal, &["takes apart", "'Tags.*'"]);
    }
}

#[test]
fn a_secret_in_a_list_that_does_not_fit_makes_its_document_bad() {
    let odd = r#"{"id":3,"Tags":[{"Key":"Owner","Value":"sam@example.org"},{"Value":"x"}]}
        {"id":4,"Tags":{"Key":"Owner","Value":"kim@example.org"}}
        {"id":5,"Tags":"[{\"Key\":\"Owner\",\"Value\":\"eve@example.org\"}]"}"#;
    for pivot in ["--pivot Tags=Key:Value", "--tidy"] {
        for rule in ["--mask", "--exclude"] {
            let flags = format!("{pivot} {rule} Tags.Owner --skip-bad");
            let (scratch, _) = loaded(&format!("{TAGGED}\n{odd}"), &flags);
            assert!(!has_an_address(&scratch), "{flags}");
            assert_eq!(
                scratch.query("SELECT id FROM t WHERE id <= 4 ORDER BY 1"),
                ["1", "2"]
            );
        }
    }
}

#[test]
fn a_rebuild_pivots_and_masks_what_is_stored_and_its_history() {
    let (scratch, _) = loaded(TAGGED, "--key id --history");
    scratch.write("t.json", TAGGED.replace("web", "www"));
    scratch.ok("load db t.json");
    let rules = "--pivot Tags=Key:Value --mask Tags.Owner";
    assert_eq!(
        with_mask_key(&scratch, &format!("load db t.json {rules}")).status,
        Some(3)
    );
    assert_eq!(
        with_mask_key(&scratch, &format!("rebuild db t {rules}")).status,
        Some(0)
    );
    assert!(!has_an_address(&scratch));
    assert_mentions(
        &with_mask_key(&scratch, "load db t.json").stdout,
        &["2 unchanged"],
    );
    scratch.assert_sound();
}

#[test]
fn the_two_fields_are_required() {
    let scratch = Scratch::new();
    scratch.write("t.json", r#"{"p":[{"a:b":"x","c":1}]}"#);
    for rule in ["p", "p=k", "p=k:", "p=k:k", "p=k:v.w", "p=a:b:c"] {
        let refusal = scratch.fails(2, format!("load db t.json --pivot {rule}"));
        assert_mentions(&refusal, &["expected PATH=NAME:VALUE"]);
    }
    scratch.ok(["load", "db", "t.json", "--pivot", r#"p="a:b":c"#]);
    scratch.assert_exports(r#"{"p":{"x":1}}"#);
}
