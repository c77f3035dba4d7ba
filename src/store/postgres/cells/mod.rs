//! Values on their way into PostgreSQL's types, and back.

mod column_type;
mod decode;
mod encode;
mod jsonb;
mod numeric;
mod sibling;

pub use column_type::{PostgresType, VERBATIM};
pub use decode::CellReader;
pub use encode::{CellWriter, write_field, write_integer, write_null, write_small};
pub use sibling::{TextSibling, time_as_text};
