//! `convert`. What other programs make of its output is tested in `tests/readers/`.

use std::io::{Read, Write};

use denest::{ConvertFormat, ConvertOptions, ConvertOutput, ErrorKind};
use parquet::file::reader::SerializedFileReader;

use crate::support::{Scratch, assert_mentions};

const OUTPUTS: [&str; 4] = [
    "lake --to parquet",
    "out --to csv",
    "out.xlsx --to xlsx",
    "out.sql --to postgres",
];

fn loaded(documents: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("t.jsonl", documents).ok("load db t.jsonl");
    scratch
}

fn read(scratch: &Scratch, name: &str) -> String {
    std::fs::read_to_string(scratch.path(name)).unwrap()
}

fn listing(scratch: &Scratch, folder: &str) -> Vec<String> {
    let mut names = Vec::new();
    for entry in std::fs::read_dir(scratch.path(folder)).unwrap() {
        names.push(entry.unwrap().file_name().into_string().unwrap());
    }
    names.sort();
    names
}

/// The lines of a CSV file, without their first cell.
fn without_ids(scratch: &Scratch, name: &str) -> Vec<String> {
    read(scratch, name)
        .lines()
        .map(|line| line.split_once(',').unwrap().1.to_owned())
        .collect()
}

#[test]
fn csv_spells_each_value_as_the_document_did() {
    let scratch = loaded(
        r#"{"flag":true,"mixed":true,"price":5,"id":123456789012345678901234567890,"note":""}
           {"flag":false,"mixed":1,"price":0.5,"id":9007199254740993,"note":"a,\"b\""}
           {"mixed":"x","price":1000000000000000000}"#,
    );
    assert_eq!(scratch.ok("convert db out --to csv"), "t.csv  3 rows\n");
    assert_eq!(
        without_ids(&scratch, "out/t.csv"),
        [
            "flag,mixed,price,id,note",
            r#"true,true,5,123456789012345678901234567890,"""#,
            r#"false,1,0.5,9007199254740993,"a,""b""""#,
            ",x,1000000000000000000,,"
        ]
    );
}

