//! Finds what the user has done to a root's tables, before a command decides anything.

use super::table::rows_of;
use crate::base::error::{Error, Result};
use crate::reconcile::DocumentId;
use crate::schema::plan::{ColumnRole, Limits, Schema, Table, TableId, WantedNames};
use crate::store::catalog::{OutsideChanges, Root, RootId, RowIds};
use crate::store::postgres::cells::VERBATIM;
use crate::store::postgres::relations::Relations;
use crate::store::postgres::statements::literal;
use crate::store::postgres::transaction::PostgresTransaction;
use crate::store::sql::healing::{Scrutiny, find_healing, is_orphan, renamed_table};
use crate::store::sqlite::quote;

/// With the names that are taken: by any relation or type in the schema, or by a table of ours that is missing.
pub fn limits(db: &PostgresTransaction) -> Result<Limits> {
    let mut limits = Limits::postgres(db.most_columns);
    limits.column_names.reserve(VERBATIM);
    let sql = format!(
        "SELECT relname::text, false FROM pg_class WHERE relnamespace = {0}
         UNION ALL SELECT typname::text, false FROM pg_type WHERE typnamespace = {0} AND typcategory <> 'A'
         UNION ALL SELECT name, true FROM {1}",
        db.namespace(),
        db.table("_denest_tables")
    );
    db.each_row(&sql, |row| {
        limits.names.reserve(&row.get::<String>(0)?);
        limits.names.table_count += usize::from(row.get::<bool>(1)?);
        Ok(())
    })?;
    Ok(limits)
}

pub fn count_rows(db: &PostgresTransaction, table: &Table) -> Result<i64> {
    let rows = rows_of(db, &*db.relations()?, table);
    db.scalar(&format!("SELECT count(*) FROM {rows} AS this"))
}

pub fn each_row_id(
    db: &PostgresTransaction,
    schema: &Schema,
    id: TableId,
    visit: &mut dyn FnMut(RowIds),
) -> Result<()> {
    let relations = db.relations()?;
    let table = &schema.tables[id];
    let parent_id = table
        .column(&ColumnRole::ParentId)
        .map_or("NULL", |_| "__parent_id__");
    let sql = format!(
        "SELECT ctid, coalesce(__id__::text, ''), {parent_id}::text, {} FROM {} AS this",
        is_orphan(schema, id, |holder| rows_of(db, &relations, holder)),
        rows_of(db, &relations, table)
    );
    db.each_row(&sql, |row| {
        visit(RowIds {
            number: row.get(0)?,
            id: row.get(1)?,
            parent_id: row.get(2)?,
            is_orphan: row.get(3)?,
        });
        Ok(())
    })
}

/// The id of a document's root row, in the type of that table's.
pub fn root_id_sql(table: &Table) -> &'static str {
    if table.has_integer_ids() {
        "root_row"
    } else {
        "encode(id, 'hex')"
    }
}

/// The documents whose row in the root table is gone.
fn missing_documents(
    db: &PostgresTransaction,
    root: RootId,
    table: &Table,
) -> Result<Vec<DocumentId>> {
    let [first, last] = root.documents().map(|document| document.0);
    db.first_column(&format!(
        "SELECT document FROM (SELECT document, {} AS id FROM {} WHERE document BETWEEN {first} AND {last}) AS entry
         WHERE NOT EXISTS (SELECT FROM {} AS root WHERE root.__id__ = entry.id) ORDER BY 1",
        root_id_sql(table),
        db.table("_denest_ledger"),
        rows_of(db, &*db.relations()?, table)
    ))
}

/// Another type would convert or refuse what is written.
fn refuse_other_types(
    db: &PostgresTransaction,
    relations: &Relations,
    table: &Table,
) -> Result<()> {
    for column in &table.columns {
        let ours = relations.declared_type_of(table, column);
        let found = relations
            .of(table)
            .and_then(|own| own.attributes.get(&column.name));
        if let Some(found) = found.filter(|found| found.type_name != ours.full_name()) {
            let name = quote(&column.name);
            let message = format!(
                "the column {}.{} has been changed from {ours} to {}",
                table.name, column.name, found.type_name
            );
            return Err(Error::database(message).hint(format!(
                "a view can have that type; to change it back: ALTER TABLE {} ALTER {name} TYPE {ours} USING {name}::{ours}",
                db.table(&table.name)
            )));
        }
    }
    Ok(())
}

/// Fails if a missing table is there under another name, or in another schema.
fn refuse_renamed(db: &PostgresTransaction, table: &Table) -> Result<()> {
    let columns = Vec::from_iter(table.columns.iter().map(|column| literal(&column.name)));
    let sql = format!(
        "SELECT format('%s.%I', relnamespace::regnamespace, relname), relname, relnamespace = {0}
         FROM {1} JOIN pg_class c ON c.oid = relation
         WHERE NOT (relnamespace = {0} AND relname IN (SELECT name FROM {2}))
         AND ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = c.oid) @> ARRAY[{3}]::name[]",
        db.namespace(),
        db.table("_denest_relations"),
        db.table("_denest_tables"),
        columns.join(", ")
    );
    db.each_row(&sql, |row| {
        let (full_name, name): (String, String) = (row.get(0)?, row.get(1)?);
        let mut undo = Vec::new();
        if !row.get::<bool>(2)? {
            undo.push(format!("ALTER TABLE {full_name} SET SCHEMA {}", db.schema));
        }
        if name != table.name {
            undo.push(format!(
                "ALTER TABLE {} RENAME TO {}",
                db.table(&name),
                quote(&table.name)
            ));
        }
        Err(renamed_table(&table.name, &full_name, &undo.join("; ")))
    })
}

pub fn find_outside_changes(
    db: &PostgresTransaction,
    root: &Root,
    mut schema: Schema,
    is_thorough: bool,
) -> Result<OutsideChanges> {
    let relations = db.relations()?;
    let mut scrutiny = if is_thorough {
        Scrutiny::Repair
    } else {
        Scrutiny::Count
    };
    let wanted = WantedNames::new(&root.rules, &schema);
    for id in schema.tables.indices() {
        let table = &mut schema.tables[id];
        refuse_other_types(db, &relations, table)?;
        if relations.is_lost(table) {
            scrutiny = scrutiny.max(Scrutiny::Audit);
        }
        if let Some(relation) = relations.of(table) {
            let own = relation.user_columns(table).into_iter();
            table.user_columns = own.map(|(name, _)| name.clone()).collect();
            // No new field may take their names either.
            table.user_columns.extend(relation.sibling_names(table));
            continue;
        }
        refuse_renamed(db, table)?;
        table.row_count = 0;
        let is_taken = format!(
            "SELECT to_regclass({}) IS NOT NULL",
            literal(&db.table(&table.name))
        );
        if db.scalar(&is_taken)? {
            schema.tables[id].name = limits(db)?.names.claim_table(&wanted.table(&schema, id));
        }
    }
    let find_missing = |table: &Table| missing_documents(db, root.id, table);
    let healing = find_healing(db, root, &mut schema, scrutiny, db.threads, find_missing)?;
    Ok(OutsideChanges {
        schema,
        healing,
        old_rows: None,
        layout_obstacle: None,
    })
}
