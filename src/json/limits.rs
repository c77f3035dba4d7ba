//! What one document may be.

/// The deepest nesting of arrays and objects in one document.
pub const MAX_DEPTH: usize = 256;

/// The largest document, in bytes.
pub const MAX_DOCUMENT: usize = 1 << 30;

/// A number of at most so many bytes, with no exponent, comes back the same from the nearest double.
pub const SHORT_NUMBER: usize = 15;
