//! The rules for arrays, `--no-flatten` and `--names`, which leave the documents as they are.

use crate::support::{DATA_TABLES, Scratch, assert_mentions};

fn random_value(random: &mut fastrand::Rng, depth: u32) -> String {
    let scalars = [
        "null",
        "true",
        "1",
        "2.50",
        "\"a\"",
        "NaN",
        "123456789012345678901234",
        "\"\\ud83c\"",
    ];
    let mut parts = Vec::new();
    match random.u32(0..if depth == 0 { 1 } else { 4 }) {
        0 => return scalars[random.usize(..scalars.len())].to_owned(),
        1 => {
            for _ in 0..[0, 1, 2, 3, 9][random.usize(..5)] {
                parts.push(random_value(random, 0));
            }
        }
        2 => {
            for _ in 0..random.u32(0..3) {
                parts.push(random_value(random, depth - 1));
            }
        }
        _ => {
            for key in ["a", "b", "0", "value"] {
                if random.bool() {
                    parts.push(format!("\"{key}\":{}", random_value(random, depth - 1)));
                }
            }
            return format!("{{{}}}", parts.join(","));
        }
    }
    format!("[{}]", parts.join(","))
}

#[test]
fn any_document_comes_back_under_them() {
    let mut random = fastrand::Rng::with_seed(3);
    for rules in [
        "--spread **",
        "--spread ** --flatten ** --names short",
        "--as-list **.a --as-list b",
        "--as-list **.a --spread ** --flatten ** --no-flatten **.b",
        "--as-list **.a --spread ** --map **.a --max-depth 2",
        "--as-list **.a --spread ** --share **.a --names path",
        "--names place --share **.a",
        "--map-of-lists ** --names place",
        "--map-of-lists **.a --flatten **.a --spread ** --ids integer --no-map **.b",
        "--map-of-lists **.a --share **.a.* --as-list **.a --max-depth 3",
    ] {
        let scratch = Scratch::new();
        let mut all = String::new();
        for file in ["1.json", "2.json"] {
            let documents: Vec<String> = (0..60)
                .map(|_| random_value(&mut random, 4) + "\n")
                .collect();
            scratch.write(file, documents.concat());
            all += &documents.concat();
            scratch.ok(format!(
                "load db {file} --table t --arrays documents --duplicates keep {rules}"
            ));
        }
        scratch.assert_exports(&all);
        scratch.assert_sound();
        scratch.ok("schema db --format json");
        scratch.ok("load db 1.json 2.json --schema freeze");
    }
}

