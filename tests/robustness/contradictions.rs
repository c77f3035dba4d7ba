//! Where a command says two things that cannot both hold, neither is dropped without a word.

use crate::checks::loaded;
use crate::support::{Scratch, assert_mentions};

const DOCUMENT: &str = r#"{"a":[{"id":1,"n":2,"o":{"p":1}}],"b":[{"id":2}]}"#;

#[test]
fn a_second_value_is_refused_by_every_command() {
    let scratch = loaded("t.json", DOCUMENT, "");
    for (command, flag, first, second) in [
        ("load db t.json", "--table-by", "a", "b"),
        ("load db t.json", "--table", "t", "u"),
        ("load db t.json", "--rules", "a.toml", "b.toml"),
        ("load db t.json", "--wait", "10", "5"),
        ("load db t.json", "--to", "parquet", "sqlite"),
        ("rebuild db t", "--max-depth", "1", "2"),
        ("rebuild db t", "--type", "a.n=text", "a.n=real"),
        ("verify db t.json", "--seed", "a", "b"),
        ("export db", "--as-of", "1", "2"),
        ("inspect t.json", "--max-depth", "1", "2"),
        ("rows t.json", "--hash", "md5", "sha256"),
        ("flatten t.json", "--separator", "_", "."),
        ("flatten t.json", "--as-object", "a.n=x", "a.n=y"),
        ("schema db", "--format", "json", "sql"),
        ("log db", "--format", "json", "text"),
        ("views db", "--wait", "1", "2"),
        ("convert db out", "--to", "csv", "parquet"),
    ] {
        assert_mentions(
            &scratch.fails_untouched(2, &format!("{command} {flag} {first} {flag}={second}")),
            &[flag, first, second],
        );
    }
}

fn load_answering(answers: &[&str]) -> Vec<String> {
    let mut words = Vec::from(["load", "db", "t.json"].map(String::from));
    words.extend(answers.iter().map(|answer| format!("--answer={answer}")));
    words
}

#[test]
fn a_second_value_is_refused_in_the_answers_for_one_scope() {
    for (first, second, named) in [
        ("t: --table a", "t: --table b", "--table"),
        ("t: --max-depth 1", "T: --max-depth=2", "--max-depth"),
        ("t.json: --seed a", "./t.json: --seed b", "--seed"),
        ("t: --type n=text", "t: --type n=real", "--type"),
    ] {
        let scratch = Scratch::new();
        scratch.write("t.json", DOCUMENT);
        let message = scratch.fails(2, load_answering(&[first, "t: --history", second]));
        assert_mentions(&message, &[second, named]);
        assert_eq!(scratch.files(), ["t.json"]);
    }
}

