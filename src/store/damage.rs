//! Finds and clears what is left when the user deletes rows.

use rusqlite::params;

use super::ledger::document_range;
use super::{DocumentNumber, Store, Tables, in_main};
use crate::error::Result;
use crate::schema::{ROOT_TABLE, ROWID, Schema, Table};

/// The condition that no row leads to the row `this` of a child or shared table.
pub(super) fn is_orphan(schema: &Schema, number: usize) -> String {
    let table = &schema.tables[number];
    let absent = |holder: &Table, join: &str| {
        format!("NOT EXISTS (SELECT 1 FROM {} AS holder WHERE {join})", in_main(&holder.name))
    };
    let conditions: Vec<String> = if table.is_shared() {
        let linking = schema.tables.iter().filter(|holder| holder.shared_table() == Some(number));
        linking.map(|holder| absent(holder, "holder.\"__child_id__\" = this.\"__id__\"")).collect()
    } else {
        table
            .parents
            .iter()
            .map(|&parent| absent(&schema.tables[parent], "holder.\"__id__\" = this.\"__parent_id__\""))
            .collect()
    };
    if conditions.is_empty() { "0".into() } else { conditions.join(" AND ") }
}

impl Store<'_> {
    pub fn count_rows(&self, table: &Table) -> Result<i64> {
        self.one(&format!("SELECT count(*) FROM {}", in_main(&table.name)), [])
    }

    /// Calls `visit` with every row's rowid, its id, and whether it is an orphan.
    pub fn each_row_id(&self, schema: &Schema, table: usize, mut visit: impl FnMut(i64, String, bool)) -> Result<()> {
        let sql = format!(
            "SELECT {ROWID}, \"__id__\", {} FROM {} AS this",
            is_orphan(schema, table),
            in_main(&schema.tables[table].name)
        );
        self.all(&sql, [], |row| {
            visit(row.get(0)?, row.get(1).unwrap_or_default(), row.get(2)?);
            Ok(())
        })?;
        Ok(())
    }
}

impl Tables<'_> {
    /// The documents whose root row is gone. Unless `is_thorough`, an unchanged count of rows settles it.
    pub fn missing_documents(&mut self, is_thorough: bool) -> Result<Vec<DocumentNumber>> {
        let Some(saved) = self.saved.tables.first() else { return Ok(Vec::new()) };
        let table = &mut self.schema.tables[ROOT_TABLE];
        table.row_count = self.store.count_rows(table)?;
        if table.row_count == saved.row_count && !is_thorough {
            return Ok(Vec::new());
        }
        let sql = format!(
            "SELECT document FROM main._denest_ledger WHERE document BETWEEN ? AND ?
             AND NOT EXISTS (SELECT 1 FROM {} AS root WHERE root.\"__id__\" = _denest_ledger.id)",
            in_main(&table.name)
        );
        self.store.column(&sql, document_range(self.root))
    }

    /// Removes every row that no document leads to, and counts the tables' rows afresh.
    pub fn remove_orphans(&mut self) -> Result<()> {
        let order: Vec<usize> = self.schema.tree().into_iter().map(|(table, _)| table).skip(1).collect();
        let mut removed = 1;
        while removed > 0 {
            removed = order
                .iter()
                .map(|&table| self.delete_where(table, &is_orphan(&self.schema, table), []))
                .sum::<Result<usize>>()?;
        }
        for table in &mut self.schema.tables {
            table.row_count = self.store.count_rows(table)?;
        }
        Ok(())
    }

    /// Removes a row that belongs to no document.
    pub fn remove_stray(&mut self, table: usize, rowid: i64) -> Result<()> {
        self.delete_where(table, &format!("{ROWID} = ?"), params![rowid]).map(drop)
    }
}
