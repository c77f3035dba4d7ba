//! The destructurer, which turns a document into a row for each level; the assembler, its inverse; and rows as Arrow.

pub mod assembler;
#[cfg(feature = "parquet")]
pub mod columnar;
pub mod destructurer;
pub mod shown;
