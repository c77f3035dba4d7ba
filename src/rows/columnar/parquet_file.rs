//! Writes Parquet files whose row groups were encoded on any thread.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use parquet::errors::ParquetError;
use parquet::file::writer::SerializedFileWriter;

use super::file_format::{EncodedColumn, FileFormat, RowGroup};
use crate::base::error::{Error, Result};
use crate::base::publish::begin_sync;

/// A file that is open only while a row group is added, since a load may write more tables than it may open files.
struct Appender {
    path: PathBuf,
    file: Option<File>,
}

impl Write for Appender {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.file {
            Some(file) => file.write(bytes),
            None => self
                .file
                .insert(File::options().append(true).open(&self.path)?)
                .write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.take().iter().for_each(begin_sync);
        Ok(())
    }
}

pub struct ParquetFile {
    writer: SerializedFileWriter<Appender>,
    pub rows: u64,
}

impl ParquetFile {
    pub fn create(path: PathBuf, format: &FileFormat) -> Result<Self> {
        let file = Some(File::create_new(&path)?);
        let writer = SerializedFileWriter::new(
            Appender { path, file },
            format.columns.root_schema_ptr(),
            format.properties.clone(),
        )?;
        Ok(Self { writer, rows: 0 })
    }

    pub fn append(&mut self, group: RowGroup) -> Result<()> {
        if group.rows == 0 {
            return Ok(());
        }
        let mut writer = self.writer.next_row_group()?;
        for column in group.columns {
            match column {
                EncodedColumn::Any(chunk) => chunk.append_to_row_group(&mut writer)?,
                EncodedColumn::Ids(pages, about) => writer.append_column(&pages, about)?,
            }
        }
        writer.close()?;
        self.rows += group.rows as u64;
        Ok(self.writer.flush()?)
    }

    /// Adds bytes that readers pass over, and returns where they are.
    pub fn append_bytes(&mut self, bytes: &[u8]) -> Result<std::ops::Range<u64>> {
        let start = self.size();
        self.writer.write_all(bytes)?;
        Ok(start..self.size())
    }

    pub fn size(&self) -> u64 {
        self.writer.bytes_written() as u64
    }

    /// Returns the file's size.
    pub fn finish(mut self) -> Result<u64> {
        self.writer.finish()?;
        let columns = self.writer.schema_descr().num_columns();
        declare_type_order(&self.writer.inner().path, columns)?;
        Ok(self.size())
    }
}

/// Makes the footer say that each column's statistics are in the order of its type. For floats the `parquet` crate
/// always names the IEEE 754 total order, which some readers fail on. The bounds suit both orders.
fn declare_type_order(path: &Path, columns: usize) -> Result<()> {
    // In Thrift's compact form, a union with an empty struct in field 1 or 2. The list of them is the footer's last field.
    const TYPE_ORDER: [u8; 3] = [0x1c, 0, 0];
    const TOTAL_ORDER: [u8; 3] = [0x2c, 0, 0];
    // The footer's stop byte, its length, and `PAR1`.
    const ENDING: usize = 1 + 4 + 4;

    let mut file = File::options().read(true).write(true).open(path)?;
    let mut orders = vec![0; columns * TYPE_ORDER.len()];
    let start = SeekFrom::End(-((orders.len() + ENDING) as i64));
    file.seek(start)?;
    file.read_exact(&mut orders)?;
    let is_known = |order: &[u8]| order == TYPE_ORDER || order == TOTAL_ORDER;
    if !orders.chunks(TYPE_ORDER.len()).all(is_known) {
        return Err(Error::internal(
            "a Parquet footer does not end with its column orders",
        ));
    }
    file.seek(start)?;
    Ok(file.write_all(&TYPE_ORDER.repeat(columns))?)
}

impl From<ParquetError> for Error {
    fn from(error: ParquetError) -> Self {
        match error {
            ParquetError::External(cause) => match cause.downcast::<io::Error>() {
                Ok(failure) => Self::from(*failure),
                Err(other) => Self::database(other.to_string()),
            },
            error => Self::database(error.to_string()).caused_by(error),
        }
    }
}
