//! A column of one type keeps that of its first values only until others outnumber them.

use super::relayout::{RelayoutOptions, relayout};
use super::target::Target;
use crate::base::error::Result;
use crate::schema::notes::Note;
use crate::store::catalog::RootTables;

/// Lays the documents out again under the same names, if that gives a column a better type. Call it after `write`.
pub fn retype_outvoted(target: &mut Target<impl RootTables>) -> Result<()> {
    if target.is_new() {
        return Ok(());
    }
    let columns = target.tables.outvoted_columns()?;
    // Writing the documents again would make an edit look like the original, and lose rows that the user has inserted.
    if columns.is_empty() || target.audit()?.verdict.finding_count > 0 {
        return Ok(());
    }
    target.tables.hold_user_values()?;
    relayout(target, target.plan(), RelayoutOptions::default())?;
    target.notes.push(Note::Retyped(columns));
    Ok(())
}
