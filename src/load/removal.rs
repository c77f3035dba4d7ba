//! The end of a load: what becomes of the documents that it has not brought.

use super::target::Target;
use super::{Mode, conflicts};
use crate::assemble::{Assembler, State};
use crate::error::Result;
use crate::pipeline::Job;
use crate::store::{DocumentNumber, Ending, Entry, Runs};

impl Target<'_> {
    pub fn settle_gone(&mut self, mode: Mode, jobs: &[Job]) -> Result<()> {
        let mut gone = std::mem::take(&mut self.gone);
        gone.retain(|&document| !self.has_met(document));
        gone.sort_unstable();
        gone.dedup();
        match mode {
            Mode::Merge => self.counts.gone = gone.len() as u64,
            Mode::Append => {}
            Mode::Sync => {
                let mut unheld = Vec::new();
                for document in gone {
                    unheld.extend((!self.ledger.is_held(document)?).then_some(document));
                }
                // A version that its source has let go of clashes with nothing.
                self.clashes.retain(|clash| unheld.binary_search(&clash.stored).is_err());
                conflicts::refuse_clashes(jobs, self)?;
                self.remove_all(&unheld)?;
            }
            Mode::Replace => {
                self.remove_where(|target, entry| Ok(!target.has_met(entry.document)))?;
                for source in self.ledger.other_sources(self.load)? {
                    self.store
                        .held_by(source)?
                        .iter()
                        .try_for_each(|held| self.ledger.release(source, held.document()))?;
                }
            }
        }
        Ok(())
    }

    pub fn remove_where(&mut self, mut is_unwanted: impl FnMut(&Self, &Entry) -> Result<bool>) -> Result<()> {
        self.ledger.flush()?;
        let mut unwanted = Vec::new();
        self.store.each_entry(self.root.id, |entry| {
            unwanted.extend(is_unwanted(self, &entry)?.then_some(entry.document));
            Ok(())
        })?;
        self.remove_all(&unwanted)
    }

    fn remove_all(&mut self, documents: &[DocumentNumber]) -> Result<()> {
        if documents.is_empty() {
            return Ok(());
        }
        let mut assembler = self.assembler()?;
        let is_cleared = self.clear_in_bulk(documents, Ending::Removed, &mut assembler)?;
        self.store.monitor.begin("removing", Some(documents.len() as u64));
        for &document in documents {
            self.store.monitor.check()?;
            self.store.monitor.advance(1);
            let Some(entry) = self.ledger.entry(document)? else { continue };
            if !is_cleared {
                self.remember(&entry, Ending::Removed, &mut assembler)?;
                self.tables.remove_document(&entry.id)?;
            }
            self.ledger.remove(&entry)?;
            self.counts.removed += 1;
        }
        Ok(())
    }

    /// If these documents are many, ends their versions and removes their rows all at once, but for
    /// the root rows of those being replaced. Returns false, having done nothing, if they are not.
    pub fn clear_in_bulk(
        &mut self,
        documents: &[DocumentNumber],
        ending: Ending,
        assembler: &mut Assembler,
    ) -> Result<bool> {
        if !self.tables.favours_bulk(documents.len()) {
            return Ok(false);
        }
        self.store.monitor.begin("clearing", Some(documents.len() as u64));
        let (mut rows, mut text) = (vec![Runs::default(); self.tables.schema.tables.len()], Vec::new());
        for &document in documents {
            self.store.monitor.check()?;
            self.store.monitor.advance(1);
            let Some(entry) = self.ledger.entry(document)? else { continue };
            text.clear();
            // The rows that a damaged document no longer leads to would be left as orphans.
            if assembler.next(&entry, &mut text)? != State::Whole || entry.is_damaged {
                return Ok(false);
            }
            let doomed = assembler.trail.iter().skip(usize::from(ending == Ending::Replaced));
            doomed.for_each(|(table, row)| rows[*table].add(row.rowid()));
        }
        if self.root.rules.history {
            for &document in documents {
                self.ledger.entry(document)?.iter().try_for_each(|entry| self.remember(entry, ending, assembler))?;
            }
        }
        self.tables.remove_in_bulk(rows).map(|()| true)
    }
}
