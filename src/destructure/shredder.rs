//! Turns documents into batches of rows.

use super::batch::{Batch, Document, RowId};
use super::walk::Walker;
use crate::document::identity::{Key, write_natural_id, write_repeat, write_root_tail};
use crate::error::{Error, Result};
use crate::plan::{Plan, Preparer};

/// SQLite's limit, less room for the bookkeeping columns.
const MOST_ROW_BYTES: usize = 1_000_000_000 - 10_000;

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
}

impl<'p> Shredder<'p> {
    /// The plan must have been extended by a survey of the documents that will be pushed.
    pub fn new(plan: &'p Plan) -> Self {
        let key = Key::new(&plan.rules.key);
        Self {
            plan,
            preparer: Preparer::new(plan),
            key,
            walker: Walker::new(plan),
            batch: Batch::default(),
        }
    }

    /// Adds the rows of one document. `repeat` tells it from equal ones, and is 0 for the first of them.
    /// After an error the batch is as it was.
    pub fn push(&mut self, json: &[u8], seed: Option<&str>, repeat: u64) -> Result<()> {
        let row_count = self.batch.rows.len();
        let cell_count = self.batch.cells.len();
        self.preparer.prepare(json)?;
        let added = self.add_rows(seed, repeat);
        if added.is_err() {
            self.batch.rows.truncate(row_count);
            self.batch.cells.truncate(cell_count);
        }
        added
    }

    fn add_rows(&mut self, seed: Option<&str>, repeat: u64) -> Result<()> {
        let tree = &self.preparer.tree;
        let batch = &mut self.batch;
        let root = batch.rows.next_idx();
        let content = self.walker.write_canonical(tree, &mut batch.canon);
        let mut head = content.clone();
        let natural_start = batch.text.len();
        match &self.key {
            Some(key) => {
                key.write(tree, &mut batch.canon)?;
                head = content.end..batch.canon.len();
            }
            None => _ = write_natural_id(tree, &mut batch.text),
        }
        let natural_id = natural_start..batch.text.len();
        write_root_tail(
            self.key.as_ref().map(|_| self.plan.schema.root.as_str()),
            seed,
            &mut batch.text,
        );
        write_repeat(repeat, &mut batch.text);
        let tail = natural_id.end..batch.text.len();

        let own_rows = self.walker.add_document(tree, batch)?;
        batch.rows[root].head = head;
        batch.rows[root].tail = tail;
        if tree.text().len() > MOST_ROW_BYTES / 2 {
            refuse_huge_rows(batch, root)?;
        }
        batch.documents.push(Document {
            root,
            digest: None,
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
        batch.assign_ids(self.key.is_some());
        self.walker.end_batch();
        batch
    }
}

fn refuse_huge_rows(batch: &Batch, root: RowId) -> Result<()> {
    batch.walk(root, |row| {
        let cells = batch
            .row_type(row)
            .sources
            .iter()
            .filter_map(|&(_, source)| match source {
                super::row_type::Source::Cell(cell) => {
                    Some(batch.cells[(batch.rows[row].first_cell + cell) as usize])
                }
                _ => None,
            });
        if cells
            .map(|cell| cell.value(&batch.text).text().len())
            .sum::<usize>()
            > MOST_ROW_BYTES
        {
            return Err(Error::input(
                "one row of this document is larger than SQLite's limit of 1,000,000,000 bytes",
            ));
        }
        Ok(true)
    })
}
