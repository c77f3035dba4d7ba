//! What loads leave behind besides rows: their log, old versions, rejects and overruled values.

use rusqlite::params;
use rusqlite::types::ValueRef;
use serde::Serialize;

use super::ledger::document_range;
use super::{DocumentNumber, Entry, Root, Store, Version, from_json, to_json};
use crate::error::Result;
use crate::json::strict;

#[derive(Clone, Debug, Default, Serialize)]
pub struct LoadRecord {
    pub load: i64,
    pub at: String,
    pub command: String,
    pub sources: Vec<String>,
    pub added: i64,
    pub updated: i64,
    pub unchanged: i64,
    pub removed: i64,
    pub superseded: i64,
    pub skipped: i64,
    pub schema_changes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Replaced,
    Removed,
}

pub struct Reject<'a> {
    pub source: &'a str,
    pub line: u64,
    pub error: &'a str,
    pub text: &'a [u8],
    /// The same whenever this source brings this reject.
    pub hash: &'a [u8],
}

impl Store<'_> {
    /// 0 before the first.
    pub fn last_load(&self) -> Result<i64> {
        if self.has_catalog { self.one("SELECT coalesce(max(id), 0) FROM main._denest_loads", []) } else { Ok(0) }
    }

    /// Adds a load to the log, with the present time.
    pub fn log_load(&self, record: &LoadRecord) -> Result<()> {
        let LoadRecord {
            load,
            command,
            sources,
            added,
            updated,
            unchanged,
            removed,
            superseded,
            skipped,
            schema_changes,
            ..
        } = record;
        let sql = "INSERT INTO main._denest_loads VALUES (?, strftime('%Y-%m-%dT%H:%M:%SZ', 'now'), ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        self.run(
            sql,
            params![
                load,
                command,
                to_json(sources)?,
                added,
                updated,
                unchanged,
                removed,
                superseded,
                skipped,
                to_json(schema_changes)?
            ],
        )
        .map(drop)
    }

    pub fn loads(&self) -> Result<Vec<LoadRecord>> {
        if !self.has_catalog {
            return Ok(Vec::new());
        }
        self.all(
            "SELECT id, at, command, sources, added, updated, unchanged, removed, superseded, skipped,
                  schema_changes FROM main._denest_loads ORDER BY id",
            [],
            |row| {
                Ok(LoadRecord {
                    load: row.get(0)?,
                    at: row.get(1)?,
                    command: row.get(2)?,
                    sources: from_json(&row.get::<_, String>(3)?)?,
                    added: row.get(4)?,
                    updated: row.get(5)?,
                    unchanged: row.get(6)?,
                    removed: row.get(7)?,
                    superseded: row.get(8)?,
                    skipped: row.get(9)?,
                    schema_changes: from_json(&row.get::<_, String>(10)?)?,
                })
            },
        )
    }

    pub fn keep_version(&self, root: &Root, entry: &Entry, json: &[u8], load: i64, ending: Ending) -> Result<()> {
        let ended_by = if ending == Ending::Replaced { "replaced" } else { "removed" };
        let json = &*strict::encode(json);
        let values =
            params![entry.document, root.name, entry.id, entry.changed_load, load, ended_by, ValueRef::Text(json)];
        self.run("INSERT INTO main._denest_history VALUES (?, ?, ?, ?, ?, ?, ?)", values).map(drop)
    }

    /// The old versions that stood after a load, in stored order: (document, handle for `old_version`).
    pub fn old_versions(&self, root: i64, load: i64) -> Result<Vec<(DocumentNumber, i64)>> {
        let [first, last] = document_range(root);
        let sql = "SELECT document, rowid FROM main._denest_history WHERE document BETWEEN ?1 AND ?2
                   AND from_load <= ?3 AND ended_load > ?3 ORDER BY document";
        self.all(sql, [first, last, load], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    pub fn old_version(&self, handle: i64) -> Result<Vec<u8>> {
        let json: Vec<u8> =
            self.one("SELECT CAST(json AS BLOB) FROM main._denest_history WHERE rowid = ?", [handle])?;
        Ok(strict::decode(&json).into_owned())
    }

    pub fn keep_reject(&self, reject: &Reject, load: i64) -> Result<()> {
        let text =
            if str::from_utf8(reject.text).is_ok() { ValueRef::Text(reject.text) } else { ValueRef::Blob(reject.text) };
        let sql = "INSERT INTO main._denest_rejects VALUES (?1, ?2, ?3, ?4, ?5, ?6)
                   ON CONFLICT (hash) DO UPDATE SET (line, error, load) = (?2, ?3, ?5)";
        self.run(sql, params![reject.source, reject.line as i64, reject.error, text, load, reject.hash]).map(drop)
    }

    /// Keeps the values that a document's repeated keys overrule, unless they are kept already.
    pub fn keep_overruled(&self, document: DocumentNumber, version: Version) -> Result<()> {
        let overruled = &version.rows.document(version.number).overruled;
        if overruled.is_empty() {
            return Ok(());
        }
        let kept = self.all(
            "SELECT path, CAST(value AS BLOB) FROM main._denest_repeated_keys WHERE document = ?",
            [document],
            |row| Ok((row.get(0)?, row.get(1)?)),
        )?;
        let kept: foldhash::HashSet<(String, Vec<u8>)> = kept.into_iter().collect();
        for entry in overruled
            .iter()
            .map(|(path, value)| (path.to_string(), strict::encode(value).into_owned()))
            .filter(|entry| !kept.contains(entry))
        {
            let values = params![document, ValueRef::Text(version.id()), entry.0, ValueRef::Text(&entry.1)];
            self.run("INSERT INTO main._denest_repeated_keys VALUES (?, ?, ?, ?)", values)?;
        }
        Ok(())
    }

    pub fn forget_overruled(&self, document: DocumentNumber) -> Result<()> {
        self.run("DELETE FROM main._denest_repeated_keys WHERE document = ?", [document]).map(drop)
    }
}
