//! A plan's projection, in the form in which the walk asks it.

use index_vec::IndexVec;

use crate::base::value::is_same;
use crate::rules::{Path, Step};
use crate::schema::plan::{ColumnRole, Projection, Schema, Table, TableId};

const NAME_LENGTHS: usize = 64;

/// The keys that lead from a row to a column that is read, or to rows that must be made.
pub struct WantedValues {
    /// As the documents spell them, by their length, which rules most others out.
    keys: Vec<Vec<Vec<u8>>>,
}

impl WantedValues {
    /// `None` if every value is needed.
    pub fn new(projection: &Projection, schema: &Schema) -> Option<Self> {
        if projection.has_every_column {
            return None;
        }
        let mut wanted = Self {
            keys: vec![Vec::new(); NAME_LENGTHS],
        };
        let is_named = |table: &&Table| projection.has_name(&table.name);
        let tables = schema.tables.iter().filter(is_named);
        for column in tables.flat_map(|table| &table.columns) {
            match &column.role {
                _ if !projection.has_name(&column.name) => {}
                // These depend on the rest of their row.
                ColumnRole::Shape | ColumnRole::Exact | ColumnRole::Spill => return None,
                ColumnRole::Field(path) => wanted.add(path),
                _ => {}
            }
        }
        let is_walked = tables_to_walk(projection, schema);
        let links = schema.tables.iter().flat_map(|table| &table.links);
        for link in links.filter(|link| is_walked[link.table]) {
            wanted.add(&link.path);
        }
        Some(wanted)
    }

    fn add(&mut self, path: &Path) {
        for step in &path.steps {
            if let Step::Key(key) = step
                && !self.has_key(key)
            {
                self.keys[key.len() % NAME_LENGTHS].push(key.clone());
            }
        }
    }

    #[inline(always)]
    pub fn has_key(&self, key: &[u8]) -> bool {
        let alike = &self.keys[key.len() % NAME_LENGTHS];
        alike.iter().any(|known| is_same(known, key))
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
