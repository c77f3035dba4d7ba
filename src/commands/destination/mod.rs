//! The commands on a destination of any kind.

mod dispatch;
#[cfg(feature = "parquet")]
mod lake;
mod store_commands;

pub use dispatch::Destination;
#[cfg(feature = "delta")]
pub use lake::opening;
