//! Inserts many rows through few statements.

use std::cell::RefCell;

use foldhash::HashMap;
use rusqlite::Connection;

use super::statement::{Binder, Statement};
use crate::base::error::Result;

/// Two for each of the most tables that there can be, and some to spare.
const MOST_STATEMENTS: usize = 2100;

/// An `INSERT` with `?ROWS` where its values go, and the number of values in a row.
#[derive(Clone, Copy)]
pub struct Insert<'a>(pub &'a str, pub usize);

/// Lends prepared inserts. A `Transaction` holds it as a trait object, whose lifetime can be shortened where that of
/// a `RefCell` of statements cannot.
pub(super) trait InsertCache {
    fn lend(
        &self,
        insert: Insert,
        rows: usize,
        run: &mut dyn FnMut(&mut Statement) -> Result<()>,
    ) -> Result<()>;

    fn clear(&self);
}

/// Inserts a row for each item, in order.
#[inline]
pub(super) fn insert_all<'v, T>(
    cache: &dyn InsertCache,
    insert: Insert,
    items: &'v [T],
    mut bind: impl FnMut(&mut Binder<'_, 'v>, &'v T),
) -> Result<()> {
    let width = insert.1;
    // A long statement is slow to prepare, so it must be used several times to pay.
    let many = (256 / width).clamp(1, 64);
    let in_groups = if items.len() >= 2 * many {
        items.len() - items.len() % many
    } else {
        0
    };
    for (items, group_size) in [(&items[..in_groups], many), (&items[in_groups..], 1)] {
        if items.is_empty() {
            continue;
        }
        cache.lend(insert, group_size, &mut |statement| {
            for group in items.chunks(group_size) {
                let mut binder = Binder::new(statement);
                for item in group {
                    bind(&mut binder, item);
                    binder.skip(width);
                }
                binder.run(|_| Ok(true))?;
            }
            Ok(())
        })?;
    }
    Ok(())
}

pub(super) struct Inserts<'c> {
    pub connection: &'c Connection,
    /// By their text and their number of rows.
    pub prepared: RefCell<HashMap<(String, usize), Statement<'c>>>,
}

impl InsertCache for Inserts<'_> {
    fn lend(
        &self,
        Insert(sql, width): Insert,
        rows: usize,
        run: &mut dyn FnMut(&mut Statement) -> Result<()>,
    ) -> Result<()> {
        let mut prepared = self.prepared.borrow_mut();
        let key = (sql.to_owned(), rows);
        if let Some(statement) = prepared.get_mut(&key) {
            return run(statement);
        }
        if prepared.len() == MOST_STATEMENTS {
            prepared.clear();
        }
        // The last mark, since a name before it may be anything.
        let (head, tail) = sql.rsplit_once("?ROWS").unwrap_or((sql, ""));
        let row = format!("({})", vec!["?"; width].join(","));
        let sql = format!("{head}VALUES {}{tail}", vec![row; rows].join(","));
        let statement = Statement::prepare(self.connection, sql)?;
        run(prepared.entry(key).or_insert(statement))
    }

    fn clear(&self) {
        self.prepared.borrow_mut().clear();
    }
}
