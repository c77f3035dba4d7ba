//! Decides the kinds of the columns from all the rows, before any document is read.

use std::collections::BTreeMap;

use super::columns::{
    CellType, ColumnKinds, FileNumbers, OtherMeaning, Spellings, Tally, UnclearNumbers,
    choose_kinds, columns_of,
};
use super::options::{ReadOptions, Totals};
use super::reading::Reading;
use super::source::Source;
use super::table::InputTable;
use crate::base::error::Result;
use crate::base::monitor::Monitor;
use crate::json::Tree;
use crate::rules::Rules;

/// `known`, with a kind for each further column of the sources of one root table.
///
/// A stream that was not spooled is left out: reading it takes such kinds from its first rows.
pub fn choose_column_kinds(
    sources: &[&Source],
    known: &ColumnKinds,
    options: &ReadOptions,
    rules: &Rules,
    monitor: &Monitor,
) -> Result<ColumnKinds> {
    if let Some(share) = sources.first().and_then(|source| source.share.as_ref()) {
        return Ok(ColumnKinds::clone(&share.column_kinds));
    }
    let tables: Vec<&Source> = sources
        .iter()
        .copied()
        .filter(|source| source.is_table() && !source.is_stream())
        .collect();
    if tables.is_empty() && !sources.iter().any(|source| source.is_arrow()) {
        return Ok(known.clone());
    }
    let reading = Reading {
        options,
        rules,
        column_kinds: known,
        monitor,
    };
    // Sorted, so that the order of the files does not decide between two spellings of a name.
    let mut headers: BTreeMap<Vec<String>, Vec<&Source>> = BTreeMap::new();
    for &source in &tables {
        let header = source.with_table(&reading, |mut table| {
            Ok(table.has_rows().then_some(table.header))
        })?;
        if let Some(header) = header {
            headers.entry(header).or_default().push(source);
        }
    }
    let mut kinds = known.clone();
    kinds.notes.clear();
    let mut to_count: Vec<&Source> = Vec::new();
    for (header, sources) in &headers {
        let columns = columns_of(header, &kinds, rules, monitor)?;
        if columns.iter().any(|column| column.kind.is_none()) {
            to_count.extend(sources);
        }
        for column in columns.iter().filter(|column| !column.is_unnamed) {
            monitor.check()?;
            let kind = if column.is_unwanted {
                kinds.get(&column.name)
            } else {
                column.kind
            };
            kinds.remember(&column.name, kind);
        }
    }
    monitor.begin_reading("reading", to_count.iter().map(|source| source.size).sum());
    let mut counts = ColumnTallies {
        tallies: BTreeMap::new(),
        files: (to_count.len() > 1).then(Vec::new),
    };
    for source in to_count {
        source.with_table(&reading, |table| counts.add(table, &kinds, &reading))?;
    }
    #[cfg(feature = "parquet")]
    add_arrow_columns(sources, &reading, &mut kinds, &mut counts.tallies)?;
    monitor.check()?;
    let files = counts.files.take().unwrap_or_default();
    let unclear = counts.tallies.values().find_map(Tally::unclear_numbers);
    counts.settle(&mut kinds);
    let Some(unclear) = unclear.or_else(|| unbacked_mark(&files, &kinds)) else {
        return Ok(kinds);
    };
    let mut question = unclear.question(None);
    if unclear.meaning == OtherMeaning::MaybeThousands {
        for source in tables {
            question = source.confine(question);
        }
    }
    Err(question)
}

#[cfg(feature = "parquet")]
fn add_arrow_columns(
    sources: &[&Source],
    reading: &Reading,
    kinds: &mut ColumnKinds,
    tallies: &mut BTreeMap<String, Tally>,
) -> Result<()> {
    let arrows = || sources.iter().filter(|source| source.is_arrow());
    let mut types = Vec::new();
    for source in arrows() {
        source.arrow_rows().declare(reading, kinds, &mut types)?;
    }
    let has_others = arrows().count() < sources.len();
    kinds.declared.add_agreed(types, has_others, reading.rules);
    let reading = Reading {
        column_kinds: kinds,
        ..*reading
    };
    arrows().try_for_each(|source| source.arrow_rows().tally(&reading, tallies))
}

/// A cell that would take its decimal mark from an answer for another file, or from a file in another dialect.
fn unbacked_mark(files: &[FileNumbers], kinds: &ColumnKinds) -> Option<UnclearNumbers> {
    let unanswered = files.iter().filter(|file| file.notation.decimal.is_none());
    let mut styles = Vec::from_iter(unanswered.filter_map(|file| file.style(kinds, None)));
    styles.dedup();
    let mut borrowed = files.iter().flat_map(|file| file.borrowed_marks(kinds));
    let unbacked = borrowed.find(|mark| !styles.iter().any(|style| mark.is_backed_by(style)));
    unbacked.map(|mark| mark.unclear)
}

struct ColumnTallies {
    /// By the name of the column.
    tallies: BTreeMap<String, Tally>,
    /// What each file shows by itself, if there are several.
    files: Option<Vec<FileNumbers>>,
}

impl ColumnTallies {
    fn add(&mut self, mut table: InputTable, kinds: &ColumnKinds, reading: &Reading) -> Result<()> {
        // The question about such a row can wait until the documents are read.
        if table.totals == Some(Totals::Skip) {
            table = table.watching_totals();
        }
        let columns = columns_of(&table.header, kinds, reading.rules, reading.monitor)?;
        let mut own: Vec<Spellings> = Vec::new();
        if self.files.is_some() {
            own.resize_with(columns.len(), Spellings::default);
        }
        let mut tallies: Vec<Tally> = columns
            .iter()
            .map(|column| {
                self.tallies
                    .remove(&column.name)
                    .unwrap_or_else(|| Tally::new(column))
            })
            .collect();
        let mut tree = Tree::default();
        for row in table.rows {
            let row = row?;
            reading.monitor.check()?;
            let place = row.place(table.label);
            for (position, cell) in row.cells_without_kind(&columns) {
                if reading.options.waits_for_last_line && row.is_cut_number(position) {
                    continue;
                }
                if let Some(own) = own.get_mut(position)
                    && cell.cell_type == CellType::Untyped
                {
                    own.add(cell.text, place);
                }
                tallies[position].add(cell, table.notation, place, &mut tree);
            }
        }
        if let Some(files) = &mut self.files {
            files.push(FileNumbers::of(table.notation, &columns, &own));
        }
        self.tallies
            .extend(columns.into_iter().map(|column| column.name).zip(tallies));
        Ok(())
    }

    fn settle(self, kinds: &mut ColumnKinds) {
        let chosen = choose_kinds(self.tallies.values());
        for ((name, tally), kind) in self.tallies.iter().zip(chosen) {
            if kind.is_some() {
                kinds.remember(name, kind);
            }
            if let Some((source, note)) = tally.nearly_numbers() {
                kinds.notes.entry(source).or_default().push(note);
            }
        }
    }
}
