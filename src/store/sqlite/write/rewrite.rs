//! Writes whole tables afresh in a database that exists. Building a table and its indexes as pages in a scratch file,
//! and having SQLite copy them, takes less than half as long as having it sort the indexes. Where ids are integers the
//! stored rows stay, and only the new ones are copied.

use super::data_pages::{DataPages, EncodedRecords};
use super::tables::Tables;
use crate::base::error::Result;
use crate::base::value::Value;
use crate::json::hash::HashKind;
use crate::rows::destructurer::{Batch, RowType};
use crate::schema::plan::{ROOT_TABLE, ROWID, Table, TableId};
use crate::store::sqlite::definition::indexes;
use crate::store::sqlite::definition::objects::Objects;
use crate::store::sqlite::pages::{Id, IdIndexes, Records};
use crate::store::sqlite::scratch::Scratch;
use crate::store::sqlite::sql::in_main;
use crate::store::sqlite::statement::{ResultRow, Select};

/// Stored rows longer than this, on average, cost more to copy than to index again.
const LONGEST_ROWS: usize = 500;
const SAMPLE_ROWS: usize = 200;

pub struct TableRewrite {
    scratch: Scratch,
    ids: IdIndexes,
    pages: DataPages,
}

impl TableRewrite {
    /// Takes the tables that it suits, with the rows that they have. They must not change until `finish`.
    /// `None` if it takes none. Indexes of hashes must have been dropped.
    pub fn begin(tables: &Tables, hash: HashKind, takes_root: bool) -> Result<Option<Self>> {
        let db = tables.db;
        let objects = Objects::read(db)?;
        let mut definitions = Vec::new();
        for (id, table) in tables.schema.tables.iter_enumerated() {
            if (takes_root || id != ROOT_TABLE) && suits(tables, id)? {
                let defined = objects.on(&table.name).iter();
                definitions.extend(defined.map(|object| object.sql.clone()));
                let mut missing = indexes::of_table(&objects, table);
                missing.retain(|index| index.object.is_none());
                for (number, index) in missing.iter().enumerate() {
                    let name = format!("_denest_{}_{number}", id.index());
                    definitions.push(index.definition(&name, table));
                }
            }
        }
        if definitions.is_empty() {
            return Ok(None);
        }
        let Some(scratch) = Scratch::new(db, &definitions)? else {
            return Ok(None);
        };
        db.set_cache(indexes::SWEEPING_CACHE_MB)?;
        let mut ids = IdIndexes::new();
        let pages = DataPages::new(tables, &scratch.objects, &scratch.file, &mut ids)?;
        let mut rewrite = Self {
            scratch,
            ids,
            pages,
        };
        if tables.schema.has_integer_ids() {
            return Ok(Some(rewrite));
        }
        for table in tables.schema.tables.indices() {
            if rewrite.takes(table) && !rewrite.keep_stored_rows(tables, table, hash, &objects)? {
                return Ok(None);
            }
        }
        Ok(Some(rewrite))
    }

    pub fn takes(&self, table: TableId) -> bool {
        self.pages.takes(table)
    }

    /// Returns false if the user has put in a row that the page writer cannot index.
    fn keep_stored_rows(
        &mut self,
        tables: &Tables,
        id: TableId,
        hash: HashKind,
        objects: &Objects,
    ) -> Result<bool> {
        let table = &tables.schema.tables[id];
        let indexed_columns: Vec<usize> = indexes::of_table(objects, table)
            .iter()
            .filter_map(|index| table.column(&index.role))
            .map(|column| 1 + tables.states[id].positions[column])
            .collect();
        let mut record = Records::default();
        let mut indexed = Vec::new();
        let mut is_usual = true;
        each_row(tables, table, |rowid, row| {
            indexed.clear();
            for value in indexed_columns.iter().map(|&column| row.get(column)) {
                indexed.extend(Id::parse(value).ok().filter(|id| id.is_of(hash)));
            }
            is_usual = indexed.len() == indexed_columns.len() && rowid < i64::MAX / 2;
            if is_usual {
                encode(row, table, &mut record);
                let file = &self.scratch.file;
                self.pages
                    .keep(id, rowid, record.get(0), &indexed, file, &mut self.ids)?;
            }
            Ok(is_usual)
        })?;
        Ok(is_usual)
    }

    /// Writes the batch's rows of the tables that it has taken.
    pub fn write(
        &mut self,
        batch: &Batch,
        encoded: &EncodedRecords,
        tables: &Tables,
    ) -> Result<()> {
        let file = &self.scratch.file;
        let number_shape = |row_type: &RowType| tables.number_shape(row_type);
        self.pages
            .write(batch, encoded, file, &mut self.ids, number_shape)
    }

    /// Puts the new tables in the place of the old.
    pub fn finish(self, tables: &mut Tables) -> Result<()> {
        let db = tables.db;
        let mut taken = Vec::from_iter(tables.schema.tables.indices());
        taken.retain(|&table| self.takes(table));
        let is_appending = tables.schema.has_integer_ids();
        for &table in taken.iter().filter(|_| !is_appending) {
            tables.delete_where(table, "", [])?;
            tables.schema.tables[table].row_count = 0;
        }
        indexes::create_missing(db, taken.iter().map(|&table| &tables.schema.tables[table]))?;
        self.pages.finish(&self.scratch.file, &mut tables.schema)?;
        self.ids
            .finish(&self.scratch.file, db.threads, &db.monitor)?;
        let names: Vec<&str> = taken
            .iter()
            .map(|&table| tables.schema.tables[table].name.as_str())
            .collect();
        self.scratch.copy_over(db, &names)
    }
}

/// The page writer knows nothing of what the user may have put on a table.
fn suits(tables: &Tables, id: TableId) -> Result<bool> {
    let table = &tables.schema.tables[id];
    let state = &tables.states[id];
    if state.has_triggers
        || state.has_user_index
        || !state.alterations.is_empty()
        || !table.user_columns.is_empty()
    {
        return Ok(false);
    }
    if table.has_integer_ids() {
        return Ok(true);
    }
    let mut record = Records::default();
    let mut count = 0;
    let mut bytes = 0;
    each_row(tables, table, |_, row| {
        encode(row, table, &mut record);
        count += 1;
        bytes += record.get(0).len();
        Ok(count < SAMPLE_ROWS)
    })?;
    Ok(bytes <= count * LONGEST_ROWS)
}

/// Visits rows in order until it gets false. Their first value is the rowid.
#[inline]
fn each_row(
    tables: &Tables,
    table: &Table,
    mut visit: impl FnMut(i64, &ResultRow) -> Result<bool>,
) -> Result<()> {
    let table = in_main(&table.name);
    let sql = format!("SELECT {ROWID}, * FROM {table} WHERE {ROWID} >= ? ORDER BY {ROWID}");
    Select::new(tables.db.connection, sql).run(Value::Integer(i64::MIN), |row| {
        visit(row.get(0).integer().unwrap_or_default(), row)
    })
}

#[inline]
fn encode(row: &ResultRow, table: &Table, record: &mut Records) {
    record.clear();
    record.push_row((0..table.columns.len()).map(|position| (position, row.get(1 + position))));
}
