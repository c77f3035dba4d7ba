//! Earlier states of a Delta lake, and what is said once they are gone.

use crate::checks::numbered;
use crate::lake_rows::names_in;
use crate::support::{Scratch, assert_mentions, json};

fn night(number: u32) -> String {
    numbered(number..number + 3, &format!(r#"{{"id":#,"t":[{number}]}}"#))
}

fn after_nights(count: u32) -> Scratch {
    let scratch = Scratch::new();
    for number in 1..=count {
        scratch.load("docs.json", &night(number), "--to delta --sync");
    }
    scratch
}

/// Deletes the data files that the latest version does not have.
fn vacuum(scratch: &Scratch, table: &str) {
    let folder = scratch.path(&format!("db/{table}"));
    let used = scratch.table_files(table);
    for path in names_in(&folder).iter().map(|name| folder.join(name)) {
        if path.is_file() && !used.contains(&path) {
            std::fs::remove_file(path).unwrap();
        }
    }
}

#[test]
fn every_state_can_be_exported_also_after_a_rebuild() {
    let scratch = after_nights(4);
    scratch.ok("rebuild db docs --key id --keep-json t");
    scratch.load("later.json", &night(9), "");
    for number in 1..=4 {
        let exported = scratch.ok(format!("export db --as-of {number}"));
        assert_eq!(json::values(&exported), json::values(&night(number)));
    }
    assert_eq!(scratch.ok("export db later --as-of 2"), "");
    assert_eq!(scratch.ok("export db --as-of 6"), scratch.ok("export db"));
    scratch.refuses(1, "export db --as-of 7");
}

#[test]
fn a_vacuum_is_named_and_the_catalog_follows_it() {
    let scratch = after_nights(9);
    vacuum(&scratch, "t");
    for command in ["export", "restore"] {
        let message = scratch.refuses(1, format!("{command} db --as-of 2"));
        assert_mentions(&message, &["after load 2", "a VACUUM has taken files of t"]);
    }
    for number in 10..=11 {
        scratch.load("docs.json", &night(number), "--sync");
    }
    for list in ["states", "ledger/1", "holdings/1"] {
        assert_eq!(
            names_in(&scratch.path(&format!("db/_denest/{list}"))).len(),
            3
        );
    }
    assert_mentions(
        &scratch.refuses(1, "export db --as-of 8"),
        &["after load 8", "VACUUM"],
    );
    scratch.ok("restore db --as-of 9");
    scratch.assert_exports(&night(9));
}

#[test]
fn a_cleaned_log_is_named() {
    let scratch = after_nights(12);
    for version in 0..10 {
        let commit = format!("db/docs/_delta_log/{version:020}.json");
        std::fs::remove_file(scratch.path(&commit)).unwrap();
    }
    let message = scratch.refuses(1, "export db --as-of 3");
    assert_mentions(&message, &["the log of docs has been cleaned"]);
    assert_eq!(
        json::values(&scratch.ok("export db --as-of 11")),
        json::values(&night(11))
    );
}

#[test]
fn a_new_exclusion_closes_the_way_back() {
    let scratch = after_nights(2);
    scratch.ok("rebuild db docs --exclude t");
    for command in ["export", "restore"] {
        let message = scratch.refuses(1, format!("{command} db --as-of 1"));
        assert_mentions(&message, &["--exclude"]);
    }
}

#[test]
fn a_lake_that_only_grows_keeps_no_copies_of_its_holdings() {
    let scratch = Scratch::new();
    // Each night's file has other documents, and the earlier ones stay.
    for night in 0..8 {
        let documents = numbered(night * 500..(night + 1) * 500, r#"{"id":#}"#);
        scratch.load("docs.json", &documents, "--to delta --key id");
    }
    let folder = scratch.path("db/_denest/holdings/1");
    let size = |name: &String| folder.join(name).metadata().unwrap().len();
    let sizes = Vec::from_iter(names_in(&folder).iter().map(size));
    let smallest = sizes.iter().min().unwrap();
    // The eighth load merges the small files, once.
    let large = sizes.iter().filter(|&&size| size >= 3 * smallest);
    assert_eq!(large.count(), 1, "{sizes:?}");
    assert_eq!(
        scratch.counts("load db docs.json --sync --allow-removal"),
        [0, 0, 500, 3500]
    );
}

#[test]
fn a_rebuild_under_an_exclusion_that_is_not_new_ends_no_history() {
    let scratch = after_nights(2);
    let first = scratch.ok("export db --as-of 1");
    scratch
        .write("c.jsonl", r#"{"id":1,"e":1,"f":1}"#)
        .ok("load db c.jsonl --exclude e");
    scratch.ok("rebuild db c");
    assert_eq!(scratch.ok("export db --as-of 1"), first);
    scratch.ok("rebuild db c --exclude f");
    assert_mentions(&scratch.fails(1, "export db --as-of 1"), &["gone"]);
}
