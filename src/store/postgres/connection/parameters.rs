//! libpq's connection parameters: from the URL, else the service file, else the `PG…` variables.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::url::parameters_in;
use crate::base::error::{Error, Result};

/// What denest does about a parameter.
enum Handling {
    /// Acts on it in this folder.
    Own,
    /// Hands it to the `postgres` crate.
    Passed,
    /// Does not have the feature. These values ask for nothing more, and any other is refused rather than ignored.
    Only(&'static [&'static str]),
}
use Handling::{Only, Own, Passed};

/// Each parameter, with its environment variable.
const KNOWN: &[(&str, Option<&str>, Handling)] = &[
    ("host", Some("PGHOST"), Own),
    ("hostaddr", Some("PGHOSTADDR"), Own),
    ("port", Some("PGPORT"), Own),
    ("dbname", Some("PGDATABASE"), Own),
    ("user", Some("PGUSER"), Own),
    ("password", Some("PGPASSWORD"), Own),
    ("passfile", Some("PGPASSFILE"), Own),
    ("service", Some("PGSERVICE"), Own),
    ("connect_timeout", Some("PGCONNECT_TIMEOUT"), Own),
    ("sslmode", Some("PGSSLMODE"), Own),
    ("sslrootcert", Some("PGSSLROOTCERT"), Own),
    ("sslcrl", Some("PGSSLCRL"), Own),
    ("sslcert", Some("PGSSLCERT"), Own),
    ("sslkey", Some("PGSSLKEY"), Own),
    ("sslsni", Some("PGSSLSNI"), Own),
    ("keepalives_count", None, Own),
    ("tcp_user_timeout", None, Own),
    ("options", Some("PGOPTIONS"), Passed),
    ("application_name", Some("PGAPPNAME"), Passed),
    ("channel_binding", Some("PGCHANNELBINDING"), Passed),
    ("sslnegotiation", Some("PGSSLNEGOTIATION"), Passed),
    ("target_session_attrs", Some("PGTARGETSESSIONATTRS"), Passed),
    ("keepalives", None, Passed),
    ("keepalives_idle", None, Passed),
    ("keepalives_interval", None, Passed),
    ("client_encoding", None, Only(&["UTF8", "UTF-8", "auto"])),
    (
        "gssencmode",
        Some("PGGSSENCMODE"),
        Only(&["disable", "prefer"]),
    ),
    (
        "load_balance_hosts",
        Some("PGLOADBALANCEHOSTS"),
        Only(&["disable"]),
    ),
    ("require_auth", Some("PGREQUIREAUTH"), Only(&[])),
    ("requirepeer", Some("PGREQUIREPEER"), Only(&[])),
    ("requiressl", Some("PGREQUIRESSL"), Only(&["0"])),
    ("sslcertmode", Some("PGSSLCERTMODE"), Only(&["allow"])),
    ("sslcompression", None, Only(&["0"])),
    ("sslcrldir", Some("PGSSLCRLDIR"), Only(&[])),
    ("sslpassword", None, Only(&[])),
    (
        "ssl_min_protocol_version",
        Some("PGSSLMINPROTOCOLVERSION"),
        Only(&["TLSv1", "TLSv1.1", "TLSv1.2"]),
    ),
];

/// It has no `Debug`, since it may hold a password.
#[derive(Clone)]
pub struct ConnectionParameters(BTreeMap<String, String>);

impl ConnectionParameters {
    pub fn of(url: &str) -> Result<Self> {
        let mut values = BTreeMap::from_iter(parameters_in(url)?);
        let service = values
            .get("service")
            .cloned()
            .or_else(|| variable("PGSERVICE"));
        if let Some(service) = service {
            for (name, value) in service_parameters(&service)? {
                values.entry(name).or_insert(value);
            }
        }
        for (name, variable_name, _) in KNOWN {
            if let Some(value) = variable_name.and_then(variable) {
                values.entry((*name).to_owned()).or_insert(value);
            }
        }
        values.retain(|_, value| !value.is_empty());
        for (name, value) in &values {
            check(name, value)?;
        }
        Ok(Self(values))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// The items of a parameter that has one for each server.
    pub fn list(&self, name: &str) -> Vec<&str> {
        Vec::from_iter(self.get(name).into_iter().flat_map(|list| list.split(',')))
    }

    /// Zero means none, as it does to libpq.
    pub fn positive_number(&self, name: &str) -> Result<Option<u32>> {
        let number = self.get(name).unwrap_or("0").parse::<i32>();
        let number = number.map_err(|_| Error::usage(format!("{name} must be a whole number")))?;
        Ok(u32::try_from(number).ok().filter(|&number| number > 0))
    }

    /// Those that the `postgres` crate reads by itself, in its `name='value'` form.
    pub fn passed_on(&self) -> String {
        let passed = KNOWN
            .iter()
            .filter(|(_, _, handling)| matches!(handling, Passed));
        let settings = passed.filter_map(|(name, ..)| {
            let value = self.get(name)?.replace('\\', r"\\").replace('\'', r"\'");
            Some(format!("{name}='{value}' "))
        });
        settings.collect()
    }
}

fn check(name: &str, value: &str) -> Result<()> {
    match KNOWN.iter().find(|(known, ..)| *known == name) {
        None => Err(Error::usage(format!(
            "there is no connection parameter {name:?}"
        ))),
        Some((_, variable, Only(values)))
            if !values.iter().any(|one| one.eq_ignore_ascii_case(value)) =>
        {
            let variable = variable
                .map(|name| format!(" (or {name})"))
                .unwrap_or_default();
            Err(Error::usage(format!(
                "denest cannot do what the parameter {name}{variable} asks for"
            )))
        }
        Some(_) => Ok(()),
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// One of libpq's files: in the home folder, or on Windows in `%APPDATA%\postgresql`.
pub fn user_file(on_unix: &str, on_windows: &str) -> Option<PathBuf> {
    if cfg!(windows) {
        Some(
            PathBuf::from(variable("APPDATA")?)
                .join("postgresql")
                .join(on_windows),
        )
    } else {
        Some(std::env::home_dir()?.join(on_unix))
    }
}

fn service_parameters(service: &str) -> Result<Vec<(String, String)>> {
    let of_user = variable("PGSERVICEFILE").map(PathBuf::from);
    let of_user = of_user.or_else(|| user_file(".pg_service.conf", ".pg_service.conf"));
    let of_system = variable("PGSYSCONFDIR").unwrap_or_else(|| "/etc/postgresql-common".into());
    let of_system = PathBuf::from(of_system).join("pg_service.conf");
    let heading = format!("[{service}]");
    for file in of_user
        .into_iter()
        .chain([of_system])
        .filter(|file| file.exists())
    {
        let text = std::fs::read_to_string(&file)
            .map_err(|error| Error::from(error).about(file.display()))?;
        let mut lines = text.lines().map(str::trim);
        if lines.any(|line| line == heading) {
            let section = lines.take_while(|line| !line.starts_with('['));
            let settings = section.filter(|line| !line.is_empty() && !line.starts_with('#'));
            let parse =
                |line: &str| match line.split_once('=') {
                    Some((name, value)) => Ok((name.to_owned(), value.to_owned())),
                    None => Err(Error::usage(format!("a line under {heading} has no ="))
                        .about(file.display())),
                };
            return settings.map(parse).collect();
        }
    }
    Err(Error::usage(format!(
        "no service file defines the service {service:?}"
    )))
}
