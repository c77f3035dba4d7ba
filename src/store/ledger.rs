//! The list of a root's documents: their ids, their order, and where they came from.

use std::ops::Range;

use rusqlite::types::ValueRef;
use rusqlite::{Row, params};

use super::Store;
use super::lookup::{Lookup, id_hash, natural_hash};
use super::sources::Holding;
use crate::destructure::Rows;
use crate::error::Result;

/// A document's lasting number. Those of one root are adjacent, in stored order.
pub type DocumentNumber = i64;

pub(super) fn document_range(root: i64) -> [DocumentNumber; 2] {
    [root << 40, ((root + 1) << 40) - 1]
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub document: DocumentNumber,
    pub id: String,
    pub digest: Option<Vec<u8>>,
    pub natural_id: Option<String>,
    pub seed: Option<String>,
    pub repeat: u64,
    pub row_count: u64,
    pub source: i64,
    pub line: u64,
    pub changed_load: i64,
    pub is_damaged: bool,
}

const ENTRY: &str = "SELECT document, id, digest, natural_id, seed, repeat, row_count, source, line,
           changed_load, is_damaged FROM main._denest_ledger";

impl Entry {
    fn read(row: &Row) -> Result<Self> {
        let count = |column: usize| row.get::<_, i64>(column).map(|count| count as u64);
        Ok(Self {
            document: row.get(0)?,
            id: row.get(1)?,
            digest: row.get(2)?,
            natural_id: row.get(3)?,
            seed: row.get(4)?,
            repeat: count(5)?,
            row_count: count(6)?,
            source: row.get(7)?,
            line: count(8)?,
            changed_load: row.get(9)?,
            is_damaged: row.get(10)?,
        })
    }

    pub fn natural_hash(&self) -> Option<i64> {
        self.natural_id.as_ref().map(|natural_id| natural_hash(natural_id.as_bytes(), self.seed.as_deref()))
    }
}

/// A document as a load brings it.
#[derive(Clone, Copy)]
pub struct Version<'a> {
    pub rows: &'a Rows,
    /// Its number among `rows`.
    pub number: usize,
    pub seed: Option<&'a str>,
    pub source: i64,
    pub line: u64,
    pub load: i64,
}

impl<'a> Version<'a> {
    pub fn root(&self) -> usize {
        self.rows.document(self.number).root
    }

    pub fn id(&self) -> &'a [u8] {
        self.rows.id(self.root())
    }

    pub fn digest(&self) -> Option<&'a [u8]> {
        self.rows.document(self.number).digest.as_ref().map(|digest| digest.bytes())
    }

    pub fn natural_id(&self) -> Option<&'a [u8]> {
        self.rows.natural_id(self.number)
    }

    pub fn natural_hash(&self) -> Option<i64> {
        self.natural_id().map(|natural_id| natural_hash(natural_id, self.seed))
    }
}

/// A new ledger row that waits to be inserted. Its texts are in `Ledger::texts`.
struct Waiting {
    document: DocumentNumber,
    texts: [Option<Range<usize>>; 4],
    numbers: [i64; 7],
}

pub struct Ledger<'s> {
    pub(super) store: &'s Store<'s>,
    pub(super) root: i64,
    next: DocumentNumber,
    ids: Lookup,
    natural_ids: Lookup,
    waiting: Vec<Waiting>,
    texts: Vec<u8>,
    pub(super) waiting_holdings: Vec<Holding>,
}

impl Store<'_> {
    /// The next stretch of a root's documents in stored order; empty at the end.
    fn entries_after(&self, root: i64, after: Option<DocumentNumber>) -> Result<Vec<Entry>> {
        let [first, last] = document_range(root);
        self.all(
            &format!("{ENTRY} WHERE document BETWEEN ? AND ? ORDER BY document LIMIT 1024"),
            [after.map_or(first, |after| after + 1), last],
            Entry::read,
        )
    }

    /// Calls `visit` with each of a root's documents, in stored order.
    pub fn each_entry(&self, root: i64, mut visit: impl FnMut(Entry) -> Result<()>) -> Result<()> {
        let mut after = None;
        loop {
            self.monitor.check()?;
            let entries = self.entries_after(root, after)?;
            let Some(last) = entries.last() else { return Ok(()) };
            after = Some(last.document);
            self.monitor.advance(entries.len() as u64);
            entries.into_iter().try_for_each(&mut visit)?;
        }
    }

    /// How many of a root's documents are known to be damaged, and the sources that they came from.
    pub fn damaged_documents(&self, root: i64) -> Result<(u64, Vec<String>)> {
        let sql = "SELECT count(*), coalesce(s.name, '-') FROM main._denest_ledger d
                   JOIN main._denest_sources s ON s.id = d.source
                   WHERE document BETWEEN ? AND ? AND is_damaged GROUP BY 2";
        let sources = self.all(sql, document_range(root), |row| Ok((row.get::<_, i64>(0)?, row.get(1)?)))?;
        let count: i64 = sources.iter().map(|(count, _)| count).sum();
        Ok((count as u64, sources.into_iter().map(|(_, name)| name).collect()))
    }

    pub fn has_documents(&self, root: i64) -> Result<bool> {
        self.one(
            "SELECT EXISTS (SELECT 1 FROM main._denest_ledger WHERE document BETWEEN ? AND ?)",
            document_range(root),
        )
    }
}

