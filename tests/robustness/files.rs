//! Files as people and other programs save them give what a clean file gives.

use crate::checks::{assert_reads, lines, loaded, refusal, utf16};
use crate::support::{Scratch, assert_mentions};

const CLEAN: &str = "{\"id\":1,\"name\":\"crème 🌱\"}\n{\"id\":2,\"tags\":[\"a\\r\\nb\"]}\n";

#[test]
fn line_ends_blank_lines_and_marks_change_no_document() {
    let crlf = CLEAN.replace('\n', "\r\n");
    let forms = [
        crlf.clone().into_bytes(),
        CLEAN.replace('\n', "\r").into(),
        CLEAN.trim_end().into(),
        format!("\n \r\n{}", CLEAN.replace('\n', " \t\n\n  \n")).into(),
        format!("\u{feff}{crlf}").into(),
        utf16(&crlf, u16::to_le_bytes),
        utf16(CLEAN, u16::to_be_bytes),
    ];
    for form in forms {
        for name in ["t.json", "t.jsonl"] {
            let scratch = assert_reads(name, &form, "", CLEAN);
            assert_eq!(
                scratch.write(name, CLEAN).counts(format!("load db {name}")),
                [0, 0, 2, 0]
            );
        }
        let scratch = Scratch::new();
        assert_eq!(scratch.pipe(&form, "load db -").status, Some(0));
        scratch.assert_exports(CLEAN);
    }
}

#[test]
fn an_empty_file_holds_no_document() {
    for content in [
        &b""[..],
        b"\n",
        b" \r\n\t",
        b"\xef\xbb\xbf",
        b"\xff\xfe",
        b"[ ]\n",
    ] {
        assert_reads("t.json", content, "", "");
    }
}

