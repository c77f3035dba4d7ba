//! Rows of CSV and TSV files as documents.

use crate::checks::{assert_reads, lines, loaded, refusal, utf16};
use crate::support::{Scratch, assert_mentions};

const CSV: &str = "id,name,data\n1,Zoë,\"{\"\"a\"\":[1,2]}\"\n2,\"b, \"\"c\"\"\",\n";
const DOCUMENTS: &str =
    r#"{"id":1,"name":"Zoë","data":{"a":[1,2]}} {"id":2,"name":"b, \"c\"","data":null}"#;

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let separated = |separator: &str| {
        CSV.replace(',', separator)
            .replace(&format!("[1{separator}"), "[1,")
            .replace(&format!("b{separator}"), "b,")
    };
    for (name, text) in [
        ("t.csv", CSV.to_owned()),
        ("t.CSV", CSV.replace('\n', "\r\n")),
        ("t.csv", CSV.replace('\n', "\r")),
        ("t.csv", CSV.trim_end().to_owned()),
        ("t.csv", format!("\u{feff}{CSV}")),
        ("t.csv", separated(";")),
        ("t.csv", separated("|")),
        ("t.csv", separated("\t")),
        ("t.tsv", separated("\t")),
        ("t.csv", format!("sep=;\n{}", separated(";"))),
        ("t.csv", format!("\n,,\n{CSV}")),
        ("t.csv", format!("Staff list\n{CSV}")),
        (
            "t.csv",
            format!("Staff list,,\nExported today,,\n,,\n{CSV}"),
        ),
        ("t.csv", CSV.replace('\n', "\n\n,,\n")),
        ("t.csv", CSV.replace('\n', ",\n")),
        ("t.csv", CSV.replace("id,name,data", " id , name,data ")),
    ] {
        // Shown only if the test fails.
        println!("{text:?}");
        assert_reads(name, text, "", DOCUMENTS);
    }
    assert_reads(
        "t.tsv",
        utf16(&separated("\t"), u16::to_le_bytes),
        "",
        DOCUMENTS,
    );
    assert_reads("t.txt", separated("^"), "--delimiter ^", DOCUMENTS);
    assert_reads("t.csv", separated("\t"), "--delimiter tab", DOCUMENTS);
}

#[test]
fn a_table_on_standard_input_loads_once_its_format_is_named() {
    let scratch = Scratch::new();
    assert_mentions(&scratch.pipe(CSV, "load db -").stderr, &["--input-format"]);
    assert_eq!(
        scratch.pipe(CSV, "load db - --input-format csv").status,
        Some(0)
    );
    scratch.assert_exports(DOCUMENTS);
}

#[test]
fn another_letter_case_in_the_header_is_the_same_column() {
    let scratch = loaded("t.csv", CSV, "");
    scratch.write("t.csv", CSV.replace("id,name,data", "ID, Name,DATA"));
    assert_eq!(scratch.counts("load db t.csv"), [0, 0, 2, 0]);
}

#[test]
fn repeated_and_missing_column_names_lose_no_cell() {
    let scratch = loaded("t.csv", "a,a,,A,a_2\n1,2,3,4,5\n", "");
    assert_eq!(
        scratch.query(&format!(
            "SELECT {} FROM t",
            scratch.fields("t").join(" + ")
        )),
        ["15"]
    );
}

#[test]
fn raw_json_in_a_tsv_cell_needs_no_escapes() {
    let text =
        "id\tnote\tdata\n1\t\"a\" b\t{\"k\":\"x\\ty, \\\"z\\\"\"}\n2\t5\" nail\t[\"a\",\"\"]\n";
    let expected = r#"{"id":1,"note":"\"a\" b","data":{"k":"x\ty, \"z\""}} {"id":2,"note":"5\" nail","data":["a",""]}"#;
    assert_reads("t.tsv", text, "", expected);
}

#[test]
fn a_title_that_could_be_the_header_needs_a_decision() {
    for title in ["Staff", "Staff list,2026\n", "Staff list,2026"] {
        let rows = if title == "Staff" {
            "Ada,Oslo\nBo,Rome"
        } else {
            "Ada,1\nBo,2"
        };
        let text = format!("{title}\nname,site\n{rows}\n");
        assert_mentions(
            &refusal(3, "t.csv", &text, ""),
            &["t.csv:1:", "--skip-rows"],
        );
        let scratch = loaded(
            "t.csv",
            &text,
            &format!("--skip-rows {}", title.split('\n').count()),
        );
        assert_eq!(
            scratch.query("SELECT name FROM t ORDER BY 1"),
            ["Ada", "Bo"]
        );
    }
}

