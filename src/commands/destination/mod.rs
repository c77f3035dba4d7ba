//! The commands on a destination of any kind.

mod dispatch;
#[cfg(feature = "parquet")]
mod lake;
#[cfg(feature = "parquet")]
mod lake_export;
#[cfg(feature = "postgres")]
mod postgres;
mod store_commands;

pub use dispatch::Destination;
#[cfg(feature = "delta")]
pub use lake::opening;
