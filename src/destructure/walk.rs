//! The walk down one document that makes its rows.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::cell::{Converter, Scalar, mongo_member};
use super::rows::{NONE, Row, Rows};
use super::spots::{ROOT_SPOT, SpotId, Treatment};
use super::{Body, Cell, Class, Content, Form, Holds, Nesting, Slot, SlotRole};
use crate::document::Canon;
use crate::error::Result;
use crate::json::{Kind, NodeId, ROOT, Tree, number, string};
use crate::rules::{Path, Step};

/// Buffers that outlive a document, to spare their allocation.
#[derive(Default)]
pub struct Scratch {
    pub canon: Canon,
    /// The form of the row being made, as bytes that are quick to look up.
    signature: Vec<u8>,
    drafts: Vec<Draft>,
    /// Containers whose rows come once their holder's row is complete.
    deferred: Vec<(NodeId, SpotId, Treatment)>,
    carried: Vec<(usize, Scalar)>,
}

/// A slot of the row being made. It becomes a `Slot` only if the form is new.
struct Draft {
    role: SlotRole,
    /// The member's node, or the number of a carry rule.
    source: usize,
    /// How many keys lead to it from the row.
    depth: usize,
    content: Content,
    cell: usize,
}

/// Where a row hangs.
#[derive(Clone)]
struct Position {
    parent: u32,
    depth: u32,
    index: u32,
    is_entry: bool,
    takes_carried: bool,
    tail: Range<usize>,
}

pub fn document(rows: &mut Rows, tree: &Tree, scratch: &mut Scratch) -> Result<()> {
    let base = rows.text.len();
    rows.text.extend_from_slice(tree.text());
    scratch.deferred.clear();
    scratch.carried.clear();
    let plan = Arc::clone(&rows.spots.plan);
    for (rule, path) in plan.rules.carry.iter().enumerate() {
        let Some(node) = path.find(tree) else { continue };
        let (mut converter, mut canonical) =
            (Converter { tree, base, dates: plan.dates, text: &mut rows.text }, Tree::default());
        let is_scalar =
            !tree.kind(node).is_container() || (tree.kind(node) == Kind::Object && mongo_member(tree, node).is_some());
        let scalar = match plan.rules.types.get(path) {
            // From the canonical text, so that the copy is the same however the document is spelled.
            _ if !is_scalar && canonical.parse(&rows.canon[scratch.canon.range(node)]).is_ok() => {
                Converter { tree: &canonical, ..converter }.json(ROOT)
            }
            Some(&to) => converter.converted(node, to).map_err(|error| error.about(path))?,
            None => converter.scalar(node),
        };
        // A copy is never exported, so it needs no exact form.
        let holds = if scalar.holds == Holds::Exact { Holds::Text } else { scalar.holds };
        scratch.carried.push((rule, Scalar { holds, ..scalar }));
    }
    let position = Position { parent: NONE, depth: 0, index: NONE, is_entry: false, takes_carried: true, tail: 0..0 };
    let treatment = rows.spots.treatment(ROOT_SPOT, tree, ROOT);
    Walk { rows, tree, base, scratch, first_cell: 0 }.row(ROOT, ROOT_SPOT, treatment, position)
}

pub fn write_repeat(repeat: u64, out: &mut Vec<u8>) {
    if repeat > 0 {
        out.push(b'\n');
        number::write_integer(repeat as i64, out);
    }
}

struct Walk<'a> {
    rows: &'a mut Rows,
    tree: &'a Tree,
    base: usize,
    scratch: &'a mut Scratch,
    first_cell: usize,
}

