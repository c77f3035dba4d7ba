//! The view's definition, and its record in the catalog.

use super::cells::{VersionColumn, cell_name};
use crate::base::error::Result;
use crate::schema::plan::Namespace;
use crate::store::catalog::Root;
use crate::store::sql::values::to_json;
use crate::store::sqlite::catalog::backdating::time_sql;
use crate::store::sqlite::definition::objects::taken_names;
use crate::store::sqlite::sql::{in_main, quote};
use crate::store::sqlite::transaction::Transaction;

const MARK: &str = "/* versions kept by denest */";
/// These keep their names, and a column of the root that has one gives way.
const OWN_COLUMNS: [&str; 4] = ["__id__", "valid_from", "valid_to", "json"];
/// SQLite's limit, which the `OWN_COLUMNS` count towards.
const MOST_COLUMNS: usize = 2000;

/// Makes the view if it is not there as it should be. Returns whether its `layout` has changed.
pub fn define(
    db: &Transaction,
    root: &Root,
    table: &str,
    columns: &[VersionColumn],
) -> Result<bool> {
    let layout = to_json(&(table, columns))?;
    let sql = "SELECT name, layout, EXISTS (SELECT 1 FROM main.sqlite_schema AS object
                 WHERE type = 'view' AND object.name = ours.name AND instr(sql, ?))
               FROM main._denest_version_views AS ours WHERE root = ?";
    let known: Option<(String, String, bool)> = db.tuples(sql, (MARK, root.id))?.pop();
    let has_changed = known.as_ref().is_none_or(|(_, old, _)| *old != layout);
    if let Some((name, _, true)) = known {
        if !has_changed {
            return Ok(false);
        }
        db.run_once(&format!("DROP VIEW {}", in_main(&name)))?;
    }
    let name = taken_names(db)?.claim(&format!("{table}_versions"));
    let query = query(root, columns);
    db.run_once(&format!("CREATE VIEW {} AS {query}", in_main(&name)))?;
    let sql = "INSERT OR REPLACE INTO main._denest_version_views VALUES (?, ?, ?)";
    db.run(sql, (root.id, name, layout))?;
    Ok(has_changed)
}

fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

fn query(root: &Root, columns: &[VersionColumn]) -> String {
    let mut names = Namespace::default();
    for name in OWN_COLUMNS {
        names.reserve(name);
    }
    let is_own = |column: &VersionColumn| {
        OWN_COLUMNS
            .iter()
            .any(|own| own.eq_ignore_ascii_case(column.name))
    };
    for column in columns {
        names.reserve(column.name);
    }
    let mut selected = vec!["v.__id__ AS __id__".to_owned()];
    for (position, column) in columns
        .iter()
        .enumerate()
        .take(MOST_COLUMNS - OWN_COLUMNS.len())
    {
        let cell = format!("'$.{}'", cell_name(position));
        // With `->>` in any view, a SQLite before 3.38 could not open the database at all.
        let value = match (column.key, column.json_path()) {
            (Some(key), _) => format!("v.key_{}", key + 1),
            (None, None) => format!("json_extract(v.cells, {cell})"),
            (None, Some(path)) => format!(
                "iif(json_type(v.cells, {cell}) IS NULL, json_extract(v.json, {}), json_extract(v.cells, {cell}))",
                literal(&path)
            ),
        };
        let name = if is_own(column) {
            names.claim(column.name)
        } else {
            column.name.to_owned()
        };
        selected.push(format!("{value} AS {}", quote(&name)));
    }
    let selected = selected.join(",\n  ");
    let time = time_sql(&literal(&root.name));
    let time_of =
        |load: &str| format!("(SELECT {time} FROM _denest_loads AS l WHERE l.id = v.{load})");
    let [first, last] = root.id.documents().map(|document| document.0);
    let from = time_of("from_load");
    let part = |to: &str, table: &str| {
        format!(
            "\n  {selected},\n  {from} AS valid_from,\n  {to} AS valid_to,\n  v.json AS json\n\
             FROM {table} AS v WHERE v.document BETWEEN {first} AND {last}"
        )
    };
    let old = part(&time_of("ended_load"), "_denest_history");
    let current = part("NULL", "_denest_current");
    format!("SELECT {MARK}{old}\nUNION ALL SELECT{current}")
}
