//! Stage 5: everything that speaks SQL.

mod alterations;
mod batch_insert;
mod catalog;
mod damage;
mod ddl;
mod examples;
mod file;
mod full_text;
mod id_sort;
mod indexes;
mod keepsakes;
mod ledger;
mod log;
mod lookup;
mod migrate;
mod places;
mod presorted;
mod profile;
mod query;
mod read;
mod rewrite;
mod runs;
mod shapes;
mod sources;
mod system;
mod table_sql;
mod tables;
mod transaction;
mod views;

pub use catalog::Root;
pub use examples::{example_query, join_to_parent, join_to_root};
pub use file::DatabaseFile;
pub use keepsakes::Keepsakes;
pub use ledger::{DocumentNumber, Entry, Ledger, Version};
pub use log::{Ending, LoadRecord, Reject};
pub use places::{LinkedRow, join_columns};
pub use profile::ColumnProfile;
pub use query::spool_selection;
pub use read::{Reader, StoredRow};
pub use runs::Runs;
pub use sources::{Fingerprint, Held, SourceRecord};
pub use system::configure_process;
pub use tables::Tables;
pub use transaction::Store;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};

/// A name as an SQL identifier.
fn quote(name: &str) -> String {
    if name.contains('"') { format!("\"{}\"", name.replace('"', "\"\"")) } else { ["\"", name, "\""].concat() }
}

/// A table or index of the database itself. Unqualified, a TEMP table of the same name would be meant.
fn in_main(name: &str) -> String {
    format!("main.{}", quote(name))
}

fn quote_all<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    names.into_iter().map(quote).collect::<Vec<_>>().join(", ")
}

fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(damaged_catalog)
}

fn from_json<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(damaged_catalog)
}

fn damaged_catalog(cause: impl std::fmt::Display) -> Error {
    Error::database(format!("the _denest_ tables have been changed by something else: {cause}"))
}
