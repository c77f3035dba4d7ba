//! `schema --format rules`, and loads under the file that it prints.

use crate::names::columns;
use crate::support::{Scratch, assert_mentions, fixture};

const FORMATS: &[&str] = &[
    "sqlite",
    "parquet",
    #[cfg(feature = "delta")]
    "delta",
];

/// Writes the rules of a destination to `r.toml`, and returns them.
fn pin(scratch: &Scratch, destination: &str) -> String {
    let text = scratch.ok(format!("schema {destination} --format rules"));
    scratch.write("r.toml", &text);
    text
}

fn edit(scratch: &Scratch, old: &str, new: &str) {
    let text = std::fs::read_to_string(scratch.path("r.toml")).unwrap();
    assert_mentions(&text, &[old]);
    scratch.write("r.toml", text.replace(old, new));
}

fn freeze(scratch: &Scratch) {
    edit(scratch, "# schema = ", "schema = ");
}

/// The statements that make the tables and their indexes.
fn definitions(scratch: &Scratch, destination: &str) -> Vec<String> {
    let sql = scratch.ok(format!("schema {destination} --format sql"));
    let sql = sql.lines().filter(|line| !line.starts_with("--"));
    let sql = Vec::from_iter(sql).join("\n") + "\n";
    let mut statements = Vec::from_iter(sql.split(";\n").map(str::to_owned));
    statements.sort();
    statements
}

/// The file gives the same tables with no documents as with all, which it accepts as a contract.
#[track_caller]
fn assert_round_trip(scratch: &Scratch, input: &str, to: &str, flags: &str) {
    scratch.ok(format!(
        "load first {input} --to {to} --schema freeze {flags}"
    ));
    let text = pin(scratch, "first");
    scratch.write("empty.jsonl", "");
    let root = text.lines().find_map(|line| line.strip_prefix("[root."));
    let empty = root.map_or("empty.jsonl".into(), |root| {
        format!("empty.jsonl --table {}", root.trim_end_matches(']'))
    });
    for (destination, input) in [("bare", &*empty), ("whole", input)] {
        scratch.ok(format!(
            "load {destination} {input} --to {to} --rules r.toml"
        ));
        let again = scratch.ok(format!("schema {destination} --format rules"));
        assert_eq!(again, text, "{input} {to} {flags}");
        let [ours, theirs] = [destination, "first"].map(|own| definitions(scratch, own));
        assert_eq!(ours, theirs, "{input} {to} {flags}");
    }
    assert_eq!(scratch.ok("export whole"), scratch.ok("export first"));
    scratch.ok("verify whole");
}

/// `db` has these documents in `t`, and `r.toml` pins it.
fn pinned(documents: &str, flags: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("t.jsonl", documents);
    scratch.ok(format!("load db t.jsonl {flags}"));
    pin(&scratch, "db");
    scratch
}

#[test]
fn hard_cases_come_back_with_the_same_tables() {
    let mut tried = 0;
    for entry in std::fs::read_dir(fixture("cases")).unwrap() {
        let path = entry.unwrap().path();
        let input = path.to_str().unwrap();
        if Scratch::new().run(["load", "db", input]).status != Some(0) {
            continue;
        }
        tried += 1;
        assert_round_trip(&Scratch::new(), input, "sqlite", "--tidy");
        assert_round_trip(&Scratch::new(), input, "parquet", "");
    }
    assert!(tried > 30);
}

