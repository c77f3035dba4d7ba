//! The rows of a batch of documents, in a few flat buffers.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::HashMap;
use rusqlite::types::ValueRef;

use super::spots::Spots;
use super::walk::{self, Scratch};
use super::{Cell, Content, Form, MapChoices, Nest, Plan};
use crate::document::hash::{self, Digest};
use crate::document::{Recency, identity, overruled_values};
use crate::error::{Error, Result};
use crate::json::{Tree, string};
use crate::rules::{HashKind, Path};

/// How many places and slots may be kept from one batch to the next.
const MOST_KEPT: usize = 10_000;

/// SQLite's limit, less room for the bookkeeping columns.
const MOST_ROW_BYTES: usize = 1_000_000_000 - 10_000;

fn next_numbering() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    LAST.fetch_add(1, Ordering::Relaxed)
}

pub(super) const NONE: u32 = u32::MAX;

/// A row is followed by its descendants, in the order of the document.
#[derive(Clone, Debug)]
pub struct Row {
    pub(super) parent: u32,
    pub(super) end: u32,
    pub(super) form: u32,
    pub(super) first_cell: u32,
    pub(super) index: u32,
    pub(super) node: u32,
    /// How many ids must be known before this one can be.
    pub(super) depth: u32,
    /// The first line of the hashed text, in `canon`.
    pub(super) head: Range<usize>,
    /// The lines after the parent's id, in `text`.
    pub(super) tail: Range<usize>,
}

impl Row {
    /// `None` for a document's own row and for a shared row.
    pub fn parent(&self) -> Option<usize> {
        (self.parent != NONE).then_some(self.parent as usize)
    }

    /// The first row that is not this one or a descendant.
    pub fn end(&self) -> usize {
        self.end as usize
    }

    pub fn form(&self) -> usize {
        self.form as usize
    }

    pub fn index(&self) -> Option<u32> {
        (self.index != NONE).then_some(self.index)
    }

    /// The value that the row stands for, in the tree that it was made from.
    pub fn node(&self) -> usize {
        self.node as usize
    }
}

#[derive(Clone, Debug)]
pub struct Document {
    pub root: usize,
    /// The hash of the content, where the id is that of a key.
    pub digest: Option<Digest>,
    pub recency: Option<Recency>,
    pub overruled: Vec<(Path, Vec<u8>)>,
    pub repeat: u64,
    /// Where `--schema ignore` has dropped a value of a new type.
    pub ignored: Vec<Path>,
    content: Range<usize>,
    natural: Range<usize>,
    seed_line: Range<usize>,
}

pub struct Rows {
    pub(super) spots: Spots,
    pub(super) text: Vec<u8>,
    pub(super) canon: Vec<u8>,
    pub(super) rows: Vec<Row>,
    pub(super) cells: Vec<Cell>,
    pub(super) forms: Vec<Form>,
    pub(super) form_numbers: HashMap<Box<[u8]>, u32>,
    numbering: u64,
    /// For each row a line feed and its id, ready to be hashed into its children's.
    ids: Vec<u8>,
    documents: Vec<Document>,
    documents_with_ids: usize,
    scratch: Scratch,
}

impl Rows {
    pub fn new(plan: Arc<Plan>, maps: Arc<MapChoices>) -> Self {
        Self {
            spots: Spots::new(plan, maps),
            text: Vec::new(),
            canon: Vec::new(),
            rows: Vec::new(),
            cells: Vec::new(),
            forms: Vec::new(),
            form_numbers: HashMap::default(),
            numbering: next_numbering(),
            ids: Vec::new(),
            documents: Vec::new(),
            documents_with_ids: 0,
            scratch: Scratch::default(),
        }
    }

    /// Drops the documents. The forms stay, as long as they are few and the same rules would make them again.
    pub fn reset(&mut self, plan: Arc<Plan>, maps: Arc<MapChoices>) {
        let is_settled = Arc::ptr_eq(&plan, &self.spots.plan)
            && Arc::ptr_eq(&maps, &self.spots.maps)
            && self.spots.assumed.is_empty();
        if !is_settled
            || self.spots.count() + self.forms.iter().map(|form| form.slots.len() + 1).sum::<usize>() > MOST_KEPT
        {
            self.spots = Spots::new(plan, maps);
            self.forms.clear();
            self.form_numbers.clear();
            self.numbering = next_numbering();
        }
        self.text.clear();
        self.canon.clear();
        self.rows.clear();
        self.cells.clear();
        self.ids.clear();
        self.documents.clear();
        self.documents_with_ids = 0;
    }

