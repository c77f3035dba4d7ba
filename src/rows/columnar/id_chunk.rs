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
use super::zstd_repeats::{MOST_BYTES, RepeatCompressor};
use crate::base::error::Result;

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
    /// The parts must have so many rows in all.
    pub fn encode(parts: &[Arc<IdRuns>], rows: usize) -> Result<Self> {
        let first = parts.iter().flat_map(|part| part.iter()).next();
        let mut least = first.map_or(&[][..], |(id, _)| id);
        let mut greatest = least;
        let mut pages = IdPages::new(rows, least.len())?;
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
        assert_eq!(pages.later_rows + pages.missing_rows, 0, "a row has no id");
        let [least, greatest] = [least, greatest].map(|id| Some(id.to_vec().into()));
        Ok(Self {
            pages: pages.written.into_inner()?.into(),
            rows,
            plain_bytes: pages.plain_bytes,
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
    plain_bytes: usize,
    /// The bytes of a value, with its length.
    stride: usize,
    /// The rows that no page has begun yet.
    later_rows: usize,
    /// The rows of the open page, and how many of them are still to come.
    page_rows: usize,
    missing_rows: usize,
}

impl IdPages {
    fn new(rows: usize, id_length: usize) -> Result<Self> {
        Ok(Self {
            compressor: RepeatCompressor::new()?,
            written: TrackedWrite::new(Vec::new()),
            plain_bytes: 0,
            stride: LENGTH_BYTES + id_length,
            later_rows: rows,
            page_rows: 0,
            missing_rows: 0,
        })
    }

    #[inline]
    fn add(&mut self, id: &[u8], mut count: usize) -> Result<()> {
        while count > 0 {
            if self.missing_rows == 0 {
                self.begin_page();
            }
            let rows = count.min(self.missing_rows);
            count -= rows;
            self.missing_rows -= rows;
            self.compressor.add(id);
            let copies = (rows - 1) * self.stride;
            if self.missing_rows > 0 {
                // The next id's length repeats too.
                self.compressor.repeat(copies + LENGTH_BYTES, self.stride);
                continue;
            }
            if copies > 0 {
                self.compressor.repeat(copies, self.stride);
            }
            self.end_page()?;
        }
        Ok(())
    }

    /// Writes all that comes before its first id.
    fn begin_page(&mut self) {
        self.page_rows = self
            .later_rows
            .min((MOST_BYTES - LEVEL_BYTES) / self.stride);
        self.later_rows -= self.page_rows;
        self.missing_rows = self.page_rows;
        self.compressor.add(&levels(self.page_rows));
        let id_length = (self.stride - LENGTH_BYTES) as u32;
        self.compressor.add(&id_length.to_le_bytes());
    }

    fn end_page(&mut self) -> Result<()> {
        let plain_bytes = self.compressor.length();
        let page = Page::DataPage {
            buf: self.compressor.finish_frame()?.into(),
            num_values: self.page_rows as u32,
            encoding: Encoding::PLAIN,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        };
        let page = CompressedPage::new(page, plain_bytes);
        let written = SerializedPageWriter::new(&mut self.written).write_page(page)?;
        self.plain_bytes += written.uncompressed_size;
        Ok(())
    }
}

/// Says that none of so many values is NULL: the length of what follows, twice the count as a varint, and the level 1.
/// A page has too few rows for that count to need a third byte.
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
    fn ids_come_back_wherever_their_runs_meet_pages() {
        let mut random = fastrand::Rng::with_seed(1);
        for width in [32, 64] {
            let page = ((MOST_BYTES - LEVEL_BYTES) / (LENGTH_BYTES + width)) as u32;
            // Some differ only in their last digits.
            let id = |random: &mut fastrand::Rng| match random.u8(..50) {
                0 => format!("{:0width$x}", random.u8(..)),
                1 => format!("{:f>width$x}", random.u8(..)),
                _ => String::from_iter((0..width).map(|_| random.digit(16))),
            };
            for count in (1..70).chain([page - 1, page, page + 1, 3 * page]) {
                let distinct = (0..count).map(|_| (id(&mut random), 1));
                assert_read_back(&[distinct.collect()]);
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
