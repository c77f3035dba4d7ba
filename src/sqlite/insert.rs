//! Inserts many rows through few statements, without copying their text.
//!
//! The writer binds tens of millions of values, so this goes to SQLite's C interface: rusqlite would
//! copy each text, and wrap each call.

use std::ffi::{CStr, CString, c_int};
use std::marker::PhantomData;
use std::ptr;

use foldhash::HashMap;
use rusqlite::{Connection, ffi};

use crate::error::{Error, Result};
use crate::value::Value;

/// Two for each of the most tables that there can be, and some to spare.
const MOST_STATEMENTS: usize = 2100;

/// Only a `Transaction` owns one, so the connection outlives it.
struct Statement {
    handle: *mut ffi::sqlite3_stmt,
    connection: *mut ffi::sqlite3,
}

/// Prepared statements, by their text and their number of rows.
#[derive(Default)]
pub struct Inserts(HashMap<(String, usize), Statement>);

impl Statement {
    fn prepare(connection: &Connection, sql: String) -> Result<Self> {
        let sql = CString::new(sql).map_err(|error| Error::database(error.to_string()))?;
        // SAFETY: the handle is used only on this thread, and never closed here.
        let mut statement = Self {
            handle: ptr::null_mut(),
            connection: unsafe { connection.handle() },
        };
        // SAFETY: the connection is open, and the text ends in NUL.
        let code = unsafe {
            ffi::sqlite3_prepare_v2(
                statement.connection,
                sql.as_ptr(),
                -1,
                &raw mut statement.handle,
                ptr::null_mut(),
            )
        };
        if code == ffi::SQLITE_OK {
            Ok(statement)
        } else {
            Err(statement.error(code))
        }
    }

    fn error(&self, code: c_int) -> Error {
        // SAFETY: the message is valid until the connection's next use, and is copied at once.
        let message = unsafe { CStr::from_ptr(ffi::sqlite3_errmsg(self.connection)) }
            .to_string_lossy()
            .into_owned();
        rusqlite::Error::SqliteFailure(ffi::Error::new(code), Some(message)).into()
    }
}

impl Drop for Statement {
    fn drop(&mut self) {
        // SAFETY: the handle is null or ours, and is not used again.
        unsafe { ffi::sqlite3_finalize(self.handle) };
    }
}

/// Binds the values of one row. They must outlive `'v`, and so the whole insert. What is not bound is NULL.
pub struct Binder<'s, 'v> {
    statement: &'s Statement,
    /// The number of the row's first parameter.
    first: usize,
    /// The first code other than `SQLITE_OK`.
    code: c_int,
    /// Invariant, so that `'v` cannot shrink to fit a shorter-lived value.
    values: PhantomData<*mut &'v ()>,
}

impl<'v> Binder<'_, 'v> {
    #[inline(always)]
    pub fn set(&mut self, column: usize, value: Value<'v>) {
        let handle = self.statement.handle;
        let position = (self.first + column) as c_int;
        // A length past SQLite's limit is refused before any byte is read.
        let length = |bytes: &[u8]| c_int::try_from(bytes.len()).unwrap_or(c_int::MAX);
        // SAFETY: the statement is reset, and the bytes outlive this binder, which unbinds them when it is dropped.
        let code = unsafe {
            match value {
                Value::Null => return,
                Value::Integer(integer) => ffi::sqlite3_bind_int64(handle, position, integer),
                Value::Real(real) => ffi::sqlite3_bind_double(handle, position, real),
                Value::Text([]) => {
                    ffi::sqlite3_bind_text(handle, position, c"".as_ptr(), 0, ffi::SQLITE_STATIC())
                }
                Value::Text(text) => ffi::sqlite3_bind_text(
                    handle,
                    position,
                    text.as_ptr().cast(),
                    length(text),
                    ffi::SQLITE_STATIC(),
                ),
                Value::Blob(blob) => ffi::sqlite3_bind_blob(
                    handle,
                    position,
                    blob.as_ptr().cast(),
                    length(blob),
                    ffi::SQLITE_STATIC(),
                ),
            }
        };
        if self.code == ffi::SQLITE_OK {
            self.code = code;
        }
    }

    #[inline(always)]
    pub fn set_all(&mut self, values: &[Value<'v>]) {
        for (column, &value) in values.iter().enumerate() {
            self.set(column, value);
        }
    }

    fn execute(&mut self) -> Result<()> {
        if self.code != ffi::SQLITE_OK {
            return Err(rusqlite::Error::SqliteFailure(ffi::Error::new(self.code), None).into());
        }
        // SAFETY: the handle is valid, and so is everything that is bound. Resetting gives the step's error, if any.
        let code = unsafe {
            ffi::sqlite3_step(self.statement.handle);
            ffi::sqlite3_reset(self.statement.handle)
        };
        if code == ffi::SQLITE_OK {
            Ok(())
        } else {
            Err(self.statement.error(code))
        }
    }
}

impl Drop for Binder<'_, '_> {
    fn drop(&mut self) {
        // SAFETY: the handle is valid.
        unsafe { ffi::sqlite3_clear_bindings(self.statement.handle) };
    }
}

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
                let mut binder = Binder {
                    statement,
                    first: 1,
                    code: ffi::SQLITE_OK,
                    values: PhantomData,
                };
                for item in group {
                    bind(&mut binder, item);
                    binder.first += width;
                }
                binder.execute()?;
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
