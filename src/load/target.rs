//! One root table while a load writes to it.

use std::sync::{Arc, Mutex, PoisonError};

use super::conflicts::Clash;
use super::notes::Findings;
use super::{Counts, Report, TableCount};
use crate::assemble::Assembler;
use crate::error::Result;
use crate::json::Tree;
use crate::pipeline::{Lane, Stash};
use crate::rules::{Rules, SchemaMode};
use crate::schema::{self, Schema};
use crate::store::{DocumentNumber, Keepsakes, Ledger, Root, Store, Tables, Version, example_query};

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
    pub is_laid_out_again: bool,
    pub allows_removal: bool,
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
            is_laid_out_again: false,
            allows_removal: false,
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

    /// Writes what is still in memory, and adds this root's part to the report.
    pub fn finish(mut self, report: &mut Report) -> Result<()> {
        self.ledger.finish()?;
        self.create_typed_columns()?;
        self.tables.finish()?;
        self.keepsakes.take().into_iter().try_for_each(|keepsakes| keepsakes.restore(&self.tables.schema))?;
        self.root.maps = Arc::unwrap_or_clone(self.lane.maps());
        self.root.column_kinds = self.lane.column_kinds.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let schema = &self.tables.schema;
        if self.is_laid_out_again || self.counts.added + self.counts.updated + self.counts.removed > 0 {
            self.store.refresh_full_text(schema, self.is_laid_out_again)?;
        }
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
