//! Makes and alters a root's tables, so that they hold a schema.

use super::keys;
use super::old_layout::OldLayout;
use super::tables::DataTables;
use super::types::TypeChange;
use crate::base::error::Result;
use crate::schema::inferrer::Inference;
use crate::schema::plan::{Column, ColumnId, ColumnRole, Schema, StoredType, Table, TableId};
use crate::store::postgres::cells::{PostgresType, TextSibling, VERBATIM};
use crate::store::postgres::dependent_views::{Dependency, DroppedViews};
use crate::store::postgres::relations::Relations;
use crate::store::postgres::statements::literal;
use crate::store::sqlite::quote;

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

impl DataTables<'_> {
    pub(super) fn define(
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
        let awaited = earlier
            .inference
            .and_then(|own| own.awaited_times.get(&(table, id)));
        if let Some(&time) = awaited {
            return PostgresType::Plain(time);
        }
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
            let is_still_null = column.value_types().is_empty() && !earlier.is_laid_out;
            let to = match is_still_null || (has_values && sibling.is_none()) {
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
}
