//! Builds the indexes of a large table from ids that we sort ourselves, which takes half the time of
//! `CREATE INDEX`: its sorter cannot know that the keys are hashes.
//!
//! In SQLite's file format, an index on one column is the same b-tree as a `WITHOUT ROWID` table
//! whose key is that column and the rowid. So such a table is filled in order, and its row in
//! `sqlite_schema` is then rewritten as the index's. All writing is SQLite's, inside the transaction.

use rusqlite::params;
use rusqlite::types::ValueRef;

use super::id_sort::{IdSorter, Sorted};
use super::{Store, in_main, quote, quote_all};
use crate::error::{Error, Result};
use crate::schema::ROWID;

pub struct Index {
    pub name: String,
    pub column: String,
    pub is_unique: bool,
}

impl Index {
    pub fn definition(&self, table: &str) -> String {
        let unique = if self.is_unique { "UNIQUE " } else { "" };
        format!("CREATE {unique}INDEX {} ON {} ({})", quote(&self.name), quote(table), quote(&self.column))
    }
}

/// The ids in some columns of a table, up to a rowid.
pub struct Gathered {
    pub sorters: Vec<IdSorter>,
    pub last_rowid: i64,
}

impl Store<'_> {
    /// Builds one index for each of the gathered columns.
    pub(super) fn build_presorted(
        &self,
        table: &str,
        indexes: &[Index],
        Gathered { sorters, .. }: Gathered,
    ) -> Result<()> {
        for (index, sorter) in indexes.iter().zip(sorters) {
            let name = in_main(&index.name);
            self.connection
                .execute(&format!("CREATE TABLE {name} (id, row, PRIMARY KEY (id, row)) WITHOUT ROWID"), [])?;
            let insert = format!("INSERT OR FAIL INTO {name}");
            self.each_sorted(sorter, |pairs| {
                self.monitor.check()?;
                self.monitor.advance(pairs.len() as u64);
                if index.is_unique && pairs.windows(2).any(|pair| pair[0].id == pair[1].id) {
                    return Err(Error::database(format!("UNIQUE constraint failed: {table}.{}", index.column)));
                }
                self.insert_all(&insert, 2, pairs.len(), |binder, position| {
                    binder.push(ValueRef::Text(&pairs[position].id));
                    binder.push(ValueRef::Integer(pairs[position].rowid));
                })
            })?;
        }
        self.edit_schema(|| {
            let sql =
                "UPDATE main.sqlite_schema SET (type, tbl_name, sql) = ('index', ?, ?) WHERE type = 'table' AND name = ?";
            indexes
                .iter()
                .try_for_each(|index| self.run(sql, params![table, index.definition(table), index.name]).map(drop))
        })
    }

    /// Sorts on another thread, if there is one, while this one inserts.
    fn each_sorted(&self, sorter: IdSorter, mut each: impl FnMut(&[Sorted]) -> Result<()>) -> Result<()> {
        if self.threads == 1 {
            return sorter.drain(|pairs| each(&pairs));
        }
        std::thread::scope(|scope| {
            let (sender, stretches) = std::sync::mpsc::sync_channel(2);
            let sorting =
                scope.spawn(move || sorter.drain(|pairs| sender.send(pairs).map_err(|_| Error::interrupted())));
            let inserted = stretches.into_iter().try_for_each(|pairs| each(&pairs));
            inserted.and(sorting.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    }

    /// `None` if a column holds anything but MD5 ids.
    pub(super) fn gather(&self, table: &str, columns: &[&str]) -> Result<Option<Gathered>> {
        let mut gathered = Gathered { sorters: columns.iter().map(|_| IdSorter::default()).collect(), last_rowid: 0 };
        let sql =
            format!("SELECT {ROWID}, {} FROM {} ORDER BY {ROWID}", quote_all(columns.iter().copied()), in_main(table));
        let mut statement = self.connection.prepare(&sql)?;
        let mut rows = statement.raw_query();
        while let Some(row) = rows.next()? {
            gathered.last_rowid = row.get(0)?;
            for (sorter, column) in gathered.sorters.iter_mut().zip(1..) {
                match row.get_ref(column)? {
                    ValueRef::Text(id) if sorter.add(id, gathered.last_rowid)? => {}
                    _ => return Ok(None),
                }
            }
        }
        Ok(Some(gathered))
    }
}
