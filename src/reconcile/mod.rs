//! Every decision of a re-load: what each incoming document means for the stored ones. Nothing here does I/O.

mod ambiguity;
mod changes;
mod clashes;
mod contents;
mod copies;
mod cut_off;
mod decide;
mod deletions;
mod evidence;
mod file_order;
mod guessed_key;
mod holdings;
mod incoming;
mod keyed;
mod likely_key;
mod likeness;
mod natural_ids;
mod own;
#[cfg(feature = "delta")]
mod partitions;
mod policy;
pub mod records;
mod relayout;
pub mod routing;
mod safeguards;
mod snapshots;
mod stored;
mod tally;
#[cfg(test)]
mod tests;
mod unkeyed;
pub mod wanted;

pub use ambiguity::{Ambiguity, Example};
pub use changes::{Action, Changes, Counts, Fate, Outcome, PossibleKey};
pub use cut_off::is_sizeable_tail;
pub use decide::reconcile;
pub use evidence::{Declared, Evidence, Guessed, Removals, Warrant, warrant};
pub use holdings::{ChangeHoldings, Holders, HoldingChange, HoldingEdit, document_ranges, holders};
pub use incoming::{Fingerprint, Incoming, IncomingId, IncomingSource, Seen, SourceIndex};
pub use likely_key::{is_own_id, looks_for_keys, share_most_items};
pub use likeness::{
    FieldHashes, are_unrelated, are_versions, has_restarted_before, keep_most_values, mass_updates,
};
pub use natural_ids::repeated_among;
pub use policy::{KeyKind, Mode, Policy, SourcePolicy};
pub use relayout::{Origin, Renumbering, renumber, side_by_side};
pub use safeguards::is_mass_removal;
pub use stored::{
    DocumentId, DocumentSet, Holding, Membership, Sample, SourceEnd, SourceId, Stored,
    StoredDocument, StoredSource, has_lone_newcomer,
};
#[cfg(feature = "delta")]
pub use {partitions::InputCounts, tally::WholeSource};
