//! What `--tidy` must not do: mistake ordinary records, overrule the user, change stored rules, or lose later data.

use crate::support::{DATA_TABLES, Scratch, assert_mentions};
use crate::tidy_cases::{chosen, contents};

fn load(scratch: &Scratch, name: &str, json: &str, flags: &str) -> String {
    scratch.write(name, json);
    scratch.ok(format!("load db {name} --table t {flags}"))
}

#[test]
fn look_alikes_stay_the_documents_that_they_are() {
    for json in [
        // Lists that are equally long by chance.
        r#"{"tags":["a","b","c"],"scores":[1,2,3]}"#,
        r#"{"id":1,"info":{"tags":["a","b"],"scores":[1,2]}} {"id":2,"info":{"tags":["c","d","e"],"scores":[3,4,5]}}"#,
        r#"{"colours":["a","b","c"],"sizes":[1,2,3],"owners":["x","y","z"]}"#,
        r#"{"h":{"time":[1,2,3],"v":[1,2,3,4]}} {"h":{"time":[1,2,3,4],"v":[1,2,3]}}"#,
        // Real fields with the names of tags.
        r#"{"id":1,"size":{"S":"small"}} {"id":2,"size":{"S":"tiny"}}"#,
        r#"{"shirts":{"S":3,"M":5,"L":2},"hats":{"S":1,"M":0,"L":4}}"#,
        r#"{"a":{"S":3},"b":{"N":4}} {"a":{"S":5},"b":{"N":6}}"#,
        r#"{"wind":{"N":"strong"},"tide":{"S":"low"}}"#,
        // Records with a list, which are no wrappers.
        r#"{"order":7,"customer":"Ada","items":[{"sku":"A"},{"sku":"B"}]}"#,
        r#"{"status":"paid","total":2,"items":[{"sku":"A"}]} {"status":"new","total":1,"items":[{"sku":"B"}]}"#,
        r#"{"order_date":"2026-01-01","credit_limit":5,"lines":[{"sku":"A"},{"sku":"B"}]}"#,
        r#"{"data":[{"id":1},{"id":2},{"id":3}],"included":[{"id":9}]}"#,
        r#"{"type":"a","data":[{"n":1}]} {"type":"b","data":[{"n":2}]}"#,
        r#"{"customer":"Ada","amount":5.5,"entries":[{"sku":"A"},{"sku":"B"}]}"#,
        r#"{"role":"user","content":[{"type":"text","text":"hi"}]}"#,
        r#"{"date":"2026-01-01","total":5,"status":"paid","lines":[{"n":1},{"n":2}]}"#,
        r#"{"metadata":{"who":"Ada"},"data":[{"n":1}]} {"metadata":{"who":"Lin"},"data":[{"n":2}]}"#,
        // Rows with no header.
        r#"[["a","b"],["c","d"],["e","f"]]"#,
        r#"[["apple",1],["pear",2],["fig",3]]"#,
        r#"[["1.5","2"],["3","4"],["5","6"]]"#,
        r#"{"id":1,"columns":["a","b","c"],"data":[[1,2],[3,4]]}"#,
        r#"{"en":{"yes":"yes","no":"no"},"fr":{"yes":"oui","no":"non"}}"#,
        // Codes, and text.
        r#"{"zip":10115} {"zip":"90210"}"#,
        r#"{"area":10115} {"area":"01234"} {"area":"90210"}"#,
        r#"{"n":1} {"n":"12345678901234567890"}"#,
        r#"{"n":1} {"n":"12345678901234567890.5"}"#,
        r#"{"user_id":1} {"user_id":"2"}"#,
        r#"{"n":1} {"n":"1e5"}"#,
        r#"{"n":"1"} {"n":"2"}"#,
        r#"{"note":"[1]"} {"note":"see above"} {"note":"{name}"}"#,
        // Neither change events nor bulk actions.
        r#"{"op":"rename","before":{"id":1},"after":{"id":1},"ts_ms":1}"#,
        r#"{"index":{"_id":1},"n":1} {"index":{"_id":2},"n":2}"#,
        r#"{"index":{"name":"a"}} {"n":1}"#,
    ] {
        let scratch = Scratch::new();
        let report = load(&scratch, "in.json", json, "--tidy");
        assert!(!chosen(&report).contains("--key"), "{report}");
        let plain = Scratch::new();
        load(&plain, "in.json", json, "");
        assert_eq!(scratch.ok("export db"), plain.ok("export db"), "{report}");
    }
}

#[test]
fn ordinary_records_get_no_hint() {
    let scratch = Scratch::new();
    scratch.copy("orders.jsonl", "orders.jsonl");
    assert!(!scratch.ok("inspect orders.jsonl").contains("--tidy"));
    assert!(!scratch.ok("load db orders.jsonl").contains("--tidy"));
    scratch.write("empty.json", "[]");
    assert!(!scratch.ok("load db empty.json").contains("--tidy"));
}

