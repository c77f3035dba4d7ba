//! Gives free pages back to the file system, and erases what deleted rows have left in the file.

use rusqlite::Connection;

use super::sql::quote;
use super::transaction::Transaction;
use crate::base::error::{Error, ErrorKind, Result};

/// Follows a commit. A failure is passed over, since the content is the same either way.
pub fn give_space_back(connection: &Connection) {
    let sql = "SELECT freelist_count > 16 + page_count / 10 FROM pragma_freelist_count, pragma_page_count";
    let is_sparse = || connection.query_row(sql, [], |row| row.get(0));
    if connection.is_autocommit() && is_sparse().unwrap_or(false) {
        let _ = vacuum(connection);
    }
}

/// Follows a commit. Deleted values linger in free pages, in the gaps of any table's pages, and in the WAL.
pub fn erase_traces(connection: &Connection) -> Result<()> {
    if !connection.is_autocommit() {
        return Ok(());
    }
    vacuum(connection).and_then(|()| empty_wal(connection)).map_err(|error| {
        let message = format!(
            "the change is committed, but the file's unused space still has the excluded or masked values: {error}"
        );
        Error::new(ErrorKind::Unfinished, message)
            .hint("a rebuild erases them, when there is room for a copy and no other connection is at work")
            .caused_by(error)
    })
}

/// `ANALYZE` keeps samples of what it indexes, such as the words in a full-text index.
pub fn forget_samples(db: &Transaction) -> Result<()> {
    if db.has_table("sqlite_stat4")? {
        let sql = "DELETE FROM main.sqlite_stat4 WHERE tbl GLOB '_denest_*' OR tbl NOT IN (
                     SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table')";
        db.run(sql, [])?;
    }
    Ok(())
}

fn empty_wal(connection: &Connection) -> Result<()> {
    let is_busy =
        connection.query_row("PRAGMA main.wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?;
    if is_busy {
        return Err(Error::database("another connection is reading"));
    }
    Ok(())
}

/// `VACUUM` numbers afresh the rows of a table that has neither a primary key nor an index, and something of the
/// user's may refer to those numbers. So each such table has an empty index meanwhile.
fn vacuum(connection: &Connection) -> Result<()> {
    let unindexed = "
        SELECT name FROM pragma_table_list t WHERE schema = 'main' AND type IN ('table', 'shadow')
          AND name NOT GLOB 'sqlite_*' AND name NOT GLOB '_denest_*'
          AND NOT EXISTS (SELECT 1 FROM pragma_table_info(t.name, 'main') WHERE pk > 0)
          AND NOT EXISTS (SELECT 1 FROM pragma_index_list(t.name, 'main'))";
    let vacuumed = for_each_name(connection, unindexed, |table| {
        let index = quote(&format!("_denest_rowids_of_{table}"));
        let table = quote(table);
        format!("CREATE INDEX main.{index} ON {table} (0 + 0) WHERE 0")
    })
    .and_then(|()| Ok(connection.execute_batch("VACUUM main")?));
    let ours = "SELECT name FROM main.sqlite_schema WHERE type = 'index' AND name GLOB '_denest_rowids_of_*'";
    let dropped = for_each_name(connection, ours, |index| {
        format!("DROP INDEX main.{}", quote(index))
    });
    vacuumed.and(dropped)
}

fn for_each_name(
    connection: &Connection,
    query: &str,
    statement: impl Fn(&str) -> String,
) -> Result<()> {
    let names: Vec<String> = connection
        .prepare(query)?
        .query_map([], |row| row.get(0))?
        .collect::<Result<_, _>>()?;
    for name in names {
        connection.execute_batch(&statement(&name))?;
    }
    Ok(())
}