#[test]
fn csv_runs_no_formula_unless_it_is_verbatim() {
    let scratch = loaded(r#"{"=name":"=1+1","number":"-5"}"#);
    let notes = scratch.run("convert db out --to csv").stderr;
    assert_mentions(&notes, &["apostrophe", "t.=name"]);
    assert_eq!(
        without_ids(&scratch, "out/t.csv"),
        ["'=name,number", "'=1+1,-5"]
    );
    scratch.ok("convert db plain --to csv --verbatim");
    assert_eq!(
        without_ids(&scratch, "plain/t.csv"),
        ["=name,number", "=1+1,-5"]
    );
    scratch.fails(2, "convert db out.xlsx --to xlsx --verbatim");
}

#[test]
fn a_tables_name_cannot_lead_out_of_the_folder() {
    let scratch = Scratch::new();
    scratch
        .write("t.jsonl", r#"{"../up":[1],"É":[2],"é":[3]}"#)
        .ok("load db t.jsonl --no-map **");
    let notes = scratch.run("convert db out --to csv").stderr;
    assert_mentions(&notes, &["renamed ../up as _._up"]);
    assert_eq!(
        listing(&scratch, "out"),
        [".denest-convert", "_._up.csv", "t.csv", "É.csv", "é_2.csv"]
    );
    assert_eq!(listing(&scratch, ""), ["db", "out", "t.jsonl"]);
}

#[test]
fn named_tables_and_views_are_converted_once_each() {
    let scratch = loaded(r#"{"id":1,"customer":{"vip":true},"tags":["a"]}"#);
    scratch.ok("views db");
    assert_eq!(
        scratch.ok("convert db out --to csv TAGS t_flat tags"),
        "tags.csv    1 row\nt_flat.csv  1 row\n"
    );
    assert_eq!(
        without_ids(&scratch, "out/t_flat.csv"),
        ["id,customer_vip", "1,true"]
    );
    let message = scratch.fails(1, "convert db other --to csv tag");
    assert_mentions(&message, &["there is no table tag", "tags"]);
    let message = scratch.fails(1, "convert out other --to csv");
    assert_mentions(&message, &["nor a folder of tables that denest wrote"]);
}

#[test]
fn an_earlier_output_is_replaced_only_on_request() {
    let scratch = loaded(r#"{"id":1,"tags":["a"]}"#);
    for output in OUTPUTS {
        scratch.ok(format!("convert db {output}"));
        let question = scratch.fails(3, format!("convert db {output} tags"));
        assert_mentions(&scratch.paste(&question, "--replace"), &["tags"]);
    }
    assert_eq!(listing(&scratch, "out"), [".denest-convert", "tags.csv"]);
    assert!(!read(&scratch, "out.sql").contains("CREATE TABLE \"t\""));
}

#[test]
fn nothing_else_is_ever_replaced() {
    let scratch = loaded(r#"{"id":1}"#);
    scratch.ok("convert db out --to csv");
    scratch
        .write("out/mine.csv", "mine")
        .write("inputs/t.csv", "mine");
    std::fs::copy(scratch.path("db"), scratch.path("copy.sql")).unwrap();
    std::fs::hard_link(scratch.path("db"), scratch.path("same.xlsx")).unwrap();
    let before = (
        listing(&scratch, ""),
        std::fs::read(scratch.path("db")).unwrap(),
    );
    for output in OUTPUTS {
        let format = output.split_once(' ').unwrap().1;
        for target in
            "db out/../db db-journal db-wal same.xlsx copy.sql t.jsonl out inputs . no/out"
                .split(' ')
        {
            let message = scratch.fails(1, format!("convert db {target} {format} --replace"));
            assert_mentions(&message, &[&format!("error: {target}: ")]);
        }
    }
    assert!(
        before
            == (
                listing(&scratch, ""),
                std::fs::read(scratch.path("db")).unwrap()
            )
    );
    assert_eq!(read(&scratch, "out/mine.csv"), "mine");
    assert_eq!(read(&scratch, "inputs/t.csv"), "mine");
}

#[test]
fn a_failure_leaves_the_earlier_output_and_nothing_else() {
    let scratch = loaded(r#"{"id":1,"tags":["a"]}"#);
    for output in OUTPUTS {
        scratch.ok(format!("convert db {output}"));
    }
    let state = || {
        (
            listing(&scratch, ""),
            read(&scratch, "out/t.csv"),
            read(&scratch, "out.sql"),
        )
    };
    let before = state();
    scratch.execute("UPDATE t SET id = 2; UPDATE tags SET value = CAST(x'ff' AS TEXT)");
    for output in OUTPUTS {
        let message = scratch.fails(1, format!("convert db {output} --replace"));
        assert_mentions(
            &message,
            &["tags.value holds text that is not UTF-8, in row 1"],
        );
        scratch.fails(1, format!("convert db new-{output}"));
    }
    assert_eq!(state(), before);
}

#[test]
fn a_workbook_has_text_where_a_cell_would_change_the_value() {
    let scratch = loaded(r#"{"id":1234567890123456789,"v":"=1+1","n":42}"#);
    scratch.ok("convert db out.xlsx --to xlsx");
    let file = std::fs::File::open(scratch.path("out.xlsx")).unwrap();
    let mut archive = zip::ZipArchive::new(file).unwrap();
    let mut xml = String::new();
    for name in ["xl/worksheets/sheet1.xml", "xl/sharedStrings.xml"] {
        archive
            .by_name(name)
            .unwrap()
            .read_to_string(&mut xml)
            .unwrap();
    }
    assert_mentions(
        &xml,
        &["<t>1234567890123456789</t>", "<t>=1+1</t>", "<v>42</v>"],
    );
    assert!(!xml.contains("<f>"));
}

#[test]
fn parquet_has_one_type_a_column() {
    let scratch = loaded(r#"{"price":1.5,"paid":true} {"price":2} {"price":"n/a"}"#);
    assert_mentions(
        &scratch.run("convert db lake --to parquet").stderr,
        &["t.price__text"],
    );
    let file = std::fs::File::open(scratch.path("lake/t/part-0.parquet")).unwrap();
    let mut rows = Vec::new();
    for row in SerializedFileReader::new(file).unwrap() {
        rows.push(
            row.unwrap()
                .to_string()
                .split_once(", ")
                .unwrap()
                .1
                .to_owned(),
        );
    }
    assert_eq!(
        rows,
        [
            "price: 1.5, price__text: null, paid: true}",
            "price: 2.0, price__text: null, paid: null}",
            "price: null, price__text: \"n/a\", paid: null}"
        ]
    );
}

#[test]
fn only_a_script_goes_to_standard_output() {
    let scratch = loaded(r#"{"xmin":1.5,"v":"\\.\n\u0000","tags":[true]}"#);
    let output = scratch.run("convert db - --to postgres");
    assert_mentions(
        &output.stdout,
        &[
            "\\set ON_ERROR_STOP on",
            "\"_xmin\" double precision",
            "\t1.5\t\\\\.\\n\u{fffd}\n\\.\n",
            "ALTER TABLE \"tags\" ADD FOREIGN KEY (\"__parent_id__\") REFERENCES \"t\" (\"__id__\");",
        ],
    );
    assert!(output.stdout.ends_with("COMMIT;\n"));
    assert_mentions(&output.stderr, &["t.xmin as _xmin", "NUL"]);
    scratch.fails(2, "convert db - --to csv");
    assert_mentions(
        &scratch.ok("schema db --format sql"),
        &["SQLite", "--to postgres"],
    );
}

/// Acts at the first byte of a script, when no row has been written yet.
struct Interfering<F>(Option<F>, Vec<u8>);

impl<F: FnOnce()> Write for Interfering<F> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        if let Some(act) = self.0.take() {
            act();
        }
        self.1.write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

fn script_options() -> ConvertOptions {
    ConvertOptions {
        format: ConvertFormat::Postgres,
        ..ConvertOptions::default()
    }
}

#[test]
fn all_tables_come_from_one_snapshot() {
    let scratch = loaded(r#"{"id":1,"tags":["a","b"]}"#);
    scratch.query("PRAGMA journal_mode = WAL");
    let mut out = Interfering(Some(|| scratch.execute("DELETE FROM tags")), Vec::new());
    let output = ConvertOutput::Stream(&mut out);
    let converted = denest::convert(&scratch.connection(), output, &script_options()).unwrap();
    assert_eq!(converted.tables[1].rows, 2);
    assert_eq!(scratch.query("SELECT count(*) FROM tags"), ["0"]);
}

#[test]
fn a_cancelled_script_ends_in_an_error_and_no_commit() {
    let scratch = loaded(&"{\"id\":1}\n".repeat(3000));
    let options = script_options();
    let flag = options.monitor.cancel_flag();
    let cancel = || flag.store(true, std::sync::atomic::Ordering::Relaxed);
    let mut out = Interfering(Some(cancel), Vec::new());
    let result = denest::convert(
        &scratch.connection(),
        ConvertOutput::Stream(&mut out),
        &options,
    );
    assert_eq!(result.unwrap_err().kind(), ErrorKind::Interrupted);
    let script = String::from_utf8(out.1).unwrap();
    assert!(script.contains("\n\\.\nDO $$BEGIN RAISE") && !script.contains("COMMIT"));
}

fn in_a_lake(documents: &str, flags: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("t.jsonl", documents);
    scratch.ok(format!("load folder t.jsonl --to parquet{flags}"));
    scratch
}

#[test]
fn a_lakes_column_and_its_siblings_are_one_column() {
    let scratch = in_a_lake(r#"{"v":5,"l":[1]} {"v":0.5} {"v":"n/a"} {"v":true}"#, "");
    for output in OUTPUTS {
        scratch.ok(format!("convert folder {output}"));
    }
    assert_eq!(
        without_ids(&scratch, "out/t.csv"),
        ["v", "5", "0.5", "n/a", "true"]
    );
    assert_mentions(&read(&scratch, "out/l.csv"), &["__root_id__"]);
    let script = read(&scratch, "out.sql");
    assert!(script.contains("REFERENCES \"t\" (\"__id__\");") && !script.contains("__shape__"));
}

#[test]
fn a_lakes_detected_timestamps_are_text_on_request() {
    let document = r#"{"found":"2026-03-01T10:00:00.000000001+01:00","asked":1772359200}"#;
    let scratch = in_a_lake(document, " --type asked=timestamp:s");
    assert_mentions(
        &scratch.ok("convert folder - --to postgres"),
        &["\"found\" timestamptz", "\"asked\" timestamptz"],
    );
    assert_mentions(
        &scratch.ok("convert folder - --to postgres --dates text"),
        &[
            "\"found\" text",
            "\"asked\" timestamptz",
            "2026-03-01T09:00:00.000000001+00:00",
        ],
    );
}

#[test]
fn no_output_goes_into_the_lake() {
    let scratch = in_a_lake(r#"{"id":1}"#, "");
    for target in ["folder", "folder/t", "folder/t/new", "folder/_denest/new"] {
        scratch.fails(1, format!("convert folder {target} --to parquet --replace"));
    }
    scratch.ok("verify folder");
}