#[test]
fn the_hint_does_not_offer_to_replace_a_table_that_was_there() {
    let scratch = Scratch::new();
    scratch.copy("orders.jsonl", "orders.jsonl");
    scratch.copy("cases/36-dynamodb-typed.jsonl", "parcels.jsonl");
    scratch.ok("load db orders.jsonl");
    assert!(
        !scratch
            .ok("load db orders.jsonl parcels.jsonl")
            .contains("--replace")
    );
}

#[test]
fn every_document_counts_whatever_the_order_and_the_threads() {
    let mut lines = Vec::new();
    for id in 0..6000 {
        let n = if id % 2 == 0 {
            format!("{id}")
        } else {
            format!("\"{id}\"")
        };
        lines.push(format!(
            r#"{{"id":{id},"n":{n},"area":{n},"at":{{"pos":[{id},1]}},"Item":{{"a":{{"N":"{id}"}}}}}}"#
        ));
    }
    lines.push(r#"{"id":-1,"area":"007","Item":{"a":{"N":"many"}}}"#.to_owned());
    let mut outcomes = Vec::new();
    for threads in [1, 3] {
        let scratch = Scratch::new();
        let report = load(
            &scratch,
            "in.jsonl",
            &lines.join("\n"),
            &format!("--tidy --threads {threads}"),
        );
        assert_eq!(
            chosen(&report),
            "--as-number n --flatten '**' --spread at.pos"
        );
        outcomes.push(scratch.query("SELECT __id__ FROM t ORDER BY 1"));
        lines.reverse();
    }
    assert!(outcomes[0] == outcomes[1]);
}

#[test]
fn the_users_rules_win() {
    let json = r#"{"total":2,"data":[{"id":1,"sku":"A","raw":"{\"n\":1}","who":{"n":1},"box":{"n":1},"pos":[1,2]},
                                     {"id":2,"sku":"B","raw":"{\"n\":2}","who":{"n":1},"box":{"n":2},"pos":[3,4]}]}"#;
    let scratch = Scratch::new();
    let flags = "--tidy --key sku --type raw=text --no-flatten who --keep-json pos";
    assert_eq!(
        chosen(&load(&scratch, "in.json", json, flags)),
        "--records data --flatten '**' --names place"
    );
    assert_eq!(scratch.query(DATA_TABLES), ["t", "who"]);
    assert_eq!(
        scratch.query("SELECT raw, box_n, pos FROM t WHERE id = 1"),
        [r#"{"n":1}|1|[1,2]"#]
    );

    // Under `--records data` this path would miss, and what it is to drop would be stored.
    let scratch = Scratch::new();
    load(&scratch, "in.json", json, "--tidy --exclude data.sku");
    assert!(!scratch.ok("export db").contains("sku"));
}

