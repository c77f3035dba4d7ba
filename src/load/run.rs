//! The course of a load, from its sources to its report.

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_128;

use super::conflicts::{self, Clash};
use super::notes::{self, some_of};
use super::pass::Pass;
use super::routing::{Namer, route};
use super::setup::{job_for, target_for};
use super::target::Target;
use super::{LoadOptions, Mode, Report};
use crate::error::{Error, ErrorKind, Result};
use crate::input::{Found, Outcome};
use crate::pipeline::{Batch, Item, Job, Pipeline, What, thread_count};
use crate::store::{DocumentNumber, Reject, SourceRecord, Store};

struct Run<'a, 's> {
    options: &'a LoadOptions,
    jobs: &'a [Job],
    sources: &'a [SourceRecord],
    /// For each job, its position among the targets.
    target_of: &'a [usize],
    targets: Vec<Target<'s>>,
    /// For each target, the documents that a source has let go of, and the clashes of natural ids.
    open_ends: Vec<(Vec<DocumentNumber>, Vec<Clash>)>,
    pass: Option<Pass<'a>>,
    /// How often the current source has brought each bad text.
    rejects: HashMap<u128, u64>,
    bytes_left: u64,
    notes: Vec<String>,
}

pub fn run<'s>(store: &'s Store<'s>, mut found: Found, options: &LoadOptions) -> Result<Report> {
    let routes = route(store, &found, options)?;
    let mut targets = Vec::new();
    let target_of =
        routes.iter().map(|route| target_for(store, &route.root, &mut targets, options)).collect::<Result<Vec<_>>>()?;
    let mut deleted = Vec::new();
    for source in Namer::new(store.path())?.deleted(store, &found.folders, &routes)? {
        let is_loaded = targets.iter().any(|target| target.root.id == source.root);
        if let Some(root) = store.roots()?.into_iter().find(|root| {
            root.id == source.root && (is_loaded || (options.mode == Mode::Sync && options.table.is_none()))
        }) {
            deleted.push((
                target_for(
                    store,
                    &root.name,
                    &mut targets,
                    &LoadOptions { mode: Mode::Sync, ..LoadOptions::default() },
                )?,
                source,
            ));
        }
    }
    let is_seeded = targets
        .iter()
        .map(|target| Ok(store.seeds(target.root.id)?.iter().any(Option::is_some)))
        .collect::<Result<Vec<_>>>()?;
    let opened = found
        .sources
        .iter_mut()
        .zip(&routes)
        .zip(&target_of)
        .map(|((source, route), &target)| job_for(source, route, is_seeded[target], &mut targets[target], options));
    let (jobs, sources): (Vec<Job>, Vec<SourceRecord>) = opened.collect::<Result<_>>()?;
    let passed_over: Vec<String> = found.passed_over.iter().map(|path| path.display().to_string()).collect();
    let mut run = Run {
        options,
        jobs: &jobs,
        sources: &sources,
        target_of: &target_of,
        open_ends: targets.iter().map(|_| Default::default()).collect(),
        targets,
        pass: None,
        rejects: HashMap::default(),
        bytes_left: found.sources.iter().filter_map(|source| source.size).sum(),
        notes: Vec::new(),
    };
    let pipeline = Pipeline {
        jobs: &jobs,
        options: &options.read,
        threads: thread_count(options.threads),
        monitor: &options.monitor,
    };
    pipeline.run(found.sources, |batch| run.consume(batch))?;
    deleted.iter().try_for_each(|(target, source)| run.end_deleted(*target, source))?;
    let mut report = run.finish(store.last_load()? + 1)?;
    if !passed_over.is_empty() && report.counts.added > 0 {
        report.notes.push(format!("passed over, since they are not named like data files: {}", some_of(&passed_over)));
    }
    let command = match options.mode {
        Mode::Merge => "load",
        Mode::Append => "load --append",
        Mode::Sync => "load --sync",
        Mode::Replace => "load --replace",
    };
    store.log_load(
        &report.record(command, routes.into_iter().map(|route| route.source.unwrap_or("-".into())).collect()),
    )?;
    Ok(report)
}

