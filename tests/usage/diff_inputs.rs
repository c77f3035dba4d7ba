//! `diff OLD NEW`: how documents and their values are matched, and the formats.

use std::io::Read;

use serde_json::{Value, json};

use crate::support::{Scratch, assert_mentions};

fn with_files(old: &str, new: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("a/t.jsonl", old).write("b/t.jsonl", new);
    scratch
}

fn diff(old: &str, new: &str, flags: &str) -> String {
    with_files(old, new).ok(format!("diff a/t.jsonl b/t.jsonl {flags}"))
}

/// The changes of one field, `v`.
fn changes(old: &str, new: &str) -> Vec<String> {
    let [old, new] = [old, new].map(|value| format!(r#"{{"id":1,"v":{value}}}"#));
    let text = diff(&old, &new, "");
    let lines = text.lines().skip(2);
    lines.map(|line| line.trim().to_owned()).collect()
}

#[test]
fn counts_come_first_and_then_each_document_by_its_key() {
    let old = "{\"id\":1,\"a\":1}\n{\"id\":2,\"a\":{\"b\":\"x\"}}\n{\"id\":3}";
    let new = "{\"id\":2,\"a\":{\"b\":\"y\"}}\n{\"id\":4}\n{\"id\":1,\"a\":1}";
    assert_eq!(
        diff(old, new, ""),
        "t: 1 added, 1 changed, 1 removed\nchanged t id=2\n  a.b: \"x\" → \"y\"\n\
         added t id=4\n  {\"id\":4}\nremoved t id=3\n  {\"id\":3}\n"
    );
    assert_eq!(
        diff(old, new, "--format jsonl"),
        r#"{"table":"t","key":{"id":2},"change":"changed","path":"a.b","old":"x","new":"y"}
{"table":"t","key":{"id":4},"change":"added","path":null,"old":null,"new":{"id":4}}
{"table":"t","key":{"id":3},"change":"removed","path":null,"old":{"id":3},"new":null}
"#
    );
    assert_eq!(
        diff(old, new, "--format csv"),
        "table,key,change,path,old,new\nt,2,changed,a.b,x,y\n\
         t,4,added,,,\"{\"\"id\"\":4}\"\nt,3,removed,,\"{\"\"id\"\":3}\",\n"
    );
}

#[test]
fn spelling_and_the_order_of_keys_are_no_change() {
    let old = r#"{"n":1,"a":[1.0,"A",{"x":1e2,"y":2}],"b":NaN}"#;
    let same = r#"{"b":NaN, "a":[1,"\u0041",{"y":2,"x":100}],"n":1}"#;
    assert_eq!(changes(old, same), [""; 0]);
    let other = same.replace(r#""n":1"#, r#""n":1.000000000000000000001"#);
    assert_eq!(changes(old, &other), ["v.n: 1 → 1.000000000000000000001"]);
}

#[test]
fn null_absence_and_types_are_told_apart() {
    let old = r#"{"a":null,"b":1,"c":"5","d":{},"e.f":1,"g[0]":1}"#;
    let new = r#"{"b":null,"c":5,"d":[],"e.f":2,"g[0]":2,"h":null}"#;
    let expected = [
        "v.a: null → (absent)",
        "v.b: 1 → null",
        r#"v.c: "5" → 5"#,
        "v.d: {} → []",
        r#"v."e.f": 1 → 2"#,
        r#"v."g[0]": 1 → 2"#,
        "v.h: (absent) → null",
    ];
    assert_eq!(changes(old, new), expected);
    let csv = diff(
        r#"{"id":1,"a":null,"b":"null","c":"5"}"#,
        r#"{"id":1,"b":"","c":5}"#,
        "--format csv",
    );
    let expected = [
        "t,1,removed,a,null,",
        r#"t,1,changed,b,"""null""","""""""#,
        r#"t,1,changed,c,"""5""",5"#,
    ];
    assert_eq!(Vec::from_iter(csv.lines().skip(1)), expected);
}

#[test]
fn elements_are_matched_by_their_id_or_else_by_content() {
    let cases: [(&str, &str, &[&str]); 11] = [
        (
            r#"[{"id":1,"n":1},{"id":2,"n":1}]"#,
            r#"[{"id":3},{"id":1,"n":2},{"id":2,"n":1}]"#,
            &[r#"v[id=3]: (absent) → {"id":3}"#, "v[id=1].n: 1 → 2"],
        ),
        (
            r#"[{"id":1},{"id":2},{"id":3}]"#,
            r#"[{"id":3},{"id":1}]"#,
            &[r#"v[id=2]: {"id":2} → (absent)"#, "v[*].id: [1,3] → [3,1]"],
        ),
        (
            r#"[{"sku":"a","n":1}]"#,
            r#"[{"sku":"b"},{"sku":"a","n":2}]"#,
            &[
                r#"v[sku="b"]: (absent) → {"sku":"b"}"#,
                r#"v[sku="a"].n: 1 → 2"#,
            ],
        ),
        // A field that refers to something, and has changed, is no id.
        (
            r#"[{"owner_id":1,"n":1}]"#,
            r#"[{"owner_id":2,"n":1}]"#,
            &["v[0].owner_id: 1 → 2"],
        ),
        (
            r#"[{"id":1,"n":1},{"id":1,"n":2}]"#,
            r#"[{"id":1,"n":1},{"id":1,"n":3}]"#,
            &["v[1].n: 2 → 3"],
        ),
        (
            r#"[0,{"id":1,"n":1}]"#,
            r#"[0,{"id":1,"n":2},null]"#,
            &["v[id=1].n: 1 → 2", "v[2]: (absent) → null"],
        ),
        ("[1,2,3]", "[0,1,2,3]", &["v[0]: (absent) → 0"]),
        (
            "[1,2,3,4]",
            "[2,3,4,5]",
            &["v[0]: 1 → (absent)", "v[3]: (absent) → 5"],
        ),
        ("[1,2,3]", "[3,1,2]", &["v: [1,2,3] → [3,1,2]"]),
        ("[5,7]", "[7,9]", &["v[0]: 5 → 7", "v[1]: 7 → 9"]),
        ("[[1,2],[3,4]]", "[[1,2],[3,5]]", &["v[1][1]: 4 → 5"]),
    ];
    for (old, new, expected) in cases {
        assert_eq!(changes(old, new), expected, "{old} {new}");
    }
}

/// With quadratic time this would not end.
#[test]
fn long_lists_and_wide_objects_are_compared() {
    const COUNT: usize = 60_000;
    let document = |numbers: &[usize]| {
        let each = |make: fn(usize) -> Value| Value::from_iter(numbers.iter().copied().map(make));
        let members = Vec::from_iter(numbers.iter().map(|number| format!("\"k{number}\":0")));
        format!(
            r#"{{"ids":{},"bits":{},"plain":{},"wide":{{{}}}}}"#,
            each(|number| json!({"id": number})),
            each(|number| json!(number.count_ones() % 2)),
            each(|number| json!(number)),
            members.join(",")
        )
    };
    let mut numbers = Vec::from_iter(1..COUNT);
    let old = document(&numbers);
    fastrand::Rng::with_seed(1).shuffle(&mut numbers);
    numbers.push(0);
    let text = diff(&old, &document(&numbers), "");
    let lines = |start: &str| text.lines().filter(|line| line.starts_with(start)).count();
    assert_eq!([lines("  ids"), lines("  wide")], [2, 1]);
    assert!((1..=2 * COUNT).contains(&lines("  plain")));
}

#[test]
fn a_long_value_is_shown_where_it_differs() {
    let text = |middle: &str| format!("\"{}{middle}{}\"", "é".repeat(500), "z".repeat(500));
    let [line] = &changes(&text("a b"), &text("a  b"))[..] else {
        panic!("not one change");
    };
    assert_mentions(line, &["v: …é", "a bz", "a  bz", "z… → …é"]);
    assert!(line.chars().count() < 300);
}

#[test]
fn documents_with_no_id_are_added_and_removed_unless_each_side_is_one() {
    let scratch = with_files("{\"a\":1}\n{\"a\":1}\n{\"a\":2}", "{\"a\":3}\n{\"a\":1}");
    let output = scratch.run("diff a/t.jsonl b/t.jsonl");
    assert_mentions(&output.stdout, &["1 added, 0 changed, 2 removed"]);
    assert_mentions(&output.stderr, &["--key FIELD"]);
    assert_eq!(
        diff(r#"{"port":80}"#, r#"{"port":81}"#, "--format jsonl"),
        "{\"table\":\"t\",\"key\":null,\"change\":\"changed\",\"path\":\"port\",\"old\":80,\"new\":81}\n"
    );
    // An id that two different documents share matches neither.
    let old = "{\"id\":1,\"a\":1}\n{\"id\":1,\"a\":2}\n{\"id\":2}\n{\"id\":2}";
    let new = "{\"id\":1,\"a\":1}\n{\"id\":1,\"a\":3}\n{\"id\":2,\"a\":4}";
    assert_mentions(&diff(old, new, ""), &["1 added, 1 changed, 1 removed"]);
}

#[test]
fn a_key_may_be_composite_and_its_versions_count_as_in_a_load() {
    let old = r#"{"s":"x","n":1,"rev":2,"v":"b"} {"s":"x","n":1,"rev":1,"v":"a"} {"s":"y","n":1,"rev":1}"#;
    let new = r#"{"s":"x","n":1,"rev":3,"v":"c"} {"s":"y","n":1,"rev":1} {"s":"y","n":1,"rev":2,"gone":true}"#;
    let scratch = with_files(old, new);
    let flags = "--key s --key n --newest rev --deleted gone";
    let output = scratch.run(format!("diff a/t.jsonl b/t.jsonl {flags}"));
    let expected = [
        "0 added, 1 changed, 1 removed",
        "changed t n=1 s=\"x\"",
        "v: \"b\" → \"c\"",
        "removed t n=1 s=\"y\"",
    ];
    assert_mentions(&output.stdout, &expected);
    assert_mentions(&output.stderr, &["1 document left out", "a/t.jsonl:1"]);
    let error = scratch.fails(1, "diff a/t.jsonl b/t.jsonl --key v");
    assert_mentions(&error, &["a/t.jsonl:1", "the key v is missing"]);
}

#[test]
fn the_rules_of_a_load_apply_to_both_sides() {
    let old = r#"{"at":1,"data":[{"id":1,"seen":1,"email":"a@x","json":"{\"n\":1}"}]}"#;
    let new = r#"{"at":2,"data":[{"id":1,"seen":2,"email":"b@x","json":"{\"n\":2}"}]}"#;
    let scratch = with_files(old, new);
    let flags = "--records data --exclude seen --parse json --mask email --mask emial";
    let mut command = scratch.command(format!("diff a/t.jsonl b/t.jsonl {flags}"));
    let output = command.env("DENEST_MASK_KEY", "key").output().unwrap();
    let output = crate::support::Output::from(output);
    assert_mentions(&output.stdout, &["json.n: 1 → 2", "email: "]);
    assert!(!output.stdout.contains("@x") && !output.stdout.contains("seen"));
    assert_mentions(&output.stderr, &["--mask emial"]);
}

#[test]
fn any_input_of_a_load_can_be_a_side() {
    let scratch = with_files(
        "{\"id\":1,\"zip\":\"007\"}",
        "{oops}\n{\"id\":1,\"zip\":\"8\"}",
    );
    let records = |arguments: &str| scratch.ok(format!("diff {arguments} --format csv"));
    let count = |arguments: &str| records(arguments).lines().count() - 1;
    // One file's zip codes would be numbers by themselves.
    scratch.write("old.csv", "id;zip\n1;100\n2;200\n");
    scratch.write("new.csv", "id;zip\n1;100\n2;007\n");
    assert_eq!(count("old.csv new.csv"), 1);
    assert_eq!(count("a/t.jsonl new.csv --delimiter ;"), 2);
    assert_eq!(count("old.csv ./old.csv"), 0);
    assert_mentions(&scratch.fails(1, "diff a b"), &["t.jsonl:1", "--skip-bad"]);
    assert_eq!(count("a b --skip-bad"), 1);
    assert_eq!(count("a/t.jsonl b --skip-bad"), 1);
    scratch.write("empty.json", "");
    assert_eq!(count("empty.json old.csv"), 2);

    let piped = scratch.pipe("{\"id\":1}", "diff - a/t.jsonl");
    assert_mentions(&piped.stdout, &["changed t id=1", "zip: (absent)"]);
    scratch.ok("load one.db old.csv --table t --type zip=text");
    scratch.ok("load two.db new.csv --table t");
    assert_mentions(
        &records("one.db two.db --query SELECT(id),(zip)FROM(t)"),
        &["changed,zip"],
    );

    for (name, number) in [
        ("x/users", 1),
        ("x/teams", 1),
        ("y/users", 2),
        ("y/posts", 1),
    ] {
        scratch.write(
            &format!("{name}.json"),
            format!("{{\"id\":1,\"n\":{number}}}"),
        );
    }
    let expected = [
        "changed users id=1",
        "removed teams id=1",
        "added posts id=1",
    ];
    assert_mentions(&scratch.ok("diff x y --table-per-name"), &expected);
}

#[test]
fn the_two_forms_refuse_each_others_flags() {
    let scratch = with_files("{\"id\":1}", "{\"id\":2}");
    scratch.ok("load db a/t.jsonl --history");
    for (status, arguments, expected) in [
        (2, "a/t.jsonl", "not a database"),
        (2, "a/t.jsonl b/t.jsonl --from 1", "--from and --to"),
        (2, "db --key id", "--key is for two inputs"),
        (2, "- -", "standard input"),
        (1, "db b/t.jsonl", "--dry-run"),
        (1, "missing.db", "missing.db"),
        (1, "a/t.jsonl missing.json", "missing.json"),
    ] {
        let error = scratch.fails(status, format!("diff {arguments}"));
        assert_mentions(&error, &[expected]);
    }
}

#[test]
fn users_text_acts_on_no_terminal_and_no_spreadsheet() {
    let old = r#"{"id":"=1\u009b","@k\u202e":"a\u001b[2J","n":-1}"#;
    let new = r#"{"id":"=1\u009b","@k\u202e":"=cmd()\u007f","n":-2}"#;
    let text = diff(old, new, "");
    assert!(!text.contains(|c| c != '\n' && denest::text::acts_on_terminal(c)));
    let expected = "t,'=1\u{9b},changed,'@k\u{202e},a\u{1b}[2J,'=cmd()\u{7f}\n";
    assert_mentions(&diff(old, new, "--format csv"), &[expected, ",n,-1,-2\n"]);
}

#[test]
fn a_closed_pipe_ends_it_quietly_and_threads_change_nothing() {
    let side = |step: usize| {
        let line = |id| format!("{{\"id\":{id},\"text\":\"{:0>200}\"}}\n", id * step);
        String::from_iter((0..8000).map(|number| line(number * step % 8000)))
    };
    let scratch = with_files(&side(1), &side(7));
    let whole = scratch.ok("diff a b --threads 1");
    assert_mentions(&whole, &["0 added, 7,999 changed, 0 removed"]);
    assert!(whole == scratch.ok("diff a b --threads 4"));
    for format in ["text", "jsonl", "csv"] {
        let mut command = scratch.command(format!("diff a b --format {format}"));
        let mut child = command.spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty());
    }
}
