//! The type of a column where values are mixed, above all where a column has only one.

use parquet::record::Field;

use crate::support::Scratch;

/// Documents with the ids from `first` on, each with one of the values as its `x`.
fn documents(first: usize, values: &[&str]) -> String {
    let numbered = (first..).zip(values);
    numbered
        .map(|(id, value)| format!("{{\"id\":{id},\"x\":{value}}}\n"))
        .collect()
}

fn text(text: &str) -> Field {
    Field::Str(text.into())
}

/// `x` and `x__text`, which a Parquet load and `convert` must agree on.
#[track_caller]
fn in_parquet(values: &[&str]) -> [Vec<Field>; 2] {
    let columns = |scratch: &Scratch| ["x", "x__text"].map(|name| scratch.lake_column("t", name));
    let given = documents(0, values);
    let loaded = Scratch::new();
    loaded
        .write("t.jsonl", &given)
        .ok("load db t.jsonl --to parquet");
    loaded.assert_exports(&given);
    loaded.ok("verify db t.jsonl");
    let converted = Scratch::new();
    converted
        .write("t.jsonl", &given)
        .ok("load sqlite.db t.jsonl");
    converted.ok("convert sqlite.db db --to parquet");
    assert_eq!(columns(&converted), columns(&loaded));
    columns(&loaded)
}

#[test]
fn nan_has_no_say_in_a_type() {
    let wrapped = r#"{"$numberDouble":"NaN"}"#;
    assert_eq!(
        in_parquet(&["NaN", wrapped, "\"a\""]),
        [vec![text("a")], vec![]]
    );
    assert_eq!(in_parquet(&["NaN", "NaN", "7"])[0], [Field::Long(7)]);
    assert_eq!(in_parquet(&["NaN", "NaN", "true"])[0], [Field::Bool(true)]);
    for (flags, declared) in [
        ("", "TEXT"),
        ("--type x=text", "TEXT"),
        ("--type x=integer", "INTEGER"),
    ] {
        let scratch = Scratch::new();
        let given = documents(0, &["NaN", wrapped, "\"7\""]);
        scratch
            .write("t.jsonl", &given)
            .ok(format!("load db t.jsonl {flags}"));
        assert_eq!(
            scratch.query("SELECT type FROM pragma_table_info('t') WHERE name = 'x'"),
            [declared]
        );
        assert_eq!(scratch.query("SELECT x FROM t"), ["NULL", "NULL", "7"]);
        scratch.assert_exports(&given);
        scratch.assert_sound();
    }
}

#[test]
fn arrow_tables_have_the_same_types() {
    let json = r#"{"x":NaN,"n":1} {"x":NaN,"n":"2"} {"x":"a","n":"3"}"#;
    let made = denest::arrow_tables(
        [denest::Input::reader(json.as_bytes())],
        &Default::default(),
    );
    let schema = &made.unwrap().tables[0].schema;
    let data = schema
        .fields()
        .iter()
        .filter(|field| !field.name().starts_with("__"));
    let columns =
        Vec::from_iter(data.map(|field| format!("{} {}", field.name(), field.data_type())));
    assert_eq!(columns, ["x Utf8", "n Int64"]);
}

