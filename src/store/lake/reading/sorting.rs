//! Sorts rows into windows of documents that fit in memory.
//!
//! Others may compact and reorder a table's files, so nothing is assumed of the order of its rows. Each goes by its
//! document's id to that document's window, through a temporary file if they are many.

use std::io::{Read, Seek, SeekFrom, Write};
use std::ops::Range;

use arrow_array::RecordBatch;
use foldhash::HashMap;
use index_vec::{IndexSlice, IndexVec, index_vec};
use tempfile::SpooledTempFile;

use crate::base::error::{Error, Result};
use crate::base::parallel::map_in_order;
use crate::base::value::{Value, append};
use crate::reconcile::DocumentId;
use crate::rows::assembler::{RowBlock, StoredRow};
use crate::rows::columnar::{Cells, ColumnCells, FieldLayout};
use crate::schema::plan::{Schema, TableId};
use crate::store::lake::catalog_files::RootLedger;
use crate::store::lake::files::{Scan, Whereabouts};
use crate::store::lake::table_set::TableSet;

const WINDOW_BYTES: usize = 8 << 20;
const MOST_IN_MEMORY: usize = 32 << 20;

pub type WindowRows = IndexVec<TableId, Vec<StoredRow>>;

pub struct SortedRows {
    /// For each window, its stretch of the wanted documents.
    pub windows: Vec<Range<usize>>,
    /// For each window, where its rows are in the file. One more has the shared rows, which belong to no document.
    pieces: Vec<Vec<(TableId, Range<u64>)>>,
    file: SpooledTempFile,
    widths: IndexVec<TableId, usize>,
}

/// Where the rows of each wanted id go: the document's position, and its window.
struct RowRouter<'a> {
    places: HashMap<&'a [u8], (u32, u32)>,
    shared: (u32, u32),
    wants_all: bool,
}

struct SortTask<'a> {
    table: TableId,
    layout: &'a FieldLayout,
    key: Option<&'a str>,
    scan: Scan<'a>,
    group: usize,
    first_row: i64,
}

fn in_temporary_folder(error: std::io::Error) -> Error {
    Error::from(error).about("a file in the temporary folder (TMPDIR)")
}

impl SortedRows {
    /// `at` is `None` if the documents are all that there are.
    pub fn new(
        tables: &TableSet,
        schema: &Schema,
        layouts: &IndexSlice<TableId, [FieldLayout]>,
        ledger: &RootLedger,
        documents: &[DocumentId],
        at: Option<Whereabouts>,
    ) -> Result<Self> {
        let windows = divide(ledger, documents);
        let mut router = RowRouter {
            places: HashMap::default(),
            shared: (0, windows.len() as u32),
            wants_all: at.is_none(),
        };
        for (window, stretch) in windows.iter().enumerate() {
            for position in stretch.clone() {
                let place = (position as u32, window as u32);
                router.places.insert(ledger.id(documents[position]), place);
            }
        }
        let widths = schema.tables.iter().map(|table| table.columns.len());
        let mut sorted = Self {
            pieces: vec![Vec::new(); windows.len() + 1],
            windows,
            file: SpooledTempFile::new(MOST_IN_MEMORY),
            widths: widths.collect(),
        };
        let mut length = 0;
        map_in_order(
            tables.threads,
            || (),
            |(), task: SortTask| Ok::<_, Error>((task.table, router.route(&task)?)),
            |submit| {
                for ((table, planned), layout) in schema.tables.iter_enumerated().zip(layouts) {
                    let mut first_row = 0;
                    for file in tables.files(&planned.name) {
                        if let Some((at, rows)) = at.as_ref().zip(file.rows)
                            && !at.may_be_in(file.span)
                        {
                            first_row += rows as i64;
                            continue;
                        }
                        let scan = tables.scan(&planned.name, &file)?;
                        for group in scan.groups() {
                            tables.monitor.check()?;
                            let task = SortTask {
                                table,
                                layout,
                                key: layout.document_key(planned),
                                scan: scan.clone(),
                                group,
                                first_row,
                            };
                            submit(task, scan.bytes_in(group))?;
                            first_row += scan.rows_in(group) as i64;
                        }
                    }
                }
                Ok(())
            },
            |routed| {
                let (table, pieces) = routed?;
                for (window, bytes) in pieces {
                    sorted.file.write_all(&bytes).map_err(in_temporary_folder)?;
                    sorted.pieces[window as usize]
                        .push((table, length..length + bytes.len() as u64));
                    length += bytes.len() as u64;
                }
                Ok(())
            },
        )?;
        Ok(sorted)
    }

    pub fn shared_rows(&mut self) -> Result<WindowRows> {
        self.rows(self.windows.len())
    }

