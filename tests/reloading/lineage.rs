//! `--lineage`: a root row names the load, the time and the source of its present version.

use std::collections::BTreeMap;

use jiff::Timestamp;
use parquet::record::Field;

use crate::support::{Scratch, assert_mentions};

const DESTINATIONS: &[&str] = &[
    "",
    "--ids integer",
    "--to parquet",
    #[cfg(feature = "delta")]
    "--to delta",
];

const FIRST: &str = "{\"id\":1,\"v\":1,\"t\":[1],\"m\":{}}\n{\"id\":2,\"v\":1,\"t\":[2],\"x\":0}\n";
const SECOND: &str = "{\"id\":1,\"v\":1,\"t\":[1],\"m\":{}}\n{\"id\":2,\"v\":2,\"t\":[2],\"x\":0}\n{\"id\":3,\"v\":1}\n";

/// For each `id` its load, time and source, as a reader other than denest finds them.
fn lineage(scratch: &Scratch) -> BTreeMap<i64, (i64, Timestamp, String)> {
    let mut found = BTreeMap::new();
    if scratch.path("db").is_file() {
        for row in scratch.query("SELECT id, __load__, __loaded_at__, __source__ FROM docs") {
            let cells = Vec::from_iter(row.split('|'));
            assert_eq!(cells[2].len(), "2026-03-01T10:00:00.123456Z".len(), "{row}");
            let stamp = (
                cells[1].parse().unwrap(),
                cells[2].parse().unwrap(),
                cells[3].into(),
            );
            found.insert(cells[0].parse().unwrap(), stamp);
        }
        return found;
    }
    let [ids, loads, times, sources] = ["id", "__load__", "__loaded_at__", "__source__"]
        .map(|name| scratch.lake_column("docs", name));
    for row in ids.into_iter().zip(loads).zip(times).zip(sources) {
        let (
            ((Field::Long(id), Field::Long(load)), Field::TimestampMicros(at)),
            Field::Str(source),
        ) = row
        else {
            panic!("{row:?}");
        };
        found.insert(id, (load, Timestamp::from_microsecond(at).unwrap(), source));
    }
    found
}

/// Each time is also the one that the log has for its load.
#[track_caller]
fn assert_brought_by(scratch: &Scratch, expected: &[(i64, &str)]) {
    let log = scratch.report("log db");
    let log = log.get("loads").unwrap_or(&log).as_array().unwrap();
    let found = lineage(scratch);
    for (load, at, _) in found.values() {
        let record = log.iter().find(|record| record["load"] == *load).unwrap();
        assert_eq!(
            record["at"].as_str().unwrap().parse::<Timestamp>().unwrap(),
            *at
        );
    }
    let found = found
        .values()
        .map(|(load, _, source)| (*load, source.rsplit('/').next().unwrap()));
    assert_eq!(Vec::from_iter(found), expected);
    scratch.ok("verify db");
}

fn loaded_twice(flags: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("a.jsonl", FIRST).write("b.jsonl", SECOND);
    scratch.ok(format!("load db a.jsonl --table docs --key id {flags}"));
    let mode = if flags.contains("parquet") {
        "--replace"
    } else {
        ""
    };
    assert_eq!(
        scratch.counts(format!("load db b.jsonl --table docs {mode}")),
        [1, 1, 1, 0]
    );
    scratch
}

const AFTER_TWO: [(i64, &str); 3] = [(1, "a.jsonl"), (2, "b.jsonl"), (2, "b.jsonl")];

#[test]
fn only_a_new_version_gets_a_new_lineage() {
    for flags in DESTINATIONS {
        let scratch = loaded_twice(&format!("--lineage {flags}"));
        assert_brought_by(&scratch, &AFTER_TWO);
        let before = lineage(&scratch);
        assert!(before[&1].1 < before[&2].1);
        scratch.assert_exports(SECOND);
        scratch.ok("rebuild db docs --flatten ** --hash sha256");
        assert_eq!(lineage(&scratch), before, "{flags}");
        let load = scratch.report("rebuild db docs --exclude x")["load"]
            .as_i64()
            .unwrap();
        assert_brought_by(&scratch, &[AFTER_TWO[0], (load, "b.jsonl"), AFTER_TWO[2]]);
    }
}

#[test]
fn a_stored_table_gets_it_from_the_log_and_keeps_its_ids() {
    for flags in DESTINATIONS
        .iter()
        .filter(|flags| !flags.contains("parquet"))
    {
        let scratch = loaded_twice(flags);
        let asked = scratch.fails(3, "load db b.jsonl --lineage");
        scratch.paste(&asked, "rebuild");
        assert_brought_by(&scratch, &AFTER_TWO);
    }
    let ids =
        |flags| loaded_twice(flags).query("SELECT __id__ FROM docs UNION ALL SELECT __id__ FROM t");
    assert_eq!(ids("--lineage"), ids(""));
}

