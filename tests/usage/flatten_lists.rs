//! `flatten` with `--unwind`, `--join-lists` and `--tidy`.

use serde_json::{Value, json};

use crate::support::{Output, Scratch, assert_mentions};

const TIDES: &str = r#"{"station":"Quay","days":[
    {"date":"1st","tides":[{"time":"04:10"},{"time":"16:30"}],"moon":"new"},
    {"date":"2nd","tides":[]}],"unit":"cm"}"#;

fn run(input: &str, flags: &str) -> Output {
    Scratch::new().pipe(input, format!("flatten - {flags}"))
}

/// The CSV without its first column, which is the id.
#[track_caller]
fn assert_flat(input: &str, flags: &str, expected: &[&str]) {
    let output = run(input, flags);
    assert_eq!(output.status, Some(0), "{output:#?}");
    let lines = output.stdout.lines();
    let lines = Vec::from_iter(lines.map(|line| line.split_once(',').unwrap().1));
    assert_eq!(lines, expected, "{flags}");
}

#[test]
fn each_element_has_a_row_with_the_fields_of_all_its_ancestors() {
    let expected = [
        "__index__,station,days_date,days_tides_time,days_moon,unit",
        "0,Quay,1st,04:10,new,cm",
        "1,Quay,1st,16:30,new,cm",
        ",Quay,2nd,,,cm",
    ];
    assert_flat(TIDES, "--unwind days.tides", &expected);
    assert_flat(TIDES, "--unwind days.tides --unwind days", &expected);
}

#[test]
fn a_document_without_elements_keeps_a_row_that_has_no_index() {
    assert_flat(
        r#"{"n":1,"a":["x",null]} {"n":2,"a":[]} {"n":3} {"n":4,"a":null} {"n":5,"a":"y"} {"n":6,"a":{"b":7}} 8"#,
        "--unwind a",
        &[
            "__index__,value,n,a,a_b",
            "0,,1,x,",
            "1,,1,,",
            ",,2,,",
            ",,3,,",
            ",,4,,",
            "0,,5,y,",
            "0,,6,,7",
            ",8,,,",
        ],
    );
}

#[test]
fn lists_of_lists_are_passed_through_on_the_way_and_opened_once_at_the_end() {
    let input = r#"{"a":[[{"b":[[1,2],[3]]}],[],"s"]}"#;
    let expected = ["__index__,a,a_b_0,a_b_1", "0,,1,2", "1,,3,", ",,,", ",s,,"];
    assert_flat(input, "--unwind a.b", &expected);
}

#[test]
fn names_of_ancestors_and_elements_stay_apart() {
    let input = r#"{"id":1,"a_id":2,"__index__":3,"a":[{"id":4,"n":5}]}"#;
    let header = "__index__,id,a_id,__index___2,a_id_2,a_n";
    assert_flat(input, "--unwind a", &[header, "0,1,2,3,4,5"]);
    let header = "__index__,id,a_id,__index___2,line,n";
    let flags = "--unwind a --leaf-names --rename a.id=line";
    assert_flat(input, flags, &[header, "0,1,2,3,4,5"]);
}

#[test]
fn what_is_unwound_is_opened_whatever_would_keep_it_as_json() {
    let input = r#"{"o":{"a":[{"n":1,"p":[2]}]},"t":[3]}"#;
    let expected = ["__index__,o_a_n,o_a_p,t", "0,1,[2],[3]"];
    assert_flat(input, "--unwind o.a --max-depth 0", &expected);
    let expected = ["__index__,o_a_p,t_0", "0,2,3"];
    assert_flat(
        input,
        "--unwind o.a.p --keep-json o --exclude o.a.n",
        &expected,
    );
}

