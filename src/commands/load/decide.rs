//! All that comes before a load writes to a root table: pass 1, `reconcile`, and the new plan.

use index_vec::IndexVec;

use super::comparisons::Comparisons;
use super::late_maps::settle_late_maps;
use super::lists::WrappedLists;
use super::options::LoadOptions;
use super::questions::{EMPTY_ON_PURPOSE, Questioner};
use super::routing::Route;
use super::table_inputs::TableInputs;
use super::target::Target;
use super::unclear_numbers::review_numbers;
use crate::base::error::{Error, ErrorKind, Result};
use crate::input::ReadSummary;
use crate::passes::{
    BadDocument, KnownTexts, ReadJob, SourceJob, SurveyOptions, Surveyed, tidy_hint,
};
use crate::reconcile::{
    Ambiguity, Changes, Fingerprint, Incoming, IncomingId, KeyKind, Mode, Outcome, Policy,
    SourceIndex, SourcePolicy, Stored, StoredSource, has_lone_newcomer, has_restarted_before,
    looks_for_keys, mass_updates, reconcile, wanted,
};
use crate::rules::document::Overruled;
use crate::rules::{Envelope, Rules};
use crate::schema::inferrer::Inference;
use crate::schema::notes::{Note, add_source_notes, unmatched_records};
use crate::schema::plan::{Limits, RuleEffects};
use crate::schema::survey::Survey;
use crate::store::catalog::{Fetcher, RejectCounter, RejectSpool, SourceRecord};

/// What a load is to do to one root table.
pub struct Decision {
    pub policy: Policy,
    pub incoming: Incoming,
    pub stored: Stored,
    pub changes: Changes,
    pub inference: Inference,
    pub overruled: Vec<(IncomingId, Overruled)>,
    pub effects: RuleEffects,
    pub rejects: RejectSpool,
    /// The first document that was skipped as bad.
    pub first_bad: Option<Error>,
}

enum Compared {
    Sound,
    Ambiguous(Ambiguity),
    /// The ids of these sources have started again, and the last time the user said to keep both.
    RestartedAgain(Vec<SourceIndex>),
}

pub struct Decider<'a, 't, 's> {
    pub target: &'a mut Target<'t>,
    pub inputs: &'a mut TableInputs<'s>,
    /// One for each job. They take what reading has shown.
    pub records: &'a mut IndexVec<SourceIndex, SourceRecord>,
    /// One for each source.
    pub routes: &'a [Route],
    pub options: &'a LoadOptions,
    pub has_other_sources: bool,
}

