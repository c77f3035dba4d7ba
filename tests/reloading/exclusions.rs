//! An excluded value is nowhere: not in the files, and not in a message.

use parquet::file::reader::SerializedFileReader;
use parquet::record::Field;

use crate::lake_rows::files_below;
use crate::support::{Scratch, assert_mentions, available};

const SECRET: &str = "secret";

fn people(version: u32) -> String {
    let person = |id| {
        format!(
            r#"{{"id":{id},"v":{version},"u":{{"name":"n{id}","email":"secret{id}.{version}@x.org"}}}}"#
        )
    };
    (0..200).map(|id| person(id) + "\n").collect()
}

/// Under `--key id`, a document with repeated keys and three bad ones.
const ODD_LINES: &str = r#"{"id":900,"u":{"email":"secretA","name":"first"},"u":{"email":"secretB","email":"secretC"}}
{"note":"kept","u":{"email":"secretD"}}
{"id":901,"u":{"email":secretE}}
{"id":902,"u":{"nasecretF@x.org"}}
"#;

fn leaking_files(scratch: &Scratch) -> Vec<String> {
    files_with(scratch, SECRET.as_bytes())
}

/// The files of the destination that have these bytes, as they are or in a Parquet row.
pub fn files_with(scratch: &Scratch, wanted: &[u8]) -> Vec<String> {
    let mut found = Vec::new();
    #[cfg(all(unix, feature = "postgres"))]
    if let Some(database) = scratch.postgres.get() {
        let files = files_below(&database.files()).into_iter();
        let matching = files.filter(|(_, bytes)| memchr::memmem::find(bytes, wanted).is_some());
        let file_name = |path: &std::path::Path| path.file_name().unwrap().display().to_string();
        for (path, _) in matching {
            let relation = format!("SELECT pg_filenode_relation(0, {})", file_name(&path));
            found.extend(database.query(&relation));
        }
    }
    for (path, mut bytes) in files_below(&scratch.path("")) {
        let name = path.strip_prefix(scratch.path("")).unwrap();
        let name = name.display().to_string();
        if name.ends_with(".parquet") {
            let rows = SerializedFileReader::new(std::fs::File::open(&path).unwrap()).unwrap();
            for row in rows.into_iter().map(Result::unwrap) {
                for (_, field) in row.get_column_iter() {
                    match field {
                        Field::Bytes(own) => bytes.extend(own.data()),
                        _ => bytes.extend(field.to_string().bytes()),
                    }
                }
            }
        }
        if name.starts_with("db") && memchr::memmem::find(&bytes, wanted).is_some() {
            found.push(name);
        }
    }
    found
}

fn loaded_twice(flags: &str) -> Scratch {
    let scratch = Scratch::new();
    for version in [1, 2] {
        scratch.write("t.jsonl", people(version) + ODD_LINES);
        scratch.ok(format!("load db t.jsonl --key id --skip-bad {flags}"));
    }
    scratch
}

