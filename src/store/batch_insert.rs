//! Inserts many rows through few statements, without copying their text.
//!
//! The writer binds tens of millions of values, so this goes to SQLite's C interface: rusqlite would
//! copy each text, and wrap each call.

use std::ffi::{CStr, CString, c_int};
use std::marker::PhantomData;
use std::ptr;

use foldhash::HashMap;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ffi};

use super::Store;
use crate::error::{Error, Result};

/// Two for each of the most tables that there can be, and some to spare.
const MOST_STATEMENTS: usize = 2100;

/// Only a `Store` owns one, so the connection outlives it.
struct Statement {
    handle: *mut ffi::sqlite3_stmt,
    connection: *mut ffi::sqlite3,
}

/// Prepared statements, by their start and their number of rows.
#[derive(Default)]
pub struct Inserts(HashMap<(String, usize), Statement>);

impl Statement {
    fn prepare(connection: &Connection, sql: String) -> Result<Self> {
        let sql = CString::new(sql).map_err(|error| Error::database(error.to_string()))?;
        // SAFETY: the handle is used only on this thread, and never closed here.
        let mut statement = Self { handle: ptr::null_mut(), connection: unsafe { connection.handle() } };
        // SAFETY: the connection is open, and the text ends in NUL.
        let code = unsafe {
            ffi::sqlite3_prepare_v2(statement.connection, sql.as_ptr(), -1, &raw mut statement.handle, ptr::null_mut())
        };
        if code == ffi::SQLITE_OK { Ok(statement) } else { Err(statement.error(code)) }
    }

    fn error(&self, code: c_int) -> Error {
        // SAFETY: the message is valid until the connection's next use, and is copied at once.
        let message = unsafe { CStr::from_ptr(ffi::sqlite3_errmsg(self.connection)) }.to_string_lossy().into_owned();
        rusqlite::Error::SqliteFailure(ffi::Error::new(code), Some(message)).into()
    }
}

impl Drop for Statement {
    fn drop(&mut self) {
        // SAFETY: the handle is null or ours, and is not used again.
        unsafe { ffi::sqlite3_finalize(self.handle) };
    }
}

/// Binds the values of one statement, in order. They must outlive `'v`, and so the whole insert.
pub struct Binder<'s, 'v> {
    statement: &'s Statement,
    position: usize,
    /// Which parameters hold something other than NULL.
    is_set: Vec<bool>,
    /// The first code other than `SQLITE_OK`.
    code: c_int,
    /// Invariant, so that `'v` cannot shrink to fit a shorter-lived value.
    values: PhantomData<*mut &'v ()>,
}

impl<'v> Binder<'_, 'v> {
    #[inline(always)]
    pub fn push(&mut self, value: ValueRef<'v>) {
        let was_set = std::mem::replace(&mut self.is_set[self.position], !matches!(value, ValueRef::Null));
        self.position += 1;
        let (handle, position) = (self.statement.handle, self.position as c_int);
        // A length past SQLite's limit is refused before any byte is read.
        let length = |bytes: &[u8]| c_int::try_from(bytes.len()).unwrap_or(c_int::MAX);
        // SAFETY: the statement is reset, and the bytes outlive this binder, which unbinds them when it is dropped.
        let code = unsafe {
            match value {
                ValueRef::Null if !was_set => return,
                ValueRef::Null => ffi::sqlite3_bind_null(handle, position),
                ValueRef::Integer(integer) => ffi::sqlite3_bind_int64(handle, position, integer),
                ValueRef::Real(real) => ffi::sqlite3_bind_double(handle, position, real),
                ValueRef::Text([]) => ffi::sqlite3_bind_text(handle, position, c"".as_ptr(), 0, ffi::SQLITE_STATIC()),
                ValueRef::Text(text) => {
                    ffi::sqlite3_bind_text(handle, position, text.as_ptr().cast(), length(text), ffi::SQLITE_STATIC())
                }
                ValueRef::Blob(blob) => {
                    ffi::sqlite3_bind_blob(handle, position, blob.as_ptr().cast(), length(blob), ffi::SQLITE_STATIC())
                }
            }
        };
        if code != ffi::SQLITE_OK && self.code == ffi::SQLITE_OK {
            self.code = code;
        }
    }

    #[inline(always)]
    pub fn push_all(&mut self, values: impl IntoIterator<Item = ValueRef<'v>>) {
        values.into_iter().for_each(|value| self.push(value));
    }

    fn execute(&mut self) -> Result<()> {
        if self.code != ffi::SQLITE_OK {
            return Err(rusqlite::Error::SqliteFailure(ffi::Error::new(self.code), None).into());
        }
        self.position = 0;
        // SAFETY: the handle is valid, and so is everything that is bound. Resetting gives the step's error, if any.
        let code = unsafe {
            ffi::sqlite3_step(self.statement.handle);
            ffi::sqlite3_reset(self.statement.handle)
        };
        if code == ffi::SQLITE_OK { Ok(()) } else { Err(self.statement.error(code)) }
    }
}

impl Drop for Binder<'_, '_> {
    fn drop(&mut self) {
        // SAFETY: the handle is valid.
        unsafe { ffi::sqlite3_clear_bindings(self.statement.handle) };
    }
}

impl Store<'_> {
    /// Runs `insert VALUES ...` for `count` rows of `width` values, which `bind` gives by row number.
    #[inline]
    pub(super) fn insert_all<'v>(
        &self,
        insert: &str,
        width: usize,
        count: usize,
        mut bind: impl FnMut(&mut Binder<'_, 'v>, usize),
    ) -> Result<()> {
        // A long statement is slow to prepare, so it must be used several times to pay.
        let many = (256 / width).clamp(1, 64);
        let in_groups = if count >= 2 * many { count - count % many } else { 0 };
        let Inserts(statements) = &mut *self.inserts.borrow_mut();
        for (rows, group) in
            [(0..in_groups, many), (in_groups..count, 1)].into_iter().filter(|(rows, _)| !rows.is_empty())
        {
            let key = (insert.to_owned(), group);
            if !statements.contains_key(&key) {
                if statements.len() == MOST_STATEMENTS {
                    statements.clear();
                }
                let one = format!("({})", vec!["?"; width].join(","));
                statements.insert(
                    key.clone(),
                    Statement::prepare(self.connection, format!("{insert} VALUES {}", vec![one; group].join(",")))?,
                );
            }
            let mut binder = Binder {
                statement: &statements[&key],
                position: 0,
                is_set: vec![false; width * group],
                code: ffi::SQLITE_OK,
                values: PhantomData,
            };
            for first in rows.step_by(group) {
                (first..first + group).for_each(|row| bind(&mut binder, row));
                binder.execute()?;
            }
        }
        Ok(())
    }

    /// After a change of schema every statement must be prepared again, and many will not be needed.
    pub(super) fn forget_statements(&self) {
        self.inserts.borrow_mut().0.clear();
        self.connection.flush_prepared_statement_cache();
    }
}
