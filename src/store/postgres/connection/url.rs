//! Reads a connection URL into libpq's parameters.
//!
//! The `postgres` crate's own parser refuses the parameters for certificates, and fills in the port before `PGPORT` can.

use percent_encoding::percent_decode_str;

use crate::base::error::{Error, Result};
use crate::base::password::split_credentials;

const FORM: &str =
    "the form is postgresql://USER@HOST:PORT/DATABASE?NAME=VALUE, and each part is optional";

/// The names and values, of which a later one replaces an earlier one. No error quotes the URL.
pub fn parameters_in(url: &str) -> Result<Vec<(String, String)>> {
    let rest = url
        .strip_prefix("postgresql://")
        .or_else(|| url.strip_prefix("postgres://"))
        .ok_or_else(|| malformed("it does not start with postgresql://"))?;
    let (credentials, rest) = split_credentials(rest);
    let credentials = credentials.unwrap_or_default();
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    if credentials.contains('/') || user.contains('?') {
        return Err(malformed(
            "in a name or a password, write / as %2F, ? as %3F and @ as %40",
        ));
    }
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (servers, database) = rest.split_once('/').unwrap_or((rest, ""));
    if database.contains('&') && database.contains('=') {
        return Err(malformed("the first parameter follows a ?"));
    }
    let (hosts, ports): (Vec<_>, Vec<_>) = servers.split(',').map(host_and_port).unzip();
    let (hosts, ports) = (hosts.join(","), ports.join(","));

    let mut parameters = vec![
        ("user", user),
        ("password", password),
        ("host", &hosts),
        ("port", &ports),
        ("dbname", database),
    ];
    parameters.retain(|(_, value)| !value.is_empty());
    for parameter in query.split_terminator('&') {
        parameters.push(match parameter.split_once('=') {
            // JDBC's spelling, which libpq takes too.
            Some(("ssl", "true")) => ("sslmode", "require"),
            Some(parameter) => parameter,
            None => {
                return Err(malformed(
                    "a parameter has no =; in a value, write & as %26",
                ));
            }
        });
    }
    let decode = |(name, value)| Ok((decoded(name)?, decoded(value)?));
    parameters.into_iter().map(decode).collect()
}

fn host_and_port(server: &str) -> (&str, &str) {
    match server
        .strip_prefix('[')
        .and_then(|rest| rest.split_once(']'))
    {
        Some((ipv6, port)) => (ipv6, port.strip_prefix(':').unwrap_or(port)),
        None => server.split_once(':').unwrap_or((server, "")),
    }
}

fn decoded(text: &str) -> Result<String> {
    match percent_decode_str(text).decode_utf8() {
        Ok(text) if !text.contains('\0') => Ok(text.into_owned()),
        _ => Err(malformed(
            "a % in it stands for no text; write % itself as %25",
        )),
    }
}

fn malformed(why: &str) -> Error {
    Error::usage(format!("not a valid PostgreSQL URL: {why}")).hint(FORM)
}
