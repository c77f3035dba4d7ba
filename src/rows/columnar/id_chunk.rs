//! A column of ids as plain Parquet pages. Ids are most of a narrow table, and all their repeats are known: the length
//! before each, and a run of one id.

use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::statistics::Statistics;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

use super::id_runs::IdRuns;
use super::zstd_repeats::{Repeat, RepeatCompressor};
use crate::base::error::Result;
use crate::base::value::append;

/// So that a page stays in the processor's cache. Twice this must fit the two bytes that `levels` has for it.
const PAGE_ROWS: usize = 8000;
const LENGTH_BYTES: usize = size_of::<u32>();
const LEVEL_BYTES: usize = LENGTH_BYTES + 3;

/// The pages of a column in one row group.
pub struct IdChunk {
    pub pages: Bytes,
    rows: usize,
    plain_bytes: usize,
    statistics: Statistics,
}

impl IdChunk {
    pub fn encode(parts: &[Arc<IdRuns>]) -> Result<Self> {
        let mut pages = IdPages::new()?;
        let first = parts.iter().flat_map(|part| part.iter()).next();
        let mut least = first.map_or(&[][..], |(id, _)| id);
        let mut greatest = least;
        let start = |id: &[u8]| id.first_chunk().copied().map(u64::from_be_bytes);
        for part in parts {
            for (id, count) in part.iter() {
                // The first digits nearly always tell.
                if start(id) <= start(least) {
                    least = least.min(id);
                }
                if start(id) >= start(greatest) {
                    greatest = greatest.max(id);
                }
                pages.add(id, count)?;
            }
        }
        pages.end_page()?;
        let [least, greatest] = [least, greatest].map(|id| Some(id.to_vec().into()));
        Ok(Self {
            pages: pages.written.into_inner()?.into(),
            rows: pages.all_rows,
            plain_bytes: pages.all_plain_bytes,
            statistics: Statistics::byte_array(least, greatest, None, Some(0), false),
        })
    }

    /// What a file's footer is to say of it. The column must be nullable and not nested, as every `Field` is.
    pub fn describe(&self, column: ColumnDescPtr) -> Result<ColumnCloseResult> {
        let metadata = ColumnChunkMetaData::builder(column)
            .set_compression(Compression::ZSTD(ZstdLevel::default()))
            .set_encodings(vec![Encoding::PLAIN, Encoding::RLE])
            .set_num_values(self.rows as i64)
            .set_total_compressed_size(self.pages.len() as i64)
            .set_total_uncompressed_size(self.plain_bytes as i64)
            .set_statistics(self.statistics.clone())
            .build()?;
        Ok(ColumnCloseResult {
            bytes_written: self.pages.len() as u64,
            rows_written: self.rows as u64,
            metadata,
            bloom_filter: None,
            column_index: None,
            offset_index: None,
        })
    }
}

struct IdPages {
    compressor: RepeatCompressor,
    written: TrackedWrite<Vec<u8>>,
    all_rows: usize,
    all_plain_bytes: usize,
    /// The open page: room for its levels, and its values.
    plain: Vec<u8>,
    rows: usize,
    repeats: Vec<Repeat>,
    /// Where the last id begins that was new, or 0 for the page's first.
    new_from: usize,
    /// Where that id ends.
    new_to: usize,
    /// The bytes of a value, with its length.
    stride: usize,
}

impl IdPages {
    fn new() -> Result<Self> {
        Ok(Self {
            compressor: RepeatCompressor::new()?,
            written: TrackedWrite::new(Vec::new()),
            all_rows: 0,
            all_plain_bytes: 0,
            plain: vec![0; LEVEL_BYTES],
            rows: 0,
            repeats: Vec::new(),
            new_from: 0,
            new_to: 0,
            stride: 0,
        })
    }

    #[inline]
    fn add(&mut self, id: &[u8], mut count: usize) -> Result<()> {
        self.stride = LENGTH_BYTES + id.len();
        while count > 0 {
            let start = self.plain.len() + LENGTH_BYTES;
            if self.rows > 0 {
                self.repeat_until(start);
                self.new_from = start;
            }
            self.new_to = start + id.len();
            let rows = count.min(PAGE_ROWS - self.rows);
            for _ in 0..rows {
                self.plain.extend((id.len() as u32).to_le_bytes());
                append(&mut self.plain, id);
            }
            self.rows += rows;
            count -= rows;
            if self.rows == PAGE_ROWS {
                self.end_page()?;
            }
        }
        Ok(())
    }

