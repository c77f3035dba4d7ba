//! Queries for the user to copy.

use std::collections::BTreeSet;

use crate::schema::plan::{
    Column, ColumnRole, Link, Namespace, Nesting, ROOT_TABLE, Schema, Table, TableId,
};
use crate::store::sql::healing::join_columns;
use crate::store::sqlite::sql::quote;
use crate::store::sqlite::system::is_keyword;

/// SQLite's limits on one `SELECT`.
const MOST_JOINED_TABLES: usize = 64;
const MOST_RESULT_COLUMNS: usize = 2000;

/// A name as a person would write it: quoted only if it must be.
fn readable(name: &str) -> String {
    let is_word = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_word && !is_keyword(name) {
        name.to_owned()
    } else {
        quote(name)
    }
}

/// A table under the name that it has in a query.
fn aliased(table: &Table, alias: &str) -> String {
    if alias == table.name {
        readable(alias)
    } else {
        format!("{} AS {}", readable(&table.name), readable(alias))
    }
}

fn condition(child: &Table, child_alias: &str, parent: &Table, parent_alias: &str) -> String {
    let (own, parents) = join_columns(child);
    let alias = readable(child_alias);
    let mut condition = format!("{alias}.{own} = {}.{parents}", readable(parent_alias));
    // The ids alone would join rightly. This shows the reader that the table has other rows, which a count includes.
    if let Some(column) = child.column(&ColumnRole::ParentTable)
        && !child.is_shared()
    {
        let column = readable(&child.columns[column].name);
        let parent = parent.name.replace('\'', "''");
        condition += &format!(" AND {alias}.{column} = '{parent}'");
    }
    condition
}

/// The clause that follows `FROM child`, and its condition alone. A table that is its own parent gets an alias.
pub fn join_to_parent(parent: &Table, child: &Table) -> (String, String) {
    let mut names = Namespace::default();
    names.reserve(&child.name);
    let alias = if parent.name == child.name {
        names.claim("parent")
    } else {
        parent.name.clone()
    };
    let on = condition(child, &child.name, parent, &alias);
    (format!("JOIN {} ON {on}", aliased(parent, &alias)), on)
}

/// A query that joins these tables, each to the one before. The first is the root.
pub fn join_to_root(route: &[&Table]) -> String {
    let mut names = Namespace::default();
    let mut aliases = Vec::from_iter(route.iter().map(|table| table.name.clone()));
    let is_first = Vec::from_iter(aliases.iter().map(|name| names.reserve(name)));
    for (alias, is_first) in aliases.iter_mut().zip(is_first) {
        if !is_first {
            *alias = names.claim(alias);
        }
    }
    let last = route.len() - 1;
    let mut from = aliased(route[0], &aliases[0]);
    let mut with = String::new();
    let mut shown = route.to_vec();
    if route.len() <= MOST_JOINED_TABLES {
        for step in 1..=last {
            let on = condition(
                route[step],
                &aliases[step],
                route[step - 1],
                &aliases[step - 1],
            );
            from += &format!("\nJOIN {} ON {on}", aliased(route[step], &aliases[step]));
        }
    } else {
        let pairs;
        (with, pairs) = id_pairs(route, &mut names);
        let root = readable(&aliases[0]);
        from += &format!("\nJOIN {pairs} ON {pairs}.root_id = {root}.__id__");
        let on = condition(route[last], &aliases[last], route[last - 1], &pairs);
        from += &format!("\nJOIN {} ON {on}", aliased(route[last], &aliases[last]));
        shown = vec![route[0], route[last]];
    }
    let width: usize = shown
        .iter()
        .map(|table| table.columns.len() + table.user_columns.len())
        .sum();
    // The pairs have two columns.
    let columns = if width + 2 <= MOST_RESULT_COLUMNS {
        "*".into()
    } else {
        format!("{}.*", readable(&aliases[last]))
    };
    format!("{with}SELECT {columns}\nFROM {from}\nLIMIT 10;")
}

