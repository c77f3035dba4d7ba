//! The places that were found, and what they say about each table.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use index_vec::{IndexVec, define_index_type, index_vec};
use serde::Serialize;

use crate::rules::Path;
use crate::schema::plan::{
    ColumnId, ColumnRole, Link, Part, ROOT_TABLE, RowBody, Schema, Shape, TableId,
};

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
    columns: HashMap<ColumnId, bool>,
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
    /// The columns that were seen at any place.
    pub(super) seen_columns: HashSet<(TableId, ColumnId)>,
    /// The tables that may have places that were not found.
    uncertain: BTreeSet<TableId>,
}

pub(super) fn links(shape: &Shape) -> impl Iterator<Item = Link> {
    shape.1.iter().filter_map(|part| match part {
        Part::Rows(nesting, path, table) => Some(Link {
            path: path.clone(),
            nesting: *nesting,
            table: *table,
        }),
        _ => None,
    })
}

pub(super) fn columns(shape: &Shape) -> impl Iterator<Item = ColumnId> {
    shape.1.iter().filter_map(|part| match part {
        Part::Column(_, column) | Part::Numeral { column, .. } => Some(*column),
        _ => None,
    })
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
            seen_columns: HashSet::default(),
            uncertain: BTreeSet::new(),
        }
    }

    /// Records that a link leads from a place to rows, and returns their place.
    pub(super) fn add(&mut self, above: PlaceId, link: &Link) -> PlaceId {
        let path = link.path_from(&self.places[above].path);
        let key = (above, link.table, path.clone());
        if let Some(&known) = self.numbers.get(&key) {
            return known;
        }
        let number = self.places.push(TablePlace {
            table: link.table,
            parent: Some(above),
            depth: self.places[above].depth + 1,
            path,
            ..Default::default()
        });
        self.numbers.insert(key, number);
        self.by_table[link.table].push(number);
        self.joins.insert((self.places[above].table, link.table));
        number
    }

    /// Records the columns that a row of this shape has at a place.
    pub(super) fn add_columns(&mut self, place: PlaceId, shape: &Shape) {
        let place = &mut self.places[place];
        let is_own_value = shape.0 == RowBody::Value;
        for column in columns(shape) {
            place.columns.entry(column).or_insert(is_own_value);
            self.seen_columns.insert((place.table, column));
        }
    }

    /// Whether each of a table's fields has been seen at some place.
    pub(super) fn has_all_columns(&self, table: TableId) -> bool {
        let mut columns = self.schema.tables[table].columns.iter_enumerated();
        columns.all(|(id, column)| {
            column.role.path().is_none() || self.seen_columns.contains(&(table, id))
        })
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
        for (number, place) in self.places.iter_enumerated() {
            if place.is_exhausted {
                continue;
            }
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
                let joins = self
                    .joins
                    .range((table, ROOT_TABLE)..(table + 1, ROOT_TABLE));
                doubted.extend(joins.map(|&(_, child)| child));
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
        if self.uncertain.contains(&table) {
            return (paths, MorePaths::Maybe);
        }
        (paths, MorePaths::No)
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
            let first = self.by_table[table].first();
            let above = first.and_then(|&place| self.places[place].parent);
            let found_parent = above.map(|place| self.places[place].table);
            if let Some(parent) = found_parent.or(declared_parent) {
                children[parent].push(table);
            }
        }
        Schema::in_tree_order(&children)
    }
}
