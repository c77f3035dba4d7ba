//! Runs the real binary in a scratch folder.

// Each test program uses its own part of this.
#![allow(dead_code)]

pub mod json;
#[cfg(all(unix, feature = "postgres"))]
pub mod postgres;
#[cfg(unix)]
pub mod terminal;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use denest::rusqlite::Connection;
use denest::rusqlite::types::ValueRef;

pub const DATA_TABLES: &str = "SELECT name FROM sqlite_schema WHERE type = 'table' \
                               AND name NOT GLOB '_denest_*' AND name NOT GLOB 'sqlite_*' ORDER BY 1";

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("fixtures")
        .join(name)
}

/// Leaves out the flags that name PostgreSQL, where its tests cannot run.
pub fn available(all: &[&'static str]) -> Vec<&'static str> {
    let mut all = all.to_vec();
    all.retain(|flags| !flags.contains("postgres") || has_postgres());
    all
}

pub fn has_postgres() -> bool {
    #[cfg(all(unix, feature = "postgres"))]
    return postgres::is_installed();
    #[cfg(not(all(unix, feature = "postgres")))]
    false
}

pub struct Scratch {
    folder: tempfile::TempDir,
    #[cfg(all(unix, feature = "postgres"))]
    pub postgres: std::sync::OnceLock<postgres::TestDatabase>,
}

#[derive(Debug)]
pub struct Output {
    /// `None` if a signal ended the process.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<std::process::Output> for Output {
    fn from(output: std::process::Output) -> Self {
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self {
            status: output.status.code(),
            stdout,
            stderr,
        }
    }
}

/// Words set apart by spaces, or a list where one has a space in it.
pub trait Arguments {
    fn words(&self) -> Vec<&str>;
}

impl Arguments for &str {
    fn words(&self) -> Vec<&str> {
        self.split_whitespace().collect()
    }
}

impl Arguments for String {
    fn words(&self) -> Vec<&str> {
        self.split_whitespace().collect()
    }
}

impl<const N: usize> Arguments for [&str; N] {
    fn words(&self) -> Vec<&str> {
        self.to_vec()
    }
}

impl Arguments for Vec<String> {
    fn words(&self) -> Vec<&str> {
        self.iter().map(String::as_str).collect()
    }
}

/// The database of every test is the file `db`. From a `load db` with `--to postgres` on, that word stands for a URL.
impl Scratch {
    pub fn new() -> Self {
        Self {
            folder: tempfile::tempdir().unwrap(),
            #[cfg(all(unix, feature = "postgres"))]
            postgres: std::sync::OnceLock::new(),
        }
    }

    pub fn move_to_postgres(&self) {
        #[cfg(all(unix, feature = "postgres"))]
        self.postgres.get_or_init(postgres::TestDatabase::create);
    }

    /// What `db` stands for in a command.
    fn database(&self) -> String {
        #[cfg(all(unix, feature = "postgres"))]
        if let Some(database) = self.postgres.get() {
            return database.url();
        }
        "db".into()
    }

    /// `db`, for the library.
    pub fn destination(&self) -> denest::Destination {
        #[cfg(all(unix, feature = "postgres"))]
        if let Some(database) = self.postgres.get() {
            return denest::Destination::new(database.full_url());
        }
        denest::Destination::new(self.path("db"))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn copy(&self, from_fixture: &str, name: &str) -> &Self {
        self.write(name, std::fs::read(fixture(from_fixture)).unwrap())
    }

    pub fn command(&self, arguments: impl Arguments) -> Command {
        let mut words = arguments.words();
        if words.starts_with(&["load", "db"]) && words.join(" ").contains("--to postgres") {
            self.move_to_postgres();
        }
        let database = self.database();
        if let Some(word) = words.iter_mut().find(|word| **word == "db") {
            *word = &database;
        }
        let mut command = Command::new(env!("CARGO_BIN_EXE_denest"));
        command
            .args(words)
            .current_dir(self.folder.path())
            .env_remove("CLICOLOR_FORCE");
        #[cfg(all(unix, feature = "postgres"))]
        postgres::isolate(&mut command);
        // A test run that was started in the background would hand on its ignored signals.
        // SAFETY: `signal` is one system call, which is safe between fork and exec.
        #[cfg(unix)]
        unsafe {
            std::os::unix::process::CommandExt::pre_exec(&mut command, || {
                libc::signal(libc::SIGINT, libc::SIG_DFL);
                libc::signal(libc::SIGHUP, libc::SIG_DFL);
                Ok(())
            });
        }
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn run(&self, arguments: impl Arguments) -> Output {
        let mut output = Output::from(self.command(arguments).output().unwrap());
        for text in [&mut output.stdout, &mut output.stderr] {
            *text = text.replace(&self.database(), "db");
        }
        output
    }

    pub fn pipe(&self, input: impl AsRef<[u8]>, arguments: impl Arguments) -> Output {
        let mut child = self
            .command(arguments)
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref());
        std::thread::scope(|scope| {
            // The binary may stop reading at an error.
            scope.spawn(move || stdin.write_all(input).ok());
            child.wait_with_output().unwrap().into()
        })
    }

    /// Standard output of a run that must succeed.
    #[track_caller]
    pub fn ok(&self, arguments: impl Arguments) -> String {
        let output = self.run(arguments);
        assert_eq!(output.status, Some(0), "{output:#?}");
        output.stdout
    }

    /// Standard error of a run that must end with this status.
    #[track_caller]
    pub fn fails(&self, status: i32, arguments: impl Arguments) -> String {
        let output = self.run(arguments);
        assert_eq!(output.status, Some(status), "{output:#?}");
        output.stderr
    }

    /// Runs the one offered line that has `part` in it, in a shell, and returns its standard output.
    #[track_caller]
    pub fn paste(&self, message: &str, part: &str) -> String {
        let lines: Vec<_> = message
            .lines()
            .filter(|line| line.trim().starts_with("denest ") && line.contains(part))
            .collect();
        assert_eq!(lines.len(), 1, "not one command with {part} in:\n{message}");
        let line = lines[0].replacen(" db ", &format!(" {} ", self.database()), 1);
        let script = format!("denest() {{ \"$0\" \"$@\"; }}; {line}");
        let mut shell = Command::new("bash");
        #[cfg(all(unix, feature = "postgres"))]
        postgres::isolate(&mut shell);
        let output: Output = shell
            .args(["-c", &script, env!("CARGO_BIN_EXE_denest")])
            .current_dir(self.folder.path())
            .output()
            .unwrap()
            .into();
        assert_eq!(output.status, Some(0), "{}: {output:#?}", lines[0]);
        output.stdout
    }

    /// The JSON report of a run that must succeed.
    #[track_caller]
    pub fn report(&self, arguments: impl Arguments) -> serde_json::Value {
        let words: Vec<String> = arguments
            .words()
            .into_iter()
            .chain(["--format", "json"])
            .map(str::to_owned)
            .collect();
        serde_json::from_str(&self.ok(words)).unwrap()
    }

    /// Added, updated, unchanged and removed.
    #[track_caller]
    pub fn counts(&self, arguments: impl Arguments) -> [u64; 4] {
        let report = self.report(arguments);
        ["added", "updated", "unchanged", "removed"].map(|count| report[count].as_u64().unwrap())
    }

    pub fn connection(&self) -> Connection {
        let connection = Connection::open(self.path("db")).unwrap();
        // As in the sqlite3 shell.
        connection
            .pragma_update(None, "foreign_keys", false)
            .unwrap();
        connection
    }

    #[track_caller]
    pub fn execute(&self, sql: &str) {
        #[cfg(all(unix, feature = "postgres"))]
        if let Some(database) = self.postgres.get() {
            database.query(sql);
            return;
        }
        self.connection().execute_batch(sql).unwrap();
    }

    /// Each row with `|` between its values, as the sqlite3 shell prints it, but with `NULL` spelled out.
    #[track_caller]
    pub fn query(&self, sql: &str) -> Vec<String> {
        #[cfg(all(unix, feature = "postgres"))]
        if let Some(database) = self.postgres.get() {
            return database.query(sql);
        }
        query(&self.connection(), sql)
    }

    /// The export is these values, in this order.
    #[track_caller]
    pub fn assert_exports(&self, expected: &str) {
        let exported = self.ok("export db");
        assert!(
            json::values(&exported) == json::values(expected),
            "exported:\n{exported:.4000}\nexpected:\n{expected:.4000}"
        );
    }

    /// The database passes SQLite's checks and ours.
    #[track_caller]
    pub fn assert_sound(&self) {
        self.ok("verify db");
        if self.database() != "db" {
            return;
        }
        assert_eq!(self.query("PRAGMA integrity_check"), ["ok"]);
        assert_eq!(self.query("PRAGMA foreign_key_check"), [""; 0]);
    }
}

#[track_caller]
pub fn query(connection: &Connection, sql: &str) -> Vec<String> {
    let mut statement = connection.prepare(sql).unwrap();
    let width = statement.column_count();
    let shown = |value: ValueRef| match value {
        ValueRef::Null => "NULL".to_owned(),
        ValueRef::Integer(integer) => integer.to_string(),
        ValueRef::Real(real) => format!("{real:?}"),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => {
            String::from_utf8_lossy(bytes).into_owned()
        }
    };
    let rows = statement.query_map([], |row| {
        Ok((0..width)
            .map(|column| shown(row.get_ref_unwrap(column)))
            .collect::<Vec<_>>()
            .join("|"))
    });
    rows.unwrap().map(Result::unwrap).collect()
}

#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}