#[test]
fn columns_name_the_cells_of_a_file_with_no_header() {
    let (_, rows) = CSV.split_once('\n').unwrap();
    let scratch = assert_reads("t.csv", rows, "--columns id,name,data", DOCUMENTS);
    assert_eq!(scratch.counts("load db t.csv"), [0, 0, 2, 0]);
    assert_reads(
        "t.csv",
        format!("x,y,z\n{rows}"),
        "--columns id,name,data --skip-rows 1",
        DOCUMENTS,
    );
    assert_mentions(
        &refusal(1, "t.csv", rows, "--columns id,name"),
        &["t.csv:1:", "3 cells"],
    );
}

#[test]
fn a_first_row_of_data_is_not_silently_taken_for_the_header() {
    let output = Scratch::new()
        .write("t.tsv", "1\t{\"a\":1}\n2\t{\"a\":2}\n")
        .run("load db t.tsv");
    assert_mentions(&(output.stdout + &output.stderr), &["--columns"]);
}

#[test]
fn a_table_with_no_rows_holds_no_document() {
    for text in ["", "\n", "id,name", "id,name\r\n,\r\n"] {
        assert_reads("t.csv", text, "", "");
    }
}

#[test]
fn only_a_column_of_plain_numbers_is_numbers() {
    let text = "n,zip,plus,word,note\n-1.5e3,01234,+1,true,[draft] a\n12345678901234567890123,5,2,null,\" b\nc \"\n";
    let expected = r#"{"n":-1500,"zip":"01234","plus":"+1","word":"true","note":"[draft] a"}
                      {"n":12345678901234567890123,"zip":"5","plus":"2","word":"null","note":" b\nc "}"#;
    assert_reads("t.csv", text, "", expected);
}

#[test]
fn column_kinds_are_remembered() {
    let scratch = loaded("t.csv", "n,zip,data\n1,01234,[1]\n", "");
    scratch.write("t.csv", "n,zip,data\n1,01234,[1]\nA7,5,[2]\n");
    assert_eq!(scratch.counts("load db t.csv"), [1, 0, 1, 0]);
    scratch
        .write("u.csv", "n,zip,data\n2,6,\n")
        .ok("load db u.csv --table t");
    scratch.assert_exports(
        r#"{"n":1,"zip":"01234","data":[1]} {"n":"A7","zip":"5","data":[2]} {"n":2,"zip":"6","data":null}"#,
    );
    scratch.ok("verify db t.csv u.csv");
    scratch.ok("rebuild db t --keep-json data");
    assert_eq!(scratch.counts("load db u.csv"), [0, 0, 1, 0]);
    assert_eq!(scratch.query("SELECT DISTINCT typeof(n) FROM t"), ["text"]);
}

#[test]
fn the_last_row_counts_toward_a_columns_kind() {
    let text = format!(
        "n,late\n{}A7,\n007,\n8,\"{{\"\"a\"\":1}}\"\n",
        lines(10..3000, |n| format!("{n},"))
    );
    let scratch = loaded("t.csv", text, "");
    assert_eq!(scratch.query("SELECT DISTINCT typeof(n) FROM t"), ["text"]);
    assert_eq!(scratch.counts("load db t.csv"), [0, 0, 2993, 0]);
}

#[test]
fn a_bad_row_is_named_by_its_line_and_skipped_alone() {
    for line_end in ["\n", "\r\n"] {
        for (row, cause) in [
            ("3,c,\"{\"\"a\"\":\"", "column data"),
            ("3,c,[1] x", "column data"),
            ("3,c,[],d", "4 cells"),
        ] {
            let rows = [
                "",
                "id,note,data",
                "1,\"two",
                "lines\",[1]",
                "",
                "2,b,{}",
                row,
                "4,d,[]",
                "",
            ];
            let text = rows.join(line_end);
            assert_mentions(
                &refusal(1, "t.csv", &text, ""),
                &["t.csv:7:", cause, "--skip-bad"],
            );
            let scratch = loaded("t.csv", &text, "--skip-bad");
            assert_eq!(
                scratch.query("SELECT line, text FROM _denest_rejects"),
                [format!("7|{row}")]
            );
            let traced = "SELECT id, line FROM t JOIN _denest_documents USING (__id__) ORDER BY id";
            assert_eq!(scratch.query(traced), ["1|3", "2|6", "4|8"]);
        }
    }
}

