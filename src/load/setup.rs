//! Before any document is read: opens the root tables, and looks up the sources.

use std::sync::Arc;

use super::rule_changes::{Upheaval, added_rules, assess};
use super::target::Target;
use super::{LoadOptions, Mode, Namer, Route, conflicts};
use crate::error::Result;
use crate::input::{Source, Sources};
use crate::json::{Kind, Tree};
use crate::pipeline::{Job, Known};
use crate::rules::{Path, Rules};
use crate::store::{Root, SourceRecord, Store};

pub struct Setup<'s> {
    store: &'s Store<'s>,
    pub targets: Vec<Target<'s>>,
    /// For each source of the load: its job, its record, and its position among the targets.
    pub jobs: Vec<Job>,
    pub sources: Vec<SourceRecord>,
    pub target_of: Vec<usize>,
    /// The sources whose file has left one of the load's folders, each with its target.
    pub deleted: Vec<(SourceRecord, usize)>,
}

impl<'s> Setup<'s> {
    pub fn new(store: &'s Store<'s>, found: &mut Sources, routes: &[Route], options: &LoadOptions) -> Result<Self> {
        let mut setup = Self {
            store,
            targets: Vec::new(),
            jobs: Vec::new(),
            sources: Vec::new(),
            target_of: Vec::new(),
            deleted: Vec::new(),
        };
        for route in routes {
            let target = setup.target_named(&route.root, options)?;
            setup.target_of.push(target);
        }
        let mut is_seeded = Vec::new();
        for target in &setup.targets {
            is_seeded.push(store.seeds(target.root.id)?.iter().any(Option::is_some));
        }
        for ((source, route), &target) in found.sources.iter_mut().zip(routes).zip(&setup.target_of) {
            let (job, record) = job_for(source, route, is_seeded[target], &mut setup.targets[target], options)?;
            setup.jobs.push(job);
            setup.sources.push(record);
        }
        if matches!(options.mode, Mode::Merge | Mode::Sync) {
            setup.find_deleted(found, routes, options)?;
        }
        Ok(setup)
    }

    /// The position of the root with this name, which is opened, or made, if it is not among the targets.
    fn target_named(&mut self, name: &str, options: &LoadOptions) -> Result<usize> {
        if let Some(position) = self.targets.iter().position(|target| target.root.name.eq_ignore_ascii_case(name)) {
            return Ok(position);
        }
        let root = self.store.find_root(name)?.map_or_else(|| self.store.create_root(name), Ok)?;
        if let Some(position) = self.targets.iter().position(|target| target.root.id == root.id) {
            return Ok(position);
        }
        self.targets.push(open(self.store, root, options)?);
        Ok(self.targets.len() - 1)
    }

    fn find_deleted(&mut self, found: &Sources, routes: &[Route], options: &LoadOptions) -> Result<()> {
        let roots = self.store.roots()?;
        for source in Namer::new(self.store.path())?.deleted(self.store, &found.folders, routes)? {
            let is_concerned =
                options.table.is_none() || self.targets.iter().any(|target| target.root.id == source.root);
            if let Some(root) = roots.iter().find(|root| is_concerned && root.id == source.root)
                && self.store.holds_any(source.id)?
            {
                // This load's rules are not meant for a table that it brings nothing to.
                let target = self.target_named(&root.name, &LoadOptions::default())?;
                self.deleted.push((source, target));
            }
        }
        Ok(())
    }
}

fn open<'s>(store: &'s Store<'s>, root: Root, options: &LoadOptions) -> Result<Target<'s>> {
    let (old, rules) = (root.rules.clone(), root.rules.clone().merged(&options.rules));
    rules.check()?;
    let mut target = Target::open(store, root, store.last_load()? + 1)?;
    target.samples_changes = options.dry_run;
    target.allows_removal = options.allow_removal || options.mode == Mode::Replace;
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
        Upheaval::Rekey => {
            if options.mode == Mode::Replace {
                remove_keyless(&mut target, &rules)?;
            }
            target.relayout(rules)?;
        }
        Upheaval::Restart => {
            target.remove_where(|_, _| Ok(true))?;
            target.root.column_kinds = Default::default();
            target.relayout(rules)?;
        }
    }
    target.renew_lane()?;
    Ok(target)
}

/// `--replace` would remove them anyway, so they must not keep the table from getting a key.
fn remove_keyless(target: &mut Target, rules: &Rules) -> Result<()> {
    let (mut assembler, mut text, mut tree) = (target.assembler()?, Vec::new(), Tree::default());
    target.remove_where(|_, entry| {
        text.clear();
        assembler.next(entry, &mut text)?;
        let has = |path: &Path, tree: &Tree| path.find(tree).is_some_and(|node| tree.kind(node) != Kind::Null);
        Ok(tree.parse(&text).is_err() || !rules.key.iter().all(|path| has(path, &tree)))
    })
}

/// Finds or makes a source's record, and settles its seed and dialect.
fn job_for(
    source: &mut Source,
    route: &Route,
    is_seeded: bool,
    target: &mut Target,
    options: &LoadOptions,
) -> Result<(Job, SourceRecord)> {
    let (store, name) = (target.store, route.source.as_deref());
    let (known, seed) = route.recall(store, &target.root, source, options)?;
    let needs_seed = target.root.rules.seed_filename || (is_seeded && options.mode != Mode::Replace);
    if known.is_none() && seed.is_none() && needs_seed {
        return Err(conflicts::seed_missing(&source.label, &target.root.name, name.is_some()));
    }
    let mut held = known.as_ref().map(|known| store.held_by(known.id)).transpose()?.unwrap_or_default();
    let mut record = known.map_or_else(|| store.create_source(target.root.id, name, options.source.is_none()), Ok)?;
    if record.seed != seed && options.mode == Mode::Merge {
        if store.holds_alone(record.id)? {
            return Err(conflicts::seed_changed(&source.label, record.seed.as_deref()));
        }
        std::mem::take(&mut held).into_iter().try_for_each(|held| target.ledger.release(record.id, held.document()))?;
    }
    (record.seed, record.dialect) = (seed.clone(), source.dialect.clone());
    let known = Some(Known::new(held, target.lane.plan.hash, seed.as_deref()));
    Ok((Job { label: source.label.clone(), lane: Arc::clone(&target.lane), seed, known }, record))
}
