//! Inserts many rows through few statements.

use foldhash::HashMap;
use rusqlite::Connection;

use super::statement::{Binder, Statement};
use crate::base::error::Result;

/// Two for each of the most tables that there can be, and some to spare.
const MOST_STATEMENTS: usize = 2100;

/// Prepared statements, by their text and their number of rows.
#[derive(Default)]
pub struct Inserts(HashMap<(String, usize), Statement>);

/// An `INSERT` with `?ROWS` where its values go, and the number of values in a row.
#[derive(Clone, Copy)]
pub struct Insert<'a>(pub &'a str, pub usize);

impl Inserts {
    /// Inserts a row for each item, in order.
    #[inline]
    pub fn run<'v, T>(
        &mut self,
        connection: &Connection,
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
            let statement = self.statement(connection, insert, group_size)?;
            for group in items.chunks(group_size) {
                let mut binder = Binder::new(statement);
                for item in group {
                    bind(&mut binder, item);
                    binder.skip(width);
                }
                binder.run(|_| Ok(true))?;
            }
        }
        Ok(())
    }

    fn statement(
        &mut self,
        connection: &Connection,
        Insert(sql, width): Insert,
        rows: usize,
    ) -> Result<&Statement> {
        let key = (sql.to_owned(), rows);
        if !self.0.contains_key(&key) {
            if self.0.len() == MOST_STATEMENTS {
                self.clear();
            }
            // The last mark, since a name before it may be anything.
            let (head, tail) = sql.rsplit_once("?ROWS").unwrap_or((sql, ""));
            let row = format!("({})", vec!["?"; width].join(","));
            let statement = Statement::prepare(
                connection,
                format!("{head}VALUES {}{tail}", vec![row; rows].join(",")),
            )?;
            self.0.insert(key.clone(), statement);
        }
        Ok(&self.0[&key])
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}
