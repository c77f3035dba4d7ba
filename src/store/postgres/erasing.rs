//! Takes what a purge has replaced out of the server's files.

use std::thread::sleep;
use std::time::{Duration, Instant};

use postgres::Client;

use super::connection::PostgresAddress;
use super::statements::literal;
use super::transaction::PostgresTransaction;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::monitor::Monitor;

/// Those of the catalog that can have a document's values or keys. The data tables are new.
const TABLES: [&str; 14] = [
    "loads",
    "roots",
    "tables",
    "columns",
    "links",
    "shapes",
    "ledger",
    "text_hashes",
    "shared",
    "deletions",
    "history",
    "undo",
    "rejects",
    "repeated_keys",
];

const PAUSE: Duration = Duration::from_millis(100);

impl PostgresTransaction {
    /// Commits, and then rewrites the catalog's tables and the statistics' file.
    pub fn commit_without_traces(self, address: &PostgresAddress) -> Result<()> {
        let tables = TABLES.map(|table| self.table(&format!("_denest_{table}")));
        let tables = tables.join(", ");
        let small_table = self.table("_denest_roots");
        let sql = "SELECT setting::bigint FROM pg_settings WHERE name = 'lock_timeout'";
        let milliseconds: i64 = self.scalar(sql)?;
        let monitor = self.monitor.clone();
        self.commit()?;
        let erase = || -> Result<()> {
            let mut client = address.connect(&monitor)?;
            client.batch_execute(&format!("SET lock_timeout = {milliseconds}"))?;
            client.batch_execute(&format!("ANALYZE {tables}"))?;
            let patience = Duration::from_millis(milliseconds as u64);
            outlast_transactions(&mut client, &small_table, patience, &monitor)?;
            // The server skips its own table unless the user owns the database.
            let sql = format!("VACUUM FULL {tables}, pg_catalog.pg_statistic");
            Ok(client.batch_execute(&sql)?)
        };
        erase().map_err(|error| {
            let message = format!(
                "the change is committed, but the server's files still have the excluded or masked values: {error}"
            );
            Error::new(ErrorKind::Unfinished, message)
                .hint("a rebuild erases them, when no other transaction stays open for longer than --wait")
                .caused_by(error)
        })
    }
}

/// `VACUUM FULL` copies every replaced row that an open transaction could still ask for, and says nothing of it. How
/// far it can freeze a small table shows when there is no such transaction.
fn outlast_transactions(
    client: &mut Client,
    small_table: &str,
    patience: Duration,
    monitor: &Monitor,
) -> Result<()> {
    let now = "SELECT (txid_current() % 4294967296)::text";
    let now: String = client.query_one(now, &[])?.try_get(0)?;
    let has_passed = format!(
        "SELECT age(relfrozenxid) <= age({}::xid) FROM pg_class WHERE oid = {}::regclass",
        literal(&now),
        literal(small_table)
    );
    let start = Instant::now();
    loop {
        client.batch_execute(&format!("VACUUM FULL {small_table}"))?;
        if client.query_one(&has_passed, &[])?.try_get(0)? {
            return Ok(());
        }
        if start.elapsed() >= patience {
            return Err(Error::database("an older transaction is still open"));
        }
        monitor.check()?;
        sleep(PAUSE);
    }
}
