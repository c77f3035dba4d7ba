//! Reads a lake's rows, and its remembered deletions.

mod columns;
pub mod deletions;
mod sorting;
pub mod stored_rows;
mod window;
