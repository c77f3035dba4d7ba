//! A small load into Delta tables touches little of them.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::checks::numbered;
use crate::lake_rows::files_below;
use crate::support::Scratch;

const TABLES: [&str; 2] = ["t", "items"];
const EDIT: &str = r#"{"id":7000,"text":"edited","items":[{"text":"edited"}]}"#;

/// Each table has several files.
fn large_lake(flags: &str) -> Scratch {
    let text = "x".repeat(700);
    let pattern = format!(r#"{{"id":#,"text":"{text}#","items":[{{"text":"{text}#"}}]}}"#);
    let scratch = Scratch::new();
    scratch.load(
        "t.jsonl",
        &numbered(0..14_000, &pattern),
        &format!("--to delta {flags}"),
    );
    assert!(
        TABLES
            .iter()
            .all(|table| scratch.table_files(table).len() > 3)
    );
    scratch
}

fn data_files(scratch: &Scratch) -> BTreeSet<PathBuf> {
    TABLES
        .iter()
        .flat_map(|table| scratch.table_files(table))
        .collect()
}

/// Runs a load while these files cannot be read.
fn load_without(scratch: &Scratch, files: &BTreeSet<PathBuf>, documents: &str) -> [u64; 4] {
    let contents = Vec::from_iter(files.iter().map(|file| std::fs::read(file).unwrap()));
    for (file, content) in files.iter().zip(&contents) {
        std::fs::write(file, vec![0; content.len()]).unwrap();
    }
    let counts = scratch.load("small.jsonl", documents, "--table t");
    for (file, content) in files.iter().zip(contents) {
        std::fs::write(file, content).unwrap();
    }
    scratch.ok("verify db");
    counts
}

#[test]
fn one_update_reads_and_rewrites_one_file_of_each_table() {
    let scratch = large_lake("--key id");
    let before = data_files(&scratch);
    let neighbour = EDIT.replace("7000", "7001");
    assert_eq!(
        scratch.load("first.jsonl", &neighbour, "--table t"),
        [0, 1, 0, 0]
    );
    let untouched = &before & &data_files(&scratch);
    assert_eq!(before.len() - untouched.len(), TABLES.len());
    assert_eq!(load_without(&scratch, &untouched, EDIT), [0, 1, 0, 0]);
    assert!(untouched.is_subset(&data_files(&scratch)));
}

#[test]
fn one_new_document_reads_no_table_and_adds_little_to_the_catalog() {
    let scratch = large_lake("--key id");
    let catalog_bytes = || -> usize {
        files_below(&scratch.path("db/_denest"))
            .values()
            .map(Vec::len)
            .sum()
    };
    let before = catalog_bytes();
    let new = EDIT.replace("7000", "20000");
    assert_eq!(
        load_without(&scratch, &data_files(&scratch), &new),
        [1, 0, 0, 0]
    );
    assert!(catalog_bytes() - before < before / 10);
}

#[test]
fn documents_are_still_found_once_the_lists_of_many_loads_are_merged() {
    let scratch = Scratch::new();
    for id in 0..12 {
        let document = format!(r#"{{"id":{id},"items":[1]}}"#);
        scratch.load(
            &format!("{id}.jsonl"),
            &document,
            "--to delta --table t --key id",
        );
    }
    scratch.load(
        "many.jsonl",
        &numbered(100..200, r#"{"id":#}"#),
        "--table t",
    );
    assert_eq!(
        scratch.load("3.jsonl", r#"{"id":3,"items":[2,2]}"#, ""),
        [0, 1, 0, 0]
    );
    assert_eq!(
        scratch.load("4.jsonl", r#"{"id":50}"#, "--sync --allow-removal"),
        [1, 0, 0, 1]
    );
    assert_eq!(scratch.lake_rows("items").len(), 12);
    scratch.ok("verify db");
}
