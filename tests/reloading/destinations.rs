//! The destinations that `conformance.rs` compares, and how a load reaches each.

use denest::{Error, ErrorKind, Question, Report};
use serde_json::Value;

#[cfg(feature = "delta")]
use crate::in_process::load_on_cluster;
use crate::support::{Scratch, assert_mentions, has_postgres};

/// A new destination is one more line here.
pub const DESTINATIONS: &[Destination] = &[
    Destination::new("new SQLite", "sqlite", assert_sqlite),
    Destination::new("existing SQLite", "sqlite", assert_sqlite).with_user(),
    Destination::new("new SQLite, integer ids", INTEGER_IDS, assert_sqlite),
    Destination::new("existing SQLite, integer ids", INTEGER_IDS, assert_sqlite).with_user(),
    Destination::new("new PostgreSQL", "postgres", assert_rows),
    Destination::new("existing PostgreSQL", "postgres", assert_rows).with_user(),
    Destination::new(
        "existing PostgreSQL, integer ids",
        "postgres --ids integer",
        assert_rows,
    )
    .with_user(),
    #[cfg(feature = "delta")]
    Destination::new("Delta", "delta", Scratch::assert_lake_matches),
    #[cfg(feature = "delta")]
    Destination::new(
        "Delta, partitioned",
        PARTITIONED,
        Scratch::assert_lake_matches,
    ),
    #[cfg(feature = "delta")]
    Destination::new("cluster", "delta", Scratch::assert_lake_matches).on(load_on_cluster),
];

const INTEGER_IDS: &str = "sqlite --ids integer";
/// Every edit moves its document.
#[cfg(feature = "delta")]
const PARTITIONED: &str = "delta --partition-by version";

/// Takes the destination's path, and the files and flags.
type ClusterLoad = fn(&Scratch, &str, &str) -> Result<Report, Error>;

pub struct Destination {
    pub name: &'static str,
    /// What follows `--to`.
    to: &'static str,
    /// Reads the tables without denest, and compares them with a load's report.
    pub assert_tables: fn(&Scratch, &Value),
    /// The database is there before the first load, and its user changes it between loads.
    pub has_user: bool,
    cluster: Option<ClusterLoad>,
}

pub enum Reply {
    Loaded(Value),
    LoadedOnCluster(Value),
    /// The question with its place, its hints and its choices.
    Asked(Value),
}

impl Destination {
    const fn new(
        name: &'static str,
        to: &'static str,
        assert_tables: fn(&Scratch, &Value),
    ) -> Self {
        Self {
            name,
            to,
            assert_tables,
            has_user: false,
            cluster: None,
        }
    }

    const fn with_user(mut self) -> Self {
        self.has_user = true;
        self
    }

    #[cfg(feature = "delta")]
    const fn on(mut self, cluster: ClusterLoad) -> Self {
        self.cluster = Some(cluster);
        self
    }

    pub fn has_cluster(&self) -> bool {
        self.cluster.is_some()
    }

    pub fn is_postgres(&self) -> bool {
        self.to.starts_with("postgres")
    }

    pub fn is_available(&self) -> bool {
        !self.is_postgres() || has_postgres()
    }

    pub fn set_up(&self) -> Scratch {
        let scratch = Scratch::new();
        if self.is_postgres() {
            scratch.move_to_postgres();
        }
        if self.has_user {
            scratch.execute("CREATE TABLE mine (note TEXT); INSERT INTO mine VALUES ('kept')");
        }
        scratch
    }

    /// A load that a cluster declines goes to one machine, as it would for a user.
    pub fn load(&self, scratch: &Scratch, arguments: &str) -> Reply {
        let before = scratch.database_bytes();
        let assert_untouched = || assert!(scratch.database_bytes() == before, "it has written");
        // A cluster is given one glob, and so cannot be told another order of the files.
        let files = arguments.split(' ').filter(|word| !word.starts_with("--"));
        let cluster = self.cluster.filter(|_| files.is_sorted());
        match cluster.map(|load| load(scratch, "db", arguments)) {
            Some(Ok(report)) => {
                return Reply::LoadedOnCluster(serde_json::to_value(report).unwrap());
            }
            Some(Err(error)) => {
                println!("    declined: {error}");
                assert_declined(&error);
                assert_untouched();
            }
            None => {}
        }
        let to = format!(" --to {}", self.to);
        let output = scratch.run(format!("load db {arguments}{to} --format json"));
        assert!(matches!(output.status, Some(0 | 3)), "{output:#?}");
        let printed = serde_json::from_str(&output.stdout.replace(&to, "")).unwrap();
        if output.status == Some(0) {
            return Reply::Loaded(printed);
        }
        assert_untouched();
        Reply::Asked(printed)
    }
}

/// Only for a reason that `docs/spark.md` gives.
fn assert_declined(error: &Error) {
    let message = error.to_string();
    match error.kind() {
        ErrorKind::Usage => assert_mentions(&message, &["--sync", "one machine"]),
        ErrorKind::Input => assert_mentions(&message, &["failed download"]),
        _ => assert!(
            matches!(error.question(), Some(Question::KeyNeeded { .. })),
            "{message}"
        ),
    }
}

fn assert_rows(scratch: &Scratch, report: &Value) {
    scratch.assert_no_orphans();
    for table in report["tables"].as_array().unwrap() {
        let rows = scratch.query(&format!("SELECT count(*) FROM {}", table["name"]));
        assert_eq!(rows, [table["rows"].to_string()], "{table}");
    }
}

fn assert_sqlite(scratch: &Scratch, report: &Value) {
    assert_rows(scratch, report);
    assert_eq!(scratch.query("PRAGMA integrity_check"), ["ok"]);
}
