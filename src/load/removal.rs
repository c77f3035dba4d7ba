//! The end of a load: what becomes of the documents that it has not brought.

use super::target::Target;
use super::{Mode, conflicts};
use crate::error::Result;
use crate::pipeline::Job;
use crate::store::{DocumentNumber, Ending, Entry};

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
                        .try_for_each(|held| self.ledger.release(source, held.document))?;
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
        self.store.monitor.begin("removing", Some(documents.len() as u64));
        let mut ids = Vec::new();
        for &document in documents {
            self.store.monitor.check()?;
            self.store.monitor.advance(1);
            let Some(entry) = self.ledger.entry(document)? else { continue };
            self.remember(&entry, Ending::Removed, &mut assembler)?;
            self.ledger.remove(&entry)?;
            self.counts.removed += 1;
            ids.push(entry.id);
            if ids.len() == 1 << 18 {
                self.tables.remove_documents(std::mem::take(&mut ids))?;
            }
        }
        self.tables.remove_documents(ids)
    }
}
