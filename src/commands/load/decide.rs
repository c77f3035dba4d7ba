//! All that comes before a load writes to a root table: pass 1, `reconcile`, and the new plan.

use index_vec::IndexVec;

use super::assumptions::assume_answer;
use super::comparisons::{Compared, Comparisons};
use super::conclusion::Decision;
use super::late_maps::settle_late_maps;
use super::lists::WrappedLists;
use super::questions::{EMPTY_ON_PURPOSE, Questioner};
use super::root_load::RootLoad;
use super::table_inputs::TableInputs;
use super::unclear_numbers::review_numbers;
use crate::base::error::{Error, ErrorKind, Result, Violations};
use crate::input::ReadSummary;
use crate::passes::{
    BadDocument, KnownTexts, ReadJob, SourceJob, SurveyOptions, Surveyed, tidy_hint,
};
use crate::reconcile::{
    Ambiguity, Changes, Fingerprint, IncomingId, Mode, Outcome, Policy, SourceIndex, SourcePolicy,
    Stored, StoredSource, has_lone_newcomer, looks_for_keys, reconcile, wanted,
};
use crate::rules::{Ids, Rules};
use crate::schema::inferrer::Inference;
use crate::schema::notes::{Note, RuleOutcome, add_source_notes, unmatched_records};
use crate::schema::plan::Limits;
use crate::schema::survey::{Aim, Survey};
use crate::store::catalog::{Fetcher, InputChanges, RejectCounter, SourceRecord};

impl<'a, 's> RootLoad<'a, 's> {
    /// What reading has to say is added to `source_notes`.
    pub fn decide(
        mut self,
        limits: &Limits,
        has_other_sources: bool,
        source_notes: &mut Vec<Note>,
    ) -> Result<Decision<'a, 's>> {
        let (policy, surveyed, stored, changes) = loop {
            let mut policy = self.policy();
            match self.match_documents(&mut policy, has_other_sources, source_notes) {
                Ok(Some((surveyed, stored, changes))) => break (policy, surveyed, stored, changes),
                Ok(None) => self.drop_guessed_key()?,
                Err(error) => return Err(self.scope.complete(error, self.target.stored.count())),
            }
        };
        let inference = self
            .extend_plan(&surveyed, &changes, limits)
            .map_err(|error| self.scope.complete(error, self.target.stored.count()))?;
        self.records.truncate(self.inputs.sources.len());
        let mut decision = Decision {
            target: self.target,
            inputs: InputChanges {
                sources: self.inputs,
                records: self.records.raw,
                inference,
                stored,
                incoming: surveyed.incoming,
                policy,
                changes,
                rejects: self.rejects,
                overruled: Vec::new(),
                released: Vec::new(),
            },
            options: self.options,
            first_bad: self.first_bad,
        };
        decision.keep_overruled(surveyed.overruled);
        Ok(decision)
    }

