//! Sources, and the documents that each of them holds.

use std::num::NonZeroI64;

use rusqlite::types::ValueRef;
use rusqlite::{Row, params};

use super::ledger::document_range;
use super::{DocumentNumber, Ledger, Store, from_json, to_json};
use crate::error::Result;
use crate::input::Dialect;

/// A hash of a document's raw text. While a holding has one, that text is the stored document.
pub type Fingerprint = [u8; 16];

#[derive(Clone, Debug)]
pub struct SourceRecord {
    pub id: i64,
    /// `None` for an unnamed stream.
    pub name: Option<String>,
    pub root: i64,
    /// The name is a path, not one that `--source` gave.
    pub is_file: bool,
    pub seed: Option<String>,
    pub dialect: Dialect,
    /// As last loaded, no two of its documents shared a natural id.
    pub ids_unique: bool,
    /// As last loaded, the `records` rule found nothing but arrays.
    pub had_lists: bool,
}

/// A document that a source holds. A re-load keeps one for each in memory, so it is packed.
#[derive(Clone, Copy, Debug)]
pub struct Held {
    /// The document's number, above a bit that says whether it is kept.
    number: i64,
    natural_hash: Option<NonZeroI64>,
    /// All zeros for none; a text that hashes to that is just parsed every time.
    fingerprint: Fingerprint,
}

impl Held {
    pub fn new(document: DocumentNumber, natural_hash: Option<i64>, fingerprint: Option<Fingerprint>) -> Self {
        Self {
            number: document << 1,
            natural_hash: natural_hash.and_then(NonZeroI64::new),
            fingerprint: fingerprint.unwrap_or_default(),
        }
    }

    pub fn document(&self) -> DocumentNumber {
        self.number >> 1
    }

    /// Whether it is out of reach of `--sync`.
    pub fn is_kept(&self) -> bool {
        self.number & 1 == 1
    }

    pub fn natural_hash(&self) -> Option<i64> {
        self.natural_hash.map(NonZeroI64::get)
    }

    pub fn fingerprint(&self) -> Option<&Fingerprint> {
        Some(&self.fingerprint).filter(|fingerprint| **fingerprint != Fingerprint::default())
    }
}

pub(super) struct Holding {
    source: i64,
    line: u64,
    held: Held,
}

const SOURCE: &str = "SELECT id, name, root, seed, dialect, ids_unique, is_file, had_lists FROM main._denest_sources";

fn read_source(row: &Row) -> Result<SourceRecord> {
    let dialect = from_json(&row.get::<_, String>(4)?)?;
    Ok(SourceRecord {
        id: row.get(0)?,
        name: row.get(1)?,
        root: row.get(2)?,
        seed: row.get(3)?,
        dialect,
        ids_unique: row.get(5)?,
        is_file: row.get(6)?,
        had_lists: row.get(7)?,
    })
}

impl Store<'_> {
    /// The sources of this name, one a root, the last loaded first.
    pub fn sources_named(&self, name: &str) -> Result<Vec<SourceRecord>> {
        if !self.has_catalog {
            return Ok(Vec::new());
        }
        self.all(&format!("{SOURCE} WHERE name = ? ORDER BY last_load DESC"), [name], read_source)
    }

    pub fn sources_starting_with(&self, prefix: &str) -> Result<Vec<SourceRecord>> {
        if !self.has_catalog {
            return Ok(Vec::new());
        }
        self.all(
            &format!("{SOURCE} WHERE name >= ?1 AND name < ?1 || char(0x10FFFF) ORDER BY name"),
            [prefix],
            read_source,
        )
    }

    pub fn source_name(&self, source: i64) -> Result<Option<String>> {
        Ok(self.column("SELECT name FROM main._denest_sources WHERE id = ?", [source])?.pop().flatten())
    }

    /// The seeds of a root's sources that hold anything.
    pub fn seeds(&self, root: i64) -> Result<Vec<Option<String>>> {
        let sql = "SELECT DISTINCT seed FROM main._denest_sources s WHERE root = ? AND EXISTS (SELECT 1
                   FROM main._denest_holdings WHERE source = s.id)";
        self.column(sql, [root])
    }

    pub fn create_source(&self, root: i64, name: Option<&str>, is_file: bool) -> Result<SourceRecord> {
        self.run(
            "INSERT INTO main._denest_sources (name, root, is_file, dialect, ids_unique, had_lists, last_load)
                  VALUES (?, ?, ?, '{}', 1, 0, 0)",
            params![name, root, is_file],
        )?;
        let (id, name) = (self.connection.last_insert_rowid(), name.map(str::to_owned));
        Ok(SourceRecord {
            id,
            name,
            root,
            is_file,
            seed: None,
            dialect: Dialect::default(),
            ids_unique: true,
            had_lists: false,
        })
    }

    pub fn save_source(&self, source: &SourceRecord, load: i64) -> Result<()> {
        let sql = "UPDATE main._denest_sources SET (seed, dialect, ids_unique, had_lists, last_load) = (?, ?, ?, ?, ?)
                   WHERE id = ?";
        self.run(
            sql,
            params![source.seed, to_json(&source.dialect)?, source.ids_unique, source.had_lists, load, source.id],
        )
        .map(drop)
    }

    /// In stored order.
    pub fn held_by(&self, source: i64) -> Result<Vec<Held>> {
        self.all(
            "SELECT document, natural_hash, fingerprint, is_kept FROM main._denest_holdings WHERE source = ?
                  ORDER BY document",
            [source],
            |row| {
                let held = Held::new(row.get(0)?, row.get(1)?, row.get(2)?);
                Ok(Held { number: held.number | i64::from(row.get::<_, bool>(3)?), ..held })
            },
        )
    }

    /// A source that has held two documents at the same time, and their lines there.
    pub fn held_side_by_side(&self, a: DocumentNumber, b: DocumentNumber) -> Result<Option<(String, [u64; 2])>> {
        let sql = "SELECT coalesce(s.name, '-'), a.line, b.line FROM main._denest_holdings a
                   JOIN main._denest_holdings b USING (source) JOIN main._denest_sources s ON s.id = a.source
                   WHERE a.document = ?1 AND b.document = ?2 AND (a.is_kept = 0 OR 1 =
                     (SELECT count(DISTINCT added_load) FROM main._denest_ledger WHERE document IN (?1, ?2)))";
        let line = |row: &Row, column| row.get::<_, i64>(column).map(|line| line as u64);
        Ok(self.all(sql, [a, b], |row| Ok((row.get(0)?, [line(row, 1)?, line(row, 2)?])))?.pop())
    }

    pub fn holds_any(&self, source: i64) -> Result<bool> {
        self.one("SELECT EXISTS (SELECT 1 FROM main._denest_holdings WHERE source = ?)", [source])
    }

    /// Whether a source holds a document that no other does.
    pub fn holds_alone(&self, source: i64) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM main._denest_holdings h WHERE source = ?1
                   AND NOT EXISTS (SELECT 1 FROM main._denest_holdings WHERE document = h.document AND source != ?1))";
        self.one(sql, [source])
    }
}

