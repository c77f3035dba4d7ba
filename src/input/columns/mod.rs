//! What the text in a table's cells stands for.

mod cell;
mod convert;
mod declared;
mod kind;
mod kinds;
mod names;
mod numeral;
mod retype;
mod spellings;
mod style;
mod tally;

pub use cell::{CellType, InputCell, Notation, is_missing_mark};
pub use convert::write_cell;
#[cfg(feature = "parquet")]
pub use declared::DeclaredType;
pub use kind::ColumnKind;
pub use kinds::ColumnKinds;
pub use names::{HeaderColumn, columns_of};
pub use numeral::{DecimalSign, is_half_a_number, values_of};
pub use retype::ColumnRetyper;
pub use spellings::{OtherMeaning, RowPlace, Spellings, UnclearNumbers};
pub use style::FileNumbers;
pub use tally::{Tally, choose_kinds};
