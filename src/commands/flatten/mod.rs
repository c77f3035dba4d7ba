//! One wide row for each document or unwound element, with a column for each leaf.

mod cells;
mod compose;
mod flattened;
mod lists;
mod naming;
mod places;
mod spelling;

pub use flattened::{Flattened, flatten};
pub use naming::FlatNaming;
pub use spelling::FlatFormat;
