//! Finds the places by reading documents, where the tables have no index to follow.

use foldhash::HashMap;

use super::found::{PlaceId, Places, ROOT_PLACE, links};
use crate::base::error::Result;
use crate::rows::assembler::StoredRow;
use crate::schema::plan::{ColumnRole, Link, Schema, Table, TableId};
use crate::store::catalog::{DocumentReader, Documents, Entry, RootId, Store};

/// The rest are read only if these leave a table or a column unseen.
const FIRST_DOCUMENTS: usize = 2_000;

struct PlaceWalk<'s> {
    schema: &'s Schema,
    found: Places<'s>,
    /// For the rows of one shape at one place, the links that they have.
    links: HashMap<(PlaceId, i64), Vec<Link>>,
    /// For such rows and a table, the place of their children there.
    below: HashMap<(PlaceId, i64, TableId), PlaceId>,
}

pub fn walk_places<'s>(db: &dyn Store, root: RootId, schema: &'s Schema) -> Result<Places<'s>> {
    let mut walk = PlaceWalk {
        schema,
        found: Places::new(schema),
        links: HashMap::default(),
        below: HashMap::default(),
    };
    let documents = db.documents(root)?;
    let (first, rest) = documents.split_at(documents.len().min(FIRST_DOCUMENTS));
    let mut is_exhausted = true;
    for part in [first, rest] {
        if !part.is_empty() && walk.has_seen_all() {
            is_exhausted = false;
            break;
        }
        let mut add = |entry, reader: &mut DocumentReader| walk.add_document(&entry, reader);
        db.read(root, schema, Documents::These(part), &mut add)?;
    }
    for place in &mut walk.found.places {
        place.is_exhausted = is_exhausted;
    }
    walk.found.finish();
    Ok(walk.found)
}

/// A row that has descendants still to come.
struct Above<'r> {
    place: PlaceId,
    shape: i64,
    table: &'r Table,
    row: &'r StoredRow,
}

impl Above<'_> {
    fn is_parent_of(&self, row: &StoredRow, table: &Table) -> bool {
        let (ours, theirs) = if table.is_shared() {
            (ColumnRole::ChildId, ColumnRole::Id)
        } else {
            (ColumnRole::Id, ColumnRole::ParentId)
        };
        self.row.id(self.table.column(&ours)) == row.id(table.column(&theirs))
    }
}

impl PlaceWalk<'_> {
    fn has_seen_all(&self) -> bool {
        let is_seen = |(id, table): (TableId, &Table)| {
            let is_joined = |link: &Link| self.found.has_join(id, link.table);
            table.links.iter().all(is_joined) && self.found.has_all_columns(id)
        };
        !self.links.is_empty() && self.schema.tables.iter_enumerated().all(is_seen)
    }

    fn add_document(&mut self, entry: &Entry, reader: &mut DocumentReader) -> Result<()> {
        reader.next(entry)?;
        let mut path: Vec<Above> = Vec::new();
        for (id, row) in &reader.assembler.trail {
            let table = &self.schema.tables[*id];
            while path
                .pop_if(|above| !above.is_parent_of(row, table))
                .is_some()
            {}
            let place = path
                .last()
                .map_or(ROOT_PLACE, |above| self.place_below(above, *id));
            let shape = table
                .column(&ColumnRole::Shape)
                .and_then(|column| row.get(column).integer())
                .unwrap_or_default();
            if !self.links.contains_key(&(place, shape))
                && let Some(known) = reader.assembler.source.shape(*id, shape)?
            {
                self.found.add_columns(place, &known);
                self.links.insert((place, shape), links(&known).collect());
            }
            path.push(Above {
                place,
                shape,
                table,
                row,
            });
        }
        Ok(())
    }

    fn place_below(&mut self, above: &Above, table: TableId) -> PlaceId {
        let key = (above.place, above.shape, table);
        *self.below.entry(key).or_insert_with(|| {
            let links = self.links.get(&(above.place, above.shape));
            let link = links.into_iter().flatten().find(|link| link.table == table);
            link.map_or(above.place, |link| self.found.add(above.place, link))
        })
    }
}
