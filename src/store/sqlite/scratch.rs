//! A file beside the database in which finished b-trees are built, for SQLite to copy them over.

use std::fs::File;

use super::definition::objects::Objects;
use super::new_file::NewFile;
use super::pages::PageFile;
use super::sql::quote;
use super::system::{immutable_uri, side_file, while_writing_back};
use super::transaction::Transaction;
use crate::base::error::Result;
use crate::base::monitor::Monitor;

/// SQLite attaches at most ten databases.
const MOST_DATABASES: i64 = 10;

pub struct Scratch {
    new: NewFile,
    pub objects: Objects,
    pub file: PageFile,
}

impl Scratch {
    /// A new file that has these definitions. `None` if the connection could not attach it.
    pub fn new(db: &Transaction, definitions: &[String]) -> Result<Option<Self>> {
        // It could not be detached while the caller's transaction lasts.
        let Some(beside) = db.path().filter(|_| !db.is_nested) else {
            return Ok(None);
        };
        let databases: i64 = db.one("SELECT count(*) FROM pragma_database_list", [])?;
        if databases >= MOST_DATABASES || db.one::<String>("PRAGMA main.encoding", [])? != "UTF-8" {
            return Ok(None);
        }
        let new = NewFile::beside(beside, false)?;
        let connection = new.connect(16384)?;
        let defining = Transaction::begin(&connection, &Monitor::default(), "BEGIN")?;
        connection.execute_batch(&definitions.join(";\n"))?;
        let objects = Objects::read(&defining)?;
        defining.commit()?;
        connection.close().map_err(|(_, error)| error)?;
        let file = PageFile::open(new.temporary_path())?;
        Ok(Some(Self { new, objects, file }))
    }

    /// Fills the database's tables from those of the same name and definition, once their trees are finished.
    /// SQLite then copies rows and index entries as they are, and in order. A table may have rows only if its one key is the
    /// rowid.
    pub fn copy_over(self, db: &Transaction, tables: &[&str]) -> Result<()> {
        self.file.finish()?;
        let name = format!("_denest_scratch_{}", db.attached.borrow().len());
        // On macOS, BSD and NFS, SQLite's locks would clash with the one that marks the file as in use.
        let without_locks = immutable_uri(self.new.temporary_path());
        db.run("ATTACH ? AS ?", [&without_locks, &name])?;
        // Where an open file can be removed, a kill after the commit then leaves nothing behind.
        let _ = std::fs::remove_file(self.new.temporary_path());
        db.attached.borrow_mut().push((name.clone(), self.new));
        db.monitor.begin("copying", Some(tables.len() as u64));
        let copy = || {
            for table in tables {
                db.monitor.check()?;
                let table = quote(table);
                let has_rows: bool =
                    db.one(&format!("SELECT EXISTS (SELECT 1 FROM main.{table})"), [])?;
                // OR FAIL spares SQLite a second journal, for the statement, but then it copies only into an empty table.
                let verb = if has_rows { "INSERT" } else { "INSERT OR FAIL" };
                let sql = format!("{verb} INTO main.{table} SELECT * FROM {name}.{table}");
                db.run_once(&sql)?;
                db.monitor.advance(1);
            }
            Ok(())
        };
        // Unlike the database, its journal holds no locks that closing it could drop.
        let journal = db.path().map(|path| side_file(path, "-journal"));
        match journal.and_then(|path| File::open(path).ok()) {
            Some(journal) => while_writing_back(&journal, copy),
            None => copy(),
        }
    }
}

#[cfg(target_os = "linux")]
#[cfg(test)]
mod tests {
    use std::os::fd::AsRawFd;

    use super::*;

    #[test]
    fn it_is_copied_where_our_lock_excludes_those_of_sqlite() -> Result<()> {
        let folder = tempfile::tempdir()?;
        let connection = rusqlite::Connection::open(folder.path().join("a?b#%.db"))?;
        let definition = "CREATE TABLE t (a)";
        connection.execute_batch(definition)?;
        let db = Transaction::begin(&connection, &Monitor::default(), "BEGIN IMMEDIATE")?;
        let scratch = Scratch::new(&db, &[definition.into()])?.unwrap();
        // SAFETY: zeros are a valid `flock`, which stands for the whole file, and the descriptor is open.
        let status = unsafe {
            let mut lock: libc::flock = std::mem::zeroed();
            lock.l_type = libc::F_WRLCK as _;
            libc::fcntl(scratch.new.file().as_raw_fd(), libc::F_OFD_SETLK, &lock)
        };
        assert_eq!(status, 0);
        scratch.copy_over(&db, &["t"])?;
        db.commit()
    }
}
