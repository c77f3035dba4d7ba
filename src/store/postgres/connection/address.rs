//! A database on a server, and how to reach it.

use std::fmt;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use postgres::config::SslMode;
use postgres::error::SqlState;
use postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::errors::{cause_of, tls_cause};
use super::parameters::{ConnectionParameters, user_file};
use super::password_file;
use super::tls::{self, TlsMode};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::monitor::Monitor;
use crate::base::password::without_password;
use crate::schema::plan::PostgresName;

/// Where Debian's and Red Hat's servers put their sockets, and where PostgreSQL's own build does.
const SOCKET_FOLDERS: [&str; 2] = ["/var/run/postgresql", "/tmp"];

/// It is shown without its password.
#[derive(Clone)]
pub struct PostgresAddress {
    shown: String,
    /// Without it, the first of the search path.
    pub schema: Option<String>,
    parameters: ConnectionParameters,
    /// They are tried in turn.
    servers: Vec<ServerAddress>,
    config: Config,
    timeout: Option<Duration>,
    tls_mode: TlsMode,
    pub(super) tls: MakeRustlsConnect,
}

#[derive(Clone)]
struct ServerAddress {
    /// A name, an IP address, or the folder of a socket.
    host: String,
    /// `hostaddr`, which saves looking the name up.
    ip: Option<IpAddr>,
    port: u16,
}

impl PostgresAddress {
    /// What the URL leaves out comes from the environment.
    pub fn parse(url: &str, schema: Option<&str>) -> Result<Self> {
        // The server would cut a longer name short, and so mean another schema.
        if schema.is_some_and(|name| name.is_empty() || name.len() > PostgresName::LONGEST) {
            return Err(Error::usage(format!(
                "--db-schema takes a name of 1 to {} bytes",
                PostgresName::LONGEST
            )));
        }
        let shown = without_password(url);
        let parse = || {
            let parameters = ConnectionParameters::of(url)?;
            let tls_mode = TlsMode::of(&parameters)?;
            let timeout = parameters.positive_number("connect_timeout")?;
            Ok(Self {
                shown: shown.clone(),
                schema: schema.map(str::to_owned),
                servers: servers(&parameters)?,
                config: shared_config(&parameters)?,
                timeout: timeout.map(|seconds| Duration::from_secs(seconds.into())),
                tls: tls::connector(&parameters, tls_mode)?,
                tls_mode,
                parameters,
            })
        };
        parse().map_err(|error: Error| error.about(&shown))
    }

    /// Connects to the first server that will have it.
    pub fn connect(&self, monitor: &Monitor) -> Result<Client> {
        let mut failures = Vec::new();
        for server in &self.servers {
            match self.connect_in_time(server, monitor) {
                Ok(client) => return Ok(client),
                Err(why) => failures.push(format!("cannot connect to {server}: {why}")),
            }
            monitor.check()?;
        }
        Err(Error::database(failures.join("; ")))
    }

    /// Gives up on a silent server, unless `connect_timeout` already says when to.
    pub(super) fn impatient(mut self) -> Self {
        self.timeout.get_or_insert(Duration::from_secs(5));
        self
    }

    /// Words the failure of a command on this database, which was to wait for locks as long as `wait`.
    pub fn explain(&self, error: Error, monitor: &Monitor, wait: Duration) -> Error {
        match error.kind() {
            ErrorKind::Unfinished => error.about(self),
            _ if monitor.is_cancelled() => Error::interrupted(),
            ErrorKind::Locked => {
                let seconds = wait.as_secs_f64();
                error.about(self).hint(format!(
                    "--wait SECONDS sets how long to wait for a lock; it is {seconds}"
                ))
            }
            ErrorKind::Database => error.about(self),
            _ => error,
        }
    }

    /// Connecting cannot be interrupted, and the crate's timeout ends with TCP's handshake. So another thread does it.
    fn connect_in_time(&self, server: &ServerAddress, monitor: &Monitor) -> Result<Client, String> {
        let (sender, outcome) = mpsc::channel();
        let (address, server) = (self.clone(), server.clone());
        std::thread::spawn(move || sender.send(address.connect_to(&server)).is_ok());
        let start = Instant::now();
        while !monitor.is_cancelled() && self.timeout.is_none_or(|limit| start.elapsed() < limit) {
            match outcome.recv_timeout(Duration::from_millis(50)) {
                Ok(outcome) => return outcome,
                Err(RecvTimeoutError::Timeout) => {}
                Err(error) => return Err(error.to_string()),
            }
        }
        Err("no answer within connect_timeout".into())
    }

