//! The cells of `__exact__` and `__spill__`, which keep what a row's columns cannot.

use super::batch::Batch;
use super::draft::DraftSlot;
use super::row_type::{MemberStorage, RowTypeId, SlotRole};
use crate::json::{Tree, strict, string};
use crate::schema::plan::{Encoding, StoredScalar};

/// Adds them to the row being made, whose cells start at `first_cell`.
#[cold]
pub fn add_json_cells(
    tree: &Tree,
    slots: &[DraftSlot],
    row_type: RowTypeId,
    first_cell: usize,
    batch: &mut Batch,
) {
    let add_member = |name: &str, position: usize, object: &mut Vec<u8>| {
        object.push(if object.is_empty() { b'{' } else { b',' });
        object.extend_from_slice(name.as_bytes());
        object.push(b':');
        let slot = &slots[position];
        match slot.content {
            MemberStorage::Column(encoding, _) if encoding != Encoding::Exact => {
                encoding.write(
                    batch.cells[first_cell + position].value(&batch.text),
                    object,
                );
            }
            _ if slot.role == SlotRole::EntryKey => tree.write_key(slot.source, object),
            _ => tree.write_compact(slot.source, object),
        }
    };
    let row_type = &batch.row_types[row_type];
    let mut exact = Vec::new();
    for (position, name) in &row_type.exact {
        add_member(name, *position, &mut exact);
    }
    let mut spill = Vec::new();
    for &position in &row_type.spilled {
        let name = string::quoted(row_type.slots[position].path.to_string().as_bytes());
        add_member(&name, position, &mut spill);
    }
    for mut object in [exact, spill] {
        if !object.is_empty() {
            object.push(b'}');
            let start = batch.text.len();
            batch.text.extend_from_slice(&strict::encode(&object));
            batch
                .cells
                .push(StoredScalar::text(start..batch.text.len()));
        }
    }
}
