//! No input flag is ignored without a word.

use crate::checks::{loaded, refusal};
use crate::support::{Scratch, assert_mentions};

const TABLE_FLAGS: [&str; 7] = [
    "--columns a,b",
    "--delimiter ;",
    "--skip-rows 1",
    "--no-quoting",
    "--header-rows 2",
    "--decimal comma",
    "--escapes spark",
];

fn name_of(flag: &str) -> &str {
    flag.split(' ').next().unwrap()
}

#[test]
fn a_flag_for_another_format_is_refused_by_every_command() {
    let scratch = loaded("t.json", "{}", "");
    for flag in TABLE_FLAGS {
        for command in ["load db", "verify db", "rows", "flatten", "inspect"] {
            assert_mentions(
                &scratch.fails(2, format!("{command} t.json {flag}")),
                &[name_of(flag), "t.json"],
            );
        }
    }
    assert_mentions(
        &refusal(2, "t.csv", "a,b\n1,2\n", "--arrays pages"),
        &["--arrays", "t.csv"],
    );
}

#[test]
fn a_flag_for_text_is_refused_with_a_query() {
    let scratch = Scratch::new();
    scratch.execute("CREATE TABLE events (id)");
    for flag in
        TABLE_FLAGS
            .into_iter()
            .chain(["--encoding latin1", "--input-format csv", "--arrays pages"])
    {
        assert_mentions(
            &scratch.fails(2, format!("load db db --from-table events {flag}")),
            &[name_of(flag)],
        );
    }
}

#[test]
fn a_flag_may_fit_only_some_files_or_a_remembered_format() {
    let scratch = loaded("t.txt", "a,b\n1,2\n", "--input-format csv");
    scratch
        .write("t.txt", "Title\na,b\n1,2\n")
        .write("u.json", "[1][2]");
    assert_eq!(scratch.counts("load db t.txt --skip-rows 1"), [0, 0, 1, 0]);
    assert_eq!(
        scratch.counts("load db t.txt u.json --no-quoting --arrays pages"),
        [2, 0, 1, 0]
    );
}