impl<'a> Run<'a, '_> {
    fn consume(&mut self, batch: &mut Batch) -> Result<()> {
        let items = std::mem::take(&mut batch.items);
        let Some(position) = items.first().map(|item| self.target_of[item.job]) else { return Ok(()) };
        let rows_before = self.targets[position].added_rows;
        items.iter().try_for_each(|item| self.item(batch, item))?;
        batch.items = items;
        self.bytes_left = self.bytes_left.saturating_sub(batch.size() as u64);
        let target = &mut self.targets[position];
        // A new source is likely to go on as it began; a known one may have its few new documents first.
        let is_new_source = self.pass.as_ref().is_some_and(|pass| pass.held.is_empty());
        let rows_to_come = if is_new_source {
            (target.added_rows - rows_before).saturating_mul(self.bytes_left / batch.size().max(1) as u64)
        } else {
            0
        };
        target.tables.expect_rows(target.added_rows, rows_to_come)?;
        target.findings.absorb(std::mem::take(&mut batch.effects));
        target.tables.flush(&batch.rows)?;
        target.ledger.flush()
    }

    #[inline]
    fn item(&mut self, batch: &mut Batch, item: &Item) -> Result<()> {
        let (job, target) = (&self.jobs[item.job], &mut self.targets[self.target_of[item.job]]);
        let held = job.known.as_ref().map_or(&[][..], |known| &known.held);
        let pass = self
            .pass
            .get_or_insert_with(|| Pass::begin(&job.label, &self.sources[item.job], held, self.options.mode, target));
        let is_keyed = job.lane.plan.is_keyed();
        let number = match &item.what {
            What::Known(position) if is_keyed && pass.keyed_known(*position, target) => return Ok(()),
            What::Known(position) if !is_keyed && pass.unkeyed_known(*position, target) => return Ok(()),
            What::Known(_) => {
                batch.destructure(item, job.seed.as_deref()).map_err(|error| error.at(&job.label, item.line, None))?
            }
            What::Document(number) => *number,
            What::Bad(error) => return self.reject(batch, item, error),
            What::End(outcome) => return self.end_source(batch, item.job, outcome),
        };
        if let Some((path, _)) = batch.rows.document(number).overruled.first() {
            target.findings.with_repeated_keys += 1;
            target.findings.first_repeated_key.get_or_insert_with(|| format!("{path} at {}:{}", job.label, item.line));
        }
        if target.before.tables.is_empty() && target.counts.added == 0 {
            target.findings.note_first_document(batch, item);
        }
        if is_keyed { pass.keyed(batch, item, number, target) } else { pass.unkeyed(batch, item, number, target) }
    }

    fn reject(&mut self, batch: &Batch, item: &Item, error: &Error) -> Result<()> {
        if error.kind() != ErrorKind::Input {
            return Err(error.clone());
        }
        match self.options.mode {
            Mode::Sync | Mode::Replace => return Err(error.clone().hint(
                "nothing was written; --sync and --replace skip nothing, since a skipped document would count as gone",
            )),
            _ if !self.options.read.skip_bad && batch.is_cut_short => return Err(error.clone()),
            _ if !self.options.read.skip_bad => {
                return Err(error.clone().hint("nothing was written; --skip-bad loads the other documents"));
            }
            _ => {}
        }
        let (target, text) = (&mut self.targets[self.target_of[item.job]], batch.text(item));
        let source = self.sources[item.job].name.as_deref().unwrap_or("-");
        let text_hash = xxh3_128(text);
        let before = self.rejects.entry(text_hash).and_modify(|count| *count += 1).or_default();
        let hash =
            xxh3_128(&[&text_hash.to_le_bytes()[..], &before.to_le_bytes(), source.as_bytes()].concat()).to_le_bytes();
        target.counts.skipped += 1;
        target.findings.first_reject.get_or_insert_with(|| error.to_string());
        let line = error.place().map_or(item.line, |place| place.line);
        target.store.keep_reject(&Reject { source, line, error: error.message(), text, hash: &hash }, target.load)
    }

    fn end_source(&mut self, batch: &Batch, job: usize, outcome: &Outcome) -> Result<()> {
        let Some(mut pass) = self.pass.take() else { return Ok(()) };
        let (target, (released, clashes)) =
            (&mut self.targets[self.target_of[job]], &mut self.open_ends[self.target_of[job]]);
        let unmatched = notes::unmatched_records(pass.label, &target.root.rules, outcome);
        if matches!(pass.mode, Mode::Sync | Mode::Replace)
            && let Some(cause) = unmatched.clone().or(outcome
                .is_blank
                .then(|| format!("{}: the input is empty, as a failed download would be", pass.label)))
        {
            return Err(Error::input(cause)
                .hint("--sync and --replace would remove what it held; an input that is empty on purpose holds []"));
        }
        self.notes.extend(
            unmatched
                .into_iter()
                .chain(outcome.notes.iter().cloned())
                .take(notes::MOST_SOURCE_NOTES.saturating_sub(self.notes.len())),
        );
        let mut record = self.sources[job].clone();
        if !target.lane.plan.is_keyed() {
            let (is_unique, found) = pass.end_unkeyed(&batch.rows, target)?;
            record.ids_unique = is_unique;
            clashes.extend(found);
        }
        // Under `--sync` the other source may yet let go of its version.
        if pass.mode != Mode::Sync && !clashes.is_empty() {
            target.tables.flush(&batch.rows)?;
            return Err(conflicts::same_id_elsewhere(clashes, self.jobs, target)?);
        }
        released.extend(pass.end(target)?);
        self.rejects.clear();
        target.store.save_source(&record, target.load)
    }

    /// A file that has left its folder is a source that brings nothing.
    fn end_deleted(&mut self, position: usize, source: &SourceRecord) -> Result<()> {
        let target = &mut self.targets[position];
        if matches!(self.options.mode, Mode::Merge | Mode::Sync) {
            let held = target.store.held_by(source.id)?;
            self.open_ends[position].0.extend(Pass::begin("", source, &held, self.options.mode, target).end(target)?);
        }
        Ok(())
    }

    fn finish(self, load: i64) -> Result<Report> {
        let mut report =
            Report { load, dry_run: self.options.dry_run, notes: self.notes, is_first: true, ..Report::default() };
        for (mut target, (mut released, mut clashes)) in self.targets.into_iter().zip(self.open_ends) {
            target.update_keyed(self.jobs, self.sources)?;
            if self.options.mode == Mode::Replace {
                target.remove_unmet()?;
                for source in target.ledger.other_sources(load)? {
                    target
                        .store
                        .held_by(source)?
                        .into_iter()
                        .try_for_each(|held| target.ledger.release(source, held.document))?;
                }
            } else {
                released.sort_unstable();
                released.dedup();
                let unheld = released.into_iter().filter_map(|document| {
                    target.ledger.is_held(document).map(|is_held| (!is_held).then_some(document)).transpose()
                });
                let unheld = unheld.collect::<Result<Vec<_>>>()?;
                clashes.retain(|clash| unheld.binary_search(&clash.stored).is_err());
                if !clashes.is_empty() {
                    return Err(conflicts::same_id_elsewhere(&clashes, self.jobs, &mut target)?);
                }
                target.remove_all(&unheld)?;
            }
            target.finish(&mut report)?;
        }
        Ok(report)
    }
}
