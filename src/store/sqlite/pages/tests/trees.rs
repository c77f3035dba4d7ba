//! Random tables and indexes, written once as pages and once by SQL.

use fastrand::Rng;
use proptest::prelude::*;
use rusqlite::params_from_iter;
use rusqlite::types::Value as Owned;

use super::super::branches::overflow;
use super::super::index_tree::IndexTree;
use super::super::page::PageKind;
use super::super::record::push_varint;
use super::super::{Records, TableTree};
use super::database::Database;
use crate::base::value::Value;

fn borrowed(value: &Owned) -> Value<'_> {
    match value {
        Owned::Null => Value::Null,
        Owned::Integer(integer) => Value::Integer(*integer),
        Owned::Real(real) => Value::Real(*real),
        Owned::Text(text) => Value::Text(text.as_bytes()),
        Owned::Blob(blob) => Value::Blob(blob),
    }
}

fn random_value(random: &mut Rng, longest: usize) -> Owned {
    let length = random.usize(..=longest) >> random.u32(..3);
    match random.u8(..8) {
        0 | 1 => Owned::Null,
        // Around the limits of each serial type.
        2 => Owned::Integer(
            (random.i64(-1..=1) << random.u32(..64)).wrapping_add(random.i64(-1..=1)),
        ),
        3 => Owned::Integer(random.i64(..) >> random.u32(..64)),
        4 => Owned::Real(f64::from_bits(random.u64(..))),
        5 => Owned::Real(
            random
                .choice([0.5, -0.0, 3.0, f64::NAN, f64::INFINITY])
                .unwrap(),
        ),
        6 => Owned::Text(
            (0..length)
                .map(|_| random.choice(['a', 'b', 'é', '\0']).unwrap())
                .collect(),
        ),
        _ => Owned::Blob((0..length).map(|_| random.u8(..)).collect()),
    }
}

fn write_keys(database: &Database, name: &str, keys: &[Vec<Owned>]) {
    let root = database.root(name);
    let file = database.pages();
    let mut records = Records::default();
    let mut tree = IndexTree::new(&file, root);
    for key in keys {
        records.clear();
        records.push_key(key.iter().map(borrowed));
        let record = records.get(0);
        let mut cell = Vec::new();
        push_varint(&mut cell, record.len() as u64);
        match PageKind::IndexLeaf.local_length(file.page_size(), record.len()) {
            local if local < record.len() => cell.extend(overflow(&file, record, local).unwrap()),
            _ => cell.extend(record),
        }
        let place = tree.add_cell(&file, cell.len()).unwrap();
        place.copy_from_slice(&cell);
    }
    tree.finish(&file).unwrap();
    file.finish().unwrap();
}

/// Each row starts with its rowid.
fn write_rows(database: &Database, name: &str, rows: &[Vec<Owned>]) {
    let root = database.root(name);
    let file = database.pages();
    let mut records = Records::default();
    for row in rows {
        records.push_row(row[1..].iter().map(borrowed).enumerate());
    }
    let mut tree = TableTree::new(&file, root);
    for (row, record) in rows.iter().zip(records.iter()) {
        tree.push(&file, borrowed(&row[0]).integer().unwrap(), record)
            .unwrap();
    }
    tree.finish(&file).unwrap();
    file.finish().unwrap();
}

const QUERIES: [&str; 4] = [
    "SELECT rowid, * FROM t",
    "SELECT c0, rowid FROM t INDEXED BY i ORDER BY c0, rowid",
    "SELECT * FROM w",
    // A search goes by the interior cells, which a scan does not read.
    "SELECT count(*) FROM t a CROSS JOIN t b ON b.rowid = a.rowid CROSS JOIN w ON w.k = a.c0",
];

