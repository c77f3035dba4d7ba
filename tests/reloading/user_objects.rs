//! The database is the user's too: what they add to it survives.

use crate::support::Scratch;

const DOCS: &str =
    r#"{"id":1,"n":1,"a":{"b":1},"items":[{"q":1}]} {"id":2,"n":2,"items":[{"q":2}]}"#;

const ADDITIONS: &str = "
    PRAGMA user_version = 7;
    CREATE TABLE my_notes (doc TEXT REFERENCES docs (__id__) ON DELETE CASCADE, note TEXT);
    INSERT INTO my_notes SELECT __id__, 'keep' FROM docs WHERE id = 1;
    CREATE TABLE my_audit (id);
    CREATE VIEW my_view AS SELECT id, q FROM docs JOIN items ON items.__parent_id__ = docs.__id__;
    CREATE INDEX my_index ON docs (n) WHERE n IS NOT NULL;
    CREATE INDEX my_child_index ON items (q + 1);
    ALTER TABLE docs ADD COLUMN remark TEXT COLLATE NOCASE DEFAULT 'none, so far';
    ALTER TABLE docs ADD COLUMN twice INTEGER GENERATED ALWAYS AS (id * 2);
    ALTER TABLE items ADD COLUMN checked INTEGER;
    UPDATE docs SET remark = 'Mine' WHERE id = 1;
    UPDATE items SET checked = 1 WHERE q = 1;
    CREATE TRIGGER my_trigger AFTER INSERT ON docs BEGIN INSERT INTO my_audit VALUES (new.id); END;";

