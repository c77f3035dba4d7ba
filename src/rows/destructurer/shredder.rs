//! Turns documents into batches of rows.

use super::batch::{Batch, Document, RowId};
use super::partition_field::PartitionField;
use super::row_type::ColumnSource;
use super::stamp::LineageStamp;
use super::walk::{PartSink, Walker};
use crate::base::error::{Error, Result};
use crate::json::DocumentText;
use crate::json::hash::{Digest, HashKind};
use crate::rules::document::identity::{Key, write_natural_id, write_repeat, write_root_tail};
use crate::schema::plan::{Plan, Preparer};
use crate::schema::survey::Identity;

/// SQLite's limit, less room for the bookkeeping columns.
const MOST_ROW_BYTES: usize = 1_000_000_000 - 10_000;

/// A document with more values than this is better shredded in parts.
pub const MOST_WHOLE_VALUES: usize = 150_000;

/// Pass 2 on one thread. It needs nothing but the plan.
///
/// ```
/// use denest::{Limits, Plan, Rules, Shredder, Survey, Surveyor, Value};
///
/// let json = br#"{"name": "Ada", "tags": ["math", "code"]}"#;
/// let plan = Plan::new("people", &Rules::default())?;
/// let mut surveyor = Surveyor::new(&plan, Survey::new(&plan));
/// surveyor.observe(json, None)?;
/// let (plan, _changes) = plan.extend(&surveyor.finish(), &Limits::sqlite())?;
///
/// let mut shredder = Shredder::new(&plan);
/// shredder.push(json, None, 0)?;
/// let batch = shredder.finish();
/// let last = batch.rows(&plan).last().unwrap();
/// assert_eq!(last.table(), "tags");
/// assert!(last.values().any(|value| value == ("value", Value::Text(b"code"))));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Shredder<'p> {
    plan: &'p Plan,
    preparer: Preparer<'p>,
    key: Option<Key>,
    walker: Walker<'p>,
    batch: Batch,
    /// Rows below a document's own have hashes, which take its canonical text.
    hashes_inner_rows: bool,
}

/// What a document's own row depends on beside its content, and what its hash has been found to be.
#[derive(Clone, Copy, Default)]
pub(crate) struct Naming<'a> {
    pub seed: Option<&'a str>,
    pub repeat: u64,
    /// From pass 1.
    pub identity: Option<&'a Identity>,
    /// Without one, the columns of `lineage` are NULL.
    pub stamp: Option<&'a LineageStamp>,
}

impl<'p> Shredder<'p> {
    /// The plan must have been extended by a survey of the documents that will be pushed.
    pub fn new(plan: &'p Plan) -> Self {
        Self {
            plan,
            preparer: Preparer::new(plan),
            key: Key::new(&plan.rules.key),
            walker: Walker::new(plan),
            batch: Batch::default(),
            hashes_inner_rows: !plan.schema.has_integer_ids() || plan.schema.has_shared_table(),
        }
    }

    /// For texts that pass 1 has read. A source that has changed since fails the pass in any case.
    pub(crate) fn for_surveyed(plan: &'p Plan) -> Self {
        let mut shredder = Self::new(plan);
        shredder.preparer.tree.trusts_encoding = true;
        shredder
    }

    /// Adds the rows of one document. `repeat` tells it from equal ones, and is 0 for the first of them.
    /// After an error the batch is as it was.
    pub fn push(&mut self, json: &[u8], seed: Option<&str>, repeat: u64) -> Result<()> {
        self.push_as(
            json.into(),
            Naming {
                seed,
                repeat,
                ..Naming::default()
            },
        )
    }

    pub(crate) fn push_as(&mut self, json: DocumentText, naming: Naming) -> Result<()> {
        let mark = self.batch.mark();
        self.preparer.prepare(json)?;
        self.add_rows(naming, None)
            .inspect_err(|_| self.batch.truncate(mark))
    }

