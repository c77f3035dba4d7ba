//! Finds the places with bounded work. A sample of rows is followed down from the root. Then, for each join and
//! column that the sample missed, one row that has it is followed up to the root.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use index_vec::{IndexVec, index_vec};

use super::found::{PlaceId, Places, ROOT_PLACE, columns, links};
use crate::base::error::Result;
use crate::schema::plan::{Link, ROOT_TABLE, RowBody, Schema, Shape, TableId};
use crate::store::catalog::RootId;
use crate::store::sql::healing::{holders, join_columns};
use crate::store::sqlite::Transaction;
use crate::store::sqlite::catalog::shapes;
use crate::store::sqlite::read::places::{
    LinkedRow, joined_row, next_row_with_shape, rows_with_ids, sample_rows,
};

/// The size of the sample, which is split evenly among the tables.
const MOST_ROWS: usize = 200_000;
const MOST_ROWS_OF_TABLE: usize = 20_000;
const MOST_ROWS_OF_PLACE: usize = 2_000;
/// Up to this many rows in all, no table runs out of allowance.
const FEW_ROWS: i64 = 50_000;

struct PlaceSearch<'d, 's> {
    db: &'d Transaction<'d>,
    root: RootId,
    schema: &'s Schema,
    found: Places<'s>,
    /// Rows that are yet to be looked at, with their place.
    queue: VecDeque<(PlaceId, Vec<LinkedRow>)>,
    /// How many more rows each table may add to the sample.
    allowances: IndexVec<TableId, usize>,
    shapes: HashMap<(TableId, i64), Rc<Shape>>,
}

pub fn find_places<'s>(db: &Transaction, root: RootId, schema: &'s Schema) -> Result<Places<'s>> {
    let mut search = PlaceSearch {
        db,
        root,
        schema,
        found: Places::new(schema),
        queue: VecDeque::new(),
        allowances: allowances(schema),
        shapes: HashMap::default(),
    };
    let documents = sample_rows(db, &schema.tables[ROOT_TABLE], MOST_ROWS_OF_PLACE)?;
    search.found.places[ROOT_PLACE].is_exhausted = documents.len() < MOST_ROWS_OF_PLACE;
    search.queue.push_back((ROOT_PLACE, documents));
    search.descend()?;
    for table in schema.tables.indices() {
        search.find_missed_joins(table)?;
    }
    for table in schema.tables.indices() {
        search.find_missed_columns(table)?;
    }
    search.found.finish();
    Ok(search.found)
}

fn allowances(schema: &Schema) -> IndexVec<TableId, usize> {
    let total: i64 = schema.tables.iter().map(|table| table.row_count).sum();
    // Still a limit, since a shared row is met once for each of its places.
    let each = if total <= FEW_ROWS {
        MOST_ROWS
    } else {
        MOST_ROWS_OF_TABLE.min(MOST_ROWS / schema.tables.len())
    };
    index_vec![each; schema.tables.len()]
}

/// The id by which a row's children through a link are found.
fn joining_id<'r>(schema: &Schema, row: &'r LinkedRow, link: &Link) -> Option<&'r str> {
    if schema.tables[link.table].is_shared() {
        row.child_id.as_deref()
    } else {
        Some(&row.id)
    }
}

impl PlaceSearch<'_, '_> {
    /// A row that the user added may have no shape, and so has no fields and no children.
    fn shape(&mut self, table: TableId, id: i64) -> Result<Rc<Shape>> {
        if let Some(shape) = self.shapes.get(&(table, id)) {
            return Ok(Rc::clone(shape));
        }
        let stored = shapes::get(self.db, self.root, table, id)?;
        let shape = Rc::new(stored.unwrap_or(Shape(RowBody::Object, Vec::new())));
        self.shapes.insert((table, id), Rc::clone(&shape));
        Ok(shape)
    }

    /// Looks at the queued rows and their descendants, the nearest first.
    fn descend(&mut self) -> Result<()> {
        let schema = self.schema;
        while let Some((place, rows)) = self.queue.pop_front() {
            let table = self.found.places[place].table;
            let mut by_shape: BTreeMap<i64, Vec<&LinkedRow>> = BTreeMap::new();
            for row in &rows {
                by_shape.entry(row.shape).or_default().push(row);
            }
            let mut parent_ids: BTreeMap<Link, Vec<&str>> = BTreeMap::new();
            for (shape, rows) in by_shape {
                let shape = self.shape(table, shape)?;
                self.found.add_columns(place, &shape);
                for link in links(&shape) {
                    let ids = rows.iter().filter_map(|row| joining_id(schema, row, &link));
                    parent_ids.entry(link.clone()).or_default().extend(ids);
                }
            }
            for link in &schema.tables[table].links {
                if let Some(ids) = parent_ids.get(link) {
                    self.follow(place, link, ids)?;
                }
            }
        }
        Ok(())
    }

