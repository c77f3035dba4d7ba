//! The columns of a result, with what SQLite does not tell of their values.

use std::fmt;

use crate::base::error::{Error, Result};
use crate::base::value::Value;
use crate::commands::convert::{OutputCell, SourceColumn, SourceTable, cell_of, select_tables};
use crate::schema::plan::{Namespace, ValueTypes};
use crate::store::catalog::Catalog;
use crate::store::sqlite::user_sql::{ColumnOrigin, SqlMentions};
use crate::store::sqlite::{Transaction, read::whole_tables};

/// One value of a result. It displays as the text of a CSV cell, and so a boolean as `true` or `false`.
#[derive(Clone, Copy, Debug)]
pub struct QueryValue<'a> {
    stored: Value<'a>,
    pub(super) cell: OutputCell<'a>,
}

impl<'a> QueryValue<'a> {
    /// The value as SQLite gives it.
    pub fn stored(self) -> Value<'a> {
        self.stored
    }

    /// Whether it is a number. SQLite holds some as text, and a boolean is none.
    pub fn is_number(self) -> bool {
        use OutputCell::{Decimal, Digits, Integer, Real};
        matches!(self.cell, Integer(_) | Digits(_) | Real(_) | Decimal(..))
    }
}

impl fmt::Display for QueryValue<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.cell.text())
    }
}

pub fn typed_values<'v>(result: &SourceTable, row: &[Value<'v>]) -> Result<Vec<QueryValue<'v>>> {
    let typed = |(&stored, column): (&Value<'v>, &SourceColumn)| {
        let not_text = || Error::database(format!("{} holds text that is not UTF-8", column.name));
        let cell = cell_of(stored, column, &[]).ok_or_else(not_text)?;
        Ok(QueryValue { stored, cell })
    };
    row.iter().zip(&result.columns).map(typed).collect()
}

/// The result as a table for the writers of `convert`. A repeated name gets a number.
pub fn describe_result(
    db: &Transaction,
    catalog: &Catalog,
    mut columns: Vec<(String, Option<ColumnOrigin>)>,
    mentions: &SqlMentions,
) -> Result<SourceTable> {
    // SQLite tells the origin in only one arm of a union, and a 1 from another may be no boolean.
    if mentions.has("union") {
        columns.iter_mut().for_each(|(_, origin)| *origin = None);
    }
    let mut tables = whole_tables::names(db)?;
    tables.retain(|name| {
        let mut origins = columns.iter().filter_map(|(_, origin)| origin.as_ref());
        origins.any(|origin| origin.table == *name)
    });
    // The types are an extra, which a catalog that has lost a table must not keep a query from running without.
    let stored = match tables[..] {
        [] => Vec::new(),
        _ => select_tables(db, &tables, None).unwrap_or_default(),
    };
    let mut roots = catalog.state.roots.iter();
    let all_detect_times = roots.all(|root| root.rules.detects_times());

    let mut names = Namespace::default();
    let are_first = Vec::from_iter(columns.iter().map(|(name, _)| names.reserve(name)));
    let mut described = Vec::new();
    for ((name, origin), is_first) in columns.into_iter().zip(are_first) {
        let stored = origin.and_then(|origin| {
            let table = stored.iter().find(|table| table.name == origin.table)?;
            table.columns.iter().find(|own| own.name == origin.column)
        });
        described.push(SourceColumn {
            name: if is_first { name } else { names.claim(&name) },
            types: stored.map_or(ValueTypes::default(), |stored| stored.types),
            may_be_times: stored.map_or(all_detect_times, |stored| stored.may_be_times),
            planned: None,
            references: None,
        });
    }
    Ok(SourceTable {
        name: "result".into(),
        columns: described,
        planned: None,
        shape_column: None,
        expected_rows: 0,
    })
}
