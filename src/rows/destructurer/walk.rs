//! The walk down one document that makes its rows.

use std::ops::Range;

use super::batch::{Batch, FlatRow, Mark, NONE};
use super::carried::{CarriedField, find_carried};
use super::draft::{DraftSlot, RowDraft};
use super::json_cells::add_json_cells;
use super::row_type::{MemberStorage, SlotRole};
use crate::base::error::Result;
use crate::json::{Canon, NodeId, ROOT, Tree, repeats};
use crate::rules::document::identity::write_repeat;
use crate::schema::plan::{
    Conversion, Converter, Encoding, Nesting, PathStates, Plan, ROOT_STATE, RowBody, Scalar,
    StateId, StoredScalar, Treatment, ValueKind,
};

/// How many states and slots may be kept from one batch to the next.
const MOST_KEPT: usize = 50_000;

/// How many rows an array or map may gather before they go out as a part.
const PART_ROWS: usize = 8192;

/// Takes a part of a huge document.
pub type PartSink<'a> = &'a mut dyn FnMut(&mut Batch) -> Result<()>;

/// A container whose rows come once its holder's row is complete.
#[derive(Clone, Copy)]
struct Deferred {
    node: NodeId,
    state: StateId,
    treatment: Treatment,
    slot: usize,
}

/// Where a row hangs.
#[derive(Clone)]
struct Position {
    parent: u32,
    depth: u32,
    index: u32,
    is_entry: bool,
    is_in_shared: bool,
    tail: Range<usize>,
}

/// What outlives a document: the row types met so far, and buffers.
pub struct Walker<'p> {
    plan: &'p Plan,
    states: PathStates,
    canon: Canon,
    draft: RowDraft,
    deferred: Vec<Deferred>,
    /// The document's fields that are carried, in the order of their scopes.
    carried_fields: Vec<CarriedField>,
    /// What the row being made gets a copy of, each with its rule.
    carried: Vec<(usize, Scalar)>,
}

impl<'p> Walker<'p> {
    pub fn new(plan: &'p Plan) -> Self {
        Self {
            plan,
            states: PathStates::new(plan),
            canon: Canon::default(),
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
        batch: &mut Batch,
        parts: Option<PartSink>,
    ) -> Result<u64> {
        let base = batch.text.len();
        batch.text.extend_from_slice(tree.text());
        self.deferred.clear();
        self.carried.clear();
        find_carried(self.plan, tree, &mut self.carried_fields);
        let treatment = self
            .states
            .treatment_of(ROOT_STATE, tree, ROOT, self.plan.dates);
        let mut walk = Walk {
            walker: self,
            batch,
            tree,
            base,
            head,
            parts: parts.map(|parts| parts as PartSink),
            own_rows: 0,
        };
        let top = Position {
            parent: NONE,
            depth: 0,
            index: NONE,
            is_entry: false,
            is_in_shared: false,
            tail,
        };
        walk.row(ROOT, ROOT_STATE, treatment, top)?;
        Ok(walk.own_rows)
    }

    pub fn end_batch(&mut self) {
        if self.draft.end_batch() + self.states.count() > MOST_KEPT {
            *self = Self::new(self.plan);
        }
    }
}

struct Walk<'a, 'p> {
    walker: &'a mut Walker<'p>,
    batch: &'a mut Batch,
    tree: &'a Tree,
    /// Where the tree's text starts in the batch's.
    base: usize,
    head: Range<usize>,
    parts: Option<PartSink<'a>>,
    own_rows: u64,
}

impl Walk<'_, '_> {
    fn converter(&mut self) -> Converter<'_> {
        Converter {
            tree: self.tree,
            base: self.base,
            dates: self.walker.plan.dates,
            text: &mut self.batch.text,
        }
    }

    #[inline(always)]
    fn treatment(&mut self, node: NodeId, state: StateId) -> Treatment {
        let dates = self.walker.plan.dates;
        self.walker
            .states
            .treatment_of(state, self.tree, node, dates)
    }

