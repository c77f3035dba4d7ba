//! Numbers in CSV and TSV files, as people and spreadsheets write them.

use crate::checks::{assert_reads, loaded, refusal};
use crate::dialects::{assert_asks, with_old_kinds};
use crate::support::{Scratch, assert_mentions};

const WITH_MARKS: &str = "id,amount\n1,9\n2,100\n3,n/a\n4,25\n5,#DIV/0!\n6,-\n";
const MARKS_EXPORTED: &str = r##"{"id":1,"amount":9} {"id":2,"amount":100} {"id":3,"amount":"n/a"} {"id":4,"amount":25}
                                 {"id":5,"amount":"#DIV/0!"} {"id":6,"amount":"-"}"##;

#[test]
fn a_mark_for_a_missing_value_leaves_the_other_cells_numbers() {
    assert_reads("t.csv", WITH_MARKS, "", MARKS_EXPORTED);
}

#[test]
fn a_mark_for_a_missing_value_is_null_among_numbers_only() {
    let scratch = assert_reads("t.csv", WITH_MARKS, "", MARKS_EXPORTED);
    assert_eq!(
        scratch.query("SELECT amount FROM t WHERE amount > 20 ORDER BY 1"),
        ["25", "100"]
    );
    assert_eq!(scratch.query("SELECT count(amount) FROM t"), ["3"]);
    assert_eq!(scratch.counts("load db t.csv"), [0, 0, 6, 0]);
    assert_eq!(
        loaded("t.csv", "id,country\n1,NA\n2,NO\n", "").query("SELECT country FROM t"),
        ["NA", "NO"]
    );
}

