//! Fetches as much of a root's stored documents as `reconcile` wants.

use index_vec::IndexVec;

use super::documents::DocumentReader;
use crate::document::Recency;
use crate::document::identity::natural_id;
use crate::error::Result;
use crate::plan::{ColumnRole, Encoding, Plan, ROOT_TABLE, ROWID};
use crate::reconcile::{
    DocumentId, Incoming, Mode, Policy, Sample, SourceIndex, Stored, StoredDocument, StoredSource,
    wanted,
};
use crate::rules::Path;
use crate::sqlite::catalog::ledger::{self, Entry};
use crate::sqlite::catalog::{holdings, lookup, sources};
use crate::sqlite::sql::{RootId, in_main, quote, value_of};
use crate::sqlite::transaction::Transaction;
use crate::survey::{KeyName, hash_value};
use crate::value::Value;

/// Finding one document costs as much as reading this many in order.
const SEEK_COST: usize = 8;
const SAMPLE_SIZE: usize = 16;

pub struct Fetcher<'a> {
    pub db: &'a Transaction<'a>,
    pub root: RootId,
    /// With the schema as it is stored.
    pub plan: &'a Plan,
    pub incoming: &'a Incoming,
    pub policy: &'a Policy,
}

impl Fetcher<'_> {
    pub fn fetch(&self, sources: IndexVec<SourceIndex, StoredSource>) -> Result<Stored> {
        let Self {
            db,
            root,
            plan,
            incoming,
            policy,
        } = *self;
        let mut stored = Stored {
            next: ledger::next_document(db, root)?,
            sources,
            ..Stored::default()
        };
        if !ledger::has_documents(db, root)? {
            return Ok(stored);
        }
        stored.count = plan.schema.tables[ROOT_TABLE].row_count.max(1) as u64;
        let mut reader = DocumentReader::new(db, root, &plan.schema);
        if db.format == 1 || !self.find_documents(&mut stored)? {
            stored.documents = self.all_documents(&mut reader)?;
        }
        if policy.mode == Mode::Replace {
            stored.all = ledger::documents(db, root)?;
        }
        let is_alone =
            stored.sources.len() == 1 && !sources::has_others(db, root, stored.sources[0].id)?;
        if !is_alone || policy.mode == Mode::Append {
            (stored.snapshots, stored.holders) =
                holdings::holders(db, &wanted::holders(&stored, incoming, policy))?;
        }
        if let Some(field) = &plan.rules.newest {
            for document in wanted::versions(&stored, incoming) {
                reader.next(&ledger::get(db, document)?)?;
                if let Some(recency) = reader
                    .parsed()
                    .and_then(|tree| Recency::of(tree, field).ok())
                {
                    stored.recencies.insert(document, recency);
                }
            }
        }
        for document in wanted::erasable(&stored, incoming, policy) {
            reader.next(&ledger::get(db, document)?)?;
            stored.texts.insert(document, reader.text.clone());
        }
        for source in stored
            .sources
            .indices()
            .filter(|&source| wanted::sample(incoming, source, policy))
        {
            stored.sources[source].sample = self.sample(&stored.sources[source], &mut reader)?;
        }
        for field in wanted::key_fields(&stored, incoming, policy) {
            stored
                .key_values
                .push((field.clone(), self.latest_values(field)?));
        }
        Ok(stored)
    }

    /// Returns false if so many are wanted that reading all is quicker.
    fn find_documents(&self, stored: &mut Stored) -> Result<bool> {
        let Self {
            incoming, policy, ..
        } = *self;
        if incoming.identities.len() * SEEK_COST > stored.count as usize {
            return Ok(false);
        }
        if !self.add_with_equals(wanted::documents(stored, incoming, policy), stored)? {
            return Ok(false);
        }
        let whole_sources = wanted::whole_sources(stored, incoming, policy);
        Ok(whole_sources.is_empty() || self.add_with_equals(whole_sources, stored)?)
    }

    fn add_with_equals(&self, documents: Vec<DocumentId>, stored: &mut Stored) -> Result<bool> {
        if documents.len() * SEEK_COST > stored.count as usize {
            return Ok(false);
        }
        self.add_documents(documents, stored)?;
        let (ids, naturals) = wanted::ids(stored, self.incoming, self.policy);
        let id_hashes = ids.iter().map(|id| lookup::id_hash(self.root, id));
        let mut hashes: Vec<i64> = id_hashes
            .chain(naturals.iter().map(|natural| natural.0.get()))
            .collect();
        hashes.sort_unstable();
        let mut equals = Vec::new();
        for hash in hashes {
            equals.extend(lookup::find(self.db, self.root, hash)?);
        }
        self.add_documents(equals, stored)?;
        Ok(true)
    }

    fn add_documents(&self, mut documents: Vec<DocumentId>, stored: &mut Stored) -> Result<()> {
        documents.retain(|&document| stored.position(document).is_none());
        documents.sort_unstable();
        documents.dedup();
        for document in documents {
            stored.documents.extend(
                ledger::find(self.db, document)?
                    .as_ref()
                    .map(stored_document),
            );
        }
        stored.documents.sort_by_key(|document| document.id);
        Ok(())
    }

    fn all_documents(&self, reader: &mut DocumentReader) -> Result<Vec<StoredDocument>> {
        let mut documents = Vec::new();
        self.db.monitor.begin(
            "comparing",
            Some(self.plan.schema.tables[ROOT_TABLE].row_count as u64),
        );
        ledger::each(self.db, self.root, |mut entry| {
            if entry.repeat > 0 && entry.digest.is_none() {
                entry.digest = reader.first_copy_id(&entry, self.plan.hash())?;
            }
            documents.push(stored_document(&entry));
            Ok(())
        })?;
        Ok(documents)
    }

    /// Of what the source held, or under `--replace` of the table if it held nothing.
    fn sample(&self, source: &StoredSource, reader: &mut DocumentReader) -> Result<Option<Sample>> {
        let current: Vec<DocumentId> = source
            .held
            .iter()
            .filter(|holding| holding.is_current())
            .map(|holding| holding.document)
            .collect();
        let mut entries = Vec::new();
        for &document in current
            .iter()
            .step_by(current.len().div_ceil(SAMPLE_SIZE).max(1))
        {
            entries.push(ledger::get(self.db, document)?);
        }
        // Among several new sources, one may well be unlike the table.
        if entries.is_empty()
            && self.policy.mode == Mode::Replace
            && self.incoming.sources.len() == 1
        {
            entries = ledger::last(self.db, self.root, SAMPLE_SIZE)?;
        }
        let mut sample = Sample::default();
        for entry in entries {
            reader.find(&entry)?;
            if let Some(tree) = reader.parsed() {
                sample.fields.observe(tree, &self.plan.rules.key);
                sample.documents += 1;
                sample.identified += u64::from(self.policy.is_keyed || natural_id(tree).is_some());
            }
        }
        Ok((sample.documents > 0).then_some(sample))
    }

    /// The hashes of a field's values in the latest documents. A field that is named as an id is followed further back.
    fn latest_values(&self, field: &Path) -> Result<Vec<u64>> {
        let table = &self.plan.schema.tables[ROOT_TABLE];
        let Some(column) = table.column(&ColumnRole::field(field)) else {
            return Ok(Vec::new());
        };
        let least = if KeyName::of(field) == KeyName::Id {
            250_000
        } else {
            1000
        };
        let sql = format!(
            "SELECT {} FROM {} ORDER BY {ROWID} DESC LIMIT ?",
            quote(&table.columns[column].name),
            in_main(&table.name)
        );
        let mut hashes = Vec::new();
        let mut text = Vec::new();
        self.db.each(
            &sql,
            [(20 * self.incoming.seen.len()).max(least) as i64],
            |row| {
                let value = value_of(row, 0)?;
                if value != Value::Null {
                    text.clear();
                    Encoding::Int.write(value, &mut text);
                    hashes.push(hash_value(&text));
                }
                Ok(())
            },
        )?;
        Ok(hashes)
    }
}

fn stored_document(entry: &Entry) -> StoredDocument {
    StoredDocument {
        id: entry.document,
        identity: entry.identity(),
        repeat: entry.repeat,
        is_damaged: entry.is_damaged,
    }
}
