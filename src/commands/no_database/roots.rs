//! Finds the sources of each root table, as a load into an empty database would.

use indexmap::IndexMap;

use crate::base::error::Result;
use crate::commands::load::{
    LoadOptions, Namer, SourceAnswers, default_table, gather, refuse_idle_answers, table_options,
};
use crate::input::{Input, Source, refuse_idle_flags};
use crate::passes::{SourceJob, TableSources};
use crate::reconcile::Mode;
use crate::schema::notes::Note;
use crate::schema::plan::{Limits, Plan};

/// Whether a stream is copied first, so that it can be read twice.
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

/// The root tables in the order of their first sources. Their names are taken from `limits`.
pub fn find_roots<'a>(
    limits: &mut Limits,
    inputs: impl IntoIterator<Item = Input<'a>>,
    options: &LoadOptions,
    streams: Streams,
) -> Result<Vec<InputRoot<'a>>> {
    let options = &*options.with_rules_applied()?;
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
            options.rules.require_root(table)?;
            let plan =
                Plan::with_any_ids(table, &options_of(table).rules)?.with_first_tables(limits)?;
            groups.insert(name.clone(), (plan, Vec::new()));
        }
        if streams == Streams::Spooled || options.tidy || !source.is_stream() {
            source.spool(&options.read, &options.monitor)?;
        }
        let own_options = answers.over(options);
        let mut seed = own_options.seed.clone();
        if seed.is_none()
            && (own_options.rules.seed_filename || options.rules.for_root(table).seed_filename)
        {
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
            let tidied = tidying.choose(plan.rules.clone(), limits.time_types)?;
            if plan.rules.pinned.is_none() {
                plan = Plan::of(
                    plan.schema.clone(),
                    tidied.rules,
                    Default::default(),
                    Default::default(),
                );
            }
            notes = tidied.notes;
        }
        let plan = plan.with_time_types(limits.time_types);
        let mut inputs = TableSources::new(sources, plan, &reading_all)?;
        inputs.jobs.extend(jobs);
        roots.push(InputRoot {
            inputs,
            input_order,
            notes,
        });
    }
    Ok(roots)
}