#[test]
fn a_second_tidy_load_leaves_the_rules() {
    let scratch = Scratch::new();
    load(&scratch, "1.json", r#"{"id":1,"a":{"n":1}}"#, "--tidy");
    let rules = scratch.query("SELECT rules FROM _denest_roots");
    let later = r#"{"id":2,"a":{"n":2},"b":"{\"n\":1}"}"#;
    for flags in ["--tidy", "--tidy --replace"] {
        load(&scratch, "2.json", later, flags);
        assert_eq!(scratch.query("SELECT rules FROM _denest_roots"), rules);
    }
    scratch.assert_exports(later);

    let scratch = Scratch::new();
    load(&scratch, "1.json", r#"{"id":1,"a":{"n":1}}"#, "");
    assert_mentions(
        &load(&scratch, "2.json", later, "--tidy"),
        &["left its rules", "rebuild --tidy"],
    );
    assert_eq!(scratch.query(DATA_TABLES), ["a", "t"]);
}

#[test]
fn later_data_that_does_not_fit_is_reported_and_kept() {
    for (first, later, kept, rule) in [
        (
            r#"{"a":{"N":"1"},"b":{"S":"x"}}"#,
            r#"{"a":{"X":2},"b":{"S":"y"}}"#,
            r#"{"a":{"X":2},"b":"y"}"#,
            "--unwrap",
        ),
        (
            r#"{"n":1} {"n":"2"}"#,
            r#"{"n":"007"}"#,
            r#"{"n":"007"}"#,
            "--as-number n",
        ),
        (
            r#"{"a":"{\"n\":1}"}"#,
            r#"{"a":"{oops"}"#,
            r#"{"a":"{oops"}"#,
            "--try-parse a",
        ),
        (
            r#"{"id":1,"h":{"time":[1,2],"v":[3,4]}}"#,
            r#"{"id":2,"h":{"time":[1,2],"v":[3]}}"#,
            r#"{"id":2,"h":{"time":[1,2],"v":[3]}}"#,
            "--transpose h",
        ),
        (
            r#"{"time":[1,2],"v":[3,4]}"#,
            r#"{"time":[5],"v":[]}"#,
            r#"{"time":[5],"v":[]}"#,
            "--transpose .",
        ),
        (
            r#"{"columns":["a"],"data":[[1],[2]]}"#,
            r#"{"columns":["a"],"data":[[3,4]]}"#,
            "[3,4]",
            "--header .=columns",
        ),
        (
            r#"[["a","b"],[1,2],[3,4]]"#,
            r#"[["a","b"],[5,6,7]]"#,
            "[5,6,7]",
            "--header .",
        ),
    ] {
        let scratch = Scratch::new();
        load(&scratch, "1.json", first, "--tidy");
        let report = load(&scratch, "2.json", later, "");
        assert_mentions(&report, &[&format!("1 value did not fit {rule}")]);
        assert_eq!(scratch.ok("export db").lines().last(), Some(kept));
        scratch.assert_sound();
    }
}

#[test]
fn a_guessed_key_that_later_repeats_stops_the_load() {
    let scratch = Scratch::new();
    load(
        &scratch,
        "1.json",
        r#"{"data":[{"id":1,"v":1},{"id":2,"v":1}]}"#,
        "--tidy",
    );
    assert_mentions(
        &load(&scratch, "2.json", r#"{"data":[{"id":3},{"id":3}]}"#, ""),
        &["1 added"],
    );
    scratch.write("1.json", r#"{"data":[{"id":1,"v":1},{"id":1,"v":2}]}"#);
    let question = scratch.fails(3, "load db 1.json --table t --tidy");
    assert_mentions(&question, &[r#"{"id":1,"v":1}"#, r#"{"id":1,"v":2}"#]);
    assert_mentions(
        &scratch.ok("load db 1.json --table t --append --dry-run"),
        &["0 updated", "no longer the key"],
    );
    assert_mentions(&scratch.paste(&question, "--key id"), &["1 updated"]);
}

#[test]
fn a_rebuild_gives_the_tables_of_a_tidy_load() {
    for name in [
        "46-parallel-arrays.json",
        "47-python-repr-cells.csv",
        "62-numeric-arrays.jsonl",
    ] {
        let [rebuilt, direct] = [Scratch::new(), Scratch::new()];
        rebuilt.copy(&format!("cases/{name}"), name);
        direct.copy(&format!("cases/{name}"), name);
        rebuilt.ok(format!("load db {name} --table t"));
        let report = rebuilt.ok("rebuild db t --tidy");
        assert_eq!(
            chosen(&report),
            chosen(&direct.ok(format!("load db {name} --table t --tidy")))
        );
        assert_eq!(rebuilt.ok("export db"), direct.ok("export db"));
        let rows = contents(&rebuilt);
        assert_eq!(rebuilt.counts(format!("load db {name}"))[..2], [0, 0]);
        rebuilt.ok("rebuild db t --tidy");
        assert_eq!(contents(&rebuilt), rows);
        rebuilt.assert_sound();
    }
}

#[test]
fn a_rebuild_cannot_change_what_the_documents_are() {
    let scratch = Scratch::new();
    load(&scratch, "in.json", r#"{"data":[{"n":1},{"n":2}]}"#, "");
    assert_mentions(&scratch.ok("rebuild db t --tidy"), &["another --table"]);
    assert_mentions(
        &scratch.fails(2, "rebuild db t --transpose ."),
        &["--transpose says"],
    );
}

#[test]
fn a_rule_does_not_apply_twice_to_stored_documents() {
    let scratch = Scratch::new();
    load(
        &scratch,
        "in.json",
        r#"{"a":{"M":{"S":{"S":"x"}}},"n":"1"}"#,
        "--unwrap a",
    );
    scratch.ok("rebuild db t --as-number n");
    scratch.assert_exports(r#"{"a":{"S":"x"},"n":1}"#);
    scratch.assert_sound();
}

#[test]
fn a_table_without_the_new_rules_stores_none_of_their_keys() {
    let scratch = Scratch::new();
    load(&scratch, "in.json", r#"{"n":1}"#, "");
    let rules = scratch.query("SELECT rules FROM _denest_roots").concat();
    for key in [
        "tidied",
        "spread",
        "header",
        "deleted",
        "envelope",
        "try-parse",
        "guessed",
    ] {
        assert!(!rules.contains(key), "{rules}");
    }
}
