//! Splits JSON text into documents without holding more than one of them.

mod cursor;
mod lines;
mod records;
mod runaway;
mod scan;
mod splitter;
mod window;

pub use runaway::UntilRunaway;
pub use splitter::{emit_composed, split_text, split_values};
pub use window::position_after;
