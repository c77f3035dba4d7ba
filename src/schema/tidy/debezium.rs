//! Debezium's change events, with or without Kafka Connect's `schema` and `payload` around them.

use super::look::Look;
use super::places::at;
use super::proposal::Proposal;
use crate::base::error::{Error, Result};
use crate::rules::{Envelope, Path, Rules, Setting};
use crate::schema::survey::Node;

/// The fields of `source` that say which table a row is in.
const TABLE_NAMES: [&str; 3] = ["db", "schema", "table"];

/// Events only add up to rows if a key tells which row each is about.
pub fn recognise(look: &Look, rules: &Rules) -> Option<Proposal> {
    let is_feed = !events(look).is_empty();
    (is_feed && !names_the_envelope(look, rules) && !lacks_key(look, rules)).then(|| {
        Proposal::new("apply its change events", |rules| {
            rules.envelope = Some(Envelope::Debezium)
        })
    })
}

/// Whether a rule has a path that only the events have. On their rows it would miss what it is to hide or find.
pub fn names_the_envelope(look: &Look, rules: &Rules) -> bool {
    let by_path = rules.by_path();
    let ruled = by_path.iter().map(|(path, _)| path);
    let mut paths = ruled.chain(&rules.key).chain(&rules.newest);
    let is_in_envelope = |path: &Path| {
        let keys = ["before", "after", "payload"];
        keys.iter().any(|key| path.starts_with_key(key.as_bytes()))
    };
    paths.any(is_in_envelope) && !events(look).is_empty()
}

/// Whether it is a change feed, and neither the user nor a field called `id` gives the key.
pub fn lacks_key(look: &Look, rules: &Rules) -> bool {
    let sides = events(look)
        .into_iter()
        .flat_map(|events| [at(events, &["before"]), at(events, &["after"])]);
    let mut rows = sides.flatten().filter(|rows| rows.counts.objects > 0);
    rules.key.is_empty() && rows.any(|rows| !all_have(rows, "id"))
}

/// Where the events are. The trial shows whether each has a row, and an `op` that Debezium writes.
fn events(look: &Look) -> Vec<&Node> {
    let root = &look.survey.root;
    let has = |events: &Node, field: &str| at(events, &[field]).is_some();
    let mut found = Vec::from_iter([root].into_iter().chain(at(root, &["payload"])));
    found.retain(|events| {
        has(events, "op")
            && (has(events, "before") || has(events, "after"))
            && (has(events, "source") || has(events, "ts_ms"))
    });
    found
}

fn all_have(objects: &Node, field: &str) -> bool {
    at(objects, &[field]).is_some_and(|field| field.counts.scalars() == objects.counts.objects)
}

/// The rules that make the table the current state. `rows` are the documents out of their envelopes.
pub fn identity(rows: &Node, given: &Rules) -> Result<Rules> {
    let mut varying = Vec::new();
    // A guessed key has these even if they do not vary yet, since a later file may bring another table.
    let mut tables = Vec::new();
    for name in TABLE_NAMES {
        let Some(node) = at(rows, &["source", name]) else {
            continue;
        };
        let path = Path::of_keys(["source", name]);
        if node.clues().scalars.vary() {
            varying.push(path.clone());
        }
        if node.clues().scalars.vary() || node.counts.scalars() == rows.counts.objects {
            tables.push(path);
        }
    }
    let mut rules = Rules::default();
    if given.key.is_empty() {
        if !all_have(rows, "id") {
            return Ok(rules);
        }
        rules.key = [vec![Path::of_keys(["id"])], tables].concat();
        rules.marks.guessed_key = true;
    } else if let Some(table) = varying.iter().find(|table| !given.key.contains(table)) {
        return Err(Error::usage(
            "this change feed has the rows of several tables, and the key does not tell those apart",
        )
        .hint(format!("add --key {table}")));
    }
    if given.deleted.is_none() {
        rules.deleted = Some(Setting::new(Path::of_keys(["op"]), "d"));
    }
    if given.newest.is_none() && all_have(rows, "ts_ms") {
        rules.newest = Some(Path::of_keys(["ts_ms"]));
    }
    Ok(rules)
}
