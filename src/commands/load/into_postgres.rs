//! Loads, rebuilds and restores in a schema of a PostgreSQL database, each as one transaction.

use std::time::Duration;

use super::format::Format;
use super::gather::{dialect_in, gather, spool};
use super::options::LoadOptions;
use super::rebuild::run_rebuild;
use super::report::Report;
use super::restore::{RestoreOptions, run_restore};
use super::run::{heal, run_load};
use super::snapshots::{PendingSnapshots, Replay};
use crate::base::error::{ErrorKind, Result};
use crate::base::monitor::Monitor;
use crate::base::parallel::thread_count;
use crate::input::{Input, Sources};
use crate::schema::notes::Note;
use crate::store::catalog::{AsOf, LoadRecord};
use crate::store::postgres::connection::{PostgresAddress, is_deadlock};
use crate::store::postgres::{PostgresTransaction, begin_reading, begin_writing};
use crate::store::sql::log;

/// How many columns a table may have, until its rows fit a page. They leave room for bookkeeping and the user's own:
/// below PostgreSQL's 1,600 columns, below a page of numbers, and below a page of any values.
const COLUMN_LIMITS: [usize; 3] = [1580, 960, 300];

/// A reader may lock two tables in the other order than a load that alters them.
const MOST_DEADLOCKS: usize = 3;

pub struct PostgresDatabase {
    pub address: PostgresAddress,
    /// For each lock.
    pub wait: Duration,
    pub monitor: Monitor,
}

impl PostgresDatabase {
    pub fn begin_reading(&self) -> Result<PostgresTransaction> {
        begin_reading(&self.address, &self.monitor, self.wait)
    }

    /// Lists the sources and copies the streams, before any lock is taken.
    pub fn gather(&self, inputs: Vec<Input>, options: &LoadOptions) -> Result<Sources<'static>> {
        spool(gather(inputs, options)?, options, &|source| {
            match self.begin_reading() {
                Ok(db) => dialect_in(&db, source, options),
                Err(error) if error.kind() == ErrorKind::Locked => Err(error),
                // There is nothing to read before the first load.
                Err(_) => Ok(None),
            }
        })
    }

    pub fn run_load(&self, inputs: Vec<Input>, options: &LoadOptions) -> Result<Report> {
        let mut found = self.gather(inputs, options)?;
        self.change(thread_count(options.threads), |db| {
            if !options.snapshots {
                return logged(run_load(db, &mut found, options, heal)?, db);
            }
            let pending = PendingSnapshots::find(db, &mut found, options)?;
            Replay::new(&pending, options, true)
                .run(db, &mut found, |db, record| log::add(db, record))
        })
    }

    pub fn run_rebuild(&self, table: &str, options: &LoadOptions) -> Result<Report> {
        self.change(thread_count(options.threads), |db| {
            logged(run_rebuild(db, table, options)?, db)
        })
    }

    pub fn run_restore(&self, as_of: &AsOf, options: &RestoreOptions) -> Result<Report> {
        self.change(thread_count(options.threads), |db| {
            logged(run_restore(db, as_of, options)?, db)
        })
    }

    /// Only the server can tell whether a row fits a page, so the command starts again with fewer columns if one does not.
    fn change(
        &self,
        threads: usize,
        mut command: impl FnMut(&mut PostgresTransaction) -> Result<Report>,
    ) -> Result<Report> {
        let mut attempt = 0;
        let mut deadlocks = 0;
        let (db, mut report) = loop {
            let mut db = begin_writing(&self.address, &self.monitor, self.wait, threads)?;
            db.most_columns = COLUMN_LIMITS[attempt];
            match command(&mut db) {
                Err(_) if db.has_overflowed.get() && attempt + 1 < COLUMN_LIMITS.len() => {
                    attempt += 1
                }
                Err(error) if is_deadlock(&error) && deadlocks < MOST_DEADLOCKS => deadlocks += 1,
                result => break (db, result?),
            }
        };
        report.to = Format::Postgres;
        report
            .notes
            .retain(|note| !matches!(note, Note::LongDecimals(_)));
        if report.dry_run {
            db.roll_back()?;
        } else if report.purged_names.is_some() {
            db.commit_without_traces(&self.address)?;
        } else {
            db.commit()?;
        }
        Ok(report)
    }
}

fn logged((report, record): (Report, LoadRecord), db: &PostgresTransaction) -> Result<Report> {
    log::add(db, &record)?;
    Ok(report)
}
