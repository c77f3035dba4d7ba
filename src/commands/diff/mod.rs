//! `diff`: what differs between two loads of a destination, or between two inputs.

mod input_side;
mod inputs;
#[cfg(feature = "parquet")]
mod lake;
mod loads;
mod outcome;
mod stored_side;

pub use inputs::diff_inputs;
#[cfg(feature = "parquet")]
pub use lake::diff_lake;
#[cfg(feature = "postgres")]
pub use loads::diff_history;
pub use loads::{DiffOptions, diff};
pub use outcome::{ComparedLoads, Diff};
