//! Where one document ends and the next begins.

use crate::checks::{assert_reads, lines, loaded, refusal};
use crate::support::{Scratch, assert_mentions};

#[test]
fn a_document_is_of_any_type() {
    let documents = [
        r#"{"value":1}"#,
        "1",
        "1",
        r#""1""#,
        "true",
        "null",
        "[]",
        "{}",
        "[[1],{}]",
        "-2.5e-3",
        r#""""#,
    ];
    let expected = documents.join("\n");
    assert_reads("t.jsonl", &expected, "", &expected);
    assert_reads("t.json", documents.join(" "), "", &expected);
    assert_reads(
        "t.json",
        format!("[{}]", documents.join(",")),
        "",
        &expected,
    );
}

#[test]
fn arrays_that_go_on_need_a_decision() {
    for name in ["t.json", "t.jsonl"] {
        for text in [
            "[1,2]\n[]\n[[3]]\n",
            "[1,2][][[3]]",
            "[\n 1,\n 2\n]\n[\n]\n[\n [3]\n]",
        ] {
            assert_mentions(
                &refusal(3, name, text, ""),
                &["--arrays pages", "--arrays documents"],
            );
            assert_reads(name, text, "--arrays pages", "1 2 [3]");
            assert_reads(name, text, "--arrays documents", text);
        }
        assert_mentions(&refusal(3, name, "[1]\n{\"a\":2}\n", ""), &["--arrays"]);
    }
}

#[test]
fn one_array_is_one_document_on_request() {
    assert_reads("t.json", "[1,2]", "--arrays documents", "[1,2]");
}

