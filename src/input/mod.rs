//! From files, streams and tables to the text of each document.

mod arrange;
#[cfg(feature = "parquet")]
mod arrow;
mod body;
mod bulk;
mod bytes;
mod choose_kinds;
mod columns;
pub mod csv_cell;
mod discover;
mod fields;
mod flags;
#[cfg(feature = "parquet")]
mod held_batches;
pub mod naming;
mod note;
mod options;
mod parquet_files;
mod path_fields;
mod reading;
mod regroup;
mod row;
#[cfg(feature = "parquet")]
mod row_sizes;
mod select;
mod share;
mod singer;
mod source;
mod split;
mod spooling;
mod stamp;
mod table;
#[cfg(test)]
mod tests;

pub use bulk::{UPDATE_EXTRAS, is_bulk_action};
pub use bytes::{no_room_for_copy, spelled_out};
pub use choose_kinds::choose_column_kinds;
pub use columns::{ColumnKinds, ColumnRetyper, OtherMeaning, is_missing_mark};
pub use discover::{Sources, discover};
#[cfg(feature = "delta")]
pub use fields::{own_field, write_with_fields};
pub use flags::refuse_idle_flags;
pub use note::InputNote;
pub use options::{
    Decimal, Dialect, Escapes, Input, InputFormat, NumberStyle, ReadOptions, Selection, Totals,
};
pub use reading::{Frame, ReadSummary, Reading, Sink, TextEnd, read_until};
pub use row::{LARGE_ROW_BYTES, RowComposer, RowSink, SourcePiece, UnwrittenRow};
pub use share::{FrameBuffer, ShareFacts, ShareFrames};
pub use singer::SingerMessage;
pub use source::Source;
pub use spooling::Remembered;
pub use table::write_row;
