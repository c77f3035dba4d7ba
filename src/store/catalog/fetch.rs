//! Fetches as much of a root's stored documents as `reconcile` wants.

use foldhash::{HashMap, HashSet};
use index_vec::IndexVec;

use super::fetch_holders::add_holders;
use super::interface::Documents;
use super::view::RootView;
use crate::base::error::{Question, Result};
use crate::base::value::Value;
use crate::json::hash::ShortDigest;
use crate::reconcile::wanted::SAMPLE_SIZE;
use crate::reconcile::{
    DocumentId, Incoming, IncomingId, Mode, Policy, Sample, SourceIndex, Stored, StoredDocument,
    StoredSource, wanted,
};
use crate::rules::Path;
use crate::rules::document::identity::natural_id;
use crate::rules::document::unavailable::{has_placeholder, is_change_feed};
use crate::rules::document::{Recency, VersionField};
use crate::schema::plan::{ColumnId, ColumnRole, Encoding, Plan, ROOT_TABLE};
use crate::schema::survey::{KeyName, hash_value};

/// Finding one document costs as much as reading this many in order.
const SEEK_COST: usize = 8;

/// For each other id that an incoming key may have, a document that has the key.
type Aliases = HashMap<ShortDigest, IncomingId>;

pub struct Fetcher<'a> {
    pub view: &'a RootView<'a>,
    pub plan: &'a Plan,
    pub incoming: &'a Incoming,
    pub policy: &'a Policy,
}

