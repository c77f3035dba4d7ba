//! Lists of name and value pairs: the parameters of GA4, the attributes of OpenTelemetry, and the tags of AWS.

use super::places::{SurveyedPath, element_count, has_rule_inside, is_objects};
use super::proposal::Proposal;
use crate::rules::document::typed::is_telemetry_field;
use crate::rules::{Matcher, Name, Path, PathRule, Rules, Setting, Step};
use crate::schema::survey::Node;

const NAMES: &str = "key name tagkey";
const VALUES: &str = "value tagvalue";

pub fn recognise(place: &SurveyedPath, rules: &Rules) -> Option<Proposal> {
    let lists = place.node;
    let pairs = lists
        .elements
        .as_deref()
        .filter(|pairs| is_objects(pairs))?;
    let field = |wanted| {
        pairs
            .members
            .iter()
            .find(|(key, _)| Name::of(key).is(wanted))
    };
    let (name, names) = field(NAMES)?;
    let (value, values) = field(VALUES)?;
    let fields = [name, value].map(|field| Path::of_keys([field]));
    if is_ruled_as_pairs(place, &fields, rules) {
        return None;
    }
    let is_typed = is_typed(values);
    let is_asked_for = names_a_pair(&place.path, pairs, rules);
    let is_plain = pairs.members.len() == 2
        && names.counts.strings == pairs.counts.objects
        && lists.counts.arrays + lists.counts.nulls == lists.counts.total();
    let are_tags = place.name().has_word("tag tags taglist tagset") && recur(names, lists);
    if !(is_asked_for || (is_plain && (is_typed || are_tags))) {
        return None;
    }
    let proposal = Proposal::new("make columns of its name and value pairs", |chosen| {
        let [name, value] = &fields;
        let path = place.path.clone();
        chosen
            .unwrap
            .extend(is_typed.then(|| path.with(Step::AnyKey)));
        chosen
            .pivot
            .push(Setting::new(path, format!("{name}:{value}")));
    });
    let agrees = rules.clone().merged(&proposal.rules).check().is_ok();
    agrees.then_some(Proposal {
        is_asked_for,
        ..proposal
    })
}

/// The `body` of an OpenTelemetry log record is a typed value by itself.
pub fn recognise_body(place: &SurveyedPath) -> Option<Proposal> {
    (place.name().is("body") && is_typed(place.node)).then(|| {
        Proposal::new("make its typed values plain", |rules| {
            rules.unwrap.push(place.path.clone());
        })
    })
}

fn is_typed(values: &Node) -> bool {
    let counts = values.counts;
    counts.objects > 0
        && counts.scalars() + counts.arrays == 0
        && values.key_uses().all(|(key, _)| is_telemetry_field(key))
}

/// Whether the names come again from one list to the next, and not just within one.
fn recur(names: &Node, lists: &Node) -> bool {
    let pairs = element_count(lists);
    let different = names.clues().strings.count();
    different.is_some_and(|names| pairs * 2 >= names * 3 && pairs <= names * lists.counts.arrays)
}

/// Whether a rule of the user's is about a field of the pairs, and would miss once they are gone.
fn is_ruled_as_pairs(place: &SurveyedPath, fields: &[Path; 2], rules: &Rules) -> bool {
    let mut patterns = rules.by_path();
    patterns.retain(|(_, action)| !matches!(action, PathRule::Flatten | PathRule::Only));
    let matcher = Matcher::new(patterns);
    let mut fields = fields.iter().map(|field| place.path.join(field));
    fields.any(|field| matcher.covering(&field).is_some() || has_rule_inside(&field, rules))
}

/// Whether a rule of the user's, such as `--mask Tags.Owner`, leads to a field that only the pivot makes.
fn names_a_pair(list: &Path, pairs: &Node, rules: &Rules) -> bool {
    let leads_to_one = |path: &Path| match path.steps.strip_prefix(&list.steps[..]) {
        Some([Step::Key(key), ..]) => !pairs.members.contains_key(key.as_slice()),
        _ => false,
    };
    rules.key.iter().any(leads_to_one) || rules.by_path().iter().any(|(path, _)| leads_to_one(path))
}
