//! The checks on what a load would replace or remove. Each looks for an input that is not what it should be.

use super::ambiguity::Ambiguity;
use super::changes::Outcome;
use super::cut_off::check_cut_off;
use super::incoming::SourceIndex;
use super::policy::Mode;
use super::stored::{DocumentSet, Sample, has_lone_newcomer};
use crate::json::Tree;

/// A table with fewer documents may be halved by `--sync` without a question.
const LEAST_GUARDED: u64 = 20;

pub fn is_mass_removal(stored: u64, added: u64, removed: u64) -> bool {
    stored >= LEAST_GUARDED && (stored + added).saturating_sub(removed) * 2 < stored
}

impl Outcome<'_> {
    pub(super) fn check_losses(self) -> Result<(), Ambiguity> {
        let sources = self.incoming.sources.indices();
        let guarded =
            Vec::from_iter(sources.filter(|&source| !self.policy.allows_removal_by(source)));
        let has_all_types = !self.policy.has_one_type;
        for &source in &guarded {
            if has_all_types {
                self.check_download(source)?;
            }
            check_cut_off(self, source)?;
            if has_all_types {
                self.check_kind(source)?;
            }
        }
        if has_all_types && self.policy.mode != Mode::Replace {
            self.check_removal(&guarded)?;
        }
        self.check_erasure()
    }

    /// Documents must not give way to an error message that was saved in their place.
    fn check_download(self, source: SourceIndex) -> Result<(), Ambiguity> {
        let incoming = self.incoming;
        let known_source = &self.stored.sources[source];
        let mut arrivals = incoming.good(source);
        let (Some(old), Some(arrival), None) =
            (known_source.sample, arrivals.next(), arrivals.next())
        else {
            return Ok(());
        };
        let document = self.changes.fates[arrival].document;
        let was_held = known_source.position(document).is_some();
        if self.changes.removed.is_empty() || (was_held && !has_lone_newcomer(&known_source.held)) {
            return Ok(());
        }
        let new = incoming.sources[source].fields;
        let shared = old.fields.count_shared(&new);
        let known = old.fields.count();
        let has_id =
            self.policy.is_keyed() || self.stored.natural(incoming, source, arrival).is_some();
        // One new source among several may well be somewhat unlike the table.
        let is_one_of_many = known_source.held.is_empty() && incoming.sources.len() > 1;
        let is_unlike = if has_id {
            old.documents > 1 && known > 0 && new.count() > 0 && shared == 0
        } else if is_one_of_many {
            known > 0 && shared == 0
        } else {
            let lacks_fields =
                known > 0 && (shared == 0 || (old.documents > 1 && shared * 2 <= known));
            lacks_fields || (old.identified == old.documents && shared < known.max(1))
        };
        if is_unlike {
            return Err(Ambiguity::FailedDownload { arrival });
        }
        Ok(())
    }

    /// Documents must not give way to others of another kind.
    fn check_kind(self, source: SourceIndex) -> Result<(), Ambiguity> {
        let incoming = self.incoming;
        let changes = self.changes;
        let Some(Sample { fields: old, .. }) = self.stored.sources[source].sample else {
            return Ok(());
        };
        let new = incoming.sources[source].fields;
        let shared = old.count_shared(&new);
        let fates = incoming.good(source).map(|arrival| changes.fates[arrival]);
        if fates.clone().any(|fate| !fate.is_written()) {
            return Ok(());
        }
        let released = changes.sources[source].released.iter().copied();
        let removed = released.filter(|&document| changes.removed.has(document));
        let updates = fates.filter(|fate| fate.is_update());
        let mut lost = updates.map(|fate| fate.document).chain(removed);
        let fewer = old.count().min(new.count());
        let Some(earlier) = lost.next().filter(|_| self.policy.mode != Mode::Replace) else {
            return Ok(());
        };
        // One document with few fields says less than several.
        let lost = 1 + lost.count() as u64;
        let evidence = fewer + u32::from(lost > 1);
        if fewer > 0 && ((evidence >= 2 && shared * 4 <= fewer) || (evidence >= 3 && shared == 1)) {
            return Err(Ambiguity::OtherFields {
                source,
                earlier,
                lost,
            });
        }
        Ok(())
    }

    /// `guarded` are the sources whose removals the user has not allowed.
    fn check_removal(self, guarded: &[SourceIndex]) -> Result<(), Ambiguity> {
        let stored = self.stored.count;
        let changes = self.changes;
        let mut doubtful = DocumentSet::default();
        let mut count = 0;
        for &source in guarded {
            for &document in changes.sources[source].released.iter() {
                count += u64::from(changes.removed.has(document) && doubtful.insert(document));
            }
        }
        if is_mass_removal(stored, changes.counts.added, count) {
            let removed = changes.removed.len() as u64;
            return Err(Ambiguity::MassRemoval { removed, stored });
        }
        Ok(())
    }

    /// Under `--schema ignore`, a dropped value must not take a stored one with it.
    fn check_erasure(self) -> Result<(), Ambiguity> {
        let mut old = Tree::default();
        for &(arrival, ref retyped) in &self.incoming.retyped {
            let fate = self.changes.fates[arrival];
            let text = self.stored.texts.get(&fate.document);
            if !fate.is_update() || text.is_none_or(|text| old.parse(text).is_err()) {
                continue;
            }
            for (path, left) in retyped {
                if path.count_values(&old) > *left {
                    let path = path.clone();
                    return Err(Ambiguity::Erasure { arrival, path });
                }
            }
        }
        Ok(())
    }
}