/// Returns the database that was written as pages.
fn compare(page_size: usize, width: usize, rows: &[Vec<Owned>]) -> Database {
    let columns: Vec<String> = (0..width).map(|column| format!("c{column}")).collect();
    let columns = columns.join(", ");
    let schema = format!(
        "CREATE TABLE t ({columns}); CREATE INDEX i ON t (c0); CREATE TABLE w (k PRIMARY KEY) WITHOUT ROWID"
    );
    let by_sql = Database::new(page_size, &format!("{schema}; BEGIN"));
    let insert = format!(
        "INSERT INTO t (rowid, {columns}) VALUES (?{})",
        ", ?".repeat(width)
    );
    for row in rows {
        by_sql
            .connection
            .prepare_cached(&insert)
            .unwrap()
            .execute(params_from_iter(row))
            .unwrap();
    }
    by_sql
        .connection
        .execute_batch("INSERT OR IGNORE INTO w SELECT c0 FROM t; COMMIT")
        .unwrap();

    let by_pages = Database::new(page_size, &schema);
    // SQLite now has the empty roots in its cache.
    assert_eq!(by_pages.number(QUERIES[3]), 0);
    write_rows(&by_pages, "t", rows);
    write_keys(&by_pages, "i", &by_sql.rows(QUERIES[1]));
    write_keys(&by_pages, "w", &by_sql.rows(QUERIES[2]));
    assert_eq!(by_pages.number("PRAGMA freelist_count"), 0);
    let changes = "INSERT INTO t (rowid, c0) SELECT rowid + 1, c0 FROM t WHERE rowid % 5 = 0 ON CONFLICT DO NOTHING;
                   UPDATE t SET c0 = zeroblob(700) WHERE rowid % 7 = 0; DELETE FROM t WHERE rowid % 3 = 0;
                   DELETE FROM w WHERE length(k) % 2; INSERT OR IGNORE INTO w VALUES (17), ('ab')";
    for step in ["", changes, "VACUUM"] {
        by_sql.connection.execute_batch(step).unwrap();
        by_pages.connection.execute_batch(step).unwrap();
        by_pages.assert_sound();
        for query in QUERIES {
            assert!(
                by_pages.rows(query) == by_sql.rows(query),
                "{query} differs after {step:?}"
            );
        }
    }
    by_pages
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn pages_hold_what_sql_stores(
        seed: u64,
        page_size in prop::sample::select(&[512usize, 512, 512, 1024, 4096, 65536][..]),
        width in prop_oneof![4 => 1..8usize, 1 => 120..135usize],
        count in prop_oneof![0..4usize, 0..100usize, 0..5000usize],
        longest in prop::sample::select(&[2usize, 40, 300, 3000, 150_000][..]),
        first_rowid in prop::sample::select(&[1, 1 << 40, -300, i64::MIN, (1 << 56) - 50, i64::MAX - 20_000][..]),
    ) {
        let mut random = Rng::with_seed(seed);
        let mut rows = Vec::new();
        let mut rowid = first_rowid;
        for _ in 0..count.min(3_000_000 / (width * (longest + 50))) {
            let mut row = vec![Owned::Integer(rowid)];
            row.extend((0..width).map(|_| random_value(&mut random, longest)));
            rows.push(row);
            rowid += random.i64(1..4);
        }
        compare(page_size, width, &rows);
    }
}

#[test]
fn every_length_around_the_overflow_limits_is_stored() {
    let rows: Vec<_> = (0..1700)
        .map(|n| vec![Owned::Integer(n), Owned::Blob(vec![n as u8; n as usize])])
        .collect();
    compare(512, 1, &rows);
}

/// Long keys and rowids make pages of few cells, so the last row lands at every place of every level.
#[test]
fn a_tree_may_end_anywhere() {
    let row = |n: i64| vec![Owned::Integer(n - 200), Owned::Text(format!("{n:0600}"))];
    let rows: Vec<_> = (0..135).map(row).collect();
    for count in 0..rows.len() {
        let database = Database::new(512, "CREATE TABLE t (a); CREATE INDEX i ON t (a)");
        write_rows(&database, "t", &rows[..count]);
        let keys: Vec<_> = rows[..count]
            .iter()
            .map(|row| vec![row[1].clone(), row[0].clone()])
            .collect();
        write_keys(&database, "i", &keys);
        database.assert_sound();
        assert_eq!(database.number("SELECT count(*) FROM t"), count as i64);
    }
}

#[test]
fn a_cell_of_three_bytes_may_divide_two_leaves() {
    for count in 60..90 {
        let database = Database::new(512, "CREATE TABLE w (k PRIMARY KEY) WITHOUT ROWID");
        let keys: Vec<_> = (-count..20).map(|n| vec![Owned::Integer(n)]).collect();
        write_keys(&database, "w", &keys);
        database.assert_sound();
        assert_eq!(database.rows("SELECT k FROM w"), keys);
    }
}

#[test]
fn a_tiny_table_takes_only_its_root_and_reads_by_its_declared_types() {
    let database = Database::new(
        4096,
        "CREATE TABLE t (id INTEGER PRIMARY KEY, price REAL, note TEXT)",
    );
    write_rows(
        &database,
        "t",
        &[vec![
            Owned::Integer(7),
            Owned::Null,
            Owned::Integer(3),
            Owned::Null,
        ]],
    );
    database.assert_sound();
    assert_eq!(
        database.rows("SELECT * FROM t"),
        [[Owned::Integer(7), Owned::Real(3.0), Owned::Null]]
    );
    assert_eq!(database.number("PRAGMA page_count"), 2);
}
