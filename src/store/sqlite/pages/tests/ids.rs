//! Id indexes. `integrity_check` proves that an index is in order and has exactly the rows of its table.

use fastrand::Rng;
use proptest::prelude::*;

use super::super::ids::Budget;
use super::super::{Id, IdIndexes, Records, TableTree};
use super::database::Database;
use crate::base::error::{ErrorKind, Result};
use crate::base::monitor::Monitor;
use crate::base::value::Value;

/// Makes runs, frees buffers and deals buckets again within a few hundred rows.
const TINY: Budget = Budget {
    buffers: 6000,
    run: 4000,
};
const ROOMY: Budget = Budget {
    buffers: 1 << 20,
    run: 1 << 16,
};

/// An id and a parent's id.
type Row = [Option<String>; 2];

struct Load {
    page_size: usize,
    budget: Budget,
    threads: usize,
    first_rowid: i64,
    monitor: Monitor,
}

impl Load {
    fn new(budget: Budget) -> Self {
        Self {
            page_size: 4096,
            budget,
            threads: 2,
            first_rowid: 1,
            monitor: Monitor::default(),
        }
    }

    fn run(&self, tables: &[Vec<Row>]) -> Result<Database> {
        let define = |n| {
            format!(
                "CREATE TABLE t{n} (id TEXT, parent TEXT); CREATE UNIQUE INDEX id{n} ON t{n} (id); CREATE INDEX parent{n} ON t{n} (parent);"
            )
        };
        let database = Database::new(
            self.page_size,
            &(0..tables.len()).map(define).collect::<String>(),
        );
        let file = database.pages();
        let mut indexes = IdIndexes::with_budget(self.budget);
        for (number, rows) in tables.iter().enumerate() {
            let mut tree = TableTree::new(&file, database.root(&format!("t{number}")));
            let own = [("id", true), ("parent", false)].map(|(name, is_unique)| {
                indexes.add(name, database.root(&format!("{name}{number}")), is_unique)
            });
            let mut records = Records::default();
            for (row, rowid) in rows.iter().zip(self.first_rowid..) {
                let values = row.each_ref().map(|id| {
                    id.as_ref()
                        .map_or(Value::Null, |id| Value::Text(id.as_bytes()))
                });
                records.push_row(values.into_iter().enumerate());
                tree.push(&file, rowid, records.get(records.len() - 1))?;
                for (index, value) in own.into_iter().zip(values) {
                    indexes.push(index, rowid, &Id::parse(value)?)?;
                }
            }
            tree.finish(&file)?;
        }
        indexes.finish(&file, self.threads, &self.monitor)?;
        file.finish()?;
        Ok(database)
    }
}

fn random_id(random: &mut Rng, digits: usize) -> String {
    (0..digits / 32)
        .map(|_| format!("{:032x}", random.u128(..)))
        .collect()
}

fn random_rows(random: &mut Rng, count: usize, digits: usize) -> Vec<Row> {
    let common = random_id(random, digits);
    let mut parent = None;
    let mut rows = Vec::new();
    for _ in 0..count {
        match random.u8(..8) {
            0 => parent = None,
            1 => parent = Some(common.clone()),
            // It differs from the common one only in its last digits.
            2 => parent = Some(format!("{}{:02x}", &common[2..], random.u8(..))),
            3..6 => parent = Some(random_id(random, digits)),
            _ => {}
        }
        let id = (random.u8(..50) > 0).then(|| random_id(random, digits));
        rows.push([id, parent.clone()]);
    }
    rows
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn id_indexes_match_their_tables(
        seed: u64,
        page_size in prop::sample::select(&[512usize, 4096, 65536][..]),
        budget in prop::sample::select(&[0usize, 1][..]),
        threads in 1..4usize,
        first_rowid in prop::sample::select(&[1, 1 << 40, -300, i64::MIN][..]),
        counts in prop::collection::vec(prop_oneof![0..4usize, 0..200usize, 0..6000usize], 1..5),
    ) {
        let mut random = Rng::with_seed(seed);
        let mut tables = Vec::new();
        for &count in &counts {
            let digits = if random.bool() { 32 } else { 64 };
            tables.push(random_rows(&mut random, count, digits));
        }
        let load = Load { page_size, threads, first_rowid, ..Load::new([TINY, ROOMY][budget]) };
        let database = load.run(&tables).unwrap();
        database.assert_sound();
        prop_assert_eq!(load.monitor.progress().1, 2 * counts.iter().sum::<usize>() as u64);
        prop_assert_eq!(database.number("SELECT count(*) FROM t0 INDEXED BY parent0"), counts[0] as i64);
        let changes = "DELETE FROM t0 WHERE rowid % 3; INSERT INTO t0 SELECT 'x' || id, parent FROM t0";
        for step in [changes, "VACUUM"] {
            database.connection.execute_batch(step).unwrap();
            database.assert_sound();
        }
    }
}

#[test]
fn a_small_index_takes_only_its_root() {
    let database = Load::new(ROOMY)
        .run(&[random_rows(&mut Rng::with_seed(1), 90, 32)])
        .unwrap();
    assert_eq!(
        database.number("SELECT count(*) FROM dbstat WHERE name IN ('id0', 'parent0')"),
        2
    );
}

#[test]
fn a_duplicate_in_a_unique_index_is_an_error() {
    for (budget, copies) in [(ROOMY, 1), (TINY, 1), (TINY, 1000)] {
        let mut rows = random_rows(&mut Rng::with_seed(1), 1000, 32);
        let id = "5".repeat(32);
        rows[0][0] = Some(id.clone());
        rows.extend(vec![rows[0].clone(); copies]);
        let error = Load::new(budget).run(&[rows]).err().unwrap();
        assert_eq!(error.message(), format!("id: two rows have the id {id}"));
    }
}

#[test]
fn cancelling_stops_the_sort() {
    let load = Load::new(TINY);
    load.monitor
        .cancel_flag()
        .store(true, std::sync::atomic::Ordering::Relaxed);
    let error = load
        .run(&[random_rows(&mut Rng::with_seed(1), 1000, 32)])
        .err()
        .unwrap();
    assert_eq!(error.kind(), ErrorKind::Interrupted);
}

#[test]
fn only_lower_case_hex_of_one_length_is_taken() {
    for byte in 0..=255u8 {
        let mut id = [b'a'; 64];
        id[usize::from(byte) % 64] = byte;
        assert_eq!(
            Id::parse(Value::Text(&id)).is_ok(),
            b"0123456789abcdef".contains(&byte)
        );
    }
    assert!(Id::parse(Value::Text(b"abc")).is_err());
    let rows = vec![[Some("a".repeat(32)), None], [Some("a".repeat(64)), None]];
    assert!(
        Load::new(ROOMY)
            .run(&[rows])
            .err()
            .unwrap()
            .message()
            .contains("two hashes")
    );
}