#[test]
fn answers_may_agree_and_a_later_mode_or_without_overrules() {
    let scratch = loaded("t.json", "{\"n\":1}\n{\"n\":2}\n", "");
    scratch.write("t.json", r#"{"n":3}"#);
    scratch.ok(load_answering(&[
        "t: --schema evolve",
        "t: --schema evolve",
        "t: --sync",
        "t: --append",
        "t: --key missing",
        "t: without --key",
    ]));
    assert_eq!(scratch.query("SELECT count(*) FROM t"), ["3"]);
}

#[test]
fn two_keys_for_one_scope_are_a_composite_key() {
    let scratch = Scratch::new();
    scratch.write("t.json", "{\"a\":1,\"b\":1}\n{\"a\":2,\"b\":1}\n");
    scratch.ok(load_answering(&[
        "t: --key missing",
        "t: without --key",
        "t: --key a",
        "t: --key b",
    ]));
    assert_eq!(scratch.query("SELECT count(*) FROM t"), ["2"]);
    let key = scratch.query("SELECT rules ->> 'key' FROM _denest_roots");
    assert_eq!(key, [r#"["a","b"]"#]);
}

#[test]
fn a_choice_takes_the_place_of_the_answer_that_it_outdates() {
    for given in [
        &["--answer", "t: --schema freeze"][..],
        &["--answer=T: --schema=freeze"],
    ] {
        let scratch = Scratch::new();
        scratch.write("t.json", r#"{"id":1}"#).write("u.json", "{}");
        let load = ["load", "db", "t.json", "u.json", "--table-per-name"];
        let load = [&load, given, &["--answer", "u: --schema freeze"]].concat();
        let load = Vec::from_iter(load.into_iter().map(String::from));
        scratch.ok(load.clone());
        scratch.write("t.json", r#"{"id":1,"new":2}"#);
        let question = scratch.fails(3, load);
        assert_mentions(&question, &["'u: --schema freeze'"]);
        scratch.paste(&question, "'t: --schema evolve'");
        assert_eq!(scratch.query("SELECT new FROM t"), ["2"]);
    }
}

#[test]
fn what_is_said_twice_alike_is_no_contradiction() {
    let once = "--records a --type n=text --key id --tidy";
    let scratch = loaded("t.json", DOCUMENT, &format!("{once} {once}"));
    assert_eq!(scratch.query("SELECT typeof(n) FROM t"), ["text"]);
}

#[test]
fn a_flag_does_not_drop_a_rule_of_the_file() {
    for (rule, flags) in [
        (r#"records = "a""#, "--records b"),
        (r#"key = ["id"]"#, "--key n"),
        (r#"type = { n = "text" }"#, "--type n=real"),
        (r#"from-path = "{a}.json""#, "--from-path {b}.json"),
        (r#"header = [".=names"]"#, "--header ."),
        ("max-depth = 1", "--max-depth 2"),
        (r#"names = "path""#, "--names short"),
        (r#"duplicates = "keep""#, "--duplicates merge"),
    ] {
        let scratch = Scratch::new();
        scratch.write("t.json", DOCUMENT).write("rules.toml", rule);
        assert_mentions(
            &scratch.fails(2, format!("load db t.json --rules rules.toml {flags}")),
            &[flags.split(' ').next().unwrap(), "rules file"],
        );
        assert_eq!(scratch.files(), ["rules.toml", "t.json"]);
    }
}

#[test]
fn flags_add_to_a_file_and_can_answer_its_frozen_schema() {
    let scratch = Scratch::new();
    let rules =
        "records = 'a'\nkey = ['id']\nmap = ['o']\nschema = 'freeze'\ntype = { n = 'text' }";
    let load =
        "load db t.json --rules rules.toml --records a --key id --key n --no-map o --type id=text";
    scratch.write("t.json", DOCUMENT).write("rules.toml", rules);
    scratch.ok(load);
    assert_eq!(scratch.query("SELECT p FROM o"), ["1"]);
    scratch.write("t.json", r#"{"a":[{"id":1,"n":2,"new":3}]}"#);
    scratch.paste(&scratch.fails(3, load), "--schema evolve");
    assert_eq!(scratch.query("SELECT new FROM t"), ["3"]);
}

#[test]
fn a_new_database_does_not_get_the_name_of_another_format() {
    let scratch = Scratch::new();
    scratch.write("t.json", "{}");
    for (name, advice) in [
        ("x.duckdb", "DuckDB"),
        ("x.Parquet", "--to parquet"),
        ("x.delta", "--to delta"),
        ("x.xlsx", "denest convert"),
        ("x.jsonl.gz", "swapped"),
        ("x.avro", "another format"),
    ] {
        let message = scratch.fails(2, format!("load {name} t.json"));
        assert_mentions(&message, &[name, advice, "--to sqlite"]);
    }
    assert_eq!(scratch.files(), ["t.json"]);
    scratch
        .write("empty.duckdb", "")
        .fails(2, "load empty.duckdb t.json");
    for first in ["x.duckdb --to sqlite", "x.parquet --to parquet", "x.2026"] {
        scratch.ok(format!("load {first} t.json"));
    }
    assert_eq!(scratch.counts("load x.duckdb t.json"), [0, 0, 1, 0]);
}
