//! `<table>_versions`, and `--history` over several files.

use crate::support::Scratch;

/// Each is the day of its position, from 1.
fn loaded(days: &[&str], flags: &str) -> Scratch {
    let scratch = Scratch::new();
    std::fs::create_dir(scratch.path("in")).unwrap();
    for (text, day) in days.iter().zip(1..) {
        scratch.write(&format!("in/t-2025-05-0{day}.json"), text);
    }
    scratch.ok(format!("load db in {flags}"));
    scratch
}

/// The current versions have the root table's values, and the exported documents.
#[track_caller]
fn assert_current_is_root(scratch: &Scratch) {
    let names = "SELECT '\"' || replace(name, '\"', '\"\"') || '\"' FROM pragma_table_info('t')
                 WHERE name = '__id__' OR name NOT GLOB '__*__'";
    let columns = scratch.query(names).join(", ");
    let sorted =
        |from: &str| scratch.query(&format!("SELECT {columns} FROM {from} ORDER BY __id__"));
    assert_eq!(sorted("t_versions WHERE valid_to IS NULL"), sorted("t"));
    let mut kept = scratch.query("SELECT json FROM t_versions WHERE valid_to IS NULL");
    let mut exported = Vec::from_iter(scratch.ok("export db t").lines().map(str::to_owned));
    kept.sort();
    exported.sort();
    assert_eq!(kept, exported);
}

const GROWING: [&str; 3] = [
    r#"{"id":1,"acres":10,"by":{"name":"Al"}} {"id":2,"acres":5}"#,
    r#"{"id":1,"acres":40,"by":{"name":"Al"}} {"id":2,"acres":5}"#,
    r#"{"id":1,"acres":90,"by":{"name":"Bo"},"out":true}"#,
];

#[test]
fn one_select_shows_how_a_document_grew() {
    for flags in ["", "--key id", "--key id --ids integer", "--ids integer"] {
        let scratch = loaded(&GROWING, &format!("--snapshots {flags}"));
        let growth =
            "SELECT id, acres, out, valid_from, valid_to FROM t_versions ORDER BY id, valid_from";
        let expected = "SELECT * FROM (VALUES (1, 10, NULL, '2025-05-01', '2025-05-02'), (1, 40, NULL, '2025-05-02', '2025-05-03'),
                        (1, 90, 1, '2025-05-03', NULL), (2, 5, NULL, '2025-05-01', '2025-05-03'))";
        assert_eq!(scratch.query(growth), scratch.query(expected), "{flags}");
        assert_current_is_root(&scratch);
        let plan = scratch
            .query("EXPLAIN QUERY PLAN SELECT * FROM t_versions WHERE id = 1 ORDER BY valid_from")
            .join("\n");
        assert_eq!(plan.matches("_by_key (key_1=?)").count(), 2, "{plan}");
        assert!(!plan.contains("SCAN v"), "{plan}");
    }
}

#[test]
fn values_have_the_form_of_the_root_table() {
    let day = |hour: u32| {
        format!(
            r#"{{"_id":{{"$oid":"5f1d7f3e9b1e8a3d4c2b1a09"}},"at":"2025-05-01T0{hour}:00:00+02:00","n":"{hour}","a\"b":1,"it's":"é\n",
            "big":123456789012345678901234567890,"xy":[1.5,{hour}.5],"raw":{{"a":[1]}},"mixed":{{"a":1}}}} {{"_id":"b","mixed":2}}"#
        )
    };
    let flags = "--snapshots --type at=timestamp --type n=integer --spread xy --keep-json raw";
    let scratch = loaded(&[&day(3), &day(4)], flags);
    assert_current_is_root(&scratch);
    assert_eq!(
        scratch.query("SELECT at, typeof(n), xy_1 FROM t_versions WHERE valid_to NOT NULL"),
        ["2025-05-01T01:00:00+00:00|integer|3.5"]
    );
}

