//! The tables and columns that one query can read. A database made for that query alone needs no other values.

use foldhash::HashSet;
use index_vec::IndexVec;

use super::schema::{Schema, Table, TableId};
use super::state::KeyId;
use super::states::PathStates;
use super::table_key::ColumnRole;
use crate::base::value::is_same;
use crate::rules::Step;

#[derive(Clone, Debug, PartialEq)]
pub struct Projection {
    /// Of tables and columns alike, in lower case. Other words among them do no harm.
    pub names: HashSet<String>,
    pub has_every_column: bool,
    /// It does more with ids than join on them, so integers must also count the rows that it does not read.
    pub shows_ids: bool,
}

impl Projection {
    pub fn has_name(&self, name: &str) -> bool {
        self.names.contains(&name.to_ascii_lowercase())
    }

    /// `None` if every value is needed.
    pub fn wanted_values(&self, schema: &Schema) -> Option<WantedValues> {
        if self.has_every_column {
            return None;
        }
        let mut wanted = WantedValues {
            fields: vec![Vec::new(); NAME_LENGTHS],
            tables: self.tables_to_walk(schema),
            by_key: IndexVec::new(),
        };
        let is_named = |table: &&Table| self.has_name(&table.name);
        let tables = schema.tables.iter().filter(is_named);
        for column in tables.flat_map(|table| &table.columns) {
            match &column.role {
                _ if !self.has_name(&column.name) => {}
                // These depend on the rest of their row.
                ColumnRole::Shape | ColumnRole::Exact | ColumnRole::Spill => return None,
                ColumnRole::Field(path) => {
                    if let Some(Step::Key(name)) = path.steps.last() {
                        wanted.fields[name.len() % NAME_LENGTHS].push(name.clone());
                    }
                }
                _ => {}
            }
        }
        Some(wanted)
    }

    /// For each table, whether its rows must be made: they are read, lead to rows that are, or take up numbers.
    fn tables_to_walk(&self, schema: &Schema) -> IndexVec<TableId, bool> {
        let needs_all = (self.shows_ids && schema.has_integer_ids()) || schema.has_shared_table();
        let is_read = |table: &Table| needs_all || self.has_name(&table.name);
        let mut is_walked = IndexVec::from_iter(schema.tables.iter().map(is_read));
        let mut found = Vec::from_iter(schema.tables.indices().filter(|&own| is_walked[own]));
        while let Some(table) = found.pop() {
            for &parent in &schema.tables[table].parents {
                if !std::mem::replace(&mut is_walked[parent], true) {
                    found.push(parent);
                }
            }
        }
        is_walked
    }
}

const NAME_LENGTHS: usize = 64;

/// A projection as one walk down the documents asks it.
pub struct WantedValues {
    /// Names as the documents spell them, by their length, which rules most others out.
    fields: Vec<Vec<Vec<u8>>>,
    tables: IndexVec<TableId, bool>,
    /// `tables` by the walk's own numbers, as far as it has asked.
    by_key: IndexVec<KeyId, bool>,
}

impl WantedValues {
    #[inline(always)]
    pub fn has_field(&self, name: &[u8]) -> bool {
        let alike = &self.fields[name.len() % NAME_LENGTHS];
        alike.iter().any(|known| is_same(known, name))
    }

    #[inline]
    pub fn has_table(&mut self, table: KeyId, states: &PathStates, schema: &Schema) -> bool {
        while self.by_key.len() <= table.index() {
            let found = schema.table_of(states.table_key(self.by_key.next_idx()));
            self.by_key.push(found.is_none_or(|own| self.tables[own]));
        }
        self.by_key[table]
    }
}
