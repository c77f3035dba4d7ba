//! Encodes a batch's rows for `COPY`, on a worker. The ordered thread adds the numbers that only it can give.

use std::ops::Range;

use index_vec::IndexVec;
use indexmap::IndexSet;
use xxhash_rust::xxh3::xxh3_128_with_seed;

use crate::base::error::{Error, Result};
use crate::rows::destructurer::{Batch, ColumnSource, RowId, RowType, RowTypeId};
use crate::schema::plan::{ColumnId, ColumnRole, Encoding, Part, Table, TableId};
use crate::store::postgres::cells::{CellWriter, PostgresType, TextSibling, VERBATIM, write_null};
use crate::store::postgres::relations::Relations;
use crate::store::sql::values::to_json;
use crate::store::sqlite::quote;

/// A column of the plan, which is two fields if it has a sibling.
struct CopyCell {
    column: ColumnId,
    name: String,
    kind: PostgresType,
    sibling: Option<TextSibling>,
}

/// The order of a table's fields in its `COPY`: the cells, the numbers, and perhaps `__verbatim__`.
pub struct CopyLayout {
    table: String,
    cells: Vec<CopyCell>,
    /// The shape, and the ids if they are integers.
    pub numbers: Vec<ColumnRole>,
    /// All those as SQL.
    names: Vec<String>,
}

impl CopyLayout {
    pub fn new(relations: &Relations, table: &Table) -> Self {
        let mut cells = Vec::new();
        let mut numbered = Vec::new();
        for (id, column) in table.columns.iter_enumerated() {
            if column.role == ColumnRole::Shape || column.holds_row_numbers() {
                numbered.push(column);
            } else {
                cells.push(CopyCell {
                    column: id,
                    name: column.name.clone(),
                    kind: relations.type_of(table, column),
                    sibling: relations.sibling_of(table, column),
                });
            }
        }
        let names = cells.iter().flat_map(|cell| {
            let sibling = cell.sibling.iter().map(|own| &own.name);
            [&cell.name].into_iter().chain(sibling)
        });
        let names = names.chain(numbered.iter().map(|column| &column.name));
        Self {
            table: table.name.clone(),
            names: names.map(|name| quote(name)).collect(),
            numbers: numbered.iter().map(|column| column.role.clone()).collect(),
            cells,
        }
    }

    /// Without `__verbatim__`.
    pub fn field_count(&self) -> usize {
        self.names.len()
    }

    pub fn names(&self, with_verbatim: bool) -> Vec<&str> {
        let names = self.names.iter().map(String::as_str);
        names.chain(with_verbatim.then_some(VERBATIM)).collect()
    }
}

pub struct EncodedRow {
    /// In `bytes`. The text of `__verbatim__` follows the cells, and is mostly empty.
    pub cells: Range<usize>,
    pub end: usize,
    /// In `shapes`.
    pub shape: usize,
}

pub struct EncodedShape {
    pub hash: u128,
    pub json: String,
}

/// A row type, with the columns whose encoding differs in the table from that in the batch.
type ShapeVariant = (RowTypeId, Vec<(ColumnId, Encoding)>);

/// For each cell of a `CopyLayout`.
type CellSources = Vec<Option<(ColumnSource, Encoding)>>;

#[derive(Default)]
pub struct CopyRows {
    pub bytes: Vec<u8>,
    pub shapes: Vec<EncodedShape>,
    /// Without those of a huge document's earlier parts.
    rows: Vec<EncodedRow>,
    first_row: usize,
    writer: CellWriter,
}

impl CopyRows {
    #[inline]
    pub fn get(&self, row: RowId) -> &EncodedRow {
        &self.rows[row.index() - self.first_row]
    }

    pub fn encode(&mut self, batch: &Batch, layouts: &IndexVec<TableId, CopyLayout>) -> Result<()> {
        self.bytes.clear();
        self.shapes.clear();
        self.rows.clear();
        self.first_row = batch.new_rows().next().map_or(0, RowId::index);
        let row_types = batch.row_types.iter();
        let sources: IndexVec<RowTypeId, _> = row_types
            .map(|own| cell_sources(own, &layouts[own.table]))
            .collect();
        let mut variants: IndexSet<ShapeVariant, foldhash::fast::RandomState> = IndexSet::default();
        let mut variant: ShapeVariant = (RowTypeId::new(0), Vec::new());
        for row in batch.new_rows() {
            variant.0 = batch.row_type_id(row);
            variant.1.clear();
            let layout = &layouts[batch.table(row)];
            let start = self.bytes.len();
            for (cell, source) in layout.cells.iter().zip(&sources[variant.0]) {
                let Some((source, encoding)) = *source else {
                    write_null(&mut self.bytes);
                    if cell.sibling.is_some() {
                        write_null(&mut self.bytes);
                    }
                    continue;
                };
                let value = batch.value(row, source, 0);
                let out = &mut self.bytes;
                let stored = match &cell.sibling {
                    None => self
                        .writer
                        .write((&cell.name, cell.kind), value, encoding, out),
                    Some(sibling) => {
                        self.writer
                            .write_with_sibling((&cell.name, sibling), value, encoding, out)
                    }
                };
                match stored {
                    Some(stored) if stored == encoding => {}
                    Some(stored) => variant.1.push((cell.column, stored)),
                    None => return Err(misfit(&layout.table, &cell.name, cell.kind)),
                }
            }
            let cells = start..self.bytes.len();
            if let Some(first) = self.writer.verbatim.first_mut() {
                *first = b'{';
                self.bytes.append(&mut self.writer.verbatim);
                self.bytes.push(b'}');
            }
            let known = variants.get_index_of(&variant);
            self.rows.push(EncodedRow {
                cells,
                end: self.bytes.len(),
                shape: known.unwrap_or_else(|| variants.insert_full(variant.clone()).0),
            });
        }
        for (row_type, changes) in variants {
            self.shapes
                .push(encode_shape(&batch.row_types[row_type], &changes)?);
        }
        Ok(())
    }
}

#[cold]
fn misfit(table: &str, column: &str, kind: PostgresType) -> Error {
    Error::input(format!(
        "the plan has no place for a value that is no {kind} in {table}.{column}"
    ))
}

fn cell_sources(row_type: &RowType, layout: &CopyLayout) -> CellSources {
    let mut sources = vec![None; layout.cells.len()];
    for &(column, source) in &row_type.sources {
        let content = match source {
            ColumnSource::Cell(cell) => row_type.column_content(cell),
            _ => None,
        };
        if let Ok(position) = layout
            .cells
            .binary_search_by_key(&column, |cell| cell.column)
        {
            // Of denest's own columns, only `__spill__` has a type that asks for this.
            sources[position] = Some((
                source,
                content.map_or(Encoding::Json, |(encoding, _)| encoding),
            ));
        }
    }
    sources
}

/// `changes` are in the order of their columns.
fn encode_shape(row_type: &RowType, changes: &[(ColumnId, Encoding)]) -> Result<EncodedShape> {
    let mut shape = row_type.shape.clone();
    for part in &mut shape.1 {
        if let Part::Column(encoding, column) = part
            && let Ok(position) = changes.binary_search_by_key(column, |change| change.0)
        {
            *encoding = changes[position].1;
        }
    }
    let json = to_json(&shape)?;
    Ok(EncodedShape {
        hash: xxh3_128_with_seed(json.as_bytes(), row_type.table.raw().into()),
        json,
    })
}
