//! Which sources are Parquet files, and which of those in a folder are read.

use std::collections::HashSet;

use super::bytes::PARQUET_MAGIC;
use super::discover::Sources;
use super::source::{Source, SourceContent};
use crate::base::error::Result;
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
        let is_beside_data = |source: &mut Source| {
            source.is_arrow() && source.folder.as_ref().is_some_and(|it| mixed.contains(it))
        };
        // One that was also named by itself is wanted.
        let aside = self.sources.extract_if(.., |source| {
            source.later_argument.is_none() && is_beside_data(source)
        });
        self.unlikely.extend(aside);
    }
}
