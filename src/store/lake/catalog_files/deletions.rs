//! `_denest_deletions`. Rows are only added, so of those with one id the latest load's counts.

use foldhash::HashMap;

use crate::base::error::Result;
use crate::json::hash::{ShortDigest, from_hex};
use crate::rows::columnar::{Field, RowBuffer, TypedValue};
use crate::rules::document::Recency;
use crate::schema::plan::StoredType;
use crate::store::catalog::RootId;
use crate::store::lake::table_set::TableSet;

pub const TABLE: &str = "_denest_deletions";

const COLUMNS: [(&str, StoredType); 5] = [
    ("root", StoredType::Integer),
    ("id", StoredType::Text),
    ("field", StoredType::Text),
    ("newest", StoredType::Text),
    ("load", StoredType::Integer),
];

pub fn find(
    tables: &TableSet,
    root: RootId,
    field: &str,
    ids: Option<&[ShortDigest]>,
) -> Result<HashMap<ShortDigest, Recency>> {
    let mut found = Vec::new();
    tables.each_row(TABLE, COLUMNS.map(|(name, _)| name), |columns, row| {
        let [roots, hex_ids, fields, newest, loads] = columns;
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

pub fn forget(tables: &TableSet, root: RootId) -> Result<()> {
    let fields = Field::list(&COLUMNS);
    let mut others = RowBuffer::new(&fields);
    tables.each_row(TABLE, COLUMNS.map(|(name, _)| name), |columns, row| {
        let [roots, ..] = columns;
        if roots.integer(row) != root.0 {
            others.push_row(&columns.each_ref().map(|cells| cells.get(row)));
        }
    })?;
    tables.clear(TABLE, fields.clone());
    tables.add_rows(TABLE, fields, others)
}

pub fn keep(
    tables: &TableSet,
    load: i64,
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
            TypedValue::Integer(load),
        ]);
    }
    tables.add_rows(TABLE, fields, rows)
}
