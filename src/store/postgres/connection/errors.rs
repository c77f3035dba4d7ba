//! Failures of the server or of the connection, each in one line.

use std::error::Error as _;
use std::io;

use postgres::error::{DbError, Severity, SqlState};
use rustls::CertificateError;

use crate::base::error::{Error, ErrorKind};

impl From<postgres::Error> for Error {
    fn from(error: postgres::Error) -> Self {
        let kind = match error.code() {
            Some(&SqlState::LOCK_NOT_AVAILABLE | &SqlState::T_R_DEADLOCK_DETECTED) => {
                ErrorKind::Locked
            }
            _ => ErrorKind::Database,
        };
        let cause = cause_of(&error);
        let message = if is_cut(&error) {
            format!("the connection to the server was lost: {cause}")
        } else if error.code() == Some(&SqlState::LOCK_NOT_AVAILABLE) {
            "a table or a row is locked by another connection".to_owned()
        } else {
            cause
        };
        // The detail of a failed statement names the row or the object. It stays out of the line, which it can outgrow.
        let detail = error
            .as_db_error()
            .and_then(|error| error.detail())
            .unwrap_or_default();
        let mut hints = Vec::from_iter(detail.lines().map(str::to_owned));
        if error.code() == Some(&SqlState::FEATURE_NOT_SUPPORTED) && detail.contains("column") {
            hints.push("a new value needs a wider type; save the definition of what uses the column, drop that for this load, and make it again".into());
        }
        Self::new(kind, message).with_hints(hints).caused_by(error)
    }
}

/// The streams of `COPY` wrap their failures in an `io::Error`.
pub fn copy_error(error: io::Error) -> Error {
    error
        .downcast::<postgres::Error>()
        .map_or_else(Error::from, Error::from)
}

/// What the server has said of a failed statement.
pub fn server_error(error: &Error) -> Option<&DbError> {
    error
        .source()?
        .downcast_ref::<postgres::Error>()?
        .as_db_error()
}

/// Whether the server has ended the statement so that another connection, which it waited for, can go on.
pub fn is_deadlock(error: &Error) -> bool {
    server_error(error).is_some_and(|own| *own.code() == SqlState::T_R_DEADLOCK_DETECTED)
}

/// Whether the session has ended, as opposed to one statement.
pub fn is_cut(error: &postgres::Error) -> bool {
    match error.as_db_error() {
        Some(error) => error.parsed_severity() != Some(Severity::Error),
        None => error.is_closed() || io_cause(error).is_some(),
    }
}

pub fn cause_of(error: &postgres::Error) -> String {
    if let Some(error) = error.as_db_error() {
        return error.message().to_owned();
    }
    match (tls_cause(error), io_cause(error), error.source()) {
        (
            Some(rustls::Error::InvalidCertificate(
                CertificateError::UnknownIssuer | CertificateError::BadSignature,
            )),
            ..,
        ) => "the server's certificate is not signed by an authority in sslrootcert".into(),
        (Some(rustls::Error::General(why)), ..) => why.clone(),
        (_, Some(cause), _) => cause.to_string(),
        (.., Some(cause)) => format!("{error}: {cause}"),
        _ => error.to_string(),
    }
}

pub fn io_cause(error: &postgres::Error) -> Option<&io::Error> {
    error.source()?.downcast_ref()
}

pub fn tls_cause(error: &postgres::Error) -> Option<&rustls::Error> {
    io_cause(error)?.get_ref()?.downcast_ref()
}