    /// Gives the rows of one huge document a few thousand at a time, so that they are never all in memory.
    /// The plan must share no objects, since those are written or left out whole.
    pub(crate) fn shred_in_parts(
        mut self,
        json: &[u8],
        naming: Naming,
        each: PartSink,
    ) -> Result<()> {
        let is_keyed = self.key.is_some();
        let mut give = |batch: &mut Batch| {
            refuse_huge_rows(batch, batch.new_rows(), json)?;
            batch.assign_ids(is_keyed);
            each(batch)
        };
        self.batch.hash = self.plan.hash();
        self.batch.is_numbered = self.plan.schema.has_integer_ids();
        self.batch.is_part = true;
        self.preparer.prepare(json)?;
        self.add_rows(naming, Some(&mut give))?;
        give(&mut self.batch)
    }

    fn add_rows(&mut self, naming: Naming, parts: Option<PartSink>) -> Result<()> {
        let Naming { seed, repeat, .. } = naming;
        // An identity holds the whole of an MD5, so that need not be worked out again.
        let known = naming
            .identity
            .filter(|_| self.plan.hash() == HashKind::Md5 && repeat == 0);
        let tree = &self.preparer.tree;
        let batch = &mut self.batch;
        let root = batch.rows.next_idx();
        if let Some(rule) = &self.plan.rules.partition_by {
            // A document that has failed may have left its own.
            batch.partition_fields.truncate(batch.documents.len());
            batch
                .partition_fields
                .push(PartitionField::find(tree, &rule.path));
        }
        let content = match known {
            Some(_) if !self.hashes_inner_rows => 0..0,
            _ => self.walker.write_canonical(tree, &mut batch.canon)?,
        };
        let mut head = known.map_or(content.clone(), |_| 0..0);
        let natural_start = batch.text.len();
        match &self.key {
            Some(_) if known.is_some() => {}
            Some(key) => {
                key.write(tree, &mut batch.canon)?;
                head = content.end..batch.canon.len();
            }
            None => _ = write_natural_id(tree, &mut batch.text),
        }
        let natural_id = natural_start..batch.text.len();
        let keyed_table = self.key.as_ref().map(|_| self.plan.schema.root.as_str());
        write_root_tail(keyed_table, seed, &mut batch.text);
        write_repeat(repeat, &mut batch.text);
        let tail = natural_id.end..batch.text.len();

        let own_rows = self
            .walker
            .add_document(tree, head, tail, naming.stamp, batch, parts)?;
        let rows = (root.index()..batch.rows.len()).map(RowId::new);
        refuse_huge_rows(batch, rows, tree.text())?;
        batch.documents.push(Document {
            root,
            digest: known
                .filter(|_| self.key.is_some())
                .map(|known| Digest::new(known.content())),
            known_hash: known.map(|known| Digest::new(&known.id)),
            own_rows,
            content,
            natural_id,
        });
        Ok(())
    }

    /// The rows of the documents since the last call, with their ids.
    pub fn finish(&mut self) -> Batch {
        self.finish_into(Batch::default())
    }

    /// Like `finish`, and goes on in the buffers of a batch that is done with.
    pub(crate) fn finish_into(&mut self, mut spare: Batch) -> Batch {
        spare.clear();
        let mut batch = std::mem::replace(&mut self.batch, spare);
        batch.hash = self.plan.hash();
        batch.is_numbered = self.plan.schema.has_integer_ids();
        batch.assign_ids(self.key.is_some());
        self.walker.end_batch();
        batch
    }
}

#[inline]
fn refuse_huge_rows(batch: &Batch, rows: impl Iterator<Item = RowId>, json: &[u8]) -> Result<()> {
    if json.len() <= MOST_ROW_BYTES / 2 {
        return Ok(());
    }
    for row in rows {
        let mut bytes = 0;
        for &(_, source) in &batch.row_type(row).sources {
            if let ColumnSource::Cell(cell) = source {
                let (cell, text) = batch.cell(row, cell);
                bytes += cell.value(text).text().len();
            }
        }
        if bytes > MOST_ROW_BYTES {
            return Err(Error::input(
                "one row of this document is larger than SQLite's limit of 1,000,000,000 bytes",
            ));
        }
    }
    Ok(())
}
