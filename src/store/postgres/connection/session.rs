//! The one transaction of a command: its settings, its schema, the writers' lock, and a commit whose outcome is known.
//!
//! Nothing here outlasts the transaction, so a pooler may hand the connection on.

use std::ops::{Deref, DerefMut};
use std::time::Duration;

use postgres::Client;
use postgres::error::SqlState;
use postgres::types::Type;
use xxhash_rust::xxh3::xxh3_64;

use super::address::PostgresAddress;
use super::canceller::StatementCanceller;
use super::errors::{cause_of, is_cut};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::monitor::Monitor;

/// With row security off, a policy that would hide rows is an error rather than a wrong result. The transaction is idle
/// while the input is read. The last setting has the server notice a killed client in the middle of a statement.
/// GMT is the one zone that a server knows without its time zone files.
const SETTINGS: &str = "
    SET LOCAL standard_conforming_strings = on;
    SET LOCAL quote_all_identifiers = off;
    SET LOCAL array_nulls = on;
    SET LOCAL TimeZone = 'GMT';
    SET LOCAL DateStyle = 'ISO';
    SET LOCAL extra_float_digits = 3;
    SET LOCAL client_min_messages = warning;
    SET LOCAL row_security = off;
    SET LOCAL idle_in_transaction_session_timeout = 0;
    SELECT set_config('client_connection_check_interval', '1s', true)
    WHERE current_setting('client_connection_check_interval', true) = '0' AND version() LIKE '%linux%'";

/// The first version with generated columns, which our queries of the system catalog ask about.
const OLDEST_SERVER: i32 = 12;

const READING: &str = "REPEATABLE READ READ ONLY";

/// It changes when the server restarts or recovers from a crash, after which a transaction's number may be used again.
const SERVER_RUN: &str = "concat(extract(epoch FROM pg_postmaster_start_time()), ' ',
    (SELECT extract(epoch FROM stats_reset) FROM pg_catalog.pg_stat_bgwriter))";

/// How often, and at what interval, the server is asked about a commit that it did not answer.
const ENQUIRIES: u32 = 10;
const ENQUIRY_INTERVAL: Duration = Duration::from_millis(500);

/// A connection in a transaction. Dropping it rolls back.
pub struct Session {
    client: Client,
    canceller: Option<StatementCanceller>,
    address: PostgresAddress,
    monitor: Monitor,
    schema: String,
    /// The statement that limits the wait for each lock.
    lock_timeout: String,
}

impl Session {
    /// Sees one state throughout, and holds up no load that changes only rows.
    pub fn begin_reading(
        address: &PostgresAddress,
        monitor: &Monitor,
        wait: Duration,
    ) -> Result<Self> {
        let mut session = Self::begin(address, monitor, wait, READING)?;
        session.enter_schema()?;
        Ok(session)
    }

    /// Queues behind the schema's other writers, and makes the schema if it is missing.
    pub fn begin_writing(
        address: &PostgresAddress,
        monitor: &Monitor,
        wait: Duration,
    ) -> Result<Self> {
        // Each statement must see what the writer before this one committed.
        let mut session = Self::begin(address, monitor, wait, "READ COMMITTED")?;
        session.lock()?;
        if let Some(create) = session.enter_schema()? {
            session.batch_execute(&create).map_err(|error| {
                let step = format!("cannot make the schema {}", session.schema);
                Error::from(error).about(step)
            })?;
        }
        Ok(session)
    }

    /// Moves a reader on to the state after `lock`, a statement that takes no snapshot.
    pub fn read_again_after(&mut self, lock: &str) -> Result<()> {
        let timeout = &self.lock_timeout;
        self.client.batch_execute(&format!(
            "ROLLBACK; BEGIN ISOLATION LEVEL {READING}; {timeout}; {lock}; {SETTINGS}"
        ))?;
        self.enter_schema().map(drop)
    }

    pub fn schema(&self) -> &str {
        &self.schema
    }

