//! One transaction on a connection that may be the caller's.

use std::cell::RefCell;
use std::path::Path;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, Params, Row};

use super::batch_insert::Inserts;
use super::migrate;
use super::system::file_identity;
use crate::error::{Error, Result};
use crate::monitor::Monitor;
use crate::schema::Namespace;

/// Rows are written table by table, and declared types are changed in the schema's text.
const SWITCHED_OFF: [DbConfig; 2] = [DbConfig::SQLITE_DBCONFIG_ENABLE_FKEY, DbConfig::SQLITE_DBCONFIG_DEFENSIVE];

/// An open transaction. Dropping it rolls back, and leaves the connection's settings as they were.
pub struct Store<'c> {
    pub(super) connection: &'c Connection,
    pub(super) names: RefCell<Namespace>,
    pub(super) inserts: RefCell<Inserts>,
    pub(super) threads: usize,
    pub monitor: Monitor,
    pub(super) has_catalog: bool,
    is_nested: bool,
    is_open: bool,
    configs: Vec<(DbConfig, bool)>,
    pragmas: Vec<(&'static str, i64)>,
}

impl<'c> Store<'c> {
    fn begin(connection: &'c Connection, monitor: &Monitor, statement: &str) -> Result<Self> {
        let is_nested = !connection.is_autocommit();
        connection.execute_batch(if is_nested { "SAVEPOINT denest" } else { statement })?;
        let (names, monitor) = (RefCell::default(), monitor.clone());
        Ok(Self {
            connection,
            names,
            monitor,
            inserts: RefCell::default(),
            threads: 1,
            has_catalog: true,
            is_nested,
            is_open: true,
            configs: Vec::new(),
            pragmas: Vec::new(),
        })
    }

    /// A consistent snapshot.
    pub fn read(connection: &'c Connection, monitor: &Monitor) -> Result<Self> {
        let mut store = Self::begin(connection, monitor, "BEGIN")?;
        store.has_catalog = migrate::version(connection)? > 0;
        Ok(store)
    }

    /// Takes the write lock, and brings the catalog to the current format.
    pub fn write(connection: &'c Connection, monitor: &Monitor, threads: usize) -> Result<Self> {
        let mut store = Self::begin(connection, monitor, "BEGIN IMMEDIATE")?;
        for config in SWITCHED_OFF {
            store.configs.push((config, connection.db_config(config)?));
            connection.set_db_config(config, false)?;
        }
        for pragma in ["cache_size", "threads"] {
            store.pragmas.push((pragma, store.one(&format!("PRAGMA {pragma}"), [])?));
        }
        connection.pragma_update(None, "threads", threads.min(8) as i64)?;
        store.threads = threads;
        migrate::upgrade(connection)?;
        store.read_names()?;
        Ok(store)
    }

    /// Finds the names that are taken: by anything in the database, or by a table of ours that is missing.
    pub(super) fn read_names(&self) -> Result<()> {
        let mut names = Namespace::default();
        let sql = "SELECT name, type = 'table' FROM main.sqlite_schema UNION SELECT name, 1 FROM main._denest_tables";
        for (name, is_table) in self.all(sql, [], |row| Ok((row.get::<_, String>(0)?, row.get::<_, bool>(1)?)))? {
            names.reserve(&name);
            names.table_count += usize::from(is_table);
        }
        self.names.replace(names);
        Ok(())
    }

    /// The database's file, unless it is in memory or temporary.
    pub fn path(&self) -> Option<&Path> {
        self.connection.path().filter(|path| !path.is_empty()).map(Path::new)
    }

    /// Fails if one of these files is the database. Opening and closing it would drop the process's locks on it.
    pub fn refuse_as_input<'p>(&self, inputs: impl Iterator<Item = &'p Path>) -> Result<()> {
        let Some(database) = self.path() else { return Ok(()) };
        let ours = ["", "-shm"].map(|suffix| file_identity(format!("{}{suffix}", database.display()).as_ref()));
        for input in inputs {
            if file_identity(input).is_some_and(|input| ours.contains(&Some(input))) {
                let cause = "this is the SQLite database itself; read its rows with --from-table or --query";
                return Err(Error::input(cause).about(input.display()));
            }
        }
        Ok(())
    }

    pub(super) fn set_cache(&self, megabytes: i64) -> Result<()> {
        Ok(self.connection.pragma_update(None, "cache_size", -1024 * megabytes)?)
    }

    pub fn commit(mut self) -> Result<()> {
        self.monitor.check()?;
        self.monitor.begin("committing", None);
        self.connection.execute_batch(if self.is_nested { "RELEASE denest" } else { "COMMIT" })?;
        self.is_open = false;
        Ok(())
    }

    pub(super) fn run(&self, sql: &str, parameters: impl Params) -> Result<usize> {
        Ok(self.connection.prepare_cached(sql)?.execute(parameters)?)
    }

    pub(super) fn one<T: rusqlite::types::FromSql>(&self, sql: &str, parameters: impl Params) -> Result<T> {
        Ok(self.connection.prepare_cached(sql)?.query_row(parameters, |row| row.get(0))?)
    }

    pub(super) fn all<T>(
        &self,
        sql: &str,
        parameters: impl Params,
        read: impl FnMut(&Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.connection.prepare_cached(sql)?.query_and_then(parameters, read)?.collect()
    }

    /// The first column of every row.
    pub(super) fn column<T: rusqlite::types::FromSql>(&self, sql: &str, parameters: impl Params) -> Result<Vec<T>> {
        self.all(sql, parameters, |row| Ok(row.get(0)?))
    }
}

/// Failures are passed over: SQLite may have rolled back by itself, and if it cannot now, the
/// journal makes the next connection do it.
pub(super) fn roll_back(connection: &Connection, statement: &str) {
    let _ = connection.execute_batch(statement);
    // After an I/O error, it is the next read that plays the journal back.
    let _ = connection.execute_batch("SELECT count(*) FROM main.sqlite_schema");
}

impl Drop for Store<'_> {
    fn drop(&mut self) {
        if self.is_open {
            roll_back(self.connection, if self.is_nested { "ROLLBACK TO denest; RELEASE denest" } else { "ROLLBACK" });
        }
        for &(config, value) in &self.configs {
            let _ = self.connection.set_db_config(config, value);
        }
        for &(pragma, value) in &self.pragmas {
            let _ = self.connection.pragma_update(None, pragma, value);
        }
    }
}
