//! `__id__` as the declared primary key, and tables that were made without it.

use denest::{Input, LoadOptions};

use crate::checks::numbered;
use crate::support::{DATA_TABLES, Scratch, assert_mentions, fixture, query};

const DEFINITIONS: &str = "SELECT name, sql FROM sqlite_schema ORDER BY name";

/// With 1,200 of them, a load that adds or changes as many goes in bulk.
fn orders(count: u32, version: u32) -> String {
    let order = |id| format!("{{\"id\":{id},\"v\":{version},\"tags\":[{id},{version}]}}\n");
    (0..count).map(order).collect()
}

fn loaded(count: u32, flags: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.load("t.jsonl", &orders(count, 0), flags);
    scratch
}

/// The tables whose primary key is `__id__`.
fn keyed_tables(scratch: &Scratch) -> Vec<String> {
    scratch.query(&format!(
        "SELECT t.name FROM ({DATA_TABLES}) t, pragma_table_info(t.name) c WHERE c.pk AND c.name = '__id__' ORDER BY 1"
    ))
}

fn indexes(scratch: &Scratch, table: &str) -> Vec<String> {
    scratch.query(&format!(
        "SELECT name FROM pragma_index_list('{table}') ORDER BY 1"
    ))
}

fn statistics(scratch: &Scratch) -> Vec<String> {
    scratch.query("SELECT idx, stat FROM sqlite_stat1 WHERE tbl NOT GLOB '_denest_*' ORDER BY 1")
}

/// Makes `t` again with these definitions of `__id__`, `id` and `v`, and these constraints.
fn redefine(scratch: &Scratch, columns: &str) {
    scratch.execute(&format!(
        r#"CREATE TABLE new ("__shape__" INTEGER, {columns});
           INSERT INTO new (__id__, id, v, __shape__) SELECT __id__, id, v, __shape__ FROM t;
           DROP TABLE t; ALTER TABLE new RENAME TO t"#
    ));
}

