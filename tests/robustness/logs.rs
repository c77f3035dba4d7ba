//! Logs: rotated, mixed with prose, or still being written.

use denest::rusqlite::Connection;
use denest::{Input, InputFormat, LoadOptions};

use crate::support::{Scratch, assert_mentions};

#[test]
fn a_folder_of_rotated_logs_fills_one_table() {
    let scratch = Scratch::new();
    for (number, name) in ["app.log", "app.log.1", "app.log-20260101", "app.jsonl.1"]
        .into_iter()
        .enumerate()
    {
        scratch.write(&format!("logs/{name}"), format!("{{\"n\":{number}}}\n"));
    }
    scratch.ok("load db logs");
    assert_eq!(scratch.row_counts(), ["app 4"]);
}

#[test]
fn a_log_that_holds_no_json_is_passed_over_in_a_folder() {
    let scratch = Scratch::new();
    scratch
        .write("dump/users.json", r#"{"id":1}"#)
        .write("dump/empty.log", "")
        .write("dump/zip.log", b"PK\x03\x04");
    scratch
        .write(
            "dump/run.log",
            "[INFO] start\n{\"config\":1}\n[INFO] done\n",
        )
        .write("dump/tcl.log.1", "{a b}\n");
    assert_mentions(&scratch.notes("load db dump"), &["run.log"]);
    assert_eq!(scratch.row_counts(), ["users 1"]);
}

/// How many documents a waiting load adds, and whether it says that a line waits. `None` if it fails.
fn load_waiting(format: InputFormat, text: &str) -> Option<(u64, bool)> {
    let mut options = LoadOptions::default();
    options.read.waits_for_last_line = true;
    options.read.dialect.format = Some(format);
    let report = denest::load(
        &Connection::open_in_memory().unwrap(),
        [Input::reader(text.as_bytes())],
        &options,
    )
    .ok()?;
    Some((
        report.counts.added,
        report
            .notes
            .iter()
            .any(|note| note.to_string().contains("waits")),
    ))
}

#[test]
fn only_a_half_written_last_line_waits() {
    for (last, expected) in [
        ("{\"n\":2}", Some((2, false))),
        ("{\"n\":", Some((1, true))),
        ("{\"n\":{\"m\":2}", Some((1, true))),
        ("{\"n\":\"a", Some((1, true))),
        ("{\"n\":\n", None),
    ] {
        assert_eq!(
            load_waiting(InputFormat::Json, &format!("{{\"n\":1}}\n{last}")),
            expected,
            "{last}"
        );
    }
    for cut_off_download in ["[{\"n\":1},\n{\"n\":", "{\"data\":[{\"n\":1}"] {
        assert_eq!(load_waiting(InputFormat::Json, cut_off_download), None);
    }
    for (last, expected) in [
        ("2,b,c", Some((2, false))),
        ("2,b", Some((1, true))),
        ("2,b,\"c", Some((1, true))),
        ("2,b\n", None),
        ("2,b,\"c\n3,d,e", None),
    ] {
        assert_eq!(
            load_waiting(InputFormat::Csv, &format!("n,a,b\n1,x,y\n{last}")),
            expected,
            "{last}"
        );
    }
}
