//! A database of format 1 must open, whole, in every later version. Its fixtures never change.

use crate::support::{Scratch, fixture, json};

#[test]
fn a_database_of_format_1_exports_verifies_and_reloads() {
    let read = |name: &str| std::fs::read_to_string(fixture(name)).unwrap();
    let scratch = Scratch::new();
    scratch.execute(&read("format-1/dump.sql"));
    scratch.assert_exports(&(read("format-1/values.jsonl") + &read("format-1/orders.jsonl")));
    assert_eq!(
        json::values(&scratch.ok("export db orders --as-of 2")),
        json::values(&read("format-1/orders-before.jsonl"))
    );
    scratch.assert_sound();
    // Other white space, so that the ids must be computed again and found.
    for name in ["values.jsonl", "orders.jsonl"] {
        scratch.write(
            name,
            read(&format!("format-1/{name}")).replace(",\"", ", \""),
        );
    }
    assert_eq!(
        scratch.counts("load db values.jsonl orders.jsonl"),
        [0, 0, 9, 0]
    );
    assert_eq!(
        scratch
            .write("values.jsonl", r#"{"id":1,"sku":5,"late":[1]}"#)
            .counts("load db values.jsonl"),
        [0, 1, 0, 0]
    );
    scratch.assert_sound();
}

/// Appends each version of a log in turn, and takes out what format 2 added to the catalog.
fn log_of_format_1(versions: &[String]) -> Scratch {
    let scratch = Scratch::new();
    for version in versions {
        scratch
            .write("log.json", version)
            .ok("load db log.json --append");
    }
    scratch.execute(
        "ALTER TABLE _denest_holdings DROP COLUMN left_load;
         ALTER TABLE _denest_sources DROP COLUMN location;
         ALTER TABLE _denest_sources DROP COLUMN size;
         ALTER TABLE _denest_sources DROP COLUMN is_table;
         UPDATE _denest_format SET version = 1",
    );
    scratch
}

#[test]
fn a_short_edited_log_of_format_1_reloads_as_unchanged() {
    let scratch = log_of_format_1(&["1\n2\n3\n".into(), "1\n2\n3\n4\n".into()]);
    // As format 1 recorded it when the 2 became a 4.
    scratch.write("log.json", "1\n4\n3\n").execute(
        "UPDATE _denest_holdings SET line = 2 WHERE line = 4; UPDATE _denest_loads SET unchanged = 2 WHERE id = 2",
    );
    for _ in 0..2 {
        assert_eq!(scratch.counts("load db log.json --append"), [0, 0, 3, 0]);
    }
}

#[test]
fn an_appended_file_of_format_1_reloads_as_unchanged() {
    let lines =
        |numbers: &[u8]| -> String { numbers.iter().map(|n| format!("{{\"n\":{n}}}\n")).collect() };
    let ten = lines(&[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]);
    let histories = [
        ("rotated", vec![ten.clone(), lines(&[10, 11])]),
        ("one document", vec![lines(&[0]), lines(&[1]), lines(&[2])]),
        (
            "one line",
            vec![r#"[{"n":0},{"n":1}]"#.into(), r#"[{"n":2},{"n":3}]"#.into()],
        ),
        (
            "one growing line",
            vec![r#"[{"n":0}]"#.into(), r#"[{"n":0},{"n":1}]"#.into()],
        ),
        (
            "trimmed",
            vec![ten.clone(), lines(&[5, 6, 7, 8, 9, 10, 11, 12])],
        ),
        (
            "inserted",
            vec![ten.clone(), lines(&[0, 1, 2, 10, 3, 4, 5, 6, 7, 8, 9])],
        ),
        (
            "edited",
            vec![ten.clone(), lines(&[0, 1, 2, 10, 4, 5, 6, 7, 8, 9])],
        ),
    ];
    for (name, versions) in histories {
        let scratch = log_of_format_1(&versions);
        for _ in 0..2 {
            let [added, updated, _, removed] = scratch.counts("load db log.json --append");
            assert_eq!([added, updated, removed], [0, 0, 0], "{name}");
        }
    }
}
