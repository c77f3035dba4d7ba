//! Writes the rows of one root as pages, into empty tables. Workers encode the records, and the ordered thread only
//! copies them.
//!
//! Integer ids are given on the ordered thread, since a worker cannot know how many rows come before its batch. A
//! worker encodes 0 for the parent, and the number is spliced in.

use index_vec::IndexVec;

use super::grouping::{WrittenGroups, grouped_column, index_name, is_descending};
use super::tables::Tables;
use crate::base::error::{Error, Result};
use crate::rows::destructurer::{Batch, Placement, RowId, RowType, SharedRows};
use crate::schema::plan::{ColumnId, ColumnRole, Projection, ROOT_TABLE, Schema, TableId};
use crate::store::sqlite::definition::indexes;
use crate::store::sqlite::definition::objects::Objects;
use crate::store::sqlite::pages::{
    GroupIndex, Id, IdIndex, IdIndexes, NumberIndex, PageFile, Records, TableTree,
};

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
        // So must the links to shared rows that have no numbers yet.
        let must_wait = batch.is_numbered && has_shared_rows(batch);
        let placements: IndexVec<_, _> = batch
            .row_types
            .iter()
            .map(|row_type| {
                row_type
                    .placement
                    .get()
                    .filter(|_| !(must_wait || row_type.is_left_out))
            })
            .collect();
        for &row in &self.order {
            let placement = placements[batch.row_type_id(row)];
            self.is_encoded.push(placement.is_some());
            if let Some(placement) = placement {
                push_record(&mut self.records, batch, row, placement);
            }
        }
    }
}

#[inline(always)]
fn push_record(records: &mut Records, batch: &Batch, row: RowId, placement: &Placement) {
    if batch.is_numbered {
        records.push_row(batch.unnumbered_values(row, placement));
    } else {
        records.push_row(batch.placed_values(row, placement));
    }
}

fn has_shared_rows(batch: &Batch) -> bool {
    batch.row_types.iter().any(|row_type| row_type.is_shared)
}

/// The row whose id a row has in an indexed column.
#[inline(always)]
fn pointed_at(batch: &Batch, row: RowId, role: &ColumnRole) -> Option<RowId> {
    match role {
        ColumnRole::Id => Some(row),
        ColumnRole::ParentId => batch.parent(row),
        _ => batch.linked_row(row),
    }
}

struct TablePages {
    tree: TableTree,
    /// A table has indexes of one of these kinds.
    hash_indexes: Vec<(ColumnRole, IdIndex)>,
    number_indexes: Vec<(ColumnRole, NumberIndex)>,
    group_index: Option<GroupIndex>,
    positions: IndexVec<ColumnId, usize>,
    parent_position: Option<usize>,
    row_count: i64,
    last_rowid: i64,
    with_parent: Records,
}

impl TablePages {
    #[inline(always)]
    fn add_hashed(
        &mut self,
        batch: &Batch,
        row: RowId,
        record: &[u8],
        file: &PageFile,
        ids: &mut IdIndexes,
    ) -> Result<()> {
        self.last_rowid += 1;
        for (role, index) in &self.hash_indexes {
            let id = pointed_at(batch, row, role).map_or(Id::Null, |owner| {
                Id::from_digest(batch.content_hash(owner).bytes())
            });
            ids.push(*index, self.last_rowid, &id)?;
        }
        self.tree.push(file, self.last_rowid, record)
    }

