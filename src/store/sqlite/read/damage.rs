//! Finds what is left when the user deletes or adds rows.

use crate::base::error::Result;
use crate::reconcile::DocumentId;
use crate::schema::plan::{ColumnRole, ROWID, Schema, Table, TableId};
use crate::store::catalog::{RootId, RowIds};
use crate::store::sql::healing;
use crate::store::sql::ledger::root_id_sql;
use crate::store::sqlite::transaction::Transaction;

/// The condition that no row leads to the row `this` of a child or shared table.
pub fn is_orphan(db: &Transaction, schema: &Schema, table: TableId) -> String {
    healing::is_orphan(schema, table, |holder| db.rows_of(&holder.name))
}

pub fn count_rows(db: &Transaction, table: &Table) -> Result<i64> {
    let sql = format!("SELECT count(*) FROM {}", db.rows_of(&table.name));
    db.one(&sql, [])
}

/// The documents whose row in the root table is gone.
pub fn missing_documents(db: &Transaction, root: RootId, table: &Table) -> Result<Vec<DocumentId>> {
    let sql = format!(
        "SELECT document FROM (SELECT document, {} AS id FROM main._denest_ledger) AS entry
         WHERE document BETWEEN ? AND ? AND NOT EXISTS (SELECT 1 FROM {} AS root WHERE root.\"__id__\" = entry.id)",
        root_id_sql(db),
        db.rows_of(&table.name)
    );
    db.column(&sql, root.documents())
}

pub fn each_row_id(
    db: &Transaction,
    schema: &Schema,
    id: TableId,
    visit: &mut dyn FnMut(RowIds),
) -> Result<()> {
    let table = &schema.tables[id];
    let parent_id = table
        .column(&ColumnRole::ParentId)
        .map_or("NULL", |_| "__parent_id__");
    let is_orphan = is_orphan(db, schema, id);
    let rows = db.rows_of(&table.name);
    let sql = format!(
        "SELECT {ROWID}, CAST(__id__ AS TEXT), CAST({parent_id} AS TEXT), {is_orphan} FROM {rows} AS this"
    );
    // Rows that the user added may have anything in these columns.
    db.each(&sql, [], |row| {
        visit(RowIds {
            number: row.get(0)?,
            id: row.get(1).unwrap_or_default(),
            parent_id: row.get(2).unwrap_or_default(),
            is_orphan: row.get(3)?,
        });
        Ok(())
    })
}
