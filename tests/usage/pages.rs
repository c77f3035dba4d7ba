//! A new file is written as pages, and an existing one through SQL. Both must come out the same.

use proptest::collection::vec;
use proptest::prelude::*;

use crate::random_documents::document;
use crate::support::Scratch;

const FLAGS: &[&str] = &[
    "",
    "--append",
    "--hash sha256",
    "--key n --history",
    "--share doc.items --share doc.a --names path",
    "--flatten doc --carry n --table-per-name",
];

/// Every row of every table with its rowid, the catalog's too, but for the time and place of the load.
fn cells(scratch: &Scratch) -> Vec<String> {
    let mut cells = scratch.query("SELECT name, sql FROM sqlite_schema ORDER BY name");
    let tables = "SELECT name FROM sqlite_schema WHERE type = 'table' \
                  AND name NOT IN ('_denest_loads', '_denest_sources') ORDER BY name";
    for table in scratch.query(tables) {
        let rowid = if table.starts_with("_denest_") {
            ""
        } else {
            "_rowid_,"
        };
        cells.extend(scratch.query(&format!("SELECT {rowid} * FROM \"{table}\"")));
    }
    cells
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, failure_persistence: None, max_shrink_iters: 50, ..Default::default() })]

    #[test]
    fn pages_and_sql_give_the_same_database(
        // Each with its key, the length of its padding, and how many times it comes.
        documents in vec((document(), 0..20usize, prop_oneof![0..40usize, 4000..9000usize], 1..3usize), 1..16),
        flags in prop::sample::select(FLAGS),
        threads in 1..4,
    ) {
        let mut files = [String::new(), String::new()];
        for (position, (document, key, padding, copies)) in documents.iter().enumerate() {
            let line = format!("{{\"n\":{key},\"pad\":\"{}\",\"doc\":{document}}}\n", "x".repeat(*padding));
            files[usize::from(position % 4 == 3)] += &line.repeat(*copies);
        }
        let (by_pages, by_sql) = (Scratch::new(), Scratch::new());
        denest::rusqlite::Connection::open(by_sql.path("db")).unwrap().execute_batch("VACUUM").unwrap();
        for (scratch, threads) in [(&by_pages, threads), (&by_sql, 2)] {
            scratch.write("t.jsonl", &files[0]).write("u.jsonl", files[1].clone() + "{\"n\":-1}");
            let table = if flags.contains("--table-per-name") { "" } else { "--table t" };
            scratch.ok(format!("load db t.jsonl u.jsonl --threads {threads} {table} {flags}").as_str());
            scratch.assert_sound();
        }
        let (found, expected) = (cells(&by_pages), cells(&by_sql));
        prop_assert_eq!(found.iter().zip(&expected).find(|(found, expected)| found != expected), None);
        prop_assert_eq!(found.len(), expected.len());
    }
}
