//! Dates, timestamps and decimals: detected or asked for, in each destination and over several loads.

use parquet::record::Field;

use crate::support::{Scratch, assert_mentions};

const LAKES: &[&str] = &[
    "parquet",
    #[cfg(feature = "delta")]
    "delta",
];

/// 2026-03-01 10:00:00 UTC.
const TEN: i64 = 1_772_359_200_000_000;
const TIME: &str = r#""2026-03-01T11:00:00+01:00""#;

fn destinations() -> impl Iterator<Item = &'static str> {
    LAKES.iter().copied().chain(["sqlite"])
}

/// Documents with the ids from `first` on, each with one of the values as its `x`.
fn documents(first: usize, values: &[&str]) -> String {
    let numbered = (first..).zip(values);
    numbered
        .map(|(id, value)| format!("{{\"id\":{id},\"x\":{value}}}\n"))
        .collect()
}

/// Loads the values into the table `t`, which must then give them back as they are spelled.
#[track_caller]
fn loaded(values: &[&str], flags: &str) -> Scratch {
    let scratch = Scratch::new();
    let given = documents(0, values);
    scratch
        .write("t.jsonl", &given)
        .ok(format!("load db t.jsonl {flags}"));
    assert_eq!(scratch.ok("export db"), given, "{flags}");
    scratch.ok("verify db t.jsonl");
    scratch
}

/// The type that `schema` shows for a column.
fn type_of(scratch: &Scratch, column: &str) -> String {
    let schema = scratch.ok("schema db");
    let lines = schema
        .lines()
        .map(|line| line.trim_start_matches(['│', ' ']));
    let mut types = lines.filter_map(|line| {
        line.strip_prefix(&format!("{column} "))?
            .split_whitespace()
            .next()
    });
    types.next().unwrap_or_default().to_owned()
}

fn instants(offsets: &[i64]) -> Vec<Field> {
    offsets
        .iter()
        .map(|offset| Field::TimestampMicros(TEN + offset))
        .collect()
}

#[test]
fn every_usual_spelling_is_an_instant_and_costs_its_row_nothing() {
    let values = [
        TIME,
        r#""2026-03-01 10:00Z""#,
        r#""2026-03-01t10:00:00.25z""#,
        r#""2026-03-01T10:00:00.000-00:00""#,
        r#""2026-03-01T04:30:00.000001999-0530""#,
        r#""2026-03-01T09:59:60+00""#,
        r#"{"$date":"2026-03-01T10:00:00.001Z"}"#,
        r#""""#,
        "null",
    ];
    for to in LAKES {
        let scratch = loaded(&values, &format!("--to {to}"));
        assert_eq!(
            scratch.lake_column("t", "x"),
            instants(&[0, 0, 250_000, 0, 1, -1_000_000, 1000])
        );
        assert_eq!(scratch.lake_column("t", "x__nanos"), [Field::Long(999)]);
        assert_eq!(scratch.lake_column("t", "__exact__"), []);
        assert_eq!(type_of(&scratch, "x__text"), "");
    }
}