#[test]
fn a_string_that_spells_a_number_is_among_the_numbers() {
    assert_eq!(
        in_parquet(&[
            "1",
            "2",
            "10",
            r#""10""#,
            r#""-2.50""#,
            r#""007""#,
            r#""1e3""#
        ]),
        [
            [1.0, 2.0, 10.0, 10.0, -2.5].map(Field::Double).to_vec(),
            vec![text("007"), text("1e3")]
        ]
    );
    let wide = [r#""9007199254740993""#, "1"];
    assert_eq!(in_parquet(&wide)[0], [9007199254740993, 1].map(Field::Long));
    assert_eq!(in_parquet(&[wide[0], "0.5"])[0].len(), 2);
}

#[test]
fn strings_alone_and_codes_stay_text() {
    assert_eq!(in_parquet(&[r#""10""#])[0], [text("10")]);
    let postcodes = [
        r#""01234""#,
        r#""02345""#,
        r#""12345""#,
        r#""23456""#,
        "34567",
    ];
    assert_eq!(in_parquet(&postcodes)[0].len(), 4);
    for values in CODES {
        assert_eq!(in_parquet(values)[0], strings(values));
    }
    let amounts = ["10", r#""10""#, r#""12.50""#, r#""7""#];
    assert_eq!(
        in_parquet(&amounts)[0],
        [10.0, 10.0, 12.5, 7.0].map(Field::Double)
    );
}

/// Three strings that are no quantities, and then numbers.
const CODES: [&[&str]; 4] = [
    &[r#""1.10""#, r#""1.1""#, r#""1.20""#, "3"],
    &[r#""1""#, r#""1.0""#, r#""2""#, "3"],
    &[r#""10001""#, r#""10002""#, r#""02134""#, "10003", "10004"],
    &[r#""10001""#, r#""SW1A 1AA""#, r#""K1A 0B1""#, "10003"],
];

fn strings(codes: &[&str]) -> Vec<Field> {
    Vec::from_iter(codes[..3].iter().map(|code| text(code.trim_matches('"'))))
}

#[cfg(feature = "delta")]
mod delta {
    use super::*;

    /// Loads each batch as a file of its own.
    fn loaded(batches: &[&[&str]]) -> Scratch {
        let scratch = Scratch::new();
        let mut all = String::new();
        for (number, values) in batches.iter().enumerate() {
            let batch = documents(100 * number, values);
            scratch.write(&format!("t-{number}.jsonl"), &batch);
            scratch.ok(format!("load db t-{number}.jsonl --table t --to delta"));
            all += &batch;
            scratch.assert_exports(&all);
            scratch.ok("verify db");
        }
        scratch
    }

    fn data_columns(scratch: &Scratch) -> Vec<String> {
        let actions = scratch.commits("t").concat();
        let mut schemas = actions
            .iter()
            .filter_map(|action| action["metaData"]["schemaString"].as_str());
        let schema: serde_json::Value = serde_json::from_str(schemas.next_back().unwrap()).unwrap();
        let fields = schema["fields"].as_array().unwrap().iter();
        let columns =
            fields.map(|field| format!("{} {}", field["name"], field["type"]).replace('"', ""));
        columns.filter(|column| column.starts_with('x')).collect()
    }

    #[test]
    fn later_strings_join_the_numbers() {
        let scratch = loaded(&[&["10"], &[r#""10""#; 3]]);
        assert_eq!(scratch.lake_column("t", "x"), vec![Field::Long(10); 4]);
        assert_eq!(data_columns(&scratch), ["x long"]);
        assert_eq!(scratch.counts("load db t-1.jsonl"), [0, 0, 3, 0]);

        let scratch = loaded(&[
            &["1"],
            &[r#""9007199254740993""#],
            &[r#""0.10""#],
            &["9007199254740995"],
            &["null"],
        ]);
        assert_eq!(data_columns(&scratch), ["x double", "x__integer long"]);
    }

    #[test]
    fn a_few_numbers_do_not_take_a_column_from_its_strings() {
        for values in CODES {
            let (codes, numbers) = values.split_at(3);
            for batches in [[codes, numbers], [numbers, codes]] {
                assert_eq!(loaded(&batches).lake_column("t", "x"), strings(values));
            }
        }
        let numerals: &[&str] = &[r#""10001""#, r#""10002""#];
        assert_eq!(
            data_columns(&loaded(&[numerals, &["3", "4"]])),
            ["x string", "x__number long"]
        );
        assert_eq!(
            data_columns(&loaded(&[numerals, &["3", "4", "5"]])),
            ["x long"]
        );
    }

    #[test]
    fn strings_that_spell_numbers_join_those_in_a_sibling() {
        let marks: &[&str] = &[r#""n/a""#; 5];
        let numbers: &[&str] = &["1", r#""2""#, r#""3""#];
        for scratch in [
            loaded(&[&[marks, numbers].concat()]),
            loaded(&[marks, numbers]),
            loaded(&[marks, &numbers[..1], &numbers[1..2], &numbers[2..]]),
        ] {
            assert_eq!(
                scratch.lake_column("t", "x__number"),
                [1, 2, 3].map(Field::Long)
            );
        }
    }

    #[test]
    fn a_column_takes_the_type_of_most_values() {
        let first: &[&str] = &[r#""n/a""#, r#""n/a""#];
        assert_eq!(
            data_columns(&loaded(&[first, &["1.5"], &["2"]])),
            ["x string", "x__number double"]
        );
        let scratch = loaded(&[first, &["1.5"], &["2"], &["3"]]);
        assert_eq!(data_columns(&scratch), ["x double", "x__text string"]);
        let commits = scratch.commits("t").len();
        scratch
            .write("t-9.jsonl", documents(900, &["4"]))
            .ok("load db t-9.jsonl --table t");
        assert!(
            scratch.commits("t")[commits]
                .iter()
                .all(|action| action["remove"].is_null())
        );
        assert_eq!(
            data_columns(&loaded(&[&["NaN"], &["NaN", r#""a""#]])),
            ["x string"]
        );
    }

    #[test]
    fn a_replacement_is_not_bound_by_the_first_load() {
        let scratch = loaded(&[&[r#""n/a""#]]);
        scratch
            .write("t-0.jsonl", documents(0, &["5"]))
            .ok("load db t-0.jsonl --replace");
        assert_eq!(data_columns(&scratch), ["x long"]);
        scratch.ok("verify db t-0.jsonl");
    }

    #[test]
    fn a_key_that_is_stored_as_its_number_is_still_found() {
        let scratch = Scratch::new();
        let action = |name: &str, id: &str| format!("{{\"{name}\":{{\"_id\":{id}}}}}\n");
        let first =
            action("index", "1") + "{\"a\":1}\n" + &action("index", "\"2\"") + "{\"a\":2}\n";
        scratch.write("t.jsonl", first);
        scratch.ok("load db t.jsonl --to delta --envelope elasticsearch --key _id --deleted _action=delete");
        assert_eq!(scratch.lake_column("t", "_id"), [1, 2].map(Field::Long));
        scratch.write("t-2.jsonl", action("delete", "2"));
        assert_eq!(scratch.counts("load db t-2.jsonl --table t"), [0, 0, 0, 1]);
    }

    #[test]
    fn a_key_leaves_a_sibling_its_name() {
        let scratch = loaded(&[&["1", "2", r#""a""#]]);
        scratch.ok("load db t-0.jsonl --key id");
        assert_eq!(data_columns(&scratch), ["x long", "x__text string"]);
        scratch
            .write("t-1.jsonl", r#"{"id":7,"x":1,"x__text":true}"#)
            .ok("load db t-1.jsonl --table t");
        assert_eq!(
            data_columns(&scratch),
            ["x long", "x__text string", "x__text_2 boolean"]
        );
    }
}
