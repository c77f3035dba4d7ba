//! Fetches as much of a root's stored documents as `reconcile` wants.

use foldhash::{HashMap, HashSet};
use index_vec::IndexVec;

use super::database::{Catalog, Documents, Visit};
use super::ledger::Entry;
use super::roots::RootId;
use crate::document::Recency;
use crate::document::identity::natural_id;
use crate::error::Result;
use crate::plan::{ColumnId, ColumnRole, Encoding, Plan, ROOT_TABLE};
use crate::reconcile::wanted::{Comparison, SAMPLE_SIZE};
use crate::reconcile::{
    DocumentId, Incoming, Mode, Policy, Sample, SourceIndex, Stored, StoredDocument, StoredSource,
    wanted,
};
use crate::rules::Path;
use crate::survey::{KeyName, hash_value};
use crate::value::Value;

/// Finding one document costs as much as reading this many in order.
const SEEK_COST: usize = 8;

pub struct Fetcher<'a> {
    pub db: &'a dyn Catalog,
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
            next: db.next_document(root)?,
            sources,
            ..Stored::default()
        };
        if let (Some(field), Some(_)) = (&plan.rules.newest, &plan.rules.deleted) {
            let (ids, _) = wanted::ids(&stored, incoming, policy);
            stored.deletions = db.deletions(root, &field.to_string(), &ids)?;
        }
        if !db.has_documents(root)? {
            return Ok(stored);
        }
        stored.count = plan.schema.tables[ROOT_TABLE].row_count.max(1) as u64;
        if !self.find_documents(&mut stored)? {
            stored.documents = self.all_documents()?;
        }
        if policy.mode == Mode::Replace {
            stored.all = db.documents(root)?;
        }
        let is_alone =
            stored.sources.len() == 1 && !db.has_other_sources(root, stored.sources[0].id)?;
        if !is_alone || policy.has_mode(Mode::Append) {
            (stored.snapshots, stored.holders) =
                db.holders(&wanted::holders(&stored, incoming, policy))?;
        }
        if let Some(field) = &plan.rules.newest {
            self.read(
                &wanted::versions(&stored, incoming),
                &mut |entry, reader| {
                    reader.next(&entry)?;
                    if let Some(recency) = reader
                        .parsed()
                        .and_then(|tree| Recency::of(tree, field).ok())
                    {
                        stored.recencies.insert(entry.document, recency);
                    }
                    Ok(())
                },
            )?;
        }
        self.read(
            &wanted::erasable(&stored, incoming, policy),
            &mut |entry, reader| {
                reader.next(&entry)?;
                stored.texts.insert(entry.document, reader.text.clone());
                Ok(())
            },
        )?;
        self.add_samples(&mut stored)?;
        for field in wanted::key_fields(&stored, incoming, policy) {
            stored
                .key_values
                .push((field.clone(), self.latest_values(field)?));
        }
        Ok(stored)
    }

    fn read(&self, documents: &[DocumentId], visit: &mut Visit) -> Result<()> {
        if documents.is_empty() {
            return Ok(());
        }
        self.db.read(
            self.root,
            &self.plan.schema,
            Documents::These(documents),
            visit,
        )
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
        let Some(equals) = self.db.look_up(self.root, &ids, &naturals)? else {
            return Ok(false);
        };
        self.add_documents(equals, stored)?;
        Ok(true)
    }

    fn add_documents(&self, mut documents: Vec<DocumentId>, stored: &mut Stored) -> Result<()> {
        documents.retain(|&document| stored.position(document).is_none());
        documents.sort_unstable();
        documents.dedup();
        for document in documents {
            stored
                .documents
                .extend(self.db.find_entry(document)?.as_ref().map(stored_document));
        }
        stored.documents.sort_by_key(|document| document.id);
        Ok(())
    }

    fn all_documents(&self) -> Result<Vec<StoredDocument>> {
        let mut documents = Vec::new();
        // Format 1 did not keep the id that a repeated document would have without its repeat.
        let mut repeated = Vec::new();
        self.db.monitor().begin(
            "comparing",
            Some(self.plan.schema.tables[ROOT_TABLE].row_count as u64),
        );
        self.db.each_entry(self.root, &mut |entry| {
            if entry.repeat > 0 && entry.digest.is_none() {
                repeated.push(entry.document);
            }
            documents.push(stored_document(&entry));
            Ok(())
        })?;
        self.read(&repeated, &mut |mut entry, reader| {
            entry.digest = reader.first_copy_id(&entry, self.plan.hash())?;
            let position = documents.partition_point(|stored| stored.id < entry.document);
            documents[position] = stored_document(&entry);
            Ok(())
        })?;
        Ok(documents)
    }

    fn add_samples(&self, stored: &mut Stored) -> Result<()> {
        let mut sampled_for: HashMap<DocumentId, Vec<SourceIndex>> = HashMap::default();
        for (source, comparison) in wanted::samples(stored, self.incoming, self.policy) {
            let documents = match comparison {
                Comparison::Documents(documents) => documents,
                Comparison::Table => {
                    let latest = self.db.last_entries(self.root, SAMPLE_SIZE)?;
                    latest.iter().map(|entry| entry.document).collect()
                }
            };
            for document in documents {
                sampled_for.entry(document).or_default().push(source);
            }
        }
        let mut documents: Vec<DocumentId> = sampled_for.keys().copied().collect();
        documents.sort_unstable();
        self.read(&documents, &mut |entry, reader| {
            reader.find(&entry)?;
            let Some(tree) = reader.parsed() else {
                return Ok(());
            };
            for &source in &sampled_for[&entry.document] {
                let sample: &mut Sample = stored.sources[source].sample.get_or_insert_default();
                sample.fields.observe(tree, &self.plan.rules.key);
                sample.documents += 1;
                sample.identified += u64::from(self.policy.is_keyed || natural_id(tree).is_some());
            }
            Ok(())
        })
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
        let hashes = self.hash_column(column, limit, false)?;
        let distinct = hashes.iter().collect::<HashSet<_>>().len();
        if distinct == hashes.len() || distinct * 2 < hashes.len() {
            return Ok(hashes);
        }
        // The few repeats may be of whole documents, which say nothing against a key.
        self.hash_column(column, limit, true)
    }

    fn hash_column(&self, column: ColumnId, limit: usize, skips_repeats: bool) -> Result<Vec<u64>> {
        let mut hashes = Vec::new();
        let mut text = Vec::new();
        self.db.latest_values(
            self.root,
            &self.plan.schema,
            column,
            limit,
            skips_repeats,
            &mut |value| {
                if value != Value::Null {
                    text.clear();
                    Encoding::Int.write(value, &mut text);
                    hashes.push(hash_value(&text));
                }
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
