//! The tables and columns that one query can read. A database made for that query alone needs no other values.

use foldhash::HashSet;

use super::schema::{Schema, Table};
use super::table_key::ColumnRole;
use crate::rules::Step;

#[derive(Clone, Debug, PartialEq)]
pub struct Projection {
    /// Of tables and columns alike, in lower case. Other words among them do no harm.
    pub names: HashSet<String>,
    pub has_every_column: bool,
}

impl Projection {
    pub fn has_name(&self, name: &str) -> bool {
        self.names.contains(&name.to_ascii_lowercase())
    }

    /// The fields whose values are needed; `None` if all are.
    pub fn fields(&self, schema: &Schema) -> Option<FieldNames> {
        if self.has_every_column {
            return None;
        }
        let mut fields = FieldNames::default();
        let is_named = |table: &&Table| self.has_name(&table.name);
        let tables = schema.tables.iter().filter(is_named);
        for column in tables.flat_map(|table| &table.columns) {
            match &column.role {
                _ if !self.has_name(&column.name) => {}
                // These depend on the rest of their row.
                ColumnRole::Shape | ColumnRole::Exact | ColumnRole::Spill => return None,
                ColumnRole::Field(path) => {
                    if let Some(Step::Key(name)) = path.steps.last() {
                        fields.lengths |= length_bit(name);
                        fields.names.insert(name.clone());
                    }
                }
                _ => {}
            }
        }
        Some(fields)
    }
}

/// Names as the documents spell them.
#[derive(Default)]
pub struct FieldNames {
    /// A bit for each of their lengths, which rules most other names out.
    lengths: u64,
    names: HashSet<Vec<u8>>,
}

impl FieldNames {
    #[inline(always)]
    pub fn contains(&self, name: &[u8]) -> bool {
        self.lengths & length_bit(name) != 0 && self.names.contains(name)
    }
}

#[inline(always)]
fn length_bit(name: &[u8]) -> u64 {
    1 << (name.len() % 64)
}