impl<'s> Ledger<'s> {
    pub fn open(store: &'s Store<'s>, root: i64) -> Result<Self> {
        // A removed document's number stays taken while the history speaks of it.
        let sql = "SELECT max(
                     coalesce((SELECT max(document) FROM main._denest_ledger WHERE document BETWEEN ?1 AND ?2), ?1),
                     coalesce((SELECT max(document) FROM main._denest_history WHERE document BETWEEN ?1 AND ?2), ?1))";
        let next = store.one::<i64>(sql, document_range(root))? + 1;
        let is_stored = store.has_documents(root)?;
        let (ids, natural_ids) = (Lookup::new(root, is_stored), Lookup::new(root, is_stored));
        Ok(Self {
            store,
            root,
            next,
            ids,
            natural_ids,
            waiting: Vec::new(),
            texts: Vec::new(),
            waiting_holdings: Vec::new(),
        })
    }

    /// The number that the next new document gets.
    pub fn next(&self) -> DocumentNumber {
        self.next
    }

    /// A document's place among the root's, from 0.
    pub fn ordinal(&self, document: DocumentNumber) -> usize {
        (document - document_range(self.root)[0]) as usize
    }

    pub fn entry(&mut self, document: DocumentNumber) -> Result<Option<Entry>> {
        if self.waiting.first().is_some_and(|first| first.document <= document) {
            self.flush()?;
        }
        Ok(self.store.all(&format!("{ENTRY} WHERE document = ?"), [document], Entry::read)?.pop())
    }

    #[inline]
    pub fn find(&mut self, id: &[u8]) -> Result<Option<Entry>> {
        for document in self.ids.candidates(self.store, id_hash(self.root, id))? {
            if let Some(entry) = self.entry(document)?.filter(|entry| entry.id.as_bytes() == id) {
                return Ok(Some(entry));
            }
        }
        Ok(None)
    }

    /// The documents for which this is a natural id in a source other than the version's.
    pub fn find_natural_elsewhere(&mut self, version: Version) -> Result<Vec<DocumentNumber>> {
        let Some(hash) = version.natural_hash() else { return Ok(Vec::new()) };
        let mut found = Vec::new();
        for document in self.natural_ids.candidates(self.store, hash)? {
            self.flush()?;
            let sql = "SELECT EXISTS (SELECT 1 FROM main._denest_ledger d JOIN main._denest_holdings h USING (document)
                       JOIN main._denest_sources s ON s.id = h.source
                       WHERE document = ? AND d.natural_id = ? AND s.id != ? AND s.ids_unique)";
            if self.store.one(sql, params![document, version.natural_id().map(ValueRef::Text), version.source])? {
                found.push(document);
            }
        }
        Ok(found)
    }

    /// Makes documents known by their natural ids, once their source has turned out to repeat none.
    pub fn add_natural_ids(&mut self, entries: Vec<(i64, DocumentNumber)>) {
        self.natural_ids.add_all(entries);
    }

    /// Takes the next place in stored order.
    #[inline]
    pub fn reserve(&mut self) -> DocumentNumber {
        self.next += 1;
        self.next - 1
    }

    /// Documents must be added in the order of their numbers, unless a flush comes between.
    #[inline]
    pub fn add(&mut self, document: DocumentNumber, version: Version, row_count: u64) {
        self.ids.add(id_hash(self.root, version.id()), document);
        let texts =
            [Some(version.id()), version.digest(), version.natural_id(), version.seed.map(str::as_bytes)].map(|text| {
                let start = self.texts.len();
                self.texts.extend_from_slice(text?);
                Some(start..self.texts.len())
            });
        let repeat = version.rows.document(version.number).repeat;
        let numbers =
            [repeat as i64, row_count as i64, version.source, version.line as i64, version.load, version.load, 0];
        self.waiting.push(Waiting { document, texts, numbers });
    }

    /// Records that a document is now this version.
    pub fn update(&mut self, entry: &Entry, version: Version, row_count: u64) -> Result<()> {
        if entry.id.as_bytes() != version.id() {
            self.ids.remove(self.store, id_hash(self.root, entry.id.as_bytes()), entry.document)?;
            self.ids.add(id_hash(self.root, version.id()), entry.document);
        }
        self.write_version(entry.document, version, row_count)
    }

    /// Like `update`, after `forget_ids`.
    pub fn relabel(&mut self, document: DocumentNumber, version: Version, row_count: u64) -> Result<()> {
        self.ids.add(id_hash(self.root, version.id()), document);
        self.store.run(
            "UPDATE main._denest_holdings SET natural_hash = ?2 WHERE document = ?1 AND natural_hash IS NOT ?2",
            params![document, version.natural_hash()],
        )?;
        self.store.run(
            "UPDATE main._denest_repeated_keys SET __id__ = ? WHERE document = ?",
            params![ValueRef::Text(version.id()), document],
        )?;
        self.write_version(document, version, row_count)
    }

    fn write_version(&mut self, document: DocumentNumber, version: Version, row_count: u64) -> Result<()> {
        let sql = "UPDATE main._denest_ledger
                   SET (id, digest, natural_id, seed, repeat, row_count, source, line, changed_load, is_damaged)
                   = (?, ?, ?, ?, ?, ?, ?, ?, ?, 0) WHERE document = ?";
        let (id, natural_id) = (ValueRef::Text(version.id()), version.natural_id().map(ValueRef::Text));
        let repeat = version.rows.document(version.number).repeat as i64;
        let values = params![
            id,
            version.digest(),
            natural_id,
            version.seed,
            repeat,
            row_count as i64,
            version.source,
            version.line as i64,
            version.load,
            document
        ];
        self.store.run(sql, values).map(drop)
    }

    /// Forgets how to find every document, because all are about to get new ids.
    pub fn forget_ids(&mut self) -> Result<()> {
        self.store.run("DELETE FROM main._denest_lookup WHERE document BETWEEN ? AND ?", document_range(self.root))?;
        (self.ids, self.natural_ids) = (Lookup::new(self.root, false), Lookup::new(self.root, false));
        self.forget_fingerprints(None)
    }

    /// Makes documents known by their natural ids again, where their sources repeat none.
    pub fn restore_natural_ids(&mut self) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO main._denest_lookup SELECT natural_hash, document FROM main._denest_holdings h
                   JOIN main._denest_sources s ON s.id = h.source
                   WHERE s.root = ? AND s.ids_unique AND natural_hash IS NOT NULL ORDER BY 1";
        self.store.run(sql, [self.root]).map(drop)
    }

    pub fn mark_damaged(&mut self, document: DocumentNumber) -> Result<()> {
        self.store.run("UPDATE main._denest_ledger SET is_damaged = 1 WHERE document = ?", [document])?;
        self.forget_fingerprints(Some(document))
    }

    pub fn remove(&mut self, entry: &Entry) -> Result<()> {
        self.ids.remove(self.store, id_hash(self.root, entry.id.as_bytes()), entry.document)?;
        if let Some(hash) = entry.natural_hash() {
            self.natural_ids.remove(self.store, hash, entry.document)?;
        }
        for table in ["_denest_ledger", "_denest_holdings", "_denest_repeated_keys"] {
            self.store.run(&format!("DELETE FROM main.{table} WHERE document = ?"), [entry.document])?;
        }
        Ok(())
    }

    /// Inserts the rows that wait.
    pub fn flush(&mut self) -> Result<()> {
        self.store.insert_all(
            "INSERT OR FAIL INTO main._denest_ledger",
            12,
            self.waiting.len(),
            |binder, position| {
                let Waiting { document, texts, numbers } = &self.waiting[position];
                let [id, digest, natural_id, seed] = texts.clone().map(|range| range.map(|range| &self.texts[range]));
                let texts = [
                    id.map(ValueRef::Text),
                    digest.map(ValueRef::Blob),
                    natural_id.map(ValueRef::Text),
                    seed.map(ValueRef::Text),
                ];
                binder.push(ValueRef::Integer(*document));
                binder.push_all(texts.map(|text| text.unwrap_or(ValueRef::Null)));
                binder.push_all(numbers.map(ValueRef::Integer));
            },
        )?;
        self.waiting.clear();
        self.texts.clear();
        self.flush_holdings()
    }

    pub fn finish(&mut self) -> Result<()> {
        self.flush()?;
        self.ids.write_with(&mut self.natural_ids, self.store)
    }
}
