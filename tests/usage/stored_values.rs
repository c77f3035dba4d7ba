//! Values that need care on their way into a column, and rules that must not pass in silence.

use crate::support::{Scratch, assert_mentions, fixture};

fn loaded(documents: &str, flags: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch
        .write("t.json", documents)
        .ok(format!("load db t.json {flags}"));
    scratch
}

#[test]
fn mongo_dates_have_one_sortable_form() {
    let dates = [
        (r#"{"$numberLong":"0"}"#, "1970-01-01T00:00:00.000Z"),
        ("500", "1970-01-01T00:00:00.500Z"),
        (r#""1970-01-01T00:00:00.55Z""#, "1970-01-01T00:00:00.550Z"),
        (
            r#""2020-01-01T23:00:00.000-0500""#,
            "2020-01-02T04:00:00.000Z",
        ),
        (r#""2020-01-02T05:00:00.000Z""#, "2020-01-02T05:00:00.000Z"),
        (
            r#"{"$numberLong":"253402300799999"}"#,
            "9999-12-31T23:59:59.999Z",
        ),
    ];
    let documents: String = dates
        .iter()
        .rev()
        .map(|(date, _)| format!(r#"{{"at":{{"$date":{date}}}}}"#))
        .collect();
    let scratch = loaded(&documents, "");
    assert_eq!(
        scratch.query("SELECT at FROM t WHERE date(at) IS NOT NULL ORDER BY at"),
        dates.map(|date| date.1)
    );
    scratch.assert_exports(&documents);
    scratch.assert_sound();
}

#[test]
fn dates_of_format_1_still_verify() {
    let scratch = Scratch::new();
    scratch.execute(&std::fs::read_to_string(fixture("format-1/dates.sql")).unwrap());
    let documents = std::fs::read_to_string(fixture("format-1/dates.jsonl")).unwrap();
    scratch.assert_exports(&documents);
    scratch.assert_sound();
    assert_eq!(
        scratch
            .write("dates.jsonl", documents.replace(":5", ": 5"))
            .counts("load db dates.jsonl"),
        [0, 0, 4, 0]
    );
    scratch.assert_sound();
    scratch.ok("rebuild db dates");
    assert_eq!(
        scratch.query("SELECT count(*) FROM dates WHERE length(at) = 24"),
        ["4"]
    );
    scratch.assert_exports(&documents);
}

#[test]
fn what_is_stored_as_json_is_valid_json() {
    let first = r#"{"id":1,"a":[NaN,Infinity,-Infinity,null,9e999,"null\t"],"r":NaN,"r":1}"#;
    let scratch = loaded(first, "--keep-json a --history");
    assert_eq!(
        scratch.query("SELECT json_valid(a), json_valid(__exact__) FROM t"),
        ["1|1"]
    );
    assert_eq!(
        scratch.query("SELECT json_valid(value) FROM _denest_repeated_keys"),
        ["1"]
    );
    let exported = scratch.ok("export db");
    assert_eq!(exported.trim_end(), first.replace(r#""r":NaN,"#, ""));
    scratch.write("t.json", r#"{"id":1}"#).ok("load db t.json");
    assert_eq!(
        scratch.query("SELECT json_valid(json), json ->> 'id' FROM _denest_history"),
        ["1|1"]
    );
    assert_eq!(scratch.ok("export db --as-of 1"), exported);
}

#[test]
fn a_fraction_in_a_column_of_whole_numbers_is_not_ignored() {
    let scratch = loaded(r#"{"id":1,"price":2}"#, "--schema ignore");
    scratch
        .write("t.json", r#"{"id":1,"price":2.5}"#)
        .ok("load db t.json");
    assert_eq!(scratch.query("SELECT price FROM t"), ["2.5"]);
}

#[test]
fn an_ignored_value_never_wipes_a_stored_one() {
    for key in ["", "--key id"] {
        let stored = r#"{"id":1,"price":2,"items":[{"n":1}]} {"id":2,"price":null}"#;
        let scratch = loaded(stored, &format!("--schema ignore {key}"));
        for (old, new) in [(":2,\"items", ":\"n/a\",\"items"), ("\"n\":1", "\"n\":[1]")] {
            let message = scratch
                .write("t.json", stored.replace(old, new))
                .fails(3, "load db t.json");
            assert_mentions(&message, &["t.json:1", "--schema evolve"]);
            scratch.assert_exports(stored);
        }
        scratch
            .write("t.json", stored.replace("null", "\"n/a\""))
            .ok("load db t.json");
    }
}

#[test]
fn the_newer_of_map_and_no_map_counts() {
    let is_map = "SELECT count(*) FROM pragma_table_info('m') WHERE name = '__key__'";
    for (older, newer, expected) in [
        ("--no-map m", "--map m", "1"),
        ("--map m", "--no-map m", "0"),
    ] {
        let scratch = loaded(r#"{"id":0}"#, older);
        scratch
            .write("t.json", r#"{"id":1,"m":{"a":1}}"#)
            .ok(format!("load db t.json {newer}"));
        assert_eq!(scratch.query(is_map), [expected]);
        let scratch = loaded(r#"{"m":{"a":1}}"#, &format!("{older} {newer}"));
        assert_eq!(scratch.query(is_map), [expected]);
    }
}

#[test]
fn a_rule_that_has_no_effect_is_reported() {
    let document = r#"{"list":[{"a":1}],"o":{"a":1},"n":1}"#;
    for rule in [
        "--flatten list",
        "--flatten n",
        "--flatten .",
        "--map n",
        "--share n",
        "--type o=text",
        "--map o --no-map *",
    ] {
        let notes = Scratch::new()
            .write("t.json", document)
            .report(format!("load db t.json {rule}"))["notes"]
            .clone();
        assert_mentions(
            &notes.to_string(),
            &[rule.split(" --").next().unwrap(), "no effect"],
        );
    }
}
