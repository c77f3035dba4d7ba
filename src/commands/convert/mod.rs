//! Hands the tables of a database or a lake on to other programs.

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

pub use cell::OutputCell;
pub use csv::write_line as write_csv_line;
#[cfg(feature = "excel")]
pub use excel::write as write_workbook;
pub use job::{ConvertJob, Converted, ConvertedTable};
pub use options::{ConvertFormat, ConvertOptions, ConvertOutput};
pub use output::{OutputKind, StagedOutput};
#[cfg(feature = "parquet")]
pub use parquet::{record_batches, write_file as write_parquet_file};
pub use rows::cell_of;
pub use run::convert;
#[cfg(feature = "parquet")]
pub use run::convert_from;
pub use tables::{SourceColumn, SourceTable, select as select_tables};
