//! An Excel workbook.

mod arrangement;
mod book;
mod values;

pub use arrangement::data_first;
pub use book::write;