#[test]
fn any_element_comes_back_from_a_flattened_list() {
    let mut random = fastrand::Rng::with_seed(5);
    for rules in [
        "",
        "--spread ** --names place",
        "--map-of-lists **.one",
        "--share **.one",
        "--no-flatten one.one --as-list **.one",
        "--max-depth 1",
        "--to parquet --map-of-lists **.a",
    ] {
        let mut documents = String::new();
        for id in 0..80 {
            let mut value = random_value(&mut random, 3);
            for _ in 0..random.u32(1..3) {
                value = match random.u32(0..6) {
                    0 => format!(r#"{{"one":[],"z":{value}}}"#),
                    1 => format!(r#"{{"one":{{"a":{value}}}}}"#),
                    _ => format!(r#"{{"one":[{value}],"z":{id}}}"#),
                };
            }
            documents += &format!("{{\"id\":{id},{}\n", &value[1..]);
        }
        let scratch = Scratch::new();
        scratch.write("t.json", &documents);
        scratch.ok(format!("load db t.json --flatten-list **.one {rules}"));
        scratch.assert_exports(&documents);
        scratch.ok("verify db");
        scratch.ok("schema db --format json");
    }
}

#[test]
fn a_flattened_list_has_room_for_one_element() {
    let scratch = Scratch::new();
    scratch.write("t.json", "{\"p\":[{\"n\":1}]}\n{\"p\":[1,2]}");
    let error = scratch.fails(1, "load db t.json --flatten-list p");
    assert_mentions(&error, &["t.json:2", "p has several elements"]);
    scratch.fails(2, "load db t.json --flatten-list p --carry p.n");

    scratch.write("one.json", r#"{"p":[{"n":1}]}"#);
    scratch.ok("load db one.json --table t --flatten-list p");
    let question = scratch.fails(3, "load db t.json --flatten-list p --append");
    scratch.paste(&question, "rebuild");
    assert_eq!(scratch.query("SELECT count(*) FROM p"), ["3"]);
}

#[test]
fn the_lists_of_a_map_keep_keys_that_a_column_cannot_hold() {
    let json = r#"{"id":1,"m":{"\ud83c":[1,2],"\ud83d":[3,0.10000000000000001],"\ud83e":[]}}"#;
    for to in ["sqlite", "parquet"] {
        let scratch = Scratch::new();
        scratch.write("t.json", json);
        scratch.ok(format!("load db t.json --map-of-lists m --to {to}"));
        scratch.assert_exports(json);
        scratch.ok("verify db");
    }
}

#[test]
fn an_array_that_is_not_short_keeps_its_rows() {
    let scratch = Scratch::new();
    scratch.write(
        "in.json",
        r#"{"id":1,"p":[1,2]} {"id":2,"p":[1,2,3,4,5,6,7,8,9]}"#,
    );
    assert_mentions(
        &scratch.ok("inspect in.json --spread p"),
        &["└─ p                9"],
    );
    scratch.ok("load db in.json --table t --spread p --schema freeze");
    assert_eq!(
        scratch.query("SELECT p_1, (SELECT count(*) FROM p) FROM t WHERE id = 1"),
        ["2|9"]
    );
    scratch.write("more.json", r#"{"id":3,"p":[1,2,3]}"#);
    assert_mentions(&scratch.fails(3, "load db more.json --table t"), &["t.p"]);
}

#[test]
fn a_short_array_spills_whole_from_a_full_table() {
    let scratch = Scratch::new();
    let fields: Vec<String> = (0..2100)
        .map(|number| format!("\"f{number}\":[1,2.50]"))
        .collect();
    let json = format!("{{{}}}", fields.join(","));
    scratch.write("in.json", &json);
    scratch.ok("load db in.json --spread * --no-map .");
    scratch.assert_exports(&json);
    scratch.assert_sound();
}

#[test]
fn flattened_lists_and_maps_of_lists_spill_whole() {
    for (value, rule) in [
        ("[2.50]", "--flatten-list *"),
        (r#"[{"n":1,"l":[1]}]"#, "--flatten-list *"),
        ("[[1]]", "--flatten-list *"),
        (r#"{"a":[],"b":[1]}"#, "--map-of-lists *"),
    ] {
        let scratch = Scratch::new();
        let fields = Vec::from_iter((0..2100).map(|number| format!("\"f{number}\":{value}")));
        let json = format!("{{{}}}", fields.join(","));
        scratch.write("in.json", &json);
        scratch.ok(format!("load db in.json {rule} --no-map ."));
        scratch.assert_exports(&json);
        scratch.ok("verify db");
    }
}

#[test]
fn a_short_name_that_is_taken_gets_its_prefix_back() {
    let scratch = Scratch::new();
    scratch.write("in.json", r#"{"a":{"tags":[1]},"b":{"tags":[2]}}"#);
    scratch.ok("load db in.json --table t --flatten ** --names short");
    assert_eq!(scratch.query(DATA_TABLES), ["b_tags", "t", "tags"]);
}

#[test]
fn a_new_layout_rule_asks_for_a_rebuild() {
    for rule in [
        "--spread p",
        "--as-list q",
        "--flatten-list r",
        "--map-of-lists m",
        "--as-number q",
        "--as-object q=text",
    ] {
        let scratch = Scratch::new();
        scratch.write(
            "in.json",
            r#"{"id":1,"p":[1,2],"q":"3","r":[1],"m":{"a":[1]}}"#,
        );
        scratch.ok("load db in.json");
        let question = scratch.fails(3, format!("load db in.json {rule}"));
        assert_mentions(
            &scratch.paste(&question, "rebuild"),
            &["0 added, 0 updated, 1 unchanged"],
        );
    }
}
