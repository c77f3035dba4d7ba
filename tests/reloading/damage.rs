//! Changes that the user makes to our rows: `verify` finds them, and a load mends them.

use crate::checks::lines;
use crate::snapshot::{Detail, assert_same, snapshot};
use crate::support::{Scratch, assert_mentions};

const ORDERS: [&str; 3] = [
    r#"{"id":1,"status":"paid","customer":{"name":"Ada"},"items":[{"sku":"a","tags":["x","y"]},{"sku":"b"}]}"#,
    r#"{"id":2,"status":"open","customer":{"name":"Ada"},"items":[{"sku":"c","tags":["z"]}],"stock":{"oslo":1}}"#,
    r#"{"id":3,"status":"open","total":0.10000000000000000001,"gift":true}"#,
];

const LAYOUTS: [&str; 2] = ["", "--key id --share customer --carry status"];

fn loaded(flags: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.load(
        "orders.jsonl",
        &lines(ORDERS),
        &format!("--map stock {flags}"),
    );
    scratch
}

fn assert_found_and_mended(damage: &str, mending_load: &str) {
    for flags in LAYOUTS {
        println!("{damage} with {flags:?}");
        let scratch = loaded(flags);
        let sound = snapshot(&scratch, Detail::ValuesAndTypes);
        scratch.execute(damage);
        scratch.fails(1, "verify db");
        scratch.ok(mending_load);
        scratch.assert_sound();
        assert_same(&snapshot(&scratch, Detail::ValuesAndTypes), &sound);
    }
}

#[test]
fn verify_names_the_damaged_row() {
    for (damage, table, id) in [
        (
            "UPDATE orders SET status = 'lost' WHERE id = 3",
            "orders",
            "SELECT __id__ FROM orders WHERE id = 3",
        ),
        (
            "UPDATE tags SET value = 'q' WHERE value = 'z'",
            "tags",
            "SELECT __id__ FROM tags WHERE value = 'z'",
        ),
        (
            "DELETE FROM orders WHERE id = 3",
            "orders",
            "SELECT __id__ FROM orders WHERE id = 3",
        ),
        (
            "DELETE FROM tags WHERE value = 'z'",
            "tags",
            "SELECT __parent_id__ FROM tags WHERE value = 'z'",
        ),
        (
            "INSERT INTO tags (__id__, __parent_id__) VALUES ('stray', 'nobody')",
            "tags",
            "SELECT 'stray'",
        ),
    ] {
        for flags in LAYOUTS {
            let scratch = loaded(flags);
            let id = scratch.query(id).remove(0);
            scratch.execute(damage);
            let before = scratch.database_bytes();
            let output = scratch.run("verify db");
            assert_eq!(output.status, Some(1), "{damage}");
            assert_mentions(&output.stdout, &[table, &id]);
            assert!(scratch.database_bytes() == before);
        }
    }
}

#[test]
fn repair_mends_whatever_verify_finds() {
    for damage in [
        "UPDATE orders SET status = NULL",
        "UPDATE orders SET total = 5 WHERE id = 3",
        "UPDATE orders SET gift = 2 WHERE id = 3",
        "UPDATE orders SET gift = 1 WHERE id = 1",
        "UPDATE customer SET name = x'ff'",
        "UPDATE tags SET __index__ = 1 - __index__",
        "UPDATE tags SET __id__ = 'other' WHERE value = 'x'",
        "UPDATE tags SET __parent_id__ = (SELECT __id__ FROM items WHERE sku = 'b') WHERE value = 'z'",
        "UPDATE stock SET __key__ = 'bergen'",
        "UPDATE items SET __shape__ = 999",
        "DELETE FROM items WHERE sku = 'a'",
        "DELETE FROM customer",
        "INSERT INTO tags (__id__, __parent_id__) VALUES ('stray', 'nobody')",
        "INSERT INTO tags (__id__, __parent_id__, __index__, value, __shape__)
         SELECT 'extra', __parent_id__, 1, value, __shape__ FROM tags WHERE value = 'z'",
    ] {
        assert_found_and_mended(damage, "load db orders.jsonl --repair");
    }
}

#[test]
fn an_edited_copy_of_a_carried_field_is_found_and_mended() {
    let scratch = loaded("--carry id");
    scratch.execute("UPDATE items SET id = 9");
    scratch.fails(1, "verify db");
    scratch.ok("load db orders.jsonl --repair");
    assert_eq!(
        scratch.query("SELECT id FROM items ORDER BY sku"),
        ["1", "1", "2"]
    );
}

#[test]
fn verify_accepts_any_spelling_in_a_carried_value() {
    let scratch = Scratch::new();
    scratch.load(
        "docs.json",
        r#"{"a":[1.50,-0,1E-7],"t":{"n":1}}"#,
        "--carry a",
    );
    scratch.assert_sound();
}

