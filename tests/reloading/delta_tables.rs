//! `--to delta`. `conformance.rs` covers re-loads, and `tests/readers` what other programs make of the tables.

use parquet::record::Field;

use crate::checks::{lines, numbered};
use crate::generate::{Rules, documents, for_each_seed};
use crate::lake_rows::{files_below, names_in};
use crate::properties::{file, stored};
use crate::support::{Scratch, assert_mentions};

fn loaded(documents: &str, flags: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.load("t.json", documents, &format!("--to delta {flags}"));
    scratch
}

#[test]
fn batches_of_any_documents_and_a_rebuild_export_equal() {
    for_each_seed(16, |rng| {
        let documents = documents(rng);
        let rules = Rules::often(rng);
        let flags = rules.flags();
        let flags: Vec<&str> = flags
            .split(' ')
            .filter(|flag| !flag.starts_with("--share"))
            .collect();
        let scratch = Scratch::new();
        for (number, batch) in documents.chunks(3).enumerate() {
            let name = format!("docs-{number}.json");
            let command = format!(
                "load db {name} --to delta --append --duplicates keep --no-map=** {}",
                flags.join(" ")
            );
            let report = scratch.write(&name, file(batch)).report(command);
            scratch.assert_lake_matches(&report);
        }
        scratch.assert_exports(&stored(&documents, &rules));
        scratch.ok("verify db");
        scratch.assert_lake_matches(&scratch.report("rebuild db docs --names path"));
        scratch.assert_exports(&stored(&documents, &rules));
        scratch.ok("verify db");
    });
}

