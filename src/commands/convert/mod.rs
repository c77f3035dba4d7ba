//! Hands the tables of a database on to other programs.

mod cell;
mod csv;
#[cfg(feature = "excel")]
mod excel;
mod names;
mod options;
mod output;
#[cfg(feature = "parquet")]
mod parquet;
mod postgres;
mod report;
mod rows;
mod run;
mod summary;
mod tables;

pub use options::{ConvertFormat, ConvertOptions, ConvertOutput};
pub use report::{Converted, ConvertedTable};
pub use run::convert;
