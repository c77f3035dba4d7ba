//! Cells that read as numbers, and are codes or have their thousands set apart.

use crate::checks::{loaded, refusal};
use crate::dialects::{assert_asks, with_old_kinds};
use crate::support::{Scratch, assert_mentions};

/// A file whose second column has this name and these cells. The first names each row after its cell.
fn file(column: &str, cells: &str) -> String {
    let rows = cells.split(' ').map(|cell| format!("r{cell},{cell}\n"));
    format!("k,{column}\n{}", String::from_iter(rows))
}

fn values(scratch: &Scratch, column: &str) -> String {
    let sql = format!("SELECT quote({column}) FROM t ORDER BY k");
    scratch.query(&sql).join(" ")
}

#[test]
fn codes_stay_text() {
    for (column, cells) in [
        ("version", "1.1 1.10"),
        ("appVersion", "1.1 1.2"),
        ("icd_code", "250.00 250.10"),
        ("commit_id", "12e3 5"),
        ("v", "1234567 1234e56"),
        ("v", "0e12 5"),
    ] {
        let scratch = loaded("t.csv", file(column, cells), "");
        let quoted = format!("'{}'", cells.replace(' ', "' '"));
        assert_eq!(values(&scratch, column), quoted);
        scratch.ok("rebuild db t");
        assert_eq!(values(&scratch, column), quoted);
    }
}

#[test]
fn versions_with_a_decimal_comma_stay_text() {
    let scratch = loaded("t.csv", "k;version\na;1,1\nb;1,10\n", "");
    assert_eq!(values(&scratch, "version"), "'1,1' '1,10'");
}

#[test]
fn prices_and_scientific_notation_stay_numbers() {
    for (column, cells) in [
        ("v", "1.50 2.10 3"),
        ("unit_price", "1.5 1.50"),
        ("v", "1.5 1.50 2.05"),
        ("v", "1e5 2E10 250e3 1e308"),
        ("v", "6.02e23 1e-9 6022e20"),
        ("v", "1.200 15.000 950.000"),
        ("v", "1.200 0.125 950"),
        ("v", "1.200 1950"),
        ("user_id", "1.0 2.0"),
    ] {
        let scratch = loaded("t.csv", file(column, cells), "");
        assert!(!values(&scratch, column).contains('\''), "{cells}");
        let later = file(column, cells).replace("\nr", "\ns");
        scratch.write("u.csv", later).ok("load db u.csv --table t");
    }
}

#[test]
fn two_spellings_of_one_number_ask() {
    let readings = [r#"{"v":"1.1"} {"v":"1.10"}"#, r#"{"v":1.1} {"v":1.1}"#];
    let message = assert_asks("t.csv", "v\n1.1\n1.10\n", &readings);
    assert_mentions(&message, &["t.csv:3:", "`1.10`"]);
    let scratch = Scratch::new();
    scratch
        .write("t-1.csv", "v\n1.1\n")
        .write("t-2.csv", "v\n1.10\n");
    scratch.fails(3, "load db t-1.csv t-2.csv");
    assert_eq!(
        scratch
            .pipe("v\n1.1\n1.10\n", "flatten - --input-format csv")
            .status,
        Some(3)
    );
}

#[test]
fn points_that_may_set_thousands_apart_ask() {
    assert_asks(
        "t.csv",
        "n\n1.200\n15.000\n950\n",
        &[
            r#"{"n":1.2} {"n":15} {"n":950}"#,
            r#"{"n":1200} {"n":15000} {"n":950}"#,
        ],
    );
    for cells in ["1.234 950", "15.000 7", "1.200 1.200.000"] {
        assert_mentions(
            &refusal(3, "t.csv", file("n", cells), ""),
            &["--decimal comma"],
        );
    }
}

#[test]
fn a_later_file_asks_once_about_its_points() {
    for (mark, expected) in [("point", "1.2 2.5 40 950"), ("comma", "1200 2500 40 950")] {
        let scratch = loaded("t-1.csv", file("n", "950"), "");
        scratch.write("t-2.csv", file("n", "1.200"));
        let message = scratch.fails_untouched(3, "load db t-2.csv");
        scratch.paste(&message, &format!("--decimal {mark}"));
        scratch
            .write("t-3.csv", file("n", "2.500 40"))
            .ok("load db t-3.csv");
        assert_eq!(values(&scratch, "n").replace(".0", ""), expected);
        assert_eq!(
            scratch.counts("load db t-1.csv t-2.csv t-3.csv"),
            [0, 0, 4, 0]
        );
    }
}

#[test]
fn codes_in_a_later_file_ask_once() {
    for (column, first, later, as_text) in [
        ("version", "1", "1.10", "'1' '1.10'"),
        ("v", "0.5", "1.1 1.10", "'0.5' '1.1' '1.10'"),
        ("v", "1234567", "1234e56", "'1234567' '1234e56'"),
    ] {
        for to in ["text", "real"] {
            let scratch = loaded("t-1.csv", file(column, first), "");
            scratch.write("t-2.csv", file(column, later));
            let message = scratch.fails_untouched(3, "load db t-2.csv");
            scratch.paste(&message, &format!("={to}"));
            assert_eq!(
                values(&scratch, column) == as_text,
                to == "text",
                "{later} as {to}"
            );
            assert_eq!(scratch.counts("load db t-1.csv t-2.csv")[..2], [0, 0]);
            scratch.write("t-3.csv", file(column, later).replace("\nr", "\ns"));
            scratch.ok("load db t-3.csv");
            scratch.assert_sound();
        }
    }
}

#[test]
fn a_file_that_was_stored_as_numbers_loads_again_as_it_did() {
    let scratch = with_old_kinds(r#"{"k":"string","version":"numeric-point"}"#);
    // The same documents as its cells give.
    scratch.write(
        "t.json",
        r#"{"k":"r1.1","version":1.1} {"k":"r1.10","version":1.1}"#,
    );
    scratch.ok("load db t.json --key k");
    scratch.write("t.csv", file("version", "1.1 1.10"));
    assert_eq!(scratch.counts("load db t.csv"), [0, 0, 2, 0]);
}

#[test]
fn zeros_at_the_end_beside_shortest_spellings_ask() {
    for cells in ["3.9 3.10 3.11", "2.7 3.10", "250.0 250.00"] {
        let message = refusal(3, "t.csv", file("python", cells), "");
        assert_mentions(&message, &["python=text"]);
    }
    let scratch = loaded("t.csv", file("icd", "250.0 250.00"), "");
    assert_eq!(values(&scratch, "icd"), "'250.0' '250.00'");
}

#[test]
fn so_they_do_across_loads() {
    for (column, first, later, status) in [
        ("rel", "1.1 1.2", "1.10 1.11", 3),
        ("rel", "1.10 1.11", "2.1", 3),
        ("rel", "1.10 1.20", "2.10 2.11", 0),
        ("rel", "1.1 1.05", "1.10 1.11", 0),
        ("price", "1.1 1.2", "1.10 1.11", 0),
    ] {
        let scratch = loaded("t-1.csv", file(column, first), "");
        let output = scratch
            .write("t-2.csv", file(column, later))
            .run("load db t-2.csv");
        assert_eq!(output.status, Some(status), "{first}, {later}");
        if status == 3 {
            scratch.paste(&output.stderr, "=text");
            let stored = values(&scratch, column);
            assert!(
                stored.contains(&format!("'{}'", later.replace(' ', "' '"))),
                "{stored}"
            );
        }
    }
}
