//! The order in which the sources of a table are loaded.

use std::path::Path;

use indexmap::IndexMap;

use super::discover::Sources;
use super::naming::{self, FileAge};
use super::source::Source;
use crate::rules::FileOrder;

impl Sources<'_> {
    /// Puts each table's files oldest first, as far as a folder or a glob has chosen their order.
    ///
    /// `tables` has the table of each source, and stays true. Returns the position that each source had before.
    pub fn arrange(
        &mut self,
        tables: &[&str],
        declared: impl Fn(&str) -> Vec<FileOrder>,
    ) -> Vec<usize> {
        let mut by_table: IndexMap<String, Vec<usize>> = IndexMap::new();
        for (position, table) in tables.iter().enumerate() {
            let positions = by_table.entry(table.to_ascii_lowercase()).or_default();
            positions.push(position);
        }
        let mut old_positions = vec![0; tables.len()];
        for (table, positions) in by_table {
            let sources = Vec::from_iter(positions.iter().map(|&at| &self.sources[at]));
            let ages = ages_of(&sources, &declared(&table));
            for (&position, index) in positions.iter().zip(FileAge::oldest_first(&ages)) {
                old_positions[position] = positions[index];
            }
            for (position, age) in positions.into_iter().zip(ages) {
                self.sources[position].age = age;
            }
        }
        let mut unplaced: Vec<Option<Source>> = self.sources.drain(..).map(Some).collect();
        let placed = old_positions.iter().filter_map(|&at| unplaced[at].take());
        self.sources.extend(placed);
        old_positions
    }
}

fn ages_of(sources: &[&Source], declared: &[FileOrder]) -> Vec<FileAge> {
    let paths = sources.iter().map(|source| source.path.as_deref());
    let paths: Vec<&Path> = paths.map(|path| path.unwrap_or(Path::new(""))).collect();
    let mut ages = FileAge::of(&paths, declared);
    let arguments = Vec::from_iter(sources.chunk_by(|a, b| a.argument == b.argument));
    let given = arguments
        .iter()
        .map(|files| files[0].folder.as_deref().or(files[0].path.as_deref()));
    let batches = naming::batches(&Vec::from_iter(given));
    let of_each = arguments.iter().zip(batches);
    let of_each = of_each.flat_map(|(files, batch)| std::iter::repeat_n(batch, files.len()));
    for (age, batch) in ages.iter_mut().zip(of_each) {
        age.batch = batch;
    }
    ages
}