#[test]
fn long_ancestors_and_sparse_columns_are_repeated_whole() {
    let long = "x".repeat(1000);
    let wide = Vec::from_iter(0..400);
    let elements = Vec::from_iter((0..3000).map(|n| json!({"n": n})));
    let input = [
        json!({"a": long, "b": wide, "l": elements, "z": long}),
        json!({"a": "short", "l": [{"n": 0}, {"n": 1}], "z": 1}),
    ];
    let text = input.map(|document| document.to_string()).join("\n");
    let output = run(&text, "--unwind l --format jsonl --lineage").stdout;
    let rows: Vec<Value> = output.lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!(rows.len(), 3002);
    for (position, row) in rows.iter().enumerate() {
        let own = match position {
            ..3000 => json!([long, 399, position, position, long, 1]),
            _ => json!(["short", null, position - 3000, position - 3000, 1, 1]),
        };
        let names = ["a", "b_399", "l_n", "__index__", "z", "__load__"];
        assert_eq!(json!(names.map(|name| &row[name])), own);
    }
}

#[test]
fn an_unwinding_that_cannot_be_meant_is_refused_or_noted() {
    for (flags, status, said) in [
        ("--unwind days --unwind unit", 2, "side by side"),
        ("--unwind days.*", 2, "one list"),
        ("--join-lists=", 2, "not empty"),
        ("--unwind tides", 0, "days.tides"),
        ("--unwind unit", 0, "no effect"),
    ] {
        let output = run(TIDES, flags);
        assert_eq!(output.status, Some(status), "{output:#?}");
        assert_mentions(&output.stderr, &[said]);
    }
}

#[test]
fn a_list_of_scalars_is_one_cell() {
    assert_flat(
        r#"{"c":["red","grey"]} {"c":["blue"]} {"c":[]} {"c":"one"} {"c":[1.5,null,true]} {"c":[-1,"=A1"]}"#,
        "--join-lists |",
        &["c", "red|grey", "blue", "", "one", "1.5||true", "'-1|=A1"],
    );
    assert_flat(
        r#"{"m":["a",{"t":[1,2]},"b"],"p":[[1,2],[3]]}"#,
        "--join-lists |",
        &["m,m_1_t,p_0,p_1", "a||b,1|2,1|2,3"],
    );
    assert_flat(
        r#"{"t":[1,2],"l":[{"u":[3,4]},{"u":[]}]}"#,
        "--join-lists | --unwind l",
        &["__index__,t,l_u", "0,1|2,3|4", "1,1|2,"],
    );
}

#[test]
fn a_value_that_holds_the_separator_is_quoted() {
    let input = r#"{"c":["a||b","c|","\"d","e\"f"]} {"c":"g||h"}"#;
    let output = run(input, "--join-lists || --format jsonl").stdout;
    let cell = |line: &str| line.parse::<Value>().unwrap()["c"].clone();
    assert_eq!(
        Vec::from_iter(output.lines().map(cell)),
        [r#""a||b"||"c|"||"""d"||e"f"#, r#""g||h""#]
    );
}

#[test]
fn tidy_prints_flags_that_flatten_takes_and_that_give_the_same_rows() {
    let scratch = Scratch::new();
    scratch.copy("recipes/page.json", "page.json");
    let tidied = scratch.run("flatten page.json --tidy");
    assert_mentions(&tidied.stdout, &[",owner_name,", ",settings_dark,"]);
    let flags = chosen(&tidied);
    assert_eq!(
        scratch.ok(format!("flatten page.json {flags}")),
        tidied.stdout
    );
}

#[test]
fn tidy_gives_the_current_state_of_a_change_feed() {
    let scratch = Scratch::new();
    scratch.copy("cases/57-debezium.jsonl", "feed.jsonl");
    let tidied = scratch.run("flatten feed.jsonl --tidy --format jsonl");
    let rows = tidied
        .stdout
        .lines()
        .map(|line| line.parse::<Value>().unwrap());
    let rows = Vec::from_iter(rows.map(|row| json!([row["id"], row["qty"]])));
    assert_eq!(rows, [json!([1, 6]), json!([3, 1])]);
    let pasted = format!("flatten feed.jsonl --format jsonl {}", chosen(&tidied));
    assert_eq!(scratch.ok(pasted), tidied.stdout);
}

fn chosen(tidied: &Output) -> &str {
    let (_, rest) = tidied.stderr.split_once("--tidy chose for ").unwrap();
    rest.lines().next().unwrap().split_once(": ").unwrap().1
}