#[test]
fn every_new_table_has_the_key_and_no_second_index_on_it() {
    for is_new_file in [true, false] {
        let scratch = Scratch::new();
        if !is_new_file {
            scratch.execute("PRAGMA auto_vacuum = FULL; VACUUM");
        }
        let first = r#"{"buyer":{"n":1},"tags":[1,2]}"#;
        scratch.load("t.jsonl", first, "--share buyer");
        scratch.load("u.jsonl", r#"{"late":[1]}"#, "--table t --append");
        assert_eq!(keyed_tables(&scratch), scratch.query(DATA_TABLES));
        assert_eq!(
            indexes(&scratch, "late"),
            ["_denest_late_parent", "sqlite_autoindex_late_1"]
        );
        scratch.assert_sound();
    }
}

#[test]
fn mass_changes_leave_the_definitions_as_they_were() {
    for setup in [
        "",
        "PRAGMA journal_mode = WAL",
        "PRAGMA auto_vacuum = FULL; VACUUM",
        "CREATE INDEX mine ON tags (value); ALTER TABLE t ADD note",
    ] {
        let scratch = loaded(1200, "");
        scratch.execute(setup);
        let before = scratch.query(DEFINITIONS);
        let other = scratch.connection();
        for dump in [orders(2400, 0), orders(2400, 1), orders(1200, 1)] {
            assert_eq!(query(&other, "PRAGMA integrity_check"), ["ok"]);
            scratch.load("t.jsonl", &dump, "--sync --allow-removal");
            assert_eq!(query(&other, DEFINITIONS), before, "{setup}");
            scratch.assert_exports(&dump);
            scratch.assert_sound();
        }
        let twin = "INSERT INTO tags (__id__) SELECT __id__ FROM tags LIMIT 1";
        let refusal = other.execute(twin, []).unwrap_err().to_string();
        assert_mentions(&refusal, &["UNIQUE", "tags.__id__"]);
        assert_eq!(
            statistics(&scratch),
            [
                "_denest_tags_parent|2400 2",
                "sqlite_autoindex_t_1|1200 1",
                "sqlite_autoindex_tags_1|2400 1"
            ]
        );
    }
}

#[test]
fn a_load_that_changes_little_or_nothing_leaves_the_schema_alone() {
    let scratch = loaded(3, "");
    let before = scratch.query("PRAGMA schema_version");
    assert_eq!(scratch.counts("load db t.jsonl"), [0, 0, 3, 0]);
    assert_eq!(scratch.load("t.jsonl", &orders(4, 0), ""), [1, 0, 3, 0]);
    assert_eq!(scratch.query("PRAGMA schema_version"), before);
}

#[test]
fn a_mass_change_that_fails_leaves_the_keys_to_the_callers_connection() {
    for begin in ["", "BEGIN"] {
        let scratch = loaded(1200, "");
        scratch.execute("CREATE UNIQUE INDEX mine ON t (id)");
        let before = scratch.query(DEFINITIONS);
        scratch.write("t.jsonl", orders(2400, 0) + r#"{"id":2399,"v":1}"#);
        let connection = scratch.connection();
        connection.execute_batch(begin).unwrap();
        let inputs = [Input::path(scratch.path("t.jsonl"))];
        let error = denest::load(&connection, inputs, &LoadOptions::default()).unwrap_err();
        assert_mentions(&error.to_string(), &["UNIQUE", "t.id"]);
        assert_eq!(query(&connection, DEFINITIONS), before);
        let origins = "SELECT origin FROM pragma_index_list('tags') ORDER BY 1";
        assert_eq!(query(&connection, origins), ["c", "pk"]);
        assert_eq!(query(&connection, "PRAGMA integrity_check"), ["ok"]);
    }
}

#[test]
fn a_table_without_the_key_keeps_its_index_until_a_rebuild() {
    let scratch = loaded(1200, "");
    redefine(
        &scratch,
        r#""__id__" TEXT /* made by denest */, "id" INTEGER, "v" INTEGER"#,
    );
    let dump = orders(2400, 0) + r#"{"id":"x","late":1}"#;
    scratch.load("t.jsonl", &dump, "");
    assert_eq!(keyed_tables(&scratch), ["tags"]);
    assert_eq!(indexes(&scratch, "t"), ["_denest_t_id"]);
    scratch.assert_sound();
    scratch.ok("rebuild db t");
    assert_eq!(keyed_tables(&scratch), ["t", "tags"]);
    assert_eq!(indexes(&scratch, "t"), ["sqlite_autoindex_t_1"]);
    scratch.assert_exports(&dump);
    scratch.assert_sound();
}

#[test]
fn a_rebuild_gives_the_tables_of_format_1_their_keys() {
    let scratch = Scratch::new();
    scratch.execute(&std::fs::read_to_string(fixture("format-1/dump.sql")).unwrap());
    let ids = "SELECT __id__ FROM list ORDER BY 1";
    let before = scratch.query(ids);
    scratch.ok("rebuild db values");
    assert_eq!(
        keyed_tables(&scratch),
        ["days", "list", "nested", "values", "values_items"]
    );
    assert_eq!(scratch.query(ids), before);
    scratch.assert_sound();
}

#[test]
fn constraints_of_the_user_beside_the_key_survive_a_mass_change() {
    let key = r#""__id__" TEXT PRIMARY KEY /* made by denest */"#;
    for (columns, number) in [
        (format!("{key}, id INTEGER UNIQUE, v INTEGER"), 1),
        (format!("id INTEGER UNIQUE, {key}, v INTEGER"), 2),
        (format!("{key}, id INTEGER, v INTEGER, UNIQUE (__id__)"), 1),
        (format!("id INTEGER CHECK (id >= 0), v INTEGER, {key}"), 1),
    ] {
        let scratch = loaded(1200, "");
        redefine(&scratch, &columns);
        let before = scratch.query(DEFINITIONS);
        scratch.load("t.jsonl", &orders(2400, 0), "");
        assert_eq!(scratch.query(DEFINITIONS), before);
        assert!(statistics(&scratch).contains(&format!("sqlite_autoindex_t_{number}|2400 1")));
        scratch.assert_exports(&orders(2400, 0));
        scratch.assert_sound();
    }
}

#[test]
fn a_refused_rebuild_names_what_the_user_has_changed_and_not_the_key() {
    let scratch = loaded(3, "");
    redefine(
        &scratch,
        r#""__id__" TEXT PRIMARY KEY /* made by denest */, id INTEGER, v INTEGER NOT NULL"#,
    );
    assert_mentions(&scratch.fails(1, "rebuild db t"), &["definition of t.v"]);
}

#[test]
fn a_key_that_the_user_has_renamed_becomes_a_column_of_theirs() {
    let scratch = Scratch::new();
    scratch.load("t.jsonl", r#"{"tags":[1]}"#, "");
    scratch.execute("ALTER TABLE tags RENAME __id__ TO old_id");
    scratch.ok("load db t.jsonl --repair");
    scratch.assert_sound();
    scratch.ok("rebuild db t");
    assert_eq!(keyed_tables(&scratch), ["t", "tags"]);
    scratch.assert_exports(r#"{"tags":[1]}"#);
    scratch.assert_sound();
}

#[test]
fn a_row_of_the_user_that_has_a_new_id_is_explained() {
    let scratch = Scratch::new();
    let document = r#"{"id":#,"tags":[#]}"#;
    scratch.load("t.jsonl", &numbered(0..100, document), "");
    let last = scratch.query("SELECT __id__ FROM tags WHERE value = 99");
    scratch.load("t.jsonl", &numbered(0..99, document), "--sync");
    scratch.execute(&format!("INSERT INTO tags (__id__) VALUES ('{}')", last[0]));
    scratch.write("t.jsonl", numbered(0..100, document));
    assert_mentions(
        &scratch.refuses(1, "load db t.jsonl"),
        &["tags.__id__", "--repair"],
    );
}

#[test]
fn integer_ids_are_the_rowids_and_only_the_links_have_indexes() {
    let scratch = Scratch::new();
    let documents = numbered(0..4, r#"{"id":#,"buyer":{"n":1}}"#);
    scratch.load("t.jsonl", &documents, "--ids integer --share buyer");
    assert_eq!(keyed_tables(&scratch), scratch.query(DATA_TABLES));
    let types = "SELECT type FROM pragma_table_info('buyer_links') WHERE name GLOB '*id__'";
    assert_eq!(scratch.query(types), ["INTEGER"; 3]);
    assert_eq!(
        scratch.query("SELECT * FROM sqlite_stat1 WHERE tbl NOT GLOB '_denest_*' ORDER BY 1, 2"),
        [
            "buyer|NULL|1",
            "buyer_links|_denest_buyer_links_child|4 4",
            "buyer_links|_denest_buyer_links_parent|4 1",
            "t|NULL|4"
        ]
    );
    scratch.assert_sound();
}

#[test]
fn a_mass_change_drops_no_index_of_integer_ids() {
    let scratch = loaded(1200, "--ids integer");
    let before = scratch.query("PRAGMA schema_version");
    for dump in [orders(2400, 0), orders(2400, 1), orders(1200, 1)] {
        scratch.load("t.jsonl", &dump, "--sync --allow-removal");
        assert_eq!(scratch.query("PRAGMA schema_version"), before);
        scratch.assert_exports(&dump);
        scratch.assert_sound();
    }
    assert_eq!(
        statistics(&scratch),
        ["NULL|1200", "_denest_tags_parent|2400 2"]
    );
}

#[test]
fn integer_ids_get_an_index_where_the_user_has_chosen_another_key() {
    let scratch = loaded(1200, "--ids integer");
    redefine(
        &scratch,
        r#""__id__" INTEGER /* made by denest */, id INTEGER PRIMARY KEY, v INTEGER"#,
    );
    for dump in [orders(6000, 0), orders(6000, 1), orders(5999, 1)] {
        scratch.load("t.jsonl", &dump, "--sync");
        assert_eq!(indexes(&scratch, "t"), ["_denest_t_id"]);
        scratch.assert_exports(&dump);
        scratch.assert_sound();
    }
}

#[test]
fn a_rebuild_changes_the_kind_of_key_and_keeps_the_users_objects() {
    let scratch = loaded(3, "");
    scratch.execute(
        "ALTER TABLE tags ADD note; UPDATE tags SET note = value || '/' || __index__;
         CREATE INDEX mine ON tags (note);
         CREATE TRIGGER my_trigger AFTER DELETE ON tags BEGIN SELECT 1; END;
         CREATE VIEW my_view AS SELECT id, note FROM t JOIN tags ON __parent_id__ = t.__id__;
         CREATE VIRTUAL TABLE search USING fts5 (note, content = 'tags')",
    );
    let theirs = "SELECT sql FROM sqlite_schema WHERE name GLOB 'm*' ORDER BY name";
    let joined = "SELECT * FROM my_view ORDER BY 1, 2";
    let before = [theirs, joined].map(|sql| scratch.query(sql));
    for (ids, declared) in [
        ("integer", "INTEGER"),
        ("integer", "INTEGER"),
        ("hash", "TEXT"),
    ] {
        scratch.ok(format!("rebuild db t --ids {ids}"));
        let key = "SELECT type FROM pragma_table_info('tags') WHERE pk";
        assert_eq!(scratch.query(key), [declared]);
        assert_eq!([theirs, joined].map(|sql| scratch.query(sql)), before);
        assert_eq!(scratch.query("SELECT note FROM search('2')"), ["2/0"]);
        scratch.assert_sound();
    }
}
