//! Writes the rows of one root as pages, into empty tables. Workers encode the records, and the ordered thread only
//! copies them.

use index_vec::IndexVec;

use super::tables::Tables;
use crate::base::error::{Error, Result};
use crate::rows::destructurer::{Batch, Placement, RowId, RowType, SharedRows};
use crate::schema::plan::{ColumnId, ColumnRole, Schema, TableId};
use crate::store::sqlite::definition::indexes;
use crate::store::sqlite::definition::objects::Objects;
use crate::store::sqlite::pages::{Id, IdIndex, IdIndexes, PageFile, Records, TableTree};

/// The rows of a batch, table by table.
#[derive(Default)]
pub struct EncodedRecords {
    order: Vec<RowId>,
    /// One for each row in `order` whose type had its placement.
    records: Records,
    is_encoded: Vec<bool>,
}

impl EncodedRecords {
    /// Runs on a worker. Shapes are numbered in the order of the input, so the rows of a new type must wait.
    pub fn encode(&mut self, batch: &Batch, table_count: usize) {
        batch.sort_by_table(table_count, &mut self.order);
        self.records.clear();
        self.is_encoded.clear();
        let placements: IndexVec<_, _> = batch
            .row_types
            .iter()
            .map(|row_type| row_type.placement.get())
            .collect();
        for &row in &self.order {
            let placement = placements[batch.row_type_id(row)];
            self.is_encoded.push(placement.is_some());
            if let Some(placement) = placement {
                self.records.push_row(batch.placed_values(row, placement));
            }
        }
    }
}

struct TablePages {
    tree: TableTree,
    indexes: Vec<(ColumnRole, IdIndex)>,
    positions: IndexVec<ColumnId, usize>,
    has_links: bool,
    row_count: i64,
    last_rowid: i64,
}

pub struct DataPages {
    /// `None` for a table whose rows are written some other way.
    tables: IndexVec<TableId, Option<TablePages>>,
    written_shared: SharedRows,
    late: Records,
}

impl DataPages {
    /// Writes those of `tables` that are among the file's `objects`.
    pub fn new(
        tables: &Tables,
        objects: &Objects,
        file: &PageFile,
        ids: &mut IdIndexes,
    ) -> Result<Self> {
        let mut pages = IndexVec::new();
        for (table, state) in tables.schema.tables.iter().zip(&tables.states) {
            if objects.on(&table.name).is_empty() {
                pages.push(None);
                continue;
            }
            let mut table_indexes = Vec::new();
            for index in indexes::of_table(objects, table) {
                let missing = || Error::internal("an index is missing");
                let object = index.object.ok_or_else(missing)?;
                let tree = ids.add(&object.name, object.root_page, index.role == ColumnRole::Id);
                table_indexes.push((index.role, tree));
            }
            pages.push(Some(TablePages {
                tree: TableTree::new(file, objects.root_page(&table.name, &table.name)?),
                indexes: table_indexes,
                positions: state.positions.clone(),
                has_links: table.shared_table().is_some(),
                row_count: 0,
                last_rowid: 0,
            }));
        }
        Ok(Self {
            tables: pages,
            written_shared: SharedRows::default(),
            late: Records::default(),
        })
    }

    pub fn takes(&self, table: TableId) -> bool {
        self.tables[table].is_some()
    }

    /// Adds a row that is already stored, with its values for the indexes in their order. These come before new rows.
    #[inline]
    pub fn keep(
        &mut self,
        table: TableId,
        rowid: i64,
        record: &[u8],
        indexed: &[Id],
        file: &PageFile,
        ids: &mut IdIndexes,
    ) -> Result<()> {
        let Some(table) = &mut self.tables[table] else {
            return Ok(());
        };
        table.row_count += 1;
        table.last_rowid = rowid;
        table.tree.push(file, rowid, record)?;
        for ((_, index), id) in table.indexes.iter().zip(indexed) {
            ids.push(*index, rowid, id)?;
        }
        Ok(())
    }

    pub fn write(
        &mut self,
        batch: &Batch,
        encoded: &EncodedRecords,
        file: &PageFile,
        ids: &mut IdIndexes,
        mut number_shape: impl FnMut(&RowType) -> Result<i64>,
    ) -> Result<()> {
        let mut placements: IndexVec<_, Option<&Placement>> = IndexVec::new();
        for row_type in &batch.row_types {
            let table = self.tables[row_type.table].as_ref();
            let place = |table: &TablePages| row_type.place(&table.positions, &mut number_shape);
            placements.push(table.map(place).transpose()?);
        }
        let is_repeated = self.repeated_shared_rows(batch, encoded);
        let mut next_record = 0;
        for (&row, &is_encoded) in encoded.order.iter().zip(&encoded.is_encoded) {
            next_record += usize::from(is_encoded);
            let (Some(table), Some(placement)) = (
                &mut self.tables[batch.table(row)],
                placements[batch.row_type_id(row)],
            ) else {
                continue;
            };
            if is_repeated.get(row.index()) == Some(&true) {
                continue;
            }
            let record = if is_encoded {
                encoded.records.get(next_record - 1)
            } else {
                self.late.clear();
                self.late.push_row(batch.placed_values(row, placement));
                self.late.get(0)
            };
            table.row_count += 1;
            table.last_rowid += 1;
            table.tree.push(file, table.last_rowid, record)?;
            for (role, index) in &table.indexes {
                let owner = match role {
                    ColumnRole::Id => Some(row),
                    ColumnRole::ParentId => batch.parent(row),
                    _ => (table.has_links
                        && row + 1 < batch.end(row)
                        && batch.parent(row + 1).is_none())
                    .then(|| row + 1),
                };
                let id = owner.map_or(Id::Null, |owner| {
                    Id::from_digest(batch.link_to(owner).packed())
                });
                ids.push(*index, table.last_rowid, &id)?;
            }
        }
        Ok(())
    }

    /// For each row, whether it is in a shared object that has been written. Empty if nothing is shared.
    fn repeated_shared_rows(&mut self, batch: &Batch, encoded: &EncodedRecords) -> Vec<bool> {
        if !batch.row_types.iter().any(|row_type| row_type.is_shared) {
            return Vec::new();
        }
        let mut is_repeated = vec![true; encoded.order.len()];
        for row in self.written_shared.rows_to_write(batch) {
            is_repeated[row.index()] = false;
        }
        is_repeated
    }

    /// Gives the schema its numbers of rows.
    pub fn finish(self, file: &PageFile, schema: &mut Schema) -> Result<()> {
        for (pages, table) in self.tables.into_iter().zip(&mut schema.tables) {
            let Some(pages) = pages else { continue };
            table.row_count = pages.row_count;
            pages.tree.finish(file)?;
        }
        Ok(())
    }
}
