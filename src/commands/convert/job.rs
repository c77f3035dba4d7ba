//! A conversion under way, and its report: what it wrote, and the substitutes that it had to use.

use indexmap::IndexMap;
use serde::Serialize;

use super::tables::SourceTable;
use crate::base::words::{counted, some_of};
use crate::store::catalog::WholeTables;

/// A file, sheet or table of the output.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ConvertedTable {
    /// The table in the database. One that is too long or too wide for the format is listed once for each part.
    pub table: String,
    /// Its name in the output.
    pub name: String,
    /// How many rows were written.
    pub rows: u64,
}

/// The result of a conversion.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Converted {
    /// In the order in which they were written.
    pub tables: Vec<ConvertedTable>,
    /// One for each kind of substitute that was used for values.
    pub notes: Vec<String>,
    /// Every name that the output could not take, such as `boxes.xmin as xmin_2`.
    pub renamed: Vec<String>,
}

/// A conversion under way: what it reads, and its report so far. A `what` says what was done, as the start of a note.
pub struct ConvertJob<'j> {
    pub db: &'j dyn WholeTables,
    pub tables: &'j [SourceTable],
    written: Vec<ConvertedTable>,
    renamed: Vec<String>,
    /// For each kind of substitute, the places where it was used, with the number of values if that is counted.
    places: IndexMap<&'static str, IndexMap<String, u64>>,
}

impl<'j> ConvertJob<'j> {
    pub fn new(db: &'j dyn WholeTables, tables: &'j [SourceTable]) -> Self {
        Self {
            db,
            tables,
            written: Vec::new(),
            renamed: Vec::new(),
            places: IndexMap::new(),
        }
    }

    /// Starts the progress of a pass over all the rows.
    pub fn begin_pass(&self, name: &'static str) {
        let is_known = self.tables.iter().all(|table| table.planned.is_some());
        let rows = self.tables.iter().map(|table| table.expected_rows).sum();
        self.db.monitor().begin(name, is_known.then_some(rows));
    }

    pub fn wrote(&mut self, table: &SourceTable, name: &str, rows: u64) {
        self.written.push(ConvertedTable {
            table: table.name.clone(),
            name: name.to_owned(),
            rows,
        });
    }

    pub fn table_named(&mut self, table: &SourceTable, name: &str) {
        if name != table.name {
            self.renamed.push(format!("{} as {name}", table.name));
        }
    }

    pub fn column_named(&mut self, table: &SourceTable, column: usize, name: &str) {
        if name != table.columns[column].name {
            self.renamed
                .push(format!("{} as {name}", table.place(column)));
        }
    }

    pub fn note(&mut self, what: &'static str, place: String) -> &mut u64 {
        self.places
            .entry(what)
            .or_default()
            .entry(place)
            .or_default()
    }

    pub fn count_value(&mut self, what: &'static str, table: &SourceTable, column: usize) {
        *self.note(what, table.place(column)) += 1;
    }

    pub fn finish(self) -> Converted {
        let mut notes = Vec::new();
        for (what, counts) in self.places {
            let mut places = Vec::new();
            for (place, count) in counts {
                places.push(match count {
                    0 => place,
                    _ => format!("{place} ({})", counted(count, "value", "values")),
                });
            }
            notes.push(format!("{what}: {}", some_of(&places)));
        }
        Converted {
            tables: self.written,
            notes,
            renamed: self.renamed,
        }
    }
}