impl Ledger<'_> {
    /// Records that a source holds a document that it did not hold.
    #[inline]
    pub fn hold(&mut self, source: i64, line: u64, held: Held) {
        self.waiting_holdings.push(Holding { source, line, held });
    }

    pub(super) fn flush_holdings(&mut self) -> Result<()> {
        let waiting = &self.waiting_holdings;
        self.store.insert_all("INSERT OR FAIL INTO main._denest_holdings", 6, waiting.len(), |binder, position| {
            let Holding { source, line, held } = &waiting[position];
            binder.push_all([*source, held.document(), *line as i64].map(ValueRef::Integer));
            binder.push(held.fingerprint().map_or(ValueRef::Null, |fingerprint| ValueRef::Blob(fingerprint)));
            binder.push(held.natural_hash().map_or(ValueRef::Null, ValueRef::Integer));
            binder.push(ValueRef::Integer(held.is_kept().into()));
        })?;
        self.waiting_holdings.clear();
        Ok(())
    }

    /// Sets the fingerprint of a holding, and changes nothing else.
    pub fn set_fingerprint(
        &mut self,
        source: i64,
        document: DocumentNumber,
        fingerprint: Option<Fingerprint>,
    ) -> Result<()> {
        self.store
            .run(
                "UPDATE main._denest_holdings SET fingerprint = ? WHERE source = ? AND document = ?",
                params![fingerprint, source, document],
            )
            .map(drop)
    }

    /// Makes the next load parse this document, or with `None` all of the root's.
    pub fn forget_fingerprints(&mut self, document: Option<DocumentNumber>) -> Result<()> {
        let range = document.map_or(document_range(self.root), |document| [document; 2]);
        self.store
            .run(
                "UPDATE main._denest_holdings SET fingerprint = NULL WHERE document BETWEEN ? AND ?
                   AND fingerprint IS NOT NULL",
                range,
            )
            .map(drop)
    }

    /// Puts a document out of the reach of a source's `--sync`.
    pub fn keep(&mut self, source: i64, document: DocumentNumber) -> Result<()> {
        self.store
            .run("UPDATE main._denest_holdings SET is_kept = 1 WHERE source = ? AND document = ?", [source, document])
            .map(drop)
    }

    pub fn keep_nothing(&mut self, source: i64) -> Result<()> {
        self.store.run("UPDATE main._denest_holdings SET is_kept = 0 WHERE source = ? AND is_kept", [source]).map(drop)
    }

    pub fn release(&mut self, source: i64, document: DocumentNumber) -> Result<()> {
        self.store.run("DELETE FROM main._denest_holdings WHERE source = ? AND document = ?", [source, document])?;
        let sql = "UPDATE main._denest_ledger
                   SET (source, line) = (SELECT source, line FROM main._denest_holdings WHERE document = ?2 LIMIT 1)
                   WHERE document = ?2 AND source = ?1 AND EXISTS (SELECT 1 FROM main._denest_holdings WHERE document = ?2)";
        self.store.run(sql, [source, document]).map(drop)
    }

    pub fn release_everywhere(&mut self, document: DocumentNumber) -> Result<()> {
        self.store.run("DELETE FROM main._denest_holdings WHERE document = ?", [document]).map(drop)
    }

    /// Makes the holders of one document hold another.
    pub fn transfer(&mut self, from: DocumentNumber, to: DocumentNumber) -> Result<()> {
        self.store
            .run("UPDATE OR IGNORE main._denest_holdings SET document = ? WHERE document = ?", [to, from])
            .map(drop)
    }

    pub fn is_held(&mut self, document: DocumentNumber) -> Result<bool> {
        self.store.one("SELECT EXISTS (SELECT 1 FROM main._denest_holdings WHERE document = ?)", [document])
    }

    /// The root's sources that this load has not read.
    pub fn other_sources(&self, load: i64) -> Result<Vec<i64>> {
        self.store.column("SELECT id FROM main._denest_sources WHERE root = ? AND last_load != ?", [self.root, load])
    }
}
