//! Statements through SQLite's C interface. Tens of millions of values pass here, and rusqlite would copy each text
//! and wrap each call.

use std::ffi::{CStr, CString, c_char, c_int};
use std::marker::PhantomData;
use std::ptr;

use rusqlite::{Connection, ffi};

use crate::base::error::{Error, Result};
use crate::base::value::Value;

pub(super) struct Statement<'c> {
    handle: *mut ffi::sqlite3_stmt,
    connection: &'c Connection,
}

impl<'c> Statement<'c> {
    pub(super) fn prepare(connection: &'c Connection, sql: String) -> Result<Self> {
        let sql = CString::new(sql)
            .map_err(|error| Error::database("a name holds a NUL").caused_by(error))?;
        let mut statement = Self {
            handle: ptr::null_mut(),
            connection,
        };
        // SAFETY: the connection is open, and the text ends in NUL.
        let code = unsafe {
            ffi::sqlite3_prepare_v2(
                connection.handle(),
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

    /// The table and column that a column of the result shows, unless it is computed.
    pub(super) fn origin(&self, column: usize) -> Option<[String; 2]> {
        let name = |of: unsafe extern "C" fn(*mut ffi::sqlite3_stmt, c_int) -> *const c_char| {
            // SAFETY: the handle is ours. The name is null, or valid until the next such call, and is copied at once.
            unsafe {
                let name = of(self.handle, column as c_int);
                (!name.is_null()).then(|| CStr::from_ptr(name).to_string_lossy().into_owned())
            }
        };
        Some([
            name(ffi::sqlite3_column_table_name)?,
            name(ffi::sqlite3_column_origin_name)?,
        ])
    }

    fn error(&self, code: c_int) -> Error {
        // SAFETY: the message is valid until the connection's next use, and is copied at once.
        let message = unsafe { CStr::from_ptr(ffi::sqlite3_errmsg(self.connection.handle())) }
            .to_string_lossy()
            .into_owned();
        rusqlite::Error::SqliteFailure(ffi::Error::new(code), Some(message)).into()
    }
}

impl Drop for Statement<'_> {
    fn drop(&mut self) {
        // SAFETY: the handle is null or ours, and is not used again.
        unsafe { ffi::sqlite3_finalize(self.handle) };
    }
}

/// Binds the values of one row. They must outlive `'v`, and so the whole insert. What is not bound is NULL.
pub struct Binder<'s, 'v> {
    statement: &'s Statement<'s>,
    /// The number of the row's first parameter.
    first: usize,
    /// The first code other than `SQLITE_OK`.
    code: c_int,
    /// Invariant, so that `'v` cannot shrink to fit a shorter-lived value.
    values: PhantomData<*mut &'v ()>,
}

impl<'s, 'v> Binder<'s, 'v> {
    /// The borrow is exclusive, since a second binder would reset the statement under this one's rows.
    pub(super) fn new(statement: &'s mut Statement<'_>) -> Self {
        Self {
            statement,
            first: 1,
            code: ffi::SQLITE_OK,
            values: PhantomData,
        }
    }

    /// Goes on to the next row of a statement that has several.
    #[inline]
    pub(super) fn skip(&mut self, width: usize) {
        self.first += width;
    }

    #[inline(always)]
    pub fn set(&mut self, column: usize, value: Value<'v>) {
        let handle = self.statement.handle;
        let position = (self.first + column) as c_int;
        // A length past SQLite's limit is refused before any byte is read.
        let length = |bytes: &[u8]| c_int::try_from(bytes.len()).unwrap_or(c_int::MAX);
        let borrowed = ffi::SQLITE_STATIC();
        // SAFETY: the statement is reset, and the bytes outlive this binder, which unbinds them when it is dropped.
        let code = unsafe {
            match value {
                Value::Null => return,
                Value::Integer(integer) => ffi::sqlite3_bind_int64(handle, position, integer),
                Value::Real(real) => ffi::sqlite3_bind_double(handle, position, real),
                Value::Text([]) => {
                    ffi::sqlite3_bind_text(handle, position, c"".as_ptr(), 0, borrowed)
                }
                Value::Text(text) => {
                    let start = text.as_ptr().cast();
                    ffi::sqlite3_bind_text(handle, position, start, length(text), borrowed)
                }
                Value::Blob(blob) => {
                    let start = blob.as_ptr().cast();
                    ffi::sqlite3_bind_blob(handle, position, start, length(blob), borrowed)
                }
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

    /// Runs the statement, and calls `visit` with each row that it gives until that returns false.
    #[inline]
    pub(super) fn run(self, mut visit: impl FnMut(&ResultRow) -> Result<bool>) -> Result<()> {
        if self.code != ffi::SQLITE_OK {
            return Err(rusqlite::Error::SqliteFailure(ffi::Error::new(self.code), None).into());
        }
        loop {
            // SAFETY: the handle is valid, and so is everything that is bound.
            match unsafe { ffi::sqlite3_step(self.statement.handle) } {
                ffi::SQLITE_ROW if visit(&ResultRow(self.statement))? => {}
                ffi::SQLITE_ROW | ffi::SQLITE_DONE => return Ok(()),
                code => return Err(self.statement.error(code)),
            }
        }
    }
}

impl Drop for Binder<'_, '_> {
    fn drop(&mut self) {
        // SAFETY: the handle is valid.
        unsafe {
            ffi::sqlite3_reset(self.statement.handle);
            ffi::sqlite3_clear_bindings(self.statement.handle);
        }
    }
}

/// The row that a running statement stands on.
pub struct ResultRow<'s>(&'s Statement<'s>);

impl ResultRow<'_> {
    /// A column that the row lacks is NULL.
    #[inline(always)]
    pub fn get(&self, column: usize) -> Value<'_> {
        // SAFETY: the statement has a row, and only this thread uses its connection. A value is read in its own
        // type, so its bytes stay where they are until the next step, which this borrow does not outlast.
        unsafe {
            let value = ffi::sqlite3_column_value(self.0.handle, column as c_int);
            let bytes = |start: *const u8| match start.is_null() {
                true => &[][..],
                false => {
                    std::slice::from_raw_parts(start, ffi::sqlite3_value_bytes(value) as usize)
                }
            };
            match ffi::sqlite3_value_type(value) {
                ffi::SQLITE_INTEGER => Value::Integer(ffi::sqlite3_value_int64(value)),
                ffi::SQLITE_FLOAT => Value::Real(ffi::sqlite3_value_double(value)),
                ffi::SQLITE_TEXT => Value::Text(bytes(ffi::sqlite3_value_text(value))),
                ffi::SQLITE_BLOB => Value::Blob(bytes(ffi::sqlite3_value_blob(value).cast())),
                _ => Value::Null,
            }
        }
    }
}

/// A query with one parameter, which is prepared when it is first run.
pub struct Select<'c> {
    connection: &'c Connection,
    sql: String,
    statement: Option<Statement<'c>>,
}

impl<'c> Select<'c> {
    pub fn new(connection: &'c Connection, sql: String) -> Self {
        Self {
            connection,
            sql,
            statement: None,
        }
    }

    /// Calls `visit` with each row, until it returns false.
    #[inline]
    pub fn run(
        &mut self,
        parameter: Value,
        visit: impl FnMut(&ResultRow) -> Result<bool>,
    ) -> Result<()> {
        let statement = match &mut self.statement {
            Some(statement) => statement,
            None => self
                .statement
                .insert(Statement::prepare(self.connection, self.sql.clone())?),
        };
        let mut binder = Binder::new(statement);
        binder.set(0, parameter);
        binder.run(visit)
    }
}
