//! Puts into words what a load decided for the user, and what they may want to do.

use super::target::Target;
use crate::destructure::{Class, Nesting};
use crate::document::wrapped_records;
use crate::error::Result;
use crate::input::Outcome;
use crate::json::Tree;
use crate::pipeline::{Batch, Effects, Item};
use crate::rules::{Action, Path, Rules};
use crate::schema::{Column, ROOT_TABLE, Schema, Table};

/// What a load has come across in one root table.
#[derive(Default)]
pub struct Findings {
    pub effects: Effects,
    /// The path rules that this load is the first to give.
    pub new_rules: Vec<(Path, Action)>,
    pub typed_unseen: Vec<Path>,
    pub changed_fields: Vec<String>,
    pub added_without_id: u64,
    pub with_repeated_keys: u64,
    pub first_repeated_key: Option<String>,
    pub first_reject: Option<String>,
    pub deleted_by_user: u64,
    pub damaged: u64,
    pub mended: u64,
    /// Stored documents that new rules changed, and that they made one with another.
    pub reshaped: u64,
    pub merged: u64,
    pub first_superseded: Option<String>,
    wrapped_records: Option<Path>,
}

impl Findings {
    pub fn absorb(&mut self, effects: Effects) {
        self.effects.matched.extend(effects.matched);
        for (field, count) in effects.ignored {
            *self.effects.ignored.entry(field).or_default() += count;
        }
    }

    pub fn note_first_document(&mut self, batch: &Batch, item: &Item) {
        let mut tree = Tree::default();
        // Parsing a huge document once more would double the memory, for a mere hint.
        if batch.text(item).len() <= 16 << 20
            && batch.parse(item, &mut tree).is_ok()
            && crate::document::identity::natural_id(&tree).is_none()
        {
            self.wrapped_records = wrapped_records(&tree);
        }
    }
}

/// A number with commas between its thousands.
pub fn grouped(number: u64) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

pub fn counted(count: u64, one: &str, several: &str) -> String {
    format!("{} {}", grouped(count), if count == 1 { one } else { several })
}

/// The first few of a list, and how many more there are.
pub fn some_of(items: &[String]) -> String {
    const SHOWN: usize = 6;
    let shown: Vec<String> = items.iter().take(SHOWN).map(|item| crate::error::excerpt(item.as_bytes())).collect();
    let more = items.len().checked_sub(SHOWN + 1).map(|more| format!(" and {} more", grouped(more as u64 + 1)));
    shown.join(", ") + &more.unwrap_or_default()
}

/// A folder may have something to say about each of thousands of files.
pub const MOST_SOURCE_NOTES: usize = 5;

pub fn unmatched_records(label: &str, rules: &Rules, outcome: &Outcome) -> Option<String> {
    let path = rules.records.as_ref().filter(|_| !outcome.is_blank && !outcome.records_matched)?;
    Some(unmatched(&format!("{label}: --records {path}"), path, &outcome.paths_seen))
}

fn unmatched(rule: &str, path: &Path, known: &[Path]) -> String {
    let nearest = path.nearest(known).map(|nearest| format!("; the nearest path is {nearest}"));
    format!("{rule} matched nothing{}", nearest.unwrap_or_default())
}

fn type_name(column: &Column) -> &'static str {
    Some(column.declared().sql()).filter(|name| !name.is_empty()).unwrap_or("no type")
}

fn data_columns(table: &Table) -> impl Iterator<Item = &Column> {
    table.columns.iter().filter(|column| column.purpose.path().is_some())
}

/// The tables of a schema, each with the table of the same name in an earlier one.
fn paired<'a>(before: &'a Schema, after: &'a Schema) -> impl Iterator<Item = (Option<&'a Table>, &'a Table)> {
    after.tables.iter().map(|table| {
        (before.table_of(&table.nest).map(|number| &before.tables[number]).filter(|old| old.name == table.name), table)
    })
}

fn earlier<'a>(old: Option<&'a Table>, column: &Column) -> Option<&'a Column> {
    old.and_then(|old| Some(&old.columns[old.column(&column.purpose)?]))
}

pub fn schema_changes(before: &Schema, after: &Schema) -> Vec<String> {
    let mut changes = Vec::new();
    for (old, table) in paired(before, after) {
        if old.is_none() {
            let columns: Vec<&str> = data_columns(table).map(|column| column.name.as_str()).collect();
            changes.push(format!("new table {} ({})", table.name, columns.join(", ")));
            continue;
        }
        changes.extend(data_columns(table).filter_map(|column| match earlier(old, column) {
            None => Some(format!("new column {}.{} ({})", table.name, column.name, type_name(column))),
            Some(old) if old.declared() == column.declared() => None,
            Some(old) => {
                Some(format!("new type for {}.{}: {} → {}", table.name, column.name, type_name(old), type_name(column)))
            }
        }));
    }
    let dropped = paired(after, before).filter(|(new, _)| new.is_none());
    changes.extend(dropped.map(|(_, table)| format!("dropped table {}", table.name)));
    changes
}