    /// Pass 1 and `reconcile`. `None` if the key that `--tidy` guessed would replace a document under `--append`.
    fn match_documents(
        &mut self,
        policy: &mut Policy,
        has_other_sources: bool,
        source_notes: &mut Vec<Note>,
    ) -> Result<Option<(Surveyed, Stored, Changes)>> {
        let mut surveyed = self.survey(policy)?;
        let incoming = &mut surveyed.incoming;
        if !self.options.allow_unmatched {
            self.target
                .check_unmatched(&self.inputs.plan.rules, &surveyed.survey, false)?;
        }
        let mut sources = self.stored_sources();
        let mut notes = Vec::new();
        let summaries = surveyed.summaries.iter_enumerated();
        for ((source, summary), input) in summaries.zip(self.inputs.sources) {
            self.take_summary(source, summary, policy.mode_of(source), &mut notes)?;
            let own = &mut incoming.sources[source];
            own.end = summary.end;
            own.may_be_known = self.options.source.is_none() && input.may_be_known();
        }
        let mut lists = WrappedLists::default();
        if self.inputs.plan.rules.could_take_records() {
            lists = WrappedLists::of(&surveyed.survey);
        }
        let target = &self.target;
        let inputs = &self.inputs;
        let (stored, changes) = loop {
            let fetcher = Fetcher {
                view: &target.stored,
                plan: &inputs.plan,
                incoming,
                policy,
            };
            let mut stored = fetcher.fetch(sources)?;
            inputs.feed().complete(&inputs.plan, &stored, incoming)?;
            if !lists.paths.is_empty() && wanted::lists(&stored, incoming, policy) {
                lists.add_items(target, inputs, incoming, &mut stored)?;
            }
            let ambiguity = match reconcile(&stored, incoming, policy) {
                Err(Ambiguity::GuessedKeyFails) => return Ok(None),
                Err(Ambiguity::OtherHoldersMatter) => {
                    policy.needs_all_holders = true;
                    sources = stored.sources;
                    continue;
                }
                Err(ambiguity) => ambiguity,
                Ok(changes) => {
                    let comparisons = Comparisons {
                        stored: &target.stored,
                        inputs,
                        outcome: Outcome {
                            stored: &stored,
                            incoming,
                            policy,
                            changes: &changes,
                        },
                    };
                    match comparisons.check()? {
                        Compared::Sound => break (stored, changes),
                        Compared::Ambiguous(ambiguity) => ambiguity,
                        Compared::RestartedAgain(restarted) => {
                            policy.append_from(restarted);
                            sources = stored.sources;
                            continue;
                        }
                    }
                }
            };
            let questioner = Questioner {
                target,
                inputs,
                incoming,
                stored: &stored,
                lists: &lists,
            };
            let question = questioner.ask(ambiguity)?;
            if !target.stored.db.state.is_temporary {
                return Err(question);
            }
            notes.push(assume_answer(question, policy, stored.sources.len())?);
            sources = stored.sources;
        };
        source_notes.extend(notes);
        let is_one_wrapper = target.is_new()
            && changes.counts.added == 1
            && !policy.is_keyed()
            // The advice is for the whole command, and would empty its other tables.
            && !has_other_sources
            && incoming.identities[0].natural().is_none();
        let advice = lists.main.filter(|_| is_one_wrapper).map(Note::WrappedList);
        self.target.summary.notes.extend(advice);
        Ok(Some((surveyed, stored, changes)))
    }

