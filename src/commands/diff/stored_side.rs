//! One side of a diff of two loads: some documents of a root table, as they stood after one of them.

use foldhash::HashSet;

use crate::base::error::Result;
use crate::diff::{Candidate, DocumentTexts};
use crate::json::hash::{HashKind, ShortDigest, digest};
use crate::json::{ROOT, Tree, write_canonical};
use crate::reconcile::{DocumentId, DocumentSet};
use crate::rows::assembler::{Completeness, Keep};
use crate::rules::document::identity::{Key, write_natural_id};
use crate::store::catalog::{Catalog, Documents, Root};

/// Where a diff has more than this share of a table, reading on in stored order beats looking each document up.
const DENSE_SHARE: usize = 4;

/// A position is that of a document among those that were asked for, and so the same on both sides.
pub struct StoredSide {
    pub candidates: Vec<Candidate>,
    pub texts: DocumentTexts,
    /// Those whose rows no longer give them.
    pub damaged: HashSet<u32>,
    /// Under a seed, an id may be that of another source's document too.
    pub seeded: HashSet<u32>,
    key: Option<Key>,
    hash: HashKind,
    tree: Tree,
    scratch: Vec<u8>,
}

impl StoredSide {
    /// `root` has today's rules, and `documents` are sorted. Those that did not exist after the load are passed over.
    pub fn read(db: &Catalog, root: &Root, documents: &[DocumentId], load: i64) -> Result<Self> {
        let mut side = Self {
            candidates: Vec::new(),
            texts: DocumentTexts::finished(&root.name)?,
            damaged: HashSet::default(),
            seeded: HashSet::default(),
            key: Key::new(&root.rules.key),
            hash: root.rules.hash.unwrap_or_default(),
            tree: Tree::default(),
            scratch: Vec::new(),
        };
        let monitor = db.monitor();
        monitor.begin("collecting", Some(documents.len() as u64));
        let position_of = |document| documents.partition_point(|&other| other < document) as u32;
        let mut ended = DocumentSet::default();
        db.store
            .each_old_version(documents, load, &mut |document, text| {
                monitor.check()?;
                ended.extend(&[document]);
                side.add(position_of(document), text)
            })?;
        let mut in_tables = documents.to_vec();
        in_tables.retain(|&document| !ended.contains(document));
        monitor.advance((documents.len() - in_tables.len()) as u64);
        if in_tables.is_empty() || !db.state.filled.contains(&root.id) {
            return Ok(side);
        }
        let schema = db.whole_schema(root)?;
        let count = schema.tables.first().map_or(0, |table| table.row_count);
        let is_dense = in_tables.len() * DENSE_SHARE > count as usize;
        let wanted = Documents::These(&in_tables);
        db.store
            .read(root.id, &schema, wanted, &mut |entry, reader| {
                monitor.check()?;
                monitor.advance(1);
                if entry.changed_load > load {
                    return Ok(());
                }
                let position = position_of(entry.document);
                reader.assembler.keep = Keep::Nothing;
                let state = if is_dense {
                    reader.next(&entry)?
                } else {
                    reader.find(&entry)?
                };
                if state != Completeness::Whole || entry.is_damaged {
                    side.damaged.insert(position);
                    return Ok(());
                }
                if entry.seed.is_some() {
                    side.seeded.insert(position);
                }
                side.add(position, &reader.text)
            })?;
        Ok(side)
    }

    fn add(&mut self, position: u32, text: &[u8]) -> Result<()> {
        if self.tree.parse(text).is_err() {
            self.damaged.insert(position);
            return Ok(());
        }
        let name = self.name();
        self.scratch.clear();
        write_canonical(&self.tree, ROOT, &mut self.scratch);
        self.candidates.push(Candidate {
            position,
            content: digest(self.hash, &[&self.scratch]).short(),
            name,
        });
        self.texts.push(position, text)
    }

    /// A version from before the table had its key may lack that.
    fn name(&mut self) -> Option<ShortDigest> {
        self.scratch.clear();
        let has_name = match &self.key {
            Some(key) => key.write(&self.tree, &mut self.scratch).is_ok(),
            None => write_natural_id(&self.tree, &mut self.scratch),
        };
        has_name.then(|| digest(self.hash, &[&self.scratch]).short())
    }
}
