//! One root table while a load writes to it.

use std::sync::{Arc, Mutex, PoisonError};

use super::conflicts::Clash;
use super::notes::Findings;
use super::{Counts, Report, TableCount};
use crate::assemble::Assembler;
use crate::destructure::Rows;
use crate::document::differences;
use crate::error::Result;
use crate::json::{ROOT, Tree};
use crate::pipeline::{Lane, Stash, Ticket};
use crate::rules::{Path, Rules, SchemaMode};
use crate::schema::{self, Schema};
use crate::store::{
    DocumentNumber, Ending, Entry, Fingerprint, Keepsakes, Ledger, Root, Store, Tables, Version, example_query,
};

const MOST_CHANGE_SAMPLES: usize = 8;

/// A document that is set aside until it is known what it replaces.
#[derive(Clone, Copy)]
pub struct Pending {
    pub ticket: Ticket,
    /// The stored document that it would replace.
    pub document: DocumentNumber,
    /// Its place in stored order, should it turn out to replace nothing.
    pub place: Option<DocumentNumber>,
    pub job: usize,
    pub line: u64,
    pub repeat: u64,
    pub fingerprint: Option<Fingerprint>,
}

/// A set of a root's documents, one bit each.
#[derive(Default)]
pub struct Marks(Vec<u64>);

impl Marks {
    /// Returns whether it is new.
    #[inline]
    pub fn insert(&mut self, ordinal: usize) -> bool {
        let is_new = !self.contains(ordinal);
        self.0.resize(self.0.len().max(ordinal / 64 + 1), 0);
        self.0[ordinal / 64] |= 1 << (ordinal % 64);
        is_new
    }

    #[inline]
    pub fn contains(&self, ordinal: usize) -> bool {
        self.0.get(ordinal / 64).is_some_and(|word| word >> (ordinal % 64) & 1 == 1)
    }
}

pub struct Target<'s> {
    pub store: &'s Store<'s>,
    pub root: Root,
    pub load: i64,
    pub tables: Tables<'s>,
    pub ledger: Ledger<'s>,
    pub lane: Arc<Lane>,
    /// The schema as the load found it.
    pub before: Schema,
    /// The documents from this one on were added by this load.
    pub first_new: DocumentNumber,
    /// The documents that this load has brought.
    pub met: Marks,
    /// Those whose content it has replaced, so that no other source holds them any more.
    pub replaced: Marks,
    pub stash: Stash,
    pub keyed: super::keyed::Versions,
    /// The documents that a source held and has not brought.
    pub gone: Vec<DocumentNumber>,
    pub clashes: Vec<Clash>,
    /// What the user had on tables that were dropped, until the new ones are made.
    pub keepsakes: Option<Keepsakes<'s>>,
    pub added_rows: u64,
    pub counts: Counts,
    pub findings: Findings,
    pub samples_changes: bool,
}

impl<'s> Target<'s> {
    pub fn open(store: &'s Store<'s>, root: Root, load: i64) -> Result<Self> {
        let (tables, ledger) = (Tables::open(store, &root)?, Ledger::open(store, root.id)?);
        Ok(Self {
            store,
            lane: Arc::new(Lane::of(&root, None)),
            root,
            load,
            before: tables.saved.clone(),
            first_new: ledger.next(),
            tables,
            ledger,
            met: Marks::default(),
            replaced: Marks::default(),
            stash: Stash::default(),
            keyed: Default::default(),
            gone: Vec::new(),
            clashes: Vec::new(),
            keepsakes: None,
            added_rows: 0,
            counts: Counts::default(),
            findings: Findings::default(),
            samples_changes: false,
        })
    }

    /// Turns the history on before anything is replaced, if the new rules ask for it.
    pub fn start_history(&mut self, rules: &Rules) {
        if rules.history && !self.root.rules.history {
            self.root.rules.history = true;
            self.root.history_since = Some(if self.before.tables.is_empty() { 0 } else { self.load });
        }
    }

