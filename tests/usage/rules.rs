//! Each rule's effect on the tables, and how rules are remembered.

use crate::support::{DATA_TABLES, Scratch, assert_mentions, fixture};

fn orders(flags: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch
        .copy("orders.jsonl", "orders.jsonl")
        .ok(format!("load db orders.jsonl {flags}"));
    scratch.assert_sound();
    scratch.assert_exports(&std::fs::read_to_string(fixture("orders.jsonl")).unwrap());
    scratch
}

fn tables(scratch: &Scratch) -> String {
    scratch.query(DATA_TABLES).join(" ")
}

fn columns(scratch: &Scratch, table: &str) -> String {
    scratch
        .query(&format!(
            "SELECT name FROM pragma_table_info('{table}') WHERE name NOT GLOB '__*'"
        ))
        .join(" ")
}

#[test]
fn layout_rules_decide_the_tables() {
    for (flags, expected_tables, root_columns) in [
        (
            "",
            "address customer items options orders tags",
            "id status",
        ),
        (
            "--flatten customer",
            "items options orders tags",
            "id status customer_name customer_address_city customer_address_zip",
        ),
        (
            "--flatten customer.address",
            "customer items options orders tags",
            "id status",
        ),
        (
            "--keep-json items --keep-json *.address",
            "customer orders tags",
            "id status items",
        ),
        ("--max-depth 0", "orders", "id status customer items tags"),
        ("--max-depth 1", "customer items orders tags", "id status"),
        (
            "--share customer",
            "address customer customer_links items options orders tags",
            "id status",
        ),
        (
            "--names path",
            "orders orders__customer orders__customer__address orders__items orders__items__options orders__tags",
            "id status",
        ),
    ] {
        let scratch = orders(flags);
        assert_eq!(
            (
                tables(&scratch).as_str(),
                columns(&scratch, "orders").as_str()
            ),
            (expected_tables, root_columns),
            "{flags}"
        );
        assert_eq!(
            scratch.counts("load db orders.jsonl"),
            [0, 0, 3, 0],
            "{flags}"
        );
    }
}

