//! Names, values and errors on their way between SQL and the rest of the program.

use rusqlite::types::{Assign, FromSql, FromSqlResult, ValueRef};
use rusqlite::{Row, ToSql};
use serde::de::DeserializeOwned;

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::value::Value;
use crate::reconcile::{DocumentId, SourceId};
use crate::schema::plan::{Table, TableId};
use crate::store::catalog::RootId;
use crate::store::sql::values::{damaged_catalog, from_json};

/// A name as an SQL identifier.
pub fn quote(name: &str) -> String {
    ["\"", &name.replace('"', "\"\""), "\""].concat()
}

/// A table or index of the database itself. Unqualified, a TEMP table of the same name would be meant.
pub fn in_main(name: &str) -> String {
    format!("main.{}", quote(name))
}

pub fn quote_all<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    names.into_iter().map(quote).collect::<Vec<_>>().join(", ")
}

/// An order in which a table's first rows are a fair sample. Hashes give one, and numbers are scattered to give one.
pub fn sampling_order(table: &Table) -> &'static str {
    if table.has_integer_ids() {
        "(__id__ & 0x7fffffff) * 2654435761 & 0xffffffff"
    } else {
        "__id__"
    }
}

pub fn json_in<T: DeserializeOwned>(row: &Row, column: usize) -> Result<T> {
    from_json(row.get::<_, String>(column)?)
}

pub fn blob_in<'r>(row: &'r Row, column: usize) -> Result<&'r [u8]> {
    row.get_ref(column)?.as_blob().map_err(damaged_catalog)
}

/// A table's recorded number of rows, which deleting rows that the user has added can take below zero.
pub fn row_count(table: &Table) -> u64 {
    table.row_count.max(0) as u64
}

#[inline]
pub fn value_of<'r>(row: &'r Row, column: usize) -> Result<Value<'r>> {
    Ok(match row.get_ref(column)? {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(integer) => Value::Integer(integer),
        ValueRef::Real(real) => Value::Real(real),
        ValueRef::Text(text) => Value::Text(text),
        ValueRef::Blob(bytes) => Value::Blob(bytes),
    })
}

impl ToSql for Value<'_> {
    fn to_sql(&self, parameter: Assign) -> rusqlite::Result<()> {
        let value = match *self {
            Value::Null => ValueRef::Null,
            Value::Integer(integer) => ValueRef::Integer(integer),
            Value::Real(real) => ValueRef::Real(real),
            Value::Text(text) => ValueRef::Text(text),
            Value::Blob(bytes) => ValueRef::Blob(bytes),
        };
        value.to_sql(parameter)
    }
}

macro_rules! stored_as_integer {
    ($($id:ident),*) => {$(
        impl ToSql for $id {
            fn to_sql(&self, parameter: Assign) -> rusqlite::Result<()> {
                self.0.to_sql(parameter)
            }
        }

        impl FromSql for $id {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                value.as_i64().map(Self)
            }
        }
    )*};
}

stored_as_integer!(RootId, SourceId, DocumentId);

impl ToSql for TableId {
    fn to_sql(&self, parameter: Assign) -> rusqlite::Result<()> {
        self.raw().to_sql(parameter)
    }
}

pub const CHANGED_OUTSIDE: &str = "rows have been changed outside denest; `denest verify` names them, and `load --repair` mends them";

/// Adds a hint to the failure of the primary key or the unique index on `__id__`.
pub fn explain_id_conflict(error: Error) -> Error {
    let cause = std::error::Error::source(&error).map(ToString::to_string);
    if cause.is_some_and(|cause| cause.starts_with("UNIQUE") && cause.ends_with(".__id__")) {
        return error.hint(CHANGED_OUTSIDE);
    }
    error
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        use rusqlite::ErrorCode as Code;
        let failed = Self::database(error.to_string());
        let ours = match error.sqlite_error_code() {
            Some(Code::OperationInterrupted) => Self::interrupted(),
            Some(Code::DatabaseBusy) => Self::new(ErrorKind::Locked, "the database is locked"),
            _ if error.sqlite_extended_error_code() == Some(rusqlite::ffi::SQLITE_READONLY_ROLLBACK) => {
                Self::database("a write was interrupted, and the database cannot be read until that is rolled back")
                    .hint("SQLite does so when a program that may write opens it; keep the -journal file")
            }
            Some(Code::ReadOnly) => Self::database("the database, or the folder it is in, is read-only"),
            Some(Code::DiskFull | Code::SystemIoFailure) => failed.hint(
                "the disk may be full or a file-size limit reached; the temporary folder (TMPDIR) needs room too",
            ),
            _ => failed,
        };
        ours.caused_by(error)
    }
}
