//! One transaction on a connection that may be the caller's.

use std::cell::{Cell, RefCell};
use std::fs::File;
use std::path::Path;

use foldhash::HashMap;
use rusqlite::config::DbConfig;
use rusqlite::types::FromSql;
use rusqlite::{Connection, Params, Row};

use super::insert::{Insert, InsertCache, Inserts, insert_all};
use super::new_file::NewFile;
use super::sql::in_main;
use super::statement::Binder;
use crate::base::error::Result;
use crate::base::monitor::Monitor;
use crate::schema::plan::Projection;
use crate::store::sql::interface::CatalogCaches;

/// Rows are written table by table, and declared types are changed in the schema's text.
const SWITCHED_OFF: [DbConfig; 2] = [
    DbConfig::SQLITE_DBCONFIG_ENABLE_FKEY,
    DbConfig::SQLITE_DBCONFIG_DEFENSIVE,
];

/// An open transaction. Dropping it rolls back, and leaves the connection's settings as they were.
pub struct Transaction<'c> {
    pub(super) connection: &'c Connection,
    pub monitor: Monitor,
    /// The catalog's version; 0 if there is none.
    pub(super) format: usize,
    inserts: Box<dyn InsertCache + 'c>,
    /// The scratch files that are attached, each with its name there. They can be detached only at the end.
    pub(super) attached: RefCell<Vec<(String, NewFile)>>,
    /// By name, a query for the rows of each table that the user has dropped or taken a column from.
    pub(super) stand_ins: RefCell<HashMap<String, String>>,
    pub(super) caches: CatalogCaches,
    /// Set while the database is empty, and is this file with no name of its own yet. Nobody else can have it open.
    pub new_file: Cell<Option<File>>,
    /// It is loaded once, for one query.
    pub(super) is_temporary: bool,
    /// What that query can read, unless it may read everything.
    pub(super) projection: Option<Projection>,
    pub(super) threads: usize,
    pub(super) is_nested: bool,
    is_open: bool,
    configs: Vec<(DbConfig, bool)>,
    pragmas: Vec<(&'static str, i64)>,
}

/// The database's file, unless it is in memory or temporary.
pub fn path_of(connection: &Connection) -> Option<&Path> {
    connection
        .path()
        .filter(|path| !path.is_empty())
        .map(Path::new)
}

impl<'c> Transaction<'c> {
    pub(super) fn begin(
        connection: &'c Connection,
        monitor: &Monitor,
        statement: &str,
    ) -> Result<Self> {
        let is_nested = !connection.is_autocommit();
        connection.execute_batch(if is_nested {
            "SAVEPOINT denest"
        } else {
            statement
        })?;
        Ok(Self {
            connection,
            monitor: monitor.clone(),
            format: 0,
            inserts: Box::new(Inserts {
                connection,
                prepared: RefCell::default(),
            }),
            attached: RefCell::default(),
            stand_ins: RefCell::default(),
            caches: CatalogCaches::default(),
            new_file: Cell::default(),
            is_temporary: false,
            projection: None,
            threads: 1,
            is_nested,
            is_open: true,
            configs: Vec::new(),
            pragmas: Vec::new(),
        })
    }

    pub(super) fn configure_for_writing(&mut self, threads: usize) -> Result<()> {
        self.threads = threads;
        for config in SWITCHED_OFF {
            self.configs
                .push((config, self.connection.db_config(config)?));
            self.connection.set_db_config(config, false)?;
        }
        for pragma in ["cache_size", "threads"] {
            self.pragmas
                .push((pragma, self.one(&format!("PRAGMA {pragma}"), [])?));
        }
        self.set_pragma("threads", threads.min(8) as i64)
    }

    pub fn used_bytes(&self) -> Result<u64> {
        let pragma = |name| self.one::<i64>(&format!("PRAGMA main.{name}"), []);
        let pages = pragma("page_count")? - pragma("freelist_count")?;
        Ok((pages * pragma("page_size")?) as u64)
    }

    pub fn commit(mut self) -> Result<()> {
        self.monitor.check()?;
        self.monitor.begin("committing", None);
        self.connection.execute_batch(if self.is_nested {
            "RELEASE denest"
        } else {
            "COMMIT"
        })?;
        self.is_open = false;
        Ok(())
    }

    pub fn path(&self) -> Option<&Path> {
        path_of(self.connection).filter(|_| !self.is_temporary)
    }