/// What was decided about the schema since `before`.
pub fn decisions(before: &Schema, after: &Schema, rules: &Rules) -> Vec<String> {
    let [mut maps, mut renamed, mut mixed, mut huge, mut full]: [Vec<String>; 5] = Default::default();
    let paths = after.table_paths(1);
    for ((old, table), table_paths) in paired(before, after).zip(&paths) {
        let wanted = table.nest.wanted_name(&after.root, rules.names.unwrap_or_default());
        renamed.extend((old.is_none() && wanted != table.name).then(|| format!("table {wanted} is {}", table.name)));
        full.extend((table.is_full && old.is_none_or(|old| !old.is_full)).then(|| table.name.clone()));
        for link in table.links.iter().filter(|link| {
            link.nesting == Nesting::Map
                && old.is_none_or(|old| {
                    !old.links.iter().any(|known| known.path == link.path && known.nesting == link.nesting)
                })
        }) {
            let path =
                Path { steps: table_paths.iter().chain([&link.path]).flat_map(|path| path.steps.clone()).collect() };
            maps.extend((!rules.map.contains(&path)).then(|| path.to_string()));
        }
        for column in data_columns(table) {
            let (old, name) = (earlier(old, column), format!("{}.{}", table.name, column.name));
            if let Some(path) = column.purpose.path().filter(|_| old.is_none() && column.is_substitute()) {
                renamed.push(format!("{path} is {name}"));
            }
            if column.classes.is_mixed() && old.is_none_or(|old| !old.classes.is_mixed()) {
                mixed.push(format!("{name} ({})", column.classes.names().join(", ")));
            }
            huge.extend(
                (column.classes.has(Class::Digits) && old.is_none_or(|old| !old.classes.has(Class::Digits)))
                    .then_some(name),
            );
        }
    }
    let lists = [
        (maps, "maps, stored as a row an entry with the key in __key__ (--no-map PATH overrules)"),
        (renamed, "renamed, since the name is taken or SQLite cannot take it"),
        (mixed, "mixed types, so no declared type"),
        (huge, "integers beyond 64 bits, stored as TEXT"),
        (
            full,
            "at SQLite's limit of 2,000 columns, so further keys spill as JSON into the column __spill__ (--map PATH gives rows)",
        ),
    ];
    let mut notes: Vec<String> = lists
        .iter()
        .filter(|(list, _)| !list.is_empty())
        .map(|(list, what)| format!("{what}: {}", some_of(list)))
        .collect();
    if after.is_full && !before.is_full {
        notes.push("at the limit of 1,000 tables, so further nested values spill as JSON into their parent's column __spill__ (--map PATH gives rows)".into());
    }
    notes
}

/// A note for each of these rules that found nothing to act on.
pub fn idle_rules(rules: &[(Path, Action)], schema: &Schema, findings: &Findings) -> Vec<String> {
    let is_idle = |(path, action): &&(Path, Action)| match action {
        _ if action.reshapes() => !findings.effects.matched.contains(path),
        _ => {
            findings.typed_unseen.contains(path)
                || (!path.steps.is_empty() && schema.matches(path).is_empty() && path.to_string() != "**")
        }
    };
    let notes = rules.iter().filter(is_idle).map(|(path, action)| {
        let known: Vec<Path> = schema.known_paths().into_iter().filter(|known| known != path).collect();
        unmatched(&action.flag(path).join(" "), path, &known)
    });
    notes.collect()
}

pub fn of(target: &Target) -> Result<Vec<String>> {
    let (Target { counts, findings, before, root, .. }, schema) = (target, &target.tables.schema);
    let mut notes = decisions(before, schema, &root.rules);
    notes.extend(idle_rules(&findings.new_rules, schema, findings));
    let [repeated, reject, merged] = [&findings.first_repeated_key, &findings.first_reject, &findings.first_superseded]
        .map(|text| text.as_deref().unwrap_or_default());
    let by_count = [
        (counts.skipped, format!("skipped as bad, and kept in _denest_rejects; the first: {reject}")),
        (
            findings.with_repeated_keys,
            format!(
                "with a repeated key, such as {repeated}; the last value counts, and the earlier ones are in _denest_repeated_keys"
            ),
        ),
        (
            findings.merged,
            if merged.is_empty() {
                "merged with an equal one from another source".into()
            } else {
                format!("that had been stored superseded by a later one with the same key, such as {merged}")
            },
        ),
        (
            counts.held_elsewhere,
            "already stored from another source; --seed-filename gives each source rows of its own".into(),
        ),
        (counts.gone, "no longer in the source, and still in the table; --sync removes them".into()),
        (findings.deleted_by_user, "found deleted from the root table; those in this load are back".into()),
        (findings.mended, "mended".into()),
        (
            findings.damaged.saturating_sub(findings.mended + counts.removed),
            "still damaged, and not in this load; the next load to bring such a document mends it".into(),
        ),
    ];
    notes.extend(
        by_count
            .into_iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!("{} {what}", counted(count, "document", "documents"))),
    );
    let ignored: Vec<String> =
        findings.effects.ignored.iter().map(|(field, &count)| format!("{field} ({})", grouped(count))).collect();
    if !ignored.is_empty() {
        notes.push(format!(
            "{} dropped by --schema ignore: {}",
            counted(findings.effects.ignored.values().sum(), "new value", "new values"),
            some_of(&ignored)
        ));
    }
    if let Some(path) = findings.wrapped_records.as_ref().filter(|_| counts.added == 1 && root.rules.records.is_none())
    {
        notes.push(format!("the input is one document; to keep only the values at {path}, each as a document, add --records {path} --replace"));
    }
    let table = &schema.tables[ROOT_TABLE];
    if findings.added_without_id > 0 && table.row_count as u64 > counts.added && root.rules.key.is_empty() {
        let key = target.store.likely_key(table, counts.added)?;
        notes.extend(key.map(|key| format!("new documents share their {key} with stored ones; if they are updates, --key {key} keeps only the latest")));
    }
    Ok(notes)
}
