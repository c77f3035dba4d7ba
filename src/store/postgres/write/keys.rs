//! Declares the primary keys, the foreign keys and the indexes for joins. PostgreSQL names them.

use crate::base::error::Result;
use crate::schema::plan::{ColumnRole, Schema, Table};
use crate::store::postgres::transaction::PostgresTransaction;
use crate::store::sqlite::quote;

/// The foreign key that a column of ids is to have, as the name of the table that it points to.
fn referenced<'s>(schema: &'s Schema, table: &Table, role: &ColumnRole) -> Option<&'s str> {
    Some(&schema.tables[table.referenced_table(role)?].name)
}

/// Drops those that would refuse the rows to come, as when a table gets a second parent.
pub fn drop_wrong_foreign_keys(db: &PostgresTransaction, schema: &Schema) -> Result<()> {
    let relations = db.relations()?;
    for table in &schema.tables {
        let links = table
            .columns
            .iter()
            .filter(|column| matches!(column.role, ColumnRole::ParentId | ColumnRole::ChildId));
        for column in links {
            let attribute = relations
                .of(table)
                .and_then(|own| own.attributes.get(&column.name));
            if let Some((name, target)) = attribute.and_then(|own| own.foreign_key.as_ref())
                && referenced(schema, table, &column.role) != Some(target)
            {
                db.define(&format!(
                    "ALTER TABLE {} DROP CONSTRAINT {}",
                    db.table(&table.name),
                    quote(name)
                ));
            }
        }
    }
    Ok(())
}

/// Adds what is missing. The rows of a table that is not `fresh` are not checked against a new foreign key, since the
/// user may have left some that would fail the load.
pub fn declare(
    db: &PostgresTransaction,
    schema: &Schema,
    is_fresh: impl Fn(&Table) -> bool,
) -> Result<()> {
    let relations = db.relations()?;
    let mut foreign_keys = Vec::new();
    for table in &schema.tables {
        let Some(relation) = relations.of(table) else {
            continue;
        };
        let name = db.table(&table.name);
        for column in table
            .columns
            .iter()
            .filter(|column| column.role.holds_ids())
        {
            let Some(attribute) = relation.attributes.get(&column.name) else {
                continue;
            };
            let own = quote(&column.name);
            match column.role {
                ColumnRole::Id if !relation.has_primary_key => {
                    db.define(&format!("ALTER TABLE {name} ADD PRIMARY KEY ({own})"));
                }
                _ if attribute.is_indexed => {}
                ColumnRole::Id => db.define(&format!("ALTER TABLE {name} ADD UNIQUE ({own})")),
                _ => db.define(&format!("CREATE INDEX ON {name} ({own})")),
            }
            if let Some(target) = referenced(schema, table, &column.role)
                && attribute.foreign_key.is_none()
            {
                // Deleting a root row then deletes its document.
                let action = if column.role == ColumnRole::ParentId {
                    " ON DELETE CASCADE"
                } else {
                    ""
                };
                let validity = if is_fresh(table) { "" } else { " NOT VALID" };
                foreign_keys.push(format!(
                    "ALTER TABLE {name} ADD FOREIGN KEY ({own}) REFERENCES {} (__id__){action} DEFERRABLE{validity}",
                    db.table(target)
                ));
            }
        }
    }
    foreign_keys
        .iter()
        .for_each(|statement| db.define(statement));
    Ok(())
}