impl Fetcher<'_> {
    pub fn fetch(&self, sources: IndexVec<SourceIndex, StoredSource>) -> Result<Stored> {
        let view = self.view;
        let incoming = self.incoming;
        let policy = self.policy;
        let mut stored = Stored {
            next: view.db.store.next_document(view.root.id)?,
            sources,
            ..Stored::default()
        };
        let aliases: Aliases = incoming.aliases.iter().copied().collect();
        if self.plan.rules.deleted.is_some() {
            self.add_deletions(&aliases, &mut stored)?;
        }
        if !view.has_documents() {
            return Ok(stored);
        }
        stored.count = view.count().max(1);
        if !self.find_documents(&mut stored)? {
            stored.documents = self.all_documents()?;
        }
        self.respell(&aliases, &mut stored)?;
        if policy.mode == Mode::Replace {
            stored.all = view.documents()?;
        }
        add_holders(view, self.plan, incoming, policy, &mut stored)?;
        self.add_versions(&mut stored)?;
        let erasable = wanted::erasable(&stored, incoming, policy);
        view.read(Documents::These(&erasable), &mut |entry, reader| {
            reader.next(&entry)?;
            stored.texts.insert(entry.document, reader.text.clone());
            Ok(())
        })?;
        self.add_samples(&mut stored)?;
        for field in wanted::key_fields(&stored, incoming, policy) {
            let values = self.latest_values(field)?;
            stored.key_values.push((field.clone(), values));
        }
        wanted::drop_unneeded(&mut stored, incoming, policy);
        Ok(stored)
    }

    fn id_of(&self, arrival: IncomingId) -> ShortDigest {
        let identity = self.incoming.identity(arrival);
        identity.map(|identity| identity.id).unwrap_or_default()
    }

    fn add_deletions(&self, aliases: &Aliases, stored: &mut Stored) -> Result<()> {
        let field = VersionField::of(&self.plan.rules);
        let Some(field) = field.filter(|_| !self.incoming.recencies.is_empty()) else {
            return Ok(());
        };
        let (ids, _) = wanted::ids(stored, self.incoming, self.policy);
        for (id, recency) in self.view.deletions(&field.name(), Some(&ids))? {
            let id = aliases.get(&id).map_or(id, |&arrival| self.id_of(arrival));
            if Recency::supersedes(Some(&recency), stored.deletions.get(&id))? {
                stored.deletions.insert(id, recency);
            }
        }
        Ok(())
    }

    /// Gives the documents that spell an incoming key in another way the id by which that is matched.
    fn respell(&self, aliases: &Aliases, stored: &mut Stored) -> Result<()> {
        if aliases.is_empty() {
            return Ok(());
        }
        let mut ids = HashSet::default();
        for StoredDocument { id, identity, .. } in &mut stored.documents {
            if let Some(&arrival) = aliases.get(&identity.id) {
                identity.id = self.id_of(arrival);
            }
            // An edited id gives zeros.
            if !ids.insert(identity.id) && identity.id != ShortDigest::default() {
                let question = Question::KeyStoredTwice {
                    table: self.policy.table.clone(),
                    rebuild_flags: self.plan.rules.rebuild_flags(),
                };
                return Err(self.view.cite(&self.view.entry(*id)?, question.into()));
            }
        }
        Ok(())
    }

    /// Reads the documents of which another version has come, for their order and for the values that patches and change events lack.
    fn add_versions(&self, stored: &mut Stored) -> Result<()> {
        let Self { plan, incoming, .. } = *self;
        if incoming.recencies.is_empty() && incoming.incomplete.is_empty() {
            return Ok(());
        }
        let field = VersionField::of(&plan.rules);
        let is_feed = is_change_feed(&plan.rules);
        let incomplete = incoming.incomplete_keys();
        let versions = wanted::versions(stored, incoming);
        self.view
            .read(Documents::These(&versions), &mut |entry, reader| {
                reader.next(&entry)?;
                let Some(tree) = reader.parsed() else {
                    return Ok(());
                };
                if let Some(Ok(Some(recency))) = field.as_ref().map(|field| field.read(tree)) {
                    stored.recencies.insert(entry.document, recency);
                }
                let document = stored.document(entry.document);
                let is_needed = document.is_some_and(|own| incomplete.contains(&own.identity.id));
                if is_needed || (is_feed && has_placeholder(tree)) {
                    stored.texts.insert(entry.document, reader.text.clone());
                }
                Ok(())
            })
    }

    /// Returns false if so many are wanted that reading all is quicker.
    fn find_documents(&self, stored: &mut Stored) -> Result<bool> {
        let incoming = self.incoming;
        let policy = self.policy;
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
        let Some(equals) = self.view.look_up(&ids, &naturals)? else {
            return Ok(false);
        };
        self.add_documents(equals, stored)?;
        Ok(true)
    }

    fn add_documents(&self, mut documents: Vec<DocumentId>, stored: &mut Stored) -> Result<()> {
        documents.retain(|&document| stored.position(document).is_none());
        documents.sort_unstable();
        documents.dedup();
        self.view
            .each_entry(Documents::These(&documents), |entry| {
                stored.documents.push(self.view.document(&entry));
            })?;
        stored.documents.sort_by_key(|document| document.id);
        Ok(())
    }

    fn all_documents(&self) -> Result<Vec<StoredDocument>> {
        let mut documents = Vec::new();
        // Format 1 did not keep the id that a repeated document would have without its repeat.
        let mut repeated = Vec::new();
        let view = self.view;
        view.db.monitor().begin("comparing", Some(view.count()));
        view.each_entry(Documents::All, |entry| {
            if entry.repeat > 0 && entry.digest.is_none() {
                repeated.push(entry.document);
            }
            documents.push(view.document(&entry));
        })?;
        view.read(Documents::These(&repeated), &mut |mut entry, reader| {
            entry.digest = reader.first_copy_id(&entry, self.plan.hash())?;
            let position = documents.partition_point(|stored| stored.id < entry.document);
            documents[position] = view.document(&entry);
            Ok(())
        })?;
        Ok(documents)
    }

    fn add_samples(&self, stored: &mut Stored) -> Result<()> {
        let mut sampled_for: HashMap<DocumentId, Vec<SourceIndex>> = HashMap::default();
        for (source, documents) in wanted::samples(stored, self.incoming, self.policy) {
            let documents = documents.map_or_else(|| self.view.latest(SAMPLE_SIZE), Ok)?;
            for document in documents {
                sampled_for.entry(document).or_default().push(source);
            }
        }
        let documents = sampled_for.keys().copied().collect();
        self.view.each_of(documents, |document, tree| {
            for &source in &sampled_for[&document] {
                let sample: &mut Sample = stored.sources[source].sample.get_or_insert_default();
                sample.fields.observe(tree, &self.plan.rules.key);
                sample.documents += 1;
                sample.identified +=
                    u64::from(self.policy.is_keyed() || natural_id(tree).is_some());
            }
        })
    }

    /// The hashes of a field's values in the latest documents. A field that is named as an id is followed further back.
    fn latest_values(&self, field: &Path) -> Result<Vec<u64>> {
        let table = &self.view.schema.tables[ROOT_TABLE];
        let Some(column) = table.column(&ColumnRole::field(field)) else {
            return Ok(Vec::new());
        };
        let is_id = KeyName::of(field) == KeyName::Id;
        let least = if is_id { 250_000 } else { 1000 };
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
        let mut add = |value: Value| {
            if value != Value::Null {
                text.clear();
                Encoding::Int.write(value, &mut text);
                hashes.push(hash_value(&text));
            }
        };
        let RootView {
            db, root, schema, ..
        } = self.view;
        db.store
            .latest_values(root.id, schema, column, limit, skips_repeats, &mut add)?;
        Ok(hashes)
    }
}
