//! The data tables of one root, open for writing.

use foldhash::HashSet;

use super::keys;
use super::old_layout::OldLayout;
use super::types::TypeChange;
use crate::base::error::Result;
use crate::schema::inferrer::Inference;
use crate::schema::plan::{Column, ColumnId, ColumnRole, Schema, StoredType, Table, TableId};
use crate::store::catalog::{Root, RootId};
use crate::store::postgres::cells::{PostgresType, TextSibling, VERBATIM};
use crate::store::postgres::dependent_views::{Dependency, DroppedViews};
use crate::store::postgres::read::damage::count_rows;
use crate::store::postgres::relations::Relations;
use crate::store::postgres::statements::literal;
use crate::store::postgres::transaction::PostgresTransaction;
use crate::store::sql::healing::is_orphan;
use crate::store::sql::schemas;
use crate::store::sqlite::quote;

/// A fifth of the usual sample. The commit counts every row as new, so autovacuum soon takes a full one.
const SMALL_SAMPLE: &str = "SET LOCAL default_statistics_target = 20";

pub struct DataTables<'t> {
    pub db: &'t PostgresTransaction,
    root: RootId,
    /// As the database has it, with the present numbers of rows.
    pub schema: Schema,
    /// As the catalog has it.
    saved: Schema,
    /// The names of those that this commit has made or emptied, and of those whose statistics are gone.
    pub fresh: HashSet<String>,
    unanalysed: HashSet<String>,
    /// The fresh ones have got their keys.
    has_keys: bool,
    /// The views that were in the way of a new type, in the order in which they were dropped.
    pub dropped_views: Vec<DroppedViews>,
    /// As `table.column`.
    pub new_siblings: Vec<String>,
    /// The user had dropped a table or a column, which is now back, empty.
    pub was_restored: bool,
}

/// What a change of schema is to do.
#[derive(Default)]
struct SchemaEdit {
    statements: Vec<String>,
    retyped: Vec<Dependency>,
    /// The tables that get `__parent_table__`.
    with_new_parents: Vec<TableId>,
}

/// What a new schema takes the place of.
struct EarlierTables<'a> {
    schema: &'a Schema,
    relations: &'a Relations,
    inference: Option<&'a Inference>,
    /// The tables have been emptied, and their columns may be anything.
    is_laid_out: bool,
}