/// Runs the command with `docs-2.json` holding `new`, between making the additions and checking them.
#[track_caller]
fn assert_additions_survive(key: &str, new: &str, command: &str) {
    let scratch = Scratch::new();
    scratch.load("docs-1.json", DOCS, key);
    scratch.execute(ADDITIONS);
    let definitions = "SELECT sql FROM sqlite_master WHERE name LIKE 'my%' ORDER BY name";
    let before = scratch.query(definitions);
    scratch.write("docs-2.json", new).ok(command);

    assert_eq!(scratch.query(definitions), before);
    assert_eq!(scratch.query("PRAGMA user_version"), ["7"]);
    assert_eq!(scratch.query("SELECT note FROM my_notes"), ["keep"]);
    assert_eq!(
        scratch.query("SELECT id, twice FROM docs WHERE remark = 'mine'"),
        ["1|2"]
    );
    assert_eq!(
        scratch.query("SELECT CAST(q AS INTEGER) FROM items WHERE checked"),
        ["1"]
    );
    assert_eq!(
        scratch.query("SELECT DISTINCT id FROM my_view WHERE id < 3 ORDER BY id"),
        ["1", "2"]
    );
    assert_eq!(scratch.query("PRAGMA integrity_check"), ["ok"]);
    scratch.ok("verify db");

    scratch.load("docs-3.json", r#"{"id":9}"#, "");
    assert_eq!(scratch.query("SELECT id FROM my_audit WHERE id = 9"), ["9"]);
    assert_eq!(
        scratch.query("SELECT remark FROM docs WHERE id = 9"),
        ["none, so far"]
    );
}

#[test]
fn additions_survive_a_keyed_update() {
    assert_additions_survive(
        "--key id",
        r#"{"id":1,"new":1,"items":[{"q":0},{"q":1}]}"#,
        "load db docs-2.json",
    );
}

#[test]
fn additions_survive_wider_types() {
    assert_additions_survive(
        "",
        r#"{"id":3,"n":"x","items":[{"q":0.5}]}"#,
        "load db docs-2.json",
    );
}

#[test]
fn additions_survive_a_second_parent_table() {
    assert_additions_survive(
        "",
        r#"{"id":3,"a":{"items":[{"q":3}]}}"#,
        "load db docs-2.json",
    );
}

#[test]
fn additions_survive_replace() {
    assert_additions_survive("", DOCS, "load db docs-2.json --replace");
}

#[test]
fn additions_survive_re_keying() {
    assert_additions_survive("", r#"{"id":3}"#, "load db docs-2.json --key id");
}

#[test]
fn additions_survive_rebuild() {
    assert_additions_survive("", "", "rebuild db docs --flatten a");
}

#[test]
fn additions_survive_repair() {
    assert_additions_survive("", DOCS, "load db docs-2.json --repair");
}

#[test]
fn an_added_column_survives_an_update_by_natural_id() {
    let scratch = Scratch::new();
    scratch.load("docs.json", r#"{"id":1,"v":1}"#, "");
    scratch.execute("ALTER TABLE docs ADD COLUMN remark; UPDATE docs SET remark = 'mine'");
    scratch.load("docs.json", r#"{"id":1,"v":2}"#, "");
    assert_eq!(scratch.query("SELECT v, remark FROM docs"), ["2|mine"]);
}

#[test]
fn a_new_key_does_not_take_over_an_added_column() {
    let scratch = Scratch::new();
    scratch.load("docs.json", r#"{"id":1}"#, "--key id");
    scratch.execute("ALTER TABLE docs ADD COLUMN Remark; UPDATE docs SET remark = 'mine'");
    scratch.load("docs.json", r#"{"id":1,"remark":"theirs"}"#, "");
    assert_eq!(
        scratch.query("SELECT remark, remark_2 FROM docs"),
        ["mine|theirs"]
    );
    scratch.assert_exports(r#"{"id":1,"remark":"theirs"}"#);
}

#[test]
fn a_name_that_the_user_has_taken_gets_a_lasting_substitute() {
    let scratch = Scratch::new();
    scratch.execute(
        "CREATE TABLE Items (q); INSERT INTO items VALUES ('mine'); CREATE VIEW a AS SELECT 1",
    );
    scratch.load("docs.json", DOCS, "");
    assert_eq!(scratch.query("SELECT * FROM items"), ["mine"]);
    assert_eq!(scratch.query("SELECT b FROM docs_a"), ["1"]);
    scratch.execute("DROP TABLE items");
    scratch.load("docs-2.json", r#"{"items":[{"q":3}]}"#, "");
    assert_eq!(
        scratch.query("SELECT q FROM docs_items ORDER BY q"),
        ["1", "2", "3"]
    );
}

#[test]
fn a_table_of_the_user_is_never_the_root_table() {
    let scratch = Scratch::new();
    scratch.execute("CREATE TABLE docs (__id__ TEXT, id); INSERT INTO docs VALUES ('mine', 1)");
    assert_eq!(scratch.load("docs-1.json", DOCS, "--replace"), [2, 0, 0, 0]);
    assert_eq!(scratch.load("docs-2.json", DOCS, ""), [0, 0, 2, 0]);
    assert_eq!(scratch.query("SELECT * FROM docs"), ["mine|1"]);
    scratch.assert_exports(DOCS);
}

#[test]
fn a_table_that_the_user_put_in_place_of_ours_is_left_alone() {
    for table in ["docs", "items"] {
        let scratch = Scratch::new();
        scratch.load("docs.json", DOCS, "");
        scratch.execute(&format!(
            "CREATE TABLE copy AS SELECT * FROM {table} LIMIT 1; DROP TABLE {table}; ALTER TABLE copy RENAME TO {table}"
        ));
        let theirs = scratch.query(&format!("SELECT * FROM {table}"));
        scratch.ok("load db docs.json");
        assert_eq!(scratch.query(&format!("SELECT * FROM {table}")), theirs);
        scratch.assert_exports(DOCS);
        scratch.assert_sound();
    }
}

#[test]
fn a_renamed_table_is_not_taken_for_a_dropped_one() {
    let scratch = Scratch::new();
    scratch.load("docs.json", DOCS, "");
    scratch.execute("ALTER TABLE docs RENAME TO mine");
    let refusal = scratch.fails(1, "load db docs.json");
    let (_, advice) = refusal.split_once("rename it back: ").unwrap();
    scratch.execute(advice.lines().next().unwrap());
    assert_eq!(scratch.counts("load db docs.json"), [0, 0, 2, 0]);
    scratch.assert_sound();
}

#[test]
fn a_constraint_of_the_user_fails_the_load_whole() {
    let scratch = Scratch::new();
    scratch.load("docs-1.json", DOCS, "");
    scratch.execute("CREATE UNIQUE INDEX one_each ON docs (n)");
    scratch
        .write("docs-2.json", r#"{"id":3,"n":3} {"id":4,"n":1}"#)
        .refuses(1, "load db docs-2.json");
}
