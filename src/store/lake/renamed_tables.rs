//! A Delta table that gets another name is a new table, and the old one stays, empty. The two must not be one folder,
//! as `Items` and `items` are on macOS and Windows.

use super::state::LakeFormat;
use super::transaction::Lake;
use crate::base::error::{Error, Result};
use crate::schema::plan::Schema;

pub fn check_renamed_tables(lake: &Lake, before: &Schema, after: &Schema) -> Result<()> {
    if lake.format != LakeFormat::Delta {
        return Ok(());
    }
    for old in &before.tables {
        let new = after.table_of(&old.key).map(|new| &after.tables[new].name);
        let Some(new) = new.filter(|new| **new != old.name) else {
            continue;
        };
        let old = &old.name;
        let is_new = lake
            .tables
            .open
            .borrow()
            .get(new)
            .is_none_or(|open| open.version.is_none());
        if is_new
            && new.to_lowercase() == old.to_lowercase()
            && !lake
                .storage()
                .list(&format!("{new}/_delta_log"))?
                .is_empty()
        {
            let message = format!(
                "the table {old} cannot become {new}, since this file system takes those for one folder"
            );
            return Err(Error::database(message)
                .hint("give it another name with --rename, or load into a new folder"));
        }
    }
    Ok(())
}
