//! The commands that each kind of destination runs in its own way, and SQLite's way.

use crate::base::error::{Error, Result};
use crate::commands::convert::{ConvertOptions, ConvertOutput, Converted, convert};
use crate::commands::describe::{Description, describe, past_loads};
use crate::commands::diff::{Diff, DiffOptions, diff};
use crate::commands::export::{ExportOptions, Exported, export};
use crate::commands::load::{LoadOptions, Report, RestoreOptions, rebuild, restore};
use crate::commands::pinned_rules::pinned_rules;
use crate::commands::verify::verify;
use crate::input::Input;
use crate::rules::Rules;
use crate::store::catalog::{AsOf, LoadRecord};
use crate::store::sqlite::DatabaseFile;
use crate::store::verify::Verdict;

pub type DocumentSink<'a> = &'a mut dyn FnMut(&str) -> Result<()>;

pub trait StoreCommands {
    fn load(&self, inputs: Vec<Input>, options: &LoadOptions) -> Result<Report>;
    fn rebuild(&self, table: &str, options: &LoadOptions) -> Result<Report>;
    fn restore(&self, as_of: &AsOf, options: &RestoreOptions) -> Result<Report>;
    fn export(&self, options: &ExportOptions, each: DocumentSink) -> Result<Exported>;
    fn diff(&self, options: &DiffOptions) -> Result<Diff>;
    fn verify(&self, inputs: Vec<Input>, options: &LoadOptions) -> Result<Verdict>;
    fn describe(&self, table: Option<&str>, with_profiles: bool) -> Result<Description>;
    fn pinned_rules(&self, table: Option<&str>) -> Result<Rules>;
    fn past_loads(&self) -> Result<Vec<LoadRecord>>;

    fn convert(&self, _: ConvertOutput, _: &ConvertOptions) -> Result<Converted> {
        let error = Error::usage("convert reads a SQLite file, or Parquet or Delta tables");
        Err(error.hint("`denest export` gives the documents, to load into one of those"))
    }
}

impl StoreCommands for DatabaseFile {
    fn load(&self, inputs: Vec<Input>, options: &LoadOptions) -> Result<Report> {
        DatabaseFile::load(self, inputs, options)
    }

    fn rebuild(&self, table: &str, options: &LoadOptions) -> Result<Report> {
        self.with_connection(|connection| rebuild(connection, table, options))
    }

    fn restore(&self, as_of: &AsOf, options: &RestoreOptions) -> Result<Report> {
        self.with_connection(|connection| restore(connection, as_of, options))
    }

    fn export(&self, options: &ExportOptions, each: DocumentSink) -> Result<Exported> {
        self.with_connection(|connection| export(connection, options, each))
    }

    fn diff(&self, options: &DiffOptions) -> Result<Diff> {
        self.with_connection(|connection| diff(connection, options))
    }

    fn verify(&self, inputs: Vec<Input>, options: &LoadOptions) -> Result<Verdict> {
        self.with_connection(|connection| verify(connection, inputs, options))
    }

    fn describe(&self, table: Option<&str>, with_profiles: bool) -> Result<Description> {
        self.with_connection(|connection| describe(connection, table, with_profiles, &self.monitor))
    }

    fn pinned_rules(&self, table: Option<&str>) -> Result<Rules> {
        self.with_connection(|connection| pinned_rules(connection, table, &self.monitor))
    }

    fn past_loads(&self) -> Result<Vec<LoadRecord>> {
        self.with_connection(|connection| past_loads(connection, &self.monitor))
    }

    fn convert(&self, output: ConvertOutput, options: &ConvertOptions) -> Result<Converted> {
        self.with_connection(|connection| convert(connection, output, options))
    }
}
