//! Wide views: a table joined with its one-to-one children.

use std::collections::VecDeque;

use super::objects::taken_names;
use crate::base::error::Result;
use crate::schema::plan::{ColumnRole, Link, Namespace, Nesting, Schema, Table, TableId};
use crate::store::catalog::Root;
use crate::store::sqlite::catalog::roots;
use crate::store::sqlite::sql::quote;
use crate::store::sqlite::transaction::Transaction;

/// SQLite's limits are 64 and 2,000. A query on the view must be able to join something to it.
const MOST_JOINED: usize = 60;
const MOST_COLUMNS: usize = 2000;
const MARK: &str = "/* kept current by denest */";

/// The links of a table that never lead to more than one row.
fn single_links(table: &Table) -> impl Iterator<Item = &Link> {
    let is_single = |link: &Link| matches!(link.nesting, Nesting::Object | Nesting::Shared);
    table.links.iter().filter(move |link| {
        table
            .links
            .iter()
            .filter(|other| other.table == link.table)
            .all(is_single)
    })
}

struct Joined {
    table: TableId,
    prefix: String,
    /// The tables on the way to it, so that a recursive structure is joined once.
    ancestors: Vec<TableId>,
}

/// The query of a table's view, and whether a limit cut it short. `None` if there is nothing to join.
fn wide_query(schema: &Schema, top: TableId) -> Option<(String, bool)> {
    let mut names = Namespace::default();
    let mut columns = Vec::new();
    let mut joins = Vec::new();
    let mut is_cut = false;
    let mut queue = VecDeque::from([(
        0,
        Joined {
            table: top,
            prefix: String::new(),
            ancestors: vec![top],
        },
    )]);
    while let Some((
        alias,
        Joined {
            table,
            prefix,
            ancestors,
        },
    )) = queue.pop_front()
    {
        let table = &schema.tables[table];
        let mut shown: Vec<_> = table
            .columns
            .iter()
            .filter(|column| {
                if alias == 0 {
                    column.role.rank() < ColumnRole::Shape.rank()
                } else {
                    matches!(column.role, ColumnRole::Field(_))
                }
            })
            .collect();
        shown.sort_by_key(|column| column.role.rank());
        for column in shown {
            is_cut |= columns.len() == MOST_COLUMNS;
            if columns.len() < MOST_COLUMNS {
                columns.push(format!(
                    "t{alias}.{} AS {}",
                    quote(&column.name),
                    quote(&names.claim(&format!("{prefix}{}", column.name)))
                ));
            }
        }
        for link in single_links(table).filter(|link| !ancestors.contains(&link.table)) {
            if joins.len() + 1 == MOST_JOINED {
                is_cut = true;
                break;
            }
            let next = joins.len() + 1;
            let (theirs, ours) = if link.nesting == Nesting::Shared {
                ("__id__", "__child_id__")
            } else {
                ("__parent_id__", "__id__")
            };
            joins.push(format!(
                "\nLEFT JOIN {} AS t{next} ON t{next}.{theirs} = t{alias}.{ours}",
                quote(&schema.tables[link.table].name)
            ));
            let prefix = if link.path.steps.is_empty() {
                prefix.clone()
            } else {
                format!("{prefix}{}_", link.path.joined("_"))
            };
            queue.push_back((
                next,
                Joined {
                    table: link.table,
                    prefix,
                    ancestors: [&ancestors[..], &[link.table]].concat(),
                },
            ));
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
    let mut views = Vec::new();
    let mut cut = Vec::new();
    for (table, _) in schema.tree() {
        let Some((query, is_cut)) = wide_query(schema, table) else {
            continue;
        };
        let name = names.claim(&format!("{}_flat", schema.tables[table].name));
        db.connection
            .execute(&format!("CREATE VIEW main.{} AS {query}", quote(&name)), [])?;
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
        if db.one(
            "SELECT EXISTS (SELECT 1 FROM main.sqlite_schema WHERE type = 'view' AND name = ? AND instr(sql, ?))",
            [&name, MARK],
        )? {
            db.connection.execute(&format!("DROP VIEW main.{}", quote(&name)), [])?;
        }
    }
    Ok(())
}
