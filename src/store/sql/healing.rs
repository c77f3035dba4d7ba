//! Finds the documents that the user has deleted or damaged.

use super::interface::SqlStore;
use crate::base::error::{Error, Result};
use crate::reconcile::{DocumentId, DocumentSet};
use crate::schema::plan::{ROOT_TABLE, Schema, Table, TableId};
use crate::store::catalog::{Healing, Root};
use crate::store::verify::audit;

/// How closely the rows are looked at.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scrutiny {
    /// Only the root rows are counted.
    Count,
    /// Every document is checked.
    Audit,
    /// The rows of no document are to go, too.
    Repair,
}

/// Also gives `schema` the present number of root rows. `find_missing` lists the documents that have none.
pub fn find_healing(
    db: &dyn SqlStore,
    root: &Root,
    schema: &mut Schema,
    scrutiny: Scrutiny,
    threads: usize,
    find_missing: impl FnOnce(&Table) -> Result<Vec<DocumentId>>,
) -> Result<Healing> {
    let count = db.count_rows(schema, ROOT_TABLE)?;
    let written = std::mem::replace(&mut schema.tables[ROOT_TABLE].row_count, count);
    let mut healing = Healing::default();
    if scrutiny > Scrutiny::Count || count != written {
        healing.missing = find_missing(&schema.tables[ROOT_TABLE])?;
    }
    if scrutiny > Scrutiny::Count {
        let mut missing = DocumentSet::default();
        missing.extend(&healing.missing);
        let audit = audit(db, root, schema, &missing, threads)?;
        healing.damaged = audit.damaged;
        healing.strays = (scrutiny == Scrutiny::Repair).then_some(audit.strays);
    }
    Ok(healing)
}

/// The columns by which a table joins its parent: its own, and the parent's.
pub fn join_columns(child: &Table) -> (&'static str, &'static str) {
    if child.is_shared() {
        ("__id__", "__child_id__")
    } else {
        ("__parent_id__", "__id__")
    }
}

/// The tables whose rows lead to those of a child or shared table.
pub fn holders(schema: &Schema, table: TableId) -> impl Iterator<Item = (TableId, &Table)> {
    let parents = &schema.tables[table].parents;
    let all = schema.tables.iter_enumerated();
    all.filter(move |(id, holder)| parents.contains(id) || holder.shared_table() == Some(table))
}

/// The condition that no row leads to the row `this` of a child or shared table. `rows_of` gives what follows `FROM`.
pub fn is_orphan(schema: &Schema, table: TableId, rows_of: impl Fn(&Table) -> String) -> String {
    let (own, theirs) = join_columns(&schema.tables[table]);
    let mut conditions = Vec::new();
    for (_, holder) in holders(schema, table) {
        let rows = rows_of(holder);
        conditions.push(format!(
            "NOT EXISTS (SELECT 1 FROM {rows} AS holder WHERE holder.{theirs} = this.{own})"
        ));
    }
    if conditions.is_empty() {
        "1 = 0".into()
    } else {
        conditions.join(" AND ")
    }
}

/// Taking a renamed table for a dropped one would remove the rows below it. `undo` gives it its name back.
pub fn renamed_table(name: &str, present_name: &str, undo: &str) -> Error {
    Error::database(format!(
        "the table {name} has been renamed to {present_name}"
    ))
    .hint(format!(
        "a view can have that name; to rename it back: {undo}"
    ))
}
