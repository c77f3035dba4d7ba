//! What rows have in common: their table, their shape, and which of their values goes in which column.

use std::sync::OnceLock;

use index_vec::{IndexSlice, define_index_type};

use crate::base::error::{Error, Result};
use crate::json::string;
use crate::rules::Path;
use crate::schema::plan::{
    ColumnId, ColumnRole, Encoding, KeyId, Nesting, Part, PathStates, Plan, ROOT_TABLE, RowBody,
    Shape, Table, TableId, TimeKind, ValueType,
};

define_index_type! {
    /// A row type's position in its batch.
    pub struct RowTypeId = u32;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SlotRole {
    /// A member of the object, or with an empty path the row's own value.
    Field,
    /// A map entry's key.
    EntryKey,
    Carried,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemberStorage {
    Column(Encoding, ValueType),
    /// A flattened object, whose members follow as slots.
    Inline,
    /// A short array, whose elements follow as so many slots.
    Spread(u8),
    /// An array whose one element follows.
    List,
    /// An empty list in the map of lists before it.
    EmptyEntry,
    Rows(Nesting, KeyId),
}

/// One value of a row, before it has a place.
#[derive(Clone, Debug)]
pub struct Slot {
    pub role: SlotRole,
    pub path: Path,
    pub content: MemberStorage,
}

/// Where a column of a row gets its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnSource {
    Id,
    ParentId,
    ParentTable,
    Index,
    /// The number that the destination gives the shape.
    Shape,
    /// The row's cell at this position. There is one for each slot, then `__exact__`, `__spill__` and the
    /// lineage if it has them.
    Cell(u32),
}

/// What a destination has worked out for the rows of one type.
#[derive(Debug)]
pub struct Placement {
    pub shape_number: i64,
    /// Each source with its column's position in the destination's table, in that order.
    pub sources: Vec<(usize, ColumnSource)>,
}

#[derive(Debug)]
pub struct RowType {
    pub table: TableId,
    pub(super) table_name: String,
    /// Whether its table is that of a shared object.
    pub is_shared: bool,
    /// Whether the plan's projection lacks its table, so that its rows are only numbered and counted.
    pub is_left_out: bool,
    pub shape: Shape,
    /// The columns that can be other than NULL, in the order of the document.
    pub sources: Vec<(ColumnId, ColumnSource)>,
    /// Set once the destination has met the type. The shredder that made it uses it for later batches too.
    pub placement: OnceLock<Placement>,
    pub(crate) slots: Vec<Slot>,
    /// The slots that go into `__exact__`, each with its column's name as a JSON string.
    pub(super) exact: Vec<(usize, String)>,
    /// The slots that go into `__spill__`, in order.
    pub(super) spilled: Vec<usize>,
    /// The cell of `__loaded_at__`.
    loaded_at: Option<u32>,
}

/// The plan was extended by a survey of these very documents, or they have changed since.
pub(super) fn unplanned(what: impl std::fmt::Display) -> Error {
    Error::input(format!("the plan has no place for {what}"))
}

/// A declared type would convert a value that it was not chosen for. Stored values are what they are.
fn check_type(plan: &Plan, table: &Table, column: ColumnId, value_type: ValueType) -> Result<()> {
    let column = &table.columns[column];
    if plan.stored_under.is_none()
        && column.types.with(value_type).declared() != column.types.declared()
    {
        return Err(unplanned(format!(
            "a value of another type in {}.{}",
            table.name, column.name
        )));
    }
    Ok(())
}

impl RowType {
    pub fn new(
        plan: &Plan,
        states: &PathStates,
        key: KeyId,
        body: RowBody,
        slots: Vec<Slot>,
    ) -> Result<Self> {
        let schema = &plan.schema;
        let table_id = schema
            .table_of(states.table_key(key))
            .ok_or_else(|| unplanned("a nested value"))?;
        let table = &schema.tables[table_id];
        let mut row_type = Self {
            table: table_id,
            table_name: table.name.clone(),
            is_shared: table.is_shared(),
            is_left_out: plan
                .projection
                .as_ref()
                .is_some_and(|own| !own.has_name(&table.name)),
            shape: Shape(body, Vec::new()),
            sources: Vec::new(),
            placement: OnceLock::new(),
            slots: Vec::new(),
            exact: Vec::new(),
            spilled: Vec::new(),
            loaded_at: None,
        };
        let mut waiting = slots.iter().enumerate();
        while let Some((position, slot)) = waiting.next() {
            let can_spill = slot.role == SlotRole::Field && !slot.path.steps.is_empty();
            let no_place = || unplanned(format!("{}.{}", table.name, slot.path));
            let path = || slot.path.clone();
            match slot.content {
                MemberStorage::Inline => row_type.shape.1.push(Part::Inline(path())),
                MemberStorage::List => row_type.shape.1.push(Part::List { list: path() }),
                MemberStorage::EmptyEntry => {
                    // A map spills whole.
                    if !matches!(row_type.shape.1.last(), Some(Part::Spilled(_))) {
                        row_type.shape.1.push(Part::EmptyEntry { empty: path() });
                    }
                }
                MemberStorage::Spread(length) => {
                    let length = usize::from(length);
                    let has_column = |element| table.column(&column_role(element)).is_some();
                    if slots[position + 1..][..length].iter().all(has_column) {
                        row_type.shape.1.push(Part::Spread {
                            keys: path(),
                            length,
                        });
                    } else if can_spill && table.is_full {
                        // It spills whole, so its elements need no place.
                        waiting.nth(length - 1);
                        row_type.spill(position);
                    } else {
                        return Err(no_place());
                    }
                }
                MemberStorage::Column(encoding, value_type) => {
                    match table.column(&column_role(slot)) {
                        Some(column) => {
                            check_type(plan, table, column, value_type)?;
                            row_type.add_column(table, column, position, encoding);
                        }
                        None if can_spill && table.is_full => row_type.spill(position),
                        None => return Err(no_place()),
                    }
                }
                MemberStorage::Rows(nesting, child) => {
                    match schema.table_of(states.table_key(child)) {
                        Some(child) if table.has_link(&slot.path, nesting, child) => {
                            if nesting == Nesting::Shared {
                                let cell = ColumnSource::Cell(position as u32);
                                row_type.add_source(table, &ColumnRole::ChildId, cell)?;
                            }
                            row_type.shape.1.push(Part::Rows(nesting, path(), child));
                        }
                        None if can_spill && schema.is_full => row_type.spill(position),
                        _ => return Err(no_place()),
                    }
                }
            }
        }
        row_type.slots = slots;
        row_type.add_bookkeeping(table, plan.rules.lineage && table_id == ROOT_TABLE)?;
        Ok(row_type)
    }

    fn add_column(&mut self, table: &Table, column: ColumnId, slot: usize, encoding: Encoding) {
        self.shape.1.push(Part::Column(encoding, column));
        self.sources.push((column, ColumnSource::Cell(slot as u32)));
        if encoding == Encoding::Exact {
            let name = string::quoted(table.columns[column].name.as_bytes());
            self.exact.push((slot, name));
        }
    }

    fn spill(&mut self, slot: usize) {
        // The element of a flattened list spills with its brackets.
        let list = self
            .shape
            .1
            .pop_if(|part| matches!(part, Part::List { .. }));
        self.spilled.push(slot - usize::from(list.is_some()));
        match self.shape.1.last_mut() {
            Some(Part::Spilled(count)) => *count += 1,
            _ => self.shape.1.push(Part::Spilled(1)),
        }
    }

    fn add_source(&mut self, table: &Table, role: &ColumnRole, source: ColumnSource) -> Result<()> {
        let column = table
            .column(role)
            .ok_or_else(|| unplanned(format!("the {role:?} column of {}", table.name)))?;
        self.sources.push((column, source));
        Ok(())
    }

    fn add_bookkeeping(&mut self, table: &Table, has_lineage: bool) -> Result<()> {
        let mut next_cell = self.slots.len() as u32;
        if !self.exact.is_empty() {
            self.add_source(table, &ColumnRole::Exact, ColumnSource::Cell(next_cell))?;
            next_cell += 1;
        }
        if !self.spilled.is_empty() {
            self.add_source(table, &ColumnRole::Spill, ColumnSource::Cell(next_cell))?;
            next_cell += 1;
        }
        if has_lineage {
            for ((role, _), cell) in ColumnRole::LINEAGE.iter().zip(next_cell..) {
                self.add_source(table, role, ColumnSource::Cell(cell))?;
                if *role == ColumnRole::LoadedAt {
                    self.loaded_at = Some(cell);
                }
            }
        }
        self.add_source(table, &ColumnRole::Id, ColumnSource::Id)?;
        self.add_source(table, &ColumnRole::Shape, ColumnSource::Shape)?;
        if table.key.has_parent() {
            self.add_source(table, &ColumnRole::ParentId, ColumnSource::ParentId)?;
            self.add_source(table, &ColumnRole::Index, ColumnSource::Index)?;
        }
        if let Some(column) = table.column(&ColumnRole::ParentTable) {
            self.sources.push((column, ColumnSource::ParentTable));
        }
        Ok(())
    }

    /// The placement in a table that has its columns at these positions.
    pub fn place(
        &self,
        positions: &IndexSlice<ColumnId, [usize]>,
        number_shape: impl FnOnce(&Self) -> Result<i64>,
    ) -> Result<&Placement> {
        if let Some(placement) = self.placement.get() {
            return Ok(placement);
        }
        let shape_number = number_shape(self)?;
        let mut sources: Vec<_> = self
            .sources
            .iter()
            .map(|&(column, source)| (positions[column], source))
            .collect();
        sources.sort_unstable_by_key(|&(position, _)| position);
        Ok(self.placement.get_or_init(|| Placement {
            shape_number,
            sources,
        }))
    }

    /// Where a column gets its value; `None` if it is NULL.
    pub fn source_of(&self, column: ColumnId) -> Option<ColumnSource> {
        self.sources
            .iter()
            .find(|&&(known, _)| known == column)
            .map(|&(_, source)| source)
    }

    /// How the value of a cell is encoded, and its type, unless it is plain bookkeeping.
    pub fn column_content(&self, cell: u32) -> Option<(Encoding, ValueType)> {
        let Some(slot) = self.slots.get(cell as usize) else {
            let time = (Encoding::Text, ValueType::Time(TimeKind::Utc));
            return (self.loaded_at == Some(cell)).then_some(time);
        };
        match slot.content {
            MemberStorage::Column(encoding, value_type) => Some((encoding, value_type)),
            _ => None,
        }
    }
}

fn column_role(slot: &Slot) -> ColumnRole {
    match slot.role {
        SlotRole::EntryKey => ColumnRole::Key,
        SlotRole::Carried => ColumnRole::Carried(slot.path.clone()),
        SlotRole::Field => ColumnRole::field(&slot.path),
    }
}
