//! `--from-path`: values in a file's path become fields, and the pattern selects the files.

use crate::checks::refusal;
use crate::support::{Scratch, assert_mentions, fixture};
use crate::zip_and_tar::zip_of;

const SLACK: [&str; 6] = [
    "users.json",
    "channels.json",
    "integration_logs.json",
    "general/2026-01-01.json",
    "general/2026-01-02.json",
    "random/2026-01-01.json",
];
const NEW_DAY: (&str, &str) = (
    "ideas/2026-01-03.json",
    r#"[{"type":"message","user":"U1","text":"New","ts":"9"}]"#,
);

/// Writes the export as a folder or a zip, with its files under `top`.
fn write_slack(scratch: &Scratch, name: &str, top: &str, more: &[(&str, &str)]) {
    let read = |file: &str| std::fs::read(fixture(&format!("slack/{file}"))).unwrap();
    let mut files: Vec<_> = SLACK
        .iter()
        .map(|file| (format!("{top}{file}"), read(file)))
        .collect();
    files.extend(
        more.iter()
            .map(|(file, text)| (format!("{top}{file}"), text.as_bytes().to_vec())),
    );
    if name.ends_with(".zip") {
        scratch.write(name, zip_of(&files));
        return;
    }
    for (file, content) in files {
        scratch.write(&format!("{name}/{file}"), content);
    }
}

fn messages(scratch: &Scratch) -> Vec<String> {
    scratch.query("SELECT channel, count(*), max(day) FROM messages GROUP BY 1")
}

#[test]
fn one_command_loads_a_slack_export_and_later_ones_need_no_flag() {
    for (name, top) in [
        ("export", ""),
        ("export", "Acme/"),
        ("export.zip", ""),
        ("export.zip", "Acme/"),
    ] {
        let scratch = Scratch::new();
        write_slack(&scratch, name, top, &[("general/files/a.json", "{}")]);
        scratch.copy("recipes/slack.toml", "slack.toml");
        let notes = scratch.notes(&format!("load db {name} --rules slack.toml"));
        assert_mentions(&notes, &["2 files that --from-path does not select"]);
        let roots = "SELECT name FROM _denest_roots ORDER BY 1";
        assert_eq!(scratch.query(roots), ["channels", "messages", "users"]);
        assert_eq!(
            messages(&scratch),
            ["general|3|2026-01-02", "random|1|2026-01-01"]
        );
        assert_mentions(
            &scratch.ok(format!("inspect {name} --rules slack.toml")),
            &["8 documents", "messages"],
        );

        scratch.ok("rebuild db messages --flatten **");
        write_slack(&scratch, name, top, &[NEW_DAY, ("canvases.json", "[1]")]);
        assert_eq!(
            scratch.counts(format!("load db {name} --sync")),
            [1, 0, 8, 0]
        );
        scratch.ok(format!("verify db {name}"));
        assert_eq!(
            scratch.counts(format!("load db {name} --table messages")),
            [0, 0, 5, 0]
        );
        write_slack(&scratch, "Acme Slack export.zip", "", &[NEW_DAY]);
        assert_eq!(
            scratch.counts(["load", "db", "Acme Slack export.zip"]),
            [0, 0, 9, 0]
        );
        assert_eq!(scratch.query(roots), ["channels", "messages", "users"]);
    }
}

#[test]
fn the_table_is_never_named_after_a_value() {
    for (input, pattern, table) in [
        ("data", "{kind}/{id}.json", "data"),
        ("data", "events/m-{id}.json", "m"),
        ("data", "events/{id}.json", "events"),
        ("data/events", "{kind}/{id}.json", "data"),
        ("data/events/m-7.json", "{id}.json", "events"),
        ("data", "matches:**/{id}.json", "matches"),
    ] {
        let scratch = Scratch::new();
        scratch.write("data/events/m-7.json", "{}").ok([
            "load",
            "db",
            input,
            "--from-path",
            pattern,
        ]);
        assert_eq!(scratch.row_counts(), [format!("{table} 1")], "{pattern}");
    }
}