    #[inline(always)]
    fn add_numbered(
        &mut self,
        batch: &Batch,
        row: RowId,
        record: &[u8],
        file: &PageFile,
    ) -> Result<()> {
        let rowid = batch.number(row);
        self.last_rowid = rowid;
        for (role, index) in &mut self.number_indexes {
            let owner = pointed_at(batch, row, role);
            index.push(owner.map_or(0, |owner| batch.number(owner)), rowid);
        }
        let (Some(position), Some(parent)) = (self.parent_position, batch.parent(row)) else {
            return self.tree.push(file, rowid, record);
        };
        self.with_parent.clear();
        self.with_parent
            .push_with_integer(record, position, batch.number(parent));
        self.tree.push(file, rowid, self.with_parent.get(0))
    }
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
            let mut hash_indexes = Vec::new();
            let mut number_indexes = Vec::new();
            for index in indexes::of_table(objects, table) {
                let missing = || Error::internal("an index is missing");
                let object = index.object.ok_or_else(missing)?;
                if table.has_integer_ids() {
                    number_indexes.push((index.role, NumberIndex::new(file, object.root_page)));
                } else {
                    let tree =
                        ids.add(&object.name, object.root_page, index.role == ColumnRole::Id);
                    hash_indexes.push((index.role, tree));
                }
            }
            let parent = table.column(&ColumnRole::ParentId);
            pages.push(Some(TablePages {
                tree: TableTree::new(file, objects.root_page(&table.name, &table.name)?),
                hash_indexes,
                number_indexes,
                group_index: None,
                positions: state.positions.clone(),
                parent_position: parent.map(|column| state.positions[column]),
                row_count: 0,
                last_rowid: 0,
                with_parent: Records::default(),
            }));
        }
        Ok(Self {
            tables: pages,
            written_shared: SharedRows::default(),
            late: Records::default(),
        })
    }

    /// Also fills the indexes that `grouping` has made.
    pub fn index_groups(
        &mut self,
        schema: &Schema,
        projection: &Projection,
        objects: &Objects,
    ) -> Result<()> {
        for (pages, table) in self.tables.iter_mut().zip(&schema.tables) {
            if let (Some(pages), Some(column)) = (pages, grouped_column(projection, table)) {
                let root = objects.root_page(&table.name, &index_name(table))?;
                let index =
                    GroupIndex::new(root, pages.positions[column], is_descending(projection));
                pages.group_index = Some(index);
            }
        }
        Ok(())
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
        for ((_, index), id) in table.hash_indexes.iter().zip(indexed) {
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
            table.row_count += 1;
            if batch.row_type(row).is_left_out {
                continue;
            }
            let record = if is_encoded {
                encoded.records.get(next_record - 1)
            } else {
                self.late.clear();
                push_record(&mut self.late, batch, row, placement);
                self.late.get(0)
            };
            if batch.is_numbered {
                table.add_numbered(batch, row, record, file)?;
            } else {
                table.add_hashed(batch, row, record, file, ids)?;
            }
            if let Some(index) = &mut table.group_index {
                index.push(table.last_rowid, record);
            }
        }
        // A later batch has only later parents, unless it goes on with a document or has root rows with old numbers.
        if batch.is_numbered && !batch.is_part && self.takes(ROOT_TABLE) {
            self.flush_parent_indexes(file)?;
        }
        Ok(())
    }

    fn flush_parent_indexes(&mut self, file: &PageFile) -> Result<()> {
        for table in self.tables.iter_mut().flatten() {
            for (role, index) in &mut table.number_indexes {
                if *role == ColumnRole::ParentId {
                    index.flush(file)?;
                }
            }
        }
        Ok(())
    }

    /// For each row, whether it is in a shared object that has been written. Empty if nothing is shared.
    fn repeated_shared_rows(&mut self, batch: &Batch, encoded: &EncodedRecords) -> Vec<bool> {
        if !has_shared_rows(batch) {
            return Vec::new();
        }
        let mut is_repeated = vec![true; encoded.order.len()];
        for row in self.written_shared.rows_to_write(batch) {
            is_repeated[row.index()] = false;
        }
        is_repeated
    }

    /// Adds the rows to the schema's counts.
    pub fn finish(self, file: &PageFile, schema: &mut Schema) -> Result<Vec<WrittenGroups>> {
        let mut written = Vec::new();
        for (pages, table) in self.tables.into_iter().zip(&mut schema.tables) {
            let Some(pages) = pages else { continue };
            table.row_count += pages.row_count;
            for (_, index) in pages.number_indexes {
                index.finish(file)?;
            }
            if let Some(index) = pages.group_index {
                written.push(WrittenGroups::new(table, index.finish(file)?));
            }
            pages.tree.finish(file)?;
        }
        Ok(written)
    }
}
