//! The lock-byte page, failed writes, and files that must be refused.

use std::fs::File;

use rusqlite::types::Value as Owned;

use super::super::index_tree::IndexTree;
use super::super::positioned::write_at;
use super::super::{PageFile, Records, TableTree};
use super::database::Database;
use crate::base::error::{ErrorKind, Result};
use crate::base::value::Value;

const TABLE: &str = "CREATE TABLE t (a)";

fn write_blobs(file: PageFile, count: i64, length: usize) -> Result<()> {
    let mut tree = TableTree::new(&file, 2);
    for rowid in 0..count {
        let mut records = Records::default();
        records.push_row([(0, Value::Blob(&vec![rowid as u8; length]))]);
        tree.push(&file, rowid, records.get(0))?;
    }
    tree.finish(&file)?;
    file.finish()
}

/// The file is sparse, so only the one table can be checked. That still fails if it uses the lock-byte page.
#[test]
#[cfg(unix)]
fn leaves_and_overflow_chains_pass_over_the_lock_byte_page() {
    for pages_before in 0..5 {
        for length in [3000, 14_000] {
            let database = Database::new(4096, TABLE);
            let page_count: u32 = (1 << 18) - pages_before;
            let sparse = File::options().write(true).open(&database.path).unwrap();
            sparse.set_len(u64::from(page_count) * 4096).unwrap();
            write_at(&sparse, &page_count.to_be_bytes(), 28).unwrap();
            write_blobs(database.pages(), 8, length).unwrap();
            assert_eq!(
                database.rows("PRAGMA integrity_check(t)"),
                [[Owned::Text("ok".into())]]
            );
            let expected: Vec<_> = (0..8)
                .map(|rowid| [Owned::Blob(vec![rowid; length])])
                .collect();
            assert!(database.rows("SELECT a FROM t") == expected);
            let used = database.number("SELECT count(*) - 1 FROM dbstat WHERE name = 't'");
            assert_eq!(
                database.number("PRAGMA page_count"),
                i64::from(page_count) + used + 1
            );
        }
    }
}

#[test]
fn a_failed_write_is_returned() {
    let database = Database::new(4096, TABLE);
    let read_only = || PageFile::new(File::open(&database.path).unwrap()).unwrap();
    for count in [1, 5000] {
        assert_eq!(
            write_blobs(read_only(), count, 3000).unwrap_err().kind(),
            ErrorKind::Io
        );
    }
}

#[test]
fn other_kinds_of_file_are_refused() {
    let settings = [
        ("auto_vacuum = FULL", "auto_vacuum"),
        ("encoding = 'UTF-16'", "UTF-8"),
        ("journal_mode = WAL", "WAL"),
    ];
    for (setting, reason) in settings {
        let database = Database::new(4096, &format!("PRAGMA {setting}; {TABLE}"));
        assert!(
            PageFile::open(&database.path)
                .err()
                .unwrap()
                .message()
                .contains(reason)
        );
    }
    for (offset, reason) in [
        (0, "not SQLite's"),
        (20, "reserved"),
        (31, "as long as"),
        (47, "schema format"),
    ] {
        let database = Database::new(4096, TABLE);
        write_at(
            &File::options().write(true).open(&database.path).unwrap(),
            &[8],
            offset,
        )
        .unwrap();
        assert!(
            PageFile::open(&database.path)
                .err()
                .unwrap()
                .message()
                .contains(reason)
        );
    }
}

#[test]
fn a_root_must_be_an_empty_tree_of_the_right_kind() {
    let database = Database::new(
        4096,
        "CREATE TABLE t (a); CREATE TABLE u (a); INSERT INTO u VALUES (1)",
    );
    let file = database.pages();
    assert!(IndexTree::new(&file, 2).finish(&file).is_err());
    for root in [0, 1, 3, 4] {
        assert!(TableTree::new(&file, root).finish(&file).is_err());
    }
    file.finish().unwrap();
    assert_eq!(database.number("SELECT a FROM u"), 1);
}

#[test]
fn rowids_must_ascend() {
    let database = Database::new(4096, TABLE);
    let file = database.pages();
    let mut tree = TableTree::new(&file, 2);
    tree.push(&file, 5, &[2, 0]).unwrap();
    assert!(tree.push(&file, 5, &[2, 0]).is_err());
}
