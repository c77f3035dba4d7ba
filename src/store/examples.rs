//! Queries for the user to copy.

use super::quote;
use crate::destructure::Nesting;
use crate::schema::{Column, Link, Purpose, ROOT_TABLE, Schema, Table};

/// A name as a person would write it: quoted only if it must be.
fn readable(name: &str) -> String {
    let is_word = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_word && !super::system::is_keyword(name) { name.to_owned() } else { quote(name) }
}

/// Where a table is its own parent, the parent goes by the alias `parent`.
pub fn join_condition(schema: &Schema, parent: usize, child: usize) -> String {
    let (theirs, ours) =
        if schema.tables[child].is_shared() { ("__id__", "__child_id__") } else { ("__parent_id__", "__id__") };
    let parent_name = if parent == child { "parent".into() } else { readable(&schema.tables[parent].name) };
    format!("{}.{theirs} = {parent_name}.{ours}", readable(&schema.tables[child].name))
}

/// A query that joins a table up to the root, along `Schema::tree`.
pub fn join_to_root(schema: &Schema, tree: &[(usize, Option<usize>)], table: usize) -> String {
    let parent_of = |table: usize| tree.iter().find(|&&(known, _)| known == table).and_then(|&(_, parent)| parent);
    let mut joins = Vec::new();
    let mut child = table;
    while let Some(parent) = parent_of(child) {
        joins.push(format!(
            "\nJOIN {} ON {}",
            readable(&schema.tables[child].name),
            join_condition(schema, parent, child)
        ));
        child = parent;
    }
    joins.reverse();
    format!("SELECT *\nFROM {}{}\nLIMIT 10;", readable(&schema.tables[child].name), joins.concat())
}

/// Up to `most` of a table's columns that are worth a first look, each with the table's alias.
fn telling_columns(table: &Table, alias: &str, most: usize) -> Vec<String> {
    let is_shown = |column: &&Column| {
        matches!(column.purpose, Purpose::Field(_) | Purpose::Key)
            && column.classes.0 != 0
            && !column.name.contains(char::is_control)
    };
    let mut shown: Vec<&Column> = table.columns.iter().filter(is_shown).collect();
    shown.sort_by_key(|column| (column.purpose.rank(), column.name.to_ascii_lowercase().ends_with("url")));
    shown.into_iter().take(most).map(|column| format!("{alias}{}", readable(&column.name))).collect()
}

/// A first query on the data: the root table joined with its most telling child.
pub fn example_query(schema: &Schema) -> String {
    let root = &schema.tables[ROOT_TABLE];
    let holder = |link: &Link| &schema.tables[schema.tables[link.table].shared_table().unwrap_or(link.table)];
    let is_usable = |link: &&Link| holder(link).row_count > 0 && !holder(link).name.contains(char::is_control);
    let worth = |link: &&Link| {
        (
            telling_columns(holder(link), "", 2).len(),
            link.nesting != Nesting::Object,
            holder(link).row_count,
            std::cmp::Reverse(link.table),
        )
    };
    let (columns, joins) = match root.links.iter().filter(is_usable).max_by_key(worth) {
        None => (telling_columns(root, "", 5), String::new()),
        Some(link) => {
            let (child, holder) = (readable(&schema.tables[link.table].name), holder(link));
            let joins = if holder.is_shared() {
                format!(
                    " r JOIN {child} l ON l.__parent_id__ = r.__id__ JOIN {} c ON c.__id__ = l.__child_id__",
                    readable(&holder.name)
                )
            } else {
                format!(" r JOIN {child} c ON c.__parent_id__ = r.__id__")
            };
            ([telling_columns(root, "r.", 2), telling_columns(holder, "c.", 3)].concat(), joins)
        }
    };
    let columns = if columns.is_empty() { "*".to_owned() } else { columns.join(", ") };
    format!("SELECT {columns} FROM {}{joins} LIMIT 5", readable(&root.name))
}
