//! `--case` and `--rename`.

use crate::support::{DATA_TABLES, Scratch, assert_mentions};

/// The columns of a table, bookkeeping aside.
pub fn columns(scratch: &Scratch, table: &str) -> Vec<String> {
    scratch.query(&format!(
        "SELECT name FROM pragma_table_info('{table}') WHERE name NOT GLOB '__*__'"
    ))
}

fn tables(scratch: &Scratch) -> Vec<String> {
    let mut tables = scratch.query(DATA_TABLES);
    tables.sort();
    tables
}

fn with(documents: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("t.jsonl", documents);
    scratch
}

fn orders() -> Scratch {
    let scratch = Scratch::new();
    scratch.copy("cases/90-snake-case.jsonl", "t.jsonl");
    scratch
}

#[test]
fn snake_case_changes_the_names_and_nothing_else() {
    let scratch = orders();
    let report = scratch.ok("load db t.jsonl --case snake --flatten **");
    assert!(!report.contains("renamed"), "{report}");
    let root = ["order_id", "ship_to_post_code", "http_status"];
    assert_eq!(columns(&scratch, "t"), root);
    assert_eq!(columns(&scratch, "line_items"), ["unit_price", "tax_rate"]);
    let original = std::fs::read_to_string(scratch.path("t.jsonl")).unwrap();
    assert_eq!(scratch.ok("export db"), original);
    assert_eq!(scratch.counts("load db t.jsonl"), [0, 0, 2, 0]);
    scratch.assert_sound();

    let plain = orders();
    plain.ok("load db t.jsonl --flatten **");
    assert_eq!(
        plain.query("SELECT __id__ FROM lineItems"),
        scratch.query("SELECT __id__ FROM line_items")
    );
}

