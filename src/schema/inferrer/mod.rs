//! The schema inferrer: from a survey to the map choices, tables, columns and names that its documents need.

mod carried;
mod changes;
mod columns;
mod declared_times;
mod extend;
mod grow;
mod maps;
mod near_miss;
mod need;
mod needs;
mod pinning;
#[cfg(test)]
mod tests;

pub use changes::{SchemaChange, TypeNamer, schema_changes};
pub use declared_times::awaited_times;
pub use extend::{Inference, NeedsEveryKey};
pub use near_miss::near_miss;