    /// Says that all from the last new id up to `end` repeats the value before it.
    #[inline]
    fn repeat_until(&mut self, end: usize) {
        let new_bytes = self.new_to - self.new_from;
        let repeat = Repeat::new(new_bytes, end - self.new_to, self.stride);
        self.repeats.push(repeat);
    }

    fn end_page(&mut self) -> Result<()> {
        if self.rows == 0 {
            return Ok(());
        }
        if self.new_to < self.plain.len() {
            self.repeat_until(self.plain.len());
        }
        self.plain[..LEVEL_BYTES].copy_from_slice(&levels(self.rows));
        let page = Page::DataPage {
            buf: self.compressor.compress(&self.plain, &self.repeats)?.into(),
            num_values: self.rows as u32,
            encoding: Encoding::PLAIN,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        };
        let page = CompressedPage::new(page, self.plain.len());
        let written = SerializedPageWriter::new(&mut self.written).write_page(page)?;
        self.all_plain_bytes += written.uncompressed_size;
        self.all_rows += std::mem::take(&mut self.rows);
        self.plain.truncate(LEVEL_BYTES);
        self.repeats.clear();
        self.new_from = 0;
        Ok(())
    }
}

/// Says that none of so many values is NULL: the length of what follows, twice the count as a varint, and the level 1.
fn levels(rows: usize) -> [u8; LEVEL_BYTES] {
    let header = 2 * rows;
    [3, 0, 0, 0, header as u8 | 0x80, (header >> 7) as u8, 1]
}

#[cfg(test)]
mod tests {
    use std::fs::File;

    use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

    use super::super::{
        Cells, ColumnBuffer, Field, FileFormat, ParquetFile, RowBuffer, arrow_schema,
    };
    use super::*;
    use crate::schema::plan::StoredType;

    /// Writes a row group with these parts, and reads it with the `parquet` crate.
    fn assert_read_back(parts: &[Vec<(String, u32)>]) {
        let fields = [Field::new("__id__", StoredType::Text)];
        let format = FileFormat::new(arrow_schema(&fields)).unwrap();
        let buffers = parts.iter().map(|runs| RowBuffer {
            rows: runs.iter().map(|&(_, count)| count as usize).sum(),
            columns: vec![ColumnBuffer::of_ids(Arc::new(IdRuns::from_runs(runs)))],
        });
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("ids.parquet");
        let mut file = ParquetFile::create(path.clone(), &format).unwrap();
        file.append(format.encode(buffers.collect()).unwrap())
            .unwrap();
        file.finish().unwrap();

        let each_row = |(id, count): &(String, u32)| vec![id.clone(); *count as usize];
        let expected = Vec::from_iter(parts.iter().flatten().flat_map(each_row));
        let reader = ParquetRecordBatchReaderBuilder::try_new(File::open(path).unwrap()).unwrap();
        let statistics = reader
            .metadata()
            .row_group(0)
            .column(0)
            .statistics()
            .unwrap();
        assert_eq!(
            statistics.min_bytes_opt(),
            expected.iter().min().map(String::as_bytes)
        );
        assert_eq!(
            statistics.max_bytes_opt(),
            expected.iter().max().map(String::as_bytes)
        );
        let mut found = Vec::new();
        for batch in reader.build().unwrap().map(Result::unwrap) {
            let cells = Cells::of(&batch, "__id__").unwrap();
            found.extend((0..batch.num_rows()).map(|row| cells.string(row).unwrap()));
        }
        assert!(found == expected);
    }

    #[test]
    fn ids_come_back_wherever_their_runs_meet_pages_and_blocks() {
        let mut random = fastrand::Rng::with_seed(1);
        let page = PAGE_ROWS as u32;
        for width in [32, 64] {
            // Some differ only in their last digits.
            let id = |random: &mut fastrand::Rng| match random.u8(..50) {
                0 => format!("{:0width$x}", random.u8(..)),
                1 => format!("{:f>width$x}", random.u8(..)),
                _ => String::from_iter((0..width).map(|_| random.digit(16))),
            };
            for count in [1, 2, 63, 64, page - 1, page, page + 1, 3 * page] {
                assert_read_back(&[vec![(id(&mut random), count)]]);
                assert_read_back(&[1, count, 1].map(|count| vec![(id(&mut random), count)]));
            }
            for (runs, longest) in [(9000, 1), (6000, 3), (300, 200), (10, 9000)] {
                let part = |_| {
                    let run = |_| (id(&mut random), random.u32(1..=longest));
                    Vec::from_iter((0..runs).map(run))
                };
                assert_read_back(&Vec::from_iter((0..2).map(part)));
            }
        }
    }
}
