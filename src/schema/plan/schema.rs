//! The tables of one root table: their names, columns, declared types and links.

use std::collections::BTreeSet;

use foldhash::fast::RandomState;
use index_vec::{IndexVec, define_index_type, index_vec};
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::table_key::{ColumnRole, Nesting, TableKey, TableRole};
use super::types::{StoredType, ValueType, ValueTypes};
use crate::rules::{Path, Step};

define_index_type! {
    /// A table's position in its schema.
    #[derive(Default)]
    pub struct TableId = u32;
}

define_index_type! {
    /// A column's position in its table, in the order in which they were added.
    pub struct ColumnId = u32;
}

pub const ROOT_TABLE: TableId = TableId::from_raw_unchecked(0);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    pub role: ColumnRole,
    pub types: ValueTypes,
}

impl Column {
    /// One that has had no value yet.
    pub fn new(name: String, role: ColumnRole) -> Self {
        let types = ValueTypes::default();
        Self { name, role, types }
    }

    /// The types of its values: those that have come, or in a column of denest's own, the one that it is for.
    pub fn value_types(&self) -> ValueTypes {
        match self.role {
            ColumnRole::Field(_) | ColumnRole::Carried(_) | ColumnRole::LoadedAt => self.types,
            _ if self.holds_row_numbers() => self.types,
            ColumnRole::Index | ColumnRole::Shape | ColumnRole::Load => {
                ValueTypes::default().with(ValueType::Integer)
            }
            _ => ValueTypes::default().with(ValueType::Text),
        }
    }

    /// Whether it holds the ids of rows, and those are integers.
    #[inline]
    pub fn holds_row_numbers(&self) -> bool {
        self.role.holds_ids() && self.types != ValueTypes::default()
    }

    pub fn declared(&self) -> Option<StoredType> {
        self.value_types().declared()
    }

    /// Its type as reports name it, unless the store has names of its own.
    pub fn reported_type(&self) -> &'static str {
        self.types
            .rich_type()
            .map_or(self.sqlite_type(), StoredType::sql)
    }

    pub fn sqlite_type(&self) -> &'static str {
        self.declared().map_or("", |declared| match declared {
            StoredType::Boolean => "BOOLEAN",
            StoredType::Integer => "INTEGER",
            StoredType::Real | StoredType::Decimal(_) => "REAL",
            StoredType::Text | StoredType::Numeric | StoredType::Time(_) => "TEXT",
            StoredType::Binary => "BLOB",
        })
    }
}

/// How rows of one table lead to those of another.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Link {
    /// The keys from the row; empty where the row itself is the container.
    pub path: Path,
    pub nesting: Nesting,
    pub table: TableId,
}

