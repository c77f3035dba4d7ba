//! Writes a map from its rows. Each is an entry, or under `--map-of-lists` an element of an entry's list.

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::document::{Assembler, Current};
use super::layout::{Piece, write_member};
use super::stored_id::StoredId;
use super::stored_row::StoredRow;
use crate::base::error::Result;
use crate::schema::plan::TableId;

/// The entry whose elements are being written.
struct OpenList {
    key: Vec<u8>,
    length: i64,
}

impl Assembler<'_> {
    /// `empty_lists` are the entries that have no row.
    pub(super) fn write_map(
        &mut self,
        holder: &Current,
        table: TableId,
        empty_lists: &[Piece],
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let mut children = self.children_of(holder, table)?;
        if let Some(rows) = &mut children {
            *rows = self.in_lists(table, rows.collect())?.into_iter();
        }
        let mut open: Option<OpenList> = None;
        out.push(b'{');
        for list in empty_lists {
            write_member(&list.key, out);
            out.extend_from_slice(b"[]");
        }
        while let Some(row) = self.next_child(holder, table, &mut children)? {
            let index = self.index_of(table, &row);
            let key = index.map(|_| self.key_of(table, &row)).transpose()?;
            if open
                .take_if(|list| Some(&list.key) != key.as_ref())
                .is_some()
            {
                out.push(b']');
            }
            write_member(b",", out);
            if let Some(key) = key {
                let list = open.get_or_insert_with(|| {
                    out.extend_from_slice(&key);
                    out.extend_from_slice(b":[");
                    OpenList { key, length: 0 }
                });
                if index != Some(list.length) {
                    let parent = StoredId::from(self.id_of(holder));
                    let gap = format!("an element under {parent} is missing or out of place");
                    self.gaps.push((table, gap));
                }
                list.length = index.unwrap_or_default().saturating_add(1);
            }
            self.write_row(table, &row, holder.depth + 1, out)?;
        }
        out.extend(open.map(|_| b']'));
        out.push(b'}');
        Ok(())
    }

    /// Puts the elements of each list together, where the first of them is. The rows are sorted by their index.
    fn in_lists(&mut self, table: TableId, rows: Vec<StoredRow>) -> Result<Vec<StoredRow>> {
        if rows.iter().all(|row| self.index_of(table, row).is_none()) {
            return Ok(rows);
        }
        let mut lists: IndexMap<Vec<u8>, Vec<StoredRow>, RandomState> = IndexMap::default();
        for row in rows {
            let key = self.key_of(table, &row)?;
            lists.entry(key).or_default().push(row);
        }
        Ok(lists.into_values().flatten().collect())
    }

    /// A row's key as a JSON string. Its column alone would not tell two lone surrogates apart.
    fn key_of(&mut self, table: TableId, row: &StoredRow) -> Result<Vec<u8>> {
        let Some(layout) = self.layout(table, row)?.filter(|layout| layout.is_entry) else {
            return Ok(b"\"\"".to_vec());
        };
        let mut key = Vec::new();
        let mut current = self.current(table, row, 0);
        self.write_piece(&mut current, &layout.pieces[0], &mut key)?;
        Ok(key)
    }
}
