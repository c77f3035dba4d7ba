//! Wide views: a table joined with its one-to-one children.

use std::collections::VecDeque;

use super::objects::taken_names;
use crate::base::error::Result;
use crate::schema::plan::{
    ColumnRole, Link, Namespace, Nesting, Schema, Table, TableId, WantedNames,
};
use crate::store::catalog::Root;
use crate::store::sql::healing::join_columns;
use crate::store::sql::roots;
use crate::store::sqlite::sql::{in_main, quote};
use crate::store::sqlite::transaction::Transaction;

/// SQLite's limits are 64 and 2,000. A query on the view must be able to join something to it.
const MOST_JOINED: usize = 60;
const MOST_COLUMNS: usize = 2000;
const MARK: &str = "/* kept current by denest */";

/// The links of a table that never lead to more than one row.
fn single_links(table: &Table) -> impl Iterator<Item = &Link> {
    let is_single = |link: &Link| matches!(link.nesting, Nesting::Object | Nesting::Shared);
    table.links.iter().filter(move |link| {
        let mut to_same_table = table.links.iter().filter(|other| other.table == link.table);
        to_same_table.all(is_single)
    })
}

/// A table in a view's query, where its name is `t` and its number.
struct Joined {
    number: usize,
    table: TableId,
    prefix: String,
    /// The tables on the way to it, so that a recursive structure is joined once.
    ancestors: Vec<TableId>,
}

/// The query of a table's view, and whether a limit cut it short. `None` if there is nothing to join.
fn wide_query(schema: &Schema, wanted: &WantedNames, top: TableId) -> Option<(String, bool)> {
    let mut names = Namespace::default();
    let mut columns = Vec::new();
    let mut joins = Vec::new();
    let mut is_cut = false;
    let mut queue = VecDeque::from([Joined {
        number: 0,
        table: top,
        prefix: String::new(),
        ancestors: vec![top],
    }]);
    while let Some(joined) = queue.pop_front() {
        let table = &schema.tables[joined.table];
        let alias = joined.number;
        let prefix = &joined.prefix;
        for column in table.ranked_columns() {
            let column = &table.columns[column];
            let is_shown = match alias {
                0 => column.role.rank() < ColumnRole::Shape.rank(),
                _ => matches!(column.role, ColumnRole::Field(_)),
            };
            is_cut |= is_shown && columns.len() == MOST_COLUMNS;
            if is_shown && columns.len() < MOST_COLUMNS {
                let name = quote(&names.claim(&format!("{prefix}{}", column.name)));
                columns.push(format!("t{alias}.{} AS {name}", quote(&column.name)));
            }
        }
        for link in single_links(table).filter(|link| !joined.ancestors.contains(&link.table)) {
            if joins.len() + 1 == MOST_JOINED {
                is_cut = true;
                break;
            }
            let next = joins.len() + 1;
            let child = &schema.tables[link.table];
            let (theirs, ours) = join_columns(child);
            joins.push(format!(
                "\nLEFT JOIN {} AS t{next} ON t{next}.{theirs} = t{alias}.{ours}",
                quote(&child.name)
            ));
            let prefix = if link.path.steps.is_empty() {
                prefix.clone()
            } else {
                format!("{prefix}{}_", wanted.prefix(joined.table, &link.path))
            };
            queue.push_back(Joined {
                number: next,
                table: link.table,
                prefix,
                ancestors: [&joined.ancestors[..], &[link.table]].concat(),
            });
        }
    }
    let query = format!(
        "SELECT {MARK}\n  {}\nFROM {} AS t0{}",
        columns.join(",\n  "),
        quote(&schema.tables[top].name),
        joins.concat()
    );
    (!joins.is_empty()).then_some((query, is_cut))
}

/// Makes a root's views afresh, and returns those that a limit cut short.
pub fn make_views(db: &Transaction, root: &mut Root, schema: &Schema) -> Result<Vec<String>> {
    drop_views(db, root)?;
    let mut names = taken_names(db)?;
    let wanted = WantedNames::new(&root.rules, schema);
    let mut views = Vec::new();
    let mut cut = Vec::new();
    for (table, _) in schema.tree() {
        let Some((query, is_cut)) = wide_query(schema, &wanted, table) else {
            continue;
        };
        let name = names.claim(&format!("{}_flat", schema.tables[table].name));
        db.run_once(&format!("CREATE VIEW {} AS {query}", in_main(&name)))?;
        if is_cut {
            cut.push(name.clone());
        }
        views.push(name);
    }
    root.views = Some(views);
    roots::save(db, root)?;
    Ok(cut)
}

/// Drops the views that are still ours, and remembers that the root wants views.
pub fn drop_views(db: &Transaction, root: &mut Root) -> Result<()> {
    for name in root.views.iter_mut().flat_map(std::mem::take) {
        let sql = "SELECT EXISTS (SELECT 1 FROM main.sqlite_schema WHERE type = 'view' AND name = ? AND instr(sql, ?))";
        if db.one(sql, [&name, MARK])? {
            db.run_once(&format!("DROP VIEW {}", in_main(&name)))?;
        }
    }
    Ok(())
}
