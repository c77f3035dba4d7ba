//! Inserts many rows through few statements, without copying their text.

use rusqlite::types::{Assign, ValueRef};
use rusqlite::{Statement, ToSql, ffi};

use super::Store;
use crate::error::Result;

/// Binds the values of one statement, in order.
pub struct Binder<'s, 'c, 'v> {
    statement: &'s mut Statement<'c>,
    position: usize,
    /// Invariant, so that nothing shorter-lived than the whole insert can be bound.
    values: std::marker::PhantomData<&'s mut &'v [u8]>,
}

struct Uncopied<'v>(&'v [u8]);

impl ToSql for Uncopied<'_> {
    #[inline]
    fn to_sql(&self, assign: Assign) -> rusqlite::Result<()> {
        // SAFETY: only `Binder::push` makes one, from text that outlives the call of `insert_all`,
        // and that call clears the statement's bindings before it returns.
        unsafe { assign.assign_text_slice(self.0, ffi::SQLITE_STATIC()) }
    }
}

impl<'v> Binder<'_, '_, 'v> {
    #[inline(always)]
    pub fn push(&mut self, value: ValueRef<'v>) -> rusqlite::Result<()> {
        self.position += 1;
        match value {
            // The bindings were cleared, so NULL is there already.
            ValueRef::Null => Ok(()),
            ValueRef::Text(text) => self.statement.raw_bind_parameter(self.position, Uncopied(text)),
            _ => self.statement.raw_bind_parameter(self.position, value),
        }
    }

    pub fn push_all(&mut self, values: impl IntoIterator<Item = ValueRef<'v>>) -> rusqlite::Result<()> {
        values.into_iter().try_for_each(|value| self.push(value))
    }
}

impl Store<'_> {
    /// Runs `insert VALUES ...` for `count` rows of `width` values, which `bind` gives by row number.
    pub(super) fn insert_all<'v>(
        &self,
        insert: &str,
        width: usize,
        count: usize,
        mut bind: impl FnMut(&mut Binder<'_, '_, 'v>, usize) -> rusqlite::Result<()>,
    ) -> Result<()> {
        // A long statement is slow to prepare, so it must be used several times to pay.
        let many = (512 / width).clamp(1, 64);
        let in_groups = if count >= 2 * many { count - count % many } else { 0 };
        for (rows, group) in [(0..in_groups, many), (in_groups..count, 1)] {
            if rows.is_empty() {
                continue;
            }
            let one = format!("({})", vec!["?"; width].join(","));
            let mut statement =
                self.connection.prepare_cached(&format!("{insert} VALUES {}", vec![one; group].join(",")))?;
            for first in rows.step_by(group) {
                let mut binder = Binder { statement: &mut statement, position: 0, values: std::marker::PhantomData };
                let done = (first..first + group)
                    .try_for_each(|row| bind(&mut binder, row))
                    .and_then(|()| statement.raw_execute());
                statement.clear_bindings();
                done?;
            }
        }
        Ok(())
    }
}
