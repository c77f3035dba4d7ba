//! The course of a restore: every root table is decided, and only then are they written.

use super::documents::ChangedDocuments;
use super::layout::RestoredLayout;
use super::options::RestoreOptions;
use super::records::restore_records;
use crate::base::error::{Error, Result};
use crate::base::parallel::thread_count;
use crate::commands::load::carry_out::carry_out;
use crate::commands::load::options::LoadOptions;
use crate::commands::load::report::Report;
use crate::commands::load::target::{RootSummary, Target};
use crate::schema::notes::Note;
use crate::store::catalog::{AsOf, Catalog, LoadRecord, Root, RootCommit, Store, restore_command};

/// Returns the report, and what the log is to say. Ending the transaction is left to the caller.
pub fn run_restore(
    store: &mut dyn Store,
    as_of: &AsOf,
    options: &RestoreOptions,
) -> Result<(Report, LoadRecord)> {
    let db = Catalog::open(store)?;
    let roots = db.select_roots(options.table.as_deref())?;
    let log = db.store.past_loads()?;
    let loads = as_of.resolve(&log, roots.iter().map(|root| root.name.as_str()))?;
    refuse_emptying(&db, &roots, &loads, as_of)?;
    let threads = thread_count(options.threads);
    let load_options = LoadOptions {
        dry_run: options.dry_run,
        ..LoadOptions::default()
    };
    let mut report = Report::begin(&db, &load_options);
    report.is_first = false;
    let mut decided = Vec::new();
    for (root, load) in roots.iter().zip(loads) {
        let load = db
            .reachable(&log, root, load)
            .map_err(|error| match roots.len() {
                1 => error,
                _ => error.hint("to restore another table alone, name it after the database"),
            })?;
        if load == db.state.last_load {
            report.counts.unchanged += Target::new(&db, root.clone(), threads).stored.count();
        } else {
            decided.push(decide(&db, root, load, threads, &mut report)?);
        }
    }
    carry_out(store, decided, threads, &mut report)?;
    let mut record = report.record(&restore_command(as_of), Vec::new());
    // A record that names no table would count for all.
    if record.tables.is_empty() {
        record
            .tables
            .extend(roots.into_iter().map(|root| root.name));
    }
    Ok((report, record))
}

/// Only a time finds no load for a table. One that was loaded by the clock may have older data than its time says.
fn refuse_emptying(db: &Catalog, roots: &[Root], loads: &[i64], as_of: &AsOf) -> Result<()> {
    let is_emptied =
        |&(root, &load): &(&Root, &i64)| load == 0 && db.state.filled.contains(&root.id);
    let Some((root, _)) = roots.iter().zip(loads).find(is_emptied) else {
        return Ok(());
    };
    let message = format!(
        "{} has no load as of {as_of}, so this would empty it",
        root.name
    );
    Err(Error::usage(message)
        .hint("to restore another table alone, name it after the database")
        .hint("to take all tables back, give a load's number; `denest log` lists them"))
}

fn decide(
    db: &Catalog,
    root: &Root,
    load: i64,
    threads: usize,
    report: &mut Report,
) -> Result<(RootCommit<'static>, RootSummary)> {
    let past = db.store.past(root, load)?;
    let past_root = past.root()?;
    let mut target = Target::new(db, root.clone(), threads);
    target.heal(false)?;
    let layout = RestoredLayout::choose(&target, &past_root)?;
    let changed = ChangedDocuments::find(&target, &*past)?;
    if past_root.is_incomplete {
        let note = Note::SourcesGuessed(root.name.clone());
        target.summary.notes.push(note);
    }
    let documents = changed.decide(&mut target, layout, report)?;
    restore_records(&mut target, &*past, past_root, &documents, load)?;
    if target.root.rules != root.rules {
        let note = Note::RulesRestored(root.name.clone());
        target.summary.notes.push(note);
    }
    // What comes back has been purged along with the history.
    target.earlier_rules.clone_from(&target.root.rules);
    Ok(target.close(None))
}
