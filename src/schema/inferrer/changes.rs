//! How one schema differs from an earlier one.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::schema::plan::{Column, Schema, Table};

/// One change to the tables. It prints, and is serialised, as the sentence that `denest log` shows.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SchemaChange {
    /// A table was made.
    #[non_exhaustive]
    NewTable {
        /// Its name.
        table: String,
        /// Its columns, bookkeeping aside.
        columns: Vec<String>,
    },
    /// A column was added.
    #[non_exhaustive]
    NewColumn {
        /// The table.
        table: String,
        /// The column.
        column: String,
        /// Its declared type; empty if it has none.
        declared: &'static str,
    },
    /// A column's declared type was widened.
    #[non_exhaustive]
    NewType {
        /// The table.
        table: String,
        /// The column.
        column: String,
        /// The type that it had; empty if it had none.
        from: &'static str,
        /// The type that it has; empty if it has none.
        to: &'static str,
    },
    /// A rebuild has given a column another name.
    #[non_exhaustive]
    RenamedColumn {
        /// The table.
        table: String,
        /// The name that it had.
        from: String,
        /// The name that it has.
        to: String,
    },
    /// A rebuild has no use for a table.
    #[non_exhaustive]
    DroppedTable {
        /// Its name.
        table: String,
    },
}

impl fmt::Display for SchemaChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let named = |declared: &'static str| {
            if declared.is_empty() {
                "no type"
            } else {
                declared
            }
        };
        match self {
            Self::NewTable { table, columns } if columns.is_empty() => {
                write!(f, "new table {table}")
            }
            Self::NewTable { table, columns } => {
                write!(f, "new table {table} ({})", columns.join(", "))
            }
            Self::NewColumn {
                table,
                column,
                declared,
            } => {
                write!(f, "new column {table}.{column} ({})", named(declared))
            }
            Self::NewType {
                table,
                column,
                from,
                to,
            } => {
                write!(
                    f,
                    "new type for {table}.{column}: {} → {}",
                    named(from),
                    named(to)
                )
            }
            Self::RenamedColumn { table, from, to } => {
                write!(f, "renamed column {table}.{from} to {to}")
            }
            Self::DroppedTable { table } => write!(f, "dropped table {table}"),
        }
    }
}

impl Serialize for SchemaChange {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl Schema {
    /// The table that has the key and the name of one in another schema.
    pub fn counterpart(&self, table: &Table) -> Option<&Table> {
        Some(&self.tables[self.table_of(&table.key)?]).filter(|ours| ours.name == table.name)
    }
}

impl Table {
    pub fn counterpart(&self, column: &Column) -> Option<&Column> {
        Some(&self.columns[self.column(&column.role)?])
    }

    /// The columns that hold the user's data.
    pub fn data_columns(&self) -> impl Iterator<Item = &Column> {
        self.columns
            .iter()
            .filter(|column| column.role.path().is_some())
    }
}

pub type TypeNamer = dyn Fn(&Table, &Column) -> &'static str;

pub fn schema_changes(before: &Schema, after: &Schema, type_name: &TypeNamer) -> Vec<SchemaChange> {
    let mut changes = Vec::new();
    for (table, _) in after.tree() {
        let table = &after.tables[table];
        let Some(old_table) = before.counterpart(table) else {
            let columns = table
                .data_columns()
                .map(|column| column.name.clone())
                .collect();
            changes.push(SchemaChange::NewTable {
                table: table.name.clone(),
                columns,
            });
            continue;
        };
        for column in table.data_columns() {
            let old = old_table.counterpart(column);
            if let Some(old) = old.filter(|old| old.name != column.name) {
                changes.push(SchemaChange::RenamedColumn {
                    table: table.name.clone(),
                    from: old.name.clone(),
                    to: column.name.clone(),
                });
            }
            let from = old.map(|old| type_name(old_table, old));
            let to = type_name(table, column);
            if from == Some(to) {
                continue;
            }
            let table = table.name.clone();
            let column = column.name.clone();
            changes.push(match from {
                Some(from) => SchemaChange::NewType {
                    table,
                    column,
                    from,
                    to,
                },
                None => SchemaChange::NewColumn {
                    table,
                    column,
                    declared: to,
                },
            });
        }
    }
    for table in before
        .tables
        .iter()
        .filter(|table| after.counterpart(table).is_none())
    {
        changes.push(SchemaChange::DroppedTable {
            table: table.name.clone(),
        });
    }
    changes
}