#[test]
fn rebuild_chooses_kinds_afresh() {
    let scratch = with_old_kinds(r#"{"id":"number","amount":"text"}"#);
    scratch.write("t.csv", WITH_MARKS).ok("load db t.csv");
    assert_eq!(
        scratch.query("SELECT DISTINCT typeof(amount) FROM t"),
        ["text"]
    );
    scratch.ok("rebuild db t");
    scratch.assert_exports(MARKS_EXPORTED);
    assert_eq!(scratch.counts("load db t.csv"), [0, 0, 6, 0]);
    scratch.assert_sound();
}

#[test]
fn replace_chooses_kinds_afresh() {
    let scratch = loaded("t.csv", "id,amount\n1,soon\n", "");
    scratch
        .write("t.csv", WITH_MARKS)
        .ok("load db t.csv --replace");
    scratch.assert_exports(MARKS_EXPORTED);

    let scratch = loaded("t.csv", "v,name\n1.1,a\n", "");
    scratch
        .write("t.csv", "v,name\n1.1,a\n1.10,b\n")
        .ok("load db t.csv --key v --replace");
    scratch.assert_exports(r#"{"v":"1.1","name":"a"} {"v":"1.10","name":"b"}"#);
}

#[test]
fn a_column_of_marks_waits_for_its_kind() {
    let scratch = loaded("t.csv", "id,n\n1,NA\n", "");
    scratch.write("t.csv", "id,n\n1,NA\n2,5\n");
    assert_eq!(scratch.counts("load db t.csv"), [1, 0, 1, 0]);
    scratch.assert_exports(r#"{"id":1,"n":"NA"} {"id":2,"n":5}"#);
}

#[test]
fn decimal_commas_thousands_and_spaces_sum_rightly() {
    for (text, sum) in [
        ("k;n\na;1,5\nb;2\n", "3.5"),
        ("k\tn\na\t1,5\nb\t1.200\n", "1201.5"),
        ("k;n\na;1.200,25\nb;1,250\n", "1201.5"),
        ("k,n\na,\"1,200.50\"\nb,\"1,000\"\n", "2200.5"),
        ("k,n\na, 5\nb,1.5 \n", "6.5"),
        ("k,n\na,1.250\nb,2\n", "3.25"),
        ("k;n;m\na;1.250;0.5\nb;2;1\n", "3.25"),
    ] {
        let scratch = loaded("t.csv", text, "");
        assert_eq!(
            scratch.query("SELECT total(n) FROM t WHERE typeof(n) != 'text'"),
            [sum],
            "{text}"
        );
        assert_eq!(scratch.counts("load db t.csv"), [0, 0, 2, 0]);
    }
}

#[test]
fn a_number_that_could_be_two_asks() {
    let message = assert_asks(
        "t.csv",
        "k,n\na,\"1,200\"\n",
        &[r#"{"k":"a","n":1200}"#, r#"{"k":"a","n":1.2}"#],
    );
    assert_mentions(&message, &["t.csv:2:", "column n", "1,200"]);
    assert_asks(
        "t.csv",
        "k;n\na;1.200\n",
        &[r#"{"k":"a","n":1.2}"#, r#"{"k":"a","n":1200}"#],
    );
    assert_asks(
        "t.csv",
        "k,n\na,\"1,5\"\n",
        &[r#"{"k":"a","n":"1,5"}"#, r#"{"k":"a","n":1.5}"#],
    );
    let readings = [r#"{"m":"1,5","n":1.2}"#, r#"{"m":1.5,"n":1200}"#];
    assert_asks("t.tsv", "m\tn\n1,5\t1.200\n", &readings);
}

#[test]
fn a_later_file_is_read_with_the_columns_decimal_mark() {
    for (first, status) in [("1,5", 0), ("1", 3)] {
        let scratch = loaded("t.csv", format!("k;n\na;{first}\n"), "");
        let output = scratch
            .write("u.csv", "k;n\nb;1,200\n")
            .run("load db u.csv --table t");
        assert_eq!(output.status, Some(status), "{output:#?}");
        assert_eq!(
            scratch.query("SELECT n FROM t WHERE k = 'b'").concat(),
            if status == 0 { "1.2" } else { "" }
        );
    }
}

#[test]
fn a_column_that_is_nearly_numbers_names_the_cell_once() {
    let scratch = loaded("empty.json", "[]", "");
    scratch.write("t.csv", "k,amount\na,9\nb,100\nc,12 kg\nd,25\n");
    assert_mentions(
        &scratch.notes("load db t.csv"),
        &["t.csv:4:", "amount", "`12 kg`"],
    );
    assert_eq!(scratch.notes("load db t.csv"), "");
    scratch.write("u.csv", "k,price,net\na,$9.50,(3)\nb,$100,4\n");
    assert_mentions(&scratch.notes("load db u.csv"), &["`$9.50`", "`(3)`"]);
}

#[test]
fn the_kinds_of_the_first_release_give_the_same_documents() {
    let scratch = with_old_kinds(r#"{"n":"number","t":"text","j":"json"}"#);
    scratch
        .write("t.csv", "n;t;j\n1.200;5;[1]\n1,5;1,5; \n 5;NA;null\n")
        .ok("load db t.csv");
    scratch.assert_exports(
        r#"{"n":1.2,"t":"5","j":[1]} {"n":"1,5","t":"1,5","j":null} {"n":" 5","t":"NA","j":null}"#,
    );
}

#[test]
fn cells_that_differ_are_different_keys() {
    assert_reads(
        "t.csv",
        "v,name\n1.1,a\n1.10,b\n",
        "--key v",
        r#"{"v":"1.1","name":"a"} {"v":"1.10","name":"b"}"#,
    );
    let scratch = loaded("t.csv", "v,name\n1.1,a\n2,b\n", "--key v");
    scratch.write("u.csv", "v,name\n1.10,c\n2.0,d\n1.1,e\n");
    assert_eq!(scratch.counts("load db u.csv --table t"), [2, 1, 0, 0]);
}

#[test]
fn a_later_key_asks_unless_its_numbers_are_whole() {
    let scratch = loaded("t.csv", "id,v\n1,1.10\n", "");
    scratch.write("u.csv", "id,v\n2,1.20\n");
    assert_mentions(
        &scratch.fails_untouched(3, "load db u.csv --table t --key v"),
        &["u.csv:2:", "--replace"],
    );
    assert_eq!(scratch.counts("load db u.csv --table t --key id")[0], 1);
}

#[test]
fn a_key_of_the_first_release_asks_only_if_two_cells_clash() {
    let scratch = with_old_kinds(r#"{"v":"number","name":"text"}"#);
    scratch
        .write("t.csv", "v,name\n1.10,a\n1.2,b\n")
        .ok("load db t.csv --key v");
    scratch.write("t.csv", "v,name\n1.10,a\n1.1,c\n");
    assert_mentions(
        &scratch.fails_untouched(3, "load db t.csv"),
        &["t.csv:3:", "1.1"],
    );
}

#[test]
fn an_answer_for_one_file_does_not_decide_the_cells_of_another() {
    for (separator, de) in [(",", "1.200"), (";", "1.200"), (",", "1,5")] {
        for is_later in [false, true] {
            let scratch = Scratch::new();
            let us = "n,p\nq,1.250\nr,2.500\n".replace(',', separator);
            scratch.write("in/de.csv", format!("n;p\nx;{de}\ny;950\n"));
            let mut command = Vec::from(["load", "db", "in", "--table", "t"].map(String::from));
            if de == "1.200" {
                command.extend(["--answer", "in/de.csv: --decimal comma"].map(String::from));
            }
            if is_later {
                scratch.ok(command.clone());
            }
            let question = scratch.write("in/us.csv", us).fails(3, command);
            scratch.paste(&question, "'in/us.csv: --decimal point'");
            assert_eq!(
                scratch.query("SELECT p + 0.0 FROM t ORDER BY n"),
                [
                    "1.25",
                    "2.5",
                    if de == "1,5" { "1.5" } else { "1200.0" },
                    "950.0"
                ]
            );
            assert_eq!(scratch.counts("load db in"), [0, 0, 4, 0]);
        }
    }
}

#[test]
fn only_a_file_that_is_written_alike_lends_its_decimal_mark() {
    for (first, second, status) in [
        ("k,n\na,0.250\n", "k,n\nb,\"1,500\"\n", 3),
        ("k,n\na,0.250\n", "k;n\nb;1.500\n", 3),
        ("k\tn\na\t0.25\n", "k\tn\nb\t1.500\nc\t0,5\n", 3),
        ("k,n\na,\"1,200.50\"\n", "k,n\nb,\"1,500\"\n", 0),
        ("k,n\na,0.250\n", "k,n\nb,1.500\n", 0),
        ("k;n\na;0,25\n", "k;n\nb;1.500\n", 0),
    ] {
        let scratch = loaded("t-1.csv", first, "");
        scratch.write("t-2.csv", second);
        for command in [
            "load db t-2.csv",
            "load new t-1.csv t-2.csv",
            "flatten t-1.csv t-2.csv",
        ] {
            assert_eq!(
                scratch.run(command).status,
                Some(status),
                "{command}: {second}"
            );
        }
    }
}

#[test]
fn nan_is_no_key() {
    let text = "email,n\nNaN,1\nNaN,2\nNA,3\nNan,4\n";
    assert_mentions(
        &refusal(1, "t.csv", text, "--key email"),
        &["t.csv:2:", "NaN"],
    );
    let expected = r#"{"email":"NA","n":3} {"email":"Nan","n":4}"#;
    assert_reads("t.csv", text, "--key email --skip-bad", expected);
    loaded("t.csv", text, "").fails_untouched(1, "rebuild db t --key email");
    let word = r#"{"k":"NaN"}"#;
    assert_reads("t.csv", "k\nNaN\n", "--key k --type k=text", word);
    assert_reads("t.json", word, "--key k", word);
}

#[test]
fn nan_is_no_natural_id_and_marks_no_deletion() {
    let scratch = loaded("t.csv", "id,n\nNaN,1\n1,2\n", "");
    scratch.write("t.csv", "id,n\nNaN,3\n1,2\n");
    assert_eq!(scratch.counts("load db t.csv --append"), [1, 0, 1, 0]);
    let scratch = loaded(
        "t.csv",
        "id,gone\n1,NaN\n2,yes\n",
        "--key id --deleted gone",
    );
    assert_eq!(scratch.query("SELECT id FROM t"), ["1"]);
}
