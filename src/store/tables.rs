//! The data tables of one root, open for writing. New rows are queued, then inserted table by table.

use foldhash::HashSet;
use rusqlite::types::ValueRef;

use super::alterations::Alterations;
use super::indexes::{self, IndexNames};
use super::presorted::Gathered;
use super::{Root, Store, in_main, quote_all};
use crate::destructure::Rows;
use crate::error::{Error, ErrorKind, Result};
use crate::rules::Names;
use crate::schema::{Placement, Placements, ROWID, Schema};

#[derive(Default)]
pub(super) struct TableState {
    /// The revision of the schema's table that the database has.
    defined: Option<u64>,
    pub indexes: IndexNames,
    pub has_triggers: bool,
    pub alterations: Alterations,
    /// The schema's columns in the table's order, in which SQLite takes them without moving each.
    order: Vec<usize>,
    pub gathered: Option<Gathered>,
    pub was_gathered: bool,
    queue: Vec<usize>,
    /// The shared rows among the queued ones.
    queued_shared: HashSet<Box<[u8]>>,
}

pub struct Tables<'s> {
    pub(super) store: &'s Store<'s>,
    pub(super) root: i64,
    pub naming: Names,
    pub schema: Schema,
    /// As the catalog has it.
    pub saved: Schema,
    pub(super) states: Vec<TableState>,
    pub(super) placements: Placements,
    needs_defining: bool,
    pub(super) is_indexed: bool,
    pub(super) was_suspended: bool,
    /// Rows went by their place, which misses any that the user hung below them.
    pub(super) may_have_orphans: bool,
    /// Shared rows that have lost a link, and may have lost their last.
    pub(super) unlinked: Vec<(usize, String)>,
    /// The user had dropped a table or a column, which is now back, empty.
    pub was_restored: bool,
}

impl<'s> Tables<'s> {
    pub fn open(store: &'s Store<'s>, root: &Root) -> Result<Self> {
        let saved = store.schema(root)?;
        let (mut schema, objects, naming) = (saved.clone(), store.objects()?, root.rules.names.unwrap_or_default());
        let mut states = Vec::new();
        let mut was_restored = false;
        for table in &mut schema.tables {
            let mut state = TableState::default();
            match objects.our_table(&table.name) {
                Some(sql) => {
                    was_restored |= sql.lacks_columns(table);
                    sql.user_columns(table).into_iter().for_each(|(name, _)| table.push_user_column(name));
                    if table.user_columns.iter().any(|name| name.eq_ignore_ascii_case(ROWID)) {
                        return Err(Error::database(format!("your column {ROWID} hides the rowid of {}", table.name))
                            .hint("rename it"));
                    }
                    state.alterations = store.alterations(table, &sql)?;
                    state.alterations.refuse_conversions(table)?;
                    state.indexes = indexes::existing(&objects, table);
                    state.has_triggers = objects.on(&table.name).iter().any(|object| object.kind == "trigger");
                    (state.defined, state.order) = (Some(table.revision), sql.order(table));
                }
                None => {
                    (was_restored, table.row_count) = (true, 0);
                    if !objects.on(&table.name).is_empty() {
                        table.name = store.names.borrow_mut().claim_table(&root.name, &table.nest, naming);
                    }
                }
            }
            states.push(state);
        }
        if was_restored {
            states.iter_mut().for_each(|state| state.defined = None);
        }
        if schema.tables.is_empty() {
            schema = Schema::with_root_table(&root.name, &mut store.names.borrow_mut());
        }
        let (placements, unlinked) = (Placements::default(), Vec::new());
        let mut tables = Self {
            store,
            root: root.id,
            naming,
            schema,
            saved,
            states,
            placements,
            needs_defining: true,
            is_indexed: false,
            was_suspended: false,
            may_have_orphans: false,
            unlinked,
            was_restored,
        };
        // A new root table waits for its first rows, so that its bookkeeping columns come last.
        if !tables.saved.tables.is_empty() {
            tables.define()?;
            tables.ensure_indexes()?;
        }
        Ok(tables)
    }

    /// Finds a row's place, growing the schema. `None` if its parent keeps it in `__spill__`.
    #[inline]
    pub(super) fn place(&mut self, rows: &Rows, row: usize) -> Result<Option<usize>> {
        let placement = self.placements.of(rows, row, |form| {
            let mut placed = self.schema.place(rows, form, self.naming, &mut self.store.names.borrow_mut());
            self.states.resize_with(self.schema.tables.len(), TableState::default);
            self.needs_defining = true;
            if let Some(placement) = &mut placed {
                placement.shape_id = self.store.shape_id(self.root, placement.table, &placement.shape)?;
            }
            Ok(placed)
        })?;
        Ok(placement.map(|placement| placement.table))
    }

    /// Makes the tables and columns for a document's rows, and counts the rows that are its own.
    pub fn place_all(&mut self, rows: &Rows, root: usize) -> Result<u64> {
        self.visit(rows, root, false)
    }

    /// Like `place_all`, and queues the rows, but for shared ones that are there already.
    /// What is queued must be flushed before other `Rows` are given.
    pub fn add(&mut self, rows: &Rows, top: usize) -> Result<u64> {
        self.visit(rows, top, true)
    }