#[test]
fn every_layout_comes_back() {
    let documents = r#"{"id":1,"o":{},"at":[1,2],"c":{"n":"A","a":{"z":1},"l":[[1],[2]]},"m":{"x":{"k":1}},"one":"a"}
        {"id":2,"at":[{"c":{"n":"B"}}],"one":["b"],"m":{},"n":"1.5","when":"2026-03-01T10:00:00.123456789Z"}
        {"id":3,"n":2,"day":"2026-03-01","local":"2026-03-01T10:00:00","big":9007199254740993,"none":null}
        {"id":4,"n":3,"big":0.5,"mixed":true} {"id":5,"mixed":"a"} {"id":6,"mixed":"b"} [7] 8"#;
    for flags in [
        "",
        "--flatten ** --names short --spread at --as-list one --map m",
        "--names place --flatten-list one --map-of-lists m --flatten c",
        "--names path --carry id --case snake --rename c=buyer --max-depth 2",
        "--share c --share m.* --map m --type id=decimal(5,1) --type unseen=timestamp:ms",
        "--ids integer --history --keep-json c",
    ] {
        let takes = |to: &&&str| match **to {
            "sqlite" => true,
            "parquet" => !flags.contains("--ids"),
            _ => !flags.contains("--ids") && !flags.contains("--share"),
        };
        for to in FORMATS.iter().filter(takes) {
            let scratch = Scratch::new();
            scratch.write("t.jsonl", documents);
            assert_round_trip(&scratch, "t.jsonl", to, flags);
        }
    }
}

