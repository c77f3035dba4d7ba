//! Tells which new row each value in the user's own columns belongs to, when a rebuild changes the ids.

use foldhash::HashMap;

use crate::error::Result;
use crate::schema::{Purpose, Schema};
use crate::store::{DocumentNumber, Keepsakes, StoredRow, Version};

pub struct UserValues<'k> {
    keepsakes: &'k Keepsakes<'k>,
    /// For each old table that has such values, its name and its id column.
    tables: HashMap<usize, (String, Option<usize>)>,
    /// For each document, the table and the id of its old rows there.
    old_rows: HashMap<DocumentNumber, Vec<(usize, Vec<u8>)>>,
}

impl<'k> UserValues<'k> {
    pub fn new(keepsakes: &'k Keepsakes<'k>, schema: &Schema) -> Self {
        let valued = schema.tables.iter().enumerate().filter(|(_, table)| keepsakes.has_values(&table.name));
        let tables = valued.map(|(number, table)| (number, (table.name.clone(), table.column(&Purpose::Id)))).collect();
        Self { keepsakes, tables, old_rows: HashMap::default() }
    }

    pub fn note_rows(&mut self, document: DocumentNumber, trail: &[(usize, StoredRow)]) {
        for (table, row) in trail {
            if let Some((_, id)) = self.tables.get(table) {
                self.old_rows.entry(document).or_default().push((*table, row.text(*id).to_vec()));
            }
        }
    }

    /// Lets the values of a document go with it.
    pub fn abandon(&self, document: DocumentNumber) -> Result<()> {
        self.old_rows
            .get(&document)
            .into_iter()
            .flatten()
            .try_for_each(|(table, id)| self.keepsakes.follow(&self.tables[table].0, id, None))
    }

    /// Where a document has as many rows in a table as before, they are the same rows in order.
    pub fn follow(
        &self,
        document: DocumentNumber,
        Version { rows, number, .. }: Version,
        schema: &Schema,
    ) -> Result<()> {
        let Some(old_rows) = self.old_rows.get(&document) else { return Ok(()) };
        for (old_table, (name, _)) in &self.tables {
            let is_in_table = |&row: &usize| {
                schema
                    .table_of(rows.nest(rows.form(rows.row(row).form()).nest))
                    .is_some_and(|table| schema.tables[table].name == *name)
            };
            let old: Vec<&[u8]> =
                old_rows.iter().filter(|(table, _)| table == old_table).map(|(_, id)| &id[..]).collect();
            let new: Vec<usize> = rows.range(number).filter(is_in_table).collect();
            if old.len() == new.len() {
                old.into_iter()
                    .zip(new)
                    .try_for_each(|(old, new)| self.keepsakes.follow(name, old, Some(rows.id(new))))?;
            }
        }
        Ok(())
    }
}
