//! What the catalog has a row for each document of: Parquet files when stored, and in memory as far as a command needs them.

pub mod deletions;
mod holding_files;
mod holdings;
pub mod journal;
mod ledger;
pub mod lookup;
mod merging;
mod numbering;
mod set_aside;
mod shapes;
mod stored_holdings;

pub use holding_files::holdings_list;
#[cfg(feature = "delta")]
pub use holding_files::{holding_fields, push_holding};
#[cfg(feature = "delta")]
pub use holdings::RootHoldings;
pub use ledger::{RootLedger, ledger_fields, ledger_list, push_entry, push_serials};
pub use merging::merge_small_lists;
pub use numbering::Numbering;
pub use set_aside::{Rejects, RepeatedKeys};
pub use shapes::{Shapes, shape_fields, shape_list};
pub use stored_holdings::StoredHoldings;
