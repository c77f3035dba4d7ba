//! `rebuild`: other rules for the documents that are stored.

use super::options::LoadOptions;
use super::relayout::{RelayoutOptions, relayout};
use super::report::Report;
use super::rule_changes::added_rules;
use super::target::Target;
use crate::advice::shell_words;
use crate::error::{Error, Result};
use crate::parallel::thread_count;
use crate::plan::{MapChoice, Plan, ROOT_TABLE, Schema};
use crate::report::{Note, Notes};
use crate::sqlite::catalog::{log, roots};
use crate::sqlite::{Connection, begin_writing, give_space_back};

/// Lays the documents of a root table out again, from the database alone and in one transaction.
///
/// The layout rules of `options` take the place of the stored ones, and its other rules are added to the stored.
pub fn rebuild(connection: &Connection, table: &str, options: &LoadOptions) -> Result<Report> {
    let threads = thread_count(options.threads);
    let db = begin_writing(connection, &options.monitor, threads)?;
    let root = roots::require(&db, table)?;
    let rules = root.rules.without_layout().merged(&options.rules);
    rules.check()?;
    if rules.records != root.rules.records {
        return Err(Error::usage(
            "--records says what the documents in a file are, so a rebuild cannot change it",
        )
        .hint("load the files with --records, and --table or --replace"));
    }
    let mut report = Report {
        dry_run: options.dry_run,
        ..Report::default()
    };
    let dropped = added_rules(&rules, &root.rules)
        .into_iter()
        .map(|(path, action)| shell_words(&action.flag(&path)));
    report.notes.add_list(dropped.collect(), Note::RulesDropped);

    let mut plan = Plan {
        column_kinds: root.column_kinds.clone(),
        ..Plan::with_schema(Schema::new(&root.name), rules)
    };
    // Maps are detected afresh, but for those that began with empty ones.
    let late_maps = root
        .maps
        .iter()
        .filter(|(_, choice)| **choice == MapChoice::MapUnlessEmpty);
    plan.maps = late_maps
        .map(|(site, _)| (site.clone(), MapChoice::Map))
        .collect();
    let mut target = Target::open(&db, root, threads)?;
    report.load = target.load;
    target.heal(false)?;
    target.refuse_damage()?;
    target.start_history(&plan.rules);
    relayout(
        &mut target,
        plan,
        RelayoutOptions {
            allows_removal: options.allow_removal,
            retypes: true,
        },
    )?;
    target.counts.unchanged =
        target.tables.schema.tables[ROOT_TABLE].row_count as u64 - target.counts.updated;
    target.finish(&mut report)?;
    log::add(&db, &report.record("rebuild", Vec::new()))?;
    if !options.dry_run {
        db.commit()?;
        give_space_back(connection);
    }
    Ok(report)
}
