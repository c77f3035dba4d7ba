//! `restore`. `restore_sequences.rs` has random loads around it.

use crate::checks::numbered;
use crate::exclusions::files_with;
use crate::support::{Scratch, assert_mentions, available, fixture, json};

pub const DESTINATIONS: &[&str] = &[
    "--history",
    "--history --ids integer",
    "--history --to postgres",
    "--history --ids integer --to postgres",
    #[cfg(feature = "delta")]
    "--to delta",
];

const GOOD: &str = r#"{"id":1,"t":[1e400,"\ud800"]} {"id":2,"t":["a"]} {"id":3,"t":[]}"#;
const BAD: &str = r#"{"id":1,"t":[]} {"id":3,"t":[]} {"id":4,"t":["b"]}"#;

fn after_bad_load(flags: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.load("docs.json", GOOD, flags);
    scratch.load("docs.json", BAD, "--sync");
    scratch
}

#[test]
fn a_restore_is_a_load_that_can_be_tried_and_undone() {
    for flags in available(DESTINATIONS) {
        for key in ["", "--key id"] {
            let scratch = after_bad_load(&format!("{flags} {key}"));
            let before = scratch.database_bytes();
            assert_eq!(
                scratch.counts("restore db --as-of 1 --dry-run"),
                [1, 1, 1, 1]
            );
            let shown = scratch.ok("restore db --as-of 1 --dry-run");
            assert_mentions(&shown, &["docs id=1: t", "docs id=2", "docs id=4"]);
            assert!(scratch.database_bytes() == before);
            assert_eq!(scratch.counts("restore db --as-of 1"), [1, 1, 1, 1]);
            scratch.assert_exports(GOOD);
            scratch.ok("verify db");
            assert_eq!(scratch.report("log db")[2]["command"], "restore --as-of 1");
            assert_eq!(scratch.counts("restore db --as-of 2"), [1, 1, 1, 1]);
            scratch.assert_exports(BAD);
            assert_eq!(scratch.counts("restore db --as-of 2"), [0, 0, 3, 0]);
            assert_mentions(&scratch.refuses(1, "restore db --as-of 9"), &["no load 9"]);
            scratch.refuses(2, "restore db");
        }
    }
}

