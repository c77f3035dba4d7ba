//! A destination's tables as rows and columns, with what the user has added to them, for handing them on.

use std::path::Path;

use super::interface::Store;
use crate::base::error::Result;
use crate::base::value::Value;
use crate::reconcile::records::RootId;
use crate::schema::plan::{Shape, TableId, ValueType};

/// Gives the shape that has a number, if there is one.
pub type ShapeFinder<'s> = Box<dyn Fn(i64) -> Result<Option<Shape>> + 's>;

pub trait WholeTables: Store {
    /// Its file or folder, if it has one on this machine.
    fn local_path(&self) -> Option<&Path>;

    /// The tables and views that the user may name.
    fn table_names(&self) -> Result<Vec<String>>;

    /// The name of each column, and the kind of value that it is declared to hold.
    fn declared_columns(&self, table: &str) -> Result<Vec<(String, ValueType)>>;

    /// Visits the named columns of every row. With `is_ours`, the rows come in the order in which they are stored.
    fn each_row(
        &self,
        table: &str,
        is_ours: bool,
        columns: &[&str],
        visit: &mut dyn FnMut(&[Value]) -> Result<()>,
    ) -> Result<()>;

    fn shape_finder(&self, root: RootId, table: TableId) -> Result<ShapeFinder<'_>>;

    /// Whether a value in this column is the `__id__` of no row of `target`.
    fn has_broken_links(&self, table: &str, column: &str, target: &str) -> Result<bool>;
}