#[test]
fn the_view_follows_rebuilds_renames_and_purges() {
    for flags in ["--key id", "--key id --ids integer"] {
        let scratch = loaded(&GROWING, &format!("--snapshots {flags}"));
        scratch.ok("rebuild db t --flatten by --rename acres=size --type acres=text");
        assert_current_is_root(&scratch);
        assert_eq!(
            scratch.query("SELECT size, typeof(size), by_name FROM t_versions WHERE id = 1 ORDER BY valid_from"),
            ["10|text|Al", "40|text|Al", "90|text|Bo"]
        );
        scratch.ok("rebuild db t --exclude acres");
        assert_current_is_root(&scratch);
        let file = std::fs::read(scratch.path("db")).unwrap();
        for trace in [r#""acres":40"#, r#""acres":90"#, r#":"40""#, r#":"90""#] {
            assert!(!String::from_utf8_lossy(&file).contains(trace), "{trace}");
        }
    }
}

#[test]
fn a_masked_key_leaves_no_clear_value_in_the_index() {
    let scratch = loaded(
        &[
            r#"{"mail":"ada@x.org","n":1}"#,
            r#"{"mail":"ada@x.org","n":2}"#,
        ],
        "--snapshots --key mail",
    );
    let mut rebuild = scratch.command("rebuild db t --mask mail");
    assert!(
        rebuild
            .env("DENEST_MASK_KEY", "secret")
            .output()
            .unwrap()
            .status
            .success()
    );
    assert_current_is_root(&scratch);
    assert_eq!(
        scratch.query("SELECT count(DISTINCT mail) FROM t_versions"),
        ["1"]
    );
    let file = std::fs::read(scratch.path("db")).unwrap();
    assert!(!String::from_utf8_lossy(&file).contains("ada@x.org"));
}

#[test]
fn its_names_clash_with_nothing() {
    let scratch = Scratch::new();
    scratch.execute("CREATE TABLE t_versions (mine)");
    scratch.load(
        "t.json",
        r#"{"id":1,"json":"a","valid_to":"b"}"#,
        "--history",
    );
    let select = "SELECT json_2, valid_to_2, json ->> 'id', valid_to IS NULL FROM t_versions_2";
    assert_eq!(scratch.query(select), ["a|b|1|1"]);
    scratch.execute("DROP VIEW t_versions_2");
    scratch.ok("load db t.json");
    assert_eq!(scratch.query(select), ["a|b|1|1"]);
    assert_eq!(scratch.query("SELECT count(mine) FROM t_versions"), ["0"]);
}

#[test]
fn a_history_that_starts_late_has_the_stored_documents() {
    let scratch = Scratch::new();
    scratch.load("t.json", GROWING[0], "");
    scratch.load("t.json", GROWING[1], "--history --as-of 2025-05-02");
    assert_current_is_root(&scratch);
    assert_eq!(
        scratch.query("SELECT DISTINCT valid_from FROM t_versions"),
        ["2025-05-02"]
    );
    scratch.execute("DELETE FROM t WHERE id = 2");
    scratch.load("t.json", GROWING[2], "");
    assert_current_is_root(&scratch);
}

#[test]
fn history_over_several_files_keeps_every_version_once() {
    let scratch = loaded(&GROWING, "--key id --history");
    let sizes = || scratch.query("SELECT acres FROM t_versions WHERE id = 1");
    assert_eq!(sizes(), ["10", "40", "90"]);
    scratch.ok("load db in");
    assert_eq!(sizes(), ["10", "40", "90"]);
    scratch
        .write("in/t-2025-05-04.json", GROWING[2])
        .write("in/t-2025-05-05.json", GROWING[0]);
    scratch.write("in/t-2025-05-06.json", r#"{"id":1,"acres":99}"#);
    for _ in 0..2 {
        scratch.ok("load db in");
        assert_eq!(sizes(), ["10", "40", "90", "10", "99"]);
    }
    assert_eq!(
        scratch.query("SELECT count(*) FROM t_versions WHERE id = 2"),
        ["1"]
    );
    assert_eq!(scratch.ok("export db --as-of 1").lines().count(), 2);
    assert_current_is_root(&scratch);
}
