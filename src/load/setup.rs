//! Before any document is read: opens the root tables, and looks up the sources.

use std::sync::Arc;

use super::rule_changes::{Upheaval, added_rules, assess};
use super::target::Target;
use super::{LoadOptions, Mode, Route, conflicts};
use crate::error::Result;
use crate::input::Source;
use crate::pipeline::{Job, Known};
use crate::rules::Rules;
use crate::store::{Root, SourceRecord, Store};

/// The position among `targets` of the root with this name, which is opened, or made, if it is not there.
pub fn target_for<'s>(
    store: &'s Store<'s>,
    name: &str,
    targets: &mut Vec<Target<'s>>,
    options: &LoadOptions,
) -> Result<usize> {
    if let Some(position) = targets.iter().position(|target| target.root.name.eq_ignore_ascii_case(name)) {
        return Ok(position);
    }
    let root = store.find_root(name)?.map_or_else(|| store.create_root(name), Ok)?;
    if let Some(position) = targets.iter().position(|target| target.root.id == root.id) {
        return Ok(position);
    }
    targets.push(open(store, root, options)?);
    Ok(targets.len() - 1)
}

fn open<'s>(store: &'s Store<'s>, root: Root, options: &LoadOptions) -> Result<Target<'s>> {
    let (old, rules) = (root.rules.clone(), root.rules.clone().merged(&options.rules));
    rules.check()?;
    let mut target = Target::open(store, root, store.last_load()? + 1)?;
    target.samples_changes = options.dry_run;
    target.heal(options.repair)?;
    target.start_history(&rules);
    target.findings.new_rules = added_rules(&old, &rules);
    match assess(&old, &rules, &target.before, store.has_documents(target.root.id)?, options.mode)? {
        Upheaval::None => {
            if !target.findings.new_rules.is_empty() || old.schema != rules.schema {
                target.ledger.forget_fingerprints(None)?;
            }
            target.tables.naming = rules.names.unwrap_or_default();
            target.root.rules = rules;
        }
        Upheaval::Rekey => target.relayout(rules)?,
        Upheaval::Restart => {
            target.remove_unmet()?;
            target.root.column_kinds = Default::default();
            target.relayout(rules)?;
        }
    }
    target.renew_lane()?;
    Ok(target)
}

impl Target<'_> {
    /// Turns the history on before anything is replaced, if the new rules ask for it.
    pub fn start_history(&mut self, rules: &Rules) {
        if rules.history && !self.root.rules.history {
            self.root.rules.history = true;
            self.root.history_since = Some(if self.before.tables.is_empty() { 0 } else { self.load });
        }
    }

    /// Removes every document that this load has not brought.
    pub fn remove_unmet(&mut self) -> Result<()> {
        self.ledger.flush()?;
        let mut unmet = Vec::new();
        self.store.each_entry(self.root.id, |entry| {
            unmet.extend((!self.has_met(entry.document)).then_some(entry.document));
            Ok(())
        })?;
        self.remove_all(&unmet)
    }
}

/// Finds or makes a source's record, and settles its seed and dialect.
pub fn job_for(
    source: &mut Source,
    route: &Route,
    is_seeded: bool,
    target: &mut Target,
    options: &LoadOptions,
) -> Result<(Job, SourceRecord)> {
    let (store, name) = (target.store, route.source.as_deref());
    let known = name
        .map(|name| store.sources_named(name))
        .transpose()?
        .into_iter()
        .flatten()
        .find(|known| known.root == target.root.id);
    let by_name = (options.rules.seed_filename || (known.is_none() && target.root.rules.seed_filename))
        .then(|| route.source.clone())
        .flatten();
    let seed = options.seed.clone().or(by_name).or_else(|| known.as_ref()?.seed.clone());
    if known.is_none()
        && seed.is_none()
        && (target.root.rules.seed_filename || (is_seeded && options.mode != Mode::Replace))
    {
        return Err(conflicts::seed_missing(&source.label, &target.root.name, name.is_some()));
    }
    let mut held = known.as_ref().map(|known| store.held_by(known.id)).transpose()?.unwrap_or_default();
    let mut record = known.map_or_else(|| store.create_source(target.root.id, name, options.source.is_none()), Ok)?;
    if record.seed != seed && options.mode == Mode::Merge {
        if store.holds_alone(record.id)? {
            return Err(conflicts::seed_changed(&source.label, record.seed.as_deref()));
        }
        std::mem::take(&mut held).into_iter().try_for_each(|held| target.ledger.release(record.id, held.document))?;
    }
    source.dialect = source.dialect.clone().or(record.dialect);
    (record.seed, record.dialect) = (seed.clone(), source.dialect.clone());
    let known = Some(Known::new(held, target.lane.plan.hash, seed.as_deref()));
    Ok((Job { label: source.label.clone(), lane: Arc::clone(&target.lane), seed, known }, record))
}
