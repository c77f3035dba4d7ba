//! The commands that need no database: `inspect`, `rows`, `flatten` and Arrow tables. They run the stages of a load.

mod arrow;
mod findings;
mod flatten;
mod inspect;
mod paths;
mod root;
mod row_lines;
mod rows;
mod shown;
mod stream;

pub use arrow::{ArrowTable, ArrowTables, arrow_tables};
pub use flatten::{FlatFormat, FlatNaming, Flattened, flatten};
pub use inspect::{Inspection, inspect};
pub use paths::PathStatistics;
pub use rows::{Row, rows, write_rows};
