//! One command's transaction, in which statements wait until an answer is needed.

use std::cell::{Cell, RefCell, RefMut};
use std::rc::Rc;

use postgres::fallible_iterator::FallibleIterator;
use postgres::types::{FromSql, ToSql, Type};

use super::connection::Session;
use super::relations::{self, Relations};
use super::statements::{StatementQueue, literal};
use crate::base::error::Result;
use crate::base::monitor::Monitor;
use crate::base::value::Value;
use crate::store::sql::interface::CatalogCaches;
use crate::store::sql::values::{CatalogRow, FromValue, damaged_catalog};
use crate::store::sqlite::quote;

/// So many bytes of statements are sent without waiting for a query.
const MOST_QUEUED: usize = 8 << 20;

/// Dropping it rolls back.
pub struct PostgresTransaction {
    session: RefCell<Session>,
    queue: RefCell<StatementQueue>,
    /// As SQL.
    pub(super) schema: String,
    /// As SQL, the role that owns the catalog, if that is another for which the user may make tables.
    pub(super) owner: Option<String>,
    pub(super) monitor: Monitor,
    pub(super) threads: usize,
    pub(super) caches: CatalogCaches,
    /// Until the next change of schema.
    relations: RefCell<Option<Rc<Relations>>>,
    /// The fields past so many columns of a table spill.
    pub most_columns: usize,
    /// The server has refused a row that does not fit a page.
    pub has_overflowed: Cell<bool>,
}

impl PostgresTransaction {
    pub(super) fn new(session: Session, monitor: &Monitor, threads: usize) -> Self {
        Self {
            schema: quote(session.schema()),
            owner: None,
            session: RefCell::new(session),
            queue: RefCell::default(),
            monitor: monitor.clone(),
            threads,
            caches: CatalogCaches::default(),
            relations: RefCell::default(),
            most_columns: 0,
            has_overflowed: Cell::new(false),
        }
    }

    pub fn commit(self) -> Result<()> {
        self.monitor.check()?;
        self.monitor.begin("committing", None);
        drop(self.session()?);
        self.session.into_inner().commit()
    }

    /// What waits is sent first, so that a dry run fails where the real one would.
    pub fn roll_back(self) -> Result<()> {
        Ok(self.session()?.batch_execute("ROLLBACK")?)
    }

    /// A table of the destination's schema, as SQL.
    pub(super) fn table(&self, name: &str) -> String {
        format!("{}.{}", self.schema, quote(name))
    }

    /// The schema's OID, as SQL. It is NULL if there is no such schema.
    pub(super) fn namespace(&self) -> String {
        format!("to_regnamespace({})", literal(&self.schema))
    }

    /// Sends what waits.
    pub(super) fn session(&self) -> Result<RefMut<'_, Session>> {
        let mut session = self.session.borrow_mut();
        let statements = self.queue.borrow_mut().take();
        if !statements.is_empty() {
            session.batch_execute(&statements)?;
        }
        Ok(session)
    }

    pub(super) fn queue(&self, sql: &str) {
        self.queue.borrow_mut().push(sql);
    }

    pub(super) fn queue_template(&self, template: &str, values: &[Value]) -> Result<()> {
        let mut queue = self.queue.borrow_mut();
        queue.push_template(template, &self.schema, values)?;
        if queue.size() > MOST_QUEUED {
            drop(queue);
            self.monitor.check()?;
            self.session()?;
        }
        Ok(())
    }

    /// Queues a change of schema.
    pub(super) fn define(&self, sql: &str) {
        self.relations.take();
        self.queue(sql);
    }

    /// Returns how many rows it has changed.
    pub(super) fn execute(&self, sql: &str) -> Result<u64> {
        Ok(self.session()?.execute_typed(sql, &[])?)
    }

    /// `visit` must not use the database.
    pub(super) fn each_with(
        &self,
        sql: &str,
        parameters: &[(&(dyn ToSql + Sync), Type)],
        mut visit: impl FnMut(&CatalogRow) -> Result<()>,
    ) -> Result<()> {
        let mut session = self.session()?;
        let mut rows = session.query_typed_raw(sql, parameters.iter().cloned())?;
        while let Some(row) = rows.next()? {
            let mut values = Vec::with_capacity(row.len());
            for column in 0..row.len() {
                values.push(row.try_get::<_, ReceivedValue>(column)?.0);
            }
            visit(&CatalogRow(&values))?;
        }
        Ok(())
    }

    pub(super) fn each_row(
        &self,
        sql: &str,
        visit: impl FnMut(&CatalogRow) -> Result<()>,
    ) -> Result<()> {
        self.each_with(sql, &[], visit)
    }

    /// The first column of every row.
    pub(super) fn first_column<T: FromValue>(&self, sql: &str) -> Result<Vec<T>> {
        let mut all = Vec::new();
        self.each_row(sql, |row| row.get(0).map(|one| all.push(one)))?;
        Ok(all)
    }

    pub(super) fn scalar<T: FromValue>(&self, sql: &str) -> Result<T> {
        let found = self.first_column(sql)?.pop();
        found.ok_or_else(|| damaged_catalog("a row is missing"))
    }

    pub(super) fn relations(&self) -> Result<Rc<Relations>> {
        if let Some(known) = &*self.relations.borrow() {
            return Ok(Rc::clone(known));
        }
        let mut found = Relations::default();
        let sql = relations::query(&self.table("_denest_relations"), &self.namespace());
        self.each_row(&sql, |row| found.add(row))?;
        Ok(Rc::clone(
            self.relations.borrow_mut().insert(Rc::new(found)),
        ))
    }
}

/// A date or a timestamp is the integer that PostgreSQL has for it, and a `ctid` one that sorts as it does.
struct ReceivedValue<'r>(Value<'r>);

impl<'r> FromSql<'r> for ReceivedValue<'r> {
    #[inline]
    fn from_sql(
        kind: &Type,
        raw: &'r [u8],
    ) -> Result<Self, Box<dyn std::error::Error + Sync + Send>> {
        Ok(Self(match *kind {
            Type::BOOL => Value::Integer(bool::from_sql(kind, raw)?.into()),
            Type::INT2 => Value::Integer(i16::from_sql(kind, raw)?.into()),
            Type::INT4 | Type::DATE => Value::Integer(i32::from_sql(kind, raw)?.into()),
            Type::INT8 | Type::TIMESTAMP | Type::TIMESTAMPTZ => {
                Value::Integer(i64::from_sql(kind, raw)?)
            }
            Type::TID => {
                Value::Integer(raw.iter().fold(0, |sum, &byte| sum << 8 | i64::from(byte)))
            }
            Type::FLOAT8 => Value::Real(f64::from_sql(kind, raw)?),
            Type::BYTEA => Value::Blob(raw),
            _ => Value::Text(raw),
        }))
    }

    fn from_sql_null(_: &Type) -> Result<Self, Box<dyn std::error::Error + Sync + Send>> {
        Ok(Self(Value::Null))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}
