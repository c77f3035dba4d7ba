//! A load on many machines from its options to its report.

use std::collections::BTreeMap;

use super::driver::Driver;
use super::job::Job;
use super::opening::open_target;
use super::questions::needs_one_machine;
use super::scheduler::{Cluster, ClusterInput};
use super::sources::ClusterSources;
use crate::base::error::{Error, Question, Result};
use crate::commands::destination::{Destination, opening};
use crate::commands::load::{LoadOptions, Report, command, refuse_rules, refuse_second_snapshot};
use crate::reconcile::Mode;
use crate::schema::survey::Survey;
use crate::store::catalog::{Catalog, Ledger, LoadLog, LoadRecord, RootTables, StoredRows};
use crate::store::lake::{Delegation, Lake, LakeFormat, change};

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
                "many machines can write Delta or Parquet tables, and not SQLite",
            ));
        }
        let opening = opening(&self.path, self.to, &options.monitor, options.threads);
        change(&opening, options.dry_run, |lake| {
            let (report, record) = load(lake, cluster, input, options)?;
            Ok((report, (!options.dry_run).then_some(record)))
        })
    }
}

fn load(
    lake: &Lake,
    cluster: &mut dyn Cluster,
    input: &ClusterInput,
    options: &LoadOptions,
) -> Result<(Report, LoadRecord)> {
    refuse_rules(lake.format, &options.rules)?;
    if lake.format == LakeFormat::Parquet {
        refuse_second_snapshot(lake, options.mode)?;
    }
    let (root, mut sources) = ClusterSources::find(lake, input, options)?;
    let target = open_target(lake, root, options)?;
    if sources.whole.seed.is_none()
        && options.mode != Mode::Replace
        && lake.has_had_seed(target.root.id)
    {
        return Err(Question::SeedMissing {
            table: target.root.name,
            has_name: false,
        }
        .into());
    }
    let delegation = Delegation::new(lake, target.root.id)?;
    let mut limits = lake.limits()?;
    let plan = target.plan().with_root_table(&mut limits);
    let encodings = lake.key_encodings(target.root.id, &plan)?;
    let plan = plan.for_input(lake.has_documents(target.root.id)?, encodings);
    // A stored document is sent to a partition by its id, which follows the spelling of its key.
    if plan
        .key_encodings
        .values()
        .flatten()
        .any(|spellings| spellings.len() > 1)
    {
        let what = "an upsert into a table whose keys spell their numbers in several ways";
        return Err(Error::usage(needs_one_machine(what)));
    }
    let job = Job {
        empty_survey: Survey::new(&plan),
        stored_plan: plan.clone(),
        plan,
        seed: sources.whole.seed.clone(),
        dialect: options.read.dialect.clone(),
        encoding: options.read.encoding.clone(),
        skips_bad: options.read.skip_bad,
        appends: options.mode == Mode::Append,
        replaces: options.mode == Mode::Replace,
        sources: sources.ids(),
        lake: delegation.detach(&target.tables, None),
        names: Vec::new(),
        offsets: BTreeMap::new(),
        buckets: 1,
        separate: BTreeMap::new(),
        edits: Default::default(),
        rewrites: Vec::new(),
    };
    let mut driver = Driver {
        cluster,
        options,
        target,
        delegation,
        limits,
        job,
        documents: 0,
        bytes: 0,
        files: &input.files,
        changes_holdings: false,
    };
    let evidence = driver.run()?;

    if driver.target.counts.updated > 0
        && let Some(column) = lake.a_foreign_column(driver.target.tables.schema())
    {
        return Err(Error::usage(format!(
            "only a load on one machine keeps the values in your column {column} when it updates a document"
        )));
    }
    let load = lake.last_load()? + 1;
    // A known source that has brought nothing new is not worth a commit.
    let has_written = driver.target.counts.added + driver.target.counts.updated > 0;
    if has_written || driver.changes_holdings || sources.has_new_file() {
        let files = evidence.files.iter();
        let repeating = files.filter(|(_, file)| !file.has_unique_ids());
        let repeating = repeating.map(|(&name, _)| driver.job.source_of(name));
        sources.save(lake, load, &repeating.collect())?;
    } else {
        lake.forget_new_sources();
    }
    let mut report = Report {
        load,
        dry_run: options.dry_run,
        is_first: true,
        notes: lake.notes.clone(),
        to: lake.format.into(),
        ..Report::default()
    };
    driver.target.finish(&mut report)?;
    let record = report.record(
        command(options.mode),
        vec![sources.whole.name.unwrap_or("-".into())],
    );
    Ok((report, record))
}
