//! Under a key, the version in the newer file wins.

use crate::support::{Scratch, assert_mentions, available};

const DESTINATIONS: &[&str] = &[
    "",
    "--to postgres",
    #[cfg(feature = "delta")]
    "--to delta",
];

/// Each file has a version of one document, which names the file.
fn with_versions(files: &str) -> Scratch {
    let scratch = Scratch::new();
    for file in files.split(' ') {
        scratch.write(
            &format!("in/{file}"),
            format!("{{\"id\":1,\"from\":\"{file}\"}}\n"),
        );
    }
    scratch
}

#[track_caller]
fn assert_winner(scratch: &Scratch, file: &str) {
    scratch.assert_exports(&format!(r#"{{"id":1,"from":"{file}"}}"#));
}

#[test]
fn a_folder_and_a_glob_are_loaded_oldest_first() {
    for (files, newest) in [
        ("dump-10.json dump-8.json dump-9.json", "dump-10.json"),
        ("app.log app.log.1 app.log.10 app.log.2", "app.log"),
        ("app.log app.log-20260101", "app.log"),
        ("d-01.02.2026.json d-31.01.2026.json", "d-01.02.2026.json"),
        ("d-1-Feb-2026.json d-2-Jan-2026.json", "d-1-Feb-2026.json"),
        ("day-10/a.json day-9/b.json", "day-10/a.json"),
    ] {
        let glob = format!("in/{}", files.replace(' ', " in/"));
        for inputs in ["in", &glob] {
            let scratch = with_versions(files);
            scratch.ok(format!("load db {inputs} --table t --key id"));
            assert_winner(&scratch, newest);
            assert_eq!(scratch.counts(format!("load db {inputs}")), [0, 0, 1, 0]);
            scratch.ok(format!("verify db {inputs}"));
        }
    }
}

#[test]
fn an_order_that_no_glob_gives_is_kept() {
    for files in [
        "dump-9.json dump-8.json",
        "west.json east.json",
        "c.json a.json b.json",
    ] {
        let scratch = with_versions(files);
        scratch.ok(format!(
            "load db in/{} --table t --key id",
            files.replace(' ', " in/")
        ));
        assert_winner(&scratch, files.rsplit(' ').next().unwrap());
    }
}

#[test]
fn names_that_tell_nothing_are_asked_about_once() {
    for to in available(DESTINATIONS) {
        for (files, answer, newest) in [
            ("delta.json full.json", "name", "full.json"),
            ("d_01_25.json d_12_24.json", "reverse-name", "d_01_25.json"),
            (
                "d-0101.json d-0102.json d-1231.json",
                "reverse-name",
                "d-0102.json",
            ),
            (
                "store1/d-5.json store2/d-3.json",
                "reverse-name",
                "store1/d-5.json",
            ),
            ("d-10bc.json d-9f3a.json", "name", "d-10bc.json"),
            (
                "delta-10.json delta-9.json full.json",
                "reverse-name",
                "delta-10.json",
            ),
            (
                "01-02-2026.json 02-01-2026.json",
                "day-first",
                "01-02-2026.json",
            ),
            (
                "01-02-2026.json 02-01-2026.json",
                "month-first",
                "02-01-2026.json",
            ),
        ] {
            let scratch = with_versions(files);
            let command = format!("load db in --table t --key id {to}");
            let question = scratch.refuses(3, &*command);
            assert_mentions(&question, &["which file is the newer", "--newest"]);
            scratch.paste(&question, &format!("--file-order {answer}"));
            assert_eq!(scratch.counts(command), [0, 0, 1, 0]);
            assert_winner(&scratch, newest);
            scratch.ok("verify db in");
        }
    }
}

#[test]
fn an_answer_that_changes_no_document_is_remembered_too() {
    for to in available(DESTINATIONS) {
        let scratch = with_versions("a.json b.json");
        scratch.ok(format!("load db in/a.json --table t --key id {to}"));
        scratch.ok("load db in/b.json --table t");
        scratch.paste(&scratch.refuses(3, "load db in"), "--file-order name");
        assert_eq!(scratch.counts("load db in"), [0, 0, 1, 0]);
    }
}

#[test]
fn the_time_of_modification_can_be_the_answer() {
    let scratch = with_versions("a.json b.json c.json");
    for (file, seconds) in [("a", 2), ("b", 3), ("c", 1)] {
        let file = std::fs::File::options()
            .write(true)
            .open(scratch.path(&format!("in/{file}.json")));
        let time = std::time::UNIX_EPOCH + std::time::Duration::from_secs(seconds * 1000);
        file.unwrap().set_modified(time).unwrap();
    }
    scratch.paste(
        &scratch.refuses(3, "load db in --table t --key id"),
        "modified",
    );
    assert_winner(&scratch, "b.json");
    scratch
        .write("in/0.json", r#"{"id":1,"from":"0.json"}"#)
        .ok("load db in");
    assert_winner(&scratch, "0.json");
}

#[test]
fn it_asks_only_where_the_order_decides() {
    let (old, new) = (r#"{"id":1,"rev":1}"#, r#"{"id":1,"rev":2}"#);
    for (a, b, flags, status) in [
        (old, r#"{"id":2,"rev":1}"#, "", 0),
        (&*format!("{old}\n{new}"), new, "", 0),
        (new, old, "--newest rev", 0),
        (new, r#"{"id":1,"rev":2,"more":1}"#, "--newest rev", 3),
        (old, r#"{"id":1,"gone":true}"#, "--deleted gone", 3),
    ] {
        let scratch = Scratch::new();
        scratch.write("in/a.json", a).write("in/b.json", b);
        let output = scratch.run(format!("load db in --table t --key id {flags}"));
        assert_eq!(output.status, Some(status), "{a} {b}: {output:#?}");
    }
}
