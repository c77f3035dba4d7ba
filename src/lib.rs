//! Loads nested JSON into relational SQLite, Parquet or Delta tables, and gives it back without loss.
//!
//! - [`load`] reads files, streams or [`serde_json::Value`]s into your [`rusqlite::Connection`]. A
//!   re-load updates rows and never duplicates them.
//! - [`export`] reads the documents back.
//! - [`DatabaseFile`] opens a file safely, and [`DatabaseFile::load`] is the quickest way to a new one.
//! - [`Destination`] has every command for Parquet and Delta Lake too. Delta needs the `delta` feature.
//! - [`verify`], [`rebuild`], [`describe`], [`make_views`] and [`past_loads`] are the other commands on a database.
//! - [`convert`] hands the tables on as Parquet, CSV, Excel or a PostgreSQL script.
//! - [`inspect`], [`flatten`], [`write_rows`], [`rows`] and [`arrow_tables`] need none.
//! - [`Surveyor`], [`Plan`] and [`Shredder`] are the stages, for writing the same rows somewhere else.
//!
//! Only `cli` prints. Turn off the default `cli` feature to leave out the command line's dependencies.
//!
//! ```
//! use denest::{Input, LoadOptions, Rules, rusqlite::Connection};
//! use serde_json::json;
//!
//! let connection = Connection::open_in_memory()?;
//! let rules = Rules { key: vec!["sku".parse()?], ..Rules::default() };
//! let options = LoadOptions { table: Some("products".into()), rules, ..LoadOptions::default() };
//!
//! denest::load(&connection, [Input::values([json!({"sku": "A1", "sizes": ["S", "M"]})])], &options)?;
//! let report = denest::load(&connection, [Input::values([json!({"sku": "A1", "sizes": ["M"]})])], &options)?;
//!
//! assert_eq!(report.counts.updated, 1);
//! let sizes: String = connection.query_row("SELECT group_concat(value) FROM sizes", [], |row| row.get(0))?;
//! assert_eq!(sizes, "M");
//! # Ok::<(), denest::Error>(())
//! ```

#![warn(missing_docs)]

// The command line names the library as any other user would.
#[cfg(feature = "cli")]
extern crate self as denest;

mod abandoned;
mod advice;
mod assemble;
mod audit;
mod catalog;
#[cfg(feature = "cli")]
pub mod cli;
#[cfg(feature = "delta")]
pub mod cluster;
mod columnar;
mod convert;
mod csv_cell;
mod describe;
mod destination;
mod destructure;
mod document;
mod error;
mod export;
mod infer;
mod input;
mod json;
mod lake;
mod load;
mod monitor;
mod parallel;
mod passes;
mod places;
mod plan;
mod preview;
mod publish;
mod reconcile;
mod report;
mod rules;
mod sqlite;
mod survey;
mod tidy;
mod value;
mod verify;
mod words;

/// The version of Arrow whose record batches this crate gives.
pub use arrow_array;
pub use audit::{Finding, Verdict};
pub use catalog::{ColumnProfile, LoadRecord};
pub use convert::{
    ConvertFormat, ConvertOptions, ConvertOutput, Converted, ConvertedTable, convert,
};
pub use describe::{
    ColumnDescription, Description, Join, TableDescription, View, describe, make_views, past_loads,
};
pub use destination::Destination;
pub use destructure::{Batch, BatchRow, Shredder};
pub use error::{Choice, Error, ErrorKind, InputQuestion, Place, Question, Result};
pub use export::{ExportOptions, Exported, export};
pub use infer::{NeedsEveryKey, SchemaChange};
pub use input::{
    Decimal, Dialect, Escapes, Input, InputFormat, InputNote, ReadOptions, Selection, Totals,
};
pub use load::{Format, LoadOptions, Report, ScopedOptions, load, rebuild};
pub use monitor::{Monitor, Phase};
pub use places::MorePaths;
pub use plan::{Limits, Plan, TableRole};
pub use preview::{
    ArrowTable, ArrowTables, FlatFormat, FlatNaming, Flattened, Inspection, PathStatistics, Row,
    arrow_tables, flatten, inspect, rows, write_rows,
};
pub use reconcile::{Counts, Mode};
pub use report::{Note, TableCount};
pub use rules::{
    Arrays, ColumnType, Duplicates, Envelope, FileOrder, FilePattern, HashKind, Names, Path, Rules,
    SchemaMode, Setting,
};
/// The version of rusqlite whose connections this crate takes.
pub use rusqlite;
pub use sqlite::{DatabaseFile, configure_process};
pub use survey::{Identity, Remarks, Survey, Surveyor};
pub use value::Value;
pub use verify::verify;

/// For wording a message as denest does, and for quoting advice so that it can be pasted.
pub mod text {
    pub use crate::advice::{acts_on_terminal, flag_with, shell_words};
    pub use crate::json::position_after;
    pub use crate::words::{counted, grouped, some_of};
}
