//! Gives shapes their numbers, and rows theirs under `--ids integer`. It reads what it needs first, and then never asks.

use std::collections::hash_map::Entry;

use foldhash::HashMap;

use super::encoding::EncodedShape;
use super::streams::{CopyStreams, CopyTarget};
use crate::base::error::Result;
use crate::rows::destructurer::{Batch, RowId, SharedKey};
use crate::schema::plan::{Schema, TableId};
use crate::store::catalog::RootId;
use crate::store::postgres::cells::{write_field, write_integer};
use crate::store::postgres::transaction::PostgresTransaction;
use crate::store::sql::roots::{self, FIRST_USER_NUMBER};

pub struct KnownNumbers {
    root: RootId,
    shapes: HashMap<u128, i64>,
    last_shape: i64,
    /// The shared rows that are there, with their numbers if they have any.
    shared: HashMap<SharedKey, i64>,
    last_row: i64,
}

impl KnownNumbers {
    /// For a write that only removes.
    pub fn none(root: RootId) -> Self {
        Self {
            root,
            shapes: HashMap::default(),
            last_shape: 0,
            shared: HashMap::default(),
            last_row: 0,
        }
    }

    pub fn read(db: &PostgresTransaction, root: RootId, schema: &Schema) -> Result<Self> {
        let mut known = Self::none(root);
        let shapes = db.table("_denest_shapes");
        let sql = format!(
            "SELECT id, hash FROM {shapes} WHERE root = {} UNION ALL SELECT coalesce(max(id), 0), NULL FROM {shapes}",
            root.0
        );
        db.each_row(&sql, |row| {
            match row.get(1)? {
                Some(hash) => _ = known.shapes.insert(u128::from_be_bytes(hash), row.get(0)?),
                None => known.last_shape = row.get(0)?,
            }
            Ok(())
        })?;
        for (id, _) in schema
            .tables
            .iter_enumerated()
            .filter(|(_, table)| table.is_shared())
        {
            known.read_shared(db, schema, id)?;
        }
        if schema.has_integer_ids() {
            // The user may have inserted rows with numbers of their own choice.
            let highest = schema.tables.iter().map(|table| {
                let table = db.table(&table.name);
                format!(
                    "(SELECT max(__id__) FROM {table} WHERE __id__ < {})",
                    FIRST_USER_NUMBER / 2
                )
            });
            let sql = format!(
                "SELECT greatest({}, {})",
                roots::last_row(db)?,
                Vec::from_iter(highest).join(", ")
            );
            known.last_row = db.scalar(&sql)?;
        }
        Ok(known)
    }

    fn read_shared(
        &mut self,
        db: &PostgresTransaction,
        schema: &Schema,
        table: TableId,
    ) -> Result<()> {
        let name = db.table(&schema.tables[table].name);
        let sql = if schema.has_integer_ids() {
            let listed = db.table("_denest_shared");
            format!(
                "SELECT listed.hash, listed.row FROM {listed} AS listed JOIN {name} AS this ON this.__id__ = listed.row
                 WHERE listed.root = {} ORDER BY 2",
                self.root.0
            )
        } else {
            format!(
                "SELECT decode(__id__, 'hex'), 0 FROM {name} WHERE __id__ ~ '^([0-9a-f][0-9a-f])+$'"
            )
        };
        db.each_row(&sql, |row| {
            let mut digest = [0; 32];
            digest
                .iter_mut()
                .zip(row.bytes(0)?)
                .for_each(|(own, &byte)| *own = byte);
            self.shared.insert(SharedKey { table, digest }, row.get(1)?);
            Ok(())
        })
    }

    pub fn shape(
        &mut self,
        table: TableId,
        shape: &EncodedShape,
        streams: &mut CopyStreams,
    ) -> i64 {
        *self.shapes.entry(shape.hash).or_insert_with(|| {
            self.last_shape += 1;
            let out = streams.row(CopyTarget::Shapes, 5);
            for integer in [self.last_shape, self.root.0, table.raw().into()] {
                write_integer(integer, out);
            }
            write_field(&shape.hash.to_be_bytes(), out);
            write_field(shape.json.as_bytes(), out);
            self.last_shape
        })
    }

    /// Gives a shared row the number that its content has, if any.
    pub fn recognise(&self, batch: &Batch, row: RowId) {
        let number = self.shared.get(&SharedKey::of(batch, row));
        batch.set_number(row, number.copied().unwrap_or_default());
    }

    /// Gives a new row its number, unless it has kept one. Returns false for a shared row that is there already.
    #[inline]
    pub fn admit(&mut self, batch: &Batch, row: RowId, streams: &mut CopyStreams) -> bool {
        if batch.row_type(row).is_shared {
            match self.shared.entry(SharedKey::of(batch, row)) {
                Entry::Occupied(known) => {
                    batch.set_number(row, *known.get());
                    return false;
                }
                Entry::Vacant(new) => new.insert(self.last_row + 1),
            };
            if batch.is_numbered {
                batch.set_number(row, 0);
                let out = streams.row(CopyTarget::SharedRows, 3);
                write_integer(self.root.0, out);
                write_integer(self.last_row + 1, out);
                write_field(batch.content_hash(row).bytes(), out);
            }
        }
        if batch.is_numbered && batch.number(row) == 0 {
            self.last_row += 1;
            batch.set_number(row, self.last_row);
        }
        true
    }

    pub fn save(&self, db: &PostgresTransaction) -> Result<()> {
        match self.last_row {
            0 => Ok(()),
            last => roots::save_last_row(db, self.root, last),
        }
    }
}