    fn connect_to(&self, server: &ServerAddress) -> Result<Client, String> {
        let mut config = self.config.clone();
        config.host(&server.host).port(server.port);
        if let Some(ip) = server.ip {
            config.hostaddr(ip);
        }
        let password = self.password_for(server);
        if let Ok(Some(password)) = &password {
            config.password(password);
        }
        let (first, second) = match self.tls_mode {
            _ if server.is_socket() => (SslMode::Disable, None),
            TlsMode::Disable => (SslMode::Disable, None),
            TlsMode::Allow => (SslMode::Disable, Some(SslMode::Require)),
            TlsMode::Prefer => (SslMode::Prefer, Some(SslMode::Disable)),
            _ => (SslMode::Require, None),
        };
        let mut attempt = |mode| config.ssl_mode(mode).connect(self.tls.clone());
        let outcome = match (attempt(first), second) {
            (Err(error), Some(second)) if may_be_about_tls(&error) => {
                attempt(second).map_err(|later| {
                    if may_be_about_tls(&later) {
                        error
                    } else {
                        later
                    }
                })
            }
            (outcome, _) => outcome,
        };
        outcome.map_err(|error| match cause_of(&error) {
            cause if cause.ends_with("password missing") => {
                let advice = "give it in PGPASSWORD, the password file or the URL";
                format!(
                    "the server wants a password; {}",
                    password.err().as_deref().unwrap_or(advice)
                )
            }
            cause => cause,
        })
    }

    fn password_for(&self, server: &ServerAddress) -> Result<Option<String>, String> {
        if let Some(password) = self.parameters.get("password") {
            return Ok(Some(password.to_owned()));
        }
        let file = self.parameters.get("passfile").map(PathBuf::from);
        let Some(file) = file.or_else(|| user_file(".pgpass", "pgpass.conf")) else {
            return Ok(None);
        };
        let is_default_socket = SOCKET_FOLDERS.contains(&server.host.as_str());
        let host = if is_default_socket {
            "localhost"
        } else {
            &server.host
        };
        let user = self.config.get_user().unwrap_or_default();
        let database = self.config.get_dbname().unwrap_or(user);
        password_file::look_up(&file, [host, &server.port.to_string(), database, user])
    }
}

/// Whether trying with TLS, or without, could end otherwise. `pg_hba.conf` may allow only one of the two.
fn may_be_about_tls(error: &postgres::Error) -> bool {
    tls_cause(error).is_some()
        || error.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION)
}

/// What holds for every server of the list.
fn shared_config(parameters: &ConnectionParameters) -> Result<Config> {
    // A connection that is cut in silence is noticed in minutes, rather than in the system's two hours.
    let defaults = "application_name=denest keepalives_idle=60 keepalives_interval=10";
    let settings = format!("{defaults} {}", parameters.passed_on());
    let mut config: Config = settings
        .parse()
        .map_err(|error| Error::usage(cause_of(&error)))?;
    match parameters.get("user") {
        Some(user) => config.user(user),
        None => config.user(
            &whoami::username()
                .map_err(|_| Error::usage("name the user in the URL or in PGUSER"))?,
        ),
    };
    if let Some(database) = parameters.get("dbname") {
        config.dbname(database);
    }
    if let Some(count) = parameters.positive_number("keepalives_count")? {
        config.keepalives_retries(count);
    }
    if let Some(milliseconds) = parameters.positive_number("tcp_user_timeout")? {
        config.tcp_user_timeout(Duration::from_millis(milliseconds.into()));
    }
    Ok(config)
}

fn servers(parameters: &ConnectionParameters) -> Result<Vec<ServerAddress>> {
    let [hosts, ips, ports] = ["host", "hostaddr", "port"].map(|name| parameters.list(name));
    let count = hosts.len().max(ips.len()).max(1);
    let fits = |list: &[&str]| list.is_empty() || list.len() == count;
    if !fits(&hosts) || !fits(&ips) || !(fits(&ports) || ports.len() == 1) {
        return Err(Error::usage(
            "host, hostaddr and port list different numbers of servers",
        ));
    }
    let server = |index: usize| {
        let port = item(&ports, index.min(ports.len().saturating_sub(1))).unwrap_or("5432");
        let port = port
            .parse()
            .map_err(|_| Error::usage("the port is not a number up to 65535"))?;
        let ip = item(&ips, index).map(str::parse).transpose();
        let host = item(&hosts, index).or(item(&ips, index));
        Ok(ServerAddress {
            host: host.unwrap_or_else(|| default_host()).to_owned(),
            ip: ip.map_err(|_| Error::usage("hostaddr is not an IP address"))?,
            port,
        })
    };
    (0..count).map(server).collect()
}

fn item<'a>(list: &[&'a str], index: usize) -> Option<&'a str> {
    list.get(index).copied().filter(|item| !item.is_empty())
}

/// libpq has its folder built in. Anyone can put a socket in `/tmp`, so that serves only where the other does not exist.
fn default_host() -> &'static str {
    let folder = SOCKET_FOLDERS
        .into_iter()
        .find(|folder| cfg!(unix) && Path::new(folder).is_dir());
    folder.unwrap_or("localhost")
}

impl ServerAddress {
    fn is_socket(&self) -> bool {
        self.ip.is_none() && self.host.starts_with('/')
    }
}

impl fmt::Display for ServerAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.is_socket() {
            true => write!(f, "{}/.s.PGSQL.{}", self.host, self.port),
            false => write!(f, "{} port {}", self.host, self.port),
        }
    }
}

impl fmt::Display for PostgresAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown)
    }
}

impl fmt::Debug for PostgresAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.shown.fmt(f)
    }
}
