//! From files and streams to UTF-8 text.

mod archive;
mod charset;
mod decode;
mod file;
mod members;
mod pipe;
mod reader;
#[cfg(feature = "parquet")]
mod seekable;
mod spool;

pub use archive::{is_slow_to_unpack, unpack};
pub use decode::decode;
pub use file::InputFile;
pub use members::{MemberReader, distinct_path, spelled_out};
pub use pipe::Pipe;
pub use reader::{Bytes, EndWatcher, Metered, ValueLines, peek};
#[cfg(feature = "parquet")]
pub use seekable::SeekableBytes;
pub use spool::{Spool, Spooled, no_room_for_copy};

/// What a Parquet file starts and ends with.
pub const PARQUET_MAGIC: &[u8] = b"PAR1";
