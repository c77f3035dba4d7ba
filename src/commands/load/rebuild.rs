//! `rebuild`: other rules for the documents that are stored.

use super::carry_out::carry_out;
use super::family::StoredFamily;
use super::options::LoadOptions;
use super::relayout::{RelayoutOptions, relayout, spool_documents};
use super::report::Report;
use super::target::Target;
use crate::base::advice::shell_words;
use crate::base::error::{Error, Result};
use crate::base::parallel::thread_count;
use crate::passes::tidy_stored;
use crate::reconcile::Mode;
use crate::schema::notes::{Note, Notes};
use crate::schema::plan::{MapChoice, Plan, Schema};
use crate::store::catalog::{Catalog, LoadRecord, Store};

/// Returns the report, and what the log is to say. Ending the transaction is left to the caller.
pub fn run_rebuild(
    store: &mut dyn Store,
    table: &str,
    options: &LoadOptions,
) -> Result<(Report, LoadRecord)> {
    let db = Catalog::open(store)?;
    let root = db.require_root(table)?;
    options.rules.check_roots()?;
    options.rules.require_root(&root.name)?;
    let given = options.rules.for_root(&root.name);
    let mut rules = root.rules.without_layout().merged(&given);
    rules.check()?;
    db.refuse_partitions(&rules)?;
    if rules.document_flags() != root.rules.document_flags() {
        let mut flags = rules.document_flags();
        flags.retain(|flag| !root.rules.document_flags().contains(flag));
        let flag = flags.concat().into_iter().next().unwrap_or_default();
        let message =
            format!("{flag} says what the documents in a file are, so a rebuild cannot change it");
        let hint = format!("load the files with {flag}, and --table or --replace");
        return Err(Error::usage(message).hint(hint));
    }
    let threads = thread_count(options.threads);
    let mut report = Report::begin(&db, options);
    let mut target = Target::new(&db, root.clone(), threads);
    target.refuse_narrowing(&given)?;
    target.guard_widening(&rules, Mode::Merge)?;
    target.heal(false)?;
    target.require_intact()?;
    if options.tidy {
        let spool = spool_documents(&target, |_, _| true)?;
        let tidied = tidy_stored(&spool.feed(), &target.plan(), &rules)?;
        rules = tidied.rules;
        report.notes = tidied.notes;
    }
    if rules.masks_more_than(&root.rules) {
        target.take_mask_key(&mut rules)?;
    }
    if let Some(family) = rules.family_name()
        && rules.withholds_more_than(&root.rules)
    {
        let mut others = StoredFamily::named(family, &db.state.roots).tables;
        others.retain(|other| other.id != root.id && rules.withholds_more_than(&other.rules));
        let others = others.iter().map(|other| other.name.clone());
        report
            .notes
            .add_list(others.collect(), Note::OtherTablesUntouched);
    }
    let kept = [rules.flags(), root.rules.without_layout().flags()].concat();
    let mut dropped = root.rules.flags();
    dropped.retain(|flag| !kept.contains(flag));
    let dropped = dropped.iter().map(|flag| shell_words(flag));
    report.notes.add_list(dropped.collect(), Note::RulesDropped);

    // Maps are detected afresh, but for those that began with empty ones.
    let mut maps = root.maps;
    maps.retain(|_, choice| *choice == MapChoice::MapUnlessEmpty);
    for choice in maps.values_mut() {
        *choice = MapChoice::Map;
    }
    let plan = Plan::of(Schema::new(&root.name), rules, maps, root.column_kinds);
    let plan = target.pinned_for_rebuild(plan)?;
    target.start_history(&plan.rules);
    let layout = RelayoutOptions {
        allows_removal: options.allow_removal,
        retypes: true,
    };
    let survey = relayout(&mut target, plan, layout)?;
    if !options.allow_unmatched {
        target.check_unmatched(&target.root.rules, &survey, true)?;
    }
    // An earlier purge may have been cut short, or made by a release that left traces.
    target.purges_again = true;
    target.summary.counts.unchanged = target.stored.count() - target.summary.counts.updated;
    let decided = vec![target.close(None)];
    carry_out(store, decided, threads, &mut report)?;
    let record = report.record("rebuild", Vec::new());
    Ok((report, record))
}
