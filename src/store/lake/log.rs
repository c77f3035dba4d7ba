//! What a lake needs of the log of a Delta table. Only the `delta` feature has one.

use std::any::Any;
use std::ops::RangeInclusive;

use super::files::{DataFile, DeltaTypes, Edit, FileTable};
use crate::base::error::{Error, Result};
use crate::rows::columnar::Field;

/// One version of a table.
pub struct TableVersion {
    /// A table that is dropped and made again has another.
    pub table_id: String,
    pub number: u64,
    /// The last of our loads that it has; 0 if none.
    pub load: i64,
    pub files: Vec<DataFile>,
    pub types: DeltaTypes,
    pub partition_columns: Vec<String>,
    /// Whatever else the log needs for a commit on top of it.
    #[cfg_attr(not(feature = "delta"), expect(dead_code))]
    pub snapshot: Box<dyn Any + Send + Sync>,
}

impl TableVersion {
    pub fn has_all(&self, fields: &[Field]) -> bool {
        fields
            .iter()
            .all(|field| self.types.contains_key(&field.name))
    }

    /// Fails unless it is partitioned by just this column, or by none. Files lack the values of any other.
    pub fn require_partitions(&self, column: Option<&Field>) -> Result<()> {
        if self
            .partition_columns
            .iter()
            .eq(column.map(|own| &own.name))
        {
            return Ok(());
        }
        let describe = |names: &str| match names {
            "" => "no partitions".to_owned(),
            names => format!("partitions by {names}"),
        };
        let found = describe(&self.partition_columns.join(", "));
        let ours = describe(column.map_or("", |own| &own.name));
        let message = format!("this Delta table has {found}, and denest left it with {ours}");
        Err(Error::database(message)
            .hint(format!("RESTORE it to a version with {ours}, or write its rows again that way"))
            .hint("after that, `denest rebuild` with --partition-by gives all tables other partitions"))
    }

    /// The types of the columns that the edit neither has nor drops.
    pub fn user_types(&self, edit: &Edit) -> DeltaTypes {
        let mut types = self.types.clone();
        for field in edit.fields.iter().chain(&edit.partition) {
            types.remove(&field.name);
        }
        types.retain(|name, _| !edit.dropped.has(name));
        types
    }
}

/// What other programs have done to a table's rows, mildest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum OutsideChange {
    /// At most a compaction.
    Nothing,
    Edit,
    /// The table is back at an earlier version.
    Restore,
}

pub trait TableLog: Send + Sync {
    /// The given version, or else the latest. `None` if there is no such table.
    fn read(&self, table: &str, version: Option<u64>) -> Result<Option<TableVersion>>;

    /// Whether its first versions have been cleared from the log.
    fn is_cleaned(&self, table: &str) -> Result<bool>;

    /// The most that other programs may have done in these versions.
    fn outside_change(&self, table: &str, versions: RangeInclusive<u64>) -> Result<OutsideChange>;

    /// Fails if `commit` could not honour what the table asks of a writer.
    fn check(&self, table: &str, base: &TableVersion, change: &FileTable) -> Result<()>;

    /// Returns the new version, or `None` if another commit has followed `base` meanwhile.
    fn commit(
        &self,
        table: &str,
        base: Option<&TableVersion>,
        change: &FileTable,
        load: i64,
    ) -> Result<Option<u64>>;

    /// Clears the versions before one from the log. Their statistics have values of the rows, which `VACUUM` leaves.
    fn forget_before(&self, table: &str, version: u64) -> Result<()>;
}
