//! The course of a load, from its sources to its report.

use super::pass::Pass;
use super::rejects::{Rejects, require_skipping};
use super::setup::Setup;
use super::target::Target;
use super::{LoadOptions, Mode, Report, conflicts, route};
use crate::error::{Error, Result};
use crate::input::{ReadSummary, Sources};
use crate::pipeline::{Batch, Item, Job, Pipeline, What, add_source_notes, thread_count, unmatched_records};
use crate::rules::Rules;
use crate::store::{SourceRecord, Store};
use crate::words::{counted, some_of};

struct Run<'a, 's> {
    options: &'a LoadOptions,
    jobs: &'a [Job],
    sources: &'a [SourceRecord],
    target_of: &'a [usize],
    targets: Vec<Target<'s>>,
    pass: Option<Pass<'a>>,
    rejects: Rejects,
    bytes_left: u64,
    notes: Vec<String>,
}

pub fn run<'s>(store: &'s Store<'s>, mut found: Sources, options: &LoadOptions) -> Result<Report> {
    let routes = route(store, &found, options)?;
    let Setup { targets, jobs, sources, target_of, deleted, .. } = Setup::new(store, &mut found, &routes, options)?;
    let (jobs, sources, target_of) = (&jobs[..], &sources[..], &target_of[..]);
    let bytes_left = found.sources.iter().filter_map(|source| source.size).sum();
    let mut run = Run {
        options,
        jobs,
        sources,
        target_of,
        targets,
        pass: None,
        rejects: Rejects::default(),
        bytes_left,
        notes: Vec::new(),
    };
    let (threads, monitor) = (thread_count(options.threads), &options.monitor);
    Pipeline { jobs, options: &options.read, threads, monitor }.run(found.sources, |batch| run.consume(batch))?;

    let Run { mut targets, notes, .. } = run;
    for (source, target) in deleted {
        // A file that has left its folder is a source that brings nothing.
        let (held, target) = (store.held_by(source.id)?, &mut targets[target]);
        Pass::begin("", &source, &held, options.mode, target).end(target)?;
    }
    let load = store.last_load()? + 1;
    let mut report = Report { load, dry_run: options.dry_run, notes, is_first: true, ..Report::default() };
    for mut target in targets {
        target.update_keyed(jobs, sources)?;
        target.settle_gone(options.mode, jobs)?;
        if options.repair {
            refuse_remaining_damage(&target)?;
        }
        target.finish(&mut report)?;
    }
    if !found.passed_over.is_empty() && report.counts.added > 0 {
        let names: Vec<String> = found.passed_over.iter().map(|path| path.display().to_string()).collect();
        report.notes.push(format!("passed over, since they are not named like data files: {}", some_of(&names)));
    }
    if options.mode == Mode::Sync && !report.is_first && routes.iter().any(|route| route.source.is_none()) {
        report.notes.push("a stream without --source is new each time, so --sync has nothing of it to remove".into());
    }
    let names = routes.into_iter().map(|route| route.source.unwrap_or("-".into())).collect();
    store.log_load(&report.record(options.mode.command(), names))?;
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
        target.findings.effects.absorb(std::mem::take(&mut batch.effects));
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
            What::Bad(fault) => {
                require_skipping(fault, batch, self.options)?;
                return self.rejects.keep(fault, batch, item, pass.source, target);
            }
            What::End(outcome) => return self.end_source(batch, item.job, outcome),
        };
        if let Some((path, _)) = batch.rows.document(number).overruled.first() {
            target.findings.repeated_keys.add(|| format!("{path} at {}:{}", job.label, item.line));
        }
        if target.before.tables.is_empty() && target.counts.added == 0 {
            target.findings.note_first_document(batch, item);
        }
        if is_keyed { pass.keyed(batch, item, number, target) } else { pass.unkeyed(batch, item, number, target) }
    }

    fn end_source(&mut self, batch: &Batch, job: usize, outcome: &ReadSummary) -> Result<()> {
        let Some(mut pass) = self.pass.take() else { return Ok(()) };
        let target = &mut self.targets[self.target_of[job]];
        if pass.mode.removes() {
            refuse_failed_download(&pass, &target.root.rules, outcome)?;
        }
        add_source_notes(pass.label, &target.root.rules, outcome, &mut self.notes);
        let mut record = self.sources[job].clone();
        if outcome.records_matched {
            record.had_lists = outcome.single_record.is_none();
        }
        record.dialect.quoted = record.dialect.quoted.or(outcome.quoted);
        if !target.lane.plan.is_keyed() {
            record.ids_unique = pass.end_unkeyed(&batch.rows, target)?;
        }
        if let added @ 1.. = target.counts.added - pass.added_before {
            target.findings.added_last = added;
        }
        // Under `--sync` the other source may yet let go of its version.
        if pass.mode != Mode::Sync && !target.clashes.is_empty() {
            target.tables.flush(&batch.rows)?;
            conflicts::refuse_clashes(self.jobs, target)?;
        }
        pass.end(target)?;
        self.rejects = Rejects::default();
        target.store.save_source(&record, target.load)
    }
}

fn refuse_remaining_damage(target: &Target) -> Result<()> {
    let (count, sources) = target.store.damaged_documents(target.root.id)?;
    if count == 0 {
        return Ok(());
    }
    let documents = counted(count, "document", "documents");
    Err(Error::database(format!(
        "{documents} of {} would stay damaged, since these inputs lack them",
        target.root.name
    ))
    .hint(format!("add the files that they came from to this command: {}", some_of(&sources)))
    .hint("if those are gone, `denest export --salvage` prints what is left, and deleting a root row gives it up"))
}

/// What a failed download looks like must not count as a source that has lost its documents.
fn refuse_failed_download(pass: &Pass, rules: &Rules, outcome: &ReadSummary) -> Result<()> {
    let error = match (unmatched_records(pass.label, rules, outcome), outcome.single_record) {
        (Some(unmatched), _) => Error::input(unmatched),
        _ if outcome.is_blank => Error::input("the input is empty, as a failed download would be").about(pass.label),
        (None, Some(line)) if pass.source.had_lists => {
            Error::input("--records found a list here last time, and now a single value")
                .at(pass.label, line, None)
                .hint("if that is right, load it once without --sync or --replace")
        }
        _ => return Ok(()),
    };
    Err(error.hint("--sync and --replace would remove what it held; an input that is empty on purpose holds []"))
}
