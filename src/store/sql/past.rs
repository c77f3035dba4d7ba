//! A root table as it stood after a load: the present, with what `_denest_history` and `_denest_undo` have of later loads.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::interface::SqlStore;
use super::packed::encoding::unpack;
use super::packed::runs::{self, BLOCK_BITS};
use super::undo::{EarlierDeletion, EarlierHoldings, EarlierOrigin, EarlierRoot, UndoKind};
use super::values::{from_json, values};
use super::{deletions, history, schemas, sources};
use crate::base::error::Result;
use crate::json::hash::ShortDigest;
use crate::reconcile::{DocumentId, DocumentSet, Holding, Membership, SourceId};
use crate::rules::document::Recency;
use crate::store::catalog::{Entry, Past, PastRoot, PastVersion, Root, SourceRecord, VisitVersion};

pub struct SqlPast<'t> {
    db: &'t dyn SqlStore,
    root: Root,
    load: i64,
    /// For each source, the later changes to its blocks, the last first.
    holdings: HashMap<SourceId, Vec<(i64, EarlierHoldings)>>,
}

impl<'t> SqlPast<'t> {
    pub fn open(db: &'t dyn SqlStore, root: &Root, load: i64) -> Result<Self> {
        let mut past = Self {
            db,
            root: root.clone(),
            load,
            holdings: HashMap::default(),
        };
        let mut holdings: HashMap<_, Vec<_>> = HashMap::default();
        past.undo(UndoKind::Holdings, |block, earlier| {
            let earlier: EarlierHoldings = unpack(earlier)?;
            let changes = holdings.entry(earlier.source).or_default();
            changes.push((block, earlier));
            Ok(())
        })?;
        past.holdings = holdings;
        Ok(past)
    }

    /// Visits the `subject` and `earlier` of what later loads have replaced, the last first.
    fn undo(&self, kind: UndoKind, mut visit: impl FnMut(i64, &[u8]) -> Result<()>) -> Result<()> {
        let sql = "SELECT subject, earlier FROM main._denest_undo WHERE root = ? AND load > ? AND kind = ?
                   ORDER BY rowid DESC";
        let kind = kind as i64;
        let wanted = values![self.root.id, self.load, kind];
        self.db
            .each(sql, wanted, |row| visit(row.get(0)?, row.bytes(1)?))
    }

    fn sources(&self) -> Result<Vec<SourceRecord>> {
        let ours = sources::all(self.db)?.into_iter();
        let ours = ours.filter(|source| source.root == self.root.id);
        let mut sources = BTreeMap::from_iter(ours.map(|source| (source.id.0, Some(source))));
        self.undo(UndoKind::Source, |id, earlier| {
            sources.insert(id, from_json(earlier)?);
            Ok(())
        })?;
        let mut sources = Vec::from_iter(sources.into_values().flatten());
        for source in &mut sources {
            source.last_load = source.last_load.min(self.load);
        }
        Ok(sources)
    }
}

