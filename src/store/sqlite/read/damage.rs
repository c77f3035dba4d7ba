//! Finds what is left when the user deletes or adds rows.

use crate::base::error::Result;
use crate::reconcile::DocumentId;
use crate::schema::plan::{Schema, Table, TableId};
use crate::store::catalog::RootId;
use crate::store::sqlite::sql::in_main;
use crate::store::sqlite::transaction::Transaction;

/// The condition that no row leads to the row `this` of a child or shared table.
pub fn is_orphan(schema: &Schema, table: TableId) -> String {
    let mut joins = Vec::new();
    for holder in schema
        .tables
        .iter()
        .filter(|holder| holder.shared_table() == Some(table))
    {
        joins.push((holder, "holder.\"__child_id__\" = this.\"__id__\""));
    }
    for &parent in &schema.tables[table].parents {
        joins.push((
            &schema.tables[parent],
            "holder.\"__id__\" = this.\"__parent_id__\"",
        ));
    }
    let absent = |(holder, join): &(&Table, &str)| {
        format!(
            "NOT EXISTS (SELECT 1 FROM {} AS holder WHERE {join})",
            in_main(&holder.name)
        )
    };
    if joins.is_empty() {
        "0".into()
    } else {
        joins.iter().map(absent).collect::<Vec<_>>().join(" AND ")
    }
}

pub fn count_rows(db: &Transaction, table: &Table) -> Result<i64> {
    db.one(
        &format!("SELECT count(*) FROM {}", in_main(&table.name)),
        [],
    )
}

/// The documents whose row in the root table is gone.
pub fn missing_documents(db: &Transaction, root: RootId, table: &Table) -> Result<Vec<DocumentId>> {
    let sql = format!(
        "SELECT document FROM main._denest_ledger WHERE document BETWEEN ? AND ?
         AND NOT EXISTS (SELECT 1 FROM {} AS root WHERE root.\"__id__\" = _denest_ledger.id)",
        in_main(&table.name)
    );
    db.column(&sql, root.documents())
}