    /// Makes incoming documents follow the root's rules as they now are.
    pub fn renew_lane(&mut self) -> Result<()> {
        let is_fixed = self.root.rules.schema.unwrap_or_default() != SchemaMode::Evolve
            && self.store.has_documents(self.root.id)?;
        self.lane = Arc::new(Lane::of(&self.root, is_fixed.then_some(&self.tables.schema)));
        Ok(())
    }

    /// Marks a document as brought by this load, and returns whether it is the first time.
    #[inline]
    pub fn meet(&mut self, document: DocumentNumber) -> bool {
        self.met.insert(self.ledger.ordinal(document))
    }

    pub fn has_met(&self, document: DocumentNumber) -> bool {
        self.met.contains(self.ledger.ordinal(document))
    }

    pub fn add(&mut self, document: DocumentNumber, version: Version) -> Result<()> {
        let row_count = self.tables.add(version.rows, version.root())?;
        self.ledger.add(document, version, row_count);
        self.store.keep_overruled(document, version)?;
        self.meet(document);
        self.added_rows += row_count;
        self.counts.added += 1;
        Ok(())
    }

    /// Reads stored documents as they are now.
    pub fn assembler(&mut self) -> Result<Assembler<'s>> {
        self.ledger.flush()?;
        self.tables.settle()?;
        Ok(Assembler::new(self.store, self.root.id, &self.tables.schema))
    }

    /// Calls `apply` with each document that was set aside, as rows again. Nothing may be queued.
    pub fn replay(
        &mut self,
        pending: &[Pending],
        mut apply: impl FnMut(&mut Self, &Pending, &Rows, usize, &mut Assembler) -> Result<()>,
    ) -> Result<()> {
        if pending.is_empty() {
            return Ok(());
        }
        let (mut assembler, mut stash, lane, monitor) =
            (self.assembler()?, std::mem::take(&mut self.stash), Arc::clone(&self.lane), &self.store.monitor);
        let interrupted = monitor.progress();
        monitor.begin("updating", Some(pending.len() as u64));
        stash.replay(&lane, pending.iter().map(|waiting| waiting.ticket), monitor, |batch, documents| {
            for (position, number) in documents {
                let (waiting, number) = (&pending[position], number?);
                if waiting.repeat > 0 {
                    batch.rows.set_repeat(number, waiting.repeat);
                }
                apply(self, waiting, &batch.rows, number, &mut assembler)?;
            }
            self.tables.flush(&batch.rows)?;
            self.ledger.flush()
        })?;
        monitor.resume(interrupted);
        Ok(())
    }

    /// Puts a version in the place of a stored document. If it is the same, that mends its rows.
    pub fn replace(&mut self, entry: &Entry, version: Version, assembler: &mut Assembler) -> Result<()> {
        let is_changed = entry.id.as_bytes() != version.id() || entry.digest.as_deref() != version.digest();
        if is_changed {
            self.remember(entry, Ending::Replaced, assembler)?;
            self.sample_change(entry, version, assembler)?;
            self.store.forget_overruled(entry.document)?;
        }
        let row_count = self.tables.place_all(version.rows, version.root())?;
        // A carried field may have changed in rows whose ids have not.
        let is_thorough = entry.is_damaged || !self.root.rules.carry.is_empty();
        self.tables.rewrite(version.rows, version.root(), &entry.id, is_thorough)?;
        self.ledger.update(
            entry,
            Version { load: if is_changed { self.load } else { entry.changed_load }, ..version },
            row_count,
        )?;
        self.findings.mended += u64::from(entry.is_damaged);
        self.store.keep_overruled(entry.document, version)
    }

    /// Keeps a version that is about to end, if the root has a history and an earlier load stored it.
    pub fn remember(&mut self, entry: &Entry, ending: Ending, assembler: &mut Assembler) -> Result<()> {
        if !self.root.rules.history || entry.changed_load == self.load {
            return Ok(());
        }
        self.store.keep_version(&self.root, entry, &assembler.find(entry)?, self.load, ending)
    }

    fn sample_change(&mut self, entry: &Entry, version: Version, assembler: &mut Assembler) -> Result<()> {
        if !self.samples_changes || self.findings.changed_fields.len() >= MOST_CHANGE_SAMPLES {
            return Ok(());
        }
        let (mut old, mut new) = (Tree::default(), Tree::default());
        if old.parse(&assembler.find(entry)?).is_ok() && new.parse(version.rows.canonical_text(version.number)).is_ok()
        {
            let key =
                |path: &Path| format!("{path}={}", crate::words::excerpt(new.raw(path.find(&new).unwrap_or(ROOT))));
            let name = entry
                .natural_id
                .clone()
                .unwrap_or_else(|| self.root.rules.key.iter().map(key).collect::<Vec<_>>().join(" "));
            self.findings.changed_fields.extend(
                differences(&old, &new).into_iter().map(|change| format!("{} {name}: {change}", self.root.name)),
            );
        }
        Ok(())
    }

    /// Writes what is still in memory, and adds this root's part to the report.
    pub fn finish(mut self, report: &mut Report) -> Result<()> {
        self.ledger.finish()?;
        self.create_typed_columns()?;
        self.tables.finish()?;
        self.keepsakes.take().into_iter().try_for_each(|keepsakes| keepsakes.restore(&self.tables.schema))?;
        self.root.maps = Arc::unwrap_or_clone(self.lane.maps());
        self.root.column_kinds = self.lane.column_kinds.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let schema = &self.tables.schema;
        let changes = schema::changes(&self.before, schema);
        let is_reshaped = schema.tables.iter().map(|table| (table.revision, &table.name)).ne(self
            .tables
            .saved
            .tables
            .iter()
            .map(|table| (table.revision, &table.name)));
        if self.root.views.as_ref().is_some_and(|views| is_reshaped || views.is_empty()) {
            self.store.make_views(&mut self.root, schema)?;
        }
        self.store.save_root(&self.root)?;
        report.counts += self.counts;
        report.is_first &= self.before.tables.is_empty();
        report.schema_changes.extend(changes);
        report.notes.extend(self.notes()?);
        report.changed_fields.append(&mut self.findings.changed_fields);
        report.example_query.get_or_insert_with(|| example_query(schema));
        report.tables.extend(TableCount::tree(schema));
        Ok(())
    }

    /// Makes the column of each `type` rule that no document has had, from a document that has only that.
    fn create_typed_columns(&mut self) -> Result<()> {
        for path in self.root.rules.types.keys() {
            let Some(keys) = path.keys().filter(|_| self.tables.schema.matches(path).is_empty()) else { continue };
            let text = keys
                .iter()
                .rev()
                .fold("null".to_owned(), |inner, key| format!("{{{}:{inner}}}", crate::json::string::quoted(key)));
            let layout = Rules { key: Vec::new(), newest: None, ..self.root.rules.clone() };
            let (mut tree, mut rows) = (
                Tree::default(),
                Lane { maps: Mutex::new(self.lane.maps()), ..Lane::new(&self.root.name, &layout) }.rows(),
            );
            if tree.parse(text.as_bytes()).is_ok() {
                rows.add(&tree, None)?;
                self.tables.place_all(&rows, 0)?;
                self.findings.effects.typed_unseen.insert(path.clone());
            }
        }
        Ok(())
    }
}

impl TableCount {
    pub(crate) fn tree(schema: &Schema) -> Vec<Self> {
        let counts = schema.tree().into_iter().map(|(table, parent)| Self {
            name: schema.tables[table].name.clone(),
            parent: parent.map(|parent| schema.tables[parent].name.clone()),
            rows: schema.tables[table].row_count.max(0) as u64,
        });
        counts.collect()
    }
}
