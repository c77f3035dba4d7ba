//! Writes `_denest_undo`: under `--history`, the records of the catalog that each load has replaced.

use serde::{Deserialize, Serialize};

use super::interface::SqlStore;
use super::packed::encoding::pack;
use super::packed::runs::{self, BLOCK_BITS, HeldLine};
use super::values::{to_json, values};
use super::{log, roots, sources};
use crate::base::error::Result;
use crate::json::hash::ShortDigest;
use crate::reconcile::{DocumentId, SourceId};
use crate::rules::Matcher;
use crate::schema::plan::Schema;
use crate::store::catalog::{Commit, Entry, Root, RootCommit, RootId, SourceRecord};

/// The column `kind`. Each says what `subject` and `earlier` are.
#[derive(Clone, Copy)]
pub enum UndoKind {
    /// The last load of a release that kept no such records.
    Start = 0,
    /// Whether the tables were laid out again, and the JSON of an `EarlierRoot`; of null for a new one.
    Root = 1,
    /// Its number, and the JSON of its record; of null for a new one.
    Source = 2,
    /// A block, and an `EarlierHoldings`.
    Holdings = 3,
    /// The document of a version in `_denest_history`, and an `EarlierOrigin`.
    Origin = 4,
    /// 0, and an `EarlierDeletion`.
    Deletion = 5,
}

#[derive(Serialize, Deserialize)]
pub struct EarlierRoot {
    pub root: Root,
    pub schema: Option<Schema>,
}

