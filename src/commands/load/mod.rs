//! The commands that change a destination: they run the stages in order, and make the report.

mod answers;
mod assumptions;
mod carry_out;
mod comparisons;
mod conclusion;
mod decide;
mod false_rows;
mod family;
mod format;
mod gather;
mod grouping;
mod id_cost;
mod inherited_patterns;
#[cfg(feature = "parquet")]
mod into_lake;
#[cfg(feature = "postgres")]
mod into_postgres;
mod into_sqlite;
mod key_choice;
mod late_maps;
mod lineage;
mod lists;
mod lost_deletions;
mod moved;
mod new_rules;
mod options;
mod pin_differences;
mod pinning;
mod preview;
mod questions;
mod rebuild;
mod relayout;
mod report;
mod restore;
mod root_load;
mod route_facts;
mod routing;
mod rule_changes;
mod run;
mod seeds;
mod snapshots;
mod source_names;
mod table_inputs;
mod target;
mod unclear_numbers;
mod withholding;

pub use answers::{SourceAnswers, refuse_idle_answers, table_options};
pub use family::{Divider, drop_partial_notes, stored_families};
pub use format::Format;
pub use gather::{gather, gather_spooled};
pub use grouping::{group_by_root, sources_by_group};
#[cfg(feature = "parquet")]
pub use into_lake::{gather_for_lake, load_lake, rebuild_lake, restore_lake};
#[cfg(feature = "postgres")]
pub use into_postgres::PostgresDatabase;
pub use into_sqlite::{load, load_temporary, rebuild, restore};
pub use options::{LoadOptions, ScopedOptions};
pub use pin_differences::stored_types;
pub use report::Report;
pub use restore::RestoreOptions;
pub use route_facts::default_table;
pub use routing::{Route, route};
pub use seeds::seed_of;
pub use source_names::Namer;
pub use table_inputs::TableInputs;
#[cfg(feature = "delta")]
pub use {
    family::StoredFamily,
    grouping::find_or_make_root,
    into_lake::{lake_report, refuse_rules, refuse_second_snapshot},
    lost_deletions::guard_deletions,
    moved::location_of,
    new_rules::forget_outdated_fingerprints,
    pinning::missing_roots,
    questions::EMPTY_ON_PURPOSE,
    route_facts::{FactFinder, SeriesRoots},
    rule_changes::{RuleChange, assess},
    run::command,
    target::Target,
};
