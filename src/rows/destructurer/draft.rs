//! Finds the type of the row being made. Most rows have one that an earlier row had.

use std::sync::Arc;

use foldhash::HashMap;

use super::batch::Batch;
use super::row_type::{MemberStorage, RowType, RowTypeId, Slot, SlotRole};
use crate::base::error::Result;
use crate::json::Tree;
use crate::rules::{Path, Step};
use crate::schema::plan::{Encoding, KeyId, PathStates, Plan, RowBody, element_keys};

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

/// A row type, with its place in the current batch, if it has one.
type KnownType = (Arc<RowType>, Option<RowTypeId>);

#[derive(Default)]
pub struct RowDraft {
    pub slots: Vec<DraftSlot>,
    table: Option<(KeyId, RowBody)>,
    /// The table and the slots, as bytes that are quick to look up.
    signature: Vec<u8>,
    by_signature: HashMap<Box<[u8]>, KnownType>,
}

impl RowDraft {
    #[inline]
    pub fn begin(&mut self, table: KeyId, body: RowBody) {
        self.table = Some((table, body));
        self.slots.clear();
        self.signature.clear();
        let head = table.raw() << 1 | u32::from(body == RowBody::Object);
        self.signature.extend_from_slice(&head.to_le_bytes());
    }

    #[inline(always)]
    pub fn add(&mut self, tree: &Tree, slot: DraftSlot) {
        let key = if slot.depth > 0 {
            tree.key_range(slot.source)
        } else {
            0..0
        };
        let (tag, detail) = match slot.content {
            MemberStorage::Column(encoding, value_type) => {
                let tag = encoding
                    .tag()
                    .unwrap_or_else(|| self.add_spelling(encoding));
                (tag, value_type.bits())
            }
            MemberStorage::Inline => (0x20, 0),
            MemberStorage::Spread(length) => (0x21, length.into()),
            MemberStorage::List => (0x22, 0),
            MemberStorage::EmptyEntry => (0x23, 0),
            MemberStorage::Rows(nesting, table) => (0x30 | nesting as u32, table.raw()),
        };
        let number = if slot.role == SlotRole::Carried {
            slot.source
        } else {
            key.len()
        };
        let header = [
            tag | (slot.role as u32) << 8 | (slot.depth as u32) << 16,
            detail,
            number as u32,
        ];
        self.signature
            .extend_from_slice(header.map(u32::to_le_bytes).as_flattened());
        tree.copy_text(key, &mut self.signature);
        self.slots.push(slot);
    }

    /// Puts an encoding that has no tag before its slot's header, behind a byte that begins no header.
    #[cold]
    fn add_spelling(&mut self, encoding: Encoding) -> u32 {
        let mut room = [0; 16];
        let bytes = postcard::to_slice(&encoding, &mut room).expect("a spelling is short");
        self.signature.push(0xFF);
        self.signature.extend_from_slice(bytes);
        0x1F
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
        if let Some((row_type, place)) = self.by_signature.get_mut(self.signature.as_slice()) {
            return Ok(*place.get_or_insert_with(|| batch.row_types.push(Arc::clone(row_type))));
        }
        let row_type = Arc::new(self.new_type(tree, plan, states)?);
        let place = batch.row_types.push(Arc::clone(&row_type));
        self.by_signature
            .insert(self.signature.as_slice().into(), (row_type, Some(place)));
        Ok(place)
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
