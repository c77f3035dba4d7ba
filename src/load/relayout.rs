//! Takes a root's documents out of their tables, and stores them again under other rules.

use std::sync::Arc;

use foldhash::HashMap;

use super::target::Target;
use crate::assemble::State;
use crate::destructure::{MapChoices, Rows};
use crate::document::{Recency, Reshaper, canonical};
use crate::error::{Error, Result};
use crate::json::{ROOT, Tree};
use crate::pipeline::{Lane, Stash, Ticket};
use crate::rules::Rules;
use crate::store::{DocumentNumber, Ending, Entry, Keepsakes, Tables, Version};

/// A root's documents while they are out of the tables.
struct Taken {
    stash: Stash,
    documents: Vec<(DocumentNumber, Ticket)>,
    /// By document and table, the old ids of rows that carry values of the user's.
    valued_rows: HashMap<(DocumentNumber, String), Vec<Vec<u8>>>,
    /// The documents whose content the new rules change.
    reshaped: foldhash::HashSet<DocumentNumber>,
}

impl Target<'_> {
    pub fn relayout(&mut self, rules: Rules) -> Result<()> {
        // The stored documents have been through the old `parse` and `exclude` rules already.
        let unseen = |new: &[_], old: &[_]| new.iter().filter(|path| !old.contains(*path)).cloned().collect();
        let (parse, exclude) =
            (unseen(&rules.parse, &self.root.rules.parse), unseen(&rules.exclude, &self.root.rules.exclude));
        let reshaper = Reshaper::new(&Rules { parse, exclude, ..Rules::default() });
        let keepsakes = Keepsakes::collect(self.store, &self.tables.schema)?;
        let mut taken = self.take_out(&reshaper, &keepsakes)?;
        self.ledger.forget_ids()?;
        keepsakes.drop_tables(&mut self.root)?;
        (self.root.rules, self.root.maps) = (rules, MapChoices::default());
        self.tables = Tables::open(self.store, &self.root)?;
        // Stored documents need not have the `newest` field.
        let lane = Arc::new(Lane {
            reshaper,
            ..Lane::new(&self.root.name, &Rules { newest: None, ..self.root.rules.clone() })
        });
        if lane.plan.is_keyed() {
            self.drop_superseded(&lane, &mut taken)?;
        }
        self.put_back(&lane, &mut taken, &keepsakes)?;
        self.root.maps = Arc::unwrap_or_clone(lane.maps());
        self.ledger.finish()?;
        self.ledger.restore_natural_ids()?;
        if self.store.has_documents(self.root.id)? || !keepsakes.is_empty() {
            self.tables.finish()?;
            keepsakes.restore(&self.tables.schema)?;
            self.tables = Tables::open(self.store, &self.root)?;
        }
        self.renew_lane()
    }

    fn take_out(&mut self, reshaper: &Reshaper, keepsakes: &Keepsakes) -> Result<Taken> {
        let mut taken = Taken {
            stash: Stash::default(),
            documents: Vec::new(),
            valued_rows: HashMap::default(),
            reshaped: Default::default(),
        };
        let (mut assembler, mut text, mut tree) = (self.assembler()?, Vec::new(), Tree::default());
        let tables = &self.tables.schema.tables;
        let is_valued: Vec<bool> = tables.iter().map(|table| keepsakes.has_values(&table.name)).collect();
        self.store.monitor.begin("collecting", Some(tables[0].row_count as u64));
        self.store.each_entry(self.root.id, |entry| {
            text.clear();
            if assembler.next(&entry, &mut text)? != State::Whole || entry.is_damaged {
                return Err(Error::database(format!(
                    "rows of the document {} in {} are missing or edited",
                    entry.id, self.root.name
                ))
                .hint("`denest verify` names them, and `load --repair` with the document's file mends them"));
            }
            taken.documents.push((entry.document, taken.stash.put(&text, entry.seed.as_deref())?));
            for (table, row) in assembler.trail.iter().filter(|(table, _)| is_valued[*table]) {
                let id = row.text(tables[*table].column(&crate::schema::Purpose::Id));
                taken.valued_rows.entry((entry.document, tables[*table].name.clone())).or_default().push(id.to_vec());
            }
            if !reshaper.is_idle() && tree.parse(&text).is_ok() {
                let before = canonical(&tree, ROOT);
                if reshaper.apply(&mut tree, &mut self.findings.effects.matched).is_ok()
                    && canonical(&tree, ROOT) != before
                {
                    taken.reshaped.insert(entry.document);
                    if self.root.rules.history {
                        self.store.keep_version(&self.root, &entry, &text, self.load, Ending::Replaced)?;
                    }
                }
            }
            Ok(())
        })?;
        Ok(taken)
    }

    /// The ledger's entry and the number among the rows of a document that has been destructured again.
    fn stored(&mut self, document: DocumentNumber, number: Result<usize>) -> Result<(Entry, usize)> {
        let entry = self.ledger.entry(document)?.ok_or_else(|| Error::database("a document has left the ledger"))?;
        match number {
            Ok(number) => Ok((entry, number)),
            Err(error) => {
                let source = self.store.source_name(entry.source)?.unwrap_or("-".into());
                Err(error.at(&source, entry.line, None).hint(format!(
                    "this is a stored document, {}, which load {} brought",
                    entry.id, entry.changed_load
                )))
            }
        }
    }

    /// Of the documents that share a key, keeps the newest, or else the one that was loaded last.
    fn drop_superseded(&mut self, lane: &Arc<Lane>, taken: &mut Taken) -> Result<()> {
        let mut winners: HashMap<Box<[u8]>, (DocumentNumber, i64, Option<Recency>)> = HashMap::default();
        let (mut losers, mut tree) = (HashMap::default(), Tree::default());
        let (documents, monitor) = (&taken.documents, &self.store.monitor);
        monitor.begin("finding keys", Some(documents.len() as u64));
        taken.stash.replay(lane, documents.iter().map(|&(_, ticket)| ticket), monitor, |batch, numbers| {
            for (position, number) in numbers {
                let (entry, number) = self.stored(documents[position].0, number)?;
                let recency = self.root.rules.newest.as_ref().and_then(|path| {
                    tree.parse(batch.rows.canonical_text(number)).ok().and_then(|()| Recency::of(&tree, path).ok())
                });
                let (id, ours) =
                    (batch.rows.id(batch.rows.document(number).root), (entry.document, entry.changed_load, recency));
                let Some(theirs) = winners.get_mut(id) else {
                    winners.insert(id.into(), ours);
                    continue;
                };
                let by_recency = match (&ours.2, &theirs.2) {
                    (Some(ours), Some(theirs)) => ours.compare(theirs)?,
                    (ours, theirs) => ours.is_some().cmp(&theirs.is_some()),
                };
                let loser =
                    if by_recency.then(ours.1.cmp(&theirs.1)).is_ge() { std::mem::replace(theirs, ours) } else { ours };
                losers.insert(loser.0, Box::<[u8]>::from(id));
            }
            Ok(())
        })?;
        let lost: Vec<_> = taken.documents.extract_if(.., |(document, _)| losers.contains_key(document)).collect();
        taken.stash.replay(lane, lost.iter().map(|&(_, ticket)| ticket), monitor, |batch, numbers| {
            for (position, number) in numbers {
                let (entry, number) = self.stored(lost[position].0, number)?;
                let text = batch.rows.canonical_text(number);
                if self.root.rules.history && !taken.reshaped.contains(&entry.document) {
                    self.store.keep_version(&self.root, &entry, text, self.load, Ending::Replaced)?;
                }
                self.findings.first_superseded.get_or_insert_with(|| crate::error::excerpt(text));
                self.merge(&entry, winners[&losers[&entry.document]].0)?;
            }
            Ok(())
        })
    }

    fn merge(&mut self, entry: &Entry, into: DocumentNumber) -> Result<()> {
        self.ledger.transfer(entry.document, into)?;
        self.findings.merged += 1;
        *if self.root.rules.key.is_empty() { &mut self.counts.removed } else { &mut self.counts.superseded } += 1;
        self.ledger.remove(entry)
    }

    fn put_back(&mut self, lane: &Arc<Lane>, taken: &mut Taken, keepsakes: &Keepsakes) -> Result<()> {
        let Taken { stash, documents, valued_rows, reshaped } = taken;
        let monitor = &self.store.monitor;
        monitor.begin("writing", Some(documents.len() as u64));
        let mut twins: HashMap<(i64, Box<[u8]>), u64> = HashMap::default();
        stash.replay(lane, documents.iter().map(|&(_, ticket)| ticket), monitor, |batch, numbers| {
            for (position, number) in numbers {
                let (entry, number) = self.stored(documents[position].0, number)?;
                let (rows, is_reshaped) = (&mut batch.rows, reshaped.contains(&entry.document));
                let root = rows.document(number).root;
                let first_id: Box<[u8]> = rows.id(root).into();
                if entry.repeat > 0 && !lane.plan.is_keyed() {
                    rows.set_repeat(number, entry.repeat);
                }
                // `exclude` can make documents equal: twins if one source brought them, and else one document.
                let mut equal = self.ledger.find(rows.id(root))?;
                while equal.as_ref().is_some_and(|equal| {
                    equal.source == entry.source || twins.contains_key(&(entry.source, first_id.clone()))
                }) {
                    rows.set_repeat(
                        number,
                        *twins.entry((entry.source, first_id.clone())).and_modify(|count| *count += 1).or_insert(1),
                    );
                    equal = self.ledger.find(rows.id(root))?;
                    if equal.as_ref().is_some_and(|equal| equal.source != entry.source) {
                        break;
                    }
                }
                if let Some(equal) = equal {
                    twins.entry((entry.source, first_id)).or_insert(0);
                    self.merge(&entry, equal.document)?;
                    continue;
                }
                let load = if is_reshaped { self.load } else { entry.changed_load };
                let row_count = self.tables.add(rows, root)?;
                self.ledger.relabel(
                    entry.document,
                    Version { rows, number, seed: entry.seed.as_deref(), source: entry.source, line: entry.line, load },
                    row_count,
                )?;
                self.findings.reshaped += u64::from(is_reshaped);
                if !valued_rows.is_empty() {
                    self.follow_rows(rows, number, entry.document, valued_rows, keepsakes)?;
                }
            }
            self.tables.flush(&batch.rows)
        })
    }

    /// Where a document has as many rows in a table as before, they are the same rows in order.
    fn follow_rows(
        &self,
        rows: &Rows,
        number: usize,
        document: DocumentNumber,
        old: &HashMap<(DocumentNumber, String), Vec<Vec<u8>>>,
        keepsakes: &Keepsakes,
    ) -> Result<()> {
        let schema = &self.tables.schema;
        let mut by_table: HashMap<usize, Vec<&[u8]>> = HashMap::default();
        for row in rows.range(number) {
            if let Some(table) = schema.table_of(rows.nest(rows.form(rows.row(row).form()).nest)) {
                by_table.entry(table).or_default().push(rows.id(row));
            }
        }
        for (table, new_ids) in by_table {
            let name = &schema.tables[table].name;
            let old_ids = old.get(&(document, name.clone())).filter(|old_ids| old_ids.len() == new_ids.len());
            old_ids
                .into_iter()
                .flatten()
                .zip(new_ids)
                .try_for_each(|(old_id, new_id)| keepsakes.follow(name, old_id, new_id))?;
        }
        Ok(())
    }
}
