//! Makes the database's tables agree with the schema.
//!
//! Columns are added and retyped in the text of `sqlite_schema`, by the procedure that SQLite
//! documents under ALTER TABLE. No row moves, the user's indexes, triggers and columns stay, and the
//! schema is parsed once for any number of changes, where each `ALTER TABLE` would parse it again.

use foldhash::HashMap;

use super::alterations::Alterations;
use super::objects::{Object, Objects, rewrite_objects};
use super::table_sql::{TableSql, definition};
use crate::base::error::Result;
use crate::schema::plan::{ColumnId, ColumnRole, Encoding, Part, Schema, Table, TableId};
use crate::store::catalog::RootId;
use crate::store::sql::values::to_json;
use crate::store::sqlite::catalog::row_numbers::reserve_user_range;
use crate::store::sqlite::catalog::shapes;
use crate::store::sqlite::sql::{in_main, quote};
use crate::store::sqlite::transaction::Transaction;

/// The new definition of a table that exists, and what its rows need for it.
struct Redefinition {
    table: TableId,
    sql: TableSql,
    /// The columns that were REAL, and now have no type.
    untyped: Vec<ColumnId>,
    is_retyped: bool,
    gains_parent_table: bool,
}

/// Creates or changes these tables, and returns the order of each one's columns.
pub fn define_tables(
    db: &Transaction,
    root: RootId,
    schema: &Schema,
    tables: &[(TableId, &Alterations)],
) -> Result<Vec<Vec<ColumnId>>> {
    let objects = Objects::read(db)?;
    let mut edits = Vec::new();
    let mut edited = Vec::new();
    let mut orders = Vec::new();
    for &(id, alterations) in tables {
        let table = &schema.tables[id];
        let Some(object) = objects.table_object(&table.name) else {
            db.run_once(&TableSql::new(schema, table).text())?;
            if table.has_integer_ids() {
                reserve_user_range(db, table)?;
            }
            orders.push(table.ranked_columns());
            continue;
        };
        alterations.refuse_conversions(table)?;
        let sql = TableSql::parse(&object.sql);
        let before = sql.text();
        let edit = edit_table(schema, id, sql, alterations);
        orders.push(edit.sql.order(table));
        let after = edit.sql.text();
        if after != before {
            edited.push(object.with_sql(after));
            edits.push(edit);
        }
    }
    rewrite_objects(db, &edited)?;
    for edit in edits {
        let table = &schema.tables[edit.table];
        // An index on an expression may see other values under the new type.
        if edit.is_retyped && objects.on(&table.name).iter().any(Object::is_user_index) {
            db.run_once(&format!("REINDEX {}", in_main(&table.name)))?;
        }
        for column in edit.untyped {
            restore_number_kinds(db, root, schema, edit.table, column)?;
        }
        if edit.gains_parent_table {
            fill_parent_table(db, schema, table)?;
        }
    }
    Ok(orders)
}

fn edit_table(
    schema: &Schema,
    id: TableId,
    sql: TableSql,
    alterations: &Alterations,
) -> Redefinition {
    let table = &schema.tables[id];
    let positions: HashMap<String, usize> = sql
        .columns
        .iter()
        .map(|(name, _)| name.to_ascii_lowercase())
        .zip(0..)
        .collect();
    let mut edit = Redefinition {
        table: id,
        sql,
        untyped: Vec::new(),
        is_retyped: false,
        gains_parent_table: false,
    };
    for (column_id, column) in table.columns.iter_enumerated() {
        let wanted = definition(schema, table, column);
        let Some(&position) = positions.get(&column.name.to_ascii_lowercase()) else {
            let added = if alterations.is_strict {
                format!("{} ANY", quote(&column.name))
            } else {
                wanted
            };
            edit.sql.columns.push((column.name.clone(), added));
            edit.gains_parent_table |= column.role == ColumnRole::ParentTable;
            continue;
        };
        let current = &mut edit.sql.columns[position].1;
        // A change of text alone can neither give a table a primary key nor take it away.
        if *current != wanted && column.role != ColumnRole::Id && alterations.may_edit(column_id) {
            if current.ends_with(" REAL") && column.declared().is_none() {
                edit.untyped.push(column_id);
            }
            edit.is_retyped |= column.role.path().is_some();
            *current = wanted;
        }
    }
    edit
}

/// A REAL column keeps 3 and 3.0 alike on disk. Once it has no type, the shapes tell them apart.
fn restore_number_kinds(
    db: &Transaction,
    root: RootId,
    schema: &Schema,
    table: TableId,
    column: ColumnId,
) -> Result<()> {
    let integer_parts = [Encoding::Int, Encoding::MongoLong, Encoding::MongoInt]
        .map(|encoding| Part::Column(encoding, column));
    let mut integer_shapes = Vec::new();
    for (number, shape) in shapes::all(db, root, table)? {
        if shape.1.iter().any(|part| integer_parts.contains(part)) {
            integer_shapes.push(number);
        }
    }
    let table = &schema.tables[table];
    let column = quote(&table.columns[column].name);
    let is_integer = "\"__shape__\" IN (SELECT value FROM json_each(?1))";
    let sql = format!(
        "UPDATE {} SET {column} = iif({is_integer}, CAST({column} AS INTEGER), CAST({column} AS REAL))
         WHERE typeof({column}) = iif({is_integer}, 'real', 'integer')",
        in_main(&table.name)
    );
    db.run_without_triggers(&sql, [to_json(&integer_shapes)?])
}

fn fill_parent_table(db: &Transaction, schema: &Schema, table: &Table) -> Result<()> {
    let Some(column) = table.column(&ColumnRole::ParentTable) else {
        return Ok(());
    };
    for &parent in &table.parents {
        let parent = &schema.tables[parent].name;
        let sql = format!(
            "UPDATE {} SET {} = ? WHERE \"__parent_id__\" IN (SELECT \"__id__\" FROM {})",
            in_main(&table.name),
            quote(&table.columns[column].name),
            in_main(parent)
        );
        db.run_without_triggers(&sql, [parent])?;
    }
    Ok(())
}
