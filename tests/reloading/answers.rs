//! A printed answer touches only the file or table in question.

use crate::checks::numbered;
use crate::support::{Scratch, assert_mentions, json};

type Files = Vec<(&'static str, String)>;

/// What is loaded first, what then raises a question about `in/stock*`, and the flags of that load.
struct Case {
    first: Files,
    second: Files,
    flags: &'static str,
}

fn case(
    first: &[(&'static str, &str)],
    second: &[(&'static str, &str)],
    flags: &'static str,
) -> Case {
    let owned = |files: &[(&'static str, &str)]| {
        files
            .iter()
            .map(|&(name, text)| (name, text.to_owned()))
            .collect()
    };
    Case {
        first: owned(first),
        second: owned(second),
        flags,
    }
}

fn cases() -> Vec<Case> {
    let many = numbered(0..30, r#"{"id":#,"a":"a#","b":"b#","c":"c#"}"#);
    let others = numbered(0..30, r#"{"id":#,"a":"x#","b":"y#","c":"z#"}"#);
    let head = |count| numbered(0..count, r#"{"id":#,"a":"a#","b":"b#","c":"c#"}"#);
    let rest = numbered(25..30, r#"{"id":#,"a":"a#","b":"b#","c":"c#"}"#);
    let (one, two) = ("in/stock-1.json", "in/stock-2.json");
    vec![
        case(
            &[("in/stock-1.csv", "sku,left\nPEN,1\nINK,2\n")],
            &[("in/stock-2.csv", "sku,left\nPEN,3\nINK,4\n")],
            "",
        ),
        case(
            &[(one, "{\"n\":1}\n{\"n\":2}\n")],
            &[(one, "{\"n\":1}\n{\"n\":3}\n")],
            "",
        ),
        case(
            &[(one, r#"{"id":1,"n":1}"#)],
            &[(two, r#"{"id":1,"n":2}"#)],
            "",
        ),
        case(
            &[(one, "{\"n\":1}\n{\"n\":2}\n")],
            &[(two, "{\"n\":3}\n{\"n\":1}\n")],
            "",
        ),
        case(&[(one, &many)], &[(one, &others)], ""),
        case(&[(one, &many)], &[(one, &head(20))], "--sync"),
        case(&[(one, &many)], &[(one, &rest)], "--sync"),
        case(
            &[(one, &many)],
            &[(one, &numbered(0..30, r#"{"id":#,"x":1,"y":2,"z":3}"#))],
            "",
        ),
        case(
            &[(one, r#"{"at":1,"data":[{"id":1},{"id":2}]}"#)],
            &[(two, r#"{"at":2,"data":[{"id":1},{"id":2}]}"#)],
            "",
        ),
        case(
            &[(one, "{}")],
            &[("in/stock-2.csv", "name,amount\nx,\"1,200\"\n")],
            "",
        ),
        case(&[(one, "{}")], &[("in/stock-2.csv", "1,2\n3,4\n")], ""),
        case(&[(one, "{}")], &[(two, "[1,2] [3]")], ""),
    ]
}

/// Each of these would change under some flag that a question offers.
fn write_sales(scratch: &Scratch, is_first: bool) {
    scratch.write(
        "in/sales-1.csv",
        "sku,price,day\nPEN,1.25,mon\nPEN,2.5,tue\n",
    );
    let orders = if is_first { 0..4 } else { 1..4 };
    let note = if is_first { "old" } else { "new" };
    scratch.write(
        "in/sales-2.json",
        numbered(
            orders,
            &format!(r#"{{"id":#,"sku":"PEN","note":"{note}"}}"#),
        ),
    );
    if !is_first {
        scratch.write(
            "in/sales-3.csv",
            "sku,price,day\nINK,0.125,wed\nINK,4,thu\n",
        );
    }
}

fn commands(question: &str) -> Vec<&str> {
    let lines = question.lines().map(str::trim);
    lines.filter(|line| line.starts_with("denest ")).collect()
}

/// The message of the second load, which has not written anything.
fn ask(scratch: &Scratch, case: &Case, first_flags: &str) -> String {
    write_sales(scratch, true);
    case.first
        .iter()
        .for_each(|(name, text)| _ = scratch.write(name, text));
    scratch.ok(format!("load db in --table-per-name {first_flags}"));
    write_sales(scratch, false);
    case.second
        .iter()
        .for_each(|(name, text)| _ = scratch.write(name, text));
    scratch.refuses(3, format!("load db in {}", case.flags))
}

fn every_choice_leaves_the_other_table_alone(first_flags: &str) {
    for case in cases() {
        let alone = Scratch::new();
        write_sales(&alone, true);
        alone.ok("load db in");
        write_sales(&alone, false);
        alone.ok(format!("load db in {}", case.flags));
        let expected = alone.ok("export db sales");

        let question = ask(&Scratch::new(), &case, first_flags);
        assert!(commands(&question).len() > 1, "{question}");
        for (position, command) in commands(&question).into_iter().enumerate() {
            let scratch = Scratch::new();
            ask(&scratch, &case, first_flags);
            let before = json::values(&scratch.ok("export db stock"));
            scratch.paste(command, "");
            assert_eq!(scratch.ok("export db sales"), expected, "{command}");
            let after = json::values(&scratch.ok("export db stock"));
            let lost = before
                .iter()
                .filter(|document| !after.contains(document))
                .count();
            let mut effects = question
                .lines()
                .filter(|line| line.ends_with(':') && !line.contains("choose one"));
            let effect = effects.nth(position).unwrap();
            assert_eq!(
                effect.contains(&format!(" {lost} document")),
                lost > 0,
                "{lost}: {effect}"
            );
            assert!(position > 0 || lost == 0, "{command}");
            if case.flags.is_empty() {
                assert_eq!(scratch.counts("load db in")[..2], [0, 0], "{command}");
            }
        }
    }
}

#[test]
fn every_choice_leaves_another_table_alone_and_says_what_it_costs() {
    every_choice_leaves_the_other_table_alone("");
}

#[cfg(feature = "delta")]
#[test]
fn so_it_does_in_delta_tables() {
    every_choice_leaves_the_other_table_alone("--to delta");
}

#[test]
fn a_mode_that_answers_for_one_file_leaves_the_others_of_its_table() {
    for (flag, rows) in [("--sync", 4), ("--append", 5)] {
        let scratch = Scratch::new();
        scratch.write("in/t-1.json", "{\"n\":1}\n");
        scratch.write("in/t-2.json", numbered(0..2, r#"{"id":#,"n":0}"#));
        scratch.write("in/t-3.json", "{\"n\":7}\n");
        scratch.ok("load db in");
        scratch.write("in/t-1.json", "{\"n\":2}\n");
        scratch.write("in/t-2.json", r#"{"id":0,"n":5}"#);
        std::fs::remove_file(scratch.path("in/t-3.json")).unwrap();
        scratch.paste(&scratch.refuses(3, "load db in"), flag);
        assert_eq!(scratch.rows("t"), rows);
        assert_eq!(
            scratch.query("SELECT id, n FROM t WHERE id >= 0 ORDER BY 1"),
            ["0|5", "1|0"]
        );
    }
}

#[test]
fn a_way_of_reading_holds_for_one_file_in_every_command() {
    for command in [
        "load db",
        "load db --to parquet",
        "rows",
        "flatten",
        "inspect",
    ] {
        let scratch = Scratch::new();
        scratch.write("t-1.csv", "name,amount\nx,\"1,500\"\n");
        scratch.write("t-2.csv", "name,weight\ny,0.250\n");
        let question = scratch.fails(3, format!("{command} t-1.csv t-2.csv"));
        let mut output = scratch.paste(&question, "'t-1.csv: --decimal comma'");
        if command.starts_with("load") {
            output = scratch.ok("export db");
        }
        assert_mentions(
            &output,
            if command == "inspect" {
                &["real"]
            } else {
                &["1.5", "0.25"]
            },
        );
    }
}

#[test]
fn an_answer_must_name_a_part_of_the_load_and_a_flag_that_can_hold_for_it() {
    let scratch = Scratch::new();
    scratch.write("t.json", "{}");
    for (answer, cause) in [
        ("other: --sync", "no file, folder or root table"),
        ("t: --dry-run", "the whole command"),
        ("t: --nothing", "unexpected argument"),
        ("--sync", "a colon"),
    ] {
        let message = scratch.fails(2, ["load", "db", "t.json", &format!("--answer={answer}")]);
        assert_mentions(&message, &[cause]);
    }
}

#[test]
fn a_question_is_json_where_the_report_would_be() {
    let scratch = Scratch::new();
    scratch.load("t.json", "{\"n\":1}\n{\"n\":2}\n", "");
    let output = scratch
        .write("t.json", "{\"n\":3}\n")
        .run("load db t.json --format json");
    assert_eq!(output.status, Some(3));
    let question: serde_json::Value = serde_json::from_str(&output.stdout).unwrap();
    assert_mentions(
        question["question"].as_str().unwrap(),
        &["t.json: 2 documents are gone"],
    );
    let choices = question["choices"].as_array().unwrap();
    assert_eq!(choices[0]["documents_lost"], 0);
    assert_eq!(choices[1]["documents_lost"], 2);
    scratch.paste(choices[1]["command"].as_str().unwrap(), "--sync");
    scratch.assert_holds(r#"{"n":3}"#);
}
