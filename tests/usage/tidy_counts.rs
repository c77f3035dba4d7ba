//! The tables of `--tidy` give the right count to a plain query, also after later loads.

use crate::support::{DATA_TABLES, Scratch, assert_mentions};
use crate::tidy_cases::{case, chosen, count, text, tidied};

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|number| line(number) + "\n").collect()
}

#[test]
fn one_name_in_two_places_is_two_tables() {
    let scratch = text(
        r#"{"id":1,"labels":[{"n":1},{"n":2}],"cards":[{"labels":[{"n":1}]},{"labels":[]}],
        "in":[{"ranges":["a"]}],"out":[{"ranges":["a","b"]}],"issues":{"edges":[{"n":1}]}}"#,
    );
    let tables = [
        "labels",
        "cards_labels",
        "in_ranges",
        "out_ranges",
        "issues_edges",
    ];
    assert_eq!(tables.map(|table| count(&scratch, table)), [2, 1, 1, 2, 1]);

    scratch.write("more.json", r#"{"id":2,"lists":[{"labels":[{"n":3}]}]}"#);
    scratch.ok("load db more.json --table t");
    assert_eq!(
        ["labels", "lists_labels"].map(|table| count(&scratch, table)),
        [2, 1]
    );
}

#[test]
fn what_nests_in_itself_is_one_table() {
    let scratch = text(
        r#"{"id":1,"post":{"replies":[{"n":1,"tags":["a"],"replies":[{"n":2,"tags":["b","c"],"replies":[{"n":3},{"n":4}]}]}]}}"#,
    );
    assert_eq!(scratch.query(DATA_TABLES), ["replies", "t", "tags"]);
    assert_eq!(
        [count(&scratch, "replies"), count(&scratch, "tags")],
        [4, 3]
    );
}

#[test]
fn no_level_of_a_tree_has_its_list_as_columns() {
    let scratch = text(&lines(3, |id| {
        format!(
            r#"{{"id":{id},"part":[{{"note":["a"],"part":[{{"note":["b","c"]}},{{"note":[]}}]}}]}}"#
        )
    }));
    assert_eq!([count(&scratch, "part"), count(&scratch, "note")], [9, 9]);
}

