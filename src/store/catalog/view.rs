//! A root's documents as they will be once the steps that a command has decided on are taken.
//!
//! So a load can heal, remove or re-key, and go on deciding, with nothing written.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::commit::{CommitStep, StoredRewrite};
use super::interface::{Documents, Visit};
use super::ledger::Entry;
use super::reader::DocumentReader;
use super::state::Catalog;
use crate::base::error::{Error, Result};
use crate::json::Tree;
use crate::json::hash::ShortDigest;
use crate::reconcile::records::{Root, SourceRecord};
use crate::reconcile::{
    DocumentId, DocumentSet, Fingerprint, Holders, Holding, Membership, SourceId, StoredDocument,
    holders,
};
use crate::rules::document::Recency;
use crate::rules::document::identity::NaturalHash;
use crate::schema::plan::{Plan, Schema};
use crate::schema::survey::key_encodings;

pub struct RootView<'a> {
    pub db: &'a Catalog<'a>,
    /// As it is stored, and so are the schema and the entries. The rows are read by them.
    pub root: Root,
    pub schema: Schema,
    pub steps: Vec<CommitStep>,
    has_documents: bool,
    /// How many the steps remove of the documents that have a root row.
    removed: usize,
    /// Those and the ones that have none, and their number.
    pub gone: DocumentSet,
    gone_count: usize,
    damaged: DocumentSet,
    released: HashSet<(SourceId, DocumentId)>,
    forgets_fingerprints: bool,
    forgets_deletions: bool,
    layout: Option<Rc<StoredRewrite>>,
    /// For each document that others give way to, those others.
    predecessors: HashMap<DocumentId, Vec<DocumentId>>,
}

impl<'a> RootView<'a> {
    pub fn new(db: &'a Catalog<'a>, root: &Root, schema: Schema) -> Self {
        Self {
            db,
            root: root.clone(),
            schema,
            steps: Vec::new(),
            has_documents: db.state.filled.contains(&root.id),
            removed: 0,
            gone: DocumentSet::default(),
            gone_count: 0,
            damaged: DocumentSet::default(),
            released: HashSet::default(),
            forgets_fingerprints: false,
            forgets_deletions: false,
            layout: None,
            predecessors: HashMap::default(),
        }
    }

    pub fn take(&mut self, step: CommitStep) -> Result<()> {
        match &step {
            CommitStep::Heal(healing) => {
                self.forget(&healing.missing)?;
                self.damaged.extend(&healing.damaged);
            }
            CommitStep::Release(source, documents) => {
                self.released
                    .extend(documents.iter().map(|&document| (*source, document)));
            }
            CommitStep::ForgetFingerprints => self.forgets_fingerprints = true,
            CommitStep::ForgetDeletions => self.forgets_deletions = true,
            CommitStep::Remove(documents) => {
                self.removed += documents.len();
                self.forget(documents)?;
            }
            CommitStep::Restart(_) => self.has_documents = false,
            CommitStep::LayOut(layout) => {
                self.removed += layout.removed.len();
                self.forget(&layout.removed)?;
                self.forgets_fingerprints |= layout.outdates_holdings;
                for (&document, &heir) in &layout.heirs {
                    self.predecessors.entry(heir).or_default().push(document);
                }
                self.layout = Some(Rc::clone(layout));
            }
            CommitStep::Rewrite(_) | CommitStep::Restore(_) => {}
        }
        self.steps.push(step);
        Ok(())
    }

    fn forget(&mut self, documents: &[DocumentId]) -> Result<()> {
        self.gone.extend(documents);
        self.gone_count += documents.len();
        if !documents.is_empty() {
            self.has_documents = !self.latest(1)?.is_empty();
        }
        Ok(())
    }

    pub fn has_documents(&self) -> bool {
        self.has_documents
    }

    /// By the root rows, which the user may have added to.
    pub fn count(&self) -> u64 {
        let root_table = self.schema.tables.first().filter(|_| self.has_documents);
        let rows = root_table.map_or(0, |table| table.row_count.max(0) as usize);
        rows.saturating_sub(self.removed) as u64
    }