#[test]
fn records_are_the_values_at_the_path() {
    for (path, text, expected) in [
        (
            "r",
            r#"{"before":{"r":[0]},"s":"\"r\":[","r":[1,{"a":2}],"after":[3]}"#,
            r#"1 {"a":2}"#,
        ),
        ("r", r#"{"\u0072":{"a":1}}"#, r#"{"a":1}"#),
        ("r", "{\"r\":[1]}\n{\"r\":[]}\n{}\n{\"r\":[2]}\n", "1 2"),
        ("r", r#"[{"r":[1]},{"r":[2]}]"#, "1 2"),
        (
            "entry.resource",
            r#"{"entry":[{"resource":{"a":1}},{"x":1},7,{"resource":{"a":2}}]}"#,
            r#"{"a":1} {"a":2}"#,
        ),
        (r#""a.b""#, r#"{"a":{"b":[1]},"a.b":[2]}"#, "2"),
        (
            "**.r",
            r#"{"r":[1],"a":{"b":[{"r":[2]}],"r":{"n":3}}}"#,
            r#"1 2 {"n":3}"#,
        ),
        (".", r#"[{"a":1},2]"#, r#"{"a":1} 2"#),
    ] {
        assert_reads("t.json", text, &format!("--records {path}"), expected);
    }
}

#[test]
fn a_key_that_a_star_matched_joins_its_document() {
    let text = r#"{"users":{"u1":{"n":1},"u\"2":{},"u3":[{"n":1},{"n":2}]}}"#;
    let expected = r#"{"_key":"u1","n":1} {"_key":"u\"2"} {"_key":"u3","n":1} {"_key":"u3","n":2}"#;
    assert_reads("t.json", text, "--records users.*", expected);
    assert_reads(
        "t.json",
        r#"{"eu":{"r":[{"n":1}]}}"#,
        "--records *.r",
        r#"{"_key":"eu","n":1}"#,
    );

    let scratch = loaded(
        "t.json",
        r#"{"a":{"n":1},"b":{"n":1}}"#,
        "--records * --key _key",
    );
    assert_eq!(
        scratch
            .write("t.json", r#"{"b":{"n":2},"a":{"n":1}}"#)
            .counts("load db t.json"),
        [0, 1, 1, 0]
    );
}

#[test]
fn records_that_match_nothing_are_reported_with_the_nearest_path() {
    let scratch = Scratch::new();
    let notes = scratch
        .write("t.json", r#"{"features":[1]}"#)
        .notes("load db t.json --records featurs");
    assert_mentions(&notes, &["matched nothing", "features"]);
}

#[test]
fn the_wrapper_of_records_must_be_json_too() {
    for text in [
        r#"{"r":[1,2]"#,
        r#"{"r":[1,2],"next":"#,
        r#"{"meta":{"a":oops},"r":[1]}"#,
        r#"{"r":[1]} junk"#,
    ] {
        assert_mentions(&refusal(1, "t.json", text, "--records r"), &["t.json:1:"]);
    }
}

/// About 3 MB, so dense with escapes, brackets and long characters that every read ends in one.
fn dense_documents() -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(6);
    let pieces = [
        r"\\",
        r#"\""#,
        r#"\\\""#,
        r"\n",
        r"\ud83c\udf31",
        "🌱",
        "é",
        "}",
        "]",
        "{",
        ",",
    ];
    let document = |n| {
        let length = if n == 200 {
            400_000
        } else {
            random.usize(..3000)
        };
        let text: String = (0..length)
            .map(|_| pieces[random.usize(..pieces.len())])
            .collect();
        format!(r#"{{"n":{n},"s":"{text}","z":[-1.25e+3,true]}}"#)
    };
    (0..400).map(document).collect()
}

#[test]
fn values_are_whole_across_reads() {
    let documents = dense_documents();
    let scratch = loaded("t.jsonl", documents.join("\r\n"), "");
    scratch.assert_exports(&documents.join("\n"));
    // A document that is read as it was before is unchanged.
    for (text, flags) in [
        (documents.concat(), ""),
        (format!("[{}]", documents.join(",")), "--skip-bad"),
    ] {
        assert_eq!(
            scratch
                .write("u.json", text)
                .counts(format!("load db u.json --table t {flags}")),
            [0, 0, 400, 0]
        );
    }
    let wrapped = format!(
        r#"{{"skipped":{},"r":[{}]}}"#,
        documents[200],
        documents.join(",\n")
    );
    let piped = Scratch::new();
    assert_eq!(piped.pipe(wrapped, "load db - --records r").status, Some(0));
    assert!(piped.ok("export db") == scratch.ok("export db"));
}

#[test]
fn numbers_are_whole_across_reads() {
    // Any part of a number is a number too, so a wrong cut would raise no error.
    let numbers = lines(1..2000, |n| format!("{n}{}1", "7".repeat(700)));
    for text in [
        numbers.replace('\n', " "),
        format!("[{}]", numbers.trim_end().replace('\n', ",")),
    ] {
        loaded("t.json", text, "").assert_exports(&numbers);
    }
}

#[test]
fn a_place_far_into_a_file_is_exact() {
    let document = format!(r#"{{"s":"{}"}}"#, "é".repeat(992));
    let many = |separator: &str| format!("{document}{separator}").repeat(1500);
    for (text, flags, place) in [
        (many("\r\n") + "{\"s\":?}", "", "t.json:1501:6:"),
        (
            format!("[\n{}{{\"s\":?}}]", many(",\n")),
            "",
            "t.json:1502:6:",
        ),
        (
            format!("[{}{{\"s\":?}}]", many(",")),
            "",
            "t.json:1:1501507:",
        ),
        (
            format!("{{\"r\":[{}{{\"s\":?}}]}}", many(",")),
            "--records r",
            "t.json:1:1501512:",
        ),
    ] {
        assert_mentions(&refusal(1, "t.json", text, flags), &[place]);
    }
}

#[test]
fn each_document_is_traced_to_its_line() {
    let scratch = loaded(
        "t.json",
        "\r\n[\r\n {\"n\":1},\r\n\r\n {\r\n  \"n\":2\r\n }, {\"n\":3}\r\n]",
        "",
    );
    assert_eq!(
        scratch
            .query("SELECT source, line FROM _denest_documents JOIN t USING (__id__) ORDER BY n"),
        ["t.json|3", "t.json|5", "t.json|7"]
    );
}
