//! `--partition-by`. `conformance.rs` covers re-loads, and `tests/readers` what other programs make of the folders.

use std::collections::BTreeMap;

use parquet::file::reader::{FileReader, SerializedFileReader};

use crate::checks::{lines, numbered};
use crate::support::{Scratch, assert_mentions};

pub const FORMATS: &[&str] = &[
    "parquet",
    #[cfg(feature = "delta")]
    "delta",
];

fn loaded(format: &str, documents: &str, flags: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.load("t.jsonl", documents, &format!("--to {format} {flags}"));
    scratch.assert_exports(documents);
    scratch.ok("verify db t.jsonl");
    scratch
}

impl Scratch {
    /// Each folder that has files of a table, with its number of rows.
    pub fn partitions(&self, table: &str) -> Vec<String> {
        let mut counts = BTreeMap::new();
        for file in self.table_files(table) {
            let folder = file.parent().unwrap().file_name().unwrap();
            let reader = SerializedFileReader::new(std::fs::File::open(&file).unwrap()).unwrap();
            *counts.entry(folder.display().to_string()).or_insert(0) +=
                reader.metadata().file_metadata().num_rows();
        }
        Vec::from_iter(counts.iter().map(|(name, rows)| format!("{name} {rows}")))
    }
}

#[test]
fn children_are_in_the_partition_of_their_document() {
    let documents =
        std::fs::read_to_string(crate::support::fixture("cases/70-lake-partitions.jsonl")).unwrap();
    for format in FORMATS {
        let scratch = loaded(format, &documents, "--partition-by day");
        assert_eq!(
            scratch.partitions("t"),
            ["day=2026-03-01 2", "day=2026-03-02 1"]
        );
        assert_eq!(scratch.partitions("cars"), ["day=2026-03-01 2"]);
    }
}

