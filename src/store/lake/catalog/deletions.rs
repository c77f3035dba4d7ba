//! `_denest_deletions`. Rows are only added, so of those with one id the latest load's counts.

use foldhash::HashMap;

use crate::base::error::Result;
use crate::json::hash::{ShortDigest, from_hex};
use crate::rows::columnar::{Cells, Field, RowBuffer, TypedValue};
use crate::rules::document::Recency;
use crate::schema::plan::StoredType;
use crate::store::catalog::RootId;
use crate::store::lake::transaction::Lake;

const TABLE: &str = "_denest_deletions";

const COLUMNS: [(&str, StoredType); 5] = [
    ("root", StoredType::Integer),
    ("id", StoredType::Text),
    ("field", StoredType::Text),
    ("newest", StoredType::Text),
    ("load", StoredType::Integer),
];

/// Visits each row of the table, whose cells are in the order of `COLUMNS`.
fn each_row(lake: &Lake, mut visit: impl FnMut(&[Cells; COLUMNS.len()], usize)) -> Result<()> {
    lake.tables.read(TABLE, None, |batch| {
        let columns = Cells::of_each(&batch, COLUMNS.map(|(name, _)| name))?;
        (0..batch.num_rows()).for_each(|row| visit(&columns, row));
        Ok(())
    })
}

pub fn find(
    lake: &Lake,
    root: RootId,
    field: &str,
    ids: Option<&[ShortDigest]>,
) -> Result<HashMap<ShortDigest, Recency>> {
    let mut found = Vec::new();
    each_row(lake, |[roots, hex_ids, fields, newest, loads], row| {
        if let Some(id) = from_hex(hex_ids.bytes(row))
            && ids.is_none_or(|ids| ids.binary_search(&id).is_ok())
            && roots.integer(row) == root.0
            && fields.bytes(row) == field.as_bytes()
        {
            let recency = Recency::from_text(&newest.string(row).unwrap_or_default());
            found.push((loads.integer(row), id, recency));
        }
    })?;
    found.sort_by_key(|&(load, ..)| load);
    let oldest_first = found.into_iter();
    Ok(oldest_first.map(|(_, id, recency)| (id, recency)).collect())
}

pub fn forget(lake: &Lake, root: RootId) -> Result<()> {
    let fields = Field::list(&COLUMNS);
    let mut others = RowBuffer::new(&fields);
    each_row(lake, |columns @ [roots, ..], row| {
        if roots.integer(row) != root.0 {
            others.push_row(&columns.each_ref().map(|cells| cells.get(row)));
        }
    })?;
    lake.tables.replace(TABLE, fields, |add| add(others))
}

pub fn keep(
    lake: &Lake,
    root: RootId,
    field: &str,
    deletions: &[(ShortDigest, Recency)],
) -> Result<()> {
    let fields = Field::list(&COLUMNS);
    let mut rows = RowBuffer::new(&fields);
    for (id, newest) in deletions {
        rows.push_row(&[
            TypedValue::Integer(root.0),
            TypedValue::Text(hex::encode(id).as_bytes()),
            TypedValue::Text(field.as_bytes()),
            TypedValue::Text(newest.text().as_bytes()),
            TypedValue::Integer(lake.last_load + 1),
        ]);
    }
    lake.tables
        .change(TABLE, |files| files.edit.fields = fields);
    lake.tables.append(&[TABLE], |add| add(0, rows))
}