    /// Adds a document's rows, and returns its number. They have no ids until `assign_ids`.
    pub fn add(&mut self, tree: &Tree, seed: Option<&str>) -> Result<usize> {
        let (root, first_cell) = (self.rows.len(), self.cells.len());
        let mut scratch = std::mem::take(&mut self.scratch);
        let added = self.destructure(tree, seed, &mut scratch);
        self.scratch = scratch;
        let document = added.inspect_err(|_| {
            self.rows.truncate(root);
            self.cells.truncate(first_cell);
        })?;
        self.documents.push(document);
        Ok(self.documents.len() - 1)
    }

    fn destructure(&mut self, tree: &Tree, seed: Option<&str>, scratch: &mut Scratch) -> Result<Document> {
        let (root, start) = (self.rows.len(), self.canon.len());
        scratch.canon.write(tree, &mut self.canon);
        let content = start..self.canon.len();
        let plan = &self.spots.plan;
        let recency = plan.rules.newest.as_ref().map(|path| Recency::of(tree, path)).transpose()?;
        if let Some(key) = &plan.key {
            key.write(tree, &mut self.canon)?;
        }
        let head = if plan.is_keyed() { content.end..self.canon.len() } else { content.clone() };
        let natural_start = self.text.len();
        if let Some((name, node)) = identity::natural_id(tree).filter(|_| !plan.is_keyed()) {
            self.text.extend_from_slice(name.as_bytes());
            self.text.push(b'=');
            self.text.extend_from_slice(&self.canon[scratch.canon.range(node)]);
        }
        let natural = natural_start..self.text.len();
        if plan.is_keyed() {
            self.text.extend_from_slice(&plan.table_line);
        }
        if let Some(seed) = seed {
            self.text.push(b'\n');
            string::write_quoted(seed.as_bytes(), &mut self.text);
        }
        let seed_line = natural.end..self.text.len();
        walk::document(self, tree, scratch)?;
        if tree.text().len() > MOST_ROW_BYTES / 2
            && (root..self.rows.len()).any(|row| self.row_bytes(row) > MOST_ROW_BYTES)
        {
            return Err(Error::input("one row of this document is larger than SQLite's limit of 1,000,000,000 bytes"));
        }
        (self.rows[root].head, self.rows[root].tail) = (head, seed_line.clone());
        Ok(Document {
            root,
            digest: None,
            recency,
            overruled: overruled_values(tree),
            repeat: 0,
            ignored: Vec::new(),
            content,
            natural,
            seed_line,
        })
    }

    fn row_bytes(&self, row: usize) -> usize {
        let columns =
            self.forms[self.rows[row].form()].slots.iter().filter(|slot| matches!(slot.content, Content::Column(..)));
        columns.map(|slot| self.cell(row, slot.cell).as_bytes().map_or(8, <[u8]>::len)).sum()
    }

    pub fn note_ignored(&mut self, document: usize, paths: Vec<Path>) {
        self.documents[document].ignored = paths;
    }

    /// Takes back the document that was added last, before it got its ids.
    pub fn remove_last(&mut self) {
        if let Some(document) = self.documents.pop() {
            self.cells.truncate(self.rows[document.root].first_cell as usize);
            self.rows.truncate(document.root);
        }
    }

    /// Gives ids to the documents that have none, as if each were the first of its content.
    pub fn assign_ids(&mut self) {
        let first = std::mem::replace(&mut self.documents_with_ids, self.documents.len());
        let Some(document) = self.documents.get(first) else { return };
        self.ids.resize(self.rows.len() * self.id_stride(), b'\n');
        self.hash_rows(document.root..self.rows.len());
        if self.spots.plan.is_keyed() {
            let contents: Vec<_> = self.documents[first..]
                .iter()
                .map(|document| [&self.canon[document.content.clone()], &[], &[]])
                .collect();
            let digests = hash::digest_all(self.hash(), &contents);
            self.documents[first..]
                .iter_mut()
                .zip(digests)
                .for_each(|(document, digest)| document.digest = Some(digest));
        }
    }