#[test]
fn root_rows_get_their_numbers_back_and_keep_the_values_of_the_user() {
    // So many are written in bulk.
    for count in [6, 6000] {
        let scratch = Scratch::new();
        let rows = "SELECT __id__, id, v FROM docs ORDER BY 1";
        let good = numbered(0..count, r#"{"id":#,"v":1,"t":["a#","b","c","d"]}"#);
        scratch.load("docs.json", &good, "--key id --history --ids integer");
        let expected = scratch.query(rows);
        scratch
            .execute("ALTER TABLE docs ADD COLUMN mine; UPDATE docs SET mine = 'x' WHERE id < 2");
        let bad = numbered((0..count).step_by(3), r#"{"id":#,"v":2,"t":["a#"]}"#);
        scratch.load("docs.json", &bad, "--sync --allow-removal");
        scratch.ok("restore db --as-of 1");
        assert!(scratch.query(rows) == expected);
        assert_eq!(scratch.query("SELECT id FROM docs WHERE mine = 'x'"), ["0"]);
        scratch.assert_exports(&good);
        scratch.assert_sound();
    }
}

#[test]
fn many_documents_come_back_in_bulk() {
    for flags in available(DESTINATIONS) {
        let scratch = Scratch::new();
        let good = numbered(0..4000, r#"{"id":#,"v":1,"t":["a#","b","c","d"]}"#);
        scratch.load("docs.json", &good, flags);
        let bad = numbered(2500..5500, r#"{"id":#,"v":2,"t":["a#"]}"#);
        scratch.load("docs.json", &bad, "--sync");
        assert_eq!(
            scratch.counts("restore db --as-of 1"),
            [2500, 1500, 0, 1500]
        );
        scratch.assert_exports(&good);
        scratch.ok("verify db");
        let one = r#"{"id":7,"v":3,"t":[]}"#;
        assert_eq!(scratch.load("docs.json", one, ""), [0, 1, 0, 0]);
    }
}

#[test]
fn a_document_may_come_back_with_the_id_that_another_has_by_now() {
    for flags in available(DESTINATIONS) {
        let scratch = Scratch::new();
        let [first, second] = [r#"{"id":1,"v":1}"#, r#"{"id":1,"v":2}"#];
        scratch.load("a.json", first, &format!("--table docs {flags}"));
        scratch.load("b.json", second, "--table docs --append");
        scratch.load("a.json", "[]", "--sync");
        scratch.load("b.json", first, "");
        assert_eq!(scratch.counts("restore db --as-of 2"), [1, 1, 0, 0]);
        scratch.assert_exports(&format!("{first} {second}"));
        scratch.ok("verify db");
    }
}

#[test]
fn the_tables_and_rules_go_back_with_the_documents() {
    let good = r#"{"k":1,"a":{"v":1},"n":"5"} {"k":1,"a":{"v":2},"n":"6"}"#;
    for flags in available(DESTINATIONS) {
        let scratch = Scratch::new();
        scratch.load("docs.json", good, &format!("--lineage {flags}"));
        let schema = scratch.ok("schema db --format rules");
        scratch.ok("rebuild db docs --key k --allow-removal --flatten a --as-number n");
        scratch.load("docs.json", r#"{"k":2,"junk":[{"x":1}]}"#, "");
        assert_eq!(scratch.counts("restore db --as-of 1"), [1, 1, 0, 1]);
        scratch.assert_exports(good);
        assert_eq!(scratch.ok("schema db --format rules"), schema);
        scratch.ok("verify db");
        assert_eq!(scratch.load("docs.json", good, "--sync"), [0, 0, 2, 0]);
    }
}

#[test]
fn columns_that_a_later_load_has_added_go_unless_something_would_be_lost() {
    let scratch = Scratch::new();
    scratch.load("docs.json", r#"{"id":1,"n":1}"#, "--history");
    let schema = scratch.ok("schema db --format sql");
    scratch.execute("CREATE INDEX mine ON docs (n)");
    scratch.load("docs.json", r#"{"id":1,"n":"x","junk":[1],"more":2}"#, "");
    scratch.ok("restore db --as-of 1");
    assert_mentions(
        &scratch.ok("schema db --format sql"),
        &[schema.lines().next().unwrap()],
    );
    assert!(!scratch.ok("schema db").contains("junk"));
    assert_eq!(
        scratch.query("SELECT typeof(n) FROM docs INDEXED BY mine"),
        ["integer"]
    );
}

#[test]
fn a_new_key_after_a_restore_still_keeps_the_version_that_was_loaded_last() {
    for flags in available(DESTINATIONS) {
        let scratch = Scratch::new();
        scratch.load(
            "a.json",
            r#"{"k":1,"v":"old"}"#,
            &format!("--table docs {flags}"),
        );
        scratch.load("b.json", r#"{"k":1,"v":"new"}"#, "--table docs --append");
        scratch.ok("rebuild db docs --key k");
        scratch.ok("restore db --as-of 2");
        scratch.ok("rebuild db docs --key k");
        scratch.assert_exports(r#"{"k":1,"v":"new"}"#);
    }
}

#[test]
fn a_later_table_is_emptied_and_its_file_is_new_again() {
    for flags in available(DESTINATIONS) {
        let scratch = Scratch::new();
        scratch.load("docs.json", GOOD, flags);
        scratch.load("later.json", BAD, &format!("--key id {flags}"));
        assert_eq!(scratch.counts("restore db --as-of 1"), [0, 0, 3, 3]);
        scratch.assert_exports(GOOD);
        scratch.ok("verify db");
        assert_eq!(scratch.counts("restore db later --as-of 2"), [3, 0, 0, 0]);
        assert_eq!(scratch.counts("load db later.json"), [0, 0, 3, 0]);
        scratch.ok("restore db --as-of 1");
        assert_eq!(
            scratch.load("later.json", r#"{"no":"key"}"#, ""),
            [1, 0, 0, 0]
        );
    }
}

#[test]
fn a_table_without_history_is_an_obstacle_only_if_it_has_changed() {
    let scratch = Scratch::new();
    scratch.load("plain.json", GOOD, "");
    scratch.load("docs.json", GOOD, "--history");
    scratch.load("docs.json", BAD, "--sync");
    scratch.load("plain.json", GOOD, "");
    assert_eq!(scratch.counts("restore db --as-of 2"), [1, 1, 4, 1]);
    assert_eq!(scratch.ok("export db --as-of 2"), scratch.ok("export db"));
    scratch.load("plain.json", BAD, "");
    for command in ["restore", "export"] {
        let message = scratch.refuses(1, format!("{command} db --as-of 3"));
        assert_mentions(&message, &["plain keeps no history", "--history"]);
    }
    assert_eq!(scratch.counts("restore db docs --as-of 3"), [1, 1, 1, 1]);
}

#[test]
fn what_has_been_excluded_since_stays_out() {
    let scratch = Scratch::new();
    let good =
        r#"{"id":1,"p":"{\"pin\":\"secret\",\"a\":1}","m":{"secret":1}} {"id":2,"m":{"secret":2}}"#;
    scratch.load("docs.json", good, "--history --parse p");
    scratch.load(
        "docs.json",
        r#"{"id":1,"late":1}"#,
        "--sync --allow-removal",
    );
    scratch.ok("rebuild db docs --exclude p.pin --exclude m --allow-unmatched");
    scratch.ok("restore db --as-of 1");
    scratch.assert_exports(r#"{"id":1,"p":{"a":1}} {"id":2}"#);
    assert_eq!(scratch.load("docs.json", good, "--sync"), [0, 0, 2, 0]);
    scratch.assert_sound();
    assert_eq!(files_with(&scratch, b"secret"), [""; 0]);
}

#[test]
fn the_deletions_of_a_feed_go_back() {
    for flags in available(DESTINATIONS) {
        let scratch = Scratch::new();
        let feed = format!("--key id --newest rev --deleted gone=true {flags}");
        scratch.load(
            "feed.json",
            r#"{"id":1,"rev":1} {"id":2,"rev":5,"gone":true}"#,
            &feed,
        );
        scratch.load(
            "feed.json",
            r#"{"id":1,"rev":9,"gone":true} {"id":2,"rev":9,"gone":true}"#,
            "",
        );
        scratch.ok("restore db --as-of 1");
        scratch.load("feed.json", r#"{"id":1,"rev":2} {"id":2,"rev":4}"#, "");
        scratch.assert_exports(r#"{"id":1,"rev":2}"#);
        scratch.load("feed.json", r#"{"id":2,"rev":6}"#, "");
        scratch.assert_exports(r#"{"id":1,"rev":2} {"id":2,"rev":6}"#);
    }
}

#[test]
fn a_date_undoes_the_later_dates_so_that_they_can_be_loaded_again() {
    for flags in available(DESTINATIONS) {
        let scratch = Scratch::new();
        scratch.load("docs.json", GOOD, &format!("--as-of 2026-01-01 {flags}"));
        scratch.load("docs.json", BAD, "--sync --as-of 2026-01-05");
        scratch.ok("restore db --as-of 2026-01-04");
        scratch.assert_exports(GOOD);
        scratch.load("docs.json", BAD, "--sync --as-of 2026-01-02");
        scratch.ok("restore db --as-of 2");
        scratch.refuses(1, "load db docs.json --as-of 2026-01-03");
    }
}

#[test]
fn a_history_that_an_older_release_has_written_is_restored_with_a_note() {
    let read = |name: &str| std::fs::read_to_string(fixture(&format!("format-2/{name}"))).unwrap();
    let scratch = Scratch::new();
    scratch.execute(&read("dump.sql"));
    let notes = scratch.notes("restore db orders --as-of 1");
    assert_mentions(&notes, &["an older release"]);
    let exported = || json::values(&scratch.ok("export db orders"));
    assert_eq!(exported(), json::values(&read("orders-before.jsonl")));
    scratch.assert_sound();
    scratch.load("orders.jsonl", &read("orders.jsonl"), "--sync");
    assert_eq!(exported(), json::values(&read("orders.jsonl")));
}

#[test]
fn what_is_kept_of_the_sources_grows_with_what_has_changed() {
    let scratch = Scratch::new();
    let night = |number: u32| {
        let staying = (0..3000).filter(|id| id % 100 >= number);
        numbered(staying.chain(3000..3000 + 30 * number), r#"{"id":#}"#)
    };
    for number in 0..6 {
        scratch.load("docs.json", &night(number), "--key id --history --sync");
    }
    let kept = scratch.query("SELECT sum(length(earlier)) FROM _denest_undo WHERE load = 6");
    assert!(kept[0].parse::<u32>().unwrap() < 30 * 60, "{kept:?}");
}

#[test]
fn a_parquet_folder_has_nothing_to_go_back_to() {
    let scratch = Scratch::new();
    scratch.load("docs.json", GOOD, "--to parquet");
    scratch.load("docs.json", BAD, "--replace");
    for command in ["restore", "export"] {
        let message = scratch.refuses(1, format!("{command} db --as-of 1"));
        assert_mentions(
            &message,
            &["only the tables of its last load", "--to delta"],
        );
    }
}

#[test]
fn undone_snapshots_are_applied_again_even_if_they_had_changed_nothing() {
    for flags in available(DESTINATIONS) {
        let scratch = Scratch::new();
        let load = format!("load db days --snapshots --table docs {flags}");
        scratch.write("days/2026-01-01.json", GOOD);
        scratch.write("days/2026-01-03.json", GOOD).ok(load.clone());
        scratch.write("days/2026-01-02.json", BAD);
        scratch.refuses(1, load.clone());
        scratch.ok("restore db --as-of 2026-01-01");
        assert_eq!(scratch.counts(load), [2, 2, 2, 2]);
        let exported = scratch.ok("export db --as-of 2026-01-02");
        assert_eq!(json::sorted_values(&exported), json::sorted_values(BAD));
    }
}

#[test]
fn the_view_of_versions_follows_a_restore() {
    for later in ["log db", "rebuild db docs --key id --keep-json t"] {
        let scratch = after_bad_load("--history");
        scratch.ok(later);
        scratch.ok("restore db --as-of 1");
        let current = "SELECT id FROM docs_versions WHERE valid_to IS NULL ORDER BY 1";
        assert_eq!(scratch.query(current), ["1", "2", "3"]);
        scratch.assert_sound();
    }
}

#[test]
fn a_rule_that_changes_values_goes_back_with_the_documents_or_the_restore_is_refused() {
    let scratch = Scratch::new();
    scratch.write("t.jsonl", r#"{"id":1,"c":"x","e":1,"f":2}"#);
    scratch.ok("load db t.jsonl --key id --history --exclude e");
    scratch.ok("rebuild db t --as-object c=v");
    scratch.ok("restore db --as-of 1");
    assert_eq!(scratch.counts("load db t.jsonl"), [0, 0, 1, 0]);

    scratch.ok("rebuild db t --as-object c=v --exclude f");
    assert_mentions(
        &scratch.fails(1, "restore db --as-of 1"),
        &["--as-object c=v"],
    );
    scratch.assert_exports(r#"{"id":1,"c":{"v":"x"}}"#);
}
