//! JSON syntax, shared by every stage.
//!
//! The parser is our own because a lossless load needs what general parsers drop or refuse:
//! a number's exact digits, `NaN`, lone surrogates, and the earlier values of a repeated key.

mod diagnose;
pub mod mongo;
pub mod number;
mod parse;
pub mod strict;
pub mod string;
mod tree;

pub use diagnose::{Fault, SyntaxError, foreign_format};
pub use parse::{is_space, skip_space};
pub use tree::{Kind, NodeId, ROOT, Tree};

/// The deepest nesting of arrays and objects in one document.
pub const MAX_DEPTH: usize = 256;

/// The largest document, in bytes.
pub const MAX_DOCUMENT: usize = 1 << 30;
