//! `--ids integer`. `conformance.rs` has its re-loads; here is what only numbers can get wrong.

use std::collections::BTreeSet;

use crate::checks::lines;
use crate::support::{Scratch, assert_mentions};

const LOAD: &str = "load db docs.jsonl --ids integer";

const TWO: &str = r#"{"id":1,"address":{"city":"A"},"items":[{"n":1,"tags":["x","y"]},{"n":2,"address":{"city":"B"}}]}
{"id":2,"address":{"city":"C"},"items":[{"n":3,"tags":["x"]}]}
"#;

fn loaded(text: &str, flags: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("docs.jsonl", text);
    scratch.ok(format!("{LOAD} {flags}").trim_end());
    scratch
}

/// The ids of all the rows of some tables. None may be in two.
fn ids(scratch: &Scratch, tables: &[&str]) -> BTreeSet<i64> {
    let mut all = BTreeSet::new();
    for table in tables {
        for id in scratch.query(&format!("SELECT __id__ FROM {table}")) {
            assert!(all.insert(id.parse().unwrap()), "{id} is used twice");
        }
    }
    all
}

const TABLES: [&str; 4] = ["docs", "address", "items", "tags"];

/// Enough for the ways that write in bulk. `address` has two parent tables.
fn many(ids: std::ops::Range<u32>, version: u32) -> String {
    lines(ids.map(|id| {
        let item = format!(r#"{{"n":{id},"tags":["t{}"],"address":{{"city":"c{version}"}}}}"#, id % 7);
        format!(r#"{{"id":{id},"version":{version},"items":[{item},{{"n":0}}],"address":{{"city":"c{id}"}}}}"#)
    }))
}

#[test]
fn rows_are_numbered_in_document_order_across_tables() {
    let scratch = loaded(TWO, "");
    assert_eq!(
        scratch.query("SELECT __id__, typeof(__id__) FROM docs"),
        ["1|integer", "8|integer"]
    );
    assert_eq!(
        scratch.query("SELECT __id__, __parent_id__, city FROM address"),
        ["2|1|A", "7|6|B", "9|8|C"]
    );
    assert_eq!(
        scratch.query("SELECT name, type FROM pragma_table_info('items') WHERE pk"),
        ["__id__|INTEGER"]
    );
    let indexed = "SELECT i.name FROM pragma_index_list('items') l, pragma_index_info(l.name) i";
    assert_eq!(scratch.query(indexed), ["__parent_id__"]);
    scratch.assert_exports(TWO);
    scratch.assert_sound();
}

#[test]
fn the_view_of_documents_shows_the_number_and_the_hash() {
    let numbered = loaded(TWO, "");
    let hashed = Scratch::new();
    hashed.write("docs.jsonl", TWO).ok("load db docs.jsonl");
    let hashes = hashed.query("SELECT __id__ FROM docs");
    assert_eq!(hashed.query("SELECT hash FROM _denest_documents"), hashes);
    assert_eq!(
        numbered
            .query("SELECT hash FROM docs JOIN _denest_documents USING (__id__) ORDER BY __id__"),
        hashes
    );
}

#[test]
fn an_update_keeps_the_root_and_the_unchanged_rows_with_the_users_values() {
    for flags in ["", "--key id"] {
        let scratch = loaded(TWO, flags);
        scratch.execute("ALTER TABLE items ADD COLUMN mine; UPDATE items SET mine = n * 10");
        let edited = TWO.replace(
            r#"[{"n":1,"tags":["x","y"]},{"n":2,"address":{"city":"B"}}]"#,
            r#"[{"address":{"city":"B"},"n":2},{"n":1,"tags":["x","z"]}]"#,
        );
        scratch.write("docs.jsonl", &edited);
        assert_eq!(scratch.counts("load db docs.jsonl"), [0, 1, 1, 0]);
        assert_eq!(scratch.query("SELECT __id__ FROM docs"), ["1", "8"]);
        assert_eq!(
            scratch.query("SELECT __id__, __index__, n, mine FROM items"),
            ["6|0|2|20", "10|0|3|30", "12|1|1|NULL"]
        );
        scratch.assert_exports(&edited);
        scratch.assert_sound();
    }
}

#[test]
fn no_number_is_used_again() {
    let scratch = loaded(TWO, "--key id");
    let first = ids(&scratch, &TABLES);
    scratch.write("docs.jsonl", TWO.split_inclusive('\n').next().unwrap());
    assert_eq!(scratch.counts("load db docs.jsonl --sync"), [0, 0, 1, 1]);
    let staying = ids(&scratch, &TABLES);
    scratch.ok("rebuild db docs --ids hash");
    scratch.ok("rebuild db docs --ids integer");
    scratch.write("docs.jsonl", TWO).ok("load db docs.jsonl");
    let gone = &first - &staying;
    assert_eq!(gone.len(), 4);
    assert!(ids(&scratch, &TABLES).is_disjoint(&gone));
    scratch.assert_exports(TWO);
}

#[test]
fn a_row_of_the_users_does_not_take_a_number_twice() {
    let scratch = loaded(TWO, "");
    scratch.execute(
        "INSERT INTO items (n) VALUES (7); INSERT INTO address (city) VALUES ('mine');
         INSERT INTO tags (__id__, value) VALUES (12, 'chosen');
         CREATE TRIGGER more AFTER INSERT ON docs BEGIN INSERT INTO items (n) VALUES (8); END",
    );
    let third = r#"{"id":3,"items":[{"tags":["z"]}]}"#;
    scratch.write("docs.jsonl", format!("{TWO}{third}"));
    assert_eq!(scratch.counts("load db docs.jsonl"), [1, 0, 2, 0]);
    assert_eq!(ids(&scratch, &TABLES).len(), 11 + 4 + 3);
}

#[test]
fn a_row_with_another_tables_number_does_not_take_its_children_along() {
    let second = r#"{"id":2,"items":[{"n":2}],"c":{"tags":["stays"]}}"#;
    let scratch = loaded(&lines([r#"{"id":1,"items":[{"tags":["x"]}]}"#, second]), "");
    scratch.execute("INSERT INTO items (__id__, __parent_id__) SELECT __id__, 1 FROM c");
    scratch.write("docs.jsonl", lines([second]));
    assert_eq!(scratch.counts("load db docs.jsonl --sync"), [0, 0, 1, 1]);
    scratch.assert_exports(second);
}

#[test]
fn two_roots_join_the_view_of_documents_by_the_id_alone() {
    let scratch = Scratch::new();
    for name in ["a", "b", "c"] {
        scratch.write(&format!("{name}.jsonl"), format!("{{\"{name}\":1}}\n"));
    }
    scratch.ok("load db a.jsonl b.jsonl --ids integer");
    scratch.ok("load db c.jsonl --table c --ids integer");
    assert_eq!(
        scratch.query("SELECT root_table, __id__ FROM _denest_documents"),
        ["a|1", "b|2", "c|3"]
    );
}

#[test]
fn verify_names_the_edited_document_and_repair_keeps_the_rows() {
    for flags in ["", "--key id"] {
        let scratch = loaded(TWO, flags);
        let before = ids(&scratch, &TABLES);
        let hash = scratch.query("SELECT hash FROM _denest_documents WHERE __id__ = 8");
        scratch.execute("UPDATE tags SET value = 'edited' WHERE __id__ = 11");
        let output = scratch.run("verify db");
        assert_eq!(output.status, Some(1));
        let named = format!("document 8 ({}) has been edited", hash[0]);
        assert_mentions(&(output.stdout + &output.stderr), &[&named]);
        scratch.ok("load db docs.jsonl --repair");
        assert_eq!(ids(&scratch, &TABLES), before);
        scratch.assert_exports(TWO);
        scratch.assert_sound();
    }
}

#[test]
fn the_history_joins_by_the_number() {
    let scratch = loaded(TWO, "--history");
    scratch.write("docs.jsonl", TWO.replace("\"C\"", "\"D\""));
    scratch.ok("load db docs.jsonl");
    assert_eq!(
        scratch.query(
            "SELECT id, json ->> '$.address.city' FROM docs JOIN _denest_history USING (__id__)"
        ),
        ["2|C"]
    );
    assert_eq!(scratch.ok("export db --as-of 1"), TWO);
}

#[test]
fn a_rebuild_goes_either_way_with_the_users_values() {
    let text = many(0..1500, 1);
    let scratch = Scratch::new();
    scratch.write("docs.jsonl", &text).ok("load db docs.jsonl");
    let hashes = scratch.query("SELECT __id__ FROM items");
    scratch.execute("ALTER TABLE items ADD COLUMN mine; UPDATE items SET mine = n + 1");
    assert_mentions(&scratch.fails(3, LOAD), &["rebuild", "--ids integer"]);

    scratch.ok("rebuild db docs --ids integer");
    let roots = ids(&scratch, &["docs"]);
    scratch.ok("rebuild db docs --flatten address");
    assert_eq!(ids(&scratch, &["docs"]), roots);
    assert_eq!(scratch.counts("load db docs.jsonl"), [0, 0, 1500, 0]);
    scratch.assert_exports(&text);
    scratch.assert_sound();

    scratch.ok("rebuild db docs --ids hash");
    assert_eq!(scratch.query("SELECT __id__ FROM items"), hashes);
    assert_eq!(
        scratch.query("SELECT count(*) FROM items WHERE mine = n + 1"),
        ["3000"]
    );
    scratch.assert_sound();
}

#[test]
fn an_empty_table_takes_the_other_kind_of_id() {
    let scratch = loaded("[]", "");
    scratch
        .write("docs.jsonl", TWO)
        .ok("load db docs.jsonl --ids hash");
    assert_eq!(
        scratch.query("SELECT DISTINCT typeof(__id__) FROM docs"),
        ["text"]
    );
    scratch.assert_sound();
}

#[test]
fn mass_changes_keep_the_root_numbers_and_sound_indexes() {
    for flags in ["", "--key id"] {
        let scratch = loaded(&many(0..3000, 1), flags);
        let roots = "SELECT __id__ FROM docs WHERE id BETWEEN 1200 AND 2999 ORDER BY id";
        let before = scratch.query(roots);
        let mut reversed = Vec::from_iter(many(0..3000, 3).lines().map(str::to_owned));
        reversed.reverse();
        let versions = [
            (many(0..6000, 1), [3000, 0, 3000, 0]),
            (
                many(0..2000, 2) + &many(2000..8000, 1),
                [2000, 2000, 4000, 0],
            ),
            (lines(reversed), [0, 3000, 0, 5000]),
            (many(1200..3000, 3), [0, 0, 1800, 1200]),
        ];
        for (text, counts) in versions {
            scratch.write("docs.jsonl", &text);
            assert_eq!(scratch.counts("load db docs.jsonl --replace"), counts);
            assert_eq!(scratch.query(roots), before);
            assert_eq!(ids(&scratch, &TABLES).len(), 6 * text.lines().count());
            scratch.ok("verify db docs.jsonl");
            scratch.assert_sound();
        }
    }
}

#[test]
fn a_mass_edit_keeps_the_users_values_in_unchanged_rows() {
    let scratch = loaded(&many(0..1200, 1), "");
    scratch.execute("ALTER TABLE items ADD COLUMN mine; UPDATE items SET mine = 1");
    scratch.write("docs.jsonl", many(0..1200, 2));
    assert_eq!(scratch.counts("load db docs.jsonl"), [0, 1200, 0, 0]);
    assert_eq!(
        scratch.query("SELECT count(*), count(mine) FROM items"),
        ["2400|1200"]
    );
    scratch.assert_sound();
}

#[test]
fn a_huge_document_is_numbered_across_its_parts() {
    let items =
        Vec::from_iter((0..60_000).map(|n| format!(r#"{{"n":{n},"items":[{{"n":1}}],"m":0}}"#)));
    let text = format!(
        "{{\"id\":1,\"items\":[{}]}}\n{{\"id\":2,\"items\":[{{\"n\":5}}]}}\n",
        items.join(",")
    );
    for has_tables in [false, true] {
        let scratch = Scratch::new();
        if has_tables {
            scratch.execute("CREATE TABLE mine (a)");
        }
        scratch.write("docs.jsonl", &text).ok(LOAD);
        assert_eq!(
            scratch.query("SELECT __id__ FROM _denest_documents"),
            ["1", "120002"]
        );
        scratch.assert_exports(&text);
        scratch.assert_sound();
    }
}

#[test]
fn a_shared_object_has_one_number_until_its_last_link_goes() {
    let order =
        |id: u32, name: &str| format!(r#"{{"id":{id},"user":{{"name":"{name}","roles":["a"]}}}}"#);
    let scratch = loaded(
        &lines([order(1, "Ada"), order(2, "Bo"), order(3, "Ada")]),
        "--key id --share user",
    );
    let users = "SELECT __id__, name FROM user";
    assert_eq!(scratch.query(users), ["3|Ada", "7|Bo"]);
    scratch.assert_sound();

    let text = lines([
        order(1, "Ada"),
        order(2, "Ada"),
        order(3, "Cy"),
        order(4, "Cy"),
    ]);
    scratch.write("docs.jsonl", &text).ok("load db docs.jsonl");
    assert_eq!(scratch.query(users), ["3|Ada", "13|Cy"]);
    assert_eq!(scratch.query("SELECT row FROM _denest_shared"), ["3", "13"]);
    scratch.assert_exports(&text);

    scratch.execute("UPDATE user SET name = 'edited' WHERE name = 'Ada'; DELETE FROM roles");
    scratch.ok("load db docs.jsonl --repair");
    assert_eq!(scratch.query(users), ["3|Ada", "13|Cy"]);
    scratch.assert_exports(&text);
    scratch.assert_sound();
}

#[test]
fn one_repair_mends_a_shared_object_in_either_layout() {
    let order = |id: u32, version: u32| {
        format!(r#"{{"id":{id},"version":{version},"user":{{"name":"Ada","roles":["a","b"]}}}}"#)
    };
    let damages = [
        "DELETE FROM roles",
        "UPDATE user SET name = 'edited'",
        "UPDATE roles SET __index__ = 7",
    ];
    for ids in ["hash", "integer"] {
        for damage in damages {
            for version in [1, 2] {
                println!("{ids}, {damage}, version {version}");
                let scratch = Scratch::new();
                scratch.write("docs.jsonl", lines([order(1, 1), order(2, 1)]));
                scratch.ok(format!("load db docs.jsonl --share user --ids {ids}"));
                scratch.execute(damage);
                let text = lines([order(1, version), order(2, version)]);
                scratch
                    .write("docs.jsonl", &text)
                    .ok("load db docs.jsonl --repair");
                scratch.assert_exports(&text);
                scratch.assert_sound();
            }
        }
    }
}

#[test]
fn what_cannot_number_rows_refuses_by_name() {
    let scratch = Scratch::new();
    scratch
        .write("docs.jsonl", TWO)
        .write("r.toml", "ids = 'integer'");
    for command in ["load lake docs.jsonl --to parquet", "rows docs.jsonl"] {
        let message = scratch.fails(2, format!("{command} --rules r.toml"));
        assert_mentions(&message, &["--ids integer does not work with"]);
    }
    assert!(!scratch.path("lake").exists());
}

#[test]
fn a_large_first_load_says_what_integers_would_save() {
    let scratch = Scratch::new();
    let tags = Vec::from_iter((0..100).map(|tag| tag.to_string())).join(",");
    scratch.write(
        "docs.jsonl",
        lines((0..6500).map(|id| format!(r#"{{"id":{id},"tags":[{tags}]}}"#))),
    );
    let said = scratch.ok("load db docs.jsonl");
    let (_, rest) = said.split_once("--ids integer would save about ").unwrap();
    let estimate: u64 = rest.split(' ').next().unwrap().parse().unwrap();
    assert!(
        !scratch
            .ok("load numbered docs.jsonl --ids integer")
            .contains("would save")
    );
    let megabytes = |name| scratch.path(name).metadata().unwrap().len() / 1_000_000;
    let saved = megabytes("db") - megabytes("numbered");
    assert!(
        estimate.abs_diff(saved) < saved / 10,
        "{estimate} against {saved}"
    );
}
