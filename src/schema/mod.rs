//! Stage 4: from rows to tables: their names, columns, declared types and links.

mod changes;
mod names;
mod novelty;
mod paths;
mod place;
mod shape;
mod types;

use std::collections::BTreeSet;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

pub use changes::{changes, decisions};
pub use names::{Namespace, ROWID};
pub use novelty::Novelty;
pub use paths::Stored;
pub use place::{Placement, Placements};
pub use shape::{Part, Shape};
pub use types::{Classes, Declared};

use crate::destructure::{Nest, NestRole, Nesting};
use crate::rules::Path;

/// The root table's number in its schema.
pub const ROOT_TABLE: usize = 0;

/// What a column is for.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Id,
    ParentId,
    Index,
    Key,
    ChildId,
    Field(Path),
    Carried(Path),
    Shape,
    Exact,
    Spill,
}

impl Purpose {
    /// The path of the user's data, if the column holds any.
    pub fn path(&self) -> Option<&Path> {
        match self {
            Purpose::Field(path) | Purpose::Carried(path) => Some(path),
            _ => None,
        }
    }

    /// Columns are made in this order: what joins first, then data, then bookkeeping.
    pub fn rank(&self) -> u8 {
        match self {
            Purpose::Id => 0,
            Purpose::ParentId => 1,
            Purpose::Index => 2,
            Purpose::Key => 3,
            Purpose::ChildId => 4,
            Purpose::Field(_) => 5,
            Purpose::Carried(_) => 6,
            Purpose::Shape | Purpose::Exact | Purpose::Spill => 7,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    pub name: String,
    pub purpose: Purpose,
    pub classes: Classes,
}

impl Column {
    pub fn declared(&self) -> Declared {
        match self.purpose {
            Purpose::Field(_) | Purpose::Carried(_) => self.classes.declared(),
            Purpose::Index | Purpose::Shape => Declared::Integer,
            _ => Declared::Text,
        }
    }

    /// Whether the column could not have the name of its key.
    pub fn is_substitute(&self) -> bool {
        self.purpose.path().is_some_and(|path| path.joined("_") != self.name)
    }
}

/// How rows of one table lead to those of another.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Link {
    /// The keys from the row; empty where the row itself is the container.
    pub path: Path,
    pub nesting: Nesting,
    pub table: usize,
}

#[derive(Clone, Debug)]
pub struct Table {
    pub name: String,
    pub nest: Nest,
    /// In the order they appeared. Shapes refer to columns by their position here.
    pub columns: Vec<Column>,
    /// In the order they appeared.
    pub links: Vec<Link>,
    /// The tables that `__parent_id__` points into.
    pub parents: BTreeSet<usize>,
    /// No new key gets a column. It stays so, so that a key is in one place for all rows.
    pub is_full: bool,
    pub row_count: i64,
    /// Columns that the user added. They count towards SQLite's limit, and their names are taken.
    pub user_columns: Vec<String>,
    /// Counts the changes to everything above but `row_count`.
    pub revision: u64,
    by_purpose: HashMap<Purpose, usize>,
    known_links: BTreeSet<Link>,
    names: Namespace,
}

impl Table {
    pub fn new(name: String, nest: Nest) -> Self {
        Self {
            name,
            nest,
            columns: Vec::new(),
            links: Vec::new(),
            parents: BTreeSet::new(),
            is_full: false,
            row_count: 0,
            user_columns: Vec::new(),
            revision: 0,
            by_purpose: HashMap::default(),
            known_links: BTreeSet::new(),
            names: Namespace::for_columns(),
        }
    }

    pub fn column(&self, purpose: &Purpose) -> Option<usize> {
        self.by_purpose.get(purpose).copied()
    }

    pub fn push_column(&mut self, column: Column) -> usize {
        self.names.reserve(&column.name);
        self.by_purpose.insert(column.purpose.clone(), self.columns.len());
        self.columns.push(column);
        self.revision += 1;
        self.columns.len() - 1
    }

    pub fn push_user_column(&mut self, name: String) {
        self.names.reserve(&name);
        self.user_columns.push(name);
    }

    pub fn is_shared(&self) -> bool {
        self.nest.role == NestRole::Shared
    }

    /// The tables whose rows have rows of this one as parents.
    pub fn child_tables(&self) -> BTreeSet<usize> {
        self.links.iter().filter(|link| link.nesting != Nesting::Shared).map(|link| link.table).collect()
    }

    /// The table that `__child_id__` points into.
    pub fn shared_table(&self) -> Option<usize> {
        self.links.iter().find(|link| link.nesting == Nesting::Shared).map(|link| link.table)
    }
}

/// The tables of one root table.
#[derive(Clone, Debug)]
pub struct Schema {
    /// The root table's name as asked for, which its own table has unless that was taken.
    pub root: String,
    pub tables: Vec<Table>,
    /// No new nesting name gets a table. It stays so, as `Table::is_full` does.
    pub is_full: bool,
    by_nest: HashMap<Nest, usize>,
}

impl Schema {
    pub fn new(root: &str) -> Self {
        Self { root: root.to_owned(), tables: Vec::new(), is_full: false, by_nest: HashMap::default() }
    }

    pub fn push_table(&mut self, table: Table) -> usize {
        self.by_nest.insert(table.nest.clone(), self.tables.len());
        self.tables.push(table);
        self.tables.len() - 1
    }

    pub fn table_of(&self, nest: &Nest) -> Option<usize> {
        self.by_nest.get(nest).copied()
    }

    pub fn add_link(&mut self, parent: usize, link: Link) {
        if !self.tables[parent].known_links.insert(link.clone()) {
            return;
        }
        if link.nesting != Nesting::Shared && self.tables[link.table].parents.insert(parent) {
            self.tables[link.table].revision += 1;
        }
        self.tables[parent].links.push(link);
        self.tables[parent].revision += 1;
    }

    /// Every table once, under the largest of its parents nearest to the root: (table, that parent), in tree order.
    pub fn tree(&self) -> Vec<(usize, Option<usize>)> {
        let mut children: Vec<Vec<usize>> = vec![Vec::new(); self.tables.len()];
        let mut reached = BTreeSet::from([ROOT_TABLE]);
        let mut level = Vec::from_iter((!self.tables.is_empty()).then_some(ROOT_TABLE));
        let mut stack: Vec<_> = level.iter().map(|&root| (root, None)).collect();
        while !level.is_empty() {
            level.sort_by_key(|&table| std::cmp::Reverse(self.tables[table].row_count));
            for parent in std::mem::take(&mut level) {
                children[parent] = self.tables[parent]
                    .links
                    .iter()
                    .map(|link| link.table)
                    .filter(|&table| reached.insert(table))
                    .collect();
                level.extend(&children[parent]);
            }
        }
        let mut order = Vec::new();
        while let Some((table, parent)) = stack.pop() {
            order.push((table, parent));
            stack.extend(children[table].iter().rev().map(|&child| (child, Some(table))));
        }
        order
    }
}
