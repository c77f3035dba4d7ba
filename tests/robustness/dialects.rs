//! Separators, headers and escapes: a table is read right, or the load asks.

use crate::checks::{assert_reads, lines, loaded, refusal};
use crate::support::{Scratch, assert_mentions};

/// A first load asks, and each command that it offers gives the next of `readings`, and is remembered.
#[track_caller]
pub fn assert_asks(name: &str, text: &str, readings: &[&str]) -> String {
    let message = refusal(3, name, text, "");
    let commands: Vec<&str> = message
        .lines()
        .filter_map(|line| line.trim().strip_prefix("denest "))
        .collect();
    assert_eq!(commands.len(), readings.len(), "{message}");
    for (command, expected) in commands.into_iter().zip(readings) {
        let scratch = Scratch::new();
        scratch.write(name, text).ok(command.replace('\'', ""));
        scratch.assert_exports(expected);
        let [added, updated, ..] = scratch.counts(format!("load db {name}"));
        assert_eq!(added + updated, 0, "{command}");
    }
    message
}

/// A database whose table `t` has these kinds, as version 0.1 stored them, and no documents.
pub fn with_old_kinds(kinds: &str) -> Scratch {
    let scratch = loaded("empty.json", "[]", "");
    scratch.execute(&format!(
        "UPDATE _denest_roots SET column_kinds = '{kinds}'"
    ));
    scratch
}

