//! Tables whose definition the user has changed, and full-text indexes on them.

use crate::support::{Scratch, assert_mentions};

const DOCS: &str = r#"{"id":5,"sku":"a","n":1} {"id":7,"sku":"b","n":2}"#;

/// Makes the root table again with these definitions, as `sqlite-utils transform` does.
fn transformed(columns: &str, options: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.load("docs-1.json", DOCS, "");
    scratch.execute(&format!(
        r#"CREATE TABLE new ("__id__" TEXT /* made by denest */, "__shape__" INTEGER, {columns}) {options};
           INSERT INTO new SELECT __id__, __shape__, id, sku, n FROM docs;
           DROP TABLE docs; ALTER TABLE new RENAME TO docs"#
    ));
    scratch
}

#[test]
fn a_definition_of_the_user_survives_new_fields() {
    for (columns, options) in [
        (
            r#""id" INTEGER PRIMARY KEY, "sku" TEXT NOT NULL, "n" INTEGER DEFAULT 1"#,
            "",
        ),
        (
            r#""id" INTEGER, "sku" TEXT, "n" INTEGER, PRIMARY KEY ("id"), CHECK (n > 0)"#,
            "",
        ),
        (r#"[id] BIGINT, sku VARCHAR(9), n"#, ""),
        (r#""id" INTEGER, "sku" TEXT, "n" INTEGER"#, "STRICT"),
    ] {
        let scratch = transformed(columns, options);
        let definitions = "SELECT * FROM pragma_table_info('docs') LIMIT 5";
        let before = scratch.query(definitions);
        let new = r#"{"id":6,"sku":"c","n":3,"late":"x","tags":[1]}"#;
        scratch.load("docs-2.json", new, "");
        assert_eq!(scratch.query(definitions), before);
        scratch.assert_exports(&format!("{DOCS} {new}"));
        scratch.assert_sound();
    }
}

#[test]
fn a_definition_that_would_change_a_value_is_refused_by_name() {
    for (columns, options, new, name) in [
        (
            r#""id" INTEGER PRIMARY KEY, sku TEXT, n INTEGER"#,
            "",
            r#"{"id":"x"}"#,
            "docs.id",
        ),
        (
            r#""id" INTEGER PRIMARY KEY, sku TEXT, n INTEGER"#,
            "",
            r#"{"n":3}"#,
            "docs.id",
        ),
        (
            r#""id" INTEGER, sku TEXT, n INTEGER, PRIMARY KEY (id)"#,
            "",
            r#"{"id":1.5}"#,
            "docs.id",
        ),
        (
            r#"id INTEGER, sku TEXT, "n" INTEGER NOT NULL"#,
            "",
            r#"{"id":1,"n":"007"}"#,
            "docs.n",
        ),
        (
            r#"id INTEGER, sku NUMERIC, n INTEGER"#,
            "",
            r#"{"id":1,"sku":"007"}"#,
            "docs.sku",
        ),
        (
            r#"id INTEGER PRIMARY KEY, sku TEXT, n INTEGER"#,
            "WITHOUT ROWID",
            r#"{"id":1}"#,
            "WITHOUT ROWID",
        ),
    ] {
        let scratch = transformed(columns, options);
        assert_mentions(
            &scratch
                .write("docs-2.json", new)
                .refuses(1, "load db docs-2.json"),
            &[name],
        );
    }
}

#[test]
fn our_own_column_beside_a_changed_one_still_widens() {
    let scratch = transformed(
        r#""id" INTEGER PRIMARY KEY, "sku" TEXT NOT NULL, "n" INTEGER, UNIQUE (sku)"#,
        "",
    );
    scratch.load("docs-2.json", r#"{"id":6,"sku":"c","n":"007"}"#, "");
    assert_eq!(
        scratch.query("SELECT id, quote(n) FROM docs ORDER BY id"),
        ["5|1", "6|'007'", "7|2"]
    );
    scratch.assert_sound();
}

#[test]
fn a_full_text_index_stays_right() {
    let document = |id, word| format!(r#"{{"id":{id},"items":[{{"title":"{word}"}}]}} "#);
    for command in [
        "rebuild db docs",
        "load db docs.json --key id",
        "load db less.json --source docs.json --sync",
    ] {
        let scratch = Scratch::new();
        scratch.load(
            "docs.json",
            &(document(1, "ink") + &document(2, "pen") + &document(3, "pad")),
            "",
        );
        scratch.load(
            "docs.json",
            &(document(2, "pen") + &document(3, "pad")),
            "--sync",
        );
        scratch.execute(
            "CREATE VIRTUAL TABLE search USING fts5 (title, content = 'items');
             INSERT INTO search (search) VALUES ('rebuild')",
        );
        scratch
            .write("less.json", document(2, "pen") + &document(3, "nib"))
            .ok(command);
        assert_eq!(
            scratch.query("SELECT title FROM search WHERE search MATCH 'pen'"),
            ["pen"]
        );
        scratch.execute("INSERT INTO search (search, rank) VALUES ('integrity-check', 1)");
    }
}

/// The triggers that SQLite's documentation gives for an index on the titles of a table.
fn full_text_triggers(table: &str, index: &str) -> [String; 3] {
    let add = format!("INSERT INTO {index} (rowid, title) VALUES (new.rowid, new.title);");
    let remove = format!(
        "INSERT INTO {index} ({index}, rowid, title) VALUES ('delete', old.rowid, old.title);"
    );
    [
        format!("CREATE TRIGGER {table}_ai AFTER INSERT ON {table} BEGIN {add} END;"),
        format!("CREATE TRIGGER {table}_ad AFTER DELETE ON {table} BEGIN {remove} END;"),
        format!("CREATE TRIGGER {table}_au AFTER UPDATE ON {table} BEGIN {remove} {add} END;"),
    ]
}

fn with_full_text(content: &str, more: &str) -> Scratch {
    let document = |title| {
        format!(r#"{{"id":1,"items":[{{"title":"{title}"}}],"line_items":[{{"title":"x"}}]}}"#)
    };
    let scratch = Scratch::new();
    scratch.load("docs.json", &document("ink"), "--key id");
    scratch.execute(&format!(
        "CREATE VIEW inner_view AS SELECT rowid AS rowid, title FROM items;
         CREATE VIEW outer_view AS SELECT * FROM inner_view;
         CREATE TABLE my_log (line);
         CREATE VIRTUAL TABLE items_fts USING fts5 (title, content = '{content}');
         CREATE VIRTUAL TABLE line_items_fts USING fts5 (title, content = 'line_items');
         INSERT INTO items_fts (items_fts) VALUES ('rebuild');
         INSERT INTO line_items_fts (line_items_fts) VALUES ('rebuild');
         {more}"
    ));
    scratch.load("docs.json", &document("pen"), "");
    scratch
}

#[test]
fn triggers_that_do_not_keep_a_full_text_index_current_are_not_relied_on() {
    let only_mention = ["INSERT", "UPDATE", "DELETE"].map(|event| {
        format!(
            "CREATE TRIGGER my_{event} AFTER {event} ON items BEGIN INSERT INTO my_log VALUES ('items_fts'); END;"
        )
    });
    for (content, triggers) in [
        (
            "items",
            full_text_triggers("line_items", "line_items_fts").concat(),
        ),
        ("items", full_text_triggers("items", "items_fts")[0].clone()),
        ("items", only_mention.concat()),
        ("outer_view", String::new()),
    ] {
        let scratch = with_full_text(content, &triggers);
        let found = |word| scratch.query(&format!("SELECT count(*) FROM items_fts('{word}')"));
        assert_eq!([found("ink"), found("pen")], [["0"], ["1"]], "{triggers}");
    }
}

#[test]
fn a_full_text_index_with_its_triggers_is_not_rebuilt() {
    let triggers = full_text_triggers("items", "\"Items_FTS\"").concat();
    let mark = "INSERT INTO items_fts (rowid, title) VALUES (99, 'mark')";
    let scratch = with_full_text("items", &(triggers + mark));
    assert_eq!(
        scratch.query("SELECT count(*) FROM items_fts('mark OR pen OR ink')"),
        ["2"]
    );
}

#[test]
fn a_large_load_finds_a_table_in_another_letter_case() {
    let scratch = Scratch::new();
    let documents = |count| {
        String::from_iter((0..count).map(|id| format!("{{\"id\":{id},\"items\":[1,2,3,4,5]}}\n")))
    };
    scratch
        .write("docs.jsonl", documents(30))
        .ok("load db docs.jsonl");
    scratch.execute("ALTER TABLE items RENAME TO x; ALTER TABLE x RENAME TO ITEMS");
    scratch.write("docs.jsonl", documents(2000));
    assert_eq!(scratch.counts("load db docs.jsonl"), [1970, 0, 30, 0]);
    scratch.assert_sound();
}
