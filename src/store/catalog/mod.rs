//! The `Store` that every destination is, so that one load, export and check serve them all.
//!
//! A command reads through a `Catalog` and the `RootView` of each root table, decides, and hands the store a `Commit`.

mod as_of;
mod commit;
mod entries;
mod fetch;
mod fetch_holders;
mod interface;
mod ledger;
mod log;
mod passed_versions;
mod past;
mod profile;
mod purge;
mod reader;
mod set_aside;
mod spool;
mod standing;
mod state;
mod to_write;
mod view;
mod whole_tables;

pub use crate::reconcile::records::{Root, RootId, SourceRecord};
pub use as_of::{AsOf, LoadTime};
pub use commit::{Applied, Commit, CommitStep, Healing, InputChanges, RootCommit, StoredRewrite};
pub use entries::{NewEntry, Version};
pub use fetch::Fetcher;
pub use interface::{
    Documents, OldVersions, OutsideChanges, RowIds, State, Store, Visit, VisitText,
};
pub use ledger::{Entry, short};
pub use log::{LoadRecord, SnapshotRecord, logged, mentions_any};
pub use past::{Past, PastRoot, PastVersion, RestoredRecords, VisitVersion};
pub use profile::{ColumnProfile, StoredColumn, example};
pub use purge::Purge;
pub use reader::DocumentReader;
pub use set_aside::{Reject, RejectCounter, RejectSpool};
pub use spool::DocumentSpool;
pub use standing::{restore_command, standing_loads};
pub use state::Catalog;
pub use to_write::DocumentsToWrite;
#[cfg(feature = "delta")]
pub use to_write::Provenance;
pub use view::RootView;
pub use whole_tables::{ShapeFinder, WholeTables};