#[test]
fn fields_join_rows_records_and_scalars_and_overwrite_nothing() {
    let scratch = Scratch::new();
    scratch.write("d/day=1/a_x_y.csv", "n\n1\n").write(
        "d/day=2/b_x.jsonl",
        "{\"who\":\"own\",} {}\n{\"wh\\u006f\":\"b\"}\n5\n",
    );
    let notes = scratch.notes("load db d --from-path day={day}/{who}_{rest}.*");
    assert_mentions(&notes, &["b_x.jsonl: 1 document has another who"]);
    scratch.assert_exports(
        r#"{"day":"1","who":"a","rest":"x_y","n":1} {"day":"2","who":"own","rest":"x"} {"day":"2","who":"b","rest":"x"}
           {"day":"2","who":"b","rest":"x"} {"day":"2","who":"b","rest":"x","value":5}"#,
    );
    let rows = scratch
        .write("7.json", r#"{"r":[{"n":1}]}"#)
        .ok("flatten 7.json --from-path {m}.json --records r");
    assert_mentions(&rows, &["__id__,m,n\n", ",7,1\n"]);
    let message = refusal(1, "7.json", "[{},\n {\"a\":?}]", "--from-path {match}.json");
    assert_mentions(&message, &["7.json:2:7:"]);
}

#[test]
fn known_text_under_a_new_path_is_a_new_document() {
    let scratch = Scratch::new();
    scratch
        .write("d/old/1.json", r#"{"n":1}"#)
        .ok("load db d --from-path {channel}/*.json");
    std::fs::rename(scratch.path("d/old"), scratch.path("d/new")).unwrap();
    scratch.ok("load db d --sync");
    scratch.assert_exports(r#"{"channel":"new","n":1}"#);
    let question = scratch.fails_untouched(3, "load db d --from-path {room}/*.json");
    scratch.paste(&question, "--sync");
    scratch.assert_exports(r#"{"room":"new","n":1}"#);
}

#[test]
fn only_files_of_the_same_kind_follow_a_remembered_pattern() {
    let scratch = Scratch::new();
    for file in [
        "events/7",
        "events/8",
        "events/teams",
        "lineups/7",
        "more/9",
    ] {
        scratch.write(&format!("{file}.json"), r#"{"n":1}"#);
    }
    scratch.ok("load db events/7.json --from-path {match}.json --table e");
    for input in [
        "events/8.json",
        "events/teams.json",
        "lineups",
        "more --table e",
    ] {
        scratch.ok(format!("load db {input}"));
    }
    assert_eq!(scratch.query("SELECT match FROM e"), ["7", "8", "9"]);
    assert_eq!(
        [scratch.fields("teams"), scratch.fields("lineups")],
        [["n"]; 2]
    );
}

#[test]
fn a_pattern_that_cannot_be_meant_is_refused() {
    for (flags, cause) in [
        ("{day}.csv", "matches the path of no data file"),
        ("{day.json", "braces"),
        ("{a}{b}.json", "between"),
        ("{a}/{a}.json", "twice"),
        ("{a}/", "name of a file"),
        ("t:{a}.json --table u", "--table"),
    ] {
        assert_mentions(
            &refusal(2, "7.json", "{}", &format!("--from-path {flags}")),
            &[cause],
        );
    }
}

#[test]
fn an_id_that_repeats_under_another_path_can_join_it_in_a_key() {
    let scratch = Scratch::new();
    let orders = r#"[{"id":1,"n":1},{"id":2,"n":1}]"#;
    scratch
        .write("d/a/orders.json", orders)
        .write("d/b/orders.json", orders);
    let question = scratch.fails(3, "load db d --from-path {store}/orders.json");
    scratch.paste(&question, "--key store --key id");
    scratch.write("d/b/orders.json", r#"[{"id":1,"n":2}]"#);
    assert_eq!(scratch.counts("load db d"), [0, 1, 2, 0]);
}

#[test]
fn tidy_sees_the_shape_of_a_file_without_its_path() {
    let scratch = Scratch::new();
    let wrapper = r#"{"items":[{"id":1,"n":1},{"id":2,"n":1}]}"#;
    scratch.write("d/a/orders.json", wrapper).write(
        "d/a/lakes.json",
        r#"[["name","depth"],["Ness",230],["Tay",150]]"#,
    );
    scratch.ok("load db d --tidy --from-path {store}/orders.json --from-path {store}/lakes.json");
    assert_eq!(
        scratch.query("SELECT store, name FROM lakes"),
        ["a|Ness", "a|Tay"]
    );
    scratch.write("d/b/orders.json", wrapper);
    assert_eq!(scratch.counts("load db d"), [2, 0, 4, 0]);
}

#[test]
fn fields_join_the_row_of_a_change_event() {
    let events = r#"{"schema":{},"payload":{"op":"c","after":{"id":1}}}
{"op":"c","after":{"id":2,"shop":"own"}}
{"op":"c","after":{"id":3}}
{"op":"d","before":{"id":3},"after":null}
null"#;
    let scratch = Scratch::new();
    scratch.write("a.jsonl", events).ok("load db a.jsonl --table t --from-path {shop}.jsonl --envelope debezium --key id --deleted op=d");
    assert_eq!(
        scratch.query("SELECT id, shop FROM t ORDER BY id"),
        ["1|a", "2|own"]
    );
}

#[test]
fn a_named_file_takes_the_pattern_of_those_like_it() {
    for (pattern, first, second, value) in [
        (
            "{x}-events.json",
            "2018-11-01-events.json",
            "2018-11-02-events.json",
            "2018-11-02",
        ),
        (
            "{x}-events.json",
            "2018-11-01-events.json",
            "in/2018-11-02-events.json",
            "2018-11-02",
        ),
        (
            "{x}-events.json",
            "oslo-events.json",
            "turku-events.json",
            "turku",
        ),
        ("events:{x}.json", "oslo.json", "turku.json", "turku"),
        (
            "events:{x}/*.json",
            "day-1/oslo/a.json",
            "day-2/turku/b.json",
            "turku",
        ),
    ] {
        let scratch = Scratch::new();
        scratch
            .write(first, r#"{"n":1}"#)
            .write(second, r#"{"n":2}"#);
        scratch.ok(format!("load db {first} --from-path {pattern}"));
        scratch.ok(format!("load db {second}"));
        assert_eq!(scratch.row_counts(), ["events 2"], "{second}");
        assert_eq!(scratch.query("SELECT x FROM events WHERE n = 2"), [value]);
        scratch
            .write("users.json", r#"{"name":"Ada"}"#)
            .ok("load db users.json --replace");
        assert_eq!(scratch.row_counts(), ["events 2", "users 1"]);
    }
}