    fn follow(&mut self, place: PlaceId, link: &Link, parent_ids: &[&str]) -> Result<()> {
        // One crowded place must leave some of the allowance to the table's others.
        let most = MOST_ROWS_OF_PLACE.min(self.allowances[link.table].div_ceil(2));
        if most == 0 {
            self.found.places[place].is_exhausted = false;
            return Ok(());
        }
        let child = &self.schema.tables[link.table];
        let rows = rows_with_ids(self.db, child, join_columns(child).0, parent_ids, most)?;
        if rows.is_empty() {
            return Ok(());
        }
        self.allowances[link.table] -= rows.len();
        let is_whole = self.found.places[place].is_exhausted && rows.len() < most;
        let known_places = self.found.places.next_idx();
        let below = self.found.add(place, link);
        // An object and an array under one key are two links to one place.
        let found = &mut self.found.places[below];
        found.is_exhausted = is_whole && (below == known_places || found.is_exhausted);
        self.queue.push_back((below, rows));
        Ok(())
    }

    fn find_missed_joins(&mut self, parent: TableId) -> Result<()> {
        let tables = &self.schema.tables;
        for link in &tables[parent].links {
            if self.found.has_join(parent, link.table) {
                continue;
            }
            if let Some(row) = joined_row(self.db, &tables[parent], &tables[link.table])? {
                self.found.joins.insert((parent, link.table));
                self.visit(link.table, row)?;
            }
        }
        Ok(())
    }

    /// Takes at most one pass over the table.
    fn find_missed_columns(&mut self, number: TableId) -> Result<()> {
        let table = &self.schema.tables[number];
        if self.found.has_all_columns(number) {
            return Ok(());
        }
        let mut wanted = shapes::all(self.db, self.root, number)?;
        let mut after = i64::MIN;
        loop {
            wanted.retain(|(_, shape)| {
                columns(shape).any(|column| !self.found.seen_columns.contains(&(number, column)))
            });
            let ids: Vec<i64> = wanted.iter().map(|(id, _)| *id).collect();
            if ids.is_empty() {
                return Ok(());
            }
            let Some(row) = next_row_with_shape(self.db, table, after, &ids)? else {
                return Ok(());
            };
            after = row.rowid;
            // Even if the row has lost its parent, or every such row would be tried.
            wanted.retain(|(id, _)| *id != row.shape);
            self.visit(number, row)?;
        }
    }

    /// Adds a row's place, and looks at the row and its descendants. A row that leads to no document has no place.
    fn visit(&mut self, table: TableId, row: LinkedRow) -> Result<()> {
        let mut way = Vec::new();
        let mut passed = HashSet::default();
        let mut current = (table, row.clone());
        while current.0 != ROOT_TABLE {
            // Edited ids can lead in a circle.
            if !passed.insert((current.0, current.1.rowid)) {
                return Ok(());
            }
            let Some((parent_table, parent, link)) = self.parent_of(current.0, &current.1)? else {
                return Ok(());
            };
            way.push(link);
            current = (parent_table, parent);
        }
        let mut place = ROOT_PLACE;
        for link in way.iter().rev() {
            place = self.found.add(place, link);
        }
        self.queue.push_back((place, vec![row]));
        self.descend()
    }

    /// The parent's table, the parent, and its link to the row.
    fn parent_of(
        &mut self,
        table: TableId,
        row: &LinkedRow,
    ) -> Result<Option<(TableId, LinkedRow, Link)>> {
        let tables = &self.schema.tables;
        let id = if tables[table].is_shared() {
            Some(&row.id)
        } else {
            row.parent_id.as_ref()
        };
        let Some(id) = id else { return Ok(None) };
        let column = join_columns(&tables[table]).1;
        for (number, candidate) in holders(self.schema, table) {
            if let Some(parent) = rows_with_ids(self.db, candidate, column, &[id], 1)?.pop() {
                let shape = self.shape(number, parent.shape)?;
                let link = links(&shape).find(|link| link.table == table);
                return Ok(link.map(|link| (number, parent, link)));
            }
        }
        Ok(None)
    }
}