    /// Takes up the fields that are copied onto the rows below a value.
    fn convert_carried(&mut self, scope: NodeId) -> Result<()> {
        let plan = self.walker.plan;
        let fields = &self.walker.carried_fields;
        let first = fields.partition_point(|field| field.scope < scope);
        for position in first..fields.partition_point(|field| field.scope <= scope) {
            let CarriedField { rule, node, .. } = self.walker.carried_fields[position];
            let path = &plan.rules.carry[rule];
            let is_scalar = matches!(
                ValueKind::of(self.tree, node, plan.dates),
                ValueKind::Null | ValueKind::Scalar
            );
            let mut canonical = Tree::default();
            // From the canonical text, so that the copy is the same however the document is spelled.
            let mut scalar = if !is_scalar
                && canonical
                    .parse(&self.batch.canon[self.walker.canon.range(node)])
                    .is_ok()
            {
                Converter {
                    tree: &canonical,
                    ..self.converter()
                }
                .json(ROOT)
            } else {
                let has_missing_marks = scope == ROOT
                    && path.steps.len() == 1
                    && self.walker.states.is_numeric_column(self.tree.key(node));
                let conversion = Conversion {
                    to: plan.rules.types.get(path).copied(),
                    has_missing_marks,
                };
                self.converter()
                    .convert(node, conversion)
                    .map_err(|error| error.about(path))?
            };
            // A copy is never exported, so it needs no exact form.
            if scalar.encoding == Encoding::Exact {
                scalar.encoding = Encoding::Text;
            }
            self.walker.carried.push((rule, scalar));
        }
        Ok(())
    }

    /// Makes the row of a value, and those of everything in it.
    fn row(
        &mut self,
        node: NodeId,
        state: StateId,
        treatment: Treatment,
        position: Position,
    ) -> Result<()> {
        let is_shared_row = treatment == Treatment::Shared && position.parent == NONE;
        let table = if is_shared_row {
            self.walker.states.shared_table(state)
        } else {
            self.walker.states[state].table
        };
        let body = if treatment == Treatment::Record || is_shared_row {
            RowBody::Object
        } else {
            RowBody::Value
        };
        let first_deferred = self.walker.deferred.len();
        let first_cell = self.batch.cells.len();
        self.walker.draft.begin(table, body);
        if position.is_entry {
            let (key, is_inexact) = (
                self.tree.key_range(node),
                self.tree.key_has_lone_surrogate(node),
            );
            let scalar = self.converter().string(key, is_inexact);
            self.column(SlotRole::EntryKey, node, 0, scalar);
        }
        match body {
            RowBody::Object => self.members(node, state, 1)?,
            RowBody::Value => self.value(node, state, treatment, 0)?,
        }
        if position.parent != NONE && !position.is_in_shared {
            for carried in 0..self.walker.carried.len() {
                let (rule, scalar) = self.walker.carried[carried];
                self.column(SlotRole::Carried, rule, 0, scalar);
            }
        }
        let Walker {
            plan,
            states,
            draft,
            ..
        } = &mut *self.walker;
        let row_type = draft.finish(self.tree, plan, states, self.batch)?;
        if !(self.batch.row_types[row_type].exact.is_empty()
            && self.batch.row_types[row_type].spilled.is_empty())
        {
            add_json_cells(self.tree, &draft.slots, row_type, first_cell, self.batch);
        }
        let Position {
            parent,
            depth,
            index,
            tail,
            is_in_shared,
            ..
        } = position;
        let head = if parent == NONE && !is_in_shared {
            self.head.clone()
        } else {
            self.walker.canon.range(node)
        };
        let end = self.batch.rows.next_idx();
        let row = self.batch.rows.push(FlatRow {
            parent,
            end,
            row_type,
            first_cell: first_cell as u32,
            index,
            depth,
            head,
            tail,
        });
        self.own_rows += u64::from(!is_in_shared);

        let below = Position {
            parent: row.raw(),
            depth: depth + 1,
            index: NONE,
            is_entry: false,
            is_in_shared,
            tail: 0..0,
        };
        let carried_from_above = self.walker.carried.len();
        if !self.walker.carried_fields.is_empty() && !is_in_shared {
            self.convert_carried(node)?;
        }
        for deferred in first_deferred..self.walker.deferred.len() {
            let deferred = self.walker.deferred[deferred];
            if self.batch.row_types[row_type]
                .spilled
                .binary_search(&deferred.slot)
                .is_err()
            {
                self.child_rows(deferred, deferred.node == node, below.clone())?;
            }
        }
        self.walker.deferred.truncate(first_deferred);
        self.walker.carried.truncate(carried_from_above);
        self.batch.rows[row].end = self.batch.rows.next_idx();
        Ok(())
    }

