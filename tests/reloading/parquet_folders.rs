//! `--to parquet`: the tables of a SQLite load, as a snapshot in a folder.

use std::collections::BTreeSet;

use parquet::record::Field;

use crate::checks::{lines, numbered};
use crate::generate::{Rules, documents, for_each_seed};
use crate::lake_rows::{files_below, names_in};
use crate::properties::{file, stored};
use crate::support::{DATA_TABLES, Scratch, assert_mentions, fixture};

fn loaded(documents: &str, flags: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.load("t.json", documents, &format!("--to parquet {flags}"));
    scratch
}

fn text(text: &str) -> Field {
    Field::Str(text.into())
}

#[test]
fn any_documents_under_any_rules_export_equal_and_have_the_ids_of_sqlite() {
    for_each_seed(24, |rng| {
        let documents = documents(rng);
        let rules = Rules::often(rng);
        let [folder, database] = [Scratch::new(), Scratch::new()];
        let [report, expected] =
            [(&folder, "parquet"), (&database, "sqlite")].map(|(scratch, to)| {
                scratch
                    .write("docs.json", file(&documents))
                    .report(format!("load db docs.json --to {to} {}", rules.flags()))
            });
        folder.assert_exports(&stored(&documents, &rules));
        folder.ok("verify db docs.json");
        folder.ok("schema db --format json");
        folder.assert_lake_matches(&report);
        for (ours, theirs) in report["tables"]
            .as_array()
            .unwrap()
            .iter()
            .zip(expected["tables"].as_array().unwrap())
        {
            let ids = folder.lake_column(ours["name"].as_str().unwrap(), "__id__");
            let name = theirs["name"].as_str().unwrap().replace('"', "\"\"");
            let expected =
                database.query(&format!("SELECT __id__ FROM \"{name}\" ORDER BY _rowid_"));
            assert_eq!(ids, expected.iter().map(|id| text(id)).collect::<Vec<_>>());
        }
    });
}

#[test]
fn every_case_that_sqlite_takes_exports_the_same() {
    let mut count = 0;
    for name in names_in(&fixture("cases")) {
        let scratch = Scratch::new();
        scratch.copy(&format!("cases/{name}"), &name);
        if scratch.run(["load", "db", &name]).status == Some(0) {
            scratch.ok(["load", "out", &name, "--to", "parquet"]);
            assert_eq!(scratch.ok("export out"), scratch.ok("export db"), "{name}");
            scratch.ok("verify out");
            count += 1;
        }
    }
    assert!(count > 20);
}

#[test]
fn schema_shows_the_tables_and_paths_of_a_sqlite_load() {
    let scratch = Scratch::new();
    scratch.copy("cases/06-same-name-many-paths.jsonl", "t.jsonl");
    scratch.ok("load db t.jsonl");
    scratch.ok("load out t.jsonl --to parquet");
    let outline = |name: &str| {
        let tables = scratch.report(["schema", name])["tables"]
            .as_array()
            .unwrap()
            .clone();
        tables
            .iter()
            .map(|table| ["name", "rows", "paths", "joins"].map(|part| table[part].clone()))
            .collect::<Vec<_>>()
    };
    assert_eq!(outline("out"), outline("db"));
    let folders: BTreeSet<String> = names_in(&scratch.path("out"))
        .into_iter()
        .filter(|name| name != "_denest")
        .collect();
    assert_eq!(folders, scratch.query(DATA_TABLES).into_iter().collect());
}