    #[inline(always)]
    fn visit(&mut self, rows: &Rows, top: usize, is_queuing: bool) -> Result<u64> {
        let (mut row, mut count, mut shared_until) = (top, 0, 0);
        while row < rows.row(top).end() {
            match self.place(rows, row)? {
                Some(table) if !is_queuing || self.queue(table, rows, row)? => {
                    if self.schema.tables[table].is_shared() {
                        shared_until = shared_until.max(rows.row(row).end());
                    }
                    count += u64::from(row >= shared_until);
                    row += 1;
                }
                _ => row = rows.row(row).end(),
            }
        }
        Ok(count)
    }

    /// Returns false for a shared row that is there already.
    #[inline]
    pub(super) fn queue(&mut self, table: usize, rows: &Rows, row: usize) -> Result<bool> {
        if self.schema.tables[table].is_shared() {
            let is_stored = self.states[table].defined.is_some() && self.has_row(table, rows.id(row))?;
            if is_stored || !self.states[table].queued_shared.insert(rows.id(row).into()) {
                return Ok(false);
            }
        }
        self.states[table].queue.push(row);
        Ok(true)
    }

    fn has_row(&self, table: usize, id: &[u8]) -> Result<bool> {
        let sql =
            format!("SELECT EXISTS (SELECT 1 FROM {} WHERE \"__id__\" = ?)", in_main(&self.schema.tables[table].name));
        self.store.one(&sql, [ValueRef::Text(id)])
    }

    /// Brings the database's tables up to the schema.
    pub fn define(&mut self) -> Result<()> {
        if !std::mem::take(&mut self.needs_defining) {
            return Ok(());
        }
        self.states.resize_with(self.schema.tables.len(), TableState::default);
        let is_stale = |&table: &usize| self.states[table].defined != Some(self.schema.tables[table].revision);
        let stale: Vec<usize> = (0..self.states.len()).filter(is_stale).collect();
        if stale.is_empty() {
            return Ok(());
        }
        let altered: Vec<_> = stale.iter().map(|&table| (table, &self.states[table].alterations)).collect();
        let orders = self.store.define_tables(self.root, &self.schema, &altered)?;
        self.is_indexed = false;
        for (table, order) in stale.into_iter().zip(orders) {
            self.states[table].order = order;
            self.states[table].defined = Some(self.schema.tables[table].revision);
            // Every shared row is looked up before it is written.
            if self.schema.tables[table].is_shared() && self.states[table].indexes[0].is_none() {
                self.create_indexes(table, &[0])?;
            }
        }
        Ok(())
    }

    /// Inserts the queued rows.
    pub fn flush(&mut self, rows: &Rows) -> Result<()> {
        if self.states.iter().any(|state| !state.queue.is_empty()) {
            self.define()?;
        }
        for table in 0..self.states.len() {
            let mut queue = std::mem::take(&mut self.states[table].queue);
            // In slices, so that one huge document can be interrupted.
            for part in queue.chunks(1 << 16) {
                self.store.monitor.check()?;
                self.insert(table, rows, part).map_err(explain_conflict)?;
            }
            self.schema.tables[table].row_count += queue.len() as i64;
            self.gather_ids(table, rows, &queue)?;
            queue.clear();
            self.states[table].queue = queue;
            self.states[table].queued_shared.clear();
        }
        self.remove_unlinked()
    }

    fn insert(&self, number: usize, rows: &Rows, queue: &[usize]) -> Result<()> {
        let (table, order) = (&self.schema.tables[number], &self.states[number].order);
        let mut placed: Vec<(usize, &Placement)> = Vec::with_capacity(queue.len());
        for &row in queue {
            let placement = self.placements.get(rows, row).ok_or_else(|| Error::internal("a row has no table"))?;
            self.states[number].alterations.refuse_null(table, |column| {
                placement.value(column, rows, row, &Default::default()) == ValueRef::Null
            })?;
            placed.push((row, placement));
        }
        let any_composed = placed.iter().any(|(_, placement)| placement.needs_composing());
        let composed: Vec<_> =
            placed.iter().filter(|_| any_composed).map(|&(row, placement)| placement.composed(rows, row)).collect();
        // OR FAIL spares SQLite a journal for each statement, but it would overrule a trigger's own choice.
        let verb = if self.states[number].has_triggers { "INSERT" } else { "INSERT OR FAIL" };
        let insert = format!(
            "{verb} INTO {} ({})",
            in_main(&table.name),
            quote_all(order.iter().map(|&column| table.columns[column].name.as_str()))
        );
        let (width, nothing) = (table.columns.len(), Default::default());
        self.store.insert_all(&insert, width, placed.len(), |binder, position| {
            let ((row, placement), composed) = (placed[position], composed.get(position).unwrap_or(&nothing));
            for &column in order {
                binder.push(placement.value(column, rows, row, composed));
            }
        })
    }

    /// Makes every table and index exist, so that rows can be looked up.
    pub fn settle(&mut self) -> Result<()> {
        self.define()?;
        self.ensure_indexes()
    }

    /// Settles the tables, and writes the schema to the catalog.
    pub fn finish(&mut self) -> Result<()> {
        self.settle()?;
        self.remove_unlinked()?;
        if std::mem::take(&mut self.may_have_orphans) {
            self.remove_orphans()?;
        }
        self.store.save_schema(self.root, &self.schema, &self.saved)
    }
}

pub(super) fn explain_conflict(error: Error) -> Error {
    if error.kind() == ErrorKind::Database && error.message().ends_with(".__id__") {
        return error
            .hint("rows have been changed outside denest; `denest verify` names them, and `load --repair` mends them");
    }
    error
}
