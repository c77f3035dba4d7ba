//! Every decision of a re-load: what each incoming document means for the stored ones. Nothing here does I/O.

mod ambiguity;
mod changes;
mod clashes;
mod contents;
mod copies;
mod cut_off;
mod decide;
mod deletions;
mod file_order;
mod guessed_key;
mod holders;
mod incoming;
mod keyed;
mod likely_key;
mod likeness;
mod natural_ids;
mod own;
mod policy;
pub mod records;
mod relayout;
pub mod routing;
mod snapshots;
mod stored;
#[cfg(test)]
mod tests;
mod unkeyed;
pub mod wanted;

pub use ambiguity::{Ambiguity, Example};
pub use changes::{Action, Changes, Counts, Fate, PossibleKey};
pub use decide::reconcile;
pub use holders::{Holders, holders};
pub use incoming::{Fingerprint, Incoming, IncomingId, IncomingSource, Seen, SourceIndex};
pub use likely_key::{is_own_id, looks_for_keys, share_most_items};
pub use likeness::{FieldHashes, are_unrelated, are_versions, has_restarted_before, mass_updates};
#[cfg(feature = "delta")]
pub use natural_ids::are_ids_unique;
pub use policy::{Mode, Policy, SourcePolicy};
pub use relayout::{Origin, Renumbered, Whereabouts, renumber, side_by_side};
pub use stored::{
    DocumentId, Holding, Sample, SourceEnd, SourceId, Stored, StoredDocument, StoredSource,
    has_lone_newcomer,
};
