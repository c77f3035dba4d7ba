//! The Delta log, and object stores.

mod actions;
mod log;
mod remote;

pub use log::DeltaLog;
pub use remote::Remote;