    /// In stored order.
    pub fn documents(&self) -> Result<Vec<DocumentId>> {
        let mut documents = Vec::new();
        if self.has_documents {
            documents = self.db.store.documents(self.root.id)?;
            documents.retain(|&document| !self.gone.contains(document));
        }
        Ok(documents)
    }

    fn amend(&self, mut entry: Entry) -> Option<Entry> {
        entry.is_damaged |= self.damaged.contains(entry.document);
        (!self.gone.contains(entry.document)).then_some(entry)
    }

    pub fn each_entry(&self, documents: Documents, mut visit: impl FnMut(Entry)) -> Result<()> {
        if !self.has_documents {
            return Ok(());
        }
        let store = self.db.store;
        store.entries(self.root.id, documents, &mut |entry| {
            self.amend(entry).map(&mut visit);
            Ok(())
        })
    }

    pub fn entry(&self, document: DocumentId) -> Result<Entry> {
        let mut found = None;
        self.each_entry(Documents::These(&[document]), |entry| found = Some(entry))?;
        found.ok_or_else(|| Error::internal("a document has left the ledger"))
    }

    /// At most so many from the end, in stored order.
    pub fn latest(&self, count: usize) -> Result<Vec<DocumentId>> {
        let mut latest = Vec::new();
        let enough = Documents::Latest(count + self.gone_count);
        self.each_entry(enough, |entry| latest.push(entry.document))?;
        Ok(latest.split_off(latest.len().saturating_sub(count)))
    }

    /// What a load is to match incoming documents with. After a new layout that is not what the entry says.
    pub fn document(&self, entry: &Entry) -> StoredDocument {
        let mut document = StoredDocument {
            id: entry.document,
            identity: entry.identity(),
            repeat: entry.repeat,
            is_damaged: entry.is_damaged,
        };
        if let Some(layout) = &self.layout
            && let Some(arrival) = layout.arrival_of(entry.document)
            && let Some(&identity) = layout.incoming.identity(arrival)
        {
            document.identity = identity;
            document.repeat = layout.fates[arrival].repeat;
        }
        document
    }

    pub fn look_up(
        &self,
        ids: &[ShortDigest],
        naturals: &[NaturalHash],
    ) -> Result<Option<Vec<DocumentId>>> {
        match self.layout {
            Some(_) => Ok(None),
            None => self.db.store.look_up(self.root.id, ids, naturals),
        }
    }

    pub fn read(&self, documents: Documents, visit: &mut Visit) -> Result<()> {
        if !self.has_documents || matches!(documents, Documents::These([])) {
            return Ok(());
        }
        let mut amended = |entry, reader: &mut DocumentReader| match self.amend(entry) {
            Some(entry) => visit(entry, reader),
            None => Ok(()),
        };
        let store = self.db.store;
        store.read(self.root.id, &self.schema, documents, &mut amended)
    }

    /// Visits every document but those whose rows no longer make JSON.
    pub fn each_parsed(&self, mut visit: impl FnMut(&Entry, &Tree)) -> Result<()> {
        self.read(Documents::All, &mut |entry, reader| {
            reader.next(&entry)?;
            if let Some(tree) = reader.parsed() {
                visit(&entry, tree);
            }
            Ok(())
        })
    }

    /// Like `each_parsed`, for some documents that are given in any order.
    pub fn each_of(
        &self,
        mut documents: Vec<DocumentId>,
        mut visit: impl FnMut(DocumentId, &Tree),
    ) -> Result<()> {
        documents.sort_unstable();
        documents.dedup();
        self.read(Documents::These(&documents), &mut |entry, reader| {
            reader.find(&entry)?;
            if let Some(tree) = reader.parsed() {
                visit(entry.document, tree);
            }
            Ok(())
        })
    }

