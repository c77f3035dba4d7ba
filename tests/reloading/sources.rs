//! How a source is known again, which table it fills, and its seed.

use crate::checks::offered;
use crate::support::{Scratch, assert_mentions};

const FIRST: &str = r#"{"id":1,"v":1}"#;
const SECOND: &str = r#"{"id":1,"v":2}"#;

fn roots(scratch: &Scratch) -> Vec<String> {
    scratch.query("SELECT name FROM _denest_tables WHERE role = 'root' ORDER BY name")
}

#[test]
fn a_source_is_its_path_from_the_database() {
    let scratch = Scratch::new();
    scratch.load("in/docs.json", FIRST, "");
    scratch.write("in/docs.json", SECOND);
    let output = scratch
        .command("load ../db docs.json")
        .current_dir(scratch.path("in"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    scratch.assert_exports(SECOND);

    let absolute = scratch.path("in/docs.json");
    for (version, spelling) in [
        (FIRST, absolute.to_str().unwrap()),
        (SECOND, "./in/../in/docs.json"),
    ] {
        assert_eq!(
            scratch
                .write("in/docs.json", version)
                .counts(["load", "db", spelling]),
            [0, 1, 0, 0]
        );
    }
    assert_eq!(
        scratch.query("SELECT source FROM _denest_documents"),
        ["in/docs.json"]
    );
}

#[test]
fn a_database_can_move_with_its_sources() {
    let scratch = Scratch::new();
    scratch
        .write("old/docs.json", FIRST)
        .ok("load old/db old/docs.json");
    std::fs::rename(scratch.path("old"), scratch.path("new")).unwrap();
    assert_eq!(
        scratch
            .write("new/docs.json", SECOND)
            .counts("load new/db new/docs.json"),
        [0, 1, 0, 0]
    );
}

#[test]
fn a_name_makes_files_and_streams_one_source() {
    let scratch = Scratch::new();
    scratch.load("monday.json", FIRST, "--source feed --table docs");
    assert_eq!(
        scratch.load("tuesday.json", SECOND, "--source feed"),
        [0, 1, 0, 0]
    );
    assert_eq!(
        scratch
            .pipe(r#"{"id":2}"#, "load db - --source feed --sync")
            .status,
        Some(0)
    );
    scratch.assert_exports(r#"{"id":2}"#);
    assert_eq!(
        scratch.query("SELECT root_table, source FROM _denest_documents"),
        ["docs|feed"]
    );
    scratch.refuses(2, "load db monday.json tuesday.json --source feed");
}

#[test]
fn unnamed_standard_input_is_a_new_source_each_time() {
    let scratch = Scratch::new();
    for input in ["1 2", "2 3", FIRST] {
        assert_eq!(
            scratch.pipe(input, "load db - --duplicates merge").status,
            Some(0)
        );
    }
    assert_eq!(scratch.pipe(SECOND, "load db -").status, Some(3));
    scratch.assert_exports(&format!("1 2 3 {FIRST}"));
    assert_eq!(roots(&scratch), ["root"]);
}

#[test]
fn the_table_is_named_after_the_file() {
    for (file, input, table) in [
        (
            "new-users-2026-01.json",
            "new-users-2026-01.json",
            "new_users",
        ),
        ("orders_20260131.jsonl", "orders_20260131.jsonl", "orders"),
        ("part-00001.ndjson", "part-00001.ndjson", "part"),
        ("md5.json", "md5.json", "md5"),
        ("2026-01-31.json", "2026-01-31.json", "root"),
        ("events/2026/01.json", "events", "events"),
    ] {
        let scratch = Scratch::new();
        scratch.write(file, FIRST).ok(["load", "db", input]);
        assert_eq!(roots(&scratch), [table], "{file}");
    }
}

#[test]
fn files_with_several_names_fill_several_tables() {
    let scratch = Scratch::new();
    scratch
        .write("users.json", FIRST)
        .write("part-1.json", SECOND)
        .write("part-2.json", "7");
    assert_eq!(
        scratch.counts("load db part-1.json users.json part-2.json"),
        [3, 0, 0, 0]
    );
    assert_eq!(roots(&scratch), ["part", "users"]);
    assert_eq!(scratch.ok("export db part"), format!("{SECOND}\n7\n"));
}

#[test]
fn a_known_source_goes_where_it_went_before() {
    let scratch = Scratch::new();
    scratch.load("docs.json", FIRST, "--table people");
    assert_eq!(scratch.load("docs.json", SECOND, ""), [0, 1, 0, 0]);
    assert_eq!(roots(&scratch), ["people"]);
}

#[test]
fn a_new_folder_with_several_names_asks_once() {
    let scratch = Scratch::new();
    let message = scratch
        .write("in/users.json", "1")
        .write("in/orders.json", "2")
        .refuses(3, "load db in");
    assert_mentions(&message, &["users", "orders"]);
    scratch.ok(offered(&message, "--table in"));
    assert_eq!(
        scratch.write("in/refunds.json", "3").counts("load db in"),
        [1, 0, 2, 0]
    );
    assert_eq!(roots(&scratch).len(), 1);
    scratch.assert_exports("2 1 3");
}

#[test]
fn more_than_ten_new_root_tables_need_a_decision() {
    let scratch = Scratch::new();
    let files: Vec<_> = ('a'..='k').map(|letter| format!("{letter}.json")).collect();
    for file in &files {
        scratch.write(file, FIRST);
    }
    assert_mentions(
        &scratch.refuses(3, format!("load db {}", files.join(" "))),
        &["--table"],
    );
    assert_eq!(
        scratch.counts(format!("load db {}", files[..10].join(" "))),
        [10, 0, 0, 0]
    );
    assert_eq!(
        scratch.counts(format!("load db {}", files.join(" "))),
        [1, 0, 10, 0]
    );
}

#[test]
fn sync_of_a_folder_removes_the_documents_of_its_deleted_files() {
    let scratch = Scratch::new();
    // Its name starts with the folder's, but it is not in it.
    scratch.load("in-2/docs-1.json", "0", "");
    scratch
        .write("in/docs-1.json", "1")
        .write("in/deep/docs-2.json", "2 3")
        .write("in/docs-3.json", "3");
    scratch
        .write("in/notes.txt", "not data")
        .ok("load db in --duplicates merge");
    std::fs::remove_dir_all(scratch.path("in/deep")).unwrap();
    assert_eq!(scratch.counts("load db in"), [0, 0, 2, 0]);
    assert_eq!(
        scratch.counts("load db in/docs-1.json --sync"),
        [0, 0, 1, 0]
    );
    assert_eq!(scratch.counts("load db in --sync"), [0, 0, 2, 1]);
    scratch.assert_holds("0 1 3");
}

#[test]
fn sync_of_a_folder_follows_a_renamed_and_edited_file() {
    let scratch = Scratch::new();
    scratch
        .write("in/docs-1.json", format!("{FIRST} 7"))
        .ok("load db in");
    std::fs::remove_file(scratch.path("in/docs-1.json")).unwrap();
    scratch
        .write("in/docs-2.json", format!("{SECOND} 7"))
        .ok("load db in --sync");
    scratch.assert_holds(&format!("{SECOND} 7"));
    assert_eq!(
        scratch.query("SELECT DISTINCT source FROM _denest_documents"),
        ["in/docs-2.json"]
    );
}

#[test]
fn a_seed_keeps_sources_apart_and_is_remembered() {
    for key in ["", "--key id"] {
        let scratch = Scratch::new();
        scratch.load("docs-1.json", FIRST, &format!("--seed eu {key}"));
        assert_eq!(
            scratch.load("docs-2.json", FIRST, "--seed us"),
            [1, 0, 0, 0]
        );
        assert_eq!(
            scratch.load("docs-3.json", FIRST, "--seed us"),
            [0, 0, 1, 0]
        );
        assert_eq!(scratch.load("docs-1.json", SECOND, ""), [0, 1, 0, 0]);
        scratch.assert_exports(&format!("{SECOND} {FIRST}"));
        scratch.assert_sound();
        scratch.ok("verify db docs-1.json docs-2.json");
    }
}

#[test]
fn a_new_source_without_a_seed_cannot_join_a_seeded_table() {
    for flag in ["--seed ", "--seed-filename"] {
        let scratch = Scratch::new();
        scratch.load("docs-1.json", FIRST, "--seed eu");
        let message = scratch
            .write("docs-2.json", FIRST)
            .refuses(3, "load db docs-2.json");
        assert_eq!(scratch.counts(offered(&message, flag)), [1, 0, 0, 0]);
        assert_eq!(
            scratch.counts("load db docs-1.json docs-2.json"),
            [0, 0, 2, 0]
        );
    }
}

#[test]
fn another_seed_for_a_known_source_does_not_silently_duplicate() {
    for (first, second) in [
        ("--seed eu", "--seed us"),
        ("", "--seed eu"),
        ("", "--seed-filename"),
    ] {
        let scratch = Scratch::new();
        scratch.load("docs.json", FIRST, first);
        let output = scratch.run(format!("load db docs.json {second}"));
        assert!(matches!(output.status, Some(0 | 3)), "{output:#?}");
        scratch.assert_exports(FIRST);
        scratch.assert_sound();
    }
}

#[test]
fn the_table_remembers_seed_filename_and_the_hash() {
    let scratch = Scratch::new();
    scratch.load("docs-1.json", FIRST, "--seed-filename --hash sha256");
    assert_eq!(scratch.load("docs-2.json", FIRST, ""), [1, 0, 0, 0]);
    assert_eq!(
        scratch.counts("load db docs-1.json docs-2.json"),
        [0, 0, 2, 0]
    );
    assert_eq!(
        scratch.query("SELECT length(__id__) FROM docs"),
        ["64", "64"]
    );
    scratch.assert_sound();
}
