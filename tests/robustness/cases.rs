//! Each file of `fixtures/cases` shows a kind of fault that loaders are known for.

use crate::checks::{assert_reads, loaded, refusal};
use crate::support::{Scratch, assert_mentions, fixture};

fn bytes(case: &str) -> Vec<u8> {
    std::fs::read(fixture("cases").join(case)).unwrap()
}

fn text(case: &str) -> String {
    String::from_utf8(bytes(case)).unwrap()
}

/// The case exports equal, and loading it again changes nothing.
#[track_caller]
fn round_trip(case: &str, flags: &str) -> Scratch {
    let scratch = assert_reads(case, text(case), flags, &text(case));
    let [added, updated, _, removed] = scratch.counts(format!("load db {case}"));
    assert_eq!([added, updated, removed], [0; 3]);
    scratch
}

/// The first version of a source is stored, and the second has taken its place on disk.
fn before_second_load(case: &str, flags: &str) -> Scratch {
    let scratch = loaded("t.jsonl", text(&format!("{case}.1.jsonl")), flags);
    scratch.write("t.jsonl", text(&format!("{case}.2.jsonl")));
    scratch
}

/// The values of a row's fields, whatever their columns came to be called.
fn field_values(scratch: &Scratch, table: &str) -> Vec<String> {
    let first = |field: &String| {
        scratch
            .query(&format!("SELECT \"{field}\" FROM {table} LIMIT 1"))
            .remove(0)
    };
    let mut values: Vec<String> = scratch.fields(table).iter().map(first).collect();
    values.sort();
    values
}

#[test]
fn keys_that_differ_only_in_case_stay_apart() {
    let scratch = round_trip("01-case-only-keys.jsonl", "");
    assert_eq!(field_values(&scratch, "t"), ["1", "a", "b", "c"]);
    assert_eq!(scratch.query("SELECT sku_1 FROM t WHERE id = 1"), ["c"]);
    let tables = scratch.query("SELECT name FROM _denest_tables WHERE name <> 't'");
    let mut values: Vec<_> = tables
        .iter()
        .map(|table| field_values(&scratch, table))
        .collect();
    values.sort();
    assert_eq!(values, [vec!["1", "2"], vec!["3"]]);
}