#[test]
fn a_named_encoding_is_decoded() {
    assert_reads(
        "t.json",
        b"\"\x80 caf\xe9\"",
        "--encoding windows-1252",
        r#""€ café""#,
    );
    // The second byte of this character is a backslash in ASCII.
    assert_reads("t.json", b"\"\x95\x5c\"", "--encoding shift_jis", r#""表""#);
    assert_reads(
        "t.json",
        &utf16(CLEAN, u16::to_le_bytes)[2..],
        "--encoding utf-16le",
        CLEAN,
    );
    assert_mentions(
        &refusal(2, "t.json", "{}", "--encoding klingon"),
        &["klingon"],
    );
}

#[test]
fn bytes_that_are_not_utf_8_are_never_replaced() {
    // Latin-1, an overlong slash, an encoded surrogate, and half a character.
    for bad in [&b"\xe9"[..], b"\xc0\xaf", b"\xed\xa0\xbc", b"\xf0\x9f\x8c"] {
        for (before, after, place) in [
            ("{\"a\":\"", "\"}\n", "t.jsonl:3:7:"),
            ("{\"", "\":1}\n", "t.jsonl:3:3:"),
        ] {
            let content = [CLEAN.as_bytes(), before.as_bytes(), bad, after.as_bytes()].concat();
            assert_mentions(&refusal(1, "t.jsonl", content, ""), &[place, "--encoding"]);
        }
    }
}

#[test]
fn bytes_outside_another_encoding_are_never_replaced() {
    let whole = utf16("{\"a\":1}\n{\"a\":\"x\"}\n", u16::to_le_bytes);
    let mut lone_surrogate = whole.clone();
    lone_surrogate[whole.len() - 7] = 0xd8;
    assert_mentions(
        &refusal(1, "t.jsonl", lone_surrogate, ""),
        &["t.jsonl:2:7:"],
    );
    assert_mentions(
        &refusal(1, "t.jsonl", &whole[..whole.len() - 1], ""),
        &["t.jsonl:2:"],
    );
    assert_mentions(
        &refusal(1, "t.jsonl", b"{\"a\":\"\x81 \"}", "--encoding shift_jis"),
        &["t.jsonl:1:7:"],
    );
}

#[test]
fn utf_16_without_a_mark_names_the_flag() {
    assert_mentions(
        &refusal(1, "t.json", &utf16(CLEAN, u16::to_le_bytes)[2..], ""),
        &["--encoding"],
    );
}

#[test]
fn long_utf_16_is_decoded_across_reads() {
    let text = lines(0..300, |n| {
        format!(r#"{{"n":{n},"s":"{}"}}"#, "é🌱".repeat(300 + n))
    });
    assert_reads("t.jsonl", utf16(&text, u16::to_le_bytes), "", &text);
}

#[test]
fn any_path_names_an_input_or_a_database() {
    let mut names = vec![
        "DATA.JSON",
        "no extension",
        "a b/ü 日本.JsonL",
        "-dash.json",
        "100%.txt",
        "#1 [a].json",
    ];
    if cfg!(unix) {
        names.extend([":memory:", "file:x?mode=memory", "a*\\b"]);
    }
    for name in names {
        let scratch = Scratch::new();
        scratch.write(name, CLEAN).ok(["load", "--", "db", name]);
        scratch.assert_exports(CLEAN);
        std::fs::rename(scratch.path(name), scratch.path("t.json")).unwrap();
        scratch.ok(["load", "--to", "sqlite", "--", name, "t.json"]);
        std::fs::rename(scratch.path(name), scratch.path("db")).unwrap();
        scratch.assert_exports(CLEAN);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn paths_that_are_not_utf_8_are_sources_of_their_own() {
    use std::os::unix::ffi::OsStrExt;
    let scratch = Scratch::new();
    for (name, document) in [
        (b"caf\xe9.json", r#"{"n":1}"#),
        (b"caf\xe8.json", r#"{"n":2}"#),
    ] {
        let name = std::ffi::OsStr::from_bytes(name);
        std::fs::write(scratch.path("").join(name), document).unwrap();
        assert!(
            scratch
                .command("load db --table t --sync")
                .arg(name)
                .output()
                .unwrap()
                .status
                .success()
        );
    }
    scratch.assert_exports(r#"{"n":1} {"n":2}"#);
}

#[test]
fn a_folder_gives_its_data_files_in_name_order() {
    let scratch = Scratch::new();
    for (name, content) in [
        ("d/part-2.JSON", "2"),
        ("d/part-1.jsonl", "1"),
        ("d/z/part-3.ndjson", "3"),
        ("d/part-4.json", ""),
        ("d/.DS_Store", "\0\0"),
        ("d/._part-1.jsonl", "\0\x05"),
        ("d/.git/config.json", "9"),
        ("d/README.md", "# Data"),
        ("d/_SUCCESS", ""),
        ("d/part-1.jsonl.bak", "9"),
    ] {
        scratch.write(name, content);
    }
    scratch.ok("load db d");
    assert_eq!(scratch.row_counts(), ["part 3"]);
    scratch.assert_exports("1 2 3");
}

#[test]
fn a_folder_may_hold_the_database() {
    let scratch = loaded("t.json", CLEAN, "");
    assert_eq!(scratch.counts("load db ."), [0, 0, 2, 0]);
}

#[test]
fn a_folder_of_several_names_needs_a_decision() {
    let scratch = Scratch::new();
    scratch
        .write("d/users.json", "1")
        .write("d/orders.json", "2");
    assert_mentions(&scratch.fails(3, "load db d"), &["--table"]);
    assert_eq!(scratch.files(), ["d"]);
    scratch.ok("load db d/users.json d/orders.json");
    assert_eq!(scratch.row_counts(), ["orders 1", "users 1"]);
}

#[test]
fn a_missing_input_or_a_folder_without_data_is_an_error() {
    let scratch = Scratch::new();
    scratch.write("notes/README.md", "").write("t.json", "1");
    assert_mentions(
        &scratch.fails(1, "load db notes"),
        &["notes", "no data file"],
    );
    assert_mentions(
        &scratch.fails(1, "load db t.json absent.json"),
        &["absent.json"],
    );
    assert_mentions(
        &scratch.fails(1, "load absent/db t.json"),
        &["absent/db", "folder"],
    );
    for command in [
        "export db",
        "verify db",
        "log db",
        "schema db",
        "views db",
        "rebuild db t",
    ] {
        assert_mentions(&scratch.fails(1, command), &["db"]);
    }
    assert_eq!(scratch.files(), ["notes", "t.json"]);
}

#[test]
fn python_numbers_are_restored_wherever_they_stand() {
    let text = r#"{"v":NaN,"list":[Infinity,null,NaN,-Infinity]} {"v":Infinity} {"v":null} {"v":1e999} NaN -Infinity"#;
    let scratch = assert_reads("t.json", text, "", text);
    assert_eq!(
        scratch.query("SELECT value FROM list ORDER BY __index__"),
        ["inf", "NULL", "NULL", "-inf"]
    );
    assert_reads("t.json", text, "--keep-json list", text);
}

#[test]
fn lone_surrogates_stay_distinct_in_values_and_keys() {
    let text = r#"{"s":"\ud83c"} {"s":"\uDF31"} {"s":"\ufffd"} {"s":"\udf31\ud83c"} {"s":"\ud83c\u0041"}
                  {"\ud83c":1,"\ud83d":2,"\ufffd":3,"\ud83e":{"a":["\ud83c"]}}"#;
    for flags in ["", "--map .", "--flatten **", "--max-depth 0"] {
        assert_reads("t.json", text, flags, text);
    }
    assert_eq!(
        loaded("t.json", text, "").query("SELECT count(*) FROM t WHERE s = char(65533)"),
        ["3"]
    );
}

#[test]
fn nul_ends_neither_a_string_nor_a_key() {
    let text = r#"{"a":"x\u0000y","a\u0000":1,"a\u0000b":2,"\u0000":{"\u0000":3},"":4}"#;
    assert_eq!(
        assert_reads("t.json", text, "", text).query("SELECT hex(a) FROM t"),
        ["780079"]
    );
    assert_reads("t.json", text, "--map .", text);
}

#[test]
fn a_repeated_key_is_found_at_any_depth_and_in_any_spelling() {
    let text = r#"{"id":1,"list":[{"a":1,"\u0061":{"b":2},"a":3}]}"#;
    let scratch = assert_reads("t.json", text, "", r#"{"id":1,"list":[{"a":3}]}"#);
    assert_eq!(
        scratch.query("SELECT value FROM _denest_repeated_keys ORDER BY 1"),
        ["1", r#"{"b":2}"#]
    );
    scratch.write("t.json", "[]").ok("load db t.json --sync");
    assert_eq!(
        scratch.query("SELECT count(*) FROM _denest_repeated_keys"),
        ["0"]
    );
}