impl Decider<'_, '_, '_> {
    /// What reading has to say is added to `source_notes`. `None` if the key that `--tidy` guessed would replace a
    /// document under `--append`: then decide again without it.
    pub fn decide(
        mut self,
        limits: &Limits,
        source_notes: &mut Vec<Note>,
    ) -> Result<Option<Decision>> {
        let mut policy = self.policy();
        let mut first_bad = None;
        let mut rejects = RejectSpool::default();
        let Surveyed {
            survey,
            mut incoming,
            summaries,
            overruled,
            ..
        } = self.survey(&policy, &mut rejects, &mut first_bad)?;
        if !self.options.allow_unmatched {
            self.target
                .check_exclusions(&self.inputs.plan.rules, &survey, false)?;
        }
        let mut sources = self.stored_sources();
        let mut notes = Vec::new();
        for (source, summary) in summaries.iter_enumerated().take(self.inputs.sources.len()) {
            self.take_summary(source, summary, policy.mode_of(source), &mut notes)?;
            incoming.sources[source].end = summary.end;
            incoming.sources[source].may_be_known =
                self.options.source.is_none() && self.inputs.sources[source.index()].may_be_known();
        }
        let mut lists = WrappedLists::default();
        if self.inputs.plan.rules.could_take_records() {
            lists = WrappedLists::of(&survey);
        }
        let (stored, changes) = loop {
            let fetcher = Fetcher {
                view: &self.target.stored,
                plan: &self.inputs.plan,
                incoming: &incoming,
                policy: &policy,
            };
            let mut stored = fetcher.fetch(sources)?;
            let feed = self.inputs.feed();
            feed.complete(&self.inputs.plan, &stored, &mut incoming)?;
            if !lists.paths.is_empty() && wanted::lists(&stored, &incoming, &policy) {
                lists.add_items(self.target, self.inputs, &mut incoming, &mut stored)?;
            }
            let ambiguity = match reconcile(&stored, &incoming, &policy) {
                Err(ambiguity) => ambiguity,
                Ok(changes) => match self.compare(Outcome {
                    stored: &stored,
                    incoming: &incoming,
                    policy: &policy,
                    changes: &changes,
                })? {
                    Compared::Sound => break (stored, changes),
                    Compared::Ambiguous(ambiguity) => ambiguity,
                    Compared::RestartedAgain(restarted) => {
                        restarted
                            .into_iter()
                            .for_each(|source| policy.append_from(source));
                        sources = stored.sources;
                        continue;
                    }
                },
            };
            if matches!(ambiguity, Ambiguity::GuessedKeyFails) {
                return Ok(None);
            }
            let questioner = Questioner {
                target: self.target,
                inputs: self.inputs,
                incoming: &incoming,
                stored: &stored,
                lists: &lists,
            };
            return Err(questioner.ask(ambiguity)?);
        };
        source_notes.extend(notes);
        let is_one_wrapper = self.target.is_new()
            && changes.counts.added == 1
            && !policy.is_keyed()
            // The advice is for the whole command, and would empty its other tables.
            && !self.has_other_sources
            && incoming.identities[0].natural().is_none();
        self.target
            .summary
            .notes
            .extend(lists.main.filter(|_| is_one_wrapper).map(Note::WrappedList));
        let mut inference = self.infer(&survey, &incoming, &changes, limits)?;
        if policy.mode != Mode::Replace {
            let is_written = |arrival: IncomingId| changes.fates[arrival].is_written();
            let brings_news = |source| incoming.good(source).any(is_written);
            let schema = &inference.plan.schema;
            let kinds = review_numbers(self.target, self.inputs, &summaries, brings_news, schema)?;
            inference.plan = inference.plan.with_column_kinds(kinds);
        }
        if self.target.is_new() {
            let hint = tidy_hint(&self.inputs.feed(), &inference, &survey);
            self.target.summary.notes.extend(hint);
        }
        Ok(Some(Decision {
            policy,
            incoming,
            stored,
            changes,
            inference,
            overruled,
            effects: survey.effects,
            rejects,
            first_bad,
        }))
    }

    fn policy(&self) -> Policy {
        let mut policy = Policy {
            mode: self.options.mode,
            allows_removal: self.options.allow_removal,
            ages: Vec::from_iter(self.inputs.sources.iter().map(|source| source.age.clone())),
            ..Policy::new(&self.target.root.name, &self.inputs.plan.rules)
        };
        let routes = self.routes.iter().enumerate();
        for (index, route) in routes.filter(|_| !self.options.answers.is_empty()) {
            let own = route.answers.over(self.options);
            let exception = SourcePolicy {
                mode: own.mode,
                allows_removal: own.allow_removal,
            };
            policy.exceptions.insert(SourceIndex::new(index), exception);
        }
        policy
    }

    /// The checks that need the documents' values, and not only their hashes.
    fn compare(&self, outcome: Outcome) -> Result<Compared> {
        let Outcome {
            stored, changes, ..
        } = outcome;
        let comparisons = Comparisons {
            stored: &self.target.stored,
            inputs: self.inputs,
            incoming: outcome.incoming,
            changes,
        };
        if outcome.policy.key == Some(KeyKind::GuessedForFeed)
            && self.inputs.plan.rules.envelope == Some(Envelope::Debezium)
            && let Some(ambiguity) = comparisons.snapshot_rows(stored.next)?
        {
            return Ok(Compared::Ambiguous(ambiguity));
        }
        let mut restarted = Vec::new();
        let updates = mass_updates(outcome);
        for (source, ambiguity) in comparisons.restarts(updates)? {
            if !has_restarted_before(&stored.sources[source]) {
                return Ok(Compared::Ambiguous(ambiguity));
            }
            restarted.push(source);
        }
        if !restarted.is_empty() {
            return Ok(Compared::RestartedAgain(restarted));
        }
        for possible in &changes.possible_keys {
            if let Some(ambiguity) = comparisons.likely_key(possible)? {
                return Ok(Compared::Ambiguous(ambiguity));
            }
        }
        Ok(Compared::Sound)
    }

    fn survey(
        &mut self,
        policy: &Policy,
        rejects: &mut RejectSpool,
        first_bad: &mut Option<Error>,
    ) -> Result<Surveyed> {
        let stored = &self.target.stored;
        let has_documents = stored.has_documents();
        self.inputs.plan = stored.plan_for_input(self.inputs.plan.clone(), has_documents)?;
        for (index, record) in self.records.iter().enumerate() {
            let mut held = stored.holdings_of(record.id)?;
            let removes = policy.mode_of(SourceIndex::new(index)).removes();
            if removes
                && has_lone_newcomer(&held)
                && let Some(last) = held.last_mut()
            {
                last.fingerprint = Fingerprint::default();
            }
            let mut known = KnownTexts::new(held, self.inputs.plan.hash(), record.seed.as_deref());
            known.is_compared |= (removes || policy.is_keyed()) && has_documents;
            let label = self
                .inputs
                .sources
                .get(index)
                .map(|source| source.label.clone())
                .unwrap_or_default();
            self.inputs.jobs.push(SourceJob {
                label,
                seed: record.seed.clone(),
                known: Some(known),
            });
        }
        let has_neighbours = has_documents || self.records.len() > 1;
        let finds_keys = has_neighbours
            && (looks_for_keys(policy) || (policy.has_mode(Mode::Append) && !policy.is_keyed()));
        let options = SurveyOptions {
            key_depth: usize::from(finds_keys),
            ..SurveyOptions::new(&self.inputs.plan)
        };
        let mut counter = RejectCounter::new(&self.inputs.plan.rules);
        self.inputs
            .feed()
            .survey(&self.inputs.plan, &options, |bad| {
                require_skipping(
                    &bad,
                    policy.mode_of(bad.source),
                    self.inputs.skips_bad(bad.source),
                )?;
                let source = self.records[bad.source].name.as_deref().unwrap_or("-");
                rejects.push(&counter.reject(source, &bad, self.target.load()))?;
                first_bad.get_or_insert(bad.error);
                Ok(())
            })
    }

    /// Takes the holdings out of the jobs, which have no more use for them.
    fn stored_sources(&mut self) -> IndexVec<SourceIndex, StoredSource> {
        let mut sources = IndexVec::new();
        for (job, record) in self.inputs.jobs.iter_mut().zip(&*self.records) {
            let held = job.known.take().map(|known| known.held).unwrap_or_default();
            sources.push(StoredSource {
                id: record.id,
                held,
                had_unique_ids: record.ids_unique,
                is_from_format_1: record.is_from_format_1,
                end: record.end.clone(),
                sample: None,
            });
        }
        sources
    }

    fn take_summary(
        &mut self,
        source: SourceIndex,
        summary: &ReadSummary,
        mode: Mode,
        notes: &mut Vec<Note>,
    ) -> Result<()> {
        let label = &self.inputs.jobs[source].label;
        let rules = &self.inputs.plan.rules;
        let record = &mut self.records[source];
        if mode.removes() {
            refuse_failed_download(label, record, rules, summary)?;
        }
        add_source_notes(label, rules, summary, notes);
        if summary.records_matched {
            record.had_lists = summary.single_record.is_none();
        }
        record.dialect.quoted = record.dialect.quoted.or(summary.quoted);
        let style = &mut record.dialect.number_style;
        *style = summary
            .numbers
            .style(&self.inputs.plan.column_kinds, style.as_ref());
        Ok(())
    }

    /// Only what is written may add to the schema.
    fn infer(
        &mut self,
        survey: &Survey,
        incoming: &Incoming,
        changes: &Changes,
        limits: &Limits,
    ) -> Result<Inference> {
        let is_written = |arrival: IncomingId| changes.fates[arrival].is_written();
        let writes_known_text = changes
            .fates
            .indices()
            .any(|arrival| is_written(arrival) && incoming.identity(arrival).is_none());
        let nothing = Survey::new(&self.inputs.plan);
        let survey = match changes.counts.superseded + changes.counts.outdated {
            _ if !changes.writes_documents() => Some(&nothing),
            0 if !writes_known_text && incoming.completed.is_empty() => Some(survey),
            _ => None,
        };
        let inference =
            self.inputs
                .feed()
                .infer(&self.inputs.plan, survey, incoming, &is_written, limits)?;
        self.target.refuse_mistaken_maps(&inference)?;
        if !settle_late_maps(self.target, &inference.plan, limits)? {
            return Ok(inference);
        }
        let old = &self.inputs.plan;
        let plan = self
            .target
            .plan()
            .with_column_kinds(old.column_kinds.clone());
        self.inputs.plan = plan.for_input(old.is_fixed, old.key_encodings.clone());
        self.inputs
            .feed()
            .infer(&self.inputs.plan, survey, incoming, &is_written, limits)
    }
}

