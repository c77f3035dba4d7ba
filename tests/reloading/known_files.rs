//! A known log or script in a folder is read, whatever it looks like now.

use crate::checks::numbered;
use crate::support::{Scratch, assert_mentions};

const LINE: &str = r#"{"at":#}"#;

#[test]
fn what_stops_looking_like_data_is_an_error_and_removes_nothing() {
    let log = numbered(0..3, LINE);
    for (file, before, after) in [
        ("t-2.js", r#"t = [{"at":1}]"#, "<html>503</html>"),
        ("t-2.js", r#"t = [{"at":1}]"#, ""),
        ("t.log", &log, "no space left on device\n"),
        ("t.log", &log, "10:00 INFO {\"at\":5}\n"),
    ] {
        let scratch = Scratch::new();
        scratch
            .write("in/t-1.json", r#"{"at":100}"#)
            .write("in/prose.log", "started\n");
        scratch
            .write(&format!("in/{file}"), before)
            .ok("load db in");
        scratch.write(&format!("in/{file}"), after);
        for mode in ["--replace", "--sync"] {
            assert_mentions(&scratch.refuses(1, format!("load db in {mode}")), &[file]);
        }
    }
}

#[test]
fn a_log_that_is_mostly_prose_by_now_still_gives_its_documents() {
    let scratch = Scratch::new();
    let log = numbered(0..3, LINE);
    scratch.write("in/app.log", &log).ok("load db in");
    scratch.write(
        "in/app.log",
        log + &numbered(0..9, "  at line #") + &numbered([3], LINE),
    );
    assert_eq!(
        scratch.counts("load db in --append --skip-bad"),
        [1, 0, 3, 0]
    );
    scratch.refuses(1, "verify db in");
}

#[test]
fn so_does_one_that_has_been_rotated_since() {
    let scratch = Scratch::new();
    let log = numbered(0..3, LINE);
    scratch.write("in/app.log.7", "from before it wrote JSON\n");
    scratch.write("in/app.log", &log).ok("load db in");
    assert_eq!(scratch.counts("load db in --sync"), [0, 0, 3, 0]);
    scratch.write("in/app.log", log + &numbered(0..9, "  at line #"));
    scratch.gzip("in/app.log", "in/app.log.1.gz");
    scratch.write("in/app.log", numbered(3..6, LINE));
    assert_mentions(
        &scratch.refuses(1, "load db in --sync"),
        &["app.log.1.gz:4"],
    );
}
