//! The Delta log, and object stores.

mod actions;
mod checkpoints;
mod features;
mod log;
mod partitions;
mod remote;
mod row_tracking;
mod statistics;

pub use log::DeltaLog;
pub use remote::Remote;