    /// Each lock is awaited for `wait`.
    fn begin(
        address: &PostgresAddress,
        monitor: &Monitor,
        wait: Duration,
        isolation: &str,
    ) -> Result<Self> {
        let mut client = address.connect(monitor)?;
        let canceller =
            StatementCanceller::watch(monitor.clone(), client.cancel_token(), address.tls.clone());
        let sql = "SELECT current_setting('server_version_num')::int / 10000, current_setting('server_version'), current_schema()";
        let row = client.query_typed_one(sql, &[])?;
        if row.try_get::<_, i32>(0)? < OLDEST_SERVER {
            let version: &str = row.try_get(1)?;
            return Err(Error::database(format!(
                "the server is PostgreSQL {version}, and denest needs {OLDEST_SERVER} or later"
            )));
        }
        // Zero would mean for ever.
        let milliseconds = wait.as_millis().clamp(1, i32::MAX as u128);
        let lock_timeout = format!("SET LOCAL lock_timeout = {milliseconds}");
        client.batch_execute(&format!(
            "BEGIN ISOLATION LEVEL {isolation}; {lock_timeout}; {SETTINGS}"
        ))?;
        let schema = address.schema.clone().or(row.try_get(2)?);
        let schema = schema.ok_or_else(|| {
            Error::database(
                "the search path has no schema that this user may use; --db-schema names one",
            )
        })?;
        Ok(Self {
            client,
            canceller: Some(canceller),
            address: address.clone(),
            monitor: monitor.clone(),
            schema,
            lock_timeout,
        })
    }

    fn lock(&mut self) -> Result<()> {
        // Every version of denest must arrive at the same number.
        let lock = xxh3_64(format!("denest {}", self.schema).as_bytes()) >> 1;
        let sql = format!("SELECT pg_advisory_xact_lock({lock})");
        match self.client.batch_execute(&sql) {
            Err(error) if error.code() == Some(&SqlState::LOCK_NOT_AVAILABLE) => {
                let message = format!("the schema {} is locked by another load", self.schema);
                Err(Error::new(ErrorKind::Locked, message).caused_by(error))
            }
            other => Ok(other?),
        }
    }

    /// Puts it first on the search path, whose rest the user's triggers may need. Gives the statement that makes the
    /// schema, if it is missing.
    fn enter_schema(&mut self) -> Result<Option<String>> {
        let sql = "SELECT (SELECT has_schema_privilege(oid, 'USAGE') FROM pg_catalog.pg_namespace WHERE nspname = $1),
                          format('CREATE SCHEMA %I', $1),
                          set_config('search_path', concat_ws(', ', quote_ident($1), nullif(current_setting('search_path'), ''), 'pg_temp'), true)";
        let row = self
            .client
            .query_typed_one(sql, &[(&self.schema, Type::TEXT)])?;
        match row.try_get(0)? {
            Some(true) => Ok(None),
            Some(false) => Err(Error::database(format!(
                "permission denied for schema {}",
                self.schema
            ))),
            None => Ok(row.try_get(1)?),
        }
    }

    /// A failure means that the old content is there, unless it is [`ErrorKind::Unfinished`].
    pub fn commit(mut self) -> Result<()> {
        // This fails in a transaction that has failed, where COMMIT would roll back and say nothing.
        let row = self.query_typed_one(&format!("SELECT txid_current(), {SERVER_RUN}"), &[])?;
        self.canceller = None;
        self.monitor.check()?;
        let error = match self.batch_execute("COMMIT") {
            Err(error) if is_cut(&error) => error,
            other => return Ok(other?),
        };
        let lost = format!(
            "the connection was lost during the commit ({})",
            cause_of(&error)
        );
        match self.was_committed(row.try_get(0)?, row.try_get(1)?) {
            Some(true) => Ok(()),
            Some(false) => Err(Error::database(format!(
                "{lost}, and the server has the old content"
            ))),
            None => {
                let message = format!(
                    "{lost}, so denest cannot know whether the old content or the new is there"
                );
                Err(Error::new(ErrorKind::Unfinished, message)
                    .hint("it is all of one or all of the other, and `denest log` shows which"))
            }
        }
    }

    /// Asks over a new connection.
    fn was_committed(&self, transaction: i64, server_run: &str) -> Option<bool> {
        let sql = format!("SELECT txid_status({transaction}), {SERVER_RUN}");
        let address = self.address.clone().impatient();
        let enquire = || -> Result<(String, String)> {
            let row = address.connect(&self.monitor)?.query_typed_one(&sql, &[])?;
            Ok((row.try_get(0)?, row.try_get(1)?))
        };
        for _ in 0..ENQUIRIES {
            match enquire() {
                Ok((status, _)) if status == "aborted" => return Some(false),
                Ok((status, run)) if status == "committed" => {
                    return (run == server_run).then_some(true);
                }
                _ if self.monitor.is_cancelled() => break,
                _ => std::thread::sleep(ENQUIRY_INTERVAL),
            }
        }
        None
    }
}

impl Deref for Session {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl DerefMut for Session {
    fn deref_mut(&mut self) -> &mut Client {
        &mut self.client
    }
}
