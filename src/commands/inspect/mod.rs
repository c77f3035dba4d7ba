//! `inspect`: what is in an input, before it is loaded.

mod inspection;
mod paths;

pub use inspection::{Inspection, inspect};
pub use paths::PathStatistics;