    fn members(&mut self, object: NodeId, state: StateId, depth: usize) -> Result<()> {
        let tree = self.tree;
        let is_unruled = self.walker.states.is_unruled(state);
        for member in tree.children(object) {
            if is_unruled && !tree.kind(member).is_container() {
                let scalar = self.converter().scalar(member);
                self.column(SlotRole::Field, member, depth, scalar);
            } else {
                let state = self.walker.states.member(state, tree.key(member));
                let treatment = self.treatment(member, state);
                self.value(member, state, treatment, depth)?;
            }
        }
        Ok(())
    }

    /// Adds the slot of a member, or at depth 0 that of the row's own value.
    fn value(
        &mut self,
        node: NodeId,
        state: StateId,
        treatment: Treatment,
        depth: usize,
    ) -> Result<()> {
        let scalar = match treatment {
            Treatment::Json => self.converter().json(node),
            Treatment::Column(conversion) => self
                .converter()
                .convert(node, conversion)
                .map_err(|error| error.about(self.walker.states.name(state)))?,
            _ => return self.container(node, state, treatment, depth),
        };
        self.column(SlotRole::Field, node, depth, scalar);
        Ok(())
    }

    fn container(
        &mut self,
        node: NodeId,
        state: StateId,
        treatment: Treatment,
        depth: usize,
    ) -> Result<()> {
        let states = &mut self.walker.states;
        let mut cell = StoredScalar::Null;
        let content = match treatment {
            Treatment::Inline => {
                self.slot(SlotRole::Field, node, depth, MemberStorage::Inline, cell);
                return self.members(node, state, depth + 1);
            }
            Treatment::Spread => return self.spread(node, state, depth),
            Treatment::Single => MemberStorage::Rows(Nesting::Object, states.inner_table(state)),
            Treatment::Array => MemberStorage::Rows(Nesting::Array, states.inner_table(state)),
            Treatment::Map => MemberStorage::Rows(Nesting::Map, states.inner_table(state)),
            Treatment::Shared if depth == 0 => {
                cell = StoredScalar::NextId;
                MemberStorage::Rows(Nesting::Shared, states.shared_table(state))
            }
            _ => MemberStorage::Rows(Nesting::Object, states[state].table),
        };
        self.walker.deferred.push(Deferred {
            node,
            state,
            treatment,
            slot: self.walker.draft.slots.len(),
        });
        self.slot(SlotRole::Field, node, depth, content, cell);
        Ok(())
    }

    /// Adds the slot of a short array, and one for each element.
    fn spread(&mut self, array: NodeId, state: StateId, depth: usize) -> Result<()> {
        let tree = self.tree;
        let content = MemberStorage::Spread(tree.children(array).count() as u8);
        self.slot(SlotRole::Field, array, depth, content, StoredScalar::Null);
        let state = self.walker.states.element(state);
        for element in tree.children(array) {
            let treatment = self.treatment(element, state);
            self.value(element, state, treatment, 0)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn column(&mut self, role: SlotRole, source: usize, depth: usize, scalar: Scalar) {
        self.slot(
            role,
            source,
            depth,
            MemberStorage::Column(scalar.encoding, scalar.value_type),
            scalar.cell,
        );
    }

    #[inline(always)]
    fn slot(
        &mut self,
        role: SlotRole,
        source: usize,
        depth: usize,
        content: MemberStorage,
        cell: StoredScalar,
    ) {
        self.walker.draft.add(
            self.tree,
            DraftSlot {
                role,
                source,
                depth,
                content,
            },
        );
        self.batch.cells.push(cell);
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
            return self.row(
                node,
                state,
                treatment,
                Position {
                    parent: NONE,
                    depth: 0,
                    is_in_shared: true,
                    ..below
                },
            );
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
                let treatment = self.treatment(node, element);
                self.row(node, element, treatment, position)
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
                is_entry: true,
                tail: start..text.len(),
                ..below
            };
            let state = self.walker.states.entry(state, tree.key(entry));
            let treatment = self.treatment(entry, state);
            self.row(entry, state, treatment, position)?;
        }
        Ok(())
    }

    fn elements(&mut self, array: NodeId, state: StateId, position: Position) -> Result<()> {
        let tree = self.tree;
        let state = self.walker.states.element(state);
        let canon = &self.walker.canon;
        let repeats = repeats(
            tree.children(array)
                .map(|element| &self.batch.canon[canon.range(element)]),
        );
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
            let treatment = self.treatment(element, state);
            self.row(
                element,
                state,
                treatment,
                Position {
                    index: index as u32,
                    tail,
                    ..position
                },
            )?;
        }
        Ok(())
    }
}
