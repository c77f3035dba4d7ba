//! Changes a column's type so that every value stays what it was.

use crate::base::error::Result;
use crate::schema::plan::{ColumnId, Encoding, Part, StoredType, Table, TableId};
use crate::store::catalog::RootId;
use crate::store::postgres::cells::{PostgresType, VERBATIM, time_as_text};
use crate::store::postgres::statements::literal;
use crate::store::postgres::transaction::PostgresTransaction;
use crate::store::sql::records::shapes_with;
use crate::store::sql::values::to_json;
use crate::store::sqlite::quote;

pub struct TypeChange<'a> {
    pub db: &'a PostgresTransaction,
    pub root: RootId,
    pub table: (TableId, &'a Table),
    pub column: ColumnId,
    pub from: PostgresType,
    pub to: PostgresType,
}

impl TypeChange<'_> {
    /// What follows `USING`. It goes through text, since a cast from a double keeps only 15 digits.
    pub fn expression(&self) -> Result<String> {
        let name = quote(&self.table.1.columns[self.column].name);
        let to = self.to;
        Ok(match self.from {
            PostgresType::Plain(StoredType::Real) => {
                let mut fraction = "";
                if to == PostgresType::Plain(StoredType::Numeric) {
                    fraction = " + 0.0";
                    self.keep_negative_zeros()?;
                }
                // The shortest digits of a large double are not those of the integer that it was.
                format!(
                    "CASE WHEN __shape__ = ANY ('{{{}}}'::bigint[]) AND {name} = trunc({name})
                     AND {name} >= -(2 ^ 63) AND {name} < 2 ^ 63
                     THEN {name}::bigint::{to} ELSE {name}::text::{to}{fraction} END",
                    self.integer_shapes()?.join(",")
                )
            }
            PostgresType::Plain(StoredType::Time(_)) => {
                format!("{}::{to}", time_as_text(&name))
            }
            PostgresType::Plain(StoredType::Decimal(_)) => {
                format!("trim_scale({name})::text::{to}")
            }
            _ => format!("{name}::text::{to}"),
        })
    }

    fn integer_shapes(&self) -> Result<Vec<String>> {
        let mut numbers = Vec::new();
        for encoding in [Encoding::Int, Encoding::MongoLong, Encoding::MongoInt] {
            let part = Part::Column(encoding, self.column);
            numbers.extend(shapes_with(
                self.db,
                self.root,
                self.table.0,
                &part,
                i64::MAX,
            )?);
        }
        Ok(numbers.iter().map(i64::to_string).collect())
    }

    /// `numeric` has no such zero.
    fn keep_negative_zeros(&self) -> Result<()> {
        let db = self.db;
        let column = &self.table.1.columns[self.column].name;
        let table = db.table(&self.table.1.name);
        let condition = format!("WHERE {0} = 0 AND {0}::text = '-0'", quote(column));
        if db.scalar(&format!("SELECT EXISTS (SELECT FROM {table} {condition})"))? {
            let start = literal(&format!("{{{}:\"-0.0\"", to_json(column)?));
            db.define(&format!(
                "ALTER TABLE {table} ADD IF NOT EXISTS {VERBATIM} text;
                 UPDATE {table} SET {VERBATIM} = {start} || coalesce(',' || substr({VERBATIM}, 2), '}}') {condition}"
            ));
        }
        Ok(())
    }
}