#[test]
fn a_separator_in_a_key_merges_nothing() {
    let scratch = round_trip("03-separator-in-key.jsonl", "");
    assert_eq!(
        scratch.query(r#"SELECT "lid.size", lid_size, lid__size, size FROM t, lid"#),
        ["1|2|3|4"]
    );
    let scratch = round_trip("03-separator-in-key.jsonl", "--flatten **");
    assert_eq!(scratch.row_counts(), ["t 1"]);
    assert_eq!(field_values(&scratch, "t"), ["1", "1", "2", "3", "4"]);
}

#[test]
fn fields_named_like_bookkeeping_survive_beside_it() {
    let scratch = round_trip("04-bookkeeping-names.jsonl", "");
    assert_eq!(field_values(&scratch, "t"), ["1", "2", "p", "u", "v", "w"]);
    assert_eq!(field_values(&scratch, "trays"), ["1", "8", "x", "y", "z"]);
    assert_eq!(
        scratch.query("SELECT length(c.__id__), __index__, value FROM trays c JOIN t ON c.__parent_id__ = t.__id__"),
        ["32|0|1", "32|1|7"]
    );
}

#[test]
fn one_name_at_many_paths_is_one_table() {
    let scratch = round_trip("06-same-name-many-paths.jsonl", "");
    assert_eq!(
        scratch.row_counts(),
        ["crates 4", "inbound 1", "outbound 1", "t 1"]
    );
    for (parent, row) in [
        ("inbound", "7|3|NULL"),
        ("outbound", "7|NULL|red"),
        ("t", "8|NULL|NULL"),
        ("crates", "9|NULL|NULL"),
    ] {
        let sql = format!(
            "SELECT c.id, c.kg, c.colour FROM crates c JOIN {parent} p ON c.__parent_id__ = p.__id__"
        );
        assert_eq!(scratch.query(&sql), [row]);
    }
}

#[test]
fn too_many_columns_stay_within_what_a_stock_sqlite_opens() {
    let scratch = round_trip("07-too-many-columns.jsonl", "");
    let too_wide = "SELECT name FROM sqlite_schema s WHERE (SELECT count(*) FROM pragma_table_info(s.name)) > 2000";
    assert_eq!(scratch.query(too_wide), [""; 0]);
    assert_eq!(scratch.query("SELECT id, c7 FROM t"), ["1|7"]);
}

#[test]
fn keys_that_are_data_make_one_table() {
    let scratch = round_trip("08-data-as-keys.jsonl", "");
    assert_eq!(scratch.row_counts(), ["by_serial 300", "t 3"]);
    assert_eq!(
        scratch.query("SELECT n FROM by_serial WHERE __key__ = 's1007'"),
        ["7"]
    );
}

#[test]
fn drifting_scalars_keep_their_kinds() {
    let scratch = round_trip("09-scalar-type-drift.jsonl", "");
    assert_eq!(
        scratch.query("SELECT quote(level) FROM t ORDER BY id"),
        ["3", "3.25", "1", "'3'", "NULL", "3.0"]
    );
}

#[test]
fn keys_of_the_last_document_get_their_column_and_table() {
    let scratch = round_trip("11-late-key.jsonl", "");
    assert_eq!(
        scratch.query("SELECT n, late, k FROM t JOIN extra e ON e.__parent_id__ = t.__id__"),
        ["21000|kept|1"]
    );
}

#[test]
fn huge_integers_keep_every_digit() {
    for flags in ["", "--key id"] {
        assert_eq!(
            round_trip("12-huge-integers.jsonl", flags)
                .query("SELECT quote(id), quote(n) FROM t ORDER BY id"),
            [
                "9223372036854775807|'-9223372036854775809'",
                "'9223372036854775808'|'123456789012345678901234567890'",
                "'9223372036854775809'|9007199254740993",
            ]
        );
    }
}

#[test]
fn strings_are_never_reinterpreted() {
    let scratch = round_trip("14-strings-reinterpreted.jsonl", "");
    assert_eq!(
        scratch
            .query("SELECT quote(code), quote(batch), quote(digest), quote(day), quote(at) FROM t"),
        [
            "'00417'|'12e3'|'ABCDEF00ABCDEF00ABCDEF00ABCDEF00'|'03-04-2021'|'2021-04-03T08:00:00.50+05:30'"
        ]
    );
}

#[test]
fn empty_null_and_missing_export_differently() {
    assert_eq!(
        round_trip("15-empty-null-missing.jsonl", "").query("SELECT count(*) FROM t"),
        ["6"]
    );
}

#[test]
fn mixed_elements_keep_their_order_and_repeats() {
    assert_eq!(
        round_trip("17-mixed-array-items.jsonl", "")
            .query("SELECT __index__, name, value FROM needs ORDER BY 1"),
        [
            "0|glue|NULL",
            "1|NULL|tape",
            "2|NULL|NULL",
            "3|NULL|4",
            "4|NULL|tape",
            "5|glue|NULL"
        ]
    );
}

#[test]
fn the_last_of_a_repeated_key_counts_and_the_others_are_kept() {
    let scratch = Scratch::new();
    let notes = scratch
        .write("t.jsonl", text("18-duplicate-json-key.jsonl"))
        .notes("load db t.jsonl");
    assert_mentions(&notes, &["repeated key", "_denest_repeated_keys"]);
    scratch.ok("load db t.jsonl");
    scratch.assert_exports(r#"{"id":1,"qty":2,"bits":[{"n":2}]}"#);
    assert_eq!(
        scratch.query(
            "SELECT path, value FROM _denest_repeated_keys JOIN t USING (__id__) ORDER BY path"
        ),
        [r#"bits|[{"n":1}]"#, "qty|1"]
    );
}

#[test]
fn deep_nesting_loads_or_is_refused_at_its_place() {
    round_trip("19-deep-200.jsonl", "");
    // The object is level 1 and ends its key at column 13, so level 257 opens at 13 + 256.
    assert_mentions(
        &refusal(1, "t.jsonl", text("19-deep-10000.jsonl"), ""),
        &["t.jsonl:1:269:", "256"],
    );
}

#[test]
fn a_lone_surrogate_is_restored() {
    let scratch = round_trip("21-lone-surrogate.jsonl", "");
    assert_eq!(
        scratch.query("SELECT label FROM t ORDER BY id"),
        ["cut \u{fffd}", "whole 🌱"]
    );
    assert_eq!(
        scratch.query("SELECT hex(label) FROM t WHERE id = 1"),
        ["63757420EFBFBD"]
    );
}

#[test]
fn marked_encodings_load_and_latin_1_needs_its_name() {
    let expected = r#"{"id":1,"dish":"crème"}"#;
    assert_reads("t.json", bytes("22-encoding.json"), "", expected);
    assert_reads("t.json", bytes("22-encoding.utf16.json"), "", expected);
    assert_reads(
        "t.json",
        bytes("22-encoding.latin1.json"),
        "--encoding latin1",
        expected,
    );
    let message = refusal(1, "t.json", bytes("22-encoding.latin1.json"), "");
    assert_mentions(&message, &["t.json:1:20:", "UTF-8", "--encoding"]);
}

#[test]
fn nan_and_infinity_are_restored() {
    assert_eq!(
        round_trip("23-nan-infinity.jsonl", "").query("SELECT v FROM t ORDER BY id"),
        ["NULL", "-inf", "1.5"]
    );
}

#[test]
fn values_back_to_back_are_documents() {
    assert_eq!(round_trip("24-concatenated.json", "").row_counts(), ["t 4"]);
}

#[test]
fn wrapped_records_are_one_document_until_their_path_is_given() {
    let case = "25-wrapped-records.json";
    assert_eq!(round_trip(case, "").query("SELECT count(*) FROM t"), ["1"]);
    let hits = r#"{"_index":"tools","_id":"a","_source":{"kind":"saw"}}
                  {"_index":"tools","_id":"b","_source":{"kind":["awl","pick"]}}"#;
    assert_reads(case, text(case), "--records hits.hits --key _id", hits);
}

#[test]
fn mongo_wrappers_are_scalar_columns() {
    let scratch = round_trip("27-mongo-extended.jsonl", "");
    assert_eq!(scratch.row_counts(), ["refs 1", "t 2"]);
    assert_eq!(
        scratch.query("SELECT _id, datetime(made), quote(qty) FROM t ORDER BY _id"),
        [
            "0000000000000000000000a1|1970-01-02 00:00:00|9007199254740993",
            "0000000000000000000000a2|2020-01-02 00:00:00|4"
        ]
    );
    assert_eq!(
        scratch.query("SELECT value FROM refs"),
        ["0000000000000000000000a1"]
    );
}

#[test]
fn a_bad_line_rolls_back_or_is_kept_as_a_reject() {
    let scratch = before_second_load("28-bad-line-rollback", "");
    assert_mentions(
        &scratch.fails_untouched(1, "load db t.jsonl"),
        &["t.jsonl:2:17:", "--skip-bad"],
    );
    scratch.ok("load db t.jsonl --skip-bad");
    scratch.assert_exports(r#"{"id":1,"v":"new","bits":[]} {"id":3,"v":"ok"}"#);
    assert_eq!(
        scratch.query("SELECT line, text FROM _denest_rejects ORDER BY line"),
        [r#"2|{"id":2,"v":"x"}junk"#, r#"4|{"id":4,"v":"cu"#]
    );
    scratch.assert_sound();
}

#[test]
fn stale_children_go_at_every_depth() {
    for flags in ["", "--key id"] {
        let scratch = before_second_load("30-stale-children", flags);
        assert_eq!(scratch.counts("load db t.jsonl"), [0, 3, 0, 0]);
        assert_eq!(scratch.row_counts(), ["jars 1", "racks 1", "t 3"]);
        assert_eq!(scratch.query("SELECT count(note) FROM t"), ["0"]);
        scratch.assert_exports(&text("30-stale-children.2.jsonl"));
        scratch.assert_sound();
    }
}

#[test]
fn a_repeated_id_is_two_documents_unless_it_is_the_key() {
    let case = "31-duplicate-id-in-file.jsonl";
    assert_eq!(round_trip(case, "").row_counts(), ["lines 3", "t 2"]);
    let scratch = assert_reads(
        case,
        text(case),
        "--key id",
        text(case).lines().last().unwrap(),
    );
    assert_eq!(scratch.query("SELECT n FROM lines"), ["c"]);
}

#[test]
fn a_null_or_missing_id_is_an_error_only_as_a_key() {
    let case = "32-null-or-missing-id.jsonl";
    assert_eq!(round_trip(case, "").row_counts(), ["t 4"]);
    assert_mentions(
        &refusal(1, "t.jsonl", text(case), "--key id"),
        &["t.jsonl:1:", "key", "null"],
    );
}

#[test]
fn no_order_of_keys_changes_an_id() {
    let ids = |scratch: &Scratch| scratch.query("SELECT __id__ FROM t");
    for (first, second) in [("", ""), ("--key site --key slot", "--key slot --key site")] {
        let scratch = before_second_load("33-hash-order", first);
        assert_eq!(
            scratch.counts(format!("load db t.jsonl {second}")),
            [0, 0, 1, 0]
        );
        assert_eq!(
            ids(&scratch),
            ids(&loaded("t.jsonl", text("33-hash-order.2.jsonl"), second))
        );
    }
}
