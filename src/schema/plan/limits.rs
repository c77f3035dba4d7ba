//! What a destination allows.

use super::names::{Namespace, Spelling};
use super::schema::Schema;
use super::time::TimeTypes;

/// How many tables and columns a destination takes, and which names it has given out.
#[derive(Clone, Debug)]
pub struct Limits {
    /// Keys past this many columns of a table spill into JSON.
    pub columns: usize,
    /// Nested values past this many tables spill into JSON.
    pub tables: usize,
    pub(crate) names: Namespace,
    /// Those that no key may have in any table.
    pub(crate) column_names: Namespace,
    pub(crate) time_types: TimeTypes,
}

impl Limits {
    /// Those of an empty SQLite database. They leave room below SQLite's 2,000 columns for bookkeeping and
    /// the user's own, and below 1,000 tables for root tables and shared rows.
    pub fn sqlite() -> Self {
        Self {
            columns: 1980,
            tables: 980,
            names: Namespace::default(),
            column_names: Namespace::for_columns(Spelling::default()),
            time_types: TimeTypes::None,
        }
    }

    #[cfg(feature = "postgres")]
    pub(crate) fn postgres(columns: usize) -> Self {
        use super::names::PostgresName;
        Self {
            columns,
            names: Namespace::new(PostgresName::Table.into()),
            column_names: Namespace::for_columns(PostgresName::Column.into()),
            time_types: TimeTypes::All,
            ..Self::sqlite()
        }
    }

    /// Counts a schema's tables as dropped.
    pub(crate) fn vacate(&mut self, schema: &Schema) {
        for table in &schema.tables {
            self.names.table_count -= usize::from(self.names.release(&table.name));
        }
    }

    /// Counts a schema's tables as being there.
    pub(crate) fn occupy(&mut self, schema: &Schema) {
        for table in &schema.tables {
            self.names.table_count += usize::from(self.names.reserve(&table.name));
        }
    }
}
