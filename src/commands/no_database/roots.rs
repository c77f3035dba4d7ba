//! Finds the sources of each root table, as a load into an empty database would.

use indexmap::IndexMap;

use crate::base::error::Result;
use crate::commands::load::{
    Divider, LoadOptions, Namer, SourceAnswers, default_table, gather, refuse_idle_answers,
    table_options,
};
use crate::input::{Input, Source, refuse_idle_flags};
use crate::passes::{SourceJob, TableSources};
use crate::reconcile::Mode;
use crate::schema::notes::Note;
use crate::schema::plan::{Limits, Plan};
use crate::store::catalog::State;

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

/// The sources that go to one table.
struct TableGroup<'a, 'r> {
    table: String,
    options: LoadOptions,
    sources: Vec<Source<'a>>,
    /// Each one's place among those of all the tables, and the answers that hold for it.
    origins: Vec<(usize, &'r SourceAnswers)>,
}

impl TableGroup<'_, '_> {
    /// Adds the tables of its family to `groups`, or else itself.
    fn divide(
        self,
        divider: &mut Divider,
        options: &LoadOptions,
        groups: &mut Vec<Self>,
    ) -> Result<()> {
        let answers = Vec::from_iter(self.origins.iter().map(|&(_, answers)| answers));
        let family = divider.divide(&self.table, &self.sources, &answers, options, |_, _| false)?;
        let Some(family) = family else {
            groups.push(self);
            return Ok(());
        };
        for table in family {
            let (positions, sources): (Vec<_>, _) = table.shares.into_iter().unzip();
            groups.push(Self {
                table: table.name,
                options: table.options,
                sources,
                origins: positions.into_iter().map(|at| self.origins[at]).collect(),
            });
        }
        Ok(())
    }

    fn jobs(&self, options: &LoadOptions) -> Result<Vec<SourceJob>> {
        let namer = Namer::new(None)?;
        let mut jobs = Vec::new();
        for (source, (_, answers)) in self.sources.iter().zip(&self.origins) {
            let own = answers.over(&self.options);
            let mut seed = own.seed.clone();
            if seed.is_none() && own.rules.seed_filename {
                seed = namer.source(source, options)?;
            }
            jobs.push(SourceJob {
                label: source.label.clone(),
                seed,
                known: None,
            });
        }
        Ok(jobs)
    }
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
    refuse_idle_flags(&found.sources, &options.read)?;
    let options_of = |table: &str| {
        let ours = routes
            .iter()
            .filter(|(other, _)| other.eq_ignore_ascii_case(table));
        table_options(table, ours.map(|(_, answers)| answers), options)
    };
    let tables = Vec::from_iter(routes.iter().map(|(table, _)| table.as_str()));
    let old_positions = found.arrange(&tables, |table| options_of(table).rules.file_order);
    let mut by_name: IndexMap<String, TableGroup> = IndexMap::new();
    for (position, mut source) in found.sources.into_iter().enumerate() {
        let (table, answers) = &routes[old_positions[position]];
        let group = by_name.entry(table.to_ascii_lowercase());
        let group = group.or_insert_with(|| TableGroup {
            table: table.clone(),
            options: options_of(table),
            sources: Vec::new(),
            origins: Vec::new(),
        });
        let is_read_again = group.options.tidy || group.options.rules.divides();
        if streams == Streams::Spooled
            || is_read_again
            || !source.is_stream()
            || source.needs_spooling(&options.monitor)?
        {
            source.spool(&options.read, &options.monitor)?;
        }
        group.sources.push(source);
        group.origins.push((position, answers));
    }
    let no_state = State::default();
    let mut divider = Divider::new(&no_state, limits.names.clone(), &tables);
    let mut groups = Vec::new();
    for group in by_name.into_values() {
        group.divide(&mut divider, options, &mut groups)?;
    }
    let names = Vec::from_iter(groups.iter().map(|group| group.table.as_str()));
    refuse_idle_answers(routes.iter().map(|(_, answers)| answers), &names, options)?;
    let mut plans = Vec::new();
    for group in &groups {
        options.rules.require_root(&group.table)?;
        let plan = Plan::with_any_ids(&group.table, &group.options.rules)?;
        plans.push(plan.with_first_tables(limits)?);
    }
    // No later load follows, so an unfinished last line is not left for one.
    let reading_all = LoadOptions {
        mode: Mode::Merge,
        ..options.clone()
    };
    let mut roots = Vec::new();
    for (mut plan, group) in plans.into_iter().zip(groups) {
        let jobs = group.jobs(options)?;
        let input_order = group.origins.iter().map(|&(at, _)| at).collect();
        let sources = group.sources;
        let mut notes = std::mem::take(&mut divider.notes);
        if group.options.tidy {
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
            notes.extend(tidied.notes);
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
