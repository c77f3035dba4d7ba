//! One wide row a document, with a column for each leaf.

mod compose;
mod flattened;
mod naming;
mod places;
mod spelling;

pub use flattened::{Flattened, flatten};
pub use naming::FlatNaming;
pub use spelling::FlatFormat;
