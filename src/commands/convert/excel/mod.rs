//! An Excel workbook.

mod book;
mod values;

pub use book::write;
