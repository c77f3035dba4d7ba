//! Which objects are taken for maps.

use crate::support::Scratch;

fn object(count: usize, member: impl Fn(usize) -> String) -> String {
    format!(
        "{{{}}}",
        (0..count).map(member).collect::<Vec<_>>().join(",")
    )
}

/// A word of letters alone, different for every number.
fn word(number: usize) -> String {
    number
        .to_string()
        .bytes()
        .map(|digit| char::from(digit - b'0' + b'k'))
        .collect()
}

fn is_map(objects: &[String]) -> bool {
    let scratch = Scratch::new();
    let documents: String = objects
        .iter()
        .enumerate()
        .map(|(id, it)| format!("{{\"id\":{id},\"it\":{it}}}\n"))
        .collect();
    scratch.write("t.jsonl", documents).ok("load db t.jsonl");
    !scratch
        .query("SELECT 1 FROM pragma_table_info('it') WHERE name = '__key__'")
        .is_empty()
}

#[test]
fn keys_that_are_data_make_a_map() {
    for objects in [
        vec![r#"{"2026-01-01":1,"2026-01-02":2}"#.to_owned()],
        vec![r#"{"337100890":"only"}"#.to_owned()],
        vec![r#"{"node_modules/a":{"v":1},"node_modules/b":{"w":1}}"#.to_owned()],
        vec![object(90, |n| format!("\"{}\":[1]", word(n)))],
        vec![object(900, |n| format!("\"{}\":{n}", word(n)))],
        (0..10)
            .map(|first| {
                object(2, |n| {
                    format!("\"{}\":{{\"score\":1}}", word(2 * first + n))
                })
            })
            .collect(),
    ] {
        assert!(is_map(&objects), "{:.80}", objects[0]);
    }
}

#[test]
fn keys_that_come_again_or_differ_in_type_make_a_record() {
    for objects in [
        vec![object(300, |n| format!("\"q{n}\":{n}")); 5],
        vec![object(300, |n| format!("\"field_{n}\":{n}"))],
        vec![object(200, |n| format!("\"{}\":{n}", word(n))); 5],
        vec![r#"{"grp/name":"a","grp/age":3,"hh/size":4}"#.to_owned(); 30],
        vec![object(9, |n| format!("\"B01001_00{n}E\":{n}")); 30],
        vec![r#"{"km/h":1,"temp":2,"hum":3,"wind":4,"dir":5}"#.to_owned()],
        (0..5)
            .map(|event| object(3, |n| format!("\"{}\":\"x\"", word(3 * event + n))))
            .collect(),
    ] {
        assert!(!is_map(&objects), "{:.80}", objects[0]);
    }
}

#[test]
fn an_empty_object_leaves_the_choice_open() {
    let scratch = Scratch::new();
    let documents = r#"{"id":0,"days":{}} {"id":1,"days":{"2026-01-01":{"a":1},"2026-01-02":{"a":2}}} {"id":2,"days":{}}"#;
    scratch
        .write("t.json", &documents[..18])
        .ok("load db t.json");
    assert_eq!(
        scratch.write("t.json", documents).counts("load db t.json"),
        [2, 0, 1, 0]
    );
    assert_eq!(
        scratch.query("SELECT __key__ FROM days WHERE a = 2"),
        ["2026-01-02"]
    );
    scratch.assert_exports(documents);
    scratch.assert_sound();
    scratch.ok("rebuild db t");
    assert_eq!(
        scratch.query("SELECT count(*), count(__key__) FROM days"),
        ["2|2"]
    );
}

#[test]
fn a_document_may_be_a_map_but_a_row_of_a_table_is_none() {
    let scratch = Scratch::new();
    let years: Vec<String> = (2000..2010).map(|year| year.to_string()).collect();
    scratch.write("t.json", object(10, |n| format!("\"{}\":1", years[n])));
    scratch.write("t.csv", format!("{}\n", ["1"; 10].join(",")));
    assert_eq!(scratch.report("inspect t.json")["paths"][0]["path"], "*");
    assert_eq!(
        scratch.report(format!("inspect t.csv --columns {}", years.join(",")))["paths"][0]["path"],
        "2000"
    );
}