#[test]
fn an_unchanged_load_and_a_dry_run_write_nothing() {
    let scratch = loaded("{\"id\":1,\"a\":1,\"a\":[2]}\n{oops}\n", "--skip-bad");
    let before = files_below(&scratch.path("db"));
    assert_eq!(scratch.counts("load db t.json --skip-bad"), [0, 0, 1, 0]);
    assert_eq!(
        scratch.load("t.json", r#"{"id":1,"new":[1]}"#, "--dry-run"),
        [0, 1, 0, 0]
    );
    assert!(files_below(&scratch.path("db")) == before);
    assert!(!scratch.path("db/new").exists());
    scratch.ok("load other t.json --to delta --dry-run");
    assert!(!scratch.path("other").exists());
}

#[test]
fn only_the_files_that_hold_a_changed_document_are_rewritten() {
    let scratch = loaded(
        r#"{"id":1,"tags":["a","b"],"notes":[]} {"id":2,"tags":["c"],"notes":[]}"#,
        "--key id",
    );
    let first = scratch.table_files("tags");
    scratch.load("t-2.json", r#"{"id":3,"tags":["d"],"notes":[]}"#, "");
    let second = scratch.table_files("tags").pop().unwrap();
    assert_eq!(
        scratch.load("t-3.json", r#"{"id":1,"tags":["b"],"notes":[]}"#, ""),
        [0, 1, 0, 0]
    );
    let files = scratch.table_files("tags");
    assert!(files.contains(&second) && !files.contains(&first[0]));
    assert_eq!(
        scratch.lake_column("tags", "value"),
        ["d", "c", "b"].map(|tag| Field::Str(tag.into()))
    );
    assert_eq!(scratch.commits("notes").len(), 1);
    let protocol = scratch
        .commits("tags")
        .concat()
        .into_iter()
        .find_map(|action| action.get("protocol").cloned());
    assert_eq!(
        protocol.unwrap(),
        serde_json::json!({"minReaderVersion": 1, "minWriterVersion": 2})
    );
}

#[test]
fn a_fraction_widens_a_column_and_a_first_value_types_one() {
    let first = lines([
        r#"{"id":1,"price":2,"late":null,"at":{"n":1}}"#,
        r#"{"id":2,"price":9007199254740993}"#,
    ]);
    let second = lines([r#"{"id":3,"price":0.5,"late":true,"x":{"at":{"n":2}}}"#]);
    let scratch = loaded(&first, "");
    scratch.load("t-2.json", &second, "");
    assert_eq!(
        scratch.lake_column("t", "price"),
        [2.0, 9007199254740992.0, 0.5].map(Field::Double)
    );
    assert_eq!(scratch.lake_column("t", "late"), [Field::Bool(true)]);
    assert_eq!(
        scratch.lake_column("at", "__parent_table__"),
        ["t", "x"].map(|name| Field::Str(name.into()))
    );
    scratch.assert_exports(&(first + &second));
    scratch.ok("verify db");
}

#[test]
fn names_suit_spark() {
    let document = r#"{"a b":1,"a_b":2,"x,;{}()=\t\n":3,"É":4,"é":5,"my list":[1]}"#;
    let scratch = loaded(document, "--no-map .");
    let row = scratch.lake_rows("t").remove(0);
    let names: Vec<&str> = row
        .keys()
        .map(String::as_str)
        .filter(|name| !name.starts_with("__"))
        .collect();
    assert_eq!(names, ["a_b", "a_b_2", "x_________", "É", "é_2"]);
    assert_eq!(row["a_b"], Field::Long(2));
    assert_eq!(scratch.lake_rows("my_list").len(), 1);
    scratch.assert_exports(document);
}

#[test]
fn rules_that_cannot_work_are_refused_by_name() {
    let scratch = Scratch::new();
    scratch.write("t.json", r#"{"a":{"b":1}}"#);
    assert_mentions(
        &scratch.fails(2, "load db t.json --to delta --share a"),
        &["--share"],
    );
    assert_mentions(
        &scratch.fails(2, "load db t.json --to delta --history"),
        &["--history"],
    );
    assert_eq!(names_in(&scratch.path("")), ["t.json"]);
}

#[test]
fn the_answers_to_questions_work() {
    let scratch = loaded(
        r#"{"id":1,"at":1,"c":{"n":1}} {"id":2,"at":5,"c":{"n":2}}"#,
        "",
    );
    scratch.write("t-2.json", r#"{"id":1,"at":2,"c":{"n":3}}"#);
    scratch.paste(&scratch.fails(3, "load db t-2.json"), "--key");
    assert_eq!(
        scratch.load("t-3.json", r#"{"id":2,"at":4,"c":{"n":4}}"#, "--newest at"),
        [0, 0, 0, 0]
    );
    scratch.paste(&scratch.fails(3, "load db t-2.json --flatten c"), "rebuild");
    assert_eq!(scratch.lake_column("t", "c_n"), [3, 2].map(Field::Long));
    assert_eq!(scratch.lake_rows("c").len(), 0);
    scratch.assert_exports(r#"{"id":1,"at":2,"c":{"n":3}} {"id":2,"at":5,"c":{"n":2}}"#);
    scratch.ok("verify db");
}

#[test]
fn a_dropped_table_comes_back_with_the_next_load() {
    let documents = numbered(0..3, r#"{"id":#,"tags":[#]}"#);
    let scratch = loaded(&documents, "");
    std::fs::remove_dir_all(scratch.path("db/tags")).unwrap();
    assert_eq!(scratch.run("verify db").status, Some(1));
    assert_mentions(&scratch.notes("load db t.json"), &["3 documents mended"]);
    scratch.assert_exports(&documents);
    scratch.ok("verify db");
}

fn night(version: u32, count: u32) -> String {
    let price = if version == 1 { "1" } else { "1.5" };
    numbered(
        0..count,
        &format!(r#"{{"id":#,"price":{price},"tags":[{version}],"items":[{{"n":#}}]}}"#),
    )
}

#[test]
fn a_load_stopped_between_its_commits_is_hidden_and_then_finished() {
    let tables = ["t", "tags", "items"];
    for committed in 0..8 {
        let scratch = loaded(&night(1, 5), "--key id");
        scratch.load("t.json", &night(2, 5), "");
        std::fs::remove_file(scratch.path("db/_denest/versions/0000000002.json")).unwrap();
        for (_, table) in tables
            .iter()
            .enumerate()
            .filter(|(bit, _)| committed >> bit & 1 == 0)
        {
            let log = scratch.path(&format!("db/{table}/_delta_log"));
            for entry in std::fs::read_dir(log).unwrap().map(Result::unwrap) {
                if entry.file_name() != *format!("{:020}.json", 0) {
                    std::fs::remove_file(entry.path()).unwrap();
                }
            }
        }
        scratch.assert_exports(&night(1, 5));
        scratch.refuses(1, "load db t.json --dry-run");
        assert_mentions(
            &scratch.run("verify db").stdout,
            &["load 2", "the next load finishes it"],
        );

        scratch.assert_lake_matches(&scratch.report("load db t.json"));
        scratch.assert_exports(&night(2, 5));
        scratch.ok("verify db");
        assert_eq!(tables.map(|table| scratch.commits(table).len()), [2; 3]);
    }
}

#[test]
fn after_kills_at_any_time_the_same_load_converges() {
    let scratch = Scratch::new();
    for version in [1, 2] {
        scratch.write("t.json", night(version, 1500));
        for wait in (0..).map(|step| 5 + step * step) {
            let mut load = scratch
                .command("load db t.json --to delta --key id")
                .spawn()
                .unwrap();
            std::thread::sleep(std::time::Duration::from_millis(wait));
            load.kill().unwrap();
            if load.wait().unwrap().success() {
                break;
            }
            assert!(
                version == 1 || [night(1, 1500), night(2, 1500)].contains(&scratch.ok("export db"))
            );
        }
        assert!(scratch.ok("export db") == night(version, 1500));
        scratch.assert_lake_matches(&scratch.report("load db t.json"));
        scratch.ok("verify db");
    }
    assert_eq!(
        names_in(&scratch.path("db")),
        ["_denest", "items", "t", "tags"]
    );
}

#[test]
fn writers_at_once_lose_no_commit() {
    let scratch = Scratch::new();
    for round in 0..3 {
        let batches: Vec<String> = (0..4)
            .map(|writer| {
                numbered(
                    writer * 50..writer * 50 + 50,
                    &format!(r#"{{"id":#,"w{writer}":[{round}]}}"#),
                )
            })
            .collect();
        let mut writers = Vec::new();
        for (writer, batch) in batches.iter().enumerate() {
            scratch.write(&format!("t-{writer}.json"), batch);
            writers.push(
                scratch
                    .command(format!("load db t-{writer}.json --to delta --key id"))
                    .spawn()
                    .unwrap(),
            );
        }
        for writer in writers {
            let output = writer.wait_with_output().unwrap();
            assert!(
                output.status.success(),
                "{}",
                String::from_utf8_lossy(&output.stderr)
            );
        }
        scratch.assert_holds(&batches.concat());
        scratch.assert_lake_matches(&scratch.report("load db t-0.json"));
        scratch.ok("verify db");
    }
    assert_eq!(scratch.commits("t").len(), 12);
    assert!(
        scratch
            .path(&format!("db/t/_delta_log/{:020}.checkpoint.parquet", 10))
            .exists()
    );
}

#[test]
fn a_table_that_a_rebuild_left_empty_can_be_used_again() {
    let scratch = loaded(r#"{"id":1,"it":[{"x":1,"old":1}]}"#, "");
    scratch.ok("rebuild db t --names path");
    scratch.load("q.json", r#"{"id":2,"it":[{"x":"s"}]}"#, "");
    assert_eq!(scratch.lake_column("it", "x"), [Field::Str("s".into())]);
    scratch.ok("rebuild db q");
    scratch.ok("verify db");
}

#[test]
fn a_catalog_that_is_behind_its_tables_is_refused() {
    let scratch = loaded(&night(1, 2), "--key id");
    scratch.load("t.json", &night(2, 2), "");
    std::fs::remove_file(scratch.path("db/_denest/loads/0000000002.json")).unwrap();
    scratch.write("t.json", night(2, 3));
    assert_mentions(&scratch.refuses(1, "load db t.json"), &["has load 2"]);
}

#[test]
fn the_rows_of_a_deleted_file_are_mended() {
    let scratch = loaded(&night(1, 3), "");
    std::fs::remove_file(&scratch.table_files("items")[0]).unwrap();
    assert_mentions(
        &scratch.run("verify db").stdout,
        &["3 rows that were written are missing"],
    );
    scratch.assert_lake_matches(&scratch.report("load db t.json"));
    scratch.assert_exports(&night(1, 3));
}

#[test]
fn a_document_that_repeats_a_key_can_be_deleted_in_its_own_load() {
    let documents = r#"{"id":7,"x":1,"x":2} {"id":7,"op":"d"} {"id":8}"#;
    let scratch = loaded(documents, "--key id --deleted op=d");
    assert_eq!(scratch.lake_column("t", "id"), [Field::Long(8)]);
}

#[test]
fn a_file_goes_to_the_table_that_it_last_went_to() {
    let scratch = loaded(r#"{"id":1}"#, "--table a");
    scratch.ok("load db t.json --table b");
    scratch.ok("load db t.json --table a");
    scratch.load("t.json", r#"{"id":1,"n":2}"#, "");
    assert_eq!(scratch.lake_column("a", "n"), [Field::Long(2)]);
}

#[test]
fn many_small_loads_leave_few_files_for_the_next_to_read() {
    let scratch = Scratch::new();
    for count in 1..=20 {
        scratch.load("t.json", &night(1, count), "--to delta");
    }
    let states = names_in(&scratch.path("db/_denest/states"));
    let latest = format!("db/_denest/states/{}", states.iter().max().unwrap());
    let state = std::fs::read(scratch.path(&latest)).unwrap();
    let state: serde_json::Value = serde_json::from_slice(&state).unwrap();
    assert!(state["lists"]["_denest/ledger/1"].as_array().unwrap().len() < 8);
    scratch.assert_exports(&night(1, 20));
}
