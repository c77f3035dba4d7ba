//! `rebuild`: other rules for the documents that are stored.

use rusqlite::Connection;

use super::rule_changes::added_rules;
use super::target::Target;
use super::{LoadOptions, Report};
use crate::advice::shell_words;
use crate::error::{Error, Result};
use crate::pipeline::thread_count;
use crate::store::Store;

/// The given layout rules take the place of the stored ones. The others are added to the stored.
pub fn rebuild(connection: &Connection, table: &str, options: &LoadOptions) -> Result<Report> {
    let store = Store::write(connection, &options.monitor, thread_count(options.threads))?;
    let root = store.select_roots(Some(table))?.remove(0);
    let (old, load) = (root.rules.clone(), store.last_load()? + 1);
    let rules = old.without_layout().merged(&options.rules);
    rules.check()?;
    if rules.records != old.records {
        return Err(Error::usage("--records says what the documents in a file are, so a rebuild cannot change it")
            .hint("load the files with --records, and --table or --replace"));
    }
    let mut target = Target::open(&store, root, load)?;
    target.allows_removal = options.allow_removal;
    target.heal(false)?;
    target.start_history(&rules);
    target.findings.new_rules = added_rules(&old, &rules);
    let dropped: Vec<String> =
        added_rules(&rules, &old).into_iter().map(|(path, action)| shell_words(&action.flag(&path))).collect();
    target.relayout(rules)?;
    let documents = target.tables.schema.tables[0].row_count as u64;
    target.counts.unchanged = documents - target.counts.updated;
    let mut report = Report { load, dry_run: options.dry_run, ..Report::default() };
    report.notes.extend(
        (!dropped.is_empty())
            .then(|| format!("no longer in force, since they were not given again: {}", dropped.join(" "))),
    );
    target.finish(&mut report)?;
    store.log_load(&report.record("rebuild", Vec::new()))?;
    if !options.dry_run {
        store.commit()?;
    }
    Ok(report)
}
