//! Gives rows their ids under `--ids integer`. All the tables of a database draw on one counter, which never
//! goes back.

use foldhash::HashMap;

use crate::base::error::Result;
use crate::rows::destructurer::{Batch, RowId, SharedKey};
use crate::schema::plan::Schema;
use crate::store::catalog::RootId;
use crate::store::sql::roots::{self, FIRST_USER_NUMBER};
use crate::store::sqlite::catalog::row_numbers;
use crate::store::sqlite::sql::in_main;
use crate::store::sqlite::transaction::Transaction;

pub struct RowNumbering<'t> {
    db: &'t Transaction<'t>,
    root: RootId,
    /// The last number that this has given.
    last: i64,
    /// The shared rows that the catalog does not list yet.
    new_shared: HashMap<SharedKey, i64>,
}

impl<'t> RowNumbering<'t> {
    pub fn new(db: &'t Transaction<'t>, root: RootId) -> Result<Self> {
        db.caches
            .last_row
            .set(db.caches.last_row.get().max(roots::last_row(db)?));
        Ok(Self {
            db,
            root,
            last: 0,
            new_shared: HashMap::default(),
        })
    }

    /// The user may have inserted rows with numbers of their own choice.
    pub fn pass_user_rows(&self, schema: &Schema) -> Result<()> {
        for table in schema.tables.iter().filter(|table| table.has_integer_ids()) {
            let table = in_main(&table.name);
            let sql = format!("SELECT ifnull(max(__id__), 0) FROM {table} WHERE __id__ < ?");
            let highest: i64 = self.db.one(&sql, [FIRST_USER_NUMBER / 2])?;
            self.db
                .caches
                .last_row
                .set(self.db.caches.last_row.get().max(highest));
        }
        Ok(())
    }

    /// Gives a shared row the number that its content has, if any. The database is asked only if the table has rows.
    pub fn recognise(&self, batch: &Batch, row: RowId, schema: &Schema) -> Result<bool> {
        let key = SharedKey::of(batch, row);
        let table = &schema.tables[key.table];
        let mut number = self.new_shared.get(&key).copied();
        if number.is_none() && table.row_count > 0 {
            number = row_numbers::find_shared(self.db, self.root, table, &key)?;
        }
        batch.set_number(row, number.unwrap_or_default());
        Ok(number.is_some())
    }

    /// Gives a row the next number, unless it has kept one. Returns false for a shared row that is there already.
    #[inline]
    pub fn number(&mut self, batch: &Batch, row: RowId, schema: &Schema) -> Result<bool> {
        if batch.parent(row).is_none() && batch.row_type(row).is_shared {
            if self.recognise(batch, row, schema)? {
                return Ok(false);
            }
            self.new_shared
                .insert(SharedKey::of(batch, row), self.db.caches.last_row.get() + 1);
        }
        if batch.number(row) == 0 {
            self.last = self.db.caches.last_row.get() + 1;
            self.db.caches.last_row.set(self.last);
            batch.set_number(row, self.last);
        }
        Ok(true)
    }

    /// Numbers a batch of new documents.
    pub fn number_all(&mut self, batch: &Batch, schema: &Schema) -> Result<()> {
        let mut next_wanted = RowId::new(0);
        for row in batch.new_rows() {
            if row >= next_wanted && !self.number(batch, row, schema)? {
                next_wanted = batch.end(row);
            }
        }
        Ok(())
    }

    pub fn save(&mut self) -> Result<()> {
        let mut shared = Vec::from_iter(self.new_shared.drain());
        shared.sort_unstable_by_key(|&(_, number)| number);
        for (key, number) in shared {
            row_numbers::add_shared(self.db, self.root, &key, number)?;
        }
        roots::save_last_row(self.db, self.root, self.last)
    }
}
