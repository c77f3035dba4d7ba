//! A load's part in one root table, from the rules that it brings to its part of the commit.

use index_vec::IndexVec;

use super::answers::QuestionScope;
use super::conclusion::{add_notes, keep_overruled, record_sources, review_damage, sample_changes};
use super::decide::{Decider, Decision};
use super::false_rows::remove_false_rows;
use super::moved::location;
use super::new_rules::{change_rules, rekey};
use super::options::LoadOptions;
use super::report::Report;
use super::routing::Route;
use super::rule_changes::added_rules;
use super::seeds::{check_seeds, seed_of};
use super::table_inputs::TableInputs;
use super::target::{RootSummary, Target};
use crate::base::error::{Error, Result};
use crate::input::Source;
use crate::reconcile::{SourceEnd, SourceIndex};
use crate::rules::{Path, PathRule};
use crate::schema::notes::{Note, RuleOutcome};
use crate::schema::plan::Limits;
use crate::store::catalog::{InputChanges, RootCommit, RootView, SourceRecord};

pub struct RootLoad<'a, 's> {
    pub target: Target<'a>,
    pub inputs: TableInputs<'s>,
    /// One for each source, and then one for each file that has been deleted from a folder.
    pub records: IndexVec<SourceIndex, SourceRecord>,
    routes: &'a [Route],
    /// Those that hold for this table.
    options: LoadOptions,
    scope: QuestionScope,
    /// The path rules that this load is the first to give, without those that `--tidy` chooses.
    new_rules: Vec<(Path, PathRule)>,
    tidy_notes: Vec<Note>,
}

impl<'a, 's> RootLoad<'a, 's> {
    /// A root that the load brings no source to keeps its rules.
    pub fn open(
        mut target: Target<'a>,
        sources: &'s [Source<'static>],
        routes: &'a [Route],
        options: LoadOptions,
        scope: QuestionScope,
    ) -> Result<Self> {
        let mut rules = target.root.rules.clone();
        if !sources.is_empty() {
            rules = rules.merged(&options.rules);
        }
        rules.check()?;
        let new_rules = added_rules(&target.root.rules, &rules);
        let mut tidy_notes = Vec::new();
        let prepare = || {
            remove_false_rows(&mut target, sources, routes, &options)?;
            if options.tidy && !sources.is_empty() {
                let tidying =
                    options.tidying(&target.root.name, sources, target.stored.has_documents());
                let tidied = tidying.choose(rules)?;
                rules = tidied.rules;
                tidy_notes = tidied.notes;
            }
            change_rules(&mut target, rules, &options)?;
            if !sources.is_empty() {
                check_seeds(&mut target.stored, sources, routes, &options)?;
            }
            TableInputs::new(sources, target.plan(), &options)
        };
        let inputs = prepare().map_err(|error| complete_question(error, &target, &scope))?;
        Ok(Self {
            records: source_records(&mut target, sources, routes, &options),
            target,
            inputs,
            routes,
            options,
            scope,
            new_rules,
            tidy_notes,
        })
    }

    pub fn decide(
        &mut self,
        limits: &Limits,
        has_other_sources: bool,
        source_notes: &mut Vec<Note>,
    ) -> Result<Decision> {
        let limits = self.target.own_limits(limits);
        loop {
            let decider = Decider {
                target: &mut self.target,
                inputs: &mut self.inputs,
                records: &mut self.records,
                routes: self.routes,
                options: &self.options,
                has_other_sources,
            };
            match decider.decide(&limits, source_notes) {
                Ok(Some(decision)) => return Ok(decision),
                Ok(None) => self.drop_guessed_key()?,
                Err(error) => return Err(complete_question(error, &self.target, &self.scope)),
            }
        }
    }

    fn drop_guessed_key(&mut self) -> Result<()> {
        let mut rules = self.inputs.plan.rules.clone();
        let key = std::mem::take(&mut rules.key);
        rules.marks.guessed_key = false;
        self.target.schema.clone_from(&self.inputs.plan.schema);
        if self.target.stored.has_documents() {
            rekey(&mut self.target, &rules, false)?;
        }
        self.target.root.rules = rules;
        let kinds = self.inputs.plan.column_kinds.clone();
        self.inputs.plan = self.target.plan().with_column_kinds(kinds);
        self.inputs.jobs.clear();
        let key = key.iter().map(Path::to_string).collect();
        self.target.summary.notes.push(Note::GuessedKeyDropped(key));
        Ok(())
    }

    pub fn conclude(
        mut self,
        decision: Decision,
        report: &mut Report,
    ) -> Result<(RootCommit<'s>, RootSummary)> {
        let target = &mut self.target;
        let plan = &decision.inference.plan;
        let outcome = RuleOutcome {
            effects: &decision.effects,
            typed_unseen: &decision.inference.typed_unseen,
            schema: &plan.schema,
        };
        self.tidy_notes.extend(outcome.notes(&self.new_rules));
        target.summary.notes.splice(0..0, self.tidy_notes);
        target.summary.counts += decision.changes.counts;
        target.summary.has_outdated_types = plan.column_kinds.outdates(&target.root.column_kinds);
        target.adopt(&decision.inference);
        self.records.truncate(self.inputs.sources.len());
        let mut inputs = InputChanges {
            sources: self.inputs,
            records: self.records.raw,
            inference: decision.inference,
            stored: decision.stored,
            incoming: decision.incoming,
            policy: decision.policy,
            changes: decision.changes,
            rejects: decision.rejects,
            overruled: Vec::new(),
            released: Vec::new(),
        };
        record_sources(target, &mut inputs)?;
        keep_overruled(target, &mut inputs, decision.overruled);
        add_notes(&mut target.summary.notes, &inputs, decision.first_bad);
        review_damage(target, &inputs, self.options.repair)?;
        if self.options.dry_run {
            report
                .changed_fields
                .extend(sample_changes(target, &inputs)?);
        }
        Ok(self.target.close(Some(inputs)))
    }
}

/// What the catalog is to say of each source, as far as that is known before it is read.
fn source_records(
    target: &mut Target,
    sources: &[Source],
    routes: &[Route],
    options: &LoadOptions,
) -> IndexVec<SourceIndex, SourceRecord> {
    let RootView { db, root, .. } = &target.stored;
    let is_file = options.source.is_none();
    let mut records = IndexVec::new();
    let mut recognised = None;
    for (source, route) in sources.iter().zip(routes) {
        let new = || db.new_source(root.id, route.name.as_deref(), is_file);
        let known = route.known.clone().unwrap_or_else(new);
        if known.name != route.name {
            recognised.get_or_insert_with(|| Note::SourceRecognised {
                source: source.label.clone(),
                known_as: known.file_name().to_owned(),
            });
        }
        let table_size = known.size.filter(|_| known.is_table);
        let assumed_end = table_size.map(|size| SourceEnd::assumed(size as u64));
        records.push(SourceRecord {
            name: route.name.clone(),
            seed: seed_of(route, root, options),
            dialect: source.dialect.clone(),
            location: if is_file {
                location(source, options)
            } else {
                known.location
            },
            size: Some(source.size.unwrap_or_default() as i64),
            is_table: source.is_table(),
            end: known.end.clone().or(assumed_end),
            ..known
        });
    }
    target.summary.notes.extend(recognised);
    records
}

/// Says what `--replace` would remove, and keeps each choice from reaching the rest of the load.
fn complete_question(error: Error, target: &Target, scope: &QuestionScope) -> Error {
    scope.confine(error.losing("--replace", "removes", target.stored.count()))
}
