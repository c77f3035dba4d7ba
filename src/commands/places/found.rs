//! The places that were found, and what they say about each table.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use foldhash::HashMap;
use index_vec::{IndexVec, define_index_type, index_vec};
use serde::Serialize;

use crate::rules::Path;
use crate::schema::plan::{ColumnId, ColumnRole, Link, ROOT_TABLE, Schema, TableId};

/// A name that occurs all over a document has very many.
const MOST_PATHS: usize = 5;

define_index_type! { pub struct PlaceId = u32; }

pub(super) const ROOT_PLACE: PlaceId = PlaceId::from_raw_unchecked(0);

/// One way from the root table to some rows of a table.
#[derive(Default)]
pub(super) struct TablePlace {
    pub table: TableId,
    parent: Option<PlaceId>,
    depth: usize,
    path: Path,
    /// Whether every row here was looked at, and followed to its children.
    pub is_exhausted: bool,
    /// The columns seen here, each with whether it held the row's own value and not a member.
    pub columns: HashMap<ColumnId, bool>,
}

/// Whether a table has rows at other paths than those listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[expect(clippy::exhaustive_enums, reason = "there is no fourth answer")]
pub enum MorePaths {
    /// There are none.
    No,
    /// There were too many rows to look at all.
    Maybe,
    /// Some were seen.
    Yes,
}

pub struct Places<'s> {
    schema: &'s Schema,
    pub(super) places: IndexVec<PlaceId, TablePlace>,
    /// The (parent, child) tables whose join returns rows.
    pub(super) joins: BTreeSet<(TableId, TableId)>,
    /// By the place above, the table and the path.
    numbers: HashMap<(PlaceId, TableId, Path), PlaceId>,
    /// Each table's places; after `finish`, the nearest to the root first.
    by_table: IndexVec<TableId, Vec<PlaceId>>,
    /// The tables that may have places that were not found.
    uncertain: BTreeSet<TableId>,
}

impl<'s> Places<'s> {
    pub(super) fn new(schema: &'s Schema) -> Self {
        let mut by_table = index_vec![Vec::new(); schema.tables.len()];
        by_table[ROOT_TABLE].push(ROOT_PLACE);
        Self {
            schema,
            places: index_vec![TablePlace {
                table: ROOT_TABLE,
                ..TablePlace::default()
            }],
            joins: BTreeSet::new(),
            numbers: HashMap::default(),
            by_table,
            uncertain: BTreeSet::new(),
        }
    }

    /// Records that a link leads from a place to rows, and returns their place.
    pub(super) fn add(&mut self, above: PlaceId, link: &Link) -> PlaceId {
        let path = link.path_from(&self.places[above].path);
        let next = self.places.next_idx();
        let number = *self
            .numbers
            .entry((above, link.table, path.clone()))
            .or_insert(next);
        if number == next {
            let depth = self.places[above].depth + 1;
            self.places.push(TablePlace {
                table: link.table,
                parent: Some(above),
                depth,
                path,
                ..Default::default()
            });
            self.by_table[link.table].push(number);
            self.joins.insert((self.places[above].table, link.table));
        }
        number
    }

    pub(super) fn finish(&mut self) {
        for places in &mut self.by_table {
            places.sort_by_key(|&number| {
                let place = &self.places[number];
                let parent_rows = place
                    .parent
                    .map(|above| self.schema.tables[self.places[above].table].row_count);
                (place.depth, Reverse(parent_rows))
            });
        }
        let mut doubted = Vec::new();
        for (number, place) in self
            .places
            .iter_enumerated()
            .filter(|(_, place)| !place.is_exhausted)
        {
            for link in &self.schema.tables[place.table].links {
                let path = link.path_from(&place.path);
                // An array in an array is in the same table, at the same path.
                let is_new_path = link.table != place.table || path != place.path;
                if is_new_path
                    && self.has_join(place.table, link.table)
                    && !self.numbers.contains_key(&(number, link.table, path))
                {
                    doubted.push(link.table);
                }
            }
        }
        while let Some(table) = doubted.pop() {
            if self.uncertain.insert(table) {
                doubted.extend(
                    self.joins
                        .range((table, ROOT_TABLE)..(table + 1, ROOT_TABLE))
                        .map(|&(_, child)| child),
                );
            }
        }
    }

    pub fn has_join(&self, parent: TableId, child: TableId) -> bool {
        self.joins.contains(&(parent, child))
    }

    /// The shortest paths at which a table has rows.
    pub fn paths(&self, table: TableId) -> (Vec<Path>, MorePaths) {
        let mut paths = Vec::new();
        for &place in &self.by_table[table] {
            let path = &self.places[place].path;
            if paths.contains(path) {
                continue;
            }
            if paths.len() == MOST_PATHS {
                return (paths, MorePaths::Yes);
            }
            paths.push(path.clone());
        }
        (
            paths,
            if self.uncertain.contains(&table) {
                MorePaths::Maybe
            } else {
                MorePaths::No
            },
        )
    }

    /// A path at which some document has the column's field.
    pub fn column_path(&self, table: TableId, column: ColumnId) -> Option<Path> {
        let role = &self.schema.tables[table].columns[column].role;
        let ColumnRole::Field(keys) = role else {
            return role.path().cloned();
        };
        self.by_table[table].iter().find_map(|&number| {
            let place = &self.places[number];
            let is_own_value = *place.columns.get(&column)?;
            Some(if is_own_value {
                place.path.clone()
            } else {
                place.path.join(keys)
            })
        })
    }

    /// The tables on the way from the root to a table's first path. Empty if it has none.
    pub fn route(&self, table: TableId) -> Vec<TableId> {
        let upwards = std::iter::successors(self.by_table[table].first().copied(), |&place| {
            self.places[place].parent
        });
        let mut route: Vec<TableId> = upwards.map(|place| self.places[place].table).collect();
        route.reverse();
        route
    }

    /// As `Schema::tree`, but a table with rows hangs under the parent that it has at its first path.
    pub fn tree(&self) -> Vec<(TableId, Option<TableId>)> {
        let mut children = index_vec![Vec::new(); self.schema.tables.len()];
        for (table, declared_parent) in self.schema.tree() {
            let above = self.by_table[table]
                .first()
                .and_then(|&place| self.places[place].parent);
            if let Some(parent) = above
                .map(|place| self.places[place].table)
                .or(declared_parent)
            {
                children[parent].push(table);
            }
        }
        Schema::in_tree_order(&children)
    }
}
