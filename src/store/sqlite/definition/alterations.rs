//! What the user has changed in the definition of one of our tables. It is kept, or refused by name.

use std::collections::BTreeMap;

use super::table_sql::{TableSql, is_our_definition, keeps_values};
use crate::base::error::{Error, Result};
use crate::schema::plan::{ColumnId, ColumnRole, Table};
use crate::store::sqlite::transaction::Transaction;

#[derive(Clone, Debug, Default)]
pub struct Alterations {
    /// By position, our columns whose definition is the user's, each with its type.
    user_types: BTreeMap<ColumnId, String>,
    /// The column that the user has made the `INTEGER PRIMARY KEY`. SQLite puts a number of its own in place of a
    /// NULL there.
    rowid_alias: Option<ColumnId>,
    pub is_strict: bool,
    has_additions: bool,
}

/// `table` must be as the catalog has it, so that its types are those that we last declared.
pub fn find_alterations(db: &Transaction, table: &Table, sql: &TableSql) -> Result<Alterations> {
    if sql.has_option("ROWID") {
        return Err(Error::database(format!(
            "{} has been made WITHOUT ROWID, and denest needs its rowid",
            table.name
        )));
    }
    let is_strict = sql.has_option("STRICT");
    let mut found = Alterations {
        is_strict,
        has_additions: sql.has_additions(),
        ..Alterations::default()
    };
    let positions = sql.positions(table);
    let mut redefined = Vec::new();
    for ((_, definition), &position) in sql.columns.iter().zip(&positions) {
        redefined.extend(position.filter(|&at| !is_our_definition(definition, &table.columns[at])));
    }
    if !found.has_additions && redefined.is_empty() {
        return Ok(found);
    }
    let query = "SELECT type, pk > 0 FROM pragma_table_xinfo(?, 'main') ORDER BY cid";
    let declared: Vec<(String, bool)> = db.tuples(query, [&table.name])?;
    let key_count = declared.iter().filter(|(_, is_key)| *is_key).count();
    for ((user_type, is_key), position) in declared.into_iter().zip(positions) {
        let Some(position) = position else { continue };
        let is_id = table.columns[position].role == ColumnRole::Id;
        let is_key = is_key && !is_id;
        if is_key && key_count == 1 && user_type.eq_ignore_ascii_case("INTEGER") {
            found.rowid_alias = Some(position);
        }
        if redefined.contains(&position) || is_key || is_strict {
            found.user_types.insert(position, user_type);
        }
    }
    Ok(found)
}

impl Alterations {
    pub fn is_empty(&self) -> bool {
        self.user_types.is_empty() && !self.is_strict && !self.has_additions
    }

    pub fn may_edit(&self, column: ColumnId) -> bool {
        !self.is_strict && !self.user_types.contains_key(&column)
    }

    /// Fails if a type of the user's would convert values of the table as it now is.
    pub fn refuse_conversions(&self, table: &Table) -> Result<()> {
        for (&position, user_type) in &self.user_types {
            let column = &table.columns[position];
            let has_values = !column.types.is_empty() || column.role.path().is_none();
            if has_values && !keeps_values(user_type, self.is_strict, column.declared()) {
                let name = format!("{}.{}", table.name, column.name);
                let kinds = column.types.names().join(" and ");
                return Err(Error::database(format!(
                    "you have defined {name} as {user_type}, which would convert its {kinds} values"
                ))
                .hint("give the column no type, and no INTEGER PRIMARY KEY; then it takes every value as it is"));
            }
        }
        Ok(())
    }

    /// Fails if a new row has no value for the user's `INTEGER PRIMARY KEY`.
    pub fn refuse_null(&self, table: &Table, is_null: impl FnOnce(ColumnId) -> bool) -> Result<()> {
        match self.rowid_alias {
            Some(column) if is_null(column) => Err(Error::database(format!(
                "you have made {}.{} the primary key, and a new row has no value for it",
                table.name, table.columns[column].name
            ))),
            _ => Ok(()),
        }
    }

    /// A rebuild makes the table afresh, and cannot tell whether the user's definition would fit the new one.
    pub fn refuse_rebuild(&self, table: &Table) -> Result<()> {
        let what = match self.user_types.keys().next() {
            Some(&column) => format!("{}.{}", table.name, table.columns[column].name),
            None if self.has_additions => table.name.clone(),
            None => return Ok(()),
        };
        Err(Error::database(format!(
            "you have changed the definition of {what}, and new tables would lose that"
        ))
        .hint(
            "take your change back first, or load the output of `denest export` into a new table",
        ))
    }
}