    /// Makes a document the twin with `repeat` equal ones before it, which changes all its ids.
    pub fn set_repeat(&mut self, document: usize, repeat: u64) {
        let Document { root, ref seed_line, .. } = self.documents[document];
        let start = self.text.len();
        self.text.extend_from_within(seed_line.clone());
        walk::write_repeat(repeat, &mut self.text);
        self.rows[root].tail = start..self.text.len();
        self.documents[document].repeat = repeat;
        self.hash_rows(root..self.rows[root].end());
    }

    /// Hashes level by level, since the rows of one level do not depend on each other.
    fn hash_rows(&mut self, range: Range<usize>) {
        let mut levels: Vec<Vec<usize>> = Vec::new();
        for row in range {
            let depth = self.rows[row].depth as usize;
            levels.resize_with(levels.len().max(depth + 1), Vec::new);
            levels[depth].push(row);
        }
        let stride = self.id_stride();
        for rows in levels.iter().flat_map(|level| level.chunks(4096)) {
            let messages: Vec<_> = rows
                .iter()
                .map(|&row| {
                    let Row { head, tail, .. } = &self.rows[row];
                    let parent_line =
                        self.rows[row].parent().map_or(&[][..], |parent| &self.ids[parent * stride..][..stride]);
                    [&self.canon[head.clone()], parent_line, &self.text[tail.clone()]]
                })
                .collect();
            for (&row, digest) in rows.iter().zip(hash::digest_all(self.hash(), &messages)) {
                digest.write_hex(&mut self.ids[row * stride + 1..][..stride - 1]);
            }
        }
    }

    /// The id that a row's content would have under another parent.
    pub fn id_under(&self, row: usize, parent_id: &[u8]) -> String {
        let Row { head, tail, .. } = &self.rows[row];
        let parent_line = if parent_id.is_empty() { Vec::new() } else { [b"\n", parent_id].concat() };
        hex::encode(
            hash::digest(self.hash(), &[&self.canon[head.clone()], &parent_line, &self.text[tail.clone()]]).bytes(),
        )
    }

    fn hash(&self) -> HashKind {
        self.spots.plan.hash
    }

    #[inline]
    fn id_stride(&self) -> usize {
        1 + 2 * hash::digest_length(self.hash())
    }

    #[inline]
    pub fn id(&self, row: usize) -> &[u8] {
        let stride = self.id_stride();
        &self.ids[row * stride + 1..][..stride - 1]
    }

    #[inline]
    pub fn root_id(&self, document: usize) -> &[u8] {
        self.id(self.documents[document].root)
    }

    pub fn document(&self, document: usize) -> &Document {
        &self.documents[document]
    }

    /// A document's rows.
    pub fn range(&self, document: usize) -> Range<usize> {
        let root = self.documents[document].root;
        root..self.rows[root].end()
    }

    pub fn canonical_text(&self, document: usize) -> &[u8] {
        &self.canon[self.documents[document].content.clone()]
    }

    /// The natural id as `name=value`.
    pub fn natural_id(&self, document: usize) -> Option<&[u8]> {
        Some(&self.text[self.documents[document].natural.clone()]).filter(|text| !text.is_empty())
    }

    #[inline]
    pub fn row(&self, row: usize) -> &Row {
        &self.rows[row]
    }

    pub fn children(&self, row: usize) -> impl Iterator<Item = usize> + '_ {
        let end = self.rows[row].end();
        let within = move |child: usize| (child < end).then_some(child);
        std::iter::successors(within(row + 1), move |&child| within(self.rows[child].end()))
    }

    /// Equal for two batches only if a form's number means the same in both.
    #[inline]
    pub fn numbering(&self) -> u64 {
        self.numbering
    }

    pub fn form(&self, form: usize) -> &Form {
        &self.forms[form]
    }

    pub fn nest(&self, nest: u32) -> &Nest {
        &self.spots.nests[nest as usize]
    }

    /// The sites that had no choice yet, and were taken for records.
    pub fn assumed_sites(&self) -> &[String] {
        &self.spots.assumed
    }

    #[inline(always)]
    pub fn cell(&self, row: usize, cell: usize) -> ValueRef<'_> {
        match self.cells[self.rows[row].first_cell as usize + cell] {
            Cell::NextId => ValueRef::Text(self.id(row + 1)),
            cell => cell.value(&self.text),
        }
    }
}
