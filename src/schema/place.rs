//! Finds a place in the tables for every value of a row, growing the schema to fit.

use std::collections::VecDeque;

use rusqlite::types::ValueRef;

use super::{Classes, Column, Link, Namespace, Part, Purpose, Schema, Shape, Table};
use crate::destructure::{Class, Content, Form, Holds, Nest, NestRole, Nesting, Rows, Slot, SlotRole};
use crate::error::Result;
use crate::json::{ROOT, Tree, strict, string};
use crate::rules::{Names, Path};

/// SQLite's limit is 2,000. The rest is room for bookkeeping, and for the user's own columns.
const MOST_COLUMNS: usize = 1980;
/// The promise is 1,000. The rest is room for root tables and for shared rows.
const MOST_TABLES: usize = 980;

/// Where a column of a row gets its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Null,
    Id,
    ParentId,
    Index,
    Cell(usize),
    Shape,
    Exact,
    Spill,
}

/// How the rows of one form are stored.
#[derive(Debug)]
pub struct Placement {
    pub table: usize,
    pub shape: Shape,
    /// The number that the store gives the shape.
    pub shape_id: i64,
    /// By column position. Columns past the end came later, and are NULL.
    pub sources: Vec<Source>,
    /// For each of the form's slots, its column, if it has one.
    pub columns: Vec<Option<usize>>,
    /// For `__exact__`: a column's name as a JSON string, and the cell with its exact text.
    exact: Vec<(String, usize)>,
    spilled: Vec<Slot>,
}

/// The placements of forms, worked out as they are needed. A schema only grows, so they stay right.
#[derive(Default)]
pub struct Placements {
    /// By `Rows::numbering`, the current one first, and then by form.
    numberings: VecDeque<(u64, Vec<Option<Option<Placement>>>)>,
}

impl Placements {
    /// More than the batches that can be on their way at once.
    const MOST_NUMBERINGS: usize = 24;
    const MOST_SLOTS: usize = 100_000;

    /// `None` for rows whose table could not be made: their parent keeps them in `__spill__`.
    #[inline]
    pub fn of(
        &mut self,
        rows: &Rows,
        row: usize,
        place: impl FnOnce(&Form) -> Result<Option<Placement>>,
    ) -> Result<Option<&Placement>> {
        if self.numberings.front().is_none_or(|(numbering, _)| *numbering != rows.numbering()) {
            self.turn_to(rows.numbering());
        }
        let (by_form, form) = (&mut self.numberings[0].1, rows.row(row).form());
        if by_form.len() <= form {
            by_form.resize_with(form + 1, || None);
        }
        Ok(match &mut by_form[form] {
            Some(known) => known,
            unknown => unknown.insert(place(rows.form(form))?),
        }
        .as_ref())
    }

    fn turn_to(&mut self, numbering: u64) {
        let known = self
            .numberings
            .iter()
            .position(|(known, _)| *known == numbering)
            .and_then(|position| self.numberings.remove(position));
        if known.is_none() {
            let placements = self.numberings.iter().flat_map(|(_, by_form)| by_form.iter().flatten().flatten());
            let slots: usize = placements.map(|placement| placement.columns.len() + placement.sources.len()).sum();
            self.numberings.truncate(if slots > Self::MOST_SLOTS { 0 } else { Self::MOST_NUMBERINGS });
        }
        self.numberings.push_front(known.unwrap_or((numbering, Vec::new())));
    }

    /// The placement of a row that `of` has been asked about since it was last given other `Rows`.
    #[inline]
    pub fn get(&self, rows: &Rows, row: usize) -> Option<&Placement> {
        self.numberings.front()?.1.get(rows.row(row).form())?.as_ref()?.as_ref()
    }
}

impl Slot {
    pub fn purpose(&self) -> Purpose {
        match self.role {
            SlotRole::EntryKey => Purpose::Key,
            SlotRole::Carried => Purpose::Carried(self.path.clone()),
            SlotRole::Field if self.path.steps.is_empty() => Purpose::Field(Path::of_keys(["value"])),
            SlotRole::Field => Purpose::Field(self.path.clone()),
        }
    }

