//! Which sources hold the documents of one root table.

use std::num::{NonZeroI64, NonZeroU32};

use fixedbitset::FixedBitSet;
use foldhash::HashMap;

use super::ledger::{Numbering, RootLedger};
use crate::base::error::Result;
use crate::reconcile::{
    DocumentId, Fingerprint, Holding, HoldingChange, HoldingEdit, Membership, SourceId,
};
use crate::rows::columnar::{Field, RowBuffer, TypedValue};
use crate::rules::document::identity::NaturalHash;
use crate::schema::plan::StoredType;
use crate::store::catalog::RootId;
use crate::store::lake::table_set::TableSet;

const FIELDS: [(&str, StoredType); 7] = [
    ("number", StoredType::Integer),
    ("source", StoredType::Integer),
    ("line", StoredType::Integer),
    ("fingerprint", StoredType::Binary),
    ("natural_hash", StoredType::Integer),
    ("left_load", StoredType::Integer),
    ("is_kept", StoredType::Boolean),
];

const BUFFER_ROWS: usize = 16_384;

pub fn holdings_list(root: RootId) -> String {
    format!("_denest/holdings/{}", root.0)
}

pub fn holding_fields() -> Vec<Field> {
    Field::list(&FIELDS)
}

/// `number` is that of the document in the ledger.
pub fn push_holding(rows: &mut RowBuffer, number: i64, held: &Membership) {
    let holding = &held.holding;
    let fingerprint = holding.fingerprint.bytes();
    let natural = holding.natural.map(|natural| natural.0.get());
    let left_in = holding.left_in.map(|load| load.get().into());
    rows.push_row(&[
        TypedValue::Integer(number),
        TypedValue::Integer(held.source.0),
        TypedValue::Integer(held.line as i64),
        fingerprint.map_or(TypedValue::Null, |bytes| TypedValue::Binary(bytes)),
        natural.map_or(TypedValue::Null, TypedValue::Integer),
        left_in.map_or(TypedValue::Null, TypedValue::Integer),
        TypedValue::Boolean(holding.is_kept),
    ]);
}

#[derive(Default)]
pub struct RootHoldings {
    /// By the document's place.
    by_document: Vec<Vec<Membership>>,
    /// What each source has held at some time during the command.
    candidates: HashMap<SourceId, Vec<DocumentId>>,
    /// The places of the documents whose holdings have changed since the list was read.
    changed: FixedBitSet,
    /// More rows cannot say all that has changed, since a row takes nothing back.
    needs_new_list: bool,
}

impl RootHoldings {
    /// `written_by` is the load on one machine that last wrote to the list. Many loads only add rows, so of those for one holding the
    /// last counts. A document of a later load on many machines, if it has no row, is held by its source in the ledger.
    pub fn read(
        tables: &TableSet,
        root: RootId,
        ledger: &RootLedger,
        written_by: i64,
    ) -> Result<Self> {
        let mut holdings = Self::default();
        let names = FIELDS.map(|(name, _)| name);
        tables.each_row(&holdings_list(root), names, |columns, row| {
            let [number, source, line, fingerprint, natural, left, is_kept] = columns;
            let Some(document) = ledger.numbering.document(number.integer(row)) else {
                return;
            };
            let changed_in = ledger.changed_load(document);
            let is_known = changed_in.is_some_and(|load| load <= written_by);
            let fingerprint = fingerprint.bytes(row).try_into().ok().filter(|_| is_known);
            let holding = Holding {
                document,
                natural: NonZeroI64::new(natural.integer(row)).map(NaturalHash),
                fingerprint: Fingerprint(fingerprint.unwrap_or_default()),
                left_in: NonZeroU32::new(left.integer(row) as u32),
                is_kept: is_kept.integer(row) != 0,
            };
            let known = holdings.add(Membership {
                source: SourceId(source.integer(row)),
                line: line.integer(row) as u64,
                holding,
            });
            known.left_in = holding.left_in;
            known.is_kept = holding.is_kept;
        })?;
        let is_later = |&document: &DocumentId| ledger.changed_load(document) > Some(written_by);
        for document in ledger.documents().filter(is_later) {
            holdings.needs_new_list = true;
            if holdings.of_document(document).is_empty()
                && let Some(entry) = ledger.entry(document)
            {
                let holding = Holding {
                    document,
                    natural: entry.natural_hash(),
                    ..Holding::default()
                };
                holdings.add(Membership {
                    source: entry.source,
                    line: entry.line,
                    holding,
                });
            }
        }
        holdings.changed.clear();
        Ok(holdings)
    }

