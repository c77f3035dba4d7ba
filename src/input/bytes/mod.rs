//! From files and streams to UTF-8 text.

mod archive;
mod decode;
mod file;
mod pipe;
mod reader;
mod spool;

pub use archive::{MAGIC_LENGTH, is_slow_to_unpack, unpack};
pub use decode::decode;
pub use file::InputFile;
pub use pipe::Pipe;
pub use reader::{Bytes, Metered, ValueLines, peek};
pub use spool::{Spool, Spooled};