#[test]
fn repair_fails_while_a_document_stays_damaged() {
    let scratch = loaded("");
    scratch.execute("UPDATE tags SET value = 'q' WHERE value = 'z'");
    let message = scratch
        .write("orders-2.jsonl", ORDERS[0])
        .refuses(1, "load db orders-2.jsonl --repair");
    assert_mentions(&message, &["damaged", "orders.jsonl"]);
    scratch.ok("load db orders.jsonl --repair");
    scratch.assert_exports(&lines(ORDERS));
}

#[test]
fn verify_checks_that_the_documents_of_inputs_are_stored() {
    for flags in LAYOUTS {
        let scratch = loaded(flags);
        assert_eq!(
            scratch.report("verify db orders.jsonl")["input_documents"],
            3
        );
        scratch.write(
            "orders.jsonl",
            lines([ORDERS[2], r#"{"id":1}"#, r#"{"id":4}"#]),
        );
        let output = scratch.run("verify db orders.jsonl");
        assert_eq!(output.status, Some(1));
        assert_mentions(&output.stdout, &["orders.jsonl:2", "orders.jsonl:3"]);
        assert!(!output.stdout.contains("orders.jsonl:1"), "{output:#?}");
    }
}

#[test]
fn the_next_load_puts_back_deleted_roots_and_dropped_tables() {
    for damage in [
        "DELETE FROM orders WHERE id = 1",
        "DELETE FROM orders; VACUUM",
        "DROP TABLE orders",
        "DROP TABLE items",
        "DROP TABLE customer",
        "DROP TABLE tags; DROP TABLE items; DROP TABLE stock; DROP TABLE customer; DROP TABLE orders",
    ] {
        assert_found_and_mended(damage, "load db orders.jsonl");
    }
}

#[test]
fn the_next_load_starts_afresh_when_every_table_is_dropped() {
    let scratch = loaded("--key id");
    for table in scratch
        .query("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'")
    {
        scratch.execute(&format!("DROP TABLE \"{table}\""));
    }
    assert_eq!(scratch.counts("load db orders.jsonl"), [3, 0, 0, 0]);
    assert_eq!(
        scratch.query("SELECT count(*) FROM orders JOIN _denest_documents USING (__id__)"),
        ["3"]
    );
    scratch.assert_sound();
}

#[test]
fn a_deleted_root_row_leaves_no_orphan_when_its_document_changes_or_goes() {
    for flags in LAYOUTS {
        let scratch = loaded(flags);
        scratch.execute("DELETE FROM orders WHERE id < 3");
        let changed = r#"{"id":1,"items":[{"sku":"b"}]}"#;
        scratch.load("orders.jsonl", changed, "--sync");
        scratch.assert_exports(changed);
        scratch.assert_no_orphans();
        scratch.assert_sound();
    }
}

#[test]
fn vacuum_disturbs_nothing() {
    for flags in LAYOUTS {
        let scratch = loaded(flags);
        // Gaps, so that VACUUM has row numbers to change.
        scratch.load("orders.jsonl", &lines(&ORDERS[1..]), "--sync");
        scratch.execute("VACUUM");
        assert_eq!(scratch.counts("load db orders.jsonl"), [0, 0, 2, 0]);
        let edited = lines(&ORDERS[1..]).replace("\"z\"", "\"w\"");
        assert_eq!(scratch.load("orders.jsonl", &edited, ""), [0, 1, 1, 0]);
        scratch.assert_exports(&edited);
        scratch.assert_sound();
    }
}

#[test]
fn an_edit_lands_although_its_source_has_a_damaged_document() {
    let scratch = Scratch::new();
    scratch.load(
        "docs.json",
        r#"{"id":1,"tags":["x"]} {"id":2,"v":"old"}"#,
        "",
    );
    scratch.execute("DROP TABLE tags");
    let edited = r#"{"id":1,"tags":["x"]} {"id":2,"v":"new"}"#;
    scratch.load("docs.json", edited, "--sync");
    scratch.assert_exports(edited);
    scratch.assert_sound();
}

#[test]
fn export_fails_on_known_damage_and_says_what_mends_it() {
    for damage in [
        "ALTER TABLE tags RENAME COLUMN value TO label",
        "DROP TABLE tags",
        "DELETE FROM tags",
    ] {
        let scratch = loaded("");
        scratch.execute(damage);
        scratch.load("orders-2.jsonl", r#"{"id":4}"#, "");
        let output = scratch.run("export db");
        assert_eq!(output.status, Some(1), "{damage}");
        assert_mentions(
            &output.stderr,
            &["2 documents", "orders.jsonl", "--repair", "--salvage"],
        );
        assert_eq!(
            output.stdout.lines().count(),
            2,
            "only whole documents are printed"
        );
        assert_eq!(scratch.ok("export db --salvage").lines().count(), 4);
        scratch.ok("load db orders.jsonl --repair");
        scratch.assert_exports(&(lines(ORDERS) + r#"{"id":4}"#));
    }
}