    pub fn has_changed(&self) -> bool {
        !self.changed.is_clear()
    }

    /// The lists of earlier loads stay until a `VACUUM`, which a table that only grows never has. So it only adds rows.
    pub fn write(&self, tables: &TableSet, root: RootId, numbering: &Numbering) -> Result<()> {
        let list = holdings_list(root);
        if self.needs_new_list {
            tables.clear(&list, holding_fields());
        }
        tables.set_fields(&list, holding_fields());
        let is_written = |&place: &usize| self.needs_new_list || self.changed.contains(place);
        let places = Vec::from_iter((0..self.by_document.len()).filter(is_written));
        tables.append(&[&list], |add| {
            for stretch in places.chunks(BUFFER_ROWS) {
                let mut rows = RowBuffer::new(&holding_fields());
                for held in stretch.iter().flat_map(|&place| &self.by_document[place]) {
                    push_holding(&mut rows, numbering.number(held.holding.document), held);
                }
                add(0, rows)?;
            }
            Ok(())
        })
    }

    pub fn of_document(&self, document: DocumentId) -> &[Membership] {
        self.by_document
            .get(document.place())
            .map_or(&[], Vec::as_slice)
    }

    /// In no order, and maybe twice.
    pub fn of_source(&self, source: SourceId) -> impl Iterator<Item = Holding> {
        let candidates = self.candidates.get(&source).into_iter().flatten();
        candidates.filter_map(move |&document| {
            let mut all = self.of_document(document).iter();
            Some(all.find(|held| held.source == source)?.holding)
        })
    }

    /// One that is there already only takes the new fingerprint, if there is one. Returns the holding as it then is.
    pub fn add(&mut self, new: Membership) -> &mut Holding {
        let document = new.holding.document;
        self.changed.grow_and_insert(document.place());
        if self.by_document.len() <= document.place() {
            self.by_document.resize_with(document.place() + 1, Vec::new);
        }
        let holders = &mut self.by_document[document.place()];
        let known = holders.iter().position(|held| held.source == new.source);
        let position = known.unwrap_or(holders.len());
        if known.is_none() {
            // Most documents have one source, and a `Vec` would begin with room for four.
            holders.reserve_exact(usize::from(holders.is_empty()));
            holders.push(new);
            let candidates = self.candidates.entry(new.source).or_default();
            candidates.push(document);
        }
        let holding = &mut holders[position].holding;
        if new.holding.fingerprint.bytes().is_some() {
            holding.fingerprint = new.holding.fingerprint;
        }
        holding
    }

    pub fn change(&mut self, change: HoldingChange) {
        match change {
            HoldingChange::Add(holdings) => {
                for new in holdings {
                    self.add(new);
                }
            }
            HoldingChange::Edit(source, [first, last], edit) => {
                for place in first.place()..self.by_document.len().min(last.place() + 1) {
                    self.edit(place, source, edit);
                }
            }
        }
    }

    fn edit(&mut self, place: usize, source: Option<SourceId>, edit: HoldingEdit) {
        let mut moved = Vec::new();
        if self.by_document[place].is_empty() {
            return;
        }
        self.changed.grow_and_insert(place);
        self.needs_new_list |= !matches!(edit, HoldingEdit::SetLeft(_) | HoldingEdit::SetKept(_));
        self.by_document[place].retain_mut(|held| {
            match edit {
                _ if source.is_some_and(|source| source != held.source) => {}
                HoldingEdit::Release => return false,
                HoldingEdit::ForgetFingerprint => held.holding.fingerprint = Fingerprint::default(),
                HoldingEdit::SetLeft(load) => held.holding.left_in = load,
                HoldingEdit::SetKept(is_kept) => held.holding.is_kept = is_kept,
                HoldingEdit::SetNatural(natural) => held.holding.natural = natural,
                HoldingEdit::MoveTo(heir) => {
                    held.holding.document = heir;
                    held.holding.fingerprint = Fingerprint::default();
                    moved.push(*held);
                    return false;
                }
            }
            true
        });
        self.change(HoldingChange::Add(moved));
    }
}
