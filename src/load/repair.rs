//! Before a load: puts right what the user has deleted, dropped or edited.

use super::target::Target;
use crate::audit::audit;
use crate::error::Result;

impl Target<'_> {
    /// Forgets documents whose root row is gone, so that a load adds them again, and marks those
    /// with other damage, so that a load writes them again. Only `is_thorough` looks at every row.
    pub fn heal(&mut self, is_thorough: bool) -> Result<()> {
        if self.tables.saved.tables.is_empty() {
            return Ok(());
        }
        let must_audit = is_thorough || self.tables.was_restored;
        let missing = self.tables.missing_documents(must_audit)?;
        for &document in &missing {
            if let Some(entry) = self.ledger.entry(document)? {
                self.ledger.remove(&entry)?;
            }
        }
        self.findings.deleted_by_user = missing.len() as u64;
        if must_audit {
            let audit = audit(self.store, &self.root, &self.tables.schema)?;
            audit.damaged.iter().try_for_each(|&document| self.ledger.mark_damaged(document))?;
            self.findings.damaged = audit.damaged.len() as u64;
            audit
                .strays
                .into_iter()
                .filter(|_| is_thorough)
                .try_for_each(|(table, rowid)| self.tables.remove_stray(table, rowid))?;
        }
        if must_audit || !missing.is_empty() {
            self.tables.remove_orphans()?;
        }
        Ok(())
    }
}