#[test]
fn any_value_has_a_folder_of_its_own_and_comes_back() {
    let values = [
        r#""a/b""#,
        r#""..""#,
        r#""a%2Fb""#,
        r#""é =""#,
        "null",
        r#""""#,
        "7",
    ];
    let documents = lines(values.map(|value| format!(r#"{{"at":{{"k":{value}}}}}"#))) + "{}\n";
    for format in FORMATS {
        let scratch = loaded(format, &documents, "--partition-by at.k");
        let folders = [
            ".. 1",
            "7 1",
            "__HIVE_DEFAULT_PARTITION__ 3",
            "a%252Fb 1",
            "a%2Fb 1",
            "é%20%3D 1",
        ];
        assert_eq!(
            scratch.partitions("t"),
            folders.map(|end| format!("at_k={end}"))
        );
    }
}

#[test]
fn days_and_months_are_those_of_utc() {
    let times = [
        "2026-02-28T23:30:00-01:00",
        "2026-03-01T00:30:00+01:00",
        "2026-03-02",
    ];
    let documents = lines(times.map(|time| format!(r#"{{"at":"{time}"}}"#)));
    for format in FORMATS {
        let days = loaded(format, &documents, "--partition-by at=day").partitions("t");
        assert_eq!(
            days,
            [
                "at_day=2026-02-28 1",
                "at_day=2026-03-01 1",
                "at_day=2026-03-02 1"
            ]
        );
        let months = loaded(format, &documents, "--partition-by at=month").partitions("t");
        assert_eq!(months, ["at_month=2026-02 1", "at_month=2026-03 2"]);
        let epochs = loaded(
            format,
            "{\"at\":1772359200000}\n",
            "--partition-by at=day --type at=timestamp:ms",
        );
        assert_eq!(epochs.partitions("t"), ["at_day=2026-03-01 1"]);
    }
}

#[test]
fn what_cannot_be_a_partition_is_refused_and_nothing_is_written() {
    let scratch = Scratch::new();
    let long = "x".repeat(300);
    scratch.write(
        "t.jsonl",
        numbered(
            0..1500,
            &format!(r#"{{"id":#,"list":[1],"text":"{long}"}}"#),
        ),
    );
    for format in FORMATS {
        for (rule, status, said) in [
            ("id", 1, "more than 1000 partitions"),
            ("list", 1, "t.jsonl:1"),
            ("text", 1, "too long"),
            ("text=day", 1, "not a date"),
            ("text=year", 2, "day|month"),
            ("missing", 2, "no document has missing"),
        ] {
            let message = scratch.refuses(
                status,
                format!("load db t.jsonl --to {format} --partition-by {rule}"),
            );
            assert_mentions(&message, &[said]);
        }
    }
    let message = scratch.refuses(2, "load db t.jsonl --partition-by id");
    assert_mentions(&message, &["--to parquet"]);
}

#[test]
fn a_rebuild_adds_changes_and_drops_partitions() {
    let documents = numbered(1..3, r#"{"id":#,"gate":"north","cars":[#]}"#);
    for format in FORMATS {
        let scratch = loaded(format, &documents, "");
        for (flags, folders) in [
            ("--partition-by gate", &["gate=north 2"][..]),
            ("--partition-by id", &["id=1 1", "id=2 1"]),
            ("", &["cars 2"]),
        ] {
            scratch.ok(format!("rebuild db t {flags}"));
            assert_eq!(scratch.partitions("cars"), folders);
            scratch.assert_exports(&documents);
            scratch.ok("verify db t.jsonl");
        }
    }
}

#[test]
fn each_table_of_a_family_has_the_partitions() {
    let documents = lines([r#"{"type":"a","day":1}"#, r#"{"type":"b","day":2}"#]);
    for format in FORMATS {
        let scratch = Scratch::new();
        scratch.load(
            "t.jsonl",
            &documents,
            &format!("--to {format} --table-by type --partition-by day"),
        );
        assert_eq!(scratch.partitions("a"), ["day=1 1"]);
        assert_eq!(scratch.partitions("b"), ["day=2 1"]);
    }
}

#[test]
fn a_masked_value_is_in_no_name() {
    for format in FORMATS {
        let scratch = Scratch::new();
        scratch.write("t.jsonl", r#"{"mail":"ann@example.org","list":[1]}"#);
        let mut load = scratch.command(format!(
            "load db t.jsonl --to {format} --partition-by mail --mask mail"
        ));
        assert!(
            load.env("DENEST_MASK_KEY", "a long enough key")
                .output()
                .unwrap()
                .status
                .success()
        );
        assert!(scratch.partitions("list")[0].starts_with("mail="));
        for (path, content) in crate::lake_rows::files_below(&scratch.path("db")) {
            let all = format!("{} {}", path.display(), String::from_utf8_lossy(&content));
            assert!(!all.contains("example.org"), "{}", path.display());
        }
    }
}

#[test]
fn excluding_the_field_later_leaves_no_parquet_folder_and_a_note_for_delta() {
    for &format in FORMATS {
        let scratch = loaded(
            format,
            "{\"id\":1,\"town\":\"Ely\"}\n",
            "--partition-by town",
        );
        let notes = scratch.notes("rebuild db t --exclude town");
        assert_eq!(notes.contains("names of folders"), format == "delta");
        assert_eq!(scratch.path("db/t/town=Ely").exists(), format == "delta");
    }
}

#[cfg(feature = "delta")]
#[test]
fn a_document_moves_with_its_value_and_a_restore_moves_it_back() {
    let documents = numbered(1..4, r#"{"id":#,"gate":"a/b","cars":[#]}"#);
    let scratch = loaded("delta", &documents, "--key id --partition-by gate");
    assert_eq!(
        scratch.load(
            "fix.jsonl",
            r#"{"id":2,"gate":"c","cars":[2,2]}"#,
            "--table t"
        ),
        [0, 1, 0, 0]
    );
    assert_eq!(scratch.partitions("cars"), ["gate=a%2Fb 2", "gate=c 2"]);
    scratch.ok("restore db --as-of 1");
    assert_eq!(scratch.partitions("cars"), ["gate=a%2Fb 3"]);
    scratch.assert_exports(&documents);
    scratch.ok("verify db");
}

#[cfg(feature = "delta")]
#[test]
fn a_value_of_another_type_is_refused_with_a_rebuild_that_works() {
    let scratch = loaded(
        "delta",
        "{\"id\":1,\"gate\":7}\n",
        "--key id --partition-by gate",
    );
    scratch.write("more.jsonl", r#"{"id":2,"gate":"north"}"#);
    let message = scratch.refuses(1, "load db more.jsonl --table t");
    let flags = "--partition-by gate";
    assert_mentions(&message, &["more.jsonl:1", "--type gate=text", flags]);
    scratch.ok(format!("rebuild db t --type gate=text {flags}"));
    scratch.ok("load db more.jsonl --table t");
    assert_eq!(scratch.partitions("t"), ["gate=7 1", "gate=north 1"]);
}

#[cfg(feature = "delta")]
#[test]
fn a_cluster_partitions_moves_and_refuses_like_one_machine() {
    use crate::in_process::load_on_cluster;
    let scratch = Scratch::new();
    scratch.write("rules", "key = ['id']\npartition-by = 'gate'");
    let load = |documents: String| {
        scratch.write("t.jsonl", documents);
        load_on_cluster(&scratch, "db", "--rules=rules --table=t t.jsonl")
    };
    load(numbered(0..30, r#"{"id":#,"gate":"a/b","cars":[#]}"#)).unwrap();
    load(numbered(20..40, r#"{"id":#,"gate":null,"cars":[#,#]}"#)).unwrap();
    scratch.load(
        "fix.jsonl",
        r#"{"id":25,"gate":"c","cars":[1]}"#,
        "--table t",
    );
    let folders = [
        "gate=__HIVE_DEFAULT_PARTITION__ 38",
        "gate=a%2Fb 20",
        "gate=c 1",
    ];
    assert_eq!(scratch.partitions("cars"), folders);
    let error = load(numbered(100..1200, r#"{"id":#,"gate":"g#"}"#)).unwrap_err();
    assert_mentions(&error.to_string(), &["more than 1000 partitions"]);
    assert_eq!(scratch.partitions("cars"), folders);
    scratch.ok("verify db");
}
