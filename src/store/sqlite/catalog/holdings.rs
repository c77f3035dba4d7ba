//! Which sources hold which documents.

use std::num::{NonZeroI64, NonZeroU32};

use rusqlite::params;

use crate::base::error::Result;
use crate::base::value::Value;
use crate::reconcile::{DocumentId, Fingerprint, Holding, SourceId, Whereabouts};
use crate::rules::document::identity::NaturalHash;
use crate::store::catalog::{Holdings, NewHolding};
use crate::store::sqlite::insert::Insert;
use crate::store::sqlite::sql::count_in;
use crate::store::sqlite::statement::Select;
use crate::store::sqlite::transaction::Transaction;

fn left_load(db: &Transaction) -> &'static str {
    if db.format == 1 { "NULL" } else { "left_load" }
}

impl NewHolding {
    /// In the order of the table's columns.
    #[inline]
    pub fn values(&self) -> [Value<'_>; 7] {
        [
            Value::Integer(self.source.0),
            Value::Integer(self.document.0),
            Value::Integer(self.line as i64),
            self.fingerprint
                .bytes()
                .map_or(Value::Null, |bytes| Value::Blob(bytes)),
            self.natural
                .map_or(Value::Null, |natural| Value::Integer(natural.0.get())),
            Value::Integer(0),
            Value::Null,
        ]
    }
}

impl Holdings for Transaction<'_> {
    fn holdings_of(&self, source: SourceId) -> Result<Vec<Holding>> {
        let sql = format!(
            "SELECT document, natural_hash, fingerprint, {}, is_kept FROM main._denest_holdings WHERE source = ? ORDER BY document",
            left_load(self)
        );
        let mut held = Vec::new();
        Select::new(self.connection, sql).run(Value::Integer(source.0), |row| {
            held.push(Holding {
                document: DocumentId(row.get(0).integer().unwrap_or_default()),
                natural: row
                    .get(1)
                    .integer()
                    .and_then(NonZeroI64::new)
                    .map(NaturalHash),
                fingerprint: match row.get(2) {
                    Value::Blob(bytes) => Fingerprint(bytes.try_into().unwrap_or_default()),
                    _ => Fingerprint::default(),
                },
                left_in: row
                    .get(3)
                    .integer()
                    .and_then(|load| NonZeroU32::new(load as u32)),
                is_kept: row.get(4) != Value::Integer(0),
            });
            Ok(true)
        })?;
        Ok(held)
    }

    fn whereabouts(&self, document: DocumentId) -> Result<Vec<Whereabouts>> {
        let sql = format!(
            "SELECT source, line, {} FROM main._denest_holdings WHERE document = ?",
            left_load(self)
        );
        self.all(&sql, [document], |row| {
            Ok(Whereabouts {
                source: row.get(0)?,
                line: count_in(row, 1)?,
                left_in: row.get::<_, Option<u32>>(2)?.and_then(NonZeroU32::new),
            })
        })
    }

    fn holds_any(&self, source: SourceId) -> Result<bool> {
        self.one(
            "SELECT EXISTS (SELECT 1 FROM main._denest_holdings WHERE source = ?)",
            [source],
        )
    }

    fn add_holdings(&self, holdings: &[NewHolding]) -> Result<()> {
        let sql = "INSERT OR FAIL INTO main._denest_holdings ?ROWS
               ON CONFLICT (source, document) DO UPDATE SET fingerprint = coalesce(excluded.fingerprint, fingerprint)";
        self.insert(Insert(sql, 7), holdings, |binder, holding| {
            binder.set_all(&holding.values())
        })
    }

    fn forget_fingerprints(&self, range: [DocumentId; 2]) -> Result<()> {
        self.run("UPDATE main._denest_holdings SET fingerprint = NULL WHERE document BETWEEN ? AND ? AND fingerprint IS NOT NULL", range).map(drop)
    }

    fn set_natural(&self, document: DocumentId, natural: Option<NaturalHash>) -> Result<()> {
        let sql = "UPDATE main._denest_holdings SET natural_hash = ?2 WHERE document = ?1 AND natural_hash IS NOT ?2";
        self.run(
            sql,
            params![document, natural.map(|natural| natural.0.get())],
        )
        .map(drop)
    }

    fn set_left(
        &self,
        source: SourceId,
        [first, last]: [DocumentId; 2],
        load: Option<i64>,
    ) -> Result<()> {
        self.run(
        "UPDATE main._denest_holdings SET left_load = ? WHERE source = ? AND document BETWEEN ? AND ?",
        params![load, source, first, last],
    )
    .map(drop)
    }

    fn set_kept(&self, source: SourceId, is_kept: bool) -> Result<()> {
        self.run(
            "UPDATE main._denest_holdings SET is_kept = ?2 WHERE source = ?1 AND is_kept != ?2",
            params![source, is_kept],
        )
        .map(drop)
    }

    fn release(&self, source: SourceId, document: DocumentId) -> Result<()> {
        self.run(
            "DELETE FROM main._denest_holdings WHERE source = ? AND document = ?",
            params![source, document],
        )?;
        let sql = "UPDATE main._denest_ledger
               SET (source, line) = (SELECT source, line FROM main._denest_holdings WHERE document = ?2 LIMIT 1)
               WHERE document = ?2 AND source = ?1 AND EXISTS (SELECT 1 FROM main._denest_holdings WHERE document = ?2)";
        self.run(sql, params![source, document]).map(drop)
    }

    fn release_everywhere(&self, range: [DocumentId; 2]) -> Result<()> {
        self.run(
            "DELETE FROM main._denest_holdings WHERE document BETWEEN ? AND ?",
            range,
        )
        .map(drop)
    }

    fn transfer_holdings(&self, from: DocumentId, to: DocumentId) -> Result<()> {
        self.run("UPDATE OR IGNORE main._denest_holdings SET document = ?, fingerprint = NULL WHERE document = ?", [to, from])
        .map(drop)
    }
}