#[test]
fn a_repair_a_move_a_first_key_and_a_late_map_keep_it() {
    for flags in ["", "--ids integer"] {
        let scratch = Scratch::new();
        scratch.write("in/docs.jsonl", FIRST);
        scratch.ok(format!("load db in/docs.jsonl --lineage {flags}"));
        let before = lineage(&scratch);
        std::fs::rename(scratch.path("in"), scratch.path("moved")).unwrap();
        scratch.ok("load db moved/docs.jsonl");
        scratch.execute("DELETE FROM t; UPDATE docs SET __load__ = 9");
        assert_eq!(
            scratch.counts("load db moved/docs.jsonl --repair"),
            [0, 2, 0, 0]
        );
        assert_eq!(lineage(&scratch), before);

        let days = (1..29).map(|day| format!("\"2026-01-{day:02}\":{day}"));
        scratch.write(
            "more.jsonl",
            format!("{{\"id\":3,\"m\":{{{}}}}}", Vec::from_iter(days).join(",")),
        );
        scratch.ok("load db more.jsonl --table docs --key id");
        scratch.ok("rebuild db docs");
        let mut after = lineage(&scratch);
        assert_eq!(after.remove(&3).unwrap().2, "more.jsonl");
        assert_eq!(after, before);
        scratch.assert_sound();
    }
}

#[cfg(feature = "delta")]
#[test]
fn delta_keeps_it_through_a_repair_and_a_new_type() {
    let scratch = loaded_twice("--lineage --to delta");
    let before = lineage(&scratch);
    for file in scratch.table_files("t") {
        std::fs::remove_file(file).unwrap();
    }
    std::fs::remove_dir_all(scratch.path("db/t")).unwrap();
    assert_eq!(scratch.counts("load db b.jsonl --repair"), [0, 2, 1, 0]);
    assert_eq!(lineage(&scratch), before);

    let texts: String = (10..40)
        .map(|id| format!("{{\"id\":{id},\"v\":\"text\"}}\n"))
        .collect();
    scratch.write("c.jsonl", texts);
    let load = scratch.report("load db c.jsonl --table docs")["load"]
        .as_i64()
        .unwrap();
    assert!(matches!(
        scratch.lake_column("docs", "v")[0],
        Field::Str(_) | Field::Null
    ));
    assert_brought_by(
        &scratch,
        &[&AFTER_TWO[..], &[(load, "c.jsonl"); 30]].concat(),
    );
}

#[cfg(feature = "delta")]
#[test]
fn a_cluster_gives_the_same() {
    let scratch = Scratch::new();
    scratch.write("a.jsonl", FIRST).write("b.jsonl", SECOND);
    for load in [
        "a.jsonl --table=docs --key=id --lineage",
        "b.jsonl --table=docs",
    ] {
        crate::in_process::load_on_cluster(&scratch, "db", load).unwrap();
    }
    assert_brought_by(&scratch, &AFTER_TWO);
    let before = lineage(&scratch);
    scratch.ok("rebuild db docs --flatten **");
    assert_eq!(lineage(&scratch), before);
}

#[test]
fn a_field_of_the_same_name_gives_way_and_a_stream_has_no_source() {
    let scratch = Scratch::new();
    let document = r#"{"__source__":"own","big":12345678901234567890.5}"#;
    scratch.pipe(document, "load db - --table docs --lineage");
    scratch.pipe(document, "load db - --table plain");
    assert_eq!(
        scratch.query("SELECT __load__, __source__, __source___2 FROM docs"),
        ["1|NULL|own"]
    );
    assert_eq!(scratch.query("SELECT __source__ FROM plain"), ["own"]);
    assert_eq!(scratch.ok("export db docs").trim(), document);
}

#[test]
fn a_huge_document_has_it_and_is_verified() {
    let scratch = Scratch::new();
    scratch.write(
        "docs.jsonl",
        format!("{{\"id\":1,\"t\":[{}1]}}", "1,".repeat(151_000)),
    );
    scratch.ok("load db docs.jsonl --lineage --ids integer");
    assert_brought_by(&scratch, &[(1, "docs.jsonl")]);
}

#[test]
fn commands_with_no_destination_give_it() {
    let scratch = Scratch::new();
    scratch.write("docs.jsonl", FIRST);
    for command in ["rows", "flatten --format jsonl"] {
        let printed = scratch.ok(format!("{command} docs.jsonl --lineage"));
        let first = printed.lines().next().unwrap();
        assert_mentions(
            first,
            &[
                r#""__load__":1,"__loaded_at__":"2"#,
                r#"Z","__source__":"docs.jsonl"}"#,
            ],
        );
    }
    scratch.ok("load db docs.jsonl --lineage");
    let script = scratch.ok("convert db - --to postgres");
    assert_mentions(
        &script.to_lowercase(),
        &["\"__loaded_at__\" timestamptz", "\"__load__\" bigint"],
    );
}
