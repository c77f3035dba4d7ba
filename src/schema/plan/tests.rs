use super::definition::Plan;
use super::state::{ROOT_STATE, StateId};
use super::states::PathStates;
use super::treatment::{Treatment, ValueKind};
use crate::rules::Rules;

fn states(rules: &str) -> PathStates {
    let rules: Rules = serde_json::from_str(rules).unwrap();
    PathStates::new(&Plan::new("t", &rules).unwrap())
}

fn at(states: &mut PathStates, path: &str) -> StateId {
    let mut state = ROOT_STATE;
    for key in path.split('.') {
        state = states.member(state, key.as_bytes());
    }
    state
}

#[test]
fn only_a_rule_or_a_choice_settles_what_an_object_is() {
    let mut states = states(r#"{"map":["m"],"share":["s"]}"#);
    for (path, expected) in [
        ("m", Some(Treatment::Map)),
        ("s", Some(Treatment::Shared)),
        ("other", None),
    ] {
        let state = at(&mut states, path);
        assert_eq!(
            states.settled_treatment(state, ValueKind::Object),
            expected,
            "{path}"
        );
    }
}

#[test]
fn flattening_reaches_nested_objects_but_not_elements() {
    let mut states = states(r#"{"flatten":["a"]}"#);
    let nested = at(&mut states, "a.b");
    assert_eq!(
        states.treatment(nested, ValueKind::Object),
        Treatment::Inline
    );
    assert_eq!(states[nested].holder, states[ROOT_STATE].table);
    let element = states.element(nested);
    assert_eq!(
        states.treatment(element, ValueKind::Object),
        Treatment::Record
    );
}

#[test]
fn a_recursive_structure_has_one_site_and_one_table() {
    let mut states = states("{}");
    let shallow = at(&mut states, "reply.reply");
    let deep = at(&mut states, "reply.reply.reply.reply");
    assert_eq!(states.site(shallow), states.site(deep));
    assert_eq!(states[shallow].table, states[deep].table);
}
