//! Decides the kinds of the columns from all the rows, before any document is read.

use std::collections::{BTreeMap, BTreeSet};

use super::bytes::Stop;
use super::columns::{ColumnKinds, Tally, columns_of};
use super::options::ReadOptions;
use super::reading::Reading;
use super::source::Source;
use super::table::Table;
use crate::error::Result;
use crate::json::Tree;
use crate::monitor::Monitor;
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
    let tables: Vec<&Source> =
        sources.iter().copied().filter(|source| source.is_table() && !source.is_stream()).collect();
    if tables.is_empty() {
        return Ok(known.clone());
    }
    let reading = Reading { options, rules, column_kinds: known, monitor, stop: &Stop::default() };
    // Sorted, so that the order of the files does not decide between two spellings of a name.
    let mut headers: BTreeMap<Vec<String>, Vec<&Source>> = BTreeMap::new();
    for source in tables {
        let header = source.with_table(&reading, |mut table| Ok(table.has_rows().then_some(table.header)))?;
        if let Some(header) = header {
            headers.entry(header).or_default().push(source);
        }
    }
    let mut kinds = known.clone();
    let mut unsettled = BTreeSet::new();
    for header in headers.keys() {
        for column in columns_of(header, &kinds, rules) {
            if column.kind.is_none() {
                unsettled.insert(header);
            }
            if !column.is_unnamed {
                kinds.remember(&column.name, column.kind);
            }
        }
    }
    let to_count: Vec<&Source> = unsettled.into_iter().flat_map(|header| headers[header].iter().copied()).collect();
    monitor.begin_reading(to_count.iter().map(|source| source.size).sum());
    let mut tallies = BTreeMap::new();
    for source in to_count {
        source.with_table(&reading, |table| count_cells(table, &kinds, rules, &mut tallies))?;
    }
    for (name, tally) in tallies {
        if let Some(kind) = tally.kind() {
            kinds.remember(&name, Some(kind));
        }
    }
    Ok(kinds)
}

fn count_cells(table: Table, kinds: &ColumnKinds, rules: &Rules, tallies: &mut BTreeMap<String, Tally>) -> Result<()> {
    let columns = columns_of(&table.header, kinds, rules);
    let mut counts: Vec<Tally> =
        columns.iter().map(|column| tallies.remove(&column.name).unwrap_or_default()).collect();
    let mut tree = Tree::default();
    for row in table.rows {
        row?.count_cells(&columns, &mut counts, &mut tree);
    }
    tallies.extend(columns.into_iter().map(|column| column.name).zip(counts));
    Ok(())
}
