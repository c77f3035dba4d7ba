//! What `--ids integer` must remember: which shared row has which content.

use rusqlite::params;

use crate::base::error::Result;
use crate::rows::destructurer::SharedKey;
use crate::schema::plan::Table;
use crate::store::catalog::RootId;
use crate::store::sql::roots::FIRST_USER_NUMBER;
use crate::store::sqlite::sql::in_main;
use crate::store::sqlite::transaction::Transaction;

const USER_NUMBERS_A_TABLE: i64 = 1_000_000_000;

/// SQLite would give a row of the user's the number after the last of its table, which a row of another table has. So
/// each new table's sequence starts in a range of its own.
pub fn reserve_user_range(db: &Transaction, table: &Table) -> Result<()> {
    let sql = "INSERT INTO main.sqlite_sequence SELECT ?1, ifnull(max(seq) + ?3, ?2)
               FROM main.sqlite_sequence WHERE seq BETWEEN ?2 AND 8 * ?2";
    db.run(
        sql,
        params![table.name, FIRST_USER_NUMBER, USER_NUMBERS_A_TABLE],
    )
}

/// The digest without its padding.
fn stored_hash(key: &SharedKey) -> &[u8] {
    key.digest.strip_suffix(&[0; 16]).unwrap_or(&key.digest)
}

/// The number of the row of `table` that has this content, if the row is there.
pub fn find_shared(
    db: &Transaction,
    root: RootId,
    table: &Table,
    key: &SharedKey,
) -> Result<Option<i64>> {
    let sql = format!(
        "SELECT max(listed.row) FROM main._denest_shared AS listed INDEXED BY _denest_shared_by_hash
         WHERE listed.hash = ? AND listed.root = ? AND EXISTS (SELECT 1 FROM {} AS this WHERE this.__id__ = listed.row)",
        in_main(&table.name)
    );
    db.one(&sql, params![stored_hash(key), root])
}

pub fn add_shared(db: &Transaction, root: RootId, key: &SharedKey, number: i64) -> Result<()> {
    let sql = "INSERT INTO main._denest_shared VALUES (?, ?, ?)";
    db.run(sql, params![root, number, stored_hash(key)])
}

pub fn forget_shared(db: &Transaction, root: RootId, number: i64) -> Result<()> {
    let sql = "DELETE FROM main._denest_shared WHERE root = ? AND row = ?";
    db.run(sql, params![root, number])
}

/// Forgets the shared rows that none of these tables has.
pub fn keep_only_shared<'t>(
    db: &Transaction,
    root: RootId,
    tables: impl Iterator<Item = &'t Table>,
) -> Result<()> {
    let mut sql = String::from("DELETE FROM main._denest_shared AS listed WHERE root = ?");
    for table in tables {
        let table = in_main(&table.name);
        sql += &format!(
            " AND NOT EXISTS (SELECT 1 FROM {table} AS this WHERE this.__id__ = listed.row)"
        );
    }
    db.run(&sql, [root])
}
