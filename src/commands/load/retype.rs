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
    // Writing an edited document again would make the edit look like the original.
    if columns.is_empty() || !target.tables.can_take_out()? || !target.audit()?.damaged.is_empty() {
        return Ok(());
    }
    relayout(target, target.plan(), RelayoutOptions::default())?;
    target.notes.push(Note::Retyped(columns));
    Ok(())
}
