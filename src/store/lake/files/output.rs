//! Writes row groups into the new files of one table, or of one of its partitions.

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use super::contents::RowSummary;
use super::span::SerialSpan;
use super::staging::Staging;
use super::storage::is_list;
use super::table::DataFile;
use crate::base::error::{Error, Result};
use crate::rows::columnar::{Field, FileFormat, ParquetFile, RowGroup, partition_folder};

pub const MOST_FILE_BYTES: u64 = 128_000_000;

pub fn format_for(folder: &str, schema: SchemaRef) -> Result<FileFormat> {
    if is_list(folder) {
        FileFormat::for_bookkeeping(schema)
    } else {
        FileFormat::new(schema)
    }
}

/// A row group, with what its file is to say of it.
pub struct DescribedGroup {
    pub rows: RowGroup,
    pub summary: Option<RowSummary>,
    pub span: Option<SerialSpan>,
}

impl DescribedGroup {
    pub fn of_batches(folder: &str, format: &FileFormat, batches: &[RecordBatch]) -> Result<Self> {
        let summary = is_list(folder).then(|| RowSummary::of(batches));
        Ok(Self {
            rows: format.encode_batches(batches)?,
            summary: summary.transpose()?.flatten(),
            span: None,
        })
    }
}

pub struct Output<'s> {
    staging: &'s Staging,
    folder: &'s str,
    format: &'s FileFormat,
    /// How the names of its files begin: empty, or a folder and a `/`.
    subfolder: String,
    partition: Option<String>,
    /// That of the rows which `append_batches` is given.
    pub span: Option<SerialSpan>,
    open: Option<GrowingFile>,
    /// They are whole, and still to be made to last.
    closed: Vec<DataFile>,
}

struct GrowingFile {
    file: ParquetFile,
    name: String,
    path: String,
    summary: Option<RowSummary>,
    span: Option<SerialSpan>,
}

impl<'s> Output<'s> {
    pub fn new(staging: &'s Staging, folder: &'s str, format: &'s FileFormat) -> Self {
        Self {
            staging,
            folder,
            format,
            subfolder: String::new(),
            partition: None,
            span: None,
            open: None,
            closed: Vec::new(),
        }
    }

    /// `column` is `None` for a table without partitions.
    pub fn in_partition(mut self, column: Option<&Field>, value: Option<String>) -> Self {
        if let Some(column) = column {
            let name = partition_folder(&column.name, value.as_deref());
            self.subfolder = self.staging.storage.folder_name(name) + "/";
            self.partition = value;
        }
        self
    }

    /// For rows that come from this file.
    pub fn in_place_of(mut self, file: &DataFile) -> Self {
        self.subfolder = file.subfolder().to_owned();
        self.partition.clone_from(&file.partition);
        self.span = file.span;
        self
    }

    /// Even with no rows, this makes a file.
    pub fn append_batches(&mut self, batches: &[RecordBatch]) -> Result<()> {
        let mut group = DescribedGroup::of_batches(self.folder, self.format, batches)?;
        group.span = self.span;
        self.append(group)
    }

    pub fn append(&mut self, group: DescribedGroup) -> Result<()> {
        let mut open = match self.open.take() {
            Some(open) => open,
            None => self.create_file(group.span)?,
        };
        let before = open.file.size();
        let appended = open.file.append(group.rows);
        appended.map_err(self.about(&open.path))?;
        open.span = open.span.zip(group.span).map(|(all, new)| all.union(new));
        match (&mut open.summary, group.summary) {
            (Some(all), Some(more)) => all.add(more),
            (all, first) => *all = first,
        }
        // There must be room for the next group, which may be larger, and for what ends the file.
        let size = open.file.size();
        let is_full = size + 2 * (size - before) + size / 8 > MOST_FILE_BYTES;
        self.open = Some(open);
        if is_full { self.close_file() } else { Ok(()) }
    }

    /// Names a file in an error.
    fn about(&self, path: &str) -> impl Fn(Error) -> Error {
        move |error| error.about(self.staging.storage.label(path))
    }

    fn create_file(&self, span: Option<SerialSpan>) -> Result<GrowingFile> {
        let folder = format!("{}/{}", self.folder, self.subfolder);
        let folder = folder.trim_end_matches('/');
        let (name, path) = self.staging.new_file(folder, "parquet");
        let draft = self.staging.storage.draft(&path)?;
        Ok(GrowingFile {
            file: ParquetFile::create(draft, self.format).map_err(self.about(&path))?,
            name: format!("{}{name}", self.subfolder),
            path,
            summary: None,
            span,
        })
    }

    pub fn close_file(&mut self) -> Result<()> {
        let Some(mut open) = self.open.take() else {
            return Ok(());
        };
        let mut contents = None;
        if let Some(summary) = open.summary {
            let filter = open.file.append_bytes(&summary.filter());
            let filter = filter.map_err(self.about(&open.path))?;
            contents.insert(summary.contents).filter = (!filter.is_empty()).then_some(filter);
        }
        let file = DataFile {
            name: open.name,
            rows: Some(open.file.rows),
            size: open.file.finish().map_err(self.about(&open.path))?,
            partition: self.partition.clone(),
            span: open.span,
            contents,
        };
        self.closed.push(file);
        Ok(())
    }

    /// The files that have been closed since the last call. The caller must `keep` them.
    pub fn take_closed(&mut self) -> Vec<DataFile> {
        std::mem::take(&mut self.closed)
    }

    pub fn finish(mut self) -> Result<Vec<DataFile>> {
        self.close_file()?;
        for file in &self.closed {
            self.staging.storage.keep(&file.path_in(self.folder))?;
        }
        Ok(self.closed)
    }
}
