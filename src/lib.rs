//! Loads nested JSON into relational SQLite, Parquet or Delta tables, and gives it back without loss.
//!
//! - [`load`] reads files, streams or [`serde_json::Value`]s into your [`rusqlite::Connection`]. A
//!   re-load updates rows and never duplicates them.
//! - [`export`] reads the documents back.
//! - [`DatabaseFile`] opens a file safely, and [`DatabaseFile::load`] is the quickest way to a new one.
//! - [`Destination`] has every command for PostgreSQL, Parquet and Delta Lake too. Delta needs the `delta` feature.
//! - [`verify`], [`rebuild`], [`describe`], [`pinned_rules`], [`make_views`] and [`past_loads`] are the other commands on a database.
//! - [`diff()`] says what changed between two loads, and [`diff_inputs`] between two inputs.
//! - [`convert`] hands the tables on as Parquet, CSV, Excel or a PostgreSQL script.
//! - [`query()`] answers SQL over inputs, with a database that lasts no longer than the answer.
//! - [`inspect`], [`flatten`], [`write_rows`], [`rows`] and [`arrow_tables`] need none.
//! - [`Surveyor`], [`Plan`] and [`Shredder`] are the stages, for writing the same rows somewhere else.
//!
//! Only `cli` prints. The default features are `cli`, `parquet` (which includes Arrow) and `excel`. SQLite needs none.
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

// What is exported must be able to grow without breaking its callers.
#![warn(missing_docs, clippy::exhaustive_enums, clippy::exhaustive_structs)]
// Some shared code serves only the optional formats. The default build still finds what nothing uses.
#![cfg_attr(
    not(all(feature = "parquet", feature = "excel")),
    allow(dead_code, unused_imports)
)]

// The command line names the library as any other user would.
#[cfg(feature = "cli")]
extern crate self as denest;

// Each module imports only from those above it, and `docs/architecture.md` describes them.

// Errors, wording, progress and threads.
mod base;

// Syntax, canonical text and hashes.
mod json;

// What the user can say of a table, and what that does to a document.
mod rules;

// From bytes to the text of each document.
mod input;

// The survey, the schema inferrer and the plan.
mod schema;

// What differs between two sets of documents.
mod diff;

// The destructurer and its inverse.
mod rows;

// Every decision of a re-load, with no I/O.
mod reconcile;

// The two parallel passes over the input.
mod passes;

// The upsert writers.
mod store;

// `load`, `export` and the others.
mod commands;

// Flags and printing.
#[cfg(feature = "cli")]
pub mod cli;

/// The version of Arrow whose record batches this crate gives.
#[cfg(feature = "parquet")]
pub use arrow_array;
pub use base::error::{Choice, Error, ErrorKind, InputQuestion, Place, Question, Result};
pub use base::monitor::{Monitor, Phase};
pub use base::value::Value;
#[cfg(feature = "parquet")]
pub use commands::arrow_tables::{ArrowTable, ArrowTables, arrow_tables};
#[cfg(feature = "delta")]
pub use commands::cluster;
pub use commands::convert::{
    ConvertFormat, ConvertOptions, ConvertOutput, Converted, ConvertedTable, convert,
};
pub use commands::describe::{
    ColumnDescription, Description, Join, TableDescription, View, describe, make_views, past_loads,
};
pub use commands::destination::Destination;
pub use commands::diff::{ComparedLoads, Diff, DiffOptions, diff, diff_inputs};
pub use commands::export::{ExportOptions, Exported, export};
pub use commands::flatten::{FlatFormat, FlatNaming, Flattened, flatten};
pub use commands::inspect::{Inspection, PathStatistics, inspect};
pub use commands::load::{
    Format, LoadOptions, Report, RestoreOptions, ScopedOptions, load, rebuild, restore,
};
pub use commands::pinned_rules::pinned_rules;
pub use commands::places::MorePaths;
pub use commands::query::{Query, QueryFile, QueryFormat, QueryValue, query};
pub use commands::rows::{Row, rows, write_rows};
pub use commands::verify::verify;
pub use diff::{ChangeKind, ChangedDocument, DiffFormat, TableDiff, ValueChange};
pub use input::{
    Decimal, Dialect, Escapes, Input, InputFormat, InputNote, NumberStyle, ReadOptions, Selection,
    Totals,
};
pub use json::hash::HashKind;
pub use reconcile::{Counts, Mode};
pub use rows::destructurer::{Batch, BatchRow, Shredder};
#[cfg(feature = "cli")]
pub use rules::RuleGroup;
pub use rules::{
    Arrays, Case, ColumnType, Dates, DecimalSize, Duplicates, Envelope, EpochUnit, FileOrder,
    FilePattern, Ids, Names, Path, PinnedSchema, Rules, SchemaMode, Setting,
};
/// The version of rusqlite whose connections this crate takes.
pub use rusqlite;
pub use schema::inferrer::{NeedsEveryKey, SchemaChange};
pub use schema::notes::{Note, TableCount};
pub use schema::plan::{Limits, Plan, TableRole};
pub use schema::survey::{Identity, Remarks, Survey, Surveyor};
pub use store::catalog::{AsOf, ColumnProfile, LoadRecord, LoadTime};
pub use store::sqlite::{DatabaseFile, configure_process};
pub use store::verify::{Finding, Verdict};

/// For wording a message or spelling a number as denest does, and for quoting advice so that it can be pasted.
pub mod text {
    pub use crate::base::advice::{acts_on_terminal, flag_with, shell_words};
    pub use crate::base::password::{resembles_postgres_address, without_password};
    pub use crate::base::words::{counted, grouped, some_of};
    pub use crate::input::no_room_for_copy;
    pub use crate::json::position_after;
    pub use crate::json::printing::write_real;
}
