//! A plan's projection, in the form in which the walk asks it.

use index_vec::IndexVec;

use crate::base::value::is_same;
use crate::rules::Step;
use crate::schema::plan::{ColumnRole, KeyId, PathStates, Projection, Schema, Table, TableId};

const NAME_LENGTHS: usize = 64;

pub struct WantedValues {
    /// Names as the documents spell them, by their length, which rules most others out.
    fields: Vec<Vec<Vec<u8>>>,
    tables: IndexVec<TableId, bool>,
    /// `tables` by the walk's own numbers, as far as it has asked.
    by_key: IndexVec<KeyId, bool>,
}

impl WantedValues {
    /// `None` if every value is needed.
    pub fn new(projection: &Projection, schema: &Schema) -> Option<Self> {
        if projection.has_every_column {
            return None;
        }
        let mut wanted = Self {
            fields: vec![Vec::new(); NAME_LENGTHS],
            tables: tables_to_walk(projection, schema),
            by_key: IndexVec::new(),
        };
        let is_named = |table: &&Table| projection.has_name(&table.name);
        let tables = schema.tables.iter().filter(is_named);
        for column in tables.flat_map(|table| &table.columns) {
            match &column.role {
                _ if !projection.has_name(&column.name) => {}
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

/// For each table, whether its rows must be made: they are read, lead to rows that are, or take up numbers.
fn tables_to_walk(projection: &Projection, schema: &Schema) -> IndexVec<TableId, bool> {
    let needs_all = (projection.shows_ids && schema.has_integer_ids()) || schema.has_shared_table();
    let is_read = |table: &Table| needs_all || projection.has_name(&table.name);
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
