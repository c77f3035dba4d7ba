//! A transaction as the catalog that every command reads.

use super::damage::{count_rows, is_orphan};
use super::profile::profile;
use super::rows::document_reader;
use crate::base::error::Result;
use crate::base::monitor::Monitor;
use crate::base::value::Value;
use crate::schema::plan::{ColumnId, Limits, Part, ROOT_TABLE, ROWID, Schema, TableId};
use crate::store::catalog::{
    Catalog, Documents, Ledger, Root, RootId, StoredColumn, StoredRows, Visit,
};
use crate::store::sqlite::catalog::ledger::EntryReader;
use crate::store::sqlite::catalog::{schemas, shapes};
use crate::store::sqlite::definition::objects::{Objects, taken_names};
use crate::store::sqlite::sql::{in_main, quote, value_of};
use crate::store::sqlite::transaction::{Transaction, path_of};

impl Catalog for Transaction<'_> {
    fn monitor(&self) -> &Monitor {
        &self.monitor
    }

    fn path(&self) -> Option<&std::path::Path> {
        path_of(self.connection)
    }

    fn limits(&self) -> Result<Limits> {
        Ok(Limits {
            names: taken_names(self)?,
            ..Limits::sqlite()
        })
    }
}

impl StoredRows for Transaction<'_> {
    fn schema(&self, root: &Root) -> Result<Schema> {
        schemas::read(self, root)
    }

    fn used_parts(&self, root: RootId, table: TableId, parts: Vec<Part>) -> Result<Vec<Part>> {
        let mut used = Vec::new();
        for part in parts {
            if shapes::any_has(self, root, table, &part)? {
                used.push(part);
            }
        }
        Ok(used)
    }

    fn lost_tables(&self, schema: &Schema) -> Result<Vec<String>> {
        Ok(Objects::read(self)?.lost_tables(schema))
    }

    fn read(
        &self,
        root: RootId,
        schema: &Schema,
        documents: Documents,
        visit: &mut Visit,
    ) -> Result<()> {
        let mut reader = document_reader(self, root, schema);
        let Documents::These(documents) = documents else {
            return self.each_entry(root, &mut |entry| visit(entry, &mut reader));
        };
        let mut entries = EntryReader::default();
        for &document in documents {
            visit(entries.get(self, document)?, &mut reader)?;
        }
        Ok(())
    }

    fn latest_values(
        &self,
        root: RootId,
        schema: &Schema,
        column: ColumnId,
        limit: usize,
        skips_repeats: bool,
        visit: &mut dyn FnMut(Value),
    ) -> Result<()> {
        let table = &schema.tables[ROOT_TABLE];
        let mut sql = format!(
            "SELECT {} FROM {}",
            quote(&table.columns[column].name),
            in_main(&table.name)
        );
        if skips_repeats {
            let [first, last] = root.documents().map(|document| document.0);
            sql += &format!(
                " WHERE __id__ NOT IN (SELECT id FROM (
                   SELECT id, repeat FROM main._denest_ledger WHERE document BETWEEN {first} AND {last}
                   ORDER BY document DESC LIMIT {limit}) WHERE repeat > 0)"
            );
        }
        self.each(
            &format!("{sql} ORDER BY {ROWID} DESC LIMIT {limit}"),
            [],
            |row| value_of(row, 0).map(&mut *visit),
        )
    }

    fn count_rows(&self, schema: &Schema, table: TableId) -> Result<i64> {
        count_rows(self, &schema.tables[table])
    }

    fn each_row_id(
        &self,
        schema: &Schema,
        table: TableId,
        visit: &mut dyn FnMut(i64, String, bool),
    ) -> Result<()> {
        let sql = format!(
            "SELECT {ROWID}, \"__id__\", {} FROM {} AS this",
            is_orphan(schema, table),
            in_main(&schema.tables[table].name)
        );
        self.each(&sql, [], |row| {
            visit(row.get(0)?, row.get(1).unwrap_or_default(), row.get(2)?);
            Ok(())
        })
    }

    fn columns(
        &self,
        _: RootId,
        schema: &Schema,
        table: TableId,
        with_profiles: bool,
    ) -> Result<Vec<StoredColumn>> {
        let table = &schema.tables[table];
        let profiles = if with_profiles {
            profile(self, table)?
        } else {
            Vec::new()
        };
        let stored = |column: ColumnId| StoredColumn {
            name: table.columns[column].name.clone(),
            declared: table.columns[column].sqlite_type(),
            column: Some(column),
            profile: profiles.get(column.index()).cloned(),
        };
        Ok(table.ranked_columns().into_iter().map(stored).collect())
    }
}
