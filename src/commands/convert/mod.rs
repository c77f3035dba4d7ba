//! Hands the tables of a database on to other programs.

mod cell;
mod csv;
#[cfg(feature = "excel")]
mod excel;
mod job;
mod names;
mod options;
mod output;
#[cfg(feature = "parquet")]
mod parquet;
mod postgres;
mod rows;
mod run;
mod summary;
mod tables;

pub use job::{Converted, ConvertedTable};
pub use options::{ConvertFormat, ConvertOptions, ConvertOutput};
pub use run::convert;
