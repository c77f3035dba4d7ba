//! Connects as `psql` does, and holds the transaction of a command.

mod address;
mod canceller;
mod certificate;
mod errors;
mod parameters;
mod password_file;
mod session;
mod tls;
mod url;

pub use address::PostgresAddress;
pub use errors::{copy_error, is_deadlock, server_error};
pub use session::Session;