#[test]
fn a_column_is_detected_only_if_all_its_values_are_of_one_kind() {
    let local = r#""2026-03-01T10:00:00""#;
    for (values, in_parquet, in_delta) in [
        (
            &[r#""0001-01-01""#, r#""9999-12-31""#, r#""""#][..],
            "DATE",
            "DATE",
        ),
        (
            &[
                r#"{"$date":{"$numberLong":"-5"}}"#,
                r#""9999-12-31T23:59:59Z""#,
            ],
            "TIMESTAMP",
            "TIMESTAMP",
        ),
        (&[local], "TIMESTAMP_NTZ", "STRING"),
        (&[local, TIME], "STRING", "STRING"),
        (&[r#""2026-03-01""#, TIME], "STRING", "STRING"),
        (&[TIME, TIME, "0"], "STRING", "STRING"),
        (&[TIME, r#""2026-02-30T10:00:00Z""#], "STRING", "STRING"),
        (&[r#""2026-10""#], "STRING", "STRING"),
        (&[r#""20260301""#], "STRING", "STRING"),
        (&[r#""""#], "STRING", "STRING"),
    ] {
        for (to, expected) in LAKES.iter().zip([in_parquet, in_delta]) {
            assert_eq!(
                type_of(&loaded(values, &format!("--to {to}")), "x"),
                expected,
                "{values:?}"
            );
        }
        let converted = Scratch::new();
        converted
            .write("t.jsonl", documents(0, values))
            .ok("load sqlite.db t.jsonl");
        converted.ok("convert sqlite.db db --to parquet");
        assert_eq!(
            converted.lake_column("t", "x"),
            loaded(values, "--to parquet").lake_column("t", "x")
        );
    }
}

#[test]
fn detection_can_be_turned_off_until_a_rebuild_turns_it_on() {
    for to in LAKES {
        assert_eq!(
            type_of(&loaded(&[TIME], &format!("--to {to} --type x=text")), "x"),
            "STRING"
        );
        let scratch = loaded(&[TIME], &format!("--to {to} --dates text"));
        scratch.ok("rebuild db t");
        assert_eq!(type_of(&scratch, "x"), "STRING");
        scratch.ok("rebuild db t --dates detect");
        assert_eq!(scratch.lake_column("t", "x"), instants(&[0]));
        scratch.assert_exports(&documents(0, &[TIME]));
    }
    for (load, convert, expected) in [
        ("", "", "timestamptz"),
        ("", "--dates text", "text"),
        ("--dates text", "", "text"),
        ("--type x=text", "", "text"),
        ("--dates text", "--dates detect", "timestamptz"),
        ("--type x=timestamp", "--dates text", "timestamptz"),
    ] {
        let script = loaded(&[TIME], load).ok(format!("convert db - --to postgres {convert}"));
        assert_mentions(&script, &[&format!("\"x\" {expected}")]);
    }
}

#[test]
fn lists_flattened_objects_and_copies_are_detected_and_ids_do_not_change() {
    let given = format!(
        "{{\"at\":{TIME},\"in\":{{\"at\":{TIME}}},\"list\":[{TIME},null,\"\"],\"pair\":[{TIME},{TIME}]}}\n"
    );
    for to in LAKES {
        let [detected, text] = ["detect", "text"].map(|dates| {
            let scratch = Scratch::new();
            let rules = "--key at --newest in.at --flatten in --carry at --spread pair";
            scratch
                .write("t.jsonl", &given)
                .ok(format!("load db t.jsonl --to {to} {rules} --dates {dates}"));
            assert_eq!(scratch.ok("export db"), given);
            scratch.ok("verify db t.jsonl");
            scratch
        });
        for (table, column) in [
            ("t", "at"),
            ("t", "in_at"),
            ("t", "pair_1"),
            ("list", "value"),
        ] {
            assert_eq!(detected.lake_column(table, column), instants(&[0]));
            assert_eq!(
                detected.lake_column(table, "__id__"),
                text.lake_column(table, "__id__")
            );
        }
        assert_eq!(detected.lake_column("list", "at"), instants(&[0; 3]));
    }
}

#[test]
fn cells_of_a_csv_file_are_detected_and_converted() {
    let scratch = Scratch::new();
    scratch.write("t.csv", "at,day,epoch,net\n2026-03-01 10:00:00Z,2026-03-01,1772359200,19.90\n,,n/a,12345678901234567.89\n");
    scratch.ok("load db t.csv --to parquet --type epoch=timestamp:s --type net=decimal(20,2)");
    let types = ["at", "day", "epoch", "net"].map(|column| type_of(&scratch, column));
    assert_eq!(types, ["TIMESTAMP", "DATE", "TIMESTAMP", "DECIMAL(20,2)"]);
    assert_eq!(scratch.lake_column("t", "epoch"), instants(&[0]));
    assert_eq!(
        scratch.lake_column("t", "net")[1].to_string(),
        "12345678901234567.89"
    );
    scratch.ok("verify db t.csv");
}

#[test]
fn a_rule_reads_other_spellings_and_export_has_each_as_it_came() {
    let usual = [
        TIME,
        "1772359200",
        r#""1772359200""#,
        "1772359200.0",
        r#""/Date(1772359200000)/""#,
        r#""Sun, 01 Mar 2026 11:00:00 +0100""#,
        r#""Sun, 1 Mar 2026 05:00:00 -0500""#,
        r#""Sun, 01 Mar 2026 10:00:00 GMT""#,
        r#""Sun Mar 01 10:00:00 +0000 2026""#,
        r#"{"$date":"2026-03-01T10:00:00.000Z"}"#,
    ];
    let unusual = [
        "1.7723592e9",
        "1772359200.0000002",
        r#""/Date(1772359200000+0100)/""#,
        r#""1 Mar 2026 05:00 EST""#,
        r#"" 20260301T110000,0+01""#,
        r#""2026-03-01 11:00:00 +0100""#,
        r#""2026-03-01 10:00:00.0 UTC""#,
        r#""2026-03-01T11:00:00+01:00[Europe/Oslo]""#,
        r#"{"$date":1772359200000}"#,
        r#"{"$numberLong":"1772359200"}"#,
    ];
    let values = [&usual[..], &unusual, &[r#""""#, "null"]].concat();
    let scratch = loaded(&values, "--type x=timestamp:s");
    let stored =
        scratch.query("SELECT x, datetime(x), count(*), count(__exact__) FROM t GROUP BY x");
    assert_eq!(
        stored,
        [
            "NULL|NULL|2|0",
            "2026-03-01T10:00:00+00:00|2026-03-01 10:00:00|20|10"
        ]
    );
    for to in LAKES {
        let scratch = loaded(&values, &format!("--to {to} --type x=timestamp:s"));
        assert_eq!(scratch.lake_column("t", "x"), instants(&[0; 20]));
    }
}

#[test]
fn each_type_has_its_text_in_sqlite_and_comes_back_from_every_destination() {
    for (asked, value, stored) in [
        (
            "timestamp:ms",
            "1772359200250",
            "2026-03-01T10:00:00.250+00:00",
        ),
        ("timestamp:us", "-1", "1969-12-31T23:59:59.999999+00:00"),
        (
            "timestamp:ns",
            "1772359200000000001",
            "2026-03-01T10:00:00.000000001+00:00",
        ),
        (
            "timestamp",
            r#""2026-03-01T10:00:00.1234567Z""#,
            "2026-03-01T10:00:00.123456700+00:00",
        ),
        (
            "timestamp:local",
            r#""2026-03-01 10:00""#,
            "2026-03-01T10:00:00",
        ),
        ("timestamp:local", r#""2026-03-01""#, "2026-03-01T00:00:00"),
        ("timestamp:try", r#""soon""#, "soon"),
        ("timestamp:try", "7", "7"),
        ("date", "20260301", "2026-03-01"),
        ("date", r#""2026-03-01T00:00:00+02:00""#, "2026-03-01"),
        ("decimal(5,2)", r#""-0.50""#, "-0.5"),
        ("decimal(5,2)", r#""-0.00""#, "0.0"),
        ("decimal(1)", "7", "7.0"),
        (
            "decimal(19,0)",
            "1234567890123456800",
            "1234567890123456800",
        ),
        (
            "decimal(38,20)",
            r#""0.12345678901234567800""#,
            "0.123456789012345678",
        ),
        ("decimal(20,2)", r#"{"$numberDecimal":"1.10"}"#, "1.1"),
    ] {
        for to in destinations() {
            let scratch = loaded(&[value], &format!("--to {to} --type x={asked}"));
            if to == "sqlite" {
                assert_eq!(scratch.query("SELECT x FROM t"), [stored]);
            }
        }
    }
}

#[test]
fn nothing_is_rounded_or_guessed() {
    for (asked, value, why) in [
        ("decimal(5,2)", "1.005", "rounded"),
        ("decimal(5,2)", "1000", "too many digits"),
        ("decimal(5,2)", "Infinity", ""),
        ("timestamp", r#""2026-03-01T10:00:00""#, "no offset"),
        ("timestamp", "1772359200", "timestamp:s"),
        ("timestamp", r#""Sun, 01 Mar 2026 10:00:00 CET""#, ""),
        ("timestamp:s", "1772359200250", "years 1 to 9999"),
        ("timestamp:local", TIME, "has an offset"),
        ("timestamp:local", r#""2026-03-01T10:00[Europe/Oslo]""#, ""),
        ("date", TIME, "time of day"),
    ] {
        let scratch = Scratch::new();
        scratch.write("t.jsonl", documents(0, &["null", value]));
        let message = scratch.fails(1, format!("load db t.jsonl --type x={asked}"));
        assert_mentions(
            &message,
            &["t.jsonl:2", &format!("will not convert to {asked}"), why],
        );
    }
    for asked in ["decimal", "decimal(39,2)", "decimal(2,3)", "timestamp:days"] {
        let message = Scratch::new().fails(2, format!("load db t.jsonl --type x={asked}"));
        assert_mentions(&message, &["decimal(P,S)"]);
    }
}

#[test]
fn money_keeps_its_digits_in_parquet_whether_loaded_or_converted() {
    let rules = "type = { net = \"decimal(10,2)\", gross = \"decimal(18,2)\", balance = \"DECIMAL(20, 2)\" }";
    for commands in [
        &["load db t.jsonl --rules r.toml --to parquet"][..],
        &[
            "load sqlite.db t.jsonl --rules r.toml",
            "convert sqlite.db db --to parquet",
        ],
    ] {
        let scratch = Scratch::new();
        scratch
            .copy("cases/68-money-decimals.jsonl", "t.jsonl")
            .write("r.toml", rules);
        commands.iter().for_each(|&command| _ = scratch.ok(command));
        let shown = |column| {
            Vec::from_iter(
                scratch
                    .lake_column("t", column)
                    .iter()
                    .map(Field::to_string),
            )
        };
        assert_eq!(shown("gross"), ["19.90", "100.00", "5.05"]);
        assert_eq!(shown("balance")[0], "12345678901234567.89");
    }
}

#[test]
fn paths_with_other_rules_can_share_a_column() {
    let given = "{\"a\":{\"in\":{\"n\":1.25,\"t\":0}},\"b\":{\"in\":{\"n\":\"1234.5\",\"t\":\"2026-03-01\"}},\"c\":{\"in\":{\"n\":\"x\",\"t\":1}}}\n";
    for to in destinations() {
        let scratch = Scratch::new();
        let rules = "--type a.in.n=decimal(3,2) --type b.in.n=decimal(5,1) --type a.in.t=timestamp:s --type b.in.t=date";
        scratch
            .write("t.jsonl", given)
            .ok(format!("load db t.jsonl --to {to} --no-map ** {rules}"));
        assert_eq!(scratch.ok("export db"), given);
        scratch.ok("verify db t.jsonl");
        assert_eq!(type_of(&scratch, "n") == "DECIMAL(6,2)", to != "sqlite");
    }
}

#[test]
fn another_unit_for_stored_values_takes_a_rebuild() {
    let scratch = loaded(&["1000"], "--type x=timestamp:s");
    let message = scratch.fails(3, "load db t.jsonl --type x=timestamp:ms");
    scratch.paste(&message, "rebuild");
    assert_eq!(
        scratch.query("SELECT x FROM t"),
        ["1970-01-01T00:00:01+00:00"]
    );
    scratch.assert_sound();
}

#[test]
fn an_edited_time_is_found() {
    for edit in [
        "'2026-03-01T10:00:00.500+00:00'",
        "'2026-03-02T10:00:00+00:00'",
        "'never'",
        "NULL",
    ] {
        let scratch = loaded(&[TIME], "--type x=timestamp");
        scratch.execute(&format!("UPDATE t SET x = {edit}"));
        assert_ne!(scratch.run("verify db").status, Some(0), "{edit}");
        scratch.ok("load db t.jsonl --repair");
        scratch.assert_sound();
    }
}

#[test]
fn tidy_makes_timestamps_sort_in_sqlite_and_takes_any_later_value() {
    let alike = [r#""2026-03-01T10:00:00Z""#, r#""2026-03-01T09:00:00Z""#];
    assert_eq!(
        loaded(&alike, "--tidy").query("SELECT min(x) FROM t"),
        ["2026-03-01T09:00:00Z"]
    );
    for other in [
        r#""2026-03-01T09:30:00-01:00""#,
        r#""2026-03-01T10:00:00.5Z""#,
    ] {
        let scratch = loaded(&[other, alike[0]], "--tidy --key id");
        assert_eq!(scratch.query("SELECT id FROM t ORDER BY x"), ["1", "0"]);
        scratch
            .write("t.jsonl", documents(2, &[r#""soon""#, "7"]))
            .ok("load db t.jsonl");
        assert_eq!(scratch.query("SELECT x FROM t WHERE id > 1"), ["soon", "7"]);
        scratch.assert_sound();
        let newest = loaded(&[other, alike[0]], "--tidy --key id --newest x");
        assert_eq!(newest.query("SELECT id FROM t ORDER BY x"), ["1", "0"]);
        for flags in ["--tidy --dates text", "--tidy --type x=text"] {
            assert_eq!(
                loaded(&[other, alike[0]], flags).query("SELECT x FROM t WHERE id = 1"),
                ["2026-03-01T10:00:00Z"]
            );
        }
    }
}

#[test]
fn under_freeze_no_column_changes_its_type() {
    for to in destinations() {
        let again = format!(
            "load db t.jsonl {}",
            if to == "parquet" { "--replace" } else { "" }
        );
        let mut cases = vec![
            ("1", "2", "1.5"),
            ("1.5", "2", "9007199254740993"),
            ("1", "9007199254740993", "100000000000000000000"),
        ];
        if to != "sqlite" {
            cases.extend([
                (TIME, r#""""#, r#""soon""#),
                (TIME, r#""2027-01-01 00:00Z""#, r#""2026-03-01""#),
            ]);
        }
        for (first, fitting, other) in cases {
            let scratch = loaded(&[first], &format!("--to {to} --key id --schema freeze"));
            let before = type_of(&scratch, "x");
            let message = scratch
                .write("t.jsonl", documents(0, &[other]))
                .fails(3, again.clone());
            assert_mentions(&message, &["new type in t.x"]);
            scratch
                .write("t.jsonl", documents(0, &[fitting]))
                .ok(again.clone());
            assert_eq!(type_of(&scratch, "x"), before, "{to} {fitting}");
            scratch.ok("verify db t.jsonl");
            scratch
                .write("t.jsonl", documents(0, &[other]))
                .ok(format!("{again} --schema evolve"));
        }
    }
}

#[test]
fn arrow_tables_have_timestamps() {
    let json = documents(0, &[TIME]);
    let made = denest::arrow_tables(
        [denest::Input::reader(json.as_bytes())],
        &Default::default(),
    )
    .unwrap();
    let field = made.tables[0].schema.field_with_name("x").unwrap();
    let expected =
        arrow_schema::DataType::Timestamp(arrow_schema::TimeUnit::Microsecond, Some("UTC".into()));
    assert_eq!(*field.data_type(), expected);
}

#[cfg(feature = "delta")]
mod later_loads {
    use super::*;
    use crate::in_process::load_on_cluster;

    #[test]
    fn misfits_go_to_siblings_however_many_they_are() {
        let later = [
            r#""soon""#,
            r#""never""#,
            r#""2026-03-01""#,
            "5",
            r#""2026-03-01T10:00:00.000000007Z""#,
        ];
        for flags in ["", "--dates text", "--schema ignore"] {
            let scratch = loaded(&[TIME], "--to delta --key id");
            scratch
                .write("t.jsonl", documents(1, &later))
                .ok(format!("load db t.jsonl {flags}"));
            assert_eq!(scratch.lake_column("t", "x"), instants(&[0, 0]));
            assert_eq!(scratch.lake_column("t", "x__text").len(), 3);
            assert_eq!(scratch.lake_column("t", "x__nanos"), [Field::Long(7)]);
            scratch.ok("verify db t.jsonl");
            scratch.ok("rebuild db t");
            assert_eq!(type_of(&scratch, "x"), "STRING");
        }
    }

    #[test]
    fn a_stored_column_keeps_its_type_when_its_rows_are_written_again() {
        for (first, then, kept) in [
            ("text", "detect", "STRING"),
            ("detect", "text", "TIMESTAMP"),
        ] {
            let scratch = loaded(&[TIME], &format!("--to delta --dates {first}"));
            scratch.write("t.jsonl", documents(0, &[TIME, TIME]));
            scratch.ok(format!("load db t.jsonl --key id --dates {then}"));
            assert_eq!(
                [type_of(&scratch, "x"), type_of(&scratch, "x__text")],
                [kept, ""]
            );
            scratch.ok("verify db t.jsonl");
        }
        let message = loaded(&[TIME], "--to delta").fails(3, "load db t.jsonl --type x=text");
        assert_mentions(&message, &["denest rebuild"]);
    }

    #[test]
    fn a_column_of_nulls_takes_the_type_of_its_first_values() {
        let scratch = loaded(&["null"], "--to delta --key id");
        let said = scratch
            .write("t.jsonl", documents(1, &[TIME]))
            .ok("load db t.jsonl");
        assert_mentions(&said, &["TIMESTAMP"]);
        assert_eq!(scratch.lake_column("t", "x"), instants(&[0]));
        scratch.assert_exports(&documents(0, &["null", TIME]));
    }

    #[test]
    fn under_freeze_neither_numerals_nor_votes_change_a_type() {
        let scratch = loaded(&["1", "2", r#""3""#], "--to delta --key id --schema freeze");
        let later = [r#""1.5""#, r#""a""#, r#""b""#, r#""c""#, r#""d""#];
        scratch
            .write("t.jsonl", documents(3, &later))
            .ok("load db t.jsonl");
        assert_eq!(type_of(&scratch, "x"), "BIGINT");
        scratch.ok("verify db t.jsonl");
    }

    #[test]
    fn a_timestamp_is_as_likely_a_key_as_in_sqlite() {
        let readings = |value| {
            String::from_iter((10..40).map(|minute| {
                format!(
                    "{{\"slug\":\"2026-03-01T10:{minute}:00Z\",\"a\":1,\"b\":2,\"c\":{value}}}\n"
                )
            }))
        };
        let [in_sqlite, in_delta] = ["sqlite", "delta"].map(|to| {
            let scratch = Scratch::new();
            scratch
                .write("a.jsonl", readings(1))
                .ok(format!("load db a.jsonl --table t --to {to}"));
            scratch
                .write("b.jsonl", readings(2))
                .fails(3, "load db b.jsonl --table t")
        });
        assert_mentions(&in_sqlite, &["--key slug"]);
        assert_eq!(in_delta, in_sqlite);
    }

    #[test]
    fn a_cluster_detects_and_keeps_a_frozen_type() {
        let scratch = Scratch::new();
        let load = |flags: &str| {
            load_on_cluster(
                &scratch,
                "db",
                &format!("t.jsonl --table=t --key=id{flags}"),
            )
        };
        scratch.write("t.jsonl", documents(0, &[TIME, r#""2026-03-01 10:00Z""#]));
        load("").unwrap();
        scratch.write("t.jsonl", documents(2, &[r#""soon""#, TIME]));
        load("").unwrap();
        assert_eq!(scratch.lake_column("t", "x"), instants(&[0; 3]));
        scratch.ok("verify db t.jsonl");
        scratch.ok("load db t.jsonl --schema freeze");
        scratch.write("t.jsonl", documents(0, &[TIME, "1"]));
        assert_mentions(&load(" --replace").unwrap_err().to_string(), &["frozen"]);
    }
}