    /// Gives the target the plan that the written documents need, and the notes on that.
    fn extend_plan(
        &mut self,
        surveyed: &Surveyed,
        changes: &Changes,
        limits: &Limits,
    ) -> Result<Inference> {
        let mut inference = self.infer(surveyed, changes, &self.target.own_limits(limits))?;
        let target = &mut self.target;
        if self.options.mode != Mode::Replace {
            let is_written = |arrival: IncomingId| changes.fates[arrival].is_written();
            let brings_news = |source| surveyed.incoming.good(source).any(is_written);
            let schema = &inference.plan.schema;
            let summaries = &surveyed.summaries;
            let kinds = review_numbers(target, &self.inputs, summaries, brings_news, schema)?;
            inference.plan = inference.plan.with_column_kinds(kinds);
        }
        if target.is_new() && !target.stored.db.state.is_temporary {
            let hint = tidy_hint(&self.inputs.feed(), &inference, &surveyed.survey);
            target.summary.notes.extend(hint);
        }
        let outcome = RuleOutcome {
            effects: &surveyed.survey.effects,
            typed_unseen: &inference.typed_unseen,
            schema: &inference.plan.schema,
        };
        self.tidy_notes.extend(outcome.notes(&self.new_rules));
        target.summary.notes.splice(0..0, self.tidy_notes.drain(..));
        let kinds = &inference.plan.column_kinds;
        target.summary.has_outdated_types = kinds.outdates(&target.root.column_kinds);
        target.adopt(&inference);
        Ok(inference)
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
            let own = route.answers.over(&self.options);
            let exception = SourcePolicy {
                mode: own.mode,
                allows_removal: own.allow_removal,
            };
            policy.exceptions.insert(SourceIndex::new(index), exception);
        }
        policy
    }

    fn survey(&mut self, policy: &Policy) -> Result<Surveyed> {
        let stored = &self.target.stored;
        let has_documents = stored.has_documents();
        let plan = stored.plan_for_input(self.inputs.plan.clone(), self.target.is_fixed())?;
        self.inputs.plan =
            plan.with_patches(self.options.patch && !self.inputs.sources.is_empty())?;
        // With no ledger, hashed id or other source, nothing depends on a document's true hash.
        let rules = &self.inputs.plan.rules;
        let is_rough = stored.db.state.lacks_ledger
            && self.records.len() == 1
            && rules.ids == Some(Ids::Integer)
            && !(policy.is_keyed() || rules.history);
        // An unnamed stream needs no fingerprints. Beside a named source, though, having the same takes less room.
        let mut all_sources = stored.db.sources_of(stored.root.id).chain(&self.records);
        let has_named_source = all_sources.any(|source| source.name.is_some());
        for (index, record) in self.records.iter().enumerate() {
            let mut held = stored.holdings_of(record.id)?;
            let removes = policy.mode_of(SourceIndex::new(index)).removes();
            if removes
                && has_lone_newcomer(&held)
                && let Some(last) = held.last_mut()
            {
                last.fingerprint = Fingerprint::default();
            }
            let mut known = KnownTexts::new(held, &self.inputs.plan.rules, record.seed.as_deref())?;
            known.is_compared |= (removes || policy.is_keyed()) && has_documents;
            known.wants_fingerprints = has_named_source;
            let source = self.inputs.sources.get(index);
            self.inputs.jobs.push(SourceJob {
                label: source.map(|own| own.label.clone()).unwrap_or_default(),
                seed: record.seed.clone(),
                known: (!is_rough).then_some(known),
            });
        }
        let has_neighbours = has_documents || self.records.len() > 1;
        let finds_keys = has_neighbours
            && (looks_for_keys(policy) || (policy.has_mode(Mode::Append) && !policy.is_keyed()));
        let options = SurveyOptions {
            key_depth: usize::from(finds_keys),
            aim: if is_rough { Aim::Rough } else { Aim::All },
            ..SurveyOptions::new(&self.inputs.plan)
        };
        let mut counter = RejectCounter::new(&self.inputs.plan.rules)?;
        let lists_violations = self.options.lists_violations(&self.inputs.plan.rules);
        let mut violations = Violations::default();
        let mut head = None;
        let mut list = |error: Error| {
            if !lists_violations || !Violations::can_list(&error) {
                return Err(error);
            }
            violations.add(&error);
            head = Some(Violations::head(head.take(), error));
            Ok(())
        };
        let feed = self.inputs.feed();
        let rules = &self.inputs.plan.rules;
        let surveyed = feed.survey(&self.inputs.plan, &options, |bad| {
            let skips_bad = self.inputs.skips_bad(bad.source);
            if let Err(error) = require_skipping(&bad, rules, policy.mode_of(bad.source), skips_bad)
            {
                return list(error);
            }
            let source = self.records[bad.source].name.as_deref().unwrap_or("-");
            let reject = counter.reject(source, &bad, self.target.load());
            self.first_bad.get_or_insert(bad.error);
            self.rejects.push(&reject)
        });
        if let Err(error) = &surveyed {
            list(error.clone())?;
        }
        head.map_or(surveyed, |head| Err(violations.under(head)))
    }

    /// Takes the holdings out of the jobs, which have no more use for them.
    fn stored_sources(&mut self) -> IndexVec<SourceIndex, StoredSource> {
        let mut sources = IndexVec::new();
        for (job, record) in self.inputs.jobs.iter_mut().zip(&self.records) {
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
        surveyed: &Surveyed,
        changes: &Changes,
        limits: &Limits,
    ) -> Result<Inference> {
        let incoming = &surveyed.incoming;
        let is_written = |arrival: IncomingId| changes.fates[arrival].is_written();
        let mut arrivals = changes.fates.indices();
        let writes_known_text =
            arrivals.any(|arrival| is_written(arrival) && incoming.identity(arrival).is_none());
        let nothing = Survey::new(&self.inputs.plan);
        let survey = match changes.counts.superseded + changes.counts.outdated {
            _ if !changes.writes_documents() => Some(&nothing),
            0 if !writes_known_text && incoming.completed.is_empty() => Some(&surveyed.survey),
            _ => None,
        };
        let infer = |inputs: &TableInputs| {
            let feed = inputs.feed();
            feed.infer(&inputs.plan, survey, incoming, &is_written, limits)
        };
        let inference = infer(&self.inputs)?;
        self.target.refuse_mistaken_maps(&inference)?;
        if !settle_late_maps(&mut self.target, &inference.plan, limits)? {
            return Ok(inference);
        }
        let old = &self.inputs.plan;
        let kinds = old.column_kinds.clone();
        let plan = self.target.plan().with_column_kinds(kinds);
        let plan = plan.for_input(old.is_fixed, old.key_encodings.clone());
        self.inputs.plan = plan.with_patches(old.takes_patches)?;
        infer(&self.inputs)
    }
}

/// Fails unless the options allow skipping this document.
fn require_skipping(bad: &BadDocument, rules: &Rules, mode: Mode, skips_bad: bool) -> Result<()> {
    let error = match skips_bad {
        true => bad.error.clone(),
        false => bad.to_error(rules),
    };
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
    let unmatched = unmatched_records(label, rules, summary);
    let error = match (unmatched, summary.single_record) {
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
