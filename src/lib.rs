//! Loads nested JSON into relational SQLite tables, and gives it back without loss.
//!
//! - [`load`] reads files, streams or [`serde_json::Value`]s into your [`rusqlite::Connection`]. A
//!   re-load updates rows and never duplicates them.
//! - [`export`] reads the documents back.
//! - [`rows`] destructures one value into the rows that a load would write, with no database.
//! - [`inspect`], [`write_rows`] and [`flatten`] show what inputs hold, also with no database.
//!
//! Nothing here prints. Turn off the default `cli` feature to leave out the command line's dependencies.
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
// Parts of the stages serve only commands that have no function here.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod advice;
mod assemble;
mod audit;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod describe;
mod destructure;
#[allow(dead_code, unused_imports)]
mod document;
mod error;
mod export;
#[allow(dead_code, unused_imports)]
mod infer;
mod input;
mod json;
mod load;
mod monitor;
#[allow(dead_code, unused_imports)]
mod pages;
#[allow(dead_code, unused_imports)]
mod parallel;
#[allow(dead_code, unused_imports)]
mod passes;
mod pipeline;
mod places;
#[allow(dead_code, unused_imports)]
mod plan;
mod preview;
#[allow(dead_code, unused_imports)]
mod reconcile;
#[allow(dead_code, unused_imports)]
mod report;
#[allow(dead_code, unused_imports)]
mod rules;
mod schema;
#[allow(dead_code, unused_imports)]
mod shred;
mod store;
#[allow(dead_code, unused_imports)]
mod survey;
mod value;
mod verify;
mod words;

pub use error::{Choice, Error, ErrorKind, InputQuestion, Place, Question, Result};
pub use export::{ExportOptions, Exported, export};
pub use infer::{NeedsEveryKey, SchemaChange};
pub use input::{Decimal, Dialect, Escapes, Input, InputFormat, InputNote, ReadOptions, Selection};
pub use load::{Counts, LoadOptions, Mode, Report, TableCount, load};
pub use monitor::{Monitor, Phase};
pub use plan::{Limits, Plan};
pub use preview::{
    FlatFormat, FlatNaming, Flattened, Inspection, PathStatistics, Row, flatten, inspect, rows, write_rows,
};
pub use report::Note;
pub use rules::{Arrays, ColumnType, Duplicates, HashKind, Names, Path, Rules, SchemaMode};
/// The version of rusqlite whose connections this crate takes.
pub use rusqlite;
pub use shred::{Batch, BatchRow, Shredder};
pub use survey::{Identity, Remarks, Survey, Surveyor};
pub use value::Value;
