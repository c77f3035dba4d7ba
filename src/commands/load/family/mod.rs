//! The root tables that `--table-by`, or `--records` more than once, divides one table's input among.
//!
//! Routing takes a family for one table. Its sources are then dealt into shares, and each table is loaded from its
//! shares as any other is from files. Only what looks at the whole input has to know more: `losses` and `moves`.

mod dividing;
mod input;
mod losses;
mod moves;
mod naming;
mod notes;
mod review;
mod stored;
mod united;

pub use dividing::Divider;
pub use input::FamilyTable;
pub use notes::drop_partial_notes;
pub use review::review_families;
pub use stored::{StoredFamily, stored_families};
pub use united::united;