    pub(super) fn has_table(&self, name: &str) -> Result<bool> {
        let sql =
            "SELECT EXISTS (SELECT 1 FROM main.sqlite_schema WHERE type = 'table' AND name = ?)";
        self.one(sql, [name])
    }

    /// What follows `FROM` to read one of our tables.
    pub(super) fn rows_of(&self, table: &str) -> String {
        let stand_in = self.stand_ins.borrow().get(table).cloned();
        stand_in.unwrap_or_else(|| in_main(table))
    }

    pub(super) fn set_cache(&self, megabytes: i64) -> Result<()> {
        self.set_pragma("cache_size", -1024 * megabytes)
    }

    pub(super) fn run(&self, sql: &str, parameters: impl Params) -> Result<()> {
        self.connection.prepare_cached(sql)?.execute(parameters)?;
        Ok(())
    }

    /// Runs a statement that is not worth keeping prepared, such as a change of schema.
    pub(super) fn run_once(&self, sql: &str) -> Result<()> {
        self.connection.execute(sql, [])?;
        Ok(())
    }

    pub(super) fn set_pragma(&self, name: &str, value: i64) -> Result<()> {
        Ok(self.connection.pragma_update(None, name, value)?)
    }

    /// For a change that leaves every document as it is, so that the user's triggers have nothing to hear of.
    pub(super) fn run_without_triggers(&self, sql: &str, parameters: impl Params) -> Result<()> {
        let triggers = DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER;
        let had_triggers = self.connection.db_config(triggers)?;
        self.connection.set_db_config(triggers, false)?;
        let changed = self.run(sql, parameters);
        self.connection.set_db_config(triggers, had_triggers)?;
        changed
    }

    pub(super) fn one<T: FromSql>(&self, sql: &str, parameters: impl Params) -> Result<T> {
        let mut statement = self.connection.prepare_cached(sql)?;
        Ok(statement.query_row(parameters, |row| row.get(0))?)
    }

    pub(super) fn all<T>(
        &self,
        sql: &str,
        parameters: impl Params,
        read: impl FnMut(&Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut statement = self.connection.prepare_cached(sql)?;
        statement.query_and_then(parameters, read)?.collect()
    }

    pub(super) fn each(
        &self,
        sql: &str,
        parameters: impl Params,
        visit: impl FnMut(&Row) -> Result<()>,
    ) -> Result<()> {
        // A `Vec<()>` takes no memory.
        self.all(sql, parameters, visit).map(drop)
    }

    /// Every row as a tuple.
    pub(super) fn tuples<T>(&self, sql: &str, parameters: impl Params) -> Result<Vec<T>>
    where
        T: for<'r> TryFrom<&'r Row<'r>, Error = rusqlite::Error>,
    {
        self.all(sql, parameters, |row| Ok(row.try_into()?))
    }

    /// The first column of every row.
    pub(super) fn column<T: FromSql>(&self, sql: &str, parameters: impl Params) -> Result<Vec<T>> {
        self.all(sql, parameters, |row| Ok(row.get(0)?))
    }

    /// Inserts a row for each item, in order.
    #[inline]
    pub(super) fn insert<'v, T>(
        &self,
        insert: Insert,
        items: &'v [T],
        bind: impl FnMut(&mut Binder<'_, 'v>, &'v T),
    ) -> Result<()> {
        insert_all(&*self.inserts, insert, items, bind)
    }

    /// After a change of schema every statement must be prepared again, and many will not be needed.
    pub(super) fn forget_statements(&self) {
        self.inserts.clear();
        self.connection.flush_prepared_statement_cache();
    }
}

/// Failures are passed over: SQLite may have rolled back by itself, and if it cannot now, the journal makes the
/// next connection do it.
impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        if self.is_open {
            let _ = self.connection.execute_batch(if self.is_nested {
                "ROLLBACK TO denest; RELEASE denest"
            } else {
                "ROLLBACK"
            });
            // After an I/O error, it is the next read that plays the journal back.
            let _ = self
                .connection
                .execute_batch("SELECT count(*) FROM main.sqlite_schema");
        }
        for (name, _file) in self.attached.take() {
            let _ = self.connection.execute_batch(&format!("DETACH {name}"));
        }
        for &(config, value) in &self.configs {
            let _ = self.connection.set_db_config(config, value);
        }
        for &(pragma, value) in &self.pragmas {
            let _ = self.set_pragma(pragma, value);
        }
    }
}
