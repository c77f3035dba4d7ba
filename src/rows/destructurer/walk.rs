//! The walk down one document: which rows it has, where each hangs, and the text that its id is hashed from.

use std::ops::Range;

use super::batch::{Batch, Mark, NONE, PackedRow};
use super::carried::{CarriedField, find_carried};
use super::draft::RowDraft;
use super::stamp::LineageStamp;
use super::wanted_values::WantedValues;
use crate::base::error::Result;
use crate::json::{self, Canon, NodeId, ROOT, Tree};
use crate::rules::document::identity::write_repeat;
use crate::schema::plan::{PathStates, Plan, ROOT_STATE, Scalar, StateId, StoredScalar, Treatment};

/// How many states and slots may be kept from one batch to the next.
const MOST_KEPT: usize = 50_000;

/// How many rows an array or map may gather before they go out as a part.
const PART_ROWS: usize = 8192;

/// Takes a part of a huge document.
pub type PartSink<'a> = &'a mut dyn FnMut(&mut Batch) -> Result<()>;

/// A container whose rows come once its holder's row is complete.
#[derive(Clone, Copy)]
pub(super) struct Deferred {
    pub node: NodeId,
    pub state: StateId,
    pub treatment: Treatment,
    pub slot: usize,
}

/// Where a row hangs.
#[derive(Clone)]
pub(super) struct Position {
    pub parent: u32,
    depth: u32,
    index: u32,
    /// The member of a map whose key the row has.
    pub entry: Option<NodeId>,
    pub is_in_shared: bool,
    tail: Range<usize>,
}

/// What outlives a document: the row types met so far, and buffers.
pub struct Walker<'p> {
    pub(super) plan: &'p Plan,
    pub(super) states: PathStates,
    canon: Canon,
    /// Rows with integer ids need no hashes of their own.
    hashes_children: bool,
    /// If set, other members get no cells and no rows.
    pub(super) only: Option<WantedValues>,
    pub(super) draft: RowDraft,
    pub(super) deferred: Vec<Deferred>,
    /// The document's fields that are carried, in the order of their scopes.
    pub(super) carried_fields: Vec<CarriedField>,
    /// What the row being made gets a copy of, each with its rule.
    pub(super) carried: Vec<(usize, Scalar)>,
}

impl<'p> Walker<'p> {
    pub fn new(plan: &'p Plan) -> Self {
        Self {
            plan,
            states: PathStates::new(plan),
            canon: Canon::default(),
            hashes_children: !plan.schema.has_integer_ids(),
            only: plan
                .projection
                .as_ref()
                .and_then(|own| WantedValues::new(own, &plan.schema)),
            draft: RowDraft::default(),
            deferred: Vec::new(),
            carried_fields: Vec::new(),
            carried: Vec::new(),
        }
    }

    /// Appends the document's canonical text, which `add_document` then refers to.
    pub fn write_canonical(&mut self, tree: &Tree, out: &mut Vec<u8>) -> Result<Range<usize>> {
        self.canon.write(tree, out)?;
        Ok(self.canon.range(ROOT))
    }

    /// Adds the document's rows, and returns how many of them are not in a shared object.
    /// The id of its own row is the hash of `head` and `tail`.
    pub fn add_document(
        &mut self,
        tree: &Tree,
        head: Range<usize>,
        tail: Range<usize>,
        stamp: Option<&LineageStamp>,
        batch: &mut Batch,
        parts: Option<PartSink>,
    ) -> Result<u64> {
        let base = batch.text.len();
        batch.text.extend_from_slice(tree.text());
        self.deferred.clear();
        self.carried.clear();
        find_carried(self.plan, tree, &mut self.carried_fields);

        let mut walk = Walk {
            walker: self,
            batch,
            tree,
            base,
            head,
            stamp,
            parts: parts.map(|parts| parts as PartSink),
            own_rows: 0,
        };
        let top = Position {
            parent: NONE,
            depth: 0,
            index: NONE,
            entry: None,
            is_in_shared: false,
            tail,
        };
        walk.value_row(ROOT, ROOT_STATE, top)?;
        Ok(walk.own_rows)
    }

    pub fn end_batch(&mut self) {
        if self.draft.end_batch() + self.states.count() > MOST_KEPT {
            *self = Self::new(self.plan);
        }
    }
}

pub(super) struct Walk<'a, 'p> {
    pub walker: &'a mut Walker<'p>,
    pub batch: &'a mut Batch,
    pub tree: &'a Tree,
    /// Where the tree's text starts in the batch's.
    pub base: usize,
    head: Range<usize>,
    stamp: Option<&'a LineageStamp>,
    parts: Option<PartSink<'a>>,
    own_rows: u64,
}

impl Walk<'_, '_> {
    /// Makes the row of a document, an element or an entry, and those of everything in it.
    #[inline(always)]
    fn value_row(&mut self, node: NodeId, state: StateId, position: Position) -> Result<()> {
        let treatment = self.walker.states.treatment_of(state, self.tree, node);
        self.row(node, state, treatment, position)
    }