    /// Only a member has a key to be spilled under.
    pub(super) fn can_spill(&self) -> bool {
        self.role == SlotRole::Field && !self.path.steps.is_empty()
    }
}

impl Table {
    fn ensure_column(&mut self, purpose: Purpose, class: Class) -> usize {
        let position = self.column(&purpose).unwrap_or_else(|| {
            let name = self.names.claim_column(&purpose);
            self.push_column(Column { name, purpose, classes: Classes::default() })
        });
        let classes = &mut self.columns[position].classes;
        self.revision += u64::from(classes.with(class) != *classes);
        *classes = classes.with(class);
        position
    }

    fn column_for(&mut self, slot: &Slot, class: Class) -> Option<usize> {
        let purpose = slot.purpose();
        if slot.can_spill() && self.column(&purpose).is_none() {
            self.is_full |= self.columns.len() + self.user_columns.len() >= MOST_COLUMNS;
            if self.is_full {
                return None;
            }
        }
        Some(self.ensure_column(purpose, class))
    }
}

impl Schema {
    pub fn with_root_table(root: &str, names: &mut Namespace) -> Self {
        let mut schema = Self::new(root);
        schema.ensure_table(&Nest::root(), Names::default(), names);
        schema
    }

    fn ensure_table(&mut self, nest: &Nest, naming: Names, names: &mut Namespace) -> usize {
        self.table_of(nest).unwrap_or_else(|| {
            let mut table = Table::new(names.claim_table(&self.root, nest, naming), nest.clone());
            let has_parent = matches!(nest.role, NestRole::Child | NestRole::Link);
            let linking = [Purpose::ParentId, Purpose::Index].into_iter().filter(|_| has_parent);
            for purpose in [Purpose::Id, Purpose::Shape].into_iter().chain(linking) {
                table.ensure_column(purpose, Class::Nothing);
            }
            self.push_table(table)
        })
    }

    /// A parent's form must be placed before its children's, since it is what makes their tables.
    pub fn place(&mut self, rows: &Rows, form: &Form, naming: Names, names: &mut Namespace) -> Option<Placement> {
        let nest = rows.nest(form.nest);
        let table =
            if nest.role == NestRole::Root { self.ensure_table(nest, naming, names) } else { self.table_of(nest)? };
        let mut placement = Placement {
            table,
            shape: Shape(form.body, Vec::new()),
            shape_id: 0,
            sources: Vec::new(),
            columns: Vec::new(),
            exact: Vec::new(),
            spilled: Vec::new(),
        };
        for slot in &form.slots {
            let part = match slot.content {
                Content::Inline => Some(Part::Inline(slot.path.clone())),
                Content::Column(holds, class) => self.tables[table].column_for(slot, class).map(|column| {
                    placement.set(column, Source::Cell(slot.cell));
                    if holds == Holds::Exact {
                        placement
                            .exact
                            .push((string::quoted(self.tables[table].columns[column].name.as_bytes()), slot.cell + 1));
                    }
                    Part::Column(holds, column)
                }),
                Content::Rows(nesting, nest) => self.child_table(slot, rows.nest(nest), naming, names).map(|child| {
                    self.add_link(table, Link { path: slot.path.clone(), nesting, table: child });
                    match nesting {
                        Nesting::Shared => placement.set(
                            self.tables[table].ensure_column(Purpose::ChildId, Class::Nothing),
                            Source::Cell(slot.cell),
                        ),
                        Nesting::Map => drop(self.tables[child].ensure_column(Purpose::Key, Class::Text)),
                        _ => {}
                    }
                    Part::Rows(nesting, slot.path.clone(), child)
                }),
            };
            placement.columns.push(if let Some(Part::Column(_, column)) = part { Some(column) } else { None });
            match part {
                Some(part) => placement.shape.1.push(part),
                None => {
                    placement.spilled.push(slot.clone());
                    match placement.shape.1.last_mut() {
                        Some(Part::Spilled(count)) => *count += 1,
                        _ => placement.shape.1.push(Part::Spilled(1)),
                    }
                }
            }
        }
        let table = &mut self.tables[table];
        for (purpose, is_needed) in
            [(Purpose::Exact, !placement.exact.is_empty()), (Purpose::Spill, !placement.spilled.is_empty())]
        {
            if is_needed {
                let source = if purpose == Purpose::Exact { Source::Exact } else { Source::Spill };
                placement.set(table.ensure_column(purpose, Class::Nothing), source);
            }
        }
        for (purpose, source) in [
            (Purpose::Id, Source::Id),
            (Purpose::ParentId, Source::ParentId),
            (Purpose::Index, Source::Index),
            (Purpose::Shape, Source::Shape),
        ] {
            if let Some(column) = table.column(&purpose) {
                placement.set(column, source);
            }
        }
        Some(placement)
    }

