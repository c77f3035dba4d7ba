//! What every destination remembers and offers, so that one load, export and check serve them all.

mod database;
mod deletions;
mod entries;
mod fetch;
mod holdings;
mod ledger;
mod log;
mod outcome;
mod profile;
mod purge;
mod ranges;
mod reader;
mod roots;
mod set_aside;
mod sources;
mod tables;
mod to_write;

pub use database::{Catalog, Documents, StoredRows, Visit};
pub use deletions::Deletions;
pub use entries::{NewEntry, Version, digests, new_entry};
pub use fetch::Fetcher;
pub use holdings::{Holdings, NewHolding};
pub use ledger::{Entry, Ledger, short};
pub use log::{History, LoadLog, LoadRecord, logged, mentions_any};
pub use outcome::{Outcome, new_holdings, record_holdings};
pub use profile::{ColumnProfile, StoredColumn, example};
pub use purge::Purge;
pub use ranges::document_ranges;
pub use reader::DocumentReader;
pub use roots::{Root, RootId, Roots};
pub use set_aside::{Reject, RejectCounter, SetAside};
pub use sources::{SourceList, SourceRecord};
pub use tables::{Healing, RootTables};
pub use to_write::{DocumentsToWrite, Provenance};
