//! A new file is written as pages, and so are the tables of a large change. SQL must give the same.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use denest::rusqlite::Connection;
use denest::rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use denest::{Input, LoadOptions, Mode};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::random_documents::document;
use crate::support::{Scratch, query};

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
        Connection::open(by_sql.path("db")).unwrap().execute_batch("VACUUM").unwrap();
        for (scratch, threads) in [(&by_pages, threads), (&by_sql, 2)] {
            scratch.write("t.jsonl", &files[0]).write("u.jsonl", files[1].clone() + "{\"n\":-1}");
            let table = if flags.contains("--table-per-name") { "" } else { "--table t" };
            scratch.ok(format!("load db t.jsonl u.jsonl --file-order name --threads {threads} {table} {flags}").as_str());
            scratch.assert_sound();
        }
        let (found, expected) = (cells(&by_pages), cells(&by_sql));
        prop_assert_eq!(found.iter().zip(&expected).find(|(found, expected)| found != expected), None);
        prop_assert_eq!(found.len(), expected.len());
    }
}

/// Every `step`th document has the given version.
fn dump(ids: std::ops::Range<usize>, step: usize, version: usize) -> String {
    let document = |id: usize| {
        let version = if id.is_multiple_of(step) { version } else { 0 };
        let size = ["1", "2.5", "null", "9007199254740993"][id % (2 + version)];
        let long = "x".repeat(if id % 700 == 699 { 20_000 } else { 1 });
        format!(
            r#"{{"id":{id},"v":{version},"parts":[{{"tags":[{id},"{long}"],"size":{size},"new{version}":true}},{{"parts":[{{}}]}}]}}"#
        ) + "\n"
    };
    ids.map(document).collect()
}

#[test]
fn tables_written_afresh_equal_those_changed_through_sql() {
    let nights = [
        (dump(0..1200, 1, 0), Mode::Merge),
        (dump(0..2800, 1, 0), Mode::Merge),
        (dump(0..2900, 2, 1), Mode::Merge),
        (dump(0..2900, 1, 2), Mode::Merge),
        (dump(5000..6100, 1, 1), Mode::Replace),
    ];
    let (by_pages, by_sql) = (Scratch::new(), Scratch::new());
    for (night, (dump, mode)) in nights.into_iter().enumerate() {
        // Within the caller's transaction no scratch file is used.
        for (scratch, begin, end) in [(&by_pages, "", ""), (&by_sql, "BEGIN", "COMMIT")] {
            let mut connection = Connection::open(scratch.path("db")).unwrap();
            let options = LoadOptions {
                mode,
                ..LoadOptions::default()
            };
            let copied = Arc::new(AtomicBool::new(false));
            let watcher = Arc::clone(&copied);
            let watch = move |context: AuthContext| {
                watcher.fetch_or(matches!(context.action, AuthAction::Detach { .. }), Relaxed);
                Authorization::Allow
            };
            connection.authorizer(Some(watch)).unwrap();
            connection.execute_batch(begin).unwrap();
            denest::load(
                &connection,
                [Input::path(scratch.write("t.jsonl", &dump).path("t.jsonl"))],
                &options,
            )
            .unwrap();
            connection.execute_batch(end).unwrap();
            assert_eq!(copied.load(Relaxed), begin.is_empty(), "night {night}");
            assert_eq!(
                query(
                    &connection,
                    "SELECT name FROM pragma_database_list WHERE name != 'temp'"
                ),
                ["main"]
            );
            scratch.assert_sound();
        }
        assert!(cells(&by_pages) == cells(&by_sql), "night {night}");
        assert_eq!(by_pages.path("").read_dir().unwrap().count(), 2);
    }
}

#[test]
fn what_the_user_has_put_in_the_tables_survives_a_large_load() {
    let scratch = Scratch::new();
    scratch
        .write("t.jsonl", dump(0..1200, 1, 0))
        .ok("load db t.jsonl");
    scratch.execute(
        "CREATE INDEX mine ON parts (size); ALTER TABLE t ADD note DEFAULT 'none'; UPDATE t SET note = NULL WHERE id = 1;
         ANALYZE mine",
    );
    scratch
        .write("t.jsonl", dump(0..2400, 1, 0))
        .ok("load db t.jsonl");
    scratch.assert_sound();
    scratch.execute(
        "INSERT INTO tags (__id__, __parent_id__) SELECT 'mine', __parent_id__ FROM tags LIMIT 1",
    );
    scratch
        .write("t.jsonl", dump(0..3600, 1, 0))
        .ok("load db t.jsonl");
    assert_eq!(scratch.query("PRAGMA integrity_check"), ["ok"]);
    assert_eq!(
        scratch.query("SELECT count(*), sum(__id__ = 'mine') FROM tags"),
        ["7201|1"]
    );
    assert_eq!(scratch.query("SELECT count(note) FROM t"), ["3599"]);
    assert_eq!(
        scratch.query("SELECT count(*) FROM sqlite_stat1 WHERE idx = 'mine'"),
        ["1"]
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_folder_whose_name_is_not_utf8_takes_a_new_database() {
    let scratch = Scratch::new();
    let folder = scratch
        .path("")
        .join(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(b"l\xe9"));
    std::fs::create_dir(&folder).unwrap();
    let inputs = [Input::values([serde_json::json!({"a": [1]})])];
    let report = denest::DatabaseFile::new(folder.join("db")).load(inputs, &LoadOptions::default());
    assert_eq!(report.unwrap().counts.added, 1);
}

#[test]
#[cfg(unix)]
fn only_its_owner_can_read_the_scratch_file() {
    use std::os::unix::fs::PermissionsExt;

    let scratch = Scratch::new();
    let mut connection = Connection::open(scratch.path("db")).unwrap();
    let (folder, (modes, seen)) = (scratch.path(""), std::sync::mpsc::channel());
    let watch = move |_: AuthContext| {
        for file in folder.read_dir().unwrap().flatten() {
            if file
                .file_name()
                .to_string_lossy()
                .starts_with(".denest-new-")
            {
                modes
                    .send(file.metadata().unwrap().permissions().mode() & 0o777)
                    .unwrap();
            }
        }
        Authorization::Allow
    };
    connection.authorizer(Some(watch)).unwrap();
    let text = dump(0..1000, 1, 0);
    denest::load(
        &connection,
        [Input::reader(text.as_bytes())],
        &LoadOptions::default(),
    )
    .unwrap();
    assert_eq!(seen.try_iter().max(), Some(0o600));
}