#[test]
fn a_line_far_into_a_table_is_exact() {
    for line_end in ["\n", "\r\n"] {
        let rows = lines(0..3000, |n| format!("{n}\t[\"{}\"]", "x".repeat(n % 400)));
        let text = format!("Title\nid\tdata\n{rows}0\t[1\n").replace('\n', line_end);
        assert_mentions(
            &refusal(1, "t.tsv", text, "--skip-rows 1"),
            &["t.tsv:3003:", "column data"],
        );
    }
}

#[test]
fn a_cell_cannot_add_fields_to_its_row() {
    let text = "id\tdata\n1\t{}\n2\t{},\"id\":9\n3\t[]\n";
    assert_reads(
        "t.tsv",
        text,
        "--skip-bad",
        r#"{"id":1,"data":{}} {"id":3,"data":[]}"#,
    );
}

#[test]
fn an_open_quote_does_not_swallow_the_rows_after_it() {
    for flags in ["", "--skip-bad"] {
        assert_mentions(
            &refusal(1, "t.csv", "id,name\n1,a\n2,\"b\n3,c\n", flags),
            &["t.csv:3:", "quote"],
        );
    }
    assert_mentions(
        &refusal(1, "t.csv", "id,name\n1,\"a\n2,b\n3,\"c\"\n", ""),
        &["t.csv:2:", "quote"],
    );
}

#[test]
fn a_table_that_is_not_utf_8_names_the_flag() {
    assert_mentions(
        &refusal(1, "t.csv", b"id,name\n1,Zo\xeb\n", ""),
        &["t.csv:2:", "--encoding"],
    );
    assert_mentions(
        &refusal(1, "t.csv", b"id,caf\xe9\n1,a\n", ""),
        &["t.csv:1:", "--encoding"],
    );
    assert_reads(
        "t.csv",
        b"id,caf\xe9\n1,Zo\xeb\n",
        "--encoding windows-1252",
        r#"{"id":1,"café":"Zoë"}"#,
    );
}

#[test]
fn every_command_reads_tables() {
    let scratch = Scratch::new();
    scratch.write("t.csv", CSV).write("t.json", DOCUMENTS);
    for command in ["rows", "flatten"] {
        assert_eq!(
            scratch.ok(format!("{command} t.csv")),
            scratch.ok(format!("{command} t.json"))
        );
    }
    assert_mentions(&scratch.ok("inspect t.csv"), &["data.a"]);
}

#[test]
fn a_python_literal_among_json_cells_is_read_by_parse() {
    let text = "id,v\n1,\"[0.5, 1]\"\n2,\"[0.25, None]\"\n3,[]\n";
    assert_mentions(&refusal(1, "t.csv", text, ""), &["t.csv:3:", "--parse v"]);
    for flags in ["--parse v", "--try-parse v", "--try-parse *"] {
        let expected = r#"{"id":1,"v":[0.5,1]} {"id":2,"v":[0.25,null]} {"id":3,"v":[]}"#;
        assert_reads("t.csv", text, flags, expected);
    }
    let scratch = loaded("t.csv", "id,v\n1,\"[0.5, 1]\"\n", "");
    let message = scratch
        .write("t.csv", text)
        .fails(3, "load db t.csv --parse v");
    scratch.paste(&message, "rebuild");
    assert_eq!(scratch.counts("load db t.csv"), [0, 0, 3, 0]);
    let broken = format!("{text}4,[1\n");
    assert_mentions(
        &refusal(1, "t.csv", broken, "--parse v"),
        &["t.csv:5:", "not JSON"],
    );
}

#[test]
fn the_empty_columns_of_a_whole_sheet_are_passed_over() {
    let commas = ",".repeat(16_382);
    let text = format!("id,name{commas}\n1,a{commas}\n2,b\n");
    assert_reads(
        "t.csv",
        text,
        "",
        r#"{"id":1,"name":"a"} {"id":2,"name":"b"}"#,
    );
}

#[test]
fn a_row_or_a_header_past_its_limit_is_refused() {
    let commas = ",".repeat(1_000_000);
    for (text, place, limit) in [
        (format!("a,b{commas}\n1,2\n"), "t.csv:1:", "1,000,000"),
        (format!("a,b\n1,2\n{commas}\n"), "t.csv:3:", "1,000,000"),
        ("a".repeat(65 << 20), "t.csv:1:", "64 MiB"),
    ] {
        assert_mentions(&refusal(1, "t.csv", text, "--skip-bad"), &[place, limit]);
    }
}