#[test]
fn commas_in_a_semicolon_file_do_not_split_it() {
    assert_reads(
        "t.csv",
        "Name;Preis, netto;Ort\nA;1,5;X\n",
        "",
        r#"{"Name":"A","Preis, netto":1.5,"Ort":"X"}"#,
    );
    assert_reads(
        "t.csv",
        "Name, Vorname;Preis, netto\nA, B;1,5\n",
        "",
        r#"{"Name, Vorname":"A, B","Preis, netto":1.5}"#,
    );
    assert_asks(
        "t.csv",
        "a,b;c\nx,y;z\n",
        &[r#"{"a":"x","b;c":"y;z"}"#, r#"{"a,b":"x,y","c":"z"}"#],
    );
}

#[test]
fn a_file_of_one_column_is_not_split() {
    for mark in ['|', ';'] {
        let text = format!("tags\na{mark}b\nc\nd\n");
        assert_reads(
            "t.csv",
            text,
            "",
            &format!(r#"{{"tags":"a{mark}b"}} {{"tags":"c"}} {{"tags":"d"}}"#),
        );
        let one_column = format!(r#"{{"tags":"a{mark}b"}} {{"tags":"c{mark}1"}}"#);
        assert_asks(
            "t.csv",
            &format!("tags\na{mark}b\nc{mark}1\n"),
            &[r#"{"a":"c","b":1}"#, &one_column],
        );
    }
    let late = format!("tags\n{}a|b\nc|d\n", lines(0..30, |n| format!("x{n}")));
    assert_eq!(
        loaded("t.csv", late, "").query("SELECT count(tags) FROM t"),
        ["32"]
    );
}

#[test]
fn a_later_file_is_read_like_the_tables_earlier_ones() {
    let scratch = loaded("t.csv", "tags\na|b\nc|d\n", "--skip-rows 0");
    scratch
        .write("u.csv", "tags\ne|f\ng|h\n")
        .ok("load db u.csv --table t");
    assert_eq!(
        scratch.query("SELECT group_concat(tags) FROM t"),
        ["a|b,c|d,e|f,g|h"]
    );
}

#[test]
fn files_of_a_table_from_the_first_release_are_read_as_they_were() {
    for (kinds, name, text, expected) in [
        (
            r#"{"Name;Preis":"text","netto;Ort":"text"}"#,
            "t.csv",
            "Name;Preis, netto;Ort\nA;1,5;X\n",
            r#"{"Name;Preis":"A;1","netto;Ort":"5;X"}"#,
        ),
        (
            r#"{"a":"number","b":"text"}"#,
            "t.csv",
            "a, b\n1, 2\n",
            r#"{"a":1,"b":" 2"}"#,
        ),
        (
            r#"{"a":"number","b":"text"}"#,
            "t.tsv",
            "a\tb\n1\t\\N\n",
            r#"{"a":1,"b":"\\N"}"#,
        ),
        (
            r#"{"a":"text","b":"text"}"#,
            "t.csv",
            "a,b\nm,kg\n1,2\n",
            r#"{"a":"m","b":"kg"} {"a":"1","b":"2"}"#,
        ),
    ] {
        let scratch = with_old_kinds(kinds);
        scratch.write(name, text).ok(format!("load db {name}"));
        scratch.assert_exports(expected);
    }
}

#[test]
fn a_space_after_each_separator_belongs_to_it() {
    assert_reads(
        "t.csv",
        "id, name, n\n1, \"b, c\", 5\n2, d, \n",
        "",
        r#"{"id":1,"name":"b, c","n":5} {"id":2,"name":"d","n":null}"#,
    );
    assert_reads("t.csv", "id,name\n1, b\n", "", r#"{"id":1,"name":" b"}"#);
}

#[test]
fn lines_are_counted_alike_however_they_end() {
    for line_end in ["\n", "\r\n", "\r"] {
        let text = ["A \"title", "id,name", "1,a", "", "2,b"].join(line_end);
        assert_reads(
            "t.csv",
            &text,
            "--skip-rows 1",
            r#"{"id":1,"name":"a"} {"id":2,"name":"b"}"#,
        );
        assert_mentions(
            &refusal(1, "t.csv", text + ",c", "--skip-rows 1"),
            &["t.csv:5:"],
        );
    }
}

#[test]
fn a_remembered_skip_does_not_eat_the_header() {
    let table = "name,site\nAda,Oslo\nBo,Rome\n";
    let scratch = loaded("t.csv", format!("Staff\nToday\n{table}"), "--skip-rows 2");
    for title in ["", "Staff\n", "Staff\nToday\n"] {
        assert_eq!(
            scratch
                .write("t.csv", format!("{title}{table}"))
                .counts("load db t.csv --sync"),
            [0, 0, 2, 0]
        );
    }
    scratch.write("t.csv", "who,where\nAda,Oslo\nBo,Rome\nCy,Bern\n");
    assert_mentions(
        &scratch.fails_untouched(3, "load db t.csv"),
        &["--skip-rows 0", "--skip-rows 2"],
    );
}

#[test]
fn a_remembered_skip_does_not_eat_the_first_row() {
    let scratch = loaded(
        "t.csv",
        "x,y\n1,a\n2,b\n",
        "--columns id,name --skip-rows 1",
    );
    assert_eq!(scratch.counts("load db t.csv"), [0, 0, 2, 0]);
    scratch.write("t.csv", "1,a\n2,b\n");
    assert_mentions(
        &scratch.fails_untouched(3, "load db t.csv --sync"),
        &["--skip-rows 0"],
    );
    assert_eq!(
        scratch.counts("load db t.csv --sync --skip-rows 0"),
        [0, 0, 2, 0]
    );
}

#[test]
fn a_header_of_two_rows_asks() {
    let readings = [
        r#"{"name":"A","sales_q1":1,"sales_q2":2}"#,
        r#"{"column_1":"A","q1":1,"q2":2}"#,
        r#"{"name":null,"sales":"q1","sales_2":"q2"} {"name":"A","sales":"1","sales_2":"2"}"#,
    ];
    assert_asks("t.csv", "name,sales,sales\n,q1,q2\nA,1,2\n", &readings);
    for (text, fields) in [
        (
            "name,sales,\n,q1,q2\nA,1,2\n",
            ["name", "sales_q1", "sales_q2"],
        ),
        (
            "name,sales,sales\n,2025,2026\nA,1,2\n",
            ["name", "sales_2025", "sales_2026"],
        ),
        (
            "name,address,\n,street,city\nA,b,c\n",
            ["name", "address_street", "address_city"],
        ),
        (
            "name,weight,height\n,kg,cm\nA,1,2\n",
            ["name", "weight_kg", "height_cm"],
        ),
    ] {
        assert_mentions(
            &refusal(3, "t.csv", text, ""),
            &["t.csv:1:", "--header-rows 2"],
        );
        assert_eq!(loaded("t.csv", text, "--header-rows 2").fields("t"), fields);
    }
}

#[test]
fn a_first_row_with_gaps_is_data() {
    for first in ["A,n/a,NA", "A,,", "A,x,2"] {
        let scratch = loaded(
            "t.csv",
            format!("full name,a,b\n{first}\nB,1,2\nC,3,4\nD,5,6\n"),
            "",
        );
        assert_eq!(scratch.query("SELECT count(*) FROM t"), ["4"]);
    }
}

#[test]
fn postgres_copy_text_is_named_and_read() {
    let text =
        "id\tnote\tdoc\n1\ttwo\\nlines\t{\"m\": \"a 5\\\\\" nail\"}\n2\t\\N\t\\N\n3\t\t[]\n\\.\n";
    assert_mentions(
        &refusal(3, "t.tsv", text, ""),
        &["t.tsv:", "PostgreSQL", "--escapes postgres"],
    );
    let expected = r#"{"id":1,"note":"two\nlines","doc":{"m":"a 5\" nail"}} {"id":2,"note":null,"doc":null}
                      {"id":3,"note":"","doc":[]}"#;
    assert_reads("t.tsv", text, "--escapes postgres", expected);
    assert_asks(
        "t.tsv",
        "id\tpath\n1\tC:\\new\n",
        &[
            r#"{"id":1,"path":"C:\new"}"#,
            r#"{"id":1,"path":"C:\\new"}"#,
        ],
    );
    assert_reads(
        "t.csv",
        "a|b\nx\\|y|\\101\\x42\\\\\n",
        "--escapes postgres --delimiter |",
        r#"{"a":"x|y","b":"AB\\"}"#,
    );
    let late = format!(
        "id\tnote\n{}0\t\\N\n",
        lines(1..9000, |n| format!("{n}\tplain"))
    );
    assert_mentions(&refusal(3, "t.tsv", late, ""), &["t.tsv:9001:"]);
}

#[test]
fn backslashes_that_copy_would_not_write_are_plain() {
    assert_reads(
        "t.tsv",
        "id\tpath\n1\tC:\\new\n2\tC:\\Users\n",
        "",
        r#"{"id":1,"path":"C:\\new"} {"id":2,"path":"C:\\Users"}"#,
    );
    assert_reads(
        "t.tsv",
        "id\tdoc\n1\t[\"a\\nb\"]\n",
        "",
        r#"{"id":1,"doc":["a\nb"]}"#,
    );
    assert_reads(
        "t.csv",
        "id,path\n1,\"C:\\dir\\\"\n",
        "",
        r#"{"id":1,"path":"C:\\dir\\"}"#,
    );
}

#[test]
fn sparks_quotes_are_named_and_read() {
    let text = r#"id,doc,note
1,"{\"x\":3,\"tags\":[\"a\",\"b\"]}","a\\b, 5\""
"#;
    let message = assert_asks(
        "t.csv",
        text,
        &[r#"{"id":1,"doc":{"x":3,"tags":["a","b"]},"note":"a\\b, 5\""}"#],
    );
    assert_mentions(&message, &["t.csv:2:", "Spark"]);
    assert!(!message.contains("--no-quoting"), "{message}");
}
