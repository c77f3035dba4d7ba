use super::shredder::Shredder;
use crate::json::hash::{HashKind, digest};
use crate::rules::Rules;
use crate::schema::plan::{Limits, Plan};
use crate::schema::survey::{Survey, Surveyor};

fn plan_for(json: &str, limits: &Limits) -> Plan {
    let plan = Plan::new("t", &Rules::default()).unwrap();
    let mut surveyor = Surveyor::new(&plan, Survey::new(&plan));
    surveyor.observe(json.as_bytes(), None).unwrap();
    plan.extend(&surveyor.finish(), limits).unwrap().0
}

/// The text in this column of each row that has one.
fn column(plan: &Plan, json: &str, repeat: u64, name: &str) -> Vec<String> {
    let mut shredder = Shredder::new(plan);
    shredder.push(json.as_bytes(), None, repeat).unwrap();
    let batch = shredder.finish();
    let values = batch
        .rows(plan)
        .flat_map(|row| row.values())
        .filter(|(column, _)| *column == name);
    values
        .map(|(_, value)| String::from_utf8_lossy(value.text()).into_owned())
        .collect()
}

#[test]
fn ids_are_the_hashes_that_the_manual_gives() {
    let md5 = |text: String| hex::encode(digest(HashKind::Md5, &[text.as_bytes()]).bytes());
    let json = r#"{"a":[1,1.0]}"#;
    let root = md5("{\"a\":[1,1]}\n2".into());
    let expected = [
        root.clone(),
        md5(format!("1\n{root}\n[\"a\"]")),
        md5(format!("1\n{root}\n[\"a\"]\n1")),
    ];
    assert_eq!(
        column(&plan_for(json, &Limits::sqlite()), json, 2, "__id__"),
        expected
    );
}

#[test]
fn a_value_that_spills_gets_no_rows() {
    let json = r#"{"a":{"b":[NaN]}}"#;
    let plan = plan_for(
        json,
        &Limits {
            tables: 1,
            ..Limits::sqlite()
        },
    );
    assert_eq!(column(&plan, json, 0, "__id__").len(), 1);
    assert_eq!(
        column(&plan, json, 0, "__spill__"),
        ["{\"a\":{\"b\":[null\t]}}"]
    );
}

#[test]
fn a_document_that_was_not_surveyed_is_refused_whole() {
    let plan = plan_for(r#"{"a":[{"n":1}]}"#, &Limits::sqlite());
    let mut shredder = Shredder::new(&plan);
    for json in [r#"{"b":1}"#, r#"{"a":[{"n":1},{"n":"x"}]}"#, r#"{"a":{}}"#] {
        assert!(shredder.push(json.as_bytes(), None, 0).is_err(), "{json}");
    }
    assert_eq!(shredder.finish().rows(&plan).count(), 0);
}