impl EarlierTables<'_> {
    /// The sibling that a column is to get if it has the type of its times, unless there is no room or name for one.
    fn new_sibling(&self, table: &Table, column: &Column) -> Option<TextSibling> {
        let sibling = TextSibling::for_column(column)?;
        let is_planned = table.columns.iter().any(|own| own.name == sibling.name);
        let relation = self.relations.of(table);
        let is_there = relation.is_some_and(|own| own.attributes.contains_key(&sibling.name));
        (!is_planned && !is_there && !table.is_full).then_some(sibling)
    }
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

    fn define(
        &mut self,
        schema: &Schema,
        inference: Option<&Inference>,
        old: Option<&OldLayout>,
    ) -> Result<()> {
        let db = self.db;
        if let Some(old) = old {
            old.make_way_for(schema)?;
        }
        let before = std::mem::replace(&mut self.schema, schema.clone());
        let relations = db.relations()?;
        keys::drop_wrong_foreign_keys(db, schema)?;
        let mut edit = SchemaEdit::default();
        for (id, table) in schema.tables.iter_enumerated() {
            let known = before.tables.get(id);
            self.schema.tables[id].row_count = known.map_or(0, |known| known.row_count);
            let earlier = EarlierTables {
                schema: &before,
                relations: &relations,
                inference,
                is_laid_out: old.is_some_and(|old| old.has_place_for(table, schema)),
            };
            if relations.of(table).is_some() && (known.is_some() || earlier.is_laid_out) {
                self.alter(id, &earlier, &mut edit)?;
            } else {
                self.create(id, &earlier, &mut edit);
            }
        }
        if !edit.retyped.is_empty() {
            self.dropped_views
                .push(DroppedViews::drop(&mut *db.session()?, &edit.retyped)?);
        }
        edit.statements
            .iter()
            .for_each(|statement| db.define(statement));
        edit.with_new_parents
            .into_iter()
            .for_each(|table| self.fill_parent_table(table));
        Ok(())
    }

    /// The type for a column that has no values yet.
    fn first_type(&self, table: TableId, id: ColumnId, earlier: &EarlierTables) -> PostgresType {
        let column = &self.schema.tables[table].columns[id];
        let census = earlier
            .inference
            .and_then(|own| own.censuses.get(&(table, id)));
        let is_json =
            column.role == ColumnRole::Spill || census.is_some_and(|own| own.is_all_json());
        match earlier.new_sibling(&self.schema.tables[table], column) {
            Some(sibling) => sibling.time_type,
            None => PostgresType::of(column, is_json),
        }
    }

    fn create(&mut self, id: TableId, earlier: &EarlierTables, edit: &mut SchemaEdit) {
        let table = &self.schema.tables[id];
        let mut definitions = Vec::new();
        let mut has_json = false;
        for own in table.ranked_columns() {
            let column = &table.columns[own];
            let kind = self.first_type(id, own, earlier);
            has_json |= kind == PostgresType::Jsonb;
            // Its primary key would pass over the table to see that.
            let constraint = if column.role == ColumnRole::Id {
                " NOT NULL"
            } else {
                ""
            };
            definitions.push(format!(
                "{} {}{constraint}",
                quote(&column.name),
                kind.declared_for(column)
            ));
            definitions.extend(
                earlier
                    .new_sibling(table, column)
                    .map(|own| own.definition()),
            );
        }
        definitions.extend(has_json.then(|| format!("{VERBATIM} text")));
        let name = self.db.table(&table.name);
        edit.statements.push(format!(
            "CREATE TABLE {name} ({}); INSERT INTO {} VALUES ({}) ON CONFLICT DO NOTHING",
            definitions.join(", "),
            self.db.table("_denest_relations"),
            literal(&name)
        ));
        let handing_over = self
            .db
            .owner
            .iter()
            .map(|owner| format!("ALTER TABLE {name} OWNER TO {owner}"));
        edit.statements.extend(handing_over);
        self.fresh.insert(table.name.clone());
    }

    fn alter(&mut self, id: TableId, earlier: &EarlierTables, edit: &mut SchemaEdit) -> Result<()> {
        let table = &self.schema.tables[id];
        let name = self.db.table(&table.name);
        let is_blank = self.is_blank(id);
        let mut clauses = Vec::new();
        let mut gains_json = false;
        for (own, column) in table.columns.iter_enumerated() {
            let quoted = quote(&column.name);
            let known = earlier
                .schema
                .tables
                .get(id)
                .and_then(|known| known.columns.get(own));
            let first_type = self.first_type(id, own, earlier);
            let sibling = earlier.new_sibling(table, column);
            let found = earlier
                .relations
                .of(table)
                .and_then(|found| found.attributes.get(&column.name));
            let Some(found) = found.filter(|_| known.is_some() || earlier.is_laid_out) else {
                clauses.push(format!("ADD {quoted} {}", first_type.declared_for(column)));
                clauses.extend(sibling.map(|own| format!("ADD {}", own.definition())));
                gains_json |= first_type == PostgresType::Jsonb;
                edit.with_new_parents
                    .extend((column.role == ColumnRole::ParentTable).then_some(id));
                continue;
            };
            if earlier.relations.sibling_of(table, column).is_some() {
                continue;
            }
            let has_values =
                !is_blank && known.is_some_and(|known| !known.value_types().is_empty());
            let sibling =
                sibling.filter(|own| !has_values || found.type_name == own.time_type.full_name());
            let to = match has_values && sibling.is_none() {
                true => earlier.relations.type_of(table, column),
                false => first_type,
            };
            if let Some(sibling) = sibling {
                clauses.push(format!("ADD {}", sibling.definition()));
                self.new_siblings
                    .push(format!("{}.{}", table.name, sibling.name));
            }
            if found.type_name == to.full_name() {
                continue;
            }
            let using = match known {
                Some(known) => TypeChange {
                    db: self.db,
                    root: self.root,
                    table: (id, table),
                    column: own,
                    from: earlier.relations.type_of(table, known),
                    to,
                }
                .expression()?,
                None => "NULL".into(),
            };
            clauses.push(format!(
                "ALTER {quoted} TYPE {} USING {using}",
                to.declared_for(column)
            ));
            gains_json |= to == PostgresType::Jsonb;
            edit.retyped.push(Dependency {
                table: name.clone(),
                column: column.name.clone(),
                changes_order: has_values && to == PostgresType::Plain(StoredType::Text),
            });
            self.unanalysed.insert(table.name.clone());
        }
        clauses.extend(gains_json.then(|| format!("ADD IF NOT EXISTS {VERBATIM} text")));
        if !clauses.is_empty() {
            edit.statements
                .push(format!("ALTER TABLE {name} {}", clauses.join(", ")));
        }
        Ok(())
    }

    fn fill_parent_table(&self, table: TableId) {
        let table = &self.schema.tables[table];
        let Some(column) = table.column(&ColumnRole::ParentTable) else {
            return;
        };
        for &parent in &table.parents {
            let parent = &self.schema.tables[parent].name;
            self.db.queue(&format!(
                "UPDATE {} AS this SET {} = {} FROM {} AS parent WHERE parent.__id__ = this.__parent_id__",
                self.db.table(&table.name),
                quote(&table.columns[column].name),
                literal(parent),
                self.db.table(parent)
            ));
        }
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
