//! The safeguards of `--exclude`, `--mask` and `--only`, where a slip would store a secret or lose a field.

use super::target::Target;
use crate::base::advice::{flag_with, shell_words};
use crate::base::error::{Error, Question, Result};
use crate::reconcile::Mode;
use crate::rules::{Matcher, Path, Rules};
use crate::schema::inferrer::near_miss;
use crate::schema::survey::Survey;

type Patterns = fn(&mut Rules) -> &mut Vec<Path>;

impl Target<'_> {
    /// Ties the masks to the key in the environment. All the tables of a destination have one, so that they join.
    pub fn take_mask_key(&self, rules: &mut Rules) -> Result<()> {
        let Some(key) = rules.take_mask_key()? else {
            return Ok(());
        };
        let mut roots = self.stored.db.state.roots.iter();
        roots.try_for_each(|root| key.confirm(&root.rules))
    }

    /// A longer list of `--only` makes a stored document another one, which only a key can lead back to it.
    pub fn guard_widening(&self, rules: &Rules, mode: Mode) -> Result<()> {
        let stored = &self.root.rules.only;
        let added = rules.only.iter().find(|path| !stored.contains(path));
        let is_harmless = stored.is_empty()
            || !rules.key.is_empty()
            || mode == Mode::Replace
            || !self.stored.has_documents();
        let Some(path) = added.filter(|_| !is_harmless) else {
            return Ok(());
        };
        let message = format!(
            "{} has no key, so with --only {path} its documents would be stored a second time",
            self.root.name
        );
        Err(Error::usage(message).hint("load all of its files with --replace, or give it a --key"))
    }

    /// The lists are joined, so a rebuild with a shorter one would not drop what the user expects it to.
    pub fn refuse_narrowing(&self, given: &Rules) -> Result<()> {
        let mut stored = self.root.rules.only.iter();
        let left_out = stored.find(|path| !given.only.is_empty() && !given.only.contains(path));
        let Some(path) = left_out else {
            return Ok(());
        };
        let [keeping, dropping] =
            ["--only", "--exclude"].map(|flag| shell_words(&flag_with(flag, path)));
        let message = format!("--only adds to the stored list, which also has {path}");
        Err(Error::usage(message).hint(format!(
            "add {keeping}; to drop that field for good, add {dropping} as well"
        )))
    }

    /// Asks if one of these rules matches nothing in the surveyed documents and looks like a slip.
    pub fn check_unmatched(&self, rules: &Rules, survey: &Survey, is_rebuild: bool) -> Result<()> {
        self.check_private(
            "--exclude",
            |rules| &mut rules.exclude,
            rules,
            survey,
            is_rebuild,
        )?;
        self.check_private("--mask", |rules| &mut rules.mask, rules, survey, is_rebuild)?;
        self.check_selection(rules, survey, is_rebuild)
    }

    /// Each pair of a pattern and a path is asked about once: by the command that brings the later of the two.
    fn check_private(
        &self,
        flag: &'static str,
        patterns: Patterns,
        rules: &Rules,
        survey: &Survey,
        is_rebuild: bool,
    ) -> Result<()> {
        let hits = &survey.effects.hits;
        let mut meant = rules.clone();
        let mut earlier = self.earlier_rules.clone();
        let masks = Matcher::of_paths(&rules.mask);
        for (position, pattern) in patterns(&mut meant).clone().iter().enumerate() {
            if hits.matched.contains(pattern) {
                continue;
            }
            let is_new = !patterns(&mut earlier).contains(pattern);
            let is_exposed_and_unasked = |path: &Path| {
                (is_new || !self.stored.schema.may_hold(path))
                    && !hits.dropped_lookalikes.contains(path)
                    && masks.covering(path).is_none()
            };
            let namers = [rules, &self.earlier_rules].into_iter().filter(|_| is_new);
            let mut renamed = namers.flat_map(|rules| rules.paths_named_like(pattern));
            let near = renamed
                .find(|path| !patterns(&mut meant).contains(path))
                .or_else(|| near_miss(pattern, survey, &self.schema, is_exposed_and_unasked));
            let Some(near) = near else {
                continue;
            };
            patterns(&mut meant).remove(position);
            patterns(&mut meant).push(near.clone());
            let is_stored = !is_rebuild && !self.schema.matches(&near).is_empty();
            let rebuild_flags = is_stored.then(|| meant.rebuild_flags());
            return Err(self.ask_if_meant(flag, pattern, &near, rebuild_flags));
        }
        Ok(())
    }

    fn check_selection(&self, rules: &Rules, survey: &Survey, is_rebuild: bool) -> Result<()> {
        let hits = &survey.effects.hits;
        let is_dropped = |path: &Path| {
            let mut dropped = hits.dropped_lookalikes.iter();
            dropped.any(|dropped| path.steps.starts_with(&dropped.steps))
        };
        // In other documents, a pattern that has been through before means something else.
        let has_other_documents = rules.document_flags() != self.earlier_rules.document_flags();
        let is_unmatched = |pattern: &Path| {
            let is_new = has_other_documents || !self.earlier_rules.only.contains(pattern);
            is_new && !hits.matched.contains(pattern)
        };
        for pattern in rules.only.iter().filter(|pattern| is_unmatched(pattern)) {
            if let Some(near) = near_miss(pattern, survey, &self.schema, is_dropped) {
                return Err(self.ask_if_meant("--only", pattern, &near, None));
            }
        }
        let keeps_nothing = !rules.only.is_empty() && rules.only.iter().all(is_unmatched);
        let empties_stored =
            is_rebuild || (has_other_documents && !self.earlier_rules.only.is_empty());
        if empties_stored && keeps_nothing && survey.documents() > 0 {
            let error = Error::usage("--only matches nothing, so every document would be emptied");
            return Err(error.hint("if that is meant, add --allow-unmatched"));
        }
        Ok(())
    }

    fn ask_if_meant(
        &self,
        flag: &'static str,
        pattern: &Path,
        near: &Path,
        rebuild_flags: Option<Vec<String>>,
    ) -> Error {
        Error::from(Question::ExclusionUnmatched {
            flag,
            path: pattern.to_string(),
            near: near.to_string(),
            table: self.root.name.clone(),
            rebuild_flags,
        })
    }
}