#[test]
fn values_of_another_kind_go_beside_the_usual_one() {
    let documents = lines([
        r#"{"price":1,"zip":"a","none":null,"price__text":"taken"}"#,
        r#"{"price":2.5,"zip":"b"}"#,
        r#"{"price":"n/a","zip":7}"#,
        r#"{"price":true}"#,
        r#"{"price":9007199254740993}"#,
    ]);
    let scratch = Scratch::new();
    let notes = scratch
        .write("t.json", &documents)
        .notes("load db t.json --to parquet");
    assert_mentions(&notes, &["t.price__text_2", "t.zip__number"]);
    let column = |name| scratch.lake_column("t", name);
    assert_eq!(
        column("price"),
        [1.0, 2.5, 9007199254740992.0].map(Field::Double)
    );
    assert_eq!(column("price__integer"), [Field::Long(9007199254740993)]);
    assert_eq!(column("price__text_2"), [text("n/a")]);
    assert_eq!(column("price__boolean"), [Field::Bool(true)]);
    assert_eq!(column("zip"), [text("a"), text("b")]);
    assert_eq!(column("zip__number"), [Field::Long(7)]);
    assert_mentions(&scratch.ok("schema db --format sql"), &[r#""none" STRING"#]);
    scratch.assert_exports(&documents);
    scratch.ok("verify db");
}

#[test]
fn a_table_with_no_rows_still_has_a_file() {
    let scratch = loaded(r#"{"tags":[]}"#, "");
    assert_eq!(scratch.table_files("tags").len(), 1);
    assert_eq!(scratch.lake_rows("tags").len(), 0);
}

#[test]
fn a_key_is_never_a_path_out_of_the_folder() {
    let document = r#"{"../up":[1],"/abs":[2],"..":[3],"a/b":[4],"_denest":[5],"É":[6],"é":[7],"x=1":[8],"__root_id__":9}"#;
    let scratch = loaded(document, "--no-map .");
    assert_eq!(names_in(&scratch.path("")), ["db", "t.json"]);
    assert_eq!(names_in(&scratch.path("db")).len(), 10);
    scratch.assert_exports(document);
}

#[test]
fn a_second_load_asks_and_replace_keeps_what_is_not_its_own() {
    let scratch = loaded(r#"{"id":1,"secret":"x","old":[1]}"#, "--exclude secret");
    scratch.load("people.json", r#"{"name":"Ada"}"#, "--replace");
    scratch
        .write("db/notes.txt", "mine")
        .write("t.json", r#"{"id":2,"secret":"y"}"#);
    let before = files_below(&scratch.path("db"));
    let question = scratch.fails(3, "load db t.json --to parquet");
    assert_mentions(&question, &["snapshot", "--to delta"]);
    assert!(files_below(&scratch.path("db")) == before);

    scratch.paste(&question, "--replace");
    scratch.assert_exports(r#"{"id":2} {"name":"Ada"}"#);
    assert_eq!(
        names_in(&scratch.path("db")),
        ["_denest", "notes.txt", "people", "t"]
    );
    assert_eq!(scratch.lake_column("t", "id"), [Field::Long(2)]);
    assert_eq!(names_in(&scratch.path("")), ["db", "people.json", "t.json"]);
}

const KINDS: &[&str] = if cfg!(feature = "delta") {
    &["sqlite", "parquet", "delta"]
} else {
    &["sqlite", "parquet"]
};

#[test]
fn an_error_page_of_any_size_replaces_nothing_in_parquet_sqlite_or_delta() {
    let documents = numbered(0..30, r#"{"id":#,"name":"n","size":1}"#);
    for kind in KINDS {
        let scratch = Scratch::new();
        scratch.load("t.json", &documents, &format!("--to {kind}"));
        for length in [1, 100_000, 3_000_000] {
            let trace = "x".repeat(length);
            for page in [
                format!(r#"{{"error":"rate limit","trace":"{trace}"}}"#),
                format!("<html><body>{trace}</body></html>"),
            ] {
                scratch.write("t.json", page);
                assert_mentions(&scratch.fails(1, "load db t.json --replace"), &["download"]);
            }
        }
        scratch.assert_exports(&documents);
    }
}

#[test]
fn replace_counts_alike_in_parquet_sqlite_and_delta() {
    let tonight = numbered(0..4, r#"{"id":#,"v":1}"#)
        + &numbered(4..7, r#"{"id":#,"v":2}"#)
        + &numbered(20..22, r#"{"id":#,"v":1}"#);
    for kind in KINDS {
        for flags in ["", "--key id"] {
            let scratch = Scratch::new();
            let first = numbered(0..12, r#"{"id":#,"v":1}"#);
            scratch.load("t.json", &first, &format!("--to {kind} {flags}"));
            let counts = scratch.load("t.json", &tonight, "--replace");
            assert_eq!(counts, [2, 3, 4, 5], "{kind} {flags}");
            assert_mentions(&scratch.ok("log db"), &["5 removed"]);
            scratch.assert_exports(&tonight);
        }
    }
}

#[test]
fn replace_keeps_the_users_files_in_a_tables_folder() {
    let scratch = loaded(r#"{"id":1,"v":1,"old":[1]} {"id":2,"v":1}"#, "--key id");
    let ours = scratch.table_files("t").remove(0);
    let mine = [
        scratch.path("db/t/mine.parquet"),
        scratch.path("db/old/mine.parquet"),
        ours.with_extension("copy.parquet"),
        ours.with_extension("parquet.bak"),
    ];
    for path in &mine {
        std::fs::copy(&ours, path).unwrap();
    }
    scratch.write("db/t/unreadable.parquet", "x");
    let tonight = r#"{"id":1,"v":2} {"id":2,"v":2}"#;
    for _ in 0..2 {
        scratch.load("t.json", tonight, "--replace");
        scratch.ok("rebuild db t");
    }
    scratch.assert_exports(tonight);
    assert!(!ours.exists());
    let findings = scratch.run("verify db").stdout;
    assert_mentions(&findings, &["mine.parquet", "move it elsewhere"]);
    assert!(!findings.contains("--replace"), "{findings}");
    for path in mine {
        std::fs::remove_file(path).unwrap();
    }
    scratch.ok("verify db");
    assert!(scratch.path("db/t/unreadable.parquet").exists());
}

#[cfg(unix)]
#[test]
fn what_the_user_saves_or_deletes_during_a_replace_stays_so() {
    let scratch = loaded(r#"{"id":1}"#, "");
    for name in ["saved", "edited", "deleted", "moved/file"] {
        scratch.write(&format!("db/{name}"), "old");
    }
    scratch.write("t.json", numbered(0..20_000, r#"{"id":#,"tags":[#]}"#));
    let load = scratch.command("load db t.json --replace").spawn().unwrap();
    let has_draft = || names_in(&scratch.path(""))[0].starts_with('.');
    while !has_draft() && !scratch.path("db/tags").exists() {
        std::thread::yield_now();
    }
    // A load publishes under this lock, so it cannot end before the changes are made.
    let folder = std::fs::File::open(scratch.path("")).unwrap();
    folder.lock_shared().unwrap();
    scratch
        .write("db/.saved.tmp", "new")
        .write("db/edited", "new")
        .write("db/t/added", "new");
    std::fs::rename(scratch.path("db/.saved.tmp"), scratch.path("db/saved")).unwrap();
    std::fs::rename(scratch.path("db/moved"), scratch.path("db/there")).unwrap();
    std::fs::remove_file(scratch.path("db/deleted")).unwrap();
    drop(folder);
    assert!(load.wait_with_output().unwrap().status.success());

    assert_eq!(
        names_in(&scratch.path("db")),
        ["_denest", "edited", "saved", "t", "tags", "there"]
    );
    let read = |name: &str| std::fs::read_to_string(scratch.path("db").join(name)).unwrap();
    assert_eq!(
        ["saved", "edited", "t/added", "there/file"].map(read),
        ["new", "new", "new", "old"]
    );
    scratch.ok("verify db");
}

#[test]
fn what_is_not_ours_is_never_overwritten() {
    let scratch = Scratch::new();
    scratch
        .write("t.json", "{}")
        .write("theirs/t/part-0.parquet", "x")
        .write("file", "x");
    let before = files_below(&scratch.path(""));
    assert_mentions(
        &scratch.fails(1, "load theirs t.json --to parquet --replace"),
        &["did not write"],
    );
    assert_mentions(
        &scratch.fails(1, "load file t.json --to parquet --replace"),
        &["need a folder"],
    );
    assert_mentions(
        &scratch.fails(1, "export theirs"),
        &["nor a folder of tables"],
    );
    assert!(files_below(&scratch.path("")) == before);
}

#[test]
fn a_load_that_fails_or_is_a_dry_run_leaves_nothing() {
    let scratch = Scratch::new();
    scratch
        .write("bad.json", "{\"a\":1}\n{\"a\":")
        .write("good.json", "{\"a\":[1]}");
    scratch.fails(1, "load db bad.json --to parquet");
    assert_eq!(
        scratch.counts("load db good.json --to parquet --dry-run"),
        [1, 0, 0, 0]
    );
    assert_mentions(
        &scratch.fails(2, "load db good.json --to parquet --history"),
        &["--history"],
    );
    assert_eq!(names_in(&scratch.path("")), ["bad.json", "good.json"]);
}

#[test]
fn a_kill_leaves_the_old_snapshot_or_the_new() {
    let versions = [1, 2].map(|version| {
        numbered(
            0..4000,
            &format!(r#"{{"id":#,"v":{version},"tags":[#,{version}]}}"#),
        )
    });
    let scratch = loaded(&versions[0], "");
    scratch.write("t.json", &versions[1]);
    for wait in (0..).map(|step| 5 + step * step * 4) {
        let mut load = scratch.command("load db t.json --replace").spawn().unwrap();
        std::thread::sleep(std::time::Duration::from_millis(wait));
        load.kill().unwrap();
        let has_ended = load.wait().unwrap().success();
        assert!(versions.contains(&scratch.ok("export db")));
        assert_eq!(scratch.lake_rows("tags").len(), 8000);
        if has_ended {
            break;
        }
    }
    assert_eq!(names_in(&scratch.path("")), ["db", "t.json"]);
}

#[test]
fn bad_documents_and_repeated_keys_are_kept() {
    let scratch = loaded("{\"a\":1,\"a\":2}\n{oops}\n", "--skip-bad");
    assert_eq!(
        scratch.lake_column("_denest_rejects", "text"),
        [text("{oops}")]
    );
    assert_eq!(
        scratch.lake_column("_denest_repeated_keys", "value"),
        [text("1")]
    );
    assert_eq!(
        scratch.lake_column("_denest_repeated_keys", "__id__"),
        scratch.lake_column("t", "__id__")
    );
}

#[test]
fn verify_finds_a_lost_a_cut_and_a_doubled_file() {
    let scratch = loaded(r#"{"tags":[1,2]}"#, "");
    let file = scratch.table_files("tags").remove(0);
    let content = std::fs::read(&file).unwrap();
    scratch.write("db/tags/copy.parquet", &content);
    assert_eq!(scratch.run("verify db").status, Some(1));
    std::fs::remove_file(scratch.path("db/tags/copy.parquet")).unwrap();
    std::fs::write(&file, &content[..content.len() / 2]).unwrap();
    assert_mentions(&scratch.fails(1, "verify db"), &["db/tags/part-"]);
    std::fs::remove_file(&file).unwrap();
    assert_mentions(&scratch.run("verify db").stdout, &["tags", "dropped"]);
    scratch.fails(1, "export db");
}

#[test]
fn many_windows_and_a_huge_document_come_back() {
    let huge = format!(
        r#"{{"list":[{}]}}"#,
        (0..160_000)
            .map(|number| number.to_string())
            .collect::<Vec<_>>()
            .join(",")
    );
    let documents = numbered(0..20_000, r#"{"n":#,"list":[#,1]}"#) + &huge + "\n";
    let scratch = Scratch::new();
    let report = scratch
        .write("t.json", &documents)
        .report("load db t.json --to parquet");
    scratch.assert_lake_matches(&report);
    assert!(scratch.ok("export db") == documents);
    scratch.ok("verify db");
}

#[cfg(not(feature = "delta"))]
#[test]
fn without_the_feature_delta_says_how_to_get_it() {
    let scratch = Scratch::new();
    assert_mentions(
        &scratch
            .write("t.json", "{}")
            .fails(2, "load db t.json --to delta"),
        &["--features delta"],
    );
    assert_eq!(names_in(&scratch.path("")), ["t.json"]);
}

#[test]
fn a_folder_of_tables_among_the_inputs_is_passed_over() {
    let scratch = loaded(r#"{"id":1}"#, "");
    assert_eq!(scratch.counts("load db . --replace"), [0, 0, 1, 0]);
    scratch.assert_exports(r#"{"id":1}"#);
}

#[test]
fn replace_takes_out_files_that_another_program_has_rewritten() {
    let scratch = loaded(r#"{"id":1} {"id":2}"#, "");
    std::fs::rename(
        &scratch.table_files("t")[0],
        scratch.path("db/t/data_0.parquet"),
    )
    .unwrap();
    scratch.ok("load db t.json --replace");
    assert_eq!(scratch.lake_rows("t").len(), 2);
}
