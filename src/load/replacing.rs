//! Puts documents that were set aside in the place of stored ones.

use std::sync::Arc;

use super::target::Target;
use crate::assemble::Assembler;
use crate::destructure::Rows;
use crate::document::differences;
use crate::error::{Error, Question, Result};
use crate::json::{ROOT, Tree};
use crate::pipeline::Ticket;
use crate::rules::Path;
use crate::store::{DocumentNumber, Ending, Entry, Fingerprint, Version};
use crate::words::excerpt;

const MOST_CHANGE_SAMPLES: usize = 8;

/// A document that is set aside until it is known what it replaces.
#[derive(Clone, Copy)]
pub struct Pending {
    pub ticket: Ticket,
    /// The stored document that it would replace.
    pub document: DocumentNumber,
    /// Its place in stored order, should it turn out to replace nothing.
    pub place: Option<DocumentNumber>,
    pub job: usize,
    pub line: u64,
    pub repeat: u64,
    pub fingerprint: Option<Fingerprint>,
}

/// The stored versions that are being replaced.
pub struct Old<'s> {
    pub assembler: Assembler<'s>,
    /// They have been ended already, and only their root rows are left.
    is_cleared: bool,
}

pub fn always(_: &mut Target, _: &Pending, _: &Rows, _: usize, _: &mut Old) -> Result<bool> {
    Ok(true)
}

impl<'s> Target<'s> {
    /// Calls `apply` with each document that was set aside and `is_wanted`, as rows again. Nothing may be queued.
    /// `replaces_all_rows` promises that each will replace its stored document, under another id.
    pub fn replay(
        &mut self,
        pending: &[Pending],
        replaces_all_rows: bool,
        mut is_wanted: impl FnMut(&mut Self, &Pending, &Rows, usize, &mut Old) -> Result<bool>,
        mut apply: impl FnMut(&mut Self, &Pending, &Rows, usize, &mut Old) -> Result<()>,
    ) -> Result<()> {
        if pending.is_empty() {
            return Ok(());
        }
        let (mut assembler, mut stash, lane, monitor) =
            (self.assembler()?, std::mem::take(&mut self.stash), Arc::clone(&self.lane), &self.store.monitor);
        let interrupted = monitor.progress();
        let mut documents: Vec<DocumentNumber> = pending.iter().map(|waiting| waiting.document).collect();
        documents.sort_unstable();
        // A dry run has yet to compare the versions.
        let is_cleared = replaces_all_rows
            && !self.samples_changes
            && self.lane.fixed.is_none()
            && self.clear_in_bulk(&documents, Ending::Replaced, &mut assembler)?;
        let mut old = Old { assembler, is_cleared };
        monitor.begin("updating", Some(pending.len() as u64));
        stash.replay(&lane, pending.iter().map(|waiting| waiting.ticket), monitor, |batch, documents| {
            // All are placed before any is written, so that the tables change once for the batch.
            let mut wanted = Vec::new();
            for (position, number) in documents {
                let (waiting, number) = (&pending[position], number?);
                if waiting.repeat > 0 {
                    batch.rows.set_repeat(number, waiting.repeat);
                }
                if is_wanted(self, waiting, &batch.rows, number, &mut old)? {
                    self.tables.place_all(&batch.rows, batch.rows.document(number).root)?;
                    wanted.push((waiting, number));
                }
            }
            wanted.into_iter().try_for_each(|(waiting, number)| apply(self, waiting, &batch.rows, number, &mut old))?;
            self.tables.flush(&batch.rows)?;
            self.ledger.flush()
        })?;
        self.stash = stash;
        monitor.resume(interrupted);
        Ok(())
    }

    /// Puts a version in the place of a stored document. If it is the same, that mends its rows.
    pub fn replace(&mut self, entry: &Entry, version: Version, old: &mut Old) -> Result<()> {
        let is_changed = entry.id.as_bytes() != version.id() || entry.digest.as_deref() != version.digest();
        if is_changed {
            self.refuse_erasure(entry, version, &mut old.assembler)?;
        }
        if is_changed && !old.is_cleared {
            self.remember(entry, Ending::Replaced, &mut old.assembler)?;
            self.sample_change(entry, version, &mut old.assembler)?;
        }
        if is_changed {
            self.store.forget_overruled(entry.document)?;
        }
        let row_count = self.tables.place_all(version.rows, version.root())?;
        // A carried field may have changed in rows whose ids have not, and so may the form of a date.
        let has_dates = || memchr::memmem::find(version.rows.canonical_text(version.number), b"$date").is_some();
        let is_thorough = entry.is_damaged || !self.root.rules.carry.is_empty() || has_dates();
        if old.is_cleared {
            self.tables.refill(version.rows, version.root(), &entry.id)?;
        } else {
            self.tables.rewrite(version.rows, version.root(), &entry.id, is_thorough)?;
        }
        self.ledger.update(
            entry,
            Version { load: if is_changed { self.load } else { entry.changed_load }, ..version },
            row_count,
        )?;
        self.findings.mended += u64::from(entry.is_damaged);
        self.store.keep_overruled(entry.document, version)
    }

    /// An ignored value must not take a stored one with it.
    fn refuse_erasure(&self, entry: &Entry, version: Version, assembler: &mut Assembler) -> Result<()> {
        let (mut old, mut new) = (Tree::default(), Tree::default());
        for path in &version.rows.document(version.number).ignored {
            if old.parse(&assembler.find(entry)?).is_ok()
                && new.parse(version.rows.canonical_text(version.number)).is_ok()
                && path.count_values(&old) > path.count_values(&new)
            {
                let source = self.store.source_name(version.source)?.unwrap_or("-".into());
                let question = Question::IgnoredValueErases { path: path.to_string() };
                return Err(Error::from(question).at(&source, version.line, None));
            }
        }
        Ok(())
    }

    /// Keeps a version that is about to end, if the root has a history and an earlier load stored it.
    pub fn remember(&mut self, entry: &Entry, ending: Ending, assembler: &mut Assembler) -> Result<()> {
        if !self.root.rules.history || entry.changed_load == self.load {
            return Ok(());
        }
        self.store.keep_version(&self.root, entry, &assembler.find(entry)?, self.load, ending)
    }

    fn sample_change(&mut self, entry: &Entry, version: Version, assembler: &mut Assembler) -> Result<()> {
        if !self.samples_changes || self.findings.changed_fields.len() >= MOST_CHANGE_SAMPLES {
            return Ok(());
        }
        let (mut old, mut new) = (Tree::default(), Tree::default());
        if old.parse(&assembler.find(entry)?).is_ok() && new.parse(version.rows.canonical_text(version.number)).is_ok()
        {
            let key = |path: &Path| format!("{path}={}", excerpt(new.raw(path.find(&new).unwrap_or(ROOT))));
            let name = entry
                .natural_id
                .clone()
                .unwrap_or_else(|| self.root.rules.key.iter().map(key).collect::<Vec<_>>().join(" "));
            self.findings.changed_fields.extend(
                differences(&old, &new).into_iter().map(|change| format!("{} {name}: {change}", self.root.name)),
            );
        }
        Ok(())
    }
}
