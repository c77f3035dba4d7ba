//! Compares the paired documents of one root table, on all threads.

use std::ops::Range;

use serde::Serialize;

use super::change::{ChangeKind, ChangedDocument, ValueChange};
use super::pairing::{DocumentPair, NEW, OLD};
use super::texts::DocumentTexts;
use super::values::{compare, json_text, key_text};
use crate::base::error::Result;
use crate::base::monitor::Monitor;
use crate::base::parallel::{Submit, map_in_order};
use crate::json::{ROOT, Tree};
use crate::rules::Path;
use crate::rules::document::identity::natural_id;
use crate::schema::plan::Preparer;

const BATCH_BYTES: usize = 256 << 10;
const BATCH_DOCUMENTS: usize = 1024;

/// How many documents of a root table differ.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TableDiff {
    /// The root table.
    pub table: String,
    /// Only the new side has them.
    pub added: u64,
    /// Both sides have a version of them.
    pub changed: u64,
    /// Only the old side has them.
    pub removed: u64,
}

/// The old and new versions of the documents that differ.
pub struct PairedDocuments {
    pub table: String,
    pub key: Vec<Path>,
    pub texts: [DocumentTexts; 2],
    pub pairs: Vec<DocumentPair>,
}

#[derive(Default)]
struct PairBatch {
    text: Vec<u8>,
    pairs: Vec<[Option<Range<usize>>; 2]>,
}

impl PairedDocuments {
    pub fn counts(&self) -> TableDiff {
        let count = |kind| {
            let is_it = |[old, new]: &&DocumentPair| ChangeKind::of(old, new) == kind;
            self.pairs.iter().filter(is_it).count() as u64
        };
        TableDiff {
            table: self.table.clone(),
            added: count(ChangeKind::Added),
            changed: count(ChangeKind::Changed),
            removed: count(ChangeKind::Removed),
        }
    }

    /// Visits the documents in the order of the pairs.
    pub fn each(
        &mut self,
        threads: usize,
        monitor: &Monitor,
        visit: &mut dyn FnMut(&ChangedDocument) -> Result<()>,
    ) -> Result<()> {
        monitor.begin("comparing", Some(self.pairs.len() as u64));
        let [old_texts, new_texts] = &mut self.texts;
        let (old_plan, old_reader) = old_texts.reader()?;
        let (new_plan, new_reader) = new_texts.reader()?;
        let mut readers = [old_reader, new_reader];
        let produce = |submit: &mut Submit<PairBatch>| {
            let mut batch = PairBatch::default();
            for pair in &self.pairs {
                let mut places = [None, None];
                for (side, reader) in readers.iter_mut().enumerate() {
                    if let Some(position) = pair[side] {
                        let start = batch.text.len();
                        reader.append(position, &mut batch.text)?;
                        places[side] = Some(start..batch.text.len());
                    }
                }
                batch.pairs.push(places);
                let size = batch.text.len();
                if size >= BATCH_BYTES || batch.pairs.len() == BATCH_DOCUMENTS {
                    submit(std::mem::take(&mut batch), size)?;
                }
            }
            submit(batch, 0)
        };
        let work = |preparers: &mut [Preparer; 2], batch: PairBatch| {
            let mut documents = Vec::with_capacity(batch.pairs.len());
            for places in batch.pairs {
                let mut versions = [None, None];
                for (side, preparer) in preparers.iter_mut().enumerate() {
                    if let Some(place) = places[side].clone() {
                        preparer.prepare(&batch.text[place])?;
                        versions[side] = Some(&preparer.tree);
                    }
                }
                documents.push(changed_document(&self.table, &self.key, versions));
            }
            Ok(documents)
        };
        let consume = |documents: Result<Vec<ChangedDocument>>| {
            monitor.check()?;
            let documents = documents?;
            monitor.advance(documents.len() as u64);
            documents.iter().try_for_each(&mut *visit)
        };
        let start = || [old_plan, new_plan].map(Preparer::new);
        map_in_order(threads, start, work, produce, consume).map(drop)
    }
}

fn changed_document(table: &str, key: &[Path], versions: [Option<&Tree>; 2]) -> ChangedDocument {
    let changes = if let [Some(old), Some(new)] = versions {
        compare(old, new)
    } else {
        let [old, new] = versions.map(|tree| Some(json_text(tree?, ROOT)));
        let path = None;
        vec![ValueChange { path, old, new }]
    };
    let latest = versions[NEW].or(versions[OLD]);
    ChangedDocument {
        table: table.to_owned(),
        key: latest.map_or(Vec::new(), |tree| key_of(tree, key)),
        kind: ChangeKind::of(&versions[OLD], &versions[NEW]),
        changes,
    }
}

/// A version from before the table had its key may lack that.
fn key_of(tree: &Tree, key: &[Path]) -> Vec<(String, String)> {
    let field = |path: &Path| Some((path.to_string(), json_text(tree, path.find(tree)?)));
    if let Some(fields) = key.iter().map(field).collect::<Option<Vec<_>>>()
        && !fields.is_empty()
    {
        return fields;
    }
    let natural = natural_id(tree);
    Vec::from_iter(natural.map(|(_, id)| (key_text(tree.key(id)), json_text(tree, id))))
}
