//! Small changes write few rows, and large ones come out right.

use std::ops::Range;

use crate::checks::lines;
use crate::support::Scratch;

/// From here on, every write to a data table leaves a row in `writes`.
fn watch(scratch: &Scratch) {
    let mut sql = String::from("BEGIN; CREATE TABLE writes (what);");
    for table in scratch.query("SELECT name FROM _denest_tables") {
        for event in ["INSERT", "UPDATE", "DELETE"] {
            sql += &format!(
                "CREATE TRIGGER watch_{table}_{event} AFTER {event} ON \"{table}\"
                 BEGIN INSERT INTO writes VALUES ('{event} {table}'); END;"
            );
        }
    }
    scratch.execute(&format!("{sql} COMMIT"));
}

fn writes(scratch: &Scratch) -> Vec<String> {
    scratch.query("SELECT what FROM writes ORDER BY what")
}

fn orders(ids: Range<u32>, version: u32) -> String {
    lines(ids.map(|id| {
        format!(
            r#"{{"id":{id},"buyer":{{"n":{}}},"items":[{{"tags":[{version},{id}]}}]}}"#,
            id / 3
        )
    }))
}

#[test]
fn an_unchanged_load_writes_no_data_row() {
    for flags in [
        "",
        "--key id",
        "--key id --history --share buyer --carry id",
    ] {
        let scratch = Scratch::new();
        scratch.load("orders-1.json", &orders(0..20, 0), flags);
        watch(&scratch);
        let reordered = lines(orders(0..20, 0).replace(':', " : ").lines().rev());
        for mode in ["", "--sync", "--append", "--replace", "--repair"] {
            assert_eq!(
                scratch.counts(format!("load db orders-1.json {mode}")),
                [0, 0, 20, 0]
            );
        }
        assert_eq!(scratch.load("orders-1.json", &reordered, ""), [0, 0, 20, 0]);
        assert_eq!(scratch.load("orders-2.json", &reordered, ""), [0, 0, 20, 0]);
        assert_eq!(writes(&scratch), [""; 0]);

        scratch.load("orders-3.json", r#"{"id":99}"#, "");
        assert_eq!(writes(&scratch), ["INSERT orders"]);
    }
}

#[test]
fn superseded_versions_are_not_written_again() {
    let scratch = Scratch::new();
    scratch.load(
        "orders.json",
        &(orders(0..5, 0) + &orders(0..5, 1)),
        "--key id",
    );
    watch(&scratch);
    assert_eq!(scratch.counts("load db orders.json"), [0, 0, 5, 0]);
    assert_eq!(writes(&scratch), [""; 0]);
}

#[test]
fn editing_one_element_of_a_thousand_writes_a_handful() {
    let document = |edited: u32| {
        let items = (0..1000).map(|n| {
            format!(
                r#"{{"n":{},"tags":["t"]}}"#,
                if n == 500 { edited } else { n }
            )
        });
        format!(
            r#"{{"id":1,"items":[{}]}}"#,
            items.collect::<Vec<_>>().join(",")
        )
    };
    let scratch = Scratch::new();
    scratch.load("docs.json", &document(500), "--key id");
    watch(&scratch);
    assert_eq!(scratch.load("docs.json", &document(5000), ""), [0, 1, 0, 0]);
    let mut writes = writes(&scratch);
    writes.retain(|write| write != "UPDATE docs");
    assert_eq!(
        writes,
        ["DELETE items", "DELETE tags", "INSERT items", "INSERT tags"]
    );
    scratch.assert_exports(&document(5000));
}

#[test]
fn reordering_an_array_only_moves_its_rows() {
    let scratch = Scratch::new();
    scratch.load(
        "docs.json",
        r#"{"id":1,"items":[{"t":[1]},{"t":[2]},{"t":[3]}]}"#,
        "--key id",
    );
    watch(&scratch);
    let swapped = r#"{"id":1,"items":[{"t":[3]},{"t":[2]},{"t":[1]}]}"#;
    scratch.load("docs.json", swapped, "");
    let mut writes = writes(&scratch);
    writes.retain(|write| write != "UPDATE docs");
    assert_eq!(writes, ["UPDATE items", "UPDATE items"]);
    scratch.assert_exports(swapped);
}

#[test]
fn a_large_second_batch_keeps_the_indexes_and_updates_among_its_inserts() {
    for flags in ["", "--key id --share buyer"] {
        let scratch = Scratch::new();
        scratch.load("orders.json", &orders(0..100, 0), flags);
        scratch.execute("CREATE INDEX mine ON tags (value)");
        let indexes = "SELECT sql FROM sqlite_master WHERE type = 'index' ORDER BY name";
        let before = scratch.query(indexes);
        let batch =
            orders(100..3000, 0) + &orders(0..50, 1) + &orders(50..100, 0) + &orders(3000..3100, 0);
        assert_eq!(scratch.load("orders.json", &batch, ""), [3000, 50, 50, 0]);
        assert_eq!(scratch.query(indexes), before);
        scratch.assert_exports(&(orders(0..50, 1) + &orders(50..3100, 0)));
        scratch.assert_sound();
    }
}

#[test]
fn a_large_load_can_supersede_its_own_documents() {
    let scratch = Scratch::new();
    let report = scratch
        .write("orders.json", orders(0..2500, 0) + &orders(0..500, 1))
        .report("load db orders.json --key id");
    assert_eq!([&report["added"], &report["superseded"]], [2500, 500]);
    scratch.assert_exports(&(orders(0..500, 1) + &orders(500..2500, 0)));
    scratch.assert_sound();
}

#[test]
fn a_large_removal_leaves_no_orphan() {
    for (flags, mode) in [
        ("--share buyer", "--sync --allow-removal"),
        ("--key id", "--replace"),
    ] {
        let scratch = Scratch::new();
        scratch.load("orders.json", &orders(0..3000, 0), flags);
        let rest = orders(2700..2800, 1) + &orders(2800..3100, 0);
        assert_eq!(
            scratch.load("orders.json", &rest, mode),
            [100, 100, 200, 2700]
        );
        scratch.assert_exports(&rest);
        scratch.assert_no_orphans();
        assert_eq!(scratch.query("SELECT min(n) FROM buyer"), ["900"]);
        scratch.assert_sound();
    }
}