#[test]
fn a_rebuild_leaves_no_byte_in_a_sqlite_file() {
    for journal in ["DELETE", "WAL"] {
        let scratch = loaded_twice("--history");
        // While it is open, the WAL stays.
        let other = scratch.connection();
        other
            .execute_batch(&format!(
                "PRAGMA journal_mode = {journal};
                 CREATE TABLE mine (x); INSERT INTO mine (rowid, x) VALUES (5, 1), (9, zeroblob(4000000));
                 CREATE INDEX by_email ON u (email); ANALYZE; DROP INDEX by_email"
            ))
            .unwrap();
        scratch.ok("rebuild db t --exclude u.email");
        assert_eq!(leaking_files(&scratch), [""; 0]);
        assert_eq!(scratch.query("SELECT rowid FROM mine"), ["5", "9"]);
        assert_eq!(
            scratch.query("SELECT name FROM sqlite_schema WHERE tbl_name = 'mine'"),
            ["mine"]
        );
        assert_eq!(
            scratch.query("SELECT line, text FROM _denest_rejects ORDER BY 1"),
            [r#"202|{"note":"kept","u":{}}"#, "203|", "204|"]
        );
        assert_eq!(
            scratch.query("SELECT path, value FROM _denest_repeated_keys"),
            [r#"u|{"name":"first"}"#]
        );
        assert_mentions(
            &scratch.ok("export db --as-of 1"),
            &[r#"{"id":7,"v":1,"u":{"name":"n7"}}"#],
        );
        assert_eq!(scratch.counts("load db t.jsonl --skip-bad"), [0, 0, 201, 0]);
        assert_eq!(scratch.query("SELECT count(*) FROM _denest_rejects"), ["3"]);
        scratch.assert_sound();
    }
}

#[test]
fn a_full_text_index_forgets_or_is_named() {
    let scratch = Scratch::new();
    scratch
        .write("t.jsonl", people(1))
        .ok("load db t.jsonl --keep-json u");
    scratch.execute("CREATE VIRTUAL TABLE words USING fts5(u, content=t); INSERT INTO words (words) VALUES ('rebuild'); ANALYZE");
    scratch.ok("rebuild db t --keep-json u --exclude u.email");
    assert_eq!(leaking_files(&scratch), [""; 0]);
    assert_eq!(scratch.query("SELECT count(*) FROM words('n7')"), ["1"]);

    scratch.execute("DROP TABLE words");
    scratch.ok("rebuild db t");
    scratch.execute("CREATE VIRTUAL TABLE names USING fts5(name, content=u)");
    assert_mentions(
        &scratch.fails(1, "rebuild db t --exclude u"),
        &["full-text index names"],
    );
}

#[test]
fn a_reader_that_keeps_the_wal_fails_the_rebuild_until_it_leaves() {
    let scratch = loaded_twice("");
    let reader = scratch.connection();
    reader
        .execute_batch("PRAGMA journal_mode = WAL; BEGIN; SELECT * FROM t")
        .unwrap();
    let error = scratch.fails(1, "rebuild db t --exclude u.email --wait 0 -q");
    assert!(
        error.contains("committed") && !error.contains("nothing was written"),
        "{error}"
    );
    reader.execute_batch("COMMIT").unwrap();
    scratch.ok("rebuild db t");
    assert_eq!(leaking_files(&scratch), [""; 0]);
}

#[test]
fn a_load_purges_what_only_the_history_and_the_rejects_have() {
    let scratch = Scratch::new();
    scratch
        .write("t.jsonl", "{\"id\":1}\n{\"email\":\"secret\"}\n")
        .ok("load db t.jsonl --key id --skip-bad");
    scratch
        .write("other.jsonl", "{\"id\":1}\n{oops\n")
        .ok("load db other.jsonl --skip-bad");
    scratch
        .write("t.jsonl", "{\"id\":1}")
        .ok("load db t.jsonl --exclude email");
    assert_eq!(leaking_files(&scratch), [""; 0]);
    assert_eq!(
        scratch.query("SELECT text FROM _denest_rejects ORDER BY source"),
        ["{oops", "{}"]
    );
}

#[test]
fn old_versions_lose_what_was_inside_a_string() {
    let scratch = Scratch::new();
    scratch.write(
        "t.jsonl",
        r#"{"id":1,"p":"{\"email\":\"secret\",\"a\":1}"}"#,
    );
    scratch.ok("load db t.jsonl --history");
    scratch.ok("rebuild db t --parse p");
    scratch.ok("rebuild db t --exclude p.email");
    assert_eq!(leaking_files(&scratch), [""; 0]);
}

fn destinations() -> impl Iterator<Item = &'static str> {
    let delta = cfg!(feature = "delta").then_some("delta");
    ["sqlite", "parquet"].into_iter().chain(delta)
}

#[test]
fn new_rejects_and_their_messages_have_no_excluded_value() {
    for to in destinations().chain(available(&["postgres"])) {
        let scratch = Scratch::new();
        scratch.write("t.jsonl", people(1) + ODD_LINES);
        scratch.write("c.csv", "id,email\n1,secret1\n2,secret2,more\n3,secret3\n");
        let flags = "--key id --exclude u.email --exclude email --allow-unmatched --table-per-name";
        let report = scratch.ok(format!(
            "load db t.jsonl c.csv --to {to} --skip-bad {flags}"
        ));
        assert!(
            report.contains("skipped") && !report.contains(SECRET),
            "{report}"
        );
        assert_eq!(leaking_files(&scratch), [""; 0]);
    }
}

#[test]
fn the_bookkeeping_of_a_lake_is_purged() {
    for to in destinations().skip(1) {
        let scratch = Scratch::new();
        scratch.write("t.jsonl", people(1) + ODD_LINES);
        scratch.write(
            "ids.jsonl",
            r#"{"id":"secret","a":1,"seen":{"secret@x.org":1,"b":2}}"#,
        );
        scratch.ok(format!("load db t.jsonl --to {to} --key id --skip-bad"));
        scratch.ok("load db ids.jsonl --no-map seen --replace");
        scratch.ok("rebuild db t --exclude u.email");
        let report = scratch.ok("rebuild db ids --exclude id --exclude seen");
        assert_eq!(report.contains("VACUUM"), to == "delta");
        let mut leaking = leaking_files(&scratch);
        if to == "delta" {
            let tables = ["t", "u", "ids", "_denest_rejects", "_denest_repeated_keys"];
            let current: Vec<_> = tables
                .iter()
                .flat_map(|table| scratch.table_files(table))
                .collect();
            leaking.retain(|name| {
                name.starts_with("db/_denest/") || current.contains(&scratch.path(name))
            });
        }
        assert_eq!(leaking, [""; 0]);
        assert_eq!(scratch.lake_rows("_denest_rejects").len(), 3);
        assert_eq!(scratch.lake_rows("_denest_repeated_keys").len(), 1);
        scratch.ok("log db");
        scratch.ok("verify db");
    }
}

#[test]
fn the_log_forgets_keys_that_were_data() {
    let scratch = Scratch::new();
    scratch
        .write("t.jsonl", r#"{"id":1,"seen":{"secret@x.org":1}}"#)
        .ok("load db t.jsonl --no-map seen");
    scratch.ok("rebuild db t --map seen");
    scratch.ok("rebuild db t --exclude seen");
    assert_eq!(leaking_files(&scratch), [""; 0]);
    assert_mentions(
        &scratch.query("SELECT schema_changes FROM _denest_loads")[0],
        &["new table t (id)"],
    );
}

#[test]
fn a_report_does_not_name_a_table_that_was_an_excluded_key() {
    let scratch = Scratch::new();
    scratch
        .write("t.jsonl", r#"{"id":1,"seen":{"secret@x.org":{"a":1}}}"#)
        .ok("load db t.jsonl --no-map seen");
    let report = scratch.ok("rebuild db t --exclude seen");
    assert!(
        report.contains("dropped table seen") && !report.contains(SECRET),
        "{report}"
    );
    assert_eq!(leaking_files(&scratch), [""; 0]);
}

#[test]
fn no_message_shows_an_excluded_value() {
    let scratch = Scratch::new();
    let document =
        |n: u32, a: u32| format!("{{\"id\":{n},\"a\":{a},\"k\":1,\"email\":\"secret{n}\"}}\n");
    scratch
        .write("t.jsonl", document(1, 1) + &document(2, 1))
        .ok("load db t.jsonl --exclude email");
    scratch.ok("load whole t.jsonl");
    scratch.write("t-2.jsonl", document(1, 2));
    scratch.write("broken.jsonl", "{\"id\":1}\n{\"email\":secret}\n");
    scratch.write("broken.json", "[{\"id\":1}, {\"email\":\"a\" secret}]");
    for (command, shown) in [
        ("load db t-2.jsonl --table t", r#""a":2"#),
        ("load db t-2.jsonl --table t --key id --dry-run", "a"),
        ("verify db t-2.jsonl --table t", r#""a":2"#),
        ("load db broken.jsonl --table t", "broken.jsonl:2"),
        ("load db broken.json --table t", "broken.json:1"),
        ("rebuild whole t --key k --exclude email", "would drop"),
        (
            "rebuild whole t --key k --exclude email --allow-removal --dry-run",
            "such as",
        ),
    ] {
        let output = scratch.run(command);
        let printed = output.stdout + &output.stderr;
        assert!(
            printed.contains(shown) && !printed.contains(SECRET),
            "{command}: {printed}"
        );
    }
}

#[test]
fn the_cells_of_an_excluded_column_raise_no_question() {
    let scratch = Scratch::new();
    scratch
        .write("t.csv", "id;pay\n1;1,250\n")
        .ok("load db t.csv --exclude pay");
    scratch.write("s.csv", "id;pay\n1;7\n").ok("load db s.csv");
    scratch.ok("rebuild db s --exclude pay");
    assert_eq!(
        scratch
            .write("s.csv", "id;pay\n1;1,250\n")
            .counts("load db s.csv"),
        [0, 0, 1, 0]
    );
    scratch.write("e.tsv", "id\temail\n1\tsecret\\tsecret\n");
    assert!(
        !scratch
            .fails(3, "load db e.tsv --exclude email")
            .contains(SECRET)
    );
}

#[test]
fn a_column_that_repeats_an_excluded_name_is_excluded_too() {
    let names = r#"["id","email","email","n","n"]"#;
    let row = r#"[1,"secret","secret",2,3]"#;
    let csv = "id,email,email,n,n\n1,secret,secret,2,3\n".to_owned();
    let beside = format!(r#"{{"c":{names},"d":[{row}]}}"#);
    let under = format!(r#"{{"d":[{names},{row}]}}"#);
    for (file, text, flags) in [
        ("t.csv", &csv, "--exclude email"),
        (
            "t.json",
            &format!("[{names},{row}]"),
            "--header . --exclude email",
        ),
        (
            "t.json",
            &beside,
            "--records d --header .=c --exclude email",
        ),
        ("t.json", &under, "--records d --header . --exclude email"),
        ("t.json", &beside, "--header d=c --exclude d.email"),
        ("t.json", &under, "--header d --exclude d.email"),
    ] {
        let scratch = Scratch::new();
        scratch
            .write(file, text)
            .ok(format!("load db {file} {flags}"));
        assert!(leaking_files(&scratch).is_empty(), "{flags}");
        let exported = scratch.ok("export db t");
        assert!(exported.contains(r#""n":2,"n_2":3"#), "{flags}: {exported}");
    }
}

#[test]
fn a_near_miss_asks() {
    for slip in [
        "u.emial",
        "email",
        "u.Email",
        "**.e_mail",
        "data.u.email",
        "u.emails",
        "u_email",
        "contact.email",
        "user.emial",
    ] {
        let scratch = Scratch::new();
        scratch.write("t.jsonl", people(1));
        let question = scratch.fails(3, format!("load db t.jsonl -q --exclude {slip}"));
        assert!(!scratch.path("db").exists() && !question.contains(SECRET));
        scratch.paste(question.lines().last().unwrap(), "--exclude u.email");
        assert_eq!(leaking_files(&scratch), [""; 0]);
    }
    let scratch = Scratch::new();
    scratch
        .write("t.jsonl", people(1))
        .ok("load db t.jsonl --exclude phone --exclude w");
    scratch
        .write("s.jsonl", r#"{"ssn":"1"}"#)
        .fails(3, "load db s.jsonl -q --exclude snn");
}

#[test]
fn a_wrapper_field_is_excluded_under_the_name_that_it_would_have() {
    let scratch = Scratch::new();
    scratch.write(
        "t.json",
        r#"{"email":"secret","by":{"email":"secret","n":1},"data":[{"id":1,"email":"secret","by":2}]}"#,
    );
    scratch.ok("load db t.json --records data --wrapper-field email --wrapper-field by --exclude email --exclude by.email --allow-unmatched");
    scratch.assert_exports(r#"{"by_2":{"n":1},"id":1,"by":2}"#);
}

#[test]
fn a_value_that_hides_an_excluded_field_is_bad() {
    let rows = r#"{"rows":[["id","email"],[1,"secret"],[2,"secret","more"]]}"#;
    let named = r#"{"names":["id","email"],"rows":[[2,"secret","more"]]}"#;
    for (text, flags) in [
        (r#"{"p":"{\"email\":\"secret\"}"}"#, "--exclude p.email"),
        (r#"{"p":["[{'email': 'secret'}]"]}"#, "--exclude **.email"),
        (
            r#"{"p":"{\"email\":\"secret"}"#,
            "--try-parse p --exclude p.email",
        ),
        (
            r#"{"p":"\"{\\\"email\\\":\\\"secret\\\"}\""}"#,
            "--parse p --exclude p.email",
        ),
        (
            r#"{"p":{"M":{"email":{"S":"secret"}},"x":1}}"#,
            "--unwrap p --exclude p.email",
        ),
        (rows, "--header rows --exclude rows.email"),
        (rows, "--records rows --header . --exclude email"),
        (named, "--header rows=names --exclude rows.email"),
        (named, "--records rows --header .=names --exclude email"),
        (
            r#"[["id","email"],[2,"secret",3],[7]]"#,
            "--header . --exclude email",
        ),
    ] {
        let scratch = Scratch::new();
        let good = match flags.split(' ').next() {
            Some("--records") => r#"{"names":["id"],"rows":[["id"],[7]]}"#,
            _ if flags.starts_with("--header .") => "",
            _ => r#"{"id":7}"#,
        };
        scratch.write("t.jsonl", format!("{text}\n{good}\n"));
        let error = scratch.fails(1, format!("load db t.jsonl -q {flags}"));
        assert_mentions(&error, &["t.jsonl:", "cannot take its field out"]);
        let report = scratch.ok(format!("load db t.jsonl --skip-bad {flags}"));
        assert!(!(error + &report).contains(SECRET), "{flags}");
        assert_eq!(leaking_files(&scratch), [""; 0], "{flags}");
    }
}

#[test]
fn a_value_without_the_excluded_field_may_stay_unopened() {
    let document =
        r#"{"p":"[INFO] no email: sent","q":"[\"email\"]","r":"{\"a\":","rows":[["a"],[1,2]]}"#;
    let scratch = Scratch::new();
    scratch
        .write("t.jsonl", document)
        .ok("load db t.jsonl --try-parse r --header rows --exclude **.email");
    assert_eq!(scratch.query("SELECT q FROM t"), [r#"["email"]"#]);
}

#[test]
fn an_answer_to_a_near_miss_holds_for_one_table() {
    let scratch = Scratch::new();
    scratch
        .write("a.jsonl", r#"{"email":"kept"}"#)
        .write("b.jsonl", r#"{"email":"secret"}"#);
    let first = scratch.fails(
        3,
        "load db a.jsonl b.jsonl --table-per-name --exclude emial",
    );
    assert_mentions(&first, &["--answer 'a: --allow-unmatched'"]);
    let answered = [
        "load",
        "db",
        "a.jsonl",
        "b.jsonl",
        "--table-per-name",
        "--exclude",
        "emial",
        "--answer",
        "a: --allow-unmatched",
    ];
    scratch.paste(&scratch.fails(3, answered), "b: --exclude email");
    assert_eq!(scratch.query("SELECT email FROM a"), ["kept"]);
    assert_eq!(leaking_files(&scratch), [""; 0]);
}

#[test]
fn a_near_miss_is_asked_about_once_and_whenever_it_comes() {
    let scratch = Scratch::new();
    let load = "load db t.jsonl --exclude emial -q";
    scratch.write("t.jsonl", r#"{"id":1}"#).ok(load);
    let question = scratch
        .write("t.jsonl", r#"{"id":1,"email":"secret"}"#)
        .fails(3, load);
    scratch.paste(&question, "--allow-unmatched");
    scratch
        .write("t.jsonl", r#"{"id":1,"email":"secret2"}"#)
        .ok(load);
    scratch.ok("rebuild db t");

    scratch.fails(3, "rebuild db t --exclude mail");
    let question = scratch.fails(3, "load db t.jsonl --exclude Email");
    scratch.paste(&question, "rebuild");
    assert_eq!(leaking_files(&scratch), [""; 0]);
}
