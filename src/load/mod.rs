//! The commands that change a SQLite database: they run the stages in order, and make the report.

mod apply;
mod decide;
mod document_spool;
mod doubts;
mod gather;
mod intake;
mod late_maps;
mod lists;
mod moved;
mod options;
mod rebuild;
mod relayout;
mod report;
mod root_load;
mod routing;
mod rule_changes;
mod run;
mod seeds;
mod series;
mod source_names;
mod target;
mod user_values;

pub use gather::{gather, gather_spooled};
pub use intake::Intake;
pub use options::LoadOptions;
pub use rebuild::rebuild;
pub use report::Report;
pub use routing::{Route, default_table, group_by_root, route};
pub use run::load;
pub use seeds::seed_of;
pub use source_names::Namer;
