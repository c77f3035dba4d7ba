//! A database of an earlier format must open, whole, in every later version. The fixtures never change.

use denest::{Input, LoadOptions};

use crate::support::{Scratch, fixture, json};

fn read(name: &str) -> String {
    std::fs::read_to_string(fixture(name)).unwrap()
}

#[test]
fn a_database_of_format_1_exports_verifies_and_reloads() {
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

/// With the files as they were last loaded.
fn database_of_format_2() -> Scratch {
    let scratch = Scratch::new();
    scratch.execute(&read("format-2/dump.sql"));
    for name in ["orders.jsonl", "log.jsonl", "east.jsonl", "west.jsonl"] {
        scratch.copy(&format!("format-2/{name}"), name);
    }
    scratch
}

fn assert_has_the_documents_of_format_2(scratch: &Scratch) {
    let exported = |what: &str| json::values(&scratch.ok(format!("export db {what}")));
    let file = |name: &str| read(&format!("format-2/{name}.jsonl"));
    assert_eq!(exported("orders"), json::values(&file("orders")));
    assert_eq!(
        exported("orders --as-of 1"),
        json::values(&file("orders-before"))
    );
    assert_eq!(
        exported("log"),
        json::values(&(file("log-before") + &file("log")))
    );
    assert_eq!(
        exported("people"),
        json::values(&(file("east") + r#"{"id":4,"name":"Di"}"#))
    );
    scratch.assert_sound();
    scratch.ok("verify db orders.jsonl east.jsonl west.jsonl");
}

#[test]
fn a_database_of_format_2_is_read_as_it_is() {
    let scratch = database_of_format_2();
    let before = std::fs::read(scratch.path("db")).unwrap();
    assert_has_the_documents_of_format_2(&scratch);
    scratch.ok("schema db");
    assert!(std::fs::read(scratch.path("db")).unwrap() == before);
}

#[test]
fn a_database_of_format_2_reloads_as_unchanged() {
    let scratch = database_of_format_2();
    let documents = "SELECT root_table, __id__, source, line, changed_load FROM _denest_documents";
    let before = scratch.query(documents);
    // The second time has other white space, so that the ids must be computed again and found.
    for comma in [",", " , "] {
        for name in ["orders.jsonl", "east.jsonl", "west.jsonl"] {
            scratch.write(name, read(&format!("format-2/{name}")).replace(',', comma));
            let counts = scratch.counts(format!("load db {name} --sync"));
            assert_eq!(counts, [0, 0, 3, 0], "{name}");
        }
        assert_eq!(scratch.counts("load db log.jsonl --append"), [0, 0, 2, 0]);
    }
    assert_eq!(scratch.query(documents), before);
    assert_has_the_documents_of_format_2(&scratch);
}

#[test]
fn the_sources_of_format_2_keep_what_they_held() {
    let scratch = database_of_format_2();
    let sync = |name: &str, text: &str| {
        let command = format!("load db {name} --sync --allow-removal");
        scratch.write(name, text).counts(command)
    };
    // The west still has the two that leave the east.
    let ann = r#"{"id":1,"name":"Ann","tags":["x"]}"#;
    assert_eq!(sync("east.jsonl", ann), [0, 0, 1, 0]);
    assert_eq!(
        scratch.query("SELECT source, line FROM _denest_documents WHERE root_table = 'people'"),
        [
            "east.jsonl|1",
            "west.jsonl|3",
            "west.jsonl|2",
            "west.jsonl|1"
        ]
    );
    let west = "{\"id\":4,\"name\":\"Di\"}\n{\"id\":3,\"name\":\"Cyd\"}\n";
    assert_eq!(sync("west.jsonl", west), [0, 1, 1, 1]);
    assert_eq!(
        scratch.query("SELECT name FROM people ORDER BY id"),
        ["Ann", "Cyd", "Di"]
    );
    // The lines from before the rotation are out of reach.
    assert_eq!(sync("log.jsonl", r#"{"event":"stop"}"#), [0, 0, 1, 1]);
    assert_eq!(scratch.query("SELECT count(*) FROM log"), ["4"]);
    scratch.assert_sound();
}

#[test]
fn the_lookup_of_format_2_still_finds_documents() {
    let scratch = database_of_format_2();
    // So many that a load of one document looks it up, and does not read them all.
    let more =
        String::from_iter((10..60).map(|id| format!("{{\"id\":{id},\"status\":\"new\"}}\n")));
    scratch.write("more.jsonl", more);
    scratch.ok("load db more.jsonl --table orders");
    scratch.write("one.jsonl", r#"{"id":2,"status":"lost","items":[]}"#);
    assert_eq!(
        scratch.counts("load db one.jsonl --table orders"),
        [0, 1, 0, 0]
    );
    scratch.assert_sound();
}

#[test]
fn a_running_statement_of_the_caller_does_not_stop_an_upgrade() {
    let scratch = database_of_format_2();
    let connection = scratch.connection();
    let mut statement = connection.prepare("SELECT id FROM people").unwrap();
    let mut rows = statement.query([]).unwrap();
    rows.next().unwrap();
    let input = [Input::path(scratch.path("orders.jsonl"))];
    let report = denest::load(&connection, input, &LoadOptions::default()).unwrap();
    assert_eq!(report.counts.unchanged, 3);
    drop(rows);
    assert_has_the_documents_of_format_2(&scratch);
}

#[test]
fn equal_dumps_under_new_names_add_little_to_the_catalog() {
    let scratch = Scratch::new();
    let mut sizes = Vec::new();
    for night in 0..9 {
        let line = |id| format!("{{\"id\":{id},\"is_new\":{}}}\n", id == night);
        let name = format!("dump-{night}.jsonl");
        scratch.write(&name, String::from_iter((0..2500).map(line)));
        scratch.ok(format!("load db {name} --table t --key id"));
        sizes.push(scratch.path("db").metadata().unwrap().len());
    }
    // Two bytes for each file and document would be 40,000.
    assert!(sizes[8] - sizes[0] <= 20_000, "{sizes:?}");
    scratch.assert_sound();
}

/// It has orders with integer ids, a key, a history and shared customers, and people with hashes from two sources.
#[test]
fn a_database_of_format_3_exports_verifies_and_reloads() {
    let scratch = Scratch::new();
    scratch.execute(&read("format-3/dump.sql"));
    let exported = |what: &str| json::values(&scratch.ok(format!("export db {what}")));
    let file = |name: &str| read(&format!("format-2/{name}.jsonl"));
    assert_eq!(exported("orders"), json::values(&file("orders")));
    assert_eq!(
        exported("orders --as-of 1"),
        json::values(&file("orders-before"))
    );
    assert_eq!(
        exported("people"),
        json::values(&(file("east") + r#"{"id":4,"name":"Di"}"#))
    );
    scratch.assert_sound();
    for comma in [",", " , "] {
        for name in ["orders", "east", "west"] {
            scratch.write(&format!("{name}.jsonl"), file(name).replace(',', comma));
            let counts = scratch.counts(format!("load db {name}.jsonl --sync"));
            assert_eq!(counts, [0, 0, 3, 0], "{name}");
        }
    }
    // A new order gets numbers that were never used, and links to the stored customer.
    let last = scratch.query("SELECT max(last_row) + 1 FROM _denest_roots");
    let customers = scratch.query("SELECT * FROM customer");
    let first = file("orders")
        .lines()
        .next()
        .unwrap()
        .replacen(r#""id":"#, r#""id":9"#, 1);
    scratch.write("orders.jsonl", file("orders") + &first + "\n");
    assert_eq!(scratch.counts("load db orders.jsonl"), [1, 0, 3, 0]);
    assert_eq!(scratch.query("SELECT max(__id__) FROM orders"), last);
    assert_eq!(scratch.query("SELECT * FROM customer"), customers);
    scratch.assert_sound();
}

/// It has two snapshots of orders, with a key.
#[test]
fn a_database_of_format_4_knows_its_snapshots_and_versions() {
    let scratch = Scratch::new();
    scratch.execute(&read("format-4/dump.sql"));
    for (day, name) in [("2026-01-01", "orders-before"), ("2026-01-02", "orders")] {
        let file = read(&format!("format-2/{name}.jsonl"));
        let exported = scratch.ok(format!("export db --as-of {day}"));
        assert_eq!(json::values(&exported), json::values(&file));
        scratch.write(&format!("orders-{day}.jsonl"), file);
    }
    let versions = scratch.query("SELECT * FROM orders_versions");
    assert_eq!(versions.len(), 5);
    scratch.copy("format-2/orders.jsonl", "orders-2026-01-03.jsonl");
    let load = "load db orders-2026-01-01.jsonl orders-2026-01-02.jsonl orders-2026-01-03.jsonl --snapshots";
    assert_eq!(scratch.counts(load), [0, 0, 3, 0]);
    assert_eq!(scratch.query("SELECT * FROM orders_versions"), versions);
    scratch.assert_sound();
}

/// Logs that were appended in several versions, without what format 2 added to the catalog.
fn logs_of_format_1() -> Scratch {
    let scratch = Scratch::new();
    scratch.execute(&read("format-2/logs.sql"));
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
    let scratch = logs_of_format_1();
    // As format 1 recorded it when the 2 became a 4.
    scratch.write("short.json", "1\n4\n3\n").execute(
        "UPDATE _denest_holdings SET line = 2 WHERE source = 1 AND line = 4; UPDATE _denest_loads SET unchanged = 2 WHERE id = 2",
    );
    for _ in 0..2 {
        assert_eq!(scratch.counts("load db short.json --append"), [0, 0, 3, 0]);
    }
}

#[test]
fn an_appended_file_of_format_1_reloads_as_unchanged() {
    let lines =
        |numbers: &[u8]| -> String { numbers.iter().map(|n| format!("{{\"n\":{n}}}\n")).collect() };
    let last_versions = [
        ("rotated", lines(&[10, 11])),
        ("one_document", lines(&[2])),
        ("one_line", r#"[{"n":2},{"n":3}]"#.into()),
        ("one_growing_line", r#"[{"n":0},{"n":1}]"#.into()),
        ("trimmed", lines(&[5, 6, 7, 8, 9, 10, 11, 12])),
        ("inserted", lines(&[0, 1, 2, 10, 3, 4, 5, 6, 7, 8, 9])),
        ("edited", lines(&[0, 1, 2, 10, 4, 5, 6, 7, 8, 9])),
    ];
    for (name, text) in last_versions {
        let scratch = logs_of_format_1();
        scratch.write(&format!("{name}.json"), text);
        for _ in 0..2 {
            let [added, updated, _, removed] =
                scratch.counts(format!("load db {name}.json --append"));
            assert_eq!([added, updated, removed], [0, 0, 0], "{name}");
        }
    }
}

#[test]
fn an_unwrap_that_an_earlier_version_stored_still_gives_the_same_documents() {
    let scratch = Scratch::new();
    scratch.write("t.json", r#"{"a":{"n":{"N":"1"}}}"#);
    scratch.ok("load db t.json --unwrap a.*");
    scratch.execute("UPDATE _denest_roots SET rules = json_remove(rules, '$.narrow-unwrap')");
    scratch.write(
        "t.json",
        r#"{"a":{"n":{"N":"1"},"i":{"intValue":"2"},"l":{"L":[{"boolValue":true}]}},"b":{"intValue":"3"}}"#,
    );
    let kept = r#"{"a":{"n":1,"i":{"intValue":"2"},"l":{"L":[{"boolValue":true}]}},"b":3}"#;
    scratch.ok("load db t.json --unwrap a.* --unwrap b --replace");
    scratch.ok("rebuild db t --flatten a");
    assert_eq!(scratch.counts("load db t.json"), [0, 0, 1, 0]);
    scratch.assert_exports(kept);

    scratch.ok("load new t.json --unwrap a.*");
    assert_eq!(scratch.counts("load new t.json"), [0, 0, 1, 0]);
    assert!(scratch.ok("export new").contains(r#""i":2,"l":[true]"#));
}
