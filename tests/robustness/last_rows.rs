//! A table's last row, which may hold totals or be cut off.

use crate::checks::{lines, loaded, refusal};
use crate::dialects::assert_asks;
use crate::support::{Scratch, assert_mentions};

#[test]
fn a_row_of_sums_asks() {
    let message = assert_asks(
        "t.csv",
        "id,n\n1,5\n2,7\nTotal,12\n",
        &[
            r#"{"id":"1","n":5} {"id":"2","n":7} {"id":"Total","n":12}"#,
            r#"{"id":1,"n":5} {"id":2,"n":7}"#,
        ],
    );
    assert_mentions(&message, &["t.csv:4:"]);
    for text in [
        "k,n\na,5\nGrand total:,5\n",
        "k,n\na,5\nb,7\n,12",
        "k,n\na,5\nb,NA\nc,7\nd,9\nAll shops,21\n",
        "k,n,mean\na,0.1,4\nb,0.2,6\nc,10.4,5\nall,10.7,5\n",
        "k,n\na,10.33\nb,10.33\nc,10.33\nTotal 2026,31.00\n",
        "k;n\na;1.200\nb;0,5\nSumme;1.200,5\n",
        "k,n\na,\"$1,200.50\"\nb,$3\nTotal,\"$1,203.50\"\nPrinted today,\n",
        &format!("k,n\n{}all,4498500\n", lines(0..3000, |n| format!("a,{n}"))),
    ] {
        assert_mentions(&refusal(3, "t.csv", text, ""), &["--totals skip"]);
    }
}

#[test]
fn a_sum_by_chance_does_not_ask() {
    for text in [
        "id,n,name\n1,10,a\n2,20,b\n3,30,\n",
        "k,n\na,5\nb,7\nc,12\n",
        "k,n\na,5\nb,-5\n,0\n",
        "k,n\na,1\nb,1\nc,1\nd,3\n",
        "title,year\nGhost,1990\nTotal Recall,1990\n",
    ] {
        let rows = text.lines().count() - 1;
        assert_eq!(
            loaded("t.csv", text, "").row_counts(),
            [format!("t {rows}")]
        );
    }
}

#[test]
fn the_answer_about_totals_holds_for_the_tables_later_files() {
    for (answer, sum) in [("skip", "46"), ("keep", "89")] {
        let scratch = loaded(
            "t-1.csv",
            "k,n\na,5\nb,7\nTotal,12\n",
            &format!("--totals {answer}"),
        );
        for (name, text) in [
            ("t-2.csv", "k,n\nc,1\nd,30\nTotal,31\n"),
            ("t-3.csv", "k,n\ne,1\nf,2\n"),
        ] {
            scratch.write(name, text).ok(format!("load db {name}"));
        }
        assert_eq!(scratch.query("SELECT sum(n) FROM t"), [sum]);
        scratch.ok("verify db t-1.csv t-2.csv t-3.csv");
        scratch.write("other.csv", "k,n\nc,1\nd,30\nTotal,31\n");
        scratch.fails_untouched(3, "load db other.csv");
    }
}

#[test]
fn one_answer_settles_a_tables_files_and_no_others() {
    let scratch = Scratch::new();
    scratch
        .write("t-1.csv", "k,n\na,5\nb,7\nTotal,12\n")
        .write("t-2.csv", "k,n\nc,1\nd,30\nTotal,31\n")
        .write("u.csv", "firm,n\nShell,4\nTotal,9\n");
    let message = scratch.fails(3, "load db t-1.csv t-2.csv u.csv");
    scratch.paste(&message, "--totals skip");
    assert_eq!(scratch.row_counts(), ["t 4", "u 2"]);
}

#[test]
fn skipping_removes_a_row_of_totals_that_was_stored() {
    let scratch = loaded("t.csv", "k,n\na,5\nb,7\nTotal,12\n", "--totals keep");
    assert_eq!(scratch.counts("load db t.csv --totals skip"), [0, 0, 2, 1]);
    assert_mentions(&scratch.notes("load db t.csv"), &["t.csv:4:", "totals"]);
    scratch.assert_sound();
}

#[test]
fn a_row_is_stored_once_wherever_it_was_cut() {
    let whole = "k,n\na,12\na,12.25\nb,7";
    for flags in ["", "--key k --key n"] {
        let scratch = Scratch::new();
        for length in "k,n\na,12\n".len()..=whole.len() {
            scratch.write("db.csv", &whole[..length]);
            scratch.ok(format!("load db db.csv --append {flags}"));
        }
        assert_eq!(
            scratch.query("SELECT k, n + 0.0 FROM db ORDER BY 1, 2"),
            ["a|12.0", "a|12.25", "b|7.0"]
        );
        scratch.assert_sound();
    }
}

