use super::field_values::FieldValues;
use super::surveyor::Surveyor;
use super::whole::Survey;
use crate::json::Tree;
use crate::rules::Rules;
use crate::schema::plan::Plan;

fn survey_under(rules: &Rules, documents: &[String]) -> Survey {
    let plan = Plan::new("t", rules).unwrap();
    let mut surveyor = Surveyor::new(&plan, Survey::new(&plan));
    for document in documents {
        let _ = surveyor.observe(document.as_bytes(), None);
    }
    surveyor.finish()
}

fn survey(documents: &[String]) -> Survey {
    survey_under(&Rules::default(), documents)
}

#[test]
fn folding_does_not_depend_on_where_the_keys_ran_over() {
    let documents: Vec<_> = (0..3000)
        .map(|n| format!(r#"{{"m":{{"k{}":{{"f{}":{n}}}}}}}"#, n % 1500, n % 1100))
        .collect();
    let whole = survey(&documents);
    let map = &whole.root.members[&b"m"[..]];
    assert!(map.members.is_empty() && map.folded.as_ref().unwrap().entries.folded.is_some());
    for size in [1, 700, 1025, 2000] {
        let mut merged = survey(&[]);
        for part in documents.chunks(size).rev() {
            merged.merge(survey(part));
        }
        assert!(merged == whole, "parts of {size}");
    }
}

#[test]
fn a_bad_document_leaves_no_trace() {
    let rules = Rules {
        types: [("a.n".parse().unwrap(), crate::rules::ColumnType::Integer)].into(),
        ..Rules::default()
    };
    let documents = [
        r#"{"a":[{"n":"7"}]}"#,
        r#"{"new":1,"a":[{"n":"x"}]}"#,
        r#"{"new":"#,
    ]
    .map(String::from);
    assert_eq!(
        survey_under(&rules, &documents),
        survey_under(&rules, &documents[..1])
    );
}

#[test]
fn an_identity_is_the_start_of_the_root_id() {
    let plan = Plan::new("t", &Rules::default()).unwrap();
    let mut surveyor = Surveyor::new(&plan, Survey::new(&plan));
    surveyor.observe(br#"{ "name": "Ada" }"#, None).unwrap();
    let expected = crate::json::hash::digest(plan.hash(), &[br#"{"name":"Ada"}"#]);
    assert_eq!(surveyor.take_identities()[0].id, expected.short());
}

#[test]
fn a_wrapped_list_must_hold_most_of_the_data() {
    let list = |document: &str| {
        survey(&[document.to_owned()])
            .wrapped_list()
            .map(|path| path.to_string())
    };
    assert_eq!(
        list(r#"{"at":"2026-01-01T00:00:00Z","r":{"data":[{"a":1},{"a":2}]}}"#).as_deref(),
        Some("r.data")
    );
    assert_eq!(
        list(r#"{"columns":[{"name":"a"}],"data":[[1,2],[3,4],[5,6],[7,8]]}"#),
        None
    );
    assert_eq!(list(r#"{"a":[{"n":1}],"b":[{"n":2}],"c":[{"n":3}]}"#), None);
}

#[test]
fn a_field_that_repeats_anywhere_is_no_key() {
    let mut tree = Tree::default();
    let mut all = FieldValues::default();
    for part in [0..40, 40..90] {
        let mut values = FieldValues::default();
        for n in part {
            tree.parse(format!(r#"{{"at":{n},"sku":"s{n}","id":{}}}"#, n % 89).as_bytes())
                .unwrap();
            values.observe(&tree, 1);
        }
        all.append(values);
    }
    assert_eq!(
        all.unique()
            .map(|(path, _)| path.to_string())
            .collect::<Vec<_>>(),
        ["sku", "at"]
    );
}
