//! A PostgreSQL server of the tests' own, on loopback. The tests of a process share it, and it ends with the process.
//!
//! Where PostgreSQL is not installed its tests are skipped, unless `DENEST_TEST_POSTGRES` is `required`.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use postgres::{Client, NoTls};

pub const PASSWORD: &str = "s3cret-of-the-tests";

/// The server refuses to run as root.
const NOBODY: u32 = 65534;

/// It prints a line once the server is up. Its standard input closes when the tests' process ends, in whatever way.
const SCRIPT: &str = r#"
trap '"$0/pg_ctl" stop -D data --mode=immediate >/dev/null 2>&1; rm -rf "$PWD"' EXIT
trap exit HUP INT TERM
echo "$2" > password
"$0/initdb" -D data -U postgres --pwfile=password --auth=scram-sha-256 -E UTF8 --no-locale --no-sync >log 2>&1 &&
"$0/pg_ctl" start -D data --wait --log=log -o "-p $1 -c listen_addresses=127.0.0.1 -c unix_socket_directories= \
  -c fsync=off -c full_page_writes=off -c password_encryption=scram-sha-256" >/dev/null || { cat log >&2; exit; }
echo ready
read -r _
"#;

struct Server {
    port: u16,
    _keeper: Child,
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
    let role = format!("CREATE ROLE loader LOGIN PASSWORD '{PASSWORD}'");
    connect(&url(server.port, "postgres", "postgres"))
        .batch_execute(&role)
        .unwrap();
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
    remove_variables(&mut command);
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
        _keeper: keeper,
    })
}

/// Takes away the settings that could lead to another server.
pub fn remove_variables(command: &mut Command) {
    for (name, _) in
        std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"PG"))
    {
        command.env_remove(name);
    }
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

/// An empty database, whose owner `loader` is no superuser. It is dropped with this value.
pub struct TestDatabase {
    port: u16,
    name: String,
}

/// `None` where PostgreSQL is not installed.
pub fn new_database() -> Option<TestDatabase> {
    new_database_with("")
}

/// The options are those of `CREATE DATABASE`.
pub fn new_database_with(options: &str) -> Option<TestDatabase> {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let port = SERVER.as_ref()?.port;
    let name = format!("test_{}", COUNT.fetch_add(1, Relaxed));
    let create = format!("CREATE DATABASE {name} OWNER loader TEMPLATE template0 {options}");
    connect(&url(port, "postgres", "postgres"))
        .batch_execute(&create)
        .unwrap();
    Some(TestDatabase { port, name })
}

impl TestDatabase {
    pub fn url(&self) -> String {
        url(self.port, "loader", &self.name)
    }

    pub fn client(&self) -> Client {
        connect(&self.url())
    }

    pub fn superuser(&self) -> Client {
        connect(&url(self.port, "postgres", &self.name))
    }
}

impl Drop for TestDatabase {
    fn drop(&mut self) {
        // This only saves room, and fails if a connection is still open.
        if let Ok(mut client) = Client::connect(&url(self.port, "postgres", "postgres"), NoTls) {
            let _ = client.batch_execute(&format!("DROP DATABASE {} WITH (FORCE)", self.name));
        }
    }
}