#[test]
fn the_order_of_documents_no_longer_chooses_names_types_or_maps() {
    let many = r#"{"arn":1,"aRN":2,"v":"x","by":{"2026":1,"2027":2},"tags":{"a":1}} {"arn":1,"v":"y"} {"v":1}"#;
    for to in FORMATS {
        let scratch = Scratch::new();
        scratch.write("t.jsonl", many);
        scratch.ok(format!("load first t.jsonl --to {to}"));
        let text = pin(&scratch, "first");
        scratch.write("late.jsonl", r#"{"by":{"x":1},"v":5,"aRN":3} {"v":6}"#);
        let report = scratch.ok(format!("load db late.jsonl --to {to} --rules r.toml"));
        assert!(!report.contains("pinned"), "{report}");
        assert_eq!(scratch.ok("schema db --format rules"), text);
        // The destination remembers the file, also for a new snapshot.
        scratch.ok("load db late.jsonl --replace");
        assert_eq!(definitions(&scratch, "db"), definitions(&scratch, "first"));
    }
}

#[test]
fn a_file_from_one_kind_of_destination_serves_another() {
    let scratch = Scratch::new();
    scratch.write(
        "t.jsonl",
        r#"{"at":"2026-03-01T10:00:00Z","n":1} {"n":"2"} {"n":3}"#,
    );
    scratch.ok("load lake t.jsonl --to parquet --schema freeze");
    let text = pin(&scratch, "lake");
    assert_mentions(&text, &[r#""timestamp""#, r#"["integer", "numeral"]"#]);
    scratch.ok("load db t.jsonl --rules r.toml");
    assert_eq!(pin(&scratch, "db"), text);
    assert_eq!(
        scratch.counts("load db t.jsonl --rules r.toml"),
        [0, 0, 3, 0]
    );
    scratch.write("bad.jsonl", r#"{"at":"soon"}"#);
    scratch.fails(3, "load new bad.jsonl --rules r.toml --dry-run");
}

#[test]
fn a_frozen_file_needs_no_database_to_judge_documents() {
    let scratch = pinned(r#"{"id":1,"tags":["a"]}"#, "");
    freeze(&scratch);
    scratch.write("good.jsonl", r#"{"id":2}"#);
    scratch.write("bad.jsonl", "{\"id\":2}\n{\"id\":\"x\",\"other\":1}");
    for to in FORMATS {
        for flags in ["--dry-run", ""] {
            let load = format!("load new bad.jsonl --to {to} --rules r.toml {flags}");
            assert_mentions(&scratch.fails(3, load), &["bad.jsonl:2", "t.id", "t.other"]);
        }
        scratch.ok(format!(
            "load new good.jsonl --to {to} --rules r.toml --dry-run"
        ));
        assert!(!scratch.path("new").exists());
    }
    for command in ["rows", "inspect", "flatten"] {
        scratch.fails(3, format!("{command} bad.jsonl --rules r.toml"));
        scratch.ok(format!("{command} good.jsonl --rules r.toml"));
    }
    // Tables with no documents are frozen too.
    scratch.write("empty.jsonl", "");
    scratch.ok("load new empty.jsonl --rules r.toml");
    let question = scratch.fails(3, "load new bad.jsonl --table t");
    assert_mentions(
        &scratch.paste(&question, "evolve"),
        &["not in the pinned schema: another type in t.id, the column t.other"],
    );
    scratch.ok("load other bad.jsonl --rules r.toml --schema ignore");
    assert_eq!(scratch.ok("export other"), "{\"id\":2}\n{}\n");
}

#[test]
fn several_root_tables_have_their_own_rules() {
    for to in FORMATS {
        let scratch = Scratch::new();
        scratch
            .write("Shops.jsonl", r#"{"no":1,"tags":["a"]}"#)
            .write("users.jsonl", r#"{"id":1,"tags":[{"n":1}]}"#)
            .write("others.jsonl", r#"{"id":1}"#);
        let mut load = Vec::from_iter(
            ["load", "first", "users.jsonl", "Shops.jsonl", "--to", to].map(String::from),
        );
        load.extend(["--answer=users: --key id", "--case=snake"].map(String::from));
        scratch.ok(load);
        let text = pin(&scratch, "first");
        assert_mentions(&text, &["[root.Shops]", "[root.users]\nkey = [\"id\"]"]);
        scratch.ok(format!("load db Shops.jsonl --to {to} --rules r.toml"));
        assert_eq!(scratch.ok("schema db --format rules"), text);
        assert_eq!(definitions(&scratch, "db"), definitions(&scratch, "first"));
        scratch.ok("load db users.jsonl --rules r.toml --replace");
        scratch.ok("rebuild db shops --rules r.toml");
        assert_eq!(scratch.ok("schema db --format rules"), text);
        assert_eq!(scratch.ok("export db").lines().count(), 2);
        let error = scratch.fails(2, "load db others.jsonl --rules r.toml --replace");
        assert_mentions(&error, &["no root table others", "Shops, users"]);

        freeze(&scratch);
        scratch.fails(3, "load new others.jsonl --table shops --rules r.toml");
    }
}

#[test]
fn a_file_that_has_grown_adds_to_the_stored_tables() {
    for to in FORMATS.iter().filter(|to| **to != "parquet") {
        let scratch = pinned(r#"{"id":1,"n":1}"#, &format!("--to {to} --schema freeze"));
        assert_eq!(
            scratch.counts("load db t.jsonl --rules r.toml"),
            [0, 0, 1, 0]
        );
        scratch.write(
            "dev.jsonl",
            r#"{"id":1,"n":1.5,"Note":"a","raw":{"x":1},"tags":[1]}"#,
        );
        scratch.ok(format!(
            "load dev dev.jsonl --table t --to {to} --schema freeze --keep-json raw"
        ));
        let text = pin(&scratch, "dev");
        let report = scratch.ok("load db t.jsonl --rules r.toml");
        assert_mentions(
            &report,
            &["new column t.Note", "new table tags", "new type for t.n"],
        );
        assert_eq!(scratch.ok("schema db --format rules"), text);
        scratch.ok("load db dev.jsonl --table t --append");
        scratch.ok("verify db t.jsonl");
    }
}

#[test]
fn tables_that_have_grown_are_reported_and_break_a_contract() {
    let scratch = pinned(r#"{"id":1}"#, "");
    scratch.write("more.jsonl", r#"{"id":2,"x":1}"#);
    scratch.ok("load db more.jsonl --table t");
    let report = scratch.ok("load db t.jsonl --rules r.toml");
    assert_mentions(&report, &["not in the pinned schema: the column t.x"]);
    freeze(&scratch);
    let question = scratch.fails(3, "load db t.jsonl --rules r.toml");
    assert_mentions(
        &question,
        &["the column t.x", "rebuild db t --rules r.toml"],
    );
    assert_mentions(
        &scratch.fails(3, "rebuild db t --rules r.toml"),
        &["more.jsonl:1", "t.x"],
    );
    scratch.ok("rebuild db t --rules r.toml --schema ignore");
    scratch.assert_exports(r#"{"id":1} {"id":2,"x":1}"#);
    scratch.ok("load db t.jsonl --rules r.toml --replace");
    assert_eq!(columns(&scratch, "t"), ["id"]);
}

#[test]
fn a_conflict_takes_a_rebuild_with_the_file() {
    let documents = r#"{"a":1,"b":"x","o":{"k":1},"l":[1]} {"b":2} {"b":"y"}"#;
    for (to, old, new, difference) in [
        (
            "sqlite",
            r#""a","#,
            r#""a", name = "z","#,
            "t.z is called a",
        ),
        ("sqlite", r#"e = "l""#, r#"e = "list""#, "list is called l"),
        (
            "sqlite",
            r#""o", kind = "record""#,
            r#""o", kind = "map""#,
            "objects at o",
        ),
        #[cfg(feature = "delta")]
        (
            "delta",
            r#"["text", "integer"]"#,
            r#"["integer", "text"]"#,
            "t.b is text and integer",
        ),
    ] {
        let scratch = pinned(documents, &format!("--to {to}"));
        edit(&scratch, old, new);
        let question = scratch.fails(3, "load db t.jsonl --rules r.toml");
        assert_mentions(&question, &[difference]);
        scratch.paste(&question, "rebuild");
        assert_mentions(&scratch.ok("schema db --format rules"), &[new]);
        scratch.assert_exports(documents);
        scratch.ok("verify db");
    }

    let scratch = pinned(documents, "");
    let report = scratch.ok("rebuild db t --rules r.toml --tidy");
    assert_mentions(&report, &["--tidy has no effect"]);
    assert_mentions(
        &scratch.ok("rebuild db t --flatten o"),
        &["no longer in force", "pinned"],
    );
    let question = scratch.fails(3, "load db t.jsonl --rules r.toml");
    assert_mentions(&question, &["the rule --flatten o"]);
    scratch.paste(&question, "rebuild");
    assert_eq!(columns(&scratch, "o"), ["k"]);
}

#[test]
fn flags_that_disagree_with_the_file_are_reported() {
    let scratch = pinned(r#"{"id":1,"n":2,"l":[1]}"#, "");
    let flags = "--rename id=no --rename l=list --type n=text --tidy";
    for command in ["load new", "inspect"] {
        let report = scratch.ok(format!("{command} t.jsonl --rules r.toml {flags}"));
        let notes = [
            "--rename id=no has no effect",
            "--rename l=list has no effect",
            "--tidy has no effect",
            "another type in t.n",
        ];
        assert_mentions(&report, &notes);
    }
}

#[test]
fn a_rebuild_takes_the_order_of_the_file() {
    let scratch = pinned(r#"{"a":1,"b":2}"#, "");
    scratch.write("other.jsonl", r#"{"b":2,"a":1}"#);
    scratch.ok("load dev other.jsonl --table t");
    pin(&scratch, "dev");
    assert_mentions(
        &scratch.ok("load db t.jsonl --rules r.toml"),
        &["another order"],
    );
    scratch.ok("rebuild db t --rules r.toml");
    assert_eq!(columns(&scratch, "t"), ["b", "a"]);
}

#[test]
fn the_kinds_of_csv_columns_are_pinned() {
    let scratch = Scratch::new();
    scratch
        .write("t.csv", "zip,n\n0150,1\nSW1,2\n")
        .write("digits.csv", "zip,n\n2010,3\n");
    scratch.ok("load first t.csv");
    pin(&scratch, "first");
    for flags in ["", "--replace"] {
        scratch.ok(format!("load db digits.csv --rules r.toml {flags}"));
        scratch.assert_exports(r#"{"zip":"2010","n":3}"#);
    }
    scratch.ok("rebuild db t --rules r.toml");
    scratch.assert_exports(r#"{"zip":"2010","n":3}"#);

    scratch.ok("load other digits.csv --table t");
    for command in ["load other digits.csv", "rebuild other t"] {
        let error = scratch.fails(1, format!("{command} --rules r.toml"));
        assert_mentions(&error, &["input column zip", "--replace"]);
    }
    scratch.ok("load other digits.csv --rules r.toml --replace");
    assert_eq!(scratch.ok("export other"), scratch.ok("export db"));
}

#[test]
fn a_pinned_name_takes_nothing_from_others() {
    let scratch = pinned(r#"{"id":1,"tags":["a"]}"#, "");
    let error = scratch.fails(1, "load db t.jsonl --table u --rules r.toml");
    assert_mentions(&error, &["r.toml", "pinned table tags", "has its name"]);
    scratch.ok("load new t.jsonl --table u --rules r.toml");
    assert_mentions(&scratch.ok("schema new"), &["u  1 row", "tags"]);

    scratch.execute("ALTER TABLE t ADD COLUMN mine");
    edit(
        &scratch,
        r#"{ field = "id","#,
        r#"{ field = "mine" }, { field = "id","#,
    );
    assert_mentions(
        &scratch.fails(2, "load db t.jsonl --rules r.toml"),
        &["the name mine"],
    );

    edit(&scratch, r#""mine" }"#, r#""mine", name = "_rowid_" }"#);
    assert_mentions(
        &scratch.ok("load third t.jsonl --rules r.toml"),
        &["mine is t._rowid__2"],
    );
}

#[test]
fn a_fault_in_an_edited_file_has_its_place() {
    let scratch = pinned(r#"{"id":1,"n":2,"tags":["a"],"l":[1]}"#, "");
    for (old, new, parts) in [
        (
            r#""n", type = "integer""#,
            r#""n", type = "int""#,
            ["r.toml:15:", "`int` is no type"],
        ),
        (
            r#""n", type"#,
            r#""n", typ"#,
            ["r.toml:15:", "unknown field `typ`"],
        ),
        (
            r#"field = "n""#,
            r#"field = "*""#,
            ["r.toml:15:", "takes no `*`"],
        ),
        (
            r#"field = "n""#,
            r#"field = "n", name = "ID""#,
            ["r.toml:13:", "two columns have the name ID"],
        ),
        (
            r#"name = "l""#,
            r#"name = "m""#,
            ["r.toml: the pinned table t", "l, which is no pinned table"],
        ),
        (
            r#"table = "l""#,
            r#"table = "tags""#,
            ["the pinned table t", "the table of other keys"],
        ),
        (
            r#"{ field = "l", holds = "array", table = "l" },"#,
            "",
            ["the pinned table l", "no table has it"],
        ),
    ] {
        pin(&scratch, "db");
        edit(&scratch, old, new);
        assert_mentions(&scratch.fails(2, "load new t.jsonl --rules r.toml"), &parts);
        assert!(!scratch.path("new").exists());
    }
}

#[test]
fn any_key_stays_text_in_the_file() {
    let scratch = Scratch::new();
    let documents = r#"{"a\"b\n# c = 1":1,"'''":{"\"\"\"":[1]},"":{"":2},"*":3,"a.b":4,"\u001b[0m":5,"\ud83c":6," 0":{"x":1}}"#;
    scratch.write("t.jsonl", documents);
    assert_round_trip(
        &scratch,
        "t.jsonl",
        "sqlite",
        "--table a.b\"] --rename *.x=a=\"b",
    );
}

#[test]
fn the_template_has_every_rule_in_a_form_that_is_read() {
    let scratch = pinned(r#"{"id":1}"#, "");
    scratch.ok("inspect t.jsonl --rules r.toml --rules-out all.toml");
    let text = std::fs::read_to_string(scratch.path("all.toml")).unwrap();
    assert_mentions(&text, &["[[pinned.table]]"]);
    for flag in denest::Rules::all_flags() {
        let start = format!("# {} = ", flag.get_id());
        let line = text.lines().find(|line| line.starts_with(&start)).unwrap();
        if let Err(error) = toml::from_str::<denest::Rules>(&line[2..]) {
            panic!("{line}: {error}");
        }
    }
}
