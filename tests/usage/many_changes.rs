//! Loads that change or remove so many documents that their rows go in bulk.

use crate::support::{Scratch, json};

/// Every `step`th document has the given version.
fn dump(count: usize, step: usize, version: u32) -> String {
    let document = |id| {
        let version = if id % step == 0 { version } else { 0 };
        format!(
            "{{\"id\":{id},\"v\":{version},\"parts\":[{{\"tags\":[{id},{version}]}},{{\"parts\":[{{}}]}}]}}\n"
        )
    };
    (0..count).map(document).collect()
}

#[test]
fn many_edits_and_removals_leave_exactly_the_new_dump_and_its_history() {
    let (scratch, first) = (Scratch::new(), dump(4000, 1, 0));
    scratch
        .write("t.jsonl", &first)
        .ok("load db t.jsonl --history");
    scratch.execute(
        "CREATE INDEX mine ON tags (value); ALTER TABLE t ADD note; UPDATE t SET note = id",
    );
    for (dump, counts) in [
        (dump(4000, 2, 1), [0, 2000, 2000, 0]),
        (dump(2500, 1, 2), [0, 2500, 0, 1500]),
    ] {
        assert_eq!(
            scratch
                .write("t.jsonl", &dump)
                .counts("load db t.jsonl --sync --allow-removal"),
            counts
        );
        scratch.assert_exports(&dump);
        scratch.assert_sound();
    }
    assert_eq!(
        scratch.query("SELECT count(*) FROM t WHERE note = id"),
        ["2500"]
    );
    assert!(json::values(&scratch.ok("export db --as-of 1")) == json::values(&first));
}

#[test]
fn a_row_that_the_user_hung_below_a_document_goes_with_it() {
    let scratch = Scratch::new();
    scratch
        .write("t.jsonl", dump(2000, 1, 0))
        .ok("load db t.jsonl");
    scratch.execute(
        "INSERT INTO tags (__id__, __parent_id__) SELECT 'mine', __parent_id__ FROM tags LIMIT 1",
    );
    scratch
        .write("t.jsonl", dump(2000, 1, 1))
        .ok("load db t.jsonl");
    scratch.assert_sound();
    // Older versions of SQLite let ALTER TABLE add this name.
    scratch.execute(
        "ALTER TABLE tags ADD alias DEFAULT 1; PRAGMA writable_schema = ON;
         UPDATE sqlite_schema SET sql = replace(sql, 'alias', '_rowid_') WHERE name = 'tags'",
    );
    assert!(
        scratch
            .write("t.jsonl", dump(10, 1, 1))
            .fails(1, "load db t.jsonl --sync")
            .contains("_rowid_")
    );
}

#[test]
fn a_damaged_document_among_many_that_go_leaves_no_orphan() {
    let scratch = Scratch::new();
    scratch
        .write("t.jsonl", dump(2000, 1, 0))
        .ok("load db t.jsonl");
    scratch.execute("DELETE FROM parts WHERE rowid = 1");
    assert_eq!(
        scratch
            .write("t.jsonl", "[]")
            .counts("load db t.jsonl --replace --repair"),
        [0, 0, 0, 2000]
    );
    assert_eq!(
        scratch.query("SELECT (SELECT count(*) FROM parts) + (SELECT count(*) FROM tags)"),
        ["0"]
    );
}
