//! The data tables of one root, open for writing.

use foldhash::HashSet;

use super::keys;
use super::old_layout::OldLayout;
use crate::base::error::Result;
use crate::schema::inferrer::Inference;
use crate::schema::plan::{Schema, Table, TableId};
use crate::store::catalog::{Root, RootId};
use crate::store::postgres::dependent_views::DroppedViews;
use crate::store::postgres::read::damage::count_rows;
use crate::store::postgres::transaction::PostgresTransaction;
use crate::store::sql::healing::is_orphan;
use crate::store::sql::schemas;

/// A fifth of the usual sample. The commit counts every row as new, so autovacuum soon takes a full one.
const SMALL_SAMPLE: &str = "SET LOCAL default_statistics_target = 20";

pub struct DataTables<'t> {
    pub db: &'t PostgresTransaction,
    pub(super) root: RootId,
    /// As the database has it, with the present numbers of rows.
    pub schema: Schema,
    /// As the catalog has it.
    saved: Schema,
    /// The names of those that this commit has made or emptied, and of those whose statistics are gone.
    pub fresh: HashSet<String>,
    pub(super) unanalysed: HashSet<String>,
    /// The fresh ones have got their keys.
    has_keys: bool,
    /// The views that were in the way of a new type, in the order in which they were dropped.
    pub dropped_views: Vec<DroppedViews>,
    /// As `table.column`.
    pub new_siblings: Vec<String>,
    /// The user had dropped a table or a column, which is now back, empty.
    pub was_restored: bool,
}

impl<'t> DataTables<'t> {
    /// Puts back what the user has dropped of a schema.
    pub fn open(db: &'t PostgresTransaction, root: &Root, schema: &Schema) -> Result<Self> {
        let mut tables = Self {
            db,
            root: root.id,
            schema: schema.clone(),
            saved: schemas::read(db, root)?,
            fresh: HashSet::default(),
            unanalysed: HashSet::default(),
            has_keys: false,
            dropped_views: Vec::new(),
            new_siblings: Vec::new(),
            was_restored: !db.relations()?.lost_tables(schema).is_empty(),
        };
        if tables.was_restored {
            tables.define(schema, None, None)?;
            tables.declare_keys()?;
        }
        Ok(tables)
    }

    /// Forgets the schema, whose tables the old layout has emptied.
    pub fn forget(&mut self) -> Result<()> {
        self.fresh
            .extend(self.schema.tables.iter().map(|table| table.name.clone()));
        self.schema = Schema::new(&self.schema.root);
        self.saved = self.schema.clone();
        self.has_keys = false;
        schemas::forget(self.db, self.root)
    }

    /// Makes and changes tables for a plan that extends the present schema, or follows an old layout.
    pub fn grow(&mut self, inference: &Inference, old: Option<&OldLayout>) -> Result<()> {
        let old = old.filter(|_| self.schema.tables.is_empty());
        self.define(&inference.plan.schema, Some(inference), old)
    }

    /// Whether this commit has made or emptied the table, and has not yet written to it.
    pub fn is_blank(&self, table: TableId) -> bool {
        let table = &self.schema.tables[table];
        self.fresh.contains(&table.name) && table.row_count == 0
    }

    /// Whether rows can go into the table before those of any other: it has no foreign key yet, or never has one.
    pub fn stands_alone(&self, table: TableId) -> bool {
        let table = &self.schema.tables[table];
        !table.key.has_parent() || (self.fresh.contains(&table.name) && !self.has_keys)
    }

    /// A database that publishes its changes refuses to delete from a table until this is done.
    pub fn declare_keys(&mut self) -> Result<()> {
        self.db.monitor.begin("indexing", None);
        self.has_keys = true;
        keys::declare(self.db, &self.schema, |table| {
            self.fresh.contains(&table.name)
        })
    }

    /// Removes every row of some tables that no document leads to, and counts their rows afresh.
    pub fn remove_orphans(&mut self, is_meant: impl Fn(&Table) -> bool) -> Result<()> {
        let db = self.db;
        let mut removed = 1;
        while removed > 0 {
            removed = 0;
            for (id, _) in self.schema.tree().into_iter().skip(1) {
                let table = &self.schema.tables[id];
                if is_meant(table) {
                    let condition = is_orphan(&self.schema, id, |holder| db.table(&holder.name));
                    removed += db.execute(&format!(
                        "DELETE FROM {} AS this WHERE {condition}",
                        db.table(&table.name)
                    ))?;
                }
            }
        }
        for table in self
            .schema
            .tables
            .iter_mut()
            .filter(|table| is_meant(table))
        {
            table.row_count = count_rows(db, table)?;
        }
        let mut sql = format!(
            "DELETE FROM {} AS listed WHERE root = {}",
            db.table("_denest_shared"),
            self.root.0
        );
        for table in self
            .schema
            .tables
            .iter()
            .filter(|table| table.is_shared() && table.has_integer_ids())
        {
            let table = db.table(&table.name);
            sql += &format!(
                " AND NOT EXISTS (SELECT FROM {table} AS this WHERE this.__id__ = listed.row)"
            );
        }
        db.queue(&sql);
        Ok(())
    }

    /// Writes the schema to the catalog, once all is written, and gives the planner its statistics.
    pub fn save(&mut self) -> Result<()> {
        self.declare_keys()?;
        for table in &self.schema.tables {
            if self.fresh.contains(&table.name) || self.unanalysed.contains(&table.name) {
                let name = self.db.table(&table.name);
                self.db.queue(&format!("{SMALL_SAMPLE}; ANALYZE {name}"));
            }
        }
        schemas::save(self.db, self.root, &self.schema, &self.saved)
    }
}
