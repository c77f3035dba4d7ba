//! A PostgreSQL server of the tests' own, on loopback. The tests of a process share it, and it ends with the process.
//!
//! Where PostgreSQL is not installed its tests are skipped, unless `DENEST_TEST_POSTGRES` is `required`.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex};

use postgres::{Client, NoTls, SimpleQueryMessage};

const PASSWORD: &str = "s3cret-of-the-tests";

/// The server refuses to run as root.
const NOBODY: u32 = 65534;

/// SCRAM would take a debug build longer than most loads do; `tests/readers` has it.
/// It prints a line once the server is up. Its standard input closes when the tests' process ends, in whatever way.
const SCRIPT: &str = r#"
trap '"$0/pg_ctl" stop -D data --mode=immediate >/dev/null 2>&1; rm -rf "$PWD"' EXIT
trap exit HUP INT TERM
echo "$2" > password
"$0/initdb" -D data -U postgres --pwfile=password --auth=password -E UTF8 --no-locale --no-sync >log 2>&1 &&
"$0/pg_ctl" start -D data --wait --log=log -o "-p $1 -c listen_addresses=127.0.0.1 -c unix_socket_directories= \
  -c fsync=off -c full_page_writes=off -c password_encryption=md5 -c autovacuum=off" >/dev/null || { cat log >&2; exit; }
echo ready
read -r _
"#;

struct Server {
    port: u16,
    folder: PathBuf,
    _keeper: Child,
}

impl Server {
    fn administer(&self, sql: &str) {
        let mut client = connect(&url(self.port, "postgres", "postgres"));
        client.batch_execute(sql).unwrap();
    }
}

static SERVER: LazyLock<Option<Server>> = LazyLock::new(|| {
    let Some(programs) = programs() else {
        let is_required =
            std::env::var("DENEST_TEST_POSTGRES").is_ok_and(|value| value == "required");
        assert!(!is_required, "PostgreSQL's initdb is not on the path");
        // Unlike `eprintln!`, this gets past the capture of a test's output.
        let notice =
            b"\nSKIPPED: every test of PostgreSQL, since its initdb is not on the path\n\n";
        std::io::stderr().write_all(notice).unwrap();
        return None;
    };
    // Another process may take the port between the look and the start.
    let server = (0..3).find_map(|_| start(&programs));
    let server = server.expect("the PostgreSQL server did not start");
    server.administer(&format!("CREATE ROLE loader LOGIN PASSWORD '{PASSWORD}'"));
    Some(server)
});

/// The folder of `initdb`, which Debian keeps off the path.
fn programs() -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let of_debian = std::fs::read_dir("/usr/lib/postgresql")
        .into_iter()
        .flatten();
    let of_debian = of_debian.map(|version| version.unwrap().path().join("bin"));
    let mut folders = std::env::split_paths(&path).chain(of_debian);
    let initdb = folders.find_map(|folder| folder.join("initdb").canonicalize().ok())?;
    initdb.parent().map(Path::to_owned)
}

fn start(programs: &Path) -> Option<Server> {
    let folder = tempfile::Builder::new()
        .prefix("denest-pg-")
        .tempdir()
        .unwrap()
        .keep();
    let port = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port();
    let mut command = Command::new("sh");
    command
        .args(["-c", SCRIPT])
        .arg(programs)
        .args([&port.to_string(), PASSWORD]);
    command
        .current_dir(&folder)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    isolate(&mut command);
    if folder.metadata().unwrap().uid() == 0 {
        std::os::unix::fs::chown(&folder, Some(NOBODY), Some(NOBODY)).unwrap();
        command.uid(NOBODY).gid(NOBODY);
    }
    let mut keeper = command.spawn().unwrap();
    if BufReader::new(keeper.stdout.take().unwrap())
        .lines()
        .next()
        .is_none()
    {
        keeper.wait().unwrap();
        return None;
    }
    Some(Server {
        port,
        folder,
        _keeper: keeper,
    })
}

/// Takes away the settings that could lead to another server, and gives the password of this one.
pub fn isolate(command: &mut Command) {
    for (name, _) in
        std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"PG"))
    {
        command.env_remove(name);
    }
    command.env("PGPASSWORD", PASSWORD);
}

/// It sets `hostaddr` and `sslmode` too, so that no variable can turn a test in this process elsewhere.
fn url(port: u16, user: &str, database: &str) -> String {
    format!(
        "postgresql://{user}:{PASSWORD}@127.0.0.1:{port}/{database}?hostaddr=127.0.0.1&sslmode=disable"
    )
}

fn connect(url: &str) -> Client {
    Client::connect(url, NoTls).unwrap()
}

pub fn is_installed() -> bool {
    SERVER.is_some()
}

/// An empty database, whose owner `loader` is no superuser. It is dropped with this value.
pub struct TestDatabase {
    server: &'static Server,
    name: String,
    client: Mutex<Client>,
}

impl TestDatabase {
    pub fn create() -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let server = SERVER.as_ref().expect("PostgreSQL is not installed");
        let name = format!("test_{}", COUNT.fetch_add(1, Relaxed));
        server.administer(&format!("CREATE DATABASE {name} OWNER loader"));
        Self {
            server,
            client: Mutex::new(connect(&url(server.port, "loader", &name))),
            name,
        }
    }

    /// For a command in this process.
    pub fn full_url(&self) -> String {
        url(self.server.port, "loader", &self.name)
    }

    /// For a command that has `PASSWORD` in its environment. Messages show it as it is.
    pub fn url(&self) -> String {
        let port = self.server.port;
        format!("postgresql://loader@127.0.0.1:{port}/{}", self.name)
    }

    /// Each row with `|` between its values, and with `NULL` spelled out.
    #[track_caller]
    pub fn query(&self, sql: &str) -> Vec<String> {
        let messages = self.client.lock().unwrap().simple_query(sql);
        let mut rows = Vec::new();
        for message in messages.unwrap() {
            if let SimpleQueryMessage::Row(row) = message {
                let values = (0..row.len()).map(|column| row.get(column).unwrap_or("NULL"));
                rows.push(Vec::from_iter(values).join("|"));
            }
        }
        rows
    }

    /// It differs after any change to a table or to a row, even one that leaves the values as they were.
    pub fn row_versions(&self) -> Vec<String> {
        self.query(
            "SELECT relname, xmin, query_to_xml(
               format('SELECT sum(xmin::text::bigint), count(*) FROM %I', relname), true, true, '')
             FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind = 'r' ORDER BY 1",
        )
    }

    /// The folder with the files of its tables, which then have all that is committed.
    pub fn files(&self) -> PathBuf {
        self.server.administer("CHECKPOINT");
        let oid = self.query("SELECT oid FROM pg_database WHERE datname = current_database()");
        self.server.folder.join("data/base").join(&oid[0])
    }
}

impl Drop for TestDatabase {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            let drop = format!("DROP DATABASE {} WITH (FORCE)", self.name);
            self.server.administer(&drop);
        }
    }
}