impl Link {
    /// The path of the linked rows, given that of the rows they are linked from.
    pub fn path_from(&self, parent: &Path) -> Path {
        let path = parent.join(&self.path);
        if self.nesting == Nesting::Map {
            path.with(Step::AnyKey)
        } else {
            path
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Table {
    pub name: String,
    pub key: TableKey,
    pub columns: IndexVec<ColumnId, Column>,
    /// In the order in which they were added.
    pub links: IndexSet<Link, RandomState>,
    /// The tables that `__parent_id__` points into.
    pub parents: BTreeSet<TableId>,
    /// No new key gets a column. It stays so, so that a key is in one place for all rows.
    pub is_full: bool,
    pub row_count: i64,
    /// Columns that the user added. They count towards the limit, and their names are taken.
    pub user_columns: Vec<String>,
    /// The roles of `columns`, for finding one.
    roles: IndexSet<ColumnRole, RandomState>,
}

impl Table {
    pub fn new(name: String, key: TableKey) -> Self {
        Self {
            name,
            key,
            columns: IndexVec::new(),
            links: IndexSet::default(),
            parents: BTreeSet::new(),
            is_full: false,
            row_count: 0,
            user_columns: Vec::new(),
            roles: IndexSet::default(),
        }
    }

    pub fn column(&self, role: &ColumnRole) -> Option<ColumnId> {
        self.roles.get_index_of(role).map(ColumnId::new)
    }

    pub fn push_column(&mut self, column: Column) -> ColumnId {
        self.roles.insert(column.role.clone());
        self.columns.push(column)
    }

    /// The columns of the rows' own data, each with its keys from the row.
    pub fn fields(&self) -> impl Iterator<Item = (ColumnId, &Path)> {
        let columns = self.columns.iter_enumerated();
        columns.filter_map(|(id, column)| match &column.role {
            ColumnRole::Field(keys) => Some((id, keys)),
            _ => None,
        })
    }

    pub fn has_link(&self, path: &Path, nesting: Nesting, table: TableId) -> bool {
        let path = path.clone();
        self.links.contains(&Link {
            path,
            nesting,
            table,
        })
    }

    /// The columns in the order that a new table has them.
    pub fn ranked_columns(&self) -> Vec<ColumnId> {
        let mut order: Vec<ColumnId> = self.columns.indices().collect();
        order.sort_by_key(|&column| self.columns[column].role.rank());
        order
    }

    pub fn has_integer_ids(&self) -> bool {
        self.columns.first().is_some_and(Column::holds_row_numbers)
    }

    pub fn is_shared(&self) -> bool {
        self.key.role == TableRole::Shared
    }

    /// Whether its rows are shared ones or lie below such, and so belong to no one document.
    pub fn is_in_shared(&self) -> bool {
        self.is_shared() || !self.key.within.is_empty()
    }

    /// The tables whose rows have rows of this one as parents.
    pub fn child_tables(&self) -> BTreeSet<TableId> {
        self.links
            .iter()
            .filter(|link| link.nesting != Nesting::Shared)
            .map(|link| link.table)
            .collect()
    }

    /// The one table whose ids a column holds, which makes it a foreign key.
    pub fn referenced_table(&self, role: &ColumnRole) -> Option<TableId> {
        match role {
            ColumnRole::ParentId if self.parents.len() == 1 => self.parents.first().copied(),
            ColumnRole::ChildId => self.shared_table(),
            _ => None,
        }
    }

    /// The table that `__child_id__` points into.
    pub fn shared_table(&self) -> Option<TableId> {
        self.links
            .iter()
            .find(|link| link.nesting == Nesting::Shared)
            .map(|link| link.table)
    }
}

/// The tables of one root table. It only ever grows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    /// The root table's name as asked for, which its own table has unless that was taken.
    pub root: String,
    pub tables: IndexVec<TableId, Table>,
    /// No new nesting name gets a table. It stays so, as `Table::is_full` does.
    pub is_full: bool,
    /// The keys of `tables`, for finding one.
    keys: IndexSet<TableKey, RandomState>,
}

impl Schema {
    pub fn has_integer_ids(&self) -> bool {
        self.tables.first().is_some_and(Table::has_integer_ids)
    }

    pub fn has_shared_table(&self) -> bool {
        self.tables.iter().any(Table::is_shared)
    }

    pub fn new(root: &str) -> Self {
        Self {
            root: root.to_owned(),
            tables: IndexVec::new(),
            is_full: false,
            keys: IndexSet::default(),
        }
    }

    pub fn push_table(&mut self, table: Table) -> TableId {
        self.keys.insert(table.key.clone());
        self.tables.push(table)
    }

    pub fn table_of(&self, key: &TableKey) -> Option<TableId> {
        self.keys.get_index_of(key).map(TableId::new)
    }

    pub fn add_link(&mut self, parent: TableId, link: Link) {
        if link.nesting != Nesting::Shared {
            self.tables[link.table].parents.insert(parent);
        }
        self.tables[parent].links.insert(link);
    }

    /// Every table once, under the largest of its parents nearest to the root: (table, that parent), in tree order.
    pub fn tree(&self) -> Vec<(TableId, Option<TableId>)> {
        if self.tables.is_empty() {
            return Vec::new();
        }
        let mut children = index_vec![Vec::new(); self.tables.len()];
        let mut reached = BTreeSet::from([ROOT_TABLE]);
        let mut level = vec![ROOT_TABLE];
        while !level.is_empty() {
            level.sort_by_key(|&table| std::cmp::Reverse(self.tables[table].row_count));
            for parent in std::mem::take(&mut level) {
                for link in &self.tables[parent].links {
                    if reached.insert(link.table) {
                        children[parent].push(link.table);
                        level.push(link.table);
                    }
                }
            }
        }
        Self::in_tree_order(&children)
    }

    /// Lists the tree that has these children under each table.
    pub fn in_tree_order(
        children: &IndexVec<TableId, Vec<TableId>>,
    ) -> Vec<(TableId, Option<TableId>)> {
        let mut order = Vec::new();
        let mut stack = vec![(ROOT_TABLE, None)];
        while let Some((table, parent)) = stack.pop() {
            order.push((table, parent));
            for &child in children[table].iter().rev() {
                stack.push((child, Some(table)));
            }
        }
        order
    }
}
