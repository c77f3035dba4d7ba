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