/// For a route too long for one `SELECT`: a `WITH` clause that pairs root ids with the ids that the last table
/// joins, and the name of its result.
fn id_pairs(route: &[&Table], names: &mut Namespace) -> (String, String) {
    let mut steps = Vec::new();
    let mut previous = String::new();
    for (position, pair) in route.windows(2).enumerate() {
        let table = readable(&pair[0].name);
        let onward = join_columns(pair[1]).1;
        let select = if position == 0 {
            format!("SELECT __id__, {onward} FROM {table}")
        } else {
            let on = condition(pair[0], &pair[0].name, route[position - 1], &previous);
            format!(
                "SELECT {previous}.root_id, {table}.{onward} FROM {previous} JOIN {table} ON {on}"
            )
        };
        previous = names.claim(&format!("level{position}"));
        steps.push(format!(
            "{previous}(root_id, {onward}) AS MATERIALIZED ({select})"
        ));
    }
    (format!("WITH {}\n", steps.join(",\n  ")), previous)
}

/// Whether some rows of a table must be children of root rows. It asks the schema alone, since every load asks.
fn has_rows_under_root(schema: &Schema, child: TableId) -> bool {
    let table = &schema.tables[child];
    if table.row_count <= 0 {
        return false;
    }
    if table.parents.len() == 1 {
        return true;
    }
    // The links that lead to shared rows could all be in inner arrays.
    if table.shared_table().is_some() {
        return false;
    }
    // Its topmost rows have a parent that can be reached without passing through it.
    let mut reached = BTreeSet::from([ROOT_TABLE, child]);
    let mut stack = vec![ROOT_TABLE];
    while let Some(parent) = stack.pop() {
        if parent != ROOT_TABLE && table.parents.contains(&parent) {
            return false;
        }
        for link in &schema.tables[parent].links {
            if schema.tables[link.table].row_count > 0 && reached.insert(link.table) {
                stack.push(link.table);
            }
        }
    }
    true
}

/// Up to `most` of a table's columns that are worth a first look, each with the table's alias.
fn telling_columns(table: &Table, alias: &str, most: usize) -> Vec<String> {
    let is_shown = |column: &&Column| {
        matches!(column.role, ColumnRole::Field(_) | ColumnRole::Key)
            && !column.types.is_empty()
            && !column.name.contains(char::is_control)
    };
    let mut shown: Vec<&Column> = table.columns.iter().filter(is_shown).collect();
    let is_url = |column: &Column| column.name.to_ascii_lowercase().ends_with("url");
    shown.sort_by_key(|column| (column.role.rank(), is_url(column)));
    shown
        .into_iter()
        .take(most)
        .map(|column| format!("{alias}{}", readable(&column.name)))
        .collect()
}

/// A first query on the data: the root table joined with its most telling child.
pub fn example_query(schema: &Schema) -> String {
    let root = &schema.tables[ROOT_TABLE];
    let holder = |link: &Link| {
        &schema.tables[schema.tables[link.table]
            .shared_table()
            .unwrap_or(link.table)]
    };
    let is_usable =
        |link: &&Link| holder(link).row_count > 0 && !holder(link).name.contains(char::is_control);
    let worth = |link: &&Link| {
        (
            telling_columns(holder(link), "", 2).len(),
            link.nesting != Nesting::Object,
            holder(link).row_count,
            std::cmp::Reverse(link.table),
        )
    };
    let mut links: Vec<&Link> = root.links.iter().filter(is_usable).collect();
    links.sort_by_cached_key(worth);
    let mut columns = telling_columns(root, "", 5);
    let mut joins = String::new();
    if let Some(link) = links
        .iter()
        .rfind(|link| has_rows_under_root(schema, link.table))
    {
        let on = |alias| condition(&schema.tables[link.table], alias, root, "r");
        let child = readable(&schema.tables[link.table].name);
        let holder = holder(link);
        joins = if holder.is_shared() {
            format!(
                " r JOIN {child} l ON {} JOIN {} c ON c.__id__ = l.__child_id__",
                on("l"),
                readable(&holder.name)
            )
        } else {
            format!(" r JOIN {child} c ON {}", on("c"))
        };
        columns = telling_columns(root, "r.", 2);
        columns.extend(telling_columns(holder, "c.", 3));
    }
    let columns = if columns.is_empty() {
        "*".to_owned()
    } else {
        columns.join(", ")
    };
    let root = readable(&root.name);
    format!("SELECT {columns} FROM {root}{joins} LIMIT 5")
}
