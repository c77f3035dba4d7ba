//! The `rename` rules that have named nothing.

use std::collections::{BTreeMap, BTreeSet};

use super::note::Note;
use crate::base::advice::flag_with;
use crate::rules::Setting;
use crate::schema::plan::{PinnedTables, Plan, Renaming, WantedNames};

/// Notes on the plan's rules, other than the `known` ones.
pub fn rename_notes(known: &[Setting], plan: &Plan) -> Vec<Note> {
    let rules = &plan.rules;
    let schema = &plan.schema;
    if rules.rename == known {
        return Vec::new();
    }
    let wanted = WantedNames::new(rules, schema);
    let mut has_won: BTreeMap<&Setting, bool> = BTreeMap::new();
    for (id, table) in schema.tables.iter_enumerated() {
        let columns = table.columns.iter();
        let of_columns = columns.map(|column| wanted.column_renamings(id, &column.role));
        for renamings in of_columns.chain([wanted.table_renamings(id).to_vec()]) {
            for Renaming { rule, keys } in &renamings {
                // The name of a flattened object gives way to those of its fields, as it is meant to.
                let first = &renamings[0];
                *has_won.entry(rule).or_default() |=
                    *keys < first.keys || rule.value == first.rule.value;
            }
        }
    }
    let overruled = overruled_by_pin(plan, &wanted);
    let known = foldhash::HashSet::from_iter(known);
    let mut known_paths = None;
    let mut notes = Vec::new();
    for setting in rules.rename.iter().filter(|rule| !known.contains(rule)) {
        let rule = flag_with("--rename", setting).join(" ");
        match has_won.get(setting) {
            Some(true) if overruled.contains(setting) => notes.push(Note::RuleIneffective {
                rule,
                reason: "the pinned schema has another name there",
            }),
            Some(true) => {}
            Some(false) => notes.push(Note::RuleIneffective {
                rule,
                reason: "another --rename names the same table or column; --names path gives each path a table",
            }),
            None => {
                let paths = known_paths.get_or_insert_with(|| schema.known_paths());
                let others = paths.iter().filter(|path| **path != setting.path);
                let nearest = setting.path.nearest(others).cloned();
                notes.push(Note::RuleUnmatched { rule, nearest });
            }
        }
    }
    notes
}

/// The rules that give the whole name of a table or column which is pinned under another.
fn overruled_by_pin<'r>(plan: &Plan, wanted: &WantedNames<'r>) -> BTreeSet<&'r Setting> {
    let pinned = PinnedTables::of(&plan.rules);
    let mut overruled = BTreeSet::new();
    for (id, table) in plan.schema.tables.iter_enumerated() {
        let Some(own) = pinned.table(table) else {
            continue;
        };
        let name = wanted.table(&plan.schema, id);
        if name.is_given && name.name() != own.name {
            overruled.insert(wanted.table_renamings(id)[0].rule);
        }
        for column in &table.columns {
            if let (Some(own), Some(name)) = (
                pinned.column(table, column),
                wanted.column(id, &column.role),
            ) && name.is_given
                && name.name != own.name()
            {
                overruled.insert(wanted.column_renamings(id, &column.role)[0].rule);
            }
        }
    }
    overruled
}
