//! Splits JSON text into documents without holding more than one of them.

mod cursor;
mod lines;
mod prefixed;
mod records;
mod runaway;
mod scan;
mod script;
mod sequence;
mod splitter;
mod trial;
mod window;
mod wrapper_fields;

pub use prefixed::LineCounts;
pub use records::emit_composed;
pub use runaway::UntilRunaway;
pub use script::is_wrapped_json;
pub use splitter::{split_text, split_values};
pub use trial::{FIRST_TRIAL, find_fault, next_trial};
