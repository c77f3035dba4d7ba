//! A download that was cut off must not remove or change what is stored.

use crate::checks::numbered;
use crate::support::{Scratch, assert_mentions, available};

const LINE: &str = r#"{"id":#,"n":12345}"#;

fn table(rows: u32) -> String {
    format!("id,n\n{}", numbered(0..rows, "#,12345"))
}

fn destinations() -> impl Iterator<Item = &'static str> {
    available(&["", "--to postgres"])
        .into_iter()
        .chain(cfg!(feature = "delta").then_some("--to delta"))
}

#[test]
fn a_file_that_has_shrunk_and_lost_its_line_end_is_refused() {
    for to in destinations() {
        let scratch = Scratch::new();
        scratch.load("t.csv", &table(100), to);
        for rows in [67, 100] {
            scratch.write("t.csv", table(rows).trim_end_matches("345\n"));
            for mode in ["--sync", "--replace", ""] {
                assert_mentions(
                    &scratch.refuses(1, format!("load db t.csv {mode}")),
                    &["t.csv", "final line end"],
                );
            }
        }
        assert_eq!(
            scratch.load("t.csv", table(100).trim_end(), "--sync"),
            [0, 0, 100, 0]
        );
        assert_eq!(scratch.load("t.csv", &table(99), "--sync"), [0, 0, 99, 1]);
    }
}

#[test]
fn a_cut_row_replaces_no_value_under_append_or_where_no_end_was_recorded() {
    let scratch = Scratch::new();
    scratch.load("t.csv", &table(50), "--key id");
    scratch.write("t.csv", table(20).trim_end_matches("345\n"));
    scratch.refuses(1, "load db t.csv --append");
    scratch.execute("UPDATE _denest_sources SET dialect = json_remove(dialect, '$.end')");
    scratch.write("t.csv", table(50).trim_end_matches("345\n"));
    scratch.refuses(1, "load db t.csv --sync");
}

#[test]
fn a_file_that_never_had_a_line_end_may_shrink() {
    let scratch = Scratch::new();
    scratch.load("t.csv", table(100).trim_end(), "");
    assert_eq!(
        scratch.load("t.csv", table(98).trim_end(), "--sync"),
        [0, 0, 98, 2]
    );
    scratch.write("t.csv", table(60).trim_end_matches("345\n"));
    scratch.refuses(3, "load db t.csv --sync");
}

#[test]
fn a_missing_tail_asks() {
    for to in destinations() {
        for (file, whole, cut, gone) in [
            (
                "t.jsonl",
                numbered(0..1000, LINE),
                numbered(0..510, LINE),
                490,
            ),
            ("t.csv", table(15), table(0), 15),
        ] {
            let scratch = Scratch::new();
            scratch.load(file, &whole, to);
            let question = scratch
                .write(file, cut)
                .refuses(3, format!("load db {file} --sync"));
            assert_mentions(
                &question,
                &["cut off", &format!("removes {gone} documents")],
            );
            scratch.ok(format!("load db {file}"));
            scratch.refuses(3, format!("load db {file} --sync"));
            scratch.paste(&question, "--allow-removal");
            assert_eq!(scratch.counts(format!("load db {file} --sync"))[3], 0);
        }
    }
}

#[test]
fn the_tail_is_that_of_the_file_and_not_of_the_table() {
    let newest_first = |range: std::ops::Range<u32>| numbered(range.rev(), LINE);
    let scratch = Scratch::new();
    scratch.load("t.jsonl", &newest_first(0..50), "--sync");
    scratch.load("t.jsonl", &newest_first(0..100), "--sync");
    scratch
        .write("t.jsonl", newest_first(30..100))
        .refuses(3, "load db t.jsonl --sync");
    assert_eq!(
        scratch.load("t.jsonl", &newest_first(0..70), "--sync"),
        [0, 0, 70, 30]
    );
}

#[test]
fn other_removals_do_not_ask() {
    let array = |count| {
        format!(
            "[{}]",
            numbered(0..count, LINE).trim_end().replace('\n', ",")
        )
    };
    for (file, first, later, removed) in [
        (
            "t.jsonl",
            numbered(0..100, LINE),
            numbered((0..100).filter(|id| id % 3 > 0), LINE),
            34,
        ),
        (
            "t.jsonl",
            numbered(0..100, LINE),
            numbered((0..70).chain([200]), LINE),
            30,
        ),
        ("t.json", array(100) + "\n", array(70), 30),
    ] {
        let scratch = Scratch::new();
        scratch.load(file, &first, "");
        assert_eq!(scratch.load(file, &later, "--sync")[3], removed);
    }
}