    /// The JSON of one document, as far as its rows are there.
    pub fn text_of(&self, document: DocumentId) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        self.read(Documents::These(&[document]), &mut |entry, reader| {
            reader.find(&entry)?;
            text = std::mem::take(&mut reader.text);
            Ok(())
        })?;
        Ok(text)
    }

    /// The plan for documents that are to be matched with these.
    pub fn plan_for_input(&self, plan: Plan, is_fixed: bool) -> Result<Plan> {
        let used_parts = |table, parts| self.db.store.used_parts(self.root.id, table, parts);
        let encodings = key_encodings(&plan, used_parts)?;
        let is_fixed = is_fixed || plan.is_fixed;
        Ok(plan.for_input(is_fixed, encodings))
    }

    pub fn deletions(
        &self,
        field: &str,
        ids: Option<&[ShortDigest]>,
    ) -> Result<HashMap<ShortDigest, Recency>> {
        if self.forgets_deletions {
            return Ok(HashMap::default());
        }
        self.db.store.deletions(self.root.id, field, ids)
    }

    /// Returns whether the source still holds the document, or its heir.
    fn amend_holding(&self, source: SourceId, holding: &mut Holding) -> bool {
        if self.released.contains(&(source, holding.document)) {
            return false;
        }
        if let Some(layout) = &self.layout {
            if let Some(&heir) = layout.heirs.get(&holding.document) {
                holding.document = heir;
                holding.fingerprint = Fingerprint::default();
            }
            holding.natural = layout
                .arrival_of(holding.document)
                .and_then(|arrival| layout.natural(arrival));
        }
        if self.forgets_fingerprints || self.damaged.contains(holding.document) {
            holding.fingerprint = Fingerprint::default();
        }
        !self.gone.contains(holding.document)
    }

    /// In stored order.
    pub fn holdings_of(&self, source: SourceId) -> Result<Vec<Holding>> {
        let Some(record) = self.db.source(source).filter(|_| self.has_documents) else {
            return Ok(Vec::new());
        };
        let mut held = self.db.store.holdings_of(record)?;
        if self.predecessors.is_empty() {
            held.retain_mut(|holding| self.amend_holding(source, holding));
            return Ok(held);
        }
        // A holding of the heir itself goes before one that moves to it.
        held.sort_by_key(|holding| self.gone.contains(holding.document));
        held.retain_mut(|holding| self.amend_holding(source, holding));
        held.sort_by_key(|holding| holding.document);
        held.dedup_by_key(|holding| holding.document);
        Ok(held)
    }

    pub fn holds_any(&self, source: &SourceRecord) -> Result<bool> {
        if !self.has_documents || self.db.state.lacks_holdings {
            Ok(self.has_documents)
        } else if self.gone_count == 0 && self.released.is_empty() {
            self.db.store.holds_any(source)
        } else {
            Ok(!self.holdings_of(source.id)?.is_empty())
        }
    }

    pub fn sources_holding(&self) -> Result<Vec<&'a SourceRecord>> {
        let mut holding = Vec::new();
        for source in self.db.sources_of(self.root.id) {
            if self.holds_any(source)? {
                holding.push(source);
            }
        }
        Ok(holding)
    }

    /// One for each source that holds the document, in the order of their numbers.
    pub fn memberships(&self, document: DocumentId) -> Result<Vec<Membership>> {
        let mut all = self.db.store.memberships(document)?;
        for &predecessor in self.predecessors.get(&document).into_iter().flatten() {
            all.extend(self.db.store.memberships(predecessor)?);
        }
        all.retain_mut(|held| self.amend_holding(held.source, &mut held.holding));
        all.sort_by_key(|held| held.source);
        all.dedup_by_key(|held| held.source);
        Ok(all)
    }

    /// `documents` are sorted.
    pub fn holders(
        &self,
        documents: &[DocumentId],
        counts: impl Fn(SourceId) -> bool,
    ) -> Result<Holders> {
        let mut held = Vec::new();
        for &document in documents {
            held.extend(self.memberships(document)?);
        }
        held.retain(|held| counts(held.source));
        holders(&held, |source| {
            let has_unique_ids = self.db.source(source).is_some_and(|own| own.ids_unique);
            Ok((self.holdings_of(source)?, has_unique_ids))
        })
    }

    /// Places an error at the line that a document came from.
    pub fn cite(&self, entry: &Entry, error: Error) -> Error {
        error.at(self.db.source_label(entry.source), entry.line, None)
    }
}
