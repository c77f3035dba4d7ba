//! Replaced and removed versions, under `--history`.

use foldhash::{HashMap, HashSet};
use rusqlite::params;
use xxhash_rust::xxh3::xxh3_128;

use super::undo;
use crate::base::error::Result;
use crate::base::value::Value;
use crate::json::{ROOT, Tree, canonical, strict};
use crate::reconcile::DocumentId;
use crate::store::catalog::{Entry, InputChanges, OldVersions, Purge, Root, RootId};
use crate::store::sqlite::transaction::Transaction;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Ending {
    Replaced,
    Removed,
}

/// Keeps a version that is about to end, if the root has a history and an earlier load stored it.
pub fn keep(
    db: &Transaction,
    root: &Root,
    entry: &Entry,
    json: &[u8],
    load: i64,
    ending: Ending,
) -> Result<()> {
    if !root.rules.history || entry.changed_load == load {
        return Ok(());
    }
    undo::keep_origin(db, entry, load)?;
    let json = strict::encode(json);
    let values = params![
        entry.document,
        root.name,
        entry.root_id(),
        entry.changed_load,
        load,
        <&str>::from(ending),
        Value::Text(&json)
    ];
    let sql = "INSERT INTO main._denest_history (document, root_table, __id__, from_load, ended_load, ended_by, json,
                 key_1, key_2, key_3, cells)
               SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, key_1, key_2, key_3, cells
               FROM (SELECT 1) LEFT JOIN main._denest_current ON document = ?1";
    db.run(sql, values)
}

/// Keeps the versions that begin and end in this load, since one of its files replaces what another brings.
pub fn keep_passed(db: &Transaction, root: &Root, inputs: &InputChanges, load: i64) -> Result<()> {
    let content_of = |tree: &Tree| xxh3_128(&canonical(tree, ROOT));
    let mut kept: HashMap<DocumentId, HashSet<u128>> = HashMap::default();
    inputs.each_passed_version(&mut |version| {
        if version.may_be_kept && !kept.contains_key(&version.document) {
            let contents = kept.entry(version.document).or_default();
            let mut tree = Tree::default();
            let sql = "SELECT rowid FROM main._denest_history WHERE document = ?";
            for rowid in db.column(sql, [version.document])? {
                if tree.parse(&old_version(db, rowid)?).is_ok() {
                    contents.insert(content_of(&tree));
                }
            }
        }
        if version.may_be_kept && kept[&version.document].contains(&content_of(version.tree)) {
            return Ok(());
        }
        let text = version.text();
        let json = strict::encode(&text);
        let sql = "INSERT INTO main._denest_history (document, root_table, __id__, from_load, ended_load, ended_by, json)
                   SELECT document, ?2, coalesce(root_row, id), ?3, ?3, 'replaced', ?4
                   FROM main._denest_ledger WHERE document = ?1";
        db.run(sql, params![version.document, root.name, load, Value::Text(&json)])
    })
}

pub fn purge(db: &Transaction, purge: &mut Purge) -> Result<()> {
    let sql = "SELECT rowid FROM main._denest_history WHERE document BETWEEN ? AND ?";
    for rowid in db.column::<i64>(sql, purge.root.id.documents())? {
        db.monitor.check()?;
        if let Some(rest) = purge.version(&old_version(db, rowid)?) {
            let sql = "UPDATE main._denest_history SET json = ? WHERE rowid = ?";
            db.run(sql, params![Value::Text(&rest), rowid])?;
            conceal_id(db, purge, rowid)?;
        }
    }
    Ok(())
}

/// An id that its document no longer has may be the hash of a clear value.
fn conceal_id(db: &Transaction, purge: &Purge, rowid: i64) -> Result<()> {
    let sql = "SELECT __id__ FROM main._denest_history AS version WHERE rowid = ? AND NOT EXISTS
               (SELECT 1 FROM main._denest_ledger WHERE document = version.document AND id = version.__id__)";
    let former_ids = db.column::<String>(sql, [rowid])?;
    let Some(id) = former_ids.first().and_then(|id| purge.version_id(id)) else {
        return Ok(());
    };
    let sql = "UPDATE main._denest_history SET __id__ = ? WHERE rowid = ?";
    db.run(sql, params![id, rowid])
}

pub fn standing_after<'t>(db: &'t Transaction, root: RootId, load: i64) -> Result<OldVersions<'t>> {
    let [first, last] = root.documents();
    let sql = "SELECT document, rowid FROM main._denest_history WHERE document BETWEEN ?1 AND ?2
               AND from_load <= ?3 AND ended_load > ?3 ORDER BY document";
    let rows: Vec<(DocumentId, i64)> = db.tuples(sql, params![first, last, load])?;
    let read = |(document, rowid)| Ok((document, old_version(db, rowid)?));
    Ok(Box::new(rows.into_iter().map(read)))
}

fn old_version(db: &Transaction, rowid: i64) -> Result<Vec<u8>> {
    let sql = "SELECT CAST(json AS BLOB) FROM main._denest_history WHERE rowid = ?";
    Ok(strict::decode(&db.one::<Vec<u8>>(sql, [rowid])?).into_owned())
}