impl Walk<'_> {
    fn converter(&mut self) -> Converter<'_> {
        Converter { tree: self.tree, base: self.base, dates: self.rows.spots.plan.dates, text: &mut self.rows.text }
    }

    /// Makes the row of a value, and those of everything in it.
    fn row(&mut self, node: NodeId, spot: SpotId, treatment: Treatment, position: Position) -> Result<()> {
        let is_shared_row = treatment == Treatment::Shared && position.parent == NONE;
        let nest = if is_shared_row { self.rows.spots.shared_nest(spot) } else { self.rows.spots[spot].nest };
        let body = if treatment == Treatment::Record || is_shared_row { Body::Object } else { Body::Value };
        let (row, first_deferred) = (self.rows.rows.len(), self.scratch.deferred.len());
        self.first_cell = self.rows.cells.len();
        self.scratch.drafts.clear();
        self.scratch.signature.clear();
        self.scratch.signature.extend_from_slice(&(nest << 1 | u32::from(body == Body::Object)).to_le_bytes());
        if position.is_entry {
            self.entry_key(node);
        }
        match body {
            Body::Object => self.members(node, spot, 1)?,
            Body::Value => self.value(node, spot, treatment, 0)?,
        }
        if position.takes_carried && position.parent != NONE {
            for carried in 0..self.scratch.carried.len() {
                let (rule, Scalar { cell, holds, class }) = self.scratch.carried[carried];
                self.slot(SlotRole::Carried, rule, 0, Content::Column(holds, class), cell);
            }
        }
        let form = self.form_number(nest, body);
        let Position { parent, depth, index, tail, takes_carried, .. } = position;
        let (head, first_cell) = (self.scratch.canon.range(node), self.first_cell as u32);
        self.rows.rows.push(Row { parent, end: 0, form, first_cell, index, node: node as u32, depth, head, tail });
        let below =
            Position { parent: row as u32, depth: depth + 1, index: NONE, is_entry: false, takes_carried, tail: 0..0 };
        for deferred in first_deferred..self.scratch.deferred.len() {
            let (inner, spot, treatment) = self.scratch.deferred[deferred];
            match treatment {
                Treatment::Shared if inner == node => {
                    self.row(
                        node,
                        spot,
                        treatment,
                        Position { parent: NONE, depth: 0, takes_carried: false, ..below.clone() },
                    )?;
                }
                _ => self.child_rows(inner, spot, treatment, inner == node, below.clone())?,
            }
        }
        self.scratch.deferred.truncate(first_deferred);
        self.rows.rows[row].end = self.rows.rows.len() as u32;
        Ok(())
    }

    fn entry_key(&mut self, entry: NodeId) {
        let tree = self.tree;
        let Scalar { cell, holds, class } =
            self.converter().string(tree.key_range(entry), str::from_utf8(tree.key(entry)).is_err());
        self.slot(SlotRole::EntryKey, 0, 0, Content::Column(holds, class), cell);
        if holds == Holds::Exact {
            let exact = self.converter().written(|out| tree.write_key(entry, out));
            self.rows.cells.push(exact);
        }
    }

    fn members(&mut self, object: NodeId, spot: SpotId, depth: usize) -> Result<()> {
        let tree = self.tree;
        let is_unruled = self.rows.spots.is_unruled(spot);
        for member in tree.children(object) {
            if is_unruled && !tree.kind(member).is_container() {
                let scalar = self.converter().scalar(member);
                self.column(member, depth, scalar);
            } else {
                let spot = self.rows.spots.member(spot, tree.key(member));
                let treatment = self.rows.spots.treatment(spot, tree, member);
                self.value(member, spot, treatment, depth)?;
            }
        }
        Ok(())
    }

    /// Adds the slot of a member, or at depth 0 that of the row's own value.
    fn value(&mut self, node: NodeId, spot: SpotId, treatment: Treatment, depth: usize) -> Result<()> {
        let scalar = match treatment {
            Treatment::Scalar => self.converter().scalar(node),
            Treatment::Json => self.converter().json(node),
            Treatment::Converted(to) => {
                self.converter().converted(node, to).map_err(|error| error.about(self.rows.spots.name(spot)))?
            }
            _ => return self.container(node, spot, treatment, depth),
        };
        self.column(node, depth, scalar);
        Ok(())
    }

    fn container(&mut self, node: NodeId, spot: SpotId, treatment: Treatment, depth: usize) -> Result<()> {
        let source = self.tree.raw_range(node);
        let mut cell = self.converter().borrowed(source);
        let content = match treatment {
            Treatment::Inline => {
                self.slot(SlotRole::Field, node, depth, Content::Inline, cell);
                return self.members(node, spot, depth + 1);
            }
            Treatment::Array => Content::Rows(Nesting::Array, self.rows.spots.inner_nest(spot)),
            Treatment::Map => Content::Rows(Nesting::Map, self.rows.spots.inner_nest(spot)),
            Treatment::Shared if depth == 0 => {
                cell = Cell::NextId;
                Content::Rows(Nesting::Shared, self.rows.spots.shared_nest(spot))
            }
            _ => Content::Rows(Nesting::Object, self.rows.spots[spot].nest),
        };
        self.slot(SlotRole::Field, node, depth, content, cell);
        self.scratch.deferred.push((node, spot, treatment));
        Ok(())
    }

    #[inline]
    fn column(&mut self, node: NodeId, depth: usize, scalar: Scalar) {
        self.slot(SlotRole::Field, node, depth, Content::Column(scalar.holds, scalar.class), scalar.cell);
        if scalar.holds == Holds::Exact {
            let tree = self.tree;
            let exact = self.converter().written(|out| tree.write_compact(node, out));
            self.rows.cells.push(exact);
        }
    }

    #[inline(always)]
    fn slot(&mut self, role: SlotRole, source: usize, depth: usize, content: Content, cell: Cell) {
        let key = if depth > 0 { self.tree.key(source) } else { &[] };
        let (tag, detail) = match content {
            Content::Column(holds, class) => (holds as u32, class as u32),
            Content::Inline => (0x20, Class::Nothing as u32),
            Content::Rows(nesting, nest) => (0x30 | nesting as u32, nest),
        };
        let number = if role == SlotRole::Carried { source } else { key.len() };
        let header = [tag | (role as u32) << 8 | (depth as u32) << 16, detail, number as u32].map(u32::to_le_bytes);
        self.scratch.signature.extend_from_slice(header.as_flattened());
        self.scratch.signature.extend_from_slice(key);
        self.scratch.drafts.push(Draft { role, source, depth, content, cell: self.rows.cells.len() - self.first_cell });
        self.rows.cells.push(cell);
    }

    fn form_number(&mut self, nest: u32, body: Body) -> u32 {
        if let Some(&number) = self.rows.form_numbers.get(self.scratch.signature.as_slice()) {
            return number;
        }
        let mut path = Path::default();
        let slots = self.scratch.drafts.iter().map(|&Draft { role, source, depth, content, cell }| {
            path.steps.truncate(depth.saturating_sub(1));
            path.steps.extend((depth > 0).then(|| Step::Key(self.tree.key(source).to_vec())));
            let path = if role == SlotRole::Carried { &self.rows.spots.plan.rules.carry[source] } else { &path };
            Slot { role, path: path.clone(), content, cell }
        });
        let (form, number) = (Form { nest, body, slots: slots.collect() }, self.rows.forms.len() as u32);
        self.rows.forms.push(form);
        self.rows.form_numbers.insert(self.scratch.signature.as_slice().into(), number);
        number
    }

    /// Makes the rows for a container that is a member of the parent row, or is that row itself.
    fn child_rows(
        &mut self,
        node: NodeId,
        spot: SpotId,
        treatment: Treatment,
        is_parent: bool,
        below: Position,
    ) -> Result<()> {
        let tree = self.tree;
        let start = self.rows.text.len();
        self.rows.text.extend_from_slice(&self.rows.spots[spot].key_list);
        let open_list = start..self.rows.text.len();
        self.rows.text.push(b']');
        let tail = start..self.rows.text.len();
        match treatment {
            Treatment::Array => self.elements(node, spot, Position { tail, ..below }),
            Treatment::Map => tree.children(node).try_for_each(|entry| {
                let start = self.rows.text.len();
                self.rows.text.extend_from_within(open_list.clone());
                self.rows.text.extend((!is_parent).then_some(b','));
                string::write_quoted(tree.key(entry), &mut self.rows.text);
                self.rows.text.push(b']');
                let position = Position { is_entry: true, tail: start..self.rows.text.len(), ..below.clone() };
                let spot = self.rows.spots.entry(spot, tree.key(entry));
                let treatment = self.rows.spots.treatment(spot, tree, entry);
                self.row(entry, spot, treatment, position)
            }),
            _ => self.row(node, spot, treatment, Position { tail, ..below }),
        }
    }

    fn elements(&mut self, array: NodeId, spot: SpotId, position: Position) -> Result<()> {
        let tree = self.tree;
        let spot = self.rows.spots.element(spot);
        let repeats = self.repeats(array);
        for (index, element) in tree.children(array).enumerate() {
            let mut tail = position.tail.clone();
            if let Some(&repeat @ 1..) = repeats.get(index) {
                let start = self.rows.text.len();
                self.rows.text.extend_from_within(tail);
                write_repeat(repeat.into(), &mut self.rows.text);
                tail = start..self.rows.text.len();
            }
            let treatment = self.rows.spots.treatment(spot, tree, element);
            self.row(element, spot, treatment, Position { index: index as u32, tail, ..position })?;
        }
        Ok(())
    }

    /// For each element, the number of equal ones before it. Empty if a short array has no twins.
    fn repeats(&self, array: NodeId) -> Vec<u32> {
        const SHORT: usize = 12;
        let texts = self.tree.children(array).map(|element| &self.rows.canon[self.scratch.canon.range(element)]);
        let mut first: [&[u8]; SHORT] = [&[]; SHORT];
        let is_plain = texts.clone().enumerate().all(|(index, text)| {
            let is_new = index < SHORT && !first[..index].contains(&text);
            first[index % SHORT] = text;
            is_new
        });
        if is_plain {
            return Vec::new();
        }
        let mut counts: HashMap<&[u8], u32> = HashMap::default();
        texts.map(|text| *counts.entry(text).and_modify(|count| *count += 1).or_default()).collect()
    }
}
