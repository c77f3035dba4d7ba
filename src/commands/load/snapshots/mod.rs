//! `--snapshots`: dated dumps of one source, each applied as a load of its own.

mod applied;
mod dating;
mod pending;
mod replay;

pub use pending::{PendingSnapshots, refuse_contradictions};
pub use replay::{Replay, SnapshotFate};
