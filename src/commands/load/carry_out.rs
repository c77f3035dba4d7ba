//! Hands what a command has decided to the store, and reports on it.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::relayout::{RelayoutOptions, relayout};
use super::report::Report;
use super::target::{RootSummary, Target};
use crate::base::error::Result;
use crate::rules::Case;
use crate::rules::SchemaMode;
use crate::schema::inferrer::schema_changes;
use crate::schema::notes::{Note, TableCount, layout_notes, rename_notes};
use crate::schema::plan::{ROOT_TABLE, Schema};
use crate::store::catalog::{
    Applied, Catalog, Commit, Purge, RootCommit, Store, mentions_any, standing_loads,
};

pub fn carry_out(
    store: &mut dyn Store,
    decided: Vec<(RootCommit, RootSummary)>,
    threads: usize,
    report: &mut Report,
) -> Result<()> {
    let (roots, summaries): (_, Vec<_>) = decided.into_iter().unzip();
    let commit = Commit {
        load: report.load,
        roots,
    };
    let all = store.apply(&commit)?;
    for ((part, mut summary), mut applied) in commit.roots.iter().zip(summaries).zip(all) {
        let is_frozen = part.root.rules.schema == Some(SchemaMode::Freeze);
        if !is_frozen && (summary.has_outdated_types || !applied.outvoted.is_empty()) {
            retype(
                store,
                part,
                threads,
                report.began,
                &mut summary,
                &mut applied,
            )?;
        }
        report.add_root(store, part, summary, applied)?;
    }
    Ok(())
}

/// A column of one type keeps that of its first values only until others outnumber them, or until `--replace` brings
/// another kind. That shows once the documents are written, so laying them out again is a second commit.
fn retype(
    store: &mut dyn Store,
    part: &RootCommit,
    threads: usize,
    began: Timestamp,
    summary: &mut RootSummary,
    applied: &mut Applied,
) -> Result<()> {
    let mut db = Catalog::open(store)?;
    db.began = began;
    let mut target = Target::new(&db, db.require_root(&part.root.name)?, threads);
    target.heal(false)?;
    let starts_afresh = summary.has_outdated_types && target.layout_obstacle.is_none();
    // Writing the documents again would make an edit look like the original, and lose rows that the user has inserted.
    if (!starts_afresh && applied.outvoted.is_empty()) || target.audit()?.verdict.finding_count > 0
    {
        return Ok(());
    }
    if starts_afresh {
        target.schema = Schema::new(&target.root.name);
        target.schema = target.with_pinned(target.plan())?.schema.clone();
    } else {
        summary.notes.push(Note::Retyped(applied.outvoted.clone()));
    }
    let plan = target.plan();
    relayout(&mut target, plan, RelayoutOptions::default())?;
    let commit = Commit {
        load: target.load(),
        roots: vec![target.close(None).0],
    };
    let earlier = std::mem::replace(applied, store.apply(&commit)?.remove(0));
    let lasting = earlier.notes.into_iter();
    applied
        .notes
        .extend(lasting.filter(|note| !matches!(note, Note::SiblingColumns(_))));
    Ok(())
}

/// Under `--case` the log has the keys in another spelling. One that a key of the `present` schema has is no secret.
fn with_spellings(mut keys: Vec<String>, present: &Schema) -> Vec<String> {
    let spell = |key: &String| Case::Snake.spell(key);
    let mut spellings = BTreeSet::from_iter(keys.iter().map(spell));
    let paths = present.known_paths();
    let in_use = paths.iter().map(|path| path.last().joined(""));
    for key in in_use.chain([present.root.clone(), String::new()]) {
        spellings.remove(&spell(&key));
    }
    spellings.retain(|spelling| keys.binary_search(spelling).is_err());
    keys.extend(spellings);
    keys
}

impl Report {
    pub(crate) fn add_root(
        &mut self,
        store: &dyn Store,
        part: &RootCommit,
        summary: RootSummary,
        applied: Applied,
    ) -> Result<()> {
        if let Some(as_of) = &self.as_of {
            let loads = standing_loads(&store.past_loads()?, &part.root.name);
            as_of.require_in_order(&part.root.name, &loads)?;
        }
        self.roots.push(part.root.name.clone());
        if part.purges
            && let Some(purge) = Purge::new(&Catalog::open(store)?, part)?
        {
            let names = purge.excluded_names(&part.schema);
            let names = with_spellings(names, &applied.schema);
            self.purged_names.get_or_insert_default().extend(names);
        }
        let schema = &applied.schema;
        let is_first_with_rows = schema.tables[ROOT_TABLE].row_count > 0
            && self.tables.iter().all(|table| table.rows == 0);
        if self.example_query.is_none() || is_first_with_rows {
            self.example_query = Some(applied.example_query);
        }
        self.has_lineage |= part.root.rules.lineage;
        self.counts += summary.counts;
        self.is_first &= summary.before.tables.is_empty();
        let purged = self.purged_names.as_deref().unwrap_or_default();
        let mut changes = schema_changes(&summary.before, schema, &*store.type_namer()?);
        changes.retain(|change| !mentions_any(&change.to_string(), purged));
        self.schema_changes.extend(changes);
        let plan = part.root.plan(schema);
        self.notes.extend(layout_notes(&summary.before, &plan));
        self.notes.extend(rename_notes(&summary.renames, &plan));
        self.notes.extend(applied.notes);
        self.notes.extend(summary.notes);
        self.tables.extend(TableCount::tree(schema));
        Ok(())
    }
}