/// What a source held of a block and holds no longer or otherwise, and what it has come to hold, each as runs.
#[derive(Serialize, Deserialize)]
pub struct EarlierHoldings {
    pub source: SourceId,
    pub lost: Vec<u8>,
    pub gained: Vec<u8>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct EarlierOrigin {
    pub source: SourceId,
    pub line: u64,
    pub repeat: u32,
    pub seed: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct EarlierDeletion {
    pub id: ShortDigest,
    /// The field and its value, if the key had been deleted.
    pub newest: Option<(String, String)>,
}

/// Keeps the records that this commit replaces in its roots that have a history. A new root has none to replace.
pub fn begin(db: &dyn SqlStore, commit: &Commit) {
    let parts = commit.roots.iter();
    let parts = parts.filter(|part| part.root.rules.history && !part.schema.tables.is_empty());
    db.caches()
        .undoable
        .replace(parts.map(|part| (part.root.id, commit.load)).collect());
}

/// The load that is changing a root, if that is to be kept.
fn load_in(db: &dyn SqlStore, root: RootId) -> Option<i64> {
    db.caches().undoable.borrow().get(&root).copied()
}

pub fn is_kept(db: &dyn SqlStore, root: RootId) -> bool {
    load_in(db, root).is_some()
}

fn add(
    db: &dyn SqlStore,
    root: RootId,
    load: i64,
    kind: UndoKind,
    subject: i64,
    earlier: &[u8],
) -> Result<()> {
    let sql = "INSERT INTO main._denest_undo VALUES (?, ?, ?, ?, ?)";
    db.run(sql, values![root, load, kind as i64, subject, earlier])
}

/// The record that is stored for a root that is to have a history.
pub fn stored_root(db: &dyn SqlStore, root: &Root) -> Result<Option<Root>> {
    if !root.rules.history {
        return Ok(None);
    }
    Ok(roots::all(db)?.into_iter().find(|own| own.id == root.id))
}

/// `earlier` is what `stored_root` has given, and `schema` what the commit has made.
pub fn keep_root(
    db: &dyn SqlStore,
    commit: &RootCommit,
    earlier: Option<Root>,
    schema: &Schema,
    is_laid_out: bool,
) -> Result<()> {
    let root = &commit.root;
    let is_same = |earlier: &Root| {
        !is_laid_out && !earlier.differs_from(root) && commit.schema.outline() == schema.outline()
    };
    if !root.rules.history || earlier.as_ref().is_some_and(is_same) {
        return Ok(());
    }
    let schema = Some(commit.schema.outline());
    let earlier = to_json(&earlier.map(|root| EarlierRoot { root, schema }))?;
    let load = log::last_load(db)? + 1;
    add(
        db,
        root.id,
        load,
        UndoKind::Root,
        is_laid_out.into(),
        earlier.as_bytes(),
    )
}

/// Call it before the records are saved.
pub fn keep_sources(db: &dyn SqlStore, root: RootId, records: &[SourceRecord]) -> Result<()> {
    let Some(load) = load_in(db, root) else {
        return Ok(());
    };
    let stored = sources::all(db)?;
    for record in records {
        let position = stored.binary_search_by_key(&record.id, |own| own.id);
        let earlier = position.ok().map(|position| &stored[position]);
        if earlier.is_none_or(|earlier| earlier.differs_from(record)) {
            let earlier = to_json(&earlier)?.into_bytes();
            add(db, root, load, UndoKind::Source, record.id.0, &earlier)?;
        }
    }
    Ok(())
}

/// Call it before `held` takes the place of what the source has in the block, which `stored` gives.
pub fn keep_holdings(
    db: &dyn SqlStore,
    source: SourceId,
    block: i64,
    held: &[HeldLine],
    stored: impl FnOnce() -> Result<Vec<HeldLine>>,
) -> Result<()> {
    let root = RootId::of(DocumentId(block << BLOCK_BITS));
    let Some(load) = load_in(db, root) else {
        return Ok(());
    };
    let stored = stored()?;
    let at = |lines: &[HeldLine], slot| {
        let position = lines.binary_search_by_key(&slot, |own| own.slot);
        position.ok().map(|position| lines[position])
    };
    let lost = stored
        .iter()
        .filter(|old| at(held, old.slot) != Some(**old));
    let lost = Vec::from_iter(lost.copied());
    let gained = held.iter().filter(|new| at(&stored, new.slot).is_none());
    let gained = Vec::from_iter(gained.copied());
    if lost.is_empty() && gained.is_empty() {
        return Ok(());
    }
    let earlier = pack(&EarlierHoldings {
        source,
        lost: runs::encode(&lost)?,
        gained: runs::encode(&gained)?,
    })?;
    add(db, root, load, UndoKind::Holdings, block, &earlier)
}

/// For a version that `load` puts in the history.
pub fn keep_origin(db: &dyn SqlStore, entry: &Entry, load: i64) -> Result<()> {
    let earlier = pack(&EarlierOrigin {
        source: entry.source,
        line: entry.line,
        repeat: entry.repeat,
        seed: entry.seed.clone(),
    })?;
    let root = RootId::of(entry.document);
    add(db, root, load, UndoKind::Origin, entry.document.0, &earlier)
}

/// `newest` is what the key has had among the deletions, which is about to change.
pub fn keep_deletion(
    db: &dyn SqlStore,
    root: RootId,
    id: ShortDigest,
    newest: Option<(String, String)>,
) -> Result<()> {
    let Some(load) = load_in(db, root) else {
        return Ok(());
    };
    let earlier = pack(&EarlierDeletion { id, newest })?;
    add(db, root, load, UndoKind::Deletion, 0, &earlier)
}

/// Earlier schemas may name withheld keys, and earlier deletions have the hashes of keys that are masked now.
pub fn purge(db: &dyn SqlStore, root: &Root) -> Result<()> {
    let sql = "SELECT rowid, earlier FROM main._denest_undo WHERE root = ? AND kind = ?";
    let roots = db.all(sql, values![root.id, UndoKind::Root as i64], |row| {
        Ok((row.get::<i64>(0)?, row.json(1)?))
    })?;
    for (rowid, earlier) in roots {
        let Some(EarlierRoot { root: earlier, .. }) = earlier else {
            continue;
        };
        if !root.rules.hides_more_than(&earlier.rules) {
            continue;
        }
        let mut purged = EarlierRoot {
            root: root.clone(),
            schema: None,
        };
        purged.root.rules = earlier.rules;
        purged.root.rules.pinned = None;
        let sql = "UPDATE main._denest_undo SET earlier = ? WHERE rowid = ?";
        db.run(sql, values![to_json(&purged)?.as_bytes(), rowid])?;
    }
    let masks = Matcher::of_paths(&root.rules.mask);
    let mut key = root.rules.key.iter();
    if key.any(|field| masks.covering(field).is_some()) {
        let sql = "DELETE FROM main._denest_undo WHERE root = ? AND kind = ?";
        db.run(sql, values![root.id, UndoKind::Deletion as i64])?;
    }
    Ok(())
}