    /// Makes the row of a value whose treatment is known, and those of everything in it.
    fn row(
        &mut self,
        node: NodeId,
        state: StateId,
        treatment: Treatment,
        position: Position,
    ) -> Result<()> {
        let first_deferred = self.walker.deferred.len();
        let first_cell = self.batch.cells.len();
        let row_type = self.add_cells(node, state, treatment, &position)?;
        let is_in_shared = position.is_in_shared;
        let head = if position.parent == NONE && !is_in_shared {
            self.add_lineage();
            self.head.clone()
        } else if position.parent == NONE || self.walker.hashes_children {
            self.walker.canon.range(node)
        } else {
            0..0
        };
        let end = self.batch.rows.next_idx();
        let row = self.batch.rows.push(PackedRow {
            parent: position.parent,
            end,
            row_type,
            first_cell: first_cell as u32,
            index: position.index,
            depth: position.depth,
            head,
            tail: position.tail,
        });
        self.own_rows += u64::from(!is_in_shared);

        let below = Position {
            parent: row.raw(),
            depth: position.depth + 1,
            index: NONE,
            entry: None,
            is_in_shared,
            tail: 0..0,
        };
        let carried_from_above = self.walker.carried.len();
        if !self.walker.carried_fields.is_empty() && !is_in_shared {
            self.convert_carried(node)?;
        }
        for deferred in first_deferred..self.walker.deferred.len() {
            let deferred = self.walker.deferred[deferred];
            let spilled = &self.batch.row_types[row_type].spilled;
            if spilled.binary_search(&deferred.slot).is_err() {
                self.child_rows(deferred, deferred.node == node, below.clone())?;
            }
        }
        self.walker.deferred.truncate(first_deferred);
        self.walker.carried.truncate(carried_from_above);
        self.batch.rows[row].end = self.batch.rows.next_idx();
        Ok(())
    }

    /// Adds the last cells of a document's own row.
    #[inline]
    fn add_lineage(&mut self) {
        if self.walker.plan.rules.lineage {
            let cells = self.stamp.map(|stamp| stamp.cells(&mut self.batch.text));
            self.batch
                .cells
                .extend(cells.unwrap_or([StoredScalar::Null; 3]));
        }
    }

    /// Makes the rows for a container that is a member of the parent row, or is that row itself.
    fn child_rows(&mut self, container: Deferred, is_parent: bool, below: Position) -> Result<()> {
        let Deferred {
            node,
            state,
            treatment,
            ..
        } = container;
        if treatment == Treatment::Shared && is_parent {
            let top = Position {
                parent: NONE,
                depth: 0,
                is_in_shared: true,
                ..below
            };
            return self.row(node, state, treatment, top);
        }
        let start = self.batch.text.len();
        self.batch
            .text
            .extend_from_slice(&self.walker.states[state].key_list);
        let open_list = start..self.batch.text.len();
        self.batch.text.push(b']');
        let position = Position {
            tail: start..self.batch.text.len(),
            ..below
        };
        match treatment {
            Treatment::Array => self.elements(node, state, position),
            Treatment::Map => self.entries(node, state, open_list, is_parent, position),
            Treatment::Single => {
                let element = self.walker.states.element(state);
                self.value_row(node, element, position)
            }
            _ => self.row(node, state, treatment, position),
        }
    }

    /// If many rows have come since the mark, hands on the batch and drops them.
    #[inline]
    fn give_part(&mut self, mark: Mark) -> Result<()> {
        if let Some(parts) = &mut self.parts
            && self.batch.rows.len() - mark.rows >= PART_ROWS
        {
            parts(self.batch)?;
            self.batch.truncate(mark);
            self.batch.earlier_rows = mark.rows;
        }
        Ok(())
    }

    fn entries(
        &mut self,
        map: NodeId,
        state: StateId,
        open_list: Range<usize>,
        is_parent: bool,
        below: Position,
    ) -> Result<()> {
        let tree = self.tree;
        let mark = self.batch.mark();
        for entry in tree.children(map) {
            self.give_part(mark)?;
            let text = &mut self.batch.text;
            let start = text.len();
            text.extend_from_within(open_list.clone());
            if !is_parent {
                text.push(b',');
            }
            tree.write_key(entry, text);
            text.push(b']');
            let position = Position {
                entry: Some(entry),
                tail: start..text.len(),
                ..below
            };
            let state = self.walker.states.entry(state, tree.key(entry));
            match self.walker.states.treatment_of(state, tree, entry) {
                Treatment::KeyedList => self.elements(entry, state, position)?,
                treatment => self.row(entry, state, treatment, position)?,
            }
        }
        Ok(())
    }

    fn elements(&mut self, array: NodeId, state: StateId, position: Position) -> Result<()> {
        let tree = self.tree;
        let state = self.walker.states.element(state);
        let canon = &self.walker.canon;
        let text_of = |element| &self.batch.canon[canon.range(element)];
        let mut repeats = Vec::new();
        if self.walker.hashes_children {
            repeats = json::repeats(tree.children(array).map(text_of));
        }
        let mark = self.batch.mark();
        for (index, element) in tree.children(array).enumerate() {
            self.give_part(mark)?;
            let mut tail = position.tail.clone();
            if let Some(&repeat @ 1..) = repeats.get(index) {
                let start = self.batch.text.len();
                self.batch.text.extend_from_within(tail);
                write_repeat(repeat.into(), &mut self.batch.text);
                tail = start..self.batch.text.len();
            }
            let position = Position {
                index: index as u32,
                tail,
                ..position
            };
            self.value_row(element, state, position)?;
        }
        Ok(())
    }
}
