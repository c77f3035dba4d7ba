//! Ways in which a statement that runs may give an answer that only looks right.

use crate::base::words::some_of;
use crate::rules::ColumnType;
use crate::schema::plan::{ColumnRole, StoredType, Table, TimeKind};
use crate::store::catalog::Catalog;
use crate::store::sqlite::user_sql::SqlMentions;

pub fn pitfall_notes(catalog: &Catalog, mentions: &SqlMentions) -> Vec<String> {
    let mut notes = shared_table_notes(catalog, mentions);
    notes.extend(split_field_notes(catalog, mentions));
    notes.extend(wrong_join_note(mentions));
    notes.extend(utc_text_note(catalog, mentions));
    notes
}

/// Files with unlike names get tables of their own, where the user may have meant them as one.
pub fn unread_input_note(catalog: &Catalog, mentions: &SqlMentions) -> Option<String> {
    let mut unread = Vec::new();
    let mut reads_some = false;
    for root in &catalog.state.roots {
        let tables = &catalog.state.schemas[&root.id].tables;
        if tables.iter().any(|table| mentions.has(&table.name)) {
            reads_some = true;
        } else if root.rules.marks.family.is_none() {
            unread.push(root.name.clone());
        }
    }
    (reads_some && !unread.is_empty()).then(|| {
        format!(
            "the SQL reads nothing of {}; --table NAME puts all the inputs in one table",
            some_of(&unread)
        )
    })
}

/// A field that is only sometimes a list or an object has a column, and a table for the rest.
fn split_field_notes(catalog: &Catalog, mentions: &SqlMentions) -> Vec<String> {
    let mut notes = Vec::new();
    for root in &catalog.state.roots {
        let tables = &catalog.state.schemas[&root.id].tables;
        for table in tables.iter().filter(|own| mentions.selects_from(&own.name)) {
            for link in &table.links {
                let child = &tables[link.table].name;
                let Some(column) = table.column(&ColumnRole::Field(link.path.clone())) else {
                    continue;
                };
                let column = &table.columns[column];
                let has_values = !column.types.is_empty();
                if has_values && mentions.has(&column.name) && !mentions.selects_from(child) {
                    notes.push(format!(
                        "where {} is a list or an object it is NULL, and its values are in the table {child}",
                        column.name
                    ));
                }
            }
        }
    }
    notes.dedup();
    notes
}

/// Timestamps under `--type` end in `+00:00`, which sorts rightly beside a fraction but does not equal `Z`.
fn utc_text_note(catalog: &Catalog, mentions: &SqlMentions) -> Option<String> {
    let time = mentions.time_ending_in_z()?;
    let is_utc = |&to: &ColumnType| StoredType::from(to) == StoredType::Time(TimeKind::Utc);
    let mut roots = catalog.state.roots.iter();
    roots
        .any(|root| root.rules.types.values().any(is_utc))
        .then(|| {
            format!(
                "--type and --tidy store a timestamp as UTC text; compare it with '{time}+00:00'"
            )
        })
}

/// Ids that are integers can equal a field of the data by chance, so such a join gives rows that look right.
fn wrong_join_note(mentions: &SqlMentions) -> Option<String> {
    let field = mentions.field_joined_as_id()?;
    Some(format!(
        "__parent_id__ holds the parent's __id__, not its {field}; join on __id__"
    ))
}

/// Notes each table that has rows from several places, unless the statement may be telling those apart.
fn shared_table_notes(catalog: &Catalog, mentions: &SqlMentions) -> Vec<String> {
    if mentions.has("__parent_id__") || mentions.has("__parent_table__") {
        return Vec::new();
    }
    let mut notes = Vec::new();
    for root in &catalog.state.roots {
        let tables = &catalog.state.schemas[&root.id].tables;
        let is_mixed = |table: &&Table| table.parents.len() > 1;
        for table in tables.iter().filter(is_mixed) {
            if mentions.selects_from(&table.name) {
                let parents = table.parents.iter().map(|&own| tables[own].name.clone());
                notes.push(format!(
                    "{} has rows from several tables ({}), and all count; join one, or filter on __parent_table__",
                    table.name,
                    some_of(&Vec::from_iter(parents))
                ));
            }
        }
    }
    notes
}