#[test]
fn a_cut_row_may_be_completed_in_the_rotated_file() {
    let rows = lines(0..30, |n| format!("a{n},25"));
    let scratch = loaded(
        "t.log",
        format!("k,n\n{rows}b,12"),
        "--append --input-format csv",
    );
    scratch.write("t.log.1", format!("k,n\n{rows}b,12345\n"));
    scratch
        .write("t.log", "k,n\nc,1\n")
        .ok("load db t.log.1 t.log --append --input-format csv");
    assert_eq!(scratch.query("SELECT n FROM t WHERE k = 'b'"), ["12345"]);
    assert_eq!(scratch.row_counts(), ["t 32"]);
}

#[test]
fn the_last_row_of_a_finished_file_stays() {
    for next in [
        "k,n\na,1\nb,12\nc,4",
        "k,n\nx,1\nb,123\n",
        "k,n\na,1\nb,345\n",
    ] {
        let scratch = loaded("t.csv", "k,n\na,1\nb,12", "--append");
        scratch.write("t.csv", next).ok("load db t.csv --append");
        assert_eq!(
            scratch.query("SELECT k FROM t WHERE n = 12"),
            ["b"],
            "{next}"
        );
    }
}

#[cfg(feature = "delta")]
#[test]
fn a_cut_row_leaves_a_delta_table_too() {
    let scratch = Scratch::new();
    for text in ["k,n\na,1\nb,12", "k,n\na,1\nb,12345\n"] {
        scratch
            .write("t.csv", text)
            .ok("load db t.csv --append --to delta");
    }
    scratch.assert_exports(r#"{"k":"a","n":1} {"k":"b","n":12345}"#);
    scratch.ok("verify db t.csv");
}

#[test]
fn skipping_leaves_out_only_rows_that_hold_the_sums() {
    let scratch = loaded("t-2.csv", "k,n\nShell,11\nBP,22\nTotal,7\n", "");
    scratch.write("t-1.csv", "k,n\nx,10\ny,3\nTotal,13\n");
    let question = scratch.fails_untouched(3, "load db t-1.csv t-2.csv");
    assert_mentions(&question, &["remove any"]);
    scratch.paste(&question, "--totals skip");
    assert_eq!(scratch.row_counts(), ["t 5"]);
    for (text, rows) in [
        ("k,n\nEni,5\nTotal,8\n", 2),
        ("k,n,year\nEni,5,2026\nTotal,9,2026\n", 2),
        ("k,n,rank\nEni,50,1\nBP,40,2\nTotal,30,3\n", 3),
        ("k,n\nEni,0\nTotal,0\n", 1),
    ] {
        let scratch = loaded("t.csv", text, "--totals skip");
        assert_eq!(scratch.row_counts(), [format!("t {rows}")], "{text}");
    }
}

#[test]
fn totals_are_found_above_remarks_and_below_subtotals() {
    let groups = lines(0..20, |n| format!("a{n},2\nb{n},3\nSubtotal,5"));
    for (rows, sum) in [
        ("x,10\ny,3\nTotal,13\nRows,2\n", "13"),
        ("x,10\ny,3\nAverage,6.5\nTotal,13\nRows,2\n", "13"),
        ("x,10\ny,3\n,13\nAverage,6.5\n", "13"),
        (
            "x,10\nEast Total,10\ny,3\nz,4\nWest Total,7\nGrand Total,17\n",
            "17",
        ),
        (&format!("{groups}Total,100\n"), "100"),
    ] {
        let text = format!("k,n\n{rows}");
        assert_mentions(&refusal(3, "t.csv", &text, ""), &["--totals skip"]);
        for first in ["skip", "keep"] {
            let scratch = loaded("t.csv", &text, &format!("--totals {first}"));
            scratch.ok("load db t.csv --totals skip");
            let sql =
                "SELECT CAST(sum(n) AS INT) FROM t WHERE k IS NULL OR k NOT IN ('Rows', 'Average')";
            assert_eq!(scratch.query(sql), [sum], "{first}: {rows}");
            scratch.assert_sound();
        }
    }
}

#[test]
fn the_answer_for_one_file_removes_no_stored_row_of_another() {
    let scratch = loaded("t-1.csv", "k,n\na,5\nb,7\nTotal,12\n", "--totals keep");
    // As a version that knew no totals left it.
    scratch.execute("UPDATE _denest_sources SET dialect = json_remove(dialect, '$.totals')");
    scratch.write("t-2.csv", "k,n\nc,1\nd,30\nTotal,31\n");
    scratch.ok("load db t-2.csv --totals skip");
    let question = scratch.fails_untouched(3, "load db t-1.csv t-2.csv");
    assert_mentions(&question, &["t-1.csv:4:", "removes 1 document"]);
    scratch.paste(&question, "'t-1.csv: --totals skip'");
    assert_eq!(scratch.row_counts(), ["t 4"]);
}