    fn child_table(&mut self, slot: &Slot, nest: &Nest, naming: Names, names: &mut Namespace) -> Option<usize> {
        if slot.can_spill() && self.table_of(nest).is_none() {
            self.is_full |= names.table_count >= MOST_TABLES;
            if self.is_full {
                return None;
            }
        }
        Some(self.ensure_table(nest, naming, names))
    }
}

impl Placement {
    fn set(&mut self, column: usize, source: Source) {
        self.sources.resize(self.sources.len().max(column + 1), Source::Null);
        self.sources[column] = source;
    }

    /// Whether some of the row's values are texts that `composed` must make.
    pub fn needs_composing(&self) -> bool {
        !self.exact.is_empty() || !self.spilled.is_empty()
    }

    /// The row's `__exact__` and `__spill__`.
    pub fn composed(&self, rows: &Rows, row: usize) -> [Vec<u8>; 2] {
        let (mut exact, mut spill, mut tree) = (Vec::new(), Vec::new(), Tree::default());
        let text = |cell: usize| rows.cell(row, cell).as_bytes().unwrap_or_default();
        let begin_member = |out: &mut Vec<u8>, name: &str| {
            out.push(if out.is_empty() { b'{' } else { b',' });
            out.extend_from_slice(name.as_bytes());
            out.push(b':');
        };
        for (name, cell) in &self.exact {
            begin_member(&mut exact, name);
            exact.extend_from_slice(text(*cell));
        }
        for slot in &self.spilled {
            begin_member(&mut spill, &string::quoted(slot.path.to_string().as_bytes()));
            match slot.content {
                Content::Column(Holds::Exact, _) => spill.extend_from_slice(text(slot.cell + 1)),
                Content::Column(holds, _) => holds.write(rows.cell(row, slot.cell), &mut spill),
                _ if tree.parse(text(slot.cell)).is_ok() => tree.write_compact(ROOT, &mut spill),
                _ => spill.extend_from_slice(text(slot.cell)),
            }
        }
        [exact, spill].map(|mut text| {
            text.extend((!text.is_empty()).then_some(b'}'));
            strict::encode(&text).into_owned()
        })
    }

    /// The value of one column of a row. `composed` is what the method of that name gave.
    #[inline(always)]
    pub fn value<'a>(&self, column: usize, rows: &'a Rows, row: usize, composed: &'a [Vec<u8>; 2]) -> ValueRef<'a> {
        match self.sources.get(column).copied().unwrap_or(Source::Null) {
            Source::Null => ValueRef::Null,
            Source::Cell(cell) => rows.cell(row, cell),
            Source::Id => ValueRef::Text(rows.id(row)),
            Source::ParentId => rows.row(row).parent().map_or(ValueRef::Null, |parent| ValueRef::Text(rows.id(parent))),
            Source::Index => rows.row(row).index().map_or(ValueRef::Null, |index| ValueRef::Integer(index.into())),
            Source::Shape => ValueRef::Integer(self.shape_id),
            Source::Exact => ValueRef::Text(&composed[0]),
            Source::Spill => ValueRef::Text(&composed[1]),
        }
    }
}
