//! What the text in a table's cells stands for.

mod cell;
mod kinds;
mod names;
mod tally;

pub use cell::{Cell, CellType};
pub use kinds::{ColumnKind, ColumnKinds};
pub use names::{Column, columns_of};
pub use tally::Tally;