#[test]
fn a_syntax_tree_has_a_table_for_each_name() {
    fn node(depth: u32) -> String {
        let fields = ["left", "right", "test", "body"]
            .iter()
            .filter(|_| depth > 0);
        let fields: String = fields
            .map(|name| format!(r#","{name}":{}"#, node(depth - 1)))
            .collect();
        format!(r#"{{"depth":{depth}{fields}}}"#)
    }
    assert_eq!(
        text(&node(4)).query(DATA_TABLES),
        ["body", "left", "right", "t", "test"]
    );
}

#[test]
fn a_map_of_lists_has_a_row_for_each_element() {
    let first = r#"{"id":"Q1","claims":{"P106":[{"v":1},{"v":2},{"v":2}],"P31":[{"v":5}]},"aliases":{"en":["a","b"],"de":["c"],"fr":[]}}"#;
    let by_key = "SELECT __key__, count(*), max(__index__) FROM claims c JOIN t ON c.__parent_id__ = t.__id__ GROUP BY 1";
    let scratch = text(first);
    assert_eq!(scratch.query(by_key), ["P106|3|2", "P31|1|0"]);
    assert_eq!(count(&scratch, "aliases"), 3);
    scratch.assert_exports(first);

    let second = r#"{"id":"Q1","claims":{"P106":[],"P31":[{"v":4},{"v":5}],"P1":[{"v":1}]},"aliases":{"en":"a"}}"#;
    for ids in ["hash", "integer"] {
        let scratch = Scratch::new();
        for json in [first, second, first, second] {
            scratch.write("t.json", json);
            scratch.ok(format!("load db t.json --tidy --key id --ids {ids}"));
            scratch.assert_exports(json);
            scratch.assert_sound();
        }
        assert_eq!(scratch.query(by_key), ["P1|1|0", "P31|2|1"]);
        scratch.execute("DELETE FROM claims WHERE v = 4");
        scratch.fails(1, "verify db");
    }
}

#[test]
fn a_list_of_one_is_columns_until_one_is_longer() {
    let first = lines(3, |id| {
        format!(
            r#"{{"id":{id},"name":["n{id}"],"address":[{{"city":"Oslo","tags":[1,2]}}],"items":[{{"n":1}}]}}"#
        )
    });
    let scratch = tidied(
        |scratch| _ = scratch.write("in.json", &first),
        "in.json",
        "--key id",
    );
    // Three orders may well have one item each.
    assert_eq!(scratch.query(DATA_TABLES), ["items", "t", "tags"]);
    let edited = first.replace("n2", "m2").replace(r#"["n1"]"#, "[]");
    scratch
        .write("in.json", &edited)
        .ok("load db in.json --history");
    assert_eq!(
        scratch.query("SELECT name, address_city FROM t_versions WHERE id = 2 ORDER BY 1"),
        ["m2|Oslo", "n2|Oslo"]
    );

    scratch.write("in.json", &first).ok("load db in.json");
    assert_eq!(
        scratch.query("SELECT name FROM t_versions WHERE id = 1 ORDER BY 1"),
        ["NULL", "n1", "n1"]
    );

    let later = r#"{"id":3,"name":[],"address":[{"city":"Oslo"},{"city":"Turku"}]}"#;
    scratch.write("more.json", later);
    let question = scratch.fails(3, "load db more.json --table t --skip-bad");
    assert_mentions(&question, &["more.json:1", "address has several elements"]);
    scratch.paste(&question, "rebuild");
    scratch.ok("load db more.json --table t --tidy");
    assert_eq!(
        scratch.query("SELECT city, count(*) FROM address GROUP BY 1"),
        ["Oslo|4", "Turku|1"]
    );
    assert_eq!(scratch.query("SELECT count(name) FROM t"), ["3"]);
    scratch.assert_exports(&(first + later));
    scratch.assert_sound();
}

#[test]
fn one_rebuild_makes_room_for_all_the_long_lists_of_a_document() {
    let first = lines(3, |id| {
        format!(r#"{{"id":{id},"name":["a"],"mail":["b"],"city":["c"]}}"#)
    });
    for to in ["sqlite", "parquet"] {
        let scratch = Scratch::new();
        scratch
            .write("t.json", &first)
            .ok(format!("load db t.json --tidy --to {to}"));
        let later = r#"{"id":3,"name":["a","b"],"mail":["c","d"],"city":["e"]}"#;
        scratch.write("t.json", later);
        scratch.paste(&scratch.fails(3, "load db t.json --replace"), "rebuild");
        scratch.assert_exports(later);
    }
}

#[test]
fn what_differs_in_every_kind_of_event_stays_json() {
    assert_eq!(count(&case("81-cloudtrail.json", ""), "t"), 2);
    let events = lines(52, |id| {
        let [kind, copy] = [id % 26, id / 26].map(|number| char::from(b'a' + number as u8));
        format!(
            r#"{{"id":{id},"who":{{"name":"Ada"}},"request":{{"{kind}Name":"{{\"n\":1}}","{kind}Set":{{"items":[{{"n":"{copy}"}}]}}}}}}"#
        )
    });
    let scratch = text(&events);
    assert_eq!(scratch.query(DATA_TABLES), ["t"]);
    assert_eq!(
        scratch.query("SELECT who_name, request->>'$.cSet.items[0].n' FROM t WHERE id = 28"),
        ["Ada|b"]
    );
    scratch.assert_exports(&events);

    let report = scratch.ok("inspect in.json --table t --tidy --type request.aName=text");
    assert!(!chosen(&report).contains("--keep-json"), "{report}");
}

#[test]
fn a_catalogue_and_a_page_of_issues_give_their_records() {
    let entries =
        Vec::from_iter((0..12).map(|n| format!(r#"{{"cveID":"CVE-{n}","product":"p"}}"#)))
            .join(",");
    let catalogue = |day: u8| {
        format!(
            r#"{{"title":"Known","catalogVersion":"2026.01.0{day}","dateReleased":"2026-01-0{day}","count":12,"vulnerabilities":[{entries}]}}"#
        )
    };
    let scratch = text(&catalogue(1));
    scratch.write("in.json", catalogue(2));
    assert_eq!(scratch.counts("load db in.json"), [0, 0, 12, 0]);

    let counted = format!(
        r#"{{"resultsPerPage":12,"startIndex":0,"totalResults":40,"format":"A","flaws":[{entries}]}}"#
    );
    assert_eq!(text(&counted).query("SELECT count(cveID) FROM t"), ["12"]);

    let page = r#"{"nextPageToken":"x","isLast":false,"names":{"summary":"Summary"},"issues":[{"id":"1"},{"id":"2"}]}"#;
    assert_eq!(text(page).query("SELECT id FROM t ORDER BY 1"), ["1", "2"]);
}

#[test]
fn a_first_line_of_names_is_a_header() {
    let scratch = text("[\"lake\",\"depth\"]\n[\"Ash\",12.5]\n[\"Birch\",40]\n");
    scratch.write("more.jsonl", "[\"depth\",\"lake\"]\n[7.5,\"Dune\"]\n");
    scratch.ok("load db more.jsonl --table t");
    assert_eq!(
        scratch.query("SELECT count(lake), sum(depth) FROM t"),
        ["3|60.0"]
    );
    for unclear in [
        "[\"a\",\"b\"]\n[\"c\",\"d\"]\n[\"e\",\"f\"]\n",
        "[{\"n\":1}]\n[{\"n\":2}]\n",
    ] {
        scratch.write("other.jsonl", unclear);
        assert_mentions(
            &scratch.fails(3, "load other.db other.jsonl --tidy"),
            &["--arrays pages"],
        );
    }
}