#[test]
fn a_flattened_objects_tables_take_its_prefix() {
    let scratch = Scratch::new();
    scratch
        .write("t.json", r#"{"billing":{"lines":[1]},"billing_lines":[2]}"#)
        .ok("load db t.json --flatten billing");
    assert_eq!(
        scratch.query("SELECT a.value, b.value FROM billing_lines a, t_billing_lines b"),
        ["1|2"]
    );
}

#[test]
fn a_carried_field_follows_its_document() {
    let scratch = orders("--key id --carry status");
    scratch
        .copy("orders-next-night.jsonl", "orders.jsonl")
        .ok("load db orders.jsonl");
    assert_eq!(
        scratch.query("SELECT value, status FROM options WHERE value IN ('A5', 'dotted')"),
        ["A5|paid", "dotted|paid"]
    );
    scratch.assert_sound();
}

#[test]
fn a_type_rule_converts_for_queries_only() {
    let scratch =
        orders("--type customer.address.zip=integer --type id=text --type items.weight=real");
    assert_eq!(
        scratch.query("SELECT zip, typeof(zip) FROM address LIMIT 1"),
        ["150|integer"]
    );
    assert_eq!(
        scratch.query("SELECT DISTINCT typeof(id) FROM orders"),
        ["text"]
    );
    assert_eq!(
        scratch.query("SELECT type FROM pragma_table_info('items') WHERE name = 'weight'"),
        ["REAL"]
    );
    scratch.write(
        "more.jsonl",
        "{\"id\":8}\n{\"id\":9,\"customer\":{\"address\":{\"zip\":\"N1\"}}}\n",
    );
    assert_mentions(
        &scratch.fails(1, "load db more.jsonl --table orders"),
        &["more.jsonl:2", "zip", "\"N1\"", "integer"],
    );
    assert_eq!(
        scratch.report("load db more.jsonl --table orders --skip-bad")["skipped"],
        1
    );
}

#[test]
fn parse_comes_before_exclude_and_both_before_the_id() {
    let scratch = Scratch::new();
    scratch
        .write("t.json", r#"{"body":"{\"n\":1,\"seen\":5}"}"#)
        .ok("load db t.json --parse body --exclude **.seen");
    scratch.assert_exports(r#"{"body":{"n":1}}"#);
    assert_eq!(
        scratch
            .write("t.json", r#"{"seen":6,"body":{"n":1,"seen":7}}"#)
            .counts("load db t.json"),
        [0, 0, 1, 0]
    );
    assert_mentions(
        &scratch
            .write("t.json", r#"{"body":"{oops"}"#)
            .fails(1, "load db t.json"),
        &["t.json:1", "--parse body"],
    );
}

#[test]
fn detection_can_be_overruled_both_ways() {
    let scratch = Scratch::new();
    scratch.write(
        "t.json",
        r#"{"days":{"2026-01-01":1,"2026-01-02":2},"size":{"w":1,"h":2}}"#,
    );
    assert_mentions(&scratch.ok("load db t.json"), &["maps", "days"]);
    assert_eq!(
        [columns(&scratch, "days"), columns(&scratch, "size")],
        ["value", "w h"]
    );
    scratch.ok("rebuild db t --no-map days --map size");
    assert_eq!(
        [columns(&scratch, "days"), columns(&scratch, "size")],
        ["2026-01-01 2026-01-02", "value"]
    );
}

#[test]
fn equal_objects_can_be_shared_under_two_names_and_equal_a_document() {
    let scratch = Scratch::new();
    let documents =
        r#"{"n":1,"tags":["x"]} {"buyer":{"n":1,"tags":["x"]},"seller":{"n":1,"tags":["x"]}}"#;
    scratch
        .write("t.json", documents)
        .ok("load db t.json --share buyer --share seller");
    scratch.assert_exports(documents);
    scratch
        .write("t.json", r#"{"seller":{"n":1,"tags":["x"]}}"#)
        .ok("load db t.json --sync --allow-removal");
    scratch.assert_exports(r#"{"seller":{"n":1,"tags":["x"]}}"#);
    scratch.assert_sound();
}

#[test]
fn a_matched_key_leaves_a_records_own_key_alone() {
    let scratch = Scratch::new();
    scratch
        .write("t.json", r#"{"u1":{"_key":"own"},"u2":{}}"#)
        .ok("load db t.json --records *");
    scratch.assert_exports(r#"{"_key_2":"u1","_key":"own"} {"_key":"u2"}"#);
}

#[test]
fn a_contradicting_rule_names_the_rebuild_that_settles_it() {
    let scratch = orders("--keep-json tags");
    let message = scratch.fails(3, "load db orders.jsonl --flatten customer");
    scratch.paste(
        &message,
        "rebuild db orders --flatten customer --keep-json tags && denest load",
    );
    assert_eq!(
        scratch.counts("load db orders.jsonl --flatten customer"),
        [0, 0, 3, 0]
    );
    assert_mentions(
        &scratch.ok("rebuild db orders"),
        &["no longer in force", "--keep-json tags"],
    );
    assert_eq!(
        tables(&scratch),
        "address customer items options orders tags"
    );
}

#[test]
fn a_rule_for_a_path_not_yet_stored_contradicts_nothing() {
    let scratch = orders("");
    scratch
        .write("more.json", r#"{"id":9,"coupon":{"code":"X"}}"#)
        .ok("load db more.json --table orders --flatten coupon");
    assert_eq!(
        scratch.query("SELECT coupon_code FROM orders WHERE id = 9"),
        ["X"]
    );
}

#[test]
fn other_records_need_another_table_or_a_replace() {
    let scratch = orders("");
    assert_mentions(
        &scratch.fails(3, "load db orders.jsonl --records items"),
        &["--table orders_items", "--replace"],
    );
    assert_eq!(
        scratch.counts("load db orders.jsonl --records items --replace"),
        [4, 0, 0, 3]
    );
    assert_eq!(tables(&scratch), "options orders");
}

#[test]
fn a_rule_that_matches_nothing_is_reported_with_the_nearest_path() {
    for flag in [
        "--flatten",
        "--exclude",
        "--parse",
        "--keep-json",
        "--map",
        "--share",
        "--records",
    ] {
        let scratch = Scratch::new();
        let report = scratch.copy("orders.jsonl", "orders.jsonl").ok([
            "load",
            "db",
            "orders.jsonl",
            flag,
            "customer.adress",
            "--allow-unmatched",
        ]);
        assert_mentions(
            &report,
            &[&format!(
                "{flag} customer.adress matched nothing; the nearest path is customer.address"
            )],
        );
    }
}

#[test]
fn a_rules_file_is_the_same_as_flags() {
    let scratch = Scratch::new();
    scratch
        .copy("orders.jsonl", "orders.jsonl")
        .copy("recipes/shop.toml", "rules.toml");
    let flags = "--key id --flatten customer --keep-json items.options --carry status --type customer.address.zip=integer";
    assert_eq!(
        scratch.ok("rows orders.jsonl --rules rules.toml"),
        scratch.ok(format!("rows orders.jsonl {flags}"))
    );
    assert_ne!(
        scratch.ok("rows orders.jsonl --rules rules.toml"),
        scratch.ok("rows orders.jsonl")
    );
    scratch.write("rules.toml", "key = [\"id\"]\nflaten = []\n");
    assert_mentions(
        &scratch.fails(2, "load db orders.jsonl --rules rules.toml"),
        &["rules.toml:2:1", "flaten"],
    );
}

#[test]
fn a_rules_file_cannot_set_the_marks_of_tidy() {
    let scratch = Scratch::new();
    scratch.write("t.json", "{}");
    for mark in ["tidied", "guessed-key", "guessed-documents", "marks"] {
        scratch.write("rules.toml", format!("history = true\n{mark} = true\n"));
        let message = scratch.fails(2, "load db t.json --rules rules.toml");
        assert_mentions(&message, &["rules.toml:2:1", mark]);
        assert_eq!(message.matches(mark).count(), 1, "{message}");
    }
}

#[test]
fn the_stored_rules_are_those_that_earlier_versions_read() {
    let scratch = Scratch::new();
    scratch.write("t.json", r#"{"data":[{"id":1},{"id":2}]}"#);
    scratch.ok("load db t.json --tidy");
    let expected = concat!(
        r#"{"records":"data","parse":[],"exclude":[],"key":["id"],"newest":null,"hash":null,"#,
        r#""seed-filename":false,"history":false,"flatten":[],"keep-json":[],"max-depth":null,"#,
        r#""map":[],"no-map":[],"share":[],"carry":[],"type":{},"names":null,"schema":null,"#,
        r#""tidied":true,"guessed-key":true,"guessed-documents":true}"#,
    );
    assert_eq!(scratch.query("SELECT rules FROM _denest_roots"), [expected]);
}

#[test]
fn a_frozen_schema_stops_at_a_new_field_or_type() {
    let scratch = orders("--schema freeze");
    for (document, shown) in [
        (
            r#"{"id":7,"customer":{"vip":true}}"#,
            "new field customer.vip: true",
        ),
        (r#"{"id":"7"}"#, "new type in orders.id: \"7\""),
    ] {
        assert_mentions(
            &scratch
                .write("more.json", document)
                .fails(3, "load db more.json --table orders --skip-bad"),
            &["more.json:1", shown],
        );
    }
    assert_eq!(
        scratch
            .write("more.json", r#"{"id":7,"status":null}"#)
            .counts("load db more.json --table orders"),
        [1, 0, 0, 0]
    );
}

#[test]
fn an_ignoring_schema_drops_and_counts_what_is_new() {
    let scratch = orders("");
    let before = scratch.ok("schema db --format sql");
    scratch.write(
        "more.json",
        r#"{"id":7,"status":5,"extra":{"a":[1]},"tags":["x",{"y":1}]}"#,
    );
    assert_mentions(
        &scratch.ok("load db more.json --table orders --schema ignore"),
        &["3 new values dropped", "orders.extra (1)"],
    );
    assert_eq!(
        scratch.ok("export db").lines().last(),
        Some(r#"{"id":7,"tags":["x",{}]}"#)
    );
    assert_eq!(scratch.ok("schema db --format sql"), before);
    assert_eq!(scratch.counts("load db more.json"), [0, 0, 1, 0]);
    scratch.ok("verify db more.json");
}

#[test]
fn rules_that_make_no_sense_are_wrong_usage() {
    let scratch = Scratch::new();
    scratch.write("t.json", "{}");
    for flags in [
        "--key a.*",
        "--exclude .",
        "--newest at",
        "--flatten a..b",
        "--type a=money",
        "--sync --append",
    ] {
        scratch.fails(2, format!("load db t.json {flags}"));
        assert!(!scratch.path("db").exists(), "{flags}");
    }
}

#[test]
fn a_field_of_an_element_is_carried_onto_the_rows_below_it() {
    let given = r#"{"id":1,"tags":["a"],"days":[
        {"events":[{"n":1,"who":["x"]},{"n":2}],"date":"mon"},{"events":[{"n":3}]},{"date":"wed","events":[{"n":4}]}]}"#;
    let scratch = Scratch::new();
    scratch
        .write("t.json", given)
        .ok("load db t.json --carry days.date --carry id");
    assert_eq!(
        scratch.query("SELECT n, days_date, id FROM events ORDER BY n"),
        ["1|mon|1", "2|mon|1", "3|NULL|1", "4|wed|1"]
    );
    assert_eq!(scratch.query("SELECT days_date FROM who"), ["mon"]);
    assert!(
        scratch
            .query("SELECT name FROM pragma_table_info('tags') WHERE name = 'days_date'")
            .is_empty()
    );
    scratch.assert_exports(given);
    scratch
        .write("t.json", given.replace("mon", "tue"))
        .ok("load db t.json");
    assert_eq!(scratch.query("SELECT days_date FROM who"), ["tue"]);
    scratch.assert_sound();
}

#[test]
fn a_field_with_no_rows_below_it_is_reported() {
    let scratch = Scratch::new();
    scratch.write("t.json", r#"{"days":[{"date":"mon"}],"id":1}"#);
    assert_mentions(
        &scratch.ok("load db t.json --carry days.date"),
        &["--carry days.date has no effect"],
    );
}

#[test]
fn a_rebuild_names_every_rule_that_it_drops() {
    let layout = [
        "--flatten customer",
        "--no-flatten customer.address",
        "--spread tags",
        "--as-list status",
        "--keep-json items.options",
        "--map m",
        "--no-map customer",
        "--share items",
        "--carry status",
        "--type id=text",
        "--names path",
        "--max-depth 3",
    ];
    let scratch = orders(&format!("--key id --exclude gone {}", layout.join(" ")));
    let notes = scratch.report("rebuild db orders --key status --key id")["notes"].to_string();
    assert_mentions(&notes, &layout);
    assert!(
        !notes.contains("--key") && !notes.contains("--exclude"),
        "{notes}"
    );
}
