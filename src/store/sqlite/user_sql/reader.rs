//! A connection that cannot be made to write.

use std::path::Path;

use rusqlite::config::DbConfig;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::{Connection, ErrorCode, OpenFlags};

use super::fault::SqlFault;
use super::functions;
use crate::base::error::{Error, Result};
use crate::base::monitor::Monitor;
use crate::base::value::Value;
use crate::store::sqlite::begin::begin_reading;
use crate::store::sqlite::file::DatabaseFile;
use crate::store::sqlite::new_file::NewFile;
use crate::store::sqlite::sql::value_of;
use crate::store::sqlite::statement::Statement;
use crate::store::sqlite::system::{immutable_uri, side_file};
use crate::store::sqlite::transaction::Transaction;

/// The value of one of these says what to show. That of any other pragma is a setting.
const SHOWING_PRAGMAS: [&str; 10] = [
    "foreign_key_check",
    "foreign_key_list",
    "index_info",
    "index_list",
    "index_xinfo",
    "integrity_check",
    "quick_check",
    "table_info",
    "table_list",
    "table_xinfo",
];
/// These need no value to change something.
const ACTING_PRAGMAS: [&str; 3] = ["incremental_vacuum", "optimize", "wal_checkpoint"];

/// The stored column that a column of a result shows as it is.
pub struct ColumnOrigin {
    pub table: String,
    pub column: String,
}

pub struct ReadOnlyDatabase {
    connection: Connection,
    monitor: Monitor,
    /// Set if it is the user's.
    file: Option<DatabaseFile>,
    /// It must outlive the connection.
    _temporary: Option<NewFile>,
}

/// Whether a file is a SQLite database. Only SQLite may open one, since closing it drops this process's locks.
pub fn is_database(path: &Path) -> bool {
    if !path
        .metadata()
        .is_ok_and(|file| file.is_file() && file.len() >= 512)
    {
        return false;
    }
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    let Ok(connection) = Connection::open_with_flags(immutable_uri(path), flags) else {
        return false;
    };
    let fault = connection.execute_batch("PRAGMA schema_version").err();
    fault.and_then(|fault| fault.sqlite_error_code()) != Some(ErrorCode::NotADatabase)
}

impl ReadOnlyDatabase {
    pub fn open(file: DatabaseFile) -> Result<Self> {
        // In WAL mode a read-only connection leaves its log behind. Another removes it, but would also move what it
        // finds in a log or a journal into the database.
        let real = file.path.canonicalize()?;
        let has_file = |suffix: &&str| side_file(&real, suffix).exists();
        let flags = if ["-wal", "-journal"].iter().any(has_file) {
            OpenFlags::SQLITE_OPEN_READ_ONLY
        } else {
            OpenFlags::SQLITE_OPEN_READ_WRITE
        };
        let mut database = Self::guard(file.connect(flags)?, &file.monitor, None)?;
        database.file = Some(file);
        Ok(database)
    }

    pub(super) fn guard(
        mut connection: Connection,
        monitor: &Monitor,
        temporary: Option<NewFile>,
    ) -> Result<Self> {
        connection.pragma_update(None, "query_only", true)?;
        // Else a misspelled name in double quotes would pass for a string, and give a wrong answer.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
        functions::add_to(&mut connection)?;
        connection.authorizer(Some(authorize))?;
        Ok(Self {
            connection,
            monitor: monitor.clone(),
            file: None,
            _temporary: temporary,
        })
    }

    /// Fails for a statement that no database would take, so that this shows before any input is read.
    pub fn check_syntax(sql: &str) -> Result<()> {
        let empty = Self::guard(Connection::open_in_memory()?, &Monitor::default(), None)?;
        match empty.prepare(sql) {
            Err(fault) if fault.unknown_name.is_none() => Err(fault.error),
            _ => Ok(()),
        }
    }

    pub fn is_temporary(&self) -> bool {
        self.file.is_none()
    }

    pub fn begin(&self) -> Result<Transaction<'_>> {
        begin_reading(&self.connection, &self.monitor).map_err(|error| self.explain(error))
    }

    fn prepare(&self, sql: &str) -> Result<rusqlite::Statement<'_>, SqlFault> {
        let statement = self.connection.prepare(sql).map_err(SqlFault::of)?;
        // SQLite counts BEGIN and the like among the statements that only read.
        if !statement.readonly() || statement.column_count() == 0 {
            return Err(SqlFault::would_write());
        }
        if statement.parameter_count() > 0 {
            return Err(
                Error::usage("a query has no parameters; write their values into it").into(),
            );
        }
        Ok(statement)
    }

    /// The name of each column of the result, and its origin unless it is computed.
    pub fn columns(&self, sql: &str) -> Result<Vec<(String, Option<ColumnOrigin>)>, SqlFault> {
        let statement = self.prepare(sql)?;
        let raw = Statement::prepare(&self.connection, sql.to_owned())?;
        let columns = statement
            .column_names()
            .enumerate()
            .map(|(position, name)| {
                let origin = raw.origin(position);
                let origin = origin.map(|[table, column]| ColumnOrigin { table, column });
                (name.to_owned(), origin)
            });
        Ok(columns.collect())
    }

    pub fn each_row(&self, sql: &str, mut visit: impl FnMut(&[Value]) -> Result<()>) -> Result<()> {
        self.monitor.begin("querying", None);
        let mut statement = self.prepare(sql).map_err(|fault| fault.error)?;
        let width = statement.column_count();
        let mut rows = statement.raw_query();
        while let Some(row) = rows.next().map_err(|error| self.explain(error.into()))? {
            let values = (0..width).map(|column| value_of(row, column));
            visit(&values.collect::<Result<Vec<_>>>()?)?;
        }
        Ok(())
    }

    fn explain(&self, error: Error) -> Error {
        match &self.file {
            Some(file) => file.explain(error),
            None => error,
        }
    }
}

/// Refuses what takes effect as soon as it is prepared, or passes for reading.
fn authorize(context: AuthContext) -> Authorization {
    let is_among = |names: &[&str], name: &str| names.contains(&&*name.to_ascii_lowercase());
    let is_allowed = match context.action {
        AuthAction::Pragma {
            pragma_name,
            pragma_value: Some(_),
        } => is_among(&SHOWING_PRAGMAS, pragma_name),
        AuthAction::Pragma { pragma_name, .. } => !is_among(&ACTING_PRAGMAS, pragma_name),
        AuthAction::Attach { .. } => false,
        _ => true,
    };
    if is_allowed {
        Authorization::Allow
    } else {
        Authorization::Deny
    }
}
