//! What the catalog has a row for each document of: Parquet files when stored, and in memory while a command runs.

pub mod deletions;
mod holdings;
mod ledger;
mod set_aside;
mod shapes;

pub use holdings::{RootHoldings, holdings_list};
#[cfg(feature = "delta")]
pub use holdings::{holding_fields, push_holding};
pub use ledger::{Numbering, RootLedger, ledger_fields, ledger_list, push_entry};
pub use set_aside::{Rejects, RepeatedKeys};
pub use shapes::{Shapes, shape_fields, shape_list};
