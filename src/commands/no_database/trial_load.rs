//! The loop over the root tables, and the steps that each command takes for one.

use jiff::Timestamp;

use super::findings::{Findings, Skipped};
use super::roots::{InputRoot, Streams, find_roots};
use crate::base::error::Result;
use crate::commands::load::{LoadOptions, drop_partial_notes};
use crate::input::Input;
use crate::passes::{Feed, SurveyOptions, Surveyed, retry_with_every_key};
use crate::rows::destructurer::LineageStamp;
use crate::schema::inferrer::{Inference, NeedsEveryKey};
use crate::schema::notes::{Note, RuleOutcome, layout_notes, rename_notes};
use crate::schema::plan::{Limits, Plan, RuleEffects, Schema};
use crate::schema::survey::Survey;

/// What the root tables share in a load that stores nothing.
pub struct TrialLoad {
    pub limits: Limits,
    /// On the root tables so far.
    pub notes: Vec<Note>,
    findings: Findings,
    began: Timestamp,
}

/// Calls `each` with one root table after another. Returns the notes: what reading came across, and then the others.
pub fn each_root<'a>(
    mut limits: Limits,
    inputs: impl IntoIterator<Item = Input<'a>>,
    options: &LoadOptions,
    streams: Streams,
    mut each: impl FnMut(InputRoot<'a>, &mut TrialLoad) -> Result<()>,
) -> Result<Vec<Note>> {
    let roots = find_roots(&mut limits, inputs, options, streams)?;
    let mut load = TrialLoad {
        limits,
        notes: Vec::new(),
        findings: Findings::default(),
        began: Timestamp::now(),
    };
    let rules = Vec::from_iter(roots.iter().map(|root| root.inputs.plan.rules.clone()));
    for root in roots {
        each(root, &mut load)?;
    }
    drop_partial_notes(&rules, &mut load.notes);
    Ok([load.findings.into_notes()?, load.notes].concat())
}

impl TrialLoad {
    /// Pass 1, and what `decide` makes of its survey. Where that needs every key, the pass is run again.
    pub fn survey<T>(
        &mut self,
        feed: &Feed,
        plan: &Plan,
        mut how: SurveyOptions,
        decide: impl Fn(&Plan, &Survey, &Limits) -> Result<T, NeedsEveryKey>,
    ) -> Result<(Surveyed, T)> {
        retry_with_every_key(how.start.clone(), |start| {
            how.start = start;
            let mut skipped = Skipped::default();
            let mut surveyed =
                feed.survey(plan, &how, |bad| skipped.add(bad, feed, &plan.rules))?;
            if plan.rules.lineage {
                surveyed.incoming.stamp_sources(|source| {
                    LineageStamp::new(1, Some(self.began), Some(&feed.jobs[source].label))
                });
            }
            let decided = decide(plan, &surveyed.survey, &self.limits);
            if decided.is_ok() {
                self.findings.add(feed, &plan.rules, &surveyed, skipped);
            }
            Ok(decided.map(|decision| (surveyed, decision)))
        })
    }

    /// Takes the names of a root's tables, and notes what its rules did and how it is laid out.
    pub fn add_tables(&mut self, inference: &Inference, effects: &RuleEffects) {
        let plan = &inference.plan;
        let before = Schema::new(&plan.schema.root);
        self.limits.occupy(&plan.schema);
        self.notes.extend(rule_notes(inference, effects));
        self.notes.extend(layout_notes(&before, plan));
    }
}

/// Names the rules that found nothing to act on.
pub fn rule_notes(inference: &Inference, effects: &RuleEffects) -> Vec<Note> {
    let outcome = RuleOutcome {
        effects,
        typed_unseen: &inference.typed_unseen,
        schema: &inference.plan.schema,
    };
    let plan = &inference.plan;
    [
        outcome.notes(&plan.rules.by_path()),
        rename_notes(&[], plan),
    ]
    .concat()
}
