//! A database that is loaded for one query, and then thrown away.

use rusqlite::Connection;

use super::reader::ReadOnlyDatabase;
use crate::base::error::Result;
use crate::base::monitor::Monitor;
use crate::schema::plan::Projection;
use crate::store::sqlite::begin::begin_writing;
use crate::store::sqlite::new_file::NewFile;
use crate::store::sqlite::transaction::Transaction;

const PAGE_BYTES: u32 = 16384;

pub struct TemporaryDatabase {
    connection: Connection,
    new: NewFile,
    monitor: Monitor,
    threads: usize,
}

impl TemporaryDatabase {
    pub fn new(monitor: &Monitor, threads: usize) -> Result<Self> {
        let folder = std::env::temp_dir();
        let new = NewFile::beside(&folder.join("query"), false).map_err(|error| {
            let error = error.about(folder.display());
            error.hint("a query needs a temporary file; TMPDIR names the folder for it")
        })?;
        let mut connection = new.connect(PAGE_BYTES)?;
        // Where an open file can be removed, not even a kill leaves it behind.
        let _ = std::fs::remove_file(new.temporary_path());
        let watching = monitor.clone();
        connection.progress_handler(100_000, Some(move || watching.is_cancelled()))?;
        Ok(Self {
            connection,
            new,
            monitor: monitor.clone(),
            threads,
        })
    }

    /// With a `projection` the load writes only what that has, and no list of its documents.
    pub fn begin_load(&self, projection: Option<Projection>) -> Result<Transaction<'_>> {
        let mut db = begin_writing(&self.connection, &self.monitor, self.threads)?;
        db.new_file.set(Some(self.new.file().try_clone()?));
        db.is_temporary = true;
        db.projection = projection;
        Ok(db)
    }

    pub fn into_reader(self) -> Result<ReadOnlyDatabase> {
        // The helper threads sort for GROUP BY and ORDER BY.
        let helpers = self.threads.min(8) as i64 - 1;
        self.connection.pragma_update(None, "threads", helpers)?;
        ReadOnlyDatabase::guard(self.connection, &self.monitor, Some(self.new))
    }
}
