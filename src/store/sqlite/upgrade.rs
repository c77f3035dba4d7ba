//! Brings a database to the current format: runs the migrations, and rewrites the records where their SQL cannot.

use std::borrow::Cow;

use rusqlite::params;

use super::catalog::lookup::{self, LookupChanges};
use super::catalog::{format, old_holdings};
use super::definition::objects::Objects;
use super::sql::value_of;
use super::transaction::Transaction;
use crate::base::error::Result;
use crate::base::value::Value;
use crate::json::hash::HashKind;
use crate::json::strict;
use crate::reconcile::{DocumentId, HoldingChange, SourceId};
use crate::store::catalog::{Documents, Root};
use crate::store::sql::{holdings, ledger, roots, schemas};
use crate::store::sqlite::read::rows::document_reader;

pub fn upgrade(db: &mut Transaction) -> Result<()> {
    let found = db.format;
    format::migrate(db)?;
    if found >= 3 {
        return Ok(());
    }
    // Format 1 is mended in the new lookup, and in the old holdings.
    pack_lookup(db)?;
    if found == 1 {
        upgrade_format_1(db)?;
    }
    pack_holdings(db)?;
    // SQLite drops no table while a statement of the caller's is running.
    let verb = if db.connection.is_busy() {
        "DELETE FROM"
    } else {
        "DROP TABLE"
    };
    db.run_once(&format!("{verb} main._denest_lookup"))?;
    db.run_once(&format!("{verb} main._denest_holdings"))
}

fn pack_lookup(db: &Transaction) -> Result<()> {
    const AT_ONCE: usize = 1 << 16;

    let mut changes = LookupChanges::default();
    let mut count = 0;
    let sql = "SELECT hash, document FROM main._denest_lookup ORDER BY hash";
    db.each(sql, [], |row| {
        changes.add(row.get(0)?, row.get(1)?);
        count += 1;
        if count % AT_ONCE == 0 {
            std::mem::take(&mut changes).write(db)?;
        }
        Ok(())
    })?;
    changes.write(db)
}

fn pack_holdings(db: &Transaction) -> Result<()> {
    holdings::change(db, |change| {
        old_holdings::each(db, "ORDER BY document, source", [], |held| {
            change(HoldingChange::Add(vec![held]))
        })
    })
}

fn upgrade_format_1(db: &Transaction) -> Result<()> {
    for root in roots::all(db)? {
        list_by_content(db, &root)?;
    }
    mark_rotated_lines(db)?;
    mend_json(db, "_denest_history", "json")?;
    mend_json(db, "_denest_repeated_keys", "value")
}

/// Format 1 looked a document up by all of its own id.
fn list_by_content(db: &Transaction, root: &Root) -> Result<()> {
    let schema = schemas::read(db, root)?;
    let is_readable = Objects::read(db)?.lost_tables(&schema).is_empty();
    let hash = root.rules.hash.unwrap_or_default();
    let mut reader = document_reader(db, root.id, &schema);
    let mut changes = LookupChanges::default();
    ledger::each(db, root.id, Documents::All, &mut |mut entry| {
        if entry.repeat == 0 && hash == HashKind::Md5 {
            return Ok(());
        }
        let old_hash = lookup::hash_digits(root.id, entry.id.as_bytes());
        changes.remove(old_hash, entry.document);
        if entry.repeat > 0 && is_readable {
            entry.digest = reader.first_copy_id(&entry, hash)?;
            let sql = "UPDATE main._denest_ledger SET digest = ? WHERE document = ?";
            db.run(sql, params![entry.digest, entry.document])?;
        }
        changes.add(lookup::entry_hash(&entry), entry.document);
        Ok(())
    })?;
    changes.write(db)
}

/// One of a log's documents, as format 1 recorded it.
struct LogLine {
    source: SourceId,
    document: DocumentId,
    line: i64,
    load: i64,
    /// How many stored documents the source brought again in that load, where the load's counts tell.
    brought_again: Option<i64>,
}

/// The lines of a log since it was last rotated.
struct Generation {
    first: DocumentId,
    first_line: i64,
    size: i64,
    last: LogLine,
}

impl Generation {
    fn starting_with(line: LogLine) -> Self {
        Self {
            first: line.document,
            first_line: line.line,
            size: 1,
            last: line,
        }
    }

    /// Whether the log was rotated before `next`. Line numbers alone do not tell: they also go back in a file that
    /// was edited or trimmed, and stand still in one that has a single line.
    fn ends_before(&self, next: &LogLine) -> bool {
        /// So few lines may equal earlier ones by chance, as a header does.
        const FEW: i64 = 2;

        let goes_back = next.line < self.last.line;
        if next.load == self.last.load {
            return goes_back;
        }
        match next.brought_again {
            Some(0) => true,
            Some(count) if count >= self.size => false,
            Some(count) => goes_back && (next.line <= self.first_line || count <= FEW),
            None => goes_back || (next.line == self.last.line && self.size == 1),
        }
    }
}

/// Format 1 did not record that lines had left a log, so that is worked out from their numbers and the loads' counts.
fn mark_rotated_lines(db: &Transaction) -> Result<()> {
    let sql = "SELECT holding.source, document, holding.line, added_load,
                 CASE WHEN entry.source = holding.source AND (unchanged + updated = 0 OR json_array_length(sources) = 1)
                   THEN unchanged + updated END
               FROM main._denest_holdings AS holding JOIN main._denest_ledger AS entry USING (document)
               LEFT JOIN main._denest_loads AS load ON load.id = added_load
               WHERE holding.source IN (SELECT source FROM main._denest_holdings WHERE is_kept)
               ORDER BY holding.source, document";
    let mut current: Option<Generation> = None;
    let mut rotations = Vec::new();
    db.each(sql, [], |row| {
        let next = LogLine {
            source: row.get(0)?,
            document: row.get(1)?,
            line: row.get(2)?,
            load: row.get(3)?,
            brought_again: row.get(4)?,
        };
        if let Some(generation) = &mut current
            && generation.last.source == next.source
        {
            if !generation.ends_before(&next) {
                generation.size += 1;
                generation.last = next;
                return Ok(());
            }
            rotations.push((next.load, next.source, generation.first, next.document));
        }
        current = Some(Generation::starting_with(next));
        Ok(())
    })?;
    for rotation in rotations {
        let sql = "UPDATE main._denest_holdings SET left_load = ? WHERE source = ? AND document >= ? AND document < ? AND is_kept";
        db.run(sql, rotation)?;
    }
    Ok(())
}

/// Format 1 wrote `NaN` and the infinities into stored JSON as they came, which SQLite's functions refuse.
fn mend_json(db: &Transaction, table: &str, column: &str) -> Result<()> {
    let sql = format!(
        "SELECT rowid, {column} FROM main.{table} WHERE instr({column}, 'NaN') OR instr({column}, 'Infinity')"
    );
    let mut mended: Vec<(i64, Vec<u8>)> = Vec::new();
    db.each(&sql, [], |row| {
        if let Cow::Owned(text) = strict::encode(value_of(row, 1)?.text()) {
            mended.push((row.get(0)?, text));
        }
        Ok(())
    })?;
    for (rowid, text) in mended {
        let sql = format!("UPDATE main.{table} SET {column} = ? WHERE rowid = ?");
        db.run(&sql, params![Value::Text(&text), rowid])?;
    }
    Ok(())
}