/// Fails unless the options allow skipping this document.
fn require_skipping(bad: &BadDocument, mode: Mode, skips_bad: bool) -> Result<()> {
    let error = bad.error.clone();
    if error.kind() != ErrorKind::Input {
        Err(error)
    } else if mode.removes() {
        Err(error.with_remedy(
            "--sync and --replace skip nothing, since a skipped document counts as gone",
        ))
    } else if skips_bad {
        Ok(())
    } else if bad.could_be_skipped {
        Err(error.with_remedy("--skip-bad loads the other documents"))
    } else {
        Err(error)
    }
}

/// What a failed download looks like must not count as a source that has lost its documents.
fn refuse_failed_download(
    label: &str,
    record: &SourceRecord,
    rules: &Rules,
    summary: &ReadSummary,
) -> Result<()> {
    let error = match (
        unmatched_records(label, rules, summary),
        summary.single_record,
    ) {
        (Some(unmatched), _) => Error::input(unmatched.to_string()),
        _ if summary.is_blank => {
            Error::input("the input is empty, as a failed download would be").about(label)
        }
        (None, Some(line)) if record.had_lists => {
            Error::input("--records found a list here last time, and now a single value")
                .at(label, line, None)
                .hint("if that is right, load it once without --sync or --replace")
        }
        _ => return Ok(()),
    };
    Err(error.hint(EMPTY_ON_PURPOSE))
}