    /// Each table's rows in the order of their documents, and within one in the order of the files.
    pub fn rows(&mut self, window: usize) -> Result<WindowRows> {
        let mut placed: IndexVec<TableId, Vec<(u32, StoredRow)>> =
            index_vec![Vec::new(); self.widths.len()];
        let mut bytes = Vec::new();
        for (table, place) in std::mem::take(&mut self.pieces[window]) {
            bytes.resize((place.end - place.start) as usize, 0);
            self.file
                .seek(SeekFrom::Start(place.start))
                .and_then(|_| self.file.read_exact(&mut bytes))
                .map_err(in_temporary_folder)?;
            decode(&bytes, self.widths[table], &mut placed[table])
                .ok_or_else(|| Error::internal("a temporary file is damaged"))?;
        }
        let in_order = |mut rows: Vec<(u32, StoredRow)>| {
            rows.sort_by_key(|&(position, _)| position);
            rows.into_iter().map(|(_, row)| row).collect()
        };
        Ok(placed.into_iter().map(in_order).collect())
    }
}

fn divide(ledger: &RootLedger, documents: &[DocumentId]) -> Vec<Range<usize>> {
    let mut windows = Vec::new();
    let mut start = 0;
    let mut weight = 0;
    for (position, &document) in documents.iter().enumerate() {
        weight += ledger.weight(document);
        if weight >= WINDOW_BYTES || position + 1 == documents.len() {
            windows.push(start..position + 1);
            start = position + 1;
            weight = 0;
        }
    }
    windows
}

impl RowRouter<'_> {
    /// The encoded rows of a row group, by window.
    fn route(&self, task: &SortTask) -> Result<HashMap<u32, Vec<u8>>> {
        let mut pieces: HashMap<u32, Vec<u8>> = HashMap::default();
        if !self.has_wanted_rows(task)? {
            return Ok(pieces);
        }
        let mut first_row = task.first_row;
        task.scan.read(task.group, None, |batch| {
            let mut columns = Vec::new();
            for (column, set) in task.layout.columns.iter().enumerate() {
                let cells = ColumnCells::new(&batch, set, &task.layout.fields)?;
                if !cells.is_all_null() {
                    columns.push((column as u16, cells));
                }
            }
            for (row, place) in self.places_of(&batch, task.key)?.into_iter().enumerate() {
                if let Some((position, window)) = place {
                    let piece = pieces.entry(window).or_default();
                    encode(position, first_row + row as i64, &columns, row, piece);
                }
            }
            first_row += batch.num_rows() as i64;
            Ok(())
        })?;
        Ok(pieces)
    }

    fn has_wanted_rows(&self, task: &SortTask) -> Result<bool> {
        let Some(key) = task.key.filter(|_| !self.wants_all) else {
            return Ok(true);
        };
        let mut has_any = false;
        task.scan.read(task.group, Some(&[key]), |batch| {
            let places = self.places_of(&batch, task.key)?;
            has_any |= places.iter().any(Option::is_some);
            Ok(())
        })?;
        Ok(has_any)
    }

    fn places_of(&self, batch: &RecordBatch, key: Option<&str>) -> Result<Vec<Option<(u32, u32)>>> {
        let Some(key) = key else {
            return Ok(vec![Some(self.shared); batch.num_rows()]);
        };
        let ids = Cells::of(batch, key)?;
        Ok((0..batch.num_rows())
            .map(|row| self.places.get(ids.bytes(row)).copied())
            .collect())
    }
}

const END: u8 = 0;
const INTEGER: u8 = 1;
const REAL: u8 = 2;
const TEXT: u8 = 3;

/// The position, the row's number, and then for each value a tag, its column and eight bytes; a text follows those.
#[inline]
fn encode(
    position: u32,
    number: i64,
    columns: &[(u16, ColumnCells)],
    row: usize,
    out: &mut Vec<u8>,
) {
    out.extend_from_slice(&position.to_le_bytes());
    out.extend_from_slice(&number.to_le_bytes());
    for (column, cells) in columns {
        let (tag, word, text): (u8, u64, &[u8]) = match cells.get(row).value() {
            Value::Null => continue,
            Value::Integer(integer) => (INTEGER, integer as u64, &[]),
            Value::Real(real) => (REAL, real.to_bits(), &[]),
            Value::Text(text) | Value::Blob(text) => (TEXT, text.len() as u64, text),
        };
        out.push(tag);
        out.extend_from_slice(&column.to_le_bytes());
        out.extend_from_slice(&word.to_le_bytes());
        append(out, text);
    }
    out.push(END);
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}

fn decode(mut bytes: &[u8], width: usize, rows: &mut Vec<(u32, StoredRow)>) -> Option<()> {
    let mut block = RowBlock::new(width);
    let mut positions = Vec::new();
    let mut values = vec![Value::Null; width];
    while !bytes.is_empty() {
        positions.push(u32::from_le_bytes(take(&mut bytes)?));
        let number = i64::from_le_bytes(take(&mut bytes)?);
        values.fill(Value::Null);
        while let [tag @ INTEGER..=TEXT] = take(&mut bytes)? {
            let column = u16::from_le_bytes(take(&mut bytes)?);
            let word = u64::from_le_bytes(take(&mut bytes)?);
            *values.get_mut(usize::from(column))? = match tag {
                INTEGER => Value::Integer(word as i64),
                REAL => Value::Real(f64::from_bits(word)),
                _ => Value::Text(bytes.split_off(..word as usize)?),
            };
        }
        block.push_row(number, values.iter().copied());
    }
    rows.extend(positions.into_iter().zip(block.into_rows()));
    Some(())
}