impl Past for SqlPast<'_> {
    fn root(&self) -> Result<PastRoot> {
        let mut earliest = Some(EarlierRoot {
            root: self.root.clone(),
            schema: Some(schemas::read(self.db, &self.root)?),
        });
        let mut was_laid_out = false;
        self.undo(UndoKind::Root, |is_laid_out, earlier| {
            earliest = from_json(earlier)?;
            was_laid_out |= is_laid_out != 0;
            Ok(())
        })?;
        let sql = "SELECT EXISTS (SELECT 1 FROM main._denest_undo WHERE root = ? AND load > ? AND kind = ?)";
        let wanted = values![self.root.id, self.load, UndoKind::Start as i64];
        let is_incomplete = self.db.one(sql, wanted)?;
        let (root, schema) = earliest.map(|own| (own.root, own.schema)).unzip();
        Ok(PastRoot {
            root,
            schema: schema.flatten(),
            sources: self.sources()?,
            was_laid_out: was_laid_out || is_incomplete,
            is_incomplete,
        })
    }

    fn is_unchanged(&self, entry: &Entry) -> Result<bool> {
        Ok(entry.changed_load <= self.load)
    }

    fn versions(&self, _: &DocumentSet, visit: &mut VisitVersion) -> Result<()> {
        let [first, last] = self.root.id.documents();
        let sql = "SELECT document, __id__, from_load, ended_load FROM main._denest_history
                   WHERE document BETWEEN ?1 AND ?2 AND from_load <= ?3 AND ended_load > ?3 ORDER BY document";
        let standing: Vec<(DocumentId, String, i64, i64)> =
            self.db.all(sql, values![first, last, self.load], |row| {
                Ok((row.get(0)?, row.get(1)?, row.get(2)?, row.get(3)?))
            })?;
        let mut origins = Vec::from_iter(standing.iter().map(|_| None));
        let sql = "SELECT subject, load, earlier FROM main._denest_undo WHERE root = ? AND load > ? AND kind = ?";
        let wanted = values![self.root.id, self.load, UndoKind::Origin as i64];
        self.db.each(sql, wanted, |row| {
            let ended = (row.get(0)?, row.get(1)?);
            if let Ok(position) = standing.binary_search_by_key(&ended, |own| (own.0, own.3)) {
                origins[position] = Some(unpack::<EarlierOrigin>(row.bytes(2)?)?);
            }
            Ok(())
        })?;
        let texts = history::standing_after(self.db, self.root.id, self.load)?;
        let versions = standing.into_iter().zip(origins).zip(texts);
        for (((document, id, changed_load, _), origin), text) in versions {
            let lacks_origin = origin.is_none();
            let origin = origin.unwrap_or_default();
            let entry = Entry {
                document,
                root_row: id.parse().ok().filter(|_| id.len() < 32),
                id,
                seed: origin.seed,
                repeat: origin.repeat,
                source: origin.source,
                line: origin.line,
                changed_load,
                ..Entry::default()
            };
            self.db.monitor().check()?;
            visit(
                PastVersion {
                    entry,
                    lacks_origin,
                },
                &text?.1,
            )?;
        }
        Ok(())
    }

    fn holdings_of(&self, source: SourceId) -> Result<Vec<Membership>> {
        let mut held = BTreeMap::new();
        let sql = "SELECT block, runs FROM main._denest_holding_runs WHERE source = ?";
        self.db.each(sql, values![source], |row| {
            let block: i64 = row.get(0)?;
            let lines = runs::decode(row.bytes(1)?)?.into_iter();
            held.extend(lines.map(|line| ((block, line.slot), line)));
            Ok(())
        })?;
        for (block, earlier) in self.holdings.get(&source).into_iter().flatten() {
            for line in runs::decode(&earlier.gained)? {
                held.remove(&(*block, line.slot));
            }
            let lost = runs::decode(&earlier.lost)?.into_iter();
            held.extend(lost.map(|line| ((*block, line.slot), line)));
        }
        let memberships = held.into_iter().map(|((block, slot), line)| Membership {
            source,
            line: line.line,
            holding: Holding {
                document: DocumentId((block << BLOCK_BITS) + i64::from(slot)),
                left_in: line.left_in,
                is_kept: line.is_kept,
                ..Holding::default()
            },
        });
        Ok(memberships.collect())
    }

    fn deletions(&self, field: &str) -> Result<HashMap<ShortDigest, Recency>> {
        let mut found = deletions::find(self.db, self.root.id, field, None)?;
        self.undo(UndoKind::Deletion, |_, earlier| {
            let EarlierDeletion { id, newest } = unpack(earlier)?;
            match newest.filter(|(own, _)| own == field) {
                Some((_, newest)) => found.insert(id, Recency::from_text(&newest)),
                None => found.remove(&id),
            };
            Ok(())
        })?;
        Ok(found)
    }
}
