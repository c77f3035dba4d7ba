//! A database for the page writer to fill, and SQLite's opinion of the result.

use std::path::PathBuf;
use std::process::Command;

use rusqlite::Connection;
use rusqlite::types::Value as Owned;
use tempfile::TempDir;

use super::super::PageFile;

pub struct Database {
    pub connection: Connection,
    pub path: PathBuf,
    _folder: TempDir,
}

impl Database {
    pub fn new(page_size: usize, schema: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("pages.db");
        let connection = Connection::open(&path).unwrap();
        connection
            .execute_batch(&format!(
                "PRAGMA page_size = {page_size}; PRAGMA synchronous = OFF; {schema}"
            ))
            .unwrap();
        Self {
            connection,
            path,
            _folder: folder,
        }
    }

    pub fn pages(&self) -> PageFile {
        PageFile::open(&self.path).unwrap()
    }

    pub fn root(&self, name: &str) -> u32 {
        self.connection
            .query_row(
                "SELECT rootpage FROM sqlite_schema WHERE name = ?",
                [name],
                |row| row.get(0),
            )
            .unwrap()
    }

    pub fn number(&self, query: &str) -> i64 {
        self.connection
            .query_row(query, [], |row| row.get(0))
            .unwrap()
    }

    pub fn rows(&self, query: &str) -> Vec<Vec<Owned>> {
        let mut statement = self.connection.prepare(query).unwrap();
        let width = statement.column_count();
        let rows = statement
            .query_map([], |row| (0..width).map(|column| row.get(column)).collect())
            .unwrap();
        rows.map(Result::unwrap).collect()
    }

    /// This also finds unused pages, and any index that differs from its table.
    pub fn assert_sound(&self) {
        assert_eq!(
            self.rows("PRAGMA integrity_check"),
            [[Owned::Text("ok".into())]]
        );
        let shell = Command::new("sqlite3")
            .arg(&self.path)
            .arg("PRAGMA integrity_check")
            .output()
            .unwrap();
        assert_eq!(String::from_utf8_lossy(&shell.stdout).trim(), "ok");
    }
}
