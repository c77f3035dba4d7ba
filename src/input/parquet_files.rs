//! Which sources are Parquet files, and which of those in a folder are read.

use std::collections::HashSet;
use std::path::Path;

use super::bytes::PARQUET_MAGIC;
use super::discover::Sources;
use super::note::InputNote;
use super::source::{Source, SourceContent};
use crate::base::error::{Error, Result};
use crate::base::monitor::Monitor;
use crate::rules::FilePattern;

impl Source<'_> {
    /// Whether it is Parquet if it starts like that. No JSON does, but a table or a log may.
    pub(super) fn could_be_parquet(&self) -> bool {
        self.content == SourceContent::Text
            && self.extension().is_none()
            && !self.is_table()
            && self.dialect.line_prefix.is_none()
    }

    /// Whether it is a stream that cannot be read as it comes. It waits for the first bytes.
    pub fn needs_spooling(&mut self, monitor: &Monitor) -> Result<bool> {
        if self.is_stream() && self.could_be_parquet() {
            let first = self.body.first_bytes(monitor);
            return Ok(first.map_err(|error| error.about(&self.label))? == PARQUET_MAGIC);
        }
        Ok(self.is_arrow())
    }
}

impl Sources<'_> {
    /// Beside other data, Parquet files are often a copy of it, or a part of a Delta or Iceberg table that has old
    /// versions too. So they are set aside there, unless a pattern asks for them.
    pub fn set_parquet_aside(&mut self, patterns: &[FilePattern]) {
        let names_parquet = |pattern: &FilePattern| pattern.fixed_text().ends_with(".parquet");
        if patterns.iter().any(names_parquet) {
            return;
        }
        let others = self.sources.iter().filter(|source| !source.is_arrow());
        let mixed: HashSet<_> = others.filter_map(|source| source.folder.clone()).collect();
        self.set_parquet_aside_in(|folder| mixed.contains(folder));
    }

    /// Those that were also named by themselves, or that a pattern has selected, stay.
    pub fn set_parquet_aside_in(&mut self, has_other_data: impl Fn(&Path) -> bool) {
        let aside = self.sources.extract_if(.., |source| {
            let is_asked_for =
                source.later_argument.is_some() || source.dialect.from_path.is_some();
            source.is_arrow()
                && !is_asked_for
                && source.folder.as_deref().is_some_and(&has_other_data)
        });
        self.unlikely.extend(aside);
    }

    /// Fails if that leaves a folder with nothing, since `--sync` would then remove all that it held.
    pub(super) fn pass_over_parquet(&mut self) -> Result<()> {
        let aside = Vec::from_iter(self.unlikely.extract_if(.., |source| source.is_arrow()));
        if aside.is_empty() {
            return Ok(());
        }
        let with_sources: HashSet<_> = self.sources.iter().map(|source| &source.folder).collect();
        let deserted = aside
            .iter()
            .find(|file| !with_sources.contains(&file.folder));
        if let Some(folder) = deserted.and_then(|file| file.folder.as_ref()) {
            let cause =
                "its Parquet files are not among its data, and it has no other file to load";
            return Err(Error::input(cause)
                .about(folder.display())
                .hint("name any that you want; later loads of the folder then take them all"));
        }
        let files = Vec::from_iter(aside.into_iter().map(|source| source.label));
        let mut paths = self.sources.iter().flat_map(|source| &source.path);
        self.notes.push(InputNote::ParquetBesideData {
            files,
            has_table_log: paths.any(|path| is_table_log(path)),
        });
        Ok(())
    }
}

/// Whether a file is a part of the log of a Delta or an Iceberg table.
fn is_table_log(file: &Path) -> bool {
    let name = file.as_os_str().as_encoded_bytes();
    name.ends_with(b".metadata.json") || file.iter().any(|name| name == "_delta_log")
}
