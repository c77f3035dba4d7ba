//! A load on many machines from its options to its report.

use std::collections::BTreeMap;

use super::driver::Driver;
use super::empty_roots::make_empty_roots;
use super::job::Job;
use super::opening::open_target;
use super::other_columns::OtherColumns;
use super::refusals::needs_one_machine;
use super::scheduler::{Cluster, ClusterInput};
use super::sources::{ClusterSources, parquet_sources};
use crate::base::error::{Error, Question, Result};
use crate::commands::destination::{Destination, opening};
use crate::commands::load::{
    LoadOptions, Report, Target, command, lake_report, missing_roots, refuse_rules,
    refuse_second_snapshot, table_options,
};
use crate::passes::TableSources;
use crate::reconcile::Mode;
use crate::schema::notes::Note;
use crate::schema::survey::Survey;
use crate::store::catalog::{Catalog, LoadRecord, Store};
use crate::store::lake::{Delegation, Lake, LakeFormat, LakeTables, change};

impl Destination {
    /// Loads into Parquet or Delta tables on many machines, which must all reach the destination under its path.
    pub fn load_on(
        &self,
        cluster: &mut dyn Cluster,
        input: &ClusterInput,
        options: &LoadOptions,
    ) -> Result<Report> {
        if !self.is_lake() {
            return Err(Error::usage(
                "many machines can write Delta or Parquet tables, and not SQLite or PostgreSQL",
            ));
        }
        let opening = opening(&self.path, self.to, &options.monitor, options.threads);
        change(&opening, options.dry_run, |lake| {
            Ok(lake_report(lake, load(lake, cluster, input, options)?))
        })
    }
}

fn load(
    lake: &Lake,
    cluster: &mut dyn Cluster,
    input: &ClusterInput,
    options: &LoadOptions,
) -> Result<(Report, LoadRecord)> {
    refuse_rules(lake.format, options)?;
    if lake.format == LakeFormat::Parquet {
        refuse_second_snapshot(lake, options.mode)?;
    }
    let options = &*options.with_rules_applied()?;
    let db = Catalog::open(lake)?;
    let (root, mut sources) = ClusterSources::find(&db, input, options)?;
    let other_roots = missing_roots(&db, &[&root], &options.rules)?;
    let for_all = &options.rules;
    let options = &table_options(&root.name, [].iter(), options);
    let mut target = Target::new(&db, root, 1);
    open_target(&mut target, lake.format, options)?;
    let mut known = db.sources_of(target.root.id);
    let has_had_seed = known.any(|source| source.seed.is_some());
    if sources.whole.seed.is_none() && options.mode != Mode::Replace && has_had_seed {
        let question = Question::SeedMissing {
            table: target.root.name,
            has_name: false,
        };
        return Err(question.into());
    }
    // Tasks read the ledger from files, so the steps are staged first. Nothing shows before the commit.
    let stored = &target.stored;
    let tables = LakeTables::prepare(lake, &target.root, &stored.schema, &stored.steps)?;
    let delegation = Delegation::new(lake, target.root.id)?;
    let others = make_empty_roots(lake, &db, other_roots, for_all)?;
    let mut limits = lake.limits()?;
    let plan = target.plan().with_first_tables(&mut limits)?;
    let plan = stored.plan_for_input(plan, target.is_fixed())?;
    let mut typed_sources = parquet_sources(input, options)?;
    let has_parquet = !typed_sources.is_empty();
    let other_columns = OtherColumns::of(input, &plan, stored.has_documents(), options)?;
    let keeps_other_columns = matches!(other_columns, OtherColumns::Kept(_));
    match other_columns {
        OtherColumns::Absent => {}
        OtherColumns::Kept(source) => typed_sources.push(*source),
        OtherColumns::LeftOut(names) => target.summary.notes.push(Note::OtherColumnsLeftOut(names)),
    }
    let plan = if typed_sources.is_empty() {
        plan
    } else {
        TableSources::new(typed_sources, plan, options)?.plan
    };
    // A stored document is sent to a partition by its id, which follows the spelling of its key.
    let mut key_fields = plan.key_encodings.values().flatten();
    if key_fields.any(|spellings| spellings.len() > 1) {
        let what = "an upsert into a table whose keys spell their numbers in several ways";
        return Err(Error::usage(needs_one_machine(what)));
    }
    let job = Job {
        empty_survey: Survey::new(&plan),
        lists_violations: options.lists_violations(&plan.rules),
        stored_plan: plan.clone(),
        plan,
        seed: sources.whole.seed.clone(),
        dialect: options.read.dialect.clone(),
        encoding: options.read.encoding.clone(),
        skips_bad: options.read.skip_bad,
        has_parquet,
        keeps_other_columns,
        mode: options.mode,
        began: db.began.as_microsecond(),
        sources: sources.ids(&db),
        lake: delegation.detach(&tables, None),
        names: Vec::new(),
        offsets: BTreeMap::new(),
        buckets: 1,
        corrections: BTreeMap::new(),
        edits: Default::default(),
        rewrites: Vec::new(),
    };
    let mut driver = Driver {
        cluster,
        options,
        target,
        tables,
        delegation,
        limits,
        job,
        documents: 0,
        bytes: 0,
        files: &input.files,
        changes_holdings: false,
    };
    let input_counts = driver.run()?;

    let counts = driver.target.summary.counts;
    if counts.updated > 0
        && let Some(column) = lake.a_foreign_column(&driver.target.schema)
    {
        return Err(Error::usage(format!(
            "only a load on one machine keeps the values in your column {column} when it updates a document"
        )));
    }
    let mut report = Report::begin(&db, options);
    // A known source that has brought nothing new is not worth a commit.
    if counts.added + counts.updated > 0 || driver.changes_holdings || sources.has_new_file() {
        let files = input_counts.files.iter();
        let repeating = files.filter(|(_, file)| !file.has_unique_ids());
        let repeating = repeating.map(|(&name, _)| driver.job.source_of(name));
        sources.save(lake, report.load, &repeating.collect());
    }
    let (commit, summary) = driver.target.close(None);
    report.add_root(lake, &commit, summary, driver.tables.finish(&commit)?)?;
    for (target, tables) in others {
        let (commit, summary) = target.close(None);
        report.add_root(lake, &commit, summary, tables.finish(&commit)?)?;
    }
    let name = sources.whole.name.unwrap_or("-".into());
    let record = report.record(command(options.mode), vec![name]);
    Ok((report, record))
}
