//! Finds what the user has done to a root's tables, before a command decides anything.

use super::tables::examine;
use crate::base::error::Result;
use crate::reconcile::DocumentSet;
use crate::schema::plan::{ColumnId, ROOT_TABLE, ROWID, Schema, Table, WantedNames};
use crate::store::catalog::{Healing, OutsideChanges, Root};
use crate::store::sqlite::definition::objects::{Objects, taken_names};
use crate::store::sqlite::read::damage::{count_rows, missing_documents};
use crate::store::sqlite::sql::{in_main, quote};
use crate::store::sqlite::transaction::Transaction;
use crate::store::verify::audit;

pub fn find_outside_changes(
    db: &Transaction,
    root: &Root,
    mut schema: Schema,
    is_thorough: bool,
) -> Result<OutsideChanges> {
    let objects = Objects::read(db)?;
    let written = schema.tables[ROOT_TABLE].row_count;
    let mut must_audit = is_thorough;
    let mut layout_obstacle = None;
    let wanted = WantedNames::new(&root.rules, &schema);
    for id in schema.tables.indices() {
        let table = &mut schema.tables[id];
        let state = examine(db, &objects, table)?;
        layout_obstacle = layout_obstacle.or(state.alterations.refuse_rebuild(table).err());
        if state.order.len() == table.columns.len() {
            continue;
        }
        must_audit = true;
        if objects.our_table(&table.name).is_none() {
            table.row_count = 0;
            if !objects.on(&table.name).is_empty() {
                schema.tables[id].name = taken_names(db)?.claim_table(&wanted.table(&schema, id));
            }
        }
        let table = &schema.tables[id];
        let query = stand_in(table, &state.order);
        db.stand_ins.borrow_mut().insert(table.name.clone(), query);
    }
    let root_table = &mut schema.tables[ROOT_TABLE];
    root_table.row_count = count_rows(db, root_table)?;
    let mut healing = Healing::default();
    if must_audit || root_table.row_count != written {
        healing.missing = missing_documents(db, root.id, root_table)?;
    }
    if must_audit {
        let mut missing = DocumentSet::default();
        missing.extend(&healing.missing);
        let audit = audit(db, root, &schema, &missing, db.threads)?;
        healing.damaged = audit.damaged;
        healing.strays = is_thorough.then_some(audit.strays);
    }
    Ok(OutsideChanges {
        schema,
        healing,
        old_rows: None,
        layout_obstacle,
    })
}

/// A query for the rows of a table that has only these columns left. With none, it is not there.
fn stand_in(table: &Table, left: &[ColumnId]) -> String {
    let mut columns = Vec::new();
    for (id, column) in table.columns.iter_enumerated() {
        let lost = if left.contains(&id) { "" } else { "NULL AS " };
        columns.push(format!("{lost}{}", quote(&column.name)));
    }
    let columns = columns.join(", ");
    if left.is_empty() {
        return format!("(SELECT NULL AS {ROWID}, {columns} WHERE 0)");
    }
    let table = in_main(&table.name);
    format!("(SELECT {ROWID} AS {ROWID}, {columns} FROM {table})")
}
