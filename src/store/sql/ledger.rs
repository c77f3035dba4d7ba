//! The list of a root's documents: their ids, their order, and where they came from.

use super::holdings;
use super::interface::{SqlStore, range_of};
use super::values::{CatalogRow, damaged_catalog, values};
use crate::base::error::{Error, Result};
use crate::base::value::Value;
use crate::reconcile::{DocumentId, HoldingEdit, document_ranges};
use crate::store::catalog::{Documents, Entry, RootId};

/// Ends a statement that adds entries. One that is there keeps only the load that added it.
pub const OR_UPDATE: &str = "ON CONFLICT (document) DO UPDATE SET id = excluded.id, digest = excluded.digest,
    natural_id = excluded.natural_id, seed = excluded.seed, repeat = excluded.repeat, row_count = excluded.row_count,
    source = excluded.source, line = excluded.line, changed_load = excluded.changed_load, is_damaged = 0,
    root_row = excluded.root_row";

/// The id of a document's root row, in SQL.
pub fn root_id_sql(db: &dyn SqlStore) -> &'static str {
    if db.predates(3) {
        "id"
    } else {
        db.dialect().root_id
    }
}

fn select(db: &dyn SqlStore) -> String {
    let root_row = if db.predates(3) { "NULL" } else { "root_row" };
    format!(
        "SELECT document, id, digest, natural_id, seed, repeat, row_count, source, line, changed_load,
         is_damaged, {root_row} FROM main._denest_ledger WHERE document BETWEEN ? AND ? ORDER BY document"
    )
}

fn read_entry(row: &CatalogRow) -> Result<Entry> {
    let id = match row.0[1] {
        Value::Blob(packed) => in_hex(packed)?,
        _ => row.get(1)?,
    };
    Ok(Entry {
        document: row.get(0)?,
        id,
        root_row: row.get(11)?,
        digest: row.get(2)?,
        natural_id: row.get(3)?,
        seed: row.get(4)?,
        repeat: row.get(5)?,
        row_count: row.get(6)?,
        source: row.get(7)?,
        line: row.get(8)?,
        changed_load: row.get(9)?,
        is_damaged: row.get(10)?,
        is_lost: false,
    })
}

/// Several times as quick as `hex::encode`, which goes through characters.
fn in_hex(packed: &[u8]) -> Result<String> {
    let mut digits = vec![0; 2 * packed.len()];
    hex::encode_to_slice(packed, &mut digits).map_err(damaged_catalog)?;
    String::from_utf8(digits).map_err(damaged_catalog)
}

/// The entries in some ranges of numbers.
pub fn within(
    db: &dyn SqlStore,
    ranges: impl IntoIterator<Item = [DocumentId; 2]>,
) -> Result<Vec<Entry>> {
    let set = |range: [DocumentId; 2]| Vec::from(range.map(|end| Value::Integer(end.0)));
    db.all_for(
        &select(db),
        &Vec::from_iter(ranges.into_iter().map(set)),
        read_entry,
    )
}

pub fn has_left() -> Error {
    Error::internal("a document has left the ledger")
}

/// The next load that brings the documents writes them again.
pub fn mark_damaged(db: &dyn SqlStore, documents: &[DocumentId]) -> Result<()> {
    for [first, last] in document_ranges(documents.iter().copied()) {
        let sql = "UPDATE main._denest_ledger SET is_damaged = 1 WHERE document BETWEEN ? AND ?";
        db.run(sql, values![first, last])?;
    }
    Ok(())
}

/// Removes all that the catalog says of some documents, but for their history and SQLite's lookup.
pub fn remove(db: &dyn SqlStore, documents: &[DocumentId]) -> Result<()> {
    for [first, last] in document_ranges(documents.iter().copied()) {
        for table in ["ledger", "repeated_keys"] {
            let sql = format!("DELETE FROM main._denest_{table} WHERE document BETWEEN ? AND ?");
            db.run(&sql, values![first, last])?;
        }
    }
    holdings::change(db, |change| {
        HoldingEdit::Release.make(None, documents.iter().copied(), change)
    })
}

/// How many entries are read at once.
pub fn page_size(db: &dyn SqlStore) -> usize {
    if db.dialect().is_remote {
        100_000
    } else {
        1024
    }
}

/// `visit` may write.
pub fn each(
    db: &dyn SqlStore,
    root: RootId,
    documents: Documents,
    visit: &mut dyn FnMut(Entry) -> Result<()>,
) -> Result<()> {
    let [mut first, last] = root.documents();
    match documents {
        Documents::These(documents) => {
            for page in documents.chunks(page_size(db)) {
                let entries = within(db, document_ranges(page.iter().copied()))?;
                for document in page {
                    if let Ok(found) = entries.binary_search_by_key(document, |own| own.document) {
                        visit(entries[found].clone())?;
                    }
                }
            }
            Ok(())
        }
        Documents::Latest(count) => {
            let sql = format!("{} DESC LIMIT ?", select(db));
            let entries = db.all(&sql, values![first, last, count as i64], read_entry)?;
            entries.into_iter().rev().try_for_each(visit)
        }
        Documents::All => loop {
            db.monitor().check()?;
            let sql = format!("{} LIMIT {}", select(db), page_size(db));
            let entries = db.all(&sql, values![first, last], read_entry)?;
            let Some(latest) = entries.last() else {
                return Ok(());
            };
            first = DocumentId(latest.document.0 + 1);
            db.monitor().advance(entries.len() as u64);
            entries.into_iter().try_for_each(&mut *visit)?;
        },
    }
}

pub fn documents(db: &dyn SqlStore, root: RootId) -> Result<Vec<DocumentId>> {
    let sql = "SELECT document FROM main._denest_ledger WHERE document BETWEEN ? AND ? ORDER BY 1";
    db.column(sql, range_of(root))
}

pub fn has_documents(db: &dyn SqlStore, root: RootId) -> Result<bool> {
    let sql =
        "SELECT min(document) IS NOT NULL FROM main._denest_ledger WHERE document BETWEEN ? AND ?";
    db.one(sql, range_of(root))
}

pub fn next_document(db: &dyn SqlStore, root: RootId) -> Result<DocumentId> {
    let sql = "SELECT 1 + coalesce(max(highest), ?1) FROM (
                 SELECT max(document) AS highest FROM main._denest_ledger WHERE document BETWEEN ?1 AND ?2 UNION ALL
                 SELECT max(document) FROM main._denest_history WHERE document BETWEEN ?1 AND ?2) AS of_each";
    db.one(sql, range_of(root))
}
