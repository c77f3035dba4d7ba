//! Fetches as much of a root's stored documents as `reconcile` wants.

use foldhash::HashSet;
use index_vec::IndexVec;

use super::documents::DocumentReader;
use crate::document::Recency;
use crate::document::identity::natural_id;
use crate::error::Result;
use crate::plan::{ColumnRole, Encoding, Plan, ROOT_TABLE, ROWID};
use crate::reconcile::wanted::{Comparison, SAMPLE_SIZE};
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
        let mut of_table = None;
        for (source, comparison) in wanted::samples(&stored, incoming, policy) {
            stored.sources[source].sample = match comparison {
                Comparison::Documents(documents) => {
                    let entries = documents
                        .into_iter()
                        .map(|document| ledger::get(db, document));
                    self.sample(entries.collect::<Result<_>>()?, &mut reader)?
                }
                Comparison::Table => {
                    if of_table.is_none() {
                        of_table =
                            self.sample(ledger::last(db, root, SAMPLE_SIZE)?, &mut reader)?;
                    }
                    of_table
                }
            };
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

    fn sample(&self, entries: Vec<Entry>, reader: &mut DocumentReader) -> Result<Option<Sample>> {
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
        let limit = (20 * self.incoming.seen.len()).max(least);
        let name = quote(&table.columns[column].name);
        let rows = in_main(&table.name);
        let hashes = self.hash_column(&format!(
            "SELECT {name} FROM {rows} ORDER BY {ROWID} DESC LIMIT {limit}"
        ))?;
        let distinct = hashes.iter().collect::<HashSet<_>>().len();
        if distinct == hashes.len() || distinct * 2 < hashes.len() {
            return Ok(hashes);
        }
        // The few repeats may be of whole documents, which say nothing against a key.
        let [first, last] = self.root.documents().map(|document| document.0);
        self.hash_column(&format!(
            "SELECT {name} FROM {rows} WHERE __id__ NOT IN (SELECT id FROM (
               SELECT id, repeat FROM main._denest_ledger WHERE document BETWEEN {first} AND {last}
               ORDER BY document DESC LIMIT {limit}) WHERE repeat > 0)
             ORDER BY {ROWID} DESC LIMIT {limit}"
        ))
    }

    fn hash_column(&self, sql: &str) -> Result<Vec<u64>> {
        let mut hashes = Vec::new();
        let mut text = Vec::new();
        self.db.each(sql, [], |row| {
            let value = value_of(row, 0)?;
            if value != Value::Null {
                text.clear();
                Encoding::Int.write(value, &mut text);
                hashes.push(hash_value(&text));
            }
            Ok(())
        })?;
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
