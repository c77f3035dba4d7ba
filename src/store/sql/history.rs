//! Replaced and removed versions, under `--history`.

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_128;

use super::interface::{SqlStore, range_of, sets_of};
use super::values::values;
use super::{ledger, undo};
use crate::base::error::Result;
use crate::base::value::Value;
use crate::json::{ROOT, Tree, canonical, strict};
use crate::reconcile::DocumentId;
use crate::store::catalog::{Entry, InputChanges, OldVersions, Purge, Root, RootId, VisitText};

/// About so many bytes of versions are in memory at a time.
const PAGE_BYTES: usize = 8 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Ending {
    Replaced,
    Removed,
}

/// Keeps a version that is about to end, if the root has a history and an earlier load stored it.
pub fn keep(
    db: &dyn SqlStore,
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
    db.run(
        db.dialect().keep_version,
        values![
            entry.document,
            root.name,
            entry.root_id(),
            entry.changed_load,
            load,
            <&str>::from(ending),
            Value::Text(&strict::encode(json))
        ],
    )
}

/// A version that one file of a load brings, and another replaces.
struct WaitingVersion {
    document: DocumentId,
    text: Vec<u8>,
    /// The hash of its content, if the history may have that already.
    content: Option<u128>,
}

fn content_of(tree: &Tree) -> u128 {
    xxh3_128(&canonical(tree, ROOT))
}

/// Keeps the versions that begin and end in this load.
pub fn keep_passed(db: &dyn SqlStore, root: &Root, inputs: &InputChanges, load: i64) -> Result<()> {
    let mut kept = HashMap::default();
    let mut waiting = Vec::new();
    let mut bytes = 0;
    inputs.each_passed_version(&mut |version| {
        let text = version.text();
        bytes += text.len();
        waiting.push(WaitingVersion {
            document: version.document,
            text,
            content: version.may_be_kept.then(|| content_of(version.tree)),
        });
        if bytes < PAGE_BYTES {
            return Ok(());
        }
        bytes = 0;
        keep_waiting(db, root, load, std::mem::take(&mut waiting), &mut kept)
    })?;
    keep_waiting(db, root, load, waiting, &mut kept)
}

/// `kept` has the contents in the history, of the documents that it has been asked about.
fn keep_waiting(
    db: &dyn SqlStore,
    root: &Root,
    load: i64,
    versions: Vec<WaitingVersion>,
    kept: &mut HashMap<DocumentId, HashSet<u128>>,
) -> Result<()> {
    let mut unknown = Vec::new();
    for version in &versions {
        if version.content.is_some() && !kept.contains_key(&version.document) {
            kept.insert(version.document, HashSet::default());
            unknown.push(version.document.0);
        }
    }
    let mut tree = Tree::default();
    let sql = "SELECT document, json FROM main._denest_history WHERE document = ?";
    db.each_for(sql, &sets_of(unknown), &mut |row| {
        if tree.parse(&strict::decode(row.bytes(1)?)).is_ok() {
            kept.entry(row.get(0)?)
                .or_default()
                .insert(content_of(&tree));
        }
        Ok(())
    })?;
    let sql = format!(
        "INSERT INTO main._denest_history (document, root_table, __id__, from_load, ended_load, ended_by, json)
         SELECT document, ?2, {}, ?3, ?3, 'replaced', ?4 FROM main._denest_ledger WHERE document = ?1",
        ledger::root_id_sql(db)
    );
    for version in versions {
        let is_kept = |content| kept[&version.document].contains(&content);
        if !version.content.is_some_and(is_kept) {
            let json = strict::encode(&version.text);
            db.run(
                &sql,
                values![version.document, root.name, load, Value::Text(&json)],
            )?;
        }
    }
    Ok(())
}

pub fn purge(db: &dyn SqlStore, purge: &mut Purge) -> Result<()> {
    // An id that its document no longer has may be the hash of a clear value.
    let sql = format!(
        "SELECT rowid, octet_length(json), CASE WHEN NOT EXISTS (SELECT 1 FROM main._denest_ledger
           WHERE document = version.document AND {} = version.__id__) THEN __id__ END
         FROM main._denest_history AS version WHERE document BETWEEN ? AND ?",
        ledger::root_id_sql(db)
    );
    let listed = db.all(&sql, range_of(purge.root.id), |row| {
        Ok((row.get(0)?, row.get(1)?, row.get::<Option<String>>(2)?))
    })?;
    for version in with_texts(db, listed) {
        let (rowid, former_id, json) = version?;
        db.monitor().check()?;
        if let Some(rest) = purge.version(&json) {
            let id = former_id.and_then(|id| purge.version_id(&id));
            let sql = "UPDATE main._denest_history SET json = ?, __id__ = coalesce(?, __id__) WHERE rowid = ?";
            db.run(sql, values![Value::Text(&rest), id, rowid])?;
        }
    }
    Ok(())
}

pub fn standing_after(db: &dyn SqlStore, root: RootId, load: i64) -> Result<OldVersions<'_>> {
    let [first, last] = root.documents();
    let sql = "SELECT rowid, octet_length(json), document FROM main._denest_history WHERE document BETWEEN ?1 AND ?2
               AND from_load <= ?3 AND ended_load > ?3 ORDER BY document";
    let listed = db.all(sql, values![first, last, load], |row| {
        Ok((row.get(0)?, row.get(1)?, row.get(2)?))
    })?;
    let versions = with_texts(db, listed);
    Ok(Box::new(versions.map(|version| {
        version.map(|(_, document, json)| (document, json))
    })))
}

/// Visits the versions that some sorted documents had after a load, if those have ended.
pub fn each_standing(
    db: &dyn SqlStore,
    documents: &[DocumentId],
    load: i64,
    visit: &mut VisitText,
) -> Result<()> {
    let sql = "SELECT document, json FROM main._denest_history
               WHERE document = ?1 AND from_load <= ?2 AND ended_load > ?2 ORDER BY rowid DESC LIMIT 1";
    for documents in documents.chunks(100_000) {
        let set = |document: &DocumentId| vec![Value::Integer(document.0), Value::Integer(load)];
        db.each_for(
            sql,
            &Vec::from_iter(documents.iter().map(set)),
            &mut |row| visit(row.get(0)?, &strict::decode(row.bytes(1)?)),
        )?;
    }
    Ok(())
}

/// Takes the rowids of versions, each with its size and anything else, and gives the JSON in place of the size.
fn with_texts<'d, T: 'd>(
    db: &'d dyn SqlStore,
    listed: Vec<(i64, u64, T)>,
) -> impl Iterator<Item = Result<(i64, T, Vec<u8>)>> + 'd {
    let mut listed = listed.into_iter();
    let mut page = Vec::new().into_iter();
    std::iter::from_fn(move || {
        if page.len() == 0 {
            let mut bytes = 0;
            let fitting = listed.as_slice().iter().take_while(|(_, size, _)| {
                let fits = bytes < PAGE_BYTES;
                bytes += *size as usize + size_of::<[Vec<u8>; 4]>();
                fits
            });
            let rowids = sets_of(fitting.map(|&(rowid, ..)| rowid));
            let sql = "SELECT json FROM main._denest_history WHERE rowid = ?";
            match db.all_for(sql, &rowids, |row| {
                Ok(strict::decode(row.bytes(0)?).into_owned())
            }) {
                Ok(texts) => page = texts.into_iter(),
                Err(error) => return Some(Err(error)),
            }
        }
        let (rowid, _, own) = listed.next()?;
        Some(Ok((rowid, own, page.next()?)))
    })
}
