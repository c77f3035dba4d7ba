//! What one document may be.

/// The deepest nesting of arrays and objects in one document.
pub const MAX_DEPTH: usize = 256;

/// The largest document, in bytes.
pub const MAX_DOCUMENT: usize = 1 << 30;

/// A double holds a number exactly that has at most so many bytes and no exponent.
pub const SHORT_NUMBER: usize = 15;
