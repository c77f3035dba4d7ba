//! From a document's text to the value that gets an id: parsed, reshaped, and held to the schema.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::definition::Plan;
use super::novelty::{Novelty, NoveltyFinder};
use crate::base::error::{Error, Question, Result};
use crate::base::words::excerpt;
use crate::json::{DocumentText, ROOT, Tree, canonical};
use crate::rules::document::deletion::is_deletion;
use crate::rules::document::{Reshaper, RuleHits, required, write_without};
use crate::rules::{Path, SchemaMode};

/// What the rules did to some documents.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RuleEffects {
    /// The matches and misfits of the rules that change a document.
    pub hits: RuleHits,
    /// How many documents were deletions or tombstones.
    pub deletions: u64,
    /// How often each field was dropped under `--schema ignore`.
    pub ignored: BTreeMap<String, u64>,
}

impl RuleEffects {
    pub fn merge(&mut self, other: Self) {
        self.hits.merge(other.hits);
        self.deletions += other.deletions;
        for (field, count) in other.ignored {
            *self.ignored.entry(field).or_default() += count;
        }
    }
}

/// What the rules did to one document.
#[derive(Debug, Default)]
pub struct Prepared {
    /// Where `--schema ignore` dropped a value of a new type, each with how many values are left there.
    pub retyped: Vec<(Path, usize)>,
    /// It is a stored document, and new rules have changed it.
    pub is_reshaped: bool,
    /// It only says that its key is gone.
    pub is_deletion: bool,
}

pub struct Preparer<'p> {
    plan: &'p Plan,
    reshaper: Reshaper,
    /// `None` unless the schema is fixed.
    novelties: Option<NoveltyFinder<'p>>,
    /// Without those that stored documents were loaded under.
    required: Vec<&'p Path>,
    /// The last document.
    pub tree: Tree,
    pub effects: RuleEffects,
}

impl<'p> Preparer<'p> {
    pub fn new(plan: &'p Plan) -> Self {
        let reshaper = match &plan.stored_under {
            Some(old) => Reshaper::after(old, &plan.rules),
            None => Reshaper::new(&plan.rules),
        };
        let novelties =
            (plan.schema_mode() != SchemaMode::Evolve).then(|| NoveltyFinder::new(plan));
        let mut required = Vec::from_iter(&plan.rules.require);
        if let Some(old) = &plan.stored_under {
            required.retain(|path| !old.require.contains(path));
        }
        Self {
            plan,
            reshaper,
            novelties,
            required,
            tree: Tree::default(),
            effects: RuleEffects::default(),
        }
    }

    /// Leaves the document in `tree`.
    pub fn prepare<'t>(&mut self, json: impl Into<DocumentText<'t>>) -> Result<Prepared> {
        self.tree
            .read(json.into())
            .map_err(|error| Error::input(error.cause.to_string()))?;
        let mut prepared = Prepared::default();
        if !self.reshaper.is_idle() {
            let before = self
                .plan
                .stored_under
                .is_some()
                .then(|| canonical(&self.tree, ROOT));
            self.reshaper
                .apply(&mut self.tree, &mut self.effects.hits)?;
            prepared.is_reshaped =
                before.is_some_and(|before| before != canonical(&self.tree, ROOT));
        }
        if let Some(mark) = &self.plan.rules.deleted
            && self.plan.stored_under.is_none()
            && is_deletion(&self.tree, mark)
        {
            prepared.is_deletion = true;
            return Ok(prepared);
        }
        if let Some(finder) = &mut self.novelties {
            let novelties = finder.find(&self.tree);
            if !novelties.is_empty() {
                prepared.retyped = self.drop_novelties(&novelties)?;
            }
        }
        let lacking = self.lacking_fields();
        let Some((first, others)) = lacking.split_first() else {
            return Ok(prepared);
        };
        let error = others.iter().fold(Error::input(first), Error::hint);
        Err(error.with_violations(lacking))
    }

    #[inline]
    fn lacking_fields(&self) -> Vec<String> {
        // A patch is checked once it is complete.
        if self.required.is_empty() || self.plan.is_patch(&self.tree) {
            return Vec::new();
        }
        let violation = |path: &&Path| required::violation(&self.tree, path);
        self.required.iter().filter_map(violation).collect()
    }

    fn frozen_error(&self, novelties: &[Novelty]) -> Error {
        let mut error = Error::from(Question::SchemaFrozen);
        for novelty in novelties.iter().take(5) {
            let value = excerpt(self.tree.raw(novelty.node));
            error = error.hint(format!("{novelty}: {value}"));
        }
        let novelties = novelties.iter().map(Novelty::to_string);
        error.with_violations(novelties.chain(self.lacking_fields()).collect())
    }

    fn drop_novelties(&mut self, novelties: &[Novelty]) -> Result<Vec<(Path, usize)>> {
        if self.plan.schema_mode() == SchemaMode::Freeze {
            return Err(self.frozen_error(novelties));
        }
        if novelties[0].node == ROOT {
            let cause =
                "under --schema ignore nothing is left of this document, since its own type is new";
            return Err(Error::input(cause));
        }
        let mut retyped = BTreeSet::new();
        for novelty in novelties {
            let ignored = self.effects.ignored.entry(novelty.field.clone());
            *ignored.or_default() += 1;
            if novelty.is_new_type && retyped.len() < 100 {
                retyped.insert(Path::of_node(&self.tree, novelty.node));
            }
        }
        let nodes = novelties.iter().map(|novelty| novelty.node).collect();
        let mut text = Vec::new();
        write_without(&self.tree, ROOT, &nodes, &mut text);
        self.tree
            .parse(&text)
            .map_err(|error| Error::input(error.cause.to_string()))?;
        Ok(retyped
            .into_iter()
            .map(|path| (path.clone(), path.count_values(&self.tree)))
            .collect())
    }
}
