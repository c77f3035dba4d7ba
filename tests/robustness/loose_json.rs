//! JSON with more around it: comments, trailing commas, record separators and scripts.

use crate::checks::{assert_reads, loaded, refusal};
use crate::support::{Scratch, assert_mentions, fixture};

fn case(name: &str) -> Vec<u8> {
    std::fs::read(fixture(&format!("cases/{name}"))).unwrap()
}

#[test]
fn the_cases_load_with_no_flag() {
    let sequence = loaded("t.json", case("51-json-seq.json"), "");
    assert_eq!(
        sequence.query("SELECT count(*), sum(bytes) FROM data"),
        ["3|1500"]
    );
    let comments = loaded("t.json", case("52-jsonc.json"), "");
    assert_eq!(
        comments.query("SELECT name FROM t ORDER BY id"),
        ["Ridge // upper", "Shore"]
    );
    let script = loaded("t.js", case("53-js-prefix.js"), "");
    assert_eq!(script.row_counts(), ["note 2", "t 2", "tags 3"]);
}

#[test]
fn mongo_shell_output_is_refused_with_the_way_forward() {
    let message = refusal(1, "t.json", case("40-mongo-shell.json"), "");
    assert_mentions(&message, &["t.json:2:10:", "mongo shell", "mongoexport"]);
}

#[test]
fn a_comment_between_any_two_tokens_changes_no_row_and_no_id() {
    let document =
        r#"{ "a" : [ 1 , "/*,]" , { } , true ~ ] , "k" : { "u" : "x//y" , "n" : 1e400 ~ } ~ }"#;
    let layouts = [
        ("t.json", format!("[ {document} , 2 ~ ]"), "--keep-json k"),
        ("t.json", format!(" {document} \n {document} "), ""),
        (
            "t.jsonl",
            format!("{document}\n{document} \n"),
            "--max-depth 0",
        ),
        (
            "t.json",
            format!(r#"{{ "x" : [ 1 ~ ] , "r" : [ {document} ~ ] ~ }}"#),
            "--records r",
        ),
        (
            "t.json",
            format!(r#"{{ "x" : {document} ~ }}"#),
            "--records *",
        ),
    ];
    for (name, layout, flags) in layouts {
        let strict = loaded(name, layout.replace('~', ""), flags);
        for comment in [" ", "/* \"]é} */", "/**/", "// ], \" /*\r\n", "/*\n{\n*/"] {
            let loose = loaded(name, layout.replace('~', ",").replace(' ', comment), flags);
            assert_eq!(
                loose.query("SELECT * FROM t"),
                strict.query("SELECT * FROM t"),
                "{comment}"
            );
            assert_eq!(loose.ok("export db"), strict.ok("export db"));
            loose.ok(format!("verify db {name}"));
        }
    }
}

#[test]
fn a_comment_may_span_the_reads_of_a_file() {
    for length in (16_370..16_390).chain([700_000]) {
        let filler = "x".repeat(length);
        let text = format!("[{{\"a\":/*{filler}*/1}},//{filler}\n/*{filler}*/2]//");
        loaded("t.json", text, "").assert_exports(r#"{"a":1} 2"#);
    }
}

#[test]
fn a_slash_in_a_bad_line_takes_no_other_line() {
    let text =
        "{\"n\":1}\nGET /* 200\n{\"n\":2}\n{\"u\":http://x}\n{\"n\":3}\n{\"accept\":\"*/*\"}\n";
    let expected = r#"{"n":1} {"n":2} {"n":3} {"accept":"*/*"}"#;
    assert_reads("t.jsonl", text, "--skip-bad", expected);
}

#[test]
fn cells_and_strings_stay_strict() {
    assert_reads(
        "t.csv",
        "a,b\nx,/* c */ 1\n",
        "",
        r#"{"a":"x","b":"/* c */ 1"}"#,
    );
    let text = r#"{"a":"[1] // no"}"#;
    assert_reads("t.json", text, "--parse *", text);
}

#[test]
fn a_sequence_has_a_document_after_each_separator() {
    assert_reads(
        "t.json",
        "\x1e[1]\n\x1e\x1e{\n\"a\":1\n}\n\x1e5\n",
        "",
        r#"[1] {"a":1} 5"#,
    );
    assert_reads("t.json", "\x1e[1]\n\x1e[2]\n", "--arrays pages", "1 2");
    let cut = "\x1e{\"r\":[1]}\n\x1e{\"r\":[\"cu\x1e12\x1e{\"r\":[2]}\n";
    assert_mentions(&refusal(1, "t.json", cut, ""), &["t.json:2:11:"]);
    assert_reads("t.json", cut, "--skip-bad", r#"{"r":[1]} {"r":[2]}"#);
    assert_reads("t.json", cut, "--skip-bad --records r", "1 2");
    assert_reads("t.json", "\x1e{}\n\x1e{\"a", "--append", "{}");
}

#[test]
fn a_script_may_assign_or_wrap_its_value() {
    for (before, after) in [
        ("// data\nvar data = ", ";\n"),
        ("export const a: Row[] =\n", ""),
        ("export default ", ";"),
        ("window[\"d\"].x=", " // end"),
        ("jQuery19_1(", ")"),
        ("/**/ typeof f === 'function' && f( ", " );"),
    ] {
        for name in ["t.js", "t.json"] {
            assert_reads(
                name,
                format!("{before}[{{\"a\":1}},2]{after}"),
                "",
                r#"{"a":1} 2"#,
            );
            assert_reads(
                name,
                format!("{before}{{\"a\":[1,2]}}{after}"),
                "--records a",
                "1 2",
            );
        }
    }
    assert_mentions(&refusal(1, "t.js", "f([1,?])", ""), &["t.js:1:6:"]);
}

#[test]
fn one_line_of_a_log_is_no_script() {
    let refusal = refusal(1, "t.json", "status: 500 body={\"a\":1}\n", "");
    assert_mentions(&refusal, &["--line-prefix"]);
}

#[test]
fn a_folder_has_its_data_scripts_read_and_its_programs_passed_over() {
    let scratch = Scratch::new();
    scratch
        .write("d/tweets.js", "window.YTD.tweets.part0 = [ {\"n\":1} ]")
        .write(
            "d/tweets-part1.js",
            "window.YTD.tweets.part1 = [ {\"n\":2} ];",
        )
        .write("d/app.js", "var state = {};\nfunction f() {}")
        .write("d/main.js", "module.exports = {entry: main}");
    assert_mentions(
        &scratch.notes("load db d"),
        &["2 files", "app.js", "main.js"],
    );
    assert_eq!(scratch.row_counts(), ["tweets 2"]);
    scratch.write("d/tweets.js", "window.YTD.tweets.part0 = [ {\"n\":1}, {");
    assert_mentions(&scratch.fails_untouched(1, "load db d"), &["cut off"]);
}

#[test]
fn a_known_script_that_becomes_a_program_gets_no_offer_of_a_line_prefix() {
    let scratch = Scratch::new();
    scratch
        .write("d/a.js", "var a = [{\"n\":1}];")
        .write("d/b.json", "{\"n\":2}")
        .ok("load db d --table t");
    scratch.write("d/a.js", "function(){}");
    let refusal = scratch.fails_untouched(1, "load db d --table t");
    assert_mentions(&refusal, &["a.js:1:1", "found `function`"]);
    assert!(!refusal.contains("--line-prefix"), "{refusal}");
}

#[test]
fn a_carriage_return_ends_a_comment() {
    let text = "{\"n\":1} // one\r{\"n\": // two\r2}\r";
    assert_reads("t.json", text, "", r#"{"n":1} {"n":2}"#);
}
