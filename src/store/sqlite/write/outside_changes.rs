//! Finds what the user has done to a root's tables, before a command decides anything.

use super::tables::examine;
use crate::base::error::Result;
use crate::schema::plan::{ColumnId, ROWID, Schema, Table, WantedNames};
use crate::store::catalog::{OutsideChanges, Root};
use crate::store::sql::healing::{Scrutiny, find_healing, renamed_table};
use crate::store::sqlite::definition::objects::{Objects, taken_names};
use crate::store::sqlite::read::damage::missing_documents;
use crate::store::sqlite::sql::{in_main, quote};
use crate::store::sqlite::transaction::Transaction;

pub fn find_outside_changes(
    db: &Transaction,
    root: &Root,
    mut schema: Schema,
    is_thorough: bool,
) -> Result<OutsideChanges> {
    let objects = Objects::read(db)?;
    let mut scrutiny = if is_thorough {
        Scrutiny::Repair
    } else {
        Scrutiny::Count
    };
    let mut layout_obstacle = None;
    let wanted = WantedNames::new(&root.rules, &schema);
    for id in schema.tables.indices() {
        let table = &mut schema.tables[id];
        let state = examine(db, &objects, table)?;
        layout_obstacle = layout_obstacle.or(state.alterations.refuse_rebuild(table).err());
        if state.order.len() == table.columns.len() {
            continue;
        }
        scrutiny = scrutiny.max(Scrutiny::Audit);
        if objects.our_table(&table.name).is_none() {
            refuse_renamed(db, &objects, table)?;
            table.row_count = 0;
            if !objects.on(&table.name).is_empty() {
                schema.tables[id].name = taken_names(db)?.claim_table(&wanted.table(&schema, id));
            }
        }
        let table = &schema.tables[id];
        let query = stand_in(table, &state.order);
        db.stand_ins.borrow_mut().insert(table.name.clone(), query);
    }
    let find_missing = |table: &Table| missing_documents(db, root.id, table);
    let healing = find_healing(db, root, &mut schema, scrutiny, db.threads, find_missing)?;
    Ok(OutsideChanges {
        schema,
        healing,
        old_rows: None,
        layout_obstacle,
    })
}

/// Fails if a missing table is there under a name that the catalog does not know.
fn refuse_renamed(db: &Transaction, objects: &Objects, table: &Table) -> Result<()> {
    let sql = "SELECT name FROM main.sqlite_schema WHERE type = 'table'
               AND lower(name) NOT IN (SELECT lower(name) FROM main._denest_tables)";
    db.each(sql, [], |row| {
        let name: String = row.get(0)?;
        let found = objects.our_table(&name);
        if found.is_none_or(|sql| sql.order(table).len() < table.columns.len()) {
            return Ok(());
        }
        let undo = format!(
            "ALTER TABLE {} RENAME TO {}",
            quote(&name),
            quote(&table.name)
        );
        Err(renamed_table(&table.name, &name, &undo))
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
