//! The sources of each root table, and the passes over them, as in a load into an empty database.

use std::collections::BTreeSet;

use index_vec::IndexVec;
use indexmap::IndexMap;

use super::findings::{Findings, Skipped};
use crate::base::error::Result;
use crate::commands::load::{
    LoadOptions, Namer, SourceAnswers, default_table, gather, refuse_idle_answers, table_options,
};
use crate::input::{Input, Source, refuse_idle_flags};
use crate::json::DuplicateCounter;
use crate::passes::{Feed, SourceJob, SurveyOptions, Surveyed, TableSources, retry_with_every_key};
use crate::reconcile::{Incoming, IncomingId, Mode, SourceIndex};
use crate::rules::Path;
use crate::schema::inferrer::NeedsEveryKey;
use crate::schema::notes::{Note, RuleOutcome};
use crate::schema::plan::{Limits, Plan, RuleEffects};
use crate::schema::survey::Survey;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Streams {
    Spooled,
    ReadAsTheyCome,
}

pub struct InputRoot<'a> {
    /// Their plan has the kinds of the columns, and no table but the root's own.
    pub inputs: TableSources<Vec<Source<'a>>>,
    /// Each source's place among those of all the roots.
    pub input_order: Vec<usize>,
    /// What `--tidy` has to say.
    pub notes: Vec<Note>,
}

/// The root tables in the order of their first sources, and the limits that they share.
pub fn find_roots<'a>(
    mut limits: Limits,
    inputs: impl IntoIterator<Item = Input<'a>>,
    options: &LoadOptions,
    streams: Streams,
) -> Result<(Vec<InputRoot<'a>>, Limits)> {
    let mut found = gather(inputs, options)?;
    found.pass_over_unlikely()?;
    found.pass_over_prefixed_logs();
    let mut routes = Vec::new();
    for source in &mut found.sources {
        let table = default_table(source, options);
        let answers = SourceAnswers::of(source, &[&table], options);
        answers.set_reading(source, options);
        let table = answers.table(options).map_or(table, str::to_owned);
        routes.push((table, answers));
    }
    refuse_idle_answers(routes.iter().map(|(_, answers)| answers), &[], options)?;
    refuse_idle_flags(&found.sources, &options.read)?;
    let options_of = |table: &str| {
        let ours = routes
            .iter()
            .filter(|(other, _)| other.eq_ignore_ascii_case(table));
        table_options(table, ours.map(|(_, answers)| answers), options)
    };
    let tables = Vec::from_iter(routes.iter().map(|(table, _)| table.as_str()));
    let old_positions = found.arrange(&tables, |table| options_of(table).rules.file_order);
    let namer = Namer::new(None)?;
    let mut groups: IndexMap<String, (Plan, Vec<_>)> = IndexMap::new();
    for (position, mut source) in found.sources.into_iter().enumerate() {
        let (table, answers) = &routes[old_positions[position]];
        let name = table.to_ascii_lowercase();
        if !groups.contains_key(&name) {
            let plan = Plan::new(table, &options_of(table).rules)?.with_root_table(&mut limits);
            groups.insert(name.clone(), (plan, Vec::new()));
        }
        if streams == Streams::Spooled || options.tidy || !source.is_stream() {
            source.spool(&options.read, &options.monitor)?;
        }
        let own_options = answers.over(options);
        let mut seed = own_options.seed.clone();
        if seed.is_none() && own_options.rules.seed_filename {
            seed = namer.source(&source, options)?;
        }
        let job = SourceJob {
            label: source.label.clone(),
            seed,
            known: None,
        };
        groups[&name].1.push((source, job, position));
    }
    // No later load follows, so an unfinished last line is not left for one.
    let reading_all = LoadOptions {
        mode: Mode::Merge,
        ..options.clone()
    };
    let mut roots = Vec::new();
    for (mut plan, members) in groups.into_values() {
        let (sources, jobs, input_order): (Vec<_>, Vec<_>, _) = members.into_iter().collect();
        let mut notes = Vec::new();
        if options_of(&plan.schema.root).tidy {
            let tidying = options.tidying(&plan.schema.root, &sources, false);
            let tidied = tidying.choose(plan.rules.clone())?;
            plan = Plan::of(
                plan.schema.clone(),
                tidied.rules,
                Default::default(),
                Default::default(),
            );
            notes = tidied.notes;
        }
        let mut inputs = TableSources::new(sources, plan, &reading_all)?;
        inputs.jobs.extend(jobs);
        roots.push(InputRoot {
            inputs,
            input_order,
            notes,
        });
    }
    Ok((roots, limits))
}

/// Pass 1, and what `decide` makes of its survey. Where that needs every key, the pass is run again.
pub fn survey_and_decide<T>(
    feed: &Feed,
    plan: &Plan,
    mut how: SurveyOptions,
    findings: &mut Findings,
    decide: impl Fn(&Survey) -> Result<T, NeedsEveryKey>,
) -> Result<(Surveyed, T)> {
    retry_with_every_key(how.start.clone(), |start| {
        how.start = start;
        let mut skipped = Skipped::default();
        let surveyed = feed.survey(plan, &how, |bad| skipped.add(bad, feed))?;
        Ok(decide(&surveyed.survey).map(|decision| {
            findings.add(feed, &plan.rules, &surveyed, skipped);
            (surveyed, decision)
        }))
    })
}

/// For each good document, the number of equal ones before it in its source.
pub type Repeats = IndexVec<IncomingId, Option<u32>>;

pub fn number_duplicates(plan: &Plan, incoming: &Incoming) -> Repeats {
    let mut repeats = Repeats::new();
    for source in incoming.sources.indices() {
        number_source(
            plan,
            incoming,
            source,
            &mut DuplicateCounter::default(),
            &mut repeats,
        );
    }
    repeats
}

/// Appends to `repeats`. The versions of one key have one id, and so get no number.
pub fn number_source(
    plan: &Plan,
    incoming: &Incoming,
    source: SourceIndex,
    counter: &mut DuplicateCounter<[u8; 16]>,
    repeats: &mut Repeats,
) {
    for arrival in incoming.sources[source].ids() {
        let identity = incoming
            .identity(arrival)
            .filter(|_| !incoming.is_deletion(arrival));
        repeats.push(identity.map(|identity| {
            if plan.is_keyed() {
                0
            } else {
                counter.count(identity.id)
            }
        }));
    }
}

/// Names the rules that found nothing to act on.
pub fn rule_notes(plan: &Plan, effects: &RuleEffects, typed_unseen: &BTreeSet<Path>) -> Vec<Note> {
    RuleOutcome {
        effects,
        typed_unseen,
        schema: &plan.schema,
    }
    .notes(&plan.rules.by_path())
}
