//! Fills one row with its cells. A container that gets rows of its own is left for the walk.

use super::batch::NONE;
use super::carried::CarriedField;
use super::draft::DraftSlot;
use super::json_cells::add_json_cells;
use super::row_type::{MemberStorage, RowType, RowTypeId, SlotRole, unplanned};
use super::walk::{Deferred, Position, Walk};
use crate::base::error::Result;
use crate::json::{self, NodeId, ROOT, Tree};
use crate::schema::plan::{
    Conversion, Converter, Encoding, Nesting, RowBody, Scalar, StateId, StoredScalar, Treatment,
    ValueKind,
};

impl Walk<'_, '_> {
    /// Adds the cells of a value's row to the batch, and returns the row's type.
    #[inline(always)]
    pub fn add_cells(
        &mut self,
        node: NodeId,
        state: StateId,
        treatment: Treatment,
        position: &Position,
    ) -> Result<RowTypeId> {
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

        let first_cell = self.batch.cells.len();
        self.walker.draft.begin(table, body);
        if let Some(entry) = position.entry {
            let key = self.tree.key_range(entry);
            let is_inexact = self.tree.key_has_lone_surrogate(entry);
            let scalar = self.converter().string(key, is_inexact);
            self.column(SlotRole::EntryKey, entry, 0, scalar);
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
        let walker = &mut *self.walker;
        let row_type = walker
            .draft
            .finish(self.tree, walker.plan, &walker.states, self.batch)?;
        let RowType { exact, spilled, .. } = &*self.batch.row_types[row_type];
        if !(exact.is_empty() && spilled.is_empty()) {
            let slots = &walker.draft.slots;
            add_json_cells(self.tree, slots, row_type, first_cell, self.batch);
        }
        Ok(row_type)
    }

    fn members(&mut self, object: NodeId, state: StateId, depth: usize) -> Result<()> {
        let tree = self.tree;
        let is_unruled = self.walker.states.is_unruled(state);
        for member in tree.children(object) {
            if !self.is_wanted(member) {
                continue;
            }
            if is_unruled && !tree.kind(member).is_container() {
                self.plain_column(member, depth);
            } else {
                let state = self.walker.states.member(state, tree.key(member));
                let treatment = self.walker.states.treatment_of(state, tree, member);
                self.value(member, state, treatment, depth)?;
            }
        }
        Ok(())
    }

    /// Adds the slot of a scalar that no rule converts.
    #[inline(always)]
    fn plain_column(&mut self, node: NodeId, depth: usize) {
        // With a call in each branch, a usual scalar never passes through memory.
        match Scalar::usual(self.tree, node, self.base) {
            Some(scalar) => self.column(SlotRole::Field, node, depth, scalar),
            None => {
                let scalar = self.converter().scalar(node);
                self.column(SlotRole::Field, node, depth, scalar);
            }
        }
    }

    #[inline(always)]
    fn is_wanted(&self, member: NodeId) -> bool {
        let wanted = self.walker.only.as_ref();
        wanted.is_none_or(|wanted| wanted.has_key(self.tree.key(member)))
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
            Treatment::Column(conversion) if conversion == Conversion::default() => {
                self.plain_column(node, depth);
                return Ok(());
            }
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
        if treatment == Treatment::Spread {
            return self.spread(node, state, depth);
        }
        if treatment == Treatment::FlattenedList {
            return self.flattened_list(node, state, depth);
        }
        if treatment == Treatment::Inline {
            let content = MemberStorage::Inline;
            self.slot(SlotRole::Field, node, depth, content, StoredScalar::Null);
            return self.members(node, state, depth + 1);
        }
        let (nesting, table) = self.walker.states.link(state, treatment, depth > 0);
        let cell = match nesting {
            Nesting::Shared => StoredScalar::NextId,
            _ => StoredScalar::Null,
        };
        let content = MemberStorage::Rows(nesting, table);
        self.walker.deferred.push(Deferred {
            node,
            state,
            treatment,
            slot: self.walker.draft.slots.len(),
        });
        self.slot(SlotRole::Field, node, depth, content, cell);
        if treatment == Treatment::Map && self.walker.states[state].has_keyed_lists {
            self.empty_entries(node, state, depth + 1);
        }
        Ok(())
    }

    /// Adds a slot for each empty list of a map, since no row has its key.
    fn empty_entries(&mut self, map: NodeId, state: StateId, depth: usize) {
        let tree = self.tree;
        for entry in tree.children(map) {
            let state = self.walker.states.entry(state, tree.key(entry));
            if tree.subtree(entry).len() == 1
                && self.walker.states.treatment_of(state, tree, entry) == Treatment::KeyedList
            {
                let content = MemberStorage::EmptyEntry;
                self.slot(SlotRole::Field, entry, depth, content, StoredScalar::Null);
            }
        }
    }

    /// Adds the slot of an array, and those of its one element.
    fn flattened_list(&mut self, array: NodeId, state: StateId, depth: usize) -> Result<()> {
        let tree = self.tree;
        let element = match tree.children(array).count() {
            0 => return self.spread(array, state, depth),
            1 => array + 1,
            _ => {
                let list = self.walker.states.name(state);
                return Err(unplanned(format!("a second element of {list}")));
            }
        };
        let slot = self.walker.draft.slots.len();
        let first_deferred = self.walker.deferred.len();
        let content = MemberStorage::List;
        self.slot(SlotRole::Field, array, depth, content, StoredScalar::Null);
        let state = self.walker.states.element(state);
        let treatment = self.walker.states.treatment_of(state, tree, element);
        self.value(element, state, treatment, depth)?;
        // An element that spills does so with its array.
        let own = self.walker.deferred.get_mut(first_deferred);
        if let Some(deferred) = own.filter(|deferred| deferred.node == element) {
            deferred.slot = slot;
        }
        Ok(())
    }

    /// Adds the slot of a short array, and one for each element.
    fn spread(&mut self, array: NodeId, state: StateId, depth: usize) -> Result<()> {
        let tree = self.tree;
        let content = MemberStorage::Spread(tree.children(array).count() as u8);
        self.slot(SlotRole::Field, array, depth, content, StoredScalar::Null);
        let state = self.walker.states.element(state);
        for element in tree.children(array) {
            let treatment = self.walker.states.treatment_of(state, tree, element);
            self.value(element, state, treatment, 0)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn column(&mut self, role: SlotRole, source: usize, depth: usize, scalar: Scalar) {
        let content = MemberStorage::Column(scalar.encoding, scalar.value_type);
        self.slot(role, source, depth, content, scalar.cell);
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
        let slot = DraftSlot {
            role,
            source,
            depth,
            content,
        };
        self.walker.draft.slots.push(slot);
        self.batch.cells.push(cell);
    }

    fn converter(&mut self) -> Converter<'_> {
        Converter {
            tree: self.tree,
            base: self.base,
            dates: self.walker.plan.dates,
            text: &mut self.batch.text,
        }
    }

    /// Takes up the fields that are copied onto the rows below a value.
    pub fn convert_carried(&mut self, scope: NodeId) -> Result<()> {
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
            let mut scalar =
                if !is_scalar && canonical.parse(&json::canonical(self.tree, node)).is_ok() {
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
                        to: self.walker.states.carried_type(rule),
                        has_missing_marks,
                    };
                    self.converter()
                        .convert(node, conversion)
                        .map_err(|error| error.about(path))?
                };
            // A copy is never exported, so it needs no exact form and no spelling.
            if scalar.encoding == Encoding::Exact || scalar.encoding.tag().is_none() {
                scalar.encoding = Encoding::Text;
            }
            self.walker.carried.push((rule, scalar));
        }
        Ok(())
    }
}
