//! Finds the type of the row being made. Most rows have one that an earlier row had.

use std::ops::Range;
use std::sync::Arc;

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::batch::Batch;
use super::row_type::{MemberStorage, RowType, RowTypeId, Slot, SlotRole};
use crate::base::error::Result;
use crate::base::value::is_same;
use crate::json::Tree;
use crate::rules::{Path, Step};
use crate::schema::plan::{KeyId, PathStates, Plan, RowBody, element_keys};

/// One value of the row being made. It becomes a `Slot` only if the row's type is new.
#[derive(Clone, Copy)]
pub struct DraftSlot {
    pub role: SlotRole,
    /// The value's node, or the number of a carry rule.
    pub source: usize,
    /// How many keys lead to it from the row.
    pub depth: usize,
    pub content: MemberStorage,
}

impl DraftSlot {
    /// All but its key and its spelling, and where that key is.
    #[inline(always)]
    fn header(&self, tree: &Tree) -> (SlotHeader, Range<usize>) {
        let key = if self.depth > 0 {
            tree.key_range(self.source)
        } else {
            0..0
        };
        let (tag, detail) = match self.content {
            MemberStorage::Column(encoding, value_type) => {
                (encoding.tag().unwrap_or(SPELLED), value_type.bits())
            }
            MemberStorage::Inline => (0x20, 0),
            MemberStorage::Spread(length) => (0x21, length.into()),
            MemberStorage::List => (0x22, 0),
            MemberStorage::EmptyEntry => (0x23, 0),
            MemberStorage::Rows(nesting, table) => (0x30 | nesting as u32, table.raw()),
        };
        let number = if self.role == SlotRole::Carried {
            self.source
        } else {
            key.len()
        };
        let kind = tag | (self.role as u32) << 8 | (self.depth as u32) << 16;
        ([kind, detail, number as u32], key)
    }
}

type SlotHeader = [u32; 3];

/// The tag of an encoding that has a spelling, which then follows the slot's header.
const SPELLED: u32 = 0x1F;

#[inline(always)]
fn is_spelled(header: SlotHeader) -> bool {
    header[0] & 0xFF == SPELLED
}

/// A row type, with its place in the current batch, if it has one.
type KnownType = (Arc<RowType>, Option<RowTypeId>);

#[derive(Default)]
pub struct RowDraft {
    pub slots: Vec<DraftSlot>,
    table: Option<(KeyId, RowBody)>,
    /// The table and the slots, as bytes that are quick to look up.
    signature: Vec<u8>,
    by_signature: IndexMap<Box<[u8]>, KnownType, RandomState>,
    /// For each `table_number`, where the type of its last row is among those.
    last_types: Vec<usize>,
}

impl RowDraft {
    #[inline]
    pub fn begin(&mut self, table: KeyId, body: RowBody) {
        self.table = Some((table, body));
        self.slots.clear();
    }

    #[inline]
    fn table_number(&self) -> u32 {
        let (table, body) = self.table.expect("a row has been begun");
        table.raw() << 1 | u32::from(body == RowBody::Object)
    }

    /// The row's type, which the batch is given if it lacks it.
    #[inline]
    pub fn finish(
        &mut self,
        tree: &Tree,
        plan: &Plan,
        states: &PathStates,
        batch: &mut Batch,
    ) -> Result<RowTypeId> {
        let last = self.last_types.get(self.table_number() as usize);
        let known = match last.filter(|&&last| self.has_type(last, tree)) {
            Some(&last) => last,
            None => self.look_up(tree, plan, states)?,
        };
        let (row_type, place) = &mut self.by_signature[known];
        Ok(*place.get_or_insert_with(|| batch.row_types.push(Arc::clone(row_type))))
    }

    /// Comparing is quicker than writing a signature and hashing it. It fails for a slot with a spelling.
    #[inline(always)]
    fn has_type(&self, known: usize, tree: &Tree) -> bool {
        let Some((signature, _)) = self.by_signature.get_index(known) else {
            return false;
        };
        let mut rest = &signature[size_of::<u32>()..];
        for slot in &self.slots {
            let (header, key) = slot.header(tree);
            let Some(own) = rest.split_off(..size_of::<SlotHeader>() + key.len()) else {
                return false;
            };
            let (own_header, own_key) = own.split_at(size_of::<SlotHeader>());
            let words = own_header.as_chunks().0.iter().zip(header);
            let differing_bits = words.fold(0, |bits, (own, word)| {
                bits | (u32::from_le_bytes(*own) ^ word)
            });
            if differing_bits != 0 || is_spelled(header) || !is_same(own_key, &tree.text()[key]) {
                return false;
            }
        }
        rest.is_empty()
    }

    #[inline(never)]
    fn look_up(&mut self, tree: &Tree, plan: &Plan, states: &PathStates) -> Result<usize> {
        self.write_signature(tree);
        let known = match self.by_signature.get_index_of(self.signature.as_slice()) {
            Some(known) => known,
            None => {
                let new = (Arc::new(self.new_type(tree, plan, states)?), None);
                let signature = self.signature.as_slice().into();
                self.by_signature.insert_full(signature, new).0
            }
        };
        let table = self.table_number() as usize;
        let length = self.last_types.len().max(table + 1);
        self.last_types.resize(length, usize::MAX);
        self.last_types[table] = known;
        Ok(known)
    }

    fn write_signature(&mut self, tree: &Tree) {
        self.signature.clear();
        self.signature.extend(self.table_number().to_le_bytes());
        for slot in &self.slots {
            let (header, key) = slot.header(tree);
            self.signature
                .extend_from_slice(header.map(u32::to_le_bytes).as_flattened());
            if is_spelled(header)
                && let MemberStorage::Column(encoding, _) = slot.content
            {
                let mut room = [0; 16];
                postcard::to_slice(&encoding, &mut room).expect("a spelling is short");
                self.signature.extend_from_slice(&room);
            }
            tree.copy_text(key, &mut self.signature);
        }
    }

    #[cold]
    fn new_type(&self, tree: &Tree, plan: &Plan, states: &PathStates) -> Result<RowType> {
        let mut keys = Path::default();
        let mut slots: Vec<Slot> = Vec::new();
        let mut elements = 0..0;
        for slot in &self.slots {
            let path = if let Some(position) = elements.next() {
                element_keys(&keys, position)
            } else if slot.role == SlotRole::Carried {
                plan.rules.carry[slot.source].clone()
            } else {
                if let MemberStorage::Spread(length) = slot.content {
                    elements = 0..length.into();
                }
                // The element of a flattened list has the keys of that.
                if slots
                    .last()
                    .is_none_or(|last| last.content != MemberStorage::List)
                {
                    keys.steps.truncate(slot.depth.saturating_sub(1));
                    if slot.depth > 0 {
                        keys.steps.push(Step::Key(tree.key(slot.source).to_vec()));
                    }
                }
                keys.clone()
            };
            slots.push(Slot {
                role: slot.role,
                path,
                content: slot.content,
            });
        }
        let (table, body) = self.table.expect("a row has been begun");
        RowType::new(plan, states, table, body, slots)
    }

    /// Returns how many types and slots are kept for the next batch.
    pub fn end_batch(&mut self) -> usize {
        let mut kept = 0;
        for (row_type, place) in self.by_signature.values_mut() {
            kept += row_type.slots.len() + 1;
            *place = None;
        }
        kept
    }
}
