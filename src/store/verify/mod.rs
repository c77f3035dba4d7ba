//! Assembles every stored document, destructures it again, and compares the result with its rows.

mod check;
mod huge;
mod run;
mod verdict;

pub use run::{Audit, audit};
pub use verdict::{Finding, Verdict};
