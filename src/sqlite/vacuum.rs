//! Gives free pages back to the file system.

use rusqlite::Connection;

/// `VACUUM` numbers afresh the rows of a table that has neither a primary key nor an index, and something of the
/// user's may refer to those numbers.
const IS_WORTH_IT_AND_SAFE: &str = "
    SELECT freelist_count > 16 + page_count / 10 AND NOT EXISTS (
      SELECT 1 FROM pragma_table_list t WHERE schema = 'main' AND type != 'view' AND type != 'virtual'
        AND name NOT GLOB 'sqlite_*' AND name NOT GLOB '_denest_*'
        AND NOT EXISTS (SELECT 1 FROM pragma_table_info(t.name, 'main') WHERE pk > 0)
        AND NOT EXISTS (SELECT 1 FROM pragma_index_list(t.name, 'main')))
    FROM pragma_freelist_count, pragma_page_count";

/// Follows a commit. A failure is passed over, since the content is the same either way.
pub fn give_space_back(connection: &Connection) {
    let is_due = || {
        connection
            .query_row(IS_WORTH_IT_AND_SAFE, [], |row| row.get(0))
            .unwrap_or(false)
    };
    if connection.is_autocommit() && is_due() {
        let _ = connection.execute_batch("VACUUM main");
    }
}
