//! What one pass has shown of all the documents, as some rules leave them.

use std::collections::BTreeSet;

use crate::input::ColumnKinds;
use crate::rules::{Path, Rules};
use crate::schema::plan::{MapChoices, Plan, Schema};
use crate::schema::survey::Survey;

pub struct Look {
    pub survey: Survey,
    /// The survey again, with one path for the entries of each map.
    pub folded: Survey,
    /// What a load under those rules would make.
    pub plan: Plan,
    /// How many sources have a document.
    pub sources: u64,
    /// The rules, as flags, that some value does not fit.
    pub unfit: BTreeSet<String>,
    /// The top-level fields that no two documents share a value of.
    pub unique_fields: Vec<Path>,
}

/// A plan without the rules that could make a document bad, since the others may be about to give it what they need.
pub fn plan_for_looking(table: &str, rules: &Rules, kinds: &ColumnKinds) -> Plan {
    let rules = Rules {
        key: Vec::new(),
        newest: None,
        deleted: None,
        require: Vec::new(),
        types: Default::default(),
        ..rules.clone()
    };
    Plan::of(
        Schema::new(table),
        rules,
        MapChoices::default(),
        kinds.clone(),
    )
}

impl Look {
    /// `plan` has been extended by the survey.
    pub fn of(survey: Survey, plan: Plan, sources: u64) -> Self {
        let mut folded = survey.clone();
        folded.fold_maps(&plan);
        Self {
            unfit: survey.effects.hits.unfit.keys().cloned().collect(),
            survey,
            folded,
            plan,
            sources,
            unique_fields: Vec::new(),
        }
    }

    /// Whether each source is one value, as a file that wraps a table is.
    pub fn has_whole_files(&self) -> bool {
        self.survey.documents() == self.sources
    }
}