#[test]
fn every_command_has_the_names() {
    let scratch = orders();
    let flags = "--case snake --rename lineItems=lines --rename lineItems.unitPrice=price";
    scratch.ok(format!("load lake t.jsonl --to parquet {flags}"));
    assert_mentions(&scratch.ok("schema lake"), &["lines", "price", "ship_to"]);
    scratch.ok("verify lake t.jsonl");
    let rows = scratch.ok(format!("rows t.jsonl {flags}"));
    assert_mentions(&rows, &[r#""lines","__table__":{"price":4,"tax_rate""#]);
    let inspection = scratch.ok(format!("inspect t.jsonl {flags}"));
    assert_mentions(&inspection, &["─ lines", "─ ship_to"]);
    let flat = scratch.ok(format!("flatten t.jsonl {flags}"));
    let header = "__id__,order_id,ship_to_post_code,http_status,lines_0_price,lines_0_tax_rate";
    assert_eq!(flat.lines().next(), Some(header));
}

#[test]
fn tidy_finds_the_issues_of_jira() {
    let scratch = Scratch::new();
    scratch.copy("cases/79-jira-rename.json", "t.json");
    let rename = "fields.customfield_10016=Story points";
    scratch.ok(["load", "db", "t.json", "--tidy", "--rename", rename]);
    assert_eq!(
        scratch.query(r#"SELECT key, "Story points", fields_status_name FROM t"#),
        ["SHED-1|3|Done", "SHED-2|5|Open"]
    );
}

#[test]
fn a_rename_reaches_each_kind_of_column_and_table() {
    let scratch = with(
        r#"{"id":1,"at":[1,2],"who":{"firstName":"A","pets":["x"]},"shop":{"zip":1},"by":{"a":{"zip":2}}}"#,
    );
    let report = scratch.ok(
        "load db t.jsonl --case snake --flatten who --spread at --share shop --map by --carry id \
         --rename id=OrderNo --rename at.0=lat --rename at=place --rename who=buyer \
         --rename who.pets.value=pet --rename shop=stores --rename **.zip=postcode --rename by.*.zip=code",
    );
    assert!(!report.contains("--rename"), "{report}");
    let all = ["buyer_pets", "by", "stores", "stores_links", "t"];
    assert_eq!(tables(&scratch), all);
    let root = ["OrderNo", "lat", "place_1", "buyer_first_name"];
    assert_eq!(columns(&scratch, "t"), root);
    assert_eq!(columns(&scratch, "buyer_pets"), ["pet", "OrderNo"]);
    assert_eq!(columns(&scratch, "stores"), ["postcode"]);
    assert_eq!(columns(&scratch, "by"), ["code", "OrderNo"]);
    scratch.assert_sound();
}

#[test]
fn clashes_are_settled_and_reported_in_one_line() {
    let documents = r#"{"userId":1,"user_id":2,"a":3,"b":4,"x":[1],"y":[2]}"#;
    let scratch = with(documents);
    let report = scratch.ok("load db t.jsonl --case snake --rename b=a --rename y=x");
    assert_eq!(
        scratch.query("SELECT user_id, user_id_2, a, a_2 FROM t"),
        ["1|2|4|3"]
    );
    assert_eq!(scratch.query("SELECT value FROM x"), ["2"]);
    let line = report.lines().find(|line| line.contains("renamed"));
    let parts = ["user_id is t.user_id_2", "a is t.a_2", "table x is t_x"];
    assert_mentions(line.unwrap(), &parts);
    scratch.assert_exports(documents);
}

#[test]
fn a_rename_that_names_nothing_is_reported_once() {
    let scratch = with(r#"{"bill":{"address":{"zip":1}},"ship":{"address":{"zip":2}}}"#);
    let load = "load db t.jsonl --rename bill.address=b --rename ship.address=s --rename bil=x";
    let parts = [
        "--rename bil=x matched nothing",
        "--rename ship.address=s has no effect",
    ];
    assert_mentions(&scratch.ok(load), &parts);
    assert!(!scratch.ok(load).contains("--rename"));
    scratch.ok("rebuild db t --names path --rename bill.address=b --rename ship.address=s");
    assert_eq!(scratch.query("SELECT b.zip, s.zip FROM b, s"), ["1|2"]);
}

#[test]
fn other_names_for_what_is_stored_take_a_rebuild() {
    let scratch = orders();
    scratch.ok("load db t.jsonl --rename orderId=id");
    scratch.ok("views db");
    for flags in [
        "--rename orderId=no",
        "--rename lineItems=l",
        "--case snake",
    ] {
        let question = scratch.fails(3, format!("load db t.jsonl {flags}"));
        assert_mentions(&question, &[flags, "contradicts"]);
        scratch.paste(&question, "rebuild");
    }
    assert_eq!(tables(&scratch), ["l", "ship_to", "t"]);
    assert_eq!(columns(&scratch, "t"), ["no", "http_status"]);
    let wide = ["no", "http_status", "ship_to_post_code"];
    assert_eq!(columns(&scratch, "t_flat"), wide);
    assert_mentions(&scratch.ok("log db"), &["renamed column t.id to no"]);

    scratch.write(
        "more.jsonl",
        r#"{"orderId":3,"giftNote":"Hi","isRush":true}"#,
    );
    scratch.ok("load db more.jsonl --table t --append --rename giftNote=gift");
    let grown = ["no", "http_status", "gift", "is_rush"];
    assert_eq!(columns(&scratch, "t"), grown);
    let report = scratch.ok("rebuild db t");
    assert_mentions(&report, &["no longer in force", "--case snake"]);
    assert_eq!(columns(&scratch, "t")[0], "orderId");
    scratch.assert_sound();
}

#[test]
fn a_rebuild_loses_no_column_of_the_users_to_a_new_name() {
    let scratch = orders();
    scratch.ok("load db t.jsonl");
    scratch.execute("ALTER TABLE lineItems ADD COLUMN mine; UPDATE lineItems SET mine = 5");
    assert_mentions(&scratch.fails(1, "rebuild db t --case snake"), &["mine"]);
    scratch.ok("rebuild db t --case snake --rename lineItems=lineItems");
    assert_eq!(
        scratch.query("SELECT unit_price, mine FROM lineItems"),
        ["4|5", "9|5"]
    );
}

#[test]
fn an_exclusion_takes_respelled_keys_out_of_the_log() {
    let scratch = with(r#"{"id":1,"votes":{"AdaLovelace":1}}"#);
    scratch.ok("load db t.jsonl --case snake");
    assert_mentions(&scratch.ok("log db"), &["ada_lovelace"]);
    scratch.ok("rebuild db t --exclude votes");
    let bytes = std::fs::read(scratch.path("db")).unwrap();
    let text = String::from_utf8_lossy(&bytes).to_lowercase();
    assert!(!text.contains("lovelace"));
}

#[test]
fn a_rules_file_has_renames_as_a_table_or_a_list() {
    for rename in [r#"{ orderId = "no" }"#, r#"["orderId=no"]"#] {
        let scratch = orders();
        scratch.write("r.toml", format!("case = \"snake\"\nrename = {rename}"));
        scratch.ok("load db t.jsonl --rules r.toml");
        assert_eq!(columns(&scratch, "t"), ["no", "http_status"]);
    }
}

#[test]
fn a_rename_needs_a_path_and_one_name() {
    let scratch = orders();
    for (flags, cause) in [
        ("--rename a", "expected PATH=NAME"),
        ("--rename a=", "expected PATH=NAME"),
        ("--rename .=a", "inside the document"),
        ("--rename a=b --rename a=c", "contradicts"),
    ] {
        let error = scratch.fails(2, format!("load db t.jsonl {flags}"));
        assert_mentions(&error, &[cause]);
    }
}
